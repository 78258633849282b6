/* column_reader.h: chosen rows of one column, as a batch's column. Values that the file has in a
 * dictionary stay there (coded.h). It is quick when rows are asked for in order, and holds one page
 * and one dictionary at a time. One thread at a time. */
#pragma once

#include "format/parquet/coded.h"
#include "format/parquet/contents.h"
#include "os/fs.h"

typedef struct ColumnReader ColumnReader;

/* Working memory, which one thread's readers share. */
typedef struct {
    uint32_t levels[PIECE_ROWS], places[PIECE_ROWS];
    uint64_t wide[PIECE_ROWS];
    union { /* the item after the last stands for a null */
        uint32_t ids[PIECE_ROWS + 1];
        uint64_t numbers[PIECE_ROWS + 1];
        Text texts[PIECE_ROWS + 1];
    } dense;
} ReaderScratch;

ColumnReader *column_reader_new(Arena *a, const Type *type, ReaderScratch *scratch);
/* Moves to a row group of a column of the reader's type. The file must stay open while it is there.
 */
void column_reader_move(ColumnReader *r, File *file, const FileColumn *column, size_t group);
/* Adds some of the group's rows to the column being made, which holds up to PIECE_ROWS. They are
 * counted from `base`, ascend, and are below PIECE_ROWS. False if they cannot be read for any
 * reason, such as damage or text that is not UTF-8; the reader is then of no more use. */
MUST_USE bool column_reader_add(ColumnReader *r, int64_t base, Pick pick);
/* The rows added since the last call. The column is valid until the reader's next call. */
Column column_reader_take(ColumnReader *r);
