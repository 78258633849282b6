#include "base/calendar.h"
#include "cli/command.h"
#include "cli/run_view.h"
#include "cli/term.h"
#include "os/os.h"
#include "run/stream.h"

#include <stdio.h>

enum { PREVIEW_ROWS = 10 };

typedef struct {
    bool quiet, json;
    int64_t batches, rows, quarantined;
    bool reader_left; /* of standard output, as `head` does */
} View;

static void show_notice(void *view, const Action *stream, const char *text) {
    (void)view;
    term_status(STYLE_BUSY, "Stream", "%s: %s", stream->label, text);
}

/* The batch's time is in the line above. */
static void print_rows(Arena *a, const Rows *rows) {
    Grid grid = {0};
    size_t time = (size_t)schema_find(rows->schema, "_batch_time");
    for (size_t i = 0; i < rows->schema.len; i++)
        if (i != time) PUSH(a, &grid.heads, rows->schema.items[i].name);
    EACH (row, rows->rows) {
        StrList cells = {0};
        for (size_t i = 0; i < rows->schema.len; i++)
            if (i != time) PUSH(a, &cells, (*row)[i]);
        PUSH(a, &grid.rows, cells.items);
    }
    if (grid.heads.len) grid_print(a, &grid);
}

static void print_json(Arena *a, const BatchReport *batch) {
    json_t *line =
        json_pack("{ss ss sI sI sf}", "name", batch->step->action->label, "time",
                  calendar_iso(a, batch->time), "rows", (json_int_t)batch->rows, "quarantined",
                  (json_int_t)batch->quarantined, "seconds", batch->step->seconds);
    puts(json_text(a, json_keep(a, line)));
}

static void show_batch(void *context, const BatchReport *batch) {
    View *view = context;
    Arena *a = arena_new();
    view->batches++;
    view->rows += batch->rows;
    view->quarantined += batch->quarantined;
    if (!view->quiet || batch->quarantined)
        term_status(batch->quarantined ? STYLE_WARN : STYLE_GOOD, "Batch", "%s %s (%s%s) in %s",
                    calendar_iso(a, batch->time), batch->step->action->label,
                    str_plural(a, batch->rows, "row"),
                    batch->quarantined
                        ? str_fmt(a, ", %s quarantined", str_count(a, batch->quarantined))
                        : "",
                    term_duration(a, batch->step->seconds));
    if (batch->step->status != STEP_FAILED) run_view_findings(batch->step);
    EACH (check, batch->step->checks)
        if (check->on_fail == ON_FAIL_QUARANTINE && check->verdict == VERDICT_PASSED &&
            check->failing_rows)
            term_detail(str_fmt(a, "%s failed check %s", str_plural(a, check->failing_rows, "row"),
                                check->name));
    if (view->json) print_json(a, batch);
    if (batch->first_rows) print_rows(a, batch->first_rows);
    view->reader_left |= (fflush(stdout) != 0 || ferror(stdout)) && os_output_was_closed();
    arena_free(a);
}

static void show_step(void *context, const StepReport *step) {
    const View *view = context;
    RunView plain = {0};
    if (step->status < STEP_FAILED && (view->quiet || step->action->source)) {
        if (step->status == STEP_BUILT && !view->quiet)
            term_status(STYLE_DIM, "Retained", "%s: %s", step->action->label, step->reason);
        run_view_findings(step);
        return;
    }
    run_view_observer(&plain).finished(&plain, step);
}

static bool is_stream(const Action *action) { return action->source && action->source->is_stream; }

static bool choose_streams(const Args *args, const Project *project, Actions *out, Err *err) {
    bool *named = NEW_ARRAY(args->arena, bool, project->actions.len);
    EACH (name, args->operands) {
        const Action *action;
        TRY(select_one(project, *name, &action, err));
        if (!is_stream(action) || action->disabled)
            return fail(err, ERR_USAGE, "\"%s\" is %s", action->label,
                        action->disabled ? "disabled" : "not a stream");
        named[action->index] = true;
    }
    EACH (action, project->actions)
        if (args->operands.len ? named[(*action)->index]
                               : is_stream(*action) && !(*action)->disabled)
            PUSH(args->arena, out, *action);
    if (out->len) return true;
    err_set(err, ERR_USAGE, "the project has no streams");
    err_hint(err, "A stream is a source that reads tcp://, kafka:// or -, or that has `every`.");
    return false;
}

static bool stream(Args *args, Err *err) {
    Arena *a = args->arena;
    Lake *lake;
    View view = {args_has(args, "quiet"), args_has(args, "json")};
    StreamOptions options = {.until_closed = args_has(args, "until-closed"),
                             .warn_only = args_has(args, "warn-only"),
                             .quarantine_blocked = args_has(args, "quarantine-blocked"),
                             .skip_expired = args_has(args, "skip-expired"),
                             .preview_rows = view.quiet || view.json ? 0 : PREVIEW_ROWS,
                             .stop = &view.reader_left,
                             .observer = {show_notice, show_batch, show_step, &view}};
    double start = os_seconds();
    TRY(args_open_lake(args, true, &lake, err));
    TRY(choose_streams(args, lake_project(lake), &options.streams, err));
    run_view_begin(lake_project(lake));
    /* The signal would end the process with what it has received and not yet committed. */
    os_survive_closed_output();
    TRY(streams_run(a, lake, &options, err));
    term_status(STYLE_GOOD, "Finished", "%s and %s quarantined, from %s %s in %s",
                str_plural(a, view.rows, "row"), str_count(a, view.quarantined),
                str_count(a, view.batches), view.batches == 1 ? "batch" : "batches",
                term_duration(a, os_seconds() - start));
    if (!view.reader_left) return true;
    err_set(err, ERR_IO, "standard output was closed, so the streams have stopped");
    err_hint(err, "All that they had received is committed. With --quiet, no rows are printed.");
    return false;
}

static const Option OPTIONS[] = {
    {"until-closed", NULL, "end when the sender closes, or the topic's end is reached"},
    {"quiet", NULL, "show only what goes wrong", 'q'},
    {"json", NULL, "print a line of JSON for each batch, in place of its first rows"},
    {"quarantine-blocked", NULL, "quarantine a batch that cannot be published, and go on"},
    {"skip-expired", NULL,
     "go on although Kafka has dropped messages, or the topic was made again"},
    {"warn-only", NULL, "publish although checks fail"},
    {.include = PROJECT_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {0},
};

const Command CMD_STREAM = {"stream",
                            "[NAME...]",
                            0,
                            -1,
                            GROUP_BUILD,
                            "run streams, and the models that depend on them",
                            "tarn stream clicks --until-closed",
                            OPTIONS,
                            stream};
