#include "build/bigquery/script.h"

#include "engine/bigquery/jobs.h"
#include "types/sql_lex.h"

#include <inttypes.h>

#define STAGED "_tarn_rows"
#define FINDINGS "_tarn_checks"

typedef struct {
    const Target *target;
    Arena *arena;
    const Action *action;
    const json_t *compiled, *options;
    const char *name; /* of its table, quoted */
    Script *out;
} Writer;

static const char *quote(Arena *a, const char *text, const char *mark) {
    text = str_replace(a, str_replace(a, text, "\\", "\\\\"), mark, str_fmt(a, "\\%s", mark));
    return str_fmt(a, "%s%s%s", mark,
                   str_replace(a, str_replace(a, text, "\n", "\\n"), "\r", "\\r"), mark);
}

/* Each name in backticks, in place of every "@" of the pattern. */
static const char *each(Arena *a, StrList names, const char *pattern, const char *between) {
    StrList parts = {0};
    EACH (name, names) PUSH(a, &parts, str_replace(a, pattern, "@", quote(a, *name, "`")));
    return strs_join(a, parts, between);
}

static Writer writer_for(const Target *t, Script *out) {
    const Action *action = t->step->action;
    *out = (Script){.text.arena = t->arena};
    return (Writer){
        t,
        t->arena,
        action,
        action->google->compiled,
        json_object_get(action->google->compiled, "bigquery"),
        quote(t->arena,
              str_fmt(t->arena, "%s.%s.%s", t->name.project, t->name.dataset, t->name.name), "`"),
        out};
}

/* Adds a statement, and gives the line on which it starts. */
static int64_t say(Writer *w, const char *fmt, ...) PRINTF(2, 3);
static int64_t say(Writer *w, const char *fmt, ...) {
    int64_t line = 1;
    for (const char *c = buf_text(&w->out->text); *c; c++)
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    va_list args;
    va_start(args, fmt);
    buf_vfmt(&w->out->text, fmt, args);
    va_end(args);
    buf_str(&w->out->text, "\n;\n");
    return line;
}

static void say_all(Writer *w, StrList statements) {
    EACH (statement, statements) say(w, "%s", *statement);
}

static StrList pieces_of(const Writer *w, const char *key) {
    StrList written = json_get_texts(w->arena, w->compiled, key), pieces = {0};
    EACH (text, written) {
        Sql sql = sql_without_terminator(w->arena, DIALECT_GOOGLESQL, sql_trusted(*text));
        if (sql_lex(w->arena, DIALECT_GOOGLESQL, sql).len) PUSH(w->arena, &pieces, sql.text);
    }
    return pieces;
}

typedef struct {
    StrList all;
    StrList definitions;    /* those that change nothing which outlasts the script */
    size_t changes_from;    /* from here on, all only change rows */
    bool opens_transaction; /* and leaves it open */
} PreOps;

static bool only_defines(Arena *a, const GsStatement *s) {
    GsScript alone;
    Err ignored;
    if (s->kind == DO_BEGIN || s->kind == DO_COMMIT || s->kind == DO_ROLLBACK ||
        s->kind == DO_CALL || !gs_parse_script(a, gs_statement_text(a, s), &alone, &ignored))
        return false;
    return !alone.writes.len && !alone.routines.len && !alone.is_dynamic &&
           (s->kind != DO_PASS || str_starts(str_lower(a, gs_statement_text(a, s)), "set"));
}

/* What tarn cannot parse is passed on as it is, and is never run a second time. */
static PreOps read_pre_ops(const Writer *w, bool of_update) {
    Arena *a = w->arena;
    StrList pieces = pieces_of(w, of_update ? "incrementalPreOps" : "preOps");
    GsScript script;
    Err ignored;
    if (!gs_parse_script(a, strs_join(a, pieces, "\n;\n"), &script, &ignored))
        return (PreOps){pieces, .changes_from = pieces.len};
    PreOps pre = {0};
    EACH (item, script.statements) {
        GsStatementKind kind = (*item)->kind;
        const char *text = gs_statement_text(a, *item);
        PUSH(a, &pre.all, text);
        if (only_defines(a, *item)) PUSH(a, &pre.definitions, text);
        if (kind != DO_INSERT && kind != DO_CHANGE && kind != DO_MERGE)
            pre.changes_from = pre.all.len;
        if (kind == DO_BEGIN || kind == DO_COMMIT || kind == DO_ROLLBACK)
            pre.opens_transaction = kind == DO_BEGIN;
    }
    return pre;
}

