#include "run/run.h"

#include "build/bigquery/build.h"
#include "build/bigquery/samples.h"
#include "build/builders.h"
#include "build/commands.h"
#include "lake/damage.h"
#include "lake/drop.h"
#include "os/cores.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/thread.h"
#include "plan/forecast/readers.h"
#include "project/googlesql.h"
#include "run/history_recorder.h"
#include "run/journal.h"

enum { MOST_ATTEMPTS = 40, TICK_MS = 100, STEPS_PER_SEAT = 4 };

typedef struct Runner Runner;

/* One chosen action's place in the run. */
typedef struct Turn {
    Step step; /* first, so that on_begin can find the rest */
    Runner *runner;
    StepReport report;
    size_t waits_for;
    bool has_seat;
    LIST(struct Turn *) followers;
    const char *held_by;    /* the failed action upstream, if any */
    const Action *awaiting; /* in a dry run, an action upstream that would be built */
} Turn;

struct Runner {
    Lake *lake;
    const RunOptions *options;
    RunReport *report;
    Lock *lock;          /* for what follows, for each report's status, and for the observer */
    Lock *shared_tables; /* held by an action whose scripts write a table that others' do */
    Recorder *recorder;  /* NULL if the run is not recorded */
    /* Whether the history has the run, or never will. Until then, steps only survey their inputs.
     */
    bool is_entered;
    Readers *readers;
    BigQuery *bigquery; /* NULL unless the actions run there */
    Samples *samples;   /* NULL unless the environment defers to BigQuery */
    LIST(Turn *) turns;
    Turn **ready;
    size_t taken, queued, finished;
    /* A step computes only while it has a seat. Storing its files and its commit mostly waits, for
     * the disk or for S3, so a step that has nothing else left gives its seat to the next. */
    size_t free_seats;
};

/* These three with the lock held. */
static void await_entry(Runner *r) {
    while (!r->is_entered) lock_wait(r->lock, -1);
}

static void take_seat(Runner *r, Turn *turn) {
    if (turn->has_seat) return;
    while (!r->free_seats) lock_wait(r->lock, -1);
    r->free_seats--;
    turn->has_seat = true;
}

static void leave_seat(Runner *r, Turn *turn) {
    r->free_seats += turn->has_seat;
    turn->has_seat = false;
    lock_wake_all(r->lock);
}

static void make_room(void *step) {
    Runner *r = ((Turn *)step)->runner;
    lock_take(r->lock);
    leave_seat(r, step);
    lock_release(r->lock);
}

static void announce(Step *step) {
    Runner *r = ((Turn *)step)->runner;
    lock_take(r->lock);
    await_entry(r);
    if (step->report->status != STEP_RUNNING && r->options->observer.started)
        r->options->observer.started(r->options->observer.context, step->report);
    step->report->status = STEP_RUNNING;
    lock_release(r->lock);
}

/* Only --full-refresh can make something of a damaged table. */
static bool open_own_table(const Step *step, LakeEntry *own, Err *err) {
    TableName name = step->action->name;
    TRY(step->options.full_refresh ? lake_get_or_salvage(step->lake, name, own, err)
                                   : lake_get_latest(step->lake, name, own, err));
    if (lake_entry_exists(own) && step->action->kind != ACTION_DECLARATION)
        TRY(lake_check_spelling(step->lake, name, true, err));
    return step->options.dry_run || lake_await_drop(step->lake, own, err);
}

static bool build(Runner *r, Step *step, Err *err) {
    const Action *action = step->action;
    if (action->kind == ACTION_COMMAND) return command_build(step, err);
    Builder other = r->options->builder_for ? r->options->builder_for(action) : NULL;
    TRY(!r->samples || samples_fetch(r->samples, step, err));
    /* Its own table first: what it reads is then at least as new as what that was built from. */
    if (!r->bigquery || action->source) {
        LakeEntry own;
        TRY(open_own_table(step, &own, err));
        step_adopt(step, &own);
    }
    return r->bigquery ? bigquery_build(step, r->bigquery, r->lake, other, err)
                       : (other ? other : action_build)(step, err);
}

static bool attempt(Turn *turn, Err *err) {
    Runner *r = turn->runner;
    Step *step = &turn->step;
    StepReport *report = &turn->report;
    /* What an earlier attempt has committed stays in the report. */
    if (!step->has_published && !step->goes_again) {
        report->progress = report->rows_read = report->rows_published = report->rows_quarantined =
            0;
        report->checks.len = report->notes.len = 0;
        step->has_work = step->has_committed;
    }
    step->arena = arena_new();
    step->session = NULL;
    step->attempt.scripting = NULL;
    step->goes_again = step->attempt.has_functions = step->attempt.has_pre_ops = false;
    step->reads = (Reads){step->arena, step->lake, step->action->name,
                          .trusts_views = step->options.warn_only || step->options.inspects};
    bool ok = cancel_check(err) && build(r, step, err);
    arena_free(step->arena);
    return ok;
}

