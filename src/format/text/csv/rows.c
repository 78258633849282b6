/* A block of CSV: a batch of rows is checked for its shape, and then converted column by column. */
#include "format/text/prove.h"

#include "format/text/bounds.h"
#include "format/text/csv/footer.h"
#include "format/text/utf8.h"

/* A window should fit the cache, but a wide one must have rows enough to pay for each column. */
enum { WINDOW_BYTES = 96 << 10, WINDOW_BYTES_PER_COLUMN = 1536 };

typedef struct {
    Work *work;
    const CsvLayout *layout;
    Node **nodes;      /* one per named column */
    const char *extra; /* a column that a fixed schema lacks */
    const char *text;  /* that `tokens` is of */
    CsvTokens *tokens;
    size_t next_flaw;
    bool has_backslash; /* somewhere in `text` */
    bool after_gap;     /* the row above was blank */
    size_t probe; /* a column of numbers or dates, in which a letter is worth a look; or SIZE_MAX */
    /* The rows from `footer_start` on, of these kinds, are no data. */
    CsvRows last_rows;
    FooterKind *footer_kinds;
    size_t footer_start;
    uint32_t *rows, *firsts; /* of the batch: each row's number in `tokens`, and its first field */
    size_t count;
    Cell *cells;
    bool *rejected;
} Csv;

static bool find_nodes(Csv *c, Err *err) {
    Work *w = c->work;
    char sep = c->layout->dialect.sep;
    c->nodes = NEW_ARRAY(w->arena, Node *, c->layout->names.len);
    for (size_t i = 0; i < c->layout->names.len; i++) {
        const char *name = c->layout->names.items[i];
        if (w->plan && w->plan->is_fixed) {
            c->nodes[i] = map_get(&w->root->by_lower_name, str_lower(w->arena, name));
            if (!c->nodes[i]) c->extra = name;
            continue;
        }
        if (!(c->nodes[i] = node_field(w->root, name, i)))
            TRY(work_add_node(w, w->root, name, &c->nodes[i], err));
        c->nodes[i]->tally.seen |= sep == ','   ? SEEN_IN_COMMA_FILE
                                   : sep == ';' ? SEEN_IN_SEMICOLON_FILE
                                                : 0;
    }
    return true;
}

static void gather(Csv *c, size_t column) {
    const CsvTokens tokens = *c->tokens;
    const CsvDialect *dialect = &c->layout->dialect;
    const ReadOptions *options = c->work->options;
    const uint32_t *firsts = c->firsts;
    const char *text = c->text, quote = dialect->quote;
    Cell *cells = c->cells;
    size_t count = c->count;
    if (csv_is_plain(dialect)) {
        const bool spaced = dialect->spaced;
        for (size_t i = 0; i < count; i++)
            cells[i] = csv_raw_field(&tokens, text, firsts[i] + column);
        for (size_t i = 0; (tokens.has_quotes || spaced) && i < count; i++)
            if (*cells[i].data == quote || spaced)
                cells[i] = csv_unquote(c->work->batch_arena, c->tokens, dialect, cells[i]);
    } else {
        for (size_t i = 0; i < count; i++) cells[i] = tokens.cells[firsts[i] + column];
    }
    if (!c->has_backslash || (options->has_nulls && !dialect->escape)) return;
    for (size_t i = 0; i < count; i++) {
        if (!csv_is_null_mark(cells[i])) continue;
        cells[i].len = 0;
        c->work->rivals.has_null_mark = true;
    }
}

static bool drop_rejected(Csv *c, const Node *node, Err *err) {
    size_t kept = 0;
    slot_clear_from(work_slot(c->work, c->work->root), 0, c->count);
    for (size_t i = 0; i < c->count; i++) {
        if (c->rejected[i]) {
            TRY(work_bad_row(c->work, csv_row_text(c->tokens, c->text, c->rows[i]),
                             prove_reason(c->work, node, cell_bytes(c->cells[i])), err));
        } else {
            c->rows[kept] = c->rows[i];
            c->firsts[kept++] = c->firsts[i];
        }
        c->rejected[i] = false;
    }
    c->count = kept;
    return true;
}

static bool is_firm(const Csv *c, size_t column) {
    const Slot *slot = work_slot(c->work, c->nodes[column]);
    return slot && slot->target->is_firm;
}

/* False if it has rejected some rows. */
static bool convert_column(Csv *c, size_t column) {
    gather(c, column);
    return (c->layout->dialect.is_typed ? prove_each : prove_cells)(
        c->work, c->nodes[column], c->cells, c->count, c->rejected);
}