Checks script_checks(Arena *a, const Action *action) {
    if (action->kind != ACTION_ASSERTION) return action->checks;
    Checks one = {0};
    PUSH(a, &one,
         (Check){.kind = CHECK_SQL, .name = action->plain.name, .sql = {"SELECT * FROM this"}});
    return one;
}

static const char *row_condition(const Writer *w, const Check *check) {
    Arena *a = w->arena;
    if (check->kind == CHECK_EXPECT) return check->sql.text;
    if (check->kind == CHECK_NOT_NULL) return each(a, check->columns, "@ IS NOT NULL", " AND ");
    StrList values = {0};
    EACH (value, check->values) PUSH(a, &values, quote(a, *value, "'"));
    return str_fmt(a, "%s IN (%s)", each(a, check->columns, "@ IS NULL OR CAST(@ AS STRING)", ""),
                   strs_join(a, values, ", "));
}

/* How many rows of `this` fail. */
static const char *count_failing(const Writer *w, const Check *check) {
    Arena *a = w->arena;
    if (check_is_row_check(check))
        return str_fmt(a, "(SELECT COUNTIF((%s\n) IS NOT TRUE) FROM this)",
                       row_condition(w, check));
    if (check->kind == CHECK_UNIQUE)
        return str_fmt(
            a,
            "(SELECT IFNULL(SUM(_tarn_n), 0) FROM (SELECT COUNT(*) AS _tarn_n FROM this GROUP BY %s) WHERE _tarn_n > 1)",
            each(a, check->columns, "@", ", "));
    if (check->kind != CHECK_SQL) return "0";
    /* Under its own name too, the table is the one that is being judged. */
    const char *rows = sql_without_terminator(a, DIALECT_GOOGLESQL, check->sql).text;
    return str_fmt(a, "(SELECT COUNT(*) FROM (%s\n))", str_replace(a, rows, w->name, "this"));
}

static const char *allowed(Arena *a, Allowance allowance, const char *rows) {
    if (!allowance.percent) return str_fmt(a, "%.17g", allowance.amount);
    return str_fmt(a, "%s * %.17g / 100 + 1e-9", rows, allowance.amount);
}

static const char *breach_condition(const Writer *w, const Check *check) {
    Arena *a = w->arena;
    if (check->kind == CHECK_NOT_EMPTY) return "judged = 0";
    if (check->kind != CHECK_ROW_COUNT)
        return str_fmt(a, "failing > %s", allowed(a, check->tolerate, "judged"));
    const char *before = str_fmt(a, "%" PRId64, member_integer(w->target->table, "numRows"));
    return str_fmt(a, "judged NOT BETWEEN %" PRId64 " AND %" PRId64 " OR %s - judged > %s",
                   check->min_rows, check->max_rows < 0 ? INT64_MAX : check->max_rows, before,
                   allowed(a, check->max_drop, before));
}

/* The findings are kept, so that the rows are read once for both the report and the verdict. */
static void say_checks(Writer *w, const char *query) {
    Arena *a = w->arena;
    Checks checks = script_checks(a, w->action);
    StrList findings = {0};
    EACH (check, checks) {
        bool blocks = check->on_fail == ON_FAIL_BLOCK && !w->target->step->options.warn_only;
        PUSH(
            a, &findings,
            str_fmt(
                a,
                "SELECT %zu AS number, failing, judged, IF(%s, 1, 0) AS breached, %d AS blocks\nFROM (SELECT %s AS failing, (SELECT COUNT(*) FROM this) AS judged)",
                findings.len, breach_condition(w, check), blocks, count_failing(w, check)));
    }
    if (!findings.len) return;
    say(w, "CREATE TEMP TABLE " FINDINGS " AS WITH this AS (%s\n)\n%s", query,
        strs_join(a, findings, "\nUNION ALL "));
    w->out->checks_line =
        say(w, "SELECT number, failing, judged, breached FROM " FINDINGS " ORDER BY number");
    say(w, "ASSERT (SELECT SUM(breached * blocks) = 0 FROM " FINDINGS ") AS 'a check failed'");
}

