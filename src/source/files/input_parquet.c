/* A Parquet file in types that a table can store, with no value changed on the way. */
#include "source/files/input_parts.h"

#include "db/int96.h"
#include "db/nested.h"
#include "db/scan.h"
#include "format/parquet/checksums.h"
#include "format/text/plan.h"
#include "os/fs.h"
#include "source/cast.h"
#include "source/files/input_footer.h"

typedef struct {
    Arena *arena;
    Conn *conn;
    const InputFile *file;
    const ReadOptions *options;
    Shape plain;
    const char *revealed_path; /* under which every nanosecond shows */
    Shape revealed;
    bool *is_fine; /* per column: some value is finer than a microsecond */
} Parquet;

typedef enum { FINE_TIME, OVERFLOWED_TIME } Oddity;

/* A condition; NULL text if the type holds no timestamp that could be so. */
static Sql has_odd_time(Arena *a, Oddity oddity, Sql value, const Type *plain,
                        const Type *revealed) {
    if (plain->kind == TYPE_TIMESTAMP && revealed->kind == TYPE_BLOB)
        return sql_fmt(a, oddity == FINE_TIME ? INT96_IS_FINE "(%S)" : INT96_HAS_OVERFLOWED "(%S)",
                       value);
    if (revealed->kind == TYPE_TIMESTAMP && oddity == FINE_TIME)
        return sql_fmt(a, "nanosecond(%S) %% 1000 <> 0", value);
    SqlList any = {0};
    for (size_t i = 0; i < MIN(plain->fields.len, revealed->fields.len); i++) {
        const Field *field = &revealed->fields.items[i];
        bool is_struct = plain->kind == TYPE_STRUCT;
        Sql part = is_struct ? sql_fmt(a, "struct_extract_at(%S, %D)", value, (int64_t)i + 1)
                             : sql_trusted("item");
        Sql found = has_odd_time(a, oddity, part, plain->fields.items[i].type, field->type);
        if (!found.text) continue;
        Sql items = plain->kind == TYPE_MAP
                        ? sql_fmt(a, i ? "map_values(%S)" : "map_keys(%S)", value)
                        : value;
        PUSH(a, &any,
             is_struct ? found
                       : sql_fmt(a, "len(list_filter(%S, lambda item: %S)) > 0", items, found));
    }
    return any.len ? sql_join(a, any, " OR ") : (Sql){0};
}

static bool find_fine_times(Parquet *p, const Footer *footer, Err *err) {
    Arena *a = p->arena;
    p->revealed_path = p->file->path;
    if (footer->revealing.len) {
        const char *folder;
        TRY(fs_scratch_folder(a, db_limits(conn_db(p->conn)).scratch, &folder, err));
        p->revealed_path = path_join(a, folder, "revealed.parquet");
        TRY(footer_reveal(p->file->path, footer, p->revealed_path, err));
    }
    Sql scan = scan_parquet(a, p->revealed_path);
    TRY(conn_describe(p->conn, a, scan, &p->revealed, err));
    SqlList questions = {0};
    for (size_t i = 0; i < p->plain.schema.len; i++) {
        const Field *field = &p->plain.schema.items[i];
        for (Oddity oddity = FINE_TIME; oddity <= OVERFLOWED_TIME; oddity++) {
            Sql found = has_odd_time(a, oddity, sql_fmt(a, "file.%I", field->name), field->type,
                                     p->revealed.schema.items[i].type);
            PUSH(a, &questions,
                 found.text ? sql_fmt(a, "count_if(%S)", found) : sql_trusted("count(NULL)"));
        }
    }
    Rows counts;
    TRY(conn_rows(p->conn, a,
                  sql_fmt(a, "SELECT %S FROM (%S) AS file", sql_join(a, questions, ", "), scan),
                  &counts, err));
    for (size_t i = 0; i < p->plain.schema.len; i++) {
        p->is_fine[i] = rows_int(&counts, 0, 2 * i + FINE_TIME) > 0;
        if (rows_int(&counts, 0, 2 * i + OVERFLOWED_TIME))
            return fail(err, ERR_INPUT,
                        "column \"%s\" has a time whose year overflowed when it was written",
                        p->plain.schema.items[i].name);
    }
    return true;
}

static bool drops_nanoseconds(const Parquet *p, size_t column) {
    const Type *stated = stated_type(p->options, p->plain.schema.items[column].name);
    return stated && (stated->kind == TYPE_TIMESTAMP || stated->kind == TYPE_TIMESTAMPTZ);
}

