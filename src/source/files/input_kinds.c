/* The kinds of value that typed rows hold, which decide whether a text file's column may be typed.
 */
#include "format/parquet/contents.h"
#include "format/text/plan.h"
#include "source/cast.h"
#include "source/files/input_parts.h"

/* Whether some row has a value at a place, which would show a kind that is new there. */
typedef struct {
    Node *node;
    Seen kind;
    Sql condition;
} Question;
typedef LIST(Question) Questions;

static Seen kind_of(const Type *type) {
    if (type_is_exact(type) || type_is_float(type)) return SEEN_NUMBER;
    switch (type->kind) {
    case TYPE_NULL: return 0;
    case TYPE_BOOL: return SEEN_BOOL;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return SEEN_DATE;
    case TYPE_LIST: return SEEN_ARRAY;
    case TYPE_STRUCT: return SEEN_OBJECT;
    case TYPE_MAP: return SEEN_FREE_FORM;
    default: return SEEN_TEXT;
    }
}

static Node *field_of(Arena *a, Node *parent, const char *name) {
    Node *node = map_get(&parent->by_name, name);
    return node ? node : node_add(a, parent, name, parent->fields.len);
}

static bool is_news(const Node *node, const Type *type) {
    return !(node->tally.seen & SEEN_FREE_FORM) && kind_of(type) & ~node->tally.seen;
}

static void list_questions(Arena *a, Node *node, const Place *place, Questions *out) {
    const Type *type = place->field->type;
    if (node->tally.seen & SEEN_FREE_FORM) return;
    if (is_news(node, type))
        PUSH(
            a, out,
            (Question){node, kind_of(type), place_condition(a, DIALECT_DUCKDB, place, SOME_VALUE)});
    if (type->kind == TYPE_MAP) return;
    if (type->kind == TYPE_LIST && !node->element) node->element = node_new(a);
    EACH (field, type->fields)
        list_questions(a,
                       type->kind == TYPE_LIST ? node->element
                                               : field_of(a, node, str_lower(a, field->name)),
                       &(Place){field, place}, out);
}

/* Leaves in `open` those that these rows do not answer. */
static bool ask(Arena *a, Conn *conn, Sql select, Questions *open, int64_t *row_count, Err *err) {
    SqlList counts = {0};
    Rows rows;
    EACH (question, *open) PUSH(a, &counts, sql_fmt(a, "bool_or(%S)", question->condition));
    TRY(conn_rows(conn, a,
                  sql_fmt(a, "SELECT %S, count(*) FROM (%S\n)", sql_join(a, counts, ", "), select),
                  &rows, err));
    size_t asked = open->len;
    *row_count = rows_int(&rows, 0, asked);
    open->len = 0;
    for (size_t i = 0; i < asked; i++)
        if (str_eq(rows.rows.items[0][i], "true"))
            tally_add(&open->items[i].node->tally, open->items[i].kind, 0, 0);
        else
            open->items[open->len++] = open->items[i];
    return true;
}

/* The first rows answer nearly all, so only columns that start with nulls are read any further. */
static bool answer(Arena *a, Conn *conn, Sql select, Questions open, Err *err) {
    const int64_t first_rows = 2048;
    int64_t count = 0;
    if (open.len)
        TRY(ask(a, conn, sql_fmt(a, "FROM (%S\n) LIMIT %D", select, first_rows), &open, &count,
                err));
    return !open.len || count < first_rows || ask(a, conn, select, &open, &count, err);
}

/* Reading a column's first rows takes a page of it, where the footer mostly has the answer. */
static void answer_from_footer(Arena *a, const Contents *file, const Field *field, Node *node) {
    const FileColumn *column = file ? contents_column(a, file, field->name) : NULL;
    if (column && column->has_value && is_news(node, field->type))
        tally_add(&node->tally, kind_of(field->type), 0, 0);
}

bool kinds_add_rows(Arena *a, Conn *conn, const ReadOptions *options, const Shape *rows,
                    const char *path, Node *kinds, Err *err) {
    Arena *scratch = arena_new();
    const Contents *file = path ? contents_read(scratch, path) : NULL;
    Questions questions = {0};
    EACH (field, rows->schema) {
        const char *name = elsewhere_name(a, options, field->name);
        if (stated_type(options, field->name) || strs_has_nocase(options->computed_from, name))
            continue;
        Node *node = field_of(a, kinds, name);
        answer_from_footer(scratch, file, field, node);
        list_questions(a, node, &(Place){field}, &questions);
    }
    bool ok = answer(scratch, conn, rows->select, questions, err);
    arena_free(scratch);
    return ok;
}

bool kinds_add_clashes(Arena *a, const ReadOptions *options, const Input *input, Schema texts,
                       Node *kinds) {
    bool is_new = false;
    for (size_t i = input->own.schema.len; i < input->shape.schema.len; i++) {
        const Field *folder = &input->shape.schema.items[i];
        int at = schema_find(texts, folder->name);
        Seen one = kind_of(folder->type), other = at < 0 ? 0 : kind_of(texts.items[at].type);
        if (!one || !other || one == other) continue;
        Tally *tally = &field_of(a, kinds, elsewhere_name(a, options, folder->name))->tally;
        is_new |= !(tally->seen & SEEN_TEXT);
        tally_add(tally, SEEN_TEXT, 0, 0);
    }
    return is_new;
}
