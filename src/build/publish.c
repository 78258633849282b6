/* change_publish: table checks, then the one commit, then the quarantine's mirror. */
#include "build/change.h"

#include "base/fault.h"
#include "build/judge.h"
#include "lake/commit.h"
#include "lake/quarantine.h"
#include "lake/upkeep.h"
#include "os/os.h"
#include "plan/fingerprint.h"
#include "plan/forecast/forecast.h"
#include "plan/inputs.h"

enum { SMALL_FILE = 4 << 20, MANY_SMALL_FILES = 48 };

/* Only what the project once said is removed, so another tool's comments stay. */
static const json_t *descriptions_for(const Change *c, const Snapshot *base) {
    json_t *now = c->record.described, *before = c->step->record->described, *text;
    if ((!now && !before) ||
        (json_equal(now, before) && schema_eq(base->relation.schema, c->table.relation.schema)))
        return NULL;
    json_t *changes = json_keep(c->step->arena, json_object());
    const char *path;
    json_object_foreach (before, path, text) json_object_set_new(changes, path, json_null());
    if (now) json_object_update(changes, now);
    return changes;
}

static Commit commit_for(Change *c, const Snapshot *base) {
    Arena *a = c->step->arena;
    const Relation *staged = &c->table.relation;
    return (Commit){.operation = c->operation,
                    .run = c->step->run_id,
                    .schema = staged->schema,
                    .partition_by = staged->partition_by,
                    .added = files_apply(a, staged->files, base->relation.files, (DataFiles){0}),
                    .removed = files_apply(a, base->relation.files, staged->files, (DataFiles){0}),
                    .descriptions = descriptions_for(c, base),
                    .expiry = c->expiry,
                    .mends = c->replaces};
}

/* Rows that are already stored face the row checks again if those have changed or were waived, or
 * if another tool has changed the rows. */
static bool judge(Change *c, const Commit *commit, Err *err) {
    Step *step = c->step;
    const Judgement *last = &step->record->judged;
    Judgement now = {.exists = true};
    TRY(fingerprint_checks(&step->reads, step->action, &now.checks, err));
    bool waived = last->verdict == VERDICT_WAIVED;
    bool again = !c->replaces && !c->has_judged_all && !c->staying &&
                 (waived || step->table->state.foreign_change || !str_eq(now.checks, last->checks));
    if (c->replaces || commit->added.len || commit->removed.len) c->record.changed_at = os_now();
    KeyProofs keys = {files_apply(step->arena, commit->added, c->table.survivors, (DataFiles){0})};
    if (!c->replaces && !step->table->state.foreign_change) keys.were_unique = last->unique;
    Subject subject = {&c->table.relation,      c->table.relation.schema,
                       c->record.model.dropped, waived ? &c->quarantine.relation : NULL,
                       c->record.changed_at,    &keys};
    TRY(judge_subject(step, &subject, again ? JUDGE_ALL : JUDGE_TABLE_CHECKS, err));
    TRY(judge_verdict(step, &now.verdict, err));
    now.unique = keys.are_unique;
    c->record.judged = now;
    return true;
}

static bool drop_hidden(Change *c, Err *err) {
    if (!c->hidden.len) return true;
    Schema kept = {0};
    SqlList values = {0};
    EACH (field, c->table.relation.schema) {
        if (strs_has(c->hidden, field->name)) continue;
        PUSH(c->step->arena, &kept, *field);
        PUSH(c->step->arena, &values, step_sql(c->step, "%I", field->name));
    }
    c->hidden.len = 0;
    return change_rewrite(c, &c->table, kept, c->table.relation.partition_by, values, err);
}

/* The record lists every file of the quarantine, so a stream must not add one for ever. */
static bool compact_quarantine(Change *c, Err *err) {
    Arena *a = c->step->arena;
    Staged *held = &c->quarantine, small = {held->relation};
    DataFiles merged = {0};
    EACH (file, held->relation.files)
        if (file->size < SMALL_FILE) PUSH(a, &merged, *file);
    if (merged.len < MANY_SMALL_FILES || !held->written.len) return true;
    SqlList values = {0};
    EACH (field, held->relation.schema) PUSH(a, &values, step_sql(c->step, "%I", field->name));
    small.relation.files = merged;
    TRY(change_rewrite(c, &small, held->relation.schema, (StrList){0}, values, err));
    EACH (file, small.written) PUSH(a, &held->written, *file);
    held->relation.files = files_apply(a, held->relation.files, merged, small.written);
    return true;
}

/* A quarantine that is no longer filled is kept, empty. */
static void record_quarantine(Change *c) {
    const Relation *held = &c->quarantine.relation;
    if (held->schema.len) c->record.quarantine.schema = held->schema;
    c->record.quarantine.files = held->files;
}

typedef struct {
    Change *change;
    bool judges; /* false for a change to the record alone */
    Commit last; /* as last drafted */
} Publishing;

/* A rival that only compacted, or only appended beside a source that is appending, leaves this
 * change as right as it was. */
static bool rebase(Change *c, const Commit *lost, const LakeEntry *winner, Err *err) {
    Step *step = c->step;
    const Snapshot *base = step->table, *now = winner->table;
    bool same_rows = str_eq(now->state.data_id, base->state.data_id);
    bool both_append = step->action->source && !lost->removed.len &&
                       epoch_is_known(base->state.epoch) &&
                       str_eq(now->state.epoch, base->state.epoch);
    bool harmless =
        !c->replaces && (same_rows || both_append) &&
        json_equal(now->state.record, base->state.record) &&
        schema_eq(now->relation.schema, base->relation.schema) &&
        !files_apply(step->arena, lost->removed, now->relation.files, (DataFiles){0}).len;
    if (!harmless) return fail(err, ERR_CONFLICT, "another writer changed the table");
    c->table.relation.files =
        files_apply(step->arena, now->relation.files, lost->removed, lost->added);
    step_adopt(step, winner);
    return true;
}

