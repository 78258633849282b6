#include "cli/command.h"
#include "cli/term.h"
#include "dashboard/dashboard.h"
#include "os/os.h"
#include "plan/forecast/forecast.h"
#include "project/googlesql.h"
#include "serve/workflow.h"

#include <stdio.h>

static const Option OPTIONS[] = {
    {"bind", NULL, "also check all SQL against the columns that its inputs have or will have"},
    {"json", NULL, "print the graph as Dataform does, with its SQL"},
    {"dot", NULL, "print the graph for Graphviz"},
    {"quiet", NULL, "print only errors and the summary"},
    {.include = PROJECT_OPTIONS},
    {.include = SELECTOR_OPTIONS},
    {"output-actions", "NAME,...", "Dataform's name for --actions"},
    {"output-tags", "TAG,...", "Dataform's name for --tags"},
    {"output-include-deps", NULL, "Dataform's name for --include-deps"},
    {"output-include-dependents", NULL, "Dataform's name for --include-dependents"},
    {"table-prefix", "PREFIX", "put PREFIX_ before the name of every table that is built"},
    {"default-schema", "SCHEMA", "the schema of a model that names none"},
    {"assertion-schema", "SCHEMA", "the schema of assertions"},
    {"disable-assertions", NULL, "mark every assertion as disabled"},
    {"default-database", "PROJECT", "for BigQuery: the Google Cloud project"},
    {"database-suffix", "SUFFIX", "for BigQuery: add _SUFFIX to every project"},
    {"default-location", "LOCATION", "for BigQuery: the location"},
    {"default-reservation", "NAME", "for BigQuery: the reservation"},
    {"timeout", "TIME", "the limit on the project's JavaScript (default: 30s)"},
    {0},
};

static json_t *dataform_overrides(const Args *args) {
    static const char *const NAMES[][2] = {
        {"table-prefix", "tablePrefix"},
        {"default-schema", "defaultSchema"},
        {"assertion-schema", "assertionSchema"},
        {"default-database", "defaultDatabase"},
        {"database-suffix", "databaseSuffix"},
        {"default-location", "defaultLocation"},
        {"default-reservation", "defaultReservation"},
    };
    json_t *overrides = json_keep(args->arena, json_object());
    for (size_t i = 0; i < COUNT(NAMES); i++)
        if (args_has(args, NAMES[i][0]))
            json_object_set_new(overrides, NAMES[i][1],
                                json_from_text(args_text(args, NAMES[i][0])));
    if (args_has(args, "disable-assertions"))
        json_object_set_new(overrides, "disableAssertions", json_true());
    return overrides;
}

static Selectors output_selectors(const Args *args) {
    Selectors s = args_selectors(args);
    StrList actions = args_list(args, "output-actions"), tags = args_list(args, "output-tags");
    EACH (name, actions) PUSH(args->arena, &s.actions, *name);
    EACH (tag, tags) PUSH(args->arena, &s.tags, *tag);
    s.include_deps |= args_has(args, "output-include-deps");
    s.include_dependents |= args_has(args, "output-include-dependents");
    return s;
}

/* A built-in assertion goes with its table. */
static void keep_chosen(const Project *p, const bool *chosen, json_t *graph) {
    static const char *const GROUPS[] = {"tables", "operations", "assertions", "declarations",
                                         "sources"};
    for (size_t g = 0; g < COUNT(GROUPS); g++) {
        json_t *group = json_object_get(graph, GROUPS[g]);
        for (size_t i = json_array_size(group); i-- > 0;) {
            const json_t *item = json_array_get(group, i),
                         *parent = json_object_get(item, "parentAction");
            const json_t *target = parent ? parent : json_object_get(item, "target");
            TableName name = {json_get_text(target, "schema"), json_get_text(target, "name")};
            const Action *action = name.name ? project_action(p, name) : NULL;
            if (action && !chosen[action->index]) json_array_remove(group, i);
        }
        if (group && !json_array_size(group)) json_object_del(graph, GROUPS[g]);
    }
}

