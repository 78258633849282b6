/* A store in a folder. An object is written under a dot name, synced, and then given its own. */
#include "store/backend.h"

#include "base/fault.h"
#include "base/map.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/thread.h"

enum { WORTH_EARLY_SYNC = 64 << 10, CACHED_OF_EXPORT = 32 << 20 };
static const char MADE[] = "made", DURABLE[] = "durable";

typedef struct {
    Store base;
    Lock *lock; /* for what follows */
    Arena *arena;
    Map folders; /* a path to MADE or DURABLE */
} LocalStore;

typedef struct {
    Upload base;
    const char *path, *aside;
} LocalUpload;

static bool local_read(Store *s, Arena *a, const char *key, Bytes *out, Err *err) {
    return fs_read(a, store_url(a, s, key), out, err);
}

static bool local_download(Store *s, Arena *scratch, const char *key, const char *path,
                           const char **etag, Err *err) {
    enum { PIECE = 1 << 20 };
    File *from, *to;
    TRY(file_open(scratch, store_url(scratch, s, key), FILE_READ, &from, err));
    TRY(file_open(scratch, path, FILE_NEW, &to, err));
    char *piece = arena_alloc(scratch, PIECE);
    for (size_t got = PIECE; got == PIECE;)
        TRY(file_read(from, -1, piece, PIECE, &got, err) &&
            file_write(to, (Bytes){piece, got}, err));
    *etag = NULL;
    return true;
}

static StoreEntry entry_for(const char *key, const FileInfo *info) {
    return (StoreEntry){key, info->is_folder, info->size, info->modified_ns / 1000};
}

static bool local_stat(Store *s, Arena *a, const char *key, StoreEntry *out, Err *err) {
    FileInfo info;
    TRY(fs_stat(store_url(a, s, key), &info, err));
    *out = entry_for(key, &info);
    return true;
}

static bool local_list(Store *s, Arena *a, StoreListing what, StoreEntries *out, Err *err) {
    StrList names;
    if (!fs_list_names(a, store_url(a, s, what.folder), &names, err))
        return err->kind == ERR_MISSING;
    EACH (name, names) {
        if (!store_lists_name(what, *name)) continue;
        const char *key = path_join(a, what.folder, *name);
        bool is_wanted = !what.after || strcmp(key, what.after) > 0;
        if (!is_wanted && !what.recursive) continue;
        FileInfo info;
        if (!fs_stat(store_url(a, s, key), &info, err)) {
            TRY(err->kind == ERR_MISSING); /* it has just gone, or is a broken link */
        } else if (what.recursive && info.is_folder) {
            if (!info.is_link)
                TRY(local_list(s, a, (StoreListing){key, true, what.after}, out, err));
        } else if (is_wanted) {
            PUSH(a, out, entry_for(key, &info));
        }
    }
    return true;
}

static const char *folder_mark(LocalStore *s, const char *folder) {
    lock_take(s->lock);
    const char *mark = map_get(&s->folders, folder);
    lock_release(s->lock);
    return mark;
}

static void mark_folder(LocalStore *s, const char *folder, const char *mark) {
    lock_take(s->lock);
    map_put(s->arena, &s->folders, str_copy(s->arena, folder), mark);
    lock_release(s->lock);
}

static bool make_folder(LocalStore *s, Arena *a, const char *folder, Err *err) {
    if (fs_is_folder(folder)) return true;
    bool is_root = !folder[path_root_length(folder)]; /* a drive that is not there */
    TRY(is_root || make_folder(s, a, path_folder(a, folder), err));
    FAULT("store.make_folder", err);
    mark_folder(s, folder, MADE);
    return fs_make_folders(folder, err);
}

/* A folder's name is durable only once the folder above it has been synced. One inside the store
 * may have been made a moment ago by another process. */
static void find_unsettled(LocalStore *s, Arena *a, const char *path, StrList *folders) {
    const char *folder = path_folder(a, path), *mark = folder_mark(s, folder);
    if (mark == DURABLE || (!mark && strlen(folder) <= strlen(s->base.location))) return;
    if (!strs_has(*folders, folder)) PUSH(a, folders, folder);
    find_unsettled(s, a, folder, folders);
}

static bool sync_one(void *paths, size_t index, int worker, Err *err) {
    (void)worker;
    return fs_sync(((StrList *)paths)->items[index], err);
}

/* Makes durable all that must be before the upload has its name. A disk takes little longer over
 * several syncs at once than over one, and none of these depends on another. */
