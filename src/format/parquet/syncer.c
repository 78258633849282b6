#include "format/parquet/syncer.h"

#include "os/thread.h"

enum { MOST_THREADS = 16, MOST_QUEUED = 64 };

typedef struct Job {
    Upload *upload;
    Arena *owner;
    const char **checksum;
    struct Job *next;
} Job;

struct Syncer {
    Arena *arena;
    Lock *lock;
    Lock *turn; /* held by the one idle thread that a new job wakes; the others wait for this */
    Thread *threads[MOST_THREADS];
    size_t thread_count, unfinished;
    Job *queue;
    bool stopping, failed;
    Err failure;
};

/* False once there will be no more. */
static bool take_job(Syncer *s, Job *out, bool *wanted) {
    lock_take(s->turn);
    lock_take(s->lock);
    while (!s->queue && !s->stopping) lock_wait(s->lock, -1);
    bool found = s->queue;
    if (found) {
        *out = *s->queue;
        s->queue = out->next;
    }
    *wanted = !s->stopping && !s->failed;
    lock_release(s->lock);
    lock_release(s->turn);
    return found;
}

static void work(void *subject) {
    Syncer *s = subject;
    Job job;
    for (bool wanted; take_job(s, &job, &wanted);) {
        Err err;
        bool ok = !wanted || upload_finish(job.upload, &err);
        lock_take(s->lock);
        if (ok && wanted) *job.checksum = upload_checksum(s->arena, job.upload);
        lock_release(s->lock);
        arena_free(job.owner);
        lock_take(s->lock);
        if (!ok && !s->failed) s->failure = err;
        s->failed |= !ok;
        s->unfinished--;
        if (!s->unfinished || s->unfinished == MOST_QUEUED) lock_wake_all(s->lock);
        lock_release(s->lock);
    }
}

static void stop(void *subject) {
    Syncer *s = subject;
    lock_take(s->lock);
    s->stopping = true;
    lock_wake_all(s->lock);
    lock_release(s->lock);
    for (size_t i = 0; i < s->thread_count; i++) thread_join(s->threads[i]);
}

Syncer *syncer_new(Arena *a) {
    Syncer *s = NEW(a, Syncer);
    *s = (Syncer){arena_child(a), lock_new(a), lock_new(a)};
    arena_defer(a, stop, s);
    return s;
}

static bool wait_until(Syncer *s, size_t unfinished, Err *err) {
    lock_take(s->lock);
    while (s->unfinished > unfinished) lock_wait(s->lock, -1);
    bool ok = !s->failed;
    if (!ok) *err = s->failure;
    lock_release(s->lock);
    return ok;
}

bool syncer_add(Syncer *s, Upload *upload, Arena *owner, const char **checksum, Err *err) {
    Job *job = NEW(owner, Job);
    lock_take(s->lock);
    *job = (Job){upload, owner, checksum, s->queue};
    s->queue = job;
    if (++s->unfinished > s->thread_count && s->thread_count < MOST_THREADS)
        s->threads[s->thread_count++] = thread_start(s->arena, work, s);
    lock_wake_all(s->lock);
    lock_release(s->lock);
    return wait_until(s, MOST_QUEUED, err);
}

bool syncer_wait(Syncer *s, Err *err) { return wait_until(s, 0, err); }
