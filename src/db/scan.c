#include "db/scan_swap.h"

#include "base/json.h"
#include "db/file_notes.h"
#include "db/live_rows.h"
#include "db/nested.h"
#include "db/partition_value.h"
#include "db/reach.h"
#include "os/path.h"

/* A scan is bound several times for each statement. DuckDB takes much longer over an expression
 * with a part for each file or column than over one text, so lists are given to it as JSON. */
static void add_item(Buf *json, Bytes text) {
    if (json->len) buf_char(json, ',');
    if (text.data)
        json_quote(json, text);
    else
        buf_str(json, "null");
}

static Sql text_list(Buf *items) {
    return sql_fmt(items->arena, "CAST(CAST(%L AS JSON) AS VARCHAR[])",
                   str_fmt(items->arena, "[%s]", buf_text(items)));
}

Sql scan_paths(Arena *a, StrList urls) {
    bool is_remote = urls.len && path_is_url(urls.items[0]);
    Buf items = {.arena = a};
    EACH (url, urls) add_item(&items, bytes_of(is_remote ? *url : reach_pattern(a, *url)));
    if (!is_remote) return text_list(&items);
    return sql_fmt(a, "CAST(CAST(" REACH_FUNCTION "(%L) AS JSON) AS VARCHAR[])",
                   str_fmt(a, "[%s]", buf_text(&items)));
}

Sql scan_path(Arena *a, const char *url) {
    return path_is_url(url) ? sql_fmt(a, "%S[1]", scan_paths(a, (StrList){&url, 1}))
                            : sql_fmt(a, "%L", reach_pattern(a, url));
}

/* Most writers leave NaN out of their bounds. Without can_have_nan, DuckDB skips by those and loses
 * the NaNs, which it sorts above every number. */
static Sql read_files(Arena *a, StrList urls, Sql columns) {
    SqlList paths = {0};
    EACH (url, urls) PUSH(a, &paths, scan_path(a, *url));
    Sql which = sql_join(a, paths, ", ");
    if (urls.len > 1) {
        which = sql_fmt(a, "[%S]", which);
        columns = sql_fmt(a, "%S, CAST(file_index AS BIGINT) AS %I", columns, FILE_INDEX_COLUMN);
    }
    return sql_fmt(
        a, "SELECT %S FROM read_parquet(%S, hive_partitioning = false, can_have_nan = true)",
        columns, which);
}

Sql scan_parquet(Arena *a, const char *url) { return scan_parquet_files(a, (StrList){&url, 1}); }

Sql scan_parquet_files(Arena *a, StrList urls) { return read_files(a, urls, sql_trusted("*")); }

Sql scan_parquet_swapped(Arena *a, StrList urls, ScanSwap swap) {
    return read_files(a, urls, sql_fmt(a, "* REPLACE (%S AS %I)", swap.value, swap.column));
}

/* A name that has to be escaped is not found. */
StrList scan_parquet_in(Arena *a, Sql sql) {
    static const char START[] = " FROM read_parquet(";
    StrList urls = {0};
    const char *at = strstr(sql.text, START);
    if (!at) return urls;
    at += sizeof START - 1;
    for (at += *at == '['; *at == '\''; at += strspn(at, ", ")) {
        size_t len = strcspn(++at, "'");
        PUSH(a, &urls, str_slice(a, at, len));
        at += len + (at[len] != 0);
    }
    return urls.len && strstr(sql.text, scan_parquet_files(a, urls).text) ? urls : (StrList){0};
}

static bool is_read_by_id(const Relation *r) { return r->mapping && r->mapping->ids.len; }

static const char *column_key(Arena *a, const Relation *r, const char *stored_name) {
    if (is_read_by_id(r))
        EACH (field, r->mapping->ids)
            if (!field->is_nested && str_eq(field->stored_name, stored_name))
                return sql_fmt(a, "%D", field->id).text;
    return stored_name;
}

/* How read_parquet finds a column, by name or by ID, and the fields inside it by name. */
static void add_file_column(Arena *a, Buf *json, const Relation *r, const Field *column,
                            const char *alias) {
    Field field = relation_stored(r, column);
    add_item(json, bytes_of(column_key(a, r, field.name)));
    buf_fmt(json, ":{\"name\":\"%s\",\"default_value\":null,\"type\":", alias);
    json_quote(json, bytes_of(sql_fmt(a, "%T", type_physical(a, field.type)).text));
    buf_char(json, '}');
}

/* One of the `items` for each file. */
static Sql per_file(Buf *items, const Type *type) {
    return sql_fmt(items->arena, "CAST(%S AS %T[])[CAST(file_index AS BIGINT) + 1]",
                   text_list(items), type);
}

