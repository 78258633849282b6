#include "build/judge.h"

#include "base/calendar.h"
#include "build/googlesql/scripting.h"
#include "build/lookup.h"
#include "os/os.h"
#include "source/own_columns.h"

#include <stdlib.h>

typedef struct {
    Step *step;
    const Subject *subject;
    TableName name; /* under which the subject is bound, once a check needs it */
    int64_t rows;   /* -1 until counted */
} Trial;

static SqlList each_column(const Step *step, StrList columns, const char *fmt) {
    SqlList parts = {0};
    EACH (column, columns) PUSH(step->arena, &parts, step_sql(step, fmt, *column));
    return parts;
}

static bool is_plain_number(const char *text) {
    char *end;
    (void)strtod(text, &end);
    return *text && !*end && !text[strspn(text, "+-.0123456789")];
}

/* Text takes the column's type, and so would be rounded to fit an integer or a decimal. */
static Sql accepted_values(const Step *step, const Check *check, Schema rows) {
    int at = schema_find(rows, check->columns.items[0]);
    bool is_exact = at >= 0 && type_is_exact(rows.items[at].type);
    SqlList values = {0};
    EACH (value, check->values)
        PUSH(step->arena, &values,
             is_exact && is_plain_number(*value) ? sql_trusted(*value)
                                                 : step_sql(step, "%L", *value));
    return sql_join(step->arena, values, ", ");
}

static Sql any_null(const Step *step, const Check *check) {
    return sql_join(step->arena, each_column(step, check->columns, "%I IS NULL"), " OR ");
}

static Sql is_referenced(const Step *step, const Check *check, Sql from) {
    /* Qualified, or a column that the other table lacks would be taken from this one. */
    SqlList others = each_column(step, check->table_columns, "referenced.%I");
    return step_sql(step, "%S OR (%C) IN (SELECT %S FROM %S AS referenced)", any_null(step, check),
                    check->columns, sql_join(step->arena, others, ", "), from);
}

static Sql row_condition(const Step *step, const Check *check, Schema rows) {
    Arena *a = step->arena;
    switch (check->kind) {
    case CHECK_NOT_NULL:
        return sql_join(a, each_column(step, check->columns, "%I IS NOT NULL"), " AND ");
    case CHECK_ACCEPTED:
        return step_sql(step, "%S OR %C IN (%S)", any_null(step, check), check->columns,
                        accepted_values(step, check, rows));
    case CHECK_REFERENCES: return is_referenced(step, check, step_sql(step, "%N", check->table));
    default: return step_check_sql(step, check);
    }
}

static bool bind_reads(Step *step, const Check *check, Err *err) {
    Reach reach = {0};
    if (step->action->google && check->sql.text) return true; /* translating it has done so */
    return reads_check(&step->reads, step->action, check, &reach, err) &&
           reads_bind_reach(&step->reads, step->session, &reach, err);
}

static const char *rule_text(const Step *step, const Check *check) {
    Arena *a = step->keep;
    const char *columns = strs_join(a, check->columns, ", ");
    switch (check->kind) {
    case CHECK_NOT_NULL: return str_fmt(a, "no null in %s", columns);
    case CHECK_ACCEPTED:
        return str_fmt(a, "%s is one of %s", columns, strs_join(a, check->values, ", "));
    case CHECK_REFERENCES: return str_fmt(a, "%s is in %s", columns, name_text(a, check->table));
    case CHECK_NOT_EMPTY: return "the table has rows";
    case CHECK_COLUMNS: return str_fmt(a, "the table has %s", columns);
    case CHECK_UNIQUE: return str_fmt(a, "%s is unique", columns);
    case CHECK_ROW_COUNT: return "the number of rows is as expected";
    case CHECK_FRESH: return str_fmt(a, "%s is recent", *columns ? columns : "the last change");
    default: return str_trim(a, check->sql.text);
    }
}

static CheckResult *result_for(Step *step, const Check *check) {
    CheckResults *results = &step->report->checks;
    EACH (result, *results)
        if (result->name == check->name) return result;
    PUSH(step->keep, results,
         (CheckResult){check->name, rule_text(step, check), .on_fail = check->on_fail,
                       .tolerate = check->tolerate});
    return &results->items[results->len - 1];
}

static Verdict verdict_on_breach(const Step *step, const Check *check) {
    return check->on_fail == ON_FAIL_WARN ? VERDICT_WARNED
           : step->options.warn_only      ? VERDICT_WAIVED
                                          : VERDICT_FAILED;
}

