/* thread.h: threads and locks. Failing to make one aborts the process. */
#pragma once

#include "base/arena.h"
#include "base/err.h"

/* A mutex with one condition to wait on. It lives as long as its arena. */
typedef struct Lock Lock;
Lock *lock_new(Arena *a);
void lock_take(Lock *lock);
void lock_release(Lock *lock);
/* Releases the lock until woken, or for `millis` if that is not negative. May wake early. */
void lock_wait(Lock *lock, int64_t millis);
void lock_wake_all(Lock *lock);

/* Join each exactly once. One thread of the system may run several in turn, so what is local to a
 * thread can outlast its body. */
typedef struct Thread Thread;
Thread *thread_start(Arena *a, void (*body)(void *), void *context);
void thread_join(Thread *thread);
/* Call it on a thread that a library has started, before tarn computes there. It gives long double
 * its 64 bits, as the main thread and those of thread_start have them. */
void thread_adopt(void);

/* Calls `task` for each index below `count`, started in order, on up to `threads` threads of which
 * the caller is one; `worker` is below `threads`. After a failure no more are started, and the
 * error reported is that of the lowest index. */
typedef bool (*TaskFn)(void *context, size_t index, int worker, Err *err);
MUST_USE bool parallel_for(size_t count, int threads, TaskFn task, void *context, Err *err);
