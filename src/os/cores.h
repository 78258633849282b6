/* cores.h: shares a number of cores among the threads of the process that compute.
 * A thread that leads a job has a core of its own and never waits for it, so whoever starts jobs
 * keeps them within the number. The cores left over go to helpers, which give way to the next job.
 * Threads that mostly wait, on a disk or the network, are not counted. */
#pragma once

#include "os/thread.h"

/* Until then, there are as many as the machine has. */
void cores_limit(int count);
/* Brackets the time that this thread leads a job. One leader is always allowed for. */
void cores_enter(void);
void cores_leave(void);

/* As parallel_for, but the threads beside the caller are helpers, and the error is that of any task
 * that failed. */
MUST_USE bool cores_for(size_t count, int threads, TaskFn task, void *context, Err *err);
/* For a long task of cores_for, between its pieces. A helper waits here while no core is spare, or
 * until the tasks have run out. */
void cores_give_way(void);

/* Takes a spare core, if there is one, for a helper that will soon be done. Any thread may give it
 * back. */
bool cores_borrow(void);
void cores_give_back(void);

/* For threads that take whatever cores are still left. `tell` gets their number now and at each
 * change, until `a` ends, and must not call the functions above. */
void cores_watch(Arena *a, void (*tell)(void *context, int spare), void *context);
/* Tells them all again. */
void cores_remind(void);