static Sql gregorian_leaf(const void *julian, Arena *a, Sql value, const Type *type,
                          const Type *other) {
    const Julian *j = julian;
    (void)other;
    bool moves = type->kind == TYPE_DATE ? j->dates : type->kind == TYPE_TIMESTAMPTZ && j->int96;
    return moves ? julian_value(a, j, value, type) : (Sql){0};
}

/* The calendars that some files were written in, and the number of each file's, from 1. */
typedef struct {
    LIST(const Julian *) kinds;
    Sql number;
} Calendars;

static Calendars calendars_of(Arena *a, DataFiles files) {
    Calendars all = {0};
    Buf numbers = {.arena = a};
    EACH (file, files) {
        const Julian *j = file->notes ? &file->notes->julian : NULL;
        size_t number = 0;
        for (bool found = !j || !(j->dates || j->int96); !found; number++) {
            if (number == all.kinds.len) PUSH(a, &all.kinds, j);
            const Julian *known = all.kinds.items[number];
            found = known->dates == j->dates && known->int96 == j->int96 &&
                    str_eq(known->zone, j->zone);
        }
        buf_fmt(&numbers, numbers.len ? ",%zu" : "%zu", number);
    }
    if (all.kinds.len) all.number = per_file(&numbers, type_of(TYPE_INT32));
    return all;
}

/* From a column as the files have it to its own calendar, names and type. */
static Sql column_value(Arena *a, const Relation *r, const Calendars *calendars, const Field *field,
                        const char *alias) {
    const Type *stored = relation_stored(r, field).type;
    Sql raw = sql_fmt(a, "%I", alias),
        value = nested_rebuild(a, raw, stored, field->type, NULL, NULL);
    SqlList cases = {0};
    if (!value.text) value = raw;
    for (size_t i = 0; i < calendars->kinds.len; i++) {
        Sql moved =
            nested_rebuild(a, raw, stored, field->type, gregorian_leaf, calendars->kinds.items[i]);
        if (moved.text && !str_eq(moved.text, value.text))
            PUSH(a, &cases, sql_fmt(a, "WHEN %D THEN %S", (int64_t)i + 1, moved));
    }
    if (cases.len)
        value =
            sql_fmt(a, "CASE %S %S ELSE %S END", calendars->number, sql_join(a, cases, " "), value);
    /* DuckDB hands a filter to each file with its constant rounded to that file's type, and so
     * loses rows. It hands on none that reads two columns. */
    if (strs_has(r->widened, field->name))
        value = sql_fmt(a, "CASE WHEN file_index >= 0 THEN %S END", value);
    bool is_physical = type_eq(field->type, type_physical(a, field->type));
    return is_physical ? value : sql_fmt(a, "CAST(%S AS %T)", value, field->type);
}

/* The condition that leaves out deleted rows; no text if there are none. */
static Sql is_live(Arena *a, DataFiles files) {
    Buf keys = {.arena = a};
    bool has_any = false;
    EACH (file, files) {
        if (file->deletions && !file->notes)
            return sql_fmt(a, "error(%L)",
                           "tarn does not write tables with the Delta feature \"deletionVectors\"");
        has_any |= file->deletions != NULL;
        buf_fmt(&keys, keys.len ? ",%lld" : "%lld",
                file->notes ? (long long)file->notes->deletions_key : 0);
    }
    return has_any ? sql_fmt(a, IS_LIVE_FUNCTION "(%S, file_row_number)",
                             per_file(&keys, type_of(TYPE_INT64)))
                   : (Sql){0};
}

/* DuckDB picks from a list row by row, but cuts a text only once for all the rows of a vector. So
 * dates and integers are laid side by side in one. No text if a value is null or oddly spelt. */
static Sql from_fixed_fields(Arena *a, const Relation *r, size_t index, const Type *type) {
    int width = 0;
    EACH (file, r->files) {
        const char *value = file->partition[index];
        if (!value || value[strspn(value, "-0123456789")]) return (Sql){0};
        width = MAX(width, (int)strlen(value));
    }
    Buf fields = {.arena = a};
    EACH (file, r->files) buf_fmt(&fields, "%-*s", width, file->partition[index]);
    return sql_fmt(a, "CAST(substr(%L, CAST(file_index AS BIGINT) * %D + 1, %D) AS %T)",
                   buf_text(&fields), (int64_t)width, (int64_t)width, type);
}

