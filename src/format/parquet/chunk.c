#include "format/parquet/chunk.h"

enum { SAMPLE_VALUES = 256, UNMET = UINT16_MAX, ENTRIES_CLEARED_PER_ROW = 32, FEW_ENTRIES = 8 };

Chunk chunk_new(Arena *a, const Leaf *leaf) {
    return (Chunk){.leaf = leaf,
                   .definitions = {a},
                   .repetitions = {a},
                   .dictionary = dictionary_new(a),
                   .ids = {a},
                   .plain = {a},
                   .recoding = {a}};
}

static void clear_dictionary(Chunk *c) {
    dictionary_clear(&c->dictionary);
    c->recoded_serial = c->recoding.len = 0;
}

void chunk_clear(Chunk *c) {
    if (c->values > 2 * c->distinct_among) c->distinct_among = 0; /* longer ones may yet repeat */
    c->levels = c->values = c->coded_levels = 0;
    c->is_on_trial = c->is_halved = false;
    c->definitions.len = c->repetitions.len = c->ids.len = c->plain.len = 0;
    clear_dictionary(c);
}

#define TOTAL(c, size)                                                                             \
    ((c)->definitions.size + (c)->repetitions.size + (c)->ids.size + (c)->plain.size +             \
     (c)->recoding.size + (c)->dictionary.values.size + (c)->dictionary.keys.size +                \
     (c)->dictionary.slots.size)

size_t chunk_bytes_used(const Chunk *c) {
    return TOTAL(c, len) + (c->is_halved ? c->plain.len : 0);
}
size_t chunk_bytes_held(const Chunk *c) { return sizeof *c + TOTAL(c, cap); }

#define GATHER(Type)                                                                               \
    do {                                                                                           \
        const Type *from = column->values;                                                         \
        if (pick.rows)                                                                             \
            for (size_t i = 0; i < pick.count; i++) out[i] = (uint64_t)from[pick.rows[i]];         \
        else                                                                                       \
            for (size_t i = 0; i < pick.count; i++) out[i] = (uint64_t)from[pick.first + i];       \
    } while (0)

VECTORISED static const uint64_t *gather_numbers(const Column *column, Pick pick,
                                                 uint64_t *restrict out) {
    switch (column_width(column->type)) {
    case 1: GATHER(int8_t); break;
    case 2: GATHER(int16_t); break;
    case 4: GATHER(int32_t); break;
    default:
        if (!pick.rows) return (const uint64_t *)column->values + pick.first;
        GATHER(uint64_t);
    }
    return out;
}

/* As the file has them: the last `width` bytes of the big-endian form. */
static const Text *gather_decimals(const Column *column, Pick pick, size_t width, ChunkScratch *s) {
    for (size_t i = 0; i < pick.count; i++) {
        Int128 value = ((const Int128 *)column->values)[pick_row(pick, i)];
        store64(s->decimals[i], __builtin_bswap64((uint64_t)(value >> 64)));
        store64(s->decimals[i] + 8, __builtin_bswap64((uint64_t)value));
        s->texts[i] = text_make(s->decimals[i] + sizeof value - width, (uint32_t)width);
    }
    return s->texts;
}

static const Text *gather_texts(const Chunk *c, const Column *column, Pick pick, ChunkScratch *s) {
    if (c->leaf->physical == PHYSICAL_FIXED)
        return gather_decimals(column, pick, c->leaf->width, s);
    const Text *from = column->values;
    if (!pick.rows) return from + pick.first;
    for (size_t i = 0; i < pick.count; i++) s->texts[i] = from[pick.rows[i]];
    return s->texts;
}

static void add_plain_texts(Buf *out, const Text *texts, size_t count) {
    size_t size = count * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) size += texts[i].small.len;
    char *at = buf_reserve(out, size + sizeof(Text));
    for (const Text *text = texts; text < texts + count; text++) {
        memcpy(at, text, sizeof *text); /* a short one is in this form already */
        at += sizeof(uint32_t);
        if (text->small.len > TEXT_INLINE) memcpy(at, text->large.data, text->large.len);
        at += text->small.len;
    }
    out->len += size;
}

