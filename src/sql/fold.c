#include "sql/fold.h"

#include "sql/functions.h"

/* Digits after the point, or one of these. */
enum { SCALE_FLOATING = 1000, SCALE_UNKNOWN = 2000 };
enum { MOST_STEPS = 2000 }; /* in finding one: columns made of columns can multiply the work */

static const char INTEGERS[] =
    "TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT USMALLINT UINTEGER "
    "UBIGINT UHUGEINT BOOLEAN";

static int scale_of_type(const char *type, int scale) {
    if (!type) return SCALE_UNKNOWN;
    if (str_eq(type, "DECIMAL")) return scale;
    if (str_among(type, "FLOAT DOUBLE")) return SCALE_FLOATING;
    return str_among(type, INTEGERS) || str_eq(type, "NULL") ? 0 : SCALE_UNKNOWN;
}

static int scale_of_stored(const Type *type) {
    if (type && (type_is_exact(type) || type->kind == TYPE_BOOL)) return type->scale;
    return type && (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) ? SCALE_FLOATING
                                                                           : SCALE_UNKNOWN;
}

static int scale_of(const Expr *e, int *steps);

static int scale_of_column(const BoundColumn *column, int *steps) {
    if (++*steps > MOST_STEPS) return SCALE_UNKNOWN;
    if (column->expr) return scale_of(column->expr, steps);
    if (!column->either[0]) return scale_of_stored(column->type);
    int one = scale_of_column(column->either[0], steps),
        other = scale_of_column(column->either[1], steps);
    return MAX(one, other);
}

/* The digits that round() keeps; SCALE_UNKNOWN if it is another call, or they are computed. */
static int digits_kept(const Expr *e) {
    if (e->kind != EXPR_CALL || e->is_macro || !str_eq(e->name, "round") || !e->args.len)
        return SCALE_UNKNOWN;
    if (e->args.len == 1) return 0;
    const Expr *digits = e->args.items[1];
    return digits->kind == EXPR_CONSTANT && str_eq(digits->type, "INTEGER") && digits->name
               ? (int)MIN(digits->number, SCALE_FLOATING - 1)
               : SCALE_UNKNOWN;
}

/* DuckDB describes a query's columns but not what is inside them, so this works out the one thing
 * that a fold has to know of a type: whether a cast rounds. */
static int scale_of(const Expr *e, int *steps) {
    if (++*steps > MOST_STEPS) return SCALE_UNKNOWN;
    if (e->column) return scale_of_column(e->column, steps);
    if (e->kind == EXPR_CONSTANT || e->kind == EXPR_CAST) return scale_of_type(e->type, e->scale);
    if (e->kind != EXPR_CALL || e->is_macro) return SCALE_UNKNOWN;
    if (function_traits(e->name, e->args.len) & FUNCTION_WHOLE || digits_kept(e) <= 0 ||
        (e->args.len == 1 && str_among(e->name, "floor ceil ceiling trunc")))
        return 0;
    bool chooses = str_eq(e->name, "case"), multiplies = str_eq(e->name, "*");
    if (!chooses && !multiplies &&
        !str_among(e->name, "+ - % // abs coalesce greatest least nullif round sum min max"))
        return SCALE_UNKNOWN;
    int scale = 0;
    for (size_t i = 0; i < e->args.len; i++) {
        if (chooses && i % 2 == 0 && i + 1 < e->args.len) continue; /* a WHEN */
        int part = scale_of(e->args.items[i], steps);
        scale = multiplies && MAX(scale, part) < SCALE_FLOATING ? scale + part : MAX(scale, part);
    }
    return scale && str_eq(e->name, "//") ? SCALE_UNKNOWN : scale;
}

static bool changes_no_value(const Expr *e) {
    bool is_cast = e->kind == EXPR_CAST && str_eq(e->name, "cast") && !str_eq(e->type, "BOOLEAN");
    int to = is_cast ? scale_of_type(e->type, e->scale) : digits_kept(e);
    TRY(to != SCALE_UNKNOWN);
    int from = scale_of(e->args.items[0], &(int){0});
    return to < SCALE_FLOATING ? from <= to
                               : str_eq(e->type, "DOUBLE") && (!from || from == SCALE_FLOATING);
}

