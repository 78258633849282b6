#include "sql/parse.h"

static bool connect_parser(Parser *p, Err *err) {
    if (p->conn) return true;
    Arena *a = p->engine_arena ? p->engine_arena : p->arena;
    if (!p->db) p->db = db_new(a, (Limits){0});
    Conn *conn;
    TRY(db_connect(p->db, a, &conn, err));
    p->conn = conn;
    return true;
}

bool parser_call(Parser *p, Arena *a, const char *call, const char *text, const char **out,
                 Err *err) {
    *out = NULL;
    TRY(connect_parser(p, err));
    return conn_call(p->conn, a, sql_fmt(a, "system.main.%S", sql_trusted(call)), text, out, err) ||
           (err->kind == ERR_ENGINE && err->cause != CAUSE_NO_MEMORY);
}

/* DuckDB writes integers up to 2^64 - 1, and Infinity. */
static const char *with_numbers_marked(Arena *a, const char *json) {
    enum { SAFE_DIGITS = 18 };
    Buf out = {.arena = a};
    for (size_t len; *json; json += len) {
        len = MAX(strcspn(json, "\"{}[],:"), 1);
        if (*json == '"') {
            while (json[len] != '"') len += json[len] == '\\' ? 2 : 1;
            len++;
        }
        bool is_long = len > SAFE_DIGITS && strspn(json, "-0123456789") == len;
        if (is_long || json[*json == '-'] == 'I')
            buf_fmt(&out, "{\"" NUMBER_MARK "\":\"%.*s\"}", (int)len, json);
        else
            buf_add(&out, json, len);
    }
    return buf_text(&out);
}

/* Anything that keeps DuckDB from giving a tree, such as text that is not UTF-8, gives NULL. */
bool sql_serialize(Parser *p, Arena *a, Sql sql, json_t **out, Err *err) {
    const char *text;
    TRY(parser_call(p, a,
                    "json_serialize_sql($1::VARCHAR, skip_null := true, skip_default := true)",
                    sql.text, &text, err));
    json_t *reply =
        text ? json_keep(a, json_loads(with_numbers_marked(a, text), JSON_ALLOW_NUL, NULL)) : NULL;
    json_t *statements = json_object_get(reply, "statements");
    *out = json_array_size(statements) == 1 ? json_object_get(json_array_get(statements, 0), "node")
                                            : NULL;
    return true;
}

bool sql_parse_exactly(Parser *p, Arena *a, Sql sql, QueryTree **out, Err *err) {
    json_t *node;
    TRY(sql_serialize(p, a, sql, &node, err));
    *out = node ? tree_from_json(a, node) : NULL;
    return true;
}

bool sql_parse(Parser *p, Arena *a, Sql sql, QueryTree **out, Err *err) {
    TRY(sql_parse_exactly(p, a, sql, out, err));
    Sql reworded = *out ? (Sql){0} : reword_pivots(a, sql);
    return !reworded.text || sql_parse_exactly(p, a, reworded, out, err);
}
