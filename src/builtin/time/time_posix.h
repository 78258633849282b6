/* time_posix.h: the format elements that GoogleSQL leaves to strftime and strptime, with the
 * meaning that GNU's C library gives them in the "C" locale. Other systems' libraries differ. */
#pragma once

#include "builtin/time/scanner.h"

#include <time.h>

/* `element` is "%", any of the flags _-0^#, a width, E or O, and a letter. One that means nothing
 * is written as it stands. `local` is as civil_split takes it. Nothing here tells of a zone. */
void time_posix_write(Buf *out, const char *element, int64_t local);
/* `modifier` is 'E', 'O' or 0. Knows the elements that time_parse.c does not read by itself. */
bool time_posix_read(Scanner *text, char modifier, char letter, struct tm *fields);
