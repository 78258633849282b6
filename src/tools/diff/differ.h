/* differ.h: one comparison of two tables' rows, for the files of this folder.
 * In its connection the compared columns are called c0, c1, ..., with the key first. */
#pragma once

#include "tools/diff/rows.h"

enum { OURS, THEIRS, SIDES };

typedef struct {
    Arena *arena; /* of the connection */
    Arena *keep;  /* of `out` */
    Conn *conn;
    DiffOptions options;
    Schema compared; /* under their own names */
    /* What is left to compare on each side: the name of a view or a table, and its size. */
    const char *names[SIDES];
    int64_t rows[SIDES];
    RowsDiff *out;
} Differ;

typedef LIST(size_t) Places; /* among the compared columns */

static inline const char *column_alias(Arena *a, size_t index) { return str_fmt(a, "c%zu", index); }
/* Of the first `count` columns. */
StrList column_aliases(Arena *a, size_t count);

/* hashes.c */

/* Leaves on each side only the rows that the other lacks. */
MUST_USE bool cancel_equal_rows(Differ *d, Err *err);
/* Leaves on each side only the rows whose key the other lacks, and gives the columns in which the
 * rest may differ. If it gives none, as when a key repeats, it has left the sides as they were. */
MUST_USE bool cancel_shared_keys(Differ *d, Places *differing, Err *err);
/* In a sample of our rows: how many keys were found on their side, and how many of those differ. */
MUST_USE bool glimpse_changes(Differ *d, int64_t *shared, int64_t *differing, Err *err);

/* pairs.c. Each of these counts what is left into `out`, and finds the examples. */

/* Every row is added or removed. */
MUST_USE bool count_unpaired(Differ *d, Err *err);
/* No key repeats, and rows with one key differ in no other `columns` than these. Examples of
 * changes come from one row in `sparseness`. This counts only the changed rows. */
MUST_USE bool count_changes(Differ *d, Places columns, int64_t sparseness, Err *err);
/* Keys may repeat, and no row is on both sides. */
MUST_USE bool count_by_key(Differ *d, Err *err);
