import type { ComponentChildren, VNode } from "preact";
import { plural, sentence } from "../data/words";
import type { Check } from "../data/runTypes";
import type { Cell, Rows } from "../data/types";
import { DataTable } from "../widgets/DataTable";
import { Status } from "../widgets/Status";

function sampleRows(sample: Record<string, unknown>[]): Rows {
  const names = Object.keys(sample[0] ?? {});
  const cell = (value: unknown): Cell =>
    value === null || typeof value === "string" ? value : JSON.stringify(value);
  return {
    columns: names.map((name) => ({
      name,
      type: "",
      kind: sample.some((row) => typeof row[name] === "number") ? "number" : "text",
    })),
    rows: sample.map((row) => names.map((name) => cell(row[name] ?? null))),
    truncated: false,
    seconds: 0,
  };
}

export function findingOf({ finding, failing_rows, on_fail, status }: Check): string {
  if (finding) return sentence(finding);
  if (!failing_rows) return "";
  return `${plural(failing_rows, "row")} ${on_fail === "quarantine" && status !== "failed" ? "quarantined" : "failing"}`;
}

/** A check's result, which opens on its rule and some rows that broke it. `children` join the result. */
export function CheckDetail({ check, children }: { check: Check; children?: ComponentChildren }): VNode {
  return (
    <details class="check" open={check.status === "failed"}>
      <summary>
        <strong>{check.name}</strong>
        <span class="muted">{findingOf(check)}</span>
        {children}
        <Status status={check.status} />
      </summary>
      <div class="check-detail">
        <p class="muted">
          <code>{check.rule}</code>
          {!!check.tolerate && ` · tolerates ${check.tolerate}`}
          {check.file && ` · in ${check.file}`}
        </p>
        {!!check.sample?.length && (
          <div class="card">
            <DataTable data={sampleRows(check.sample)} />
          </div>
        )}
      </div>
    </details>
  );
}
