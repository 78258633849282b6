import { Download } from "lucide-preact";
import type { VNode } from "preact";
import { api, path } from "../data/api";
import { downloadCsv } from "../data/csv";
import { formatNumber } from "../data/format";
import { type Column, MOST_ROWS, type Rows, type Table } from "../data/types";
import { useApi } from "../data/useApi";
import { setQuery } from "../shell/router";
import { ActionButton } from "../widgets/ActionButton";
import { RowsCard } from "../widgets/DataTable";
import { Empty, Pending } from "../widgets/Notices";

function showRules(cell: string, column: Column): VNode[] | undefined {
  if (column.name !== "_failed_checks") return undefined;
  return (JSON.parse(cell) as string[]).map((rule) => (
    <span key={rule} class="chip bad">
      {rule}
    </span>
  ));
}

export function QuarantineTab({ table, query }: { table: Table; query: URLSearchParams }): VNode {
  const rule = query.get("rule");
  const route = path`tables/${table.name}/quarantine?` + (rule ? path`rule=${rule}&` : "");
  const loaded = useApi<Rows & { rules: [string, string][] }>(table.quarantined ? route : null, {
    version: table.version,
  });
  if (!table.quarantined) return <Empty title="No row is in quarantine" />;
  if (!loaded.data || loaded.error) return <Pending of={loaded} />;
  const download = async (): Promise<void> =>
    downloadCsv(await api<Rows>(`${route}limit=${MOST_ROWS}`), `${table.name}_quarantine`);
  return (
    <>
      <div class="actions rules">
        {loaded.data.rules.map(([name, count]) => (
          <button
            key={name}
            aria-pressed={name === rule}
            onClick={() => setQuery({ rule: name === rule ? null : name })}
          >
            {name} <span class="muted">{formatNumber(count)}</span>
          </button>
        ))}
        <ActionButton action={download}>
          <Download /> CSV
        </ActionButton>
      </div>
      <RowsCard data={loaded.data} show={showRules} />
    </>
  );
}
