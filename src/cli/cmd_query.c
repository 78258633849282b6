#include "base/calendar.h"
#include "cli/command.h"
#include "cli/term.h"
#include "engine/bigquery/download.h"
#include "engine/duckdb/duckdb_engine.h"
#include "format/export.h"
#include "lake/googlesql_host.h"
#include "os/fs.h"
#include "os/os.h"
#include "sql/statement.h"
#include "tools/environments.h"
#include "types/sql_lex.h"
#include "types/value.h"

#include <stdio.h>
#include <stdlib.h>

enum { TERMINAL_ROWS = 100 };

typedef struct {
    Lake *lake; /* NULL outside a project */
    Session *session;
    ExportOptions output; /* with no target, a table for people */
    bool has_written;
    SqlList definitions; /* of the session's views and macros */
    ProjectOptions options;
    int64_t as_of;            /* 0 for now */
    Interpreter *interpreter; /* for GoogleSQL; else NULL */
    Reads reads;              /* of the interpreter */
} Console;

typedef struct {
    Arena *arena;
    Grid grid;
    int64_t rows, most_shown;
} Listing;

static bool list_rows(void *context, const Batch *batch, Err *err) {
    Listing *l = context;
    Buf cell = {.arena = l->arena};
    for (size_t row = 0; row < batch->rows && (int64_t)l->grid.rows.len < l->most_shown; row++) {
        const char **cells = NEW_ARRAY(l->arena, const char *, batch->width);
        for (size_t i = 0; i < batch->width; i++, cell.len = 0) {
            value_text(&cell, &batch->columns[i], row);
            if (column_has(&batch->columns[i], row)) cells[i] = str_copy(l->arena, buf_text(&cell));
        }
        PUSH(l->arena, &l->grid.rows, cells);
    }
    l->rows += (int64_t)batch->rows;
    return cancel_check(err);
}

static bool show_table(Arena *a, Conn *conn, const Shape *shape, bool is_plan, Err *err) {
    Listing l = {a,
                 {schema_names(a, shape->schema)},
                 .most_shown = os_is_terminal(1) ? TERMINAL_ROWS : INT64_MAX};
    bool *numeric = NEW_ARRAY(a, bool, shape->schema.len);
    for (size_t i = 0; i < shape->schema.len; i++)
        numeric[i] = shape->schema.items[i].type->kind >= TYPE_INT8 &&
                     shape->schema.items[i].type->kind <= TYPE_DECIMAL;
    l.grid.align_right = numeric;
    TRY(conn_stream(conn, shape, list_rows, &l, err));
    if (is_plan) {
        EACH (row, l.grid.rows) fputs((*row)[shape->schema.len - 1], stdout);
        return true;
    }
    grid_print(a, &l.grid);
    fflush(stdout);
    if (l.rows > l.most_shown)
        term_status(STYLE_DIM, "Shown", "%d of %s; --format csv gives all", TERMINAL_ROWS,
                    str_plural(a, l.rows, "row"));
    return true;
}

/* DuckDB gives the rows of these in a form that cannot be described or cast. */
static bool refuse_hidden_rows(const Statement *s, Err *err) {
    if (str_eq(s->verb, "execute")) {
        err_set(err, ERR_USAGE, "a query cannot show the rows of EXECUTE");
        err_hint(err, "Write CREATE TEMP MACRO p(x) AS TABLE SELECT ..., and then FROM p(1).");
        return false;
    }
    if (s->has_returning && !statement_changes_table(s)) {
        err_set(err, ERR_USAGE, "a query cannot show the rows of RETURNING");
        err_hint(err, "Leave it out, and SELECT from the table afterwards.");
        return false;
    }
    return true;
}

/* Fails if the output holds only one result, and has had one or, by `has_rival`, will get another.
 */
static bool claim_output(Console *c, bool has_rival, Err *err) {
    if (str_eq(c->output.target, "-") && !format_is_binary(c->output.format)) return true;
    if (!has_rival && !c->has_written) return true;
    err_set(err, ERR_USAGE, "cannot write several results to \"%s\"", c->output.target);
    err_hint(err, "Join them with UNION ALL BY NAME, or run a command for each.");
    return false;
}

static bool write_result(Console *c, Arena *a, Conn *conn, const Shape *shape, bool has_rival,
                         Err *err) {
    Exported written;
    TRY(claim_output(c, has_rival, err) && conn_read_ahead(conn, shape->schema, err) &&
        export_shape(a, conn, shape, &c->output, &written, err));
    c->has_written = true;
    if (!str_eq(c->output.target, "-"))
        term_status(STYLE_GOOD, "Wrote", "%s (%s, %s)", c->output.target,
                    str_plural(a, written.rows, "row"), str_size(a, written.size));
    return true;
}

