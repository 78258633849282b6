/* pages.h: chooses a chunk's encoding and compression, and writes its pages. */
#pragma once

#include "format/parquet/chunk.h"
#include "format/parquet/stats.h"

/* With the format's own numbers. */
typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA = 5,
    ENCODING_DICTIONARY = 8,
} Encoding;
enum { PAGE_DATA = 0, PAGE_DICTIONARY = 2 };

/* What the footer says of a chunk. Offsets count from the start of its row group. */
typedef struct {
    int64_t start, data_start, end; /* a dictionary page lies between the first two */
    int64_t raw_size;               /* before compression */
    int64_t levels;
    int32_t coded_pages, other_pages;
    Encoding other_encoding;
    bool snappy;
    Bounds bounds;
    /* If `narrowable`, the bytes from `narrow_start` are the same values as an INT32 chunk. */
    bool narrowable;
    int64_t narrow_start, narrow_data_start;
    int64_t narrow_growth; /* what that adds to `raw_size` */
} ChunkInfo;

/* Settings and working memory, for one thread at a time. */
typedef struct {
    bool compress;        /* false for a scratch file, whose pages get no checksums either */
    bool keep_narrowable; /* lets a top-level BIGINT column be declared INT32 afterwards */
    Buf page, dictionary, packed, levels;
    Buf numbers; /* lent to a chunk whose own are halved */
} PageWriter;

PageWriter page_writer_new(Arena *a, bool compress, bool keep_narrowable);
/* Appends the pages to `out`, and leaves the chunk fit only to be cleared. The texts of
 * `info->bounds` live in `a`. */
MUST_USE bool pages_write(PageWriter *w, Arena *a, Chunk *c, Buf *out, ChunkInfo *info, Err *err);
