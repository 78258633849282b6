#include "format/text/csv/gutters.h"

#include "format/text/utf8.h"
#include "os/search.h"

enum { MOST_LINES = 2000, LONGEST_LINE = 1 << 14 };

typedef LIST(Bytes) Lines;

/* One byte for each character, so that an index is a place on the screen. */
static Bytes by_place(Arena *a, Bytes line) {
    char *places = arena_alloc(a, line.len + 1);
    size_t len = 0;
    for (size_t i = 0; i < line.len; i++)
        if (!i || !utf8_continues(line.data[i])) places[len++] = line.data[i];
    while (len && places[len - 1] == ' ') len--;
    return (Bytes){places, len};
}

static Lines longest_stretch(Arena *a, Bytes head) {
    Lines best = {0}, stretch = {0};
    for (size_t next, count = 0; head.len && count < MOST_LINES; count++) {
        Bytes line = {head.data, line_len(head, &next)};
        if (line.len == next || line.len > LONGEST_LINE) break;
        head = (Bytes){head.data + next, head.len - next};
        line = by_place(a, line);
        if (line.len && !str_starts(line.data, "# "))
            PUSH(a, &stretch, line);
        else
            stretch = (Lines){0};
        if (stretch.len >= best.len) best = stretch;
    }
    return best;
}

static char at(Bytes line, size_t place) { return place < line.len ? line.data[place] : ' '; }

/* What some lines have in the places from `from` up to `to`. */
typedef enum { HOLDS_NOTHING, HOLDS_NUMBERS, HOLDS_TEXT } Content;

static Content content(const Bytes *lines, size_t count, size_t from, size_t to) {
    Content found = HOLDS_NOTHING;
    for (const Bytes *line = lines; line < lines + count; line++)
        for (size_t place = from; place < MIN(to, line->len); place++) {
            if (!strchr(" 0123456789.,+-%", line->data[place])) return HOLDS_TEXT;
            if (line->data[place] != ' ') found = HOLDS_NUMBERS;
        }
    return found;
}

/* A single space lines up by chance between "New York" and "San Jose", or in "unit price". It parts
 * columns only if both have a name and values, and it is padding or has numbers on one side. */
static bool parts_columns(Lines lines, size_t from, size_t space, size_t to) {
    const Bytes *rows = lines.items + 1;
    Content left = content(rows, lines.len - 1, from, space);
    Content right = content(rows, lines.len - 1, space, to);
    if (!left || !right || !content(lines.items, 1, from, space) ||
        !content(lines.items, 1, space, to))
        return false;
    bool is_padded = false;
    EACH (line, lines)
        is_padded |=
            line->len > space && (at(*line, space - 1) == ' ' || at(*line, space + 1) == ' ');
    return is_padded || left == HOLDS_NUMBERS || right == HOLDS_NUMBERS;
}

static Gutters gutters_of(Arena *a, Lines lines) {
    Gutters all = {0}, kept = {0};
    uint32_t width = 0;
    EACH (line, lines) width = MAX(width, (uint32_t)line->len);
    bool *is_used = NEW_ARRAY(a, bool, width + 1);
    EACH (line, lines)
        for (size_t place = 0; place < line->len; place++)
            is_used[place] |= line->data[place] != ' ';
    for (uint32_t place = 1; place < width; place++) {
        if (is_used[place] || !is_used[place - 1]) continue;
        Gutter gutter = {place, place};
        while (!is_used[gutter.to]) gutter.to++;
        PUSH(a, &all, gutter);
    }
    for (size_t i = 0; i < all.len; i++) {
        Gutter gutter = all.items[i];
        size_t from = kept.len ? kept.items[kept.len - 1].to : 0;
        size_t next = i + 1; /* past the first words of values that are aligned to the right */
        while (next < all.len && all.items[next].to - all.items[next].from == 1 &&
               !content(lines.items, 1, gutter.to, all.items[next].from) &&
               content(lines.items + 1, lines.len - 1, from, gutter.from) == HOLDS_NUMBERS)
            next++;
        size_t to = next < all.len ? all.items[next].from : width;
        if (gutter.to - gutter.from > 1 || parts_columns(lines, from, gutter.from, to))
            PUSH(a, &kept, gutter);
    }
    return kept;
}

Gutters csv_find_gutters(Arena *a, Bytes head) {
    Lines lines = longest_stretch(a, head);
    if (lines.len < 2) return (Gutters){0};
    Gutters all = gutters_of(a, lines);
    if (lines.len == 2 || mem_find(lines.items->data, lines.items->len, "  ", 2)) return all;
    /* A title has no padding, and runs across the gutters. */
    Gutters below = gutters_of(a, (Lines){lines.items + 1, lines.len - 1});
    bool is_title = below.len > all.len && content(lines.items + 1, 1, 0, SIZE_MAX) == HOLDS_TEXT &&
                    mem_find(lines.items[1].data, lines.items[1].len, "  ", 2);
    return is_title ? below : all;
}
