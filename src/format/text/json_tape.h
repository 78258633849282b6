/* json_tape.h: simdjson, for C. One JSON object becomes a flat list of tokens, fully checked, with
 * its numbers as they were written. One thread per parser. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    JSON_TOKEN_NULL,
    JSON_TOKEN_LITERAL, /* a number, true or false; or NaN or Infinity, as Python writes them */
    JSON_TOKEN_STRING,  /* unescaped */
    JSON_TOKEN_OBJECT,  /* followed by `len` pairs of a string and a value */
    JSON_TOKEN_ARRAY,   /* followed by `len` values */
} JsonTokenKind;

typedef struct {
    const char *data;
    uint32_t len;
    JsonTokenKind kind;
} JsonToken;

typedef struct JsonParser JsonParser;
JsonParser *json_parser_new(void);
void json_parser_free(void *parser);

/* Returns NULL, or what is wrong. `text` is followed by TEXT_PADDING. The tokens last until the
 * next call, as do the strings that had escapes; the others lie in `text`. TEXT_PADDING can be read
 * after either kind. */
const char *json_parser_read(JsonParser *p, const char *text, size_t len, const JsonToken **out);

/* Whether a literal is Infinity or -Infinity. */
static inline bool json_is_infinity(const char *text, size_t len) { return text[len - 1] == 'y'; }
/* Strictly, so with no NaN or Infinity. */
bool json_is_valid(const char *text, size_t len);
bool utf8_is_valid(const char *text, size_t len);

#ifdef __cplusplus
}
#endif
