#include "cli/dashboard_args.h"

static bool add_value(Arena *a, const Dashboard *d, const char *given, json_t *values, Err *err) {
    size_t name_length = strcspn(given, "=");
    if (!given[name_length])
        return fail(err, ERR_USAGE, "option \"--filter\" takes NAME=VALUE, not \"%s\"", given);
    const char *name = str_slice(a, given, name_length);
    const DashboardFilter *filter = dashboard_filter(d, name);
    if (!filter) {
        StrList known = {0};
        EACH (each, d->filters) PUSH(a, &known, each->name);
        err_set(err, ERR_USAGE, "dashboard \"%s\" has no filter \"%s\"", d->name, name);
        if (known.len) err_hint(err, "Its filters are %s.", strs_join(a, known, ", "));
        return false;
    }
    json_object_set_new(values, filter->name, json_from_text(given + name_length + 1));
    return true;
}

bool args_dashboard(const Args *args, const Project *project, Dashboard *out, json_t **values,
                    Err *err) {
    Arena *a = args->arena;
    if (!dashboard_load(a, project, args->operands.items[0], out, err)) {
        err->kind = ERR_USAGE;
        return false;
    }
    *values = json_keep(a, json_object());
    EACH (option, args->given)
        if (str_eq(option->name, "filter")) TRY(add_value(a, out, option->value, *values, err));
    return true;
}