/* Firm columns go first, so that rows which they reject do not widen the others. */
static bool convert_batch(Csv *c, Err *err) {
    const size_t width = c->layout->names.len;
    for (bool dropped = true; dropped;) {
        dropped = false;
        for (size_t i = 0; i < width && c->count; i++) {
            if (!is_firm(c, i) || convert_column(c, i)) continue;
            TRY(drop_rejected(c, c->nodes[i], err));
            dropped = true;
        }
        Slot *root = work_slot(c->work, c->work->root);
        if (dropped) slot_clear_from(root, 0, c->count);
    }
    double *sums = c->work->rivals.sums;
    for (size_t i = 0; i < width && c->count; i++) {
        const Slot *slot = work_slot(c->work, c->nodes[i]);
        if (!is_firm(c, i)) convert_column(c, i);
        if (sums && slot) sums[i] += slot_sum(slot, c->count); /* while it is in the cache */
    }
    TRY(work_flush(c->work, c->count, err));
    c->count = 0;
    return true;
}

static bool is_header_again(const CsvLayout *layout, Bytes row) {
    if (row.len == layout->header.len + 3 && memcmp(row.data, "\xef\xbb\xbf", 3) == 0)
        row = (Bytes){row.data + 3, row.len - 3};
    return row.len == layout->header.len && row.len && *row.data == *layout->header.data &&
           memcmp(row.data, layout->header.data, row.len) == 0;
}

static bool has_flaw(Csv *c, Bytes row) {
    size_t before = c->next_flaw;
    while (c->next_flaw < c->tokens->flaws.len &&
           c->text + c->tokens->flaws.items[c->next_flaw] < row.data + row.len)
        c->next_flaw++;
    return c->next_flaw > before;
}

static const char *width_fault(const Csv *c, size_t first, size_t fields) {
    size_t named = c->layout->names.len;
    bool fits = fields >= named && fields <= c->layout->width;
    for (size_t i = named; fits && i < fields; i++)
        fits = !csv_field(c->work->batch_arena, c->tokens, &c->layout->dialect, c->text, first + i)
                    .len;
    if (fits) return NULL;
    Arena *a = c->work->batch_arena;
    return str_fmt(a, "the row has %s%s, but the file has %s", fields > MOST_COLUMNS ? "over " : "",
                   str_plural(a, (int64_t)MIN(fields, MOST_COLUMNS), "field"),
                   str_plural(a, (int64_t)named, "column"));
}

static CsvRow examine(const Csv *c, Arena *a, size_t row) {
    return csv_row_read(a, c->tokens, &c->layout->dialect, c->text, row, c->work->options);
}

/* The `footer` that would pass over this row and those below it. */
static long long footer_from(const Csv *c, Bytes row) {
    const Block *block = c->work->block;
    size_t len = (size_t)(block->text.data + block->content_end - row.data);
    if (!block->footer_lines) return lines_count((Bytes){row.data, len}) + 1;
    len += block->text.len - block->content_end;
    return lines_count((Bytes){row.data, len}) + block->footer_lines;
}

static void claim_total(Csv *c, const CsvRow *row) {
    Work *w = c->work;
    CsvTotal total = {work_line(w, row->text.data), footer_from(c, row->text),
                      NEW_ARRAY(w->arena, double, c->layout->names.len)};
    for (size_t i = 0; i < MIN(row->width, c->layout->names.len); i++) {
        const Slot *slot = work_slot(w, c->nodes[i]);
        Reading r;
        if (!slot || slot->kind < TYPE_INT8 || slot->kind > TYPE_DECIMAL) continue;
        cell_read(row->cells[i], w->options, &r);
        bool has_comma = slot->target->verdict.mark == ',';
        if (has_comma ? r.is_comma : r.is_dot)
            number_double(has_comma ? &r.comma : &r.dot, &total.numbers[i]);
    }
    total.needed = footer_sums_needed(c->layout, row, w->options, total.numbers);
    if (total.needed) w->rivals.total = total;
}

