#include "format/text/csv/dialect.h"

#include "format/text/csv/gutters.h"
#include "format/text/csv/top.h"
#include "format/text/utf8.h"
#include "os/search.h"

/* A few rows settle nearly every file. The others are looked at again, for a long preamble. */
enum { FEW_ROWS = 100, MANY_ROWS = 2000 };

typedef struct {
    Arena *arena;
    Bytes head;
    const ReadOptions *options;
    size_t most_rows;
    CsvReading best, rival; /* the rival has a score only if it is as good as the best */
} Scales;

static CsvDialect dialect_with(const ReadOptions *options, const char *sep) {
    bool aligned = str_eq(sep, SEP_SPACES);
    return (CsvDialect){.sep = aligned ? ' ' : *sep,
                        .quote = options->quote ? *options->quote : '"',
                        .aligned = aligned,
                        .escape = options->escape == ESCAPE_NONE ? 0 : options->escape,
                        .is_typed = options->is_sheet,
                        .long_sep = !aligned && sep[1] ? sep : NULL};
}

CsvDialect csv_stated_dialect(const ReadOptions *options) {
    return dialect_with(options, options->sep ? options->sep : ",");
}

const char *csv_sep_setting(Arena *a, const CsvDialect *d) {
    return d->aligned    ? SEP_SPACES
           : d->long_sep ? str_copy(a, d->long_sep)
                         : str_slice(a, &d->sep, 1);
}

const char *csv_header_line(Arena *a, StrList names, CsvDialect dialect) {
    const char quote[] = {dialect.quote, 0}, doubled[] = {dialect.quote, dialect.quote, 0};
    StrList cells = {0};
    EACH (name, names)
        PUSH(a, &cells,
             *quote ? str_fmt(a, "%s%s%s", quote, str_replace(a, *name, quote, doubled), quote)
                    : *name);
    const char *sep = dialect.aligned ? " " : csv_sep_setting(a, &dialect);
    return strs_join(a, cells, dialect.spaced ? str_fmt(a, "%s ", sep) : sep);
}

/* Rows that fit count most, then values that show their type. */
static CsvReading weigh(const Scales *w, CsvDialect dialect) {
    CsvReading r = {csv_sample(w->arena, w->head, dialect, w->most_rows, w->options)};
    const CsvSample *s = &r.sample;
    if (!s->rows.len) {
        r.faults = s->flaws;
        return r;
    }
    r.top = w->options->header == HEADER_NO ? 0 : csv_count_titles(s);
    size_t width = s->rows.items[r.top].width, rows = s->rows.len - r.top, cells = 0, values = 0;
    size_t fitting = csv_rows_of_width(s, r.top, width);
    r.faults = s->flaws + rows - fitting;
    EACH (row, s->rows) cells += row->width, values += row->values;
    if (width > 1)
        r.score = 1 + (double)fitting / (double)rows + (double)values / (double)cells / 2 -
                  (double)MIN(s->flaws, rows) / (double)rows / 2 -
                  (double)r.top / (double)s->rows.len / 4;
    if (width > 1) r.score = MAX(r.score, 1);
    return r;
}

static size_t count_quotes(Cell cell, char quote) {
    size_t count = 0;
    for (size_t i = 0; i < cell.len; i++) count += cell.data[i] == quote;
    return count;
}

/* As in "id, name": only if the first row says so, and those below agree. The sample took no quote
 * after a space for one, so it has cut such values at their separators and line ends. */
static bool is_spaced(const CsvReading *reading) {
    const CsvSample *s = &reading->sample;
    size_t spaced = 0;
    bool in_quotes = false;
    for (size_t r = reading->top; r < s->rows.len && s->dialect.sep != ' '; r++) {
        const CsvRow *row = &s->rows.items[r];
        for (size_t i = 0; i < row->width; i++) {
            Cell cell = row->cells[i];
            if (!cell.len || cell.kind == CELL_QUOTED) continue;
            if (!in_quotes && i) {
                if (*cell.data != ' ') return false;
                spaced++;
            }
            if (in_quotes || (i && cell.data[strspn(cell.data, " ")] == s->dialect.quote))
                in_quotes ^= count_quotes(cell, s->dialect.quote) % 2;
        }
        if (!spaced) return false;
    }
    return spaced;
}

/* Where a sample has its backslashes, when read as Spark writes them. */
typedef struct {
    size_t in_quotes;       /* before a quote or another backslash */
    size_t bare, bare_sure; /* escapes outside quotes; those that only an escaping writer makes */
    size_t bare_odd;        /* outside quotes, and no escape */
    size_t quoted_rows;
} Backslashes;

