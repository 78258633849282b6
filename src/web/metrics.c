/* Health, status, and metrics in Prometheus's text format. The history forgets old runs, so what is
 * counted from it is a gauge. */
#include "web/api.h"

#include "base/calendar.h"
#include "lake/history.h"
#include "os/secret.h"
#include "serve/scheduler.h"
#include "web/states.h"

static void declare(Buf *out, const char *name, const char *type, const char *help) {
    buf_fmt(out, "# HELP tarn_%s %s\n# TYPE tarn_%s %s\n", name, help, name, type);
}

/* Each label takes its value from the member of `row` that `keys` names in the same place. */
static void add_sample(Buf *out, const char *name, const char *labels, const char *keys,
                       const json_t *row, double value) {
    Arena *a = out->arena;
    StrList names = str_split(a, labels, ' '), members = str_split(a, keys, ' ');
    buf_fmt(out, "tarn_%s", name);
    for (size_t i = 0; row && i < names.len; i++) {
        const char *text = json_get_text(row, members.items[i]);
        text = str_replace(a, text ? secret_redact(a, text) : "", "\\", "\\\\");
        text = str_replace(a, str_replace(a, text, "\"", "\\\""), "\n", "\\n");
        buf_fmt(out, "%c%s=\"%s\"", i ? ',' : '{', names.items[i], text);
    }
    buf_fmt(out, "%s %.15g\n", row ? "}" : "", value);
}

typedef struct {
    const char *name, *help, *labels, *keys;
    const char *value; /* the member that has it: a number, a time, or text to compare with `is` */
    const char *is;
    bool counts_up;
} Metric;

static bool value_of(const Metric *m, const json_t *row, double *out) {
    const json_t *value = json_object_get(row, m->value);
    int64_t time;
    if (m->is)
        *out = str_eq(json_string_value(value), m->is);
    else if (json_is_string(value) && calendar_parse(json_string_value(value), &time))
        *out = (double)time / 1e6;
    else
        *out = json_number_value(value);
    return value && !json_is_null(value);
}

static void add_metric(Buf *out, Metric m, const json_t *rows) {
    declare(out, m.name, m.counts_up ? "counter" : "gauge", m.help);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        double value;
        if (value_of(&m, json_array_get(rows, i), &value))
            add_sample(out, m.name, m.labels, m.keys, json_array_get(rows, i), value);
    }
}

static void add_single(Buf *out, const char *name, const char *help, double value) {
    declare(out, name, "gauge", help);
    add_sample(out, name, "", "", NULL, value);
}

static void add_server(const json_t *status, Buf *out) {
    const json_t *streams = json_object_get(status, "streams");
    add_single(out, "project_loaded", "Whether the last edit of the project loaded.",
               json_is_null(json_object_get(status, "error")));
    add_single(out, "standby", "Whether this server waits to take over the lake's workflows.",
               json_get_bool(status, "standby"));
    add_single(out, "problems", "Listeners, webhooks and stores that are failing.",
               (double)json_object_size(json_object_get(status, "problems")));
    add_single(out, "events_pending", "Events that a workflow has yet to deal with.",
               (double)json_get_int(status, "pending_events"));
    add_metric(out,
               (Metric){"stream_up", "Whether the stream is connected and committing.", "stream",
                        "name", "status", "running"},
               streams);
    add_metric(out,
               (Metric){"stream_restarts_total", "Times that the stream has failed.", "stream",
                        "name", "restarts", .counts_up = true},
               streams);
}

static bool add_workflows(const Request *r, History *h, Buf *out, Err *err) {
    json_t *all = json_keep(r->arena, scheduler_workflows(r->scheduler)), *w, *last, *successes;
    size_t i;
    json_array_foreach (all, i, w)
        json_object_set_new(
            w, "stale", json_integer((json_int_t)json_object_size(json_object_get(w, "stale"))));
    /* With max(), SQLite takes the other columns from the row that has the maximum. */
    TRY(history_select(
        h, r->arena, &last, err,
        "SELECT workflow, max(run), status, seconds FROM runs WHERE workflow NOT NULL"
        " AND status IN ('succeeded', 'failed') GROUP BY workflow",
        ""));
    TRY(history_select(h, r->arena, &successes, err,
                       "SELECT workflow, max(started / 1e6 + seconds) AS ended FROM runs"
                       " WHERE workflow NOT NULL AND status = 'succeeded' GROUP BY workflow",
                       ""));
    add_metric(out,
               (Metric){"workflow_next_timestamp_seconds", "The next cron time.", "workflow",
                        "name", "next"},
               all);
    add_metric(out,
               (Metric){"workflow_waiting", "Whether it is waiting for its sensor.", "workflow",
                        "name", "status", "waiting"},
               all);
    add_metric(out,
               (Metric){"workflow_stale_checks", "Freshness checks that are failing.", "workflow",
                        "name", "stale"},
               all);
    add_metric(out,
               (Metric){"workflow_failed", "Whether its last run failed.", "workflow", "workflow",
                        "status", "failed"},
               last);
    add_metric(out,
               (Metric){"workflow_duration_seconds", "How long its last run took.", "workflow",
                        "workflow", "seconds"},
               last);
    add_metric(out,
               (Metric){"workflow_last_success_timestamp_seconds", "When it last succeeded.",
                        "workflow", "workflow", "ended"},
               successes);
    return true;
}

