#include "base/json.h"

static void release(void *value) { json_decref(value); }

json_t *json_keep(Arena *a, json_t *value) {
    arena_defer(a, release, value);
    return value;
}

bool json_parse(Arena *a, Bytes text, const char *what, json_t **out, Err *err) {
    json_error_t problem;
    *out =
        json_keep(a, json_loadb(text.data, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem));
    if (*out) return true;
    return fail(err, ERR_INPUT, "%s is not valid JSON: %s, at line %d", what, problem.text,
                problem.line);
}

static int collect(const char *piece, size_t size, void *out) {
    buf_add(out, piece, size);
    return 0;
}

void json_write(Buf *out, const json_t *value) {
    json_dump_callback(value, collect, out, JSON_ENCODE_ANY | JSON_COMPACT);
}

const char *json_text(Arena *a, const json_t *value) {
    Buf out = {.arena = a};
    json_write(&out, value);
    return buf_text(&out);
}

const char *json_pretty(Arena *a, const json_t *value) {
    Buf out = {.arena = a};
    json_dump_callback(value, collect, &out,
                       JSON_ENCODE_ANY | JSON_INDENT(2) | JSON_REAL_PRECISION(0));
    buf_char(&out, '\n');
    return buf_text(&out);
}

const char *json_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_int(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

StrList json_get_texts(Arena *a, const json_t *object, const char *key) {
    StrList texts = {0};
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text) PUSH(a, &texts, text);
    }
    return texts;
}

json_t *json_from_text(const char *text) {
    if (!text) return json_null();
    json_t *value = json_string(text);
    if (value) return value;
    Arena *a = arena_new();
    char *plain = str_copy(a, text);
    for (char *c = plain; *c; c++)
        if (*c & 0x80) *c = '?';
    value = json_string(plain);
    arena_free(a);
    return value;
}

json_t *json_from_texts(StrList list) {
    json_t *array = json_array();
    EACH (item, list) json_array_append_new(array, json_from_text(*item));
    return array;
}

/* Of 16 bytes. It has no branch, so that it becomes a few vector instructions. */
static inline bool needs_escape(const char *at) {
    unsigned char any = 0;
    for (int i = 0; i < 16; i++)
        any |= ((unsigned char)at[i] < ' ') | (at[i] == '"') | (at[i] == '\\');
    return any;
}

void json_quote(Buf *out, Bytes text) {
    buf_char(out, '"');
    size_t plain = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (i % 16 == 0 && text.len - i >= 16 && !needs_escape(text.data + i)) {
            i += 15;
            continue;
        }
        unsigned char c = (unsigned char)text.data[i];
        if (c >= ' ' && c != '"' && c != '\\') continue;
        buf_add(out, text.data + plain, i - plain);
        plain = i + 1;
        const char *from = "\"\\\n\r\t", *short_form = c ? strchr(from, c) : NULL;
        if (short_form)
            buf_add(out, (char[]){'\\', "\"\\nrt"[short_form - from]}, 2);
        else
            buf_fmt(out, "\\u%04x", c);
    }
    if (plain < text.len) buf_add(out, text.data + plain, text.len - plain);
    buf_char(out, '"');
}
