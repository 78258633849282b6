#include "engine/bigquery/download.h"

#include "base/calendar.h"
#include "builtin/time/interval.h"
#include "db/scan.h"
#include "engine/bigquery/jobs.h"
#include "os/fs.h"
#include "os/os.h"

#include <inttypes.h>

enum { LEAST_LINE_LIMIT = 16 << 20 }; /* DuckDB's own */

/* The file has a line of JSON for each row: its number, and its values by name. */
typedef struct {
    Arena *arena;
    const char *path;
    File *file;
    json_t *row_type; /* a record of the result's fields; NULL before the first page */
    json_int_t rows;
    size_t longest_line;
} Writing;

static bool is_repeated(const json_t *field) {
    return str_eq(json_get_text(field, "mode"), "REPEATED");
}

/* The API's names for a type, its type in the file, and what turns that into DuckDB's own. */
typedef struct {
    const char *names, *in_file, *decoder;
} Scalar;

static const Scalar *scalar_of(const json_t *field) {
    static const Scalar SCALARS[] = {{"INTEGER INT64", "BIGINT"},
                                     {"FLOAT FLOAT64", "DOUBLE"},
                                     {"BOOLEAN BOOL", "BOOLEAN"},
                                     {"NUMERIC", "DECIMAL(38, 9)"},
                                     {"STRING", "VARCHAR"},
                                     {"BYTES", "VARCHAR", "from_base64(%S)"},
                                     {"JSON", "VARCHAR", "CAST(%S AS JSON)"},
                                     {"INTERVAL", "INTERVAL"},
                                     {"DATE", "DATE"},
                                     {"TIME", "TIME"},
                                     {"DATETIME", "TIMESTAMP"},
                                     {"TIMESTAMP", "TIMESTAMPTZ"}};
    const char *name = json_get_text(field, "type");
    for (size_t i = 0; name && i < COUNT(SCALARS); i++)
        if (str_among(name, SCALARS[i].names)) return &SCALARS[i];
    return NULL;
}

const char *field_foreign_type(const json_t *field) {
    const json_t *members = json_object_get(field, "fields"), *member;
    size_t i;
    json_array_foreach (members, i, member) {
        const char *type = field_foreign_type(member);
        if (type) return type;
    }
    return members || scalar_of(field) ? NULL : json_get_text(field, "type");
}

static Sql type_in_file(Arena *a, const json_t *field) {
    Sql type = sql_trusted(scalar_of(field) ? scalar_of(field)->in_file : "VARCHAR");
    SqlList members = {0};
    const json_t *member;
    size_t i;
    json_array_foreach (json_object_get(field, "fields"), i, member)
        PUSH(a, &members,
             sql_fmt(a, "%I %S", json_get_text(member, "name"), type_in_file(a, member)));
    if (members.len) type = sql_fmt(a, "STRUCT(%S)", sql_join(a, members, ", "));
    return is_repeated(field) ? sql_fmt(a, "%S[]", type) : type;
}

/* It is `value` itself if nothing in that needs decoding. */
static Sql decoded(Arena *a, const json_t *field, Sql value, int64_t depth) {
    Sql item = is_repeated(field) ? sql_fmt(a, "item%D", depth) : value, result = item;
    if (scalar_of(field) && scalar_of(field)->decoder)
        result = sql_fmt(a, scalar_of(field)->decoder, item);
    SqlList members = {0};
    bool is_changed = false;
    const json_t *member;
    size_t i;
    json_array_foreach (json_object_get(field, "fields"), i, member) {
        const char *name = json_get_text(member, "name");
        Sql stored = sql_fmt(a, "%S[%L]", item, name), own = decoded(a, member, stored, depth + 1);
        is_changed |= own.text != stored.text;
        PUSH(a, &members, sql_fmt(a, "%L: %S", name, own));
    }
    if (is_changed)
        result =
            sql_fmt(a, "CASE WHEN %S IS NOT NULL THEN {%S} END", item, sql_join(a, members, ", "));
    if (result.text == item.text) return value;
    return is_repeated(field) ? sql_fmt(a, "list_transform(%S, lambda %S: %S)", value, item, result)
                              : result;
}

