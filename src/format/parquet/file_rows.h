/* file_rows.h: every row of a local Parquet file in order, for a copy that needs no SQL.
 * It reads what column_reader.h can read, and leaves it to DuckDB to find fault with the rest. */
#pragma once

#include "types/batch.h"

typedef struct FileRows FileRows;

/* NULL unless it can read each of these columns as that type. */
FileRows *file_rows_open(Arena *a, const char *path, Schema schema);
/* The batch lives as long as `a`, and has no rows at the end. False if it gives up, for good. */
MUST_USE bool file_rows_next(FileRows *f, Arena *a, Batch *out);