/* For the window that has the file's last rows. */
static void find_footer(Csv *c) {
    enum { MOST_ROWS = 100 };
    Work *w = c->work;
    const char *tail = w->block->text.data + w->block->tail;
    CsvRow *rows = NEW_ARRAY(w->arena, CsvRow, MOST_ROWS), *end = rows + MOST_ROWS, *first = end;
    size_t r = c->tokens->row_count;
    /* Upwards, as far as the third full row, since totals are full too. */
    for (size_t full = 0; r; r--) {
        Bytes text = csv_row_text(c->tokens, c->text, r - 1);
        if (csv_is_blank(&c->layout->dialect, text)) {
            if (first < end) first->after_gap |= !csv_ends_crlf(text, w->block->text.data);
            continue;
        }
        if (text.data + text.len < tail || first == rows || full > 2) break;
        *--first = examine(c, w->arena, r - 1);
        full += first->filled == c->layout->names.len;
    }
    if (!r && first < end) first->after_gap |= c->after_gap;
    c->last_rows = (CsvRows){first, (size_t)(end - first)};
    EACH (row, c->last_rows) row->after_gap &= !c->layout->is_double_spaced;
    c->footer_kinds = NEW_ARRAY(w->arena, FooterKind, c->last_rows.len);
    c->footer_start = footer_find(c->layout, c->last_rows, w->options, c->footer_kinds);
    if (c->footer_start && w->rivals.sums) claim_total(c, first + c->footer_start - 1);
}

/* The reason if the row is in the footer, or else NULL. */
static const char *footer_fault(Csv *c, Bytes row, size_t first, size_t fields) {
    size_t at = c->footer_start;
    if (row.data < c->last_rows.items[at].text.data) return NULL;
    c->work->advice = str_fmt(
        c->work->arena,
        "Set footer (--footer) to %lld to skip the lines from here on, or to 0 if they are data.",
        footer_from(c, row));
    while (at + 1 < c->last_rows.len && c->last_rows.items[at].text.data < row.data) at++;
    if (c->footer_kinds[at] == FOOTER_TOTAL) return "the last row looks like a total";
    const char *fault = fields == c->layout->names.len ? NULL : width_fault(c, first, fields);
    return fault ? fault : "the row looks like a note below the table";
}

/* Not NA or NaN, which are common and are no names. */
static inline bool is_word_start(const char *field) {
    const char *at = field + (*field == '"');
    return (unsigned char)*at >= 'A' &&
           !(at[0] == 'N' && (at[1] == 'A' || at[1] == 'a') && (at[2] < 'A' || at[2] == 'N'));
}

static bool may_be_heading(const Csv *c, size_t first) {
    if (c->probe == SIZE_MAX) return false;
    const char *at = csv_is_plain(&c->layout->dialect)
                         ? csv_raw_field(c->tokens, c->text, first + c->probe).data
                         : c->tokens->cells[first + c->probe].data;
    return is_word_start(at);
}

/* What is wrong with a row that has the right width, or NULL. It also notes the rival readings. */
static const char *doubt_row(Csv *c, size_t index, Bytes text) {
    Work *w = c->work;
    const CsvLayout *layout = c->layout;
    if (c->has_backslash && !w->options->escape && !layout->dialect.escape &&
        rivals_note_backslashes(&w->rivals, &layout->dialect, text))
        w->rivals.escape_line = work_line(w, text.data);
    size_t next;
    if (c->tokens->may_quote_line_end && !w->rivals.needs_quotes && !w->options->quote &&
        layout->names.len > 1 && line_len(text, &next) < text.len) {
        Arena *scratch = arena_new();
        CsvRow row = examine(c, scratch, index);
        rivals_note_lines(&w->rivals, scratch, layout, &row, w->options, work_line(w, text.data));
        arena_free(scratch);
    }
    if (!may_be_heading(c, c->tokens->rows[index] + 1)) return NULL;
    Cell word = csv_field(w->batch_arena, c->tokens, &layout->dialect, c->text,
                          c->tokens->rows[index] + 1 + c->probe);
    bool after_gap = c->after_gap && !layout->is_double_spaced;
    if (!after_gap && !rivals_is_column_name(layout, word)) return NULL;
    CsvRow row = examine(c, w->batch_arena, index);
    row.after_gap = after_gap;
    if (!rivals_is_heading(layout, &row)) return NULL;
    w->advice =
        "Read the tables apart with skip (--skip) and footer (--footer), or if the row is data, set "
        "repeatedHeaders (--repeated-headers) to keep.";
    return "the row looks like the header of a second table";
}

