/* row_set.h: a set of row numbers, read from a 64-bit Roaring bitmap in its portable form.
 * It never changes, so threads may share it. */
#pragma once

#include "base/str.h"

typedef struct RowSet RowSet;

/* Copies `bytes`. NULL unless they are a sound bitmap of `count` rows, all below `end`. */
const RowSet *row_set_read(Arena *a, Bytes bytes, int64_t count, int64_t end);
/* Sets `lacks[i]` to whether `rows[i]` is not in the set. Fastest if they ascend. */
void row_set_lacks(const RowSet *set, const int64_t *rows, size_t count, bool *lacks);
/* Writes up to `room` of the set's rows, ascending from `first`, and returns how many. */
size_t row_set_list(const RowSet *set, int64_t first, int64_t *rows, size_t room);
