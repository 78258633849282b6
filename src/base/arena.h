/* arena.h: memory and handles that end together, so that any line may return.
 * One thread at a time per arena. Running out of memory aborts the process. */
#pragma once

#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);
/* Runs the cleanups, newest first, and then frees the memory. */
void arena_free(Arena *a);
/* A new arena that is freed with `parent`, and may be used by another thread meanwhile. */
Arena *arena_child(Arena *parent);
void arena_defer(Arena *a, void (*cleanup)(void *), void *subject);

/* Zeroed and aligned to 16 bytes; never NULL, even for size 0. */
void *arena_alloc(Arena *a, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *a, const void *from, size_t size) __attribute__((returns_nonnull));
/* Like realloc, for a block that this function made (or NULL). New bytes are not zeroed. */
void *arena_resize(Arena *a, void *block, size_t size) __attribute__((returns_nonnull));

#define NEW(a, Type) ((Type *)arena_alloc(a, sizeof(Type)))
#define NEW_ARRAY(a, Type, n) ((Type *)arena_alloc(a, sizeof(Type) * (size_t)(n)))
#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))

/* A growing array; zeroed, it is empty. Growth copies, so an earlier copy of the list stays
 * readable, but only one of two copies may be pushed to. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t len, cap;                                                                           \
    }
void *list_grow(Arena *a, void *items, size_t len, size_t *cap, size_t item_size)
    __attribute__((returns_nonnull));
#define PUSH(a, list, ...)                                                                         \
    do {                                                                                           \
        __typeof__(list) list_ = (list);                                                           \
        __typeof__(*list_->items) item_ = __VA_ARGS__;                                             \
        list_->items = list_grow(a, list_->items, list_->len, &list_->cap, sizeof item_);          \
        list_->items[list_->len++] = item_;                                                        \
    } while (0)
/* Points `it` at each item in turn. */
#define EACH(it, list)                                                                             \
    for (__typeof__(&*(list).items) it = (list).items; it && it < (list).items + (list).len; it++)
