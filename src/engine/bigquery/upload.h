/* upload.h: a load job, with its file, by Google's resumable upload. BigQuery makes the job only
 * when it has the last byte, so an upload that is never finished has done nothing. */
#pragma once

#include "engine/bigquery/client.h"

typedef struct JobUpload JobUpload;

/* Sends all but the last piece of the file. `load` is the API's JobConfigurationLoad. */
MUST_USE bool job_upload_start(BigQuery *b, Arena *a, json_t *reference, json_t *load,
                               const char *path, JobUpload **out, Err *err);
/* Sends that piece, and gives the job once it is done, as job_run does. */
MUST_USE bool job_upload_finish(JobUpload *u, json_t **job, Err *err);
