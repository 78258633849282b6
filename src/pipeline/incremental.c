/* Incrementals: append, merge on a key, or replace partitions. */
#include "pipeline/builders.h"

#include "ingest/drift.h"
#include "pipeline/feeds.h"

static bool refuse_columns(const char *what, Arena *a, StrList names, Err *err) {
    err_set(err, ERR_INPUT, "the query %s: %s", what, strs_join(a, names, ", "));
    err_hint(
        err,
        "Set onSchemaChange to EXTEND to add columns, or SYNCHRONIZE to drop them too; or use --full-refresh.");
    return false;
}

/* Follows onSchemaChange, which goes by names alone. */
static bool settle_columns(Change *c, Schema incoming, Err *err) {
    Step *step = c->step;
    Arena *a = step->arena;
    OnSchemaChange policy = step->action->on_schema_change;
    Relation *table = &c->table.relation;
    StrList lost = {0}, gained = {0};
    Schema next = {0};
    SqlList values = {0};
    EACH (field, table->schema) {
        if (schema_find(incoming, field->name) < 0) {
            PUSH(a, &lost, field->name);
            continue;
        }
        PUSH(a, &next, *field);
        PUSH(a, &values, step_sql(step, "%I", field->name));
    }
    if (lost.len && policy != DRIFT_SYNCHRONIZE)
        return refuse_columns("lacks columns of the table", a, lost, err);
    EACH (name, lost)
        if (strs_has_nocase(step->action->incremental.unique_key, *name) ||
            strs_has_nocase(table->partition_by, *name))
            return fail(err, ERR_INPUT,
                        "column \"%s\" is a key or a partition, so it cannot be dropped", *name);
    if (lost.len) {
        /* Rewritten, or the old values would come back with a column of the same name. */
        TRY(change_rewrite(c, &c->table, next, table->partition_by, values, err));
        step_note(step, "dropped from the table: %s", strs_join(a, lost, ", "));
    }
    EACH (field, incoming) {
        if (schema_find(next, field->name) >= 0) continue;
        PUSH(a, &gained, field->name);
        if (policy != DRIFT_IGNORE) PUSH(a, &next, *field);
    }
    if (gained.len && policy == DRIFT_FAIL)
        return refuse_columns("has columns that the table lacks", a, gained, err);
    if (gained.len)
        step_note(step,
                  policy == DRIFT_IGNORE ? "left out, since onSchemaChange is IGNORE: %s"
                                         : "added to the table: %s",
                  strs_join(a, gained, ", "));
    table->schema = next;
    return true;
}

static bool assume_rows(void *context, size_t part, Sql condition, bool *found, Err *err) {
    (void)context, (void)part, (void)err;
    *found = str_ends(condition.text, "IS NOT NULL");
    return true;
}

/* A column keeps its type. New values of another type are converted only if that type holds them.
 */
static bool conform_rows(Change *c, Shape *rows, Err *err) {
    Step *step = c->step;
    Arena *a = step->arena;
    Schema wanted = {0};
    bool same = true;
    EACH (field, rows->schema) {
        Field stored = *field;
        EACH (column, c->table.relation.schema)
            if (str_eq_nocase(column->name, field->name)) stored = *column;
        PUSH(a, &wanted, stored);
        if (type_eq_stored(field->type, stored.type)) continue;
        same = false;
        Drift drift = {step->action->engine, .has_row = assume_rows};
        PUSH(a, &drift.parts, (DriftPart){"the table", {&stored, 1}});
        PUSH(a, &drift.parts, (DriftPart){"the query", {field, 1}});
        Schema both;
        TRY(drift_settle(a, &drift, &both, err));
        if (type_eq_stored(both.items[0].type, stored.type) && stored.type->kind != TYPE_TEXT)
            continue;
        err_set(err, ERR_INPUT, "column \"%s\" is %s in the table, but the query now gives %s",
                field->name, type_name(a, stored.type), type_name(a, field->type));
        err_hint(err, "Cast it in the query, or rebuild the table with --full-refresh.");
        return false;
    }
    if (!same)
        *rows = drift_shape(a, step->action->engine, &(DriftPart){"the query", rows->schema},
                            rows->select, wanted);
    return true;
}

