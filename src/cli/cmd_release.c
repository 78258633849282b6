#include "cli/command.h"
#include "cli/run_view.h"
#include "cli/term.h"
#include "lake/quarantine.h"

static bool find_owner(Lake *lake, Arena *a, const char *typed, const Action **out,
                       LakeEntry *table, Err *err) {
    if (str_ends(typed, QUARANTINE_SUFFIX))
        typed = str_slice(a, typed, strlen(typed) - strlen(QUARANTINE_SUFFIX));
    TRY(select_one(lake_project(lake), typed, out, err) &&
        lake_get(lake, (*out)->name, table, err));
    if ((*out)->disabled) return fail(err, ERR_USAGE, "\"%s\" is disabled", (*out)->label);
    return table->record->quarantine.schema.len ||
           fail(err, ERR_USAGE, "\"%s\" has no quarantine", (*out)->label);
}

static void show_outcome(Arena *a, const StepReport *step, int64_t before, int64_t left) {
    /* A table that was built afresh does not say which of its rows came from the quarantine. */
    bool is_afresh = step->method == BUILT_BY_REBUILD || step->action->history.key.len ||
                     step->rows_published > before;
    int64_t released = is_afresh ? MAX(before - left, 0) : step->rows_published;
    term_status(released ? STYLE_GOOD : STYLE_DIM, "Released", "%s into %s; %s still in %s",
                str_plural(a, released, "row"), step->action->label, str_count(a, left),
                name_text(a, quarantine_name(a, step->action->name)));
    if (released) term_detail("The next run takes them downstream.");
}

static bool release(Args *args, Err *err) {
    Arena *a = args->arena;
    Lake *lake;
    const Action *action;
    LakeEntry before, after;
    args->suits_bigquery = true;
    TRY(args_open_lake(args, true, &lake, err) &&
        find_owner(lake_of_sources(lake), a, args->operands.items[0], &action, &before, err));
    bool *chosen = NEW_ARRAY(a, bool, lake_project(lake)->actions.len);
    chosen[action->index] = true;
    RunView view = {0};
    RunObserver observer = run_view_observer(&view);
    RunOptions options = {.step.releases = true, .chosen = chosen, .observer.tick = observer.tick};
    RunReport *report;
    run_view_begin(lake_project(lake));
    TRY(run_project(a, lake, &options, &report, err) &&
        lake_get(lake_of_sources(lake), action->name, &after, err));
    EACH (step, report->steps) {
        if (!report->ok) {
            observer.finished(&view, *step);
            continue;
        }
        run_view_findings(*step);
        show_outcome(a, *step, files_rows(before.record->quarantine.files),
                     files_rows(after.record->quarantine.files));
    }
    if (args_has(args, "json")) term_print_json(report_run_json(report));
    return run_view_outcome(report, err);
}

static const Option OPTIONS[] = {{.include = PROJECT_OPTIONS},
                                 {.include = LIMIT_OPTIONS},
                                 {"json", NULL, "print the run's report"},
                                 {0}};

const Command CMD_RELEASE = {
    .name = "release",
    .operands = "TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .group = GROUP_LAKE,
    .summary = "publish the quarantined rows that pass today's checks and types",
    .example = "tarn release bronze.trips",
    .options = OPTIONS,
    .run = release,
};
