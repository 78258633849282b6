#include "build/report.h"

#include "base/calendar.h"
#include "base/err_json.h"
#include "os/secret.h"
#include "project/googlesql.h"

#include <math.h>

const char *step_status_name(StepStatus status) {
    static const char *const names[] = {"waiting", "running", "built",    "unchanged",
                                        "failed",  "blocked", "cancelled"};
    return names[status];
}

const char *step_method_name(const StepReport *step) {
    static const char *const names[] = {NULL, "rebuild", "append", "update"};
    return names[step->method];
}

const char *on_fail_name(OnFail on_fail) {
    static const char *const names[] = {"block", "quarantine", "warn"};
    return names[on_fail];
}

const char *run_status(const RunReport *run) {
    return run->ok ? "succeeded" : run->cancelled ? "cancelled" : "failed";
}

int64_t run_bytes_billed(const RunReport *run) {
    int64_t total = 0;
    EACH (step, run->steps) total += (*step)->bytes_billed;
    return project_bigquery(run->project) || total ? total : -1;
}

static json_t *seconds_json(double seconds) { return json_real(round(seconds * 1000) / 1000); }

static json_t *step_json(Arena *a, const StepReport *step) {
    json_t *json = json_pack(
        "{ss ss ss so sI sI so ss? so so*}", "name", step->action->label, "kind",
        action_kind_name(step->action->kind), "status", step_status_name(step->status), "reason",
        json_from_text(step->reason), "rows", (json_int_t)step->rows_published, "rows_quarantined",
        (json_int_t)step->rows_quarantined, "seconds", seconds_json(step->seconds), "started",
        step->started ? calendar_iso(a, step->started) : NULL, "notes",
        json_from_texts(step->notes), "error", step->error ? error_to_json(step->error) : NULL);
    if (step->bytes_billed)
        json_object_set_new(json, "bytes_billed", json_integer(step->bytes_billed));
    if (step->method)
        json_object_update_new(json, json_pack("{ss sI sI sI}", "method", step_method_name(step),
                                               "rows_added", (json_int_t)step->rows_added,
                                               "rows_removed", (json_int_t)step->rows_removed,
                                               "rows_now", (json_int_t)step->rows_now));
    return json;
}

json_t *report_run_json(const RunReport *run) {
    Arena *a = arena_new();
    json_t *actions = json_array();
    EACH (step, run->steps) json_array_append_new(actions, step_json(a, *step));
    json_t *json =
        json_pack("{ss ss ss? ss so so}", "run", run->id, "status", run_status(run), "env",
                  run->project->env.name, "started", calendar_iso(a, run->started), "seconds",
                  seconds_json(run->seconds), "actions", actions);
    if (run_bytes_billed(run) >= 0)
        json_object_set_new(json, "bytes_billed", json_integer(run_bytes_billed(run)));
    json_redact(json);
    arena_free(a);
    return json;
}

static json_t *check_json(const CheckResult *check) {
    return json_pack("{so so ss sI so ss so so so}", "name", json_from_text(check->name), "rule",
                     json_from_text(check->rule), "on_fail", on_fail_name(check->on_fail),
                     "failing_rows", (json_int_t)check->failing_rows, "tolerate",
                     allowance_to_json(check->tolerate), "status", verdict_name(check->verdict),
                     "finding", json_from_text(check->finding), "file", json_from_text(check->file),
                     "sample", check->sample ? json_deep_copy(check->sample) : json_array());
}

json_t *report_quality_json(const RunReport *run) {
    json_t *tables = json_array();
    EACH (item, run->steps) {
        const StepReport *step = *item;
        if (step->action->kind == ACTION_COMMAND) continue;
        if (step->action->kind == ACTION_OPERATION && !step->action->has_output) continue;
        json_t *checks = json_array();
        EACH (check, step->checks) json_array_append_new(checks, check_json(check));
        json_array_append_new(tables,
                              json_pack("{ss ss sI sI sI so}", "table", step->action->label,
                                        "status", step_status_name(step->status), "rows_read",
                                        (json_int_t)step->rows_read, "rows_published",
                                        (json_int_t)step->rows_published, "rows_quarantined",
                                        (json_int_t)step->rows_quarantined, "checks", checks));
    }
    json_t *json =
        json_pack("{ss ss so}", "run", run->id, "status", run_status(run), "tables", tables);
    json_redact(json);
    return json;
}
