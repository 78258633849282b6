/* DuckDB plans the query with a stand-in for the scan, which shows the columns that are copied and
 * those that expressions read. One that is copied and never read then holds each row's locator for
 * carrier.h. It keeps its type, so the user's SQL is not edited and binds just as it did. */
#include "engine/duckdb/carry.h"

#include "base/fault.h"
#include "db/scan_swap.h"
#include "db/stand_in.h"
#include "engine/duckdb/carrier.h"
#include "engine/duckdb/prune.h"
#include "engine/duckdb/relay.h"
#include "engine/duckdb/router.h"
#include "format/parquet/bits.h"
#include "os/fs.h"

/* Below these sizes, or over that width, planning costs more than carrying saves. */
enum { LEAST_BYTES = 4 << 20, LEAST_BYTES_PER_FILE = 64 << 10, MOST_COLUMNS = 512 };
/* A column that takes more than this is not mostly indexes into a dictionary. */
enum { CODED_BYTES_PER_ROW = 3 };

typedef struct {
    Conn *conn;
    Arena *arena;
    CarryScan scan;
    const Shape *query;
    StrList paths;    /* of a scan_parquet_files */
    Sql text, around; /* the scan, and the view or query that it is in */
    Schema columns;   /* that the scan gives */
    Cargo cargo;
} Carry;

/* The scan as it would be if the log said no more of the files than where they are. If the real one
 * differs, it renames, mends or leaves out something that the carrier would take as it is stored.
 */
static Sql bare_scan(Arena *a, const CarryScan *scan) {
    const Relation *r = scan->relation;
    DataFiles files = {0};
    EACH (file, scan->files)
        PUSH(a, &files,
             (DataFile){file->path, file->size, .rows = file->rows, .partition = file->partition});
    return scan_files(a, &(Relation){r->store, r->root, r->schema, r->partition_by, r->files},
                      files, scan->with_file_index);
}

static bool find_table(Carry *c) {
    const CarryScan *scan = &c->scan;
    int64_t bytes = files_size(scan->files);
    TRY(store_is_local(scan->relation->store));
    TRY(bytes >= LEAST_BYTES && bytes >= LEAST_BYTES_PER_FILE * (int64_t)scan->files.len);
    c->around = c->text = scan_files(c->arena, scan->relation, scan->files, scan->with_file_index);
    c->columns = schema_copy(c->arena, scan->relation->schema);
    if (scan->with_file_index)
        PUSH(c->arena, &c->columns, (Field){FILE_INDEX_COLUMN, type_of(TYPE_INT64)});
    return str_eq(c->text.text, bare_scan(c->arena, scan).text);
}

static bool find_raw_files(Carry *c) {
    int64_t bytes = 0;
    Shape file;
    Err ignored;
    c->around = c->scan.view.name ? c->scan.select : c->query->select;
    c->paths = scan_parquet_in(c->arena, c->around);
    EACH (path, c->paths) {
        FileInfo info;
        TRY(fs_stat(*path, &info, &ignored));
        bytes += info.size;
    }
    TRY(bytes >= LEAST_BYTES);
    c->text = scan_parquet_files(c->arena, c->paths);
    /* Were it there twice, one might be inside a string. */
    TRY(!strstr(strstr(c->around.text, c->text.text) + 1, c->text.text));
    TRY(conn_describe(c->conn, c->arena, c->text, &file, &ignored));
    c->columns = file.schema;
    /* These would hide DuckDB's own. */
    return schema_find(c->columns, ROW_NUMBER_COLUMN) < 0 &&
           (c->paths.len == 1 || schema_find(c->columns, "file_index") < 0);
}

/* Makes `other` take the place of the scan, and gives the query as it then is. */
static bool replace_scan(const Carry *c, Sql other, Sql *select, Err *err) {
    Sql edited = sql_trusted(str_replace(c->arena, c->around.text, c->text.text, other.text));
    TableName view = c->scan.view;
    *select = view.name ? c->query->select : edited;
    return !view.name || conn_create_view(c->conn, view, edited, err);
}

static bool add_file(Carry *c, const char *path) {
    Cargo *cargo = &c->cargo;
    const Contents *file = contents_read(c->arena, path);
    TRY(file);
    PUSH(c->arena, &cargo->files, file);
    cargo->row_bits = MAX(cargo->row_bits, bit_width((uint64_t)file->first_rows[file->groups]));
    return true;
}

static bool add_files(Carry *c) {
    const Relation *r = c->scan.relation;
    EACH (path, c->paths) TRY(add_file(c, *path));
    if (!r) return true;
    EACH (file, c->scan.files)
        TRY(add_file(c, store_url(c->arena, r->store, relation_key(c->arena, r, file))));
    return true;
}

/* Where DuckDB has to decode a column anyway, only a dictionary's is worth decoding again. */
static bool can_carry(const Carry *c, const Field *field, bool is_read) {
    TRY(!field->type->logical && !str_eq(field->name, FILE_INDEX_COLUMN));
    TRY(!c->scan.relation || relation_partition(c->scan.relation, field->name) < 0);
    double bytes = 0, rows = 0;
    EACH (file, c->cargo.files) {
        const FileColumn *column = contents_column(c->arena, *file, field->name);
        TRY(column && column->type && type_eq(column->type, field->type));
        bytes += column->plain_bytes;
        rows += (double)(*file)->first_rows[(*file)->groups];
    }
    return !is_read || bytes < rows * CODED_BYTES_PER_ROW;
}

