/* One join of the two sides gives the counts and the examples. Our row is `now` in it, and theirs
 * `was`. Each has a `tag`, which is null only where the other has found no partner. */
#include "tools/diff/differ.h"

#include <stdlib.h>

enum { COUNT_ADDED, COUNT_REMOVED, COUNT_CHANGED, FIRST_COLUMN_COUNT };

typedef struct {
    Places columns;     /* to compare, besides the key */
    int64_t sparseness; /* examples of changes come from one row in so many */
    bool is_full;       /* it also gives the added and removed rows, and so needs all the columns */
    const Sql *tags;    /* of each side: rows pair only if these are equal; may be NULL */
} Join;

static int by_most_rows(const void *x, const void *y) {
    const ColumnCount *p = x, *q = y;
    return p->rows != q->rows ? (p->rows < q->rows) - (p->rows > q->rows)
                              : strcmp(p->name, q->name);
}

/* The key and the join's columns. */
static Places shown_columns(const Differ *d, const Join *join) {
    Places shown = {0};
    for (size_t i = 0; i < d->out->key.len; i++) PUSH(d->arena, &shown, i);
    EACH (place, join->columns) PUSH(d->arena, &shown, *place);
    return shown;
}

/* Adds the side's columns to a select list, and gives their names there. */
static StrList select_side(Arena *a, const char *side, Places columns, SqlList *values) {
    StrList names = {0};
    EACH (place, columns) {
        const char *name = str_fmt(a, "%s%zu", side, *place);
        PUSH(a, values, sql_fmt(a, "%I.%I AS %I", side, column_alias(a, *place), name));
        PUSH(a, &names, name);
    }
    return names;
}

static Sql joined_sides(const Differ *d, const Join *join) {
    Arena *a = d->arena;
    SqlList equal = {0};
    Sql zero = sql_trusted("0");
    StrList key = column_aliases(a, d->out->key.len);
    EACH (column, key)
        PUSH(a, &equal, sql_fmt(a, "now.%I IS NOT DISTINCT FROM was.%I", *column, *column));
    if (join->tags) PUSH(a, &equal, sql_trusted("now.tag = was.tag"));
    return sql_fmt(
        a, "(SELECT *, %S AS tag FROM %I) AS now %S (SELECT *, %S AS tag FROM %I) AS was ON %S",
        join->tags ? join->tags[OURS] : zero, d->names[OURS],
        sql_trusted(join->is_full ? "FULL JOIN" : "JOIN"), join->tags ? join->tags[THEIRS] : zero,
        d->names[THEIRS], sql_join(a, equal, " AND "));
}

/* Makes the one row of `outcome`: the examples as three lists, and then the counts. The inner query
 * has a flag for each column, so that no two values are compared twice. */
static bool join_sides(Differ *d, const Join *join, Err *err) {
    Arena *a = d->arena;
    SqlList values = {0}, flags = {0}, counts = {0};
    Places shown = shown_columns(d, join);
    StrList now = select_side(a, "now", shown, &values),
            was = select_side(a, "was", shown, &values);
    EACH (place, join->columns) {
        const char *column = column_alias(a, *place), *flag = str_fmt(a, "differs%zu", *place);
        PUSH(a, &values,
             sql_fmt(a, "now.tag = was.tag AND now.%I IS DISTINCT FROM was.%I AS %I", column,
                     column, flag));
        PUSH(a, &flags, sql_fmt(a, "%I", flag));
        PUSH(a, &counts, sql_fmt(a, "count_if(%I)", flag));
    }
    int64_t most = MAX(d->options.examples, 1);
    return conn_execute(
        d->conn,
        sql_fmt(
            a,
            "CREATE TEMP TABLE outcome AS SELECT "
            "min(struct_pack(%C), %D) FILTER (is_added) AS added, "
            "min(struct_pack(%C), %D) FILTER (is_removed) AS removed, "
            "min(struct_pack(%C, %C), %D) FILTER (hash(%C) %% %D = 0 AND is_changed) AS changed, "
            "count_if(is_added), count_if(is_removed), count_if(is_changed), %S "
            "FROM (SELECT *, %S AS is_changed FROM (SELECT was.tag IS NULL AS is_added, "
            "now.tag IS NULL AS is_removed, %S FROM %S))",
            now, most, was, most, now, was, most, (StrList){now.items, d->out->key.len},
            join->sparseness, sql_join(a, counts, ", "), sql_join(a, flags, " OR "),
            sql_join(a, values, ", "), joined_sides(d, join)),
        err);
}

