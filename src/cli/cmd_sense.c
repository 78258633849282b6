#include "cli/term.h"
#include "cli/workflow_args.h"
#include "serve/sensor.h"

static bool show_staleness(const Args *args, Lake *lake, const bool *chosen, Err *err) {
    json_t *stale, *finding;
    const char *check;
    TRY(sensor_find_stale(args->arena, lake, chosen, &stale, err));
    json_object_foreach (stale, check, finding)
        term_status(STYLE_BAD, "Stale", "%s: %s", check, json_string_value(finding));
    if (!json_object_size(stale)) term_status(STYLE_GOOD, "Fresh", "no table is stale");
    if (args_has(args, "json")) term_print_json(json_pack("{sO}", "stale", stale));
    return !json_object_size(stale) || fail_shown(err);
}

static bool show_readiness(const Args *args, Lake *lake, const Workflow *w, Err *err) {
    Sensed sensed;
    TRY(sensor_poll(args->arena, lake, w, &sensed, err));
    term_status(sensed.ready ? STYLE_GOOD : STYLE_WARN, sensed.ready ? "Ready" : "Not yet", "%s",
                sensed.detail);
    if (args_has(args, "json"))
        term_print_json(
            json_pack("{sb so}", "ready", sensed.ready, "detail", json_from_text(sensed.detail)));
    return sensed.ready || fail_shown(err);
}

static bool sense(Args *args, Err *err) {
    const Project *project;
    Workflows all;
    const Workflow *w;
    bool *chosen = NULL, fresh = args_has(args, "fresh");
    Db *db;
    Lake *lake;
    TRY(args_workflows(args, &project, &all, err) &&
        args_find_workflow(all, args->operands.items[0], &w, err));
    if (fresh || w->sensor.kind == SENSOR_SQL)
        TRY(args_workflow_project(args, w, project, &project, &chosen, err));
    TRY(args_open_db(args, project->folder, &db, err) &&
        lake_open(args->arena, db, project, &lake, err));
    return fresh ? show_staleness(args, lake, chosen, err) : show_readiness(args, lake, w, err);
}

static const Option OPTIONS[] = {
    {"fresh", NULL, "instead, evaluate the freshness checks of the workflow's tables"},
    {"json", NULL, "print what was found"},
    {.include = PROJECT_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {0},
};

const Command CMD_SENSE = {"sense",
                           "WORKFLOW",
                           1,
                           1,
                           GROUP_SERVE,
                           "poll a workflow's waitFor once; status 0 if it is ready",
                           "tarn sense crux_ready",
                           OPTIONS,
                           sense};
