#include "store/claim.h"

#include "os/fs.h"
#include "os/hash.h"
#include "os/os.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RENEW_SECONDS = 2, TAKE_OVER_SECONDS = 10, DISK_POLL_MS = 20, S3_POLL_MS = 250 };

struct Claim {
    Arena *arena;
    Arena *lock; /* on a disk, holds the file open */
    Store *store;
    const char *prefix;
    int64_t number; /* of the newest key; -1 if there is none */
    double since;   /* when that was added, or first seen */
};

static const char *key_of(const Claim *c, int64_t number) {
    return str_fmt(c->arena, "%s-%010" PRId64, c->prefix, number);
}

static bool list_keys(const Claim *c, StrList *keys, Err *err) {
    StoreEntries found;
    StoreListing what = {path_folder(c->arena, c->prefix), .after = c->prefix};
    TRY(store_list(c->store, c->arena, what, &found, err));
    *keys = (StrList){0};
    EACH (object, found)
        if (str_starts(object->key, c->prefix)) PUSH(c->arena, keys, object->key);
    return true;
}

static bool look(Claim *c, Err *err) {
    StrList keys;
    TRY(list_keys(c, &keys, err));
    int64_t newest = keys.len ? strtoll(strrchr(keys.items[keys.len - 1], '-') + 1, NULL, 10) : -1;
    if (newest != c->number) c->since = os_seconds();
    c->number = newest;
    return true;
}

/* ERR_CONFLICT if another process has added it first, or has ended the job. */
static bool add_next_key(Claim *c, Err *err) {
    double started = os_seconds();
    const char *key = key_of(c, c->number + 1);
    /* An empty file fits on a full disk. On S3, the body tells whose try it was that succeeded. */
    const char *body = store_is_local(c->store) ? "" : random_hex(c->arena, 32);
    StoreEntry before;
    TRY(store_create(c->store, key, bytes_of(body), err));
    if (c->number >= 0 && !store_stat(c->store, c->arena, key_of(c, c->number), &before, err))
        return err->kind == ERR_MISSING && store_remove(c->store, key, err) &&
               fail(err, ERR_CONFLICT, "another process has done it");
    c->number++;
    c->since = started;
    return true;
}

static bool try_to_take(Claim *c, bool *taken, Err *err) {
    if (!store_is_local(c->store)) {
        *taken = false;
        if (os_seconds() < c->since + TAKE_OVER_SECONDS) return true;
        *taken = add_next_key(c, err);
        return *taken || err->kind == ERR_CONFLICT;
    }
    const char *path = store_url(c->arena, c->store, key_of(c, c->number));
    arena_free(c->lock);
    c->lock = arena_new();
    *taken = fs_lock_existing(c->lock, path, err);
    return *taken || err->kind == ERR_CONFLICT || err->kind == ERR_MISSING;
}

static void unlock(void *claim) { arena_free(((Claim *)claim)->lock); }

static Claim *claim_new(Arena *a, Store *store, const char *prefix) {
    Claim *c = NEW(a, Claim);
    *c = (Claim){.arena = a, .store = store, .prefix = prefix, .number = -1};
    arena_defer(a, unlock, c);
    return c;
}

bool claim_take(Arena *a, Store *store, const char *prefix, Claim **out, Err *err) {
    Claim *c = claim_new(a, store, prefix);
    for (bool taken = false;; os_sleep(store_is_local(store) ? DISK_POLL_MS : S3_POLL_MS)) {
        TRY(cancel_check(err) && look(c, err));
        TRY(c->number < 0 || try_to_take(c, &taken, err));
        *out = taken ? c : NULL;
        if (taken || c->number < 0) return true;
    }
}

bool claim_begin(Arena *a, Store *store, const char *prefix, Claim **out, Err *err) {
    *out = claim_new(a, store, prefix);
    bool added = add_next_key(*out, err);
    TRY(added || err->kind == ERR_CONFLICT);
    return (added && !store_is_local(store)) || claim_take(a, store, prefix, out, err);
}

bool claim_keep(Claim *c, Err *err) {
    TRY(cancel_check(err));
    return store_is_local(c->store) || os_seconds() < c->since + RENEW_SECONDS ||
           add_next_key(c, err);
}

/* Oldest first, so that the newest key says whose the job is until the end. */
bool claim_end(Claim *c, Err *err) {
    StrList keys;
    TRY(claim_keep(c, err) && list_keys(c, &keys, err));
    EACH (key, keys) TRY(store_remove(c->store, *key, err));
    /* On some file systems, a removed file keeps its folder in place until it is closed. */
    unlock(c);
    c->lock = NULL;
    return true;
}
