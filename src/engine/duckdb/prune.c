#include "engine/duckdb/prune.h"

#include "db/stand_in.h"
#include "engine/duckdb/prune_filter.h"

#include <ctype.h>

typedef struct {
    LIST(const Filter *) filters; /* one for each scan of the table */
    bool read_whole;
    StrList columns; /* that any of them reads */
} Scans;

typedef struct {
    Arena *arena;
    Conn *conn;
    Sql select;
    PruneTarget *targets;
    size_t count;
    Scans *scans;
    FilterScope scope;
    const char *plan;
} Pruner;

/* A plan holds unsigned 64-bit numbers and NaN, which a JSON parser refuses or rounds. */
static Bytes with_numbers_quoted(Arena *a, const char *json) {
    Buf out = {.arena = a};
    while (*json) {
        const char *start = json++;
        bool is_number = isdigit((unsigned char)*start) || strchr("-NI", *start);
        if (is_number) json += strcspn(json, ",]}");
        if (*start == '"') {
            for (; *json && *json != '"'; json++) json += json[0] == '\\' && json[1];
            json += *json != 0;
        }
        if (is_number) buf_char(&out, '"');
        buf_add(&out, start, (size_t)(json - start));
        if (is_number) buf_char(&out, '"');
    }
    return buf_bytes(&out);
}

static bool take_plan(void *pruner, const Batch *row, Err *err) {
    (void)err;
    Pruner *p = pruner;
    Bytes text = text_bytes(row->columns[0].values);
    p->plan = str_slice(p->arena, text.data, text.len);
    p->scope.in_utc = column_integer(&row->columns[1], 0);
    return true;
}

/* With its shape given, since describing the statement would do the planning a second time. */
static bool plan_text(Pruner *p, bool optimized, const char **out, Err *err) {
    Field columns[] = {{"plan", type_of(TYPE_TEXT)}, {"in_utc", type_of(TYPE_BOOL)}};
    Shape shape = {{columns, COUNT(columns)},
                   sql_fmt(p->arena,
                           "SELECT json_serialize_plan(%L, optimize := %S), "
                           "current_setting('TimeZone') = 'UTC' "
                           "AND current_setting('Calendar') = 'gregorian'",
                           p->select.text, sql_trusted(optimized ? "true" : "false"))};
    p->plan = "";
    TRY(conn_stream(p->conn, &shape, take_plan, p, err));
    *out = p->plan;
    return true;
}

/* The optimiser folds the clock into constants, so only the plan before it shows one. */
static bool find_clock(Pruner *p, Err *err) {
    static const char *const CLOCKS[] = {"now\"",    "today\"",      "age\"",
                                         "current_", "get_current_", "transaction_timestamp\""};
    const char *plan;
    TRY(plan_text(p, false, &plan, err) && str_starts(plan, "{\"error\":false"));
    for (size_t i = 0; i < COUNT(CLOCKS); i++)
        p->scope.reads_clock |= strstr(plan, str_fmt(p->arena, "\"name\":\"%s", CLOCKS[i])) != NULL;
    return true;
}

static bool index_in(const json_t *object, const char *key, size_t limit, size_t *out) {
    const char *text = json_get_text(object, key);
    int64_t index;
    TRY(text && str_to_int(text, &index) && index >= 0 && (size_t)index < limit);
    *out = (size_t)index;
    return true;
}

/* A scan's rows on their way up through operators that work on one row at a time. The arrays hold
 * expressions in which a BOUND_REF is an index into the table's schema. */
typedef struct {
    size_t target;
    json_t *columns, *conditions; /* NULL where the rows are not those of one stand-in */
} Flow;

static json_t *array_new(Pruner *p) { return json_keep(p->arena, json_array()); }

/* A new reference to `expression`, with each column replaced by what it stands for. */
static json_t *substitute(json_t *expression, const json_t *columns) {
    size_t index;
    const char *key;
    json_t *part;
    if (str_eq(json_get_text(expression, "expression_class"), "BOUND_REF"))
        return index_in(expression, "index", json_array_size(columns), &index)
                   ? json_incref(json_array_get(columns, index))
                   : json_null();
    json_t *copy = json_copy(expression);
    json_array_foreach (expression, index, part)
        json_array_set_new(copy, index, substitute(part, columns));
    json_object_foreach (expression, key, part)
        json_object_set_new(copy, key, substitute(part, columns));
    return copy;
}

