/* A block of JSON: each record's tokens are walked beside the survey's tree. */
#include "format/text/prove.h"

#include "format/text/bounds.h"
#include "format/text/json_tape.h"
#include "format/text/utf8.h"
#include "format/text/words.h"

typedef struct {
    Work *work;
    JsonParser *parser;
    const JsonToken *next;
    uint64_t objects;  /* a number for each one, by which a repeated key is known */
    const char *fault; /* of the record; without one, a failure is in `err` */
    size_t rows;
    Buf scratch;
    Err *err;
} Json;

static bool is_fixed(const Json *j) { return j->work->plan && j->work->plan->is_fixed; }

static bool reject(Json *j, const char *fault) {
    j->fault = fault;
    return false;
}

/* JSON has no NaN, which stands for a missing value, and no infinity. */
static void write_literal(Buf *out, Bytes literal) {
    if (*literal.data == 'N')
        buf_str(out, "null");
    else if (json_is_infinity(literal.data, literal.len))
        json_quote(out, literal);
    else
        buf_add(out, literal.data, literal.len);
}

/* Writes the next value with no spaces. */
static void write_value(Json *j, Buf *out) {
    const JsonToken *token = j->next++;
    bool is_object = token->kind == JSON_TOKEN_OBJECT;
    switch (token->kind) {
    case JSON_TOKEN_NULL: buf_str(out, "null"); return;
    case JSON_TOKEN_LITERAL: write_literal(out, (Bytes){token->data, token->len}); return;
    case JSON_TOKEN_STRING: json_quote(out, (Bytes){token->data, token->len}); return;
    default: break;
    }
    buf_char(out, is_object ? '{' : '[');
    for (uint32_t i = 0; i < token->len; i++) {
        if (i) buf_char(out, ',');
        if (is_object) write_value(j, out);
        if (is_object) buf_char(out, ':');
        write_value(j, out);
    }
    buf_char(out, is_object ? '}' : ']');
}

static Bytes value_as_text(Json *j) {
    j->scratch.len = 0;
    write_value(j, &j->scratch);
    return buf_bytes(&j->scratch);
}

static const char *kept_for_batch(Json *j, Bytes text) {
    return memcpy(arena_alloc(j->work->batch_arena, text.len + 16), text.data, text.len);
}

static bool walk_nested(Json *j, Node *node, size_t row);

static inline __attribute__((always_inline)) bool walk(Json *j, Node *node, size_t row) {
    const JsonToken *token = j->next;
    if (token->kind >= JSON_TOKEN_OBJECT) return walk_nested(j, node, row);
    j->next++;
    if (token->kind == JSON_TOKEN_NULL) return true;
    Cell cell = {token->data, token->len,
                 token->kind == JSON_TOKEN_STRING ? CELL_STRING : CELL_LITERAL};
    Bytes block = j->work->block->text;
    if ((uintptr_t)cell.data - (uintptr_t)block.data > block.len)
        cell.data = kept_for_batch(j, cell_bytes(cell));
    bool is_taken = cell.kind == CELL_STRING ? prove_string(j->work, node, row, cell)
                                             : prove_cell(j->work, node, row, cell);
    return is_taken || reject(j, prove_reason(j->work, node, cell_bytes(cell)));
}

/* `*out` is NULL for a key that cannot be added. */
static bool look_up(Json *j, Node *parent, const JsonToken *key, Node **out) {
    Work *w = j->work;
    if (memchr(key->data, 0, key->len)) return reject(j, "a key holds a zero character");
    j->scratch.len = 0;
    buf_add(&j->scratch, key->data, key->len);
    const char *name = buf_text(&j->scratch);
    if ((*out = map_get(&parent->by_name, name))) return true;
    if (is_fixed(j)) {
        *out = map_get(&parent->by_lower_name, str_lower(w->batch_arena, name));
        return *out || j->next->kind == JSON_TOKEN_NULL ||
               reject(j, str_fmt(w->batch_arena, "key \"%s\" is not in the table", name));
    }
    if (parent == w->root || parent->fields.len < MOST_NESTED_KEYS)
        return work_add_node(w, parent, name, out, j->err);
    parent->tally.seen |= SEEN_FREE_FORM;
    w->misfit = true;
    return true;
}

/* Its twin has been met in this object already. */
static bool note_repeat(Json *j, Node *node, uint64_t object) {
    if (node->last_object == object)
        return reject(
            j, str_fmt(j->work->batch_arena, "key \"%s\" appears twice in one object", node->name));
    j->work->misfit |= !node->twin->clash && !node->clash;
    node->twin->clash = node->clash = true;
    return true;
}

