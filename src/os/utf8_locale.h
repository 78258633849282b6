/* utf8_locale.h: for a library that converts names through the locale of the calling thread. */
#pragma once

/* Makes that locale's encoding UTF-8, until the result is given to utf8_locale_leave. */
void *utf8_locale_enter(void);
void utf8_locale_leave(void *before);
