#include "plan/source_plan.h"

#include "os/path.h"
#include "plan/source_match.h"

#define NOTE(a, plan, ...) PUSH(a, &(plan)->notes, str_fmt(a, __VA_ARGS__))

static const char *obstacle_of(const SourceSurvey *s, const Matching *m) {
    if (s->table->version < 0) return NULL;
    if (s->action->is_protected) return "it is protected";
    if (s->action->source->is_stream) return "it is a stream";
    if (s->news && s->action->source->database->keeps_deleted)
        return "it keeps rows that the database has deleted";
    if (!s->record->ledger.definition && !snapshot_lost_record(s->table))
        return "its rows were not loaded from files";
    if (s->table->state.foreign_rows) return "it holds rows that another tool added";
    return m->lost;
}

const char *source_obstacle(Arena *a, const SourceSurvey *survey) {
    Matching m = source_match(a, survey, survey->loaded);
    const char *obstacle = obstacle_of(survey, &m);
    return obstacle || survey->found.len ? obstacle : "its files are gone";
}

bool source_keeps_shape(const SourceSurvey *s) {
    const char *shaping = s->record->ledger.shaping;
    return !shaping || str_eq(shaping, s->definition.shaping);
}

static const char *obstacle_advice(Arena *a, const SourceSurvey *s) {
    const char *label = s->action->label;
    if (s->action->is_protected) return "Remove `protected` for one run to allow it.";
    if (s->table->state.foreign_rows || s->news)
        return str_fmt(a, "Copy those rows elsewhere, and start over with `tarn drop %s`.", label);
    return str_fmt(
        a,
        "Put the file back, give up its rows with `tarn forget %s FILE`, or start over with `tarn drop %s`.",
        label, label);
}

static bool check_own_table(const SourceSurvey *s, Err *err) {
    if (s->table->version < 0 || s->record->ledger.definition || snapshot_lost_record(s->table))
        return true;
    err_set(err, ERR_INPUT, "table \"%s\" exists, and was not loaded from this source's files",
            s->action->label);
    err_hint(err, "Give the source another name, or remove the table with `tarn drop %s`.",
             s->action->label);
    return false;
}

static bool check_some_file(Arena *a, const SourceSurvey *s, Err *err) {
    bool is_first = s->table->version < 0;
    if (s->found.len || (!is_first && s->action->source->mode != MODE_OVERWRITE)) return true;
    err_set(err, ERR_INPUT, "no file matches \"%s\"", strs_join(a, s->unmatched, "\" or \""));
    err_hint(err,
             is_first
                 ? "Paths are relative to the project. Hidden, .tmp and .part files are skipped."
                 : "The table keeps its rows. To remove it, use `tarn drop`.");
    EACH (path, s->unmatched)
        if (**path && str_starts(*path + 1, ":/") && !path_root_length(*path))
            err_hint(err, "Drive letters are Windows' own. Under WSL, C:\\data is /mnt/c/data.");
    return false;
}

/* An export that fails leaves an empty file, which must not take the place of the last good one.
 * And the start of a file that has grown must not be counted again once its rows have expired. */
static bool check_replacements(Arena *a, const SourceSurvey *s, const Matching *m, Err *err) {
    Map present = {0};
    if (m->removed.len)
        EACH (d, s->found) map_put(a, &present, d->entry.name, d);
    EACH (d, m->removed) {
        const Delivery *now = map_get(&present, d->file ? d->file->input.name : d->entry.name);
        const char *label = delivery_label(a, d);
        if (!now || !d->entry.rows) continue;
        if (now->is_blank && !d->file) {
            err_set(err, ERR_INPUT, "file \"%s\" is now empty, and had %s", d->entry.name,
                    str_plural(a, d->entry.rows, "row"));
            err_hint(err, "If that is meant, remove its rows with `tarn forget %s %s`.",
                     s->action->label, label);
            return false;
        }
        if (now->grew_from && d->has_expired) {
            err_set(err, ERR_INPUT,
                    "file \"%s\" has grown since its rows expired, so they would be counted twice",
                    now->entry.name);
            err_hint(err,
                     "Send the new rows as a file of their own, and move this one away. To load it "
                     "whole, use `tarn forget %s %s`.",
                     s->action->label, label);
            return false;
        }
    }
    return true;
}

