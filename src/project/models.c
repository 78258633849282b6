/* Dataform's compiled graph as actions. */
#include "base/secret.h"
#include "project/lines.h"
#include "project/loader.h"

#include <ctype.h>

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

static TableName target_name(const json_t *target) {
    const char *schema = json_get_text(target, "schema"), *name = json_get_text(target, "name");
    return (TableName){schema ? schema : "", name ? name : ""};
}

/* The lake has no databases. */
static const char *target_key(const Models *m, const json_t *target) {
    const char *database =
        m->loader->project->is_bigquery ? json_get_text(target, "database") : NULL;
    TableName name = target_name(target);
    return str_fmt(m->loader->arena, "%s.%s.%s", database ? database : "", name.schema, name.name);
}

static Action *find_target(const Models *m, const json_t *target) {
    return map_get(&m->by_target, target_key(m, target));
}

static bool is_identifier(const char *text) {
    if (isdigit((unsigned char)*text)) return false;
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_') return false;
    return *text;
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
    Sql where = statement(l, model, "where");
    if (inc->query.text && !is_blank(where.text))
        inc->query = sql_fmt(a, "SELECT * FROM (%S\n) AS subquery WHERE\n%S", inc->query, where);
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

static bool fail_option(const Action *action, Tree *tree, const char *key, const char *why,
                        const char *hint, Err *err) {
    Finder place = finder_at(tree, action->file, action->line);
    finder_seek_key(&place, key);
    err_set(err, ERR_USAGE, "\"%s\" of %s \"%s\" %s", key, action_kind_name(action->kind),
            action->label, why);
    err_hint(err, "%s", hint);
    return err_at(err, place.file, place.line);
}

static void pass_over(Models *m, const json_t *object, const char *key, const char *name) {
    if (json_object_get(object, key) && !strs_has(m->passed_over, name))
        PUSH(m->loader->arena, &m->passed_over, name);
}

static bool read_bigquery_options(Models *m, const Model *model, Err *err) {
    static const char *const WITHOUT_EFFECT[] = {"clusterBy", "labels", "additionalOptions",
                                                 "requirePartitionFilter",
                                                 "preserveGovernanceControls"};
    Loader *l = m->loader;
    Action *action = model->action;
    const json_t *options = json_object_get(model->compiled, "bigquery"), *column;
    const json_t *additional = json_object_get(options, "additionalOptions");
    const json_t *descriptor = json_object_get(model->compiled, "actionDescriptor");
    const char *expiry =
        json_object_get(options, "partitionExpirationDays")        ? "partitionExpirationDays"
        : json_object_get(additional, "partition_expiration_days") ? "partition_expiration_days"
                                                                   : NULL;
    if (expiry && !action->disabled)
        return fail_option(action, l->tree, expiry, "removes old rows, which only BigQuery does",
                           "Take it out, and leave the old rows out in the model's SQL.", err);
    const char *partition = json_get_text(options, "partitionBy");
    if (partition && !action->partition_by.len) {
        if (is_identifier(partition) && action->kind != ACTION_VIEW)
            PUSH(l->arena, &action->partition_by, partition);
        else if (action->incremental.strategy == STRATEGY_INSERT_OVERWRITE)
            return fail_option(action, l->tree, "partitionBy",
                               "decides which rows are replaced, and is not a column",
                               "Select the expression as a column, and partition by that.", err);
        else
            pass_over(m, options, "partitionBy", "partitionBy (unless it is a table's column)");
    }
    for (size_t i = 0; i < COUNT(WITHOUT_EFFECT); i++)
        pass_over(m, options, WITHOUT_EFFECT[i], WITHOUT_EFFECT[i]);
    pass_over(m, options, "tableFormat", "iceberg");
    pass_over(m, model->compiled, "materialized", "materialized");
    pass_over(m, descriptor, "reservation", "reservation");
    pass_over(m, descriptor, "metadata", "metadata");
    size_t i;
    json_array_foreach (json_object_get(descriptor, "columns"), i, column)
        pass_over(m, column, "bigqueryPolicyTags", "bigqueryPolicyTags");
    return true;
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

static bool add_action(Models *m, Model *model, ActionKind kind, Err *err) {
    Loader *l = m->loader;
    const json_t *compiled = model->compiled, *target = json_object_get(compiled, "target");
    Action *action = model->action = loader_add_action(
        l, kind, target_name(json_object_get(model->details, "plain")), target_name(target));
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
    return model_settings_parse(l, model->details, action, err) &&
           read_bigquery_options(m, model, err) && check_runnable(model, err);
}

static Check new_check(const Action *table, CheckKind kind, Finder place) {
    return (Check){.kind = kind,
                   .min_rows = -1,
                   .max_rows = -1,
                   .max_drop = {100, true},
                   .file = table->file,
                   .line = place.line};
}

static Check unique_check(Arena *a, const Action *table, StrList key, Finder place) {
    Check check = new_check(table, CHECK_UNIQUE, place);
    bool plain = true;
    EACH (column, key) plain &= is_identifier(*column);
    Sql list = sql_trusted(strs_join(a, key, ", "));
    check.name = str_fmt(a, "uniqueKey(%s)", list.text);
    if (plain) {
        check.columns = key;
    } else {
        check.kind = CHECK_SQL;
        check.sql = sql_fmt(
            a, "SELECT %S, count(*) AS index_row_count FROM this GROUP BY %S HAVING count(*) > 1",
            list, list);
    }
    return check;
}

/* What Dataform would judge after the table is written is judged before it is published. */
static void add_built_in(Loader *l, Action *table, const json_t *rules) {
    Arena *a = l->arena;
    Finder place = finder_at(l->tree, table->file, table->line);
    finder_seek_key(&place, "assertions");
    StrList key = json_get_texts(a, rules, "uniqueKey"),
            required = json_get_texts(a, rules, "nonNull");
    StrList conditions = json_get_texts(a, rules, "rowConditions");
    if (key.len) checks_add(a, &table->checks, unique_check(a, table, key, place));
    EACH (condition, conditions) {
        Finder own = place;
        finder_seek(&own, *condition);
        Check check = new_check(table, CHECK_EXPECT, own);
        check.name = secret_redact(a, *condition);
        check.sql = sql_fmt(a, "coalesce((%S\n), true)", sql_trusted(*condition));
        checks_add(a, &table->checks, check);
    }
    EACH (column, required) {
        Check check =
            new_check(table, is_identifier(*column) ? CHECK_NOT_NULL : CHECK_EXPECT, place);
        check.name = str_fmt(a, "nonNull(%s)", *column);
        if (check.kind == CHECK_NOT_NULL)
            PUSH(a, &check.columns, *column);
        else
            check.sql = sql_fmt(a, "%S IS NOT NULL", sql_trusted(*column));
        checks_add(a, &table->checks, check);
    }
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
            if (!json_get_bool(compiled, "disabled")) add_built_in(m->loader, table, rules);
            continue;
        }
        TRY(add_action(m, &model, kind == ACTION_TABLE ? table_kind(compiled) : kind, err));
        PUSH(m->loader->arena, &m->models, model);
    }
    return true;
}