/* An empty map passes on every column. */
static json_t *project(Pruner *p, json_t *columns, const json_t *map) {
    json_t *picked = array_new(p);
    if (!json_array_size(map)) json_array_extend(picked, columns);
    for (size_t i = 0; i < json_array_size(map); i++) {
        const char *text = json_string_value(json_array_get(map, i));
        int64_t index;
        json_t *column = str_to_int(text, &index) ? json_array_get(columns, (size_t)index) : NULL;
        json_array_append(picked, column ? column : json_null());
    }
    return picked;
}

static void note_columns(Pruner *p, size_t target, const json_t *columns) {
    Schema schema = p->targets[target].relation->schema;
    StrList *read = &p->scans[target].columns;
    for (size_t i = 0, index; i < json_array_size(columns); i++)
        if (index_in(json_array_get(columns, i), "index", schema.len, &index))
            PUSH(p->arena, read, schema.items[index].name);
}

static Flow scan_flow(Pruner *p, const json_t *scan) {
    Flow flow = {0, array_new(p), array_new(p)};
    const json_t *first = json_array_get(json_object_get(scan, "parameters"), 0);
    const json_t *types = json_object_get(scan, "returned_types");
    if (!index_in(first, "value", p->count, &flow.target)) return (Flow){0};
    size_t i, index;
    json_t *column;
    json_array_foreach (json_object_get(scan, "column_indexes"), i, column)
        json_array_append_new(
            flow.columns, index_in(column, "index", json_array_size(types), &index)
                              ? json_pack("{ss ss sO sO}", "expression_class", "BOUND_REF", "type",
                                          "BOUND_REF", "index", json_object_get(column, "index"),
                                          "return_type", json_array_get(types, index))
                              : json_null());
    note_columns(p, flow.target, flow.columns);
    flow.columns = project(p, flow.columns, json_object_get(scan, "projection_ids"));
    return flow;
}

/* A long IN list is planned as a join that adds a column: whether the row has a match. */
static json_t *mark_column(const json_t *join, const json_t *columns) {
    const json_t *conditions = json_object_get(join, "conditions");
    const json_t *condition = json_array_get(conditions, 0);
    const json_t *list = json_array_get(json_object_get(join, "children"), 1);
    const json_t *values = json_object_get(json_object_get(list, "collection"), "values");
    if (json_array_size(conditions) != 1 || json_array_size(values) != 1 ||
        !str_eq(json_get_text(condition, "comparison"), "COMPARE_EQUAL") ||
        !str_eq(json_get_text(json_object_get(condition, "right"), "type"), "BOUND_REF"))
        return json_null();
    json_t *children = json_pack("[o]", substitute(json_object_get(condition, "left"), columns));
    size_t i;
    json_t *value;
    json_array_foreach (json_array_get(values, 0), i, value)
        json_array_append_new(
            children, json_pack("{ss sO}", "expression_class", "BOUND_CONSTANT", "value", value));
    return json_pack("{ss so}", "type", "COMPARE_IN", "children", children);
}

/* False if the operator does more than filter rows and compute columns. */
static bool pass_through(Pruner *p, const json_t *node, Flow *flow) {
    const char *type = json_get_text(node, "type");
    json_t *expressions = json_object_get(node, "expressions"), *input = flow->columns;
    if (str_eq(type, "LOGICAL_PROJECTION")) {
        flow->columns = json_keep(p->arena, substitute(expressions, input));
    } else if (str_eq(type, "LOGICAL_FILTER")) {
        json_array_extend(flow->conditions, json_keep(p->arena, substitute(expressions, input)));
        flow->columns = project(p, input, json_object_get(node, "projection_map"));
    } else if (str_eq(type, "LOGICAL_COMPARISON_JOIN") &&
               str_eq(json_get_text(node, "join_type"), "MARK")) {
        flow->columns = project(p, input, json_object_get(node, "left_projection_map"));
        json_array_append_new(flow->columns, mark_column(node, input));
    }
    return flow->columns != input;
}

