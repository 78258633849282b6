#include "os/os.h"

#include "os/secret.h"
#include "os/system.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

int64_t os_now(void) {
    uv_timeval64_t now;
    uv_gettimeofday(&now);
    return now.tv_sec * 1000000 + now.tv_usec;
}

double os_seconds(void) { return (double)uv_hrtime() / 1e9; }

void os_sleep(int64_t millis) { uv_sleep((unsigned)MAX(millis, 0)); }

static int cpu_count;

static void count_cpus(void) { cpu_count = (int)uv_available_parallelism(); }

int os_cpu_count(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, count_cpus);
    return cpu_count;
}

int64_t os_memory(void) {
    uint64_t total = uv_get_total_memory(), limit = uv_get_constrained_memory();
    return (int64_t)(limit && limit < total ? limit : total);
}

const char *os_program(Arena *a) {
    char path[SYSTEM_PATH_BYTES];
    size_t size = sizeof path;
    return uv_exepath(path, &size) ? "tarn" : system_path_back(a, path);
}

/* The environment as it was at start. */
static Arena *environment_arena;
static StrList environment;

static int64_t started;

int64_t os_started(void) { return started; }

void os_init(void) {
    started = os_now();
    Arena *a = environment_arena = arena_new();
    uv_env_item_t *items;
    int count;
    if (uv_os_environ(&items, &count)) abort();
    for (int i = 0; i < count; i++)
        PUSH(a, &environment, str_fmt(a, "%s=%s", items[i].name, items[i].value));
    uv_os_free_environ(items, count);
    EACH (entry, environment) {
        if (!str_starts(*entry, "AWS_") && !str_starts(*entry, "DUCKDB_S3_")) continue;
        const char *name = str_slice(a, *entry, strcspn(*entry, "="));
        if (strstr(name, "SECRET") || str_ends(name, "TOKEN")) secret_add(name, os_env(name));
        system_unset(name);
    }
    system_init();
}

const char *os_env(const char *name) {
    size_t len = strlen(name);
    EACH (entry, environment)
        if (system_same_name(*entry, name, len) && (*entry)[len] == '=') return *entry + len + 1;
    return NULL;
}

char **os_environment(Arena *a, StrList extra) {
    StrList all = {0};
    EACH (entry, environment) {
        bool replaced = false;
        EACH (own, extra) replaced |= system_same_name(*own, *entry, strcspn(*entry, "=") + 1);
        if (!replaced) PUSH(a, &all, *entry);
    }
    EACH (own, extra) PUSH(a, &all, *own);
    PUSH(a, &all, NULL);
    return (char **)all.items;
}

static atomic_bool stopping;

void cancel_request(int signal_number) {
    if (atomic_exchange(&stopping, true)) _Exit(128 + signal_number);
}

void cancel_reset(void) { stopping = false; }

bool cancel_requested(void) { return stopping; }

bool cancel_check(Err *err) { return !stopping || fail(err, ERR_CANCELLED, "interrupted"); }

bool cancel_sleep(int64_t millis, Err *err) {
    enum { PIECE_MS = 50 };
    for (; millis > 0 && !cancel_requested(); millis -= PIECE_MS) os_sleep(MIN(millis, PIECE_MS));
    return cancel_check(err);
}