static bool attempt_until_settled(Turn *turn, Err *err) {
    for (int tries = 1;; tries++) {
        lock_take(turn->runner->lock);
        take_seat(turn->runner, turn);
        lock_release(turn->runner->lock);
        if (attempt(turn, err)) {
            if (turn->step.goes_again) continue;
            return true;
        }
        TRY(err->kind == ERR_CONFLICT && tries < MOST_ATTEMPTS);
        step_log(&turn->step, "planning again: %s", err->msg);
        os_sleep((int64_t)(random_u64() % (uint64_t)(10 * tries)));
    }
}

/* In a dry run, what an action would find depends on builds that have not happened. */
static StepStatus predict(Turn *turn, bool ok) {
    if (ok && turn->step.has_work) return STEP_BUILT;
    turn->report.reason = str_fmt(turn->step.keep, "%s would %s first", turn->awaiting->label,
                                  turn->awaiting->kind == ACTION_COMMAND ? "run" : "be built");
    return STEP_BUILT;
}

static StepStatus record_failure(Turn *turn, Err *err) {
    Step *step = &turn->step;
    StepReport *report = &turn->report;
    if (err->kind != ERR_CANCELLED) err_locate(err, step->action->file, 0);
    report->error = arena_copy(step->keep, err, sizeof *err);
    report->reason = err_line(step->keep, err);
    step_log(step, "failed: %s\n%s", report->reason, err->detail);
    return err->kind == ERR_CANCELLED ? STEP_CANCELLED : STEP_FAILED;
}

static StepStatus take_turn(Turn *turn) {
    Runner *r = turn->runner;
    Step *step = &turn->step;
    StepReport *report = &turn->report;
    if (turn->held_by || cancel_requested()) {
        report->reason = turn->held_by && !cancel_requested()
                             ? str_fmt(step->keep, "%s failed", turn->held_by)
                             : "the run was interrupted";
        return cancel_requested() ? STEP_CANCELLED : STEP_BLOCKED;
    }
    if (step->action->disabled) {
        report->reason = "it is disabled";
        return STEP_UNCHANGED;
    }
    double start = os_seconds();
    Err err;
    report->started = os_now();
    bool shares = step->action->google && step->action->google->shares_tables;
    if (shares) lock_take(r->shared_tables);
    bool ok = attempt_until_settled(turn, &err);
    if (shares) lock_release(r->shared_tables);
    report->seconds = os_seconds() - start;
    if (turn->awaiting && (ok || !step->breaks_reader)) return predict(turn, ok);
    if (!ok && !step->has_committed) report->rows_published = 0;
    StepStatus status = !ok              ? record_failure(turn, &err)
                        : step->has_work ? STEP_BUILT
                                         : STEP_UNCHANGED;
    if (!report->reason) report->reason = "nothing that it depends on has changed";
    if (status == STEP_UNCHANGED || r->options->unrecorded || step->options.dry_run) return status;
    if (ok) step_log(step, "finished in %.3f s", report->seconds);
    if (!journal_write_log(r->report, step->action, buf_text(&step->log), &err))
        step_note(step, "the log was not kept: %s", err.msg);
    return status;
}

/* With the lock held. */
static void finish(Runner *r, Turn *turn, StepStatus status) {
    await_entry(r);
    turn->report.status = status;
    r->finished++;
    recorder_step_ended(r->recorder, &turn->report);
    if (r->options->observer.finished)
        r->options->observer.finished(r->options->observer.context, &turn->report);
    const Action *action = turn->step.action;
    EACH (item, turn->followers) {
        Turn *follower = *item;
        if (status >= STEP_FAILED)
            follower->held_by = turn->held_by ? turn->held_by : action->label;
        if (status == STEP_BUILT && r->options->step.dry_run && action->kind != ACTION_ASSERTION)
            follower->awaiting = action;
        if (--follower->waits_for == 0) r->ready[r->queued++] = follower;
    }
    leave_seat(r, turn);
}

static bool can_start_next(const Runner *r) { return r->taken < r->queued && r->free_seats; }

static void work(void *subject) {
    Runner *r = subject;
    lock_take(r->lock);
    while (r->finished < r->report->steps.len) {
        if (!can_start_next(r)) {
            lock_wait(r->lock, -1);
            continue;
        }
        cores_enter();
        while (can_start_next(r)) {
            Turn *turn = r->ready[r->taken++];
            take_seat(r, turn);
            lock_release(r->lock);
            StepStatus status = take_turn(turn);
            lock_take(r->lock);
            finish(r, turn, status);
        }
        cores_leave();
    }
    lock_release(r->lock);
}