/* NULL if the row is well formed. */
static const char *row_fault(Csv *c, size_t index, Bytes row, size_t fields) {
    size_t first = c->tokens->rows[index] + 1;
    const char *fault = NULL;
    if (c->next_flaw < c->tokens->flaws.len && has_flaw(c, row))
        return "text follows a closing quote: an earlier quote is not closed, or is not doubled";
    if (c->work->has_bad_bytes && utf8_valid_len(row) < row.len) return NOT_UTF8;
    if (c->extra)
        return str_fmt(c->work->batch_arena, "column \"%s\" is not in the table", c->extra);
    if (c->footer_start < c->last_rows.len) fault = footer_fault(c, row, first, fields);
    if (!fault && fields != c->layout->names.len) fault = width_fault(c, first, fields);
    return fault || !c->layout->columns ? fault : doubt_row(c, index, row);
}

/* A row that backslash escapes would mend has the input read again. */
static bool refuse_row(Csv *c, Bytes row, const char *fault, Err *err) {
    Work *w = c->work;
    const CsvLayout *layout = c->layout;
    const char *advice = w->advice;
    bool may_escape = !advice && !w->options->escape && !layout->dialect.escape &&
                      memchr(row.data, '\\', row.len);
    if (may_escape && layout->columns && !(w->plan && w->plan->is_fixed)) {
        Arena *scratch = arena_new();
        w->better_escape = rivals_mending_escape(scratch, layout, row);
        arena_free(scratch);
        if (w->better_escape) return fail(err, ERR_INPUT, "the file has backslash escapes");
    }
    if (may_escape)
        advice = "If a backslash escapes the next character, set escape (--escape) to backslash.";
    else if (!advice && strstr(fault, "quote"))
        advice = "If the quotes are data, set quote (--quote) to none.";
    w->advice = NULL;
    /* So that a fault in an earlier row is reported first. */
    if (!w->options->quarantine_bad_rows) {
        fault = str_copy(w->arena, fault);
        TRY(convert_batch(c, err));
    }
    w->advice = advice;
    TRY(work_bad_row(w, row, fault, err));
    w->advice = NULL;
    return true;
}

/* Takes the rows from `r` on that raise no question, until the batch is full. Returns the next. */
static size_t take_ordinary_rows(Csv *c, size_t r) {
    enum { BOM_BYTES = 3 };
    const uint32_t *rows = c->tokens->rows, *ends = c->tokens->ends;
    const CsvLayout *layout = c->layout;
    const char *text = c->text, sep = layout->dialect.sep;
    const size_t width = layout->names.len, header_len = layout->header.len, probe = c->probe;
    const char header_start = header_len ? *layout->header.data : sep;
    uint32_t *numbers = c->rows, *firsts = c->firsts;
    size_t count = c->count, most = c->work->batch_rows, end = c->tokens->row_count;
    for (; r < end && count < most; r++) {
        uint32_t first = rows[r], start = ends[first] + 1;
        char lead = text[start];
        if (lead == '\n' && start && text[start - 1] == '\r') continue;
        if (rows[r + 1] - first != width || (unsigned char)lead <= ' ' || lead == sep) break;
        if ((lead == header_start || lead == '\xef') &&
            ends[first + width] - start - header_len <= BOM_BYTES)
            break;
        if (probe != SIZE_MAX && is_word_start(text + (uint32_t)(ends[first + probe] + 1))) break;
        numbers[count] = (uint32_t)r;
        firsts[count++] = first + 1;
    }
    c->after_gap &= count == c->count;
    c->count = count;
    return r;
}

/* False if each of its rows has to be looked at. */
static bool is_calm_window(const Csv *c) {
    const Work *w = c->work;
    const CsvTokens *t = c->tokens;
    bool doubts_quotes = t->may_quote_line_end && !w->rivals.needs_quotes && !w->options->quote;
    bool doubts_escapes = c->has_backslash && !w->rivals.has_odd_backslash && !w->options->escape;
    return csv_is_plain(&c->layout->dialect) && !t->flaws.len && !w->has_bad_bytes && !c->extra &&
           c->footer_start >= c->last_rows.len &&
           !(c->layout->columns && (doubts_quotes || doubts_escapes));
}

