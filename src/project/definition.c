#include "project/definition.h"

#include "base/hash.h"
#include "base/secret.h"

json_t *json_redacted(Arena *a, const json_t *value) {
    if (json_is_string(value)) {
        const char *text = json_string_value(value), *hidden = secret_redact(a, text);
        if (!str_eq(text, hidden)) return json_from_text(hidden);
    }
    json_t *copy = json_copy((json_t *)value), *child;
    const char *key;
    size_t i;
    json_array_foreach ((json_t *)value, i, child)
        json_array_set_new(copy, i, json_redacted(a, child));
    json_object_foreach ((json_t *)value, key, child)
        json_object_set_new(copy, key, json_redacted(a, child));
    return copy;
}

const char *definition_text(Arena *a, const json_t *settings) {
    const char *clear = json_text(a, settings);
    const char *hidden = secret_redact(a, json_text(a, json_keep(a, json_redacted(a, settings))));
    if (str_eq(clear, hidden)) return clear;
    return str_fmt(a, "%s#%.16s", hidden, hash_bytes(a, bytes_of(clear)));
}
