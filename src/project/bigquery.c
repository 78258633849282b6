#include "project/bigquery.h"

#include "os/http.h"

enum { DEFAULT_RETRY_MS = 300000 };

const YamlKey BIGQUERY_KEYS[] = {
    {"project", KEY_TEXT, "the project that runs and pays for jobs (default: defaultProject)"},
    {"location", KEY_TEXT, "where jobs run and datasets are made (default: defaultLocation)"},
    {"maximumBytesBilled", KEY_TEXT, "fail a job that would be billed for more, such as 500GB"},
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

bool bigquery_settings_read(Loader *l, const Yaml *settings, const Yaml *dataform, Err *err) {
    Arena *a = l->arena;
    const Yaml *map = yaml_get(settings, "bigquery"), *engine = yaml_get(settings, "engine");
    BigQuerySettings *s = NEW(a, BigQuerySettings);
    *s = (BigQuerySettings){
        .project = yaml_text(map, "project", l->google->home),
        .location = yaml_text(map, "location", yaml_text(dataform, "defaultLocation", NULL)),
        .endpoint = yaml_text(map, "endpoint", "https://bigquery.googleapis.com"),
        .token_endpoint = yaml_text(map, "tokenEndpoint", NULL),
        .reservation = yaml_text(dataform, "defaultReservation", NULL),
        .token_command = yaml_texts(a, map, "tokenCommand"),
        .retry_ms = yaml_millis(map, "retryFor", DEFAULT_RETRY_MS)};
    if (str_ends(s->endpoint, "/"))
        s->endpoint = str_slice(a, s->endpoint, strlen(s->endpoint) - 1);
    l->google->bigquery = s;
    l->stand_ins = NULL; /* the real routines are there */
    if (l->options->seen_from)
        return yaml_fail(engine, err,
                         "reading an environment on BigQuery from another is not supported");
    if (!s->project || !s->location)
        return yaml_fail(engine, err, "engine \"bigquery\" needs \"%s\" under \"bigquery\"",
                         s->project ? "location" : "project");
    const Yaml *local = yaml_get(settings, yaml_get(settings, "defer") ? "defer" : "sample");
    if (local) return yaml_fail(local, err, "\"%s\" is not supported on BigQuery", local->key);
    return read_cap(yaml_get(map, "maximumBytesBilled"), &s->most_bytes, err) &&
           check_address(a, yaml_get(map, "endpoint"), err) &&
           check_address(a, yaml_get(map, "tokenEndpoint"), err);
}

bool bigquery_compile(Loader *l, Compilation *found, json_t **reply, Err *err) {
    static const char NOTICE[] =
        "loading sources is not supported on BigQuery, where each declaration means the table that is there";
    StrList sources = {0};
    TRY(tree_list(l->tree, "sources", &sources, err));
    if (sources.len) PUSH(l->arena, &l->project->notices, NOTICE);
    if (dataform_compile(l, found, reply, err)) return true;
    if (sources.len && !*err->detail) err_detail(err, "%s", NOTICE);
    return false;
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