static const char *dot_text(Arena *a, const char *text) {
    return str_replace(a, str_replace(a, text_printable(a, text), "\\", "\\\\"), "\"", "\\\"");
}

static void print_dot(Arena *a, const Project *p, const bool *chosen) {
    puts("digraph {\n  rankdir=LR;\n  node [shape=box];");
    EACH (it, p->actions) {
        if (!chosen[(*it)->index]) continue;
        const char *label = dot_text(a, (*it)->label);
        printf("  \"%s\" [label=\"%s [%s]\"];\n", label, label, action_kind_name((*it)->kind));
        EACH (dep, (*it)->deps)
            if (chosen[(*dep)->index])
                printf("  \"%s\" -> \"%s\";\n", dot_text(a, (*dep)->label), label);
    }
    puts("}");
}

static void print_actions(Arena *a, const Project *p, const bool *chosen) {
    static const bool ALIGN_RIGHT[] = {false, false, true, false, false};
    Grid grid = {str_split(a, "action,type,checks,tags,depends on", ','), ALIGN_RIGHT};
    EACH (it, p->actions) {
        const Action *action = *it;
        if (!chosen[action->index]) continue;
        StrList deps = {0};
        EACH (dep, action->deps) PUSH(a, &deps, (*dep)->label);
        const char *kind =
            action->source && action->source->is_stream ? "stream" : action_kind_name(action->kind);
        const char *row[] = {action->label,
                             action->disabled ? str_fmt(a, "%s (disabled)", kind) : kind,
                             action->checks.len ? str_count(a, (int64_t)action->checks.len) : "",
                             strs_join(a, action->tags, ", "), strs_join(a, deps, ", ")};
        PUSH(a, &grid.rows, arena_copy(a, row, sizeof row));
    }
    if (grid.rows.len) grid_print(a, &grid);
}

static void print_summary(Arena *a, const Project *p, double seconds) {
    Buf text = {.arena = a};
    buf_str(&text, str_plural(a, (int64_t)p->actions.len, "action"));
    if (p->tests.len) buf_fmt(&text, " and %s", str_plural(a, (int64_t)p->tests.len, "unit test"));
    if (p->env.name) buf_fmt(&text, " for environment %s", p->env.name);
    if (p->is_bigquery) buf_str(&text, " for BigQuery");
    fflush(stdout);
    term_status(STYLE_GOOD, "Compiled", "%s in %s", buf_text(&text), term_duration(a, seconds));
}

/* What a workflow runs in another environment is left to the server, which has its secrets. */
static bool check_workflows(Arena *a, const Project *p, const ProjectOptions *options, Err *err) {
    Workflows all;
    TRY(workflows_load(a, p, options->copy, false, &all, err));
    EACH (w, all) {
        const Project *its;
        bool *chosen;
        if (!w->run.env || str_eq(w->run.env, p->env.name))
            TRY(workflow_project(a, w, *options, p, &its, &chosen, err));
    }
    return true;
}

typedef struct {
    Arena *arena;
    int64_t misfits, unchecked;
} Tally;

static void show_prospect(Tally *t, const char *label, const Prospect *prospect) {
    EACH (misfit, prospect->misfits) {
        Err err = misfit->err;
        err_context(&err, "%s", misfit->subject);
        term_error(&err);
        t->misfits++;
    }
    if (!prospect->unchecked) return;
    term_status(STYLE_WARN, "Unchecked", "%s: %s", label, prospect->unchecked);
    t->unchecked++;
}

