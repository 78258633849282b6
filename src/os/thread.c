#include "os/thread.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

struct Lock {
    uv_mutex_t mutex;
    uv_cond_t condition;
};

static void must(int result) {
    if (result == 0) return;
    fprintf(stderr, "error: could not start a thread: %s\n", uv_strerror(result));
    abort();
}

static void destroy_lock(void *subject) {
    Lock *lock = subject;
    uv_cond_destroy(&lock->condition);
    uv_mutex_destroy(&lock->mutex);
}

Lock *lock_new(Arena *a) {
    Lock *lock = NEW(a, Lock);
    must(uv_mutex_init(&lock->mutex));
    must(uv_cond_init(&lock->condition));
    arena_defer(a, destroy_lock, lock);
    return lock;
}

void lock_take(Lock *lock) { uv_mutex_lock(&lock->mutex); }

void lock_release(Lock *lock) { uv_mutex_unlock(&lock->mutex); }

void lock_wait(Lock *lock, int64_t millis) {
    if (millis < 0)
        uv_cond_wait(&lock->condition, &lock->mutex);
    else
        uv_cond_timedwait(&lock->condition, &lock->mutex, (uint64_t)millis * 1000000);
}

void lock_wake_all(Lock *lock) { uv_cond_broadcast(&lock->condition); }

/* Making and ending a thread of the system costs more than many of the bodies that run on one. So
 * it stays for a while after its body, and takes the next. */
enum { STANDBY_MS = 200 };

typedef struct Host {
    Thread *guest; /* NULL while it stands by */
    uv_cond_t has_guest;
    struct Host *next;
} Host;

struct Thread {
    void (*body)(void *);
    void *context;
    uv_cond_t has_ended;
    bool is_running;
};

static struct {
    uv_mutex_t mutex; /* for every Host and Thread */
    Host *standing_by;
} hosts;

static void start_hosts(void) { must(uv_mutex_init(&hosts.mutex)); }

/* With the mutex. False if no guest came. */
static bool stand_by(Host *h) {
    h->next = hosts.standing_by;
    hosts.standing_by = h;
    h->guest = NULL;
    uv_cond_timedwait(&h->has_guest, &hosts.mutex, STANDBY_MS * UINT64_C(1000000));
    if (h->guest) return true;
    Host **link = &hosts.standing_by;
    while (*link != h) link = &(*link)->next;
    *link = h->next;
    return false;
}

static void *host(void *first) {
    Host h = {first};
    thread_adopt();
    must(uv_cond_init(&h.has_guest));
    for (bool has_guest = true; has_guest;) {
        h.guest->body(h.guest->context);
        uv_mutex_lock(&hosts.mutex);
        h.guest->is_running = false;
        uv_cond_signal(&h.guest->has_ended);
        has_guest = stand_by(&h);
        uv_mutex_unlock(&hosts.mutex);
    }
    uv_cond_destroy(&h.has_guest);
    return NULL;
}

static void add_host(Thread *first) {
    enum { STACK_BYTES = 8 << 20 }; /* what DuckDB's and QuickJS's limits on nesting count on */
    pthread_attr_t attributes;
    pthread_t handle;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    must(pthread_create(&handle, &attributes, host, first) ? UV_EAGAIN : 0);
    pthread_attr_destroy(&attributes);
}

Thread *thread_start(Arena *a, void (*body)(void *), void *context) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_hosts);
    Thread *thread = NEW(a, Thread);
    *thread = (Thread){body, context, .is_running = true};
    must(uv_cond_init(&thread->has_ended));
    uv_mutex_lock(&hosts.mutex);
    Host *h = hosts.standing_by;
    if (h) {
        hosts.standing_by = h->next;
        h->guest = thread;
        uv_cond_signal(&h->has_guest);
    }
    uv_mutex_unlock(&hosts.mutex);
    if (!h) add_host(thread);
    return thread;
}

void thread_join(Thread *thread) {
    uv_mutex_lock(&hosts.mutex);
    while (thread->is_running) uv_cond_wait(&thread->has_ended, &hosts.mutex);
    uv_mutex_unlock(&hosts.mutex);
    uv_cond_destroy(&thread->has_ended);
}

typedef struct {
    Lock *lock;
    size_t next, count, failed; /* `failed` is SIZE_MAX until a task fails */
    TaskFn task;
    void *context;
    Err *err;
} Tasks;

typedef struct {
    Tasks *tasks;
    int number;
    Thread *thread;
} Worker;

static void work(void *subject) {
    Worker *worker = subject;
    Tasks *t = worker->tasks;
    lock_take(t->lock);
    while (t->next < t->count && t->failed == SIZE_MAX) {
        size_t index = t->next++;
        lock_release(t->lock);
        Err err;
        bool ok = t->task(t->context, index, worker->number, &err);
        lock_take(t->lock);
        if (ok) continue;
        /* A task that was only told to give up says less than the failure that caused that. */
        bool first = t->failed == SIZE_MAX, gave_up = err.kind == ERR_CANCELLED;
        if (first || (!gave_up && (index < t->failed || t->err->kind == ERR_CANCELLED))) {
            t->failed = index;
            *t->err = err;
        }
    }
    lock_release(t->lock);
}

bool parallel_for(size_t count, int threads, TaskFn task, void *context, Err *err) {
    Arena *a = arena_new();
    Tasks tasks = {lock_new(a), 0, count, SIZE_MAX, task, context, err};
    int used = (int)MAX(1, MIN(count, (size_t)threads));
    Worker *workers = NEW_ARRAY(a, Worker, used);
    for (int i = 0; i < used; i++) workers[i] = (Worker){&tasks, i};
    for (int i = 1; i < used; i++) workers[i].thread = thread_start(a, work, &workers[i]);
    work(&workers[0]);
    for (int i = 1; i < used; i++) thread_join(workers[i].thread);
    arena_free(a);
    return tasks.failed == SIZE_MAX;
}