static Backslashes count_backslashes(const CsvSample *s) {
    Backslashes b = {0};
    EACH (row, s->rows) {
        bool has_quoted = false, has_escaped = false;
        for (const Cell *cell = row->cells; cell < row->cells + row->width; cell++) {
            has_quoted |= cell->kind == CELL_QUOTED;
            has_escaped |= cell->kind == CELL_QUOTED && cell_has_any(*cell, "\\\"");
            b.bare += csv_is_null_mark(*cell);
            for (size_t i = 0; cell->kind == CELL_BARE && !csv_is_null_mark(*cell) && i < cell->len;
                 i++) {
                if (cell->data[i] != '\\') continue;
                char next = cell->data[++i];
                int meant = csv_unescape(&s->dialect, next);
                b.bare += meant >= 0;
                b.bare_sure += meant == (unsigned char)next;
                b.bare_odd += meant < 0;
            }
        }
        b.quoted_rows += has_quoted;
        b.in_quotes += has_escaped && memchr(row->text.data, '\\', row->text.len);
    }
    return b;
}

/* Spark escapes only inside quotes, and leaves C:\temp alone outside them. Databases escape
 * everywhere, and most of them then have no use for quotes. */
static CsvReading weigh_escaped(const Scales *w, CsvDialect dialect) {
    dialect.escape = ESCAPE_QUOTED;
    CsvReading in_quotes = weigh(w, dialect);
    Backslashes b = count_backslashes(&in_quotes.sample);
    bool is_stated = w->options->escape == ESCAPE_BACKSLASH;
    if ((b.in_quotes && !b.bare_sure) || (b.bare_odd && (b.in_quotes || !is_stated)))
        return in_quotes;
    dialect.escape = ESCAPE_BACKSLASH;
    CsvReading everywhere = weigh(w, dialect);
    if (w->options->quote || b.in_quotes || !b.bare ||
        b.quoted_rows * 2 > in_quotes.sample.rows.len)
        return everywhere;
    dialect.quote = 0;
    CsvReading unquoted = weigh(w, dialect);
    return unquoted.faults <= everywhere.faults ? unquoted : everywhere;
}

/* Text in one column has few of any separator, but a table under a title has one on every line. */
static bool hides_table(const Scales *w, const CsvSample *s) {
    enum { ENOUGH_ROWS = 5 };
    size_t top = 0, rows = 0;
    while (top < s->rows.len && s->rows.items[top].width == 1) top++;
    for (size_t r = top; r < s->rows.len; r++) {
        const CsvRow *row = &s->rows.items[r];
        Cell whole = {row->text.data, (uint32_t)row->text.len}; /* 3,75 is one number */
        rows += row->width == s->width && csv_kind(whole, w->options) == SEEN_TEXT;
    }
    return s->width > 1 && rows >= MAX(2, MIN(top, ENOUGH_ROWS)) &&
           rows * 10 >= (s->rows.len - top) * 8;
}

/* The best of the readings that have this separator. */
static CsvReading weigh_separator(const Scales *w, const char *sep) {
    const ReadOptions *options = w->options;
    CsvDialect dialect = dialect_with(options, sep);
    CsvReading r = weigh(w, dialect);
    if (options->is_sheet) return r;
    if ((dialect.spaced = is_spaced(&r))) r = weigh(w, dialect);
    if (options->is_framed) return r;
    if (options->escape == ESCAPE_BACKSLASH) {
        r = weigh_escaped(w, dialect);
    } else if (!options->escape && r.faults && memchr(w->head.data, '\\', w->head.len)) {
        CsvReading escaped = weigh_escaped(w, dialect);
        if (escaped.faults < r.faults) r = escaped;
    }
    return r;
}

/* Spaces part values wherever they come in runs, or only where they line up in every row. */
static CsvReading weigh_spaces(const Scales *w) {
    CsvReading runs = weigh_separator(w, SEP_SPACES);
    CsvDialect lined_up = {.sep = ' ', .aligned = true};
    if (!w->options->is_framed) lined_up.gutters = csv_find_gutters(w->arena, w->head);
    if (!lined_up.gutters.len) return runs;
    bool is_quoted = count_backslashes(&runs.sample).quoted_rows;
    CsvReading columns = weigh(w, lined_up);
    bool finds_more = runs.sample.width > columns.sample.width && runs.score > columns.score;
    return !runs.faults && (is_quoted || finds_more) ? runs : columns;
}

static bool is_printable(const CsvDialect *d) { return (unsigned char)d->sep > ' '; }

