/* wide.h: text for Windows' own calls, which take UTF-16, and their errors. */
#pragma once

#include "base/str.h"

#include <uv.h>

/* Text that is not UTF-8 gets replacement characters. */
wchar_t *wide_from_utf8(Arena *a, const char *text);
char *wide_to_utf8(Arena *a, const wchar_t *text);
/* Of any length. */
wchar_t *wide_path(Arena *a, const char *path);

/* 0, or the last error as libuv's. */
static inline int result_of(bool succeeded) {
    return succeeded ? 0 : uv_translate_sys_error((int)GetLastError());
}
