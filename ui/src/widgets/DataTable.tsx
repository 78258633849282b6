import { ArrowDown, ArrowUp, ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatNumber } from "../data/format";
import { plural } from "../data/words";
import { sortRows } from "../data/sort";
import type { Column, Rows } from "../data/types";

const LONGEST_CELL = 2000;

interface Props {
  data: Rows;
  pageSize?: number;
  showTypes?: boolean;
  /** Shows a cell that is not null; undefined leaves it as it is. */
  show?: (cell: string, column: Column) => ComponentChildren;
}

export function DataTable({ data, pageSize = 100, showTypes, show }: Props): VNode {
  const [sort, setSort] = useState<{ index: number; descending: boolean }>();
  const [wantedPage, setPage] = useState(0);
  const rows = useMemo(() => {
    const column = sort && data.columns[sort.index];
    return column ? sortRows(data.rows, sort.index, column.kind, sort.descending) : data.rows;
  }, [data, sort]);
  const lastPage = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
  const page = Math.min(wantedPage, lastPage);
  const shown = rows.slice(page * pageSize, (page + 1) * pageSize);

  const heading = (column: Column, index: number): VNode => {
    const own = sort?.index === index ? sort : undefined;
    const press = (): void => {
      setSort(own?.descending ? undefined : { index, descending: !!own });
      setPage(0);
    };
    return (
      <th key={index} class={column.kind} aria-sort={own && (own.descending ? "descending" : "ascending")}>
        <button onClick={press}>
          <span>
            {column.name}
            {own && (own.descending ? <ArrowDown /> : <ArrowUp />)}
          </span>
          {showTypes && <small title={column.type}>{column.type}</small>}
        </button>
      </th>
    );
  };
  const cell = (value: string | null, column: Column, index: number): VNode => {
    if (value === null)
      return (
        <td key={index} class={`${column.kind} null`}>
          null
        </td>
      );
    const text = value.length > LONGEST_CELL ? `${value.slice(0, LONGEST_CELL)}…` : value;
    const custom = show?.(value, column);
    return (
      <td key={index} class={column.kind} title={custom || text.length > 40 ? text : undefined}>
        {custom ?? text}
      </td>
    );
  };

  return (
    <div class="data-table">
      <div class="scroll" tabIndex={0}>
        <table>
          <thead>
            <tr>{data.columns.map(heading)}</tr>
          </thead>
          <tbody>
            {shown.map((row, at) => (
              <tr key={at}>{data.columns.map((column, index) => cell(row[index] ?? null, column, index))}</tr>
            ))}
          </tbody>
        </table>
      </div>
      {lastPage > 0 && (
        <div class="pager">
          <span>
            {formatNumber(page * pageSize + 1)}–{formatNumber(page * pageSize + shown.length)} of{" "}
            {data.truncated && "the first "}
            {plural(rows.length, "row")}
          </span>
          <button
            class="icon"
            aria-label="Previous page"
            disabled={page === 0}
            onClick={() => setPage(page - 1)}
          >
            <ChevronLeft />
          </button>
          <button
            class="icon"
            aria-label="Next page"
            disabled={page === lastPage}
            onClick={() => setPage(page + 1)}
          >
            <ChevronRight />
          </button>
        </div>
      )}
    </div>
  );
}

/** A DataTable that is the main thing on its page. */
export function RowsCard(props: Pick<Props, "data" | "show">): VNode {
  return (
    <div class="card rows-card">
      <DataTable {...props} showTypes />
    </div>
  );
}