/* The API wraps each value in {"v": ...}, and a record's in {"f": [...]}. A new reference. */
static json_t *unwrap(Arena *a, const json_t *field, json_t *value) {
    const json_t *item;
    size_t i;
    int64_t micros;
    if (json_is_array(value)) {
        json_t *items = json_array();
        json_array_foreach (value, i, item)
            json_array_append_new(items, unwrap(a, field, json_object_get(item, "v")));
        return items;
    }
    if (json_is_object(value)) {
        json_t *record = json_object(), *cells = json_object_get(value, "f");
        json_array_foreach (json_object_get(field, "fields"), i, item)
            json_object_set_new(record, json_get_text(item, "name"),
                                unwrap(a, item, json_object_get(json_array_get(cells, i), "v")));
        return record;
    }
    if (str_eq(json_get_text(field, "type"), "TIMESTAMP") && json_is_string(value) &&
        str_to_int(json_string_value(value), &micros))
        return json_from_text(calendar_iso(a, micros));
    WideInterval wide;
    GsInterval span;
    Err ignored; /* DuckDB then fails on the text */
    if (str_eq(json_get_text(field, "type"), "INTERVAL") && json_is_string(value) &&
        interval_read(bytes_of(json_string_value(value)), &wide) &&
        interval_narrow(wide, &span, &ignored))
        return json_sprintf("%d months %d days %" PRId64 " seconds %" PRId64 " microseconds",
                            span.months, span.days, span.micros / MICROS_PER_SECOND,
                            span.micros % MICROS_PER_SECOND);
    return value ? json_incref(value) : json_null();
}

static bool write_page(void *context, Arena *scratch, json_t *page, Err *err) {
    Writing *w = context;
    Buf lines = {.arena = scratch};
    json_t *row;
    size_t i;
    if (!w->row_type)
        w->row_type = json_keep(w->arena, json_incref(json_object_get(page, "schema")));
    json_array_foreach (json_object_get(page, "rows"), i, row) {
        size_t start = lines.len;
        json_write(&lines, json_keep(scratch, json_pack("{sI so}", "n", w->rows++, "r",
                                                        unwrap(scratch, w->row_type, row))));
        buf_char(&lines, '\n');
        w->longest_line = MAX(w->longest_line, lines.len - start);
    }
    return cancel_check(err) && file_write(w->file, buf_bytes(&lines), err);
}

static bool start_writing(Arena *a, Db *db, Writing *w, Err *err) {
    const char *folder;
    TRY(fs_scratch_folder(a, db_limits(db).scratch, &folder, err));
    *w = (Writing){a, path_join(a, folder, "rows.jsonl")};
    return file_open(a, w->path, FILE_NEW, &w->file, err);
}

static Download written(const Writing *w, int64_t bytes_billed) {
    Arena *a = w->arena;
    Sql select = sql_fmt(
        a,
        "SELECT r.* FROM (SELECT n, %S AS r FROM read_json(%S, format = 'newline_delimited', hive_partitioning = false, maximum_object_size = %D, columns = {n: 'BIGINT', r: %L})) ORDER BY n",
        decoded(a, w->row_type, sql_trusted("r"), 0), scan_path(a, w->path),
        (int64_t)MAX(w->longest_line, LEAST_LINE_LIMIT), type_in_file(a, w->row_type).text);
    return (Download){select, json_object_get(w->row_type, "fields"), w->rows, bytes_billed};
}

bool bigquery_download(BigQuery *b, Arena *a, Db *db, Sql query, Download *out, Err *err) {
    Writing w;
    json_t *job;
    TRY(job_select(b, a, query.text, &job, err) && start_writing(a, db, &w, err) &&
        job_pages(b, a, job, write_page, &w, err));
    *out = written(&w, job_bytes_billed(job));
    return true;
}

/* `*token` is the next page's, or empty after the last. */
static bool list_page(BigQuery *b, Writing *w, const char *path, const char **token, Err *err) {
    Arena *a = arena_new();
    json_t *page;
    if (*token) path = str_fmt(a, "%s&pageToken=%s", path, percent_encode(a, *token, ""));
    bool ok = bigquery_call(b, a, "GET", path, NULL, &page, err) && write_page(w, a, page, err);
    const char *next = ok ? json_get_text(page, "pageToken") : NULL;
    *token = next ? str_copy(w->arena, next) : "";
    arena_free(a);
    return ok;
}

bool bigquery_download_table(BigQuery *b, Arena *a, Db *db, BigQueryName name, const json_t *table,
                             int64_t most_rows, Download *out, Err *err) {
    Writing w;
    TRY(start_writing(a, db, &w, err));
    w.row_type = json_object_get(table, "schema");
    for (const char *token = NULL; w.rows < most_rows && !str_eq(token, "");)
        TRY(list_page(b, &w,
                      str_fmt(a, "%s/data?formatOptions.useInt64Timestamp=true&maxResults=%" PRId64,
                              bigquery_table_path(a, name),
                              (int64_t)MIN(most_rows - w.rows, INT32_MAX)),
                      &token, err));
    *out = written(&w, 0);
    return true;
}
