/* output.h: one Parquet file on its way to a store. One thread at a time. */
#pragma once

#include "format/parquet/footer.h"
#include "format/parquet/row_group.h"
#include "store/column_hashes.h"
#include "store/store.h"

/* Start one with its first five members. Freeing the arena before upload_finish leaves no file. */
typedef struct {
    Arena *arena;
    Store *store;
    const char *key;
    const Layout *layout;
    ColumnHashes *column_hashes; /* NULL for a file that is to have none */
    Upload *upload;
    GroupInfos groups;
    int64_t size, rows;
} Output;

MUST_USE bool output_add(Output *o, const EncodedGroup *group, Err *err);
/* Writes the footer, after which only upload_finish is left to do. */
MUST_USE bool output_end(Output *o, Err *err);
/* Of one leaf over all the row groups. */
Bounds output_bounds(const Output *o, size_t leaf);
