/* Rows that DuckDB can read, made readable by the cluster. */
#include "engine/spark_files.h"

#include "base/fs.h"
#include "base/sql_lex.h"
#include "engine/duckdb_engine.h"

/* The local file of which `select` is a plain scan, or NULL. */
static const char *scanned_file(Arena *a, Sql select) {
    Tokens tokens = sql_lex(a, DIALECT_DUCKDB, select);
    EACH (token, tokens)
        if (token->kind == TOKEN_STRING)
            return !path_is_url(token->text) &&
                           str_eq(scan_parquet(a, token->text).text, select.text)
                       ? path_absolute(a, token->text)
                       : NULL;
    return NULL;
}

/* Whether Spark reads from the file just what DuckDB does. That is sure only of flat columns of the
 * common types, under the names that DuckDB found. */
static bool reads_alike(SparkSession *s, Arena *a, const char *path, Schema schema, bool *out,
                        Err *err) {
    Rows columns;
    Sql select = sql_fmt(
        a,
        "SELECT name, type <> 'INT96' AND repetition_type <> 'REPEATED' AND "
        "coalesce(converted_type, 'UTF8') SIMILAR TO 'UTF8|DATE|DECIMAL|INT_.*|TIMESTAMP_M.*' AND "
        "coalesce(logical_type, 'Int') SIMILAR TO '(String|Date|Decimal|Int|Timestamp).*' AND "
        "coalesce(logical_type, '') NOT LIKE '%%NanoSeconds%%' AND "
        "(logical_type IS NOT NULL OR coalesce(converted_type, '') NOT LIKE 'TIMESTAMP%%') AND "
        "(type <> 'FIXED_LEN_BYTE_ARRAY' OR converted_type = 'DECIMAL') "
        "FROM parquet_schema(%S) OFFSET 1",
        scan_path(a, path));
    TRY(spark_connect_local(s, err) && conn_rows(s->local, a, select, &columns, err));
    *out = columns.rows.len == schema.len;
    for (size_t i = 0; *out && i < schema.len; i++)
        *out = str_eq(columns.rows.items[i][0], schema.items[i].name) &&
               str_eq(columns.rows.items[i][1], "true");
    return true;
}

/* Whether the cluster has a file of this size and time at this path. Scratch is never shared. */
static bool cluster_sees(SparkSession *s, Arena *a, const char *path, bool *out, Err *err) {
    const char *scratch = db_limits(s->options.db).scratch;
    *out = false;
    if (scratch && str_starts(path, path_absolute(a, scratch))) return true;
    FileInfo own;
    Observed seen = {0};
    Sql facts[] = {{"max(length)"}, {"max(unix_seconds(modificationTime))"}};
    SqlList columns = {(Sql[]){{"length"}, {"modificationTime"}}, 2};
    Plan plan = plan_project(a, plan_read(a, "binaryFile", NULL, (StrList){&path, 1}), columns);
    TRY(fs_stat(path, &own, err));
    if (!spark_run_query(s, a, plan_observe(s, a, plan, (SqlList){facts, 2}), &seen, err))
        return s->server_id && err->kind != ERR_CANCELLED;
    *out = seen.len == 2 && (int64_t)pb_get(seen.items[0], 7).integer == own.size &&
           (int64_t)pb_get(seen.items[1], 7).integer == own.modified_ns / 1000000000;
    return true;
}

static bool share_file(SparkSession *s, Arena *a, const char *path, Relation *r, Err *err) {
    bool visible;
    TRY(cluster_sees(s, a, path, &visible, err));
    PUSH(a, &r->files, (DataFile){visible ? path_name(path) : "copy.parquet"});
    if (!visible) return spark_copy_in(r->store, path, relation_key(a, r, r->files.items), err);
    const char *folder = path_folder(a, path);
    r->root = ".";
    return store_open(a, folder, &r->store, err);
}

static bool rewrite(SparkSession *s, Arena *a, Sql select, Relation *r, Err *err) {
    Session *local;
    WriteResult written;
    TRY(duckdb_session_open(a, s->options.db, &local, err));
    TRY(local->ops->write(local, a, &(WriteJob){select, .kept = *r}, &written, err));
    r->files = written.kept;
    return true;
}

bool spark_session_import(Session *session, Arena *a, Shape *shape, Err *err) {
    SparkSession *s = (SparkSession *)session;
    Relation r = {s->options.lake, spark_new_folder(s, a), schema_stored(a, shape->schema)};
    const char *path = scanned_file(a, shape->select);
    bool as_it_is = false;
    TRY(!path || reads_alike(s, a, path, shape->schema, &as_it_is, err));
    TRY(as_it_is ? share_file(s, a, path, &r, err) : rewrite(s, a, shape->select, &r, err));
    return spark_select_all(s, a, plan_scan(a, &r, false), &shape->select, err);
}
