#include "format/text/csv/footer.h"

#include "format/text/plan.h"
#include "os/search.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

typedef enum {
    LABEL_NONE,
    LABEL_LIKELY, /* "Sum" or "Total Recall", which could also be data */
    LABEL_ENDING, /* "North Total" */
    LABEL_SURE,
} Label;

static Bytes without_marks(Cell cell) {
    Bytes text = cell_bytes(cell);
    while (text.len && strchr(" *", *text.data)) text.data++, text.len--;
    while (text.len && strchr(" *:", text.data[text.len - 1])) text.len--;
    return text;
}

static bool has_at(Bytes text, size_t at, const char *word) {
    size_t end = at + strlen(word);
    return end <= text.len && !strncasecmp(text.data + at, word, end - at) &&
           (!at || !isalpha((unsigned char)text.data[at - 1])) &&
           (end == text.len || !isalpha((unsigned char)text.data[end]));
}

/* A total under any other label is found by its arithmetic. */
static Label label_of(Cell cell) {
    enum { LONGEST = 60 };
    static const char *const sure[] = {
        "total",  "totals",   "grand total", "subtotal",  "sum total",      "total general",
        "totale", "totales",  "totaal",      "totalt",    "totaux",         "total général",
        "summe",  "gesamt",   "gesamtsumme", "insgesamt", "gesamtergebnis", "razem",
        "celkem", "yhteensä", "összesen",    "toplam",    "Итого",          "ИТОГО",
        "Всего",  "合計",     "合计",        "総計",      "总计",           "합계"};
    static const char *const likely[] = {"sum",   "suma",    "somme",   "soma", "summa",
                                         "all",   "overall", "average", "mean", "i alt",
                                         "count", "trailer", "eof"};
    Bytes text = without_marks(cell);
    Label label = LABEL_NONE;
    for (size_t i = 0; i < COUNT(sure) && text.len <= LONGEST; i++) {
        for (size_t at = 0; at < text.len; at++) {
            if (!has_at(text, at, sure[i])) continue;
            size_t end = at + strlen(sure[i]);
            while (end < text.len && text.data[end] == ' ') end++;
            bool ends = end == text.len || strchr("(:", text.data[end]); /* Total (3 items) */
            label = MAX(label, !ends ? LABEL_LIKELY : at ? LABEL_ENDING : LABEL_SURE);
        }
    }
    for (size_t i = 0; i < COUNT(likely); i++)
        if (strlen(likely[i]) == text.len && has_at(text, 0, likely[i])) label = LABEL_LIKELY;
    return label;
}

static size_t first_filled(const CsvRow *row) {
    size_t i = 0;
    while (i + 1 < row->width && strspn(row->cells[i].data, " ") >= row->cells[i].len) i++;
    return i;
}

static bool is_misplaced_word(const CsvLayout *layout, const CsvRow *row, size_t i) {
    return i < layout->names.len && row->kinds[i] == SEEN_TEXT && layout->columns[i].values &&
           !layout->columns[i].words;
}

/* The cells that have nothing or a word where every row of the sample has a value. */
static size_t count_breaks(const CsvLayout *layout, const CsvRow *row) {
    size_t breaks = 0;
    for (size_t i = 0; i < MIN(row->width, layout->names.len); i++) {
        const CsvColumn *column = &layout->columns[i];
        bool is_always_filled = !column->missing && column->words + column->values;
        breaks += (!row->cells[i].len && is_always_filled) || is_misplaced_word(layout, row, i);
    }
    return breaks;
}

/* Stating the type of the first column is a way to load a last row that has "Total" there. */
static bool is_declared_data(const CsvLayout *layout, const CsvRow *row,
                             const ReadOptions *options) {
    Bytes first = without_marks(row->cells[0]);
    return stated_type(options, layout->names.items[0]) &&
           (has_at(first, 0, "total") || has_at(first, 0, "totals") ||
            has_at(first, 0, "grand total"));
}