static bool refuse_change(TableName table, Err *err) {
    err_set(err, ERR_USAGE, "a query cannot change table \"%s%s%s\"",
            table.schema ? table.schema : "", table.schema ? "." : "", table.name);
    err_hint(
        err,
        "Write a model for a table in the lake, or use CREATE TEMP TABLE for one that ends with this command.");
    return false;
}

static bool run_statement(Console *c, Arena *a, const Statement *s, Statements later, Err *err) {
    bool is_plan = str_eq(s->verb, "explain"), has_rival = false;
    if (statement_changes_table(s)) return refuse_change(s->target, err);
    Conn *conn;
    Shape shape;
    TRY(duckdb_session_prepare(c->session, s->sql, &conn, err));
    if (s->kind == STATEMENT_QUERY || is_plan)
        TRY(conn_describe(conn, a, s->sql, &shape, err));
    else if (!str_eq(s->verb, "pragma") || !conn_describe(conn, a, s->sql, &shape, err))
        return conn_execute(conn, s->sql, err); /* only some pragmas are queries */
    if (!c->output.target) return show_table(a, conn, &shape, is_plan, err);
    EACH (next, later)
        has_rival |= next->kind == STATEMENT_QUERY || str_among(next->verb, "explain pragma");
    return write_result(c, a, conn, &shape, has_rival, err);
}

/* DuckDB's own lists only the schema `main`, in which a lake has nothing. */
static Sql with_all_schemas(Arena *a, Sql sql) {
    if (!sql_says_the_same(a, DIALECT_DUCKDB, sql, sql_trusted("SHOW TABLES"))) return sql;
    return sql_trusted("SELECT schema || '.' || name AS name FROM (SHOW ALL TABLES) ORDER BY 1");
}

/* CALL f() means FROM f(), whose rows can be described. */
static void call_as_query(Statement *s) {
    if (!str_eq(s->verb, "call") || !s->queries.len) return;
    s->sql = s->queries.items[0];
    s->kind = STATEMENT_QUERY;
}

/* DuckDB counts lines from the statement. */
static void count_from_script(const Statement *s, Err *err) {
    if (!err->line || err->file[0]) return;
    err->line += s->first_line - 1;
    err_label_excerpt(err, "LINE %lld:", (long long)err->line);
}

/* Of the tables after the first `known`. */
static void notice_outdated(const Reads *reads, size_t known) {
    StrList notices = {0};
    for (size_t i = known; i < reads->all.len; i++)
        notice_if_outdated(reads->arena, reads->lake, &reads->all.items[i]->entry, &notices);
    EACH (notice, notices) term_status(STYLE_WARN, "Notice", "%s", *notice);
}

static bool bind_tables(Console *c, Reads *reads, const Statement *s, Err *err) {
    size_t known = reads->all.len;
    TRY(reads_bind(reads, c->session, s->sql, err) &&
        environments_bind(reads, c->session, c->options, c->as_of, s, err));
    notice_outdated(reads, known);
    return true;
}

static bool show_googlesql_result(Host *h, Arena *a, const GsResult *query, Err *err) {
    Console *c = h->context;
    Conn *conn;
    Shape shape;
    TRY(duckdb_session_prepare(c->session, query->select, &conn, err) &&
        conn_describe(conn, a, query->select, &shape, err));
    return c->output.target ? write_result(c, a, conn, &shape, false, err)
                            : show_table(a, conn, &shape, false, err);
}

static bool refuse_googlesql_change(Host *h, TableName table, Err *err) {
    (void)h;
    return refuse_change(table, err);
}

static void show_notice(Host *h, const char *text) {
    (void)h;
    term_status(STYLE_WARN, "Notice", "%s", text);
}

static bool notice_routine(Host *h, TableName name, const GsStatement *s, Err *err) {
    (void)h, (void)err;
    term_status(STYLE_WARN, "Notice", "%s.%s is %s only until this command ends", name.schema,
                name.name, s->kind == DO_DROP ? "dropped" : "defined");
    return true;
}

