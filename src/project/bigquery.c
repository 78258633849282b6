#include "project/bigquery.h"

#include "os/fs.h"
#include "os/http.h"

/* LIMIT does not lower what a view reads, and nobody expects a sample to cost much. */
#define DEFAULT_SAMPLE_CAP INT64_C(10000000000)

enum { DEFAULT_RETRY_MS = 300000, DEFAULT_SAMPLE_ROWS = 10000 };

const YamlKey BIGQUERY_KEYS[] = {
    {"project", KEY_TEXT, "the project that runs and pays for jobs (default: defaultProject)"},
    {"location", KEY_TEXT, "where jobs run and datasets are made (default: defaultLocation)"},
    {"maximumBytesBilled", KEY_TEXT, "fail a job that would be billed for more, such as 500GB"},
    {"sampleRows", KEY_COUNT, "how many rows of a table \"defer\" fetches (default: 10000)"},
    {"tokenCommand", KEY_TEXTS, "a program, with its arguments, that prints an access token"},
    {"retryFor", KEY_DURATION, "how long to keep trying a request that fails (default: 5m)"},
    {"endpoint", KEY_TEXT, "the API's address (default: https://bigquery.googleapis.com)"},
    {"tokenEndpoint", KEY_TEXT, "where credentials are exchanged for a token (default: their own)"},
    {0},
};

/* Tokens and keys are sent there. */
static bool check_address(Arena *a, const Yaml *node, Err *err) {
    UrlAddress address;
    if (!node || (url_address(a, node->text, &address) &&
                  (str_starts(node->text, "https://") ||
                   str_among(address.host, "127.0.0.1 ::1 localhost"))))
        return true;
    return yaml_fail(node, err, "\"%s\" must start with https://, unless it is on this machine",
                     node->key);
}

static bool read_cap(const Yaml *node, int64_t *bytes, Err *err) {
    if (!node || ((str_to_int(node->text, bytes) || str_to_size(node->text, bytes)) && *bytes > 0))
        return true;
    return yaml_fail(node, err, "\"%s\" must be a size such as 500GB, not \"%s\"", node->key,
                     node->text);
}

/* `at` is what asks for BigQuery. */
static bool read_settings(Loader *l, const Yaml *settings, const Yaml *dataform, const Yaml *at,
                          BigQuerySettings *s, Err *err) {
    Arena *a = l->arena;
    const GoogleProject *google = l->google;
    const Yaml *map = yaml_get(settings, "bigquery");
    *s = (BigQuerySettings){
        .project = yaml_text(map, "project", google->home),
        .location = yaml_text(map, "location", yaml_text(dataform, "defaultLocation", NULL)),
        .endpoint = yaml_text(map, "endpoint", "https://bigquery.googleapis.com"),
        .token_endpoint = yaml_text(map, "tokenEndpoint", NULL),
        .reservation = yaml_text(dataform, "defaultReservation", NULL),
        .token_command = yaml_texts(a, map, "tokenCommand"),
        .retry_ms = yaml_millis(map, "retryFor", DEFAULT_RETRY_MS),
        .sample_rows = yaml_count(map, "sampleRows", DEFAULT_SAMPLE_ROWS)};
    if (str_ends(s->endpoint, "/"))
        s->endpoint = str_slice(a, s->endpoint, strlen(s->endpoint) - 1);
    s->source_project = !google->home    ? s->project
                        : google->suffix ? str_fmt(a, "%s_%s", google->home, google->suffix)
                                         : google->home;
    if (!s->project || !s->location)
        return yaml_fail(at, err, "engine \"bigquery\" needs \"%s\" under \"bigquery\"",
                         s->project ? "location" : "project");
    return read_cap(yaml_get(map, "maximumBytesBilled"), &s->most_bytes, err) &&
           check_address(a, yaml_get(map, "endpoint"), err) &&
           check_address(a, yaml_get(map, "tokenEndpoint"), err);
}

bool bigquery_settings_read(Loader *l, const Yaml *settings, const Yaml *dataform, Err *err) {
    const Yaml *engine = yaml_get(settings, "engine");
    BigQuerySettings *s = NEW(l->arena, BigQuerySettings);
    l->google->bigquery = s;
    l->stand_ins = NULL; /* the real routines are there */
    if (l->options->seen_from)
        return yaml_fail(engine, err,
                         "reading an environment on BigQuery from another is not supported");
    const Yaml *local = yaml_get(settings, yaml_get(settings, "defer") ? "defer" : "sample");
    if (local) return yaml_fail(local, err, "\"%s\" is not supported on BigQuery", local->key);
    return read_settings(l, settings, dataform, engine, s, err);
}