/* Like a CSV file's, such times become text, which keeps every digit. */
static bool fine_time_value(const Parquet *p, size_t column, Sql *value, Err *err) {
    Arena *a = p->arena;
    const Field *field = &p->plain.schema.items[column];
    TypeKind revealed = p->revealed.schema.items[column].type->kind;
    bool is_time_of_day = field->type->kind == TYPE_TEXT;
    if (drops_nanoseconds(p, column) && !type_is_nested(field->type)) {
        *value = sql_fmt(a, "CAST(%S AS %T)", *value, field->type);
        return true;
    }
    if (revealed == TYPE_TIMESTAMP) {
        *value = sql_fmt(a, "substr(CAST(revealed.%I AS VARCHAR), %D) || %L", field->name,
                         (int64_t)(is_time_of_day ? sizeof "1970-01-01 " : 1),
                         field->type->kind == TYPE_TIMESTAMPTZ ? "+00" : "");
        return true;
    }
    err_set(err, ERR_INPUT, "column \"%s\" has nanoseconds, which a table cannot hold",
            field->name);
    if (revealed == TYPE_BLOB)
        err_hint(err, "To drop them, set columns: {\"%s\": timestamp}.", field->name);
    return false;
}

static bool keep_fine_times(Parquet *p, Shape *out, Err *err) {
    Arena *a = p->arena;
    SqlList values = {0};
    bool any = false;
    for (size_t i = 0; i < p->plain.schema.len; i++) {
        const char *name = p->plain.schema.items[i].name;
        Sql value = sql_fmt(a, "file.%I", name);
        if (p->is_fine[i]) TRY(any = fine_time_value(p, i, &value, err));
        PUSH(a, &values, sql_fmt(a, "%S AS %I", value, name));
    }
    if (!any) return (p->revealed_path == p->file->path || fs_remove(p->revealed_path, err));
    Sql select = sql_fmt(a, "SELECT %S FROM (%S) AS file POSITIONAL JOIN (%S) AS revealed",
                         sql_join(a, values, ", "), scan_parquet(a, p->file->path),
                         scan_parquet(a, p->revealed_path));
    return conn_describe(p->conn, a, select, out, err);
}

/* `revealed` is a blob for an INT96, which DuckDB takes for a time with no zone. */
static Sql gregorian_leaf(const void *julian, Arena *a, Sql value, const Type *type,
                          const Type *revealed) {
    const Julian *j = julian;
    bool moves = type->kind == TYPE_TIMESTAMP
                     ? j->int96 && revealed->kind == TYPE_BLOB
                     : j->dates && (type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMPTZ);
    return moves ? julian_value(a, j, value, type) : (Sql){0};
}

static void apply_calendar(const Parquet *p, const Julian *julian, Shape *shape) {
    Arena *a = p->arena;
    Schema revealed = p->revealed.schema.len ? p->revealed.schema : p->plain.schema;
    SqlList values = {0};
    bool any = false;
    for (size_t i = 0; i < shape->schema.len; i++) {
        const Field *field = &shape->schema.items[i];
        Sql value = sql_fmt(a, "%I", field->name);
        Sql moved =
            nested_rebuild(a, value, field->type, revealed.items[i].type, gregorian_leaf, julian);
        any |= moved.text != NULL;
        PUSH(a, &values, sql_fmt(a, "%S AS %I", moved.text ? moved : value, field->name));
    }
    if (any)
        shape->select = sql_fmt(a, "SELECT %S FROM (%S)", sql_join(a, values, ", "), shape->select);
}

/* Earlier loads took such a column for integers, and one column must not mean two things. */
static bool was_loaded_as_counts(const Parquet *p, const char *column) {
    const Node *kinds = p->options->elsewhere;
    const Node *node =
        kinds ? map_get(&kinds->by_name, elsewhere_name(p->arena, p->options, column)) : NULL;
    return node && (node->tally.seen & SEEN_SCALAR) == SEEN_NUMBER;
}

