/* The instance, its connections, and stopping them. */
#include "db/handles.h"

#include "base/map.h"
#include "db/int96.h"
#include "db/memo.h"
#include "db/python_literal.h"
#include "db/s3.h"
#include "os/cores.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/secret.h"
#include "os/thread.h"
#include "store/store.h"

#include <inttypes.h>
#include <uv.h>

/* What the program and its libraries take before any data. */
#define FIXED_MEMORY INT64_C(80000000)
#define MEMORY_PER_JOB INT64_C(400000000)
/* More than this makes no file better. */
#define WRITER_MEMORY_PER_THREAD INT64_C(96000000)
enum { CONNECTIONS_BEFORE_RENEWAL = 500 };

/* An instance that is being opened, and has nothing of tarn's yet. */
typedef struct {
    Arena *arena;   /* NULL if there is none */
    Thread *thread; /* NULL unless it was begun ahead */
    duckdb_config config;
    duckdb_database handle; /* NULL if it failed */
    char *problem;
} Opening;

struct Db {
    Arena *arena; /* the instance's */
    Limits limits;
    bool is_private;
    Lock *lock; /* for all that follows */
    Opening opening;
    duckdb_database handle;
    Arena *pool;
    Drains *drains;
    StandIns *stand_ins;
    Reach *reach;
    Catalogs *catalogs;
    S3Access s3;
    Conn *connections;
    Map memo;
    int64_t connected; /* how many connections the instance has had */
    Arena *watcher_arena;
    Thread *watcher;
    bool closing;
};

/* DuckDB opens a database file once among the instances of one cache. The system's file locks do
 * not tell one instance of a process from another. */
static struct {
    duckdb_instance_cache cache;
    Lock *lock;    /* for what follows */
    int working;   /* private instances that are open, and not waiting for a file */
    int64_t ended; /* private instances that have closed */
    bool process_ends;
    /* Open for good, with its pool asleep; noted here so that it is no leak. */
    struct {
        duckdb_database handle;
        Arena *pool;
    } left;
} instances;

void db_process_ends(void) { instances.process_ends = true; }

static void start_instances(void) {
    static Arena *arena;
    arena = arena_new();
    instances.cache = duckdb_create_instance_cache();
    instances.lock = lock_new(arena);
}

static void count_private(int change) {
    lock_take(instances.lock);
    instances.working += change;
    instances.ended += change < 0;
    lock_wake_all(instances.lock);
    lock_release(instances.lock);
}

/* Waits until a private instance has closed, beyond the `*ended` that the caller knows of. False if
 * none will, because all the others are waiting too. */
static bool wait_for_file(const Db *db, int64_t *ended) {
    lock_take(instances.lock);
    instances.working -= db->is_private;
    while (instances.ended == *ended && instances.working && !cancel_requested())
        lock_wait(instances.lock, 50);
    instances.working += db->is_private;
    bool has_ended = instances.ended != *ended;
    *ended = instances.ended;
    lock_release(instances.lock);
    return has_ended;
}

/* DuckDB cannot be interrupted from a signal handler, so a thread looks out for the request. */
static void watch_for_cancel(void *subject) {
    Db *db = subject;
    lock_take(db->lock);
    while (!db->closing) {
        for (Conn *c = db->connections; c && cancel_requested(); c = c->next)
            duckdb_interrupt(c->handle);
        lock_wait(db->lock, 50);
    }
    lock_release(db->lock);
}

static void open_instance(void *opening) {
    Opening *o = opening;
    duckdb_get_or_create_from_cache(instances.cache, NULL, &o->handle, o->config, &o->problem);
}

static bool finish_opening(Db *db, Err *err) {
    Opening *o = &db->opening;
    if (o->thread)
        thread_join(o->thread);
    else
        open_instance(o);
    db->handle = o->handle;
    bool ok = o->handle || db_fail((Sql){0}, o->problem, err);
    duckdb_free(o->problem);
    duckdb_destroy_config(&o->config);
    arena_free(o->arena);
    *o = (Opening){0};
    return ok;
}

static void close_instance(Db *db) {
    Err ignored;
    bool was_open = db->handle;
    bool is_bare = db->opening.arena ? finish_opening(db, &ignored)
                                     : was_open && !catalogs_had_any_sql(db->catalogs);
    bool is_left = is_bare && instances.process_ends && !instances.left.handle;
    if (is_left) {
        instances.left.handle = db->handle;
        instances.left.pool = db->pool;
    } else {
        arena_free(db->pool);
    }
    db->pool = NULL;
    arena_free(db->arena);
    if (is_left) return;
    duckdb_close(&db->handle);
    if (was_open && db->is_private) count_private(-1);
}

static void close_db(void *subject) {
    Db *db = subject;
    lock_take(db->lock);
    db->closing = true;
    lock_wake_all(db->lock);
    lock_release(db->lock);
    if (db->watcher) thread_join(db->watcher);
    close_instance(db);
}

