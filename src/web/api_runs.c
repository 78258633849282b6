#include "web/api.h"

#include "format/text/utf8.h"
#include "lake/history.h"
#include "os/fs.h"
#include "run/journal.h"
#include "serve/scheduler.h"
#include "web/states.h"

enum { DEFAULT_RUNS = 50, DEFAULT_CHECKS = 500, MOST_LISTED = 10000, LOG_PIECE = 256 << 10 };

#define STEPS_THAT(condition) "(SELECT count(*) FROM steps WHERE run = r.run" condition ")"

bool runs_list(const Request *r, History *h, RunFilter f, int64_t limit, json_t **out, Err *err) {
    static const char select[] =
        "SELECT run, status, env, workflow, trigger, event, attempt, started, seconds, message, " //
        STEPS_THAT(" AND status = 'built'") " AS built, "                                         //
        STEPS_THAT(" AND status = 'unchanged'") " AS unchanged, "                                 //
        STEPS_THAT(" AND status = 'failed'") " AS failed, "                                       //
        STEPS_THAT(" AND status = 'blocked'") " AS blocked, "                                     //
        STEPS_THAT(" AND status = 'cancelled'") " AS cancelled, "                                 //
        STEPS_THAT("") " AS steps FROM runs r WHERE true";
    /* Only the conditions that apply, so that SQLite can use an index. */
    const char *sql =
        str_fmt(r->arena, "%s%s%s%s%s ORDER BY run DESC LIMIT ?5", select,
                f.run ? " AND run = ?1" : "", f.before ? " AND run < ?2" : "",
                f.workflow ? " AND workflow = ?3" : "", f.status ? " AND status = ?4" : "");
    return history_select(h, r->arena, out, err, sql, "tttti", f.run, f.before, f.workflow,
                          f.status, limit);
}

static bool last_steps(const Request *r, History *h, json_t **out, Err *err) {
    json_t *names = json_array(), *rows, *row;
    EACH (action, r->project->actions)
        json_array_append_new(names, json_from_text((*action)->label));
    TRY(history_select(h, r->arena, &rows, err,
                       "SELECT name, run, status, reason, rows, started, seconds"
                       " FROM json_each(?) AS action JOIN steps ON steps.rowid ="
                       " (SELECT s.rowid FROM steps s JOIN runs r USING (run)"
                       "  WHERE s.name = action.value AND r.env IS ? ORDER BY s.run DESC LIMIT 1)",
                       "jt", names, r->project->env.name));
    *out = json_keep(r->arena, json_object());
    size_t i;
    json_array_foreach (rows, i, row) json_object_set(*out, json_get_text(row, "name"), row);
    return true;
}

static json_t *action_json(const Action *action, json_t *last, json_t *state) {
    json_t *deps = json_array();
    EACH (dep, action->deps) json_array_append_new(deps, json_from_text((*dep)->label));
    return json_pack("{so ss sb so so so sb so sO? sO}", "name", json_from_text(action->label),
                     "kind", action_kind_name(action->kind), "stream",
                     action->source && action->source->is_stream, "file",
                     json_from_text(action->file), "description",
                     json_from_text(action->description), "tags", json_from_texts(action->tags),
                     "disabled", action->disabled, "deps", deps, "last", last, "state", state);
}

static bool get_graph(const Request *r, Response *out, Err *err) {
    History *h;
    Lake *lake;
    json_t *last, *states;
    TRY(request_history(r, &h, err) && last_steps(r, h, &last, err));
    TRY(states_read(r->arena, r->project, &states, err));
    TRY(lake_open(r->arena, r->db, r->project, &lake, err) &&
        states_add_lake(r->arena, lake, states, err));
    states_add_server(r->project, states, json_keep(r->arena, scheduler_status(r->scheduler)));
    json_t *actions = json_array();
    EACH (action, r->project->actions)
        json_array_append_new(actions, action_json(*action, json_object_get(last, (*action)->label),
                                                   json_object_get(states, (*action)->label)));
    return respond_json(r, out, json_pack("{so}", "actions", actions));
}

