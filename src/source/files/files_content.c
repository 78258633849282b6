/* Knowing a found file by its content, fetching it and opening it. */
#include "base/calendar.h"
#include "db/file_notes.h"
#include "db/scan.h"
#include "format/delta/snapshot.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/thread.h"
#include "source/files/fetch.h"
#include "source/files/files_stamp.h"
#include "source/files/members.h"

#include <inttypes.h>

void stamp_from_disk(Arena *a, RawFile *file, const FileInfo *info, int64_t seen_at) {
    /* Two writes within one tick of the file system's clock leave the same times. Linux ticks at
     * least every 10 ms; a time with no fraction suggests FAT's two seconds. */
    int64_t tick = info->changed_ns % 10000000 ? 20000 : 2 * MICROS_PER_SECOND + 20000;
    file->size = info->size;
    file->modified_ns = info->modified_ns;
    file->birth =
        info->born_ns ? str_fmt(a, "%" PRIx64 ":%" PRIx64, info->inode, info->born_ns) : NULL;
    file->settled = info->changed_ns / 1000 + tick < seen_at;
    file->stamp = str_fmt(a, "%" PRId64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64, info->size,
                          info->modified_ns, info->changed_ns, info->inode);
}

void stamp_from_object(Arena *a, RawFile *file, const StoreEntry *entry) {
    file->size = entry->size;
    file->settled = true;
    file->stamp = entry->etag ? str_replace(a, entry->etag, "\"", "")
                              : str_fmt(a, "%" PRId64 ":%" PRId64, entry->size, entry->modified);
}

static bool fail_changed(const RawFile *file, Err *err) {
    err_set(err, ERR_INPUT, "file \"%s\" changed while it was being read", file->input.name);
    err_hint(err, "Try again once it is complete. A writer can use a name ending in .tmp or .part "
                  "until then.");
    return false;
}

static bool scratch_path(Arena *a, Db *db, const RawFile *file, const char **out, Err *err) {
    const char *folder;
    TRY(fs_scratch_folder(a, db_limits(db).scratch, &folder, err));
    /* The end of the name is kept for its extensions. */
    const char *name = percent_encode(a, path_name(file->input.below), "");
    *out = str_fmt(a, "%s/copy-%s", folder, name + (strlen(name) - MIN(strlen(name), 64)));
    return true;
}

static bool load_table(Arena *a, Db *db, RawFile *file, Err *err) {
    Store *store = file->store;
    const Snapshot *snapshot;
    if (!store) TRY(store_open(a, path_folder(a, file->url), &store, err));
    const char *root = file->store ? file->key : path_name(file->url);
    if (!snapshot_load(a, db, store, root, VERSION_LATEST, &snapshot, err)) {
        err_context(err, "Delta table \"%s\"", file->input.name);
        return false;
    }
    if (snapshot->version < 0)
        return fail(err, ERR_INPUT, "Delta table \"%s\" has no commit", file->input.name);
    file->table = &snapshot->relation;
    StrList content = {0};
    EACH (data, file->table->files) PUSH(a, &content, file_id(a, data));
    strs_sort(content);
    PUSH(a, &content, relation_columns_text(a, file->table));
    file->hash = hash_bytes(a, bytes_of(strs_join(a, content, "\n")));
    file->size = files_size(file->table->files);
    return true;
}

static bool download(Arena *a, Db *db, RawFile *file, const char *known_stamp,
                     const char *known_hash, Err *err) {
    Fetch fetch = {file->url, file->input.name, NULL, known_stamp, file->api};
    Fetched reply;
    FileInfo info;
    TRY(scratch_path(a, db, file, &fetch.path, err) && fetch_url(a, &fetch, &reply, err));
    file->stamp = reply.stamp;
    file->settled = reply.stamp != NULL;
    file->hash = known_hash;
    if (reply.unchanged) return true;
    TRY(fs_stat(fetch.path, &info, err));
    file->input.path = fetch.path;
    file->size = info.size;
    file->hash = reply.hash;
    file->remark = reply.remark;
    return true;
}

static bool copy_object(Arena *a, Db *db, RawFile *file, Err *err) {
    StoreEntry entry = {0};
    RawFile after;
    TRY(scratch_path(a, db, file, &file->input.path, err));
    TRY(store_fetch(file->store, a, file->key, file->input.path, &entry.etag, err));
    TRY(entry.etag || store_stat(file->store, a, file->key, &entry, err));
    stamp_from_object(a, &after, &entry);
    return str_eq(after.stamp, file->stamp) || fail_changed(file, err);
}

