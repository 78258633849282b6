/* Text files reach SQL as Parquet copies, which DuckDB reads both in order and in parallel. A
 * series of small files shares one. A copy is a scratch file, or else is written as the table that
 * it is for would have it. Of a file that is only proved, nothing is kept. */
#include "source/files/input_parts.h"

#include "db/scan.h"
#include "format/parquet/file_writer.h"
#include "format/parquet/table_writer.h"
#include "os/fs.h"
#include "os/thread.h"
#include "source/own_columns.h"

enum { MIDDLING_BYTES_PER_THREAD = 16 << 20 };

/* Of one series. */
typedef struct {
    size_t first_file;
    Bundle *bundle;   /* NULL if its rows need no labels */
    bool only_proved; /* there is no copy */
    /* Only while it is being written. */
    Arena *arena;
    FileWriter *scratch;
    TableWriter *table;
    size_t ended, blocks; /* `blocks` is 0 until the last one has ended */
} Copy;

typedef struct {
    Arena *arena; /* under `lock` */
    Db *db;
    Conn *conn;
    UnopenedList inputs;
    const Landing *landing; /* NULL if the copies are scratch files */
    Store *scratch;
    Schema schema;   /* as the reader gives it */
    Schema labelled; /* of a bundle's copy */
    Lock *lock;
    LIST(Copy) copies;
    size_t *copy_of; /* each file's */
    bool abandoned;
    bool is_refused; /* a table cannot take the rows as they are */
} Copier;

static const char *copy_key(Arena *a, const Copy *copy) {
    return str_fmt(a, "%zu.parquet", copy->first_file);
}

static void discard_copies(void *context) {
    Copier *c = context;
    EACH (copy, c->copies) {
        arena_free(copy->arena);
        *copy = (Copy){copy->first_file, copy->bundle, copy->only_proved};
        if (!copy->bundle) continue;
        Relation *landed = &copy->bundle->landed;
        if (landed->store) files_discard(landed->store, landed->root, landed->files);
        *landed = (Relation){0};
    }
}

static const char *unused_name(Arena *a, Schema schema) {
    const char *name = "_tarn_label";
    while (schema_find(schema, name) >= 0) name = str_fmt(a, "_%s", name);
    return name;
}

static bool start(void *context, Schema schema, Err *err) {
    Copier *c = context;
    Arena *a = c->arena;
    discard_copies(c);
    c->abandoned = c->is_refused = false;
    c->schema = schema;
    if (!c->landing) {
        c->labelled = schema_copy(a, schema);
        PUSH(a, &c->labelled, (Field){unused_name(a, schema), type_of(TYPE_TEXT)});
        return true;
    }
    Naming naming = *c->landing->naming;
    naming.given = json_keep(a, json_deep_copy(naming.given));
    TRY(names_assign(a, c->conn, &naming, schema, &c->labelled, err));
    PUSH(a, &c->labelled, (Field){SOURCE_FILE_COLUMN, type_of(TYPE_TEXT)});
    c->labelled = schema_stored(a, c->labelled);
    *c->landing->progress = 0;
    return true;
}

static bool open_writer(const Copier *c, Copy *copy, Err *err) {
    Limits limits = db_limits(c->db);
    Arena *a = copy->arena = arena_new();
    if (c->landing)
        return table_writer_new(
            a,
            &(TableWriterOptions){c->landing->store, c->landing->root, c->labelled,
                                  .max_rows_per_file = c->landing->max_rows_per_file,
                                  .memory = db_writer_memory(c->db), .threads = limits.threads,
                                  .scratch = limits.scratch},
            &copy->table, err);
    return file_writer_new(a,
                           &(FileWriterOptions){c->scratch, copy_key(a, copy),
                                                copy->bundle ? c->labelled : c->schema,
                                                limits.threads, .uncompressed = true},
                           &copy->scratch, err);
}

/* Returns false. */
static bool note_failure(Copier *c, const Err *err) {
    lock_take(c->lock);
    c->is_refused |= c->landing && err->kind == ERR_INPUT;
    lock_release(c->lock);
    return false;
}

static bool start_writing(Copier *c, Copy *copy, Err *err) {
    lock_take(c->lock);
    bool ok = !c->abandoned || fail(err, ERR_CANCELLED, "stopped");
    if (ok && !copy->arena && !(ok = open_writer(c, copy, err))) {
        c->abandoned = true;
        copy->scratch = NULL;
    }
    lock_release(c->lock);
    return ok;
}