static const char *all_of(const Writer *w, const char *table) {
    return str_fmt(w->arena, "SELECT * FROM %s", table);
}

/* A table that requires a filter on its partitions gets one that keeps them all. */
static const char *all_stored(const Writer *w) {
    const json_t *table = w->target->table, *by_time = json_object_get(table, "timePartitioning");
    if (!json_get_bool(table, "requirePartitionFilter")) return all_of(w, w->name);
    const char *column =
        json_get_text(by_time ? by_time : json_object_get(table, "rangePartitioning"), "field");
    column = column ? quote(w->arena, column, "`") : "_PARTITIONTIME";
    return str_fmt(w->arena, "%s WHERE %s IS NULL OR %s IS NOT NULL", all_of(w, w->name), column,
                   column);
}

static const char *layout_clauses(const Writer *w) {
    Arena *a = w->arena;
    const char *partition = json_get_text(w->options, "partitionBy"), *key;
    StrList cluster = json_get_texts(a, w->options, "clusterBy"), options = {0};
    double days = json_number_value(json_object_get(w->options, "partitionExpirationDays"));
    json_t *value;
    if (partition && days > 0)
        PUSH(a, &options, str_fmt(a, "partition_expiration_days=%.15g", days));
    if (partition && json_get_bool(w->options, "requirePartitionFilter"))
        PUSH(a, &options, "require_partition_filter=true");
    json_object_foreach (json_object_get(w->options, "additionalOptions"), key, value)
        PUSH(a, &options,
             str_fmt(a, "%s=%s", key,
                     json_is_string(value) ? json_string_value(value) : json_text(a, value)));
    Buf text = {.arena = a};
    if (partition) buf_fmt(&text, " PARTITION BY %s", partition);
    if (cluster.len) buf_fmt(&text, " CLUSTER BY %s", strs_join(a, cluster, ", "));
    if (options.len) buf_fmt(&text, " OPTIONS(%s)", strs_join(a, options, ", "));
    return buf_text(&text);
}

static void say_build(Writer *w) {
    Arena *a = w->arena;
    ActionKind kind = w->action->kind;
    bool is_table = kind == ACTION_TABLE || kind == ACTION_INCREMENTAL,
         is_staged = is_table && w->action->checks.len;
    const char *type = is_table                                     ? "TABLE"
                       : json_get_bool(w->compiled, "materialized") ? "MATERIALIZED VIEW"
                                                                    : "VIEW";
    const char *query = w->action->query.text, *old = json_get_text(w->target->table, "type");
    if (is_staged) {
        say(w, "CREATE TEMP TABLE " STAGED " AS %s", query);
        query = all_of(w, STAGED);
    }
    if (kind != ACTION_ASSERTION) say_checks(w, query);
    if (old) old = str_replace(a, old, "_", " ");
    if (old && !str_eq(old, type) && (str_eq(old, "TABLE") || str_ends(old, "VIEW")))
        say(w, "DROP %s IF EXISTS %s", old, w->name);
    int64_t line =
        say(w, "CREATE OR REPLACE %s %s%s AS %s", type, w->name, layout_clauses(w), query);
    /* An assertion's view is there to be looked at when it fails. */
    if (kind == ACTION_ASSERTION)
        say_checks(w, all_of(w, w->name));
    else
        w->out->publish_line = line;
    if (is_staged) say(w, "DROP TABLE " STAGED);
}

static StrList field_names(Arena *a, const json_t *fields) {
    StrList names = {0};
    const json_t *field;
    size_t i;
    json_array_foreach (fields, i, field) PUSH(a, &names, json_get_text(field, "name"));
    return names;
}

