#include "os/secret.h"
#include "project/definition.h"
#include "project/loader.h"

#include <stdlib.h>

/* Indexed by CheckKind and OnFail. */
static const char *const KINDS[] = {"expect",   "notNull", "accepted", "references",
                                    "notEmpty", "columns", "unique",   "rowCount",
                                    "fresh",    "sql",     NULL};
static const char *const ON_FAIL[] = {"block", "quarantine", "warn", NULL};

static const Allowance NO_LIMIT = {100, true}, DEFAULT_LIMIT = {5, true, .has_floor = true};

static const YamlKey ACCEPTED_KEYS[] = {
    {"column", KEY_TEXT, "the column", .required = true},
    {"values", KEY_TEXTS, "the values that it may hold, besides null", .required = true},
    {0},
};

static const YamlKey REFERENCES_KEYS[] = {
    {"column", KEY_TEXTS, "the column, or several", .required = true},
    {"table", KEY_TEXT, "the other table, as NAME or SCHEMA.NAME", .required = true},
    {"to", KEY_TEXTS, "the columns there (default: the same names)"},
    {0},
};

static const YamlKey ROW_COUNT_KEYS[] = {
    {"min", KEY_COUNT, "the fewest rows"},
    {"max", KEY_COUNT, "the most rows"},
    {"maxDrop", KEY_TEXT, "the most rows to lose in one commit: a count or a percentage"},
    {0},
};

static const YamlKey FRESH_KEYS[] = {
    {"column", KEY_TEXT, "a date or time column (default: the last change of rows)"},
    {"within", KEY_DURATION, "the greatest age, such as 36h", .required = true},
    {0},
};

const YamlKey CHECK_KEYS[] = {
    {"name", KEY_TEXT, "what reports call the check"},
    {"onFail", KEY_CHOICE, "what a failure does (default: block)", ON_FAIL},
    {"tolerate", KEY_TEXT, "how many rows may fail: a count or a percentage"},
    {"expect", KEY_TEXT, "an SQL condition that must be true of each row"},
    {"notNull", KEY_TEXTS, "columns that must have a value"},
    {"accepted", KEY_OBJECT, "the values that a column may hold", .keys = ACCEPTED_KEYS},
    {"references", KEY_OBJECT, "values that another table must hold", .keys = REFERENCES_KEYS},
    {"notEmpty", KEY_BOOL, "the table must have a row"},
    {"columns", KEY_TEXTS, "columns that the table must have"},
    {"unique", KEY_TEXTS, "columns that together identify a row"},
    {"rowCount", KEY_OBJECT, "bounds on the number of rows", .keys = ROW_COUNT_KEYS},
    {"fresh", KEY_OBJECT, "how recent the table must be", .keys = FRESH_KEYS},
    {"sql", KEY_TEXT, "a SELECT of the failing rows, in which the table is \"this\""},
    {0},
};

bool allowance_parse(const char *text, Allowance *out) {
    size_t digits = strspn(text, "0123456789.");
    char *end;
    *out = (Allowance){strtod(text, &end), str_ends(text, "%")};
    if (!digits || end != text + digits) return false;
    if (out->percent) return end[strspn(end, " ") + 1] == 0 && out->amount <= 100;
    return !*end && !strchr(text, '.') && out->amount < 1e18;
}

json_t *allowance_to_json(Allowance allowance) {
    if (allowance.percent) return json_sprintf("%.10g%%", allowance.amount);
    return json_integer((json_int_t)allowance.amount);
}

static bool read_allowance(const Yaml *map, const char *key, Allowance *out, Err *err) {
    const Yaml *node = yaml_get(map, key);
    if (!node || allowance_parse(node->text, out)) return true;
    return yaml_fail(node, err,
                     "\"%s\" must be a number of rows or a percentage such as 5%%, not \"%s\"", key,
                     node->text);
}

void check_define(Arena *a, Check *c) {
    json_t *parts = json_pack(
        "[osso ooo ooo IIoI]", json_from_text(c->name), KINDS[c->kind], ON_FAIL[c->on_fail],
        allowance_to_json(c->tolerate), json_from_text(c->sql.text), json_from_texts(c->columns),
        json_from_texts(c->values), json_from_text(c->table.schema), json_from_text(c->table.name),
        json_from_texts(c->table_columns), (json_int_t)c->min_rows, (json_int_t)c->max_rows,
        allowance_to_json(c->max_drop), (json_int_t)c->within_ms);
    c->definition = definition_text(a, json_keep(a, parts));
}

static bool has_name(Checks checks, const char *name) {
    EACH (check, checks)
        if (str_eq_nocase(check->name, name)) return true;
    return false;
}

/* A short condition names itself. */
static const char *default_name(Arena *a, const Check *c) {
    enum { LONGEST = 60 };
    const char *sql = c->kind == CHECK_EXPECT ? str_trim(a, c->sql.text) : NULL;
    if (sql && strlen(sql) <= LONGEST && !strchr(sql, '\n')) return secret_redact(a, sql);
    if (!c->columns.len || c->kind == CHECK_COLUMNS) return KINDS[c->kind];
    return str_fmt(a, "%s(%s)", KINDS[c->kind], strs_join(a, c->columns, ", "));
}

void checks_add(Arena *a, Checks *checks, Check check) {
    const char *stem = check.name ? check.name : default_name(a, &check);
    check.name = stem;
    for (int n = 2; has_name(*checks, check.name); n++) check.name = str_fmt(a, "%s_%d", stem, n);
    check_define(a, &check);
    PUSH(a, checks, check);
}

