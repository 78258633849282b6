#include "format/text/reader.h"

#include "format/text/bounds.h"
#include "format/text/cutter.h"
#include "format/text/utf8.h"
#include "os/cores.h"
#include "os/os.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MEMORY_PER_THREAD = 48 << 20, MOST_THREADS = 8 };

/* What is kept of a CSV file until its layout is proved. */
typedef struct {
    const CsvLayout *layout;
    CsvRivals rivals;
} Proof;

/* One reading of the input. */
typedef struct {
    Arena *arena; /* the job's; under `lock` */
    const TextJob *job;
    const ReadOptions *options;
    const TextSink *sink; /* NULL while sampling */
    const Plan *plan;
    Node *root;
    unsigned number;
    Cutter *cutter;       /* under `cutting` */
    Cutter **own_cutters; /* one per thread */
    Lock *cutting, *lock;
    atomic_bool abandoned, failed;
    bool misfit;
    size_t failed_block, bad_bytes;
    Err *err;
    Escape better_escape; /* of the block that failed */
    TextFileResult *files;
    Proof *proofs;
    Arena *memory; /* the pass's own, which holds its layouts; lasts until the next one */
} Pass;

static void abandon(Pass *p) {
    if (!atomic_exchange(&p->abandoned, true) && p->sink && p->sink->abandon)
        p->sink->abandon(p->sink->context);
}

/* Of several errors, the user hears of the one nearest the start. */
static void record_failure(Pass *p, size_t block, Escape better_escape, const Err *err) {
    lock_take(p->lock);
    if (block < p->failed_block) {
        p->failed_block = block;
        p->better_escape = better_escape;
        *p->err = *err;
    }
    lock_release(p->lock);
    p->failed = true;
    abandon(p);
}

static bool deliver(Work *w, const Batch *batch, Err *err) {
    Pass *p = w->context;
    if (w->misfit) abandon(p);
    if (batch && p->sink && !p->abandoned)
        TRY(p->sink->append(p->sink->context, w->block->id, batch, err) || p->abandoned);
    return cancel_check(err);
}

static TextForm form_of(Arena *a, const Block *first, const ReadOptions *options) {
    const Layout *layout = first->layout;
    CsvDialect csv = layout->csv.dialect;
    Bytes header = options->keep_repeated_headers ? (Bytes){0} : layout->csv.header;
    return (TextForm){layout->format,
                      first->line - 1,
                      layout->json_lines,
                      csv.sep,
                      csv.quote,
                      csv.spaced,
                      header.len ? str_slice(a, header.data, header.len) : NULL,
                      csv_sep_setting(a, &csv),
                      !csv_is_plain(&csv)};
}

static void note_keys(Arena *a, const Work *w, TextFileResult *file) {
    EACH (node, w->root->fields) {
        if (!(*node)->last_object) continue;
        const char *key = str_lower(w->arena, (*node)->name);
        if (!map_get(&file->keys, key)) map_put(a, &file->keys, str_copy(a, key), file);
    }
}

static bool keep_results(Pass *p, const Work *w, Err *err) {
    const Block *block = w->block;
    TextFileResult *file = &p->files[block->id.file];
    if (!p->job->fixed) node_merge(p->arena, p->root, w->root);
    p->misfit |= w->misfit;
    file->rows += w->rows;
    note_keys(p->arena, w, file);
    passed_over_add(&file->passed_over, w->passed_over);
    file->passed_over.footer_lines += block->footer_lines;
    Proof *proof = &p->proofs[block->id.file];
    proof->layout = &block->layout->csv;
    rivals_merge(p->arena, &proof->rivals, &w->rivals, proof->layout->names.len);
    if (block->starts_file) {
        file->form = form_of(p->arena, block, p->options);
        file->passed_over.title_lines = block->layout->csv.title_lines;
        EACH (name, block->layout->csv.names)
            PUSH(p->arena, &file->columns, str_copy(p->arena, *name));
    }
    p->bad_bytes += w->bad_bytes;
    if (p->bad_bytes > MOST_BAD_ROW_BYTES) return too_many_bad_rows(block->file, err);
    if (p->abandoned && p->sink) return true;
    EACH (bad, w->bad_rows)
        PUSH(p->arena, &file->bad_rows,
             (BadRow){bad->line, str_copy(p->arena, bad->text), str_copy(p->arena, bad->reason)});
    return true;
}