/* An action waits for the chosen ones upstream, also through those that are not chosen. */
static void follow(Arena *a, Turn **turns, Turn *turn, const Action *from, size_t *visited_by) {
    EACH (dep, from->deps) {
        size_t index = (*dep)->index, mark = turn->step.action->index + 1;
        if (visited_by[index] == mark) continue;
        visited_by[index] = mark;
        if (!turns[index]) {
            follow(a, turns, turn, *dep, visited_by);
            continue;
        }
        PUSH(a, &turns[index]->followers, turn);
        turn->waits_for++;
    }
}

/* Adds a turn, which waits for the first `awaited` of the others. */
static Turn *add_turn(Arena *a, Runner *r, const Action *action, size_t awaited) {
    Turn *turn = NEW(a, Turn);
    Arena *keep = arena_child(a);
    turn->runner = r;
    turn->report.action = action;
    turn->step = (Step){.keep = keep,
                        .run_id = r->report->id,
                        .options = r->options->step,
                        .project = r->report->project,
                        .action = action,
                        .lake = action->source ? lake_of_sources(r->lake) : r->lake,
                        .readers = r->bigquery ? NULL : r->readers,
                        .report = &turn->report,
                        .log = {.arena = keep},
                        .on_begin = announce,
                        .on_computed = make_room,
                        .context = r->options->builder_context};
    EACH (earlier, r->turns) {
        if (turn->waits_for == awaited) break;
        PUSH(a, &(*earlier)->followers, turn);
        turn->waits_for++;
    }
    PUSH(a, &r->turns, turn);
    PUSH(a, &r->report->steps, &turn->report);
    return turn;
}

static void plan(Arena *a, Runner *r) {
    const Project *project = r->report->project;
    Turn **turns = NEW_ARRAY(a, Turn *, project->actions.len);
    size_t *visited_by = NEW_ARRAY(a, size_t, project->actions.len);
    EACH (command, r->options->before) add_turn(a, r, *command, r->turns.len);
    EACH (item, project->actions) {
        const Action *action = *item;
        if (!r->options->chosen[action->index] || action->kind == ACTION_DECLARATION) continue;
        Turn *turn = turns[action->index] = add_turn(a, r, action, r->options->before.len);
        if (!r->options->step.inspects) follow(a, turns, turn, action, visited_by);
    }
    EACH (command, r->options->after) add_turn(a, r, *command, r->turns.len);
    r->ready = NEW_ARRAY(a, Turn *, r->turns.len);
    EACH (turn, r->turns)
        if (!(*turn)->waits_for) r->ready[r->queued++] = *turn;
}

static void run_all(Arena *a, Runner *r, bool recorded) {
    const RunObserver *observer = &r->options->observer;
    size_t seats = r->free_seats = (size_t)db_jobs(lake_db(r->lake));
    /* With one seat, each step ends before the next begins. */
    size_t count = MIN(seats > 1 ? STEPS_PER_SEAT * seats : 1, r->report->steps.len);
    Thread **workers = NEW_ARRAY(a, Thread *, count);
    for (size_t i = 0; i < count; i++) workers[i] = thread_start(a, work, r);
    Recorder *recorder = recorded ? recorder_begin(a, r->report) : NULL;
    lock_take(r->lock);
    r->recorder = recorder;
    r->is_entered = true;
    lock_wake_all(r->lock);
    for (double next = os_seconds() + TICK_MS / 1000.0; r->finished < r->report->steps.len;) {
        lock_wait(r->lock, TICK_MS / 2);
        if (os_seconds() < next) continue;
        recorder_flush(r->recorder);
        if (observer->tick) observer->tick(observer->context, r->report);
        next = os_seconds() + TICK_MS / 1000.0;
    }
    lock_release(r->lock);
    for (size_t i = 0; i < count; i++) thread_join(workers[i]);
}

bool run_project(Arena *a, Lake *lake, const RunOptions *options, RunReport **out, Err *err) {
    const Project *project = lake_project(lake);
    double start = os_seconds();
    RunReport *report = *out = NEW(a, RunReport);
    *report = (RunReport){options->id ? options->id : journal_new_id(a), project, os_now(),
                          .ok = true, .arguments = options->arguments};
    Runner runner = {lake, options, report, lock_new(a), lock_new(a)};
    if (project_bigquery(project)) runner.bigquery = bigquery_new(a, project);
    if (project_deferred_bigquery(project)) runner.samples = samples_new(a, project);
    bool is_part = options->step.rest_follows || options->step.loads_streams;
    runner.readers =
        readers_new(a, lake, is_part ? NULL : options->chosen, options->step.full_refresh);
    plan(a, &runner);
    bool recorded = !options->unrecorded && !options->step.dry_run;
    if (recorded) project_keep_facts(project);
    run_all(a, &runner, recorded);
    EACH (step, report->steps) report->ok &= (*step)->status < STEP_FAILED;
    report->cancelled = !report->ok && cancel_requested();
    report->seconds = os_seconds() - start;
    if (recorded && !recorder_end(runner.recorder, err)) report->unrecorded = err_line(a, err);
    if (recorded && !journal_write_run(report, err)) report->unrecorded = err_line(a, err);
    return true;
}
