#include "cli/grid.h"

#include "os/os.h"

#include <stdio.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

enum { GAP = 2, NARROWEST = 20 };

const char *text_printable(Arena *a, const char *text) {
    Buf out = {.arena = a};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '\n' || *c == '\t' || *c == '\r')
            buf_str(&out, *c == '\n' ? "\\n" : *c == '\t' ? "\\t" : "\\r");
        else if (*c < ' ' || *c == 0x7F)
            buf_fmt(&out, "\\x%02x", *c);
        else if (*c == 0xC2 && c[1] >= 0x80 && c[1] <= 0x9F)
            buf_fmt(&out, "\\u%04x", *++c);
        else
            buf_char(&out, (char)*c);
    }
    return buf_text(&out);
}

/* `c` is negative for bytes that are not UTF-8. */
static int cells_of(UChar32 c) {
    enum { FIRST_COMBINING = 0x300 };
    if (c < FIRST_COMBINING) return 1;
    int jamo = u_getIntPropertyValue(c, UCHAR_HANGUL_SYLLABLE_TYPE);
    if (U_GET_GC_MASK(c) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK) ||
        jamo == U_HST_VOWEL_JAMO || jamo == U_HST_TRAILING_JAMO)
        return 0;
    int width = u_getIntPropertyValue(c, UCHAR_EAST_ASIAN_WIDTH);
    return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

/* The cells taken by the longest start of `text` that fits in `most`, which is `*len` bytes. */
static int measure(const char *text, int most, size_t *len) {
    int cells = 0;
    for (*len = 0; text[*len];) {
        UChar32 c;
        int size = 0;
        U8_NEXT(text + *len, size, -1, c);
        int width = cells_of(c);
        if (cells + width > most) break;
        cells += width;
        *len += (size_t)size;
    }
    return cells;
}

int text_width(const char *text) { return measure(text, INT32_MAX - 2, &(size_t){0}); }

const char *text_fit(Arena *a, const char *text, int width) {
    if (text_width(text) <= width) return text;
    size_t len;
    measure(text, width - 1, &len);
    return str_fmt(a, "%.*s…", (int)len, text);
}

static int total_width(const int *widths, size_t count) {
    int total = -GAP;
    for (size_t i = 0; i < count; i++) total += widths[i] + GAP;
    return total;
}

/* Narrows the widest columns, and returns how many columns then fit. */
static size_t fit_widths(int *widths, size_t count, int limit) {
    for (int cap = limit; cap >= NARROWEST && total_width(widths, count) > limit; cap--)
        for (size_t i = 0; i < count; i++) widths[i] = MIN(widths[i], cap);
    while (count > 1 && total_width(widths, count) > limit) count--;
    return count;
}

static void add_line(Buf *out, const Grid *grid, const char **cells, const int *widths,
                     size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *cell = text_fit(out->arena, cells[i], widths[i]);
        int spare = widths[i] - text_width(cell);
        bool right = grid->align_right && grid->align_right[i], last = i + 1 == count;
        buf_fmt(out, "%*s%s%*s", right ? spare : 0, "", cell, last ? 0 : GAP + (right ? 0 : spare),
                "");
    }
    buf_char(out, '\n');
}

const char *grid_text(Arena *a, const Grid *grid, int width) {
    size_t count = grid->heads.len, lines = grid->rows.len + 1;
    const char **cells = NEW_ARRAY(a, const char *, count *lines);
    int *widths = NEW_ARRAY(a, int, count);
    for (size_t line = 0; line < lines; line++) {
        const char **row = line ? grid->rows.items[line - 1] : grid->heads.items;
        for (size_t i = 0; i < count; i++) {
            cells[line * count + i] = text_printable(a, row[i] ? row[i] : "NULL");
            int needed = text_width(cells[line * count + i]);
            widths[i] = MAX(widths[i], needed);
        }
    }
    size_t shown = width ? fit_widths(widths, count, width) : count;
    Buf out = {.arena = a};
    add_line(&out, grid, cells, widths, shown);
    for (size_t i = 0; i < shown; i++) {
        for (int cell = 0; cell < widths[i]; cell++) buf_str(&out, "─");
        buf_str(&out, i + 1 < shown ? "  " : "\n");
    }
    for (size_t line = 1; line < lines; line++)
        add_line(&out, grid, cells + line * count, widths, shown);
    if (shown < count)
        buf_fmt(&out, "(and %s)\n", str_plural(a, (int64_t)(count - shown), "more column"));
    return buf_text(&out);
}

void grid_print(Arena *a, const Grid *grid) {
    fputs(grid_text(a, grid, os_is_terminal(1) ? os_terminal_width(1) : 0), stdout);
}
