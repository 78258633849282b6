/* wildcard.h: the shell's patterns, over bytes. * is any run of them and ? is one. [abc], [a-z] and
 * [[:digit:]] are one of a set, and [!abc] or [^abc] one outside it. A [ that is never closed
 * stands for itself, as do a slash, a dot and a backslash. */
#pragma once

#include <stdbool.h>

bool wildcard_matches(const char *pattern, const char *text);
/* `pattern` is in lower case, and the ASCII letters of `text` may be in either. */
bool wildcard_matches_nocase(const char *pattern, const char *text);
