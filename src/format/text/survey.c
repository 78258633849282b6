#include "format/text/survey.h"

#include "format/text/bounds.h"

Node *node_new(Arena *a) {
    Node *node = NEW(a, Node);
    node->twin = node;
    return node;
}

static void adopt(Arena *a, Node *parent, Node *node, const char *name, uint64_t rank) {
    const char *lower = str_lower(a, name);
    node->name = name;
    node->name_len = strlen(name);
    memcpy(node->name_start, name, MIN(node->name_len, sizeof node->name_start));
    node->place = parent->fields.len;
    node->rank = rank;
    node->twin = map_get(&parent->by_lower_name, lower);
    if (!node->twin) map_put(a, &parent->by_lower_name, lower, node->twin = node);
    map_put(a, &parent->by_name, name, node);
    PUSH(a, &parent->fields, node);
}

Node *node_add(Arena *a, Node *parent, const char *name, uint64_t rank) {
    Node *node = node_new(a);
    adopt(a, parent, node, str_copy(a, name), rank);
    return node;
}

/* Every block starts with a copy, so no name is hashed again for it. */
static Map copy_names(Arena *a, Map names, Node *copies) {
    names.slots = arena_copy(a, names.slots, names.cap * sizeof *names.slots);
    for (MapSlot *slot = names.slots; slot < names.slots + names.cap; slot++)
        if (slot->key) slot->value = copies + ((const Node *)slot->value)->place;
    return names;
}

static void copy_into(Arena *a, Node *copy, const Node *node) {
    *copy = (Node){node->name,
                   node->name_len,
                   {node->name_start[0], node->name_start[1]},
                   node->place,
                   {node->tally.seen, node->tally.whole, node->tally.scale},
                   .twin = copy,
                   .clash = node->clash,
                   .rank = node->rank,
                   .target = node->target};
    if (node->tally.seen & SEEN_FREE_FORM) return;
    if (node->element) copy->element = node_copy(a, node->element);
    size_t count = node->fields.len;
    if (!count) return;
    Node *copies = NEW_ARRAY(a, Node, count);
    copy->fields = (Nodes){NEW_ARRAY(a, Node *, count), count, count};
    for (size_t i = 0; i < count; i++) {
        copy_into(a, copy->fields.items[i] = &copies[i], node->fields.items[i]);
        copies[i].twin = copies + node->fields.items[i]->twin->place;
    }
    copy->by_name = copy_names(a, node->by_name, copies);
    copy->by_lower_name = copy_names(a, node->by_lower_name, copies);
}

Node *node_copy(Arena *a, const Node *node) {
    Node *copy = NEW(a, Node);
    copy_into(a, copy, node);
    return copy;
}

Node *node_field(const Node *parent, const char *name, size_t likely_place) {
    Node *likely = likely_place < parent->fields.len ? parent->fields.items[likely_place] : NULL;
    return likely && strcmp(likely->name, name) == 0 ? likely : map_get(&parent->by_name, name);
}

void node_merge(Arena *a, Node *into, const Node *from) {
    tally_merge(a, &into->tally, &from->tally);
    into->clash |= from->clash;
    if (into->tally.seen & SEEN_FREE_FORM) return;
    EACH (field, from->fields) {
        Node *own = node_field(into, (*field)->name, (*field)->place);
        if (!own) own = node_add(a, into, (*field)->name, (*field)->rank);
        own->rank = MIN(own->rank, (*field)->rank);
        node_merge(a, own, *field);
    }
    if (into->tally.seen & SEEN_OBJECT && into->fields.len > MOST_NESTED_KEYS)
        into->tally.seen |= SEEN_FREE_FORM;
    if (!from->element) return;
    if (!into->element) into->element = node_new(a);
    node_merge(a, into->element, from->element);
}

void tally_add(Tally *t, Seen seen, int whole, int scale) {
    seen |= t->seen;
    int families =
        !!(seen & SEEN_BOOL) + !!(seen & (SEEN_NUMBER | SEEN_INFINITE)) + !!(seen & SEEN_MOMENT);
    int shapes = !!(seen & SEEN_SCALAR) + !!(seen & SEEN_OBJECT) + !!(seen & SEEN_ARRAY);
    t->seen = seen | (families > 1 ? SEEN_TEXT : 0) | (shapes > 1 ? SEEN_FREE_FORM : 0);
    t->whole = MAX(t->whole, whole);
    t->scale = MAX(t->scale, scale);
}

static bool is_earlier(const Witness *x, const Witness *y) {
    return x->file_number != y->file_number ? x->file_number < y->file_number : x->line < y->line;
}

void tally_merge(Arena *a, Tally *into, const Tally *from) {
    tally_add(into, from->seen, from->whole, from->scale);
    EACH (witness, from->witnesses) {
        Witness *same = NULL;
        EACH (own, into->witnesses)
            if (own->seen == witness->seen) same = own;
        if (same && !is_earlier(witness, same)) continue;
        Witness copy = *witness;
        copy.value = str_copy(a, copy.value);
        if (same)
            *same = copy;
        else
            PUSH(a, &into->witnesses, copy);
    }
}

const Witness *tally_witness(const Tally *t, Seen seen) {
    const Witness *first = NULL;
    EACH (witness, t->witnesses)
        if (witness->seen & seen && (!first || is_earlier(witness, first))) first = witness;
    return first;
}

json_t *node_to_json(const Node *node) {
    json_t *json = json_pack("{ss* sI}", "name", node->name, "seen", (json_int_t)node->tally.seen);
    if (node->tally.whole) json_object_set_new(json, "whole", json_integer(node->tally.whole));
    if (node->tally.scale) json_object_set_new(json, "scale", json_integer(node->tally.scale));
    if (node->clash) json_object_set_new(json, "clash", json_true());
    if (node->tally.seen & SEEN_FREE_FORM) return json;
    if (node->element) json_object_set_new(json, "element", node_to_json(node->element));
    if (node->fields.len) json_object_set_new(json, "fields", json_array());
    EACH (field, node->fields)
        json_array_append_new(json_object_get(json, "fields"), node_to_json(*field));
    return json;
}

Node *node_from_json(Arena *a, const json_t *json) {
    Node *node = node_new(a);
    node->tally = (Tally){(Seen)json_get_int(json, "seen"), (int)json_get_int(json, "whole"),
                          (int)json_get_int(json, "scale")};
    node->clash = json_get_bool(json, "clash");
    const json_t *fields = json_object_get(json, "fields");
    const json_t *element = json_object_get(json, "element");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const char *name = json_get_text(field, "name");
        if (name) adopt(a, node, node_from_json(a, field), str_copy(a, name), i);
    }
    if (element) node->element = node_from_json(a, element);
    return node;
}
