/* column_sums.h: a 64-bit checksum for each column of a table with a unique key, which SQL adds
 * rows to on all of DuckDB's threads. The order of the rows does not count, but which key has which
 * value does. So where two sets of rows have the same keys, their sums tell which columns differ.
 * Values that SQL takes for equal may have different sums, as 0.0 and -0.0 do. */
#pragma once

#include "db/db.h"

typedef struct ColumnSums ColumnSums;

/* No column may have a nested or logical type. Its SQL may be run only while `a` lasts. */
ColumnSums *column_sums_new(Arena *a, Conn *conn, Schema columns);
/* Has the value of `condition`, which is never null, and adds the rows for which that is true.
 * `key` is a UBIGINT hash, and `values` has one of exactly its type for each of the columns. */
Sql column_sums_add(Arena *a, const ColumnSums *s, Sql condition, Sql key, SqlList values);
uint64_t column_sum(const ColumnSums *s, size_t column);
