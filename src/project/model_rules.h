/* model_rules.h: where a model means something else to tarn than to BigQuery. Private to this
 * folder. `compiled` and `graph` are Dataform's JSON. */
#pragma once

#include "project/loader.h"

/* Uses an option that fits, refuses one that would change the rows, and names the others. */
MUST_USE bool bigquery_options_read(Loader *l, const json_t *compiled, Action *action,
                                    StrList *passed_over, Err *err);
MUST_USE bool cloud_actions_refuse(const json_t *graph, Err *err);
/* What Dataform would judge after the table is written is judged before it is published. */
void built_in_assertion_add(Loader *l, Action *table, const json_t *rules);
/* Whether the action may read `from` as newRows(), or else as changedPartitions(). */
MUST_USE bool feed_check(Loader *l, const Action *action, bool new_rows, const Action *from,
                         Err *err);