static bool read_window(Csv *c, Err *err) {
    const CsvTokens *t = c->tokens;
    const CsvLayout *layout = c->layout;
    bool keeps_empty = layout->is_batch || (c->work->options->keep_empty_rows && layout->names.len);
    bool keeps_headers = c->work->options->keep_repeated_headers;
    c->next_flaw = 0;
    bool is_calm = is_calm_window(c);
    for (size_t r = 0; r < t->row_count; r++) {
        if (is_calm) r = take_ordinary_rows(c, r);
        if (c->count == c->work->batch_rows) TRY(convert_batch(c, err));
        if (r == t->row_count) break;
        Bytes row = csv_row_text(t, c->text, r);
        if (!row.len && csv_ends_crlf(row, c->work->block->text.data)) continue;
        size_t fields = t->rows[r + 1] - t->rows[r];
        bool blank = csv_is_blank(&layout->dialect, row);
        /* With one column, a row of nulls has no separator. */
        bool empty = blank && (fields > 1 || (layout->names.len == 1 && !layout->is_batch));
        if (blank ? !(empty && keeps_empty) : is_header_again(layout, row) && !keeps_headers) {
            c->work->passed_over.empty_rows += empty;
            c->work->passed_over.headers += !blank;
            c->after_gap = blank;
            has_flaw(c, row);
            continue;
        }
        const char *fault = row_fault(c, r, row, fields);
        c->after_gap = blank;
        if (fault) {
            TRY(refuse_row(c, row, fault, err));
            continue;
        }
        c->rows[c->count] = (uint32_t)r;
        c->firsts[c->count++] = t->rows[r] + 1;
        if (c->count == c->work->batch_rows) TRY(convert_batch(c, err));
    }
    return convert_batch(c, err);
}

/* The column with the most numbers, or failing that, dates. */
static size_t choose_probe(const CsvLayout *layout, const ReadOptions *options) {
    size_t best = SIZE_MAX, most = 0;
    for (size_t i = 0; layout->columns && !options->keep_repeated_headers && i < layout->names.len;
         i++) {
        const CsvColumn *column = &layout->columns[i];
        size_t weight = column->values * (column->kinds == SEEN_NUMBER ? 4 : 1);
        if (csv_is_typed(column) && !(column->kinds & SEEN_BOOL) && weight > most)
            best = i, most = weight;
    }
    return best;
}

/* Returns the length of the rows. The file's last ones come in one window. */
static size_t open_window(Csv *c, Bytes left, bool seeks_footer) {
    const Block *block = c->work->block;
    size_t wanted = MAX(WINDOW_BYTES, c->layout->width * WINDOW_BYTES_PER_COLUMN);
    size_t start = (size_t)(left.data - block->text.data);
    if (seeks_footer && start < block->content_end && start + wanted >= block->tail)
        wanted = MAX(wanted, block->content_end - start + WINDOW_BYTES);
    size_t used = csv_tokenise(c->tokens, c->layout->dialect, left, wanted);
    if (seeks_footer && start + used > block->tail && start + used < block->content_end)
        used = csv_tokenise(c->tokens, c->layout->dialect, left, left.len);
    c->work->at = c->text = left.data;
    c->has_backslash = memchr(left.data, '\\', used);
    c->last_rows.len = 0;
    if (seeks_footer && start < block->content_end && start + used >= block->content_end)
        find_footer(c);
    return used;
}

bool csv_read_block(Work *w, Err *err) {
    const CsvLayout *layout = &w->block->layout->csv;
    CsvTokens *tokens = csv_is_plain(&layout->dialect) ? &w->room->tokens : &(CsvTokens){w->arena};
    Csv c = {w, layout, .tokens = tokens, .after_gap = w->block->after_gap,
             .probe = choose_probe(layout, w->options)};
    c.rows = NEW_ARRAY(w->arena, uint32_t, w->batch_rows);
    c.firsts = NEW_ARRAY(w->arena, uint32_t, w->batch_rows);
    c.cells = NEW_ARRAY(w->arena, Cell, w->batch_rows);
    c.rejected = NEW_ARRAY(w->arena, bool, w->batch_rows);
    TRY(find_nodes(&c, err));
    /* So that every file is read with these escapes. */
    if (!(w->plan && w->plan->is_fixed) && !w->options->escape && layout->columns &&
        !layout->dialect.is_typed && (w->better_escape = layout->dialect.escape))
        return fail(err, ERR_INPUT, "the file has backslash escapes");
    bool doubts_end = !footer_is_settled(layout, w->options);
    if (doubts_end && w->plan && !c.extra)
        w->rivals.sums = NEW_ARRAY(w->arena, double, layout->names.len);
    size_t used;
    for (Bytes left = w->block->text; left.len; left = (Bytes){left.data + used, left.len - used}) {
        if ((used = open_window(&c, left, doubts_end && w->block->ends_file)))
            TRY(read_window(&c, err));
        else
            TRY(refuse_row(&c, (Bytes){left.data, line_len(left, &used)},
                           "a quote opens in this row and never closes", err));
    }
    return true;
}
