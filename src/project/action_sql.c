/* The SQL of a project's actions, and its facts. */
#include "project/loader.h"

#include "sql/facts.h"
#include "sql/statement.h"

SqlList action_sql(Arena *a, const Action *action) {
    const Incremental *inc = &action->incremental;
    const SqlList lists[] = {{(Sql[]){action->query, inc->query}, 2},
                             action->pre_ops,
                             action->post_ops,
                             action->statements,
                             inc->pre_ops,
                             inc->post_ops};
    SqlList all = {0};
    for (size_t i = 0; i < COUNT(lists); i++)
        EACH (sql, lists[i])
            if (sql->text) PUSH(a, &all, *sql);
    EACH (predicate, inc->predicates) PUSH(a, &all, sql_fmt(a, "SELECT (%S\n)", *predicate));
    return all;
}

static void add_functions(Arena *a, const Action *action, bool *seen, SqlList *out) {
    EACH (item, action->deps) {
        const Action *dep = *item;
        if (dep->kind != ACTION_OPERATION || dep->dialect != action->dialect || seen[dep->index])
            continue;
        seen[dep->index] = true;
        add_functions(a, dep, seen, out);
        Statements statements = statements_parse(a, dep->dialect, dep->statements);
        EACH (statement, statements)
            if (statement->kind == STATEMENT_FUNCTION) PUSH(a, out, statement->sql);
    }
}

SqlList action_functions(Arena *a, const Project *p, const Action *action) {
    SqlList functions = {0};
    add_functions(a, action, NEW_ARRAY(a, bool, p->actions.len), &functions);
    return functions;
}

/* Each environment has its own, since its tables have other names. */
static const char *facts_path(Arena *a, const Project *p) {
    return str_fmt(a, "%s/.tarn/facts/%s.json", p->folder,
                   percent_encode(a, p->env.name ? p->env.name : "default", ""));
}

void project_keep_facts(const Project *p) {
    Arena *a = arena_new();
    if (p->has_new_facts) facts_save(&p->facts, facts_path(a, p));
    arena_free(a);
}

/* A macro or a view's pre-operation is also asked about alone, by the actions that use it. */
static bool learn_statements(Parser *p, const Action *action, SqlList script, Err *err) {
    const Facts *facts;
    Statements statements = statements_parse(p->arena, action->dialect, script);
    EACH (s, statements)
        if (s->defines) TRY(sql_facts(p, action->dialect, s->sql, &facts, err));
    return true;
}

static bool learn(Parser *p, Action *action, Err *err) {
    const Facts *facts;
    SqlList pieces = action_sql(p->arena, action);
    EACH (sql, pieces) {
        TRY(sql_facts(p, action->dialect, *sql, &facts, err));
        if (sql->text == action->query.text) action->is_ordered = facts->is_ordered;
    }
    EACH (check, action->checks) {
        check->named = check->columns;
        if (!check->sql.text) continue;
        TRY(sql_facts(p, action->dialect, check_as_query(p->arena, check), &facts, err));
        check->named = facts->columns;
    }
    return learn_statements(p, action, action->statements, err) &&
           learn_statements(p, action, action->pre_ops, err);
}

bool facts_find(Loader *l, Err *err) {
    Project *project = l->project;
    Map kept = facts_load(l->arena, facts_path(l->arena, project));
    Parser parser = {
        .arena = l->arena, .db = l->options->db, .engine_arena = arena_new(), .known = &kept};
    bool ok = true;
    EACH (action, l->actions) ok = ok && ((*action)->google || learn(&parser, *action, err));
    project->facts = parser.learnt;
    project->has_new_facts = parser.conn;
    arena_free(parser.engine_arena);
    return ok && (!l->google || googlesql_facts_find(l, err));
}

TableNames action_tables(Arena *a, const Project *p, const Action *action) {
    SqlList pieces = action_sql(a, action);
    EACH (check, action->checks)
        if (check->sql.text) PUSH(a, &pieces, check_as_query(a, check));
    TableNames tables = {0};
    EACH (sql, pieces) {
        const Facts *facts = facts_known(a, &p->facts, action->dialect, *sql);
        EACH (table, facts->tables)
            if (table->schema) PUSH(a, &tables, *table);
    }
    return tables;
}
