#include "format/parquet/pack.h"

#include "format/parquet/bits.h"

enum {
    GROUP = 8,        /* values that are packed together, into `width` bytes */
    MOST_GROUPS = 63, /* under a header of one byte */
    OVERRUN = 16,     /* packing stores whole words, past the last byte that counts */
    MINIBLOCKS = 4,
    MINIBLOCK = DELTA_BLOCK / MINIBLOCKS,
};

/* Closes the gaps between four 16-bit lanes. */
static inline uint64_t squeeze(uint64_t lanes, unsigned width) {
    const uint64_t even = UINT64_C(0x0000FFFF0000FFFF);
    uint64_t pairs = (lanes & even) | (lanes & ~even) >> (16 - width);
    return (uint32_t)pairs | pairs >> 32 << 2 * width;
}

/* Up to MOST_GROUPS. The halves of all the groups are made first, since that vectorises. */
INLINED char *put_groups(char *at, const uint16_t *values, size_t groups, unsigned width) {
    uint64_t halves[2 * MOST_GROUPS];
    for (size_t i = 0; i < 2 * groups; i++) halves[i] = squeeze(load64(values + 4 * i), width);
    for (size_t i = 1; i < 2 * groups; i += 2, at += width) {
        uint64_t low = halves[i - 1], high = halves[i];
        store64(at, low | high << (4 * width - 1) << 1);
        if (width > 8) store64(at + 8, high >> (64 - 4 * width));
    }
    return at;
}

INLINED char *put_packed(char *at, const uint16_t *values, size_t count, unsigned width) {
    while (count) {
        size_t taken = MIN(count, (size_t)MOST_GROUPS * GROUP), whole = taken / GROUP * GROUP;
        *at++ = (char)((taken + GROUP - 1) / GROUP << 1 | 1);
        at = put_groups(at, values, whole / GROUP, width);
        if (whole < taken) {
            uint16_t last[GROUP] = {0};
            memcpy(last, values + whole, (taken - whole) * sizeof *last);
            at = put_groups(at, last, 1, width);
        }
        values += taken;
        count -= taken;
    }
    return at;
}

static char *put_run(char *at, uint16_t value, size_t count, unsigned width) {
    at = put_varint(at, count << 1);
    memcpy(at, &value, sizeof value);
    return at + (width + 7) / 8;
}

static inline bool all_are(const uint16_t *values, size_t count, uint16_t value) {
    uint64_t lanes = value * UINT64_C(0x0001000100010001), differences = 0;
    for (size_t i = 0; i < count; i += 4) differences |= load64(values + i) ^ lanes;
    return !differences;
}

VECTORISED void pack_hybrid(Buf *out, const uint16_t *values, size_t count, unsigned width) {
    /* A shorter run saves a byte or two, and costs every reader a mispredicted branch. */
    const size_t shortest = width == 1 ? 128 : width < 4 ? 64 : width < 8 ? 32 : 16;
    char *start = buf_reserve(out, (count / GROUP + 1) * (width + 1) + VARINT_MAX + OVERRUN);
    char *at = start;
    size_t written = 0;
    for (size_t i = 0; i + shortest <= count;) {
        uint16_t value = values[i];
        if (!all_are(values + i, shortest, value)) {
            i += shortest;
            continue;
        }
        size_t end = i + shortest;
        while (i > written && all_are(values + i - GROUP, GROUP, value)) i -= GROUP;
        while (end + GROUP <= count && all_are(values + end, GROUP, value)) end += GROUP;
        while (end < count && values[end] == value) end++;
        at = put_run(put_packed(at, values + written, i - written, width), value, end - i, width);
        written = i = end;
    }
    out->len += (size_t)(put_packed(at, values + written, count - written, width) - start);
}

void pack_run(Buf *out, uint16_t value, size_t count, unsigned width) {
    char *at = buf_reserve(out, VARINT_MAX + sizeof value);
    out->len += (size_t)(put_run(at, value, count, width) - at);
}

/* Up to 56 bits each, so that a value and the odd bits before it share a word. Each waits for the
 * one before it, so narrow ones are first joined in pairs. */
INLINED char *put_miniblock(char *at, uint64_t *values, unsigned width) {
    size_t count = MINIBLOCK;
    for (; width <= 28; width *= 2, count /= 2)
        for (size_t i = 0; i < count / 2; i++)
            values[i] = values[2 * i] | values[2 * i + 1] << width;
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < count; i++) {
        word |= values[i] << filled;
        store64(at, word);
        filled += width;
        at += filled / 8;
        word >>= filled & ~7U;
        filled %= 8;
    }
    return at;
}

/* The `count` steps from values[0] to values[count]. */
INLINED char *put_block(char *at, const int64_t *values, size_t count) {
    uint64_t above[DELTA_BLOCK];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) least = MIN(least, values[i + 1] - values[i]);
    for (size_t i = 0; i < count; i++) above[i] = (uint64_t)(values[i + 1] - values[i] - least);
    memset(above + count, 0, (DELTA_BLOCK - count) * sizeof *above);
    char *widths = put_varint(at, zigzag(least));
    at = widths + MINIBLOCKS;
    for (size_t m = 0; m < MINIBLOCKS; m++) {
        uint64_t any = 0;
        for (size_t i = 0; i < MINIBLOCK; i++) any |= above[m * MINIBLOCK + i];
        widths[m] = (char)bit_width(any);
        if (any) at = put_miniblock(at, above + m * MINIBLOCK, bit_width(any));
    }
    return at;
}

VECTORISED void pack_deltas(Buf *out, const int64_t *values, size_t count) {
    char *start = buf_reserve(out, (count + DELTA_BLOCK) * sizeof *values), *at = start;
    at = put_varint(put_varint(put_varint(at, DELTA_BLOCK), MINIBLOCKS), count);
    at = put_varint(at, zigzag(count ? values[0] : 0));
    for (size_t i = 0; i + 1 < count; i += DELTA_BLOCK)
        at = put_block(at, values + i, MIN(DELTA_BLOCK, count - 1 - i));
    out->len += (size_t)(at - start);
}
