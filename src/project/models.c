/* Dataform's compiled graph as actions. */
#include "project/bigquery.h"
#include "project/lines.h"
#include "project/model_rules.h"
#include "types/sql_lex.h"

/* An action of the graph, with what the host noted about it. */
typedef struct {
    const json_t *compiled, *details;
    Action *action; /* for a built-in assertion, its table */
} Model;

typedef struct {
    Loader *loader;
    LIST(Model) models;
    Map by_target;
    StrList passed_over; /* options that only BigQuery has */
} Models;

static const char *target_part(const json_t *target, const char *key) {
    const char *part = json_get_text(target, key);
    return part ? part : "";
}

/* Only in GoogleSQL does a database count. */
static TableName target_name(const Loader *l, const json_t *target) {
    const char *path[] = {target_part(target, "database"), target_part(target, "schema"),
                          target_part(target, "name")};
    return googlesql_name(l->arena, l->project, (StrList){path, COUNT(path)});
}

static const char *target_key(const Models *m, const json_t *target) {
    return name_text(m->loader->arena, target_name(m->loader, target));
}

static Action *find_target(const Models *m, const json_t *target) {
    return map_get(&m->by_target, target_key(m, target));
}

static bool is_blank(const char *text) { return !text || !text[strspn(text, " \t\r\n")]; }

static Sql note_sql(Loader *l, const Model *model, const json_t *text, const json_t *piece) {
    const char *sql = json_string_value(text);
    if (sql)
        origin_note(l->arena, l->tree, model->action, (Statement){sql, piece, model->action->line});
    return sql_trusted(sql);
}

static Sql statement(Loader *l, const Model *model, const char *key) {
    return note_sql(l, model, json_object_get(model->compiled, key),
                    json_object_get(json_object_get(model->details, "pieces"), key));
}

static SqlList statements(Loader *l, const Model *model, const char *key) {
    const json_t *pieces = json_object_get(json_object_get(model->details, "pieces"), key), *text;
    SqlList list = {0};
    size_t i;
    json_array_foreach (json_object_get(model->compiled, key), i, text)
        if (!is_blank(json_string_value(text)))
            PUSH(l->arena, &list, note_sql(l, model, text, json_array_get(pieces, i)));
    return list;
}

static void describe(Arena *a, const json_t *compiled, Action *action) {
    const json_t *descriptor = json_object_get(compiled, "actionDescriptor"), *column;
    StrList tags = json_get_texts(a, compiled, "tags");
    EACH (tag, tags)
        if (!strs_has(action->tags, *tag)) PUSH(a, &action->tags, *tag);
    if (!action->description) action->description = json_get_text(descriptor, "description");
    size_t i;
    json_array_foreach (json_object_get(descriptor, "columns"), i, column) {
        json_t *text = json_object_get(column, "description");
        if (!text) continue;
        if (!action->column_descriptions) action->column_descriptions = json_keep(a, json_object());
        json_object_set(action->column_descriptions,
                        strs_join(a, json_get_texts(a, column, "path"), "."), text);
    }
}

static void read_incremental(Loader *l, const Model *model) {
    static const char *const DRIFTS[] = {"IGNORE", "FAIL", "EXTEND", "SYNCHRONIZE"};
    Arena *a = l->arena;
    const json_t *compiled = model->compiled, *bigquery = json_object_get(compiled, "bigquery");
    Incremental *inc = &model->action->incremental;
    inc->query = statement(l, model, "incrementalQuery");
    inc->pre_ops = statements(l, model, "incrementalPreOps");
    inc->post_ops = statements(l, model, "incrementalPostOps");
    inc->unique_key = json_get_texts(a, compiled, "uniqueKey");
    inc->strategy = str_eq(json_get_text(compiled, "incrementalStrategy"), "INSERT_OVERWRITE")
                        ? STRATEGY_INSERT_OVERWRITE
                    : inc->unique_key.len ? STRATEGY_MERGE
                                          : STRATEGY_APPEND;
    const char *filter = json_get_text(bigquery, "updatePartitionFilter");
    if (!is_blank(filter))
        PUSH(a, &inc->predicates, sql_fmt(a, "DATAFORM_DEST.%S", sql_trusted(str_trim(a, filter))));
    StrList predicates = json_get_texts(a, bigquery, "incrementalPredicates");
    EACH (predicate, predicates) PUSH(a, &inc->predicates, sql_trusted(*predicate));
    for (size_t i = 0; i < COUNT(DRIFTS); i++)
        if (str_eq(json_get_text(compiled, "onSchemaChange"), DRIFTS[i]))
            model->action->on_schema_change = (OnSchemaChange)i;
}