/* Most keys are too short to be worth a call. */
static inline bool is_named(const Node *node, const JsonToken *key) {
    TRY(node && node->name_len == key->len);
    if (key->len > sizeof node->name_start) return memcmp(node->name, key->data, key->len) == 0;
    ptrdiff_t len = key->len;
    return !(((load_word(key->data) ^ node->name_start[0]) & first_bytes_mask(len)) |
             ((load_word(key->data + 8) ^ node->name_start[1]) & first_bytes_mask(len - 8)));
}

static bool walk_object(Json *j, Node *parent, size_t row) {
    uint64_t object = ++j->objects;
    /* Keys nearly always come in the order that they came in last time. */
    Node **expected = &parent->first_key;
    for (uint32_t left = j->next++->len; left; left--) {
        const JsonToken *key = j->next++;
        Node *node = *expected;
        if (!is_named(node, key)) TRY(look_up(j, parent, key, &node));
        if (!node) {
            value_as_text(j);
            continue;
        }
        if (node->twin->last_twin_object == object) TRY(note_repeat(j, node, object));
        node->twin->last_twin_object = node->last_object = object;
        *expected = node;
        expected = &node->next_key;
        TRY(walk(j, node, row));
    }
    return true;
}

/* `slot` is NULL if the values go nowhere. */
static bool walk_array(Json *j, Node *node, Slot *slot, size_t row) {
    uint32_t count = j->next++->len;
    size_t first = slot ? slot->used : 0;
    if (count && !node->element) {
        node->element = node_new(j->work->arena);
        j->work->misfit = true;
    }
    if (slot) {
        ((Span *)slot->values)[row] = (Span){first, count};
        slot->used += count;
        if (slot->used > slot->children->room)
            slot_grow(j->work->arena, slot->children, slot->used);
    }
    for (uint32_t i = 0; i < count; i++) TRY(walk(j, node->element, first + i));
    return true;
}

static bool walk_nested(Json *j, Node *node, size_t row) {
    Work *w = j->work;
    bool is_object = j->next->kind == JSON_TOKEN_OBJECT;
    Seen shape = is_object ? SEEN_OBJECT : SEEN_ARRAY;
    Slot *slot = work_slot(w, node);
    if (!(node->tally.seen & shape) && !is_fixed(j)) tally_add(&node->tally, shape, 0, 0);
    if (slot && slot->kind != (is_object ? TYPE_STRUCT : TYPE_LIST)) {
        const JsonToken *start = j->next;
        Bytes text = value_as_text(j);
        if (slot->kind == TYPE_JSON || (slot->kind == TYPE_TEXT && slot->target->is_stated)) {
            ((Text *)slot->values)[row] = text_make(kept_for_batch(j, text), (uint32_t)text.len);
            slot_mark(slot, row);
        } else if (slot->target->is_firm) {
            return reject(j, prove_reason(w, node, text));
        } else {
            w->misfit = true;
        }
        if (slot->target->is_firm || node->tally.seen & SEEN_FREE_FORM) return true;
        j->next = start; /* its shape is still to be surveyed */
        slot = NULL;
    } else if (node->tally.seen & SEEN_FREE_FORM) {
        w->misfit |= slot != NULL;
        value_as_text(j);
        return true;
    }
    if (slot) slot_mark(slot, row);
    return is_object ? walk_object(j, node, row) : walk_array(j, node, slot, row);
}

static bool read_record(Json *j, Bytes record) {
    Work *w = j->work;
    while (record.len && (unsigned char)record.data[record.len - 1] <= ' ' &&
           record.data[record.len - 1])
        record.len--;
    if (!record.len) return true;
    if (memcmp(record.data, "\xef\xbb\xbf", 3) == 0)
        record = (Bytes){record.data + 3, record.len - 3};
    w->at = record.data;
    j->fault = *record.data == '{' || record.data[strspn(record.data, " \t")] == '{'
                   ? json_parser_read(j->parser, record.data, record.len, &j->next)
                   : "the record is not a JSON object";
    if (j->fault) return work_bad_row(w, record, j->fault, j->err);
    if (!walk_object(j, w->root, j->rows)) {
        Slot *root = work_slot(w, w->root);
        if (root) slot_clear_from(root, j->rows, j->rows + 1);
        return j->fault && work_bad_row(w, record, j->fault, j->err);
    }
    if (++j->rows < w->batch_rows) return true;
    j->rows = 0;
    return work_flush(w, w->batch_rows, j->err);
}

bool json_read_block(Work *w, Err *err) {
    const Block *block = w->block;
    Json j = {w, json_parser_new(), .scratch.arena = w->arena, .err = err};
    arena_defer(w->arena, json_parser_free, j.parser);
    EACH (record, block->records)
        TRY(read_record(&j,
                        (Bytes){block->text.data + record->start, record->end - record->start}));
    size_t next;
    for (Bytes left = block->text; block->layout->json_lines && left.len;
         left = (Bytes){left.data + next, left.len - next})
        TRY(read_record(&j, (Bytes){left.data, line_len(left, &next)}));
    return work_flush(w, j.rows, err);
}