/* On a tie, a tab or a control character is no accident, and a comma before a space may be. */
static void offer(Scales *w, CsvReading r) {
    const CsvDialect *best = &w->best.sample.dialect, *other = &r.sample.dialect;
    if (r.score > w->best.score) {
        w->best = r;
        w->rival = (CsvReading){0};
    } else if (r.score >= 1 && r.score == w->best.score && !r.faults && is_printable(best) &&
               !other->spaced && r.sample.rows.len > 1) {
        *(best->spaced ? &w->best : &w->rival) = r;
    }
}

static bool occurs(const Scales *w, const char *sep) {
    return (!w->options->quote || *sep != *w->options->quote) &&
           mem_find(w->head.data, w->head.len, sep, strlen(sep));
}

/* The shortest run of punctuation in a line, if it could be a separator: ~|~, || or ::. Doubled
 * commas, semicolons or tabs are only an empty field. */
static const char *long_separator(Arena *a, Bytes line) {
    const char *marks = "|~^:;,#@$*!%&<>\t", *best = NULL;
    size_t best_len = 0;
    for (size_t at = 0, len; at < line.len; at += MAX(len, 1)) {
        len = MIN(strspn(line.data + at, marks), line.len - at);
        if (len > 1 && (!best || len < best_len)) best = line.data + at, best_len = len;
    }
    if (!best || best_len > MOST_SEP_BYTES) return NULL;
    const char *sep = str_slice(a, best, best_len);
    bool is_likely = strpbrk(sep, "|~^") || sep[0] == sep[best_len - 1];
    return is_likely && strspn(sep, ",;\t") < best_len ? sep : NULL;
}

/* Any other separator has to give a table with no fault at all, or nearly so if it is long. */
static bool is_convincing(const CsvReading *r) {
    enum { ROWS_PER_FAULT = 4 };
    return r->score >= 1 && r->sample.rows.len - r->top >= 2 &&
           r->faults * ROWS_PER_FAULT <= r->sample.rows.len - r->top;
}

static void weigh_usual(Scales *w) {
    static const char *const seps[] = {"\x01", "\x1f", "\t", ";", "|", ","};
    w->best = w->rival = (CsvReading){0};
    for (size_t i = 0; i < COUNT(seps); i++) {
        if (!occurs(w, seps[i])) continue;
        CsvReading r = weigh_separator(w, seps[i]);
        /* Reading it so refuses the second row, and the message asks for the layout. */
        if (!r.score && hides_table(w, &r.sample)) r.score = 0.5;
        offer(w, r);
    }
}

static bool has_typed_column(const CsvReading *r) {
    for (size_t i = 0; i < r->sample.width; i++) {
        CsvColumn column = csv_column(&r->sample, r->top + 1, i);
        if (column.values && !column.words) return true;
    }
    return false;
}

/* A long separator holds a short one, which then gives a table too: with marks on every value, or
 * with every other column empty. The long one wins if it accounts for every short one. */
static void weigh_long(Scales *w, const CsvReading *lines) {
    const CsvReading *from = w->best.score >= 1 ? &w->best : lines;
    if (!from->sample.rows.len) return;
    const char *sep = long_separator(w->arena, from->sample.rows.items[from->top].text);
    if (!sep) return;
    CsvReading r = weigh_separator(w, sep);
    if (!is_convincing(&r)) return;
    size_t held = count_quotes((Cell){sep, (uint32_t)strlen(sep)}, w->best.sample.dialect.sep);
    bool wins = w->best.score < 1
                    ? has_typed_column(&r) || r.sample.width > 2 || strpbrk(sep, "|~^")
                : held ? (r.sample.width - 1) * held + 1 == w->best.sample.width
                       : w->best.faults && r.score > w->best.score;
    if (wins) w->best = r, w->rival = (CsvReading){0};
}

static size_t rows_with(const CsvSample *s, const char *part) {
    size_t count = 0;
    EACH (row, s->rows) {
        Bytes text = row->text;
        while (text.len && *text.data == ' ') text.data++, text.len--;
        while (text.len && text.data[text.len - 1] == ' ') text.len--;
        count += mem_find(text.data, text.len, part, strlen(part)) != NULL;
    }
    return count;
}

/* One column of text has spaces and colons too, so a table has to show itself by more than rows of
 * one width. Where it shows too little, it is the rival of the one column. */
