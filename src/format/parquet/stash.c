#include "format/parquet/stash.h"

#include "base/fault.h"
#include "format/parquet/records.h"
#include "os/fs.h"
#include "os/os.h"

enum { BLOCK_BYTES = 1016, SLAB_BLOCKS = 256, TRANSFER_BYTES = 1 << 18, SHARE_BYTES = 1 << 20 };

/* Small, since every pile has one that is partly empty. Records run on from block to block. */
typedef struct StashBlock {
    struct StashBlock *next;
    char bytes[BLOCK_BYTES];
} Block;

struct Stash {
    Arena *arena;
    Lock *lock;
    size_t most_blocks, used_blocks;
    const char *scratch;
    Block *free_blocks;
    LIST(Pile *) piles;
    File *writer, *reader;
    int64_t promised, written; /* bytes of the file */
    bool spilling;
    const Err *failure; /* of a spill, whose records are lost */
    /* These two belong to the thread that is spilling. */
    LIST(Pile) leaving;
    Buf unwritten;
};

Stash *stash_new(Arena *a, Lock *lock, size_t memory, const char *scratch) {
    Stash *s = NEW(a, Stash);
    *s = (Stash){a, lock, memory / sizeof(Block), .scratch = str_copy(a, scratch),
                 .unwritten = {arena_child(a)}};
    return s;
}

INLINED void fetch_ahead(const Block *block) {
    for (size_t at = 0; block && at < BLOCK_BYTES; at += 64)
        __builtin_prefetch((const char *)block + at);
}

static void add_block(Stash *s, Pile *pile) {
    if (!s->free_blocks) {
        s->free_blocks = NEW_ARRAY(s->arena, Block, SLAB_BLOCKS);
        for (size_t i = 1; i < SLAB_BLOCKS; i++) s->free_blocks[i - 1].next = &s->free_blocks[i];
    }
    Block *block = s->free_blocks;
    s->free_blocks = block->next;
    fetch_ahead(s->free_blocks);
    s->used_blocks++;
    block->next = NULL;
    *(pile->last ? &pile->last->next : &pile->first) = block;
    pile->last = block;
}