static bool expand_texts(Chunk *c) {
    const uint16_t *ids = ITEMS(uint16_t, c->ids);
    size_t count = chunk_coded_values(c), size = count * sizeof(uint32_t);
    size_t coded_size = c->dictionary.values.len + count * bit_width(c->dictionary.count) / 8;
    for (size_t i = 0; i < count; i++) {
        size += dictionary_text(&c->dictionary, ids[i]).len;
        TRY(size <= coded_size);
    }
    for (size_t i = 0; i < count; i++) {
        Bytes text = dictionary_text(&c->dictionary, ids[i]);
        buf_add(&c->plain, text.data - sizeof(uint32_t), text.len + sizeof(uint32_t));
    }
    return true;
}

static void expand_numbers(Chunk *c) {
    size_t count = chunk_coded_values(c);
    const uint16_t *ids = ITEMS(uint16_t, c->ids);
    const uint64_t *known = ITEMS(uint64_t, c->dictionary.values);
    uint64_t *out = ROOM(uint64_t, &c->plain, count);
    for (size_t i = 0; i < count; i++) out[i] = known[ids[i]];
    c->plain.len = count * sizeof *out;
}

void chunk_drop_dictionary(Chunk *c) {
    if (!leaf_is_bytes(c->leaf))
        expand_numbers(c);
    else if (!expand_texts(c))
        return;
    c->ids.len = c->coded_levels = 0;
    clear_dictionary(c);
}

size_t chunk_estimate_distinct(const Chunk *c) {
    return numbers_estimate_distinct(ITEMS(uint64_t, c->plain), c->values);
}

void chunk_take_dictionary(Chunk *c) {
    uint16_t *ids = ROOM(uint16_t, &c->ids, c->values);
    c->is_on_trial = false;
    if (!dictionary_add_numbers(&c->dictionary, ITEMS(uint64_t, c->plain), c->values, ids)) return;
    c->ids.len = c->values * sizeof *ids;
    c->coded_levels = c->levels;
    c->plain.len = 0;
}

/* Integers give up sooner, since they have deltas to fall back on. */
static bool dictionary_is_futile(const Chunk *c, size_t distinct, size_t seen) {
    if (leaf_is_integer(c->leaf)) return distinct >= 4096 && distinct * 8 > seen * 5;
    return (distinct >= 8192 || c->dictionary.values.len >= 1 << 20) && distinct * 10 > seen * 9;
}

static bool find_ids(Chunk *c, const Column *column, Pick pick, ChunkScratch *s, uint16_t *ids) {
    Dictionary *d = &c->dictionary;
    for (size_t done = 0; done < pick.count; done += PIECE_ROWS) {
        Pick piece = pick_part(pick, done, PIECE_ROWS);
        TRY(leaf_is_bytes(c->leaf)
                ? dictionary_add_texts(d, gather_texts(c, column, piece, s), piece.count,
                                       ids + done)
                : dictionary_add_numbers(d, gather_numbers(column, piece, s->numbers), piece.count,
                                         ids + done));
    }
    return true;
}

/* Returns whether any is unmet. */
VECTORISED static bool recode_known(const uint16_t *recoding, Pick entries,
                                    uint16_t *restrict ids) {
    uint16_t most = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < entries.count; i++) ids[i] = recoding[entries.rows[i]];
    for (size_t i = 0; i < entries.count; i++) most = MAX(most, ids[i]);
    return most == UNMET;
}

/* The same for flags and codes, whose whole recoding fits one word. A vector shift then looks up
 * many rows at once. False if some may be unmet. */
VECTORISED static bool recode_few(const uint16_t *recoding, size_t count, Pick entries,
                                  uint16_t *restrict ids) {
    enum { BITS = 32 / FEW_ENTRIES, TOO_LARGE = (1 << BITS) - 1 };
    uint32_t word = 0;
    uint16_t most = 0;
    for (size_t i = 0; i < count; i++) word |= (uint32_t)MIN(recoding[i], TOO_LARGE) << i * BITS;
    for (size_t i = 0; i < entries.count; i++) {
        ids[i] = word >> entries.rows[i] * BITS & TOO_LARGE;
        most = MAX(most, ids[i]);
    }
    return most < TOO_LARGE;
}

/* Lists the places of the ids that are unmet, which are usually few. */
VECTORISED static size_t find_unmet(const uint16_t *ids, size_t count, uint16_t *restrict places) {
    size_t found = 0;
    for (size_t first = 0; first < count; first += 32) {
        uint32_t unmet = 0, length = (uint32_t)MIN(count - first, 32);
        for (uint32_t i = 0; i < length; i++) unmet |= (uint32_t)(ids[first + i] == UNMET) << i;
        for (; unmet; unmet &= unmet - 1)
            places[found++] = (uint16_t)(first + (size_t)__builtin_ctz(unmet));
    }
    return found;
}