static Dialect written_in(const Action *action) {
    return action->google ? DIALECT_GOOGLESQL : engine_dialect(action->engine);
}

/* Leaves each query fit to stand inside other SQL. */
static void finish_queries(Loader *l, const Model *model) {
    Action *action = model->action;
    Sql *next = &action->incremental.query, where = statement(l, model, "where");
    action->query = sql_without_terminator(l->arena, written_in(action), action->query);
    *next = sql_without_terminator(l->arena, written_in(action), *next);
    if (next->text && !is_blank(where.text))
        *next = sql_fmt(l->arena, "SELECT * FROM (%S\n) AS subquery WHERE\n%S", *next, where);
}

/* To Dataform, a SQLX file with no type is an operation. */
static void notice_untyped_query(Loader *l, const Model *model) {
    const Action *action = model->action;
    if (!json_get_bool(model->details, "isUntyped") || action->disabled ||
        action->statements.len != 1)
        return;
    SqlList parts = sql_split(l->arena, written_in(action), action->statements.items[0]);
    if (parts.len == 1 &&
        token_starts_query(sql_lex(l->arena, written_in(action), parts.items[0]), 0))
        PUSH(l->arena, &l->project->notices,
             str_fmt(l->arena,
                     "%s makes no table, since it has no type: start it with "
                     "config { type: \"table\" }",
                     action->file));
}

static bool check_runnable(const Model *model, Err *err) {
    const Action *action = model->action;
    const char *kind = action_kind_name(action->kind);
    if (action->disabled || action->kind == ACTION_DECLARATION) return true;
    if (json_object_get(model->compiled, "jitCode"))
        return action_fail(action, err, "%s \"%s\" has jitCode, which runs only on BigQuery", kind,
                           action->label);
    if (action->kind != ACTION_OPERATION && is_blank(action->query.text))
        return action_fail(action, err, "%s \"%s\" has no query", kind, action->label);
    EACH (sql, action->statements)
        if (strstr(sql->text, "config{") && str_ends(action->file, ".sqlx"))
            return action_fail(action, err,
                               "\"config{\" is read as SQL: write \"config {\", with a space");
    return true;
}

/* On BigQuery, a model's pieces are one script. */
static void join_pieces(Arena *a, SqlList *pieces) {
    if (pieces->len > 1)
        *pieces = (SqlList){arena_copy(a, (Sql[]){sql_join(a, *pieces, "\n;\n")}, sizeof(Sql)), 1};
}

static void take_as_googlesql(Arena *a, Action *action) {
    action->google = NEW(a, GoogleAction);
    join_pieces(a, &action->pre_ops);
    join_pieces(a, &action->post_ops);
    join_pieces(a, &action->incremental.pre_ops);
    join_pieces(a, &action->incremental.post_ops);
}

