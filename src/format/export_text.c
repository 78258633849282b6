/* Rows go through in rounds. While the pieces of one round are spelt, the round before is written
 * and the round after is fetched. */
#include "format/export_text.h"

#include "db/scan.h"
#include "db/scan_swap.h"
#include "format/parquet/file_rows.h"
#include "os/cores.h"
#include "os/fs.h"
#include "os/os.h"

enum { PIECE_BYTES = 1 << 18, PIECES_PER_THREAD = 4, ROUNDS = 3 };
enum { TASK_FETCH, TASK_WRITE, TASK_FIRST_PIECE };

typedef struct {
    Batch batch;
    size_t first, count;
} Slice;

/* What becomes one member of a compressed file. */
typedef struct {
    LIST(Slice) slices;
    size_t rows, size; /* of the values */
    Buf *text;
} Piece;

typedef struct {
    Arena *arena; /* has the batches */
    LIST(Piece) pieces;
    Buf *texts; /* one for each piece that a round can have, used again by later rounds */
} Round;

typedef struct {
    RowEncoder *encoder;
    Buf plain;
} Worker;

/* A query that only reads a Parquet file needs no DuckDB, for as long as `file` does not give up.
 */
typedef struct {
    Arena *arena;
    Conn *conn;
    const Shape *shape;
    FileRows *file;
    size_t rows_ahead; /* that the file has given, and the cursor has yet to pass */
    Cursor *cursor;
} Supply;

typedef struct {
    const TextOutput *output;
    Supply supply;
    size_t most_pieces;
    Worker *workers;
    Round rounds[ROUNDS];
    size_t turn;
    /* What no round has yet taken of the last batch. */
    Arena *held;
    Slice rest;
    size_t row_size;
    bool has_ended;
} Relay;

static Round *round_at(Relay *r, size_t turns_ago) {
    return &r->rounds[(r->turn + ROUNDS - turns_ago) % ROUNDS];
}

static void free_arena(void *a) { arena_free(a); }

/* Adds a slice of the batch in hand, unless the round is full. The round that takes the last slice
 * is the last to need the batch. */
static bool add_slice(Relay *r, Round *round) {
    size_t at = round->pieces.len;
    if (!at || round->pieces.items[at - 1].size >= PIECE_BYTES) {
        TRY(at < r->most_pieces);
        PUSH(round->arena, &round->pieces, (Piece){.text = &round->texts[at]});
    }
    Piece *piece = &round->pieces.items[round->pieces.len - 1];
    Slice slice = r->rest;
    slice.count = MIN(slice.count, PIECE_BYTES / r->row_size + 1);
    PUSH(round->arena, &piece->slices, slice);
    piece->rows += slice.count;
    piece->size += slice.count * r->row_size;
    r->rest.first += slice.count;
    r->rest.count -= slice.count;
    if (r->rest.count) return true;
    arena_defer(round->arena, free_arena, r->held);
    r->held = NULL;
    return true;
}

static bool open_supply(Arena *a, Conn *conn, const Shape *shape, Supply *out, Err *err) {
    *out = (Supply){arena_child(a), conn, shape};
    StrList paths = scan_parquet_in(a, shape->select);
    const char *path = paths.len ? paths.items[0] : NULL;
    if (path && path_root_length(path) && str_eq(shape->select.text, scan_parquet(a, path).text))
        out->file = file_rows_open(out->arena, path, shape->schema);
    return out->file || cursor_open(conn, out->arena, shape, &out->cursor, err);
}

/* The next batch, less any rows that have been given already. */
static bool fetch_slice(Supply *s, Arena *held, Slice *out, Err *err) {
    *out = (Slice){0};
    if (s->file && file_rows_next(s->file, held, &out->batch)) {
        s->rows_ahead += out->count = out->batch.rows;
        return true;
    }
    s->file = NULL;
    TRY(s->cursor || cursor_open(s->conn, s->arena, s->shape, &s->cursor, err));
    TRY(cursor_next(s->cursor, held, &out->batch, err));
    out->first = MIN(s->rows_ahead, out->batch.rows);
    out->count = out->batch.rows - out->first;
    s->rows_ahead -= out->first;
    return true;
}

static bool fetch_round(Relay *r, Round *round, Err *err) {
    arena_free(round->arena);
    *round = (Round){arena_new(), .texts = round->texts};
    while (!r->has_ended) {
        if (!r->rest.count) {
            const Batch *batch = &r->rest.batch;
            arena_free(r->held);
            r->held = arena_new();
            TRY(cancel_check(err) && fetch_slice(&r->supply, r->held, &r->rest, err));
            r->has_ended = !batch->rows;
            r->row_size = batch->rows ? batch_size(batch) / batch->rows + 1 : 1;
        } else if (!add_slice(r, round)) {
            break;
        }
    }
    return true;
}

static void spell_piece(const Relay *r, Worker *w, const Piece *piece) {
    Codec codec = r->output->codec;
    Buf *plain = codec ? &w->plain : piece->text;
    plain->len = piece->text->len = 0;
    EACH (slice, piece->slices)
        row_encoder_add(w->encoder, plain, &slice->batch, slice->first, slice->count);
    if (codec) codec_compress(codec, buf_bytes(plain), piece->text);
}

static bool do_task(void *relay, size_t task, int worker, Err *err) {
    Relay *r = relay;
    if (task == TASK_FETCH) return fetch_round(r, round_at(r, 0), err);
    if (task == TASK_WRITE) {
        EACH (piece, round_at(r, 2)->pieces)
            TRY(r->output->write(r->output->context, buf_bytes(piece->text), piece->rows, err));
    } else {
        spell_piece(r, &r->workers[worker], &round_at(r, 1)->pieces.items[task - TASK_FIRST_PIECE]);
    }
    return true;
}

static void free_rounds(void *relay) {
    arena_free(((Relay *)relay)->held);
    for (size_t i = 0; i < ROUNDS; i++) arena_free(((Relay *)relay)->rounds[i].arena);
}

static bool relay_rows(Arena *a, Conn *conn, const Shape *shape, const TextOutput *output,
                       Err *err) {
    int threads = db_limits(conn_db(conn)).threads;
    Relay *r = NEW(a, Relay);
    *r = (Relay){output, .most_pieces = (size_t)threads * PIECES_PER_THREAD,
                 .workers = NEW_ARRAY(a, Worker, threads)};
    TRY(open_supply(a, conn, shape, &r->supply, err));
    arena_defer(a, free_rounds, r);
    for (size_t i = 0; i < ROUNDS; i++) {
        r->rounds[i].texts = NEW_ARRAY(a, Buf, r->most_pieces);
        for (size_t n = 0; n < r->most_pieces; n++) r->rounds[i].texts[n].arena = arena_child(a);
    }
    for (int ready = 0; !r->has_ended || round_at(r, 1)->pieces.len || round_at(r, 2)->pieces.len;
         r->turn++) {
        size_t pieces = round_at(r, 1)->pieces.len;
        int crew = pieces > 1 ? threads : 1;
        for (; ready < crew; ready++) {
            Arena *own = arena_child(a);
            r->workers[ready] = (Worker){row_encoder_new(own, shape->schema, output->style), {own}};
        }
        TRY(cores_for(TASK_FIRST_PIECE + pieces, crew, do_task, r, err));
    }
    return true;
}

bool export_text_rows(Conn *conn, const Shape *shape, const TextOutput *output, Err *err) {
    Arena *a = arena_new();
    bool ok = relay_rows(a, conn, shape, output, err);
    arena_free(a);
    return ok;
}
