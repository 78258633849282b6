/* deletions.h: Delta's deletion vectors. Each is the set of a data file's rows that another tool
 * has deleted without writing the file again. Rows are numbered from 0. */
#pragma once

#include "store/relation.h"
#include "store/row_set.h"

/* From the `deletionVector` of an add or a remove; `*out` is NULL if it has none. */
MUST_USE bool deletions_from_json(Arena *a, const json_t *json, const Deletions **out, Err *err);

/* `*out` has the deleted rows of each of `files`, which are in the relation's folder, or NULL for
 * a file with none. A vector that is gone or differs from its checksum is ERR_DAMAGED. */
MUST_USE bool deletions_read(Arena *a, const Relation *r, DataFiles files, const RowSet ***out,
                             Err *err);
