#include "cli/command.h"

#include "os/fs.h"
#include "project/googlesql.h"
#include "tools/environments.h"

const Option PROJECT_OPTIONS[] = {
    {"env", "NAME", "the environment, in place of defaultEnv"},
    {"vars", "NAME=VALUE,...", "set project variables"},
    {"schema-suffix", "SUFFIX", "add _SUFFIX to every schema that is built"},
    {"definitions", "FOLDER", "for a scheduler: read the project from this copy"},
    {0},
};

const Option LIMIT_OPTIONS[] = {
    {"threads", "N", "the most threads to keep busy (default: one per core)"},
    {"memory", "SIZE", "the most memory to use, such as 2GB; larger jobs spill to disk"},
    {0},
};

const Option SELECTOR_OPTIONS[] = {
    {"select", "PATTERN,...",
     "NAME, tag:TAG or changed; +NAME adds what it reads, NAME+ what reads it", 's'},
    {"exclude", "PATTERN,...", "leave out what this chooses, written as for --select"},
    {"actions", "NAME,...", "only these actions"},
    {"tags", "TAG,...", "only actions with one of these tags"},
    {"include-deps", NULL, "and all that they depend on"},
    {"include-dependents", NULL, "and all that depends on them"},
    {0},
};

bool args_has(const Args *args, const char *name) {
    EACH (given, args->given)
        if (str_eq(given->name, name)) return true;
    return false;
}

const char *args_text(const Args *args, const char *name) {
    const char *value = NULL;
    EACH (given, args->given)
        if (str_eq(given->name, name)) value = given->value;
    return value;
}

StrList args_list(const Args *args, const char *name) {
    StrList all = {0};
    EACH (given, args->given) {
        if (!str_eq(given->name, name)) continue;
        StrList parts = str_split(args->arena, given->value, ',');
        EACH (part, parts) PUSH(args->arena, &all, *part);
    }
    return all;
}

static bool expected(const char *what, const char *name, const char *text, Err *err) {
    return fail(err, ERR_USAGE, "option \"--%s\" takes %s, not \"%s\"", name, what, text);
}

bool args_count(const Args *args, const char *name, int64_t *out, Err *err) {
    const char *text = args_text(args, name);
    return !text || (str_to_int(text, out) && *out >= 0) ||
           expected("a whole number", name, text, err);
}

bool args_millis(const Args *args, const char *name, int64_t *out, Err *err) {
    const char *text = args_text(args, name);
    return !text || str_to_duration(text, out) ||
           expected("a time such as 30s or 7d", name, text, err);
}

ProjectOptions args_project_options(const Args *args) {
    return (ProjectOptions){.folder = path_absolute(args->arena, "."),
                            .copy = args_text(args, "definitions"),
                            .env = args_text(args, "env"),
                            .schema_suffix = args_text(args, "schema-suffix"),
                            .vars = args_list(args, "vars")};
}

static bool mark_changed(const void *context, const Project *p, bool *marks, Err *err) {
    const Args *args = context;
    Db *db;
    return args_open_db(args, p->folder, &db, err) &&
           environment_mark_changed(db, p, args_project_options(args), marks, err);
}

Selectors args_selectors(const Args *args) {
    return (Selectors){args_list(args, "actions"),
                       args_list(args, "tags"),
                       args_list(args, "select"),
                       args_has(args, "include-deps"),
                       args_has(args, "include-dependents"),
                       args_list(args, "exclude"),
                       mark_changed,
                       args};
}

static bool make_db(const Args *args, Db **out, Err *err) {
    enum { MOST_THREADS = 1024, LEAST_MEMORY = 200000000 };
    Limits limits = {0};
    int64_t threads = 0;
    const char *memory = args_text(args, "memory");
    TRY(args_count(args, "threads", &threads, err));
    if (args_has(args, "threads") && (threads < 1 || threads > MOST_THREADS))
        return expected("a number from 1 to 1024", "threads", args_text(args, "threads"), err);
    if (memory && (!str_to_size(memory, &limits.memory) || limits.memory < LEAST_MEMORY))
        return expected("a size of at least 200MB", "memory", memory, err);
    limits.threads = (int)threads;
    *out = db_new(args->arena, limits);
    return true;
}

/* The Db must end before the folder does, so `a` is older than it. */
static bool give_scratch(Arena *a, Db *db, const char *folder, Err *err) {
    const char *parent = folder ? path_join(a, folder, ".tarn/scratch") : NULL, *scratch;
    /* A project that cannot be written to can still be queried. */
    if (!fs_scratch_root(a, parent, &scratch, err) && !fs_scratch_root(a, NULL, &scratch, err)) {
        /* A full disk can still be vacuumed. Whatever needs the folder makes it. */
        TRY(parent);
        scratch = parent;
    }
    return db_set_scratch(db, scratch, err);
}

bool args_open_db(const Args *args, const char *folder, Db **out, Err *err) {
    Arena *of_files = arena_child(args->arena);
    return make_db(args, out, err) && give_scratch(of_files, *out, folder, err);
}

bool args_open_lake(const Args *args, bool with_actions, Lake **out, Err *err) {
    ProjectOptions options = args_project_options(args);
    options.settings_only = !with_actions;
    const Project *project;
    Arena *of_files = arena_child(args->arena);
    TRY(make_db(args, &options.db, err) && project_load(of_files, &options, &project, err));
    if (project_bigquery(project) && !args->suits_bigquery)
        return fail(err, ERR_USAGE,
                    "\"tarn %s\" is not supported on BigQuery, since it works on a lake's tables",
                    args->command);
    if (!fs_lock(of_files, path_join(args->arena, project->folder, ".tarn/lock"), args->alone,
                 err) &&
        err->kind == ERR_CONFLICT)
        return fail(err, ERR_USAGE, "%s",
                    args->alone ? "another tarn command is working in this project"
                                : "\"tarn clean\" or \"tarn erase\" is working in this project");
    TRY(give_scratch(of_files, options.db, project->folder, err));
    if (!lake_open(args->arena, options.db, project, out, err)) {
        err->kind = ERR_USAGE;
        return false;
    }
    lake_expect_views(*out);
    return true;
}
