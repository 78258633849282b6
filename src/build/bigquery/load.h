/* load.h: sources on BigQuery. A source is loaded and checked as ever, into lake_of_sources. One
 * load job, which is atomic, then makes BigQuery's table equal to that version: by appending the
 * rows that are new or, if any have gone, by sending them all. A quarantine follows in the same
 * way.
 *
 * (1) The job's ID is in the lake before BigQuery has the last byte, as build.h says of any job.
 * (2) Only a table that such a job made is ever written to. */
#pragma once

#include "build/bigquery/survey.h"

/* As bigquery_build. */
MUST_USE bool load_source(Step *step, BigQuery *bigquery, Lake *records, Builder other, Err *err);
/* Records how the load job in `t->state.work` has ended, which another run began. */
MUST_USE bool load_resume(Target *t, Err *err);
