#include "sql/print.h"

#include "os/hash.h"

#include <stdlib.h>

/* A hole's name is the printer's prefix, and then one of these or the hole's number. */
#define CONDITION_HOLE "condition"
#define ITEMS_HOLE "items"
#define TRUE_HOLE "true"

typedef struct {
    const Printer *printer;
    Holes holes;
} Copying;

static bool is(const json_t *json, const char *key, const char *value) {
    return str_eq(json_get_text(json, key), value);
}

static json_t *column_hole(const Printer *p, const char *which) {
    return json_pack("{ss ss s[s+]}", "class", "COLUMN_REF", "type", "COLUMN_REF", "column_names",
                     p->prefix, which);
}

/* Takes over both. */
static json_t *select_node(json_t *item, json_t *from) {
    return json_pack("{ss s{} s[o] so ss}", "type", "SELECT_NODE", "cte_map", "select_list", item,
                     "from_table", from, "aggregate_handling", "STANDARD_HANDLING");
}

static json_t *hole_node(const Printer *p, Hole hole, size_t number) {
    const From *from = hole.from;
    if (hole.expr) return column_hole(p, str_fmt(p->arena, "%zu", number));
    const char *alias = !from ? NULL : from->alias ? from->alias : from->table.name;
    json_t *table = json_pack("{ss ss+ ss*}", "type", "BASE_TABLE", "table_name", p->prefix,
                              str_fmt(p->arena, "%zu", number), "alias", alias);
    if (!from)
        return select_node(
            json_pack("{ss ss s[]}", "class", "STAR", "type", "STAR", "exclude_list"), table);
    StrList names = {0};
    for (size_t i = 0; i < MIN(from->renamed, from->columns.len); i++)
        PUSH(p->arena, &names, from->columns.items[i]->name);
    if (names.len) json_object_set_new(table, "column_name_alias", json_from_texts(names));
    return table;
}

/* The printer would turn a double into a decimal. */
static json_t *double_as_cast(Arena *a, const json_t *constant) {
    const json_t *value = json_object_get(json_object_get(constant, "value"), "value");
    const char *text = json_get_text(value, NUMBER_MARK);
    return json_pack("{ss ss ss* s{ss ss s{s{ss} sb ss}} s{ss}}", "class", "CAST", "type",
                     "OPERATOR_CAST", "alias", json_get_text(constant, "alias"), "child", "class",
                     "CONSTANT", "type", "VALUE_CONSTANT", "value", "type", "id", "VARCHAR",
                     "is_null", false, "value", text ? text : json_text(a, value), "cast_type",
                     "id", "DOUBLE");
}

static bool is_constant_of(const json_t *json, const char *type) {
    return is(json, "class", "CONSTANT") &&
           is(json_object_get(json_object_get(json, "value"), "type"), "id", type);
}

/* A hole has only the table's name for an alias, so SCHEMA.NAME.COLUMN loses its schema. */
static void drop_schema(const Copying *c, json_t *names) {
    TableName first = {json_string_value(json_array_get(names, 0)),
                       json_string_value(json_array_get(names, 1))};
    if (json_array_size(names) < 3) return;
    EACH (hole, c->holes)
        if (hole->from && !hole->from->alias && hole->from->table.schema &&
            name_eq(hole->from->table, first)) {
            json_array_remove(names, 0);
            return;
        }
}

/* A new reference. */
static json_t *copy(const Copying *c, json_t *json) {
    const char *key;
    size_t index;
    json_t *member;
    if (json_is_array(json)) {
        json_t *all = json_array();
        json_array_foreach (json, index, member) json_array_append_new(all, copy(c, member));
        return all;
    }
    if (!json_is_object(json)) return json_incref(json);
    EACH (hole, c->holes)
        if (json == (hole->from    ? hole->from->parsed
                     : hole->query ? hole->query->parsed
                                   : hole->expr->parsed))
            return hole_node(c->printer, *hole, (size_t)(hole - c->holes.items));
    if (is_constant_of(json, "DOUBLE")) return double_as_cast(c->printer->arena, json);
    json_t *out = json_object();
    json_object_foreach (json, key, member)
        if (!str_eq(key, PARSED_MARK) && !str_eq(key, "query_location"))
            json_object_set_new(out, key, str_eq(key, "cte_map") ? json_object() : copy(c, member));
    drop_schema(c, json_object_get(out, "column_names"));
    /* The printer writes a cross join as a comma, which binds less tightly. */
    if (is(out, "ref_type", "CROSS")) {
        json_object_set_new(out, "ref_type", json_string("REGULAR"));
        json_object_set_new(out, "condition", column_hole(c->printer, TRUE_HOLE));
    }
    return out;
}