static bool take_examples(Differ *d, Sql select, int64_t count, Rows *out, Err *err) {
    *out = (Rows){0};
    TRY(!count || !d->options.examples || conn_rows(d->conn, d->keep, select, out, err));
    out->schema = d->compared;
    return true;
}

static Sql listed_in(const Differ *d, const char *list) {
    return sql_fmt(d->arena, "SELECT unnest(%I, recursive := true) FROM outcome", list);
}

static bool take_changes(Differ *d, Places columns, const Rows *counts, Err *err) {
    RowsDiff *out = d->out;
    size_t keys = out->key.len, width = keys + columns.len;
    Rows changed;
    out->changed = rows_int(counts, 0, COUNT_CHANGED);
    for (size_t i = 0; i < columns.len; i++) {
        ColumnCount count = {d->compared.items[columns.items[i]].name,
                             rows_int(counts, 0, FIRST_COLUMN_COUNT + i)};
        if (count.rows) PUSH(d->keep, &out->columns, count);
    }
    if (out->columns.len)
        qsort(out->columns.items, out->columns.len, sizeof(ColumnCount), by_most_rows);
    TRY(take_examples(d, listed_in(d, "changed"), out->changed, &changed, err));
    EACH (row, changed.rows)
        for (size_t i = keys; i < width; i++)
            if (!str_eq((*row)[i], (*row)[width + i]))
                PUSH(d->keep, &out->changed_examples,
                     (ChangedValue){*row, d->compared.items[columns.items[i - keys]],
                                    (*row)[width + i], (*row)[i]});
    return true;
}

static bool count_joined(Differ *d, const Join *join, Err *err) {
    RowsDiff *out = d->out;
    Rows counts;
    TRY(join_sides(d, join, err) &&
        conn_rows(d->conn, d->arena,
                  sql_trusted("SELECT * EXCLUDE (added, removed, changed) FROM outcome"), &counts,
                  err) &&
        take_changes(d, join->columns, &counts, err));
    if (!join->is_full) return true;
    out->added = rows_int(&counts, 0, COUNT_ADDED);
    out->removed = rows_int(&counts, 0, COUNT_REMOVED);
    return take_examples(d, listed_in(d, "added"), out->added, &out->added_examples, err) &&
           take_examples(d, listed_in(d, "removed"), out->removed, &out->removed_examples, err);
}

bool count_changes(Differ *d, Places columns, int64_t sparseness, Err *err) {
    return count_joined(d, &(Join){columns, sparseness}, err);
}

/* The rows of a key that repeats get a tag of their side's own, and so find no partner. */
bool count_by_key(Differ *d, Err *err) {
    Arena *a = d->arena;
    StrList key = column_aliases(a, d->out->key.len);
    Rows unpaired;
    TRY(conn_execute(
        d->conn,
        sql_fmt(a,
                "CREATE TEMP TABLE repeated AS SELECT struct_pack(%C) AS k, count(*) AS size FROM "
                "(SELECT %C, 0 AS side FROM %I UNION ALL SELECT %C, 1 FROM %I) GROUP BY %C "
                "HAVING size > 2 AND min(side) < max(side)",
                key, key, d->names[OURS], key, d->names[THEIRS], key),
        err));
    TRY(conn_rows(d->conn, a, sql_trusted("SELECT sum(size) FROM repeated"), &unpaired, err));
    d->out->unpaired = rows_int(&unpaired, 0, 0);
    Sql tags[SIDES];
    for (size_t side = 0; side < SIDES; side++)
        tags[side] = sql_fmt(a, "if(struct_pack(%C) IN (SELECT k FROM repeated), %D, 0)", key,
                             (int64_t)side + 1);
    Join join = {.sparseness = 1, .is_full = true, .tags = d->out->unpaired ? tags : NULL};
    for (size_t i = key.len; i < d->compared.len; i++) PUSH(a, &join.columns, i);
    return count_joined(d, &join, err);
}

bool count_unpaired(Differ *d, Err *err) {
    RowsDiff *out = d->out;
    Rows *const examples[] = {[OURS] = &out->added_examples, [THEIRS] = &out->removed_examples};
    out->added = d->rows[OURS];
    out->removed = d->rows[THEIRS];
    for (size_t side = 0; d->compared.len && side < SIDES; side++)
        TRY(take_examples(
            d,
            sql_fmt(d->arena, "FROM %I ORDER BY ALL LIMIT %D", d->names[side], d->options.examples),
            d->rows[side], examples[side], err));
    return true;
}
