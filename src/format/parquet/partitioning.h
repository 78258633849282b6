/* partitioning.h: which partition each row of a batch belongs to, and what Delta calls it. */
#pragma once

#include "format/parquet/bits.h"
#include "store/store.h"

/* Read-only, so threads share it. */
typedef struct {
    Schema data, keys;                /* the columns that files hold, and the partition columns */
    size_t *data_places, *key_places; /* of each in a batch */
} Partitioning;

/* Refuses names and types that other readers would misread. */
MUST_USE bool partitioning_new(Arena *a, Schema schema, StrList partition_by, Partitioning *out,
                               Err *err);

/* Appends a text with no zero byte that only rows of the same partition share. */
void partition_identity(Buf *out, const Partitioning *p, const Batch *batch, size_t row);
/* A row's partition values in Delta's form, and its folder ("" if there are no partition columns).
 * Refuses values that would not be read back as they are. */
MUST_USE bool partition_describe(Arena *a, const Partitioning *p, const Batch *batch, size_t row,
                                 const char ***values, const char **folder, Err *err);
/* Call before writing there. On a disk that ignores case, "k=nz" would be the folder "k=NZ", and so
 * becomes "k=%6E%7A". Then the log spells each folder as the disk does, on whatever system. */
MUST_USE bool partition_claim_folder(Arena *a, const Store *store, const char *root,
                                     const char **folder, Err *err);

/* The rows of a batch by partition. One thread at a time. */
typedef struct {
    Pick slices[PIECE_ROWS]; /* each keeps the order of its rows */
    size_t count;
    uint64_t hashes[PIECE_ROWS];
    uint32_t rows[PIECE_ROWS];
    uint16_t slice_of[PIECE_ROWS], slots[4 * PIECE_ROWS];
} Split;
/* Takes 1 to PIECE_ROWS rows. */
void partition_split(const Partitioning *p, const Batch *batch, Pick pick, Split *out);

MUST_USE bool fail_unportable_moment(const char *column, Err *err);