static bool refuse_repeated_key(Step *step, TableName incoming, Err *err) {
    StrList key = step->action->incremental.unique_key;
    SqlList known = {0};
    EACH (column, key) PUSH(step->arena, &known, step_sql(step, "%I IS NOT NULL", *column));
    Rows repeated;
    TRY(step_rows(step,
                  step_sql(step,
                           "SELECT %C FROM %N WHERE %S GROUP BY %C HAVING count(*) > 1 LIMIT 1",
                           key, incoming, sql_join(step->arena, known, " AND "), key),
                  &repeated, err));
    if (!repeated.rows.len) return true;
    err_set(err, ERR_INPUT, "two new rows have the uniqueKey %s",
            json_text(step->arena, json_keep(step->arena, rows_json(&repeated, 0))));
    err_hint(
        err,
        "Keep one row per key in the query, for example with QUALIFY row_number() OVER (PARTITION BY ...) = 1.");
    return false;
}

/* The stored rows that the new ones replace, called DATAFORM_DEST. */
static bool replaced_rows(Change *c, const Relation *added, const Partitions *touched, Sql *out,
                          Err *err) {
    Step *step = c->step;
    Arena *a = step->arena;
    const Incremental *inc = &step->action->incremental;
    TableName incoming;
    if (touched->columns.len) {
        EACH (column, touched->columns)
            if (schema_find(added->schema, column->name) < 0)
                return fail(err, ERR_INPUT,
                            "changedPartitions() needs the model to keep column \"%s\"",
                            column->name);
        *out = partitions_condition(step, touched);
        int64_t strays;
        TRY(step_bind(step, added, false, &incoming, err));
        TRY(step_count(
            step, step_sql(step, "SELECT count(*) FROM %N WHERE (%S) IS NOT TRUE", incoming, *out),
            &strays, err));
        return !strays ||
               fail(err, ERR_INPUT, "the query puts %s outside the partitions that changed",
                    str_plural(a, strays, "row"));
    }
    if (inc->strategy == STRATEGY_INSERT_OVERWRITE) {
        Partitions written = {0};
        partitions_add(a, &written, added, added->files);
        *out = step_sql(step, "(%S)", partitions_condition(step, &written));
        EACH (predicate, inc->predicates) *out = step_sql(step, "%S AND (%S\n)", *out, *predicate);
        return written.columns.len ||
               fail(err, ERR_INPUT, "insert_overwrite needs a table with partitions");
    }
    SqlList matches = {0};
    EACH (column, inc->unique_key)
        PUSH(a, &matches,
             step_sql(step, "DATAFORM_SOURCE.%I = DATAFORM_DEST.%I", *column, *column));
    EACH (predicate, inc->predicates) PUSH(a, &matches, step_sql(step, "(%S\n)", *predicate));
    TRY(step_bind(step, added, false, &incoming, err) && refuse_repeated_key(step, incoming, err));
    *out = step_sql(step, "EXISTS (SELECT 1 FROM %N AS DATAFORM_SOURCE WHERE %S)", incoming,
                    sql_join(a, matches, " AND "));
    return true;
}

static bool update(Change *c, const Feeds *feeds, Shape *rows, Schema columns, Err *err) {
    Step *step = c->step;
    Arena *a = step->arena;
    const Incremental *inc = &step->action->incremental;
    Partitions touched = feeds_partitions(a, feeds);
    TRY(settle_columns(c, columns, err) && conform_rows(c, rows, err));
    if (touched.columns.len) {
        bool has_columns = true;
        EACH (column, touched.columns)
            has_columns &= schema_find(c->quarantine.relation.schema, column->name) >= 0;
        TRY(!has_columns || change_delete(c, &c->quarantine, NULL,
                                          partitions_condition(step, &touched), NULL, err));
    }
    DataFiles stored = c->table.relation.files;
    c->table.relation.files = (DataFiles){0};
    TRY(model_add_rows(c, rows, inc->query, err));
    Relation added = c->table.relation;
    c->table.relation.files = files_apply(a, stored, (DataFiles){0}, (DataFiles){0});
    if (touched.columns.len || inc->strategy != STRATEGY_APPEND) {
        Sql replaced;
        TRY(replaced_rows(c, &added, &touched, &replaced, err));
        TRY(change_delete(c, &c->table, "DATAFORM_DEST", replaced, NULL, err));
    }
    c->table.relation.files = files_apply(a, c->table.relation.files, (DataFiles){0}, added.files);
    return true;
}

