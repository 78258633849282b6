/* batch.h: rows in columns, as the readers, the writers and DuckDB hand them to each other.
 * The layout is that of DuckDB's flat vectors, so crossing into or out of it copies nothing.
 * A batch borrows its memory: whoever receives one is done with it on return. */
#pragma once

#include "types/types.h"

/* Text or a blob. Up to 12 bytes sit inline, padded with zeros. */
typedef union {
    struct {
        uint32_t len;
        char bytes[12];
    } small;
    struct {
        uint32_t len;
        char prefix[4];
        const char *data;
    } large;
} Text;
enum { TEXT_INLINE = 12 };

static inline Bytes text_bytes(const Text *t) {
    return (Bytes){t->small.len <= TEXT_INLINE ? t->small.bytes : t->large.data, t->small.len};
}

/* Borrows `data` if it is too long to sit inline. */
static inline Text text_make(const char *data, uint32_t len) {
    Text t = {.small = {.len = len}};
    memcpy(t.small.bytes, data, len <= TEXT_INLINE ? len : sizeof t.large.prefix);
    if (len > TEXT_INLINE) t.large.data = data;
    return t;
}

/* The rows of the child columns that make up one list or map. */
typedef struct {
    uint64_t offset, len;
} Span;

/* DuckDB aligns these to 8 bytes only. */
__extension__ typedef __int128 Int128 __attribute__((aligned(8)));

/* `values` holds one item of column_width() per row, undefined where the row is null:
 *   BOOL uint8_t; DATE int32_t days and timestamps int64_t microseconds since 1970;
 *   DECIMAL the unscaled int16_t, int32_t, int64_t or Int128, for up to 4, 9, 18 or 38 digits;
 *   TEXT, JSON, BLOB Text; LIST, MAP Span; STRUCT and NULL nothing. */
typedef struct Column {
    const Type *type;
    void *values;
    uint64_t *valid;         /* bit `row` is set unless the row is null; NULL if none is */
    struct Column *children; /* one per field of the type */
} Column;

typedef struct {
    Column *columns;
    size_t width, rows;
} Batch;

size_t column_width(const Type *type);

static inline bool column_has(const Column *c, size_t row) {
    return c->type->kind != TYPE_NULL && (!c->valid || (c->valid[row / 64] >> (row % 64) & 1));
}

/* The value of an integer, decimal (unscaled), date, timestamp or boolean column. */
Int128 column_integer(const Column *c, size_t row);

/* For a column of texts whose `values` may be changed: copies the long ones into `a`, unless that
 * would take more than `*room` bytes, which it lessens. Equal neighbours go on sharing their bytes.
 */
MUST_USE bool column_keep_texts(Arena *a, const Column *c, size_t rows, size_t *room);

/* With a last column that has `value` in every row. It borrows both. */
Batch batch_with_text(Arena *a, const Batch *batch, const char *value);
/* The bytes of its values, at any depth. */
size_t batch_size(const Batch *batch);

/* Receives batches in turn; returning false stops the producer with that error. */
typedef bool (*BatchFn)(void *context, const Batch *batch, Err *err);
