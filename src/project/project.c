#include "os/fs.h"
#include "os/program.h"
#include "project/bigquery.h"

const char *action_kind_name(ActionKind kind) {
    static const char *const NAMES[] = {"source",    "table",     "view",        "incremental",
                                        "operation", "assertion", "declaration", "command"};
    return NAMES[kind];
}

TableName environment_name(Arena *a, const Environment *env, TableName plain) {
    TableName name = plain;
    if (env->schema_suffix && plain.schema)
        name.schema = str_fmt(a, "%s_%s", plain.schema, env->schema_suffix);
    if (env->table_prefix) name.name = str_fmt(a, "%s_%s", env->table_prefix, plain.name);
    return name;
}

const Action *project_action(const Project *p, TableName name) {
    Arena *a = arena_new();
    const Action *action = map_get(&p->by_label, str_lower(a, name_text(a, name)));
    arena_free(a);
    return action;
}

Action *loader_add_action(Loader *l, ActionKind kind, TableName plain, TableName name) {
    Action *action = NEW(l->arena, Action);
    *action =
        (Action){.kind = kind, .name = name, .plain = plain, .label = name_text(l->arena, name)};
    PUSH(l->arena, &l->actions, action);
    return action;
}

static json_t *target_json(TableName name) {
    return json_pack("{soso}", "schema", json_from_text(name.schema), "name",
                     json_from_text(name.name));
}

static json_t *source_json(const Action *action) {
    json_t *source = json_pack("{sosososo}", "target", target_json(action->name), "canonicalTarget",
                               target_json(action->plain), "fileName", json_from_text(action->file),
                               "from", json_from_texts(action->source->from));
    const DatabaseSource *database = action->source->database;
    if (database && database->table)
        json_object_set_new(source, "table", json_from_text(database->table));
    if (action->command)
        json_object_set_new(source, "command", json_from_texts(action->command->argv));
    if (action->query.text)
        json_object_set_new(source, "query", json_from_text(action->query.text));
    if (action->tags.len) json_object_set_new(source, "tags", json_from_texts(action->tags));
    if (action->disabled) json_object_set_new(source, "disabled", json_true());
    json_t *deps = json_array();
    EACH (dep, action->deps) json_array_append_new(deps, target_json((*dep)->name));
    if (action->deps.len) json_object_set(source, "dependencyTargets", deps);
    json_decref(deps);
    return source;
}

static void add_sources(const Loader *l, json_t *graph) {
    json_t *sources = json_keep(l->arena, json_array());
    EACH (action, l->actions)
        if ((*action)->source) json_array_append_new(sources, source_json(*action));
    if (json_array_size(sources)) json_object_set(graph, "sources", sources);
}

/* Dataform's compiler takes a .sql file only if actions.yaml names it, and never a .py file. */
static bool notice_strays(Loader *l, Err *err) {
    StrList files = {0};
    Map used = {0};
    TRY(tree_list(l->tree, "definitions", &files, err));
    EACH (action, l->actions)
        if ((*action)->file) map_put(l->arena, &used, (*action)->file, *action);
    EACH (file, files) {
        bool is_sql = str_eq_nocase(path_extension(*file), ".sql");
        if (map_get(&used, *file) || !(is_sql || str_eq_nocase(path_extension(*file), ".py")))
            continue;
        PUSH(l->arena, &l->project->notices,
             str_fmt(l->arena, "%s is not run: %s", *file,
                     is_sql ? "a model is a .sqlx file that starts with config { type: \"table\" }"
                            : "Python goes in plugins/, and a model names it under \"plugins\""));
    }
    return true;
}

static bool load_actions(Loader *l, Compilation *found, Err *err) {
    json_t *reply;
    TRY(sources_load(l, err) && dataform_compile(l, found, &reply, err));
    bigquery_sort_sources(l, reply);
    if (reply) TRY(models_load(l, reply, err) && notice_strays(l, err));
    return graph_finish(l, err) &&
           (!project_bigquery(l->project) || bigquery_check_sources(l, err));
}

bool project_compile(Arena *a, const ProjectOptions *options, Compilation *found,
                     const Project **out, Err *err) {
    Project *p = NEW(a, Project);
    p->folder = path_absolute(a, options->folder ? options->folder : ".");
    Loader l = {.arena = a, .options = options, .project = p};
    *found = (Compilation){0};
    *out = p;
    bool ok = settings_load(&l, err) && (options->settings_only || load_actions(&l, found, err));
    if (found->graph) add_sources(&l, found->graph);
    found->notices = p->notices;
    if (!ok && err->kind != ERR_CANCELLED) err->kind = ERR_USAGE;
    return ok;
}

bool project_is_here(void) {
    return fs_exists("tarn.yaml") || fs_exists("workflow_settings.yaml") ||
           fs_exists("dataform.json");
}

bool project_load(Arena *a, const ProjectOptions *options, const Project **out, Err *err) {
    Compilation found;
    if (project_compile(a, options, &found, out, err)) return true;
    if (found.errors.len > 1)
        err_detail(err, "%s%s\"tarn compile\" shows %s", err->detail, err->detail[0] ? "\n" : "",
                   str_plural(a, (int64_t)found.errors.len - 1, "more error"));
    return false;
}
