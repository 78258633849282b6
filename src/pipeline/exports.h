/* exports.h: a model's `export` files, written by DuckDB from what is published. */
#pragma once

#include "pipeline/step.h"

/* Why they have to be written, or NULL. `*wanted` is then what to record as "exported". */
const char *exports_due(const Step *step, json_t **wanted);
MUST_USE bool exports_write(Step *step, Err *err);