static const char *field_definition(Arena *a, const json_t *field) {
    static const char *const SPELLINGS[][2] = {
        {"INTEGER", "INT64"}, {"FLOAT", "FLOAT64"}, {"BOOLEAN", "BOOL"}};
    const char *type = json_get_text(field, "type"),
               *element = json_get_text(json_object_get(field, "rangeElementType"), "type");
    for (size_t i = 0; i < COUNT(SPELLINGS); i++)
        if (str_eq(type, SPELLINGS[i][0])) type = SPELLINGS[i][1];
    StrList members = {0};
    const json_t *member;
    size_t i;
    json_array_foreach (json_object_get(field, "fields"), i, member)
        PUSH(a, &members, field_definition(a, member));
    if (members.len) type = str_fmt(a, "STRUCT<%s>", strs_join(a, members, ", "));
    if (element) type = str_fmt(a, "RANGE<%s>", element);
    if (str_eq(json_get_text(field, "mode"), "REPEATED")) type = str_fmt(a, "ARRAY<%s>", type);
    return str_fmt(a, "%s %s", quote(a, json_get_text(field, "name"), "`"), type);
}

/* How an update changes the table's columns. */
typedef struct {
    StrList written, added, removed;
    StrList additions; /* as clauses of ALTER TABLE */
} Columns;

static Columns compare_columns(const Writer *w, const json_t *fields) {
    Arena *a = w->arena;
    StrList stored =
        field_names(a, json_object_get(json_object_get(w->target->table, "schema"), "fields"));
    if (!fields) return (Columns){stored};
    Columns c = {field_names(a, fields)};
    for (size_t i = 0; i < c.written.len; i++) {
        if (strs_has_nocase(stored, c.written.items[i])) continue;
        PUSH(a, &c.added, c.written.items[i]);
        PUSH(a, &c.additions,
             str_fmt(a, "ADD COLUMN IF NOT EXISTS %s",
                     field_definition(a, json_array_get(fields, i))));
    }
    EACH (name, stored)
        if (!strs_has_nocase(c.written, *name)) PUSH(a, &c.removed, *name);
    return c;
}

static bool allow_columns(const Writer *w, const Columns *c, Err *err) {
    OnSchemaChange rule = w->action->on_schema_change;
    if (rule == DRIFT_FAIL && c->added.len)
        return fail(err, ERR_INPUT,
                    "the query has a new column \"%s\", which onSchemaChange does not allow",
                    c->added.items[0]);
    EACH (name, c->removed)
        if (rule != DRIFT_SYNCHRONIZE || strs_has_nocase(w->action->incremental.unique_key, *name))
            return fail(err, ERR_INPUT, "the query no longer has column \"%s\", which %s", *name,
                        rule == DRIFT_SYNCHRONIZE ? "is in its uniqueKey"
                                                  : "onSchemaChange does not allow");
    return true;
}

static const char *predicates(const Writer *w) {
    Buf text = {.arena = w->arena};
    EACH (predicate, w->action->incremental.predicates)
        if (*str_trim(w->arena, predicate->text)) buf_fmt(&text, " AND (%s\n)", predicate->text);
    return buf_text(&text);
}

static int64_t say_merge(Writer *w, StrList columns) {
    Arena *a = w->arena;
    const Incremental *inc = &w->action->incremental;
    const char *list = each(a, columns, "@", ", ");
    StrList keys = {0};
    EACH (key, inc->unique_key)
        PUSH(a, &keys, str_fmt(a, "DATAFORM_DEST.%s = DATAFORM_SOURCE.%s", *key, *key));
    return say(
        w,
        "MERGE %s DATAFORM_DEST USING (%s\n) DATAFORM_SOURCE ON %s%s\nWHEN MATCHED THEN UPDATE SET %s\nWHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
        w->name, inc->query.text, strs_join(a, keys, " AND "), predicates(w),
        each(a, columns, "@ = DATAFORM_SOURCE.@", ", "), list, list);
}

/* The partitions are in a variable, so that BigQuery reads no others. */
static int64_t say_overwrite(Writer *w, const char *list) {
    const char *partition = json_get_text(w->options, "partitionBy");
    say(w, "CREATE TEMP TABLE " STAGED " AS %s", w->action->incremental.query.text);
    say(w,
        "BEGIN DECLARE _tarn_partitions DEFAULT (ARRAY(SELECT DISTINCT %s FROM " STAGED
        " WHERE %s IS NOT NULL))",
        partition, partition);
    int64_t line = say(
        w,
        "MERGE %s DATAFORM_DEST USING " STAGED
        " DATAFORM_SOURCE ON FALSE\nWHEN NOT MATCHED BY SOURCE AND %s IN UNNEST(_tarn_partitions)%s THEN DELETE\nWHEN NOT MATCHED BY TARGET THEN INSERT (%s) VALUES (%s)",
        w->name, partition, predicates(w), list, list);
    say(w, "END");
    say(w, "DROP TABLE " STAGED);
    return line;
}

