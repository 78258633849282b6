/* feeds.h: what newRows() and changedPartitions() stand for in this run. The record's member
 * "feeds" says how far each upstream table has been consumed. */
#pragma once

#include "pipeline/change.h"

typedef struct {
    const Feed *feed;
    Read *upstream;
    DataFiles added, removed; /* since the last commit */
} FeedState;

typedef struct {
    LIST(FeedState) all;
    const char *rebuild;  /* why what has been consumed no longer holds; or NULL */
    const char *reshaped; /* which table has other columns than it had; or NULL */
    const char *news;     /* why there is something to add; or NULL */
} Feeds;

MUST_USE bool feeds_survey(Step *step, Feeds *out, Err *err);
/* Binds each feed to what is new, or to its whole table, and records that as consumed. */
MUST_USE bool feeds_bind(const Feeds *feeds, Change *c, Err *err);
/* Under changedPartitions(), refuses a `select` that moves rows from one partition to another,
 * since replacing that one later would lose them. `added` is what it has just given. */
MUST_USE bool feeds_check_partitions(const Feeds *feeds, Change *c, Sql select,
                                     const Relation *added, Err *err);

/* Rows that have one of some tuples of values, which are in Delta's text form. */
typedef struct {
    Schema columns;
    LIST(const char **) tuples;
    Map seen;
} Partitions;

/* Adds the partitions that hold `files` of `relation`. */
void partitions_add(Arena *a, Partitions *p, const Relation *relation, DataFiles files);
void partitions_add_tuple(Arena *a, Partitions *p, const char **tuple);
Sql partitions_condition(const Step *step, const Partitions *p);
/* Those that changedPartitions() gives; it has no columns if the model does not use that. */
Partitions feeds_partitions(Arena *a, const Feeds *feeds);
