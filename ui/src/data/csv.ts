import type { Cell, Rows } from "./types";

// Where commas do not separate fields, a spreadsheet may start a cell after a semicolon or tab.
const FORMULA = /(^|[;\t\r\n])(?=(?:[^\S\t\r\n]|")*[=+\-@＝＋－＠])|^(?=[\t\r])/g;
const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;

function field(cell: Cell): string {
  if (cell === null) return "";
  if (NUMBER.test(cell)) return cell;
  const text = cell.replace(FORMULA, "$1'");
  return text === "" || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Text that a spreadsheet would take for a formula gets an apostrophe in front. */
export function downloadCsv({ columns, rows, truncated }: Rows, name: string): void {
  const lines = [columns.map((column) => column.name), ...rows].map(
    (row) => `${row.map(field).join(",")}\r\n`,
  );
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\uFEFF", ...lines], { type: "text/csv" }));
  link.download = `${name}${truncated ? ` (first ${rows.length} rows)` : ""}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
