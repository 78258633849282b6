/* convert_configs.h: `tarn convert` on the dataset converter's config files. */
#pragma once

#include "cli/command.h"

/* Whether the operands are configs. A folder of them is data if `--output` names a data file. */
bool convert_has_configs(const Args *args);
/* Runs them all, reporting each, and fails if any did. */
MUST_USE bool convert_configs(Args *args, Err *err);
