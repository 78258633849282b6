#include "pipeline/feeds_apart.h"

#include "db/prune.h"
#include "engine/duckdb_engine.h"

static Partitions partitions_given(const Feeds *feeds, const Change *c) {
    Partitions given = feeds_partitions(c->step->arena, feeds);
    if (!c->replaces || !given.columns.len) return given;
    EACH (state, feeds->all) {
        const Relation *upstream = &state->upstream->entry.table->relation;
        partitions_add(c->step->arena, &given, upstream, upstream->files);
    }
    return given;
}

static bool require_columns(const Partitions *given, Schema schema, Err *err) {
    EACH (column, given->columns)
        if (schema_find(schema, column->name) < 0)
            return fail(err, ERR_INPUT, "changedPartitions() needs the model to keep column \"%s\"",
                        column->name);
    return true;
}

/* A file for each partition. With only one, no filter would be needed to choose it, so `tuple` also
 * gets a neighbour for each of its columns. */
static DataFiles make_up_files(Arena *a, const Partitions *given, const char **tuple) {
    DataFiles files = {0};
    size_t width = given->columns.len;
    EACH (each, given->tuples) PUSH(a, &files, (DataFile){"", .rows = 1, .partition = *each});
    for (size_t i = 0; i < width; i++) {
        const char **neighbour = (const char **)arena_copy(a, (void *)tuple, width * sizeof *tuple);
        neighbour[i] = NULL;
        PUSH(a, &files, (DataFile){"", .rows = 1, .partition = neighbour});
    }
    return files;
}

typedef enum { NEEDS_NOTHING, NEEDS_ITS_OWN, NEEDS_OTHERS } Needs;

/* What the query would read if it were asked only for the rows of one partition. DuckDB pushes that
 * filter down to a scan only where doing so cannot change the result. */
static bool find_needs(Step *step, const Feeds *feeds, const Partitions *given, const char **tuple,
                       Sql select, Needs *out, Err *err) {
    Arena *a = step->arena;
    Partitions one = {given->columns};
    partitions_add_tuple(a, &one, tuple);
    Sql asked = step_sql(step, "FROM (%S\n) WHERE %S", select, partitions_condition(step, &one));
    LIST(PruneTarget) targets = {0};
    EACH (state, feeds->all) {
        Relation *made_up = arena_copy(a, &state->upstream->entry.table->relation, sizeof *made_up);
        made_up->files = make_up_files(a, given, tuple);
        PUSH(a, &targets, (PruneTarget){{NULL, state->feed->alias}, made_up});
    }
    Conn *conn;
    TRY(duckdb_session_prepare(step->session, asked, &conn, err));
    bool is_planned = prune_relations(conn, a, asked, targets.items, targets.len);
    *out = is_planned ? NEEDS_NOTHING : NEEDS_OTHERS;
    EACH (target, targets)
        EACH (file, target->files)
            *out = MAX(*out, file->partition == tuple ? NEEDS_ITS_OWN : NEEDS_OTHERS);
    return true;
}

static bool has_null(const char **tuple, size_t width) {
    while (width && tuple[width - 1]) width--;
    return width > 0;
}

bool feeds_look_apart(const Feeds *feeds, Change *c, const Shape *rows, bool *out, Err *err) {
    enum { MOST_TRIES = 8 }; /* since the query may filter some partitions out */
    Step *step = c->step;
    Partitions given = partitions_given(feeds, c);
    TRY(require_columns(&given, rows->schema, err));
    *out = !given.columns.len || step->action->engine != DIALECT_DUCKDB;
    if (*out) return true;
    Needs needs = NEEDS_NOTHING;
    size_t count = given.tuples.len, stride = count / MOST_TRIES + 1;
    for (size_t back = 0; back < count && needs == NEEDS_NOTHING; back += stride) {
        const char **tuple = given.tuples.items[count - 1 - back];
        if (has_null(tuple, given.columns.len)) continue;
        TRY(find_needs(step, feeds, &given, tuple, rows->select, &needs, err));
        TRY(feeds_bind(feeds, c, err));
    }
    *out = needs == NEEDS_ITS_OWN;
    return true;
}

