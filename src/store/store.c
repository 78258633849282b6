#include "store/backend.h"

#include "os/fs.h"
#include "os/os.h"
#include "os/thread.h"

#include <stdlib.h>
#include <strings.h>

bool store_open(Arena *a, const char *location, Store **out, Err *err) {
    if (str_starts(location, "s3://"))
        TRY(s3_store_open(a, location, out, err));
    else if (path_is_url(location))
        return fail(err, ERR_USAGE, "\"%s\" is neither a folder nor on s3://", location);
    else
        *out = local_store_new(a, location);
    (*out)->sound = sound_objects_new(a);
    return true;
}

const char *store_url(Arena *a, const Store *s, const char *key) {
    return *key ? str_fmt(a, "%s/%s", s->location, key) : s->location;
}

bool store_is_local(const Store *s) { return !path_is_url(s->location); }

bool store_ignores_case(const Store *s) { return PATHS_IGNORE_CASE && store_is_local(s); }

bool store_read(Store *s, Arena *a, const char *key, Bytes *out, Err *err) {
    return s->ops->read(s, a, key, out, err);
}

bool store_stat(Store *s, Arena *a, const char *key, StoreEntry *out, Err *err) {
    return s->ops->stat(s, a, key, out, err);
}

static int compare_keys(const void *x, const void *y) {
    return strcmp(((const StoreEntry *)x)->key, ((const StoreEntry *)y)->key);
}

bool store_lists_name(StoreListing what, const char *name) {
    return !what.starting || strncasecmp(name, what.starting, strlen(what.starting)) == 0;
}

bool store_list(Store *s, Arena *a, StoreListing what, StoreEntries *out, Err *err) {
    *out = (StoreEntries){0};
    TRY(s->ops->list(s, a, what, out, err));
    size_t kept = 0;
    EACH (entry, *out)
        if (store_lists_name(what, path_name(entry->key)) &&
            (!what.prefix || str_starts(path_relative(what.folder, entry->key), what.prefix)))
            out->items[kept++] = *entry;
    out->len = kept;
    if (out->len) qsort(out->items, out->len, sizeof *out->items, compare_keys);
    return true;
}

static bool release(Arena *scratch, bool ok) {
    arena_free(scratch);
    return ok;
}

bool store_download(Store *s, const char *key, const char *path, Err *err) {
    Arena *scratch = arena_new();
    const char *etag;
    return release(scratch, s->ops->download(s, scratch, key, path, &etag, err));
}

bool store_fetch(Store *s, Arena *a, const char *key, const char *path, const char **etag,
                 Err *err) {
    Arena *scratch = arena_new();
    bool ok = s->ops->download(s, scratch, key, path, etag, err);
    if (ok) *etag = str_copy(a, *etag);
    return release(scratch, ok);
}

static bool write_object(Store *s, StoreWrite what, Err *err) {
    Arena *scratch = arena_new();
    return release(scratch, s->ops->write(s, scratch, what, err));
}

bool store_create(Store *s, const char *key, Bytes body, Err *err) {
    return write_object(s, (StoreWrite){key, body}, err);
}

bool store_put(Store *s, const char *key, Bytes body, Err *err) {
    return write_object(s, (StoreWrite){key, body, .replaces = true}, err);
}

bool store_put_unsynced(Store *s, const char *key, Bytes body, Err *err) {
    return write_object(s, (StoreWrite){key, body, .replaces = true, .may_stay_unsynced = true},
                        err);
}

bool store_create_after(Store *s, const char *unsynced, const char *key, Bytes body, Err *err) {
    return write_object(s, (StoreWrite){key, body, .after = unsynced}, err);
}

bool store_remove(Store *s, const char *key, Err *err) {
    Arena *scratch = arena_new();
    return release(scratch, s->ops->remove(s, scratch, key, err));
}

typedef struct {
    Store *store;
    StrList keys;
} Removals;

static bool remove_one(void *context, size_t index, int worker, Err *err) {
    const Removals *r = context;
    (void)worker;
    return store_remove(r->store, r->keys.items[index], err);
}

int store_parallelism(const Store *s) { return store_is_local(s) ? 1 : STORE_MOST_AT_ONCE; }

bool store_remove_all(Store *s, StrList keys, Err *err) {
    return parallel_for(keys.len, store_parallelism(s), remove_one, &(Removals){s, keys}, err);
}

bool store_remove_folder(Store *s, const char *folder, Err *err) {
    Arena *scratch = arena_new();
    return release(scratch, s->ops->remove_folder(s, scratch, folder, err));
}

bool store_upload(Store *s, Arena *a, const char *key, Upload **out, Err *err) {
    TRY(s->ops->upload(s, a, key, out, err));
    (*out)->hasher = hasher_new(a);
    return true;
}

bool store_export(Store *s, Arena *a, const char *key, Upload **out, Err *err) {
    TRY(s->ops->upload(s, a, key, out, err));
    (*out)->is_export = true;
    return true;
}

bool upload_write(Upload *u, Bytes bytes, Err *err) {
    Arena *scratch = arena_new();
    if (u->hasher) hasher_add(u->hasher, bytes);
    if (u->tail_hasher) {
        hasher_add(u->tail_hasher, bytes);
        u->tail_size += bytes.len;
    }
    return release(scratch, u->store->ops->upload_write(u, scratch, bytes, err));
}

bool upload_finish(Upload *u, Err *err) {
    Arena *scratch = arena_new();
    TRY(release(scratch, u->store->ops->upload_finish(u, scratch, err)));
    store_trust(u->store, u->key);
    return true;
}

void upload_begin_tail(Upload *u, Arena *a) { u->tail_hasher = hasher_new(a); }

const char *upload_checksum(Arena *a, const Upload *u) {
    Buf text = {.arena = a};
    buf_str(&text, hasher_text(a, u->hasher));
    if (u->tail_hasher) buf_fmt(&text, "+%zu:%s", u->tail_size, hasher_text(a, u->tail_hasher));
    if (u->etag) buf_fmt(&text, "/%s", u->etag);
    return buf_text(&text);
}

static bool upload_file(Store *s, Arena *a, const char *key, const char *path, Err *err) {
    enum { PIECE_BYTES = 1 << 20 };
    File *file;
    Upload *upload;
    char *piece = arena_resize(a, NULL, PIECE_BYTES);
    TRY(file_open(a, path, FILE_READ, &file, err) && store_upload(s, a, key, &upload, err));
    for (size_t got = PIECE_BYTES; got == PIECE_BYTES;)
        TRY(cancel_check(err) && file_read(file, -1, piece, PIECE_BYTES, &got, err) &&
            upload_write(upload, (Bytes){piece, got}, err));
    return upload_finish(upload, err);
}

bool store_put_file(Store *s, const char *key, const char *path, Err *err) {
    Arena *a = arena_new();
    bool ok = upload_file(s, a, key, path, err);
    arena_free(a);
    return ok;
}
