/* Rows go through in rounds. While the blocks of one round are encoded, the next round is fetched.
 * A block that would hold too much memory comes in parts, one to a round. */
#include "format/export_parquet.h"

#include "os/cores.h"
#include "os/os.h"

enum {
    BLOCK_ROWS = 120 * 1024,
    BLOCK_BYTES = 32 << 20,
    FRUGAL_PART_BYTES = 4 << 20,
    ROOM_ROWS = 2048, /* for which DuckDB makes room in each batch */
};

typedef struct {
    Arena *arena; /* has the batches, until they are encoded */
    size_t block;
    LIST(Batch) batches;
    bool ends_block;
} Part;

typedef struct {
    Part *parts;
    size_t count;
} Round;

typedef struct {
    Conn *conn;
    const Shape *shape, *end; /* those that have rows left */
    Arena *cursor_arena;      /* NULL between shapes */
    Cursor *cursor;
    const ParquetOutput *output;
    size_t most_parts, part_bytes;
    size_t block, block_rows, block_bytes; /* of the one being fetched */
    Round fetching, encoding;
} Flow;

/* It has no rows at the end of each shape. */
static bool fetch_batch(Flow *f, Arena *a, Batch *out, Err *err) {
    TRY(f->cursor_arena ||
        cursor_open(f->conn, f->cursor_arena = arena_new(), f->shape, &f->cursor, err));
    TRY(cancel_check(err) && cursor_next(f->cursor, a, out, err));
    if (out->rows) return true;
    arena_free(f->cursor_arena);
    f->cursor_arena = NULL;
    f->shape++;
    return true;
}

static bool fetch_part(Flow *f, Part *part, Err *err) {
    for (size_t held = 0; held < f->part_bytes && !part->ends_block;) {
        Batch batch;
        TRY(fetch_batch(f, part->arena, &batch, err));
        size_t bytes = batch_size(&batch);
        held += bytes;
        for (size_t i = 0; i < batch.width; i++)
            held += (ROOM_ROWS - MIN(batch.rows, ROOM_ROWS)) * column_width(batch.columns[i].type);
        f->block_rows += batch.rows;
        f->block_bytes += bytes;
        part->ends_block =
            f->shape == f->end || f->block_rows >= BLOCK_ROWS || f->block_bytes >= BLOCK_BYTES;
        if (!batch.rows) continue;
        PUSH(part->arena, &part->batches, batch);
        f->output->count(f->output->context, batch.rows);
    }
    return true;
}

static bool fetch_round(Flow *f, Err *err) {
    for (Round *round = &f->fetching; f->shape < f->end && round->count < f->most_parts;) {
        Part *part = &round->parts[round->count++];
        *part = (Part){arena_new(), f->block};
        TRY(fetch_part(f, part, err));
        if (!part->ends_block) break;
        f->block++;
        f->block_rows = f->block_bytes = 0;
    }
    return true;
}

static void free_part(Part *part) {
    arena_free(part->arena);
    part->arena = NULL;
}

static bool encode_part(FileWriter *writer, Part *part, Err *err) {
    EACH (batch, part->batches) TRY(file_writer_append(writer, part->block, batch, err));
    free_part(part);
    return !part->ends_block || file_writer_end_block(writer, part->block, err);
}

static bool do_task(void *flow, size_t task, int worker, Err *err) {
    (void)worker;
    Flow *f = flow;
    return task ? encode_part(f->output->writer, &f->encoding.parts[task - 1], err)
                : fetch_round(f, err);
}

bool export_parquet_rows(Conn *conn, const Shape *shapes, size_t count, const ParquetOutput *output,
                         Err *err) {
    Arena *a = arena_new();
    const Db *db = conn_db(conn);
    bool has_room = db_jobs(db) > 1;
    /* With a part more than there are threads, the one that fetches has one to encode too. */
    size_t most = has_room ? (size_t)db_jobs(db) + 1 : 1;
    Flow f = {conn,
              shapes,
              shapes + count,
              .output = output,
              .most_parts = most,
              .part_bytes = has_room ? BLOCK_BYTES : FRUGAL_PART_BYTES,
              .fetching = {NEW_ARRAY(a, Part, most)},
              .encoding = {NEW_ARRAY(a, Part, most)}};
    bool ok = true;
    while (ok && (f.shape < f.end || f.encoding.count)) {
        ok = cores_for(1 + f.encoding.count, db_limits(db).threads, do_task, &f, err);
        Round fetched = f.fetching;
        f.fetching = (Round){f.encoding.parts};
        f.encoding = fetched;
    }
    for (size_t i = 0; i < most; i++) {
        free_part(&f.fetching.parts[i]);
        free_part(&f.encoding.parts[i]);
    }
    arena_free(f.cursor_arena);
    arena_free(a);
    return ok;
}
