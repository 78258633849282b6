#include "db/file_notes.h"

#include "db/live_rows.h"
#include "db/reach.h"
#include "db/scan.h"
#include "os/path.h"

static const char *url_of(Arena *a, const Relation *r, const DataFile *file) {
    return store_url(a, r->store, relation_key(a, r, file));
}

static Sql paths_of(Arena *a, const Relation *r, DataFiles files) {
    StrList urls = {0};
    EACH (file, files) PUSH(a, &urls, url_of(a, r, file));
    return scan_paths(a, urls);
}

static bool has_kind(const Type *type, TypeKind kind) {
    EACH (field, type->fields)
        if (has_kind(field->type, kind)) return true;
    return type->kind == kind;
}

static bool has_moments(const Type *type) {
    return has_kind(type, TYPE_DATE) || has_kind(type, TYPE_TIMESTAMPTZ) ||
           has_kind(type, TYPE_TIMESTAMP); /* which may have been a DATE */
}

/* `least` and `nulls` are the value's part of a file's statistics. */
static bool may_be_old(const Type *type, const json_t *least, const json_t *nulls, int64_t rows) {
    if (type->kind == TYPE_STRUCT) {
        EACH (field, type->fields)
            if (may_be_old(field->type, json_object_get(least, field->name),
                           json_object_get(nulls, field->name), rows))
                return true;
        return false;
    }
    if (!has_moments(type) || (json_is_number(nulls) && json_number_value(nulls) == (double)rows))
        return false;
    /* By whole years, since a bound may be in any zone. */
    const char *text = json_string_value(least);
    return !text || strncmp(text, JULIAN_END, strlen("YYYY")) <= 0;
}

