/* build.h: builds an action on BigQuery. The planner, the fingerprint and the record are the lake's
 * own; what differs is that BigQuery keeps the rows and cannot commit a record with them. So:
 *
 * (1) Before a job is sent, its ID and the record that it would earn are stored in the lake
 *     (state.h). Whoever finds them there asks BigQuery how that job ended, before anything else.
 * (2) A model is one script, in which one statement publishes the rows (script.h). The record is
 *     adopted exactly if that statement has succeeded, however the rest of the script fares.
 * (3) A table's time of last change stands for its data ID (survey.h). */
#pragma once

#include "build/step.h"
#include "engine/bigquery/client.h"

/* As a Builder. `records` is the environment's lake. `other` is the Builder that the command would
 * use on a lake, or NULL; only a source can have one. */
MUST_USE bool bigquery_build(Step *step, BigQuery *bigquery, Lake *records, Builder other,
                             Err *err);