static int64_t allowed_of(Allowance allowance, int64_t rows) {
    enum { FLOOR = 5 };
    /* The nudge keeps 7% of 100 from coming out just under 7. */
    int64_t allowed = (int64_t)(allowance.percent ? allowance.amount * (double)rows / 100 + 1e-9
                                                  : allowance.amount);
    return allowance.has_floor ? MAX(allowed, MIN(FLOOR, (rows - 1) / 2)) : allowed;
}

static const char *share_failing(Arena *a, int64_t failing, int64_t judged, const char *file) {
    return str_fmt(a, "%s of %s%s%s %s", str_count(a, failing), str_plural(a, judged, "row"),
                   file ? " in " : "", file ? file : "", failing == 1 ? "fails" : "fail");
}

static void count_rows(Step *step, const Check *check, int64_t failing, int64_t judged,
                       const char *file, json_t *sample) {
    Arena *a = step->keep;
    CheckResult *result = result_for(step, check);
    int64_t allowed = allowed_of(check->tolerate, judged);
    Verdict verdict = failing > allowed ? verdict_on_breach(step, check) : VERDICT_PASSED;
    result->failing_rows += failing;
    result->judged_rows += judged;
    if (failing && (verdict > result->verdict || !result->sample))
        result->sample = json_keep(a, json_incref(sample));
    if (check->on_fail == ON_FAIL_WARN && !check->tolerate.amount && result->failing_rows) {
        /* No file is at fault more than another, so the totals say most. */
        result->verdict = VERDICT_WARNED;
        result->finding = share_failing(a, result->failing_rows, result->judged_rows, NULL);
    }
    if (verdict <= result->verdict) return;
    result->verdict = verdict;
    result->file = str_copy(a, file);
    bool is_share =
        check->tolerate.percent &&
        allowed == allowed_of((Allowance){check->tolerate.amount, .percent = true}, judged);
    const char *limit = is_share
                            ? str_fmt(a, "%g%% (%s)", check->tolerate.amount, str_count(a, allowed))
                            : str_count(a, allowed);
    result->finding =
        str_fmt(a, "%s; the limit is %s", share_failing(a, failing, judged, file), limit);
}

/* For a check that does not count rows. `finding` is NULL if it passed. */
static bool conclude(Step *step, const Check *check, const char *finding) {
    CheckResult *result = result_for(step, check);
    result->finding = str_copy(step->keep, finding);
    result->verdict = finding ? verdict_on_breach(step, check) : VERDICT_PASSED;
    return true;
}

static bool blame(Step *step, const Check *check, Err *err) {
    if (err->kind != ERR_ENGINE && err->kind != ERR_INPUT) return false;
    reads_explain(&step->reads, err);
    err_drop_excerpt(err);
    err_context(err, "check \"%s\"", check->name);
    return err_at(err, check->file, check->line);
}

static bool refuse_self_reference(Step *step, const Check *check, Err *err) {
    if (check->kind != CHECK_REFERENCES || !name_eq(check->table, step->action->name)) return true;
    err_set(err, ERR_INPUT, "a row check cannot refer to the table that the row is going into");
    err_hint(err, "Write it as {sql: \"FROM this WHERE (%s) NOT IN (SELECT %s FROM this)\"}.",
             strs_join(step->arena, check->columns, ", "),
             strs_join(step->arena, check->table_columns, ", "));
    return blame(step, check, err);
}

static bool diverts(const Step *step, const Check *check) {
    return step->is_releasing ? check->on_fail != ON_FAIL_WARN
                              : check->on_fail == ON_FAIL_QUARANTINE;
}

bool judge_rules(Step *step, Schema rows, RowRules *out, Err *err) {
    *out = (RowRules){0};
    EACH (check, step->action->checks) {
        if (!check_is_row_check(check)) continue;
        TRY(refuse_self_reference(step, check, err));
        TRY(step_translate_check(step, check, rows, err) || blame(step, check, err));
        RowRule rule = {check->name, row_condition(step, check, rows), diverts(step, check)};
        TRY(bind_reads(step, check, err));
        PUSH(step->arena, out, rule);
    }
    return true;
}

