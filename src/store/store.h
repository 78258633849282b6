/* store.h: bytes by key, in a local folder or under an S3 prefix. All lake I/O goes through here.
 * Keys are relative, with "/" between their parts. Any thread may call.
 * (1) What create, put and upload_finish report as written is durable, its name included.
 * (2) create and put never let a reader see part of an object. */
#pragma once

#include "base/str.h"

typedef struct Store Store;
typedef struct Upload Upload;

typedef struct {
    const char *key;
    bool is_folder;
    int64_t size, modified; /* microseconds since 1970 */
    const char *etag;       /* NULL on a local disk */
} StoreEntry;
typedef LIST(StoreEntry) StoreEntries;

typedef struct {
    const char *folder; /* "" for the top */
    bool recursive;     /* every object below it, and no folders */
    const char *after;  /* only keys that sort after this one; may be NULL */
    /* Only entries whose names start so, in any case; may be NULL. Not with `recursive`. */
    const char *starting;
    /* Only keys that go on exactly so after the folder, which S3 can look up; may be NULL. */
    const char *prefix;
} StoreListing;

/* `location` is a folder, which need not exist yet, or s3://bucket/prefix. */
MUST_USE bool store_open(Arena *a, const char *location, Store **out, Err *err);
/* The absolute path or URL by which an engine reads `key`. */
const char *store_url(Arena *a, const Store *s, const char *key);
bool store_is_local(const Store *s);
/* Whether keys that differ only in case name one object, as on a disk under Windows. */
bool store_ignores_case(const Store *s);
/* How many small calls are worth making at once. */
enum { STORE_MOST_AT_ONCE = 16 };
int store_parallelism(const Store *s);
/* Whether this process has opened a store on S3. */
bool store_s3_in_use(void);
/* Whether `text` has an s3:// address. Of the buckets in such texts and of opened stores, the
 * second gives those with a dot in their names, which an engine has to address in another way. */
bool store_notice_buckets(const char *text);
StrList store_dotted_buckets(Arena *a);

/* ERR_MISSING if absent. `out->data` ends in a zero byte that `len` does not count. */
MUST_USE bool store_read(Store *s, Arena *a, const char *key, Bytes *out, Err *err);
/* ERR_MISSING if absent, as a folder on S3 always is. */
MUST_USE bool store_stat(Store *s, Arena *a, const char *key, StoreEntry *out, Err *err);
/* Copies an object into a new local file, in bounded memory. */
MUST_USE bool store_download(Store *s, const char *key, const char *path, Err *err);
/* The same, with the ETag of the very version that it copied, or NULL. */
MUST_USE bool store_fetch(Store *s, Arena *a, const char *key, const char *path, const char **etag,
                          Err *err);
/* Sorted by key. A folder that is absent is empty. */
MUST_USE bool store_list(Store *s, Arena *a, StoreListing what, StoreEntries *out, Err *err);
/* Atomic; ERR_CONFLICT if `key` exists. Commits are safe only because of this. */
MUST_USE bool store_create(Store *s, const char *key, Bytes body, Err *err);
MUST_USE bool store_put(Store *s, const char *key, Bytes body, Err *err);
/* The same for a local file, in bounded memory. */
MUST_USE bool store_put_file(Store *s, const char *key, const char *path, Err *err);
/* A pair that saves waits on a disk. The first puts an object under a new key, which no one will
 * look for until it is named by the object that the second creates. That second call makes it
 * durable, before its own `key` can be seen. */
MUST_USE bool store_put_unsynced(Store *s, const char *key, Bytes body, Err *err);
MUST_USE bool store_create_after(Store *s, const char *unsynced, const char *key, Bytes body,
                                 Err *err);
/* Absent is fine. */
MUST_USE bool store_remove(Store *s, const char *key, Err *err);
/* In no order. */
MUST_USE bool store_remove_all(Store *s, StrList keys, Err *err);
MUST_USE bool store_remove_folder(Store *s, const char *folder, Err *err);

/* Writes a large object in pieces; `key` holds nothing new until upload_finish. Freeing `a` before
 * then abandons it. One thread at a time per upload. It keeps no file open between calls, so
 * thousands may be under way. */
MUST_USE bool store_upload(Store *s, Arena *a, const char *key, Upload **out, Err *err);
/* The same for a file that tarn will not read. It has no checksum, and is not kept in memory. */
MUST_USE bool store_export(Store *s, Arena *a, const char *key, Upload **out, Err *err);
MUST_USE bool upload_write(Upload *u, Bytes bytes, Err *err);
MUST_USE bool upload_finish(Upload *u, Err *err);
/* What is written from now on is also hashed by itself, so that it can be verified alone. */
void upload_begin_tail(Upload *u, Arena *a);
/* Once it is finished: the hash of its bytes; then "+SIZE:HASH" of its tail, if it has one; and on
 * S3 "/ETAG". */
const char *upload_checksum(Arena *a, const Upload *u);
