#include "parquet/stash.h"

#include "base/fault.h"
#include "base/fs.h"
#include "base/os.h"
#include "parquet/records.h"

enum { TRANSFER_BYTES = 1 << 18 };

/* The records that one call added. */
typedef struct {
    size_t offset, size;
    uint32_t next; /* of the same pile, or 0 */
} Piece;

struct Stash {
    Arena *arena;
    size_t memory;
    const char *scratch;
    Buf records, pieces;
    Buf piles; /* a pointer to each that has had a piece since the last spill */
    File *writer, *reader;
    Buf unwritten;
    int64_t written;
};

Stash *stash_new(Arena *a, size_t memory, const char *scratch) {
    Stash *s = NEW(a, Stash);
    *s = (Stash){a, memory, str_copy(a, scratch), {a}, {a}, {a}, .unwritten = {a}};
    return s;
}

static bool open_file(Stash *s, Err *err) {
    const char *folder;
    TRY(fs_scratch_folder(s->arena, s->scratch, &folder, err));
    const char *path = path_join(s->arena, folder, "rows");
    /* With no name, it is gone however the process ends. */
    return file_open(s->arena, path, FILE_CREATE, &s->writer, err) &&
           file_open(s->arena, path, FILE_READ, &s->reader, err) && fs_remove(folder, err);
}

static bool write_out(Stash *s, Err *err) {
    FAULT("parquet.spill", err);
    TRY(cancel_check(err) && file_write(s->writer, buf_bytes(&s->unwritten), err));
    s->written += (int64_t)s->unwritten.len;
    s->unwritten.len = 0;
    return true;
}

/* Moves pieces from the front of the pile until `out` has grown by `enough`. */
static void move_pieces(const Stash *s, Pile *pile, Buf *out, size_t enough) {
    for (size_t start = out->len; pile->first && out->len - start < enough;) {
        const Piece *piece = &ITEMS(Piece, s->pieces)[pile->first - 1];
        buf_add(out, s->records.data + piece->offset, piece->size);
        pile->first = piece->next;
    }
}

static bool spill_pile(Stash *s, Pile *pile, Err *err) {
    while (pile->first) {
        size_t start = s->unwritten.len;
        buf_add(&s->unwritten, &pile->spilled, sizeof pile->spilled);
        move_pieces(s, pile, &s->unwritten, TRANSFER_BYTES);
        pile->spilled =
            (StashRun){s->written + (int64_t)start, (int64_t)(s->unwritten.len - start)};
        if (s->unwritten.len >= TRANSFER_BYTES) TRY(write_out(s, err));
    }
    *pile = (Pile){.spilled = pile->spilled};
    return true;
}

static bool spill(Stash *s, Err *err) {
    if (!s->reader) TRY(open_file(s, err));
    for (size_t i = 0; i < s->piles.len / sizeof(Pile *); i++)
        TRY(spill_pile(s, ITEMS(Pile *, s->piles)[i], err));
    s->records.len = s->pieces.len = s->piles.len = 0;
    return write_out(s, err);
}

bool stash_add(Stash *s, Pile *pile, const Bytes *records, size_t count, Err *err) {
    if (s->records.len + s->pieces.len > s->memory) TRY(spill(s, err));
    Piece piece = {s->records.len};
    for (size_t i = 0; i < count; i++) buf_add(&s->records, records[i].data, records[i].len);
    piece.size = s->records.len - piece.offset;
    buf_add(&s->pieces, &piece, sizeof piece);
    uint32_t number = (uint32_t)(s->pieces.len / sizeof piece);
    if (pile->first) {
        ITEMS(Piece, s->pieces)[pile->last - 1].next = number;
    } else {
        pile->first = number;
        buf_add(&s->piles, &pile, sizeof pile);
    }
    pile->last = number;
    pile->rows += count;
    return true;
}

Taken stash_take(Stash *s, Arena *a, Pile *pile) {
    Taken taken = {pile->spilled, {a}};
    move_pieces(s, pile, &taken.rest, SIZE_MAX);
    *pile = (Pile){0};
    return taken;
}

static bool read_exactly(const Stash *s, int64_t offset, void *into, size_t size, Err *err) {
    size_t got;
    TRY(file_read(s->reader, offset, into, size, &got, err));
    return got == size ||
           fail(err, ERR_IO, "a scratch file is shorter than what was written to it");
}

static bool hand_over(Buf *records, RecordsFn receive, void *context, Err *err) {
    size_t len = records->len;
    memset(buf_reserve(records, RECORD_OVERRUN), 0, RECORD_OVERRUN);
    records->len = 0;
    return receive(context, (Bytes){records->data, len}, err);
}

bool stash_read(const Stash *s, Taken *taken, RecordsFn receive, void *context, Err *err) {
    Arena *a = taken->rest.arena;
    LIST(StashRun) runs = {0};
    for (StashRun run = taken->spilled; run.size;) {
        PUSH(a, &runs, run);
        TRY(read_exactly(s, run.offset, &run, sizeof run, err));
    }
    Buf records = {a};
    while (runs.len) {
        StashRun run = runs.items[--runs.len];
        size_t size = (size_t)run.size - sizeof run;
        TRY(read_exactly(s, run.offset + (int64_t)sizeof run, buf_reserve(&records, size), size,
                         err));
        records.len += size;
        if (records.len >= TRANSFER_BYTES) TRY(hand_over(&records, receive, context, err));
    }
    return hand_over(&records, receive, context, err) &&
           hand_over(&taken->rest, receive, context, err);
}
