/* checksums.h: tests the pages of any writer's file, which DuckDB never does. A page may have a
 * CRC-32 in its header, as Spark's and tarn's have, or inside its gzip. Where it has neither, or
 * the file cannot be followed, nothing is found here. */
#pragma once

#include "base/str.h"

/* Takes whole pages of a column chunk off the front of `pages`. False at one that is damaged.
 * `room` is working memory. */
MUST_USE bool pages_pass_checksums(Bytes *pages, int codec, Buf *room);

/* For a local file, whose footer has `metadata`. Damage is an ERR_INPUT that gives its place. */
MUST_USE bool file_pass_checksums(const char *path, Bytes metadata, int threads, Err *err);