static void end_flow(Pruner *p, Flow flow) {
    if (!flow.conditions) return;
    const Filter *filter = filter_compile(p->arena, p->scope, flow.conditions);
    p->scans[flow.target].read_whole |= !filter;
    PUSH(p->arena, &p->scans[flow.target].filters, filter);
}

/* Walks every member, so that no scan is missed wherever a kind of operator keeps its inputs. */
static Flow follow(Pruner *p, json_t *node) {
    if (str_eq(json_get_text(node, "type"), "LOGICAL_GET") &&
        str_eq(json_get_text(node, "name"), STAND_IN))
        return scan_flow(p, node);
    json_t *children = json_object_get(node, "children"), *part;
    const char *key;
    size_t i;
    Flow first = children ? follow(p, json_array_get(children, 0)) : (Flow){0};
    json_array_foreach (children, i, part)
        if (i) end_flow(p, follow(p, part));
    json_array_foreach (node, i, part) end_flow(p, follow(p, part));
    json_object_foreach (node, key, part)
        if (part != children) end_flow(p, follow(p, part));
    if (first.columns && pass_through(p, node, &first)) return first;
    end_flow(p, first);
    return (Flow){0};
}

static DataFiles files_needed(Arena *a, const Relation *relation, const Scans *scans) {
    if (!scans->filters.len || scans->read_whole) return relation->files;
    DataFiles files = {0};
    EACH (file, relation->files) {
        bool needed = false;
        EACH (filter, scans->filters) needed = needed || filter_admits(*filter, relation, file);
        if (needed) PUSH(a, &files, *file);
    }
    return files;
}

/* Returns whether any file can be left out. */
static bool choose_files(Pruner *p, Arena *a, json_t *plan) {
    p->scans = NEW_ARRAY(p->arena, Scans, p->count);
    follow(p, plan);
    bool gains = false;
    for (size_t i = 0; i < p->count; i++) {
        PruneTarget *target = &p->targets[i];
        target->files = files_needed(a, target->relation, &p->scans[i]);
        gains |= target->files.len < target->relation->files.len;
    }
    return gains;
}

/* An array of one plan. */
static bool plan_json(Pruner *p, bool optimized, json_t **out) {
    Err ignored; /* the statement itself will report what is wrong with it */
    const char *text;
    json_t *result;
    TRY(plan_text(p, optimized, &text, &ignored));
    TRY(json_parse(p->arena, with_numbers_quoted(p->arena, text), "the plan", &result, &ignored));
    *out = json_object_get(result, "plans");
    return json_array_size(*out) == 1;
}

/* False where there is nothing to gain, or any doubt. */
static bool narrow(Pruner *p, Arena *a) {
    Err ignored;
    json_t *plans;
    TRY(plan_json(p, true, &plans) && choose_files(p, a, plans) && find_clock(p, &ignored));
    return !p->scope.reads_clock || choose_files(p, a, plans);
}

void prune_plan(Conn *c, Arena *a, Sql select, PruneTarget *targets, size_t count) {
    Pruner p = {arena_new(), c, select, targets, count};
    const bool *is_bound = stand_ins_watch(c, p.arena, count);
    bool is_narrowed = narrow(&p, a);
    /* A later part has not been bound, so it may read any table. */
    bool reads_all = !p.scans && conn_runs_in_parts(c, select);
    for (size_t i = 0; i < count; i++) {
        PruneTarget *target = &targets[i];
        target->is_read = reads_all || is_bound[i];
        if (!is_narrowed) target->files = target->relation->files;
        if (!p.scans || !target->is_read) continue;
        StrList *columns = NEW(a, StrList);
        EACH (name, p.scans[i].columns) PUSH(a, columns, *name);
        target->columns = columns;
    }
    arena_free(p.arena);
}

typedef LIST(int) Origins;

static bool is_reference(const json_t *expression, size_t columns, size_t *index) {
    return str_eq(json_get_text(expression, "expression_class"), "BOUND_REF") &&
           index_in(expression, "index", columns, index);
}

