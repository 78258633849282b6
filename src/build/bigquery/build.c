#include "build/bigquery/build.h"

#include "build/bigquery/load.h"
#include "build/bigquery/metadata.h"
#include "build/bigquery/script.h"
#include "build/judge.h"
#include "engine/bigquery/jobs.h"
#include "os/os.h"
#include "plan/fingerprint.h"

enum { MOST_TRIES = 3, RETRY_PAUSE_MS = 500 };

static bool run_job(Target *t, json_t *reference, const char *sql, json_t **job, Err *err) {
    step_log(t->step, "job %s:\n%s", json_get_text(reference, "jobId"), sql);
    TRY(job_run(t->bigquery, t->arena, reference, sql, json_get_text(t->described, "reservation"),
                job, err));
    t->step->report->bytes_billed += job_bytes_billed(*job);
    return true;
}

/* Whether it failed for a passing reason, before any of its statements had run. */
static bool is_worth_repeating(const json_t *job) {
    return bigquery_may_pass(job_error(job)) &&
           !member_integer(json_object_get(job, "statistics"), "numChildJobs");
}

/* Runs the job of the work in hand, once its ID is safe in the lake. */
static bool run_recorded(Target *t, const char *sql, json_t **job, Err *err) {
    for (int64_t tries = 1;; tries++) {
        t->state.work.job = job_new_reference(t->bigquery, t->arena);
        TRY(cancel_check(err) && target_save(t, err) &&
            run_job(t, t->state.work.job, sql, job, err));
        if (job_is_void(*job)) return fail(err, ERR_CONFLICT, "another run is building it");
        if (tries == MOST_TRIES || !is_worth_repeating(*job)) return true;
        TRY(cancel_sleep(RETRY_PAUSE_MS * tries, err));
    }
}

/* The action's own writes to other tables are no reason to run it again. */
static bool restamp_written(Target *t, Fingerprint *print, Err *err) {
    Inputs after;
    if (!t->step->action->google->writes.len) return true;
    TRY(survey_inputs(t, true, &after, err));
    Versions written = after.fingerprint.inputs, all = {0};
    EACH (table, written) PUSH(t->arena, &all, *table);
    EACH (input, print->inputs)
        if (!versions_find(written, input->name)) PUSH(t->arena, &all, *input);
    print->inputs = all;
    return true;
}

/* Ends the work in hand by taking `record` for the table as it now is. */
static bool adopt(Target *t, TableRecord record, Err *err) {
    State *state = &t->state;
    TRY(target_look(t, err) &&
        (!state->work.job || restamp_written(t, &record.model.fingerprint, err)));
    const char *stamp = table_stamp(t->arena, t->table);
    if (!state->work.keeps_rows && !str_eq(stamp, state->stamp)) state->data_id = stamp;
    TRY(metadata_apply(t, err));
    t->step->report->rows_published = t->step->report->rows_now =
        member_integer(t->table, "numRows");
    state->record = record;
    state->stamp = table_stamp(t->arena, t->table);
    state->metadata = metadata_hash(t);
    state->loaded = (Loaded){0};
    state->work = (Work){0};
    return target_save(t, err);
}

/* Ends it with nothing published. */
static bool abandon(Target *t, Err *err) {
    const Judgement *last = &t->state.record.judged;
    /* A table that was waived is still the one that is there. */
    if (last->verdict != VERDICT_WAIVED)
        t->state.record.judged = (Judgement){true, VERDICT_FAILED, last->checks};
    t->state.work = (Work){0};
    return target_save(t, err);
}

static const char *finding_of(Arena *a, const Action *action, const Check *check, int64_t failing,
                              int64_t judged) {
    if (action->kind == ACTION_ASSERTION)
        return str_fmt(a, "the query gives %s", str_plural(a, failing, "row"));
    if (check->kind == CHECK_NOT_EMPTY || check->kind == CHECK_ROW_COUNT)
        return str_fmt(a, "the table has %s", str_plural(a, judged, "row"));
    return str_fmt(a, "%s of %s %s", str_count(a, failing), str_plural(a, judged, "row"),
                   failing == 1 ? "fails" : "fail");
}

