/* An open-addressed table of 16-bit indexes. An empty slot holds 0, which is also the index of the
 * first value: a lookup that compares with it is right either way, so a hit takes one branch. */
#include "format/parquet/dictionary.h"

#include "format/parquet/bits.h"

#include <assert.h>
#include <xxhash.h>

enum {
    MOST_VALUES = 1 << 16,
    MOST_BYTES = 8 << 20,
    FEWEST_SLOT_BITS = 7,
    SMALL_TABLE_SLOTS = 8192,
    FEW_VALUES = 8,
    LOOKUPS = 256
};

typedef struct {
    uint64_t head; /* the length and the first four bytes, as in a Text */
    uint64_t tail; /* the rest of a short text, or the hash of a long one */
    size_t offset; /* of its bytes in `values` */
} TextKey;

Dictionary dictionary_new(Arena *a) { return (Dictionary){0, {a}, {a}, {a}}; }

void dictionary_clear(Dictionary *d) { d->count = d->values.len = d->keys.len = d->slots.len = 0; }

static inline uint64_t hash_key(TextKey key) { return mix(key.head + mix(key.tail)); }

static uint64_t hash_of(const Dictionary *d, size_t id) {
    return d->keys.len ? hash_key(ITEMS(TextKey, d->keys)[id])
                       : mix(ITEMS(uint64_t, d->values)[id]);
}

static size_t slot_count(const Dictionary *d) { return d->slots.len / sizeof(uint16_t); }
static size_t next_slot(const Dictionary *d, size_t slot) {
    return (slot + 1) & (slot_count(d) - 1);
}

static void rehash(Dictionary *d, unsigned bits) {
    size_t size = sizeof(uint16_t) << bits;
    d->slots.len = 0;
    uint16_t *slots = memset(buf_reserve(&d->slots, size), 0, size);
    d->slots.len = size;
    d->shift = 64 - bits;
    for (size_t id = 1; id < d->count; id++) {
        size_t slot = hash_of(d, id) >> d->shift;
        while (slots[slot]) slot = next_slot(d, slot);
        slots[slot] = (uint16_t)id;
    }
}

/* For `more` values. Collisions are slow, so the table is kept very sparse while it is small enough
 * for the cache. */
static void make_room(Dictionary *d, size_t more) {
    size_t count = MIN(d->count + more, MOST_VALUES);
    size_t wanted = MAX(MIN(count * 16, SMALL_TABLE_SLOTS), count * 4);
    if (wanted <= slot_count(d)) return;
    unsigned bits = MAX(bit_width(wanted - 1), FEWEST_SLOT_BITS);
    rehash(d, bits + (bits % 2 == 0 && wanted <= SMALL_TABLE_SLOTS));
}

/* Finds or adds each of the values that `missed` has a bit for. Which of the two it will be cannot
 * be foreseen, so both take the same steps. */
INLINED bool settle(Dictionary *d, const uint64_t *values, uint64_t missed, uint16_t *ids) {
    size_t most = (size_t)__builtin_popcountll(missed), count = d->count;
    make_room(d, most);
    ROOM(uint64_t, &d->values, most);
    uint64_t *known = ITEMS(uint64_t, d->values);
    uint16_t *slots = ITEMS(uint16_t, d->slots);
    size_t last_slot = slot_count(d) - 1;
    for (unsigned shift = d->shift; missed; missed &= missed - 1) {
        size_t i = (size_t)__builtin_ctzll(missed);
        uint64_t value = values[i];
        size_t slot = mix(value) >> shift;
        while (MIN(slots[slot], known[slots[slot]] ^ value)) slot = (slot + 1) & last_slot;
        size_t is_new = known[slots[slot]] != value;
        if (count + is_new > MOST_VALUES) break;
        ids[i] = slots[slot] |= (uint16_t)(count & -is_new);
        known[count] = value;
        count += is_new;
    }
    d->count = count;
    d->values.len = count * sizeof *known;
    return !missed;
}

/* Whether all the items are the same bytes, as they are in a constant column. */
static bool is_constant(const void *items, size_t count, size_t size) {
    return memcmp(items, (const char *)items + size, (count - 1) * size) == 0;
}

static void repeat_first(uint16_t *ids, size_t count) {
    uint16_t id = ids[0];
    for (size_t i = 1; i < count; i++) ids[i] = id;
}

/* Takes up to 64 values, and returns a bit for each that is not in its own slot. With no branch to
 * mispredict, the lookups overlap. */
INLINED uint64_t look_up(const Dictionary *d, const uint64_t *values, size_t count,
                         uint16_t *restrict ids) {
    const uint64_t *known = ITEMS(uint64_t, d->values);
    const uint16_t *slots = ITEMS(uint16_t, d->slots);
    unsigned shift = d->shift;
    for (size_t i = 0; i < count; i++) ids[i] = slots[mix(values[i]) >> shift];
    uint64_t missed = 0;
#pragma GCC unroll 8
    for (size_t i = count; i--;) missed = missed * 2 + (known[ids[i]] != values[i]);
    return missed;
}

