/* The table itself holds the query's old result. So where the last block with groups shows its keys
 * in the table, the old rows of those keys are read from there, or new totals are folded into them.
 * That needs no old input, and holds even if computing them again would give other rows. */
#include "build/maintain/maintainer.h"

#include "build/judge.h"
#include "build/merge.h"
#include "build/model.h"

/* Up to this size an ordered table stays in one file, and so in one order. */
enum { SMALL_ORDERED_TABLE = 250000 };

typedef struct {
    Maintainer *m;
    Change *change;
    const Block *root;
    Schema columns; /* the query's */
} Update;

/* Names and types the rows as the query does, and applies the model's settings but for loadedAt. */
static bool present(Update *u, Sql *rows, Err *err) {
    Arena *a = u->m->arena;
    Session *session = u->m->step->session;
    StrList names = schema_names(a, u->columns);
    Shape shape;
    Schema kept;
    if (!rows->text) return true;
    TRY(session->ops->describe(session, a, sql_fmt(a, "FROM (%S) AS model(%C)", *rows, names),
                               &shape, err));
    if (!schema_eq(shape.schema, u->columns))
        return fail(err, ERR_ENGINE, "the changed rows have other types than the query gives");
    TRY(model_present(u->change, &shape, &kept, err));
    *rows = sql_fmt(a, "SELECT %C FROM (%S)", names, shape.select);
    return true;
}

/* The block that this one only filters and projects, or NULL. */
static const Block *block_below(const Block *b) {
    const QueryTree *q = b->query;
    bool is_plain = q && q->kind == QUERY_SELECT && !b->has_groups && b->slots.len == 1 &&
                    b->slots.items[0].hole.from == q->from;
    return is_plain ? b->slots.items[0].block : NULL;
}

/* The query's result if `last`, a block below `b`, gave these rows. */
static bool finish_from(Maintainer *m, const Block *b, const Block *last, Sql *rows, Err *err) {
    if (b == last) return true;
    TRY(finish_from(m, block_below(b), last, rows, err));
    return read_select(m, b, &(Reading){.replaced = b->slots.items, .rows = *rows}, rows, err);
}

/* The place among the columns of `last` that column `place` of `b` is a copy of, or -1. */
static int place_in(const Block *b, const Block *last, int place) {
    for (; b != last && place >= 0; b = block_below(b)) {
        const BoundColumn *column = expr_unaliased(b->query->items.items[place])->column;
        place = column && column->owner ? (int)column->place : -1;
    }
    return place;
}

static bool is_trimmed(const Update *u, size_t place) {
    return u->m->step->action->trim_strings && type_is_plain_text(u->columns.items[place].type);
}

/* The column of the table that is the key as it is, or NULL. */
static const char *stored_key(const Update *u, const Block *last, const Key *key) {
    for (size_t i = 0; key->place >= 0 && i < u->columns.len; i++)
        if (place_in(u->root, last, (int)i) == key->place && !is_trimmed(u, i))
            return u->columns.items[i].name;
    return NULL;
}

/* The last block with groups, if the table tells its old rows by key; else NULL. */
static const Block *find_stored_groups(const Update *u) {
    const Block *last = u->root;
    BoundColumns columns = last->query->columns;
    while (block_below(last)) last = block_below(last);
    EACH (column, columns)
        if (!(*column)->name) return NULL;
    if (!last->has_groups || u->change->record.model.dropped.len || columns.len != u->columns.len)
        return NULL;
    EACH (key, last->keys)
        if (stored_key(u, last, key)) return last;
    return last->keys.len ? NULL : last;
}

/* The rows of the table and its quarantine that meet the condition. */
static bool select_stored(Update *u, StrList columns, Sql condition, Sql *out, Err *err) {
    Arena *a = u->m->arena;
    const Relation *parts[] = {&u->change->table.relation, &u->change->quarantine.relation};
    SqlList selects = {0};
    for (size_t i = 0; i < COUNT(parts); i++) {
        TableName name;
        if (i && !parts[i]->files.len) continue;
        TRY(step_bind(u->m->step, parts[i], false, &name, err));
        PUSH(a, &selects, sql_fmt(a, "SELECT %C FROM %N WHERE %S", columns, name, condition));
    }
    *out = sql_join(a, selects, " UNION ALL ");
    return true;
}

