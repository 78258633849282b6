/* Staging: every function here writes files aside and edits lists. Only publish.c commits. */
#include "build/change.h"

#include "build/judge.h"
#include "lake/erased.h"
#include "lake/quarantine.h"
#include "source/evolve.h"
#include "source/own_columns.h"

static void discard_unused(const Staged *staged, bool committed) {
    Arena *a = arena_new();
    DataFiles unused = committed
                           ? files_apply(a, staged->written, staged->relation.files, (DataFiles){0})
                           : staged->written;
    files_discard(staged->relation.store, staged->relation.root, unused);
    arena_free(a);
}

static void end_change(void *subject) {
    Change *c = subject;
    discard_unused(&c->table, c->committed);
    discard_unused(&c->quarantine, c->committed);
}

/* What outlasts the rows: where a stream has got to, and the columns of the quarantine. */
static TableRecord record_without_rows(const TableRecord *last) {
    return (TableRecord){.stream = last->stream, .quarantine.schema = last->quarantine.schema};
}

Change *change_new(Step *step, const char *operation, bool replace) {
    Arena *a = step->arena;
    Change *c = NEW(a, Change);
    *c = (Change){step, operation, .replaces = replace || step->table->version < 0};
    c->record = c->replaces ? record_without_rows(step->record) : *step->record;
    c->table.relation = step->table->relation;
    c->quarantine.relation = quarantine_relation(a, step->table, step->record);
    if (c->replaces) {
        Store *store = lake_store(step->lake);
        c->table.relation =
            (Relation){store, c->table.relation.root, .partition_by = step->action->partition_by};
        c->quarantine.relation = (Relation){store, c->quarantine.relation.root};
    }
    arena_defer(a, end_change, c);
    return c;
}

static void stage(Change *c, Staged *staged, DataFiles removed, DataFiles added) {
    Arena *a = c->step->arena;
    /* At first the list is the snapshot's own, and must not be pushed to. */
    if (removed.len || !staged->written.len)
        staged->relation.files = files_apply(a, staged->relation.files, removed, (DataFiles){0});
    EACH (file, added) {
        PUSH(a, &staged->relation.files, *file);
        PUSH(a, &staged->written, *file);
    }
}

static bool write(Change *c, WriteJob *job, WriteResult *out, Err *err) {
    Step *step = c->step;
    job->max_rows_per_file = step->action->max_records_per_file;
    step_log(step, "writing %s", job->select.text);
    return step->session->ops->write(step->session, step->arena, job, out, err);
}

/* Writes `select` as more files of `staged`, in place of `removed`. */
static bool write_plain(Change *c, Staged *staged, Sql select, DataFiles removed, Err *err) {
    if (c->order.text && staged == &c->table)
        select = step_sql(c->step, "SELECT * FROM (%S\n) AS unsorted %S", select, c->order);
    WriteJob job = {
        .select = select, .ordered = c->step->action->is_ordered, .kept = staged->relation};
    WriteResult result;
    TRY(write(c, &job, &result, err));
    stage(c, staged, removed, result.kept);
    return true;
}

/* Partition columns are spelt as the schema spells them. */
static bool settle_partitions(Arena *a, Relation *table, Err *err) {
    StrList spelt = {0}, names = schema_names(a, table->schema);
    EACH (column, table->partition_by) {
        int at = schema_find(table->schema, *column);
        if (at < 0) {
            const char *nearest = strs_nearest(names, *column);
            err_set(err, ERR_INPUT,
                    "partitionBy names column \"%s\", which the table does not have", *column);
            if (nearest) err_hint(err, "Did you mean \"%s\"?", nearest);
            return false;
        }
        PUSH(a, &spelt, names.items[at]);
    }
    table->partition_by = spelt;
    return true;
}

bool change_rewrite(Change *c, Staged *staged, Schema schema, StrList partition_by, SqlList columns,
                    Err *err) {
    Step *step = c->step;
    Relation before = staged->relation;
    staged->relation.schema = schema_stored(step->arena, schema);
    staged->relation.partition_by = partition_by;
    if (!before.files.len) return true;
    TRY(settle_partitions(c->step->arena, &staged->relation, err));
    TableName stored;
    TRY(step_bind(step, &before, false, &stored, err));
    SqlList named = {0};
    for (size_t i = 0; i < schema.len; i++)
        PUSH(step->arena, &named,
             step_sql(step, "%S AS %I", columns.items[i], schema.items[i].name));
    return write_plain(
        c, staged, step_sql(step, "SELECT %S FROM %N", sql_join(step->arena, named, ", "), stored),
        before.files, err);
}