static int64_t say_change(Writer *w, StrList columns) {
    const Incremental *inc = &w->action->incremental;
    const char *list = each(w->arena, columns, "@", ", ");
    if (inc->strategy == STRATEGY_MERGE) return say_merge(w, columns);
    if (inc->strategy == STRATEGY_INSERT_OVERWRITE) return say_overwrite(w, list);
    return say(w, "INSERT INTO %s (%s) SELECT %s FROM (%s\n) AS insertions", w->name, list, list,
               inc->query.text);
}

/* Checks judge the table inside a transaction, which also holds the pre-operations that end by
 * changing rows. It admits no change of columns, so those are added before and dropped after. */
static void say_update(Writer *w, const Columns *columns) {
    PreOps pre = read_pre_ops(w, true);
    bool transacts = w->action->checks.len && !pre.opens_transaction;
    for (size_t i = 0; i < pre.changes_from; i++) say(w, "%s", pre.all.items[i]);
    if (columns->added.len)
        say(w, "ALTER TABLE %s %s", w->name, strs_join(w->arena, columns->additions, ", "));
    if (transacts) say(w, "BEGIN TRANSACTION");
    for (size_t i = pre.changes_from; i < pre.all.len; i++) say(w, "%s", pre.all.items[i]);
    w->out->publish_line = say_change(w, columns->written);
    say_checks(w, all_stored(w));
    if (transacts) say(w, "COMMIT TRANSACTION");
    if (columns->removed.len)
        say(w, "ALTER TABLE %s %s", w->name,
            each(w->arena, columns->removed, "DROP COLUMN IF EXISTS @", ", "));
}

static void say_post_ops(Writer *w, PendingPostOps which) {
    StrList pieces = pieces_of(w, which == POST_OPS_OF_UPDATE ? "incrementalPostOps" : "postOps");
    say_all(w, pieces);
    if (pieces.len) w->out->post_ops = which;
}

const char *script_of_columns(const Target *t) {
    Script script;
    Writer w = writer_for(t, &script);
    say_all(&w, read_pre_ops(&w, true).definitions);
    say(&w, "SELECT * FROM (%s\n) AS insertions LIMIT 0", w.action->incremental.query.text);
    return buf_text(&script.text);
}

bool script_write(const Target *t, PlanVerb verb, const json_t *fields, Script *out, Err *err) {
    Writer w = writer_for(t, out);
    PendingPostOps pending = t->state.record.model.pending;
    if (verb == PLAN_BUILD) {
        say_all(&w, read_pre_ops(&w, false).all);
        say_build(&w);
        say_post_ops(&w, POST_OPS_OF_BUILD);
    } else if (verb == PLAN_UPDATE) {
        Columns columns = compare_columns(&w, fields);
        TRY(allow_columns(&w, &columns, err));
        say_update(&w, &columns);
        say_post_ops(&w, POST_OPS_OF_UPDATE);
    } else if (verb == PLAN_RECHECK) {
        say_checks(&w, all_stored(&w));
    } else {
        say_all(&w, read_pre_ops(&w, pending == POST_OPS_OF_UPDATE).definitions);
        say_post_ops(&w, pending);
    }
    return true;
}

const char *script_to_estimate(const Target *t, PlanVerb verb) {
    Script script;
    Writer w = writer_for(t, &script);
    bool updates = verb == PLAN_UPDATE;
    if ((!updates && verb != PLAN_BUILD) ||
        (w.action->kind == ACTION_VIEW && !w.action->checks.len &&
         !json_get_bool(w.compiled, "materialized")))
        return NULL;
    say_all(&w, read_pre_ops(&w, updates).definitions);
    if (updates && w.action->incremental.strategy == STRATEGY_MERGE)
        say_merge(&w, compare_columns(&w, NULL).written);
    else
        say(&w, "%s", updates ? w.action->incremental.query.text : w.action->query.text);
    return buf_text(&script.text);
}
