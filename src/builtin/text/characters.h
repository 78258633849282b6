/* characters.h: what the functions on text share. A character is a code point of a STRING, or a
 * byte of BYTES, so that one function serves both. A STRING is valid UTF-8. */
#pragma once

#include "builtin/builtin.h"
#include "os/search.h"

#include <unicode/utf8.h>

/* BigQuery's limit on the result of a function that can multiply the size of its text. */
enum { MOST_TEXT = 1 << 20 };
#define fail_too_long(call, function)                                                              \
    call_fail(call, "the result of %s would be longer than 1 MB", function)

/* Whether the function's first argument is a STRING. */
static inline bool call_is_utf8(const Call *call) { return call->types[0]->kind == GS_STRING; }

/* For Builtin.choose: whether that argument is a literal, and not null. */
static inline bool call_knows(const Call *call, size_t index) {
    return call->is_known[index] && !call->args[index].is_null;
}

/* The result always has data, which is within the text if that has any. */
static inline Bytes bytes_between(Bytes text, size_t start, size_t end) {
    if (end > start) return (Bytes){text.data + start, end - start};
    return (Bytes){text.data ? text.data : "", 0};
}

/* Copies, and returns the end of the copy. */
static inline char *bytes_put(char *into, Bytes text) {
    return text.len ? mempcpy(into, text.data, text.len) : into;
}

static inline bool bytes_are_ascii(Bytes text) {
    uint64_t seen = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= text.len; at += sizeof word, seen |= word)
        memcpy(&word, text.data + at, sizeof word);
    for (; at < text.len; at++) seen |= (uint8_t)text.data[at];
    return !(seen & 0x8080808080808080);
}

#define NOT_FOUND SIZE_MAX
/* Where `part` first occurs at or after `from`, which is at most the length. */
static inline size_t bytes_find(Bytes text, size_t from, Bytes part) {
    if (!part.len || from == text.len) return part.len ? NOT_FOUND : from;
    const char *found = mem_find(text.data + from, text.len - from, part.data, part.len);
    return found ? (size_t)(found - text.data) : NOT_FOUND;
}

/* The character at `*at`, which is moved past it. */
static inline int32_t char_next(Bytes text, bool is_utf8, size_t *at) {
    if (!is_utf8) return (uint8_t)text.data[(*at)++];
    int32_t c;
    U8_NEXT_UNSAFE(text.data, *at, c);
    return c;
}

/* Offsets that many characters after or before `at`, which stop at either end. */
static inline size_t chars_forward(Bytes text, bool is_utf8, size_t at, uint64_t count) {
    if (!is_utf8 || count >= text.len - at) return at + MIN(count, text.len - at);
    for (; count && at < text.len; count--) U8_FWD_1_UNSAFE(text.data, at);
    return at;
}
static inline size_t chars_back(Bytes text, bool is_utf8, size_t at, uint64_t count) {
    if (!is_utf8 || count >= at) return at - MIN(count, at);
    for (; count && at; count--) U8_BACK_1_UNSAFE(text.data, at);
    return at;
}

/* How many characters there are before the offset `end`. */
static inline size_t chars_before(Bytes text, bool is_utf8, size_t end) {
    size_t count = end;
    for (size_t at = 0; is_utf8 && at < end; at++) count -= U8_IS_TRAIL(text.data[at]);
    return count;
}

/* Whether the character `c` is one of those in `set`. */
static inline bool chars_have(Bytes set, bool is_utf8, int32_t c) {
    for (size_t at = 0; at < set.len;)
        if (char_next(set, is_utf8, &at) == c) return true;
    return false;
}

static inline void buf_code_point(Buf *out, int32_t c) {
    buf_reserve(out, U8_MAX_LENGTH);
    U8_APPEND_UNSAFE(out->data, out->len, c);
}

static inline void buf_repeat(Buf *out, char c, size_t count) {
    memset(buf_reserve(out, count), c, count);
    out->len += count;
}