VECTORISED static bool look_up_numbers(Dictionary *d, const uint64_t *values, size_t count,
                                       uint16_t *ids) {
    for (size_t at = 0; at < count; at += 64) {
        uint64_t missed = count - at >= 64 ? look_up(d, values + at, 64, ids + at)
                                           : look_up(d, values + at, count - at, ids + at);
        TRY(!missed || settle(d, values + at, missed, ids + at));
    }
    return true;
}

INLINED bool match_among(const Dictionary *d, size_t among, const uint64_t *values, size_t count,
                         uint16_t *restrict ids) {
    uint64_t known[FEW_VALUES], marks[FEW_VALUES];
    for (size_t k = 0; k < among; k++) {
        known[k] = ITEMS(uint64_t, d->values)[MIN(k, d->count - 1)];
        marks[k] = MIN(k + 1, d->count);
    }
    uint16_t any = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t mark = 0;
        for (size_t k = 0; k < among; k++) mark |= -(uint64_t)(values[i] == known[k]) & marks[k];
        any |= ids[i] = (uint16_t)(mark - 1);
    }
    return any != UINT16_MAX;
}

/* Flags and codes have so few values that vector comparisons with all of them beat hashing. False
 * if a value is new. */
VECTORISED static bool match_few(const Dictionary *d, const uint64_t *values, size_t count,
                                 uint16_t *ids) {
    if (d->count <= 2) return match_among(d, 2, values, count, ids);
    if (d->count <= 4) return match_among(d, 4, values, count, ids);
    return d->count <= FEW_VALUES && match_among(d, FEW_VALUES, values, count, ids);
}

bool dictionary_add_numbers(Dictionary *d, const uint64_t *values, size_t count, uint16_t *ids) {
    if (!d->count) {
        make_room(d, 1);
        buf_add(&d->values, values, sizeof *values);
        d->count = 1;
    }
    size_t varied = is_constant(values, count, sizeof *values) ? 1 : count;
    for (size_t at = 0; at < varied; at += LOOKUPS) {
        size_t length = MIN(varied - at, LOOKUPS);
        TRY(match_few(d, values + at, length, ids + at) ||
            look_up_numbers(d, values + at, length, ids + at));
    }
    if (varied == 1) repeat_first(ids, count);
    return true;
}

/* Each value sets one of many bits. Those that fall on the same bit are then allowed for. */
VECTORISED size_t numbers_estimate_distinct(const uint64_t *values, size_t count) {
    uint64_t marks[MOST_ESTIMATED * 16 / 64];
    assert(count && count <= MOST_ESTIMATED);
    unsigned bits = MAX(bit_width(count * 16 - 1), 6);
    size_t words = (size_t)1 << (bits - 6), marked = 0;
    memset(marks, 0, words * sizeof *marks);
    for (size_t i = 0; i < count; i++) {
        uint64_t mark = mix(values[i]) >> (64 - bits);
        marks[mark / 64] |= UINT64_C(1) << mark % 64;
    }
    for (size_t i = 0; i < words; i++) marked += (size_t)__builtin_popcountll(marks[i]);
    return MIN(marked + (marked * marked >> (bits + 1)), count);
}

static inline TextKey key_of(const Text *text) {
    bool is_short = text->small.len <= TEXT_INLINE;
    return (TextKey){load64(text), is_short ? load64((const char *)text + 8)
                                            : XXH3_64bits(text->large.data, text->large.len)};
}

static inline bool is_text(const Dictionary *d, uint16_t id, TextKey key, const Text *text) {
    const TextKey *known = &ITEMS(TextKey, d->keys)[id];
    return known->head == key.head && known->tail == key.tail &&
           (text->small.len <= TEXT_INLINE ||
            memcmp(d->values.data + known->offset, text->large.data, text->large.len) == 0);
}

static uint16_t insert_text(Dictionary *d, TextKey key, const Text *text, size_t slot) {
    buf_add(&d->values, &text->small.len, sizeof(uint32_t));
    key.offset = d->values.len;
    buf_add(&d->values, text_bytes(text).data, text->small.len);
    buf_add(&d->keys, &key, sizeof key);
    uint16_t id = (uint16_t)d->count++;
    if (id) ITEMS(uint16_t, d->slots)[slot] = id;
    make_room(d, 0);
    return id;
}

static inline bool find_text(Dictionary *d, const Text *text, uint16_t *out) {
    TextKey key = key_of(text);
    size_t slot = hash_key(key) >> d->shift;
    for (;; slot = next_slot(d, slot)) {
        uint16_t id = *out = ITEMS(uint16_t, d->slots)[slot];
        if (is_text(d, id, key, text)) return true;
        if (!id) break;
    }
    TRY(d->count < MOST_VALUES && d->values.len < MOST_BYTES);
    *out = insert_text(d, key, text, slot);
    return true;
}

bool dictionary_add_texts(Dictionary *d, const Text *values, size_t count, uint16_t *ids) {
    if (!d->count) insert_text(d, key_of(values), values, 0);
    size_t varied = is_constant(values, count, sizeof *values) ? 1 : count;
    for (size_t i = 0; i < varied; i++) TRY(find_text(d, &values[i], &ids[i]));
    if (varied == 1) repeat_first(ids, count);
    return true;
}

Bytes dictionary_text(const Dictionary *d, uint16_t id) {
    const TextKey *key = &ITEMS(TextKey, d->keys)[id];
    return (Bytes){d->values.data + key->offset, (uint32_t)key->head};
}
