#include "base/letter_case.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <wctype.h>

const char *lower_case(Arena *a, const char *text) {
    size_t len = 0;
    while (text[len] && !(text[len] & 0x80)) len++;
    locale_t utf8 = text[len] ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL;
    const char *result = str_lower(a, text);
    if (!utf8) return result;

    locale_t previous = uselocale(utf8);
    size_t room = strlen(text) + 1;
    wchar_t *wide = NEW_ARRAY(a, wchar_t, room);
    if (mbstowcs(wide, text, room) != (size_t)-1) {
        for (wchar_t *at = wide; *at; at++) *at = (wchar_t)towlower((wint_t)*at);
        char *lower = arena_alloc(a, room * MB_LEN_MAX);
        if (wcstombs(lower, wide, room * MB_LEN_MAX) != (size_t)-1) result = lower;
    }
    uselocale(previous);
    freelocale(utf8);
    return result;
}
