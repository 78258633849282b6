/* files.h: from what the user wrote (a file, folder, pattern, s3:// or http(s):// URL, or "-") to
 * files that can be read. Finding a file reads none of it, unless it may be an export's manifest; a
 * remote one is fetched only on request. No name or message holds a URL's credentials or query, or
 * a value from the environment. */
#pragma once

#include "source/files/input.h"
#include "store/relation.h"

typedef enum {
    ORIGIN_DISK,
    ORIGIN_S3,
    ORIGIN_HTTP,
    ORIGIN_PIPE,
    ORIGIN_MEMBER,
    ORIGIN_DATABASE
} Origin;
typedef struct Archive Archive;

typedef struct {
    InputFile input; /* `path` is NULL until a remote file is fetched; `below` has the extension */
    Origin origin;
    const char *url; /* absolute, and may hold secrets */
    Store *store;    /* on S3: where `key` is */
    const char *key; /* or a member's name in its archive */
    int64_t size;
    /* Equal stamps mean equal bytes, provided that `settled` was true of the earlier one. It is
     * false while a write could still come without moving the stamp. */
    const char *stamp;
    bool settled;
    const char *hash;     /* of the content; set by raw_identify */
    const char *unpacked; /* the hash of its decompressed content, where a source needed that */
    int64_t modified_ns;  /* 0 unless it is on a disk */
    const char *birth;    /* on a disk: what `mv` keeps, and no copy has */
    bool is_table; /* a folder with a Delta log, or a database's rows, which counts as one file */
    const Relation *table; /* its rows, once identified or fetched */
    const struct Api *api; /* on the web: how to ask for it; may be NULL */
    const char *remark;    /* for a log, on how it was fetched; may be NULL */
    bool is_labelled;      /* the files of `table` also have its name, in SOURCE_FILE_COLUMN */
    Archive *archive;      /* of a member */
} RawFile;
typedef LIST(RawFile) RawFiles;

typedef struct {
    StrList from;
    const char *folder; /* absolute: paths are relative to it, and so are names */
    StrList excluded;   /* absolute folders that a pattern does not descend into */
    bool with_companions;
} FileSearch;

/* Each file once, in the order of `from` and then by name. A pattern has *, ?, [..] and **, and a
 * folder that matches is taken whole; a name that exists is never a pattern. Manifests, and hidden,
 * unfinished and marker files, count only if named in full, and companions of data such as
 * meta.yaml also if a pattern ends in their extension. `*unmatched` names each entry that gave no
 * file. On a disk under Windows, a pattern matches in any case. */
MUST_USE bool files_find(Arena *a, const FileSearch *search, RawFiles *out, StrList *unmatched,
                         Err *err);

/* A path's folders and name. A key on S3 can have two slashes in a row, which count as one. */
StrList files_named_parts(Arena *a, const char *path);

/* files_find's rules for a file in an archive. `pattern` may be NULL; with no slash, it matches in
 * any folder. */
bool files_want_member(Arena *a, const char *pattern, const char *name);

/* Sets `hash`. It is `known_hash`, with nothing read, if the file still has `known_stamp`; both may
 * be NULL. A web server is asked with a conditional request, which may fetch the file. */
MUST_USE bool raw_identify(Arena *a, Db *db, RawFile *file, const char *known_stamp,
                           const char *known_hash, Err *err);
/* Makes the file readable. A copy lasts as long as `a`, in the Db's scratch folder. Fails if the
 * content is no longer what was identified. */
MUST_USE bool raw_fetch(Arena *a, Db *db, RawFile *file, Err *err);
typedef LIST(RawFile *) RawFileRefs;
/* raw_fetch for each. Those on S3 come side by side. */
MUST_USE bool raw_fetch_all(Arena *a, Db *db, RawFileRefs files, Err *err);
MUST_USE bool files_fetch(Arena *a, Db *db, RawFiles files, Err *err);
/* Call after reading: fails if the file has changed since it was found. */
MUST_USE bool raw_verify(Arena *a, const RawFile *file, Err *err);

/* For a shell that leaves wildcards as they are: puts in place of each pattern the local files that
 * it matches, if there are any. */
StrList files_expand(Arena *a, StrList operands);
/* For commands: finds `operands` from the working folder, and fetches them, with the `members` of
 * archives as in members.h. ERR_USAGE if one of them gives no file. */
MUST_USE bool files_gather(Arena *a, Db *db, StrList operands, const char *members, RawFiles *out,
                           Err *err);
/* inputs_open for fetched files, Delta tables among them. */
MUST_USE bool files_open(Arena *a, Conn *conn, RawFiles files, const ReadOptions *options,
                         const json_t *evidence, InputSet *out, Err *err);
