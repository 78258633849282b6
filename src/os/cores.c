#include "os/cores.h"

#include "os/os.h"

#include <stdatomic.h>
#include <uv.h>

typedef struct Watcher {
    void (*tell)(void *context, int spare);
    void *context;
    struct Watcher *next;
} Watcher;

static struct {
    Arena *arena;
    Lock *lock; /* for what follows, and each Crew's `ended` */
    int limit, leaders, helpers;
    Watcher *watchers;
} cores;

/* One call of cores_for. */
typedef struct {
    size_t count;
    atomic_size_t next;
    TaskFn task;
    void *context;
    bool ended;
} Crew;

static _Thread_local Crew *helping;

static void start(void) {
    cores.arena = arena_new();
    cores.lock = lock_new(cores.arena);
    cores.limit = os_cpu_count();
}

static void take_lock(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start);
    lock_take(cores.lock);
}

static int spare(void) { return cores.limit - MAX(cores.leaders, 1) - cores.helpers; }

static void announce(void) {
    for (Watcher *w = cores.watchers; w; w = w->next) w->tell(w->context, spare());
    lock_wake_all(cores.lock);
}

static void add_leaders(int count) {
    take_lock();
    cores.leaders += count;
    announce();
    lock_release(cores.lock);
}

void cores_limit(int count) {
    take_lock();
    cores.limit = count;
    announce();
    lock_release(cores.lock);
}

void cores_remind(void) { add_leaders(0); }

void cores_enter(void) { add_leaders(1); }

void cores_leave(void) { add_leaders(-1); }

/* With the lock. */
static void wait_for_core(const Crew *crew) {
    while (spare() <= 0 && !crew->ended) lock_wait(cores.lock, -1);
    cores.helpers++;
    announce();
}

void cores_give_way(void) {
    if (!helping) return;
    take_lock();
    if (spare() < 0) {
        cores.helpers--;
        wait_for_core(helping);
    }
    lock_release(cores.lock);
}

bool cores_borrow(void) {
    take_lock();
    bool is_spare = spare() > 0;
    cores.helpers += is_spare;
    if (is_spare) announce();
    lock_release(cores.lock);
    return is_spare;
}

void cores_give_back(void) {
    take_lock();
    cores.helpers--;
    announce();
    lock_release(cores.lock);
}

static bool take_tasks(Crew *crew, int worker, Err *err) {
    for (size_t index; (index = crew->next++) < crew->count; cores_give_way()) {
        if (crew->task(crew->context, index, worker, err)) continue;
        crew->next = crew->count;
        return false;
    }
    return true;
}

static bool take_part(void *context, size_t index, int worker, Err *err) {
    (void)index;
    Crew *crew = context;
    if (worker) {
        take_lock();
        wait_for_core(helping = crew);
        lock_release(cores.lock);
    }
    bool ok = take_tasks(crew, worker, err);
    take_lock();
    crew->ended = true;
    cores.helpers -= worker > 0;
    if (worker) helping = NULL;
    announce();
    lock_release(cores.lock);
    return ok;
}

bool cores_for(size_t count, int threads, TaskFn task, void *context, Err *err) {
    Crew crew = {count, 0, task, context};
    return parallel_for(MIN(count, (size_t)threads), threads, take_part, &crew, err);
}

static void stop_watching(void *watcher) {
    take_lock();
    Watcher **link = &cores.watchers;
    while (*link != watcher) link = &(*link)->next;
    *link = (*link)->next;
    lock_release(cores.lock);
}

void cores_watch(Arena *a, void (*tell)(void *context, int spare), void *context) {
    Watcher *w = NEW(a, Watcher);
    take_lock();
    *w = (Watcher){tell, context, cores.watchers};
    cores.watchers = w;
    tell(context, spare());
    lock_release(cores.lock);
    arena_defer(a, stop_watching, w);
}
