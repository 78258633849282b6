/* survey.h: a tree of the columns and keys met so far, and of what their values have shown.
 * Each thread adds to a copy of its own, which is then merged back. Nothing is ever taken away, so
 * the result does not depend on which thread read what. */
#pragma once

#include "base/map.h"
#include "format/text/cell.h"

/* The first value to show something that a refusal may have to point at. */
typedef struct {
    Seen seen;
    size_t file_number;
    const char *file, *value;
    int64_t line;
} Witness;

typedef struct {
    Seen seen;
    int whole, scale; /* the most digits before and after the point */
    LIST(Witness) witnesses;
} Tally;

typedef struct Node Node;
typedef LIST(Node *) Nodes;
struct Node {
    const char *name; /* exactly as spelt */
    size_t name_len;
    uint64_t name_start[2];
    size_t place; /* among its siblings */
    Tally tally;
    Nodes fields;  /* of an object, or of the root */
    Node *element; /* of an array */
    Map by_name, by_lower_name;
    Node *twin;    /* the first sibling with this name in any case, which may be this one */
    bool clash;    /* one object held this name in two cases, so those are two columns */
    uint64_t rank; /* orders the columns by first appearance */
    size_t target; /* its place in the plan, or 0 for none */
    /* For the thread that is reading JSON. */
    uint64_t last_object, last_twin_object;
    Node *first_key, *next_key;
};

Node *node_new(Arena *a);
/* Adds a field, with a copy of the name. */
Node *node_add(Arena *a, Node *parent, const char *name, uint64_t rank);
/* NULL if there is none. */
Node *node_field(const Node *parent, const char *name, size_t likely_place);
/* Borrows the names, and leaves out the witnesses. */
Node *node_copy(Arena *a, const Node *node);
void node_merge(Arena *a, Node *into, const Node *from);

void tally_add(Tally *t, Seen seen, int whole, int scale);
void tally_merge(Arena *a, Tally *into, const Tally *from);
/* The earliest that showed any of `seen`; NULL if that was in an earlier load. */
const Witness *tally_witness(const Tally *t, Seen seen);

/* For the next load. A new reference. */
json_t *node_to_json(const Node *node);
Node *node_from_json(Arena *a, const json_t *json);