bool judge_narrow_references(Step *step, Schema rows, WriteJob *job, Err *err) {
    const TableName incoming = {NULL, "_tarn_incoming"};
    bool is_kept = false;
    RowRule *next = job->rules.items;
    EACH (check, step->action->checks) {
        RowRule *rule = check_is_row_check(check) ? next++ : NULL;
        if (!rule || !lookup_can_narrow(step, check, rows)) continue;
        Sql referenced,
            keep = step_sql(step, "CREATE OR REPLACE TEMP TABLE %N AS %S", incoming, job->select);
        TRY(is_kept || step_execute(step, keep, err));
        is_kept = true;
        job->select = step_sql(step, "SELECT * FROM %N", incoming);
        TRY(lookup_referenced(step, check, incoming, rows, &referenced, err));
        rule->passes = is_referenced(step, check, step_sql(step, "(%S)", referenced));
    }
    return true;
}

void judge_written(Step *step, const WriteResult *written, const char *raw_file) {
    const RuleTally *tally = written->tallies;
    EACH (check, step->action->checks) {
        if (!check_is_row_check(check)) continue;
        if (!step->is_releasing || !diverts(step, check))
            count_rows(step, check, tally->failing, written->rows, raw_file, tally->samples);
        tally++;
    }
}

static Sql failing_rows(const Step *step, const Check *check, Sql from, Schema rows) {
    return step_sql(step, "SELECT * FROM %S WHERE (%S\n) IS NOT TRUE", from,
                    row_condition(step, check, rows));
}

void judge_blame(Step *step, const Shape *rows, Err *err) {
    Shape shape;
    Err own;
    if (err->kind != ERR_ENGINE) return;
    EACH (check, step->action->checks) {
        if (!check_is_row_check(check)) continue;
        Sql probe = failing_rows(step, check, step_sql(step, "(%S\n) AS incoming", rows->select),
                                 rows->schema);
        if (step->session->ops->describe(step->session, step->arena, probe, &shape, &own)) continue;
        *err = own;
        blame(step, check, err);
        return;
    }
}

static bool has_versions(const Step *step, Schema schema) {
    return step->action->history.key.len && schema_find(schema, VALID_TO_COLUMN) >= 0;
}

static Sql current_rows(const Step *step, TableName table, Schema schema) {
    return has_versions(step, schema)
               ? step_sql(step, "SELECT * FROM %N WHERE %I IS NULL", table, VALID_TO_COLUMN)
               : step_sql(step, "SELECT * FROM %N", table);
}

static bool bind_subject(Trial *t, Err *err) {
    if (t->name.name) return true;
    Step *step = t->step;
    t->name = (TableName){NULL, "this"};
    TRY(step_open(step, err));
    if (t->subject->table)
        TRY(step_bind_as(step, step->action->name, t->subject->table, false, err));
    return step->session->ops->bind_view(
        step->session, t->name, current_rows(step, step->action->name, t->subject->schema), err);
}

static bool count_subject(Trial *t, Err *err) {
    return t->rows >= 0 ||
           (bind_subject(t, err) &&
            step_count(t->step, step_sql(t->step, "SELECT count(*) FROM %N", t->name), &t->rows,
                       err));
}

static bool take_sample(Step *step, Sql failing, json_t **out, Err *err) {
    Rows rows;
    TRY(step_rows(
        step,
        step_sql(step, "SELECT * FROM (%S\n) AS failing LIMIT %D", failing, (int64_t)RULE_SAMPLES),
        &rows, err));
    *out = json_keep(step->arena, json_array());
    for (size_t i = 0; i < rows.rows.len; i++) json_array_append_new(*out, rows_json(&rows, i));
    return true;
}

/* `measure` turns the rows of `failing` into a number of the subject's rows. */
static bool judge_query(Trial *t, const Check *check, Sql failing, const char *measure, Err *err) {
    Step *step = t->step;
    int64_t count;
    json_t *sample = NULL;
    TRY(count_subject(t, err) && bind_reads(step, check, err));
    TRY(step_count(
        step, step_sql(step, "SELECT %S FROM (%S\n) AS failing", sql_trusted(measure), failing),
        &count, err));
    if (count) TRY(take_sample(step, failing, &sample, err));
    count_rows(step, check, count, t->rows, NULL, sample);
    return true;
}

