#include "cli/run_view.h"

#include "cli/command.h"
#include "cli/term.h"
#include "os/os.h"

enum { MOST_LIVE_LINES = 12, SAMPLE_COLUMNS = 6, SAMPLE_INDENT = 14 };

void run_view_begin(const Project *project) {
    EACH (notice, project->notices) term_status(STYLE_DIM, "Notice", "%s", *notice);
    if (project->env.name) term_status(STYLE_BUSY, "Environment", "%s", project->env.name);
}

/* The columns that the rule names come first, since a wide row cannot be shown whole. */
static StrList sample_columns(Arena *a, const StepReport *step, const CheckResult *result) {
    StrList named = {0}, others = {0};
    const char *column;
    json_t *value;
    json_object_foreach (json_array_get(result->sample, 0), column, value) {
        bool is_named = false;
        EACH (check, step->action->checks)
            is_named |= check->name == result->name && strs_has_nocase(check->named, column);
        PUSH(a, is_named ? &named : &others, column);
    }
    EACH (other, others)
        if (named.len < SAMPLE_COLUMNS) PUSH(a, &named, *other);
    return named;
}

static void show_sample(Arena *a, const StepReport *step, const CheckResult *result) {
    if (!json_array_size(result->sample)) return;
    Grid grid = {sample_columns(a, step, result)};
    size_t i;
    json_t *row;
    json_array_foreach (result->sample, i, row) {
        const char **cells = NEW_ARRAY(a, const char *, grid.heads.len);
        for (size_t column = 0; column < grid.heads.len; column++) {
            json_t *value = json_object_get(row, grid.heads.items[column]);
            if (!json_is_null(value))
                cells[column] =
                    json_is_string(value) ? json_string_value(value) : json_text(a, value);
        }
        PUSH(a, &grid.rows, cells);
    }
    term_detail(
        grid_text(a, &grid, os_is_terminal(2) ? os_terminal_width(2) - SAMPLE_INDENT : 160));
}

void run_view_findings(const StepReport *step) {
    Arena *a = arena_new();
    EACH (note, step->notes) term_status(STYLE_DIM, "Note", "%s: %s", step->action->label, *note);
    EACH (check, step->checks) {
        if (check->verdict == VERDICT_PASSED) continue;
        bool warns = check->verdict == VERDICT_WARNED;
        term_status(check->verdict == VERDICT_FAILED ? STYLE_BAD : STYLE_WARN,
                    warns                              ? "Warning"
                    : check->verdict == VERDICT_WAIVED ? "Waived"
                                                       : "Check",
                    "%s: %s: %s", step->action->label, check->name, check->finding);
        if (warns) continue;
        term_detail(str_fmt(a, "rule: %s", check->rule));
        show_sample(a, step, check);
    }
    arena_free(a);
}

/* A first build has nothing to be compared with. */
static bool shows_change(const StepReport *step) {
    return step->method && (step->method != BUILT_BY_REBUILD || step->rows_removed);
}

/* As in "update, +3,000 -12, now 4,003,000". */
static const char *change_text(Arena *a, const StepReport *step) {
    Buf text = {.arena = a};
    if (!step->action->source) buf_fmt(&text, "%s, ", step_method_name(step));
    buf_fmt(&text, "+%s", str_count(a, step->rows_added));
    if (step->rows_removed) buf_fmt(&text, " -%s", str_count(a, step->rows_removed));
    buf_fmt(&text, ", now %s", str_count(a, step->rows_now));
    return buf_text(&text);
}

static bool makes_no_table(const StepReport *step) {
    const Action *action = step->action;
    return action->kind == ACTION_COMMAND || (action->kind == ACTION_OPERATION && !step->method &&
                                              (!action->has_output || action->google));
}

static bool left_rows_alone(const StepReport *step) {
    return step->work != WORK_ROWS && !step->rows_added && !step->rows_removed;
}

static const char *verb(const RunView *view, const StepReport *step) {
    static const char *const VERBS[] = {
        [WORK_CHECKS] = "Checked", [WORK_POST_OPS] = "Completed", [WORK_EXPORTS] = "Exported"};
    if (view->built_verb) return view->built_verb;
    if (step->action->kind == ACTION_ASSERTION) return "Passed";
    if (left_rows_alone(step)) return VERBS[step->work];
    return makes_no_table(step) ? "Ran" : "Built";
}

static const char *amount(Arena *a, const RunView *view, const StepReport *step) {
    const Action *action = step->action;
    if (view->built_verb)
        return action->checks.len ? str_plural(a, (int64_t)step->checks.len, "check") : "assertion";
    if (action->kind == ACTION_VIEW || action->kind == ACTION_ASSERTION || makes_no_table(step))
        return action_kind_name(action->kind);
    if (left_rows_alone(step)) return "same rows";
    const char *rows =
        shows_change(step)
            ? change_text(a, step)
            : str_plural(a, step->method ? step->rows_now : step->rows_published, "row");
    return step->rows_quarantined
               ? str_fmt(a, "%s, %s quarantined", rows, str_count(a, step->rows_quarantined))
               : rows;
}

