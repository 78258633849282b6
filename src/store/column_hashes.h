/* column_hashes.h: the hash of each column of a data file, so that a statement which reads a few
 * columns has to verify only those.
 *
 * The writer puts one line of JSON between the last row group and Parquet's footer, where readers
 * do not look. It maps each top-level column, in lower case, to [[offset, size, hash], ...]. That
 * line and the footer are the file's tail, whose own hash is in the log (upload_begin_tail). */
#pragma once

#include "base/json.h"

typedef struct ColumnHashes ColumnHashes;
ColumnHashes *column_hashes_new(Arena *a);
void column_hashes_add(ColumnHashes *hashes, const char *column, int64_t offset, Bytes bytes);
/* The line, with its end. */
void column_hashes_write(const ColumnHashes *hashes, Buf *out);

/* Whether a file with this DataFile.checksum has them. */
bool column_hashes_exist(const char *checksum);
/* Whether the tail and these columns of a local file of `size` bytes are as they were written. */
MUST_USE bool column_hashes_match(Arena *a, const char *path, int64_t size, const char *checksum,
                                  StrList columns, bool *out, Err *err);