static bool add_action(Models *m, Model *model, ActionKind kind, Err *err) {
    Loader *l = m->loader;
    const json_t *compiled = model->compiled, *target = json_object_get(compiled, "target");
    Action *action = model->action = loader_add_action(
        l, kind, target_name(l, json_object_get(model->details, "plain")), target_name(l, target));
    map_put(l->arena, &m->by_target, target_key(m, target), action);
    const char *declared_in = json_get_text(model->details, "file");
    action->file = json_get_text(compiled, "fileName");
    if (is_blank(action->file)) action->file = declared_in;
    action->line =
        str_eq(action->file, declared_in) ? (int)json_get_int(model->details, "line") : 1;
    action->disabled = json_get_bool(compiled, "disabled");
    action->is_protected = json_get_bool(compiled, "protected");
    action->has_output = json_get_bool(compiled, "hasOutput");
    describe(l->arena, compiled, action);
    action->query = statement(l, model, "query");
    action->pre_ops = statements(l, model, "preOps");
    action->post_ops = statements(l, model, "postOps");
    action->statements = statements(l, model, "queries");
    if (kind == ACTION_INCREMENTAL) read_incremental(l, model);
    if (l->project->is_bigquery) return true;
    TRY(model_settings_parse(l, model->details, action, err));
    if (l->google && action->engine == ENGINE_DUCKDB) take_as_googlesql(l->arena, action);
    finish_queries(l, model);
    notice_untyped_query(l, model);
    if (project_bigquery(l->project))
        return bigquery_action_read(l, compiled, model->details, action, err) &&
               check_runnable(model, err);
    return bigquery_options_read(l, model->compiled, action, &m->passed_over, err) &&
           check_runnable(model, err);
}

static ActionKind table_kind(const json_t *compiled) {
    const char *type = json_get_text(compiled, "type");
    return str_eq(type, "view")          ? ACTION_VIEW
           : str_eq(type, "incremental") ? ACTION_INCREMENTAL
                                         : ACTION_TABLE;
}

static bool add_group(Models *m, const json_t *reply, const char *group, ActionKind kind,
                      Err *err) {
    const json_t *details = json_object_get(json_object_get(reply, "details"), group), *compiled;
    size_t i;
    json_array_foreach (json_object_get(json_object_get(reply, "graph"), group), i, compiled) {
        Model model = {compiled, json_array_get(details, i)};
        const json_t *rules = json_object_get(model.details, "rules");
        Action *table = rules ? find_target(m, json_object_get(compiled, "parentAction")) : NULL;
        if (table) {
            map_put(m->loader->arena, &m->by_target,
                    target_key(m, json_object_get(compiled, "target")), table);
            if (!json_get_bool(compiled, "disabled"))
                built_in_assertion_add(m->loader, table, rules);
            continue;
        }
        TRY(add_action(m, &model, kind == ACTION_TABLE ? table_kind(compiled) : kind, err));
        PUSH(m->loader->arena, &m->models, model);
    }
    return true;
}

static bool link_model(Models *m, const Model *model, Err *err) {
    Arena *a = m->loader->arena;
    Action *action = model->action;
    const json_t *item, *feeds = json_object_get(model->details, "feeds");
    size_t i;
    json_array_foreach (json_object_get(model->compiled, "dependencyTargets"), i, item) {
        const Action *dep = find_target(m, item); /* NULL for a test or a notebook */
        if (dep) action_depend(a, action, dep);
    }
    json_array_foreach (feeds, i, item)
        if (!json_get_bool(item, "newRows"))
            action->incremental.strategy = STRATEGY_INSERT_OVERWRITE;
    json_array_foreach (feeds, i, item) {
        bool new_rows = json_get_bool(item, "newRows");
        const Action *from = find_target(m, json_object_get(item, "target"));
        if (!from)
            return action_fail(action, err, "\"%s\" reads something that is not a table",
                               action->label);
        TRY(feed_check(m->loader, action, new_rows, from, err));
        PUSH(a, &action->feeds,
             (Feed){new_rows ? FEED_NEW_ROWS : FEED_CHANGED_PARTITIONS, from->name,
                    json_get_text(item, "alias")});
    }
    return true;
}

