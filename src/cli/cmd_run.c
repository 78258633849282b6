#include "cli/command.h"
#include "cli/run_view.h"
#include "cli/term.h"
#include "cli/workflow_args.h"
#include "plan/backfill.h"
#include "project/googlesql.h"
#include "run/journal.h"
#include "tools/environments.h"

/* The options that decide what the run does, which a retry must give again. */
static StrList repeatable_arguments(const Args *args) {
    Arena *a = args->arena;
    StrList arguments = {0}, others = str_split(a, "run-id definitions json verbose", ' ');
    EACH (given, args->given)
        if (!strs_has(others, given->name))
            PUSH(a, &arguments,
                 given->value ? str_fmt(a, "--%s=%s", given->name, given->value)
                              : str_fmt(a, "--%s", given->name));
    return arguments;
}

static void give(Args *args, const char *name, const char *value) {
    PUSH(args->arena, &args->given, (struct GivenOption){name, value});
}

/* Takes the workflow's commands, and adds what it has under "run" to the options given. */
static bool adopt_workflow(Args *args, Selectors *selectors, RunOptions *options, Err *err) {
    const char *name = args_text(args, "workflow"), *only = args_text(args, "commands");
    if (only && (!name || !(str_eq(only, "before") || str_eq(only, "after"))))
        return fail(err, ERR_USAGE, "option \"--commands\" takes before or after, with --workflow");
    if (!name) return true;
    for (const Option *option = SELECTOR_OPTIONS; option->name; option++)
        if (args_has(args, option->name))
            return fail(err, ERR_USAGE,
                        "option \"--%s\" cannot go with --workflow, which has its own",
                        option->name);
    const Project *settings;
    Workflows all;
    const Workflow *w;
    TRY(args_workflows(args, &settings, &all, err) && args_find_workflow(all, name, &w, err));
    *selectors = w->run.selectors;
    if (w->run.env) give(args, "env", w->run.env);
    if (w->run.full_refresh) give(args, "full-refresh", NULL);
    EACH (var, w->run.vars) give(args, "vars", *var);
    if (!str_eq(only, "after")) options->before = w->before;
    if (!str_eq(only, "before")) options->after = w->after;
    return true;
}

/* What is downstream of a backfill is part of the run. */
static bool choose_backfill(Args *args, const Project *project, Selectors *selectors,
                            const Backfill **out, Err *err) {
    const char *range = args_text(args, "backfill");
    if (!range) return true;
    if (project_bigquery(project))
        return fail(err, ERR_USAGE, "--backfill is not supported on BigQuery");
    if (args_has(args, "full-refresh"))
        return fail(err, ERR_USAGE, "option \"--backfill\" cannot go with --full-refresh");
    if (!selectors->patterns.len && !selectors->actions.len && !selectors->tags.len)
        return fail(err, ERR_USAGE, "option \"--backfill\" needs a table, as in -s silver.trips");
    Selectors exact = *selectors;
    Backfill *backfill = NEW(args->arena, Backfill);
    bool *named;
    exact.only_named = selectors->include_dependents = true;
    *out = backfill;
    return select_actions(args->arena, project, &exact, &named, err) &&
           backfill_choose(args->arena, project, range, named, backfill, err);
}

static bool run(Args *args, Err *err) {
    Lake *lake;
    bool *chosen;
    Selectors selectors = args_selectors(args);
    RunView view = {args_has(args, "dry-run"), args_has(args, "verbose")};
    RunOptions options = {.id = args_text(args, "run-id"),
                          .arguments = repeatable_arguments(args),
                          .observer = run_view_observer(&view)};
    if (options.id && !journal_is_id(options.id))
        return fail(err, ERR_USAGE, "\"%s\" does not have the form of a run's ID", options.id);
    args->suits_bigquery = true;
    TRY(adopt_workflow(args, &selectors, &options, err) && args_open_lake(args, true, &lake, err));
    const Project *project = lake_project(lake);
    options.step =
        (StepOptions){args_has(args, "full-refresh"), args_has(args, "warn-only"), view.dry_run};
    TRY(choose_backfill(args, project, &selectors, &options.step.backfill, err) &&
        select_actions(args->arena, project, &selectors, &chosen, err));
    options.chosen =
        args_has(args, "commands") ? NEW_ARRAY(args->arena, bool, project->actions.len) : chosen;
    options.step.rest_follows = args_has(args, "rest-follows");
    options.step.refetches = args_has(args, "refetch");
    if (options.step.refetches && !project_deferred_bigquery(project))
        return fail(err, ERR_USAGE,
                    "option \"--refetch\" needs an environment that defers to one on BigQuery");
    RunReport *report;
    run_view_begin(project);
    StrList outdated = outdated_inputs(args->arena, lake, options.chosen);
    EACH (notice, outdated) term_status(STYLE_WARN, "Notice", "%s", *notice);
    TRY(run_project(args->arena, lake, &options, &report, err));
    run_view_summary(&view, report);
    if (!report->ok && !report->cancelled && !view.dry_run && !report->unrecorded)
        term_detail(str_fmt(args->arena, "see artifacts/dq_summary_%s.json and logs/%s/",
                            report->id, report->id));
    if (args_has(args, "json")) term_print_json(report_run_json(report));
    return run_view_outcome(report, err);
}

static const Option OPTIONS[] = {
    {.include = SELECTOR_OPTIONS},
    {"workflow", "NAME", "do what this workflow does, with its commands, and without its wait"},
    {"full-refresh", NULL, "rebuild from nothing, where no rows would be lost"},
    {"backfill", "FROM..TO", "compute these partitions of the selected tables again"},
    {"refetch", NULL, "fetch the samples of BigQuery's tables again"},
    {"dry-run", NULL, "say what would be built, and why"},
    {"warn-only", NULL, "publish although checks fail; later runs fail until they pass"},
    {.include = PROJECT_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {"verbose", NULL, "give the reason for every action", 'v'},
    {"json", NULL, "print the run's report"},
    {"run-id", "ID", "for a scheduler: the ID under which to keep the run"},
    {"rest-follows", NULL, "for a scheduler: other runs will store the views that read these"},
    {"commands", "before|after", "for a scheduler: run only these commands of the workflow"},
    {0},
};

const Command CMD_RUN = {"run",
                         .group = GROUP_BUILD,
                         .summary = "build what is out of date",
                         .example = "tarn run -s +gold.daily",
                         .options = OPTIONS,
                         .run = run};