static void show_failure(const StepReport *step) {
    const Err *error = step->error;
    bool cancelled = error->kind == ERR_CANCELLED;
    bool explained = error->kind == ERR_CHECK && step->checks.len;
    bool held = explained && !step->rows_published && step->action->kind != ACTION_ASSERTION &&
                step->action->kind != ACTION_VIEW;
    term_status(STYLE_BAD, cancelled ? "Stopped" : "Failed", "%s%s", step->action->label,
                held ? ": nothing was published" : "");
    run_view_findings(step);
    if (!explained && !cancelled) term_error(error);
}

static void finished(void *context, const StepReport *step) {
    const RunView *view = context;
    const char *label = step->action->label;
    bool is_command = step->action->kind == ACTION_COMMAND;
    bool explains = view->verbose || (step->method == BUILT_BY_REBUILD && shows_change(step));
    Arena *a = arena_new();
    if (step->error) {
        show_failure(step);
    } else if (step->status >= STEP_BLOCKED) {
        if (!cancel_requested())
            term_status(STYLE_WARN, "Blocked", "%s, because %s", label, step->reason);
    } else {
        if (step->status == STEP_UNCHANGED && (view->dry_run || view->verbose))
            term_status(STYLE_DIM, "Unchanged", "%s: %s", label, step->reason);
        else if (step->status == STEP_BUILT && view->dry_run)
            term_status(STYLE_GOOD, is_command ? "Would run" : "Would build", "%s, because %s",
                        label, step->reason);
        else if (step->status == STEP_BUILT)
            term_status(STYLE_GOOD, verb(view, step), "%s (%s) in %s%s%s", label,
                        amount(a, view, step), term_duration(a, step->seconds),
                        explains ? ", because " : "", explains ? step->reason : "");
        run_view_findings(step);
    }
    arena_free(a);
}

static void tick(void *context, const RunReport *run) {
    (void)context;
    Arena *a = arena_new();
    StrList lines = {0};
    EACH (item, run->steps) {
        const StepReport *step = *item;
        if (step->status != STEP_RUNNING || lines.len == MOST_LIVE_LINES) continue;
        int64_t rows = step->progress, done = step->tasks.done, tasks = step->tasks.all;
        const char *work = tasks  ? str_fmt(a, "%s of %s", str_count(a, MIN(done, tasks)),
                                            str_plural(a, tasks, "task"))
                           : rows ? str_plural(a, rows, "row")
                                  : "";
        PUSH(a, &lines,
             str_fmt(a, "%11s %s  %s%s%s", "Building", step->action->label, work, *work ? "  " : "",
                     term_duration(a, (double)(os_now() - step->started) / 1e6)));
    }
    term_live(lines);
    arena_free(a);
}

RunObserver run_view_observer(RunView *view) {
    return (RunObserver){.finished = finished, .tick = tick, .context = view};
}

void run_view_summary(const RunView *view, const RunReport *run) {
    Arena *a = arena_new();
    StrList parts = {0};
    for (StepStatus status = STEP_BUILT; status <= STEP_CANCELLED; status++) {
        int64_t count = 0;
        EACH (step, run->steps) count += (*step)->status == status;
        const char *word = status != STEP_BUILT ? step_status_name(status)
                           : view->built_verb   ? str_lower(a, view->built_verb)
                           : view->dry_run      ? "to build"
                                                : "built";
        if (count && !(view->built_verb && status == STEP_UNCHANGED))
            PUSH(a, &parts, str_fmt(a, "%s %s", str_count(a, count), word));
    }
    if (run_bytes_billed(run) >= 0)
        term_status(STYLE_DIM, view->dry_run ? "Would read" : "Billed", "%s on BigQuery",
                    str_size(a, run_bytes_billed(run)));
    if (run->unrecorded)
        term_status(STYLE_WARN, "Warning", "the run was not fully recorded: %s", run->unrecorded);
    term_status(run->ok ? STYLE_GOOD : STYLE_BAD,
                run->ok          ? "Finished"
                : run->cancelled ? "Interrupted"
                                 : "Failed",
                "%s in %s", parts.len ? strs_join(a, parts, ", ") : "nothing to do",
                term_duration(a, run->seconds));
    arena_free(a);
}

bool run_view_outcome(const RunReport *run, Err *err) {
    return run->ok || fail(err, run->cancelled ? ERR_CANCELLED : ERR_CHECK, "%s", "");
}
