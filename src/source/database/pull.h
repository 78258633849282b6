/* pull.h: the rows of a database's table or query, copied to a scratch table with every value as it
 * is. Memory does not grow with them. */
#pragma once

#include "source/database/database.h"
#include "store/relation.h"

typedef struct {
    Database *database;
    Db *db;
    const char *from; /* what follows FROM */
    DatabaseColumns columns;
    const char *label; /* as a scratch table takes it; may be NULL */
} Puller;

typedef struct {
    Relation rows;
    const char *hash; /* equal for equal rows, in any order */
} Pulled;

/* Connects, and describes the source's columns. All pulls see one snapshot, until `a` ends. */
MUST_USE bool puller_open(Arena *a, Db *db, const DatabaseSource *source, const char *folder,
                          Puller *out, Err *err);
/* The same on a connection that is open. */
MUST_USE bool puller_describe(Arena *a, const DatabaseSource *source, Puller *p, Err *err);
/* Reads every row, keeps none, and widens `p->columns` to the types that a load would give them. */
MUST_USE bool puller_find_types(Arena *a, Puller *p, Err *err);
/* Some of its columns, of the rows for which `condition` is true; NULL for all. */
MUST_USE bool pull_rows(Arena *a, const Puller *p, DatabaseColumns columns, const char *condition,
                        Pulled *out, Err *err);