static bool copy_pipe(Arena *a, Db *db, RawFile *file, Err *err) {
    enum { PIECE = 1 << 18 };
    File *from = file_stdin(), *to;
    if (!str_eq(file->url, "-")) TRY(file_open(a, file->url, FILE_READ, &from, err));
    TRY(scratch_path(a, db, file, &file->input.path, err));
    TRY(file_open(a, file->input.path, FILE_NEW, &to, err));
    char *piece = arena_resize(a, NULL, PIECE);
    for (size_t got = PIECE; got == PIECE; file->size += (int64_t)got) {
        TRY(cancel_check(err) && file_read(from, -1, piece, PIECE, &got, err));
        TRY(file_write(to, (Bytes){piece, got}, err));
    }
    return true;
}

bool raw_identify(Arena *a, Db *db, RawFile *file, const char *known_stamp, const char *known_hash,
                  Err *err) {
    if (file->is_table) return load_table(a, db, file, err);
    if (file->origin == ORIGIN_HTTP) return download(a, db, file, known_stamp, known_hash, err);
    if (!known_stamp || !str_eq(known_stamp, file->stamp))
        return raw_fetch(a, db, file, err) && hash_file(a, file->input.path, &file->hash, err);
    file->hash = known_hash;
    return true;
}

bool raw_fetch(Arena *a, Db *db, RawFile *file, Err *err) {
    if (file->is_table) return file->table || load_table(a, db, file, err);
    if (file->input.path) return true;
    if (file->origin == ORIGIN_MEMBER) return member_fetch(file, err);
    if (file->origin == ORIGIN_S3) return copy_object(a, db, file, err);
    if (file->origin == ORIGIN_PIPE) return copy_pipe(a, db, file, err);
    const char *identified = file->hash;
    TRY(download(a, db, file, NULL, NULL, err));
    return !identified || str_eq(identified, file->hash) || fail_changed(file, err);
}

typedef struct {
    Db *db;
    RawFileRefs objects;
    Arena *arenas[STORE_MOST_AT_ONCE]; /* one per worker */
} Copying;

static bool copy_one(void *context, size_t index, int worker, Err *err) {
    const Copying *job = context;
    return copy_object(job->arenas[worker], job->db, job->objects.items[index], err);
}

bool raw_fetch_all(Arena *a, Db *db, RawFileRefs files, Err *err) {
    Copying job = {.db = db};
    Map taken = {0};
    EACH (it, files) {
        RawFile *file = *it;
        if (file->origin != ORIGIN_S3 || file->is_table || file->input.path ||
            map_get(&taken, file->url))
            continue;
        map_put(a, &taken, file->url, file);
        PUSH(a, &job.objects, file);
    }
    int threads = (int)MIN(job.objects.len, STORE_MOST_AT_ONCE);
    for (int i = 0; i < threads; i++) job.arenas[i] = arena_child(a);
    TRY(!threads || parallel_for(job.objects.len, threads, copy_one, &job, err));
    EACH (file, files) TRY(raw_fetch(a, db, *file, err));
    return true;
}

bool files_fetch(Arena *a, Db *db, RawFiles files, Err *err) {
    RawFileRefs all = {0};
    EACH (file, files) PUSH(a, &all, file);
    return raw_fetch_all(a, db, all, err);
}

bool raw_verify(Arena *a, const RawFile *file, Err *err) {
    if (file->origin != ORIGIN_DISK || file->is_table) return true;
    FileInfo info;
    RawFile now = *file;
    if (!fs_stat(file->url, &info, err)) return err->kind == ERR_MISSING && fail_changed(file, err);
    stamp_from_disk(a, &now, &info, 0);
    if (!file->settled && file->hash) TRY(hash_file(a, file->url, &now.hash, err));
    return (str_eq(now.stamp, file->stamp) && str_eq(now.hash, file->hash)) ||
           fail_changed(file, err);
}

bool files_open(Arena *a, Conn *conn, RawFiles files, const ReadOptions *options,
                const json_t *evidence, InputSet *out, Err *err) {
    InputFiles plain = {0};
    InputTables tables = {0};
    Notebook book = {a};
    EACH (file, files) {
        if (!file->is_table) {
            PUSH(a, &plain, file->input);
            continue;
        }
        DataFiles noted = file->table->files;
        TRY(files_take_notes(&book, a, conn, file->table, &noted, err));
        PUSH(a, &tables, (Shape){file->table->schema, scan_files(a, file->table, noted, false)});
    }
    TRY(inputs_open(a, conn, plain, tables, options, evidence, out, err));
    const Input *opened = out->inputs;
    const Shape *table = tables.items;
    out->inputs = NEW_ARRAY(a, Input, files.len);
    for (size_t i = 0; i < files.len; i++)
        if (files.items[i].is_table && table)
            out->inputs[i].shape = out->inputs[i].own = *table++;
        else if (opened)
            out->inputs[i] = *opened++;
    return true;
}