/* With a selection, only the chosen actions are reported, and no dashboard. */
static bool bind_project(const Args *args, const Project *p, const bool *chosen, Err *err) {
    Arena *a = args->arena;
    Db *db;
    Lake *lake;
    if (project_bigquery(p)) return fail(err, ERR_USAGE, "--bind is not supported on BigQuery");
    TRY(args_open_db(args, p->folder, &db, err) && lake_open(a, db, p, &lake, err));
    Forecast *forecast = arena_copy(a, &(Forecast){a, lake, OPENS_ALL}, sizeof *forecast);
    Tally t = {a};
    int64_t actions = 0, checks = 0, exports = 0, tiles = 0;
    EACH (item, p->actions) {
        const Action *action = *item;
        if (!chosen[action->index] || action->disabled || action->kind == ACTION_DECLARATION)
            continue;
        const Prospect *prospect = forecast_action(forecast, action);
        TRY(cancel_check(err));
        show_prospect(&t, action->label, prospect);
        if (prospect->unchecked) continue;
        actions++;
        checks += (int64_t)action->checks.len;
        exports += (int64_t)(action->exports.len + action->table_exports.len);
    }
    Dashboards boards = {0};
    if (!memchr(chosen, false, p->actions.len)) boards = dashboards_that_load(a, p);
    EACH (d, boards) {
        Prospect prospect = forecast_tile(forecast, d, NULL);
        show_prospect(&t, str_fmt(a, "the filters of dashboard %s", d->name), &prospect);
        EACH (tile, d->tiles) {
            prospect = forecast_tile(forecast, d, tile);
            show_prospect(&t, str_fmt(a, "tile %s/%s", d->name, tile_title(a, d, tile)), &prospect);
            tiles += !prospect.unchecked;
        }
    }
    TRY(cancel_check(err));
    if (t.misfits) return fail(err, ERR_USAGE, "%s", "");
    term_status(STYLE_GOOD, "Bound", "%s, %s, %s and %s%s", str_plural(a, actions, "action"),
                str_plural(a, checks, "check"), str_plural(a, exports, "export"),
                str_plural(a, tiles, "tile"),
                t.unchecked ? str_fmt(a, "; %s unchecked", str_count(a, t.unchecked)) : "");
    return true;
}

static bool run(Args *args, Err *err) {
    Arena *a = args->arena;
    double started = os_seconds();
    bool json = args_has(args, "json");
    if (json && args_has(args, "dot"))
        return fail(err, ERR_USAGE, "give \"--json\" or \"--dot\", not both");
    ProjectOptions options = args_project_options(args);
    options.dataform = dataform_overrides(args);
    options.as_dataform = !args_has(args, "bind");
    if (args->operands.len) options.folder = args->operands.items[0];
    TRY(args_millis(args, "timeout", &options.timeout_ms, err));

    Compilation found;
    const Project *p;
    bool ok = project_compile(a, &options, &found, &p, err);
    EACH (notice, found.notices) term_status(STYLE_DIM, "Notice", "%s", *notice);
    if (!ok) {
        if (json && found.errors.len && found.graph) term_print_json(json_incref(found.graph));
        if (!found.errors.len) return false;
        EACH (error, found.errors) term_error(error);
        return fail(err, ERR_USAGE, "%s", "");
    }
    if (!p->is_bigquery) TRY(check_workflows(a, p, &options, err) && dashboards_check(a, p, err));
    Selectors selectors = output_selectors(args);
    bool *chosen;
    TRY(select_actions(a, p, &selectors, &chosen, err));
    TRY(!args_has(args, "bind") || bind_project(args, p, chosen, err));
    if (json) {
        if (memchr(chosen, false, p->actions.len)) keep_chosen(p, chosen, found.graph);
        term_print_json(json_incref(found.graph));
    } else if (args_has(args, "dot")) {
        print_dot(a, p, chosen);
    } else {
        if (!args_has(args, "quiet")) print_actions(a, p, chosen);
        print_summary(a, p, os_seconds() - started);
    }
    return true;
}

const Command CMD_COMPILE = {
    .name = "compile",
    .operands = "[DIR]",
    .max_operands = 1,
    .group = GROUP_BUILD,
    .summary = "check the project's files, and show its actions and what each depends on",
    .example = "tarn compile --dot | dot -Tsvg > graph.svg",
    .options = OPTIONS,
    .run = run,
    .takes_paths = true,
};
