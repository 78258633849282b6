#include "db/python_literal.h"

#include "db/handles.h"

#include "types/batch.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_DEPTH = 200, MOST_SHOWN = 60 };

/* Every parse function skips the space before its part, and is false if the text is malformed. */
typedef struct {
    const char *at; /* ends with a zero byte */
    Buf json, text;
    int depth;
} Parser;

static void skip_space(Parser *p) { p->at += strspn(p->at, " \t\r\n"); }

static bool take(Parser *p, const char *word) {
    skip_space(p);
    TRY(str_starts(p->at, word));
    p->at += strlen(word);
    return true;
}

static void add_code_point(Buf *out, uint32_t c) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    buf_char(out, (char)(leads[more] | c >> (6 * more)));
    while (more--) buf_char(out, (char)(0x80 | (c >> (6 * more) & 0x3f)));
}

static bool parse_hex(Parser *p, int digits, uint32_t *out) {
    for (*out = 0; digits--; p->at++) {
        int c = tolower((unsigned char)*p->at);
        TRY(isxdigit(c));
        *out = *out * 16 + (uint32_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
    }
    return true;
}

/* After the backslash. */
static bool parse_escape(Parser *p) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char kind = *p->at;
    uint32_t c = 0, low;
    TRY(kind && kind != 'N');
    if (kind >= '0' && kind <= '7') {
        for (int i = 0; i < 3 && *p->at >= '0' && *p->at <= '7'; i++)
            c = c * 8 + (uint32_t)(*p->at++ - '0');
    } else if (strchr("xuU", kind)) {
        p->at++;
        TRY(parse_hex(p, kind == 'x' ? 2 : kind == 'u' ? 4 : 8, &c));
    } else if (strchr(letters, kind)) {
        c = (uint32_t)meanings[strchr(letters, *p->at++) - letters];
    } else if (kind == '\n') {
        p->at++;
        return true;
    } else {
        c = '\\';
    }
    /* Narrow builds of Python 2 wrote a character beyond 16 bits as two escapes. */
    if (c >= 0xd800 && c < 0xdc00 && str_starts(p->at, "\\u")) {
        p->at += 2;
        TRY(parse_hex(p, 4, &low) && low >= 0xdc00 && low < 0xe000);
        c = 0x10000 + ((c - 0xd800) << 10) + (low - 0xdc00);
    }
    TRY(c <= 0x10ffff && (c < 0xd800 || c >= 0xe000));
    add_code_point(&p->text, c);
    return true;
}

static bool starts_string(const char *at) {
    at += *at && strchr("uUrR", *at);
    return *at == '\'' || *at == '"';
}

static bool parse_quoted(Parser *p) {
    bool raw = *p->at == 'r' || *p->at == 'R';
    p->at += isalpha((unsigned char)*p->at) != 0;
    const char *quote = p->at;
    size_t quote_len = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    for (p->at += quote_len; strncmp(p->at, quote, quote_len) != 0;) {
        char c = *p->at;
        TRY(c);
        p->at++;
        if (c == '\\' && !raw) {
            TRY(parse_escape(p));
            continue;
        }
        buf_char(&p->text, c);
        if (c == '\\' && *p->at) buf_char(&p->text, *p->at++);
    }
    p->at += quote_len;
    return true;
}

static bool parse_string(Parser *p) {
    for (p->text.len = 0; starts_string(p->at); skip_space(p)) TRY(parse_quoted(p));
    json_quote(&p->json, buf_bytes(&p->text));
    return true;
}

static size_t copy_digits(Parser *p) {
    size_t count = strspn(p->at, "0123456789");
    buf_add(&p->json, p->at, count);
    p->at += count;
    return count;
}

/* The digits are copied, so none is lost. */
static bool parse_number(Parser *p) {
    if (*p->at == '-') buf_char(&p->json, '-');
    p->at += *p->at == '-' || *p->at == '+';
    TRY(p->at[0] != '0' || !isdigit((unsigned char)p->at[1])); /* octal in Python 2 */
    size_t whole = copy_digits(p);
    if (whole && *p->at == 'L') return take(p, "L");
    if (*p->at == '.') {
        p->at++;
        buf_str(&p->json, whole ? "." : "0.");
        size_t fraction = copy_digits(p);
        TRY(whole || fraction);
        if (!fraction) buf_char(&p->json, '0');
    } else {
        TRY(whole);
    }
    if (*p->at != 'e' && *p->at != 'E') return true;
    buf_char(&p->json, *p->at++);
    if (*p->at == '-' || *p->at == '+') buf_char(&p->json, *p->at++);
    return copy_digits(p) > 0;
}