static bool get_runs(const Request *r, Response *out, Err *err) {
    RunFilter filter = {NULL, request_query(r, "before"), request_query(r, "workflow"),
                        request_query(r, "status")};
    int64_t limit = DEFAULT_RUNS;
    History *h;
    json_t *runs;
    TRY(request_count(r, "limit", MOST_LISTED, &limit, err) && request_history(r, &h, err));
    TRY(runs_list(r, h, filter, limit, &runs, err));
    return respond_json(r, out, json_pack("{sO}", "runs", runs));
}

static bool find_run(const Request *r, History **h, json_t **out, Err *err) {
    const char *id = request_param(r, "id");
    json_t *runs;
    TRY(request_history(r, h, err) && runs_list(r, *h, (RunFilter){id}, 1, &runs, err));
    *out = json_array_get(runs, 0);
    return (*out && journal_is_id(id)) || fail(err, ERR_MISSING, "there is no run \"%s\"", id);
}

/* What a retry needs: {event, run}, which the server records, or a terminal's {event, arguments}.
 */
static bool find_origin(const Request *r, History *h, json_t **out, Err *err) {
    json_t *rows;
    TRY(history_select(h, r->arena, &rows, err, "SELECT request FROM runs WHERE run = ?", "t",
                       request_param(r, "id")));
    *out = json_object_get(json_array_get(rows, 0), "request");
    json_object_del(json_object_get(*out, "event"), "key"); /* the inbox is done with it */
    return true;
}

static bool can_retry(const json_t *run, const json_t *origin) {
    return json_get_text(run, "workflow") || json_object_get(origin, "run") ||
           json_object_get(origin, "arguments");
}

static void add_origin(const Request *r, json_t *run, const json_t *origin) {
    const json_t *event = json_object_get(origin, "event");
    json_object_update_new(
        run, json_pack("{sO? sO? sO? sb sb}", "event_name", json_object_get(event, "name"),
                       "event_payload", json_object_get(event, "payload"), "arguments",
                       json_object_get(origin, "arguments"), "can_retry", can_retry(run, origin),
                       "can_cancel", scheduler_has_run(r->scheduler, request_param(r, "id"))));
}

static bool get_run(const Request *r, Response *out, Err *err) {
    const char *id = request_param(r, "id");
    History *h;
    json_t *run, *origin, *steps, *checks, *item, *by_name = json_keep(r->arena, json_object());
    TRY(find_run(r, &h, &run, err) && find_origin(r, h, &origin, err));
    add_origin(r, run, origin);
    TRY(history_select(h, r->arena, &steps, err,
                       "SELECT name, kind, status, reason, started, seconds, rows, rows_read,"
                       " rows_quarantined, method, rows_added, rows_removed, rows_now, notes, error"
                       " FROM steps WHERE run = ? ORDER BY position",
                       "t", id));
    TRY(history_select(h, r->arena, &checks, err,
                       "SELECT * FROM checks WHERE run = ? ORDER BY rowid", "t", id));
    size_t i;
    json_array_foreach (steps, i, item) {
        json_object_set_new(item, "checks", json_array());
        json_object_set(by_name, json_get_text(item, "name"), json_object_get(item, "checks"));
    }
    json_array_foreach (checks, i, item)
        json_array_append(json_object_get(by_name, json_get_text(item, "table")), item);
    json_object_set(run, "actions", steps);
    return respond_json(r, out, json_incref(run));
}

static bool log_path(const Request *r, History *h, const char **out, Err *err) {
    const char *id = request_param(r, "id"), *action = request_query(r, "action");
    const char *folder = str_fmt(r->arena, "%s/logs/%s", r->project->folder, id);
    *out = path_join(r->arena, folder, "output.log");
    if (!action) return true;
    json_t *steps;
    TRY(history_select(h, r->arena, &steps, err, "SELECT 1 FROM steps WHERE run = ? AND name = ?",
                       "tt", id, action));
    *out = str_fmt(r->arena, "%s/step_%s.log", folder, action);
    return (json_array_size(steps) && !strchr(action, '/')) ||
           fail(err, ERR_MISSING, "run \"%s\" has no action \"%s\"", id, action);
}

