#include "format/export.h"

#include "base/map.h"
#include "format/export_parquet.h"
#include "format/export_text.h"
#include "format/parquet/file_writer.h"
#include "format/workbook/writer.h"
#include "os/fs.h"

enum { PIECE_BYTES = 1 << 20 };

typedef struct {
    const ExportOptions *options;
    Format format;
    Exported done;
    /* Text or a workbook. */
    BookWriter *book;
    Bytes header;   /* as yet unwritten */
    Upload *upload; /* NULL for standard output */
} Export;

static bool to_stdout(const ExportOptions *options) { return str_eq(options->target, "-"); }

bool export_format(Arena *a, const ExportOptions *options, Format *out, Err *err) {
    const char *target = options->target;
    *out = options->format      ? options->format
           : to_stdout(options) ? FORMAT_CSV
                                : format_of(a, target);
    if (format_is_binary(*out) && codec_of(target))
        return fail(err, ERR_USAGE, "cannot write \"%s\": %s is compressed already", target,
                    *out == FORMAT_PARQUET ? "Parquet" : "a workbook");
    if (!codec_is_written(codec_of(target)))
        return fail(err, ERR_USAGE, "cannot write \"%s\": tarn compresses only as .gz or .zst",
                    target);
    if (*out != FORMAT_AUTO && *out != FORMAT_TEXT && !str_eq(format_extension(a, target), ".xlsm"))
        return true;
    err_set(err, ERR_USAGE, "cannot tell which format to write \"%s\" in", target);
    err_hint(err, "End its name in .parquet, .csv, .tsv, .jsonl or .xlsx.");
    return false;
}

bool export_place(Arena *a, const char *target, Store **store, const char **key, Err *err) {
    if (!path_is_url(target)) TRY(fs_output_path(a, target, &target, err));
    *key = path_name(target);
    if (!**key) return fail(err, ERR_USAGE, "cannot write \"%s\", which is not a file", target);
    return store_open(a, path_folder(a, target), store, err);
}

static void count_rows(void *context, size_t rows) {
    Export *e = context;
    e->done.rows += (int64_t)rows;
    if (e->options->progress) e->options->progress(e->options->context, e->done.rows);
}

static bool may_publish(const Export *e, Err *err) {
    return !e->options->before_publishing ||
           e->options->before_publishing(e->options->context, err);
}

static bool write_piece(void *context, Bytes piece, size_t rows, Err *err) {
    Export *e = context;
    count_rows(e, rows);
    e->done.size += (int64_t)piece.len;
    return e->upload ? upload_write(e->upload, piece, err) : file_write(file_stdout(), piece, err);
}

static bool start_upload(Arena *a, Export *e, Err *err) {
    Store *store;
    const char *key;
    return to_stdout(e->options) || (export_place(a, e->options->target, &store, &key, err) &&
                                     store_export(store, a, key, &e->upload, err));
}

static bool finish_upload(const Export *e, Err *err) {
    return may_publish(e, err) && (!e->upload || upload_finish(e->upload, err));
}

static CsvStyle style_of(Arena *a, const Export *e) {
    if (e->format != FORMAT_CSV) return (CsvStyle){0};
    const char *extension = format_extension(a, e->options->target);
    bool tabs = str_eq(extension, ".tsv") || str_eq(extension, ".tab");
    return (CsvStyle){tabs                        ? '\t'
                      : str_eq(extension, ".psv") ? '|'
                                                  : ',',
                      e->options->for_spreadsheet};
}

/* The header waits for the first rows, so that a query which fails at once prints nothing. */
static bool write_rows(void *context, Bytes piece, size_t rows, Err *err) {
    Export *e = context;
    Bytes header = e->header;
    e->header.len = 0;
    return (!header.len || write_piece(e, header, 0, err)) && write_piece(e, piece, rows, err);
}

