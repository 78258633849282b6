/* Handing statements to DuckDB. All SQL goes through here, and so through mend.h. */
#include "db/handles.h"

#include "db/mend.h"
#include "db/pool.h"
#include "os/os.h"
#include "types/sql_lex.h"

bool is_one_statement(Sql sql) {
    Arena *a = arena_new();
    bool is_one = sql_split(a, DIALECT_DUCKDB, sql).len == 1;
    arena_free(a);
    return is_one;
}

bool connection_execute(duckdb_connection connection, Sql sql, Err *err) {
    Arena *a = arena_new();
    duckdb_result result = {0};
    pool_work_starts();
    bool ok = duckdb_query(connection, mend_sql(a, sql).text, &result) == DuckDBSuccess ||
              db_fail(sql, duckdb_result_error(&result), err);
    pool_work_ends();
    duckdb_destroy_result(&result);
    arena_free(a);
    return ok;
}

static bool execute(duckdb_prepared_statement statement, Sql sql, Err *err) {
    duckdb_result result = {0};
    pool_work_starts();
    bool ok = duckdb_execute_prepared(statement, &result) == DuckDBSuccess ||
              db_fail(sql, duckdb_result_error(&result), err);
    pool_work_ends();
    duckdb_destroy_result(&result);
    return ok;
}

bool statement_execute(duckdb_prepared_statement statement, Err *err) {
    return execute(statement, (Sql){0}, err);
}

static void destroy_statement(void *statement) { duckdb_destroy_prepare(statement); }

static void destroy_statements(void *statements) { duckdb_destroy_extracted(statements); }

/* A PIVOT with no IN list becomes statements that find its columns, and then the query itself. */
typedef struct {
    duckdb_extracted_statements handle;
    idx_t count;
} Parsed;

static bool parse(Conn *c, Arena *a, Sql sql, Parsed **out, Err *err) {
    Parsed *parsed = *out = NEW(a, Parsed);
    arena_defer(a, destroy_statements, &parsed->handle);
    parsed->count = duckdb_extract_statements(c->handle, mend_sql(a, sql).text, &parsed->handle);
    const char *problem = duckdb_extract_statements_error(parsed->handle);
    return !problem || db_fail(sql, problem, err);
}

bool conn_check_syntax(Conn *c, Sql sql, Err *err) {
    Arena *a = arena_new();
    Parsed *parsed;
    bool ok = parse(c, a, sql, &parsed, err);
    arena_free(a);
    return ok;
}

bool conn_runs_in_parts(Conn *c, Sql sql) {
    Arena *a = arena_new();
    Parsed *parsed;
    Err ignored;
    bool has_parts = parse(c, a, sql, &parsed, &ignored) && parsed->count > 1;
    arena_free(a);
    return has_parts;
}

void conn_forget_described(Conn *c) {
    arena_free(c->described.arena);
    c->described.arena = NULL;
    c->described.text = NULL;
}

bool conn_prepare(Conn *c, Arena *a, Sql sql, duckdb_prepared_statement *out, Err *err) {
    Parsed *parsed;
    conn_forget_described(c);
    TRY(cancel_check(err) && parse(c, a, sql, &parsed, err));
    if (!parsed->count) return fail(err, ERR_INPUT, "the query is empty");
    if (parsed->count > 1 && !is_one_statement(sql))
        return fail(err, ERR_INPUT, "the query has more than one statement");
    TRY(parsed->count == 1 || conn_need_catalog(c, err));
    for (idx_t i = 0;; i++) {
        duckdb_prepared_statement *statement = NEW(a, duckdb_prepared_statement);
        arena_defer(a, destroy_statement, statement);
        if (duckdb_prepare_extracted_statement(c->handle, parsed->handle, i, statement) !=
            DuckDBSuccess)
            return db_fail(sql, duckdb_prepare_error(*statement), err);
        *out = *statement;
        bool is_query = duckdb_prepared_statement_type(*out) == DUCKDB_STATEMENT_TYPE_SELECT;
        TRY(is_query || !c->catalog || conn_need_catalog(c, err));
        if (i + 1 == parsed->count) return true;
        TRY(execute(*statement, sql, err));
    }
}
