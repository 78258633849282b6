import { Check, Copy } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Figure } from "../charts/Figure";
import { labelOf, sentence } from "../data/words";
import { Failure } from "../data/problem";
import { type ChartKind, CHARTS, type Rows } from "../data/types";
import { ActionButton } from "../widgets/ActionButton";
import { guessChart, guessDraft, isOptional, ROLES, tileYaml } from "./tileDraft";

export function ChartBuilder({ data, sql }: { data: Rows; sql: string }): VNode {
  const [draft, setDraft] = useState(() =>
    guessDraft(guessChart(data.columns, data.rows.length), data.columns),
  );
  const [copied, setCopied] = useState("");
  const title = labelOf([draft.value ?? draft.y, draft.x].filter(Boolean).join(" by ") || "Result");
  const yaml = tileYaml(title, draft, sql);
  const copy = async (): Promise<void> => {
    if (!isSecureContext)
      throw new Failure({ message: "without HTTPS the page cannot copy, so select this", detail: yaml });
    await navigator.clipboard.writeText(yaml);
    setCopied(yaml);
  };
  return (
    <div class="card chart-builder">
      <div class="filters">
        <div class="filter">
          <span>Chart</span>
          <select
            aria-label="Kind of chart"
            value={draft.chart}
            onChange={(event) => setDraft(guessDraft(event.currentTarget.value as ChartKind, data.columns))}
          >
            {CHARTS.map((chart) => (
              <option key={chart} value={chart}>
                {sentence(chart)}
              </option>
            ))}
          </select>
        </div>
        {ROLES[draft.chart].map((role) => (
          <div key={role} class="filter">
            <span>{sentence(role)}</span>
            <select
              aria-label={sentence(role)}
              value={draft[role] ?? ""}
              onChange={(event) => setDraft({ ...draft, [role]: event.currentTarget.value || undefined })}
            >
              {isOptional(draft.chart, role) && <option value="">None</option>}
              {data.columns.map(({ name }, index) => (
                <option key={index} value={name}>
                  {name}
                </option>
              ))}
            </select>
          </div>
        ))}
        <ActionButton action={copy}>
          {copied === yaml ? <Check /> : <Copy />} {copied === yaml ? "Copied" : "Copy as a tile"}
        </ActionButton>
      </div>
      <Figure spec={{ ...draft, title, y: draft.y ? [draft.y] : [] }} data={data} />
    </div>
  );
}