static bool count_outside(Step *step, Sql from, const Partitions *p, int64_t *out, Err *err) {
    return step_count(step,
                      step_sql(step, "SELECT count(*) FROM %S WHERE (%S) IS NOT TRUE", from,
                               partitions_condition(step, p)),
                      out, err);
}

/* Those of `given` under whose values `made` has no row. */
static bool find_barren(Step *step, const Feeds *feeds, const Partitions *given, TableName made,
                        Partitions *out, Err *err) {
    Arena *a = step->arena;
    StrList columns = schema_names(a, given->columns);
    SqlList same = {0};
    EACH (column, columns)
        PUSH(a, &same, step_sql(step, "given.%I IS NOT DISTINCT FROM made.%I", *column, *column));
    *out = (Partitions){given->columns};
    EACH (state, feeds->all) {
        Relation upstream = state->upstream->entry.table->relation;
        upstream.files = feed_files_in(a, state, given);
        TableName name;
        Rows found;
        TRY(step_bind(step, &upstream, true, &name, err));
        TRY(step_rows(step,
                      step_sql(step,
                               "SELECT %I FROM (SELECT DISTINCT %I, %C FROM %N) AS given "
                               "ANTI JOIN (SELECT DISTINCT %C FROM %N) AS made ON %S",
                               FILE_INDEX_COLUMN, FILE_INDEX_COLUMN, columns, name, columns, made,
                               sql_join(a, same, " AND ")),
                      &found, err));
        for (size_t i = 0; i < found.rows.len; i++)
            partitions_add_tuple(a, out, upstream.files.items[rows_int(&found, i, 0)].partition);
    }
    return true;
}

/* The rows that `select` puts outside `judged` when it is fed only `fed`. */
static bool count_escapes(Step *step, const Feeds *feeds, const Partitions *fed, Sql select,
                          const Partitions *judged, int64_t *out, Err *err) {
    EACH (state, feeds->all)
        TRY(feed_bind_files(step, state, feed_files_in(step->arena, state, fed), err));
    return count_outside(step, step_sql(step, "(%S\n) AS model", select), judged, out, err);
}

/* A partition that gave no rows under its own values was either filtered out or folded into
 * another, as by trim() or date_trunc(). Feeding the query those alone tells which. */
static bool count_folded(const Feeds *feeds, Change *c, const Partitions *given, Sql select,
                         TableName made, int64_t *out, Err *err) {
    Step *step = c->step;
    Partitions barren;
    int64_t regardless = 0;
    TRY(find_barren(step, feeds, given, made, &barren, err));
    if (!barren.tuples.len) return true;
    TRY(count_escapes(step, feeds, &barren, select, &barren, out, err));
    /* A pre-operation may have copied the feed, and its rows come whatever is bound. */
    TRY(!*out || count_escapes(step, feeds, &(Partitions){given->columns}, select, &barren,
                               &regardless, err));
    *out = MAX(*out - regardless, 0);
    return feeds_bind(feeds, c, err);
}

bool feeds_refuse_strays(const Feeds *feeds, Change *c, const Shape *rows, const Relation *added,
                         Err *err) {
    Step *step = c->step;
    Arena *a = step->arena;
    Partitions given = partitions_given(feeds, c);
    if (!given.columns.len) return true;
    TRY(require_columns(&given, added->schema, err));
    TableName made;
    int64_t strays;
    TRY(step_bind(step, added, false, &made, err));
    TRY(count_outside(step, step_sql(step, "%N", made), &given, &strays, err));
    TRY(strays || given.tuples.len < 2 ||
        count_folded(feeds, c, &given, rows->select, made, &strays, err));
    if (!strays) return true;
    err_set(err, ERR_INPUT, "the query puts %s outside the partitions that they came from",
            str_plural(a, strays, "row"));
    err_hint(err,
             "changedPartitions() needs %s left as upstream has it, also by trimStrings. Mend the "
             "values upstream, or make this a table that reads with ref().",
             strs_join(a, schema_names(a, given.columns), ", "));
    return false;
}
