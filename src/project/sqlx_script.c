#include "base/json.h"
#include "os/fs.h"
#include "project/sqlx.h"

typedef struct {
    Arena *arena;
    const Sqlx *sqlx;
    Buf code;
    SqlxScript script;
    const char *constants;
} Writer;

static int current_line(const Writer *w) { return w->script.lines.items[w->script.lines.len - 1]; }

/* Every line of the code stands for one line of the file. */
static void start_line(Writer *w, const char *newline, int line) {
    buf_str(&w->code, newline);
    PUSH(w->arena, &w->script.lines, line);
}

static bool needs_escape(PartKind kind, const char *at) {
    if (kind == PART_SQL) return *at == '`' || *at == '\\';
    return kind == PART_COMMENT && (*at == '`' || (*at == '$' && at[1] == '{'));
}

static void write_part(Writer *w, const SqlxPart *part) {
    const char *from = part->text.data, *end = from + part->text.len;
    for (const char *at = from; at < end; at++) {
        if (*at == '\n') PUSH(w->arena, &w->script.lines, current_line(w) + 1);
        if (!needs_escape(part->kind, at)) continue;
        buf_add(&w->code, from, (size_t)(at - from));
        buf_char(&w->code, '\\');
        from = at;
    }
    buf_add(&w->code, from, (size_t)(end - from));
}

static void write_template(Writer *w, const SqlxPiece *piece) {
    int line = piece->parts.len ? piece->parts.items[0].line : current_line(w);
    start_line(w, "\n", line);
    buf_fmt(&w->code, "__piece(%d, %d)`", (int)(piece - w->sqlx->pieces.items), line);
    EACH (part, piece->parts) {
        /* Where a block was taken out, an escaped newline starts a line and adds no text. */
        if (part->line != current_line(w)) start_line(w, "\\\n", part->line);
        write_part(w, part);
    }
    buf_char(&w->code, '`');
}

static void open_function(Writer *w, const char *constants) {
    buf_fmt(&w->code, "(ctx) => { %s", constants);
    EACH (script, w->sqlx->scripts) {
        start_line(w, "\n", script->line);
        write_part(w, script);
    }
    start_line(w, "\n", current_line(w));
    buf_str(&w->code, "return (");
}

static bool counts(const SqlxPiece *piece, PieceRole role) {
    return piece->role == role && !piece->is_replaced && (role != ROLE_WHERE || piece->parts.len);
}

static size_t count_pieces(const Sqlx *sqlx, PieceRole role) {
    size_t count = 0;
    EACH (piece, sqlx->pieces) count += counts(piece, role);
    return count;
}

static void write_role(Writer *w, const char *key, PieceRole role) {
    if (!count_pieces(w->sqlx, role)) return;
    buf_fmt(&w->code, "%s: ", key);
    open_function(w, w->constants);
    buf_char(&w->code, '[');
    EACH (piece, w->sqlx->pieces) {
        if (!counts(piece, role)) continue;
        write_template(w, piece);
        buf_char(&w->code, ',');
    }
    buf_str(&w->code, role == ROLE_WHERE ? "][0]); }, " : "]); }, ");
}

static void write_inputs(Writer *w) {
    buf_str(&w->code, "inputContextables: [");
    EACH (piece, w->sqlx->pieces) {
        if (piece->role != ROLE_INPUT) continue;
        const char *label = str_slice(w->arena, piece->label.data, piece->label.len);
        buf_fmt(&w->code, "{refName: [%s], contextable: ", str_replace(w->arena, label, "\n", " "));
        open_function(w, "");
        write_template(w, piece);
        buf_str(&w->code, "); }}, ");
    }
    buf_char(&w->code, ']');
}

/* Only those that the file could mean, since each costs time in every piece. */
static const char *constants_for(Arena *a, const char *text) {
    static const char *const NAMES[] = {"self", "ref",         "resolve", "name",
                                        "when", "incremental", "schema",  "database"};
    Buf out = {.arena = a};
    for (size_t i = 0; i < COUNT(NAMES); i++)
        if (strstr(text, NAMES[i]))
            buf_fmt(&out, "const %s = ctx.%s?.bind(ctx); ", NAMES[i], NAMES[i]);
    if (strstr(text, "EXPECT")) buf_str(&out, "const EXPECT = ctx.EXPECT; ");
    return buf_text(&out);
}

static const char *text_outside_config(Arena *a, const Sqlx *sqlx) {
    Bytes config = sqlx->config.text;
    if (!config.len) return sqlx->text;
    return str_fmt(a, "%.*s%s", (int)(config.data - sqlx->text), sqlx->text,
                   config.data + config.len);
}

SqlxScript sqlx_script(Arena *a, const Sqlx *sqlx) {
    Writer w = {a, sqlx, {.arena = a}, .constants = constants_for(a, text_outside_config(a, sqlx))};
    int first_line = MAX(sqlx->config.line, 1);
    start_line(&w, "dataform.sqlxAction({sqlxConfig: {name: ", first_line);
    json_quote(&w.code, bytes_of(path_stem(a, sqlx->file)));
    if (sqlx->config.text.len) {
        buf_str(&w.code, ", ...");
        write_part(&w, &sqlx->config);
    }
    buf_fmt(&w.code, "}, sqlStatementCount: %zu, ", count_pieces(sqlx, ROLE_BODY));
    write_role(&w, "sqlContextable", ROLE_BODY);
    write_role(&w, "incrementalWhereContextable", ROLE_WHERE);
    write_role(&w, "preOperationsContextable", ROLE_PRE_OPS);
    write_role(&w, "postOperationsContextable", ROLE_POST_OPS);
    write_inputs(&w);
    start_line(&w, "\n", first_line);
    buf_fmt(&w.code, ", line: %d});", first_line);
    w.script.code = buf_text(&w.code);
    return w.script;
}