/* `sets` may be NULL, and so may a name in `keys`. */
static bool select_stored_keys(Update *u, StrList keys, const KeySet *sets, Sql *out, Err *err) {
    Arena *a = u->m->arena;
    Sql condition = sql_trusted("true");
    for (size_t i = 0; sets && i < keys.len; i++)
        if (keys.items[i])
            condition = sql_fmt(a, "%S AND %S", condition,
                                key_set_test(a, &sets[i], sql_fmt(a, "%I", keys.items[i])));
    return select_stored(u, schema_names(a, u->columns), condition, out, err);
}

/* How the table's columns fold, if it shows each key and total of `last` as it is. */
static bool find_fold(const Update *u, const Block *last, Fold *out) {
    Arena *a = u->m->arena;
    Fold inner = {0};
    TRY(sql_fold_select(a, last->query, &inner) && (last == u->root || !inner.formulas.len));
    out->formulas = inner.formulas;
    for (const Block *b = u->root; b != last; b = block_below(b)) TRY(!b->query->where);
    bool *is_shown = NEW_ARRAY(a, bool, inner.roles.len);
    for (size_t i = 0; i < u->columns.len; i++) {
        int place = place_in(u->root, last, (int)i);
        TRY(place >= 0 && !is_trimmed(u, i));
        is_shown[place] = true;
        PUSH(a, &out->roles, inner.roles.items[place]);
    }
    for (size_t i = 0; i < inner.roles.len; i++)
        TRY(is_shown[i] || inner.roles.items[i] != FOLD_KEY);
    return true;
}

static bool only_gains(Maintainer *m, const Block *b, bool *out, Err *err) {
    *out = true;
    EACH (slot, b->slots) {
        Delta delta;
        TRY(block_delta(m, slot->block, &delta, err));
        *out &= !delta.lost.text && (slot->is_linear || !delta.gained.text);
    }
    return true;
}

static bool delta_by_fold(Update *u, const Block *last, const Fold *fold, Delta *out, Err *err) {
    Maintainer *m = u->m;
    Arena *a = m->arena;
    StrList keys = fold_keys(a, fold, u->columns);
    KeySet *sets = NULL;
    TableName fresh;
    Delta partial;
    bool is_whole;
    TRY(select_delta(m, last, FORM_WHOLE, (Exprs){0}, &partial, &is_whole, err));
    if (!partial.gained.text) return true;
    TRY(finish_from(m, u->root, last, &partial.gained, err) && present(u, &partial.gained, err) &&
        step_keep_rows(m->step, partial.gained, &fresh, err));
    TRY(!keys.len ||
        key_sets_find(m->step, sql_fmt(a, "SELECT %C FROM %N", keys, fresh), keys.len, &sets, err));
    if (keys.len && !sets) return true;
    TRY(select_stored_keys(u, keys, sets, &out->lost, err));
    Sql both = sql_fmt(a, "FROM %N UNION ALL %S", fresh, out->lost);
    return fold_sql(&m->printer, fold, u->columns, both, &out->gained, err);
}

static bool delta_by_stored_keys(Update *u, const Block *last, Delta *out, Err *err) {
    Maintainer *m = u->m;
    StrList keys = {0};
    KeySet *sets;
    Fold fold = {0};
    bool has_any, folds;
    TRY(only_gains(m, last, &folds, err));
    if (folds && find_fold(u, last, &fold)) return delta_by_fold(u, last, &fold, out, err);
    TRY(changed_keys(m, last, &sets, &has_any, err));
    if (!has_any) return true;
    for (size_t i = 0; sets && i < last->keys.len; i++) {
        PUSH(m->arena, &keys, stored_key(u, last, &last->keys.items[i]));
        if (!keys.items[i]) sets[i] = (KeySet){0};
    }
    return read_keys(m, last, AS_IT_IS, sets, &out->gained, err) &&
           finish_from(m, u->root, last, &out->gained, err) && present(u, &out->gained, err) &&
           select_stored_keys(u, keys, sets, &out->lost, err);
}