static bool convert_block(Pass *p, Work *w, Err *err) {
    const Block *block = w->block;
    work_start(w);
    size_t valid = utf8_valid_len(block->text);
    w->has_bad_bytes = valid < block->text.len;
    if (w->has_bad_bytes && !p->job->fixed)
        return fail_encoding(block->file, work_line(w, block->text.data + valid), err);
    Format format = block->layout->format;
    TRY(format == FORMAT_CSV    ? csv_read_block(w, err)
        : format == FORMAT_JSON ? json_read_block(w, err)
                                : lines_read_block(w, err));
    TRY(deliver(w, NULL, err));
    lock_take(p->lock);
    bool ok = keep_results(p, w, err);
    lock_release(p->lock);
    return ok;
}

/* What one thread converts into one block of the sink's: a block of a file, or a run of files. */
typedef struct {
    Pass *pass;
    Arena *arena;
    Workroom *room;
    Cutter *run; /* NULL for a block */
    Block block;
    /* As it was when the turn was taken. Later turns have added nothing to it, so the columns are
     * ranked by where they first appear. */
    Node *root;
    uint64_t ranks_used;
    Escape better_escape;
} Turn;

static bool take_turn(Turn *t, Cutter *own, bool *found, Err *err) {
    Pass *p = t->pass;
    if (p->failed) return true;
    *found = cutter_take_run(p->cutter, own);
    if (*found)
        t->run = own;
    else
        TRY(cutter_next(p->cutter, t->arena, &t->room->text, &t->block, found, err));
    if (!*found) return true;
    if (p->number && p->job->progress)
        p->job->progress(p->job->context, cutter_share(p->cutter), p->number > 1);
    lock_take(p->lock);
    t->root = node_copy(t->arena, p->root);
    lock_release(p->lock);
    return true;
}

static bool convert_in_turn(Turn *t, Arena *a, Node *root, Err *err) {
    Pass *p = t->pass;
    uint64_t first_rank = (uint64_t)p->number << 60 | (uint64_t)(t->block.id.number + 1) << 24;
    Work *w = NEW(a, Work);
    *w = (Work){a,
                .room = t->room,
                .block = &t->block,
                .options = p->options,
                .plan = p->plan,
                .root = root,
                .next_rank = first_rank + t->ranks_used,
                .deliver = deliver,
                .context = p};
    bool ok = convert_block(p, w, err);
    t->ranks_used = w->next_rank - first_rank;
    t->better_escape = w->better_escape;
    return ok;
}

static bool convert_run(Turn *t, Err *err) {
    bool ok = true;
    for (bool found = true; ok && found;) {
        Arena *a = arena_new();
        Block block;
        ok = cutter_next(t->run, a, &t->room->text, &block, &found, err);
        if (!ok || found) t->block = block;
        if (ok && found) ok = convert_in_turn(t, a, node_copy(a, t->root), err);
        arena_free(a);
    }
    return ok;
}

static bool convert_turn(Turn *t, Err *err) {
    const Pass *p = t->pass;
    TRY(t->run ? convert_run(t, err) : convert_in_turn(t, t->arena, t->root, err));
    return !p->sink || !p->sink->end_block || p->abandoned ||
           p->sink->end_block(p->sink->context, t->block.id, err) || p->abandoned;
}

static bool take_turns(void *context, size_t index, int worker, Err *err) {
    (void)worker;
    Pass *p = context;
    Arena *own = arena_new();
    Workroom room = {{own}, {own}, {own}};
    for (bool found = true; found; cores_give_way()) {
        Turn t = {p, arena_new(), &room};
        found = false;
        lock_take(p->cutting);
        if (!take_turn(&t, p->own_cutters[index], &found, err))
            record_failure(p, t.block.id.number, 0, err);
        lock_release(p->cutting);
        if (found && !convert_turn(&t, err))
            record_failure(p, t.block.id.number, t.better_escape, err);
        arena_free(t.arena);
    }
    arena_free(own);
    return true;
}

static int thread_count(const TextJob *job) {
    int64_t most = job->memory ? job->memory / MEMORY_PER_THREAD : MOST_THREADS;
    return (int)MAX(1, MIN(MIN(job->threads, MOST_THREADS), most));
}