/* The last result of each check that the project has now; the history also has deleted ones. Each
 * is looked up from the newest run back, so older runs are not read. An assertion is its own check.
 */
static bool select_checks(const Request *r, History *h, json_t **out, Err *err) {
    json_t *wanted = json_array();
    EACH (item, r->project->actions) {
        const Action *action = *item;
        if (action->kind == ACTION_ASSERTION)
            json_array_append_new(wanted, json_pack("[o]", json_from_text(action->label)));
        EACH (check, action->checks)
            json_array_append_new(wanted, json_pack("[oo]", json_from_text(action->label),
                                                    json_from_text(check->name)));
    }
    return history_select(
        h, r->arena, out, err,
        "SELECT DISTINCT \"table\", name, failing_rows, status FROM json_each(?) AS wanted"
        " JOIN checks ON checks.rowid ="
        " (SELECT c.rowid FROM checks c JOIN runs r USING (run)"
        "  WHERE c.\"table\" = wanted.value ->> 0 AND c.name = coalesce(wanted.value ->> 1, c.name)"
        "  AND r.env IS ? ORDER BY c.run DESC LIMIT 1) ORDER BY 1, 2",
        "jt", wanted, r->project->env.name);
}

static bool add_runs(const Request *r, History *h, json_t *states, Buf *out, Err *err) {
    json_t *counts, *state, *steps = json_keep(r->arena, json_array()), *checks;
    const char *name;
    TRY(history_select(h, r->arena, &counts, err,
                       "SELECT workflow, status, count(*) AS n FROM runs GROUP BY 1, 2", ""));
    json_object_foreach (states, name, state) {
        json_object_set_new(state, "name", json_string(name));
        json_array_append(steps, state);
    }
    TRY(select_checks(r, h, &checks, err));
    add_metric(out,
               (Metric){"runs", "Runs in the history.", "workflow status", "workflow status", "n"},
               counts);
    add_metric(out,
               (Metric){"action_failed", "Whether it failed in its last run or batch.", "action",
                        "name", "status", "failed"},
               steps);
    add_metric(out,
               (Metric){"action_duration_seconds", "How long it took in its last run.", "action",
                        "name", "seconds"},
               steps);
    add_metric(out,
               (Metric){"action_rows", "Rows that it published in its last run.", "action", "name",
                        "rows"},
               steps);
    add_metric(out,
               (Metric){"check_failed", "Whether it failed when last checked.", "table check",
                        "table name", "status", "failed"},
               checks);
    add_metric(out,
               (Metric){"check_failing_rows", "Rows that failed it when last checked.",
                        "table check", "table name", "failing_rows"},
               checks);
    return true;
}

static bool get_metrics(const Request *r, Response *out, Err *err) {
    Buf text = {.arena = r->arena};
    History *h;
    json_t *states, *status = json_keep(r->arena, scheduler_status(r->scheduler));
    TRY(request_history(r, &h, err) && states_read(r->arena, r->project, &states, err));
    states_add_server(r->project, states, status);
    add_server(status, &text);
    TRY(add_workflows(r, h, &text, err) && add_runs(r, h, states, &text, err));
    *out = (Response){.type = "text/plain; version=0.0.4; charset=utf-8", buf_bytes(&text)};
    return true;
}

static bool get_health(const Request *r, Response *out, Err *err) {
    (void)err;
    bool alive = scheduler_is_alive(r->scheduler);
    *out = (Response){alive ? 200 : 503, "text/plain", bytes_of(alive ? "ok\n" : "stuck\n")};
    return true;
}

static bool get_status(const Request *r, Response *out, Err *err) {
    (void)err;
    json_t *status = scheduler_status(r->scheduler);
    if (json_array_size(json_object_get(status, "streams")))
        states_add_server(r->project, states_or_none(r->arena, r->project), status);
    return respond_json(r, out, status);
}

const Route MONITOR_ROUTES[] = {
    {"GET", "/healthz", get_health, FOR_ANYONE},
    {"GET", "/metrics", get_metrics, FOR_OWNER},
    {"GET", "/api/status", get_status, FOR_OWNER},
    {0},
};