/* Ties are looked for in all of the input once, and from then on in the groups that change. */
static bool require_one_old_result(Update *u, const Block *stored, Err *err) {
    Maintainer *m = u->m;
    MaintainedRecord *record = &u->change->record.model.maintained;
    m->unpaid++;
    EACH (b, m->plan->blocks.all)
        TRY(record->has_no_ties || *b == stored || require_no_ties(m, *b, AS_IT_WAS, NULL, err));
    m->unpaid--;
    record->has_no_ties = true;
    return true;
}

static bool find_delta(Update *u, Delta *out, Err *err) {
    Maintainer *m = u->m;
    const Block *stored = find_stored_groups(u);
    EACH (b, m->plan->blocks.all) TRY((*b)->query || block_delta(m, *b, out, err));
    *out = (Delta){0};
    TRY(require_one_old_result(u, stored, err));
    if (stored) return delta_by_stored_keys(u, stored, out, err);
    return block_delta(m, u->root, out, err) && present(u, &out->gained, err) &&
           present(u, &out->lost, err);
}

/* Gives up before the costly part, if a large share of the stored rows would have to be compared.
 */
static bool keep_lost_if_few(Update *u, Delta *delta, Err *err) {
    enum { ALWAYS_FEW = 50000, SHARE = 5 };
    Maintainer *m = u->m;
    int64_t stored = files_rows(u->change->table.relation.files), count,
            most = MAX(stored / SHARE, ALWAYS_FEW);
    TableName kept;
    if (m->budget == INT64_MAX || stored <= most) return true;
    TRY(step_keep_rows(m->step, sql_fmt(m->arena, "FROM (%S) LIMIT %D", delta->lost, most), &kept,
                       err) &&
        step_count(m->step, sql_fmt(m->arena, "SELECT count(*) FROM %N", kept), &count, err));
    delta->lost = sql_fmt(m->arena, "FROM %N", kept);
    return count < most || maintainer_spend(m, m->budget + 1, err);
}

static int64_t failing_before(const Update *u, const char *check) {
    EACH (count, u->m->step->record->model.maintained.failing)
        if (str_eq(count->check, check)) return count->rows;
    return 0;
}

/* A stored row keeps its verdict unless the key that it refers to has come or gone. */
static bool require_same_verdicts(Update *u, const Check *check, Err *err) {
    Maintainer *m = u->m;
    Arena *a = m->arena;
    const InputChange *input = maintenance_input(m->plan, check->table);
    StrList keys = check->table_columns;
    Relation part = input->read->entry.table->relation;
    TableName added, removed;
    Sql stored;
    SqlList equal = {0};
    int64_t found = 1;
    bool any_fails = failing_before(u, check->name);
    if (!input->removed.len && !any_fails) return true;
    part.files = input->removed;
    TRY(step_bind(m->step, &part, false, &removed, err));
    Sql changed = sql_fmt(a, "(SELECT %C FROM %N EXCEPT SELECT %C FROM %N)", keys, removed, keys,
                          check->table);
    part.files = input->added;
    TRY(!any_fails || step_bind(m->step, &part, false, &added, err));
    if (any_fails)
        changed = sql_fmt(a, "%S UNION (SELECT %C FROM %N EXCEPT SELECT %C FROM %N)", changed, keys,
                          added, keys, removed);
    for (size_t i = 0; i < keys.len; i++)
        PUSH(a, &equal,
             sql_fmt(a, "stored.%I = changed.%I", check->columns.items[i], keys.items[i]));
    if (schema_pick(a, u->change->table.relation.schema, check->columns).len == keys.len)
        TRY(select_stored(u, check->columns, sql_trusted("true"), &stored, err) &&
            step_count(
                m->step,
                sql_fmt(a, "SELECT 1 FROM (%S) AS stored SEMI JOIN (%S) AS changed ON %S LIMIT 1",
                        stored, changed, sql_join(a, equal, " AND ")),
                &found, err));
    return !found ||
           maintainer_give_up(
               m, str_fmt(a, "check \"%s\" has to run on its rows again", check->name), err);
}

