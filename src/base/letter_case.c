#include "base/letter_case.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

const char *lower_case(Arena *a, const char *text) {
    size_t len = 0;
    while (text[len] && !(text[len] & 0x80)) len++;
    if (!text[len]) return str_lower(a, text);

    Buf lower = {.arena = a};
    for (int32_t at = 0; text[at];) {
        UChar32 c;
        U8_NEXT(text, at, -1, c);
        if (c < 0) return str_lower(a, text);
        buf_reserve(&lower, U8_MAX_LENGTH);
        U8_APPEND_UNSAFE(lower.data, lower.len, u_tolower(c));
    }
    return buf_text(&lower);
}