static bool refuse_group(const json_t *reply, const char *group, const char *what, Err *err) {
    const json_t *compiled;
    size_t i;
    json_array_foreach (json_object_get(json_object_get(reply, "graph"), group), i, compiled) {
        if (json_get_bool(compiled, "disabled")) continue;
        err_set(err, ERR_USAGE, "%s \"%s\" can run only on Google Cloud", what,
                target_name(json_object_get(compiled, "target")).name);
        err_hint(err, "Take it out, or set \"disabled: true\".");
        return err_at(err, json_get_text(compiled, "fileName"), 0);
    }
    return true;
}

static bool fail_feed(Loader *l, const Action *action, bool new_rows, const char *why,
                      const char *hint, Err *err) {
    const char *call = new_rows ? "newRows" : "changedPartitions";
    Finder place = finder_at(l->tree, action->file, action->line);
    finder_seek(&place, str_fmt(l->arena, "%s(", call));
    err_set(err, ERR_USAGE, "%s \"%s\" calls %s(), %s", action_kind_name(action->kind),
            action->label, call, why);
    err_hint(err, "%s", hint);
    return err_at(err, place.file, place.line);
}

static bool check_feed(Loader *l, const Action *action, bool new_rows, const Action *from,
                       Err *err) {
    const Incremental *inc = &action->incremental;
    if (action->kind != ACTION_INCREMENTAL)
        return fail_feed(l, action, new_rows, "which only an incremental can do",
                         "Set type: \"incremental\", or call ref().", err);
    if (from->kind == ACTION_VIEW || from->kind == ACTION_ASSERTION)
        return fail_feed(l, action, new_rows, "on a view, which keeps no rows of its own",
                         "Call it on the table that the view reads.", err);
    if (new_rows && inc->strategy == STRATEGY_INSERT_OVERWRITE)
        return fail_feed(
            l, action, new_rows, "and overwrites partitions, which would lose their earlier rows",
            "Read changedPartitions() alone, which has every row of those partitions.", err);
    if (!new_rows && (!action->partition_by.len || inc->unique_key.len))
        return fail_feed(
            l, action, new_rows,
            inc->unique_key.len ? "so it replaces partitions and cannot merge on \"uniqueKey\""
                                : "but has no partitions to replace",
            "Partition it by the columns of the table that it reads, with tarn: {partitionBy: [...]} and no \"uniqueKey\".",
            err);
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
        TRY(check_feed(m->loader, action, new_rows, from, err));
        PUSH(a, &action->feeds,
             (Feed){new_rows ? FEED_NEW_ROWS : FEED_CHANGED_PARTITIONS, from->name,
                    json_get_text(item, "alias")});
    }
    return true;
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
        StrList pre_ops = json_get_texts(a, details, "preOps");
        EACH (sql, pre_ops) PUSH(a, &test.pre_ops, sql_trusted(*sql));
        if (test.subject) PUSH(a, &m->loader->project->tests, test);
    }
}

bool models_load(Loader *l, const json_t *reply, Err *err) {
    Models m = {.loader = l};
    /* The declaration that a source supplies still describes the table. */
    for (size_t i = 0; i < l->actions.len; i++) {
        Action *source = l->actions.items[i];
        map_put(l->arena, &m.by_target, str_fmt(l->arena, ".%s", source->label), source);
        describe(l->arena, json_array_get(json_object_get(reply, "supplied"), i), source);
    }
    TRY(add_group(&m, reply, "declarations", ACTION_DECLARATION, err) &&
        add_group(&m, reply, "tables", ACTION_TABLE, err) &&
        add_group(&m, reply, "operations", ACTION_OPERATION, err) &&
        add_group(&m, reply, "assertions", ACTION_ASSERTION, err));
    if (!l->project->is_bigquery)
        TRY(refuse_group(reply, "notebooks", "notebook", err) &&
            refuse_group(reply, "dataPreparations", "data preparation", err));
    EACH (model, m.models) TRY(link_model(&m, model, err));
    add_tests(&m, reply);
    if (m.passed_over.len)
        PUSH(l->arena, &l->project->notices,
             str_fmt(l->arena, "options that only BigQuery has are passed over: %s",
                     strs_join(l->arena, m.passed_over, ", ")));
    return true;
}