static bool read_kind(Arena *a, const Yaml *item, Check *c, Err *err) {
    const char *found = NULL;
    StrList all = {0};
    for (int kind = 0; KINDS[kind]; kind++) {
        PUSH(a, &all, KINDS[kind]);
        if (!yaml_get(item, KINDS[kind])) continue;
        if (found) {
            err_set(err, ERR_USAGE, "one check has both \"%s\" and \"%s\"", found, KINDS[kind]);
            err_hint(err, "Make each an item of its own in the list.");
            return err_at(err, item->file, item->line);
        }
        found = KINDS[kind];
        c->kind = (CheckKind)kind;
    }
    if (found) return true;
    err_set(err, ERR_USAGE, "the check does not say what to check");
    err_hint(err, "Give it one of %s.", strs_join(a, all, ", "));
    return err_at(err, item->file, item->line);
}

static bool read_references(Arena *a, const Yaml *body, Check *c, Err *err) {
    const char *table = yaml_text(body, "table", ""), *dot = strchr(table, '.');
    c->table = dot ? (TableName){str_slice(a, table, (size_t)(dot - table)), dot + 1}
                   : (TableName){NULL, table};
    c->table_columns = yaml_get(body, "to") ? yaml_texts(a, body, "to") : c->columns;
    return c->table_columns.len == c->columns.len ||
           yaml_fail(body, err, "\"column\" and \"to\" must name as many columns as each other");
}

static bool read_row_count(const Yaml *body, Check *c, Err *err) {
    c->min_rows = yaml_count(body, "min", -1);
    c->max_rows = yaml_count(body, "max", -1);
    if (c->min_rows < 0 && c->max_rows < 0 && !yaml_get(body, "maxDrop"))
        return yaml_fail(body, err, "\"rowCount\" needs \"min\", \"max\" or \"maxDrop\"");
    if (c->max_rows >= 0 && c->min_rows > c->max_rows)
        return yaml_fail(body, err, "\"min\" is above \"max\"");
    return read_allowance(body, "maxDrop", &c->max_drop, err);
}

static bool read_body(Arena *a, const Yaml *item, Check *c, Err *err) {
    const char *key = KINDS[c->kind];
    const Yaml *body = yaml_get(item, key);
    c->columns = yaml_texts(a, body, "column");
    switch (c->kind) {
    case CHECK_EXPECT:
    case CHECK_SQL: {
        char *sql = str_trim(a, body->text);
        if (str_ends(sql, ";")) sql[strlen(sql) - 1] = 0;
        c->sql = sql_trusted(sql);
        return *sql || yaml_fail(body, err, "\"%s\" is empty", key);
    }
    case CHECK_NOT_EMPTY:
        return yaml_bool(item, key, true) || yaml_fail(body, err, "\"notEmpty\" cannot be false");
    case CHECK_ROW_COUNT: return read_row_count(body, c, err);
    case CHECK_FRESH: c->within_ms = yaml_millis(body, "within", 0); return true;
    case CHECK_ACCEPTED:
        c->values = yaml_texts(a, body, "values");
        return c->values.len || yaml_fail(body, err, "\"values\" is empty");
    case CHECK_REFERENCES: TRY(read_references(a, body, c, err)); break;
    default: c->columns = yaml_texts(a, item, key);
    }
    return c->columns.len || yaml_fail(body, err, "\"%s\" names no column", key);
}

static bool read_outcome(const Yaml *item, bool stream, Check *c, Err *err) {
    bool stream_rows = stream && check_is_row_check(c);
    c->on_fail = (OnFail)yaml_choice(item, "onFail", ON_FAIL,
                                     stream_rows ? ON_FAIL_QUARANTINE : ON_FAIL_BLOCK);
    if (c->on_fail == ON_FAIL_QUARANTINE && !check_is_row_check(c)) {
        err_set(err, ERR_USAGE,
                "check \"%s\" applies to the whole table, so it cannot quarantine rows",
                KINDS[c->kind]);
        err_hint(err, "Set \"onFail\" to block or warn.");
        return err_at(err, item->file, yaml_get(item, "onFail")->line);
    }
    if (c->on_fail == ON_FAIL_QUARANTINE) c->tolerate = stream ? NO_LIMIT : DEFAULT_LIMIT;
    return read_allowance(item, "tolerate", &c->tolerate, err);
}

static bool read_check(Arena *a, const Yaml *item, bool stream, Check *c, Err *err) {
    *c = (Check){.kind = CHECK_NOT_EMPTY,
                 .min_rows = -1,
                 .max_rows = -1,
                 .max_drop = NO_LIMIT,
                 .file = item->file,
                 .line = item->line};
    if (item->kind == YAML_SCALAR && str_eq(item->text, "notEmpty")) return true;
    if (item->kind != YAML_MAP) {
        err_set(err, ERR_USAGE, "\"%s\" is not a check", item->text ? item->text : "[...]");
        err_hint(err, "Write notEmpty, or a map such as {expect: \"amount >= 0\"}.");
        return err_at(err, item->file, item->line);
    }
    TRY(yaml_check(item, CHECK_KEYS, err));
    c->name = yaml_text(item, "name", NULL);
    return read_kind(a, item, c, err) && read_body(a, item, c, err) &&
           read_outcome(item, stream, c, err);
}

bool checks_parse(Arena *a, const Yaml *list, bool stream, Checks *out, Err *err) {
    *out = (Checks){0};
    if (!list) return true;
    if (list->kind != YAML_LIST) return yaml_fail(list, err, "\"checks\" must be a list");
    EACH (item, list->children) {
        Check check;
        TRY(read_check(a, item, stream, &check, err));
        if (check.name && has_name(*out, check.name))
            return yaml_fail(item, err, "two checks are named \"%s\"", check.name);
        checks_add(a, out, check);
    }
    return true;
}