static Db *make_db(Arena *a, Limits limits) {
    Db *db = NEW(a, Db);
    *db = (Db){arena_new(), limits, .lock = lock_new(a), .watcher_arena = arena_child(a)};
    arena_defer(a, close_db, db);
    return db;
}

Db *db_new(Arena *a, Limits limits) {
    if (limits.threads) cores_limit(limits.threads);
    if (!limits.threads) limits.threads = os_cpu_count();
    if (!limits.memory) limits.memory = os_memory() / 4 * 3;
    return make_db(a, limits);
}

Db *db_new_private(Arena *a, Db *shared) {
    Db *db = make_db(a, shared->limits);
    db->is_private = true;
    lock_take(shared->lock);
    db->s3.need = shared->s3.need;
    lock_release(shared->lock);
    return db;
}

void db_expect_s3(Db *db, const char *text) {
    if (store_notice_buckets(text)) db->s3.need = S3_NAMED;
}

void db_allow_s3(Db *db) { db->s3.need = MAX(db->s3.need, S3_POSSIBLE); }

Limits db_limits(const Db *db) { return db->limits; }

int db_jobs(const Db *db) {
    return (int)MAX(1, MIN(db->limits.threads, db->limits.memory / MEMORY_PER_JOB));
}

int64_t db_writer_memory(const Db *db) {
    int64_t share = (db->limits.memory - FIXED_MEMORY) / 3 / db_jobs(db);
    return MIN(share, WRITER_MEMORY_PER_THREAD * db->limits.threads);
}

const char *db_recall(Db *db, Arena *a, const char *key) {
    lock_take(db->lock);
    const char *text = str_copy(a, map_get(&db->memo, key));
    lock_release(db->lock);
    return text;
}

void db_remember(Db *db, const char *key, const char *text) {
    lock_take(db->lock);
    map_put(db->arena, &db->memo, str_copy(db->arena, key), str_copy(db->arena, text));
    lock_release(db->lock);
}

Db *conn_db(const Conn *c) { return c->db; }

bool conn_execute(Conn *c, Sql sql, Err *err) {
    return conn_need_catalog(c, err) && conn_run(c, sql, err);
}

bool conn_run(Conn *c, Sql sql, Err *err) {
    conn_forget_described(c);
    secret_lend(sql.text); /* a later statement may fail in a view or a macro that this one makes */
    for (int64_t ended = 0; !cancel_check(err) || !connection_execute(c->handle, sql, err);)
        TRY(err->cause == CAUSE_FILE_HELD && is_one_statement(sql) && wait_for_file(c->db, &ended));
    return true;
}

void text_function_register(duckdb_connection connection, const char *name, const char *alias,
                            duckdb_scalar_function_t body, void *context) {
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR),
                        result = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    if (alias) duckdb_logical_type_set_alias(result, alias);
    duckdb_scalar_function f = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(f, name);
    duckdb_scalar_function_add_parameter(f, text);
    duckdb_scalar_function_set_return_type(f, result);
    duckdb_scalar_function_set_special_handling(f);
    duckdb_scalar_function_set_function(f, body);
    if (context) duckdb_scalar_function_set_extra_info(f, context, NULL);
    duckdb_register_scalar_function(connection, f);
    duckdb_destroy_scalar_function(&f);
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_logical_type(&result);
}

void condition_register(duckdb_connection connection, Condition condition) {
    duckdb_logical_type types[] = {duckdb_create_logical_type(condition.first),
                                   duckdb_create_logical_type(DUCKDB_TYPE_ANY),
                                   duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN)};
    duckdb_scalar_function f = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(f, condition.name);
    duckdb_scalar_function_add_parameter(f, types[0]);
    if (condition.takes_more) duckdb_scalar_function_set_varargs(f, types[1]);
    duckdb_scalar_function_set_return_type(f, types[2]);
    duckdb_scalar_function_set_special_handling(f);
    duckdb_scalar_function_set_volatile(f);
    duckdb_scalar_function_set_extra_info(f, condition.context, NULL);
    duckdb_scalar_function_set_function(f, condition.body);
    duckdb_register_scalar_function(connection, f);
    duckdb_destroy_scalar_function(&f);
    for (size_t i = 0; i < COUNT(types); i++) duckdb_destroy_logical_type(&types[i]);
}

/* Every instance gives its spilled files the same names. */
static const char *spill_folder(Arena *a, const Db *db) {
    const char *name = db->is_private ? str_fmt(a, "duckdb-%s", random_uuid(a)) : "duckdb";
    bool spills = db->limits.scratch && !db->limits.never_spills;
    return spills ? path_join(a, db->limits.scratch, name) : "";
}

