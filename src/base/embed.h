/* embed.h: files built into the program by tarn_embed() in cmake/embed.cmake. */
#pragma once

#include "base/str.h"

/* A set is an array of these that ends with a NULL path. `end` points at a zero byte. */
typedef struct {
    const char *path, *start, *end;
} Embedded;

static inline Bytes embedded_bytes(const Embedded *file) {
    return (Bytes){file->start, (size_t)(file->end - file->start)};
}

/* NULL if the set has no such file. */
static inline const Embedded *embedded_find(const Embedded *set, const char *path) {
    while (set->path && !str_eq(set->path, path)) set++;
    return set->path ? set : NULL;
}