bool source_check_copies(Arena *a, const Action *source, Deliveries deliveries, Err *err) {
    Map holders = {0};
    if (source->source->duplicates != DUPLICATES_BLOCK) return true;
    EACH (d, deliveries) {
        if (!d->file) continue;
        const char *content = delivery_content(a, d);
        const Delivery *first = map_get(&holders, content);
        if (!first) map_put(a, &holders, content, d);
        if (!first || !first->entry.rows) continue;
        err_set(err, ERR_INPUT, "file \"%s\" is a copy of \"%s\", so its rows would be there twice",
                d->entry.name, first->entry.name);
        err_hint(
            err,
            "Remove one, or set `duplicates: skip` to ignore copies or `duplicates: load` to keep them.");
        return err_at(err, source->file, 0);
    }
    return true;
}

static bool check_repacked(Arena *a, const SourceSurvey *s, const Matching *m, Err *err) {
    if (!m->repacked) return true;
    const char *old = delivery_label(a, m->repacked_from);
    err_set(err, ERR_INPUT, "file \"%s\" has taken the place of \"%s\", and may hold the same rows",
            m->repacked->entry.name, old);
    err_hint(err, "If it does, use `tarn forget %s %s`. If its rows are new, give it another name.",
             s->action->label, old);
    return false;
}

static bool check_files(Arena *a, const SourceSurvey *s, const Matching *m, Err *err) {
    TRY(check_some_file(a, s, err) && check_replacements(a, s, m, err) &&
        check_repacked(a, s, m, err));
    Deliveries all = {0};
    EACH (d, m->kept) PUSH(a, &all, *d);
    EACH (d, m->added) PUSH(a, &all, *d);
    return source_check_copies(a, s->action, all, err);
}

/* A move to other COLUMN=VALUE folders changes the rows, so any that are left are read again. */
static bool only_takes_name(const SourceSurvey *s, const Delivery *d) {
    const Delivery *former = d->former;
    TRY(former && !d->grew_from && s->action->source->is_stream);
    return !former->entry.rows || former->has_expired ||
           (s->record->stream.expired && str_eq(d->entry.folders, former->entry.folders));
}

static const char *rows_key(Arena *a, const Delivery *d) {
    return str_fmt(a, "%lld %s", (long long)d->entry.snapshot_at, delivery_label(a, d));
}

static Renames plan_renames(Arena *a, const SourceSurvey *s, const Matching *m) {
    Renames r = {0};
    Map before = {0}, after = {0};
    EACH (d, m->added) {
        if (!only_takes_name(s, d)) continue;
        Delivery renamed = *d;
        renamed.entry.rows = d->former->entry.rows;
        renamed.has_expired = d->former->has_expired;
        PUSH(a, &r.files, renamed);
        map_put(a, &before, rows_key(a, d->former), d);
        map_put(a, &after, rows_key(a, d), d);
    }
    if (!r.files.len) return r;
    EACH (d, m->loaded) {
        const char *key = rows_key(a, d);
        if (!map_get(&before, key)) PUSH(a, map_get(&after, key) ? &r.overwritten : &r.ledger, *d);
    }
    EACH (d, r.files) PUSH(a, &r.ledger, *d);
    return r;
}

static void take_matching(SourcePlan *plan, const Matching *m) {
    const SourceSurvey *s = plan->survey;
    plan->kept = m->kept;
    plan->removed = m->removed;
    plan->added = m->added;
    plan->stamps = m->stamps;
    plan->empties = m->work && !m->kept.len && !s->table->state.foreign_rows &&
                    !(s->news && s->news->is_partial);
    plan->forgets_columns = plan->empties && s->action->source->mode == MODE_OVERWRITE &&
                            !plan->obstacle && s->action->on_schema_change != DRIFT_FAIL;
    /* Another tool's change is left for the commit that judges it. */
    bool owes_checks = s->table->state.foreign_change && s->action->checks.len;
    plan->verb = plan->reason                    ? SOURCE_LOAD
                 : m->marks_gone && !owes_checks ? SOURCE_NOTE
                                                 : SOURCE_SKIP;
}

