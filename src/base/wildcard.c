#include "base/wildcard.h"

#include "base/str.h"

#include <ctype.h>

/* Where the class at `at`, such as [:digit:], ends; NULL if there is none. */
static const char *test_class(const char *at, unsigned char c, bool *found) {
    static const struct {
        const char *name;
        int (*has)(int);
    } CLASSES[] = {{"[:alnum:]", isalnum}, {"[:alpha:]", isalpha}, {"[:blank:]", isblank},
                   {"[:cntrl:]", iscntrl}, {"[:digit:]", isdigit}, {"[:graph:]", isgraph},
                   {"[:lower:]", islower}, {"[:print:]", isprint}, {"[:punct:]", ispunct},
                   {"[:space:]", isspace}, {"[:upper:]", isupper}, {"[:xdigit:]", isxdigit}};
    for (size_t i = 0; *at == '[' && i < COUNT(CLASSES); i++) {
        if (!str_starts(at, CLASSES[i].name)) continue;
        *found |= CLASSES[i].has(c) != 0;
        return at + strlen(CLASSES[i].name);
    }
    return NULL;
}

/* What follows the set that opens at `open`, if `c` is in it; otherwise NULL. */
static const char *after_set(const char *open, unsigned char c) {
    bool is_negated = open[1] == '!' || open[1] == '^', found = false;
    const char *at = open + 1 + is_negated;
    do {
        if (!*at) return c == '[' ? open + 1 : NULL;
        const char *next = test_class(at, c, &found);
        if (!next) {
            next = at + (at[1] == '-' && at[2] && at[2] != ']' ? 3 : 1);
            found |= (unsigned char)*at <= c && c <= (unsigned char)next[-1];
        }
        at = next;
    } while (*at != ']');
    return found != is_negated ? at + 1 : NULL;
}

/* After a mismatch only the last star takes one more byte: an earlier one could do no better. */
static bool matches(const char *pattern, const char *text, bool folds) {
    const char *after_star = NULL, *star_end = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
            continue;
        }
        unsigned char c = (unsigned char)*text++;
        if (folds && c >= 'A' && c <= 'Z') c += 'a' - 'A';
        pattern = *pattern == '['                                   ? after_set(pattern, c)
                  : *pattern == '?' || (unsigned char)*pattern == c ? pattern + 1
                                                                    : NULL;
        if (pattern) continue;
        if (!after_star) return false;
        pattern = after_star;
        text = ++star_end;
    }
    return !pattern[strspn(pattern, "*")];
}

bool wildcard_matches(const char *pattern, const char *text) {
    return matches(pattern, text, false);
}

bool wildcard_matches_nocase(const char *pattern, const char *text) {
    return matches(pattern, text, true);
}