static bool report_checks(Target *t, const json_t *job, Err *err) {
    Step *step = t->step;
    Checks checks = script_checks(t->arena, step->action);
    json_t *fields;
    JsonList rows;
    TRY(job_result(t->bigquery, t->arena, job, &fields, &rows, err));
    step->report->checks.len = 0;
    for (size_t i = 0; i < MIN(rows.len, checks.len); i++) {
        const Check *check = &checks.items[i];
        CheckResult result = {check->name,
                              check->sql.text ? check->sql.text : check->name,
                              .on_fail = check->on_fail,
                              .tolerate = check->tolerate,
                              .failing_rows = row_integer(rows.items[i], COLUMN_FAILING),
                              .judged_rows = row_integer(rows.items[i], COLUMN_JUDGED)};
        if (row_integer(rows.items[i], COLUMN_IS_BREACHED)) {
            result.finding = finding_of(step->keep, step->action, check, result.failing_rows,
                                        result.judged_rows);
            result.verdict = check->on_fail == ON_FAIL_WARN ? VERDICT_WARNED
                             : step->options.warn_only      ? VERDICT_WAIVED
                                                            : VERDICT_FAILED;
        }
        PUSH(step->keep, &step->report->checks, result);
    }
    return true;
}

/* Records how a model's script has ended. `*outcome` is why it failed, or has no kind. The results
 * of another run's job may have expired, so its record keeps the verdict that it was stored with.
 */
static bool settle_script(Target *t, const json_t *job, bool is_own, Err *outcome, Err *err) {
    Work work = t->state.work;
    TableRecord record = *work.record;
    JsonList children = {0};
    bool has_failed = job_error(job) || job_is_void(job);
    *outcome = (Err){0};
    if (has_failed || (is_own && work.checks_line))
        TRY(job_children(t->bigquery, t->arena, job, &children, err));
    const json_t *checks = job_at_line(children, work.checks_line),
                 *publish = job_at_line(children, work.publish_line);
    if (is_own && checks) TRY(report_checks(t, checks, err));
    bool passes = !is_own || !checks || judge_verdict(t->step, &record.judged.verdict, outcome);
    if (passes && job_succeeded(job, outcome)) *outcome = (Err){0};
    if (has_failed && !(publish && job_is_committed(children, publish))) return abandon(t, err);
    if (has_failed) record.model.pending = work.post_ops;
    t->step->has_committed = true;
    return adopt(t, record, err);
}

static bool find_new_columns(Target *t, json_t **fields, Err *err) {
    json_t *job;
    JsonList none;
    return run_job(t, job_new_reference(t->bigquery, t->arena), script_of_columns(t), &job, err) &&
           job_succeeded(job, err) && job_result(t->bigquery, t->arena, job, fields, &none, err);
}

/* The record that the plan would earn. */
static const TableRecord *next_record(const Target *t, const LakeEntry *own, const Inputs *inputs,
                                      PlanVerb verb) {
    TableRecord *record = arena_copy(t->arena, own->record, sizeof *record);
    Fingerprint *print = &record->model.fingerprint;
    if (verb == PLAN_POST_OPS) {
        record->model.pending = POST_OPS_DONE;
        /* Mending a post-operation that failed is no reason to add the same rows again. */
        if (print->rows_sql && str_eq(print->rows_sql, inputs->fingerprint.rows_sql))
            print->sql = inputs->fingerprint.sql;
        if (record->judged.verdict == VERDICT_FAILED) record->judged.verdict = VERDICT_PASSED;
        return record;
    }
    bool may_waive = t->step->options.warn_only && script_checks(t->arena, t->step->action).len;
    record->judged = (Judgement){true, may_waive ? VERDICT_WAIVED : VERDICT_PASSED, inputs->checks};
    if (verb == PLAN_RECHECK) return record;
    record->model = (ModelRecord){inputs->fingerprint, .accumulated = verb == PLAN_UPDATE};
    record->run = t->step->run_id;
    return record;
}

