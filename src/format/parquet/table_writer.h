/* table_writer.h: column batches to the partitioned Parquet files of a Delta table.
 * (1) Memory stays within `memory`, however many partitions and rows there are.
 * (2) Files get new, unique names under COLUMN=VALUE folders, so writers never collide.
 * (3) Freeing the arena before table_writer_finish has succeeded removes all that was written. */
#pragma once

#include "store/relation.h"
#include "types/batch.h"

typedef struct TableWriter TableWriter;

typedef struct {
    Store *store;
    const char *root;
    Schema schema; /* of the batches, partition columns included */
    StrList partition_by;
    int64_t max_rows_per_file; /* 0: no limit */
    int64_t memory;
    int threads;         /* the most that append at once, and that the writer may keep busy */
    const char *scratch; /* a local folder for spilling; made if needed */
    /* Only one thread appends, and each file keeps the order of its rows. Row groups are then
     * encoded on whatever cores are spare. */
    bool ordered;
} TableWriterOptions;

/* Refuses a schema or partitioning that other readers would misread. */
MUST_USE bool table_writer_new(Arena *a, const TableWriterOptions *options, TableWriter **out,
                               Err *err);
/* Takes the `count` rows listed, ascending, in `rows`; or all of the batch if `rows` is NULL.
 * Columns may be coded (coded.h). Any thread may call, several at once. */
MUST_USE bool table_writer_append(TableWriter *w, const Batch *batch, const uint32_t *rows,
                                  size_t count, Err *err);
/* Once every append has returned: writes the last rows, and lets go of its working memory. All that
 * is then left for table_writer_finish, which does this if need be, is to wait for the store. */
MUST_USE bool table_writer_close(TableWriter *w, Err *err);
/* Once every append has returned. The files are durable and carry statistics; no rows make no
 * files. `*out` lives in `a`. */
MUST_USE bool table_writer_finish(TableWriter *w, Arena *a, DataFiles *out, Err *err);
