/* pool.h: tells the threads that help with queries (pool.c) when there may be work for them. */
#pragma once

/* These bracket the time that a statement runs, in any instance. Any thread may call. */
void pool_work_starts(void);
void pool_work_ends(void);