static Interpreter *open_googlesql(Console *c, Arena *a, bool is_prompt) {
    c->reads = (Reads){a, c->lake};
    LakeHost *lake = NEW(a, LakeHost);
    *lake = lake_host(&c->reads, c->session);
    lake->host.context = c;
    lake->host.keeps_transactions = is_prompt;
    lake->host.claim = refuse_googlesql_change;
    lake->host.keep_routine = notice_routine;
    lake->host.result = show_googlesql_result;
    lake->host.notice = show_notice;
    return interpreter_new(a, &lake->host);
}

static bool run_googlesql(Console *c, Arena *a, const char *text, Err *err) {
    GsScript script;
    size_t queries = 0;
    TRY(gs_parse_script(a, text, &script, err));
    EACH (s, script.statements) queries += (*s)->kind == DO_QUERY;
    if (c->output.target && queries > 1) TRY(claim_output(c, true, err));
    size_t known = c->reads.all.len;
    TRY(interpreter_run(c->interpreter, &script, err));
    notice_outdated(&c->reads, known);
    return true;
}

static bool is_on_bigquery(const Console *c) {
    return c->lake && project_bigquery(lake_project(c->lake));
}

static bool ask_bigquery(Console *c, Arena *a, const char *query, Err *err) {
    Download answer;
    TRY(bigquery_download(bigquery_new(a, lake_project(c->lake)), a, lake_db(c->lake),
                          sql_trusted(query), &answer, err));
    term_status(STYLE_DIM, "Billed", "%s on BigQuery", str_size(a, answer.bytes_billed));
    Statement s = {.kind = STATEMENT_QUERY, .sql = answer.select};
    return run_statement(c, a, &s, (Statements){0}, err);
}

/* The arena must last as long as the session, which borrows what is bound in it. */
static bool run_script(Console *c, Arena *a, const char *script, Err *err) {
    if (is_on_bigquery(c)) return ask_bigquery(c, a, script, err);
    if (c->interpreter) return run_googlesql(c, a, script, err);
    Statements statements = statements_parse(a, DIALECT_DUCKDB, (SqlList){&(Sql){script}, 1});
    Reads reads = {a, c->lake};
    TRY(duckdb_session_prepare(c->session, sql_trusted("SELECT 1"), &reads.parser.conn, err));
    EACH (s, statements) {
        TRY(refuse_hidden_rows(s, err));
        call_as_query(s);
    }
    EACH (sql, c->definitions) TRY(reads_bind(&reads, c->session, *sql, err));
    Statements later = statements;
    EACH (s, statements) {
        later = (Statements){s + 1, later.len - 1};
        if (c->lake) s->sql = with_all_schemas(a, s->sql);
        TRY(!c->lake || bind_tables(c, &reads, s, err));
        if (!run_statement(c, a, s, later, err)) {
            count_from_script(s, err);
            return c->lake && reads_explain(&reads, err);
        }
        if (c->lake && (s->defines == DEFINES_VIEW || s->defines == DEFINES_FUNCTION))
            PUSH(a, &c->definitions, s->sql);
    }
    return true;
}

static bool ends_statement(const Console *c, Arena *a, const char *text) {
    if (c->interpreter || is_on_bigquery(c)) return gs_script_is_whole(a, text);
    Tokens tokens = sql_lex(a, DIALECT_DUCKDB, sql_trusted(text));
    return tokens.len && token_is(tokens, tokens.len - 1, ";");
}

/* A new connection brings S3's credentials up to date for all. */
static bool run_typed(Console *c, Arena *a, Db *db, const char *script, Err *err) {
    Arena *scratch = arena_new();
    Conn *unused;
    db_expect_s3(db, script);
    bool ok = db_connect(db, scratch, &unused, err);
    arena_free(scratch);
    return ok && run_script(c, a, script, err);
}

static bool prompt(Console *c, Arena *a, Db *db, Err *err) {
    term_status(STYLE_DIM, "Ready", "end each statement with a semicolon; %s leaves",
                OS_NAMES.end_of_input);
    Buf typed = {.arena = a};
    bool is_cut = false; /* the line goes on in the next piece */
    for (char piece[4096]; !feof(stdin);) {
        if (!is_cut) fputs(typed.len ? "   ... " : "tarn> ", stderr);
        if (!fgets(piece, sizeof piece, stdin)) {
            fputc('\n', stderr);
            /* On Windows, Ctrl-C ends the read just before it is heard. */
            if (cancel_sleep(50, err)) break;
            clearerr(stdin);
        } else {
            buf_str(&typed, piece);
            is_cut = !str_ends(piece, "\n") && !feof(stdin);
            if (is_cut || !ends_statement(c, a, buf_text(&typed))) continue;
            if (!run_typed(c, a, db, str_copy(a, buf_text(&typed)), err)) term_error(err);
        }
        typed.len = 0;
        is_cut = false;
        cancel_reset();
    }
    return true;
}