/* Only files of like size become one. Otherwise a file that holds a busy key would take in the rest
 * of every batch, and all of the table would be written each time. */
static bool rewrite_without(Change *c, Staged *from, DataFiles mixed, const char *alias, Sql others,
                            Err *err) {
    enum { SMALL_FILE = 64 << 10, SIZE_STEP = 4 };
    Step *step = c->step;
    for (int64_t limit = SMALL_FILE; mixed.len; limit *= SIZE_STEP) {
        Relation alike = from->relation;
        DataFiles larger = alike.files = (DataFiles){0};
        EACH (file, mixed) {
            DataFiles *list = file->size <= limit ? &alike.files : &larger;
            PUSH(step->arena, list, *file);
        }
        mixed = larger;
        if (!alike.files.len) continue;
        TableName name;
        TRY(step_bind(step, &alike, false, &name, err));
        Sql rest = step_sql(step, "SELECT * FROM %N AS %I %S", name, alias, others);
        size_t earlier = from->written.len;
        DataFiles fresh = files_apply(step->arena, from->written, from->survivors, (DataFiles){0});
        bool all_stored =
            files_apply(step->arena, alike.files, fresh, (DataFiles){0}).len == alike.files.len;
        TRY(write_plain(c, from, rest, alike.files, err));
        for (size_t i = earlier; all_stored && i < from->written.len; i++)
            PUSH(step->arena, &from->survivors, from->written.items[i]);
    }
    return true;
}

bool change_delete_found(Change *c, Staged *from, const Rows *hits, const char *alias, Sql others,
                         Err *err) {
    DataFiles emptied = {0}, mixed = {0};
    for (size_t i = 0; i < hits->rows.len; i++) {
        DataFile file = from->relation.files.items[rows_int(hits, i, 0)];
        DataFiles *list = rows_int(hits, i, 1) == file.rows ? &emptied : &mixed;
        PUSH(c->step->arena, list, file);
    }
    stage(c, from, emptied, (DataFiles){0});
    return rewrite_without(c, from, mixed, alias, others, err);
}

bool change_put_back(Change *c, Staged *staged, Sql select, Err *err) {
    return write_plain(c, staged, select, (DataFiles){0}, err);
}

bool change_delete(Change *c, Staged *from, const char *alias, Sql condition, int64_t *deleted,
                   Err *err) {
    Step *step = c->step;
    int64_t ignored;
    deleted = deleted ? deleted : &ignored;
    *deleted = 0;
    if (!from->relation.files.len) return true;
    alias = alias ? alias : "stored";
    TableName name;
    Rows hits;
    TRY(step_bind(step, &from->relation, true, &name, err));
    TRY(step_rows(step,
                  step_sql(step,
                           "SELECT %I, count(*) FROM %N AS %I WHERE (%S\n) GROUP BY 1 ORDER BY 1",
                           FILE_INDEX_COLUMN, name, alias, condition),
                  &hits, err));
    for (size_t i = 0; i < hits.rows.len; i++) *deleted += rows_int(&hits, i, 1);
    return change_delete_found(c, from, &hits, alias,
                               step_sql(step, "WHERE (%S\n) IS NOT TRUE", condition), err);
}

typedef struct {
    Step *step;
    const Relation *parts[2];
} Meeting;

static bool part_has_row(void *context, size_t part, Sql condition, bool *found, Err *err) {
    Meeting *m = context;
    TableName name;
    int64_t count = 0;
    TRY(!m->parts[part]->files.len ||
        (step_bind(m->step, m->parts[part], false, &name, err) &&
         step_count(m->step,
                    step_sql(m->step, "SELECT 1 FROM %N WHERE %S LIMIT 1", name, condition), &count,
                    err)));
    *found = count > 0;
    return true;
}

/* Rewrites the part only if a column that it has changes type. */
static bool conform(Change *c, Staged *staged, const NamedSchema *part, Schema to, Err *err) {
    if (cast_needs_rewrite(part->schema, to))
        return change_rewrite(c, staged, to, (StrList){0},
                              cast_columns(c->step->arena, step_dialect(c->step), part, to), err);
    staged->relation.schema = to;
    return true;
}

