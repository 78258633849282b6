/* table_files.h: the open files and unfinished row groups of a table's partitions.
 * Decides when a row group is written and when a file ends. Any thread may call.
 * (1) Row groups take a bounded amount of memory between them.
 * (2) A file's rows are counted as they are promised to it, so that its limit is met exactly.
 * (3) In an ordered write, a file gets its row groups in the order in which they were filled,
 *     whichever threads encode them. A helper's failure is reported by a later call. */
#pragma once

#include "format/parquet/row_group.h"
#include "format/parquet/table_writer.h"

typedef struct TableFiles TableFiles;
typedef struct TableFile TableFile;

/* Where one partition's rows go. The caller fills in the first two and leaves the rest zero. */
typedef struct {
    const char *folder;
    const char **values;
    TableFile *file; /* the one that takes more rows, if any */
    bool displaced;  /* it has had to write a small row group, to make room for another partition */
} Destination;

/* One thread's working memory. */
typedef struct {
    PageWriter pages;
    EncodedGroup encoded;
    ChunkScratch scratch;
} Workspace;

/* Keeps about `memory` bytes in row groups. Freeing `a` before table_files_finish has succeeded
 * removes all that was written. */
TableFiles *table_files_new(Arena *a, const TableWriterOptions *options, const Layout *layout,
                            size_t memory);
void workspace_init(Workspace *ws, Arena *a);

/* Whether `rows` of one batch, and those `waiting` from earlier ones, are worth adding now and
 * there is room for them. It may write another partition's row group to make room. */
MUST_USE bool table_files_admit(TableFiles *t, Workspace *ws, const Destination *d, size_t rows,
                                size_t waiting, bool *admitted, Err *err);
/* Adds up to PIECE_ROWS rows, admitted or not. */
MUST_USE bool table_files_add(TableFiles *t, Workspace *ws, Destination *d, const Column *columns,
                              Pick pick, Err *err);
/* Writes out what `d` has, once no more rows will come for it. */
MUST_USE bool table_files_close(TableFiles *t, Workspace *ws, Destination *d, Err *err);
/* Once every destination is closed: waits until all rows are encoded, and frees what that took. */
MUST_USE bool table_files_settle(TableFiles *t, Err *err);
/* After that: waits until the files are durable, and lists them in `a`. */
MUST_USE bool table_files_finish(TableFiles *t, Arena *a, DataFiles *out, Err *err);