/* A row of (file, failed) for each stored row. */
static bool stored_outcomes(Trial *t, const Check *check, bool by_file, Sql *out, Err *err) {
    Step *step = t->step;
    const Relation *quarantine = t->subject->quarantine;
    Sql file = by_file ? step_sql(step, "%I", SOURCE_FILE_COLUMN)
                       : step_sql(step, "CAST(NULL AS %T)", type_of(TYPE_TEXT));
    *out = step_sql(step, "SELECT %S AS file, (%S\n) IS NOT TRUE AS failed FROM %N", file,
                    row_condition(step, check, t->subject->schema), t->name);
    if (!quarantine || !quarantine->files.len) return true;
    TableName held;
    TRY(step_bind(step, quarantine, false, &held, err));
    *out = step_sql(step, "%S UNION ALL SELECT %S, array_contains(%I, %L) FROM %N", *out, file,
                    FAILED_CHECKS_COLUMN, check->name, held);
    return true;
}

static bool judge_stored_rows(Trial *t, const Check *check, Err *err) {
    Step *step = t->step;
    CheckResult *earlier = result_for(step, check);
    if (earlier->verdict >= VERDICT_WAIVED) return true;
    bool by_file = step->action->source && schema_find(t->subject->schema, SOURCE_FILE_COLUMN) >= 0;
    Sql outcomes;
    Rows counts;
    TRY(bind_subject(t, err) && bind_reads(step, check, err));
    TRY(stored_outcomes(t, check, by_file, &outcomes, err));
    TRY(step_rows(
        step,
        step_sql(
            step,
            "SELECT file, count_if(failed), count(*) FROM (%S) AS outcomes GROUP BY file ORDER BY file",
            outcomes),
        &counts, err));
    /* The stored rows include the incoming ones, which would otherwise count twice. */
    earlier->failing_rows = earlier->judged_rows = 0;
    json_t *sample = NULL;
    for (size_t i = 0; i < counts.rows.len; i++) {
        const char *file = counts.rows.items[i][0];
        int64_t failing = rows_int(&counts, i, 1), judged = rows_int(&counts, i, 2);
        bool first_breach =
            failing > allowed_of(check->tolerate, judged) && earlier->verdict == VERDICT_PASSED;
        if (first_breach || (failing && !sample)) {
            Sql rows = failing_rows(step, check, step_sql(step, "%N", t->name), t->subject->schema);
            if (file) rows = step_sql(step, "%S AND %I = %L", rows, SOURCE_FILE_COLUMN, file);
            TRY(take_sample(step, rows, &sample, err));
        }
        count_rows(step, check, failing, judged, file, sample);
    }
    if (check->on_fail != ON_FAIL_QUARANTINE || earlier->verdict || !json_array_size(sample))
        return true;
    earlier->verdict = VERDICT_WARNED;
    earlier->finding = "rows that were published earlier fail, and stay until they are rebuilt";
    return true;
}

static bool judge_columns(Trial *t, const Check *check) {
    Arena *a = t->step->arena;
    StrList missing = {0};
    EACH (column, check->columns)
        if (schema_find(t->subject->schema, *column) < 0 &&
            !strs_has_nocase(t->subject->seen, *column))
            PUSH(a, &missing, str_fmt(a, "\"%s\"", *column));
    return conclude(t->step, check,
                    missing.len ? str_fmt(a, "there is no column %s", strs_join(a, missing, " or "))
                                : NULL);
}

static bool count_published(Step *step, int64_t *out, Err *err) {
    const Relation *table = &step->table->relation;
    TableName name;
    *out = files_rows(table->files);
    if (!has_versions(step, table->schema)) return true;
    TRY(step_bind(step, table, false, &name, err));
    return step_count(
        step, step_sql(step, "SELECT count(*) FROM (%S)", current_rows(step, name, table->schema)),
        out, err);
}

static bool judge_row_count(Trial *t, const Check *check, Err *err) {
    Arena *a = t->step->arena;
    int64_t before;
    TRY(count_subject(t, err) && count_published(t->step, &before, err));
    const char *breach = NULL;
    if (check->min_rows >= 0 && t->rows < check->min_rows)
        breach = str_fmt(a, "the least allowed is %s", str_count(a, check->min_rows));
    else if (check->max_rows >= 0 && t->rows > check->max_rows)
        breach = str_fmt(a, "the most allowed is %s", str_count(a, check->max_rows));
    else if (before > 0 && before - t->rows > allowed_of(check->max_drop, before))
        breach = str_fmt(a, "it had %s, and may lose at most %s", str_count(a, before),
                         str_count(a, allowed_of(check->max_drop, before)));
    return conclude(
        t->step, check,
        breach ? str_fmt(a, "the table has %s; %s", str_plural(a, t->rows, "row"), breach) : NULL);
}

