#include "db/mend.h"

#include "base/wildcard.h"
#include "db/handles.h"
#include "types/sql_lex.h"

#include <stdlib.h>

/* The offset is written and evaluated once. The subquery keeps the binder from folding a constant
 * into a null that has no type. */
#define BEFORE_OFFSET " list_transform(["
#define AFTER_OFFSET "], lambda _offset: nullif(_offset, _offset - _offset))[(SELECT 1)] "

/* Puts `text` in place of the bytes from `start` to `end`. */
typedef struct {
    size_t start, end;
    const char *text;
} Edit;
typedef LIST(Edit) Edits;

typedef struct {
    Arena *arena;
    Sql sql;
    Tokens tokens;
    Edits edits;
} Mender;

static void wrap(Mender *m, size_t first, size_t last, const char *before, const char *after) {
    size_t start = m->tokens.items[first].start, end = m->tokens.items[last].end;
    PUSH(m->arena, &m->edits, (Edit){start, start, before});
    PUSH(m->arena, &m->edits, (Edit){end, end, after});
}

static size_t closing_bracket(Tokens tokens, size_t open) {
    size_t i = open + 1;
    while (i < tokens.len && tokens.items[i].depth > tokens.items[open].depth) i++;
    return i;
}

/* The text of an offset that is one number or string, perhaps as INTERVAL n UNIT; else NULL. */
static const char *literal_offset(Tokens tokens, size_t first, size_t end) {
    if (token_is(tokens, first, "interval")) {
        first++;
        end -= end == first + 2 && tokens.items[first + 1].kind == TOKEN_WORD;
    }
    const Token *t = &tokens.items[first];
    return end == first + 1 && (t->kind == TOKEN_NUMBER || t->kind == TOKEN_STRING) ? t->text
                                                                                    : NULL;
}

static void make_current_row(Mender *m, size_t first, size_t keyword) {
    size_t start = m->tokens.items[first].start, end = m->tokens.items[keyword].end;
    Buf text = {.arena = m->arena};
    buf_str(&text, " CURRENT ROW");
    for (size_t i = start; i < end; i++)
        if (strchr("\r\n", m->sql.text[i])) buf_char(&text, m->sql.text[i]);
    PUSH(m->arena, &m->edits, (Edit){start, end, buf_text(&text)});
}

/* The offset is the tokens from `first` up to `keyword`, which is PRECEDING or FOLLOWING. */
static void mend_offset(Mender *m, size_t first, size_t keyword) {
    Tokens tokens = m->tokens;
    if (keyword == first + 1 &&
        (token_is(tokens, first, "unbounded") || token_is(tokens, first, "null")))
        return;
    const char *literal = literal_offset(tokens, first, keyword);
    bool is_zero = literal && strchr(literal, '0') && !strpbrk(literal, "123456789");
    bool is_whole = literal && !literal[strcspn(literal, ".eE")];
    /* In a list, a bare string would become VARCHAR instead of the type that the frame needs. */
    bool is_string = literal && tokens.items[keyword - 1].kind == TOKEN_STRING;
    if (is_zero)
        make_current_row(m, first, keyword);
    else if (!is_whole && !is_string)
        wrap(m, first, keyword - 1, BEFORE_OFFSET, AFTER_OFFSET);
}

static bool is_direction(Tokens tokens, size_t i) {
    return (token_is(tokens, i, "preceding") || token_is(tokens, i, "following")) &&
           !token_is(tokens, i - 1, ".");
}

/* The brackets from `open` to `close` may hold a window. RANGE, PRECEDING and FOLLOWING can also be
 * columns' names, so the frame is read from its end. */
static void mend_window(Mender *m, size_t open, size_t close) {
    Tokens tokens = m->tokens;
    size_t last = close - 1, middle = 0;
    if (token_is(tokens, last - 1, "exclude"))
        last -= 2;
    else if (token_is(tokens, last - 2, "exclude"))
        last -= 3;
    if (!is_direction(tokens, last)) return;
    for (size_t i = last; i > open; i--) {
        if (tokens.items[i].depth != tokens.items[last].depth) continue;
        if (token_is(tokens, i, "and") && is_direction(tokens, i - 1)) middle = i;
        if (!middle || !token_is(tokens, i, "between")) continue;
        if (token_is(tokens, i - 1, "rows") || token_is(tokens, i - 1, "groups")) return;
        if (!token_is(tokens, i - 1, "range")) continue;
        /* No frame both starts after the current row and ends before it. */
        bool starts_after = token_is(tokens, middle - 1, "following");
        if (starts_after == token_is(tokens, last, "preceding")) return;
        size_t first = starts_after ? i + 1 : middle + 1,
               keyword = starts_after ? middle - 1 : last;
        if (first < keyword) mend_offset(m, first, keyword);
        return;
    }
}

