/* The threads that help with queries. DuckDB's own would work beside every thread that runs a
 * statement, however many do; these take only the cores that are spare. */
#include "db/pool.h"

#include "db/handles.h"
#include "os/cores.h"

#include <stdatomic.h>

typedef struct {
    duckdb_database database;
    Thread **threads;
    int count;
    Lock *lock; /* for what follows */
    duckdb_task_state shift;
    int allowed, working;
    bool closing;
} Pool;

static atomic_int running_statements;

void pool_work_starts(void) {
    running_statements++;
    cores_remind();
}

void pool_work_ends(void) { running_statements--; }

static void help(void *subject) {
    Pool *p = subject;
    lock_take(p->lock);
    while (!p->closing) {
        if (p->working >= p->allowed || duckdb_task_state_is_finished(p->shift)) {
            lock_wait(p->lock, -1);
            continue;
        }
        p->working++;
        duckdb_task_state shift = p->shift;
        lock_release(p->lock);
        duckdb_execute_tasks_state(shift);
        lock_take(p->lock);
        if (--p->working) continue;
        duckdb_destroy_task_state(shift);
        p->shift = duckdb_create_task_state(p->database);
        lock_wake_all(p->lock);
    }
    lock_release(p->lock);
}

/* DuckDB cannot wake one chosen thread, so all of them leave, and as many as are allowed return.
 * Each that leaves gives the process's free memory back to the system, only for it to be faulted in
 * again. So while there is nothing to work on, they sleep where they are. */
static void allow(void *subject, int spare) {
    Pool *p = subject;
    lock_take(p->lock);
    if (spare > p->allowed) lock_wake_all(p->lock);
    p->allowed = MAX(spare, 0);
    if (p->working > p->allowed && (running_statements || p->closing) &&
        !duckdb_task_state_is_finished(p->shift))
        duckdb_finish_execution(p->shift);
    lock_release(p->lock);
}

static void close_pool(void *subject) {
    Pool *p = subject;
    lock_take(p->lock);
    p->closing = true;
    lock_wake_all(p->lock);
    lock_release(p->lock);
    allow(p, 0);
    for (int i = 0; i < p->count; i++) thread_join(p->threads[i]);
    duckdb_destroy_task_state(p->shift);
}

void pool_start(Arena *a, duckdb_database database, int threads) {
    Pool *p = NEW(a, Pool);
    *p = (Pool){database, NEW_ARRAY(a, Thread *, threads), threads, lock_new(a),
                duckdb_create_task_state(database)};
    for (int i = 0; i < threads; i++) p->threads[i] = thread_start(a, help, p);
    arena_defer(a, close_pool, p);
    cores_watch(a, allow, p);
}
