import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { PostgreSQL, sql, SQLDialect, type SQLNamespace } from "@codemirror/lang-sql";
import { syntaxTree } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import type { Table } from "../data/types";
import { quoteName, RESERVED, tableName } from "./names";

const DUCKDB = SQLDialect.define({
  ...PostgreSQL.spec,
  keywords: `${[...RESERVED].join(" ")} between by cube exclude exists filter first following grouping interval last nulls over partition preceding recursive replace rollup rows sample unbounded values`,
  builtin:
    "avg coalesce count date_diff date_trunc greatest least lower max median min nullif round row_number strftime string_agg sum unnest upper",
});

const columnsOf = (table: Table): Completion[] =>
  table.columns.map(({ name, type }) => ({
    label: name,
    apply: quoteName(name),
    detail: type,
    type: "property",
    boost: 2,
  }));

/** The library completes names after a dot. This adds whole table names, and the bare columns of
 * the tables that the query mentions. */
function bareNames(tables: Table[]): CompletionSource {
  return (context) => {
    const word = context.matchBefore(/[\w.]*/);
    if (!word || word.text.includes(".") || (!word.text && !context.explicit)) return null;
    if (/String|Comment|Quoted/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name))
      return null;
    const text = context.state.doc.toString().toLowerCase();
    const columns = tables
      .filter((table) => text.includes(tableName(table).toLowerCase()))
      .flatMap(columnsOf);
    const names = tables.map((table) => ({ label: tableName(table), detail: table.type, type: "type" }));
    return { from: word.from, options: [...columns, ...names], validFor: /^\w*$/ };
  };
}

export function sqlSupport(tables: Table[]): Extension {
  const schema: SQLNamespace = Object.fromEntries(
    tables.map((table) => [`${table.schema}.${table.table}`, columnsOf(table)]),
  );
  return [
    sql({ dialect: DUCKDB, schema, upperCaseKeywords: true }),
    DUCKDB.language.data.of({ autocomplete: bareNames(tables) }),
  ];
}
