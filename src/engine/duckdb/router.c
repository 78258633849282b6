#include "engine/duckdb/router.h"

#include "base/map.h"
#include "format/parquet/coded.h"
#include "format/parquet/table_writer.h"
#include "os/thread.h"
#include "types/value.h"

#include <assert.h>

typedef struct {
    TableWriter *writer;
    size_t *picks, width; /* the batch's column for each of the writer's */
} Outlet;

struct Router {
    const WriteJob *job;
    Schema schema;
    Outlet kept, diverted;
    const Type *names_type;
    size_t part_column;
    Map part_by_value;
    Lock *lock; /* for what follows */
    int64_t rows;
    RuleTally *tallies;
    WriteResult *parts;
};

/* Whether a scan could give back every value. Plain text takes any text, and a logical type only
 * its own. The two are stored alike. */
static bool can_give_back(const Type *column, const Type *given) {
    for (size_t i = 0; i < column->fields.len; i++)
        TRY(can_give_back(column->fields.items[i].type, given->fields.items[i].type));
    return !column->logical || given->kind == TYPE_NULL || type_eq_logical(column, given);
}

static bool outlet_open(Arena *a, const Router *r, const Relation *to, size_t width,
                        TableWriterOptions options, Outlet *out, Err *err) {
    *out = (Outlet){.picks = NEW_ARRAY(a, size_t, width), .width = width};
    for (size_t i = 0; i < width; i++) {
        const Field *field = &to->schema.items[i];
        int at = schema_find(r->schema, field->name);
        if (at < 0 || !type_eq_stored(r->schema.items[at].type, field->type) ||
            !can_give_back(field->type, r->schema.items[at].type))
            return fail(err, ERR_INPUT, "the rows to write have no column \"%s\" of type %s",
                        field->name, type_name(a, field->type));
        out->picks[i] = (size_t)at;
    }
    options.store = to->store;
    options.root = to->root;
    options.schema = to->schema;
    options.partition_by = to->partition_by;
    return table_writer_new(a, &options, &out->writer, err);
}

static RuleTally *tallies_new(Arena *a, size_t count) {
    RuleTally *tallies = NEW_ARRAY(a, RuleTally, count);
    for (size_t i = 0; i < count; i++) tallies[i].samples = json_keep(a, json_array());
    return tallies;
}

static RuleTally *tallies_copy(Arena *a, const RuleTally *tallies, size_t count) {
    for (size_t i = 0; i < count; i++) json_keep(a, json_incref(tallies[i].samples));
    return arena_copy(a, tallies, count * sizeof *tallies);
}

bool router_new(Arena *a, const WriteJob *job, Schema schema, const Db *db, Router **out,
                Err *err) {
    Router *r = *out = NEW(a, Router);
    *r = (Router){job,
                  schema,
                  .names_type = type_list(a, type_of(TYPE_TEXT)),
                  .lock = lock_new(a),
                  .tallies = tallies_new(a, job->rules.len),
                  .parts = NEW_ARRAY(a, WriteResult, job->parts.len)};
    if (job->parts.len) r->part_column = (size_t)schema_find(schema, job->part_column);
    for (size_t i = 0; i < job->parts.len; i++) {
        r->parts[i].tallies = tallies_new(a, job->rules.len);
        map_put(a, &r->part_by_value, job->parts.items[i], &r->parts[i]);
    }
    bool diverts = false;
    EACH (rule, job->rules) diverts |= rule->diverts;
    int64_t memory = db_writer_memory(db), for_diverted = diverts ? memory / 4 : 0;
    TableWriterOptions options = {.max_rows_per_file = job->max_rows_per_file,
                                  .memory = memory - for_diverted,
                                  .threads = db_limits(db).threads,
                                  .scratch = db_limits(db).scratch,
                                  .ordered = job->ordered};
    TRY(outlet_open(a, r, &job->kept, job->kept.schema.len, options, &r->kept, err));
    options.memory = for_diverted;
    options.max_rows_per_file = 0;
    return !diverts || outlet_open(a, r, &job->diverted, job->diverted.schema.len - 1, options,
                                   &r->diverted, err);
}

static const uint8_t *passes(const Router *r, const Batch *batch, size_t rule) {
    return batch->columns[r->schema.len + rule].values;
}

static json_t *sample_row(const Router *r, Arena *a, const Batch *batch, size_t row) {
    json_t *object = json_object();
    for (size_t i = 0; i < r->schema.len; i++) {
        const Column *column = &batch->columns[i];
        const Coded *coded = column_coded(column);
        Buf text = {.arena = a};
        value_text(&text, coded ? &coded->dictionary : column, coded ? coded->ids[row] : row);
        json_object_set_new(
            object, r->schema.items[i].name,
            cell_json(column->type, column_has(column, row) ? buf_text(&text) : NULL));
    }
    return object;
}

/* Counts the rows from `first` up to `end`. Returns whether any is to be diverted. */
static bool tally(Router *r, Arena *a, const Batch *batch, size_t first, size_t end,
                  RuleTally *tallies) {
    bool any_diverted = false;
    for (size_t rule = 0; rule < r->job->rules.len; rule++) {
        const uint8_t *passed = passes(r, batch, rule);
        if (!memchr(passed + first, 0, end - first)) continue;
        any_diverted |= r->job->rules.items[rule].diverts;
        int64_t failing = 0;
        for (size_t row = first; row < end; row++) failing += !passed[row];
        RuleTally *t = &tallies[rule];
        lock_take(r->lock);
        t->failing += failing;
        for (size_t row = first; row < end && json_array_size(t->samples) < RULE_SAMPLES; row++)
            if (!passed[row]) json_array_append_new(t->samples, sample_row(r, a, batch, row));
        lock_release(r->lock);
    }
    return any_diverted;
}