static bool run_model(Target *t, PlanVerb verb, const TableRecord *record, Err *err) {
    json_t *fields = NULL, *job;
    Script script;
    Err outcome;
    if (verb == PLAN_UPDATE && t->step->action->on_schema_change != DRIFT_IGNORE)
        TRY(find_new_columns(t, &fields, err));
    TRY(script_write(t, verb, fields, &script, err));
    t->state.work = (Work){record, .checks_line = script.checks_line,
                           .publish_line = script.publish_line, .post_ops = script.post_ops};
    if (!script.text.len) return adopt(t, *record, err);
    TRY(run_recorded(t, buf_text(&script.text), &job, err));
    /* A conflict means that another run has found the job, and has recorded the same. */
    TRY(settle_script(t, job, true, &outcome, err) || err->kind == ERR_CONFLICT);
    if (outcome.kind) *err = outcome;
    return !outcome.kind;
}

/* Records how a piece of an operation has ended. One that was stopped or never sent is still next;
 * after one that has failed, the operation starts over. */
static bool settle_piece(Target *t, const json_t *job, Err *err) {
    Work *work = &t->state.work;
    if (job_is_void(job) || str_eq(json_get_text(job_error(job), "reason"), "stopped")) return true;
    if (job_error(job)) return abandon(t, err);
    return ++work->piece < work->pieces || adopt(t, *work->record, err);
}

static bool run_pieces(Target *t, Err *err) {
    const Work *work = &t->state.work;
    if (!work->pieces) return adopt(t, *work->record, err);
    while (work->record) {
        json_t *job;
        TRY(run_recorded(t, t->step->action->statements.items[work->piece].text, &job, err));
        t->step->has_published = true;
        bool is_settled = settle_piece(t, job, err);
        TRY(job_succeeded(job, err) && is_settled);
    }
    return true;
}

/* Finishes what another run began. Its failure is not this run's, which goes on to plan afresh. */
static bool resume(Target *t, Err *err) {
    const Work *work = &t->state.work;
    const Action *action = t->step->action;
    json_t *job;
    Err outcome;
    if (!work->job) return adopt(t, *work->record, err);
    step_note(t->step, "an earlier run left job %s, which was looked up first",
              json_get_text(work->job, "jobId"));
    TRY(job_find(t->bigquery, t->arena, work->job, &job, err));
    if (!job_is_void(job) && !job_error(job)) target_begin(t, "an earlier run had begun it");
    if (!work->pieces) return settle_script(t, job, false, &outcome, err);
    TRY(settle_piece(t, job, err));
    if (!work->record) return true;
    Fingerprint now;
    TRY(fingerprint_take(&t->step->reads, action, (ReadList){0}, &now, err));
    if (!work->piece || !str_eq(now.sql, work->record->model.fingerprint.sql))
        return abandon(t, err);
    target_begin(t, "an earlier run had begun it");
    return run_pieces(t, err);
}

static bool estimate(Target *t, PlanVerb verb, Err *err) {
    Arena *a = t->arena;
    const Action *action = t->step->action;
    SqlList pieces = action->statements;
    const char *sql = action->kind == ACTION_OPERATION ? NULL : script_to_estimate(t, verb);
    if (sql) pieces = (SqlList){arena_copy(a, &(Sql){sql}, sizeof(Sql)), 1};
    int64_t total = 0, most = 0, bytes, cap = bigquery_settings(t->bigquery)->most_bytes;
    EACH (piece, pieces) {
        if (!job_estimate(t->bigquery, a, piece->text, &bytes, err)) {
            TRY(err->kind == ERR_MISSING || err->kind == ERR_ENGINE);
            step_note(t->step, "its bytes cannot be estimated yet: %s", err->msg);
            return true;
        }
        total += bytes;
        most = MAX(most, bytes);
    }
    t->step->report->bytes_billed = total;
    if (pieces.len)
        step_note(t->step, "BigQuery would read %s%s", str_size(a, total),
                  cap && most > cap ? ", which is over maximumBytesBilled" : "");
    return true;
}