static Sql partition_column(Arena *a, const Relation *r, size_t index, const Type *type) {
    bool ignores_padding = type->kind == TYPE_DATE || type_is_integer(type);
    Sql cut = ignores_padding ? from_fixed_fields(a, r, index, type) : (Sql){0};
    if (cut.text) return cut;
    Buf values = {.arena = a};
    EACH (file, r->files) add_item(&values, partition_text(a, type, file->partition[index]));
    return per_file(&values, type);
}

static Sql file_numbers(Arena *a, const Relation *whole, DataFiles files) {
    if (!files.len) return sql_trusted("NULL");
    if (files.len == whole->files.len) return sql_trusted("file_index");
    SqlList numbers = {0};
    for (size_t i = 0; numbers.len < files.len; i++)
        if (str_eq(whole->files.items[i].path, files.items[numbers.len].path))
            PUSH(a, &numbers, sql_fmt(a, "%D", (int64_t)i));
    return sql_fmt(a, "[%S][CAST(file_index AS BIGINT) + 1]", sql_join(a, numbers, ","));
}

static Sql file_paths(Arena *a, const Relation *r) {
    StrList urls = {0};
    EACH (file, r->files) PUSH(a, &urls, store_url(a, r->store, relation_key(a, r, file)));
    return urls.len == 1 ? scan_path(a, urls.items[0]) : scan_paths(a, urls);
}

Sql scan_relation(Arena *a, const Relation *relation, bool with_file_index) {
    return scan_files(a, relation, relation->files, with_file_index);
}

Sql scan_files(Arena *a, const Relation *relation, DataFiles files, bool with_file_index) {
    return scan_files_swapped(a, relation, files, with_file_index, (ScanSwap){0});
}

Sql scan_files_swapped(Arena *a, const Relation *whole, DataFiles files, bool with_file_index,
                       ScanSwap swap) {
    enum { TYPICAL_ROW_BYTES = 30, ROWS_FOR_THREADS = 250000 };
    Relation *r = arena_copy(a, whole, sizeof *r);
    r->files = files;
    Calendars calendars = calendars_of(a, files);
    SqlList columns = {0};
    Buf stored = {.arena = a};
    EACH (field, r->schema) {
        int partition = relation_partition(r, field->name);
        /* Numbered names cannot hide DuckDB's own columns, such as file_index. */
        const char *alias = str_fmt(a, "c%zu", columns.len);
        Sql value = !r->files.len    ? sql_fmt(a, "CAST(NULL AS %T)", field->type)
                    : partition >= 0 ? partition_column(a, r, (size_t)partition, field->type)
                                     : column_value(a, r, &calendars, field, alias);
        if (str_eq(field->name, swap.column)) value = swap.value;
        if (partition < 0) add_file_column(a, &stored, r, field, alias);
        PUSH(a, &columns, sql_fmt(a, "%S AS %I", value, field->name));
    }
    if (with_file_index)
        PUSH(a, &columns,
             sql_fmt(a, "CAST(%S AS BIGINT) AS %I", file_numbers(a, whole, files),
                     FILE_INDEX_COLUMN));
    if (!r->files.len) return sql_fmt(a, "SELECT %S WHERE false", sql_join(a, columns, ", "));
    /* Given a schema, DuckDB takes one file for no rows, and so joins tables the wrong way round.
     */
    int64_t rows =
        files_rows(files) >= 0 ? files_rows(files) : files_size(files) / TYPICAL_ROW_BYTES;
    Sql filter = is_live(a, files);
    /* It also reads a lone file on one thread. So a large one is listed twice, and a filter skips
     * its second turn at the footer. DuckDB takes any filter to leave a fifth of the rows. */
    bool is_twice = files.len == 1 && rows >= ROWS_FOR_THREADS && !filter.text;
    if (is_twice) filter = sql_trusted("file_index = 0");
    Sql paths = file_paths(a, r);
    return sql_fmt(a,
                   "SELECT %S FROM read_parquet(%S, hive_partitioning = 0, can_have_nan = 1, "
                   "explicit_cardinality = %D, "
                   "schema = CAST(CAST(%L AS JSON) AS "
                   "MAP(%S, STRUCT(name VARCHAR, type VARCHAR, default_value VARCHAR))))%S",
                   sql_join(a, columns, ", "),
                   is_twice ? sql_fmt(a, "[%S, %S]", paths, paths) : paths,
                   is_twice ? rows * 5 : rows, str_fmt(a, "{%s}", buf_text(&stored)),
                   sql_trusted(is_read_by_id(r) ? "INTEGER" : "VARCHAR"),
                   filter.text ? sql_fmt(a, " WHERE %S", filter) : sql_trusted(""));
}
