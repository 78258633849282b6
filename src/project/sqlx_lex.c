#include "project/sqlx.h"

#include <ctype.h>

typedef struct {
    Arena *arena;
    Sqlx *out;
    const char *counted; /* `line` is the line of this place */
    int line;
    bool comments_can_close; /* false once the text is known to hold no more ends of comments */
    Err *err;
} Lexer;

#define AT(at, literal) (strncmp(at, literal, sizeof literal - 1) == 0)

/* Places must be asked for in order. */
static int line_at(Lexer *x, const char *at) {
    for (; x->counted < at; x->counted++) x->line += *x->counted == '\n';
    return x->line;
}

/* Line ends and blanks are JavaScript's, since the original is made of regular expressions. */
static bool at_line_end(const char *at) {
    return !*at || *at == '\n' || *at == '\r' || AT(at, "\u2028") || AT(at, "\u2029");
}

static const char *skip_line(const char *at) {
    while (!at_line_end(at)) at++;
    return at;
}

static size_t blank_length(const char *at) {
    if (*at == ' ' || *at == '\t' || *at == '\f' || *at == '\v') return 1;
    if (!(*at & 0x80)) return 0;
    if (AT(at, "\u00A0")) return 2;
    bool is_typographic = AT(at, "\xE2\x80") && (unsigned char)at[2] <= 0x8A;
    bool is_other = AT(at, "\u2028") || AT(at, "\u2029") || AT(at, "\u202F") || AT(at, "\u205F") ||
                    AT(at, "\u1680") || AT(at, "\u3000") || AT(at, "\uFEFF");
    return is_typographic || is_other ? 3 : 0;
}

static const char *skip_blanks(const char *at) {
    while (blank_length(at)) at += blank_length(at);
    return at;
}

/* These return the end of what starts at `at`, or NULL if no such thing does. */

static const char *match_block_comment(Lexer *x, const char *at) {
    if (!AT(at, "/*") || !x->comments_can_close) return NULL;
    const char *close = strstr(at + 2, "*/");
    x->comments_can_close = close;
    return close ? close + 2 : NULL;
}

static const char *match_js_string(const char *at) {
    char quote = *at;
    if (quote != '\'' && quote != '"') return NULL;
    for (at++; *at != quote; at++) {
        if (!*at || *at == '\n') return NULL;
        if (*at == '\\' && *++at != quote && *at != '\\') return NULL;
    }
    return at + 1;
}

static const char *match_separator(const char *at) {
    if (!AT(at, "---")) return NULL;
    const char *end = NULL;
    for (at += 3;; at += blank_length(at)) {
        if (at_line_end(at)) end = at;
        if (!blank_length(at)) return end;
    }
}

static const char *match_input_opener(const char *at) {
    if (!AT(at, "input \"")) return NULL;
    for (at += strlen("input "); *at == '"';) {
        const char *name = ++at;
        while (isalnum((unsigned char)*at) || *at == '_' || *at == '-') at++;
        if (at == name || *at++ != '"') return NULL;
        if (AT(at, " {")) return at + 2;
        if (*at++ != ',') return NULL;
        while (isspace((unsigned char)*at)) at++;
    }
    return NULL;
}

/* From just inside an opening brace to just after the one that closes it. */
static const char *match_code(Lexer *x, const char *at) {
    Buf open = {.arena = x->arena}; /* braces and templates, inside the first brace */
    while (*at) {
        const char *end = NULL;
        if (open.len && open.data[open.len - 1] == '`') {
            if (AT(at, "\\\\"))
                end = at + 2;
            else if (AT(at, "\\${`"))
                end = at + 4;
            else if (AT(at, "${"))
                buf_char(&open, *++at);
            else if (*at == '`')
                open.len--;
        } else if (*at == '/') {
            end = at[1] == '/' ? skip_line(at) : match_block_comment(x, at);
        } else if (*at == '{' || *at == '`') {
            buf_char(&open, *at);
        } else if (*at == '}') {
            if (!open.len) return at + 1;
            open.len--;
        } else {
            end = match_js_string(at);
        }
        at = end ? end : at + 1;
    }
    return NULL;
}

static size_t new_piece(Lexer *x, PieceRole role, Bytes label) {
    PUSH(x->arena, &x->out->pieces, (SqlxPiece){.role = role, .label = label});
    return x->out->pieces.len - 1;
}

static void add_part(Lexer *x, size_t piece, PartKind kind, const char *from, const char *to) {
    if (from == to) return;
    __auto_type parts = &x->out->pieces.items[piece].parts;
    SqlxPart *last = parts->len ? &parts->items[parts->len - 1] : NULL;
    if (last && kind == PART_SQL && last->kind == kind && last->text.data + last->text.len == from)
        last->text.len += (size_t)(to - from);
    else
        PUSH(x->arena, parts, (SqlxPart){kind, {from, (size_t)(to - from)}, line_at(x, from)});
}

