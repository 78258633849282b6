/* bigquery.h: the stages of loading that differ under `engine: bigquery`. Private to this folder.
 */
#pragma once

#include "project/loader.h"

extern const YamlKey BIGQUERY_KEYS[];

/* From the environment's settings, and Dataform's, which may be NULL. */
MUST_USE bool bigquery_settings_read(Loader *l, const Yaml *settings, const Yaml *dataform,
                                     Err *err);
/* The same for `other`, to which the key `at` defers. */
MUST_USE bool bigquery_defer(Loader *l, const Yaml *settings, const Yaml *dataform, const Yaml *at,
                             const Environment *other, Err *err);
/* While the sources are the only actions: marks those that stand in for tables which BigQuery has,
 * and leaves them out of a project that runs there. */
void bigquery_sort_sources(Loader *l, const json_t *reply);
/* Once the graph is finished: refuses the sources that cannot be loaded into BigQuery. */
MUST_USE bool bigquery_check_sources(Loader *l, Err *err);
/* Keeps what BigQuery's statements are made from, and refuses what works only on a lake. */
MUST_USE bool bigquery_action_read(Loader *l, const json_t *compiled, const json_t *details,
                                   Action *action, Err *err);
