import type { VNode } from "preact";
import { plural, sentence } from "../data/format";
import type { Check } from "../data/runTypes";
import type { Cell, Rows } from "../data/types";
import { DataTable } from "../widgets/DataTable";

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

/** A check's rule, and some of the rows that broke it. */
export function CheckDetail({ check }: { check: Check }): VNode {
  return (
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
  );
}
