/* piece.h: a small Parquet file in memory, taken apart as far as splicing needs. Nothing here knows
 * what values mean: that is left to DuckDB, which reads the splice under the file's own schema. */
#pragma once

#include "format/parquet/page_read.h"
#include "source/files/input_footer.h"

/* From parquet.thrift. */
typedef enum {
    P_BOOLEAN,
    P_INT32,
    P_INT64,
    P_INT96,
    P_FLOAT,
    P_DOUBLE,
    P_BYTE_ARRAY,
    P_FIXED
} Physical;

typedef struct {
    Physical type;
    int length;                           /* of P_FIXED */
    int most_definition, most_repetition; /* its levels */
} PieceLeaf;
typedef LIST(PieceLeaf) PieceLeaves;

typedef struct {
    int64_t rows;       /* more than none */
    ChunkPlace *chunks; /* one per leaf, each within the file's data */
} PieceGroup;

typedef struct {
    Bytes bytes;
    Footer footer;
    /* Equal for files whose columns mean the same. If it is NULL the file must be read by itself,
     * and what follows is not set. */
    const char *likeness;
    int columns;
    size_t element_count;
    Bytes elements; /* of the schema, below its root */
    PieceLeaves leaves;
    LIST(PieceGroup) groups;
    int64_t rows;
} Piece;

MUST_USE bool piece_read(Arena *a, const char *path, Piece *out, Err *err);
/* Fills in all that follows from `footer`, for a file of any size. */
void piece_describe(Arena *a, Piece *piece);

/* A leaf's values with no dictionary and no compression, so that those of many files can be one
 * page. Levels and booleans take a byte each, and other values are as the PLAIN encoding has them.
 */
typedef struct {
    Buf repetitions, definitions; /* empty if the leaf has no such levels */
    Buf values;
    int64_t count; /* with the nulls */
} PlainValues;

/* One item per leaf. NULL if some page is of a kind that this does not decode or is damaged, or if
 * the values would take more than `most_bytes`. */
PlainValues *piece_decode(Arena *a, const Piece *piece, size_t most_bytes);

static inline int bits_for(unsigned most) { return most ? 32 - __builtin_clz(most) : 0; }