static bool rebuild(Step *step, const Feeds *feeds, const Fingerprint *fingerprint, Err *err) {
    Change *c = change_new(step, "OVERWRITE", true);
    TRY(feeds_bind(feeds, c, err) && model_stage_whole(c, err));
    if (step->action->incremental.strategy == STRATEGY_MERGE) {
        TableName all;
        TRY(step_bind(step, &c->table.relation, false, &all, err) &&
            refuse_repeated_key(step, all, err));
    }
    return model_publish(c, fingerprint, false, err);
}

static bool build_in_place(Step *step, const Feeds *feeds, const Fingerprint *fingerprint,
                           Err *err) {
    const Incremental *inc = &step->action->incremental;
    bool by_partition = feeds->all.len && feeds->all.items[0].feed->kind == FEED_CHANGED_PARTITIONS;
    const char *operation = by_partition || inc->strategy == STRATEGY_INSERT_OVERWRITE
                                ? "REPLACE PARTITIONS"
                            : inc->strategy == STRATEGY_MERGE ? "MERGE"
                                                              : "APPEND";
    Change *c = change_new(step, operation, false);
    Shape rows;
    Schema columns;
    TRY(feeds_bind(feeds, c, err) && model_rows(c, inc->pre_ops, inc->query, &rows, err));
    TRY(model_columns(c, &rows, &columns, err));
    return update(c, feeds, &rows, columns, err) && model_publish(c, fingerprint, true, err);
}

/* A model with feeds promises to equal a rebuild, so anything but news in its feeds rebuilds it. A
 * hand-written one is rebuilt only when asked, as in Dataform. */
static const char *rebuild_reason(const Step *step, const Feeds *feeds,
                                  const Fingerprint *fingerprint, bool can_rebuild) {
    if (step->table->version < 0) return "it has not been built";
    if (!feeds->all.len) return NULL;
    const char *difference = fingerprint_difference(step, fingerprint);
    if (difference) return difference;
    if (step->table->state.foreign_change) return "another tool changed its rows";
    if (feeds->rebuild) return feeds->rebuild;
    /* For these two, going on is better than stopping. */
    return can_rebuild ? (feeds->reshaped ? feeds->reshaped : fingerprint->unversioned) : NULL;
}

bool incremental_build(Step *step, Err *err) {
    Fingerprint fingerprint;
    Feeds feeds;
    const char *obstacle;
    TRY(fingerprint_take(step, &fingerprint, err) && feeds_survey(step, &feeds, err));
    TRY(rebuild_obstacle(step, &obstacle, err));
    const char *reason = rebuild_reason(step, &feeds, &fingerprint, !obstacle);
    if (reason && obstacle) return refuse_rebuild(step, reason, obstacle, err);
    if (!reason && step->options.full_refresh) {
        if (obstacle) step_note(step, "not rebuilt, because %s", obstacle);
        reason = obstacle ? NULL : "--full-refresh was given";
    }
    if (reason)
        return step_begin(step, reason, err) &&
               (step->options.dry_run || rebuild(step, &feeds, &fingerprint, err));

    reason = feeds.all.len ? feeds.news : fingerprint_difference(step, &fingerprint);
    if (!reason && !feeds.all.len) reason = fingerprint.unversioned;
    if (!reason) return true;
    /* Post-operations that failed last time come before any more rows. */
    if (step_recorded(step, "pending"))
        return step_settle(step, err) &&
               (step->options.dry_run || fail(err, ERR_CONFLICT, "the table has changed"));
    TRY(step_begin(step, reason, err));
    return step->options.dry_run || build_in_place(step, &feeds, &fingerprint, err);
}