/* Only the entries of the other dictionary that have not been met before are looked up. */
static bool recode(Chunk *c, const Coded *from, Pick entries, ChunkScratch *s, uint16_t *ids) {
    if (c->recoded_serial != from->serial) {
        if (from->count > entries.count * ENTRIES_CLEARED_PER_ROW)
            return find_ids(c, &from->dictionary, entries, s, ids);
        size_t size = from->count * sizeof *ids;
        c->recoding.len = 0;
        memset(buf_reserve(&c->recoding, size), 0xff, size);
        c->recoding.len = size;
        c->recoded_serial = from->serial;
    }
    uint16_t *recoding = ITEMS(uint16_t, c->recoding);
    if (from->count <= FEW_ENTRIES && recode_few(recoding, from->count, entries, ids)) return true;
    if (!recode_known(recoding, entries, ids)) return true;
    uint16_t places[PIECE_ROWS];
    size_t count = find_unmet(ids, entries.count, places);
    for (size_t i = 0; i < count; i++) s->unmet[i] = entries.rows[places[i]];
    TRY(find_ids(c, &from->dictionary, (Pick){s->unmet, 0, count}, s, s->unmet_ids));
    for (size_t i = 0; i < count; i++) ids[places[i]] = recoding[s->unmet[i]] = s->unmet_ids[i];
    return true;
}

static bool add_coded(Chunk *c, const Column *column, const Coded *from, Pick pick,
                      ChunkScratch *s) {
    uint16_t *ids = ROOM(uint16_t, &c->ids, pick.count);
    TRY(from ? recode(c, from, pick, s, ids) : find_ids(c, column, pick, s, ids));
    c->ids.len += pick.count * sizeof *ids;
    return true;
}

static bool stays_distinct(Chunk *c, const Column *column, Pick pick, ChunkScratch *s) {
    TRY(c->distinct_among && !c->ids.len && pick.count >= SAMPLE_VALUES);
    bool distinct = add_coded(c, column, NULL, pick_part(pick, 0, SAMPLE_VALUES), s) &&
                    c->dictionary.count == SAMPLE_VALUES;
    c->ids.len = 0;
    clear_dictionary(c);
    if (!distinct) c->distinct_among = 0;
    return distinct;
}

Buf chunk_unhalve(Chunk *c, Buf to) {
    Buf halves = c->plain;
    size_t count = halves.len / sizeof(int32_t);
    gather_numbers(&(Column){type_of(TYPE_INT32), halves.data}, (Pick){.count = count},
                   ROOM(uint64_t, &to, count));
    to.len = count * sizeof(uint64_t);
    c->plain = to;
    c->is_halved = false;
    halves.len = 0;
    return halves;
}

static void stop_halving(Chunk *c) {
    size_t count = c->plain.len / sizeof(int32_t);
    buf_reserve(&c->plain, c->plain.len);
    while (count--)
        store64(c->plain.data + count * sizeof(uint64_t),
                (uint64_t)(int32_t)load32(c->plain.data + count * sizeof(int32_t)));
    c->plain.len *= 2;
    c->is_halved = false;
}

VECTORISED static bool halve(const uint64_t *numbers, size_t count, uint32_t *restrict out) {
    uint64_t excess = 0;
    for (size_t i = 0; i < count; i++) {
        out[i] = (uint32_t)numbers[i];
        excess |= numbers[i] - (uint64_t)INT32_MIN;
    }
    return !(excess >> 32);
}

static void add_plain_numbers(Chunk *c, const uint64_t *numbers, size_t count) {
    if (c->is_halved && halve(numbers, count, ROOM(uint32_t, &c->plain, count))) {
        c->plain.len += count * sizeof(uint32_t);
        return;
    }
    if (c->is_halved) stop_halving(c);
    buf_add(&c->plain, numbers, count * sizeof *numbers);
}

static void add_plain(Chunk *c, const Column *column, Pick pick, ChunkScratch *s) {
    for (size_t done = 0; done < pick.count; done += PIECE_ROWS) {
        Pick piece = pick_part(pick, done, PIECE_ROWS);
        if (leaf_is_bytes(c->leaf))
            add_plain_texts(&c->plain, gather_texts(c, column, piece, s), piece.count);
        else
            add_plain_numbers(c, gather_numbers(column, piece, s->numbers), piece.count);
    }
}

