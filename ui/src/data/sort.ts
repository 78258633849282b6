import type { Column, Row } from "./types";

const collator = new Intl.Collator(undefined, { numeric: true });
const order = <T>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);

function toDouble(cell: string): number {
  const value = Number(cell);
  return Number.isNaN(value) ? (cell.startsWith("-") ? -Infinity : Infinity) : value;
}

/** Numbers that are the same double are told apart by their digits; a column has one scale. */
function compareNumbers(a: string, b: string): number {
  const exact = /^-?\d+(\.\d+)?$/;
  const digits = (cell: string): bigint => BigInt(cell.replace(".", ""));
  return (
    order(toDouble(a), toDouble(b)) || (exact.test(a) && exact.test(b) ? order(digits(a), digits(b)) : 0)
  );
}

const INTERVAL =
  /^(?=.)(?:(-?\d+) years? ?)?(?:(-?\d+) months? ?)?(?:(-?\d+) days? ?)?(?:(-?)(\d+):(\d\d):([\d.]+))?$/;

/** Intervals arrive as text. As in DuckDB, a month counts as 30 days. */
function secondsIn(interval: string): number {
  const [, years, months, days, sign, hours, minutes, seconds] = INTERVAL.exec(interval) ?? [];
  const n = (part?: string): number => Number(part ?? 0);
  const time = (n(hours) * 60 + n(minutes)) * 60 + n(seconds);
  return ((n(years) * 12 + n(months)) * 30 + n(days)) * 86_400 + (sign ? -time : time);
}

function comparison(cells: string[], kind: Column["kind"]): (a: string, b: string) => number {
  if (kind === "number") return compareNumbers;
  if (kind === "time") return order;
  return cells.every((cell) => INTERVAL.test(cell))
    ? (a, b) => secondsIn(a) - secondsIn(b)
    : collator.compare;
}

/** Nulls go last either way. */
export function sortRows(rows: Row[], index: number, kind: Column["kind"], descending: boolean): Row[] {
  const compare = comparison(
    rows.flatMap((row) => row[index] ?? []),
    kind,
  );
  return rows.toSorted((first, second) => {
    const [a, b] = [first[index] ?? null, second[index] ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return descending ? compare(b, a) : compare(a, b);
  });
}
