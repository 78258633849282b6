#include "project/lines.h"

#include "os/search.h"
#include "project/sqlx.h"

#include <ctype.h>
#include <stdlib.h>

struct Origin {
    const char *text; /* of the file, as it was compiled */
    LIST(Statement) statements;
};

static int count_lines(const char *from, const char *to) {
    int count = 0;
    for (; from < to; from++) count += *from == '\n';
    return count;
}

static const char *text_of(Tree *tree, const char *file) {
    const char *text;
    Err ignored;
    return file && tree_read(tree, file, &text, &ignored) ? text : "";
}

Finder finder_at(Tree *tree, const char *file, int line) {
    const char *text = text_of(tree, file);
    Finder f = {file, text, text, 1};
    for (; f.line < line && *f.at; f.at++) f.line += *f.at == '\n';
    return f;
}

static bool move_to(Finder *f, const char *to) {
    f->line += count_lines(f->at, to);
    f->at = to;
    return true;
}

bool finder_seek(Finder *f, const char *text) {
    const char *found = strstr(f->at, text);
    return found && move_to(f, found);
}

static bool is_word_char(char c) { return isalnum((unsigned char)c) || c == '_' || c & 0x80; }

bool finder_seek_key(Finder *f, const char *key) {
    if (!*key) return false;
    for (const char *at = strstr(f->at, key); at; at = strstr(at + 1, key)) {
        const char *end = at + strlen(key);
        bool starts_word = at == f->text || !is_word_char(at[-1]);
        if (starts_word && end[strspn(end, "\"' ")] == ':') return move_to(f, end);
    }
    return false;
}

void origin_note(Arena *a, Tree *tree, Action *action, Statement statement) {
    if (!action->origin) {
        action->origin = NEW(a, struct Origin);
        action->origin->text = text_of(tree, action->file);
    }
    PUSH(a, &action->origin->statements, statement);
}

/* The share of the words of a line of SQL that a line of the file has too. */
static double likeness(const char *sql, const char *written) {
    int words = 0, shared = 0;
    for (const char *at = sql; *at;) {
        size_t len = 0;
        while (is_word_char(at[len])) len++;
        words += len > 0;
        shared += len > 0 && mem_find(written, strlen(written), at, len);
        at += MAX(len, 1);
    }
    return words ? (double)shared / words : 0;
}

typedef struct {
    StrList sql, file; /* as lines */
    int sql_line;
} Comparison;

/* For SQL that JavaScript made: the line from `first` to `last` that is most like it, and whose
 * neighbours are most like its own. Of equals, the nearest to `expected`; 0 if none is like it. */
static int likest_line(const Comparison *c, int first, int last, int expected) {
    enum { REACH = 2 };
    int best = 0;
    double best_score = 0;
    for (int line = MAX(first, 1); line <= MIN(last, (int)c->file.len); line++) {
        double own = likeness(c->sql.items[c->sql_line - 1], c->file.items[line - 1]);
        if (own < 0.4) continue;
        double score = 4 * own - abs(line - expected) * (line < expected ? 1e-4 : 1e-6);
        for (int step = -REACH; step <= REACH; step++) {
            int in_sql = c->sql_line - 1 + step, in_file = line - 1 + step;
            if (MIN(in_sql, in_file) >= 0 && in_sql < (int)c->sql.len && in_file < (int)c->file.len)
                score += likeness(c->sql.items[in_sql], c->file.items[in_file]);
        }
        if (score > best_score) best_score = score, best = line;
    }
    return best;
}

/* A walk through a piece, beside the SQL that it gave. */
typedef struct {
    const Comparison *comparison;
    const json_t *piece;
    size_t placeholders;
    int sql_line;
} Walk;

/* The file's line if the placeholder gave the wanted line, and otherwise 0. */
static int walk_placeholder(Walk *w, int first, int last) {
    int wanted = w->comparison->sql_line, start = w->sql_line;
    w->sql_line += (int)json_integer_value(json_array_get(w->piece, ++w->placeholders));
    if (wanted > w->sql_line) return 0;
    int expected = MIN(first + wanted - start, last);
    int likest = likest_line(w->comparison, first, last, expected);
    return likest ? likest : wanted == w->sql_line && wanted > start ? last : first;
}

static int line_in_piece(const Comparison *c, const SqlxPiece *piece, const json_t *newlines) {
    Walk w = {c, newlines, 0, 1};
    int line = 0;
    EACH (part, piece->parts) {
        const char *at = part->text.data, *end = at + part->text.len;
        line = part->line;
        if (part->kind == PART_CODE) {
            int found = walk_placeholder(&w, line, line + count_lines(at, end));
            if (found) return found;
            continue;
        }
        for (; at < end; at++) {
            if (w.sql_line == c->sql_line && (*at == '\n' || !isspace((unsigned char)*at)))
                return line;
            if (part->kind == PART_SQL && *at == '$' && at[1] == '{' &&
                walk_placeholder(&w, line, line))
                return line;
            line += *at == '\n';
            w.sql_line += *at == '\n';
        }
    }
    return line;
}

static int line_in_statement(Arena *a, const Action *action, const Statement *s, int sql_line) {
    const char *text = action->origin->text;
    Comparison c = {str_split(a, s->sql, '\n'), str_split(a, text, '\n'), sql_line};
    Sqlx sqlx;
    Err ignored;
    size_t index = (size_t)json_integer_value(json_array_get(s->piece, 0));
    if (json_is_array(s->piece) && sqlx_parse(a, text, action->file, &sqlx, &ignored) &&
        index < sqlx.pieces.len)
        return line_in_piece(&c, &sqlx.pieces.items[index], s->piece);
    int likest = likest_line(&c, 1, (int)c.file.len, s->near_line + sql_line - 1);
    return likest ? likest : s->near_line;
}

/* The line of the statement that is line `sql_line` of `sql`, or 0. Either may hold the other. */
static int line_of_statement(const char *sql, int sql_line, const char *statement) {
    const char *inner = strstr(statement, sql), *outer = strstr(sql, statement);
    int line = inner   ? sql_line + count_lines(statement, inner)
               : outer ? sql_line - count_lines(sql, outer)
                       : 0;
    return line >= 1 && line <= 1 + count_lines(statement, statement + strlen(statement)) ? line
                                                                                          : 0;
}

int action_line(const Project *p, const Action *action, Sql sql, int sql_line) {
    (void)p;
    if (!action->origin || !sql.text || sql_line < 1) return 0;
    const Statement *best = NULL;
    size_t best_gap = SIZE_MAX, len = strlen(sql.text);
    EACH (statement, action->origin->statements) {
        size_t own = strlen(statement->sql), gap = MAX(own, len) - MIN(own, len);
        if (!own || !line_of_statement(sql.text, sql_line, statement->sql)) continue;
        if (gap < best_gap || statement->sql == sql.text) best_gap = gap, best = statement;
    }
    if (!best) return 0;
    Arena *a = arena_new();
    int line = line_in_statement(a, action, best, line_of_statement(sql.text, sql_line, best->sql));
    arena_free(a);
    return line;
}
