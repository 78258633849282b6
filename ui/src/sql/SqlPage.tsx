import { Download, Play } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { api } from "../data/api";
import { downloadCsv } from "../data/csv";
import { plural } from "../data/words";
import { formatDuration } from "../data/time";
import { MOST_ROWS, type Rows, type Table } from "../data/types";
import { useApi } from "../data/useApi";
import { ActionButton } from "../widgets/ActionButton";
import { RowsCard } from "../widgets/DataTable";
import { Empty, Pending } from "../widgets/Notices";
import { PageHeader } from "../widgets/PageHeader";
import { ChartBuilder } from "./ChartBuilder";
import { Editor } from "./Editor";

const DRAFT_KEY = "tarn.sql";

interface ResultProps {
  data: Rows;
  sql: string;
  asChart: boolean;
  setAsChart: (asChart: boolean) => void;
}

function Result({ data, sql, asChart, setAsChart }: ResultProps): VNode {
  const download = async (): Promise<void> =>
    downloadCsv(data.truncated ? await api<Rows>("sql", { sql, limit: MOST_ROWS }) : data, "query");
  return (
    <>
      <div class="actions result-bar">
        <div class="segments">
          <button aria-pressed={!asChart} onClick={() => setAsChart(false)}>
            Table
          </button>
          <button aria-pressed={asChart} onClick={() => setAsChart(true)}>
            Chart
          </button>
        </div>
        <span class={data.truncated ? "warn" : "muted"} role="status">
          {data.truncated && "Only the first "}
          {plural(data.rows.length, "row")} in {formatDuration(data.seconds)}
        </span>
        <ActionButton action={download}>
          <Download /> CSV
        </ActionButton>
      </div>
      {asChart ? <ChartBuilder data={data} sql={sql} /> : <RowsCard data={data} />}
    </>
  );
}

/** SQL that comes in a link is shown, and not run until its reader asks. */
export function SqlPage({ initial }: { initial: string | null }): VNode {
  const tables = useApi<{ tables: Table[] }>("tables").data?.tables;
  const text = useRef(initial ?? sessionStorage.getItem(DRAFT_KEY) ?? "");
  const [asked, setAsked] = useState<{ sql: string; count: number }>();
  const [asChart, setAsChart] = useState(false);
  const result = useApi<Rows>(asked ? "sql" : null, { body: { sql: asked?.sql }, version: asked?.count });
  const run = (sql: string): void =>
    setAsked(sql.trim() ? { sql, count: (asked?.count ?? 0) + 1 } : undefined);
  const keep = (sql: string): void => sessionStorage.setItem(DRAFT_KEY, (text.current = sql));
  return (
    <>
      <PageHeader title="SQL" badge={<span class="chip">read-only</span>}>
        <span class="muted">{navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl"} + Enter</span>
        <button class="primary" onClick={() => run(text.current)}>
          <Play /> Run
        </button>
      </PageHeader>
      <Editor initial={text.current} tables={tables} onChange={keep} onRun={run} />
      {!asked ? (
        <Empty title="Results appear here">
          Start typing a name, and the editor offers tables and columns.
        </Empty>
      ) : result.data && !result.loading && !result.error ? (
        <Result data={result.data} sql={asked.sql} asChart={asChart} setAsChart={setAsChart} />
      ) : (
        <Pending of={result.loading ? {} : result} />
      )}
    </>
  );
}
