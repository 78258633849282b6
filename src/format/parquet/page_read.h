/* page_read.h: a page of any writer's, taken apart into its levels and values.
 * Each function returns false for damage, and for a kind of page or a codec that it does not know.
 */
#pragma once

#include "format/parquet/spec.h"
#include "format/parquet/unpack.h"

/* Where the footer says that a column chunk's pages are, which may be anywhere. */
typedef struct {
    int codec;
    int64_t values, start, size;
} ChunkPlace;

/* Reads a ColumnChunk. One whose pages are in another file leaves `in` broken. */
ChunkPlace chunk_place_read(ThriftIn *in);

/* No size or count is negative. */
typedef struct {
    int64_t kind, plain_size, stored_size, values, encoding;
    bool has_rle_repetitions, has_rle_definitions;
    int64_t repetition_bytes, definition_bytes; /* of a DATA_PAGE_V2, outside its compression */
    bool is_compressed, has_checksum;
    uint32_t checksum; /* of its stored bytes */
} PageHeader;

/* Takes it off the front of `from`. */
MUST_USE bool page_header_read(Bytes *from, PageHeader *out);

/* The levels are runs, and a dictionary's values are PLAIN. */
typedef struct {
    Bytes repetitions, definitions, values;
} Page;

static inline bool codec_is_known(int64_t codec) {
    return codec == CODEC_UNCOMPRESSED || codec == CODEC_SNAPPY || codec == CODEC_GZIPPED ||
           codec == CODEC_ZSTANDARD;
}

/* The parts lie in `body` or in `room`, which grows to the header's `plain_size`. If UNPACK_OVERRUN
 * bytes after `body` are readable, so are those after each part. */
MUST_USE bool page_open(const PageHeader *header, Bytes body, int codec, bool has_repetitions,
                        bool has_definitions, Buf *room, Page *out);

/* These take from the front of `from`: so many bytes; bytes with their length before them, which
 * `*out` includes; and the same without it. */
static inline bool take_bytes(Bytes *from, size_t len, Bytes *out) {
    TRY(len <= from->len);
    *out = (Bytes){from->data, len};
    *from = (Bytes){from->data + len, from->len - len};
    return true;
}

static inline bool take_counted(Bytes *from, Bytes *out) {
    uint32_t len;
    TRY(from->len >= sizeof len);
    memcpy(&len, from->data, sizeof len);
    return take_bytes(from, sizeof len + (size_t)len, out);
}

static inline bool take_runs(Bytes *from, Bytes *out) {
    return take_counted(from, out) && take_bytes(out, sizeof(uint32_t), &(Bytes){0});
}
