/* The form is that of the RoaringFormatSpec. Rows come in blocks of 65,536, each stored as a list,
 * as runs, or as bits. They stay in that form, so a set takes no more memory than its bytes. */
#include "store/row_set.h"

enum { WITHOUT_RUNS = 12346, WITH_RUNS = 12347, FEWEST_WITH_OFFSETS = 4, LONGEST_LIST = 4096 };
enum { BLOCK_ROWS = 1 << 16, BIT_WORDS = BLOCK_ROWS / 64 };
static const uint64_t NO_ROW = UINT64_MAX;

typedef struct {
    enum { AS_LIST, AS_RUNS, AS_BITS } form;
    uint64_t base, last; /* the block's first row, and its last that is in the set */
    size_t spans;        /* of a list or of runs */
    const char *data;
} Block;

struct RowSet {
    LIST(Block) blocks;
};

/* The little-endian number of `size` bytes at `index`. */
static uint64_t number_at(const char *data, size_t index, size_t size) {
    uint64_t number = 0;
    memcpy(&number, data + index * size, size);
    return number;
}

/* A list's values are spans of one row. */
static uint64_t span_first(const Block *b, size_t i) {
    return b->base + number_at(b->data, b->form == AS_RUNS ? 2 * i : i, 2);
}

static uint64_t span_last(const Block *b, size_t i) {
    return span_first(b, i) + (b->form == AS_RUNS ? number_at(b->data, 2 * i + 1, 2) : 0);
}

static bool take(Bytes *rest, size_t size, const char **out) {
    TRY(size <= rest->len);
    *out = rest->data;
    *rest = (Bytes){rest->data + size, rest->len - size};
    return true;
}

static bool take_number(Bytes *rest, size_t size, uint64_t *out) {
    const char *data;
    TRY(take(rest, size, &data));
    *out = number_at(data, 0, size);
    return true;
}

/* Fails unless the block holds `count` rows, in order. */
static bool take_block(Bytes *rest, Block *b, uint64_t count) {
    uint64_t found = 0, spans = count;
    if (b->form == AS_BITS) {
        TRY(take(rest, BLOCK_ROWS / 8, &b->data));
        for (size_t i = 0; i < BIT_WORDS; i++) {
            uint64_t word = number_at(b->data, i, 8);
            found += (uint64_t)__builtin_popcountll(word);
            if (word) b->last = b->base + 64 * i + 63 - (uint64_t)__builtin_clzll(word);
        }
        return found == count;
    }
    if (b->form == AS_RUNS) TRY(take_number(rest, 2, &spans));
    TRY(take(rest, spans * (b->form == AS_RUNS ? 4 : 2), &b->data));
    for (; b->spans < spans; b->spans++) {
        TRY(!b->spans || span_first(b, b->spans) > b->last);
        b->last = span_last(b, b->spans);
        found += b->last - span_first(b, b->spans) + 1;
    }
    return found == count && b->last - b->base < BLOCK_ROWS;
}

/* The rows that share their upper 32 bits. `*count` goes down by their number. */
static bool take_bucket(Arena *a, Bytes *rest, RowSet *set, uint64_t *count) {
    uint64_t upper, cookie, blocks;
    const char *run_flags = NULL, *headers, *offsets;
    TRY(take_number(rest, 4, &upper) && upper <= INT32_MAX && take_number(rest, 4, &cookie));
    if ((uint16_t)cookie == WITH_RUNS) {
        blocks = (cookie >> 16) + 1;
        TRY(take(rest, (blocks + 7) / 8, &run_flags));
    } else {
        TRY(cookie == WITHOUT_RUNS && take_number(rest, 4, &blocks));
    }
    TRY(take(rest, 4 * blocks, &headers));
    if (!run_flags || blocks >= FEWEST_WITH_OFFSETS) TRY(take(rest, 4 * blocks, &offsets));
    for (size_t i = 0; i < blocks; i++) {
        uint64_t rows = number_at(headers, 2 * i + 1, 2) + 1;
        Block b = {.form = rows > LONGEST_LIST ? AS_BITS : AS_LIST,
                   .base = upper << 32 | number_at(headers, 2 * i, 2) << 16};
        if (run_flags && number_at(run_flags, i / 8, 1) >> i % 8 & 1) b.form = AS_RUNS;
        TRY(!set->blocks.len || b.base > set->blocks.items[set->blocks.len - 1].base);
        TRY(rows <= *count && take_block(rest, &b, rows));
        *count -= rows;
        PUSH(a, &set->blocks, b);
    }
    return true;
}

const RowSet *row_set_read(Arena *a, Bytes bytes, int64_t count, int64_t end) {
    RowSet *set = NEW(a, RowSet);
    Bytes rest = {arena_copy(a, bytes.data, bytes.len), bytes.len};
    uint64_t buckets, unseen = (uint64_t)count;
    if (!take_number(&rest, 8, &buckets)) return NULL;
    while (buckets--)
        if (!take_bucket(a, &rest, set, &unseen)) return NULL;
    if (set->blocks.len && set->blocks.items[set->blocks.len - 1].last >= (uint64_t)end)
        return NULL;
    return unseen ? NULL : set;
}

/* `row` is in the block's range, and not after its last. */
static uint64_t next_in_block(const Block *b, uint64_t row) {
    while (b->form == AS_BITS) {
        uint64_t word = number_at(b->data, (row - b->base) / 64, 8) >> row % 64;
        if (word) return row + (uint64_t)__builtin_ctzll(word);
        row += 64 - row % 64;
    }
    size_t low = 0;
    for (size_t high = b->spans - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (span_last(b, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return MAX(row, span_first(b, low));
}

/* The set's first row from `row` on. */
static uint64_t next_row(const RowSet *set, uint64_t row) {
    size_t low = 0;
    for (size_t high = set->blocks.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->blocks.items[middle].last < row)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == set->blocks.len) return NO_ROW;
    const Block *b = &set->blocks.items[low];
    return next_in_block(b, MAX(row, b->base));
}

void row_set_lacks(const RowSet *set, const int64_t *rows, size_t count, bool *lacks) {
    uint64_t from = 1, next = 0; /* the set has no row from the first to just before the second */
    for (size_t i = 0; i < count; i++) {
        uint64_t row = (uint64_t)rows[i];
        if (row < from || row > next) next = next_row(set, from = row);
        lacks[i] = row != next;
    }
}

size_t row_set_list(const RowSet *set, int64_t first, int64_t *rows, size_t room) {
    size_t count = 0;
    for (uint64_t row = (uint64_t)first; count < room && (row = next_row(set, row)) != NO_ROW;
         row++)
        rows[count++] = (int64_t)row;
    return count;
}