/* A lambda's own parameters are taken for columns too, which errs on the safe side. */
static void mark_read(json_t *expression, Origins input, bool *is_read) {
    size_t index;
    const char *key;
    json_t *part;
    if (is_reference(expression, input.len, &index) && input.items[index] >= 0)
        is_read[input.items[index]] = true;
    json_array_foreach (expression, index, part) mark_read(part, input, is_read);
    json_object_foreach (expression, key, part) mark_read(part, input, is_read);
}

static bool scanned_origins(Arena *a, const json_t *scan, size_t inputs, Origins *out) {
    const json_t *first = json_array_get(json_object_get(scan, "parameters"), 0);
    size_t i, index;
    json_t *column;
    TRY(str_eq(json_get_text(scan, "name"), STAND_IN) &&
        index_in(first, "value", SIZE_MAX, &index) && index == COPIES_STAND_IN &&
        !json_array_size(json_object_get(scan, "projection_ids")));
    json_array_foreach (json_object_get(scan, "column_indexes"), i, column) {
        TRY(index_in(column, "index", inputs, &index));
        PUSH(a, out, (int)index);
    }
    return true;
}

/* Takes the rows of each scan under `node` off `*left`. False if one does not say how many it has,
 * as only those of stored tables do, or if there are too many. */
static bool scans_at_most(json_t *node, size_t *left) {
    size_t i, rows;
    json_t *child;
    json_array_foreach (json_object_get(node, "children"), i, child)
        TRY(scans_at_most(child, left));
    if (!str_eq(json_get_text(node, "type"), "LOGICAL_GET")) return true;
    json_t *options = json_object_get(json_object_get(node, "function_data"), "parquet_options");
    TRY(index_in(options, "explicit_cardinality", *left, &rows) && rows);
    *left -= rows;
    return true;
}

/* `x IN (SELECT ...)` is a join that adds a column. While the subquery is small, DuckDB looks each
 * row up in it as the row is scanned, and so keeps their order. */
static bool is_lookup(const json_t *node) {
    enum { MOST_ROWS = 1 << 20 };
    return str_eq(json_get_text(node, "type"), "LOGICAL_COMPARISON_JOIN") &&
           str_eq(json_get_text(node, "join_type"), "MARK") &&
           !json_array_size(json_object_get(node, "left_projection_map")) &&
           !json_is_object(json_object_get(node, "predicate")) &&
           scans_at_most(json_array_get(json_object_get(node, "children"), 1),
                         &(size_t){MOST_ROWS});
}

static bool trace_copies(Arena *a, const json_t *node, size_t inputs, bool *is_read, Origins *out) {
    const char *type = json_get_text(node, "type");
    if (str_eq(type, "LOGICAL_GET")) return scanned_origins(a, node, inputs, out);
    const json_t *children = json_object_get(node, "children");
    size_t i, index;
    json_t *expression;
    if (is_lookup(node)) {
        TRY(trace_copies(a, json_array_get(children, 0), inputs, is_read, out));
        json_array_foreach (json_object_get(node, "conditions"), i, expression)
            mark_read(json_object_get(expression, "left"), *out, is_read);
        PUSH(a, out, -1);
        return true;
    }
    bool is_filter = str_eq(type, "LOGICAL_FILTER");
    Origins input = {0};
    TRY((is_filter || str_eq(type, "LOGICAL_PROJECTION")) && json_array_size(children) == 1 &&
        !json_array_size(json_object_get(node, "projection_map")) &&
        trace_copies(a, json_array_get(children, 0), inputs, is_read, &input));
    json_array_foreach (json_object_get(node, "expressions"), i, expression) {
        bool is_copy = !is_filter && is_reference(expression, input.len, &index);
        if (!is_copy) mark_read(expression, input, is_read);
        PUSH(a, out, is_copy ? input.items[index] : -1);
    }
    if (is_filter) *out = input;
    return true;
}

bool plan_copies(Conn *c, Arena *a, Sql select, size_t inputs, size_t outputs, Copies *out) {
    Pruner p = {arena_new(), c, select};
    json_t *plans;
    Origins origins = {0};
    out->is_read = NEW_ARRAY(a, bool, inputs);
    bool ok = plan_json(&p, false, &plans) &&
              trace_copies(a, json_array_get(plans, 0), inputs, out->is_read, &origins);
    out->origins = origins.items;
    arena_free(p.arena);
    return ok && origins.len == outputs;
}
