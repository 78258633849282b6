/* The files become the sources of a small project, which is run and served like any other. */
#include "cli/crawl_sources.h"
#include "cli/read_flags.h"
#include "cli/term.h"
#include "os/fs.h"
#include "project/database.h"

extern const Command CMD_RUN, CMD_SERVE;

/* They have to outlast the move into the project's folder. */
static bool absolute_paths(const Args *args, StrList *out, Err *err) {
    EACH (path, args->operands) {
        if (database_kind(*path) || str_eq(*path, "-"))
            return fail(err, ERR_USAGE, "explore takes files and folders, not a database or pipe");
        PUSH(args->arena, out, path_is_url(*path) ? *path : path_absolute(args->arena, *path));
    }
    return true;
}

static bool find_tables(Args *args, StrList paths, const ReadOptions *options, CrawlTables *out,
                        Err *err) {
    Arena *a = args->arena;
    Db *db;
    TRY(args_open_db(args, NULL, &db, err));
    EACH (path, paths) {
        CrawlTables found;
        TRY(crawl(a, db, *path, options, &found, err));
        EACH (t, found) {
            if (t->problem)
                term_error(t->problem);
            else
                PUSH(a, out, *t);
        }
    }
    return out->len || fail(err, ERR_INPUT, "found no table that can be read");
}

static void give(Args *args, const char *option, const char *value) {
    PUSH(args->arena, &args->given, (struct GivenOption){option, value});
}

/* NULL unless there is one table, and one source that reads just its files. */
static const Action *only_source(const Project *project, CrawlTables tables) {
    EACH (action, project->actions)
        if (tables.len == 1 && (*action)->source &&
            strs_eq((*action)->source->from, tables.items[0].from))
            return *action;
    return NULL;
}

static bool load_and_serve(Args *args, StrList paths, Err *err) {
    Arena *a = args->arena;
    ReadOptions options;
    CrawlTables tables = {0};
    const Project *project;
    ProjectOptions here = args_project_options(args);
    TRY(args_read_options(args, &options, err) && find_tables(args, paths, &options, &tables, err));
    TRY(crawl_write_sources(a, tables, NULL, args_read_options_text(args, &options), err) &&
        project_load(a, &here, &project, err));
    const Action *only = only_source(project, tables);
    if (only) give(args, "actions", only->label);
    /* One table that fails, which the run has shown, does not keep the others from being seen. */
    TRY(CMD_RUN.run(args, err) || (!only && err->kind == ERR_CHECK));
    give(args, "open",
         only ? str_fmt(a, "explore/%s", percent_encode(a, only->label, "")) : "tables");
    give(args, "paused", NULL);
    if (!args_has(args, "port")) give(args, "port", "0");
    return CMD_SERVE.run(args, err);
}

/* Runs last, once the server and the lake have let go of the folder. Windows does not remove a
 * working folder. */
static void remove_unless_saved(void *folder) {
    Arena *a = arena_new();
    Err err;
    if (fs_exists(path_join(a, folder, "dashboards")) ||
        fs_exists(path_join(a, folder, "definitions")))
        term_status(STYLE_GOOD, "Kept", "%s, a project with what you saved", (char *)folder);
    else if (!fs_change_folder(path_folder(a, folder), &err) || !fs_remove(folder, &err))
        term_error(&err);
    arena_free(a);
}

static bool explore(Args *args, Err *err) {
    Arena *a = args->arena;
    const char *given = args_text(args, "project");
    const char *folder = path_absolute(a, given ? given : "tarn-explore");
    StrList paths = {0};
    TRY(absolute_paths(args, &paths, err));
    bool is_temporary = !given && !fs_exists(folder);
    if (!fs_make_folders(path_join(a, folder, ".tarn"), err) || !fs_lock_existing(a, folder, err)) {
        if (err->kind == ERR_CONFLICT)
            err_set(err, ERR_USAGE, "another \"tarn explore\" is using folder \"%s\"", folder);
        err_hint(err, "Name another folder with --project.");
        return false;
    }
    if (is_temporary) arena_defer(a, remove_unless_saved, (void *)folder);
    return fs_change_folder(folder, err) && load_and_serve(args, paths, err);
}

static const Option OPTIONS[] = {
    {"port", "N", "the port to listen on (default: any that is free)"},
    {"project", "DIR", "keep the tables and dashboards in this folder"},
    {.include = READ_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {0},
};

const Command CMD_EXPLORE = {
    .name = "explore",
    .operands = "PATH...",
    .min_operands = 1,
    .max_operands = -1,
    .group = GROUP_DATA,
    .summary = "chart, filter and pivot files in the browser",
    .example = "tarn explore trips.parquet",
    .options = OPTIONS,
    .run = explore,
    .takes_paths = true,
};