/* Moves the deliveries that stay, and still have their files, to those that go and come. */
static void read_again(Arena *a, SourcePlan *plan) {
    const SourceSurvey *s = plan->survey;
    Deliveries kept = {0}, removed = {0}, added = {0};
    Map present = {0};
    EACH (d, s->found) map_put(a, &present, d->entry.name, d);
    EACH (d, plan->removed) PUSH(a, &removed, *d);
    EACH (d, plan->kept) {
        PUSH(a, d->file ? &removed : &kept, *d);
        if (!d->file) continue;
        Delivery again = *(const Delivery *)map_get(&present, d->entry.name);
        again.entry.snapshot_at = d->entry.snapshot_at;
        again.entry.turn = d->entry.turn;
        PUSH(a, &added, again);
    }
    EACH (d, plan->added) PUSH(a, &added, *d);
    plan->kept = kept;
    plan->removed = removed;
    plan->added = added;
}

static void reload(Arena *a, SourcePlan *plan) {
    read_again(a, plan);
    EACH (d, plan->added) {
        int64_t stamp = d->entry.snapshot_at ? d->entry.snapshot_at : plan->survey->now;
        d->entry.snapshot_at = plan->stamps ? stamp : 0;
    }
    plan->kept = plan->removed = (Deliveries){0};
    plan->verb = SOURCE_RELOAD;
    plan->empties = plan->forgets_columns = true;
}

/* An edit that cannot reach the stored rows would leave two meanings in one column. */
static bool keep_old_definition(Arena *a, SourcePlan *plan, Err *err) {
    const SourceSurvey *s = plan->survey;
    bool is_stream = s->action->source->is_stream;
    const LedgerRecord *ledger = &s->record->ledger;
    if (s->action->is_protected || is_stream) {
        if (plan->reason || !is_stream)
            NOTE(a, plan,
                 "the source was edited, but %s, so the edit applies only to files loaded since",
                 plan->obstacle);
        plan->definition = (SourceDefinition){ledger->definition, ledger->reading, ledger->shaping};
        if (plan->added.len) plan->definition.whole = plan->definition.reading = MIXED_DEFINITION;
        if (plan->added.len && !str_eq(ledger->shaping, s->definition.shaping))
            plan->definition.shaping = MIXED_DEFINITION;
        return true;
    }
    err_set(err, ERR_INPUT, "the source was edited, but its files cannot be loaded again: %s",
            plan->obstacle);
    const char *release = str_fmt(
        a, " To apply new types or checks to them and to the quarantine, use `tarn release %s`.",
        s->action->label);
    err_hint(err, "%s With `protected: true`, the edit applies to new files only.%s",
             obstacle_advice(a, s),
             s->record->quarantine.schema.len && source_keeps_shape(s) ? release : "");
    return false;
}

static bool decide_reload(Arena *a, SourcePlan *plan, bool full_refresh, Err *err) {
    const SourceSurvey *s = plan->survey;
    const TableState *state = &s->table->state;
    const LedgerRecord *ledger = &s->record->ledger;
    bool edited = !str_eq(ledger->definition, s->definition.whole);
    /* The two hashes are the same for a source that has no check which quarantines. */
    const char *reading = ledger->reading ? ledger->reading : ledger->definition;
    /* New checks change no row's meaning, and can judge the stored rows without their files. */
    if (edited && plan->obstacle && str_eq(reading, s->definition.reading)) {
        plan->definition.whole = MIXED_DEFINITION;
        edited = false;
    }
    /* Where it cannot be undone, that is told only until tarn's next commit. */
    bool tampered = state->foreign_removal && (state->foreign_change || !plan->obstacle);
    const char *why = s->table->version < 0 ? str_fmt(a, "first load, %s", plan->reason)
                      : edited              ? "the source was edited"
                      : full_refresh        ? "a full refresh was asked for"
                      : tampered            ? "another tool changed its rows"
                                            : NULL;
    if (!why) return true;
    if (plan->obstacle && edited) return keep_old_definition(a, plan, err);
    if (plan->obstacle) {
        NOTE(a, plan, "%s, but the table is not rebuilt: %s", why, plan->obstacle);
        return true;
    }
    plan->stamps = s->action->source->mode == MODE_SNAPSHOT;
    plan->reason = why;
    EACH (d, plan->added) d->displaces &= !edited; /* an edit may give any columns */
    reload(a, plan);
    return true;
}