static bool draft(void *context, const LakeEntry *base, Draft *out, Err *err) {
    Publishing *p = context;
    Change *c = p->change;
    TRY(!p->last.operation || rebase(c, &p->last, base, err));
    p->last = commit_for(c, base->table);
    if (p->judges) TRY(judge(c, &p->last, err));
    if (c->hidden.len) {
        TRY(drop_hidden(c, err));
        p->last = commit_for(c, base->table);
    }
    p->last.accounts = p->judges;
    *out = (Draft){p->last, &c->record};
    if (c->ends_step && c->step->on_computed) c->step->on_computed(c->step);
    FAULT("publish.before_commit", err);
    return true;
}

/* Another tool may have left the counts out of its log. No report is worth a failure. */
static int64_t count_rows(Step *step, const Relation *table) {
    int64_t rows = files_rows(table->files);
    TableName name;
    Err ignored;
    bool is_known = rows >= 0 || (step_bind(step, table, false, &name, &ignored) &&
                                  step_count(step, step_sql(step, "SELECT count(*) FROM %N", name),
                                             &rows, &ignored));
    return is_known ? rows : 0;
}

/* A step may commit more than once, as when post-operations follow. The report has the sum. */
static void report_change(const Change *c, int64_t before) {
    StepReport *report = c->step->report;
    int64_t now = count_rows(c->step, &c->table.relation);
    int64_t at_first = before - report->rows_added + report->rows_removed;
    bool is_rebuild = c->replaces || c->starts_over || report->method == BUILT_BY_REBUILD;
    report->rows_now = now;
    report->rows_added = is_rebuild ? now : MIN(report->rows_added + c->rows_added, now);
    report->rows_removed = at_first + report->rows_added - now;
    report->method = is_rebuild             ? BUILT_BY_REBUILD
                     : report->rows_removed ? BUILT_BY_UPDATE
                                            : BUILT_BY_APPEND;
}

static bool commit(Change *c, bool judges, Err *err) {
    Step *step = c->step;
    Publishing p = {c, judges};
    LakeEntry table = step_own(step);
    c->record.described = descriptions_survey(step->arena, step->action);
    TRY(lake_commit(step->lake, &table, draft, &p, &c->committed, err));
    step->has_committed = true;
    if (judges) report_change(c, count_rows(step, &step->table->relation));
    step_adopt(step, &table);
    step_log(step, "committed version %s: %s added, %s removed",
             str_count(step->arena, lake_entry_history(&table)->version),
             str_plural(step->arena, (int64_t)p.last.added.len, "file"),
             str_count(step->arena, (int64_t)p.last.removed.len));
    FAULT("publish.after_commit", err);
    return true;
}

/* The rows are published whatever becomes of this. */
static void compact_and_trim_if_due(Step *step) {
    Err err;
    LakeEntry now;
    if (!upkeep_after_commit(step->lake, step->action, step->run_id, &err))
        (err.kind == ERR_DAMAGED ? step_note : step_log)(step, "upkeep is put off: %s", err.msg);
    if (lake_get(step->lake, step->action->name, &now, &err) &&
        now.table->state.record == step->table->state.record)
        step_adopt(step, &now);
}

/* A source takes whatever columns its files bring, unless it has been edited. Post-operations that
 * are still to come may change a model's again. */
static bool spare_readers(Change *c, Err *err) {
    Step *step = c->step;
    Prospect next = {.rows = c->quarantine.relation.schema};
    EACH (field, c->table.relation.schema)
        if (!strs_has(c->hidden, field->name)) PUSH(step->arena, &next.columns, *field);
    bool is_drift = step->action->source && !step->options.full_refresh &&
                    str_eq(c->record.ledger.definition, step->record->ledger.definition);
    return is_drift || c->record.model.pending ||
           schema_eq(next.columns, step->table->relation.schema) ||
           step_spare_readers(step, &next, err);
}

bool change_publish(Change *c, Err *err) {
    Step *step = c->step;
    const Action *action = step->action;
    bool had_note = step->table->version < 0 && step->record->exists;
    c->record.sample_by = action->sample_by;
    TRY(spare_readers(c, err) && compact_quarantine(c, err));
    record_quarantine(c);
    TRY(commit(c, true, err));
    if (had_note) TRY(lake_put_note(step->lake, action->name, NULL, err));
    TRY(!c->record.quarantine.schema.len ||
        quarantine_mirror(step->lake, action->name, step->run_id, err));
    if (!c->replaces) compact_and_trim_if_due(step);
    return true;
}

bool change_commit_record(Change *c, Err *err) { return commit(c, false, err); }

bool change_retire(Step *step, Err *err) {
    bool had_quarantine = step->record->quarantine.schema.len;
    Change *c = change_new(step, "RETIRE", false);
    c->table.relation.files = (DataFiles){0};
    c->record = (TableRecord){.is_retired = true};
    return commit(c, false, err) &&
           (!had_quarantine ||
            quarantine_mirror(step->lake, step->action->name, step->run_id, err));
}
