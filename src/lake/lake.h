/* lake.h: the catalog. A lake is a store with a Delta table in each SCHEMA/NAME folder, and views
 * as notes under _tarn/notes. A Lake pins each table at the version it last saw.
 * Any thread may call; results live until lake_release_old, or as long as the Lake. */
#pragma once

#include "lake/record.h"
#include "lake/tables.h"
#include "project/project.h"

typedef struct Lake Lake;

#define QUARANTINE_SUFFIX "_quarantine"

typedef struct {
    TableName name;
    const Snapshot *table;     /* version -1 if there is none */
    const TableRecord *record; /* of the table's last commit, or else the note; never NULL */
    const Snapshot *retired;   /* the history of a table whose name a view has taken; or NULL */
    bool deferred;             /* it is another environment's */
} LakeEntry;

MUST_USE bool lake_open(Arena *a, Db *db, const Project *project, Lake **out, Err *err);
/* An empty lake in a local folder, in which SQL reads from `base` whatever has not been built. */
MUST_USE bool lake_open_over(Arena *a, Lake *base, const char *folder, Lake **out, Err *err);
/* Before any table is asked for: readies the Db for stored views that read S3. lake_open does that
 * only for the project's actions, which a stored view may differ from or have outlived. */
void lake_expect_views(Lake *lake);
/* Before any table is asked for: makes "latest" mean the version that was so at that time. */
void lake_read_as_of(Lake *lake, int64_t micros);
/* The `base` of lake_open_over; any other lake itself. */
Lake *lake_beneath(Lake *lake);
/* Where sources are loaded, which is the lake itself unless the project runs on BigQuery. Then it
 * is one apart, so that no other environment's rows can get into those that are sent there. */
Lake *lake_of_sources(Lake *lake);
/* That of the environment deferred to, or NULL. */
Lake *lake_deferred(Lake *lake);
Store *lake_store(const Lake *lake);
Tables *lake_tables(const Lake *lake);
Db *lake_db(const Lake *lake);
const Project *lake_project(const Lake *lake);

/* Every table and view, of all environments that share the lake, sorted. */
MUST_USE bool lake_list(Lake *lake, Arena *a, TableNames *out, Err *err);
/* The names that have a folder or a note, found without opening any table. */
MUST_USE bool lake_list_unopened(Lake *lake, Arena *a, TableNames *out, Err *err);
/* Adds the samples of BigQuery's tables that no table of the environment hides. */
MUST_USE bool lake_add_samples(Lake *lake, Arena *a, TableNames *names, Err *err);
/* Those of the project's own environment. */
MUST_USE bool lake_list_own(Lake *lake, Arena *a, TableNames *out, Err *err);
/* By its exact name in this lake. It need not exist. */
MUST_USE bool lake_get(Lake *lake, TableName name, LakeEntry *out, Err *err);
/* Moves the pin to the table's latest version first. */
MUST_USE bool lake_get_latest(Lake *lake, TableName name, LakeEntry *out, Err *err);
/* A view's and an assertion's note has their SQL; an operation's only says what it last ran on. */
static inline bool lake_entry_has_note(const LakeEntry *e) {
    return e->table->version < 0 && e->record->exists;
}
static inline bool lake_entry_is_view(const LakeEntry *e) {
    return e->table->version < 0 && e->record->view.query.text;
}
static inline bool lake_entry_exists(const LakeEntry *e) {
    return e->table->version >= 0 || lake_entry_is_view(e);
}
/* The table whose versions `history`, `restore` and `vacuum` work on. */
static inline const Snapshot *lake_entry_history(const LakeEntry *e) {
    return e->retired ? e->retired : e->table;
}
/* What a name in SQL means, in any case: the environment's table of that plain name, else the one
 * that it defers to, else the table of exactly that name. At its latest version, if it exists. */
MUST_USE bool lake_resolve(Lake *lake, TableName written, LakeEntry *out, Err *err);
/* The environment's own table of that plain name, in any case. It need not exist. */
MUST_USE bool lake_get_own(Lake *lake, TableName plain, LakeEntry *out, Err *err);
/* The table that one of the environment's own hides: that of the environment deferred to. It need
 * not exist, and never does if `own` is not the environment's or nothing is deferred to. */
MUST_USE bool lake_get_hidden(Lake *lake, const LakeEntry *own, LakeEntry *out, Err *err);
/* From "NAME" or "SCHEMA.NAME" as typed in a command. ERR_USAGE, with the nearest name, unless
 * exactly one of the environment's own tables or views matches. */
MUST_USE bool lake_find(Lake *lake, const char *typed, LakeEntry *out, Err *err);
/* The same without opening it, so it may be damaged, beyond tarn, or part of the way through a
 * drop. */
MUST_USE bool lake_find_name(Lake *lake, const char *typed, TableName *out, Err *err);

/* Call before writing. Fails if the lake has the name in another case, which SQL could not tell
 * from it, or if the disk cannot hold it. `opens` says that lake_get finds it under this name. */
MUST_USE bool lake_check_spelling(Lake *lake, TableName name, bool opens, Err *err);
/* The name that `name` has in a project's files; false if it is not this environment's. */
bool lake_plain_name(const Lake *lake, Arena *a, TableName name, TableName *plain);
/* ERR_USAGE for a table that does not exist, with the nearest name as a hint. Returns false. */
bool lake_fail_missing(Lake *lake, const char *name, Err *err);

/* Moves the pin to `snapshot`, and takes over the arena that holds it. With NULL for both, the
 * table is opened again when it is next asked for. */
MUST_USE bool lake_pin(Lake *lake, TableName name, const Snapshot *snapshot, Arena *holder,
                       LakeEntry *out, Err *err);
/* Frees the versions that pins have moved past. Nothing may still be using one. */
void lake_release_old(Lake *lake);

/* NULL removes it. */
MUST_USE bool lake_put_note(Lake *lake, TableName name, const TableRecord *note, Err *err);