/* Stating a type that is no text or date asks for the integers. */
static bool apply_marks(const Parquet *p, ArrowMarks marks, Input *out, Err *err) {
    Arena *a = p->arena;
    SqlList values = {0};
    Schema schema = schema_copy(a, out->shape.schema);
    for (size_t i = 0; i < schema.len && marks.len == schema.len; i++) {
        Field *field = &schema.items[i];
        const ArrowMark *mark = &marks.items[i];
        const Type *stated = stated_type(p->options, field->name);
        Sql value = sql_fmt(a, "%I", field->name);
        bool wants_counts = stated && (mark->is_nested || stated->kind < TYPE_DATE);
        if (mark->what && !wants_counts && (mark->is_nested || field->type->kind == TYPE_INT64)) {
            value = arrow_marked_value(a, mark, value, &field->type);
            out->is_respelt = true;
        }
        if (!value.text || (mark->what && !stated && was_loaded_as_counts(p, field->name))) {
            err_set(err, ERR_INPUT, "column \"%s\" has %s, which the file stores as plain integers",
                    field->name, mark->what);
            err_hint(
                err,
                "Convert them before writing the file, or to load the integers, set columns: {\"%s\": %s}.",
                field->name, mark->is_nested ? "json" : "bigint");
            return false;
        }
        PUSH(a, &values, sql_fmt(a, "%S AS %I", value, field->name));
    }
    if (out->is_respelt)
        out->shape = (Shape){schema, sql_fmt(a, "SELECT %S FROM (%S)", sql_join(a, values, ", "),
                                             out->shape.select)};
    return true;
}

static void apply_stated(const Parquet *p, Shape *shape) {
    Arena *a = p->arena;
    SqlList values = {0};
    Schema schema = {0};
    EACH (field, shape->schema) {
        const Type *stated = stated_type(p->options, field->name);
        Sql value = sql_fmt(a, "%I", field->name);
        if (stated && !type_eq(stated, field->type))
            value = cast_stated(a, p->file->name, value, *field, stated);
        PUSH(a, &values, sql_fmt(a, "%S AS %I", value, field->name));
        PUSH(a, &schema, (Field){field->name, stated ? stated : field->type});
    }
    *shape = (Shape){schema,
                     sql_fmt(a, "SELECT %S FROM (%S)", sql_join(a, values, ", "), shape->select)};
}

static bool open_with_footer(Parquet *p, const Footer *footer, Sql scan, Input *input, Err *err) {
    Shape *out = &input->shape;
    if (footer->wide_decimal)
        return fail(err, ERR_INPUT,
                    "column \"%s\" is a decimal of over 38 digits, which a table cannot hold",
                    footer->wide_decimal);
    TRY(conn_describe(p->conn, p->arena, scan, &p->plain, err));
    *out = p->plain;
    p->is_fine = NEW_ARRAY(p->arena, bool, p->plain.schema.len);
    if (footer->has_nanoseconds)
        TRY(find_fine_times(p, footer, err) && keep_fine_times(p, out, err));
    for (size_t i = 0; i < p->plain.schema.len; i++)
        input->keeps_nanoseconds |= p->is_fine[i] && !drops_nanoseconds(p, i);
    if (footer->julian.dates || footer->julian.int96) apply_calendar(p, &footer->julian, out);
    bool has_marks = false;
    EACH (mark, footer->marks) has_marks |= mark->what != NULL;
    if (has_marks) TRY(apply_marks(p, footer->marks, input, err));
    if (p->options->columns.len) apply_stated(p, out);
    return true;
}

bool parquet_input_open(Arena *a, Conn *conn, const InputFile *file, const ReadOptions *options,
                        Input *out, Err *err) {
    Parquet p = {a, conn, file, options};
    Arena *scratch = arena_new();
    Footer footer;
    bool ok =
        footer_read(scratch, file->path, &footer, err) &&
        file_pass_checksums(file->path, footer.metadata, db_limits(conn_db(conn)).threads, err) &&
        open_with_footer(&p, &footer, scan_parquet(a, file->path), out, err);
    out->stored = p.plain.schema;
    arena_free(scratch);
    return ok;
}

static ArrowMarks with_label(Arena *a, ArrowMarks marks) {
    marks.cap = 0;
    PUSH(a, &marks, (ArrowMark){0});
    return marks;
}

bool parquet_splice_open(Arena *a, Conn *conn, const InputFile *file, ArrowMarks marks,
                         const ReadOptions *options, Input *out, Err *err) {
    Parquet p = {a, conn, file, options};
    Arena *scratch = arena_new();
    Footer footer;
    bool ok = footer_read(scratch, file->path, &footer, err);
    footer.marks = with_label(scratch, marks);
    ok = ok && open_with_footer(&p, &footer, scan_parquet(a, file->path), out, err);
    arena_free(scratch);
    return ok;
}

bool parquet_scan_open(Arena *a, Conn *conn, const InputFile *file, ArrowMarks marks, Sql scan,
                       const ReadOptions *options, Input *out, Err *err) {
    return open_with_footer(&(Parquet){a, conn, file, options},
                            &(Footer){.marks = with_label(a, marks)}, scan, out, err);
}
