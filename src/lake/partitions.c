#include "lake/partitions.h"

#include "base/calendar.h"
#include "db/partition_value.h"

#include <inttypes.h>
#include <stdlib.h>

/* "-012.50" and "-1.25E1" are both "-125e-1". */
static const char *exact_number(Arena *a, const char *text) {
    const char *start = text + strspn(text, "+-"), *end = start + strcspn(start, "eE");
    const char *point = memchr(start, '.', (size_t)(end - start));
    int64_t exponent = (*end ? strtoll(end + 1, NULL, 10) : 0) - (point ? end - point - 1 : 0);
    char *digits = str_replace(a, str_slice(a, start, (size_t)(end - start)), ".", "");
    digits += strspn(digits, "0");
    size_t len = strlen(digits);
    for (; len && digits[len - 1] == '0'; len--) exponent++;
    return len ? str_fmt(a, "%s%.*se%" PRId64, *text == '-' ? "-" : "", (int)len, digits, exponent)
               : "0";
}

static const char *value_key(Arena *a, const Type *type, const char *text) {
    int64_t micros;
    if (type_is_exact(type)) return exact_number(a, text);
    switch (type->kind) {
    case TYPE_BOOL: return str_lower(a, text);
    case TYPE_FLOAT: return str_fmt(a, "%a", (double)strtof(text, NULL) + 0.0);
    case TYPE_DOUBLE: return str_fmt(a, "%a", strtod(text, NULL) + 0.0);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return calendar_parse(text, &micros) ? str_fmt(a, "%" PRId64, micros) : text;
    case TYPE_BLOB: return partition_text(a, type, text).data;
    default: return text;
    }
}

const char *partition_key(Arena *a, Schema columns, const char **tuple) {
    Buf key = {.arena = a};
    for (size_t i = 0; i < columns.len; i++) {
        if (tuple[i]) json_quote(&key, bytes_of(value_key(a, columns.items[i].type, tuple[i])));
        buf_char(&key, ',');
    }
    return buf_text(&key);
}

Schema partition_columns(Arena *a, const Relation *relation) {
    Schema columns = {0};
    EACH (name, relation->partition_by)
        PUSH(a, &columns, relation->schema.items[schema_find(relation->schema, *name)]);
    return columns;
}

void partitions_add(Arena *a, Partitions *p, const char **tuple) {
    const char *key = partition_key(a, p->columns, tuple);
    if (map_get(&p->seen, key)) return;
    map_put(a, &p->seen, key, key);
    PUSH(a, &p->tuples, tuple);
}

void partitions_add_files(Arena *a, Partitions *p, DataFiles files) {
    EACH (file, files) partitions_add(a, p, file->partition);
}

DataFiles partitions_select(Arena *a, const Partitions *p, DataFiles files) {
    DataFiles chosen = {0};
    EACH (file, files)
        if (map_get(&p->seen, partition_key(a, p->columns, file->partition)))
            PUSH(a, &chosen, *file);
    return chosen;
}

static Sql value_of(Arena *a, Dialect dialect, const Type *type, const char *text) {
    return sql_for(dialect, a, "CAST(%S AS %T)", partition_literal(a, dialect, type, text), type);
}

/* True if the column has a value that it has in one of the partitions. Counts those values. */
static Sql column_condition(Arena *a, Dialect dialect, const Partitions *p, size_t index,
                            size_t *count) {
    Field *column = &p->columns.items[index];
    Partitions values = {{column, 1}};
    EACH (tuple, p->tuples) partitions_add(a, &values, *tuple + index);
    *count = values.tuples.len;
    SqlList listed = {0}, options = {0};
    EACH (value, values.tuples) {
        if (**value)
            PUSH(a, &listed, value_of(a, dialect, column->type, **value));
        else
            PUSH(a, &options, sql_for(dialect, a, "%I IS NULL", column->name));
    }
    if (listed.len)
        PUSH(a, &options,
             sql_for(dialect, a, "%I IN (%S)", column->name, sql_join(a, listed, ", ")));
    return sql_fmt(a, "(%S)", sql_join(a, options, " OR "));
}

static Sql tuple_condition(Arena *a, Dialect dialect, const Partitions *p) {
    SqlList rows = {0}, equal = {0};
    StrList aliases = {0};
    EACH (tuple, p->tuples) {
        SqlList values = {0};
        for (size_t i = 0; i < p->columns.len; i++)
            PUSH(a, &values, value_of(a, dialect, p->columns.items[i].type, (*tuple)[i]));
        PUSH(a, &rows, sql_fmt(a, "(%S)", sql_join(a, values, ", ")));
    }
    EACH (column, p->columns) {
        const char *alias = str_fmt(a, "_tarn_value_%zu", aliases.len);
        PUSH(a, &aliases, alias);
        PUSH(a, &equal, sql_for(dialect, a, "%I IS NOT DISTINCT FROM %I", alias, column->name));
    }
    return sql_for(dialect, a,
                   "EXISTS (SELECT 1 FROM (VALUES %S) AS _tarn_partitions (%C) WHERE %S)",
                   sql_join(a, rows, ", "), aliases, sql_join(a, equal, " AND "));
}

/* A list for each column lets the engine skip files, and a join then picks the combinations, unless
 * all are wanted. One OR for each partition would take DuckDB the square of their number to plan.
 */
Sql partitions_condition(Arena *a, Dialect dialect, const Partitions *p) {
    if (!p->tuples.len) return sql_trusted("false");
    SqlList terms = {0};
    size_t combinations = 1;
    for (size_t i = 0, count; i < p->columns.len; i++) {
        PUSH(a, &terms, column_condition(a, dialect, p, i, &count));
        combinations = MIN(combinations * count, p->tuples.len + 1);
    }
    if (combinations > p->tuples.len) PUSH(a, &terms, tuple_condition(a, dialect, p));
    return sql_fmt(a, "(%S)", sql_join(a, terms, " AND "));
}
