/* The process that runs one query. */
#include "web/query.h"

#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/sandbox.h"
#include "lake/reads.h"
#include "os/fs.h"
#include "os/os.h"
#include "os/secret.h"
#include "os/watchdog.h"
#include "types/value.h"
#include "web/postgres/catalog.h"
#include "web/sealed_views.h"

typedef struct {
    Buf text, cell;
    int64_t rows, most_rows;
    bool truncated;
} Answer;

static const Environment *environment_of(Arena *a, const json_t *json) {
    if (!json_is_object(json)) return NULL;
    Environment *env = NEW(a, Environment);
    *env =
        (Environment){.lake = json_get_text(json, "lake"),
                      .schema_suffix = json_get_text(json, "schema_suffix"),
                      .table_prefix = json_get_text(json, "table_prefix"),
                      .sample_percent = json_real_value(json_object_get(json, "sample_percent"))};
    return env;
}

/* On an instance of its own, because the confined one cannot read checkpoints. */
static bool open_lake(Arena *a, const json_t *job, const char *scratch, Lake **out, Err *err) {
    Project *project = NEW(a, Project);
    project->folder = json_get_text(job, "folder");
    project->env = *environment_of(a, json_object_get(job, "env"));
    project->defer = environment_of(a, json_object_get(job, "defer"));
    return lake_open(a, db_new(a, (Limits){.scratch = scratch}), project, out, err);
}

/* For a failure in opening tables and views, which may name what is behind a view. */
static bool fail_inside(const Grant *grant, Err *err) {
    return grant->kind != GRANT_OWNER && sealed_views_withhold(err);
}

static bool resolve_tables(Reads *reads, const Grant *grant, TableNames tables, Err *err) {
    EACH (name, tables) {
        Read *read = NULL;
        if (name->schema && grant_reads(grant, reads->lake, *name))
            TRY(reads_table(reads, *name, &read, err) || fail_inside(grant, err));
        /* With an environment's affixes, a name may mean another table than it spells. */
        if (read && lake_entry_exists(&read->entry) &&
            (read->entry.deferred || grant_reads(grant, reads->lake, read->entry.name)))
            continue;
        const char *text = name_text(reads->arena, *name);
        if (facts_may_be_file(*name)) return sandbox_refuse("file", text, err);
        grant_fail_missing(reads->arena, grant, reads->lake, text, err);
        err->cause = CAUSE_NO_TABLE;
        return false;
    }
    return true;
}

static bool check_view(Reads *reads, const Read *view, Err *err) {
    Arena *a = reads->arena;
    const char *name = name_text(a, view->written);
    bool is_history = str_eq_nocase(view->written.schema, "tarn");
    const Facts *facts;
    TRY(sql_facts(reads_parser(reads), view->view.dialect, view->view.query, &facts, err));
    if (!is_history && facts->reads_files)
        err_set(err, ERR_INPUT, "view \"%s\" reads files, which SQL here cannot", name);
    else if (view->reach.reads_catalog)
        err_set(err, ERR_INPUT, "view \"%s\" lists tables, which SQL here cannot", name);
    else if (view->entry.record->view.unredacted)
        err_set(err, ERR_INPUT, "view \"%s\" uses a secret, which SQL here cannot", name);
    else
        return true;
    err_hint(err, "Make it a table.");
    return false;
}

bool query_check_views(Reads *reads, Err *err) {
    EACH (read, reads->all)
        if (lake_entry_is_view(&(*read)->entry)) TRY(check_view(reads, *read, err));
    return true;
}

static bool confine(Conn *conn, Reads *reads, Err *err) {
    Relations readable = {0};
    TRY(query_check_views(reads, err));
    EACH (read, reads->all) {
        const LakeEntry *entry = &(*read)->entry;
        if (entry->table->version >= 0) PUSH(reads->arena, &readable, &entry->table->relation);
    }
    /* The tables of the schema `tarn` have been copied there. */
    return sandbox_confine(conn, readable, db_limits(lake_db(reads->lake)).scratch, err);
}

static bool bind_parameters(Conn *conn, Arena *a, const json_t *job, Err *err) {
    StrList bound = {0}, used = sandbox_parameters(a, sql_trusted(json_get_text(job, "sql")));
    size_t index;
    json_t *p;
    json_array_foreach (json_object_get(job, "parameters"), index, p) {
        PUSH(a, &bound, json_get_text(p, "name"));
        TRY(sandbox_bind(conn, json_get_text(p, "name"),
                         type_of(json_get_bool(p, "is_date") ? TYPE_DATE : TYPE_TEXT),
                         json_get_text(p, "value"), err));
    }
    EACH (name, used)
        if (!strs_has(bound, *name))
            return fail(err, ERR_INPUT, "parameter \"%s\" has no value", *name);
    return true;
}

static bool seal(Reads *reads, Session *session, TableNames tables, const json_t *job, Sql sql,
                 Err *err) {
    Arena *a = reads->arena;
    Conn *rehearsal;
    Shape shape;
    TRY(sealed_views_bind(reads, session, tables, &rehearsal, err) || sealed_views_withhold(err));
    return sealed_views_check_calls(rehearsal, a, sql_trusted(json_get_text(job, "sql")), err) &&
           bind_parameters(rehearsal, a, job, err) && conn_describe(rehearsal, a, sql, &shape, err);
}