static bool is_same(json_t *node, json_t *again);

static bool has_same_members(json_t *list, json_t *again) {
    size_t i, j;
    json_t *member, *other;
    TRY(json_array_size(list) == json_array_size(again));
    json_array_foreach (list, i, member) {
        bool is_there = false;
        json_array_foreach (again, j, other) is_there = is_there || is_same(member, other);
        TRY(is_there);
    }
    return true;
}

/* Whether `again`, which was parsed from the text of `node`, means the same. */
static bool is_same(json_t *node, json_t *again) {
    const char *key;
    size_t index;
    json_t *member;
    if (json_is_array(node)) {
        TRY(json_array_size(node) == json_array_size(again));
        json_array_foreach (node, index, member) TRY(is_same(member, json_array_get(again, index)));
        return true;
    }
    if (!json_is_object(node)) return json_equal(node, again);
    /* The parser makes a cast of the word "true", and a subquery of VALUES in brackets. */
    if (is_constant_of(node, "BOOLEAN")) return is(again, "class", "CAST");
    if (is(node, "type", "EXPRESSION_LIST") && is(again, "type", "SUBQUERY"))
        again = json_object_get(json_object_get(json_object_get(again, "subquery"), "node"),
                                "from_table");
    /* ROLLUP comes back as its grouping sets, which number their keys afresh. */
    bool has_sets = json_array_size(json_object_get(node, "group_sets")) > 1;
    json_object_del(again, "query_location");
    TRY(json_object_size(node) == json_object_size(again));
    json_object_foreach (node, key, member) {
        json_t *other = json_object_get(again, key);
        if (has_sets && str_starts(key, "group_"))
            TRY(json_array_size(member) == json_array_size(other));
        else if (is(node, "class", "STAR") && json_is_array(member))
            TRY(has_same_members(member, other));
        else
            TRY(is_same(member, other));
    }
    return true;
}

/* The reverse of what sql_serialize does to the numbers that Jansson cannot hold. */
static const char *with_numbers_restored(Arena *a, const char *json) {
    static const char OPENING[] = "{\"" NUMBER_MARK "\":\"";
    Buf out = {.arena = a};
    for (const char *mark; (mark = strstr(json, OPENING));) {
        const char *number = mark + strlen(OPENING);
        size_t len = strcspn(number, "\"");
        buf_add(&out, json, (size_t)(mark - json));
        buf_add(&out, number, len);
        json = number + len + strlen("\"}");
    }
    buf_str(&out, json);
    return buf_text(&out);
}

static bool print_node(Printer *p, json_t *node, const char **out, Err *err) {
    Arena *a = p->arena;
    json_t *again = NULL;
    const char *json = str_fmt(a, "{\"statements\":[{\"node\":%s}]}",
                               with_numbers_restored(a, json_text(a, node)));
    TRY(parser_call(p->parser, a, "json_deserialize_sql($1::VARCHAR)", json, out, err));
    TRY(!*out || sql_serialize(p->parser, a, sql_trusted(*out), &again, err));
    if (again && is_same(node, again)) return true;
    return fail(err, ERR_INPUT, "DuckDB would change this in printing it: %s", *out ? *out : json);
}

static Copying start(Printer *p, Holes holes) {
    if (!p->prefix) p->prefix = str_fmt(p->arena, "tarn_%s_", random_hex(p->arena, 8));
    return (Copying){p, holes};
}

