/* parse.h: DuckDB's SQL to a tree, by DuckDB's own parser. One thread per Parser. */
#pragma once

#include "base/map.h"
#include "db/db.h"
#include "sql/tree.h"

/* Start with `{arena, db}`. It connects when it first has to parse, and with no `db` starts an
 * instance of its own; both end with the arena. A caller that has a connection may set `conn`. */
typedef struct {
    Arena *arena;
    Db *db;
    Conn *conn;
    Arena *engine_arena; /* to end those sooner than the facts; may be NULL */
    const Map *known;    /* facts that were found earlier, which it only reads; may be NULL */
    Map learnt;          /* those that it has found itself; see facts.h */
} Parser;

/* `*out` lives in `a`. It is NULL unless `sql` is one query that tarn understands, which is no
 * error: the engine says what is wrong with SQL. Fails only if DuckDB could not be asked. */
MUST_USE bool sql_parse(Parser *p, Arena *a, Sql sql, QueryTree **out, Err *err);
/* The same, but NULL also for a PIVOT or UNPIVOT that DuckDB cannot give as a tree. sql_parse
 * rewords those first, so this is the one for a caller that must see exactly what will run. */
MUST_USE bool sql_parse_exactly(Parser *p, Arena *a, Sql sql, QueryTree **out, Err *err);

/* For the files of this folder. */

/* As conn_call. `*out` is NULL if DuckDB refuses it. */
MUST_USE bool parser_call(Parser *p, Arena *a, const char *call, const char *text, const char **out,
                          Err *err);
/* The `node` of json_serialize_sql's one statement, or NULL. A number that Jansson cannot hold
 * becomes {NUMBER_MARK: "its text"}. */
MUST_USE bool sql_serialize(Parser *p, Arena *a, Sql sql, json_t **out, Err *err);
#define NUMBER_MARK "#number"
/* From such a node, to whose objects it adds PARSED_MARK; or NULL. */
QueryTree *tree_from_json(Arena *a, json_t *node);
#define PARSED_MARK "#read"
/* `sql` with each PIVOT and UNPIVOT as a SELECT of the same things, whose first item is a call to
 * PIVOT_MARK or UNPIVOT_MARK; no text if it has none. */
Sql reword_pivots(Arena *a, Sql sql);
#define PIVOT_MARK "tarn_pivot"
#define UNPIVOT_MARK "tarn_unpivot"
