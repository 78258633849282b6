#include "format/text/utf8.h"

#include "format/parquet/bits.h"
#include "format/text/json_tape.h"

/* 0 if no valid character starts here. */
static size_t character_len(const char *at, size_t left) {
    unsigned char first = (unsigned char)*at;
    size_t len = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    return len == 1 || (len <= left && utf8_is_valid(at, len)) ? len : 0;
}

size_t utf8_valid_len(Bytes text) {
    if (utf8_is_valid(text.data, text.len)) return text.len;
    size_t at = 0;
    for (size_t len; at < text.len && (len = character_len(text.data + at, text.len - at));)
        at += len;
    return at;
}

const char *utf8_repair(Arena *a, Bytes text) {
    if (utf8_is_valid(text.data, text.len) && !memchr(text.data, 0, text.len))
        return str_slice(a, text.data, text.len);
    Buf out = {.arena = a};
    for (size_t at = 0; at < text.len;) {
        size_t len = text.data[at] ? character_len(text.data + at, text.len - at) : 0;
        if (len)
            buf_add(&out, text.data + at, len);
        else
            buf_fmt(&out, "\\x%02X", (unsigned char)text.data[at]);
        at += MAX(len, 1);
    }
    return buf_text(&out);
}

bool fail_encoding(const char *file, int64_t line, Err *err) {
    err_set(err, ERR_INPUT, "the file is not UTF-8 text, so its encoding has to be named");
    err_hint(err, "Set encoding (--encoding): Windows programs mostly write windows-1252, and "
                  "utf-16 for \"Unicode text\".");
    return err_at(err, file, line);
}

typedef signed char Lanes __attribute__((vector_size(32)));

VECTORISED int64_t lines_count(Bytes text) {
    enum { MOST_PER_LANE = 127 };
    int64_t count = 0;
    size_t at = 0;
    while (at + sizeof(Lanes) <= text.len) {
        Lanes sums = {0}, here, next;
        size_t steps = MIN((text.len - at) / sizeof(Lanes), MOST_PER_LANE);
        for (; steps; steps--, at += sizeof(Lanes)) {
            memcpy(&here, text.data + at, sizeof here);
            memcpy(&next, text.data + at + 1, sizeof next);
            sums -= (here == '\n') | ((here == '\r') & (next != '\n'));
        }
        for (size_t lane = 0; lane < sizeof(Lanes); lane++) count += sums[lane];
    }
    for (; at < text.len; at++)
        count += text.data[at] == '\n' || (text.data[at] == '\r' && text.data[at + 1] != '\n');
    return count;
}

size_t line_len(Bytes text, size_t *next) {
    /* In steps, so that a file with no LF is not searched to its end for every line. */
    enum { STEP = 4096 };
    for (size_t from = 0; from < text.len; from += STEP) {
        const char *start = text.data + from;
        size_t size = MIN(STEP, text.len - from);
        const char *lf = memchr(start, '\n', size);
        const char *cr = memchr(start, '\r', lf ? (size_t)(lf - start) : size);
        if (!cr && !lf) continue;
        size_t len = (size_t)((cr ? cr : lf) - text.data);
        *next = len + 1 + (cr && len + 1 < text.len && cr[1] == '\n');
        return len;
    }
    return *next = text.len;
}