static bool append(void *context, BlockId block, const Batch *batch, Err *err) {
    Copier *c = context;
    Copy *copy = &c->copies.items[c->copy_of[block.file]];
    if (copy->only_proved) return true;
    TRY(start_writing(c, copy, err) || note_failure(c, err));
    Arena *a = arena_new();
    Batch rows =
        copy->bundle ? batch_with_text(a, batch, c->inputs.items[block.file].file->label) : *batch;
    bool ok = copy->table ? table_writer_append(copy->table, &rows, NULL, rows.rows, err)
                          : file_writer_append(copy->scratch, block.in_series, &rows, err);
    arena_free(a);
    if (c->landing) *c->landing->progress += (int64_t)rows.rows;
    return ok || note_failure(c, err);
}

static bool finish_copy(Copier *c, const Copy *done, Err *err) {
    Schema written;
    int64_t size;
    if (done->scratch) return file_writer_finish(done->scratch, done->arena, &written, &size, err);
    DataFiles files;
    TRY(table_writer_finish(done->table, done->arena, &files, err));
    Relation *landed = &done->bundle->landed;
    lock_take(c->lock);
    *landed = (Relation){c->landing->store, c->landing->root, c->labelled};
    EACH (file, files) PUSH(c->arena, &landed->files, file_copy(c->arena, file, 0));
    lock_release(c->lock);
    return true;
}

static Copy *last_copy(const Copier *c) { return &c->copies.items[c->copies.len - 1]; }

/* It waits until the reader has let go of its cores, which then share the work. */
static bool finish_last_copy(Copier *c, Err *err) {
    Copy *copy = last_copy(c), done = *copy;
    *copy = (Copy){copy->first_file, copy->bundle, copy->only_proved};
    bool ok = !done.arena || finish_copy(c, &done, err) || note_failure(c, err);
    arena_free(done.arena);
    return ok;
}

static bool end_block(void *context, BlockId block, Err *err) {
    Copier *c = context;
    Copy *copy = &c->copies.items[c->copy_of[block.file]], done = {0};
    if (copy->only_proved) return true;
    TRY(start_writing(c, copy, err) || note_failure(c, err));
    TRY(!copy->scratch || file_writer_end_block(copy->scratch, block.in_series, err));
    lock_take(c->lock);
    if (block.ends_series) copy->blocks = block.in_series + 1;
    if (++copy->ended == copy->blocks && copy != last_copy(c)) {
        done = *copy;
        *copy = (Copy){copy->first_file, copy->bundle};
    }
    lock_release(c->lock);
    bool ok = !done.arena || finish_copy(c, &done, err) || note_failure(c, err);
    arena_free(done.arena);
    return ok;
}

static void abandon(void *context) {
    Copier *c = context;
    lock_take(c->lock);
    c->abandoned = true;
    EACH (copy, c->copies)
        if (copy->scratch) file_writer_abandon(copy->scratch);
    lock_release(c->lock);
}

static bool may_join(const InputFile *file) {
    return file->label && file->size <= SMALL_TEXT_BYTES;
}

/* DuckDB gives each row group to one thread, and the copy of a middling file has too few. */
static bool may_share_scan(const Copier *c, const InputFile *file) {
    int threads = db_limits(c->db).threads;
    return file->label && !file->only_proved && !c->landing && threads > 1 &&
           file->size <= (int64_t)threads * MIDDLING_BYTES_PER_THREAD;
}

/* Cuts the job's files into series, and gives each a copy. Several copies may be one bundle. */
static void plan_copies(Arena *a, Copier *c, TextFiles files) {
    int64_t size = 0;
    c->copies.len = 0;
    for (size_t i = 0; i < files.len; i++) {
        const InputFile *file = c->inputs.items[i].file;
        const InputFile *last = i && size < MOST_BUNDLE_BYTES ? c->inputs.items[i - 1].file : NULL;
        bool joins = last && may_join(file) && may_join(last);
        bool follows = joins || (last && may_share_scan(c, file) && may_share_scan(c, last));
        files.items[i].size = file->size;
        files.items[i].joins_previous = joins;
        size = (follows ? size : 0) + file->size;
        if (follows && !last_copy(c)->bundle)
            last_copy(c)->bundle = arena_copy(a, &(Bundle){.file_count = 1}, sizeof(Bundle));
        Bundle *bundle = follows ? last_copy(c)->bundle : c->landing ? NEW(a, Bundle) : NULL;
        if (bundle) bundle->file_count++;
        if (!joins) PUSH(a, &c->copies, (Copy){i, bundle, file->only_proved});
        c->copy_of[i] = c->copies.len - 1;
    }
}