static bool sync_beforehand(LocalUpload *u, Arena *a, const char *after, Err *err) {
    LocalStore *s = (LocalStore *)u->base.store;
    StrList paths = {0}, unsettled = {0};
    FAULT("store.sync", err);
    PUSH(a, &paths, u->aside);
    find_unsettled(s, a, u->path, &unsettled);
    if (after) {
        const char *path = store_url(a, &s->base, after);
        PUSH(a, &paths, path);
        PUSH(a, &paths, path_folder(a, path));
        find_unsettled(s, a, path, &unsettled);
    }
    EACH (folder, unsettled) {
        FAULT("store.sync_parent", err);
        PUSH(a, &paths, path_folder(a, *folder));
    }
    TRY(parallel_for(paths.len, (int)paths.len, sync_one, &paths, err));
    EACH (folder, unsettled) mark_folder(s, *folder, DURABLE);
    return true;
}

static void remove_aside(void *upload) {
    Err ignored;
    if (!fs_remove(((LocalUpload *)upload)->aside, &ignored)) return; /* vacuum will */
}

static bool local_upload(Store *s, Arena *a, const char *key, Upload **out, Err *err) {
    LocalUpload *u = NEW(a, LocalUpload);
    const char *path = store_url(a, s, key), *folder = path_folder(a, path);
    *u = (LocalUpload){
        {s, str_copy(a, key)}, path, str_fmt(a, "%s/.%s.tmp", folder, random_hex(a, 16))};
    *out = &u->base;
    arena_defer(a, remove_aside, u);
    Arena *scratch = arena_new();
    File *file;
    bool ok = false;
    for (int attempt = 0; attempt < 2 && !ok; attempt++) { /* vacuum removes empty folders */
        ok =
            make_folder((LocalStore *)s, scratch, folder, err) &&
            file_open(scratch, u->aside, fs_exists(path) ? FILE_NEW_PRIVATE : FILE_NEW, &file, err);
        if (!ok && err->kind != ERR_MISSING) break;
    }
    arena_free(scratch);
    return ok;
}

static bool local_upload_write(Upload *upload, Arena *scratch, Bytes bytes, Err *err) {
    const char *aside = ((LocalUpload *)upload)->aside;
    FileInfo so_far; /* were it gone, appending would quietly start it again */
    File *file;
    FAULT("store.write", err);
    TRY(fs_stat(aside, &so_far, err) && file_open(scratch, aside, FILE_APPEND, &file, err));
    if (bytes.len < WORTH_EARLY_SYNC) return file_write(file, bytes, err);
    file_reserve(file, so_far.size, (int64_t)bytes.len);
    TRY(file_write(file, bytes, err));
    file_start_sync(file);
    /* The next pieces then take the same memory, and push nothing else out of it. */
    if (upload->is_export && so_far.size > CACHED_OF_EXPORT)
        file_uncache(file, so_far.size - CACHED_OF_EXPORT);
    return true;
}

static bool give_name(LocalUpload *u, Arena *scratch, StoreWrite how, Err *err) {
    TRY(how.may_stay_unsynced || sync_beforehand(u, scratch, how.after, err));
    FAULT("store.name", err);
    TRY((how.replaces ? fs_replace : fs_link)(u->aside, u->path, err));
    if (how.may_stay_unsynced) return true;
    FAULT("store.sync_folder", err);
    return fs_sync(path_folder(scratch, u->path), err);
}

static bool local_upload_finish(Upload *u, Arena *scratch, Err *err) {
    return give_name((LocalUpload *)u, scratch, (StoreWrite){.replaces = true}, err);
}

static bool local_write(Store *s, Arena *scratch, StoreWrite what, Err *err) {
    Upload *u;
    TRY(local_upload(s, scratch, what.key, &u, err) &&
        local_upload_write(u, scratch, what.body, err));
    return give_name((LocalUpload *)u, scratch, what, err);
}

static bool local_remove(Store *s, Arena *scratch, const char *key, Err *err) {
    FAULT("store.remove", err);
    return fs_remove(store_url(scratch, s, key), err);
}

Store *local_store_new(Arena *a, const char *folder) {
    static const StoreOps ops = {.read = local_read,
                                 .stat = local_stat,
                                 .download = local_download,
                                 .list = local_list,
                                 .write = local_write,
                                 .remove = local_remove,
                                 .remove_folder = local_remove,
                                 .upload = local_upload,
                                 .upload_write = local_upload_write,
                                 .upload_finish = local_upload_finish};
    LocalStore *s = NEW(a, LocalStore);
    *s = (LocalStore){{&ops, path_absolute(a, folder)}, lock_new(a), arena_child(a)};
    return &s->base;
}