bool change_take_quarantined(Change *c, Relation incoming, Err *err) {
    Arena *a = c->step->arena;
    Staged *held = &c->quarantine, fresh = {incoming};
    if (!held->relation.files.len) held->relation.schema = incoming.schema;
    if (!incoming.files.len) return true;
    if (!schema_eq(held->relation.schema, incoming.schema)) {
        SchemaMeeting meeting = {step_dialect(c->step), .has_row = part_has_row,
                                 .context = &(Meeting){c->step, {&held->relation, &incoming}}};
        PUSH(a, &meeting.parts, (NamedSchema){"the quarantine", held->relation.schema});
        PUSH(a, &meeting.parts, (NamedSchema){"the failing rows", incoming.schema});
        Schema both;
        TRY(evolve_meet(a, &meeting, &both, err));
        both = schema_stored(a, both);
        TRY(conform(c, held, &meeting.parts.items[0], both, err) &&
            conform(c, &fresh, &meeting.parts.items[1], both, err));
        EACH (file, fresh.written) PUSH(a, &held->written, *file);
    }
    held->relation.files =
        files_apply(a, held->relation.files, (DataFiles){0}, fresh.relation.files);
    return true;
}

static bool add_quarantined(Change *c, Relation written, Err *err) {
    EACH (file, written.files) PUSH(c->step->arena, &c->quarantine.written, *file);
    return change_take_quarantined(c, written, err);
}

/* Rows that `tarn erase` has removed never come back, whatever brings them. */
static bool leave_out_erased(Change *c, Schema columns, Sql *select, Err *err) {
    Step *step = c->step;
    const Erased *erased;
    TRY(erased_read(step->arena, step->lake, step->action->name, &erased, err));
    if (!erased->columns.len) return true;
    if (erased->unfinished.len)
        step_note(step, "\"tarn erase\" was interrupted on this table; give the command again");
    *select = step_sql(step, "SELECT * FROM (%S\n) AS incoming WHERE (%S) IS NOT TRUE", *select,
                       erased_condition(step->arena, step_dialect(step), erased, columns));
    return has_malformed_rows(columns) || erased_check_columns(step->arena, erased, columns, err);
}

bool change_quarantine_rows(Change *c, const Shape *shape, Err *err) {
    Step *step = c->step;
    WriteJob job = {.select = shape->select, .kept = c->quarantine.relation};
    TRY(leave_out_erased(c, shape->schema, &job.select, err));
    job.kept.schema = schema_stored(step->arena, shape->schema);
    WriteResult result;
    TRY(write(c, &job, &result, err));
    step->report->rows_read += result.rows;
    step->report->rows_quarantined += result.rows;
    job.kept.files = result.kept;
    return add_quarantined(c, job.kept, err);
}

/* The shape's rows, with nulls for the table's columns that it lacks. */
static Shape with_all_columns(const Change *c, const Shape *shape) {
    Step *step = c->step;
    Shape full = {schema_stored(step->arena, shape->schema), shape->select};
    SqlList added = {0};
    EACH (field, c->table.relation.schema) {
        if (schema_find(shape->schema, field->name) >= 0) continue;
        PUSH(step->arena, &full.schema, *field);
        PUSH(step->arena, &added,
             step_sql(step, "CAST(NULL AS %T) AS %I", field->type, field->name));
    }
    if (added.len)
        full.select = step_sql(step, "SELECT *, %S FROM (%S\n) AS incoming",
                               sql_join(step->arena, added, ", "), shape->select);
    return full;
}

static bool queries_staged_rows(const Action *action) {
    EACH (check, action->checks)
        if (!check_is_row_check(check)) return true;
    return action->incremental.unique_key.len;
}