static bool choose_output(const Args *args, ExportOptions *output, Err *err) {
    const char *format = args_has(args, "json") ? "json" : args_text(args, "format");
    output->target = args_text(args, "output");
    if (!format || (str_eq(format, "table") && !output->target)) return true;
    output->format = format_named(format);
    if (output->format == FORMAT_AUTO || output->format == FORMAT_TEXT ||
        (format_is_binary(output->format) && !output->target))
        return fail(err, ERR_USAGE, "option \"--format\" takes %s, not \"%s\"",
                    output->target ? "csv, json, xlsx or parquet with -o" : "table, csv or json",
                    format);
    if (!output->target) output->target = "-";
    return true;
}

static bool choose_time(const Args *args, Console *c, Err *err) {
    Lake *lake = c->lake;
    const char *text = args_text(args, "as-of");
    int64_t micros, ago_ms;
    if (!text) return true;
    if (!lake) return fail(err, ERR_USAGE, "option \"--as-of\" needs a project");
    if (str_to_duration(text, &ago_ms))
        micros = os_now() - MIN(ago_ms, os_now() / 1000) * 1000;
    else if (!calendar_parse(text, &micros))
        return fail(err, ERR_USAGE,
                    "option \"--as-of\" takes a time such as 2025-01-31T08:00Z or an age such as "
                    "2h, not \"%s\"",
                    text);
    lake_read_as_of(lake, c->as_of = micros);
    return true;
}

static bool query(Args *args, Err *err) {
    Console console = {.options = args_project_options(args)};
    Db *db;
    const char *dialect = args_text(args, "dialect");
    if (dialect && !str_among(dialect, "duckdb googlesql"))
        return fail(err, ERR_USAGE, "option \"--dialect\" takes duckdb or googlesql, not \"%s\"",
                    dialect);
    TRY(choose_output(args, &console.output, err));
    args->suits_bigquery = true;
    if (project_is_here() || args_has(args, "env")) {
        /* The project's routines are in its files, but a broken model must not stop a query. */
        TRY((dialect && str_eq_nocase(dialect, "googlesql") &&
             args_open_lake(args, true, &console.lake, err)) ||
            args_open_lake(args, false, &console.lake, err));
        db = lake_db(console.lake);
    } else {
        TRY(args_open_db(args, NULL, &db, err));
    }
    Arena *a = args->arena;
    if (is_on_bigquery(&console) && (args_has(args, "as-of") || str_eq_nocase(dialect, "duckdb")))
        return fail(err, ERR_USAGE, "%s is not supported on BigQuery",
                    args_has(args, "as-of") ? "--as-of" : "--dialect duckdb");
    TRY(choose_time(args, &console, err));
    bool is_prompt = !args->operands.len && os_is_terminal(0);
    Bytes script = bytes_of(args->operands.len ? args->operands.items[0] : "");
    if (!args->operands.len && !is_prompt) TRY(fs_read_rest(a, file_stdin(), &script, err));
    if (!args->operands.len) db_allow_s3(db);
    db_expect_s3(db, script.data);
    TRY(duckdb_session_open(a, db, &console.session, err));
    if (!args_has(args, "output")) duckdb_session_only_look(console.session);
    if (dialect && str_eq_nocase(dialect, "googlesql"))
        console.interpreter = open_googlesql(&console, a, is_prompt);
    return is_prompt ? prompt(&console, a, db, err) : run_script(&console, a, script.data, err);
}

static const Option OPTIONS[] = {
    {"dialect", "NAME", "duckdb (the default), or googlesql for BigQuery's queries and scripts"},
    {"format", "FORMAT", "table (the default), csv, or json for an object per line"},
    {"json", NULL, "the same as --format json"},
    {"output", "FILE", "write the result as .csv, .jsonl or .parquet", 'o'},
    {"as-of", "TIME", "read the tables as they were then: 2025-01-31T08:00Z, or 2h ago as 2h"},
    {.include = PROJECT_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {0},
};

const Command CMD_QUERY = {"query",
                           "[SQL]",
                           0,
                           1,
                           GROUP_DATA,
                           "run SQL over tables and files; a prompt without SQL",
                           "tarn query \"SELECT count(*) FROM silver.trips\"",
                           OPTIONS,
                           query};
