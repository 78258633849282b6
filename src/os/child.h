/* child.h: a child program that runs beside this one, in a process group of its own.
 * (1) It never outlives the thread that started it, even if this process is killed.
 * (2) Whatever it started and left behind is killed when it ends. One thread at a time.
 * On Windows, (1) holds for the process and not the thread. SIGTERM there is a request that tarn
 * hears, and Ctrl-Break for other programs; those are killed with this process in any case. */
#pragma once

#include "base/str.h"

typedef struct Child Child;

typedef struct {
    StrList argv;                /* argv[0] is a path */
    StrList env;                 /* NAME=VALUE, on top of this process's */
    const char *output, *errors; /* files to append to; NULL discards */
    bool may_finish;             /* if this process dies, it gets SIGTERM and not SIGKILL */
    const char *folder;          /* to run in; NULL: this process's */
} ChildSpec;

/* Freeing `a` kills it. */
MUST_USE bool child_start(Arena *a, const ChildSpec *spec, Child **out, Err *err);
/* Does not wait. `*status` is 128 + N if it was killed by signal N. */
bool child_has_ended(Child *child, int *status);
/* Sends SIGTERM, once. child_has_ended sends SIGKILL when `grace_ms` have passed. */
void child_stop(Child *child, int64_t grace_ms);
/* Empties the file of its errors, to which it goes on writing. */
MUST_USE bool child_clear_errors(Child *child, Err *err);
