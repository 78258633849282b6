#include "build/load/source.h"
#include "cli/command.h"
#include "cli/term.h"
#include "os/fs.h"
#include "os/os.h"
#include "run/run.h"
#include "source/files/files.h"

static Builder forgetter(const Action *action) {
    (void)action;
    return source_forget;
}

static bool confirm(Args *args, Lake *lake, const Action *action, StrList names, Err *err) {
    Arena *a = args->arena;
    LakeEntry table;
    Deliveries kept, forgotten;
    TRY(lake_get(lake, action->name, &table, err) &&
        source_choose_forgotten(a, action, table.record, names, &kept, &forgotten, err));
    EACH (d, forgotten)
        term_status(STYLE_WARN, "To forget", "%s (%s in %s)", delivery_label(a, d),
                    str_plural(a, d->entry.rows, "row"), action->label);
    bool yes = args_has(args, "yes");
    TRY(yes || term_confirm("Remove these rows?", &yes, err));
    return yes || fail(err, ERR_INPUT, "nothing was forgotten");
}

static bool forget(Args *args, Err *err) {
    Arena *a = args->arena;
    Lake *lake;
    const Action *action;
    args->suits_bigquery = true;
    TRY(args_open_lake(args, true, &lake, err));
    const Project *project = lake_project(lake);
    TRY(select_one(project, args->operands.items[0], &action, err));
    if (action->kind != ACTION_SOURCE)
        return fail(err, ERR_USAGE, "\"%s\" is not a source of files", action->label);
    StrList names = files_expand(a, (StrList){args->operands.items + 1, args->operands.len - 1});
    EACH (name, names)
        if (path_root_length(*name) || **name == '.')
            *name = path_relative(project->folder, path_absolute(a, *name));
    TRY(confirm(args, lake_of_sources(lake), action, names, err));
    bool *chosen = NEW_ARRAY(a, bool, project->actions.len);
    chosen[action->index] = true;
    RunOptions options = {.chosen = chosen, .builder_for = forgetter, .builder_context = &names};
    RunReport *report;
    TRY(run_project(a, lake, &options, &report, err) && cancel_check(err));
    EACH (step, report->steps) {
        if ((*step)->error) {
            *err = *(*step)->error;
            return false;
        }
        if ((*step)->status != STEP_BUILT)
            return fail(err, ERR_USAGE, "source \"%s\" is disabled", action->label);
        term_status(STYLE_GOOD, "Forgot", "%s in %s", strs_join(a, names, ", "), action->label);
        EACH (note, (*step)->notes) term_detail(*note);
    }
    EACH (name, names)
        if (fs_exists(*name))
            term_status(
                STYLE_WARN, "Note",
                "\"%s\" is still there, so the next run loads it again if `from` matches it",
                *name);
    return true;
}

const Command CMD_FORGET = {
    .name = "forget",
    .operands = "SOURCE FILE...",
    .min_operands = 2,
    .max_operands = -1,
    .group = GROUP_LAKE,
    .summary = "remove the rows that a source loaded from a file",
    .example = "tarn forget trips data/raw/yellow_2024-01.parquet",
    .options = (const Option[]){{"yes", NULL, "do not ask", 'y'},
                                {.include = PROJECT_OPTIONS},
                                {.include = LIMIT_OPTIONS},
                                {0}},
    .run = forget,
    .takes_paths = true,
};
