#include "web/query.h"

#include "base/err_json.h"
#include "os/fs.h"
#include "os/os.h"
#include "os/secret.h"
#include "os/watchdog.h"
#include "project/googlesql.h"

#include <stdatomic.h>

typedef struct {
    int64_t millis, memory;
} QueryLimits;

static bool read_limits(QueryLimits *limits, Err *err) {
    enum { LEAST_MEMORY = 300000000 };
    const char *time = os_env("TARN_QUERY_TIMEOUT"), *memory = os_env("TARN_QUERY_MEMORY");
    *limits = (QueryLimits){QUERY_SECONDS * INT64_C(1000),
                            MIN(QUERY_MEMORY, os_memory() / QUERY_MOST_AT_ONCE)};
    if (time && (!str_to_duration(time, &limits->millis) || !limits->millis))
        return fail(err, ERR_USAGE, "TARN_QUERY_TIMEOUT is not a time such as 30s");
    if (memory && (!str_to_size(memory, &limits->memory) || limits->memory < LEAST_MEMORY))
        return fail(err, ERR_USAGE, "TARN_QUERY_MEMORY is not a size of at least 300MB");
    return true;
}

static json_t *environment_json(const Environment *env) {
    if (!env) return json_null();
    return json_pack("{so so so sf}", "lake", json_from_text(env->lake), "schema_suffix",
                     json_from_text(env->schema_suffix), "table_prefix",
                     json_from_text(env->table_prefix), "sample_percent", env->sample_percent);
}

static json_t *job_json(Arena *a, const Asker *asker, const Query *query, QueryLimits limits) {
    const Project *project = asker->project;
    json_t *parameters = json_array();
    EACH (p, query->parameters)
        json_array_append_new(parameters,
                              json_pack("{ss so sb}", "name", p->name, "value",
                                        json_from_text(p->value), "is_date", p->is_date));
    int64_t rows = query->rows > 0 ? MIN(query->rows, QUERY_MOST_ROWS) : QUERY_ROWS;
    return json_pack("{so so so so so so so sI sI sI}", "grant", grant_to_json(a, asker->grant),
                     "secrets", json_from_texts(secret_names_in(a, query->sql.text)), "folder",
                     json_from_text(project->folder), "sql", json_from_text(query->sql.text),
                     "parameters", parameters, "env", environment_json(&project->env), "defer",
                     environment_json(project->defer), "rows", (json_int_t)rows, "memory",
                     (json_int_t)limits.memory, "millis", (json_int_t)limits.millis);
}

static bool too_large(Arena *a, QueryLimits limits, Err *err) {
    err_set(err, ERR_INPUT, "the query needs more than %s of memory", str_size(a, limits.memory));
    err_hint(err, "Do the heavy part in a model, or raise TARN_QUERY_MEMORY.");
    err->cause = CAUSE_NO_MEMORY;
    return false;
}

static bool too_slow(QueryLimits limits, Err *err) {
    err_set(err, ERR_INPUT, "the query took longer than %g s", (double)limits.millis / 1000);
    err_hint(err, "Do the heavy part in a model, or raise TARN_QUERY_TIMEOUT.");
    return false;
}

static bool pass_error_on(const json_t *failure, Err *err) {
    const json_t *error = json_object_get(failure, "error");
    const char *hint = json_get_text(error, "hint"), *detail = json_get_text(error, "detail");
    err_set(err, ERR_INPUT, "%s", json_get_text(error, "message"));
    if (hint) err_hint(err, "%s", hint);
    if (detail) err_detail(err, "%s", detail);
    err->line = json_get_int(error, "line");
    if (json_get_bool(failure, "no_table")) err->cause = CAUSE_NO_TABLE;
    return false;
}

static bool is_unwanted(const void *context) {
    const Asker *asker = context;
    return !grant_is_current(asker->grant) || (asker->has_left && asker->has_left(asker->client));
}

static bool check_wanted(const Asker *asker, Err *err) {
    return cancel_check(err) &&
           (!is_unwanted(asker) ||
            fail(err, ERR_CANCELLED, "the client has left, or its token has ended"));
}

static atomic_int running, waiting;

/* Few run at once, so that many tiles or readers cannot multiply the limit on memory. */
static bool take_slot(const Asker *asker, Err *err) {
    bool ok = waiting++ < QUERY_MOST_WAITING ||
              fail(err, ERR_CANCELLED, "%d queries are waiting already", QUERY_MOST_WAITING);
    while (ok && (ok = check_wanted(asker, err)) && running++ >= QUERY_MOST_AT_ONCE) {
        running--;
        os_sleep(10);
    }
    waiting--;
    return ok;
}

bool query_run_program(Arena *a, const Asker *asker, StrList argv, ProcessResult *out, Err *err) {
    QueryLimits limits;
    if (project_bigquery(asker->project))
        return fail(err, ERR_INPUT,
                    "dashboards and the page's queries are not supported on BigQuery");
    TRY(read_limits(&limits, err) && take_slot(asker, err));
    ProcessSpec spec = {
        .argv = argv, .timeout_ms = limits.millis, .is_unwanted = is_unwanted, .context = asker};
    bool ok = process_run(a, &spec, out, err);
    running--;
    return ok && check_wanted(asker, err) && (!out->timed_out || too_slow(limits, err));
}

bool query_run(Arena *a, const Asker *asker, const Query *query, json_t **out, Err *err) {
    double started = os_seconds();
    QueryLimits limits;
    const char *folder;
    TRY(read_limits(&limits, err) && fs_scratch_folder(a, NULL, &folder, err));
    const char *argv[] = {os_program(a), "sandbox", path_join(a, folder, "job.json")};
    json_t *job = json_keep(a, job_json(a, asker, query, limits));
    if (query->sql_client) json_object_set(job, "sql_client", query->sql_client);
    TRY(fs_write(argv[2], bytes_of(json_text(a, job)), err));

    ProcessResult child;
    TRY(query_run_program(a, asker, (StrList){argv, COUNT(argv)}, &child, err));
    if (child.status == WATCHDOG_STATUS) return too_large(a, limits, err);
    if (child.status) {
        err_set(err, ERR_ENGINE, "the query's process ended with status %d", child.status);
        err_detail(err, "%s", child.errors.data);
        return false;
    }
    TRY(json_parse(a, child.out, "the query's result", out, err));
    if (json_get_bool(*out, "out_of_memory")) return too_large(a, limits, err);
    if (json_object_get(*out, "error")) return pass_error_on(*out, err);
    json_object_set_new(*out, "seconds", json_real(os_seconds() - started));
    return true;
}

json_t *query_error_json(const Err *err) {
    json_t *json = error_to_json(err);
    json_redact(json);
    return json;
}

const char *query_type_kind(const Type *type) {
    if (type->kind >= TYPE_INT8 && type->kind <= TYPE_DECIMAL) return "number";
    if (type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMPTZ) return "time";
    return type->kind == TYPE_TEXT || type->kind == TYPE_BOOL ? "text" : "other";
}

json_t *query_column_json(Arena *a, const Field *column) {
    const Type *type = column->type;
    json_t *fields = type->kind == TYPE_STRUCT ? json_array() : NULL;
    if (fields)
        EACH (field, type->fields) json_array_append_new(fields, query_column_json(a, field));
    return json_pack("{so so ss so*}", "name", json_from_text(column->name), "type",
                     json_from_text(type_name(a, type)), "kind", query_type_kind(type), "fields",
                     fields);
}
