#include "os/fs.h"
#include "project/loader.h"

#define QUARANTINE "_quarantine"

typedef struct {
    Loader *loader;
    Arena *arena;
    Map by_plain;    /* lower-case */
    Actions writers; /* those whose GoogleSQL scripts write tables */
    size_t *seen;    /* for each action, the last search that reached it */
    size_t search;
} Graph;

void action_depend(Arena *a, Action *action, const Action *on) {
    EACH (dep, action->deps)
        if (*dep == on) return;
    if (on != action) PUSH(a, &action->deps, on);
}

const char *name_fault(const char *name) {
    enum { LONGEST = 200 };
    if (!*name) return "is empty";
    if (strlen(name) > LONGEST) return "is over 200 bytes long";
    if (*name == '_') return "starts with an underscore, which hides a folder from Spark";
    if (*name == ' ' || str_ends(name, " ")) return "starts or ends with a space";
    if (strpbrk(name, "/\\.=:*?\"<>|%")) return "holds one of / \\ . = : * ? \" < > | %";
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7F) return "holds a control character";
    return NULL;
}

static bool check_name(const Action *action, const char *what, const char *name, Err *err) {
    const char *fault = name_fault(name);
    if (!fault) return true;
    err_set(err, ERR_USAGE, "%s \"%s\" cannot be a folder in the lake: it %s", what, name, fault);
    err_hint(err, "Use letters, digits and underscores, and start with a letter.");
    return err_at(err, action->file, action->line);
}

/* Case counts for folders and not for SQL, so a schema must be spelt one way. */
static bool check_schema(Graph *g, Map *schemas, const Action *action, Err *err) {
    const char *schema = action->name.schema,
               *key = path_key(g->arena, str_lower(g->arena, schema));
    const Action *other = map_get(schemas, key);
    if (str_eq(key, "information_schema") || str_eq(key, "pg_catalog")) {
        if (action->kind == ACTION_DECLARATION) return true;
        return action_fail(action, err, "schema \"%s\" belongs to the engine", schema);
    }
    if (other && !str_eq(other->name.schema, schema))
        return action_fail(action, err, "schema \"%s\" differs only by case from \"%s\" in %s",
                           schema, other->name.schema, other->file);
    map_put(g->arena, schemas, key, action);
    return check_name(action, "schema", schema, err);
}

static bool index_names(Graph *g, Err *err) {
    Project *p = g->loader->project;
    Map schemas = {0}, folders = {0};
    EACH (it, g->loader->actions) {
        Action *action = *it;
        const char *key = str_lower(g->loader->arena, action->label);
        const Action *other = map_get(&p->by_label, key);
        if (p->google && other && action->kind == ACTION_DECLARATION) continue;
        map_put(g->loader->arena, &p->by_label, key, action);
        if (p->is_bigquery) continue;
        /* SQL tells "É" from "é", but Windows does not. */
        if (!other) other = map_get(&folders, path_key(g->arena, key));
        map_put(g->arena, &folders, path_key(g->arena, key), action);
        map_put(g->arena, &g->by_plain, str_lower(g->arena, name_text(g->arena, action->plain)),
                action);
        /* A declaration may stand for a wildcard table, or for a table that an operation writes. */
        if (p->google && action->kind == ACTION_DECLARATION) continue;
        if (p->google && other && other->kind == ACTION_DECLARATION) other = NULL;
        TRY(check_schema(g, &schemas, action, err));
        if (action->google && *action->name.name == '_' &&
            !name_fault(action->name.name + strspn(action->name.name, "_")))
            googlesql_refusal(g->loader->arena, action, "a name that starts with an underscore");
        else
            TRY(check_name(action, "name", action->name.name, err));
        if (other)
            return action_fail(action, err, "%s \"%s\" has the name of %s \"%s\" in %s",
                               action_kind_name(action->kind), action->label,
                               action_kind_name(other->kind), other->label, other->file);
    }
    return true;
}

