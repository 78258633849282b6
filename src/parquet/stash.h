/* stash.h: records set aside in any number of piles, to be taken back a pile at a time, in order.
 * A fixed amount stays in memory. The rest goes to one scratch file, where each run of a pile's
 * records points to the run before it, so a pile takes the same memory however long it is.
 * One thread at a time, except for stash_read. */
#pragma once

#include "base/str.h"

typedef struct Stash Stash;

typedef struct {
    int64_t offset, size; /* in the scratch file; no run has size 0 */
} StashRun;

/* Zeroed, it is empty. It must not move while it holds anything. */
typedef struct {
    size_t rows;          /* in memory */
    uint32_t first, last; /* its pieces in memory, counted from 1 */
    StashRun spilled;     /* its last run in the file */
} Pile;

/* What a pile held. */
typedef struct {
    StashRun spilled;
    Buf rest;
} Taken;

Stash *stash_new(Arena *a, size_t memory, const char *scratch);
MUST_USE bool stash_add(Stash *s, Pile *pile, const Bytes *records, size_t count, Err *err);
static inline bool pile_is_empty(const Pile *pile) { return !pile->rows && !pile->spilled.size; }
/* Empties the pile. The result lives in `a`. */
Taken stash_take(Stash *s, Arena *a, Pile *pile);

/* Hands over the records, oldest first, many at a time. Any thread may call at any time. */
typedef bool (*RecordsFn)(void *context, Bytes records, Err *err);
MUST_USE bool stash_read(const Stash *s, Taken *taken, RecordsFn receive, void *context, Err *err);
