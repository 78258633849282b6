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

/** Nulls go last either way. */
export function sortRows(rows: Row[], index: number, kind: Column["kind"], descending: boolean): Row[] {
  const compare = kind === "number" ? compareNumbers : kind === "time" ? order : collator.compare;
  return rows.toSorted((first, second) => {
    const [a, b] = [first[index] ?? null, second[index] ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return descending ? compare(b, a) : compare(a, b);
  });
}