/* Looks through a cast, or a round(), that changes no value. */
static const Expr *without_casts(const Expr *e) {
    while (changes_no_value(e)) e = e->args.items[0];
    return e;
}

/* The aggregate itself, or NULL. coalesce(sum(x), 0) adds up as the sum does. */
static const Expr *aggregate_in(const Expr *e, FoldRole *role) {
    static const char *const NAMES[] = {
        [FOLD_KEY] = "",         [FOLD_SUM] = "sum count count_star count_if countif",
        [FOLD_MIN] = "min",      [FOLD_MAX] = "max",
        [FOLD_AND] = "bool_and", [FOLD_OR] = "bool_or"};
    e = without_casts(e);
    bool has_default = e->kind == EXPR_CALL && str_eq(e->name, "coalesce") && e->args.len == 2 &&
                       str_eq(e->args.items[1]->type, "INTEGER") &&
                       e->args.items[1]->kind == EXPR_CONSTANT && !e->args.items[1]->number;
    if (has_default) e = without_casts(e->args.items[0]);
    if (!e->is_aggregate || e->query || e->is_macro || e->is_distinct || e->args.len > 1)
        return NULL;
    for (*role = FOLD_SUM; *role <= (has_default ? FOLD_SUM : FOLD_OR); ++*role)
        if (str_among(e->name, NAMES[*role])) return e;
    return NULL;
}

/* The place in the SELECT's FROM of the column that `e` is, or -1. */
static int place_in_from(const QueryTree *q, const Expr *e) {
    for (size_t i = 0; i < q->from->columns.len; i++)
        if (q->from->columns.items[i] == e->column) return (int)i;
    return -1;
}

static bool reads_only_keys(Arena *a, const QueryTree *q, const Fold *inner, const Expr *e) {
    if (e->query || e->is_aggregate) return false;
    int at = place_in_from(q, e);
    TRY(!e->column || (at >= 0 && inner->roles.items[at] == FOLD_KEY));
    Exprs parts = expr_parts(a, e);
    EACH (part, parts) TRY(reads_only_keys(a, q, inner, *part));
    return true;
}

static bool has_role(const QueryTree *q, const Fold *inner, const Expr *e, FoldRole role) {
    int at = place_in_from(q, without_casts(e));
    return at >= 0 && inner->roles.items[at] == role;
}

/* Over rows that are folded already, only sums add up, only minima have a minimum, and so on. */
static bool folds_further(Arena *a, const QueryTree *q, const Fold *inner, const Expr *call,
                          FoldRole role) {
    TRY(call->args.len == 1 && !call->others.len &&
        (role != FOLD_SUM || str_eq(call->name, "sum")));
    return has_role(q, inner, call->args.items[0], role) ||
           (role != FOLD_SUM && reads_only_keys(a, q, inner, call->args.items[0]));
}

static bool has_any(Arena *a, Exprs exprs, bool (*test)(const Expr *), const Expr *except) {
    EACH (e, exprs)
        if (*e != except && expr_find(a, *e, test)) return true;
    return false;
}

static bool is_row_by_row(Flow flow) { return flow.reads_feed && !flow.mixer; }

/* Only operations that give the same value whichever exact type a total is stored in. */
static bool find_formula(Arena *a, const QueryTree *q, const Fold *fold, const Expr *e,
                         Formula *out) {
    if (e->kind == EXPR_CONSTANT) return true;
    for (size_t i = 0; i < q->items.len; i++) {
        const Expr *item = q->items.items[i];
        if (fold->roles.items[i] == FOLD_FORMULA || !e->parsed ||
            !(expr_same(item, e) || expr_same(without_casts(item), e)))
            continue;
        PUSH(a, &out->parts, (Hole){.expr = e});
        PUSH(a, &out->columns, i);
        return true;
    }
    TRY(e->kind == EXPR_CAST
            ? scale_of_type(e->type, e->scale) != SCALE_UNKNOWN
            : e->kind == EXPR_CALL && !e->is_macro &&
                  str_among(e->name, "+ - * / round abs nullif coalesce greatest least"));
    EACH (part, e->args) TRY(find_formula(a, q, fold, *part, out));
    return true;
}

