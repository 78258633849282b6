/* Open addressing with linear probing. A slot is claimed by swapping a hash for 0, and never freed.
 */
#include "db/tally.h"

#include "db/handles.h"
#include "os/hash.h"

#include <stdatomic.h>

enum { LOOK_AHEAD = 16 }; /* rows whose slots are being fetched from memory meanwhile */

typedef struct {
    _Atomic uint64_t hash;
    /* How many it holds besides the first, so that claiming it is the only write for most hashes.
     * Below 0 once all have been taken. */
    _Atomic int64_t more;
} Slot;

struct Tally {
    Arena *arena;
    const char *put, *take, *has; /* the names of its functions */
    Slot *room;                   /* for the most hashes that it may get */
    size_t room_count;
    Slot *slots; /* that, or fewer once it has shrunk */
    size_t slot_count;
    Slot of_zero; /* which stands for an empty slot elsewhere; its `hash` is 1 once it is claimed */
    _Atomic int64_t size;
};

static size_t home_of(const Tally *t, uint64_t hash) {
    /* The multiplier brings the low bits, in which alone two hashes may differ, to the top. */
    return (size_t)((__uint128_t)(hash * UINT64_C(0x9E3779B97F4A7C15)) * t->slot_count >> 64);
}

/* The slot with the hash, or NULL. Given `is_new`, it claims one for a hash that has none. */
static inline Slot *slot_of(Tally *t, uint64_t hash, bool *is_new) {
    size_t at = home_of(t, hash);
    uint64_t mark = hash ? hash : 1;
    for (size_t tried = 0; tried < t->slot_count; tried++) {
        Slot *slot = hash ? &t->slots[at] : &t->of_zero;
        uint64_t found = atomic_load_explicit(&slot->hash, memory_order_relaxed);
        if (!found && !is_new) return NULL;
        if (!found && (*is_new = atomic_compare_exchange_strong(&slot->hash, &found, mark)))
            return slot;
        if (found == mark) return slot;
        at = at + 1 == t->slot_count ? 0 : at + 1;
    }
    return NULL;
}

typedef enum { PUT, TAKE, LOOK } Operation;

static inline void count_chunk(duckdb_function_info info, duckdb_data_chunk chunk,
                               duckdb_vector output, Operation operation) {
    bool adds = operation == PUT;
    Tally *t = duckdb_scalar_function_get_extra_info(info);
    const uint64_t *hashes = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
    bool *done = duckdb_vector_get_data(output);
    size_t rows = duckdb_data_chunk_get_size(chunk);
    int64_t taken = 0;
    for (size_t row = 0; row < rows; row++) {
        if (row + LOOK_AHEAD < rows) {
            const Slot *ahead = &t->slots[home_of(t, hashes[row + LOOK_AHEAD])];
            __builtin_prefetch(ahead, 1);
            __builtin_prefetch(ahead + 2, 1);
        }
        done[row] = false;
        Slot *slot = slot_of(t, hashes[row], adds ? &done[row] : NULL);
        if (adds && !slot) {
            duckdb_scalar_function_set_error(info, "the table has more rows than its log says");
            return;
        }
        if (adds && !done[row]) slot->more++;
        if (operation == TAKE && slot) taken += done[row] = slot->more-- >= 0;
        if (operation == LOOK && slot) done[row] = slot->more >= 0;
    }
    t->size += adds ? (int64_t)rows : -taken;
}

static void put_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    count_chunk(info, chunk, output, PUT);
}

static void take_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    count_chunk(info, chunk, output, TAKE);
}

static void look_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    count_chunk(info, chunk, output, LOOK);
}

static const char *add_function(Arena *a, Conn *conn, Tally *t, duckdb_scalar_function_t body) {
    const char *name = str_fmt(a, "tarn_tally_%s", random_hex(a, 8));
    condition_register(conn->handle, (Condition){name, body, t, DUCKDB_TYPE_UBIGINT});
    return name;
}

Tally *tally_new(Arena *a, Conn *conn, int64_t most) {
    Tally *t = NEW(a, Tally);
    t->arena = a;
    t->room_count = (size_t)most * TALLY_BYTES_PER_HASH / sizeof(Slot) + 1;
    t->room = NEW_ARRAY(a, Slot, t->room_count + 2);
    t->put = add_function(a, conn, t, put_chunk);
    t->take = add_function(a, conn, t, take_chunk);
    t->has = add_function(a, conn, t, look_chunk);
    return t;
}

/* New memory is written to as well: a page that is read first has to be mapped twice. */
void tally_clear(Tally *t) {
    t->slots = memset((void *)t->room, 0, t->room_count * sizeof(Slot));
    t->slot_count = t->room_count;
    t->of_zero.hash = 0;
    t->of_zero.more = t->size = 0;
}

void tally_shrink(Tally *t) {
    enum { SLOTS_PER_HASH = 8, MOST_SLOTS = 1 << 20 }; /* sparse, since most that ask will miss */
    size_t count = (size_t)t->size * SLOTS_PER_HASH + 1;
    if (count > MOST_SLOTS || t->slots != t->room) return;
    t->slot_count = count;
    t->slots = NEW_ARRAY(t->arena, Slot, count + 2);
    for (const Slot *old = t->room; old < t->room + t->room_count; old++) {
        int64_t more = old->more;
        bool is_left = (more >= 0) & (old->hash != 0); /* one branch, which is seldom taken */
        Slot *slot = is_left ? slot_of(t, old->hash, &(bool){0}) : NULL;
        if (slot) slot->more = more;
    }
}

Sql tally_put(Arena *a, const Tally *t, Sql hash) { return sql_fmt(a, "%I(%S)", t->put, hash); }

Sql tally_take(Arena *a, const Tally *t, Sql hash) { return sql_fmt(a, "%I(%S)", t->take, hash); }

Sql tally_has(Arena *a, const Tally *t, Sql hash) { return sql_fmt(a, "%I(%S)", t->has, hash); }

int64_t tally_size(const Tally *t) { return t->size; }