static void add_row(Answer *out, const Batch *batch, size_t row) {
    buf_str(&out->text, out->rows++ ? ",[" : "[");
    for (size_t i = 0; i < batch->width; i++) {
        if (i) buf_char(&out->text, ',');
        out->cell.len = 0;
        value_text(&out->cell, &batch->columns[i], row);
        if (column_has(&batch->columns[i], row))
            json_quote(&out->text, buf_bytes(&out->cell));
        else
            buf_str(&out->text, "null");
    }
    buf_char(&out->text, ']');
}

static bool add_rows(void *context, const Batch *batch, Err *err) {
    Answer *out = context;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t before = out->text.len;
        if (out->rows < out->most_rows) add_row(out, batch, row);
        out->truncated = out->text.len == before || out->text.len > QUERY_MOST_BYTES;
        if (!out->truncated) continue;
        out->text.len = before;
        return fail(err, ERR_CANCELLED, "there are too many rows");
    }
    return true;
}

static bool write_result(Conn *conn, Arena *a, Sql sql, Answer *out, Err *err) {
    Shape shape;
    TRY(conn_describe(conn, a, sql, &shape, err));
    json_t *columns = json_keep(a, json_array());
    EACH (field, shape.schema) json_array_append_new(columns, query_column_json(a, field));
    buf_fmt(&out->text, "{\"columns\":%s,\"rows\":[", json_text(a, columns));
    TRY(conn_stream(conn, &shape, add_rows, out, err) || out->truncated);
    buf_fmt(&out->text, "],\"truncated\":%s}", out->truncated ? "true" : "false");
    return true;
}

static bool write_for_client(const ClientQuery *client, Sql sql, Err *err) {
    Shape shape;
    return client_query_describe(client, sql, &shape, err) &&
           client_query_write(client, &shape, err);
}

static bool answer(Arena *a, json_t *job, const char *scratch, Answer *out, Err *err) {
    Sql sql = sql_trusted(json_get_text(job, "sql"));
    Grant grant = grant_from_json(a, json_object_get(job, "grant"));
    Reads reads = {a};
    Session *session;
    Conn *conn;
    TableNames tables;
    TRY(open_lake(a, job, scratch, &reads.lake, err));
    Db *db = db_new(
        a,
        (Limits){.memory = json_get_int(job, "memory"), .scratch = scratch, .never_spills = true});
    TRY(duckdb_session_open(a, db, &session, err));
    duckdb_session_only_look(session);
    TRY(duckdb_session_prepare(session, sql, &conn, err));
    reads.parser.conn = conn;
    ClientQuery client = {a, json_object_get(job, "sql_client"), &grant, reads.lake, conn};
    if (client.request) {
        bool is_for_catalog;
        buf_str(&out->text, "{}");
        TRY(client_query_adapt(&client, &sql, &is_for_catalog, err));
        if (is_for_catalog) return catalog_answer(&client, sql, err);
        json_object_set_new(job, "sql", json_from_text(sql.text));
    }
    sql = sandbox_with_parameters(a, sql);
    TRY(sandbox_inspect(conn, a, sql, &tables, err) && resolve_tables(&reads, &grant, tables, err));
    TRY(bind_parameters(conn, a, job, err));
    TRY((confine(conn, &reads, err) && reads_bind(&reads, session, sql, err)) ||
        fail_inside(&grant, err));
    bool is_sealed = reads_pass_grant(&reads, &grant);
    TRY(!is_sealed || seal(&reads, session, tables, job, sql, err));
    return (duckdb_session_prepare(session, sql, &conn, err) &&
            (client.request ? write_for_client(&client, sql, err)
                            : write_result(conn, a, sql, out, err))) ||
           (is_sealed && sealed_views_withhold(err));
}

bool query_answer(Arena *a, const char *job_file, Err *err) {
    Bytes text;
    json_t *job;
    TRY(fs_read(a, job_file, &text, err) && json_parse(a, text, job_file, &job, err));
    if (!json_get_text(job, "sql") || !json_get_text(json_object_get(job, "env"), "lake"))
        return fail(err, ERR_USAGE, "file \"%s\" is not a query's job", job_file);
    StrList secrets = json_get_texts(a, job, "secrets");
    EACH (name, secrets) secret_add(*name, os_env(*name));
    watchdog_start(a, json_get_int(job, "memory"), 2 * json_get_int(job, "millis"));
    Answer out = {{a}, {a}, .most_rows = json_get_int(job, "rows")};
    const char *scratch;
    TRY(fs_scratch_folder(a, path_folder(a, job_file), &scratch, err));
    if (answer(a, job, scratch, &out, err))
        return file_write(file_stdout(), buf_bytes(&out.text), err);
    json_t *failure = json_keep(a, json_pack("{so sb sb}", "error", query_error_json(err),
                                             "no_table", err->cause == CAUSE_NO_TABLE,
                                             "out_of_memory", err->cause == CAUSE_NO_MEMORY));
    return file_write(file_stdout(), bytes_of(json_text(a, failure)), err);
}
