#include "plan/method.h"

#include "lake/googlesql_action.h"
#include "lake/partitions.h"
#include "source/own_columns.h"
#include "sql/bind.h"
#include "sql/spark_words.h"

typedef struct {
    Arena *arena;
    Reads *reads;
    const Action *action;
    const LakeEntry *own;
    const Feeds *feeds;
    Flows flows;
    QueryTree *query;
    Flow flow;
    StrList fed;          /* the feeds, and the temporary tables that are made from them */
    const char *ordering; /* a setting of the pre-operations that changes how values compare */
} Choice;

const char *method_name(MethodKind kind) {
    static const char *const NAMES[] = {"rebuild", "as written", "append",    "upsert",
                                        "fold",    "keys",       "partitions"};
    return NAMES[kind];
}

bool forms_agree(Arena *a, Dialect dialect, SqlList first, SqlList later) {
    Sql x = sql_join(a, first, "\n;"), y = sql_join(a, later, "\n;");
    return dialect == DIALECT_GOOGLESQL ? str_eq(x.text, y.text)
                                        : sql_says_the_same(a, dialect, x, y);
}

static Method rebuild(const char *obstacle) { return (Method){METHOD_REBUILD, obstacle}; }

static bool find_definition(void *context, TableName name, Definition *out, Err *err) {
    Choice *c = context;
    Read *read = NULL;
    EACH (state, c->feeds->all)
        if (name_eq(name, (TableName){NULL, state->feed->alias})) read = state->upstream;
    if (name.schema && !name_eq(name, c->action->name))
        TRY(reads_table(c->reads, name, &read, err));
    if (!read) return true;
    out->columns = read->entry.table->relation.schema;
    if (read->view.dialect == DIALECT_DUCKDB && !read->view.setup.len) out->view = read->view.query;
    return true;
}

/* Whether the SQL reads the model's own table, or one of these tables of the session. */
static bool reads_any(Choice *c, Sql sql, StrList names, bool *out, Err *err) {
    const Facts *facts;
    TRY(sql_facts(reads_parser(c->reads), c->action->dialect, sql, &facts, err));
    *out = false;
    EACH (table, facts->tables)
        *out |= name_eq(*table, c->action->name) ||
                ((!table->schema || str_among(table->schema, "temp main")) &&
                 strs_has_nocase(names, table->name));
    return true;
}

/* The binder follows a temporary table or view that is made from the feeds and then left alone. It
 * cannot follow what they pass to anything else, such as a variable. */
static bool check_pre_ops(Choice *c, Statements pre_ops, const char **obstacle, Err *err) {
    StrList read_later = {
        0}; /* by a view or a macro, which sees what the name means when it runs */
    EACH (s, pre_ops) {
        bool is_fed, reads_self;
        const Facts *facts;
        if (statement_changes_table(s) || s->kind == STATEMENT_QUERY)
            continue; /* as in a rebuild */
        TRY(reads_any(c, s->sql, c->fed, &is_fed, err) &&
            reads_any(c, s->sql, (StrList){0}, &reads_self, err) &&
            sql_facts(reads_parser(c->reads), c->action->dialect, s->sql, &facts, err));
        if (setting_changes_comparisons(s->setting)) c->ordering = s->setting;
        bool only_writes_out = s->kind == STATEMENT_OUTSIDE && str_eq(s->verb, "copy");
        bool is_followed = s->body.text && !s->is_if_missing && !reads_self &&
                           c->action->dialect == DIALECT_DUCKDB &&
                           !strs_has_nocase(read_later, s->target.name);
        if (is_fed && is_followed)
            PUSH(c->arena, &c->fed, s->target.name);
        else if ((is_fed && !only_writes_out) ||
                 (s->target.name && strs_has_nocase(c->fed, s->target.name)))
            *obstacle = "a pre-operation works on the rows that it is given";
        if (s->defines == DEFINES_VIEW || s->defines == DEFINES_FUNCTION)
            EACH (table, facts->tables) PUSH(c->arena, &read_later, table->name);
    }
    return true;
}

/* Deleting rows by their own values comes to the same however often it is done. */
static bool check_post_ops(Choice *c, bool *deletes, const char **obstacle, Err *err) {
    const Action *action = c->action;
    const SqlList forms[] = {action->post_ops, action->incremental.post_ops};
    bool agree = forms_agree(c->arena, action->dialect, forms[0], forms[1]);
    for (size_t i = 0; i < COUNT(forms); i++) {
        Statements script = statements_parse(c->arena, action->dialect, forms[i]);
        EACH (s, script) {
            bool looks_around = true;
            if (!statement_changes_table(s)) continue;
            *deletes = true;
            if (s->kind == STATEMENT_DELETE && agree && script.len == 1)
                TRY(reads_any(c, sql_fmt(c->arena, "SELECT (%S\n)", s->condition), c->fed,
                              &looks_around, err));
            if (looks_around) *obstacle = "a post-operation changes its rows";
        }
    }
    return true;
}