/* Pass 0 reads only a sample. */
static bool run_pass(Pass *p, unsigned number, const Plan *plan, const TextSink *sink, Err *err) {
    if (sink) TRY(sink->start(sink->context, plan->schema, err));
    arena_free(p->memory);
    Arena *a = arena_new();
    int threads = number ? thread_count(p->job) : 1;
    *p = (Pass){p->arena, p->job, p->options, sink, plan, p->root, number, .err = err, .memory = a};
    p->cutter = cutter_new(a, p->job, threads, number == 0);
    p->own_cutters = NEW_ARRAY(a, Cutter *, threads);
    for (int i = 0; i < threads; i++) p->own_cutters[i] = cutter_for_runs(arena_child(a), p->job);
    p->cutting = lock_new(a);
    p->lock = lock_new(a);
    p->failed_block = SIZE_MAX;
    p->files = NEW_ARRAY(p->arena, TextFileResult, p->job->files.len);
    p->proofs = NEW_ARRAY(a, Proof, p->job->files.len);
    Err unused;
    return cores_for((size_t)threads, threads, take_turns, p, &unused) && !p->failed;
}

/* The parts of one dump have no header, or all have the same. So a first row of words is data if
 * other files are as wide and none has any of its names. */
static bool check_assumed_headers(const Pass *p, Err *err) {
    Arena *a = p->memory;
    Map users = {0}; /* how many files have each name */
    size_t *of_width = NEW_ARRAY(a, size_t, MOST_COLUMNS + 1);
    const Proof *end = p->proofs + p->job->files.len;
    for (const Proof *proof = p->proofs; proof < end; proof++) {
        if (!proof->layout->columns) continue;
        of_width[proof->layout->names.len]++;
        EACH (name, proof->layout->names) {
            const char *key = elsewhere_name(a, p->options, *name);
            size_t *count = map_get(&users, key);
            if (!count) map_put(a, &users, key, count = NEW(a, size_t));
            ++*count;
        }
    }
    Schema earlier;
    TRY(text_evidence_schema(a, p->job->evidence, &earlier, err));
    if (earlier.len && earlier.len <= MOST_COLUMNS && str_eq(earlier.items->name, "column1"))
        of_width[earlier.len]++;
    for (const Proof *proof = p->proofs; proof < end; proof++) {
        StrList names = proof->layout->names;
        bool is_alone =
            proof->layout->header_is_assumed && names.len > 1 && of_width[names.len] > 1;
        for (size_t i = 0; i < names.len && is_alone; i++)
            is_alone =
                *(size_t *)map_get(&users, elsewhere_name(a, p->options, names.items[i])) == 1 &&
                schema_find(earlier, names.items[i]) < 0;
        if (!is_alone) continue;
        err_set(
            err, ERR_INPUT,
            "the first row may be a header, or may be data: no other file has any of its names");
        err_hint(err, "Set header (--header) to true or false.");
        return err_at(err, p->job->files.items[proof - p->proofs].name, p->options->skip + 1);
    }
    return true;
}

static bool judge_layouts(const Pass *p, Err *err) {
    for (size_t i = 0; i < p->job->files.len; i++) {
        const Proof *proof = &p->proofs[i];
        p->files[i].form.has_null_marks = proof->rivals.has_null_mark;
        TRY(rivals_judge(&proof->rivals, proof->layout, p->job->files.items[i].name, err));
    }
    return p->job->files.len + (p->job->evidence != NULL) < 2 || check_assumed_headers(p, err);
}

static bool make_plan(Pass *p, bool is_guess, Plan *out, Err *err) {
    const TextFiles *files = &p->job->files;
    if (plan_make(p->arena, p->root, p->options, p->job->narrow, is_guess, out, err)) return true;
    return files->len == 1 ? err_at(err, files->items[0].name, 0) : false;
}

static bool convert_all(Pass *p, const TextSink *sink, Plan *proved, Err *err) {
    enum { LAST_PASS = 3 };
    Plan tried;
    TRY(run_pass(p, 0, NULL, NULL, err) && make_plan(p, true, &tried, err));
    for (unsigned number = 1; number <= LAST_PASS; number++) {
        const TextSink *taker = tried.schema.len ? sink : NULL;
        TRY(run_pass(p, number, &tried, taker, err) && make_plan(p, false, proved, err));
        if (!p->misfit && plan_eq(&tried, proved)) return judge_layouts(p, err);
        tried = *proved;
    }
    return fail(err, ERR_IO, "could not infer the types, since the input keeps changing");
}

