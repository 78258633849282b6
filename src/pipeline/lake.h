/* lake.h: the catalog. A lake is a store with a Delta table in each SCHEMA/NAME folder, and views
 * under _tarn/views. A Lake pins each table at the version it first saw, until told of a newer one,
 * so one run reads one version. Any thread may call; results live as long as the Lake. */
#pragma once

#include "delta/snapshot.h"
#include "engine/engine.h"
#include "project/project.h"

typedef struct Lake Lake;

#define QUARANTINE_SUFFIX "_quarantine"

typedef struct {
    TableName name;
    const Snapshot *table; /* version -1 if there is none */
    json_t *view;          /* {sql, ...}, or NULL */
} LakeEntry;

MUST_USE bool lake_open(Arena *a, Db *db, const Project *project, Lake **out, Err *err);
Store *lake_store(const Lake *lake);
Db *lake_db(const Lake *lake);
const Project *lake_project(const Lake *lake);

/* Every table and view, of all environments that share the lake, sorted. */
MUST_USE bool lake_list(Lake *lake, Arena *a, TableNames *out, Err *err);
/* By its exact name in this lake. It need not exist. */
MUST_USE bool lake_get(Lake *lake, TableName name, LakeEntry *out, Err *err);
static inline bool lake_entry_exists(const LakeEntry *e) {
    return e->view || e->table->version >= 0;
}
/* What a name in SQL means: the environment's table of that plain name, else the table with exactly
 * that name, else the one that the environment defers to. It need not exist. */
MUST_USE bool lake_resolve(Lake *lake, TableName written, LakeEntry *out, Err *err);
/* From "NAME" or "SCHEMA.NAME" as typed in a command. ERR_USAGE, with the nearest name, unless
 * exactly one of the environment's own tables or views matches. */
MUST_USE bool lake_find(Lake *lake, const char *typed, LakeEntry *out, Err *err);

/* Moves the pin to the table's latest version. */
MUST_USE bool lake_refresh(Lake *lake, TableName name, const Snapshot **out, Err *err);
/* Moves the pin to `snapshot`, and takes over the arena that holds it. */
void lake_pin(Lake *lake, TableName name, const Snapshot *snapshot, Arena *holder);
/* Frees the versions that pins have moved past. Nothing may still be using one. */
void lake_release_old(Lake *lake);

MUST_USE bool lake_put_view(Lake *lake, TableName name, json_t *view, Err *err);
/* Removes a view, or a table with its files and its quarantine. */
MUST_USE bool lake_drop(Lake *lake, TableName name, Err *err);

/* Binds in `session` every table and view that `sql` names, and those that the views name. */
MUST_USE bool lake_bind(Lake *lake, Arena *a, Session *session, Sql sql, Err *err);
