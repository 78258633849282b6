/* jobs.h: BigQuery's jobs. A job is named by a "jobReference", and described as the API does.
 */
#pragma once

#include "engine/bigquery/client.h"

typedef LIST(const json_t *) JsonList;

json_t *job_new_reference(BigQuery *b, Arena *a);

/* These two give the job once it is done, whether or not it has failed. If the process is asked to
 * stop, they cancel the job, and still wait to see how it ends. `reservation` may be NULL. */
MUST_USE bool job_run(BigQuery *b, Arena *a, json_t *reference, const char *sql,
                      const char *reservation, json_t **out, Err *err);
/* For a job that another process has sent, may be about to send, or never sent. If BigQuery does
 * not have it, a job that does nothing takes its ID, so that it can never start. */
MUST_USE bool job_find(BigQuery *b, Arena *a, json_t *reference, json_t **out, Err *err);
/* The rest of job_run, after the request that sends a job. That has left the job in `*out`, or else
 * NULL and an error in `err`. */
MUST_USE bool job_follow(BigQuery *b, Arena *a, const json_t *reference, bool was_taken,
                         json_t **out, Err *err);
/* True of the job that does nothing. */
bool job_is_void(const json_t *job);

/* NULL if it succeeded. */
const json_t *job_error(const json_t *job);
/* Fails with that error, if there is one. */
MUST_USE bool job_succeeded(const json_t *job, Err *err);
int64_t job_bytes_billed(const json_t *job);
/* The jobs of a script's statements. */
MUST_USE bool job_children(BigQuery *b, Arena *a, const json_t *job, JsonList *out, Err *err);
/* The one among them that ran the statement which starts on this line, if it succeeded; or NULL. */
const json_t *job_at_line(JsonList children, int64_t line);
/* Whether what a statement did has lasted, which in a transaction takes a COMMIT. */
bool job_is_committed(JsonList children, const json_t *child);

/* Runs a query that BigQuery says changes nothing, and fails if the job does. */
MUST_USE bool job_select(BigQuery *b, Arena *a, const char *sql, json_t **out, Err *err);
/* Each page of a finished job's result in turn, with timestamps as microseconds. */
MUST_USE bool job_pages(BigQuery *b, Arena *a, const json_t *job, PageFn take, void *context,
                        Err *err);
/* The "fields" of a finished job's result, and all its rows. */
MUST_USE bool job_result(BigQuery *b, Arena *a, const json_t *job, json_t **fields, JsonList *rows,
                         Err *err);
int64_t row_integer(const json_t *row, size_t column);
/* The API writes 64-bit integers as text. 0 if it is absent. */
int64_t member_integer(const json_t *object, const char *key);

/* The bytes that BigQuery says the SQL would read. It runs nothing. */
MUST_USE bool job_estimate(BigQuery *b, Arena *a, const char *sql, int64_t *bytes, Err *err);
