/* definition.h: settings in a form that may be stored or shown. */
#pragma once

#include "base/json.h"

/* `settings` as text in which secrets are hidden, and which still changes when one does. */
const char *definition_text(Arena *a, const json_t *settings);
