/* scan.h: the SQL by which DuckDB reads files. */
#pragma once

#include "db/db.h"
#include "store/relation.h"

/* The extra column that numbers a relation's files from 0. */
#define FILE_INDEX_COLUMN "_tarn_file"

/* A SELECT of the relation's rows in its schema's types, whatever each file was written with:
 * columns that a file lacks are null, and partition values come from the list, not from folders.
 * Another tool's files need their notes first (file_notes.h). */
Sql scan_relation(Arena *a, const Relation *relation, bool with_file_index);
/* scan_relation for some of its files, in their order. They keep their numbers. */
Sql scan_files(Arena *a, const Relation *relation, DataFiles files, bool with_file_index);
/* A SELECT of one Parquet file. The name is never taken as a pattern, nor its folders as columns.
 */
Sql scan_parquet(Arena *a, const char *url);
/* The same for files that have one schema. If there are several, FILE_INDEX_COLUMN comes last. */
Sql scan_parquet_files(Arena *a, StrList urls);
/* The argument by which a table function reads just this file, or these files of one store. */
Sql scan_path(Arena *a, const char *url);
Sql scan_paths(Arena *a, StrList urls);
