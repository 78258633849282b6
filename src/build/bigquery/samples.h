/* samples.h: for an environment that defers to one on BigQuery. Before an action's turn, the first
 * rows of each table that it reads and the environment lacks are fetched into lake_deferred, where
 * they stay. Everything else then reads them as it would another lake's tables. */
#pragma once

#include "build/step.h"

typedef struct Samples Samples;

/* For one run, whose threads share it. */
Samples *samples_new(Arena *a, const Project *project);
MUST_USE bool samples_fetch(Samples *s, Step *step, Err *err);
