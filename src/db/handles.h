/* handles.h: DuckDB's own handles, for the files of this folder. */
#pragma once

#include "base/map.h"
#include "db/db.h"

#include <duckdb.h>

typedef struct Catalog Catalog;
typedef struct Catalogs Catalogs;
typedef struct Drains Drains;
typedef struct Reach Reach;
typedef struct StandIns StandIns;

struct Conn {
    Db *db;
    duckdb_connection handle;
    struct Conn *next; /* in the Db's list, for interrupting */
    int64_t number;    /* among the instance's connections */
    Drains *drains;
    StandIns *stand_ins;
    const Reach *reach;
    Arena *arena;
    Catalogs *catalogs;
    Catalog *catalog; /* NULL until it needs one */
    /* What conn_describe has just prepared, so that conn_stream need not plan it again. */
    struct {
        Arena *arena;
        const char *text;
        duckdb_prepared_statement statement;
    } described;
    Map calls; /* what conn_call has prepared, by its text */
};

/* Gives the connection its own catalog, if it has none yet. Call before SQL that may create
 * something. A connection that only parses or reads files never pays for one. */
MUST_USE bool conn_need_catalog(Conn *c, Err *err);
void conn_leave_catalog(Conn *c);
/* Once per instance. */
Catalogs *catalogs_new(Arena *a);
/* Whether conn_need_catalog has been called. */
bool catalogs_had_any_sql(const Catalogs *all);
/* Call before any statement, since that may change what `described` would mean. */
void conn_forget_described(Conn *c);
/* As conn_execute, for SQL that creates nothing. */
MUST_USE bool conn_run(Conn *c, Sql sql, Err *err);

/* Fails with what DuckDB said of `sql`, whose text is NULL if it is not at hand. This is the only
 * function that reads DuckDB's messages. */
MUST_USE bool db_fail(Sql sql, const char *message, Err *err);
bool is_one_statement(Sql sql);
/* Exactly one statement; it lives as long as `a`. */
MUST_USE bool conn_prepare(Conn *c, Arena *a, Sql sql, duckdb_prepared_statement *out, Err *err);
/* As conn_rows, for a query that has been described. `out` borrows the shape's schema. */
MUST_USE bool conn_collect(Conn *c, Arena *a, const Shape *shape, Rows *out, Err *err);
/* Both discard the result, and run even if the process has been asked to stop. */
bool connection_execute(duckdb_connection connection, Sql sql, Err *err);
MUST_USE bool statement_execute(duckdb_prepared_statement statement, Err *err);
/* The type that a table would store the vector's values as, and whether it is their own. */
const Type *vector_type(Arena *a, duckdb_vector vector, bool *is_own);
/* Points `column`, whose type is set and is the vector's own, at the vector's memory. */
void column_from_vector(Arena *a, Column *column, duckdb_vector vector);
/* Makes the function that conn_drain calls. Once per instance. */
Drains *drains_register(Arena *a, duckdb_connection connection);
/* Makes the function of stand_in.h. Once per instance. */
StandIns *stand_ins_register(Arena *a, duckdb_connection connection);
/* Makes the function of reach.h. Once per instance. */
Reach *reach_register(Arena *a, duckdb_connection connection);
/* Has it copy files to `scratch`, unless that is NULL. The copies are removed with `a`. */
void reach_copy_to(Arena *a, Reach *reach, const char *scratch);
/* Makes the function of live_rows.h. Once per instance. */
void live_rows_register(duckdb_connection connection);
/* Makes the function that trim.h calls. Once per instance. */
void trim_register(duckdb_connection connection);
/* Makes the functions that builtin_call_sql calls. Once per instance. */
void builtins_register(duckdb_connection connection);
/* Makes the function that mend.h puts into query(). Once per instance. */
void mend_register(duckdb_connection connection);
/* Makes the function that prefetch.h calls. Once per instance. */
void prefetch_register(duckdb_connection connection);
/* A function that gives a BOOLEAN and is called for its effects, on every row and on nulls too. */
typedef struct {
    const char *name;
    duckdb_scalar_function_t body;
    void *context;     /* its "extra info" */
    duckdb_type first; /* the type of its first argument */
    bool takes_more;   /* any number, of any types */
} Condition;
void condition_register(duckdb_connection connection, Condition condition);
/* Makes a function from text to text, or to the type that `alias` names. `body` sees nulls, and has
 * `context` as its extra information. */
void text_function_register(duckdb_connection connection, const char *name, const char *alias,
                            duckdb_scalar_function_t body, void *context);
/* Lends the instance up to `threads` threads, until `a` ends. */
void pool_start(Arena *a, duckdb_database database, int threads);