/* `stored` is a struct of the columns that files hold. */
static bool may_be_julian(const Type *stored, const DataFile *file) {
    if (file->checksum || !has_moments(stored)) return false;
    json_t *stats =
        json_loads(file->stats ? file->stats : "", JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool may = may_be_old(stored, json_object_get(stats, "minValues"),
                          json_object_get(stats, "nullCount"), file_stored_rows(file));
    json_decref(stats);
    return may;
}

typedef struct {
    Notebook *book;
    Arena *scratch;
    Conn *conn;
    const Relation *relation;
} Survey;

static const char *entry_name(const Survey *s, Arena *a, const DataFile *file) {
    return str_fmt(a, "%s\n%s", store_url(s->scratch, s->relation->store, s->relation->root),
                   file_id(s->scratch, file));
}

static const char *reported_name(const Survey *s, const DataFile *file) {
    return reach_name(s->scratch, s->conn, url_of(s->scratch, s->relation, file));
}

static FileNotes *notes_of(const Survey *s, const DataFile *file) {
    return map_get(&s->book->by_file, entry_name(s, s->scratch, file));
}

/* `mixed` gets the files in which just one way of storing an instant is Julian. */
static bool read_calendars(const Survey *s, DataFiles files, Map *by_name, DataFiles *mixed,
                           Err *err) {
    Arena *a = s->scratch;
    Rows pairs;
    EACH (file, files) map_put(a, by_name, reported_name(s, file), NEW(a, Julian));
    TRY(conn_rows(
        s->conn, a,
        sql_fmt(a,
                "SELECT file_name, CAST(key AS VARCHAR), coalesce(CAST(value AS VARCHAR), '') "
                "FROM parquet_kv_metadata(%S) WHERE octet_length(value) < 100 IS NOT false",
                paths_of(a, s->relation, files)),
        &pairs, err));
    EACH (pair, pairs.rows) {
        Julian *j = map_get(by_name, path_with_slashes(a, (*pair)[0]));
        if (!j) return fail(err, ERR_ENGINE, "DuckDB has another name for file \"%s\"", (*pair)[0]);
        julian_take_pair(j, (*pair)[1], (*pair)[2]);
    }
    EACH (file, files) {
        const Julian *j = map_get(by_name, reported_name(s, file));
        if (j->dates != j->int96) PUSH(a, mixed, *file);
    }
    return true;
}

/* Spark stores all the instants of a file in the same way. */
static bool note_calendars(const Survey *s, DataFiles files, Map *by_name, Err *err) {
    Arena *a = s->scratch;
    DataFiles mixed = {0};
    Rows kinds = {0};
    TRY(!files.len || read_calendars(s, files, by_name, &mixed, err));
    TRY(!mixed.len ||
        conn_rows(s->conn, a,
                  sql_fmt(a,
                          "SELECT file_name FROM parquet_schema(%S) GROUP BY file_name "
                          "HAVING count_if(type = 'INT96') = 0",
                          paths_of(a, s->relation, mixed)),
                  &kinds, err));
    EACH (row, kinds.rows) {
        Julian *j = map_get(by_name, path_with_slashes(a, (*row)[0]));
        if (j) j->int96 = j->dates;
    }
    return true;
}

/* A scan sees only the wider type, whose values Spark never wrote in the Julian calendar. */
static bool refuse_widened_dates(const Survey *s, const DataFile *file, Err *err) {
    const Relation *r = s->relation;
    EACH (field, r->schema) {
        Field stored = relation_stored(r, field);
        if (strs_has(r->widened, field->name) && has_kind(field->type, TYPE_TIMESTAMP) &&
            may_be_julian(type_struct(s->scratch, (Schema){&stored, 1}), file))
            return fail(err, ERR_INPUT,
                        "cannot read file \"%s\": it may hold Julian dates from before 1900 in "
                        "column \"%s\", whose type has since been widened",
                        file->path, field->name);
    }
    return true;
}

/* A file enters the book only when all is known of it. */
static bool note_new_files(const Survey *s, DataFiles files, const Type *stored, Err *err) {
    Arena *a = s->scratch, *lasting = s->book->arena;
    DataFiles suspects = {0};
    Map calendars = {0};
    const RowSet **deleted;
    EACH (file, files)
        if (may_be_julian(stored, file)) PUSH(a, &suspects, *file);
    TRY(files_check_names(s->conn, s->relation, files, true, err) &&
        note_calendars(s, suspects, &calendars, err) &&
        deletions_read(lasting, s->relation, files, &deleted, err));
    for (size_t i = 0; i < files.len; i++) {
        const Julian *j = map_get(&calendars, reported_name(s, &files.items[i]));
        TRY(!j || !j->dates || refuse_widened_dates(s, &files.items[i], err));
        FileNotes *notes = NEW(lasting, FileNotes);
        if (deleted[i]) notes->deletions_key = live_rows_lend(lasting, deleted[i]);
        if (j) notes->julian = (Julian){j->dates, j->int96, str_copy(lasting, j->zone)};
        map_put(lasting, &s->book->by_file, entry_name(s, lasting, &files.items[i]), notes);
    }
    return true;
}

static bool is_own(const DataFile *file) { return file->checksum && !file->deletions; }

static bool take_notes(const Survey *s, Arena *a, DataFiles *files, Err *err) {
    DataFiles fresh = {0}, noted = {0};
    Schema stored = {0};
    EACH (field, s->relation->schema)
        if (relation_partition(s->relation, field->name) < 0)
            PUSH(s->scratch, &stored, relation_stored(s->relation, field));
    EACH (file, *files)
        if (!is_own(file) && !notes_of(s, file)) PUSH(s->scratch, &fresh, *file);
    TRY(!fresh.len || note_new_files(s, fresh, type_struct(s->scratch, stored), err));
    EACH (file, *files) {
        DataFile copy = *file;
        const FileNotes *n = is_own(file) ? NULL : notes_of(s, file);
        copy.notes = n && (n->deletions_key || n->julian.dates || n->julian.int96) ? n : NULL;
        PUSH(a, &noted, copy);
    }
    *files = noted;
    return true;
}

bool files_take_notes(Notebook *book, Arena *a, Conn *conn, const Relation *r, DataFiles *files,
                      Err *err) {
    bool all_own = true;
    EACH (file, *files) all_own &= is_own(file);
    if (all_own) return true;
    Survey s = {book, arena_new(), conn, r};
    bool ok = take_notes(&s, a, files, err);
    arena_free(s.scratch);
    return ok;
}

static bool check_names(Arena *a, Conn *conn, const Relation *r, DataFiles files, bool only_nested,
                        Err *err) {
    SqlList expected = {0};
    Rows odd;
    EACH (field, r->mapping->ids)
        if (field->is_nested || !only_nested)
            PUSH(a, &expected, sql_fmt(a, "(%D, %L)", field->id, field->stored_name));
    if (!expected.len) return true;
    TRY(conn_rows(conn, a,
                  sql_fmt(a,
                          "SELECT file_name, name, stored FROM parquet_schema(%S) "
                          "JOIN (VALUES %S) AS expected(id, stored) ON id = field_id "
                          "WHERE name <> stored LIMIT 1",
                          paths_of(a, r, files), sql_join(a, expected, ", ")),
                  &odd, err));
    EACH (row, odd.rows)
        return fail(
            err, ERR_INPUT,
            "cannot read file \"%s\": it has the name \"%s\" for the %s that the table maps to \"%s\"",
            (*row)[0], (*row)[1], only_nested ? "nested field" : "column", (*row)[2]);
    return true;
}

bool files_check_names(Conn *conn, const Relation *r, DataFiles files, bool only_nested, Err *err) {
    if (!r->mapping || !files.len) return true;
    Arena *a = arena_new();
    bool ok = check_names(a, conn, r, files, only_nested, err);
    arena_free(a);
    return ok;
}
