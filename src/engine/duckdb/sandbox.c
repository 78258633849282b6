#include "engine/duckdb/sandbox.h"

#include "db/handles.h"
#include "db/reach.h"
#include "sql/parse.h"
#include "types/sql_lex.h"

static const char TABLE_FUNCTIONS[] = "range generate_series unnest json_each json_tree";
/* How the names start of the functions and views that show or change the instance itself. */
static const char *const INTERNAL_NAMES[] = {
    "duckdb_", "pg_",       "pragma_",         "sqlite_",   "tarn_drain",          "tarn_is_live",
    "getenv",  "write_log", "current_setting", "get_block", "json_serialize_plan", REACH_FUNCTION,
    NULL};

static bool is_parameter(Tokens tokens, size_t i) {
    return token_is(tokens, i, "$") && token_is_name(tokens, i + 1) &&
           tokens.items[i].end == tokens.items[i + 1].start;
}

StrList sandbox_parameters(Arena *a, Sql sql) {
    StrList names = {0};
    Tokens tokens = sql_lex(a, DIALECT_DUCKDB, sql);
    for (size_t i = 0; i < tokens.len; i++)
        if (is_parameter(tokens, i) && !strs_has_nocase(names, tokens.items[i + 1].text))
            PUSH(a, &names, str_lower(a, tokens.items[i + 1].text));
    return names;
}

/* Unlike a prepared statement's parameter, a variable is a constant by the time that the query is
 * planned, so a filter on it skips files. */
Sql sandbox_with_parameters(Arena *a, Sql sql) {
    Buf out = {.arena = a};
    sql = sql_without_terminator(a, DIALECT_DUCKDB, sql);
    Tokens tokens = sql_lex(a, DIALECT_DUCKDB, sql);
    size_t copied = 0;
    for (size_t i = 0; i < tokens.len; i++) {
        if (!is_parameter(tokens, i)) continue;
        const Token *name = &tokens.items[i + 1];
        buf_add(&out, sql.text + copied, tokens.items[i].start - copied);
        buf_str(&out, sql_fmt(a, " getvariable(%L)", str_lower(a, name->text)).text);
        copied = name->end;
    }
    buf_str(&out, sql.text + copied);
    return sql_trusted(buf_text(&out));
}

static bool bind_variable(Conn *c, Arena *a, Sql assignment, const char *value, Err *err) {
    duckdb_prepared_statement statement = NULL;
    TRY(conn_prepare(c, a, assignment, &statement, err));
    if ((value ? duckdb_bind_varchar(statement, 1, value) : duckdb_bind_null(statement, 1)) !=
        DuckDBSuccess)
        return fail(err, ERR_INPUT, "the value is not UTF-8 text");
    return statement_execute(statement, err);
}

bool sandbox_bind(Conn *c, const char *name, const Type *type, const char *value, Err *err) {
    Arena *a = arena_new();
    bool ok =
        bind_variable(c, a, sql_fmt(a, "SET VARIABLE %I = CAST($1 AS %T)", name, type), value, err);
    arena_free(a);
    if (!ok) err_context(err, "parameter \"%s\"", name);
    return ok;
}

typedef struct {
    Arena *arena;
    TableNames tables;
    Err *err;
} Inspection;

bool sandbox_refuse(const char *what, const char *name, Err *err) {
    err_set(err, ERR_INPUT, "%s \"%s\" cannot be used here", what, name);
    err_hint(err, "SQL here reads only the lake's tables, as SCHEMA.NAME. For anything else "
                  "there is \"tarn query\".");
    return false;
}

static bool check_name(Arena *a, const char *what, const char *name, Err *err) {
    for (const char *const *start = INTERNAL_NAMES; *start; start++)
        if (str_starts(str_lower(a, name), *start)) return sandbox_refuse(what, name, err);
    return true;
}

static bool inspect_expr(void *context, const Expr *e) {
    Inspection *in = context;
    return (e->kind != EXPR_CALL && e->kind != EXPR_WINDOW) ||
           check_name(in->arena, "function", e->name, in->err);
}

static bool inspect_from(void *context, const From *from, bool is_cte) {
    Inspection *in = context;
    if (from->kind == FROM_FUNCTION && !str_among(from->call->name, TABLE_FUNCTIONS))
        return sandbox_refuse("table function", from->call->name, in->err);
    if (from->kind == FROM_SHOW && !from->query)
        return sandbox_refuse("statement", "SHOW", in->err);
    if (from->kind != FROM_TABLE) return true;
    if (from->catalog) return sandbox_refuse("catalog", from->catalog, in->err);
    TRY(from->table.schema || check_name(in->arena, "view", from->table.name, in->err));
    if (!is_cte) PUSH(in->arena, &in->tables, from->table);
    return true;
}

bool sandbox_inspect(Conn *c, Arena *a, Sql sql, TableNames *tables, Err *err) {
    QueryTree *tree;
    TRY(sql_parse_exactly(&(Parser){a, .conn = c}, a, sql, &tree, err));
    if (!tree) {
        TRY(conn_check_syntax(c, sql, err));
        err_set(err, ERR_INPUT, "only one SELECT can be run here");
        err_hint(
            err,
            "SQL here cannot change anything, or be nested very deeply. A PIVOT needs its IN list.");
        return false;
    }
    Inspection in = {a, .err = err};
    TRY(tree_walk(a, tree, &(Visitor){.from = inspect_from, .expr = inspect_expr, .context = &in}));
    *tables = in.tables;
    return true;
}

/* DuckDB checks both the file's name and the pattern by which a scan asks for it. */
static void allow_file(Arena *a, SqlList *paths, const char *url) {
    Sql name = sql_fmt(a, "%L", url), pattern = sql_fmt(a, "%L", reach_pattern(a, url));
    PUSH(a, paths, name);
    if (!str_eq(name.text, pattern.text)) PUSH(a, paths, pattern);
}

bool sandbox_confine(Conn *c, Relations readable, const char *folder, Err *err) {
    Arena *a = arena_new();
    SqlList paths = {0};
    EACH (table, readable)
        EACH (file, (*table)->files)
            allow_file(a, &paths, store_url(a, (*table)->store, relation_key(a, *table, file)));
    bool ok =
        conn_execute(c,
                     sql_fmt(a,
                             "SET allowed_paths = [%S]; SET allowed_directories = [%L]; "
                             "SET enable_external_access = false; SET lock_configuration = true",
                             sql_join(a, paths, ","), str_fmt(a, "%s/", folder)),
                     err);
    arena_free(a);
    return ok;
}
