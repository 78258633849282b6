/* state.h: what the lake remembers of an action on BigQuery.
 * Each state has the next number, so of two processes that start from one, only one can go on. */
#pragma once

#include "engine/bigquery/client.h"
#include "lake/lake.h"

/* The version of a source's table, in the lake, whose rows BigQuery's table holds. */
typedef struct {
    const char *data_id; /* NULL if no source has loaded the table */
    int64_t version, rows;
    const char *columns; /* a hash of them as BigQuery has them */
    const char *created; /* when BigQuery made the table */
} Loaded;

/* What has been begun, and whose end is not yet recorded. */
typedef struct {
    const TableRecord *record; /* to adopt if it succeeds; NULL if nothing has been begun */
    json_t *job;               /* the reference of a job that may have been sent; or NULL */
    int64_t piece, pieces;     /* of an operation: the one that is next, and how many it has */
    int64_t checks_line, publish_line; /* as in Script */
    PendingPostOps post_ops;           /* that follow the publishing */
    bool keeps_rows;
    Loaded loaded; /* if the job is a load */
} Work;

typedef struct {
    int64_t number; /* 0 if there is none */
    TableRecord record;
    const char *stamp;    /* of the table, as tarn left it */
    const char *data_id;  /* its stamp when its rows last changed */
    const char *metadata; /* a hash of the descriptions and labels that it was given */
    Loaded loaded;
    Work work;
} State;

MUST_USE bool bigquery_state_read(Lake *lake, Arena *a, BigQueryName name, State *out, Err *err);
/* ERR_CONFLICT if another process has written one since `state` was read. */
MUST_USE bool bigquery_state_write(Lake *lake, Arena *a, BigQueryName name, State *state, Err *err);