/* One that this lexer cannot close may still be good JavaScript, as in ${s.replace(/`/g, "")}. */
static const char *add_placeholder(Lexer *x, size_t piece, const char *at) {
    const char *end = match_code(x, at + 2);
    if (!end) {
        x->out->unclosed_line = line_at(x, at);
        end = at + strlen(at);
    }
    add_part(x, piece, PART_CODE, at, end);
    return end;
}

/* Within plain double quotes, a placeholder is left as text: the template still evaluates it. */
static const char *add_string(Lexer *x, size_t piece, const char *at) {
    char quote = *at;
    size_t width = at[1] == quote && at[2] == quote ? 3 : 1;
    const char *opener = at, *from = at;
    for (at += width; *at && strncmp(at, opener, width) != 0;) {
        if (*at == '\\' && (at[1] == '\\' || (width == 1 && at[1] == quote))) {
            at += 2;
        } else if (AT(at, "${") && (quote == '\'' || width == 3)) {
            add_part(x, piece, PART_SQL, from, at);
            from = at = add_placeholder(x, piece, at);
        } else {
            at++;
        }
    }
    if (*at) at += width;
    add_part(x, piece, PART_SQL, from, at);
    return at;
}

static bool fail_unclosed(Lexer *x, const char *opener, int line) {
    err_set(x->err, ERR_USAGE, "block \"%.*s\" is never closed", (int)strcspn(opener, " "), opener);
    err_hint(x->err, "Look in it for a missing \"}\", or for a quote that is not closed.");
    return err_at(x->err, x->out->file, line);
}

static bool add_script(Lexer *x, const char **at) {
    const char *opener = *at, *brace = strchr(opener, '{');
    int line = line_at(x, opener);
    *at = match_code(x, brace + 1);
    if (!*at) return fail_unclosed(x, opener, line);
    size_t len = (size_t)(*at - brace);
    if (*opener == 'c')
        x->out->config = (SqlxPart){PART_CODE, {brace, len}, line};
    else
        PUSH(x->arena, &x->out->scripts, (SqlxPart){PART_CODE, {brace + 1, len - 2}, line});
    return true;
}

static bool lex_sql(Lexer *x, PieceRole role, Bytes label, const char **at);

static bool add_sql_block(Lexer *x, PieceRole role, const char **at) {
    const char *opener = *at, *brace = strchr(opener, '{'), *space = strchr(opener, ' ');
    int line = line_at(x, opener);
    size_t first = x->out->pieces.len;
    if (role != ROLE_INPUT)
        EACH (piece, x->out->pieces) piece->is_replaced |= piece->role == role;
    *at = brace + 1;
    TRY(lex_sql(x, role, (Bytes){space, (size_t)(brace - space)}, at));
    if (!**at) return fail_unclosed(x, opener, line);
    ++*at;
    if (x->out->pieces.len == first + 1 || role == ROLE_PRE_OPS || role == ROLE_POST_OPS)
        return true;
    err_set(x->err, ERR_USAGE, "block \"%.*s\" can hold only one statement", (int)(space - opener),
            opener);
    return err_at(x->err, x->out->file, line);
}

/* Moves `*at` past the block that starts there, if one does. */
static bool add_block(Lexer *x, const char **at) {
    if (AT(*at, "config {") || AT(*at, "js {")) return add_script(x, at);
    if (AT(*at, "incremental_where {")) return add_sql_block(x, ROLE_WHERE, at);
    if (AT(*at, "pre_operations {")) return add_sql_block(x, ROLE_PRE_OPS, at);
    if (AT(*at, "post_operations {")) return add_sql_block(x, ROLE_POST_OPS, at);
    return !match_input_opener(*at) || add_sql_block(x, ROLE_INPUT, at);
}

/* To the end of the file, or in a block to its closing brace. */
static bool lex_sql(Lexer *x, PieceRole role, Bytes label, const char **place) {
    size_t piece = new_piece(x, role, label);
    const char *at = *place;
    while (*at && (*at != '}' || role == ROLE_BODY)) {
        const char *start = at, *after_blanks = skip_blanks(at);
        const char *separator_end = match_separator(after_blanks);
        const char *comment_end = AT(at, "--") ? skip_line(at) : match_block_comment(x, at);
        if (separator_end) {
            piece = new_piece(x, role, label);
            at = separator_end;
        } else if (after_blanks > at) {
            add_part(x, piece, PART_SQL, start, at = after_blanks);
        } else if (comment_end) {
            add_part(x, piece, PART_COMMENT, start, at = comment_end);
        } else if (AT(at, "${")) {
            at = add_placeholder(x, piece, at);
        } else if (*at == '\'' || *at == '"') {
            at = add_string(x, piece, at);
        } else {
            if (role == ROLE_BODY && strchr("cjip", *at)) TRY(add_block(x, &at));
            if (at == start) add_part(x, piece, PART_SQL, start, ++at);
        }
    }
    *place = at;
    return true;
}

bool sqlx_parse(Arena *a, const char *text, const char *file, Sqlx *out, Err *err) {
    *out = (Sqlx){.file = file, .text = text};
    Lexer x = {a, out, text, 1, true, err};
    return lex_sql(&x, ROLE_BODY, (Bytes){0}, &text);
}
