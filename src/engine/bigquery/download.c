#include "engine/bigquery/download.h"

#include "base/calendar.h"
#include "engine/bigquery/jobs.h"
#include "os/fs.h"
#include "os/os.h"

/* The file has a line of JSON for each row: its number, and its values by name. */
typedef struct {
    Arena *arena;
    File *file;
    json_t *row_type; /* a record of the result's fields; NULL before the first page */
    json_int_t rows;
} Writing;

static bool is_repeated(const json_t *field) {
    return str_eq(json_get_text(field, "mode"), "REPEATED");
}

/* A type that DuckDB would not hold exactly stays the text that BigQuery gives. */
static Sql duckdb_type(Arena *a, const json_t *field) {
    static const char *const TYPES[][2] = {{"INTEGER INT64", "BIGINT"},
                                           {"FLOAT FLOAT64", "DOUBLE"},
                                           {"BOOLEAN BOOL", "BOOLEAN"},
                                           {"NUMERIC", "DECIMAL(38, 9)"},
                                           {"DATE", "DATE"},
                                           {"TIME", "TIME"},
                                           {"DATETIME", "TIMESTAMP"},
                                           {"TIMESTAMP", "TIMESTAMPTZ"}};
    const char *name = json_get_text(field, "type");
    Sql type = sql_trusted("VARCHAR");
    for (size_t i = 0; name && i < COUNT(TYPES); i++)
        if (str_among(name, TYPES[i][0])) type = sql_trusted(TYPES[i][1]);
    SqlList members = {0};
    const json_t *member;
    size_t i;
    json_array_foreach (json_object_get(field, "fields"), i, member)
        PUSH(a, &members,
             sql_fmt(a, "%I %S", json_get_text(member, "name"), duckdb_type(a, member)));
    if (members.len) type = sql_fmt(a, "STRUCT(%S)", sql_join(a, members, ", "));
    return is_repeated(field) ? sql_fmt(a, "%S[]", type) : type;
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
        json_write(&lines, json_keep(scratch, json_pack("{sI so}", "n", w->rows++, "r",
                                                        unwrap(scratch, w->row_type, row))));
        buf_char(&lines, '\n');
    }
    return cancel_check(err) && file_write(w->file, buf_bytes(&lines), err);
}

bool bigquery_download(Arena *a, const Project *project, Db *db, Sql query, Download *out,
                       Err *err) {
    BigQuery *b = bigquery_new(a, project);
    Writing w = {a};
    json_t *job;
    const char *folder;
    TRY(job_select(b, a, query.text, &job, err) &&
        fs_scratch_folder(a, db_limits(db).scratch, &folder, err));
    const char *path = path_join(a, folder, "rows.jsonl");
    TRY(file_open(a, path, FILE_NEW, &w.file, err) && job_pages(b, a, job, write_page, &w, err));
    *out = (Download){
        sql_fmt(
            a,
            "SELECT r.* FROM read_json(%L, format = 'newline_delimited', columns = {n: 'BIGINT', r: %L}) ORDER BY n",
            path, duckdb_type(a, w.row_type).text),
        job_bytes_billed(job)};
    return true;
}
