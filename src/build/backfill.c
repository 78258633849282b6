/* A backfill: the query's first form, for one piece of the range at a time. Each commit records
 * where the next piece starts, so that the same command goes on from there. */
#include "build/model.h"

#include "base/fault.h"
#include "build/merge.h"
#include "lake/partitions.h"

#include <inttypes.h>

static void record_piece(Change *c, const Inputs *inputs, const Plan *plan, size_t piece) {
    const Action *action = c->step->action;
    const BackfillScope *scope = &plan->backfill;
    ModelRecord *model = &c->record.model;
    if (plan->standing == STANDING_ACCEPTED) {
        model_consume(c, inputs);
        model->is_proved = false;
        model->maintained = (MaintainedRecord){0};
    }
    if (inputs->waived.len) model->waived_inputs = inputs->waived;
    model->backfill = (BackfillRecord){0};
    if (piece + 1 < scope->starts.len)
        model->backfill = (BackfillRecord){scope->range, scope->id, scope->starts.items[piece + 1]};
    model->backfill.is_mixed = plan->standing == STANDING_MIXED;
    model_await_post_ops(c, action->kind == ACTION_INCREMENTAL);
}

/* A key that has moved into the piece leaves the partition that it was in. */
static bool stage_piece(Change *c, const Shape *all, Schema columns, const BackfillScope *scope,
                        size_t piece, Err *err) {
    Step *step = c->step;
    StrList key = step->action->incremental.unique_key;
    Merge how = {step->action->query, .strategy = key.len ? STRATEGY_MERGE : STRATEGY_APPEND,
                 .keys = key,
                 .outdated = backfill_condition(step->arena, step_dialect(step), scope, piece),
                 .widens = step->action->feeds.len || step->action->kind == ACTION_TABLE};
    PUSH(step->arena, &how.outdated_columns, scope->column.name);
    Shape rows = {all->schema, step_sql(step, "SELECT * FROM (%S\n) AS model WHERE %S", all->select,
                                        how.outdated)};
    return merge_rows(c, &rows, columns, &how, err);
}

static void note_emptied(Step *step, const Snapshot *before) {
    Arena *a = step->arena;
    Partitions all = {partition_columns(a, &step->table->relation)};
    partitions_add_files(a, &all, step->table->relation.files);
    size_t present = all.tuples.len;
    partitions_add_files(a, &all, before->relation.files);
    if (all.tuples.len > present)
        step_note(step,
                  "the query has no rows any more for %s; \"tarn restore %s --version %" PRId64
                  "\" undoes the backfill",
                  str_plural(a, (int64_t)(all.tuples.len - present), "partition"),
                  name_text(a, step->action->plain), before->version);
}

/* A row for each partition outside the range: its value, and then a digest of its rows. */
static bool digest_outside(Step *step, const Shape *rows, const BackfillScope *scope, Rows *out,
                           Err *err) {
    BackfillScope whole = *scope;
    whole.starts.len = 1;
    return step_rows(
        step,
        step_sql(step,
                 "SELECT %I, concat(count(*), ' ', sum(hash(%C))) FROM (%S\n) AS model "
                 "WHERE NOT coalesce(%S, false) GROUP BY 1 ORDER BY 1",
                 scope->column.name, schema_names(step->arena, rows->schema), rows->select,
                 backfill_condition(step->arena, step_dialect(step), &whole, 0)),
        out, err);
}

/* Adds the partitions outside the range that the feed's changes reach. Where the log no longer has
 * those, only partitions that the table lacks can be told. */
static bool find_missed(Step *step, const FeedState *feed, const Shape *rows,
                        const BackfillScope *scope, StrList *missed, Err *err) {
    Arena *a = step->arena;
    TableChanges changes;
    bool is_known;
    Rows before, after;
    TRY(feed_changes_since(&step->reads, feed, step->record, &changes, &is_known, err));
    if (is_known) {
        TRY(feed_bind(step, feed, changes.removed, err) &&
            digest_outside(step, rows, scope, &before, err) &&
            feed_bind(step, feed, changes.added, err));
    } else {
        TableName own;
        TRY(step_bind(step, &step->table->relation, false, &own, err) &&
            step_rows(step, step_sql(step, "SELECT DISTINCT %I FROM %N", scope->column.name, own),
                      &before, err));
    }
    TRY(digest_outside(step, rows, scope, &after, err));
    Map digests = {0};
    EACH (row, before.rows) map_put(a, &digests, (*row)[0] ? (*row)[0] : "null", *row);
    EACH (row, after.rows) {
        const char *partition = (*row)[0] ? (*row)[0] : "null";
        const char *const *old = map_get(&digests, partition);
        if (!old || (is_known && !str_eq(old[1], (*row)[1]))) PUSH(a, missed, partition);
    }
    return feed_bind(step, feed, feed->upstream->entry.table->relation.files, err);
}

/* The table is about to count as having consumed all its input, so nothing would bring these. */
static bool refuse_missed_rows(Step *step, const Feeds *feeds, const Shape *rows,
                               const BackfillScope *scope, Err *err) {
    EACH (feed, feeds->all) {
        StrList missed = {0};
        TRY(find_missed(step, feed, rows, scope, &missed, err));
        if (!missed.len) continue;
        err_set(err, ERR_INPUT,
                "%s has new or changed rows for %s outside the range, from %s to %s",
                feed->position.name, str_plural(step->arena, (int64_t)missed.len, "partition"),
                missed.items[0], missed.items[missed.len - 1]);
        err_hint(err, "No later run would take them in. Make the range cover them.");
        return false;
    }
    return true;
}

bool model_backfill(Step *step, const Inputs *inputs, const Plan *plan, Err *err) {
    const Action *action = step->action;
    const BackfillScope *scope = &plan->backfill;
    const Snapshot *before = step->table;
    Change *first = change_new(step, "BACKFILL", false);
    Shape rows;
    Schema columns;
    TRY(feeds_bind_whole(step, &inputs->feeds, err) &&
        model_prepare(step, NULL, action->pre_ops, action->post_ops, err));
    TRY(model_describe(first, action->query, &rows, err));
    if (plan->standing == STANDING_ACCEPTED && inputs->feeds.broken && scope->starts.len)
        TRY(refuse_missed_rows(step, &inputs->feeds, &rows, scope, err));
    TRY(model_present(first, &rows, &columns, err));
    if (first->hidden.len)
        return fail(err, ERR_INPUT,
                    "a check on the whole table reads column \"%s\", which only a rebuild has",
                    first->hidden.items[0]);
    for (size_t piece = 0; piece < scope->starts.len; piece++) {
        Change *c = piece ? change_new(step, "BACKFILL", false) : first;
        size_t told = step->report->notes.len;
        step_log(step, "backfilling from %s", scope->starts.items[piece]);
        FAULT("backfill.piece", err);
        TRY(stage_piece(c, &rows, columns, scope, piece, err));
        if (piece) step->report->notes.len = told; /* of the columns, as for the first */
        record_piece(c, inputs, plan, piece);
        TRY(change_publish(c, err));
    }
    step->has_published = true;
    note_emptied(step, before);
    return true;
}