/* Of `first`, and of the copies after it in its bundle. */
static Sql scan_copies(Arena *a, const Copier *c, const Copy *first) {
    StrList urls = {0};
    for (const Copy *copy = first;
         copy == first || (copy <= last_copy(c) && first->bundle && copy->bundle == first->bundle);
         copy++)
        PUSH(a, &urls, store_url(a, c->scratch, copy_key(a, copy)));
    return scan_parquet_files(a, urls);
}

static void describe_bundle(Arena *a, const Copier *c, const Copy *copy) {
    Bundle *bundle = copy->bundle;
    bundle->label_column = unused_name(a, c->schema);
    bundle->rows.schema = c->schema;
    if (!c->landing) {
        bundle->rows.select = scan_copies(a, c, copy);
        return;
    }
    StrList names = schema_names(a, c->schema);
    PUSH(a, &names, bundle->label_column);
    bundle->rows.select = sql_fmt(a, "SELECT * FROM (%S) AS landed(%C)",
                                  scan_relation(a, &bundle->landed, false), names);
}

/* Of the columns that any file has, a CSV file shows only its own. */
static Schema own_columns(Arena *a, const SchemaIndex *all, StrList columns) {
    Schema own = {0};
    EACH (name, columns) {
        int at = index_find(all, *name);
        if (at >= 0) PUSH(a, &own, all->schema.items[at]);
    }
    return own;
}

static void describe_inputs(Arena *a, const Copier *c, bool is_fixed, const TextResult *read) {
    SchemaIndex *all = NEW(a, SchemaIndex);
    *all = schema_index(a, read->schema);
    for (size_t i = 0; i < c->inputs.len; i++) {
        const TextFileResult *file = &read->files[i];
        const Copy *copy = &c->copies.items[c->copy_of[i]];
        Input *input = c->inputs.items[i].input;
        *input = (Input){.bad_rows = file->bad_rows,
                         file->passed_over,
                         .text = file,
                         .all_columns = is_fixed || !file->columns.len ? all : NULL};
        Schema own = input->shape.schema =
            input->all_columns ? read->schema : own_columns(a, all, file->columns);
        if (copy->only_proved) continue;
        if (!read->schema.len) {
            input->shape.select = sql_trusted("SELECT NULL WHERE false");
        } else if (copy->bundle) {
            if (!copy->bundle->label_column) describe_bundle(a, c, copy);
            input->bundle = copy->bundle;
            input->label = c->inputs.items[i].file->label;
        } else {
            input->shape.select = scan_copies(a, c, copy);
            if (!input->all_columns)
                input->shape.select =
                    sql_fmt(a, "SELECT %C FROM (%S)", schema_names(a, own), input->shape.select);
        }
    }
}

bool text_inputs_open(Arena *a, Conn *conn, TextJob job, UnopenedList inputs, TextResult *out,
                      Err *err) {
    Db *db = conn_db(conn);
    const char *folder;
    Copier *c = NEW(a, Copier);
    *c = (Copier){arena_child(a),
                  db,
                  conn,
                  inputs,
                  inputs.items[0].file->landing,
                  .lock = lock_new(a),
                  .copy_of = NEW_ARRAY(a, size_t, inputs.len)};
    /* Columns from folders are not in the copy. */
    EACH (input, inputs)
        if (!input->file->landing || input_has_folder_columns(a, input->file)) c->landing = NULL;
    TRY(fs_scratch_folder(a, db_limits(db).scratch, &folder, err));
    TRY(store_open(a, folder, &c->scratch, err));
    arena_defer(a, discard_copies, c);
    job.threads = db_limits(db).threads;
    job.memory = db_writer_memory(db);
    for (;; c->landing = NULL) {
        discard_copies(c);
        plan_copies(a, c, job.files);
        job.wants_small_blocks = c->landing;
        TextSink sink = {c, start, append, end_block, abandon};
        if (text_read(a, &job, &sink, out, err) && finish_last_copy(c, err)) break;
        TRY(c->landing && c->is_refused);
    }
    describe_inputs(a, c, job.fixed, out);
    return true;
}