/* The columns that the stored rows have in common with the query. */
static Schema shared_columns(const Update *u, const Staged *staged) {
    Schema shared = {0};
    EACH (column, u->columns) {
        int at = schema_find(staged->relation.schema, column->name);
        bool is_own =
            staged == &u->change->quarantine && str_eq_nocase(column->name, FAILED_CHECKS_COLUMN);
        if (at >= 0 && !is_own) PUSH(u->m->arena, &shared, staged->relation.schema.items[at]);
    }
    return shared;
}

/* The row checks say again where each lost row was put, and which counts it was in. */
static bool remove_lost(Update *u, RowRules rules, const NetDelta *net, WriteResult *staying,
                        Err *err) {
    Maintainer *m = u->m;
    Arena *a = m->arena;
    Change *c = u->change;
    Sql is_kept = sql_trusted("true"), lost = net->delta.lost;
    SqlList counts = {0};
    Rows found;
    int64_t diverted = 0;
    EACH (rule, rules) {
        PUSH(a, &counts, sql_fmt(a, "count_if((%S\n) IS NOT TRUE)", rule->passes));
        if (rule->diverts) is_kept = sql_fmt(a, "%S AND (%S\n) IS TRUE", is_kept, rule->passes);
    }
    if (rules.len) {
        TRY(step_rows(m->step,
                      sql_fmt(a, "SELECT %S, count_if(NOT (%S)) FROM (%S)",
                              sql_join(a, counts, ", "), is_kept, lost),
                      &found, err));
        for (size_t i = 0; i < rules.len; i++)
            staying->tallies[i].failing -= rows_int(&found, 0, i);
        diverted = rows_int(&found, 0, rules.len);
    }
    staying->rows -= net->lost;
    return remove_rows(m, c, &c->table, sql_fmt(a, "FROM (%S) WHERE %S", lost, is_kept),
                       shared_columns(u, &c->table), net->lost - diverted, err) &&
           remove_rows(m, c, &c->quarantine, sql_fmt(a, "FROM (%S) WHERE NOT (%S)", lost, is_kept),
                       shared_columns(u, &c->quarantine), diverted, err);
}

static bool keep_one_order(Update *u, Err *err) {
    Change *c = u->change;
    const Relation *table = &c->table.relation;
    const Action *action = u->m->step->action;
    SqlList columns = {0};
    bool is_small = !table->partition_by.len && files_rows(table->files) <= SMALL_ORDERED_TABLE;
    if (!c->order.text || !c->table.written.len || table->files.len < 2 ||
        !(is_small || action->exports.len))
        return true;
    EACH (column, table->schema)
        PUSH(u->m->arena, &columns, sql_fmt(u->m->arena, "%I", column->name));
    return change_rewrite(c, &c->table, table->schema, table->partition_by, columns, err);
}

static bool stage_delta(Update *u, Delta delta, Err *err) {
    Maintainer *m = u->m;
    Arena *a = m->arena;
    Change *c = u->change;
    WriteResult *staying = NEW(a, WriteResult);
    NetDelta net = {delta};
    RowRules rules;
    Schema kept;
    TRY(judge_rules(m->step, u->columns, &rules, err));
    EACH (check, m->plan->references) TRY(require_same_verdicts(u, *check, err));
    staying->rows = files_rows(c->table.relation.files) + files_rows(c->quarantine.relation.files);
    staying->tallies = NEW_ARRAY(a, RuleTally, rules.len);
    for (size_t i = 0; i < rules.len; i++)
        staying->tallies[i].failing = failing_before(u, rules.items[i].name);
    TRY(!delta.lost.text ||
        (keep_lost_if_few(u, &delta, err) && delta_net(m, delta, u->columns, &net, err)));
    TRY(!net.lost || remove_lost(u, rules, &net, staying, err));
    c->staying = staying;
    c->operation = net.lost ? "MERGE" : "APPEND";
    Shape rows = {schema_copy(a, u->columns), net.delta.gained};
    if (!rows.select.text) {
        judge_written(m->step, staying, NULL);
        return keep_one_order(u, err);
    }
    if (c->order.text) rows.select = sql_fmt(a, "FROM (%S) %S", rows.select, c->order);
    return model_present(c, &rows, &kept, err) &&
           change_add_rows(c, &rows, c->order.text, NULL, err) && keep_one_order(u, err);
}