static bool refuse(Fold *out, const char *obstacle) {
    out->obstacle = obstacle;
    return false;
}

/* `inner` is NULL if the rows come one by one from the feeds. */
static bool fold_groups(Arena *a, const QueryTree *q, const Fold *inner, Fold *out) {
    TRY(!q->is_distinct);
    if (q->has_group_sets) return refuse(out, "its query has ROLLUP, CUBE or GROUPING SETS");
    if (q->having) return refuse(out, "its query has HAVING, so the table lacks some totals");
    EACH (key, q->group_by) {
        if (expr_place(q->items, *key) < 0)
            return refuse(out, "its query does not select every key of its GROUP BY");
        TRY(!inner || reads_only_keys(a, q, inner, *key));
    }
    EACH (item, q->items) {
        FoldRole role = FOLD_KEY;
        if ((*item)->kind != EXPR_CONSTANT && expr_place(q->group_by, *item) < 0) {
            const Expr *call = aggregate_in(*item, &role);
            if (!call || (inner && !folds_further(a, q, inner, call, role))) role = FOLD_FORMULA;
        }
        PUSH(a, &out->roles, role);
    }
    for (size_t i = 0; i < q->items.len; i++) {
        Formula formula = {i, q->items.items[i]};
        if (out->roles.items[i] != FOLD_FORMULA) continue;
        if (formula.value->column || !find_formula(a, q, out, formula.value, &formula))
            return refuse(
                out,
                str_fmt(
                    a,
                    "column \"%s\" is not a sum, count, min or max, nor arithmetic on ones that the query selects",
                    q->columns.items[i]->name));
        PUSH(a, &out->formulas, formula);
    }
    return true;
}

/* Folded rows, with columns renamed or left out. Every key has to stay. */
static bool fold_projection(Flows *f, const QueryTree *q, const Fold *inner, Fold *out) {
    bool *is_kept = NEW_ARRAY(f->arena, bool, inner->roles.len);
    TRY(!q->is_distinct);
    EACH (item, q->items) {
        int at = place_in_from(q, without_casts(*item));
        TRY(at >= 0 && inner->roles.items[at] != FOLD_FORMULA);
        is_kept[at] = true;
        PUSH(f->arena, &out->roles, inner->roles.items[at]);
    }
    for (size_t i = 0; i < inner->roles.len; i++)
        TRY(is_kept[i] || inner->roles.items[i] != FOLD_KEY);
    return true;
}

static bool fold_aggregates(Flows *f, const QueryTree *q, Fold *out);

static bool fold_folded(Flows *f, const QueryTree *q, Fold *out) {
    Fold inner = {0};
    Exprs parts = query_parts(f->arena, q);
    TRY(q->from->query && q->from->kind != FROM_SHOW && !q->from->is_sampled && !q->is_sampled);
    if (!fold_aggregates(f, q->from->query, &inner)) return refuse(out, inner.obstacle);
    EACH (part, parts) TRY(!expr_find(f->arena, *part, expr_is_subquery));
    TRY(!q->where || reads_only_keys(f->arena, q, &inner, q->where));
    return q->is_grouped ? fold_groups(f->arena, q, &inner, out)
                         : fold_projection(f, q, &inner, out);
}

static bool has_known_columns(const QueryTree *q) {
    EACH (column, q->columns) TRY((*column)->name);
    return true;
}

static bool fold_distinct(Arena *a, const QueryTree *q, Fold *out) {
    TRY(q->is_distinct && !q->distinct_on.len);
    for (size_t i = 0; i < q->columns.len; i++) PUSH(a, &out->roles, FOLD_KEY);
    return true;
}

