/* contents.h: where a Parquet file of any writer's keeps its top-level columns, and which of them
 * column_reader.h can read. That is numbers, dates, timestamps in microseconds, texts and blobs,
 * stored as a batch holds them, in the usual encodings and codecs. */
#pragma once

#include "base/map.h"
#include "types/types.h"

/* Its bytes lie within the file. */
typedef struct {
    int64_t start, end;
    int codec;
} StoredChunk;

typedef struct {
    const Type *type; /* NULL if it cannot be read */
    bool is_optional;
    bool has_value;      /* the statistics say that it is not always null */
    double plain_bytes;  /* of its pages, before compression */
    StoredChunk *chunks; /* one per row group */
} FileColumn;

typedef struct {
    const char *path;
    size_t groups;
    int64_t *first_rows; /* of each row group; and then the number of rows */
    Map by_name;         /* of the names in lower case, which are distinct */
} Contents;

/* Of a local file. NULL if its footer is anything out of the ordinary, or cannot be had. */
const Contents *contents_read(Arena *a, const char *path);
/* By its name in any case, as DuckDB finds it. NULL if there is none. */
const FileColumn *contents_column(Arena *a, const Contents *contents, const char *name);
