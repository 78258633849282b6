/* A connector's batch as the loader's source. */
#include "build/load/batch.h"

#include "base/fault.h"
#include "build/builders.h"
#include "build/judge.h"
#include "build/load/loader.h"
#include "format/parquet/partitioning.h"
#include "os/os.h"
#include "os/secret.h"
#include "source/batch_time.h"
#include "source/stream/decode.h"

typedef struct {
    Load load;
    StreamBatch *batch;
    StreamLayout layout;
    Decoding decoding;
    Schema earlier_types; /* the layout's, before this batch */
    bool keeps_types;     /* wider ones have been tried, and failed */
    bool has_blamed;      /* some good records have been given faults */
    Sql is_taken;         /* as in batch_reread; or no text */
    bool is_futile;       /* none of those is good */
} Batched;

static bool begin(Load *load, Err *err) {
    const Relation *table = &load->step->table->relation;
    Sql is_taken = ((Batched *)load)->is_taken;
    Change *c = load->change = change_new(load->step, is_taken.text ? "RELEASE" : "APPEND", false);
    TRY(!is_taken.text || change_delete(c, &c->quarantine, NULL, is_taken, NULL, err));
    bool is_settled = load->before.len || table->files.len;
    return !is_settled || ((Batched *)load)->batch->blocked ||
           strs_eq_nocase(table->partition_by, load->step->action->partition_by) ||
           fail(err, ERR_INPUT, "partitionBy has changed, but a stream keeps its partitions");
}

static bool decode(Batched *b, Shape *out, Err *err) {
    Step *step = b->load.step;
    Arena *a = step->arena;
    const Source *source = step->action->source;
    const StreamRecord *last = &step->record->stream;
    Records records = b->batch->intake.records;
    b->decoding = (Decoding){
        .arena = a,
        .layout = &b->layout,
        .extends = step->action->on_schema_change != DRIFT_FAIL,
        .keeps_types = b->keeps_types,
        .enveloped = records.items[0].envelope != NULL,
        .normalize_names = source->normalize_names,
        .names = json_keep(a, last->names ? json_deep_copy(last->names) : json_object())};
    TRY(layout_load(a, &source->read, last->layout, &b->layout, err));
    b->earlier_types = b->layout.schema;
    /* An older stream gains the column as it would a new key. */
    b->layout.keeps_headers |=
        b->decoding.extends && schema_find(b->layout.schema, HEADERS_COLUMN) < 0;
    TRY(step->session->ops->export(step->session, a, false, &(Sql){"SELECT 1"}, &b->decoding.conn,
                                   err));
    FAULT("stream.before_batch", err);
    if (!b->batch->blocked) return decode_records(&b->decoding, records, out, err);
    EACH (record, records) {
        Record bad = *record;
        bad.fault = bad.fault ? bad.fault : b->batch->blocked;
        PUSH(a, &b->decoding.bad, bad);
    }
    return true;
}

static bool read_batch(Load *load, Err *err) {
    Batched *b = (Batched *)load;
    Arrival arrival = {.name = "the batch"};
    TRY(b->has_blamed ? decode_again(&b->decoding, &arrival.shape, err)
                      : decode(b, &arrival.shape, err));
    arrival.is_empty = !b->decoding.good.len;
    PUSH(load->step->arena, &load->arrivals, arrival);
    b->is_futile = arrival.is_empty && b->is_taken.text;
    return !b->is_futile || fail(err, ERR_CHECK, "every record is still malformed");
}

static bool bad_rows(Load *load, const Arrival *arrival, Shape *out, Err *err) {
    (void)arrival;
    Decoding *decoding = &((Batched *)load)->decoding;
    Records bad = decoding->bad;
    if (!bad.len) return true;
    (load->step->is_releasing ? step_log : step_note)(
        load->step, "%s quarantined unread; the first because %s",
        str_plural(load->step->arena, (int64_t)bad.len, "record"), bad.items[0].fault);
    return decode_bad_rows(decoding, out, err);
}

static bool try_partitions(void *partitioning, const Batch *batch, Err *err) {
    Arena *a = arena_new();
    const char **values, *folder;
    bool ok = true;
    for (size_t row = 0; ok && row < batch->rows; row++)
        ok = partition_describe(a, partitioning, batch, row, &values, &folder, err);
    arena_free(a);
    if (ok) return true;
    err->kind = ERR_ENGINE; /* like a value that a CAST refuses */
    return false;
}

/* Evaluates `select`, the row checks and the partitions on some of the input, and keeps nothing. */
static bool try_rows(Load *load, size_t first, size_t count, Err *err) {
    Step *step = load->step;
    Arrival part = load->arrivals.items[0];
    part.shape.select = step_sql(step, "FROM (%S) LIMIT %D OFFSET %D", part.shape.select,
                                 (int64_t)count, (int64_t)first);
    TRY(arrivals_prepare(load, (Arrivals){&part, 1}, err));
    Shape rows = arrival_rows(load, &part);
    RowRules rules = {0};
    TRY(judge_rules(step, rows.schema, &rules, err));
    Partitioning partitioning;
    TRY(partitioning_new(step->arena, schema_stored(step->arena, rows.schema),
                         step->action->partition_by, &partitioning, err));
    SqlList values = {0};
    PUSH(step->arena, &values, sql_trusted("*"));
    EACH (rule, rules) PUSH(step->arena, &values, step_sql(step, "(%S\n) IS TRUE", rule->passes));
    Sql all =
        step_sql(step, "FROM (%S\n) SELECT %S", rows.select, sql_join(step->arena, values, ", "));
    Conn *conn;
    return step->session->ops->export(step->session, step->arena, false, &all, &conn, err) &&
           conn_describe(conn, step->arena, all, &rows, err) &&
           conn_stream(conn, &rows, try_partitions, &partitioning, err);
}

