/* term.h: messages for people, on standard error. Colour and redrawing happen only on a terminal
 * (and never under NO_COLOR). Secrets are redacted, and control characters from users' data are
 * shown as escapes. One thread at a time. */
#pragma once

#include "base/json.h"
#include "cli/grid.h"

typedef enum { STYLE_GOOD, STYLE_WARN, STYLE_BAD, STYLE_BUSY, STYLE_DIM } Style;

/* A right-aligned verb and a line of text, as in "    Built bronze.trips". */
void term_status(Style style, const char *verb, const char *fmt, ...) PRINTF(3, 4);
/* Further lines under a status, indented to its text. */
void term_detail(const char *text);
void term_error(const Err *err);
/* Replaces the lines that are redrawn below all others; an empty list clears them. */
void term_live(StrList lines);
/* Asks on the terminal. Fails with ERR_USAGE, naming --yes, if there is none to ask on. */
MUST_USE bool term_confirm(const char *question, bool *yes, Err *err);
/* "0.42s", "3m 05s". */
const char *term_duration(Arena *a, double seconds);
/* Prints a result on standard output, and drops the reference. */
void term_print_json(json_t *value);
