#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer each allocation is a block of its own, so that overruns are caught. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_UP_TO = 0 };
#else
enum { SHARED_UP_TO = 1024 };
#endif
enum { FIRST_CHUNK = 2048, LARGEST_CHUNK = 65536, ALIGNMENT = 16 };

typedef struct Block {
    struct Block *prev, *next;
} Block;

typedef struct Cleanup {
    void (*run)(void *);
    void *subject;
    struct Cleanup *next;
} Cleanup;

struct Arena {
    Block blocks; /* the head of a ring */
    char *free;
    size_t room, chunk_size;
    Cleanup *cleanups;
};

static void *present(void *memory) {
    if (memory) return memory;
    fputs("error: out of memory\n", stderr);
    abort();
}

static void *keep_block(Arena *a, Block *block) {
    *block = (Block){&a->blocks, a->blocks.next};
    block->next->prev = block;
    a->blocks.next = block;
    return block + 1;
}

Arena *arena_new(void) {
    Arena *a = present(calloc(1, sizeof *a));
    a->blocks = (Block){&a->blocks, &a->blocks};
    a->chunk_size = FIRST_CHUNK;
    return a;
}

void arena_free(Arena *a) {
    if (!a) return;
    while (a->cleanups) {
        Cleanup *cleanup = a->cleanups;
        a->cleanups = cleanup->next;
        cleanup->run(cleanup->subject);
    }
    for (Block *block = a->blocks.next, *next; block != &a->blocks; block = next) {
        next = block->next;
        free(block);
    }
    free(a);
}

static void free_child(void *child) { arena_free(child); }

Arena *arena_child(Arena *parent) {
    Arena *child = arena_new();
    arena_defer(parent, free_child, child);
    return child;
}

void arena_defer(Arena *a, void (*cleanup)(void *), void *subject) {
    Cleanup *entry = NEW(a, Cleanup);
    *entry = (Cleanup){cleanup, subject, a->cleanups};
    a->cleanups = entry;
}

void *arena_alloc(Arena *a, size_t size) {
    if (size > (size_t)-1 / 2) present(NULL);
    if (size + 1 > SHARED_UP_TO) return keep_block(a, present(calloc(1, sizeof(Block) + size)));
    size = (MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > a->room) {
        a->room = a->chunk_size;
        a->free = keep_block(a, present(calloc(1, sizeof(Block) + a->room)));
        a->chunk_size = MIN(a->chunk_size * 2, LARGEST_CHUNK);
    }
    a->free += size;
    a->room -= size;
    return a->free - size;
}

void *arena_copy(Arena *a, const void *from, size_t size) {
    void *copy = arena_alloc(a, size);
    return size ? memcpy(copy, from, size) : copy;
}

void *arena_resize(Arena *a, void *block, size_t size) {
    Block *old = block ? (Block *)block - 1 : NULL;
    if (old) {
        old->prev->next = old->next;
        old->next->prev = old->prev;
    }
    return keep_block(a, present(realloc(old, sizeof(Block) + size)));
}

void *list_grow(Arena *a, void *items, size_t len, size_t *cap, size_t item_size) {
    if (items && len < *cap) return items;
    *cap = MAX(len * 2, 4);
    void *grown = arena_alloc(a, *cap * item_size);
    return items ? memcpy(grown, items, len * item_size) : grown;
}