/* Rows that are matched with none would all be replaced, those that the database has deleted too.
 */
static bool check_kept_rows(const SourceSurvey *s, const Matching *m, Err *err) {
    if (!s->news || s->news->is_partial || !s->action->source->database->keeps_deleted ||
        !m->removed.len)
        return true;
    err_set(
        err, ERR_INPUT,
        "the table keeps rows that the database has deleted, and was loaded with another \"table\" or \"key\"");
    err_hint(err, "Undo the edit, or start over with `tarn drop %s`.", s->action->label);
    return false;
}

static bool decide(Arena *a, SourcePlan *plan, bool full_refresh, Err *err) {
    const SourceSurvey *s = plan->survey;
    Matching m = source_match(a, s, s->loaded);
    plan->obstacle = obstacle_of(s, &m);
    TRY(check_own_table(s, err));
    if (s->action->source->is_stream && s->table->version < 0 && !s->found.len) return true;
    TRY(check_files(a, s, &m, err) && check_kept_rows(s, &m, err));
    plan->reason = m.work && s->news ? s->news->summary : m.work;
    StrList notes = s->news ? (StrList){0} : m.notes;
    plan->renames = plan_renames(a, s, &m);
    if (plan->renames.files.len) m = source_match(a, s, plan->renames.ledger);
    take_matching(plan, &m);
    TRY(decide_reload(a, plan, full_refresh, err));
    if (!plan->reason) return true;
    EACH (note, notes) PUSH(a, &plan->notes, *note);
    EACH (from, s->unmatched) NOTE(a, plan, "no file matches \"%s\"", *from);
    return true;
}

static SourcePlan refusal(Arena *a, SourcePlan plan, Err *err) {
    err_locate(err, plan.survey->action->file, 0);
    plan.verb = SOURCE_REFUSE;
    plan.refusal = arena_copy(a, err, sizeof *err);
    return plan;
}

SourcePlan source_plan(Arena *a, const SourceSurvey *survey, bool full_refresh) {
    SourcePlan plan = {.survey = survey, .definition = survey->definition};
    Err err;
    return decide(a, &plan, full_refresh, &err) ? plan : refusal(a, plan, &err);
}

SourcePlan source_plan_for_text(Arena *a, const SourcePlan *last, const char *column) {
    const SourceSurvey *s = last->survey;
    SourcePlan plan = *last;
    plan.notes = (StrList){0};
    if (!plan.obstacle) {
        NOTE(
            a, &plan,
            "every file is read again, so that column \"%s\" has its values as they were written; if a file is wrong, fix it and use --full-refresh to get the type back",
            column);
        reload(a, &plan);
        return plan;
    }
    /* Snapshots are history, and their files are not expected to stay. Nor are a database's rows.
     */
    if ((plan.stamps || s->news) && !s->action->source->is_stream) {
        if (!s->action->is_protected && !s->news) read_again(a, &plan);
        plan.makes_text = true;
        return plan;
    }
    Err err;
    err_set(
        &err, ERR_INPUT,
        "column \"%s\" has to become text, for which the earlier files must be read again, but %s",
        column, plan.obstacle);
    const char *stated = str_fmt(
        a, "To make text of the stored values as they are, set %s`columns: {\"%s\": text}`.",
        s->action->is_protected || s->action->source->is_stream ? "" : "`protected: true` and ",
        column);
    err_hint(&err, "Fix the new file if its values are wrong. %s %s",
             s->action->source->is_stream ? "" : obstacle_advice(a, s), stated);
    return refusal(a, plan, &err);
}