static void add_condition(const Printer *p, json_t *select) {
    json_t *where = json_object_get(select, "where_clause"), *hole = column_hole(p, CONDITION_HOLE);
    if (is(where, "type", "CONJUNCTION_AND"))
        json_array_append_new(json_object_get(where, "children"), hole);
    else
        json_object_set_new(select, "where_clause",
                            !where ? hole
                                   : json_pack("{ss ss s[Oo]}", "class", "CONJUNCTION", "type",
                                               "CONJUNCTION_AND", "children", where, hole));
}

static bool is_no_alias(void *context, const Expr *e) {
    (void)context;
    return !e->is_alias;
}

/* The WHERE, and the items that are put in, may use the aliases of plain items. */
static json_t *aliased_items(const Copying *c, const QueryTree *q) {
    Arena *a = c->printer->arena;
    json_t *items = json_array();
    if (tree_walk(a, q, &(Visitor){.expr = is_no_alias})) return items;
    EACH (item, q->items)
        if (json_get_text((*item)->parsed, "alias") && !expr_reads_many_rows(a, *item) &&
            !expr_find_unaliased(a, *item, expr_may_unnest))
            json_array_append_new(items, copy(c, (*item)->parsed));
    return items;
}

bool print_select(Printer *p, const QueryTree *q, Form form, Holes holes, Template *out, Err *err) {
    Copying c = start(p, holes);
    json_t *select = json_keep(p->arena, copy(&c, q->parsed));
    add_condition(p, select);
    if (form == FORM_INPUT) {
        json_object_del(select, "group_expressions");
        json_object_del(select, "group_sets");
        json_object_del(select, "having");
        json_object_set_new(select, "aggregate_handling", json_string("STANDARD_HANDLING"));
        json_object_set_new(select, "select_list", aliased_items(&c, q));
    }
    if (form != FORM_WHOLE) {
        json_object_del(select, "qualify");
        json_object_del(select, "modifiers");
        json_array_append_new(json_object_get(select, "select_list"), column_hole(p, ITEMS_HOLE));
    }
    return print_node(p, select, &out->text, err);
}

static bool is_named_column(const Expr *e) {
    bool is_whole_column = !e->parsed || (e->column && e->column->owner);
    return is_whole_column && e->column && e->column->name && *e->column->name;
}

bool expr_can_print(const Expr *e) {
    e = expr_unaliased(e);
    return e->parsed || is_named_column(e);
}

bool print_expr(Printer *p, const Expr *e, Holes holes, Sql *out, Err *err) {
    Arena *a = p->arena;
    e = expr_unaliased(e);
    if (is_named_column(e)) {
        const char *table = e->column->table.name, *name = e->column->name;
        *out = table ? sql_fmt(a, "%I.%I", table, name) : sql_fmt(a, "%I", name);
        return true;
    }
    Copying c = start(p, holes);
    json_t *item = copy(&c, e->parsed);
    const char *text;
    json_object_del(item, "alias");
    TRY(print_node(p, json_keep(a, select_node(item, json_pack("{ss}", "type", "EMPTY"))), &text,
                   err));
    *out = sql_fmt(a, "(%S)", sql_trusted(text + strlen("SELECT ")));
    return true;
}

static void fill(const Printer *p, const char *text, Sql condition, Sql items, SqlList parts,
                 Buf *out) {
    for (const char *hole; (hole = strstr(text, p->prefix));) {
        const char *which = hole + strlen(p->prefix);
        buf_add(out, text, (size_t)(hole - text));
        text = which + strspn(which, "abcdefghijklmnopqrstuvwxyz0123456789");
        if (str_starts(which, TRUE_HOLE))
            buf_str(out, "true");
        else if (str_starts(which, CONDITION_HOLE))
            fill(p, condition.text, condition, items, parts, out);
        else if (str_starts(which, ITEMS_HOLE))
            fill(p, items.text, condition, items, parts, out);
        else
            buf_fmt(out, "(%s)", parts.items[strtoul(which, NULL, 10)].text);
    }
    buf_str(out, text);
}

Sql template_fill(const Printer *p, Template template, Sql condition, Sql items, SqlList parts) {
    Buf out = {.arena = p->arena};
    fill(p, template.text, condition, items, parts, &out);
    return sql_trusted(buf_text(&out));
}