static bool get_log(const Request *r, Response *out, Err *err) {
    History *h;
    json_t *run;
    const char *path;
    int64_t offset = 0;
    TRY(request_count(r, "offset", INT64_MAX / 2, &offset, err));
    TRY(find_run(r, &h, &run, err) && log_path(r, h, &path, err));
    /* Its status is in the history a moment before its last words are in the log. */
    const char *status = json_get_text(run, "status");
    bool has_ended = !str_eq(status, "queued") && !str_eq(status, "running") &&
                     !scheduler_has_run(r->scheduler, request_param(r, "id"));
    File *file;
    size_t got = 0;
    char *piece = arena_alloc(r->arena, LOG_PIECE);
    if (file_open(r->arena, path, FILE_READ, &file, err))
        TRY(file_read(file, offset, piece, LOG_PIECE, &got, err));
    else
        TRY(err->kind == ERR_MISSING);
    bool done = has_ended && got < LOG_PIECE;
    size_t whole_lines = done ? 0 : got;
    while (whole_lines && piece[whole_lines - 1] != '\n') whole_lines--;
    if (whole_lines) got = whole_lines;
    return respond_json(r, out,
                        json_pack("{so sI sb}", "text",
                                  json_from_text(utf8_repair(r->arena, (Bytes){piece, got})),
                                  "offset", (json_int_t)offset + (json_int_t)got, "done", done));
}

bool respond_accepted(const Request *r, Response *out, const char *run) {
    out->status = 202;
    return respond_json(r, out, json_pack("{ss?}", "run", run));
}

static bool start_run(const Request *r, Response *out, Err *err) {
    json_t *request;
    const char *run;
    return request_json(r, &request, err) &&
           scheduler_start_run(r->scheduler, r->arena, request, &run, err) &&
           respond_accepted(r, out, run);
}

static bool retry_run(const Request *r, Response *out, Err *err) {
    Arena *a = r->arena;
    History *h;
    json_t *run, *origin;
    TRY(find_run(r, &h, &run, err) && find_origin(r, h, &origin, err));
    if (!can_retry(run, origin)) {
        err_set(err, ERR_CONFLICT, "cannot repeat this run, whose options were not recorded");
        err_hint(err, "Give its command again in a terminal.");
        return false;
    }
    json_t *request = json_object_get(origin, "run"), *event = json_object_get(origin, "event");
    const char *workflow = json_get_text(run, "workflow"), *id;
    TRY(workflow  ? scheduler_start_workflow(r->scheduler, a, workflow, event, &id, err)
        : request ? scheduler_start_run(r->scheduler, a, request, &id, err)
                  : scheduler_repeat_run(r->scheduler, a, json_get_texts(a, origin, "arguments"),
                                         event, &id, err));
    return respond_accepted(r, out, id);
}

static bool cancel_run(const Request *r, Response *out, Err *err) {
    History *h;
    json_t *run;
    const char *id = request_param(r, "id");
    return find_run(r, &h, &run, err) && scheduler_cancel_run(r->scheduler, id, err) &&
           respond_accepted(r, out, id);
}

static bool get_checks(const Request *r, Response *out, Err *err) {
    const char *table = request_query(r, "table");
    int64_t limit = DEFAULT_CHECKS;
    History *h;
    json_t *checks;
    TRY(request_count(r, "limit", MOST_LISTED, &limit, err) && request_history(r, &h, err));
    const char *sql = str_fmt(r->arena,
                              "SELECT c.* FROM checks c JOIN runs r USING (run) WHERE r.env IS ?1%s"
                              " ORDER BY c.run DESC LIMIT ?3",
                              table ? " AND \"table\" = ?2" : "");
    TRY(history_select(h, r->arena, &checks, err, sql, "tti", r->project->env.name, table, limit));
    return respond_json(r, out, json_pack("{sO}", "checks", checks));
}

const Route RUN_ROUTES[] = {
    {"GET", "/api/graph", get_graph, FOR_OWNER},
    {"GET", "/api/runs", get_runs, FOR_OWNER},
    {"POST", "/api/runs", start_run, FOR_OWNER},
    {"GET", "/api/runs/:id", get_run, FOR_OWNER},
    {"GET", "/api/runs/:id/log", get_log, FOR_OWNER},
    {"POST", "/api/runs/:id/retry", retry_run, FOR_OWNER},
    {"POST", "/api/runs/:id/cancel", cancel_run, FOR_OWNER},
    {"GET", "/api/checks", get_checks, FOR_OWNER},
    {0},
};
