#include "tools/convert.h"

#include "format/parquet/file_writer.h"
#include "format/text/compress.h"
#include "format/text/plan.h"
#include "os/fs.h"
#include "source/evolve.h"
#include "source/plugins.h"

typedef struct {
    Arena *arena;
    Db *db;
    const Conversion *asked;
    RawFiles files;
    Converted *done;
    Buf bad_rows;
    /* For text straight to Parquet. */
    FileWriterOptions parquet;
    Arena *attempt;
    FileWriter *writer;
} Convert;

static bool refuse_input(const Convert *c, const char *target, Err *err) {
    FileInfo output, input;
    Err unused;
    bool exists = !path_is_url(target) && fs_stat(target, &output, &unused);
    EACH (file, c->files) {
        bool same = exists && file->origin == ORIGIN_DISK &&
                    fs_stat(file->input.path, &input, &unused) && input.device == output.device &&
                    input.inode == output.inode;
        if (!same && !str_eq(file->url, target)) continue;
        err_set(err, ERR_USAGE, "cannot write \"%s\", which is also an input", target);
        err_hint(err, "Choose another name for the output.");
        return false;
    }
    return true;
}

static bool check_targets(const Convert *c, Err *err) {
    Arena *a = c->arena;
    const char *target = c->asked->write.target;
    bool quarantine = c->asked->read.quarantine_bad_rows;
    if (str_eq(target, "-"))
        return !quarantine || fail(err, ERR_USAGE,
                                   "quarantined rows go beside the output, so that must be a file");
    TRY(refuse_input(c, target, err));
    if (!quarantine) return true;
    size_t len = strlen(target) - (codec_of(target) ? strlen(path_extension(target)) : 0);
    len -= strlen(path_extension(str_slice(a, target, len)));
    c->done->quarantine = str_fmt(a, "%.*s_quarantine.jsonl", (int)len, target);
    return refuse_input(c, c->done->quarantine, err);
}

static void note_file(Convert *c, size_t file, const Input *read) {
    BadRows bad_rows = read->bad_rows;
    Buf *out = &c->bad_rows;
    passed_over_add(&c->done->passed_over, read->passed_over);
    c->done->bad_rows += (int64_t)bad_rows.len;
    EACH (bad, bad_rows) {
        buf_str(out, "{\"file\":");
        json_quote(out, bytes_of(c->files.items[file].input.name));
        buf_fmt(out, ",\"line\":%lld,\"reason\":", (long long)bad->line);
        json_quote(out, bytes_of(bad->reason));
        buf_str(out, ",\"text\":");
        json_quote(out, bytes_of(bad->text));
        buf_str(out, "}\n");
    }
}

/* The last step before the output appears. */
static bool before_publishing(void *context, Err *err) {
    Convert *c = context;
    EACH (file, c->files) TRY(raw_verify(c->arena, file, err));
    Store *store;
    const char *key;
    if (!c->done->quarantine) return true;
    TRY(export_place(c->arena, c->done->quarantine, &store, &key, err));
    return c->bad_rows.len ? store_put(store, key, buf_bytes(&c->bad_rows), err)
                           : store_remove(store, key, err);
}

static bool refuse_empty(const Convert *c, Err *err) {
    err_set(err, ERR_INPUT, "there are no columns to write, since the input is empty");
    return c->files.len == 1 ? err_at(err, c->files.items[0].input.name, 0) : false;
}

static const bool *stated_columns(Arena *a, Schema schema, const ReadOptions *options) {
    bool *stated = NEW_ARRAY(a, bool, schema.len);
    for (size_t i = 0; i < schema.len; i++) stated[i] = stated_type(options, schema.items[i].name);
    return stated;
}

static void end_attempt(void *context) { arena_free(((Convert *)context)->attempt); }

static bool start(void *context, Schema schema, Err *err) {
    Convert *c = context;
    end_attempt(c);
    c->attempt = arena_new();
    c->parquet.schema = schema;
    c->parquet.keep_type = stated_columns(c->attempt, schema, &c->asked->read);
    return file_writer_new(c->attempt, &c->parquet, &c->writer, err);
}

static bool append(void *context, BlockId block, const Batch *batch, Err *err) {
    return file_writer_append(((Convert *)context)->writer, block.number, batch, err);
}

static bool end_block(void *context, BlockId block, Err *err) {
    return file_writer_end_block(((Convert *)context)->writer, block.number, err);
}

static void abandon(void *context) { file_writer_abandon(((Convert *)context)->writer); }

static void show_share(void *context, double share, bool again) {
    const Conversion *asked = ((Convert *)context)->asked;
    if (asked->progress) asked->progress(asked->context, (ConvertProgress){share, 0, again});
}

static void show_rows(void *context, int64_t rows) {
    const Conversion *asked = ((Convert *)context)->asked;
    if (asked->progress) asked->progress(asked->context, (ConvertProgress){-1, rows});
}

/* What the reader would have chosen had it not been narrowing. */
static Schema roomy_schema(Arena *a, Schema schema, const ReadOptions *options) {
    schema = schema_copy(a, schema);
    EACH (field, schema) {
        if (stated_type(options, field->name)) continue;
        if (field->type->kind == TYPE_FLOAT) field->type = type_of(TYPE_DOUBLE);
        if (field->type->kind == TYPE_DECIMAL)
            field->type = type_decimal(a, DECIMAL_DIGITS, field->type->scale);
    }
    return schema;
}