/* One value that a CAST refuses fails the whole statement, so its row is found by halving. Returns
 * false if the fault is not that of a few rows. */
static bool blame_rows(Batched *b) {
    enum { MOST_TRIALS = 2000 };
    Records good = b->decoding.good;
    Arena *a = b->load.step->arena;
    Err err;
    TRY(try_rows(&b->load, 0, 0, &err));
    bool found = false;
    size_t at = 0, size = good.len;
    for (int trials = 0; at < good.len; trials++) {
        TRY(trials < MOST_TRIALS);
        size = MIN(size, good.len - at);
        if (try_rows(&b->load, at, size, &err)) {
            at += size;
            size *= 2;
            continue;
        }
        TRY(err.kind == ERR_ENGINE && err.cause != CAUSE_NO_MEMORY);
        if (size > 1) {
            size /= 2;
            continue;
        }
        good.items[at++].fault = str_copy(a, secret_redact(a, err.msg));
        found = true;
    }
    return found;
}

/* Whether this batch has changed the type in which some column is read. */
static bool has_widened(const Batched *b) {
    return cast_needs_rewrite(b->earlier_types, b->layout.schema);
}

/* One record must not block a stream. So the records that fail are set aside; or else those that
 * need wider types, which the stored rows or `select` may not be able to take. */
static bool recover(Load *load, Setback setback, Err *err) {
    Batched *b = (Batched *)load;
    Step *step = load->step;
    if (setback == SETBACK_TEXT) {
        err_set(err, ERR_INPUT,
                "column \"%s\" would have to become text, but a stream's values never change kind",
                load->now_text.items[0]);
        err_hint(err, "In `select`, cast it or give it a new name.");
    }
    TRY((err->kind == ERR_ENGINE || err->kind == ERR_INPUT) && err->cause != CAUSE_NO_MEMORY);
    b->has_blamed = setback == SETBACK_ROWS && !b->has_blamed && blame_rows(b);
    if (b->has_blamed) return true;
    TRY(!b->keeps_types && has_widened(b));
    step_note(step, "no type is widened, because %s", secret_redact(step->arena, err->msg));
    return b->keeps_types = true;
}

static bool finish(Load *load, Err *err) {
    (void)err;
    Batched *b = (Batched *)load;
    Step *step = load->step;
    StrList passed_over = passed_over_phrases(step->arena, b->layout.passed_over, false);
    EACH (phrase, passed_over) step_note(step, "skipped %s", *phrase);
    load->change->record.stream =
        (StreamRecord){.batch = b->batch->id,
                       .position = b->batch->intake.position,
                       .layout = json_keep(step->arena, layout_to_json(&b->layout)),
                       .names = b->decoding.names,
                       .batch_time = b->batch->time,
                       .expired = step->record->stream.expired};
    b->batch->rows = step->report->rows_published;
    b->batch->quarantined = step->report->rows_quarantined;
    return true;
}

static const SourceOps OPS = {begin, read_batch, NULL, bad_rows, recover, finish};

bool batch_reread(Step *step, Records records, Sql is_taken, Err *err) {
    const StreamRecord *last = &step->record->stream;
    StreamBatch batch = {.id = last->batch,
                         .time = batch_time_next(last->batch_time, os_now()),
                         .intake = {records, last->position}};
    Batched b = {
        {.ops = &OPS, .step = step, .batch_time = batch.time}, &batch, .is_taken = is_taken};
    return load_run(&b.load, err) || b.is_futile;
}

bool batch_build(Step *step, StreamBatch *batch, Err *err) {
    const char *last = step->record->stream.batch;
    batch->committed = str_eq(last, batch->id);
    if (batch->committed) return step_resume(step, err);
    batch->has_rival = !str_eq(last, batch->follows);
    if (batch->has_rival) {
        err_set(err, ERR_INPUT,
                "table \"%s\" was restored, dropped or streamed to by another process",
                step->action->label);
        err_hint(err,
                 "A stream has one owner. Start it again to go on from what the table now holds.");
        return false;
    }
    /* A release has made a batch since the stream took this one. */
    int64_t last_time = step->record->stream.batch_time;
    if (batch->time <= last_time) batch->time = batch_time_next(last_time, os_now());
    Batched b = {{.ops = &OPS, .step = step, .batch_time = batch->time}, batch};
    bool ok = step_begin(step, "a batch has arrived", err) && load_run(&b.load, err);
    batch->committed = str_eq(step->record->stream.batch, batch->id);
    return ok && step_settle(step, err);
}