void stash_give_back(Stash *s, Pile *taken) {
    if (!taken->last) return;
    taken->last->next = s->free_blocks;
    s->free_blocks = taken->first;
    s->used_blocks -= (taken->bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
    *taken = (Pile){.spilled = taken->spilled};
}

/* Copies one of a pile's blocks, and returns the next. */
static const Block *copy_block(Buf *out, const Pile *pile, const Block *block) {
    fetch_ahead(block->next);
    buf_add(out, block->bytes, block->next ? BLOCK_BYTES : (pile->bytes - 1) % BLOCK_BYTES + 1);
    return block->next;
}

static bool open_file(Stash *s, Err *err) {
    const char *folder;
    TRY(fs_scratch_folder(s->arena, s->scratch, &folder, err));
    const char *path = path_join(s->arena, folder, "rows");
    /* With no name, it is gone however the process ends. */
    return file_open(s->arena, path, FILE_NEW, &s->writer, err) &&
           file_open(s->arena, path, FILE_READ, &s->reader, err) && fs_remove(path, err);
}

static bool write_out(Stash *s, Err *err) {
    FAULT("parquet.spill", err);
    TRY(cancel_check(err) && file_write(s->writer, buf_bytes(&s->unwritten), err));
    s->unwritten.len = 0;
    return true;
}

/* A run is the place of the run before it, and then its bytes. */
static bool write_run(Stash *s, const Pile *pile, Err *err) {
    buf_add(&s->unwritten, &pile->spilled, sizeof pile->spilled);
    for (const Block *block = pile->first; block;) {
        block = copy_block(&s->unwritten, pile, block);
        if (s->unwritten.len >= TRANSFER_BYTES) TRY(write_out(s, err));
    }
    return true;
}

static void promise_runs(Stash *s) {
    s->leaving.len = 0;
    EACH (item, s->piles) {
        Pile *pile = *item;
        pile->listed = false;
        if (!pile->bytes) continue;
        PUSH(s->arena, &s->leaving, *pile);
        *pile = (Pile){.spilled = {s->promised, (int64_t)pile->bytes}};
        s->promised += (int64_t)sizeof pile->spilled + pile->spilled.size;
    }
    s->piles.len = 0;
}

/* Blocks come back a share at a time, for the threads that are adding. */
static bool write_runs(Stash *s, Err *err) {
    for (size_t from = 0, to = 0; from < s->leaving.len;) {
        bool ok = true;
        lock_release(s->lock);
        for (size_t bytes = 0; ok && to < s->leaving.len && bytes < SHARE_BYTES; to++) {
            bytes += s->leaving.items[to].bytes;
            ok = write_run(s, &s->leaving.items[to], err);
        }
        if (ok && to == s->leaving.len) ok = write_out(s, err);
        lock_take(s->lock);
        TRY(ok);
        while (from < to) stash_give_back(s, &s->leaving.items[from++]);
        lock_wake_all(s->lock);
    }
    return true;
}

static bool spill(Stash *s, Err *err) {
    if (!s->reader) TRY(open_file(s, err));
    promise_runs(s);
    s->spilling = true;
    if (write_runs(s, err))
        s->written = s->promised;
    else
        s->failure = arena_copy(s->arena, err, sizeof *err);
    s->spilling = false;
    lock_wake_all(s->lock);
    return !s->failure;
}

static bool check_whole(const Stash *s, Err *err) {
    if (s->failure) *err = *s->failure;
    return !s->failure;
}

bool stash_add(Stash *s, Pile *pile, const Bytes *records, size_t count, Err *err) {
    while (s->spilling && s->used_blocks > s->most_blocks) lock_wait(s->lock, -1);
    TRY(check_whole(s, err));
    if (!s->spilling && s->used_blocks > s->most_blocks / 8 * 7) TRY(spill(s, err));
    if (!pile->listed) PUSH(s->arena, &s->piles, pile);
    pile->listed = true;
    pile->rows += count;
    for (size_t i = 0; i < count; i++) {
        for (size_t done = 0; done < records[i].len;) {
            size_t at = pile->bytes % BLOCK_BYTES;
            size_t size = MIN(records[i].len - done, BLOCK_BYTES - at);
            if (!at) add_block(s, pile);
            memcpy(pile->last->bytes + at, records[i].data + done, size);
            pile->bytes += size;
            done += size;
        }
    }
    return true;
}

bool stash_take(Stash *s, Pile *pile, Pile *taken, Err *err) {
    while (s->spilling && pile->spilled.size && pile->spilled.offset >= s->written)
        lock_wait(s->lock, -1);
    TRY(check_whole(s, err));
    *taken = *pile;
    *pile = (Pile){.listed = pile->listed};
    return true;
}

typedef struct {
    Buf bytes;
    RecordsFn receive;
    void *context;
} Reading;

static bool hand_over(Reading *r, Err *err) {
    memset(buf_reserve(&r->bytes, RECORD_OVERRUN), 0, RECORD_OVERRUN);
    Bytes left = {r->bytes.data, r->bytes.len};
    TRY(r->receive(r->context, &left, err));
    if (left.len < r->bytes.len) memmove(r->bytes.data, left.data, left.len);
    r->bytes.len = left.len;
    return true;
}

static bool read_exactly(const Stash *s, int64_t offset, void *into, size_t size, Err *err) {
    size_t got;
    TRY(file_read(s->reader, offset, into, size, &got, err));
    return got == size ||
           fail(err, ERR_IO, "a scratch file is shorter than what was written to it");
}

static bool read_run(const Stash *s, StashRun run, Reading *r, Err *err) {
    for (int64_t done = 0; done < run.size; done += TRANSFER_BYTES) {
        size_t size = (size_t)MIN(run.size - done, TRANSFER_BYTES);
        int64_t offset = run.offset + (int64_t)sizeof run + done;
        TRY(read_exactly(s, offset, buf_reserve(&r->bytes, size), size, err));
        r->bytes.len += size;
        if (r->bytes.len >= TRANSFER_BYTES) TRY(hand_over(r, err));
    }
    return true;
}

static bool read_pile(const Stash *s, const Pile *pile, Reading *r, Err *err) {
    LIST(StashRun) runs = {0};
    for (StashRun run = pile->spilled; run.size;) {
        PUSH(r->bytes.arena, &runs, run);
        TRY(read_exactly(s, run.offset, &run, sizeof run, err));
    }
    while (runs.len) TRY(read_run(s, runs.items[--runs.len], r, err));
    for (const Block *block = pile->first; block;) {
        block = copy_block(&r->bytes, pile, block);
        if (r->bytes.len >= TRANSFER_BYTES) TRY(hand_over(r, err));
    }
    return hand_over(r, err);
}

bool stash_read(const Stash *s, const Pile *taken, RecordsFn receive, void *context, Err *err) {
    Reading r = {{arena_new()}, receive, context};
    bool ok = read_pile(s, taken, &r, err);
    arena_free(r.bytes.arena);
    return ok;
}