static bool parse_value(Parser *p);

/* A JSON key is text, so 1 and None become "1" and "null". */
static bool quote_key(Parser *p, size_t start) {
    char first = p->json.data[start];
    if (first == '"') return true;
    TRY(first != '[' && first != '{');
    p->text.len = 0;
    buf_add(&p->text, p->json.data + start, p->json.len - start);
    p->json.len = start;
    json_quote(&p->json, buf_bytes(&p->text));
    return true;
}

/* After the opening bracket of a list, tuple, set or dict. */
static bool parse_items(Parser *p, const char *closer) {
    size_t opening = p->json.len, items = 0;
    bool is_dict = *closer == '}', comma = true;
    buf_char(&p->json, '[');
    for (; !take(p, closer); comma = take(p, ",")) {
        TRY(comma);
        if (items++) buf_char(&p->json, ',');
        size_t start = p->json.len;
        TRY(parse_value(p));
        bool has_colon = take(p, ":");
        if (items == 1) is_dict &= has_colon;
        TRY(has_colon == is_dict);
        if (!is_dict) continue;
        TRY(quote_key(p, start));
        buf_char(&p->json, ':');
        TRY(parse_value(p));
    }
    char *text = p->json.data + opening;
    if (*closer == ')' && items == 1 && !comma) { /* (1) is no tuple */
        memmove(text, text + 1, --p->json.len - opening);
        return true;
    }
    if (is_dict) *text = '{';
    buf_char(&p->json, is_dict ? '}' : ']');
    return true;
}

static bool parse_value(Parser *p) {
    static const char *const words[][2] = {
        {"True", "true"}, {"False", "false"}, {"None", "null"}, {"set()", "[]"}};
    static const char *const brackets[][2] = {{"[", "]"}, {"(", ")"}, {"{", "}"}};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (!take(p, words[i][0])) continue;
        buf_str(&p->json, words[i][1]);
        return true;
    }
    for (size_t i = 0; i < COUNT(brackets); i++) {
        if (!take(p, brackets[i][0])) continue;
        TRY(++p->depth <= MOST_DEPTH && parse_items(p, brackets[i][1]));
        p->depth--;
        return true;
    }
    return starts_string(p->at) ? parse_string(p) : parse_number(p);
}

static bool parse_whole(Parser *p, Bytes text) {
    p->at = text.data;
    p->json.len = 0;
    TRY(parse_value(p));
    skip_space(p);
    return p->at == text.data + text.len;
}

static const char *refusal(Arena *a, const Parser *p, Bytes text) {
    if (p->depth > MOST_DEPTH)
        return str_fmt(a, "a Python literal is nested more than %d deep", MOST_DEPTH);
    size_t shown = MIN(text.len, MOST_SHOWN);
    while (shown && (text.data[shown] & 0xc0) == 0x80) shown--;
    return str_fmt(a, "\"%.*s%s\" is not a Python literal, at byte %td", (int)shown, text.data,
                   shown < text.len ? "..." : "", p->at - text.data + 1);
}

static void parse_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    duckdb_vector input = duckdb_data_chunk_get_vector(chunk, 0);
    Column texts = {type_of(TYPE_TEXT), duckdb_vector_get_data(input),
                    duckdb_vector_get_validity(input)};
    Arena *a = arena_new();
    Parser p = {.json = {a}, .text = {a}};
    Buf copy = {a};
    duckdb_vector_ensure_validity_writable(output);
    for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; row++) {
        bool has_value = column_has(&texts, row);
        if (has_value) {
            Bytes text = text_bytes((const Text *)texts.values + row);
            copy.len = 0;
            buf_add(&copy, text.data, text.len);
            if (!parse_whole(&p, buf_bytes(&copy))) {
                duckdb_scalar_function_set_error(info, refusal(a, &p, buf_bytes(&copy)));
                break;
            }
        }
        if (has_value && !str_eq(buf_text(&p.json), "null"))
            duckdb_vector_assign_string_element_len(output, row, p.json.data, p.json.len);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    }
    arena_free(a);
}

void python_literal_register(duckdb_connection connection) {
    text_function_register(connection, "parse_python", "JSON", parse_chunk, NULL);
}
