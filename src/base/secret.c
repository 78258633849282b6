#include "base/secret.h"

#include <stdatomic.h>

/* A list that only grows, so reading it needs no lock. */
typedef struct Secret {
    const char *value, *placeholder;
    const struct Secret *next;
    Arena *arena;
} Secret;

static _Atomic(const Secret *) secrets;

void secret_add(const char *env_name, const char *value) {
    if (!value || strlen(value) < 6) return;
    for (const Secret *s = secrets; s; s = s->next)
        if (str_eq(s->value, value)) return;
    Arena *a = arena_new();
    Secret *secret = NEW(a, Secret);
    *secret = (Secret){str_copy(a, value), str_fmt(a, "${env:%s}", env_name), secrets, a};
    while (!atomic_compare_exchange_weak(&secrets, &secret->next, secret)) continue;
}

/* One pass, taking the longest match at each place, since one secret may contain another. */
static const char *swap(Arena *a, const char *text, bool hide) {
    if (!text || !secrets) return text;
    Buf out = {.arena = a};
    while (*text) {
        const char *replacement = NULL;
        size_t longest = 0;
        for (const Secret *s = secrets; s; s = s->next) {
            const char *from = hide ? s->value : s->placeholder;
            if (*from != *text || !str_starts(text, from) || strlen(from) <= longest) continue;
            longest = strlen(from);
            replacement = hide ? s->placeholder : s->value;
        }
        if (replacement)
            buf_str(&out, replacement);
        else
            buf_char(&out, *text);
        text += MAX(longest, 1);
    }
    return buf_text(&out);
}

const char *secret_redact(Arena *a, const char *text) { return swap(a, text, true); }

const char *secret_restore(Arena *a, const char *text) { return swap(a, text, false); }