/* Whether `query(...)` here is the table function, and not a CTE or an alias with its columns. */
static bool is_query_call(Tokens tokens, size_t open, size_t close) {
    static const char *const BEFORE[] = {"from", "join", "lateral", "call", ",", "(", "."};
    bool names_a_query = token_is(tokens, close + 1, "as") &&
                         (token_is(tokens, close + 2, "(") || token_is(tokens, close + 2, "not") ||
                          token_is(tokens, close + 2, "materialized"));
    for (size_t i = 0; i < COUNT(BEFORE); i++)
        if (token_is(tokens, open - 2, BEFORE[i])) return !names_a_query && close > open + 1;
    return false;
}

static int by_start(const void *x, const void *y) {
    size_t first = ((const Edit *)x)->start, second = ((const Edit *)y)->start;
    return (first > second) - (first < second);
}

static Edits find_edits(Arena *a, Sql sql) {
    /* Most statements need not be lexed, and some list thousands of files. */
    if (!wildcard_matches_nocase("*range*", sql.text) &&
        !wildcard_matches_nocase("*query*", sql.text))
        return (Edits){0};
    Mender m = {a, sql, sql_lex(a, DIALECT_DUCKDB, sql)};
    for (size_t i = 1; i < m.tokens.len; i++) {
        if (!token_is(m.tokens, i, "(")) continue;
        bool is_window = token_is(m.tokens, i - 1, "over") || token_is(m.tokens, i - 1, "as");
        if (!is_window && !str_eq_nocase(m.tokens.items[i - 1].text, "query")) continue;
        size_t close = closing_bracket(m.tokens, i);
        if (close == m.tokens.len) break;
        if (is_window)
            mend_window(&m, i, close);
        else if (is_query_call(m.tokens, i, close))
            wrap(&m, i + 1, close - 1, "tarn_mend(", ")");
    }
    if (m.edits.len) qsort(m.edits.items, m.edits.len, sizeof *m.edits.items, by_start);
    return m.edits;
}

Sql mend_sql(Arena *a, Sql sql) {
    Edits edits = find_edits(a, sql);
    if (!edits.len) return sql;
    Buf out = {.arena = a};
    size_t copied = 0;
    EACH (edit, edits) {
        buf_add(&out, sql.text + copied, edit->start - copied);
        buf_str(&out, edit->text);
        copied = edit->end;
    }
    buf_str(&out, sql.text + copied);
    return sql_trusted(buf_text(&out));
}

size_t mend_original_offset(Arena *a, Sql sql, size_t offset) {
    Edits edits = find_edits(a, sql);
    EACH (edit, edits) {
        if (offset < edit->start) break;
        if (offset < edit->start + strlen(edit->text)) return edit->start;
        offset = offset - strlen(edit->text) + (edit->end - edit->start);
    }
    return offset;
}

static void mend_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    (void)info;
    duckdb_vector input = duckdb_data_chunk_get_vector(chunk, 0);
    Column texts = {type_of(TYPE_TEXT), duckdb_vector_get_data(input),
                    duckdb_vector_get_validity(input)};
    Arena *a = arena_new();
    duckdb_vector_ensure_validity_writable(output);
    for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
        if (column_has(&texts, row)) {
            Bytes text = text_bytes((const Text *)texts.values + row);
            Sql sql = sql_trusted(str_slice(a, text.data, text.len));
            duckdb_vector_assign_string_element(output, row, mend_sql(a, sql).text);
        } else {
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
        }
    }
    arena_free(a);
}

void mend_register(duckdb_connection connection) {
    text_function_register(connection, "tarn_mend", NULL, mend_chunk, NULL);
}