/* A locator as a value of the type; no text if it does not fit one. */
static Sql locator_as(const Carry *c, const Type *type) {
    enum { DOUBLE_BITS = 53 };
    Arena *a = c->arena;
    unsigned row_bits = c->cargo.row_bits, bits = row_bits + bit_width(c->cargo.files.len - 1);
    Sql locator = sql_trusted(ROW_NUMBER_COLUMN);
    if (bits > (type->kind == TYPE_INT32 ? 31 : DOUBLE_BITS)) return (Sql){0};
    if (c->cargo.files.len > 1)
        locator = sql_fmt(a, "(CAST(file_index AS BIGINT) << %D) | %S", (int64_t)row_bits, locator);
    switch (type->kind) {
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_DOUBLE: return sql_fmt(a, "CAST(%S AS %T)", locator, type);
    case TYPE_TIMESTAMP: return sql_fmt(a, "make_timestamp(%S)", locator);
    case TYPE_TIMESTAMPTZ: return sql_fmt(a, "make_timestamptz(%S)", locator);
    default: return (Sql){0};
    }
}

/* Fills in the cargo, and gives the query for its carrier. The scan may be left replaced. */
static bool plan(Carry *c, Shape *out) {
    Arena *a = c->arena;
    const CarryScan *scan = &c->scan;
    Schema schema = c->query->schema;
    Sql select;
    Err ignored;
    Copies copies;
    TRY(replace_scan(c, stand_in_select(c->conn, a, COPIES_STAND_IN, c->columns), &select,
                     &ignored));
    TRY(plan_copies(c->conn, a, select, c->columns.len, schema.len, &copies) && add_files(c));
    c->cargo.schema = schema;
    c->cargo.carried = NEW_ARRAY(a, const char *, schema.len);
    SqlList values = {0};
    ScanSwap swap = {0};
    size_t holder = 0;
    for (size_t i = 0; i < schema.len; i++) {
        int origin = copies.origins[i];
        const Field *field = origin < 0 ? NULL : &c->columns.items[origin];
        if (!field || !can_carry(c, field, copies.is_read[origin])) {
            PUSH(a, &values, sql_fmt(a, "#%D", (int64_t)i + 1));
            PUSH(a, &out->schema, schema.items[i]);
            continue;
        }
        TRY(type_eq(field->type, schema.items[i].type));
        c->cargo.carried[i] = field->name;
        if (swap.value.text || copies.is_read[origin]) continue;
        swap = (ScanSwap){field->name, locator_as(c, field->type)};
        holder = i;
    }
    TRY(swap.value.text);
    PUSH(a, &values, sql_fmt(a, "#%D", (int64_t)holder + 1));
    PUSH(a, &out->schema, schema.items[holder]);
    Sql located = scan->relation ? scan_files_swapped(a, scan->relation, scan->files,
                                                      scan->with_file_index, swap)
                                 : scan_parquet_swapped(a, c->paths, swap);
    TRY(replace_scan(c, located, &select, &ignored));
    out->select = sql_fmt(a, "FROM (%S\n) SELECT %S", select, sql_join(a, values, ", "));
    return true;
}

/* DuckDB gives each row group to one thread, and some writers put a whole file in one. */
static bool is_worth_relaying(const Carry *c, Schema given) {
    int64_t rows = 0, largest = 0;
    EACH (field, given) TRY(!type_is_nested(field->type));
    EACH (file, c->cargo.files) {
        const int64_t *firsts = (*file)->first_rows;
        rows += firsts[(*file)->groups];
        for (size_t i = 0; i < (*file)->groups; i++)
            largest = MAX(largest, firsts[i + 1] - firsts[i]);
    }
    return largest > rows / 3 * 2 && db_limits(conn_db(c->conn)).threads > 1;
}

/* Leaves `*out` NULL if the carrier gives up. */
static bool route(Carry *c, const WriteJob *job, const Shape *rest, Schema data, Router **out,
                  Err *err) {
    Router *router;
    TRY(router_new(c->arena, job, data, conn_db(c->conn), &router, err));
    Arena *a = arena_new();
    Carrier *carrier =
        carrier_new(a, &c->cargo, db_limits(conn_db(c->conn)).threads, router_take, router);
    bool ok = (is_worth_relaying(c, rest->schema) ? relay_drain : conn_drain)(
        c->conn, rest, carrier_take, carrier, err);
    bool gave_up = carrier_gave_up(carrier);
    arena_free(a);
    TRY(ok);
    if (gave_up) {
        router_take_back(router);
        return true;
    }
    FAULT("carry.done", err);
    *out = router;
    return true;
}

static bool carry(Carry *c, Arena *a, const WriteJob *job, Schema data, WriteResult *out,
                  bool *is_written, Err *err) {
    if (job->ordered || !(c->scan.relation ? find_table(c) : find_raw_files(c)) ||
        c->columns.len > MOST_COLUMNS)
        return true;
    Shape rest = {0};
    Router *router = NULL;
    bool ok = !plan(c, &rest) || route(c, job, &rest, data, &router, err);
    Err later;
    TRY(replace_scan(c, c->text, &(Sql){0}, ok ? err : &later) && ok);
    *is_written = router != NULL;
    return !router || router_finish(router, a, out, err);
}

bool carry_write(Conn *c, Arena *a, const CarryScan *scan, const WriteJob *job, const Shape *shape,
                 Schema data, WriteResult *out, bool *is_written, Err *err) {
    Carry state = {c, arena_new(), *scan, shape};
    *is_written = false;
    bool ok = carry(&state, a, job, data, out, is_written, err);
    arena_free(state.arena);
    return ok;
}