bool bigquery_defer(Loader *l, const Yaml *settings, const Yaml *dataform, const Yaml *at,
                    const Environment *other, Err *err) {
    Arena *a = l->arena;
    Project *p = l->project;
    if (!l->google)
        return yaml_fail(at, err,
                         "deferring to an environment on BigQuery needs \"dialect: googlesql\"");
    BigQuerySettings *s = NEW(a, BigQuerySettings);
    TRY(read_settings(l, settings, dataform, at, s, err));
    s->env = *other;
    if (!s->most_bytes) s->most_bytes = DEFAULT_SAMPLE_CAP;
    l->google->deferred = s;
    const char *folder = str_fmt(a, ".tarn/samples/%s/%s", percent_encode(a, p->env.name, ""),
                                 percent_encode(a, other->name, ""));
    Environment samples = {other->name, path_join(a, p->folder, folder), .vars = other->vars};
    p->defer = arena_copy(a, &samples, sizeof samples);
    return true;
}

void bigquery_sort_sources(Loader *l, const json_t *reply) {
    StrList left_out = {0};
    size_t kept = 0;
    for (size_t i = 0; i < l->actions.len; i++) {
        Action *source = l->actions.items[i];
        source->is_stand_in = json_is_true(json_array_get(json_object_get(reply, "standIns"), i));
        if (source->is_stand_in && project_bigquery(l->project))
            PUSH(l->arena, &left_out, source->file);
        else
            l->actions.items[kept++] = source;
    }
    l->actions.len = kept;
    if (left_out.len)
        PUSH(l->arena, &l->project->notices,
             str_fmt(l->arena, "a sample of a declared table is not loaded into BigQuery: %s",
                     strs_join(l->arena, left_out, ", ")));
}

static bool check_source(Loader *l, const Action *source, Err *err) {
    const char *what = source->source->is_stream        ? "is a stream"
                       : source->engine == ENGINE_SPARK ? "runs on Spark"
                                                        : NULL;
    EACH (dep, source->deps)
        if (!(*dep)->source) what = str_fmt(l->arena, "reads \"%s\"", (*dep)->label);
    return !what || action_fail(source, err, "source \"%s\" %s, which is not supported on BigQuery",
                                source->label, what);
}

/* A sample that was taken for a real shard would add its rows to those of the others. */
static bool check_wildcards(Loader *l, const Action *reader, Err *err) {
    TableNames tables = action_tables(l->arena, l->project, reader);
    EACH (table, tables)
        EACH (dep, reader->deps) {
            const Action *source = *dep;
            if (!source->source || source->disabled || !str_ends(table->name, "*") ||
                !googlesql_matches(*table, source->name))
                continue;
            (void)action_fail(
                source, err,
                "source \"%s\" is part of wildcard table \"%s\", which is not supported on BigQuery",
                source->label, name_text(l->arena, *table));
            err_hint(err, "If it is a sample, declare the wildcard table.");
            return false;
        }
    return true;
}

bool bigquery_check_sources(Loader *l, Err *err) {
    EACH (item, l->actions)
        TRY((*item)->disabled || ((*item)->source ? check_source : check_wildcards)(l, *item, err));
    return true;
}

static const char *find_unsupported(Arena *a, const json_t *compiled, const json_t *details,
                                    const Action *action) {
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(details, "tarn"), key, value)
        if (!str_among(key, "checks sampleBy maintain"))
            return str_fmt(a, "\"%s\" under \"tarn\"", key);
    if (json_array_size(json_object_get(details, "feeds")))
        return "newRows() or changedPartitions()";
    if (json_object_get(json_object_get(compiled, "bigquery"), "tableFormat")) return "\"iceberg\"";
    if (json_object_get(compiled, "jitCode")) return "\"jitCode\"";
    EACH (check, action->checks) {
        if (check->on_fail == ON_FAIL_QUARANTINE) return "a quarantine";
        if (check->kind == CHECK_FRESH) return "the check \"fresh\"";
        if (check->kind == CHECK_COLUMNS) return "the check \"columns\"";
        if (check->kind == CHECK_REFERENCES) return "the check \"references\"";
        if (action->kind == ACTION_OPERATION) return "a check of an operation";
    }
    return NULL;
}

bool bigquery_action_read(Loader *l, const json_t *compiled, const json_t *details, Action *action,
                          Err *err) {
    const char *what = find_unsupported(l->arena, compiled, details, action);
    if (action->google) action->google->compiled = compiled;
    return !what || action->disabled ||
           action_fail(action, err, "%s \"%s\" has %s, which is not supported on BigQuery",
                       action_kind_name(action->kind), action->label, what);
}