/* The action whose quarantine table has this lower-case label, or NULL. */
static const Action *quarantine_owner(Graph *g, const Map *names, const char *key) {
    if (!str_ends(key, QUARANTINE)) return NULL;
    return map_get(names, str_slice(g->arena, key, strlen(key) - strlen(QUARANTINE)));
}

static bool check_quarantine_name(Graph *g, const Action *action, Err *err) {
    const Action *owner =
        quarantine_owner(g, &g->loader->project->by_label, str_lower(g->arena, action->label));
    if (!owner || action->kind == ACTION_DECLARATION) return true;
    return action_fail(action, err, "the name \"%s\" is kept for the quarantined rows of \"%s\"",
                       action->label, owner->label);
}

static const Action *find_table(Graph *g, const char *schema, const char *name) {
    const char *key = str_lower(g->arena, str_fmt(g->arena, "%s.%s", schema, name));
    const Map *by_label = &g->loader->project->by_label;
    const Action *action = map_get(by_label, key);
    return action ? action : map_get(&g->by_plain, key);
}

static bool reaches(Graph *g, const Action *from, const Action *to) {
    if (from == to) return true;
    if (g->seen[from->index] == g->search) return false;
    g->seen[from->index] = g->search;
    EACH (dep, from->deps)
        if (reaches(g, *dep, to)) return true;
    return false;
}

static void follow_unless_cycle(Graph *g, Action *action, const Action *on) {
    EACH (dep, action->deps)
        if (*dep == on) return;
    g->search++;
    if (!reaches(g, on, action)) action_depend(g->loader->arena, action, on);
}

static void depend_unless_cycle(Graph *g, Action *action, const Action *on) {
    if (on && (on->kind != ACTION_OPERATION || on->has_output)) follow_unless_cycle(g, action, on);
}

static bool names_match(TableNames names, TableName pattern) {
    EACH (name, names)
        if (googlesql_matches(pattern, *name)) return true;
    return false;
}

/* Of a table that is no action's: whoever reads it comes after all who write it, and they come
 * after whoever creates it.
 */
static void depend_on_writers(Graph *g, Action *action, TableName table) {
    bool writes = action->google && names_match(action->google->writes, table);
    const Action *owner = find_table(g, table.schema, table.name);
    if ((owner && owner->kind != ACTION_DECLARATION) ||
        (writes && names_match(action->google->creates, table)))
        return;
    EACH (writer, g->writers)
        if (names_match(writes ? (*writer)->google->creates : (*writer)->google->writes, table))
            follow_unless_cycle(g, action, *writer);
}

static void depend_on_table(Graph *g, Action *action, const char *schema, const char *name) {
    depend_on_writers(g, action, (TableName){schema, name});
    if (str_ends(name, "*"))
        EACH (other, g->loader->actions)
            if (googlesql_matches((TableName){schema, name}, (*other)->plain) ||
                googlesql_matches((TableName){schema, name}, (*other)->name))
                depend_unless_cycle(g, action, *other);
    depend_unless_cycle(g, action, find_table(g, schema, name));
    if (str_ends(str_lower(g->arena, name), QUARANTINE))
        depend_unless_cycle(
            g, action,
            find_table(g, schema, str_slice(g->arena, name, strlen(name) - strlen(QUARANTINE))));
}

static bool find_by_short_name(Graph *g, const Check *check, const Action **out, Err *err) {
    StrList known = {0};
    *out = NULL;
    EACH (it, g->loader->actions) {
        PUSH(g->arena, &known, (*it)->plain.name);
        if (!str_eq_nocase((*it)->plain.name, check->table.name)) continue;
        if (*out)
            return yaml_fail(check, err, "table \"%s\" could be \"%s\" or \"%s\"",
                             check->table.name, (*out)->label, (*it)->label);
        *out = *it;
    }
    if (*out) return true;
    const char *nearest = strs_nearest(known, check->table.name);
    err_set(err, ERR_USAGE, "the check refers to table \"%s\", which does not exist",
            check->table.name);
    if (nearest) err_hint(err, "Did you mean \"%s\"?", nearest);
    return err_at(err, check->file, check->line);
}