static void weigh_unusual(Scales *w, const CsvReading *lines) {
    const CsvSample *whole = &lines->sample;
    if (!whole->rows.len) return;
    char control[2] = {0}; /* the first one in the first line */
    Bytes first = whole->rows.items->text;
    for (size_t i = 0; i < first.len && !*control; i++)
        if ((unsigned char)first.data[i] < ' ' && !strchr("\t\r\n\x1b", first.data[i]))
            *control = first.data[i];
    const char *const seps[] = {control, "\u00a6",   "\u00a7", "\u00ac", "~",
                                "^",     SEP_SPACES, ":",      "#"};
    CsvColumn as_one = csv_column(whole, 1, 0);
    if (csv_is_typed(&as_one)) return;
    for (size_t i = 0; i < COUNT(seps) && w->best.score < 1; i++) {
        bool is_spaces = str_eq(seps[i], SEP_SPACES), is_common = strpbrk(seps[i], ":#");
        if (!*seps[i] || !occurs(w, is_spaces ? " " : seps[i])) continue;
        CsvReading r = is_spaces ? weigh_spaces(w) : weigh_separator(w, seps[i]);
        size_t padded = is_spaces ? rows_with(whole, "  ") : 0;
        bool is_padded = padded * 2 > whole->rows.len && padded > 1;
        if (!is_convincing(&r)) {
            if (is_padded && padded > 2 && r.score) w->rival = r;
            continue;
        }
        bool is_typed = has_typed_column(&r);
        bool is_headed = csv_likeness(&r.sample, r.top) == LIKE_HEADER;
        const CsvRow *last = &r.sample.rows.items[r.sample.rows.len - 1];
        bool is_matrix = last->values == last->width && rows_with(whole, ".");
        bool is_sure =
            (!is_spaces && !is_common) || (is_headed && r.sample.width > 2) ||
            (is_spaces && (padded == whole->rows.len || is_matrix || (padded && is_typed)));
        if (is_sure) w->best = r, w->rival = (CsvReading){0};
        if (!is_sure && is_typed && (is_spaces || is_headed)) w->rival = r;
    }
}

/* With no header to say otherwise, the commas of 1,250.50 in aligned columns give a table too. */
static void weigh_grouped_numbers(Scales *w) {
    const CsvSample *s = &w->best.sample;
    if (s->dialect.sep != ',' || s->dialect.spaced || rows_with(s, "  ") < s->rows.len) return;
    CsvReading r = weigh_spaces(w);
    if (is_convincing(&r) && !r.faults && r.score > w->best.score) w->best = r;
}

static const char *shown(Arena *a, const CsvReading *r) {
    const CsvDialect *d = &r->sample.dialect;
    if (d->sep == '\n') return "one column";
    return str_fmt(a, "%s parted by %s", str_plural(a, (int64_t)r->sample.width, "column"),
                   d->aligned ? "spaces" : str_fmt(a, "\"%s\"", csv_sep_setting(a, d)));
}

static void weigh_all(Scales *w) {
    weigh_usual(w);
    CsvReading lines = {0};
    if (w->best.score < 1) lines = weigh_separator(w, "\n");
    bool is_cut_short = w->best.score ? w->best.sample.has_more : lines.sample.has_more;
    if (is_cut_short && (w->best.score < 1 || w->best.faults)) {
        w->most_rows = MANY_ROWS;
        weigh_usual(w);
        w->most_rows = FEW_ROWS;
        if (w->best.score < 1 && !lines.sample.rows.len) lines = weigh_separator(w, "\n");
    }
    if (!w->options->is_framed) weigh_long(w, &lines);
    if (!w->options->is_framed && w->best.score < 1) weigh_unusual(w, &lines);
    if (!w->options->is_framed && w->best.score >= 1) weigh_grouped_numbers(w);
    if (!w->best.score) w->best = lines;
}

bool csv_choose_reading(Arena *a, Bytes head, const ReadOptions *options, CsvReading *out,
                        Err *err) {
    Scales w = {a, head, options, FEW_ROWS};
    if (str_eq(options->sep, SEP_SPACES)) {
        w.best = weigh_spaces(&w);
    } else if (options->sep) {
        w.best = weigh_separator(&w, options->sep);
        w.most_rows = MANY_ROWS;
        if (w.best.sample.has_more && (w.best.score < 1 || w.best.faults))
            w.best = weigh_separator(&w, options->sep);
    } else {
        weigh_all(&w);
    }
    *out = w.best;
    if (!w.rival.score || options->is_framed) return true;
    err_set(err, ERR_INPUT, "the file can be read as %s, or as %s", shown(a, &w.best),
            shown(a, &w.rival));
    err_hint(err, "Set sep (--sep) to \"%s\" or to \"%s\".",
             w.best.score ? csv_sep_setting(a, &w.best.sample.dialect) : "none",
             csv_sep_setting(a, &w.rival.sample.dialect));
    return false;
}
