#include "build/load/loader.h"

/* `columns` names a column as the input spells it, or as the table does. */
static bool is_stated_as_text(const ReadOptions *read, const char *column) {
    const Field own = {column, type_of(TYPE_TEXT)};
    EACH (field, read->columns)
        if (type_is_text(field->type) &&
            (input_is_spelling(*field, column) || input_is_spelling(own, field->name)))
            return true;
    return false;
}

static bool allow_text(Load *load, Err *err) {
    Step *step = load->step;
    for (StrList *left = &load->now_text; left->len; left->items++, left->len--) {
        const char *column = left->items[0];
        if (!load->makes_text && !is_stated_as_text(&step->action->source->read, column))
            return fail(err, ERR_INPUT, "column \"%s\" has to become text", column);
        step_note(
            step,
            "column \"%s\" is now text; a value that cannot be read again is written as tarn stored it, so 1.50 is 1.5",
            column);
    }
    return true;
}

/* Tarn's own columns come last, unless the table has no new column and has them elsewhere. */
static Schema table_schema(const Load *load) {
    Arena *a = load->step->arena;
    Schema stored = load->change->table.relation.schema, own = load_own_columns(load), all = {0};
    EACH (field, load->columns) PUSH(a, &all, *field);
    EACH (field, own) PUSH(a, &all, *field);
    if (stored.len != all.len) return all;
    Schema in_place = {0};
    SchemaIndex index = schema_index(a, all);
    EACH (field, stored) {
        int at = index_find(&index, field->name);
        if (at < 0) return all;
        PUSH(a, &in_place, all.items[at]);
    }
    return in_place;
}

/* A stream's rows take wider types in a commit of their own, which says that its files hold no new
 * rows. Models that read new rows then go on, also those that can no longer be rebuilt. */
static bool widens_apart(const Load *load, Schema schema) {
    const Change *c = load->change;
    const Relation *staged = &c->table.relation;
    return load->batch_time && !c->replaces && !c->table.written.len &&
           staged->files.len == load->step->table->relation.files.len &&
           cast_needs_rewrite(staged->schema, schema);
}

static bool stage_schema(Load *load, Err *err) {
    Schema schema = table_schema(load);
    if (widens_apart(load, schema)) {
        Change *c = change_new(load->step, "WIDEN", false);
        c->expiry = true;
        TRY(load_restage(c, schema, err) && change_publish(c, err) && load->ops->begin(load, err));
    }
    Relation *table = &load->change->table.relation;
    /* Until there are columns, as when all the first records were malformed, none partitions. */
    if (!table->files.len && !load_without_own_columns(load, table->schema).len)
        table->partition_by = load->columns.len ? load->step->action->partition_by : (StrList){0};
    return load_restage(load->change, schema, err);
}

static bool add_rows(Load *load, const Arrival *arrival, Err *err) {
    Step *step = load->step;
    if (!arrival->select.text || (arrival->is_empty && load->change->table.relation.files.len))
        return true;
    Shape rows = arrival_rows(load, arrival);
    if (arrival->is_empty)
        rows.select = step_sql(step, "SELECT * FROM (%S\n) LIMIT 0", rows.select);
    JudgedFiles files = {0};
    EACH (file, arrival->files) PUSH(step->arena, &files, &(*file)->judged);
    return arrival_bind(load, arrival, err) &&
           change_add_rows(load->change, &rows, step->action->is_ordered, &files, err);
}

static bool add_arrival(Load *load, const Arrival *arrival, Setback *setback, Err *err) {
    Shape bad = {0};
    *setback = SETBACK_ROWS;
    bool taken;
    TRY(arrival_take_landed(load, arrival, &taken, err) && (taken || add_rows(load, arrival, err)));
    *setback = SETBACK_OTHER;
    TRY(load->ops->bad_rows(load, arrival, &bad, err));
    if (!bad.schema.len) return true;
    bad = arrival_bad_rows(load, arrival, &bad);
    return change_quarantine_rows(load->change, &bad, err);
}

static bool stage(Load *load, Setback *setback, Err *err) {
    *setback = SETBACK_OTHER;
    load->arrivals = (Arrivals){0};
    load->now_text = (StrList){0};
    TRY(load->ops->begin(load, err) && load->ops->read(load, err));
    TRY(arrivals_prepare(load, load->arrivals, err));
    TRY(!load->ops->vet || load->ops->vet(load, err));
    TRY(load_settle_schema(load, err) && load_report_drift(load, err));
    *setback = SETBACK_TEXT;
    TRY(allow_text(load, err));
    *setback = SETBACK_OTHER;
    TRY(stage_schema(load, err));
    Arrivals passes = arrivals_join(load);
    EACH (arrival, passes) {
        if (add_arrival(load, arrival, setback, err)) continue;
        if (arrival->files.len && err->kind != ERR_CANCELLED) err_context(err, "%s", arrival->name);
        return false;
    }
    return true;
}

/* What an attempt adds to in the step's report. */
typedef struct {
    int64_t progress, read, published, quarantined;
    CheckResults checks;
} Counts;

static Counts counts_of(const Step *step) {
    const StepReport *r = step->report;
    Counts counts = {r->progress, r->rows_read, r->rows_published, r->rows_quarantined};
    EACH (check, r->checks) PUSH(step->arena, &counts.checks, *check);
    return counts;
}

static void restore_counts(StepReport *r, Counts counts) {
    r->progress = counts.progress;
    r->rows_read = counts.read;
    r->rows_published = counts.published;
    r->rows_quarantined = counts.quarantined;
    r->checks.len = counts.checks.len;
    for (size_t i = 0; i < counts.checks.len; i++) r->checks.items[i] = counts.checks.items[i];
}

bool load_run(Load *load, Err *err) {
    StrList *notes = &load->step->report->notes;
    size_t earlier_notes = notes->len;
    Counts counts = counts_of(load->step);
    load->before = load_without_own_columns(load, load->step->table->relation.schema);
    for (Setback setback; !stage(load, &setback, err);) {
        size_t told = notes->len;
        notes->len = earlier_notes; /* the next attempt tells them again */
        if (err->kind == ERR_CANCELLED || !load->ops->recover ||
            !load->ops->recover(load, setback, err)) {
            notes->len = told;
            return false;
        }
        earlier_notes = notes->len;
        restore_counts(load->step->report, counts);
    }
    return load->ops->finish(load, err) && change_publish(load->change, err);
}
