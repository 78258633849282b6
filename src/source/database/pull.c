#include "source/database/pull.h"

#include "base/map.h"
#include "os/hash.h"
#include "os/os.h"
#include "source/files/digest.h"
#include "source/scratch_table.h"

enum { SAMPLE_ROWS = 1000, BATCH_BYTES = 8 << 20 };

bool puller_describe(Arena *a, const DatabaseSource *source, Puller *p, Err *err) {
    Database *db = p->database;
    p->from = source->query ? str_fmt(a, "(%s\n) AS tarn_rows", source->query)
                            : database_table(db, a, database_name_parts(a, source->table));
    TRY(db->ops->describe(db, a, str_fmt(a, "SELECT * FROM %s", p->from), &p->columns, err));
    Map seen = {0};
    EACH (column, p->columns) {
        if (map_get(&seen, str_lower(a, column->name))) {
            err_set(err, ERR_INPUT, "two columns are named \"%s\"", column->name);
            err_hint(err, "In a \"query\", give one of them another name with AS.");
            return false;
        }
        map_put(a, &seen, str_lower(a, column->name), column);
    }
    return p->columns.len || fail(err, ERR_INPUT, "the database's table has no columns");
}

bool puller_open(Arena *a, Db *db, const DatabaseSource *source, const char *folder, Puller *out,
                 Err *err) {
    *out = (Puller){.db = db};
    return database_open(a, source->url, folder, false, &out->database, err) &&
           puller_describe(a, source, out, err);
}

/* One reading of the rows. */
typedef struct {
    RowSink sink;
    Batch batch;
    Arena *texts;
    ScratchTable *table; /* NULL if only the types are being tried */
    Digest digest;
    bool has_misfit;
} Pass;

static void start_batch(Pass *p) {
    arena_free(p->texts);
    p->texts = arena_new();
    p->batch.rows = 0;
    for (size_t i = 0; i < p->batch.width; i++) cells_clear(&p->sink.cells[i], p->texts);
}

/* After a misfit the rest is still read, to learn what each column needs. */
static bool end_batch(Pass *p, Err *err) {
    for (size_t i = 0; i < p->batch.width; i++) {
        p->batch.columns[i] = cells_column(&p->sink.cells[i]);
        p->has_misfit |= p->sink.cells[i].has_misfit;
    }
    bool ok =
        !p->table || p->has_misfit || !p->batch.rows ||
        (digest_add(&p->digest, &p->batch, err) && scratch_table_add(p->table, &p->batch, err));
    start_batch(p);
    return ok && cancel_check(err);
}

static bool end_row(RowSink *sink, Err *err) {
    Pass *p = (Pass *)sink;
    size_t bytes = 0;
    for (size_t i = 0; i < p->batch.width; i++) bytes += sink->cells[i].bytes;
    return (++p->batch.rows < CELLS_ROWS && bytes < BATCH_BYTES) || end_batch(p, err);
}

/* Widens the columns that had misfits. With `out`, keeps the rows if there were none. */
static bool read_once(Arena *a, const Puller *from, DatabaseColumns columns, const char *tail,
                      Pulled *out, bool *fits, Err *err) {
    Database *db = from->database;
    Pass p = {{NEW_ARRAY(a, Cells, columns.len), end_row},
              {NEW_ARRAY(a, Column, columns.len), columns.len}};
    Schema schema = {0};
    StrList values = {0};
    EACH (column, columns) {
        cells_init(a, column->type, &p.sink.cells[schema.len]);
        PUSH(a, &schema, (Field){str_copy(a, column->name), type_copy(a, column->type)});
        PUSH(a, &values, db->ops->select_column(a, column, database_name(db, a, column->name)));
    }
    TRY(!out || scratch_table_new(a, from->db, schema, from->label, &p.table, err));
    start_batch(&p);
    const char *select =
        str_fmt(a, "SELECT %s FROM %s%s", strs_join(a, values, ", "), from->from, tail);
    bool ok = db->ops->read(db, select, columns.len, &p.sink, err) && end_batch(&p, err);
    arena_free(p.texts);
    TRY(ok);
    *fits = !p.has_misfit;
    for (size_t i = 0; i < columns.len; i++)
        if (p.sink.cells[i].has_misfit) columns.items[i].type = cells_wider(a, &p.sink.cells[i]);
    if (!out || !*fits) return true;
    const char *types = json_text(a, json_keep(a, schema_to_json(schema, true)));
    out->hash =
        hash_bytes(a, bytes_of(str_fmt(a, "%s %llu %llu", types, (unsigned long long)p.digest.rows,
                                       (unsigned long long)p.digest.sum)));
    return scratch_table_finish(p.table, &out->rows, err);
}

bool puller_find_types(Arena *a, Puller *p, Err *err) {
    bool fits;
    do TRY(read_once(a, p, p->columns, "", NULL, &fits, err));
    while (!fits);
    return true;
}

bool pull_rows(Arena *a, const Puller *p, DatabaseColumns columns, const char *condition,
               Pulled *out, Err *err) {
    const char *where = condition ? str_fmt(a, " WHERE %s", condition) : "";
    columns.items = arena_copy(a, columns.items, columns.len * sizeof *columns.items);
    bool fits;
    /* A few rows show most of the types that the database does not declare, which saves a reading.
     */
    TRY(condition ||
        read_once(a, p, columns, str_fmt(a, " LIMIT %d", SAMPLE_ROWS), NULL, &fits, err));
    do TRY(read_once(a, p, columns, where, out, &fits, err));
    while (!fits);
    return true;
}