static bool is_total(const CsvLayout *layout, const CsvRow *row, const ReadOptions *options) {
    if (is_declared_data(layout, row, options)) return false;
    Label label = label_of(row->cells[first_filled(row)]);
    bool has_digit = cell_has_any((Cell){row->text.data, (uint32_t)row->text.len}, "0123456789");
    bool can_add_up = false; /* as it cannot if amounts are text, such as $3.50 */
    for (size_t i = 0; i < layout->names.len; i++) can_add_up |= layout->columns[i].nonzero > 0;
    return label && has_digit &&
           (label == LABEL_SURE || count_breaks(layout, row) || !can_add_up ||
            (label == LABEL_ENDING && row->filled < layout->names.len));
}

/* "Source: the census", "* provisional" or "(3 rows)". */
static bool reads_as_note(Cell cell) {
    return strchr("*(", *cell.data) || str_starts(cell.data, "\u00a9") ||
           str_starts(cell.data, "# ") || mem_find(cell.data, cell.len, ": ", 2) ||
           cell.data[cell.len - 1] == ':';
}

/* Rows of data can be sparse too, so a note also has to differ from the sample's in some way. */
static bool is_note(const CsvLayout *layout, const CsvRow *row, bool is_apart) {
    size_t first = first_filled(row);
    Cell cell = row->cells[first];
    if (row->width < layout->names.len) return row->filled == 1;
    if (row->kinds[first] != SEEN_TEXT) return false;
    if (is_misplaced_word(layout, row, first))
        return is_apart || (!first && row->filled > 1 && count_breaks(layout, row) > 1) ||
               cell_has_any(cell, " :") || (row->filled == 1 && layout->names.len > 2);
    if (row->filled == 1 && layout->has_lone_cells) return is_apart && reads_as_note(cell);
    return (is_apart || (!row->values && reads_as_note(cell))) && count_breaks(layout, row);
}

bool footer_is_settled(const CsvLayout *layout, const ReadOptions *options) {
    if (!layout->columns || layout->names.len < 2) return true;
    return options->has_footer &&
           (!options->footer || stated_type(options, layout->names.items[0]));
}

size_t footer_find(const CsvLayout *layout, CsvRows rows, const ReadOptions *options,
                   FooterKind *kinds) {
    size_t sparse = rows.len, first = rows.len;
    for (; sparse; sparse--) {
        const CsvRow *row = &rows.items[sparse - 1];
        kinds[sparse - 1] = is_total(layout, row, options) ? FOOTER_TOTAL : FOOTER_NOTE;
        bool is_sparse = row->filled * 2 <= layout->names.len ||
                         (row->filled < layout->names.len && (csv_is_prose(row) || row->after_gap ||
                                                              is_misplaced_word(layout, row, 0)));
        if (kinds[sparse - 1] != FOOTER_TOTAL && !is_sparse) break;
    }
    for (size_t r = rows.len; r-- > sparse;) {
        const CsvRow *row = &rows.items[r];
        if (kinds[r] == FOOTER_TOTAL || is_note(layout, row, row->after_gap)) first = r;
        /* Rows of data below it show that it was no footer. */
        else if (row->values && row->kinds[0] != SEEN_TEXT && first == rows.len)
            break;
    }
    return first;
}

/* 1 + 2 is 3 in many a table, so the less else shows a total, the less likely the sums must be. */
size_t footer_sums_needed(const CsvLayout *layout, const CsvRow *row, const ReadOptions *options,
                          double *numbers) {
    if (row->width < layout->names.len || is_declared_data(layout, row, options)) return 0;
    bool is_labelled = false, is_odd = count_breaks(layout, row);
    for (size_t i = 0; i < row->width; i++)
        is_labelled |= row->kinds[i] == SEEN_TEXT && label_of(row->cells[i]);
    if (!is_labelled && !is_odd && row->kinds[0] != SEEN_TEXT) return 0;
    size_t claims = 0, sure_claims = 0;
    for (size_t i = 0; i < layout->names.len; i++) {
        double size = fabs(numbers[i]);
        bool is_telling = size >= 100 && fmod(size, 100) != 0;
        size_t terms = layout->columns[i].nonzero;
        if (terms < (is_labelled || is_odd ? 2U : 3U)) numbers[i] = 0;
        if (numbers[i] == 0) continue;
        claims++;
        sure_claims += is_telling || (is_odd && terms > 2);
    }
    if (!claims || is_labelled) return claims > 0;
    return MAX(is_odd ? (claims + 2) / 3 : (claims + 1) / 2, sure_claims == claims ? 1 : 2);
}