static bool write_text(Arena *a, Conn *conn, Shapes shapes, Export *e, Err *err) {
    TextOutput output = {style_of(a, e), codec_of(e->options->target), write_rows, e};
    Buf header = {.arena = a}, packed = {.arena = a};
    if (e->format == FORMAT_CSV) TRY(csv_encode_header(&header, e->done.schema, output.style, err));
    codec_compress(output.codec, buf_bytes(&header), &packed);
    e->header = buf_bytes(&packed);
    TRY(start_upload(a, e, err));
    EACH (shape, shapes) TRY(export_text_rows(conn, shape, &output, err));
    return write_rows(e, bytes_of(""), 0, err) && finish_upload(e, err);
}

static bool write_packed(void *context, Bytes piece, Err *err) {
    return write_piece(context, piece, 0, err);
}

static bool receive_cells(void *context, const Batch *batch, Err *err) {
    count_rows(context, batch->rows);
    return book_writer_add(((Export *)context)->book, batch, err);
}

static bool write_workbook(Arena *a, Conn *conn, Shapes shapes, Export *e, Err *err) {
    TRY(start_upload(a, e, err) &&
        book_writer_new(a, e->done.schema, write_packed, e, &e->book, err));
    EACH (shape, shapes) TRY(conn_stream(conn, shape, receive_cells, e, err));
    return book_writer_finish(e->book, err) && finish_upload(e, err);
}

static bool copy_to_stdout(Arena *a, const char *path, Err *err) {
    File *file;
    char *piece = arena_alloc(a, PIECE_BYTES);
    TRY(file_open(a, path, FILE_READ, &file, err));
    for (size_t got = PIECE_BYTES; got == PIECE_BYTES;) {
        TRY(file_read(file, -1, piece, PIECE_BYTES, &got, err));
        TRY(file_write(file_stdout(), (Bytes){piece, got}, err));
    }
    return true;
}

static bool write_parquet(Arena *a, Conn *conn, Shapes shapes, Export *e, Err *err) {
    const char *target = e->options->target, *folder;
    if (to_stdout(e->options)) {
        TRY(fs_scratch_folder(a, db_limits(conn_db(conn)).scratch, &folder, err));
        target = path_join(a, folder, "out.parquet");
    }
    FileWriterOptions file = {.schema = e->done.schema,
                              .threads = db_jobs(conn_db(conn)),
                              .narrow = e->options->narrow,
                              .keep_type = e->options->keep_type};
    TRY(export_place(a, target, &file.store, &file.key, err));
    ParquetOutput output = {.count = count_rows, .context = e};
    TRY(file_writer_new(a, &file, &output.writer, err));
    TRY(export_parquet_rows(conn, shapes.items, shapes.len, &output, err) && may_publish(e, err));
    TRY(file_writer_finish(output.writer, a, &e->done.schema, &e->done.size, err));
    return !to_stdout(e->options) || copy_to_stdout(a, target, err);
}

/* Readers of Parquet and JSON would keep only one of the two. */
static bool check_names(Arena *a, Schema schema, Err *err) {
    Map seen = {0};
    EACH (field, schema) {
        if (map_get(&seen, field->name)) {
            err_set(err, ERR_INPUT, "two columns are named \"%s\"", field->name);
            err_hint(err, "Give one of them another name with AS.");
            return false;
        }
        map_put(a, &seen, field->name, field);
    }
    return true;
}

bool export_shapes(Arena *a, Conn *conn, Shapes shapes, const ExportOptions *options, Exported *out,
                   Err *err) {
    Export e = {.options = options, .done.schema = shapes.items[0].schema};
    TRY(export_format(a, options, &e.format, err));
    Arena *work = arena_new();
    bool ok = (e.format == FORMAT_CSV || e.format == FORMAT_WORKBOOK ||
               check_names(work, e.done.schema, err)) &&
              (e.format == FORMAT_PARQUET    ? write_parquet
               : e.format == FORMAT_WORKBOOK ? write_workbook
                                             : write_text)(work, conn, shapes, &e, err);
    if (ok && out) *out = (Exported){e.done.rows, e.done.size, schema_copy(a, e.done.schema)};
    arena_free(work);
    return ok;
}

bool export_shape(Arena *a, Conn *conn, const Shape *shape, const ExportOptions *options,
                  Exported *out, Err *err) {
    return export_shapes(a, conn, (Shapes){shape, 1}, options, out, err);
}
