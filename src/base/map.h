/* map.h: a hash map from text to pointers; zeroed, it is empty. Keys are borrowed, not copied. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *key;
    void *value;
} MapSlot;

typedef struct {
    MapSlot *slots;
    size_t len, cap;
} Map;

/* NULL if absent. */
void *map_get(const Map *map, const char *key);
void map_put(Arena *a, Map *map, const char *key, const void *value);
