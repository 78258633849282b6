/* backend.h: what a kind of store provides. store.h states the contract of each call. */
#pragma once

#include "os/hash.h"
#include "store/store.h"

typedef struct {
    const char *key;
    Bytes body;
    bool replaces;
    bool may_stay_unsynced;
    const char *after; /* a key that was written so, and must be durable first; may be NULL */
} StoreWrite;

typedef struct {
    bool (*read)(Store *s, Arena *a, const char *key, Bytes *out, Err *err);
    bool (*stat)(Store *s, Arena *a, const char *key, StoreEntry *out, Err *err);
    bool (*download)(Store *s, Arena *scratch, const char *key, const char *path, const char **etag,
                     Err *err);
    /* Appends to `out`, in any order. It need not heed `starting` or `prefix`. */
    bool (*list)(Store *s, Arena *a, StoreListing what, StoreEntries *out, Err *err);
    bool (*write)(Store *s, Arena *scratch, StoreWrite what, Err *err);
    bool (*remove)(Store *s, Arena *scratch, const char *key, Err *err);
    bool (*remove_folder)(Store *s, Arena *scratch, const char *folder, Err *err);
    bool (*upload)(Store *s, Arena *a, const char *key, Upload **out, Err *err);
    bool (*upload_write)(Upload *u, Arena *scratch, Bytes bytes, Err *err);
    bool (*upload_finish)(Upload *u, Arena *scratch, Err *err);
} StoreOps;

typedef struct SoundObjects SoundObjects;

/* Each is the first member of a backend's own struct. */
struct Store {
    const StoreOps *ops;
    const char *location; /* absolute, with no slash at its end */
    SoundObjects *sound;
};
struct Upload {
    Store *store;
    const char *key;
    bool is_export;
    Hasher *hasher, *tail_hasher;
    size_t tail_size;
    const char *etag; /* S3 sets it in upload_finish, if the reply has one */
};

/* Whether the name is one that `what.starting` asks for. */
bool store_lists_name(StoreListing what, const char *name);

/* What verify.c remembers of a store, so that it does not read a file for every statement. */
SoundObjects *sound_objects_new(Arena *a);
/* For an object that this process has just written. */
void store_trust(Store *s, const char *key);

Store *local_store_new(Arena *a, const char *folder);
MUST_USE bool s3_store_open(Arena *a, const char *url, Store **out, Err *err);
