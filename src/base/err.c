#include "base/err.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats through a copy, since the arguments may point into `into`. Text that does not fit is cut
 * between characters, so that it stays valid UTF-8. */
PRINTF(3, 0) static void format_into(char *into, size_t size, const char *fmt, va_list args) {
    char text[sizeof(Err)];
    vsnprintf(text, sizeof text, fmt, args);
    size_t len = strlen(text);
    if (len >= size) {
        len = size - sizeof "...";
        while (len > 0 && (text[len] & 0xC0) == 0x80) len--;
        memcpy(text + len, "...", sizeof "...");
        len += 3;
    }
    memcpy(into, text, len + 1);
}

#define FORMAT_INTO(field, fmt)                                                                    \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, fmt);                                                                       \
        format_into(field, sizeof(field), fmt, args);                                              \
        va_end(args);                                                                              \
    } while (0)

PRINTF(2, 3) static void set_message(Err *err, const char *fmt, ...) { FORMAT_INTO(err->msg, fmt); }

void err_set(Err *err, ErrKind kind, const char *fmt, ...) {
    FORMAT_INTO(err->msg, fmt);
    err->kind = kind;
    err->detail[0] = err->hint[0] = err->file[0] = 0;
    err->line = 0;
}

void err_hint(Err *err, const char *fmt, ...) { FORMAT_INTO(err->hint, fmt); }

void err_detail(Err *err, const char *fmt, ...) { FORMAT_INTO(err->detail, fmt); }

void err_context(Err *err, const char *fmt, ...) {
    char context[sizeof err->msg];
    FORMAT_INTO(context, fmt);
    set_message(err, "%s: %s", context, err->msg);
}

void err_locate(Err *err, const char *file, int64_t line) {
    if (err->file[0] || !file) return;
    snprintf(err->file, sizeof err->file, "%s", file);
    err->line = line;
}