bool sql_fold_select(Arena *a, const QueryTree *q, Fold *out) {
    TRY(q->kind == QUERY_SELECT && has_known_columns(q) &&
        !has_any(a, query_parts(a, q), expr_is_window, NULL));
    return q->is_grouped ? fold_groups(a, q, NULL, out) : fold_distinct(a, q, out);
}

static bool fold_aggregates(Flows *f, const QueryTree *q, Fold *out) {
    TRY(!q->is_limited && has_known_columns(q));
    if (q->kind != QUERY_SELECT)
        return q->kind == QUERY_UNION && is_row_by_row(flow_of_query(f, q->left)) &&
               is_row_by_row(flow_of_query(f, q->right)) && fold_distinct(f->arena, q, out);
    if (is_row_by_row(flow_of_input(f, q))) return sql_fold_select(f->arena, q, out);
    return !has_any(f->arena, query_parts(f->arena, q), expr_is_window, NULL) &&
           fold_folded(f, q, out);
}

/* X in "X = 1" or "X <= 1", or NULL. */
static const Expr *compared_with_one(const Expr *e) {
    if (!e || e->kind != EXPR_CALL || !str_among(e->name, "= <=")) return NULL;
    const Expr *one = e->args.items[1];
    return one->kind == EXPR_CONSTANT && one->number == 1 ? e->args.items[0] : NULL;
}

static bool is_numbering(const Expr *e) {
    return e && e->kind == EXPR_WINDOW && str_eq(e->name, "row_number") && !e->orders_arguments;
}

/* The row_number() whose first row the SELECT keeps, by QUALIFY or by a WHERE over a subquery.
 * `*select` is the query that numbers the rows, and `*items` what each column is in that. */
static const Expr *find_numbering(Flows *f, const QueryTree *q, const QueryTree **select,
                                  Exprs *items) {
    const Expr *number = compared_with_one(q->qualify ? q->qualify : q->where);
    if (!number) return NULL;
    if (q->qualify) return is_numbering(number) ? number : NULL;
    int at = place_in_from(q, number);
    const QueryTree *inner = *select = q->from->query;
    if (at < 0 || q->from->kind == FROM_SHOW || q->from->is_sampled || q->is_sampled || !inner ||
        inner->kind != QUERY_SELECT || inner->qualify || inner->is_limited || inner->is_distinct ||
        !has_known_columns(inner) || !is_numbering(inner->items.items[at]))
        return NULL;
    *items = (Exprs){0};
    EACH (item, q->items) {
        int from = place_in_from(q, *item);
        if (expr_find(f->arena, *item, expr_is_subquery)) return NULL;
        PUSH(f->arena, items, from < 0 ? *item : inner->items.items[from]);
    }
    return inner->items.items[at];
}

static bool to_ranks(Arena *a, Orderings orderings, Exprs items, Ranks *out) {
    EACH (ordering, orderings) {
        int at = expr_place(items, ordering->key);
        TRY(at >= 0);
        PUSH(a, out, (Rank){(size_t)at, *ordering});
    }
    return true;
}

static bool fold_latest(Flows *f, const QueryTree *q, const char *rising, Fold *out) {
    Arena *a = f->arena;
    TRY(q->kind == QUERY_SELECT && !q->is_limited && !q->is_grouped && has_known_columns(q));
    const QueryTree *select = q;
    Exprs items = q->items, keys = q->distinct_on;
    Orderings ranking = q->order_by;
    const Expr *number = q->is_distinct ? NULL : find_numbering(f, q, &select, &items);
    TRY(number || (keys.len && !q->qualify));
    if (number) {
        keys = number->partition_by;
        ranking = number->order_by;
    }
    TRY(!select->is_grouped && is_row_by_row(flow_of_input(f, select)) &&
        !from_is_ordered(select->from));
    const QueryTree *levels[] = {q, select};
    for (size_t i = 0; i < COUNT(levels); i++)
        TRY(!has_any(a, levels[i]->items, expr_is_window, number) &&
            !has_any(a, levels[i]->items, expr_may_unnest, NULL));
    EACH (key, keys) TRY(expr_place(items, *key) >= 0);
    EACH (item, items) PUSH(a, &out->roles, expr_place(keys, *item) < 0 ? FOLD_WINNER : FOLD_KEY);
    out->picks_winner = true;
    bool new_wins = rising && ranking.len && ranking.items[0].is_descending &&
                    str_eq_nocase(flow_copied(f, ranking.items[0].key->column), rising);
    if (to_ranks(a, ranking, items, &out->ranking)) return true;
    out->ranking.len = 0;
    return new_wins;
}