static void tally_parts(Router *r, Arena *a, const Batch *batch) {
    const Text *values = column_uncoded(a, &batch->columns[r->part_column], batch->rows,
                                        (Pick){NULL, 0, batch->rows})
                             .values;
    for (size_t first = 0, end; first < batch->rows; first = end) {
        Bytes value = text_bytes(&values[first]);
        for (end = first + 1; end < batch->rows; end++) {
            Bytes next = text_bytes(&values[end]);
            if (next.len != value.len || memcmp(next.data, value.data, value.len) != 0) break;
        }
        WriteResult *part = map_get(&r->part_by_value, str_slice(a, value.data, value.len));
        assert(part);
        tally(r, a, batch, first, end, part->tallies);
        lock_take(r->lock);
        part->rows += (int64_t)(end - first);
        lock_release(r->lock);
    }
}

/* With room for one more column. */
static Batch pick(Arena *a, const Outlet *outlet, const Batch *batch) {
    Batch picked = {NEW_ARRAY(a, Column, outlet->width + 1), outlet->width, batch->rows};
    for (size_t i = 0; i < outlet->width; i++) picked.columns[i] = batch->columns[outlet->picks[i]];
    return picked;
}

static Column broken_rules(const Router *r, Arena *a, const Batch *batch, const uint32_t *rows,
                           size_t count) {
    RowRules rules = r->job->rules;
    Span *spans = NEW_ARRAY(a, Span, batch->rows);
    Text *names = NEW_ARRAY(a, Text, count * rules.len);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        spans[rows[i]].offset = used;
        for (size_t rule = 0; rule < rules.len; rule++) {
            const RowRule *broken = &rules.items[rule];
            if (broken->diverts && !passes(r, batch, rule)[rows[i]])
                names[used++] = text_make(broken->name, (uint32_t)strlen(broken->name));
        }
        spans[rows[i]].len = used - spans[rows[i]].offset;
    }
    Column *elements = NEW(a, Column);
    *elements = (Column){type_of(TYPE_TEXT), names};
    return (Column){r->names_type, spans, NULL, elements};
}

static bool split(Router *r, Arena *a, const Batch *batch, Err *err) {
    uint8_t *stays = memset(arena_resize(a, NULL, batch->rows), 1, batch->rows);
    for (size_t rule = 0; rule < r->job->rules.len; rule++) {
        const uint8_t *passed = passes(r, batch, rule);
        if (r->job->rules.items[rule].diverts)
            for (size_t row = 0; row < batch->rows; row++) stays[row] &= passed[row];
    }
    uint32_t *kept = arena_resize(a, NULL, 2 * batch->rows * sizeof *kept),
             *diverted = kept + batch->rows;
    size_t kept_count = 0, diverted_count = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        kept[kept_count] = diverted[diverted_count] = row;
        kept_count += stays[row];
        diverted_count += !stays[row];
    }
    Batch good = pick(a, &r->kept, batch), bad = pick(a, &r->diverted, batch);
    bad.columns[bad.width++] = broken_rules(r, a, batch, diverted, diverted_count);
    TRY(!kept_count || table_writer_append(r->kept.writer, &good, kept, kept_count, err));
    return table_writer_append(r->diverted.writer, &bad, diverted, diverted_count, err);
}

bool router_take(void *router, const Batch *batch, Err *err) {
    Router *r = router;
    lock_take(r->lock);
    r->rows += (int64_t)batch->rows;
    lock_release(r->lock);
    if (r->job->progress) *r->job->progress += (int64_t)batch->rows;
    Arena *a = arena_new();
    bool ok;
    if (r->job->parts.len) tally_parts(r, a, batch);
    if (tally(r, a, batch, 0, batch->rows, r->tallies)) {
        ok = split(r, a, batch, err);
    } else {
        Batch all = pick(a, &r->kept, batch);
        ok = table_writer_append(r->kept.writer, &all, NULL, all.rows, err);
    }
    arena_free(a);
    return ok;
}

void router_take_back(const Router *r) {
    if (r->job->progress) *r->job->progress -= r->rows;
}

bool router_finish(Router *r, Arena *a, WriteResult *out, Err *err) {
    size_t rules = r->job->rules.len;
    *out = (WriteResult){r->rows, .tallies = tallies_copy(a, r->tallies, rules),
                         .parts = arena_copy(a, r->parts, r->job->parts.len * sizeof *r->parts)};
    for (size_t i = 0; i < r->job->parts.len; i++)
        out->parts[i].tallies = tallies_copy(a, r->parts[i].tallies, rules);
    TRY(table_writer_close(r->kept.writer, err) &&
        (!r->diverted.writer || table_writer_close(r->diverted.writer, err)));
    if (r->job->on_computed) r->job->on_computed(r->job->context);
    TRY(table_writer_finish(r->kept.writer, a, &out->kept, err));
    if (!r->diverted.writer || table_writer_finish(r->diverted.writer, a, &out->diverted, err))
        return true;
    files_discard(r->job->kept.store, r->job->kept.root, out->kept);
    return false;
}
