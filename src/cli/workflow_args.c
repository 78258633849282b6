#include "cli/workflow_args.h"

static ProjectOptions settings_options(const Args *args) {
    ProjectOptions options = args_project_options(args);
    options.settings_only = true;
    return options;
}

bool args_workflows(const Args *args, const Project **project, Workflows *out, Err *err) {
    ProjectOptions options = settings_options(args);
    return project_load(args->arena, &options, project, err) &&
           workflows_load(args->arena, *project, options.copy, false, out, err);
}

bool args_find_workflow(Workflows all, const char *name, const Workflow **out, Err *err) {
    if (workflows_find(all, name, out, err)) return true;
    err->kind = ERR_USAGE;
    return false;
}

bool args_workflow_project(const Args *args, const Workflow *w, const Project *settings,
                           const Project **out, bool **chosen, Err *err) {
    return workflow_project(args->arena, w, settings_options(args), settings, out, chosen, err);
}
