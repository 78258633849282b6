/* change.h: the one way that rows reach a table. Sources, models and streams all stage a Change and
 * publish it. Nothing is visible until change_publish commits, and a Change that is never
 * committed removes its files when the step's arena ends. */
#pragma once

#include "build/step.h"

/* A table, or its quarantine, as it would be after the commit. */
typedef struct {
    Relation relation;
    DataFiles written;   /* by this change, whether or not they are still in `relation` */
    DataFiles survivors; /* those of `written` that hold only stored rows, unchanged */
} Staged;

typedef struct {
    Step *step;
    const char *operation; /* for history */
    Staged table, quarantine;
    /* The record to commit. It starts as the last one or, if the change starts from nothing, as
     * what of that is not about the old rows. Builders set what they consumed. */
    TableRecord record;
    bool replaces; /* it started from nothing */
    bool expiry;   /* as in Commit, so that readers of new rows go on */
    /* When a plain table is updated: the rows that stay, and how many fail each row check. Verdicts
     * count them in, as those of a rebuild would. */
    const WriteResult *staying;
    Sql order; /* an ORDER BY for whatever is written again in the table; may have no text */
    /* For the report: the rows that are new to the table, which leaves out any that were only
     * written again; and whether all were computed afresh, although `replaces` is not set. */
    int64_t rows_added;
    bool starts_over;
    bool has_judged_all; /* the row checks have seen all of the query's rows, as in a rebuild */
    StrList hidden;      /* columns that are staged for the table checks alone */
    bool ends_step;      /* once it is judged, the step has nothing more to compute */
    bool committed;
} Change;

/* A raw file among a source's incoming rows. Row checks judge each by itself. */
typedef struct {
    const char *name;
    const char *label; /* what its rows have in SOURCE_FILE_COLUMN */
    int64_t rows;      /* published and quarantined; set when they are added */
} JudgedFile;
typedef LIST(JudgedFile *) JudgedFiles;

/* Starts from the published table. With `replace` it starts from nothing: no rows, no quarantine
 * and no schema, partitioned as the action now says. */
Change *change_new(Step *step, const char *operation, bool replace);

/* Adds the rows of `shape`, judging them by the action's row checks, which see all of its columns.
 * The table takes the columns in its staged schema, which the caller sets first; those that `shape`
 * lacks are null, and the types of the rest must match. Quarantined rows keep every column.
 * `files` are those that the rows come from, or NULL. A failed check blocks change_publish. */
MUST_USE bool change_add_rows(Change *c, const Shape *shape, bool ordered, const JudgedFiles *files,
                              Err *err);
/* Takes over files under the table's root, whose rows the caller has judged. */
void change_add_files(Change *c, DataFiles files);
/* As change_add_rows, for rows that the table had before, which are not sampled or counted again.
 */
MUST_USE bool change_restate_rows(Change *c, const Shape *shape, Err *err);
/* Adds rows that have faced the row checks already. `select` has the table's staged columns. */
MUST_USE bool change_put_rows(Change *c, Sql select, Err *err);
/* Adds rows that never reached the checks. `shape` ends with FAILED_CHECKS_COLUMN. */
MUST_USE bool change_quarantine_rows(Change *c, const Shape *shape, Err *err);
/* Takes files that this change has written into the quarantine, which may have other columns. */
MUST_USE bool change_take_quarantined(Change *c, Relation incoming, Err *err);

/* Removes the rows for which `condition` is true, rewriting only the files that hold both kinds.
 * In the condition the rows are called `alias`, which may be NULL. */
MUST_USE bool change_delete(Change *c, Staged *from, const char *alias, Sql condition,
                            int64_t *deleted, Err *err);
/* The same for rows that have been found already. `hits` has the number of a file and of its rows
 * that go, in order. `others` follows "FROM TABLE AS alias", and leaves the rows that stay. */
MUST_USE bool change_delete_found(Change *c, Staged *from, const Rows *hits, const char *alias,
                                  Sql others, Err *err);
/* Writes rows that a delete has taken with it, although they are to stay. */
MUST_USE bool change_put_back(Change *c, Staged *staged, Sql select, Err *err);
/* Writes all rows of `staged` again, in `schema` and `partition_by`. `columns` holds an expression
 * over the present columns for each new one. */
MUST_USE bool change_rewrite(Change *c, Staged *staged, Schema schema, StrList partition_by,
                             SqlList columns, Err *err);

/* Judges the table checks, and commits the table and its quarantine unless a check blocks
 * (ERR_CHECK). ERR_CONFLICT: a rival's commit makes this one wrong, so plan again. */
MUST_USE bool change_publish(Change *c, Err *err);
/* Commits a change that has touched only the record, so that no check has anything new to judge. */
MUST_USE bool change_commit_record(Change *c, Err *err);
/* Empties the action's table, so that its note has the name. Earlier versions stay in the log. */
MUST_USE bool change_retire(Step *step, Err *err);
