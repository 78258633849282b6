#include "tools/dataset_output.h"

#include "os/fs.h"
#include "os/os.h"
#include "os/utf8_locale.h"

#include <archive.h>
#include <archive_entry.h>

static const char *dtype_name(const Type *type, const ColumnProfile *column) {
    /* NumPy's integers and booleans hold no nulls; the second name is pandas' type that does. */
    static const char *const names[][2] = {
        [TYPE_BOOL] = {"bool", "boolean"},     [TYPE_INT8] = {"int8", "Int8"},
        [TYPE_INT16] = {"int16", "Int16"},     [TYPE_INT32] = {"int32", "Int32"},
        [TYPE_INT64] = {"int64", "Int64"},     [TYPE_FLOAT] = {"float32"},
        [TYPE_DOUBLE] = {"float64"},           [TYPE_DATE] = {"datetime64[us]"},
        [TYPE_TIMESTAMP] = {"datetime64[us]"}, [TYPE_TIMESTAMPTZ] = {"datetime64[us, UTC]"}};
    if (column->is_category) return "category";
    if (type->kind >= COUNT(names) || !names[type->kind][0]) return "object";
    return names[type->kind][column->has_nulls && names[type->kind][1]];
}

static void pickle_text(Buf *out, const char *text) {
    buf_char(out, 'X');
    for (int shift = 0; shift < 32; shift += 8) buf_char(out, (char)(strlen(text) >> shift));
    buf_str(out, text);
}

Bytes dtypes_pickle(Arena *a, Schema schema, const Profile *profile) {
    Buf out = {.arena = a};
    buf_str(&out, "\x80\x02}("); /* protocol 2, an empty dict, a mark */
    for (size_t i = 0; i < schema.len; i++) {
        pickle_text(&out, schema.items[i].name);
        pickle_text(&out, dtype_name(schema.items[i].type, &profile->columns[i]));
    }
    buf_str(&out, "u."); /* set the items since the mark, stop */
    return buf_bytes(&out);
}

static void free_archive(void *archive) { archive_write_free(archive); }

static void free_entry(void *entry) { archive_entry_free(entry); }

static bool went_well(struct archive *archive, bool ok, const char *path, Err *err) {
    const char *reason = ok ? NULL : archive_error_string(archive);
    return ok || fail(err, ERR_IO, "could not compress \"%s\": %s", path_name(path),
                      reason ? reason : "libarchive gave no reason");
}

static bool write_archive(Arena *a, const char *path, const char *archive_path, Err *err) {
    enum { PIECE = 1 << 18 };
    File *file;
    FileInfo info;
    TRY(file_open(a, path, FILE_READ, &file, err) && file_stat(file, &info, err));
    struct archive *archive = archive_write_new();
    arena_defer(a, free_archive, archive);
    struct archive_entry *entry = archive_entry_new();
    arena_defer(a, free_entry, entry);
    archive_entry_set_pathname_utf8(entry, path_name(path));
    archive_entry_set_size(entry, info.size);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_perm(entry, 0644);
    archive_entry_set_mtime(entry, info.modified_ns / 1000000000, 0);
    /* Parquet is compressed already, so a higher level costs much and gains little. */
    TRY(went_well(archive,
                  archive_write_set_format_7zip(archive) == ARCHIVE_OK &&
                      archive_write_set_options(archive, "compression=lzma2,compression-level=1") ==
                          ARCHIVE_OK &&
                      archive_write_open_filename(archive, archive_path) == ARCHIVE_OK &&
                      archive_write_header(archive, entry) == ARCHIVE_OK,
                  path, err));
    char *piece = arena_resize(a, NULL, PIECE);
    for (size_t got = PIECE; got == PIECE;) {
        TRY(cancel_check(err) && file_read(file, -1, piece, PIECE, &got, err));
        TRY(went_well(archive, archive_write_data(archive, piece, got) == (la_ssize_t)got, path,
                      err));
    }
    return went_well(archive, archive_write_close(archive) == ARCHIVE_OK, path, err) &&
           fs_sync(archive_path, err);
}

bool wrap_in_7z(const char *path, const char *archive_path, Err *err) {
    /* libarchive converts the entry's name through the thread's locale. */
    void *before = utf8_locale_enter();
    Arena *a = arena_new();
    bool ok = write_archive(a, path, archive_path, err);
    arena_free(a);
    utf8_locale_leave(before);
    return ok;
}
