#include "base/map.h"

#include <string.h>
#include <xxhash.h>

static MapSlot *slot_for(const Map *map, const char *key) {
    size_t at = XXH3_64bits(key, strlen(key)) & (map->cap - 1);
    while (map->slots[at].key && strcmp(map->slots[at].key, key) != 0)
        at = (at + 1) & (map->cap - 1);
    return &map->slots[at];
}

void *map_get(const Map *map, const char *key) {
    return map->cap ? slot_for(map, key)->value : NULL;
}

void map_put(Arena *a, Map *map, const char *key, const void *value) {
    if (map->len * 2 >= map->cap) {
        Map old = *map;
        map->cap = MAX(old.cap * 2, 16);
        map->slots = NEW_ARRAY(a, MapSlot, map->cap);
        for (size_t i = 0; i < old.cap; i++)
            if (old.slots[i].key) *slot_for(map, old.slots[i].key) = old.slots[i];
    }
    MapSlot *slot = slot_for(map, key);
    map->len += !slot->key;
    *slot = (MapSlot){key, (void *)value};
}