static bool add_judged(Change *c, const Shape *shape, bool ordered, JudgedFiles files,
                       WriteResult *result, Err *err) {
    Step *step = c->step;
    Arena *a = step->arena;
    c->table.relation.schema = schema_stored(a, c->table.relation.schema);
    TRY(settle_partitions(a, &c->table.relation, err));
    Shape full = with_all_columns(c, shape);
    TRY(leave_out_erased(c, full.schema, &full.select, err));
    WriteJob job = {full.select, ordered, .kept = c->table.relation,
                    .diverted = c->quarantine.relation, .progress = &step->report->progress};
    if (c->ends_step && !queries_staged_rows(step->action)) job.on_computed = step->on_computed;
    job.context = step;
    job.part_column = SOURCE_FILE_COLUMN;
    if (files.len > 1)
        EACH (file, files) PUSH(a, &job.parts, (*file)->label);
    TRY(judge_rules(step, full.schema, &job.rules, err));
    TRY(c->replaces || c->has_judged_all || judge_narrow_references(step, full.schema, &job, err));
    judge_excuse(step, c->record.model.dropped, full.schema, job.rules);
    bool diverts = false;
    EACH (rule, job.rules) diverts |= rule->diverts;
    job.diverted.schema = (Schema){0};
    EACH (field, full.schema) /* a model may read another's quarantine */
        if (!str_eq_nocase(field->name, FAILED_CHECKS_COLUMN))
            PUSH(a, &job.diverted.schema, *field);
    PUSH(a, &job.diverted.schema, (Field){FAILED_CHECKS_COLUMN, type_list(a, type_of(TYPE_TEXT))});
    if (!write(c, &job, result, err)) {
        judge_blame(step, &full, err);
        return false;
    }
    stage(c, &c->table, (DataFiles){0}, result->kept);
    job.diverted.files = result->diverted;
    TRY(!diverts || add_quarantined(c, job.diverted, err));
    int64_t kept = files_rows(result->kept), diverted = files_rows(result->diverted);
    if (kept + diverted != result->rows)
        return fail(err, ERR_ENGINE, "the query gave %s, but the files hold %s",
                    str_plural(a, result->rows, "row"), str_count(a, kept + diverted));
    WriteResult all = *result;
    for (size_t i = 0; c->staying && i < job.rules.len; i++)
        all.tallies[i].failing += c->staying->tallies[i].failing;
    all.rows += c->staying ? c->staying->rows : 0;
    if (!files.len) judge_written(step, &all, NULL);
    for (size_t i = 0; i < files.len; i++) {
        const WriteResult *own = job.parts.len ? &result->parts[i] : result;
        files.items[i]->rows = own->rows;
        judge_written(step, own, files.items[i]->name);
    }
    step->report->rows_quarantined += diverted;
    return true;
}

/* A sample is taken once: not again from rows that are a sample already. */
static Shape sampled(Change *c, const Shape *shape) {
    Step *step = c->step;
    const Environment *env = &step->project->env;
    bool already = reads_any_sample(&step->reads);
    bool takes = env->sample_percent && step->action->sample_by && !already;
    c->record.is_sampled |= already || takes;
    if (!takes) return *shape;
    Sql kept = sample_condition(step->arena, step_dialect(step), env, step->action->sample_by);
    return (Shape){shape->schema, step_sql(step, "SELECT * FROM (%S\n) AS incoming WHERE %S",
                                           shape->select, kept)};
}

bool change_add_rows(Change *c, const Shape *shape, bool ordered, const JudgedFiles *files,
                     Err *err) {
    WriteResult result;
    Shape rows = sampled(c, shape);
    TRY(add_judged(c, &rows, ordered, files ? *files : (JudgedFiles){0}, &result, err));
    c->step->report->rows_read += result.rows;
    c->step->report->rows_published += files_rows(result.kept);
    c->rows_added += files_rows(result.kept);
    return true;
}

bool change_put_rows(Change *c, Sql select, Err *err) {
    int64_t earlier = files_rows(c->table.written);
    TRY(settle_partitions(c->step->arena, &c->table.relation, err) &&
        write_plain(c, &c->table, select, (DataFiles){0}, err));
    c->rows_added += files_rows(c->table.written) - earlier;
    return true;
}

void change_add_files(Change *c, DataFiles given) {
    DataFiles files = {0}; /* which must last until the change has cleaned up */
    EACH (file, given) PUSH(c->step->arena, &files, file_copy(c->step->arena, file, 0));
    stage(c, &c->table, (DataFiles){0}, files);
    c->step->report->rows_read += files_rows(files);
    c->step->report->rows_published += files_rows(files);
    c->rows_added += files_rows(files);
}

bool change_restate_rows(Change *c, const Shape *shape, Err *err) {
    WriteResult result;
    return add_judged(c, shape, true, (JudgedFiles){0}, &result, err);
}