static bool judge_fresh(Trial *t, const Check *check, Err *err) {
    Step *step = t->step;
    int64_t newest = t->subject->changed_at, oldest_allowed = os_now() - check->within_ms * 1000;
    if (check->columns.len) {
        Rows rows;
        TRY(bind_subject(t, err));
        TRY(step_rows(step,
                      step_sql(step, "SELECT max(CAST(%C AS %T)) FROM %N", check->columns,
                               type_of(TYPE_TIMESTAMPTZ), t->name),
                      &rows, err));
        const char *value = rows.rows.items[0][0];
        if (!value || !calendar_parse(value, &newest))
            return conclude(step, check, "the column holds no time");
    }
    if (newest >= oldest_allowed) return conclude(step, check, NULL);
    return conclude(
        step, check,
        str_fmt(step->arena, "the newest is %s; the limit is %s",
                calendar_iso(step->arena, newest / MICROS_PER_SECOND * MICROS_PER_SECOND),
                calendar_iso(step->arena, oldest_allowed / MICROS_PER_SECOND * MICROS_PER_SECOND)));
}

/* Rows that fail a check, and the aggregate over those that says how many of the table's do. */
typedef struct {
    Sql rows;
    const char *measure;
} Failing;

static Failing repeated_keys(const Step *step, const Check *check, TableName table) {
    const char *count = "index_row_count"; /* as Dataform calls it */
    while (strs_has_nocase(check->columns, count)) count = str_fmt(step->arena, "_%s", count);
    return (Failing){step_sql(step,
                              "SELECT %C, count(*) AS %I FROM %N GROUP BY %C HAVING count(*) > 1",
                              check->columns, count, table, check->columns),
                     str_fmt(step->arena, "sum(%s)", count)};
}

/* Values that differed may be equal in another type. */
static bool keeps_types(const Trial *t, StrList columns) {
    Schema before = t->step->table->relation.schema, now = t->subject->schema;
    EACH (column, columns) {
        int was = schema_find(before, *column), is = schema_find(now, *column);
        if (was < 0 || is < 0 || !type_eq(before.items[was].type, now.items[is].type)) return false;
    }
    return true;
}

/* A look-up can only show that the check passes. Repeated keys are counted over the whole table. */
static bool judge_unique(Trial *t, const Check *check, Err *err) {
    Step *step = t->step;
    KeyProofs *keys = has_versions(step, t->subject->schema) ? NULL : t->subject->keys;
    const char *key = sql_fmt(step->arena, "%C", check->columns).text;
    bool may_repeat = true;
    if (keys && strs_has(keys->were_unique, key) && keeps_types(t, check->columns))
        TRY(lookup_repeats_key(step, t->subject->table, keys->fresh, check->columns, &may_repeat,
                               err));
    if (may_repeat) {
        TRY(bind_subject(t, err));
        Failing failing = repeated_keys(step, check, t->name);
        TRY(judge_query(t, check, failing.rows, failing.measure, err));
    } else {
        count_rows(step, check, 0, t->rows, NULL, NULL);
    }
    if (keys && !result_for(step, check)->failing_rows) PUSH(step->arena, &keys->are_unique, key);
    return true;
}

Sql judge_breach_query(const Step *step, const Check *check, Schema rows) {
    if (check->on_fail == ON_FAIL_WARN || check->kind == CHECK_COLUMNS ||
        check->kind == CHECK_FRESH)
        return (Sql){0};
    if (check->kind == CHECK_NOT_EMPTY || check->kind == CHECK_ROW_COUNT)
        return step_sql(step, "SELECT 1 FROM this HAVING count(*) NOT BETWEEN %D AND %D",
                        check->kind == CHECK_NOT_EMPTY ? 1 : check->min_rows,
                        check->kind == CHECK_NOT_EMPTY || check->max_rows < 0 ? INT64_MAX
                                                                              : check->max_rows);
    Failing failing = {step_check_sql(step, check), "count(*)"};
    if (check->kind == CHECK_UNIQUE)
        failing = repeated_keys(step, check, (TableName){NULL, "this"});
    if (check_is_row_check(check))
        failing.rows = failing_rows(step, check, sql_trusted("this"), rows);
    const char *limit = str_fmt(
        step->arena,
        check->tolerate.percent ? "(SELECT count(*) FROM this) * %.17g / 100 + 1e-9" : "%.17g",
        check->tolerate.amount);
    return step_sql(step,
                    "SELECT 1 FROM (SELECT %S AS n FROM (%S\n) AS failing) AS found WHERE n > %S",
                    sql_trusted(failing.measure), failing.rows, sql_trusted(limit));
}

