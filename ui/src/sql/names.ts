import type { Table } from "../data/types";

/** DuckDB's keywords that cannot be a column's name. */
export const RESERVED = new Set(
  `all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case
  cast check collate collation column columns concurrently constraint create cross default deferrable
  desc describe distinct do else end except false fetch for foreign freeze from full generated glob
  group having ilike in initially inner intersect into is isnull join lambda lateral leading left
  like limit map natural not notnull null offset on only or order outer overlaps pivot pivot_longer
  pivot_wider placing positional primary qualify references returning right select semi show similar
  some struct summarize symmetric table tablesample then to trailing true try_cast union unique
  unpack unpivot using variadic verbose when where window with`.split(/\s+/),
);

export function quoteName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && !RESERVED.has(name.toLowerCase())
    ? name
    : `"${name.replaceAll('"', '""')}"`;
}

export const tableName = ({ schema, table }: Table): string => `${quoteName(schema)}.${quoteName(table)}`;

export const selectFrom = (table: Table): string => `SELECT *\nFROM ${tableName(table)}\nLIMIT 100`;