static SqlList test_pre_ops(Arena *a, const Action *subject, const json_t *form) {
    StrList texts = json_get_texts(a, form, "preOps");
    SqlList pre_ops = {0};
    EACH (sql, texts) PUSH(a, &pre_ops, sql_trusted(*sql));
    if (subject->google) join_pieces(a, &pre_ops);
    return pre_ops;
}

static void add_test_feeds(Models *m, const json_t *feeds, UnitTest *test) {
    const json_t *item;
    size_t i;
    json_array_foreach (feeds, i, item) {
        const Action *from = find_target(m, json_object_get(item, "target"));
        TestFeed input = {{FEED_NEW_ROWS, .alias = json_get_text(item, "alias")},
                          {json_get_text(item, "sql")}};
        if (!json_get_bool(item, "newRows")) {
            input.feed.kind = FEED_CHANGED_PARTITIONS;
            input.partition_by =
                from && from->partition_by.len ? from->partition_by : test->subject->partition_by;
        }
        PUSH(m->loader->arena, &test->feeds, input);
    }
}

static void add_tests(Models *m, const json_t *reply) {
    Arena *a = m->loader->arena;
    const json_t *all = json_object_get(json_object_get(reply, "details"), "tests"), *compiled;
    size_t i;
    json_array_foreach (json_object_get(json_object_get(reply, "graph"), "tests"), i, compiled) {
        const json_t *details = json_array_get(all, i);
        UnitTest test = {.name = json_get_text(compiled, "name"),
                         .file = json_get_text(details, "file"),
                         .line = (int)json_get_int(details, "line"),
                         .subject = find_target(m, json_object_get(details, "subject")),
                         .tags = json_get_texts(a, compiled, "tags"),
                         .query = sql_trusted(json_get_text(compiled, "testQuery")),
                         .expected = sql_trusted(json_get_text(compiled, "expectedOutputQuery")),
                         .before = sql_trusted(json_get_text(details, "before"))};
        if (!test.subject) continue;
        if (test.subject->kind != ACTION_INCREMENTAL && !test.subject->history.key.len)
            test.before = (Sql){0};
        const json_t *first = json_object_get(details, "first");
        test.pre_ops = test_pre_ops(a, test.subject, details);
        test.first_query = sql_trusted(json_get_text(first, "query"));
        Sql *queries[] = {&test.query, &test.first_query, &test.expected};
        for (size_t q = 0; q < COUNT(queries); q++)
            *queries[q] = sql_without_terminator(a, written_in(test.subject), *queries[q]);
        test.first_pre_ops = test_pre_ops(a, test.subject, first);
        add_test_feeds(m, json_object_get(details, "feeds"), &test);
        PUSH(a, &m->loader->project->tests, test);
    }
}

bool models_load(Loader *l, const json_t *reply, Err *err) {
    Models m = {.loader = l};
    /* The declaration that a source supplies still describes the table. */
    for (size_t i = 0; i < l->actions.len; i++) {
        Action *source = l->actions.items[i];
        map_put(l->arena, &m.by_target, source->label, source);
        describe(l->arena, json_array_get(json_object_get(reply, "supplied"), i), source);
    }
    TRY(add_group(&m, reply, "declarations", ACTION_DECLARATION, err) &&
        add_group(&m, reply, "tables", ACTION_TABLE, err) &&
        add_group(&m, reply, "operations", ACTION_OPERATION, err) &&
        add_group(&m, reply, "assertions", ACTION_ASSERTION, err));
    if (!l->project->is_bigquery) TRY(cloud_actions_refuse(json_object_get(reply, "graph"), err));
    EACH (model, m.models) TRY(link_model(&m, model, err));
    add_tests(&m, reply);
    if (m.passed_over.len)
        PUSH(l->arena, &l->project->notices,
             str_fmt(l->arena, "options that only BigQuery has are ignored: %s",
                     strs_join(l->arena, m.passed_over, ", ")));
    return true;
}