/* What a rebuild would cost is reckoned as the updates are: it reads each table, groups rows in
 * each block with groups, and writes the result. */
static void reckon_budget(Maintainer *m) {
    int64_t rebuild = files_rows(m->step->table->relation.files);
    EACH (item, m->plan->blocks.all) {
        const Block *b = *item;
        int64_t *rows = &m->states[b->index].rows;
        if (!b->query)
            *rows =
                files_rows(maintenance_input(m->plan, b->table)->read->entry.table->relation.files);
        EACH (slot, b->slots)
            *rows = MIN(*rows + m->states[slot->block->index].rows, INT64_MAX >> 16);
        rebuild += !b->query ? *rows / 4 : b->has_groups ? *rows : 0;
    }
    m->budget = m->step->action->maintain == MAINTAIN_ALWAYS ? INT64_MAX : rebuild / 4 * 3;
}

static bool stage_update(Maintainer *m, Change *c, const Shape *query, Err *err) {
    Arena *a = m->arena;
    const Blocks *blocks = &m->plan->blocks;
    Update u = {m, c, blocks->all.items[blocks->all.len - 1], query->schema};
    Shape presented = {schema_copy(a, query->schema), query->select};
    Schema kept;
    Delta delta;
    TRY(model_present(c, &presented, &kept, err));
    if (!schema_eq(kept, c->table.relation.schema))
        return maintainer_give_up(m, "its columns are no longer those of the table", err);
    EACH (rank, m->plan->order)
        if (rank->column >= u.columns.len ||
            schema_find(kept, u.columns.items[rank->column].name) < 0)
            return maintainer_give_up(m, "it is ordered by a column that it drops", err);
    if (m->plan->order.len)
        c->order =
            sql_fmt(a, "ORDER BY %S", sql_join(a, ranks_sql(a, m->plan->order, u.columns), ", "));
    reckon_budget(m);
    return find_delta(&u, &delta, err) && stage_delta(&u, delta, err);
}

bool model_maintain(Step *step, const Inputs *inputs, Err *err) {
    Arena *a = step->arena;
    const Action *action = step->action;
    StepReport *report = step->report;
    Maintainer m = {step,
                    a,
                    &inputs->maintenance,
                    {reads_parser(&step->reads), a},
                    NEW_ARRAY(a, BlockState, inputs->maintenance.blocks.all.len)};
    Change *c = change_new(step, "MERGE", false);
    Shape query;
    TRY(model_prepare(step, NULL, action->pre_ops, action->post_ops, err) &&
        model_describe(c, action->query, &query, err));
    if (stage_update(&m, c, &query, err)) return model_publish(c, inputs, err);
    TRY(err->kind != ERR_CANCELLED && err->kind != ERR_IO && err->kind != ERR_CHECK);
    /* Old rows may meet new ones as they never do in the query, and fail it. If the fault is in
     * today's rows, the rebuild reports it at the user's own line. */
    step_log(step, "not updated: %s\n%s", err->msg, err->detail);
    report->reason = str_fmt(step->keep, "%s, and %s", report->reason,
                             m.gave_up ? m.gave_up : "its change could not be worked out");
    report->checks.len = 0;
    report->rows_read = report->rows_published = report->rows_quarantined = 0;
    report->progress = 0;
    return model_rebuild(step, inputs, err);
}
