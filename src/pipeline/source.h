/* source.h: loads a source's new and changed files. */
#pragma once

#include "pipeline/step.h"

/* A Builder. When no file needs loading, the runner itself judges whether checks have changed. */
MUST_USE bool source_build(Step *step, Err *err);
/* Whether loading the files again would give back every row. If not, `*obstacle` says why. */
MUST_USE bool source_can_rebuild(Step *step, const char **obstacle, Err *err);