static void configure(Db *db) {
    Opening *o = &db->opening;
    Arena *a = o->arena = arena_new();
    int64_t memory = db->limits.memory - FIXED_MEMORY - db_writer_memory(db) * db_jobs(db);
    if (db->is_private) memory /= db_jobs(db);
    const char *const settings[][2] = {
        {"threads", str_fmt(a, "%d", db->limits.threads)},
        /* It starts none of its own, and those of pool.c can be called away within a task. */
        {"external_threads", str_fmt(a, "%d", db->limits.threads)},
        {"scheduler_process_partial", "true"},
        {"memory_limit", str_fmt(a, "%" PRId64 "B", memory)},
        {"temp_directory", ""}, /* until it is known */
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"allow_persistent_secrets", "false"},
        {"allow_unsigned_extensions", "true"}, /* until s3_start */
        /* It would keep a copy of every file read, up to the memory limit. */
        {"enable_external_file_cache", "false"},
        {"errors_as_json", "true"},
        /* In 1.5.1 the first fails on a scan with partition columns, and can lose a cast. The
         * second loses rows at random where a join's input has a GROUP BY, DISTINCT, EXCEPT or
         * LIMIT. Without the second, the third would read a whole file to give its first rows. */
        {"disabled_optimizers",
         "top_n_window_elimination,join_filter_pushdown,late_materialization"},
    };
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_instances);
    duckdb_create_config(&o->config);
    for (size_t i = 0; i < COUNT(settings); i++)
        duckdb_set_config(o->config, settings[i][0], settings[i][1]);
}

void db_open_ahead(Db *db) {
    lock_take(db->lock);
    Opening *o = &db->opening;
    if (db->limits.threads > 1 && !db->handle && !o->arena) {
        configure(db);
        o->thread = thread_start(o->arena, open_instance, o);
    }
    lock_release(db->lock);
}

static bool set_spill_folder(Db *db, duckdb_connection connection, Err *err) {
    Sql statement = sql_fmt(db->arena, "SET temp_directory = %L", spill_folder(db->arena, db));
    return connection_execute(connection, statement, err);
}

static bool start(Db *db, Err *err) {
    if (!db->opening.arena) configure(db);
    TRY(finish_opening(db, err));
    duckdb_connection first;
    duckdb_connect(db->handle, &first);
    bool ok = s3_start(&db->s3, first, err) && set_spill_folder(db, first, err) &&
              connection_execute(first, sql_trusted("SET GLOBAL TimeZone = 'UTC'"), err);
    db->catalogs = catalogs_new(db->arena);
    db->drains = drains_register(db->arena, first);
    python_literal_register(first);
    trim_register(first);
    int96_register(first);
    live_rows_register(first);
    mend_register(first);
    prefetch_register(first);
    builtins_register(first);
    db->stand_ins = stand_ins_register(db->arena, first);
    db->reach = reach_register(db->arena, first);
    if (!db->s3.loaded) reach_copy_to(db->arena, db->reach, db->limits.scratch);
    duckdb_disconnect(&first);
    if (!ok) {
        duckdb_close(&db->handle);
        return false;
    }
    if (db->is_private) count_private(1);
    if (!db->watcher) db->watcher = thread_start(db->watcher_arena, watch_for_cancel, db);
    pool_start(db->pool = arena_new(), db->handle, db->limits.threads - 1);
    return true;
}

/* With the lock, and no connection. */
static void forget_instance(Db *db) {
    close_instance(db);
    db->arena = arena_new();
    db->s3 = (S3Access){db->s3.need};
    db->connected = 0;
    db->memo = (Map){0};
}

bool db_renew(Db *db) {
    lock_take(db->lock);
    bool is_due = !db->connections && db->connected >= CONNECTIONS_BEFORE_RENEWAL;
    if (is_due) forget_instance(db);
    lock_release(db->lock);
    return is_due;
}

bool db_set_scratch(Db *db, const char *folder, Err *err) {
    db->limits.scratch = folder;
    if (!db->handle) return true;
    if (!db->s3.loaded) reach_copy_to(db->arena, db->reach, folder);
    duckdb_connection connection;
    duckdb_connect(db->handle, &connection);
    bool ok = set_spill_folder(db, connection, err);
    duckdb_disconnect(&connection);
    return ok;
}

static void disconnect(void *subject) {
    Conn *c = subject, **link = &c->db->connections;
    lock_take(c->db->lock);
    while (*link != c) link = &(*link)->next;
    *link = c->next;
    lock_release(c->db->lock);
    conn_forget_described(c);
    conn_leave_catalog(c);
    duckdb_disconnect(&c->handle);
}

bool db_connect(Db *db, Arena *a, Conn **out, Err *err) {
    Conn *c = *out = NEW(a, Conn);
    lock_take(db->lock);
    if (db->handle && !db->connections && s3_comes_too_late(&db->s3)) forget_instance(db);
    bool ok = db->handle || start(db, err);
    if (ok) {
        *c = (Conn){.db = db,
                    .next = db->connections,
                    .number = ++db->connected,
                    .arena = arena_child(a),
                    .catalogs = db->catalogs,
                    .drains = db->drains,
                    .stand_ins = db->stand_ins,
                    .reach = db->reach};
        duckdb_connect(db->handle, &c->handle);
        db->connections = c;
    }
    bool authorized = ok && s3_authorize(&db->s3, c->handle, err);
    lock_release(db->lock);
    TRY(ok);
    arena_defer(a, disconnect, c);
    return authorized && cancel_check(err);
}
