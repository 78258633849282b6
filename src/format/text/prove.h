/* prove.h: converts values while proving that nothing is lost, and notes what they show.
 * A value that does not fit sets w->misfit. If its type is firm, it is rejected instead. */
#pragma once

#include "format/text/block.h"
#include "format/text/words.h"

/* False if the value is rejected. */
bool prove_cell(Work *w, Node *node, size_t row, Cell cell);
/* As text_make, but with no branch or call. */
static inline void cell_store_text(Cell cell, Text *out) {
    ptrdiff_t len = MIN(cell.len, TEXT_INLINE);
    uint64_t head = cell.len | (load_word(cell.data) & first_bytes_mask(len)) << 32;
    uint64_t rest = load_word(cell.data + 4) & first_bytes_mask(len - 4);
    uint64_t tail = cell.len > TEXT_INLINE ? (uintptr_t)cell.data : rest;
    memcpy(out, &head, sizeof head);
    memcpy(&out->large.data, &tail, sizeof tail);
}
/* prove_cell for a CELL_STRING. Most of JSON is those, and most of those are known to be text. */
static inline bool prove_string(Work *w, Node *node, size_t row, Cell cell) {
    Slot *slot = work_slot(w, node);
    if (!slot || slot->kind != TYPE_TEXT || !(node->tally.seen & SEEN_TEXT) ||
        w->options->nulls.len)
        return prove_cell(w, node, row, cell);
    cell_store_text(cell, (Text *)slot->values + row);
    slot_mark(slot, row);
    return true;
}
/* Rows from 0 on. Sets `rejected[row]` for each one rejected, and returns whether there was none.
 */
bool prove_cells(Work *w, Node *node, const Cell *cells, size_t count, bool *rejected);
/* Why a value was rejected. */
const char *prove_reason(Work *w, const Node *node, Bytes value);

/* The general case behind both, which is slow. */
bool prove_slowly(Work *w, Node *node, size_t row, Cell cell);
/* As prove_cells, which is faster but takes only the cells of CSV. */
bool prove_each(Work *w, Node *node, const Cell *cells, size_t count, bool *rejected);