static bool resolve_reference(Graph *g, Action *action, Check *check, Err *err) {
    const Action *target = NULL;
    if (check->table.schema)
        target = find_table(g, check->table.schema, check->table.name);
    else
        TRY(find_by_short_name(g, check, &target, err));
    /* Otherwise it is in the lake without being built here, as a declaration is. */
    if (target) check->table = target->name;
    depend_unless_cycle(g, action, target);
    check_define(g->loader->arena, check);
    return true;
}

static void find_shared_tables(Graph *g, Action *action) {
    EACH (table, action->google->writes)
        EACH (other, g->writers)
            action->google->shares_tables |=
                *other != action && names_match((*other)->google->writes, *table);
}

static bool add_implied(Graph *g, Action *action, Err *err) {
    if (action->kind == ACTION_DECLARATION &&
        str_ends(str_lower(g->arena, action->label), QUARANTINE))
        depend_on_table(g, action, action->name.schema, action->name.name);
    if (action->google) find_shared_tables(g, action);
    TableNames tables = action_tables(g->arena, g->loader->project, action);
    EACH (table, tables) depend_on_table(g, action, table->schema, table->name);
    Actions folders = source_lake_inputs(g->arena, g->loader, action);
    EACH (on, folders) depend_unless_cycle(g, action, *on);
    EACH (check, action->checks)
        if (check->kind == CHECK_REFERENCES) TRY(resolve_reference(g, action, check, err));
    return true;
}

/* The compiler has refused cycles, and none has been added since. */
static void place(Graph *g, const Action *action) {
    if (g->seen[action->index] == g->search) return;
    g->seen[action->index] = g->search;
    EACH (dep, action->deps) place(g, *dep);
    PUSH(g->loader->arena, &g->loader->project->actions, action);
}

static bool claim_export(Graph *g, Map *writers, const Action *action, const char *key,
                         const char *shown, Err *err) {
    const Action *other = map_get(writers, key);
    map_put(g->arena, writers, key, action);
    return !other || action_fail(action, err, "\"%s\" and \"%s\" both export to \"%s\"",
                                 other->label, action->label, shown);
}

static bool check_exports(Graph *g, Err *err) {
    Arena *a = g->arena;
    Map writers = {0};
    EACH (action, g->loader->actions) {
        EACH (path, (*action)->exports)
            TRY(claim_export(
                g, &writers, *action,
                path_key(a, path_absolute(a, path_join(a, g->loader->project->folder, *path))),
                *path, err));
        EACH (to, (*action)->table_exports)
            TRY(claim_export(g, &writers, *action,
                             str_fmt(a, "%s %s", database_place(a, to->url), to->table), to->table,
                             err));
    }
    return true;
}

static bool finish(Graph *g, Err *err) {
    Loader *l = g->loader;
    for (size_t i = 0; i < l->actions.len; i++) {
        Action *action = l->actions.items[i];
        action->index = i;
        action->dialect = action->google ? DIALECT_GOOGLESQL : engine_dialect(action->engine);
    }
    TRY(index_names(g, err) && check_exports(g, err));
    if (!l->project->is_bigquery) {
        TRY(facts_find(l, err));
        EACH (action, l->actions)
            if ((*action)->google && (*action)->google->writes.len)
                PUSH(g->arena, &g->writers, *action);
        EACH (action, l->actions)
            TRY(check_quarantine_name(g, *action, err) && add_implied(g, *action, err));
    }
    g->search++;
    EACH (action, l->actions) place(g, *action);
    size_t index = 0;
    EACH (placed, l->project->actions) l->actions.items[(*placed)->index]->index = index++;
    return true;
}

bool graph_finish(Loader *l, Err *err) {
    Graph g = {.loader = l, .arena = arena_new()};
    g.seen = NEW_ARRAY(g.arena, size_t, l->actions.len);
    bool ok = finish(&g, err);
    arena_free(g.arena);
    return ok;
}
