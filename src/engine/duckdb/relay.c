#include "engine/duckdb/relay.h"

#include "os/cores.h"

/* Enough for DuckDB to go on while a row group is being encoded, unless the rows are long. */
enum { MOST_BATCHES = 64, MOST_BYTES = 8 << 20 };

typedef struct {
    Arena *arena;
    Batch batch;
    size_t bytes;
} Copy;

typedef struct {
    Conn *conn;
    const Shape *shape;
    BatchFn receive;
    void *context;
    Lock *lock; /* for what follows */
    Copy waiting[MOST_BATCHES];
    size_t added, taken, bytes;
    bool is_receiving, has_ended, has_failed;
    Err failure; /* the receiver's */
} Relay;

static void *copy_bytes(Copy *to, const void *from, size_t size) {
    to->bytes += size;
    return from && size ? memcpy(arena_resize(to->arena, NULL, size), from, size) : NULL;
}

static Copy copy_batch(const Batch *batch) {
    Copy to = {arena_new(), *batch};
    to.batch.columns = NEW_ARRAY(to.arena, Column, batch->width);
    for (size_t i = 0; i < batch->width; i++) {
        const Column *from = &batch->columns[i];
        void *values = copy_bytes(&to, from->values, batch->rows * column_width(from->type));
        uint64_t *valid = copy_bytes(&to, from->valid, (batch->rows + 63) / 64 * sizeof *valid);
        to.batch.columns[i] = (Column){from->type, values, valid};
        size_t room = SIZE_MAX;
        if (from->type->kind >= TYPE_TEXT &&
            column_keep_texts(to.arena, &to.batch.columns[i], batch->rows, &room))
            to.bytes += SIZE_MAX - room;
    }
    return to;
}

/* With the lock, which it lets go of meanwhile: receives the oldest batch, or else waits. */
static void advance(Relay *r) {
    if (r->is_receiving || r->taken == r->added) {
        lock_wait(r->lock, -1);
        return;
    }
    Copy next = r->waiting[r->taken++ % MOST_BATCHES];
    r->is_receiving = true;
    lock_release(r->lock);
    Err err;
    bool ok = r->receive(r->context, &next.batch, &err);
    arena_free(next.arena);
    lock_take(r->lock);
    if (!ok) r->failure = err;
    r->has_failed = !ok;
    r->bytes -= next.bytes;
    r->is_receiving = false;
    lock_wake_all(r->lock);
}

static bool unlock(Relay *r, Err *err) {
    bool ok = !r->has_failed;
    if (!ok) *err = r->failure;
    lock_release(r->lock);
    return ok;
}

static bool add_batch(void *relay, const Batch *batch, Err *err) {
    Relay *r = relay;
    Copy copy = copy_batch(batch);
    lock_take(r->lock);
    while (!r->has_failed && (r->added - r->taken == MOST_BATCHES || r->bytes > MOST_BYTES))
        advance(r);
    if (r->has_failed) {
        arena_free(copy.arena);
    } else {
        r->waiting[r->added++ % MOST_BATCHES] = copy;
        r->bytes += copy.bytes;
        lock_wake_all(r->lock);
    }
    return unlock(r, err);
}

static bool run_query(Relay *r, Err *err) {
    bool ok = conn_drain(r->conn, r->shape, add_batch, r, err);
    lock_take(r->lock);
    r->has_ended = true;
    lock_wake_all(r->lock);
    lock_release(r->lock);
    return ok;
}

static bool receive_all(Relay *r, Err *err) {
    lock_take(r->lock);
    while (!r->has_failed && (!r->has_ended || r->taken < r->added)) {
        advance(r);
        lock_release(r->lock);
        cores_give_way();
        lock_take(r->lock);
    }
    return unlock(r, err);
}

static bool play_part(void *relay, size_t index, int worker, Err *err) {
    (void)worker;
    return index ? receive_all(relay, err) : run_query(relay, err);
}

bool relay_drain(Conn *c, const Shape *shape, BatchFn receive, void *context, Err *err) {
    Arena *a = arena_new();
    Relay *r = NEW(a, Relay);
    *r = (Relay){c, shape, receive, context, lock_new(a)};
    bool ok = cores_for(2, 2, play_part, r, err);
    while (r->taken < r->added) arena_free(r->waiting[r->taken++ % MOST_BATCHES].arena);
    arena_free(a);
    return ok;
}
