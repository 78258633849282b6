#include "build/bigquery/load.h"

#include "build/bigquery/metadata.h"
#include "build/bigquery/parcel.h"
#include "build/builders.h"
#include "engine/bigquery/jobs.h"
#include "engine/bigquery/upload.h"
#include "lake/quarantine.h"
#include "lake/source_file.h"
#include "os/hash.h"
#include "os/os.h"

enum { MOST_TRIES = 3, RETRY_PAUSE_MS = 500 };

static const char *created(const json_t *table) { return json_get_text(table, "creationTime"); }

/* Records how the job has ended. */
static bool settle(Target *t, const json_t *job, Err *err) {
    State *state = &t->state;
    if (!job_is_void(job) && !job_error(job)) {
        TRY(target_look(t, err));
        state->record = *state->work.record;
        state->loaded = state->work.loaded;
        state->loaded.created = created(t->table);
        state->data_id = state->stamp = table_stamp(t->arena, t->table);
        state->metadata = NULL;
    }
    state->work = (Work){0};
    return target_save(t, err);
}

bool load_resume(Target *t, Err *err) {
    json_t *job;
    step_note(t->step, "an earlier run left job %s, which was looked up first",
              json_get_text(t->state.work.job, "jobId"));
    return job_find(t->bigquery, t->arena, t->state.work.job, &job, err) && settle(t, job, err);
}

/* A stamp also moves with a description, so that alone does not show other rows. */
static bool has_other_rows(const Target *t) {
    return json_object_get(t->table, "streamingBuffer") ||
           (!str_eq(table_stamp(t->arena, t->table), t->state.stamp) &&
            member_integer(t->table, "numRows") != t->state.loaded.rows);
}

static bool refuse_others_rows(const Target *t, Err *err) {
    const char *name = bigquery_name_text(t->arena, t->name);
    if (!t->table) return true;
    if (!t->state.loaded.data_id || !str_eq(created(t->table), t->state.loaded.created)) {
        err_set(err, ERR_INPUT, "BigQuery has a table \"%s\" that this source did not make", name);
        err_hint(err, "If the source is a sample of that table, declare the table. To replace the "
                      "table, drop it in BigQuery.");
        return false;
    }
    if (!has_other_rows(t)) return true;
    err_set(err, ERR_INPUT, "something else has added or removed rows in \"%s\"", name);
    err_hint(err,
             "To give up those changes, drop the table in BigQuery. The next run loads it again.");
    return false;
}

/* Reads the table and its state, and fails unless the source may write there. */
static bool open_target(Target *t, Err *err) {
    const Work *work = &t->state.work;
    TRY(bigquery_state_read(t->records, t->arena, t->name, &t->state, err));
    if (work->loaded.data_id && t->step->options.dry_run) {
        target_begin(t, "an earlier run had begun it");
        return true;
    }
    TRY(!work->loaded.data_id || load_resume(t, err));
    TRY(target_look(t, err));
    if (refuse_others_rows(t, err)) return true;
    /* They may be those of another run, which has then written a newer state. */
    State now;
    Err unread;
    if (bigquery_state_read(t->records, t->arena, t->name, &now, &unread) &&
        now.number == t->state.number)
        return false;
    return fail(err, ERR_CONFLICT, "another run is loading it");
}

/* A copy that starts over has only the rows of the files that are still there. */
static bool require_copy(const Target *t, Err *err) {
    const Step *step = t->step;
    LakeEntry own;
    if (!t->table || step->table->version >= t->state.loaded.version) return true;
    TRY(lake_get_latest(step->lake, step->action->name, &own, err));
    if (own.table->version >= t->state.loaded.version) return true;
    err_set(err, ERR_INPUT, "the lake no longer has its copy of the rows in \"%s\"",
            bigquery_name_text(t->arena, t->name));
    err_hint(err, "Put the lake back as it was. To start over, drop the table in BigQuery.");
    return false;
}

static const char *why_send(const Target *t, const LakeEntry *own) {
    if (own->table->version < 0) return NULL;
    if (!t->table) return "BigQuery does not have the table";
    if (t->step->options.full_refresh) return "--full-refresh was given";
    return str_eq(t->state.loaded.data_id, own->table->state.data_id)
               ? NULL
               : "BigQuery does not have its latest rows";
}

/* The files that the table has gained since it was sent, if that is all that has happened. */
static bool find_appended(const Target *t, const Snapshot *now, DataFiles *out) {
    const Loaded *then = &t->state.loaded;
    Tables *tables = lake_tables(t->step->lake);
    TableChanges changes;
    Err ignored; /* all the rows are sent instead */
    TRY(tables->ops->changes(tables, t->arena, now, then->version, then->data_id, &changes,
                             &ignored));
    TRY(!changes.removed.len && !changes.unexpired.len && !changes.has_erasure);
    *out = changes.added;
    return true;
}

static bool run_load(Target *t, json_t *load, const char *path, Work work, Err *err) {
    for (int64_t tries = 1;; tries++) {
        JobUpload *upload;
        json_t *job;
        work.job = job_new_reference(t->bigquery, t->arena);
        step_log(t->step, "job %s:\n%s", json_get_text(work.job, "jobId"),
                 json_text(t->arena, load));
        TRY(job_upload_start(t->bigquery, t->arena, work.job, load, path, &upload, err));
        t->state.work = work;
        TRY(target_save(t, err) && job_upload_finish(upload, &job, err));
        if (job_is_void(job)) return fail(err, ERR_CONFLICT, "another run is loading it");
        TRY(settle(t, job, err));
        if (tries == MOST_TRIES || !bigquery_may_pass(job_error(job)))
            return job_succeeded(job, err);
        TRY(cancel_sleep(RETRY_PAUSE_MS * tries, err));
    }
}