static bool became_text(const Type *old, const Type *now) {
    if (old->kind == TYPE_NULL) return false;
    if (now->kind == TYPE_TEXT || now->kind == TYPE_JSON) return old->kind != now->kind;
    EACH (field, old->fields) {
        int found = schema_find(now->fields, field->name);
        if (found >= 0 && became_text(field->type, now->fields.items[found].type)) return true;
    }
    return false;
}

bool text_evidence_schema(Arena *a, const json_t *evidence, Schema *out, Err *err) {
    const json_t *stored = json_object_get(evidence, "schema");
    *out = (Schema){0};
    return !stored || schema_from_json(a, stored, out, err);
}

static bool list_now_text(Arena *a, const json_t *evidence, TextResult *out, Err *err) {
    Schema old;
    TRY(text_evidence_schema(a, evidence, &old, err));
    EACH (field, old) {
        int found = schema_find(out->schema, field->name);
        if (found >= 0 && became_text(field->type, out->schema.items[found].type))
            PUSH(a, &out->now_text, out->schema.items[found].name);
    }
    return true;
}

static int by_line(const void *x, const void *y) {
    int64_t first = ((const BadRow *)x)->line, second = ((const BadRow *)y)->line;
    return (first > second) - (first < second);
}

/* Escapes that one row shows are those of the whole export, so all of it is read again. */
static bool read_all(Pass *p, ReadOptions *options, const TextSink *sink, Plan *plan, Err *err) {
    p->root = node_from_json(p->arena, json_object_get(p->job->evidence, "seen"));
    if (p->job->fixed) {
        plan_fixed(p->arena, *p->job->fixed, options, &p->root, plan);
        return run_pass(p, 1, plan, sink, err) && judge_layouts(p, err);
    }
    if (convert_all(p, sink, plan, err)) return true;
    if (options->escape || !p->better_escape) return false;
    options->escape = p->better_escape;
    return read_all(p, options, sink, plan, err);
}

bool text_read(Arena *a, const TextJob *job, const TextSink *sink, TextResult *out, Err *err) {
    ReadOptions options = *job->options;
    options.quarantine_bad_rows |= job->fixed != NULL;
    TextJob own = *job;
    own.options = &options;
    Pass p = {a, &own, &options};
    Plan plan;
    bool ok = read_all(&p, &options, sink, &plan, err);
    arena_free(p.memory);
    TRY(ok);
    *out = (TextResult){plan.schema, p.files};
    for (size_t i = 0; i < job->files.len; i++) {
        BadRows *bad = &p.files[i].bad_rows;
        if (bad->len) qsort(bad->items, bad->len, sizeof *bad->items, by_line);
    }
    if (job->fixed) {
        out->evidence = json_keep(a, json_deep_copy(job->evidence));
        return true;
    }
    plan_bind(&plan, p.root);
    out->evidence = json_keep(a, json_pack("{so so}", "seen", node_to_json(p.root), "schema",
                                           schema_to_json(plan.schema, true)));
    return list_now_text(a, job->evidence, out, err);
}

typedef struct {
    BatchFn receive;
    void *context;
} Receiver;

static bool start_nothing(void *context, Schema schema, Err *err) {
    (void)context, (void)schema, (void)err;
    return true;
}

static bool pass_on(void *context, BlockId block, const Batch *batch, Err *err) {
    (void)block;
    const Receiver *receiver = context;
    return receiver->receive(receiver->context, batch, err);
}

bool text_read_fixed(Arena *a, TextFile bytes, const ReadOptions *options, Schema schema,
                     const json_t *evidence, BatchFn receive, void *context, TextFileResult *out,
                     Err *err) {
    TextJob job = {{&bytes, 1}, options, evidence, &schema, .threads = 1};
    TextSink sink = {&(Receiver){receive, context}, start_nothing, pass_on};
    TextResult result;
    TRY(text_read(a, &job, &sink, &result, err));
    *out = result.files[0];
    return true;
}
