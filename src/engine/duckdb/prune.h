/* prune.h: narrows tables to the files that a statement can get rows from, by partition values and
 * statistics. DuckDB plans the statement over stand-ins, which pushes filters through views, CTEs
 * and joins as far as is right; those that end up directly on a scan decide. */
#pragma once

#include "db/db.h"
#include "store/relation.h"

typedef struct {
    const Relation *relation;
    /* The results. */
    DataFiles files;        /* those of the relation's files that are needed, in order */
    const StrList *columns; /* the columns that are read; NULL if that is not known */
    bool is_read;           /* the statement uses its stand-in, or may */
} PruneTarget;

/* The connection's stand-ins (db/stand_in.h) are numbered by their place in `targets`. Each target
 * gets all its files wherever there is doubt. The results hold for `select` only. */
void prune_plan(Conn *c, Arena *a, Sql select, PruneTarget *targets, size_t count);

/* What a query does with the columns of a stand-in. */
typedef struct {
    int *origins;  /* for each of the query's columns, the one that it is a copy of, or -1 */
    bool *is_read; /* for each of the stand-in's, whether it goes into any expression or filter */
} Copies;
enum { COPIES_STAND_IN = INT32_MAX }; /* its number */

/* False unless the query only filters and computes over the rows of that stand-in, which has
 * `inputs` columns, and gives `outputs` columns. It may look rows up in small tables, with IN.
 * Nothing is optimised away first. */
bool plan_copies(Conn *c, Arena *a, Sql select, size_t inputs, size_t outputs, Copies *out);