static bool list_texts(const Convert *c, const Format *formats, TextFiles *out, Err *err) {
    *out = (TextFiles){0};
    EACH (file, c->files) {
        TextFile text;
        TRY(input_as_text(c->arena, c->db, &file->input, formats[out->len], &c->asked->read, &text,
                          err));
        text.size = file->size;
        text.joins_previous = out->len && MAX(text.size, file[-1].size) <= SMALL_TEXT_BYTES;
        PUSH(c->arena, out, text);
    }
    return true;
}

/* The readers feed the writer, and DuckDB is never started. */
static bool text_to_parquet(Convert *c, const Format *formats, Err *err) {
    Arena *a = c->arena;
    TextFiles files;
    TRY(list_texts(c, formats, &files, err));
    const Conversion *asked = c->asked;
    Limits limits = db_limits(c->db);
    TextJob job = {files,
                   &asked->read,
                   .narrow = asked->write.narrow,
                   .threads = limits.threads,
                   .memory = limits.memory,
                   .progress = show_share,
                   .context = c};
    TextResult result;
    c->parquet.threads = limits.threads;
    c->parquet.narrow = job.narrow;
    TRY(export_place(a, asked->write.target, &c->parquet.store, &c->parquet.key, err));
    arena_defer(a, end_attempt, c);
    TRY(text_read(a, &job, &(TextSink){c, start, append, end_block, abandon}, &result, err));
    if (!result.schema.len) return refuse_empty(c, err);
    TRY(input_check_stated(&asked->read, schema_names(a, result.schema), err));
    Exported *output = &c->done->output;
    for (size_t i = 0; i < files.len; i++) {
        const TextFileResult *file = &result.files[i];
        output->rows += file->rows;
        note_file(c, i, &(Input){.bad_rows = file->bad_rows, file->passed_over});
    }
    c->done->before = roomy_schema(a, result.schema, &asked->read);
    return before_publishing(c, err) &&
           file_writer_finish(c->writer, a, &output->schema, &output->size, err);
}

static bool has_plugins(const Conversion *asked) {
    return asked->plugins_before.len || asked->plugins_after.len;
}

/* Plugins see the rows of all files at once, so those become one shape. */
static bool apply_plugins(Convert *c, Conn *conn, Pieces *rows, Err *err) {
    Arena *a = c->arena;
    const Conversion *asked = c->asked;
    Format format;
    TRY(export_format(a, &asked->write, &format, err));
    if (rows->len > 1) TRY(pieces_store(a, conn, *rows, rows->items, err));
    rows->len = 1;
    TRY(plugins_convert(a, conn, asked->plugins_before, asked->plugins_after,
                        asked->write.narrow && format == FORMAT_PARQUET, rows->items, err));
    c->done->before = rows->items[0].schema;
    return true;
}

static bool through_sql(Convert *c, Err *err) {
    Arena *a = c->arena;
    Conn *conn;
    InputSet set;
    TRY(db_connect(c->db, a, &conn, err));
    TRY(conn_read_ahead(conn, (Schema){0}, err)); /* a plain copy gains nothing by it */
    TRY(files_open(a, conn, c->files, &c->asked->read, NULL, &set, err));
    TRY(evolve_inputs(a, conn, c->files, set.inputs, &c->done->before, err));
    if (!c->done->before.len) return refuse_empty(c, err);
    Shape *shapes = NEW_ARRAY(a, Shape, c->files.len);
    for (size_t i = 0; i < c->files.len; i++) {
        shapes[i] = set.inputs[i].shape;
        note_file(c, i, &set.inputs[i]);
    }
    Pieces rows = {shapes, c->files.len};
    if (has_plugins(c->asked)) TRY(apply_plugins(c, conn, &rows, err));
    ExportOptions write = c->asked->write;
    write.keep_type = stated_columns(a, shapes[0].schema, &c->asked->read);
    write.progress = show_rows;
    write.before_publishing = before_publishing;
    write.context = c;
    if (export_shapes(a, conn, (Shapes){rows.items, rows.len}, &write, &c->done->output, err))
        return true;
    bool of_the_file = err->kind == ERR_ENGINE && c->files.len == 1 && !has_plugins(c->asked);
    return of_the_file ? err_at(err, c->files.items[0].input.name, 0) : false;
}

bool convert_files(Arena *a, Db *db, const Conversion *conversion, Converted *out, Err *err) {
    Convert *c = NEW(a, Convert);
    *c = (Convert){a, db, conversion, .done = out, .bad_rows.arena = a};
    *out = (Converted){0};
    Format format;
    TRY(export_format(a, &conversion->write, &format, err));
    TRY(files_gather(a, db, conversion->inputs, conversion->read.member, &c->files, err) &&
        check_targets(c, err));
    out->files = (int64_t)c->files.len;
    bool is_direct = format == FORMAT_PARQUET && !str_eq(conversion->write.target, "-") &&
                     !has_plugins(conversion);
    Format *formats = NEW_ARRAY(a, Format, c->files.len);
    EACH (file, c->files) {
        Format *own = &formats[file - c->files.items];
        out->input_size += file->size;
        is_direct &= !file->is_table && !input_has_folder_columns(a, &file->input);
        TRY(!is_direct || input_format(a, &file->input, &conversion->read, own, err));
        is_direct &= *own != FORMAT_PARQUET;
    }
    return is_direct ? text_to_parquet(c, formats, err) : through_sql(c, err);
}
