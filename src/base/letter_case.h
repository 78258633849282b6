/* letter_case.h: upper and lower case in every script, whatever the user's locale. */
#pragma once

#include "base/str.h"

/* For comparing names as Spark and delta-rs do. `text` is UTF-8. */
const char *lower_case(Arena *a, const char *text);