static bool is_trimmed(const Choice *c, const char *column) {
    Schema stored = c->own->table->relation.schema;
    int at = schema_find(stored, column);
    return c->action->trim_strings && (at < 0 || type_is_plain_text(stored.items[at].type));
}

/* Values of two types may be equal in a join, as 1 and '01' are, and still be different keys. */
static bool has_one_type(const Choice *c, const char *column) {
    const Type *first = NULL;
    EACH (state, c->feeds->all) {
        Schema schema = state->upstream->entry.table->relation.schema;
        int at = schema_find(schema, column);
        TRY(at >= 0);
        const Type *type = schema.items[at].type;
        first = first ? first : type;
        TRY(type_eq(first, type) || (type_is_integer(first) && type_is_integer(type)));
    }
    return true;
}

/* The column of the table that is an unchanged copy of the feeds' `key`, or NULL. */
static const char *stored_copy(const Choice *c, const char *key) {
    const char *found = NULL;
    EACH (item, c->query->columns) {
        const char *name = (*item)->name;
        if (!str_eq_nocase(flow_copied(&c->flows, *item), key) || is_trimmed(c, name) ||
            schema_find(c->own->table->relation.schema, name) < 0)
            continue;
        if (!found || strs_has_nocase(c->action->incremental.unique_key, name)) found = name;
    }
    return found;
}

static const char *mixes(const Choice *c, const char *what) {
    if (!c->flow.reads_feed) return "its query does not read its input directly";
    return str_fmt(c->arena, "its query has %s, which mixes %s", c->flow.mixer, what);
}

static bool are_partitioned_alike(Arena *a, const Relation *x, const Relation *y) {
    Schema one = partition_columns(a, x), other = partition_columns(a, y);
    TRY(strs_eq(x->partition_by, y->partition_by));
    for (size_t i = 0; i < one.len; i++) {
        const Type *p = one.items[i].type, *q = other.items[i].type;
        TRY(type_eq_stored(p, q) || (type_is_integer(p) && type_is_integer(q)));
    }
    return true;
}

static Method by_partitions(const Choice *c) {
    const Relation *first = &c->feeds->all.items[0].upstream->entry.table->relation;
    Method method = {METHOD_PARTITIONS, .keys = first->partition_by};
    if (!method.keys.len) return rebuild("its input has no partitions");
    if (c->flow.mixer && str_eq_nocase(c->ordering, "default_collation"))
        return rebuild("it sets default_collation");
    EACH (state, c->feeds->all)
        if (!are_partitioned_alike(c->arena, first, &state->upstream->entry.table->relation))
            return rebuild("its inputs are not partitioned alike");
    EACH (key, method.keys) {
        if (first->schema.items[schema_find(first->schema, *key)].type->logical == LOGICAL_INTERVAL)
            return rebuild(
                "two of its input's partitions may be one interval, as 1 day and 24 hours are");
        if (!flow_keeps_apart(&c->flow, *key)) return rebuild(mixes(c, "partitions"));
        if (!stored_copy(c, *key))
            return rebuild(str_fmt(c->arena, "it does not keep column \"%s\" as it is", *key));
        PUSH(c->arena, &method.stored_keys, stored_copy(c, *key));
    }
    return method;
}

/* Each of a stream's batches is later than the one before, and is consumed whole. */
static const char *rising_column(const Choice *c) {
    const LakeEntry *feed = &c->feeds->all.items[0].upstream->entry;
    bool rises = c->feeds->all.len == 1 && feed->record->stream.batch_time &&
                 !feed->table->state.foreign_rows;
    return rises ? BATCH_TIME_COLUMN : NULL;
}

/* The table has to hold each column as the query gave it, and one row for each of the keys. */
static bool can_store_fold(const Choice *c, const Fold *fold) {
    StrList unique_key = c->action->incremental.unique_key;
    TRY(!c->own->record->model.dropped.len);
    for (size_t i = 0; i < fold->roles.len; i++) {
        const BoundColumn *column = c->query->columns.items[i];
        bool is_key = fold->roles.items[i] == FOLD_KEY,
             is_constant = column->expr && column->expr->kind == EXPR_CONSTANT;
        bool is_compared = fold->roles.items[i] != FOLD_WINNER && fold->roles.items[i] != FOLD_SUM;
        EACH (rank, fold->ranking) is_compared |= rank->column == i;
        TRY(!is_compared || !is_trimmed(c, column->name));
        TRY(!is_key || is_constant || !unique_key.len || strs_has_nocase(unique_key, column->name));
    }
    return true;
}