/* A dictionary is dear to fill, and in a wide table it would crowd out the rows. */
static bool needs_trial(const Chunk *c, const Column *column, Pick first, ChunkScratch *s) {
    TRY(!leaf_is_bytes(c->leaf) && first.count && first.count <= MOST_ESTIMATED);
    Pick sample = pick_part(first, 0, SAMPLE_VALUES);
    const uint64_t *numbers = gather_numbers(column, sample, s->numbers);
    return numbers_estimate_distinct(numbers, sample.count) * 4 > sample.count;
}

static void end_trial(Chunk *c) {
    if (c->is_halved) stop_halving(c);
    if (!dictionary_is_futile(c, chunk_estimate_distinct(c), c->values)) chunk_take_dictionary(c);
    c->is_on_trial = false;
}

/* The entries of its dictionary that the rows have. `pick.rows` may be the scratch's own. */
static Pick pick_entries(const Coded *coded, Pick pick, ChunkScratch *s) {
    if (!pick.rows) return (Pick){coded->ids + pick.first, 0, pick.count};
    for (size_t i = 0; i < pick.count; i++) s->rows[i] = coded->ids[pick.rows[i]];
    return (Pick){s->rows, 0, pick.count};
}

/* The values of one call are coded all or none, so that the change comes between two rows. */
static void add_entries(Chunk *c, const uint8_t *definitions, size_t count, const Column *column,
                        Pick pick, ChunkScratch *s) {
    if (pick.count < count || c->definitions.len) {
        size_t implied = c->levels - c->definitions.len + (definitions ? 0 : count);
        memset(buf_reserve(&c->definitions, implied), c->leaf->max_definition, implied);
        c->definitions.len += implied;
        if (definitions) buf_add(&c->definitions, definitions, count);
    }
    const Coded *from = column_coded(column);
    if (from) {
        pick = pick_entries(from, pick, s);
        column = &from->dictionary;
    }
    if (!c->values) c->is_on_trial = c->is_halved = !from && needs_trial(c, column, pick, s);
    if (c->is_on_trial && c->values + pick.count > MOST_ESTIMATED) end_trial(c);
    bool coding = !c->plain.len;
    bool gives_up =
        c->is_on_trial || dictionary_is_futile(c, c->dictionary.count, chunk_coded_values(c));
    c->levels += count;
    c->values += pick.count;
    if (coding && (!pick.count || (!gives_up && !stays_distinct(c, column, pick, s) &&
                                   add_coded(c, column, from, pick, s)))) {
        c->coded_levels = c->levels;
        return;
    }
    if (coding) chunk_drop_dictionary(c);
    add_plain(c, column, pick, s);
}

/* Judged by whole words, so it may say yes for a null that is only nearby. */
static bool may_have_nulls(const Column *column, Pick pick) {
    if (!column->valid) return false;
    uint64_t all = UINT64_MAX;
    for (size_t i = pick_row(pick, 0) / 64; i <= pick_row(pick, pick.count - 1) / 64; i++)
        all &= column->valid[i];
    return all != UINT64_MAX;
}

VECTORISED static Pick pick_present(const uint64_t *valid, Pick pick, ChunkScratch *restrict s) {
    size_t present = 0;
    for (size_t i = 0; i < pick.count; i++) {
        size_t row = pick_row(pick, i), has = valid[row / 64] >> row % 64 & 1;
        s->definitions[i] = (uint8_t)has;
        s->rows[present] = (uint32_t)row;
        present += has;
    }
    return (Pick){s->rows, 0, present};
}

void chunk_add_flat(Chunk *c, const Column *column, Pick pick, ChunkScratch *s) {
    if (column->type->kind == TYPE_NULL)
        add_entries(c, memset(s->definitions, 0, pick.count), pick.count, column, (Pick){0}, s);
    else if (may_have_nulls(column, pick))
        add_entries(c, s->definitions, pick.count, column, pick_present(column->valid, pick, s), s);
    else
        add_entries(c, NULL, pick.count, column, pick, s);
}

void chunk_add_nested(Chunk *c, const uint8_t *definitions, const uint8_t *repetitions,
                      size_t count, const Column *column, Pick pick, ChunkScratch *s) {
    if (c->leaf->max_repetition) buf_add(&c->repetitions, repetitions, count);
    add_entries(c, definitions, count, column, pick, s);
}