bool sql_fold(Flows *f, const QueryTree *q, const char *rising, Fold *out) {
    *out = (Fold){0};
    TRY(!q->odd_comparison);
    if (!fold_aggregates(f, q, out)) {
        *out = (Fold){.obstacle = out->obstacle};
        TRY(fold_latest(f, q, rising, out));
    }
    return to_ranks(f->arena, q->order_by, q->items, &out->order) ||
           refuse(out, "its query has an ORDER BY of something that it does not select");
}

StrList fold_keys(Arena *a, const Fold *fold, Schema columns) {
    StrList keys = {0};
    for (size_t i = 0; i < columns.len; i++)
        if (fold->roles.items[i] == FOLD_KEY) PUSH(a, &keys, columns.items[i].name);
    return keys;
}

SqlList ranks_sql(Arena *a, Ranks ranks, Schema columns) {
    static const char *const NULLS[] = {"", " NULLS FIRST", " NULLS LAST"};
    SqlList terms = {0};
    EACH (rank, ranks)
        PUSH(a, &terms,
             sql_fmt(a, "%I %S%S", columns.items[rank->column].name,
                     sql_trusted(rank->how.is_descending ? "DESC" : "ASC"),
                     sql_trusted(NULLS[rank->how.nulls])));
    return terms;
}

static Sql pick_winners(Arena *a, const Fold *fold, Schema columns, Sql both) {
    StrList keys = fold_keys(a, fold, columns);
    SqlList ranking = ranks_sql(a, fold->ranking, columns);
    PUSH(a, &ranking, sql_trusted("_tarn_is_stored"));
    return sql_fmt(a, "SELECT %C FROM (%S) QUALIFY row_number() OVER (%S ORDER BY %S) = 1",
                   schema_names(a, columns), both,
                   keys.len ? sql_fmt(a, "PARTITION BY %C", keys) : sql_trusted(""),
                   sql_join(a, ranking, ", "));
}

bool fold_sql(Printer *p, const Fold *fold, Schema columns, Sql both, Sql *out, Err *err) {
    static const char *const AGGREGATES[FOLD_FORMULA + 1] = {[FOLD_SUM] = "sum",
                                                             [FOLD_MIN] = "min",
                                                             [FOLD_MAX] = "max",
                                                             [FOLD_AND] = "bool_and",
                                                             [FOLD_OR] = "bool_or"};
    Arena *a = p->arena;
    StrList keys = fold_keys(a, fold, columns);
    Sql *values = NEW_ARRAY(a, Sql, columns.len), none = sql_trusted("");
    SqlList items = {0};
    if (fold->picks_winner) {
        *out = pick_winners(a, fold, columns, both);
        return true;
    }
    for (size_t i = 0; i < columns.len; i++) {
        const char *aggregate = AGGREGATES[fold->roles.items[i]];
        values[i] =
            sql_fmt(a, "%S(%I)", aggregate ? sql_trusted(aggregate) : none, columns.items[i].name);
    }
    EACH (formula, fold->formulas) {
        SqlList parts = {0};
        Sql text;
        EACH (column, formula->columns) PUSH(a, &parts, values[*column]);
        TRY(print_expr(p, formula->value, formula->parts, &text, err));
        values[formula->column] = template_fill(p, (Template){text.text}, none, none, parts);
    }
    EACH (column, columns)
        PUSH(a, &items,
             sql_fmt(a, "CAST(%S AS %T) AS %I", values[items.len], column->type, column->name));
    *out = sql_fmt(a, "SELECT %S FROM (%S) %S", sql_join(a, items, ", "), both,
                   keys.len ? sql_fmt(a, "GROUP BY %C", keys) : none);
    return true;
}
