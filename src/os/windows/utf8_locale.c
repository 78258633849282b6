#include "os/utf8_locale.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

void *utf8_locale_enter(void) {
    _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    char *before = _strdup(setlocale(LC_CTYPE, NULL));
    setlocale(LC_CTYPE, ".UTF8");
    return before;
}

void utf8_locale_leave(void *before) {
    setlocale(LC_CTYPE, before);
    free(before);
}