/* SELECT * has the same columns there as on this machine, where it leaves out the file's name. */
static Schema columns_to_send(Arena *a, const LakeEntry *own) {
    Schema columns = {0};
    EACH (column, own->table->relation.schema)
        if (own->record->mirrors || !str_eq(column->name, SOURCE_FILE_COLUMN))
            PUSH(a, &columns, *column);
    return columns;
}

static bool send(Target *t, const LakeEntry *own, const TableRecord *record, Err *err) {
    Arena *a = t->arena;
    Relation rows = own->table->relation;
    Schema columns = columns_to_send(a, own);
    json_t *fields;
    const char *path;
    TRY(parcel_fields(a, columns, &fields, err));
    Loaded next = {own->table->state.data_id, own->table->version, files_rows(rows.files),
                   hash_bytes(a, bytes_of(json_text(a, fields)))};
    bool keeps_columns =
        !t->step->options.full_refresh && str_eq(next.columns, t->state.loaded.columns);
    const char *disposition = !t->table                                   ? "WRITE_EMPTY"
                              : !keeps_columns                            ? "WRITE_TRUNCATE"
                              : find_appended(t, own->table, &rows.files) ? "WRITE_APPEND"
                                                                          : "WRITE_TRUNCATE_DATA";
    TRY(parcel_write(a, lake_db(t->step->lake), &rows, columns, &path, err));
    TRY(t->table || bigquery_need_dataset(t->bigquery, a, t->name, err));
    json_t *load = json_keep(
        a, json_pack("{s{ss ss ss} s{sO} ss s{sb} ss ss}", "destinationTable", "projectId",
                     t->name.project, "datasetId", t->name.dataset, "tableId", t->name.name,
                     "schema", "fields", fields, "sourceFormat", "PARQUET", "parquetOptions",
                     "enableListInference", true, "writeDisposition", disposition,
                     "createDisposition", t->table ? "CREATE_NEVER" : "CREATE_IF_NEEDED"));
    TRY(run_load(t, load, path, (Work){record, .loaded = next}, err));
    step_note(t->step, "loaded %s into %s", str_plural(a, files_rows(rows.files), "row"),
              bigquery_name_text(a, t->name));
    return true;
}

/* Keeps the descriptions and the verdict up to date. Readers are not to take that for new rows. */
static bool describe(Target *t, const TableRecord *record, Err *err) {
    State *state = &t->state;
    bool is_described = str_eq(metadata_hash(t), state->metadata);
    if (!t->table || (is_described && state->record.judged.verdict == record->judged.verdict))
        return true;
    const char *before = table_stamp(t->arena, t->table);
    if (!str_eq(before, state->stamp)) state->data_id = before;
    TRY(is_described || metadata_apply(t, err));
    state->record = *record;
    state->stamp = table_stamp(t->arena, t->table);
    state->metadata = metadata_hash(t);
    return target_save(t, err);
}

static bool catch_up(Target *t, TableName name, Err *err) {
    LakeEntry own;
    TRY(lake_get_latest(t->step->lake, name, &own, err));
    const char *reason = why_send(t, &own);
    if (reason) target_begin(t, reason);
    if (t->step->options.dry_run) return true;
    TableRecord *record = NEW(t->arena, TableRecord);
    *record = (TableRecord){true, .judged = own.record->judged};
    if (reason && !own.record->mirrors && !t->step->report->method)
        t->step->report->rows_published = files_rows(own.table->relation.files);
    return (!reason || send(t, &own, record, err)) && describe(t, record, err);
}

static Target target_for(Step *step, BigQuery *bigquery, Lake *records, TableName name) {
    return (Target){
        step, step->arena, bigquery,
        (BigQueryName){bigquery_settings(bigquery)->source_project, name.schema, name.name},
        records};
}

static const json_t *descriptor(Arena *a, const Action *source) {
    return source->description
               ? json_keep(a, json_pack("{so}", "description", json_from_text(source->description)))
               : NULL;
}

bool load_source(Step *step, BigQuery *bigquery, Lake *records, Builder other, Err *err) {
    TableName name = step->action->name, quarantine = quarantine_name(step->arena, name);
    Target t = target_for(step, bigquery, records, name);
    t.described = descriptor(t.arena, step->action);
    /* The state is read before the rows, which are then at least as new as those that it names. */
    TRY(open_target(&t, err) && require_copy(&t, err));
    /* A forget or a release that has been committed is not done again after a conflict. */
    bool is_done = step->has_committed && (other || step->options.releases);
    TRY(is_done || (other ? other : action_build)(step, err));
    if (step->goes_again) return true;
    TRY(catch_up(&t, name, err));
    LakeEntry own;
    TRY(lake_get(step->lake, quarantine, &own, err));
    if (own.table->version < 0) return true;
    t = target_for(step, bigquery, records, quarantine);
    return open_target(&t, err) && catch_up(&t, quarantine, err);
}
