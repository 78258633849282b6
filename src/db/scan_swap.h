/* scan_swap.h: the scans of scan.h with one column's values swapped for others, such as each row's
 * place in its file. */
#pragma once

#include "db/scan.h"

#define ROW_NUMBER_COLUMN "file_row_number"

typedef struct {
    const char *column;
    Sql value; /* over ROW_NUMBER_COLUMN and file_index, which counts the files that are scanned */
} ScanSwap;

Sql scan_files_swapped(Arena *a, const Relation *relation, DataFiles files, bool with_file_index,
                       ScanSwap swap);
Sql scan_parquet_swapped(Arena *a, StrList urls, ScanSwap swap);
/* The files of the first scan in `sql`, if that is a scan_parquet_files; otherwise none. */
StrList scan_parquet_in(Arena *a, Sql sql);