static Method by_new_rows(Choice *c, bool deletes) {
    StrList unique_key = c->action->incremental.unique_key;
    const char *rising = rising_column(c);
    if (!c->flow.reads_feed) return rebuild(mixes(c, ""));
    if (!c->flow.mixer || (rising && flow_keeps_apart(&c->flow, rising)))
        return (Method){unique_key.len ? METHOD_UPSERT : METHOD_APPEND};
    Method method = {METHOD_FOLD, mixes(c, "old and new rows")};
    if (c->ordering) return rebuild(str_fmt(c->arena, "it sets %s", c->ordering));
    if (!deletes && sql_fold(&c->flows, c->query, rising, &method.fold) &&
        can_store_fold(c, &method.fold))
        return method;
    if (method.fold.obstacle) method.obstacle = method.fold.obstacle;
    Flows as_sets = {c->arena, c->flows.feeds, .as_sets = true};
    if (unique_key.len && !flow_of_query(&as_sets, c->query).mixer) return (Method){METHOD_UPSERT};
    /* Any of the columns that are kept apart will do, and more of them touch fewer rows. */
    EACH (key, c->flow.apart) {
        const char *stored = stored_copy(c, *key);
        if (!stored || !has_one_type(c, *key) ||
            (unique_key.len && !strs_has_nocase(unique_key, stored)))
            continue;
        PUSH(c->arena, &method.keys, *key);
        PUSH(c->arena, &method.stored_keys, stored);
    }
    method.kind = method.keys.len ? METHOD_KEYS : METHOD_REBUILD;
    return method;
}

static Method on_spark(const Choice *c) {
    const Feed *feed = c->feeds->all.items[0].feed;
    if (c->feeds->all.len > 1 || feed->kind != FEED_NEW_ROWS ||
        !spark_is_row_wise(c->arena, c->action->query, feed->alias))
        return rebuild("in Spark's SQL, tarn can follow only a plain SELECT from newRows()");
    return (Method){c->action->incremental.unique_key.len ? METHOD_UPSERT : METHOD_APPEND};
}

static bool by_query(Choice *c, Statements pre_ops, bool deletes, Method *out, Err *err) {
    const Action *action = c->action;
    bool reads_self;
    TRY(reads_any(c, action->query, (StrList){0}, &reads_self, err));
    *out = rebuild("its query reads its own table");
    if (reads_self) return true;
    if (action->dialect == DIALECT_SPARK) {
        *out = on_spark(c);
        return true;
    }
    Catalog catalog = {
        find_definition, c,
        statements_parse(c->arena, action->dialect,
                         action_functions(c->arena, lake_project(c->reads->lake), action))};
    EACH (s, pre_ops) PUSH(c->arena, &catalog.before, *s);
    Sql select = query_to_analyse(c->reads, action);
    TRY(!select.text ||
        sql_bind(reads_parser(c->reads), c->arena, select, &catalog, &c->query, err));
    *out = rebuild("tarn does not understand its SQL");
    if (!c->query) return true;
    c->flow = flow_of_query(&c->flows, c->query);
    *out = c->feeds->all.items[0].feed->kind == FEED_NEW_ROWS ? by_new_rows(c, deletes)
                                                              : by_partitions(c);
    return true;
}

bool method_choose(Reads *r, const Action *action, const LakeEntry *own, const Feeds *feeds,
                   Method *out, Err *err) {
    Arena *a = r->arena;
    Choice c = {a, r, action, own, feeds, {a}};
    const char *obstacle = action->plugins.len ? "its plugins see all rows at once" : NULL,
               *unless_upsert = NULL;
    EACH (state, feeds->all) {
        PUSH(a, &c.flows.feeds, state->feed->alias);
        PUSH(a, &c.fed, state->feed->alias);
        if (state->feed->kind != feeds->all.items[0].feed->kind)
            obstacle = "it uses both newRows() and changedPartitions()";
    }
    Statements pre_ops = statements_parse(a, action->dialect, action->pre_ops);
    bool deletes = false;
    if (!obstacle && action->google) obstacle = googlesql_obstacle(a, action);
    TRY(check_pre_ops(&c, pre_ops, &obstacle, err) &&
        check_post_ops(&c, &deletes, &unless_upsert, err));
    if (!forms_agree(a, action->dialect, action->pre_ops, action->incremental.pre_ops))
        unless_upsert = "its pre-operations have two forms";
    TRY(obstacle || by_query(&c, pre_ops, deletes, out, err));
    if (obstacle || (unless_upsert && out->kind != METHOD_UPSERT))
        *out = rebuild(obstacle ? obstacle : unless_upsert);
    return true;
}