static bool judge_one(Trial *t, const Check *check, Err *err) {
    Step *step = t->step;
    if (check_is_row_check(check)) return judge_stored_rows(t, check, err);
    CheckResult *result = result_for(step, check);
    *result = (CheckResult){result->name, result->rule, .on_fail = result->on_fail,
                            .tolerate = result->tolerate};
    switch (check->kind) {
    case CHECK_NOT_EMPTY:
        return count_subject(t, err) &&
               conclude(step, check, t->rows ? NULL : "the table is empty");
    case CHECK_COLUMNS: return judge_columns(t, check);
    case CHECK_ROW_COUNT: return judge_row_count(t, check, err);
    case CHECK_FRESH: return judge_fresh(t, check, err);
    case CHECK_UNIQUE: return judge_unique(t, check, err);
    default:
        return bind_subject(t, err) &&
               judge_query(t, check, step_check_sql(step, check), "count(*)", err);
    }
}

/* Whether the check names a column that the model had and `rows` lack. If so, tells the user. */
static bool cannot_judge(Step *step, StrList dropped, Schema rows, const Check *check) {
    EACH (column, dropped) {
        if (check->kind == CHECK_COLUMNS || schema_find(rows, *column) >= 0 ||
            !strs_has_nocase(check->named, *column))
            continue;
        step_note(step,
                  "check \"%s\" was not run on the stored rows, which lack a column that it reads",
                  check->name);
        return true;
    }
    return false;
}

void judge_excuse(Step *step, StrList dropped, Schema rows, RowRules rules) {
    RowRule *rule = rules.items;
    EACH (check, step->action->checks) {
        if (!check_is_row_check(check)) continue;
        if (cannot_judge(step, dropped, rows, check)) rule->passes = sql_trusted("true");
        rule++;
    }
}

Subject published_subject(const Step *step) {
    /* The last commit puts a bound on a time by a clock that was ahead. */
    int64_t changed_at = MIN(step->record->changed_at, step->table->committed_ms * 1000 + 999);
    return (Subject){&step->table->relation, step->table->relation.schema,
                     step->record->model.dropped, .changed_at = changed_at};
}

bool judge_subject(Step *step, const Subject *subject, JudgeScope scope, Err *err) {
    bool is_counted = subject->table && !has_versions(step, subject->schema);
    Trial t = {step, subject, .rows = is_counted ? files_rows(subject->table->files) : -1};
    EACH (check, step->action->checks) {
        if (scope == JUDGE_FRESHNESS ? check->kind != CHECK_FRESH
                                     : scope == JUDGE_TABLE_CHECKS && check_is_row_check(check))
            continue;
        if (!cannot_judge(step, subject->seen, subject->schema, check))
            TRY((step_translate_check(step, check, subject->schema, err) &&
                 judge_one(&t, check, err)) ||
                blame(step, check, err));
    }
    return true;
}

bool judge_failing_rows(Step *step, Sql query, Err *err) {
    Check check = {.kind = CHECK_SQL, .name = step->action->plain.name, .sql = query};
    int64_t count;
    TRY(step_count(step, step_sql(step, "SELECT count(*) FROM (%S\n) AS failing", query), &count,
                   err));
    conclude(step, &check,
             count
                 ? str_fmt(step->arena, "the query gives %s", str_plural(step->arena, count, "row"))
                 : NULL);
    CheckResult *result = result_for(step, &check);
    result->rule = "the query gives no rows";
    result->failing_rows = count;
    TRY(!count || take_sample(step, query, &result->sample, err));
    json_keep(step->keep, json_incref(result->sample));
    return true;
}

bool judge_verdict(Step *step, Verdict *out, Err *err) {
    StrList failed = {0};
    *out = VERDICT_PASSED;
    EACH (result, step->report->checks) {
        *out = MAX(*out, result->verdict);
        if (result->verdict == VERDICT_FAILED)
            PUSH(step->arena, &failed, str_fmt(step->arena, "\"%s\"", result->name));
        step_log(step, "check %s %s: %s", result->name, verdict_name(result->verdict),
                 result->finding ? result->finding
                                 : str_plural(step->arena, result->failing_rows, "failing row"));
    }
    return !failed.len || fail(err, ERR_CHECK, "check%s %s failed", failed.len > 1 ? "s" : "",
                               strs_join(step->arena, failed, ", "));
}