/* Readers are not to take the table for changed, although its stamp will move. */
static bool describe(Target *t, Err *err) {
    if (!t->table || !t->state.record.model.fingerprint.sql ||
        str_eq(metadata_hash(t), t->state.metadata))
        return true;
    t->state.work = (Work){&t->state.record,
                           .keeps_rows = str_eq(table_stamp(t->arena, t->table), t->state.stamp)};
    return target_save(t, err) && adopt(t, t->state.record, err);
}

static bool plan_and_run(Target *t, bool *goes_again, Err *err) {
    Step *step = t->step;
    const Action *action = step->action;
    Inputs inputs;
    TRY(target_look(t, err) && survey_inputs(t, false, &inputs, err));
    LakeEntry own = survey_own(t);
    Plan plan = plan_action(t->arena, action, &own, &inputs,
                            (PlanOptions){step->options.full_refresh, step->options.warn_only});
    EACH (note, plan.notes) step_note(step, "%s", *note);
    if (plan.verb == PLAN_REFUSE) {
        *err = *plan.refusal;
        if (err->kind == ERR_INPUT && !action->google->refusal)
            err_hint(err, "To give up its rows and start over, drop the table in BigQuery%s.",
                     action->kind == ACTION_TABLE && !action->is_protected
                         ? ", or use --full-refresh"
                         : "");
        return false;
    }
    if (plan.verb == PLAN_SKIP) return step->options.dry_run || describe(t, err);
    target_begin(t, str_eq(own.record->model.fingerprint.sql, "") ? "tarn has not built it before"
                                                                  : plan.reason);
    step->report->work = plan.verb == PLAN_RECHECK    ? WORK_CHECKS
                         : plan.verb == PLAN_POST_OPS ? WORK_POST_OPS
                                                      : WORK_ROWS;
    step->report->would_update = plan.verb == PLAN_UPDATE;
    if (step->options.dry_run) return step->options.inspects || estimate(t, plan.verb, err);
    TRY(t->table || bigquery_need_dataset(t->bigquery, t->arena, t->name, err));
    const TableRecord *record = next_record(t, &own, &inputs, plan.verb);
    *goes_again = plan.is_first_of_two;
    if (action->kind != ACTION_OPERATION) return run_model(t, plan.verb, record, err);
    t->state.work = (Work){record, .pieces = (int64_t)action->statements.len};
    return run_pieces(t, err);
}

static bool build(Target *t, Err *err) {
    Step *step = t->step;
    bool has_run_pieces = step->has_published;
    TRY(bigquery_state_read(t->records, t->arena, t->name, &t->state, err));
    if (t->state.work.record && step->options.dry_run) {
        target_begin(t, "an earlier run had begun it");
        return true;
    }
    TRY(!t->state.work.record || (t->state.work.loaded.data_id ? load_resume : resume)(t, err));
    /* Another run has taken over this one's operation, which must not start again. */
    if (has_run_pieces)
        return t->state.record.judged.verdict != VERDICT_FAILED ||
               fail(err, ERR_ENGINE, "it failed in another run, which had taken it over");
    for (bool goes_again = true; goes_again;) {
        goes_again = false;
        TRY(cancel_check(err) && plan_and_run(t, &goes_again, err));
    }
    return true;
}

bool bigquery_build(Step *step, BigQuery *bigquery, Lake *records, Builder other, Err *err) {
    const Action *action = step->action;
    if (action->source) return load_source(step, bigquery, records, other, err);
    if (other || step->options.releases || step->options.backfill)
        return fail(err, ERR_INPUT, "this command is not supported on BigQuery");
    Target t = {step,     step->arena,
                bigquery, action_bigquery_name(bigquery, action),
                records,  json_object_get(action->google->compiled, "actionDescriptor")};
    bool ok = build(&t, err);
    if (step->report->bytes_billed && !step->options.dry_run)
        step_note(step, "BigQuery billed %s", str_size(t.arena, step->report->bytes_billed));
    return ok;
}
