#include "format/parquet/coded.h"

INLINED void look_up(char *restrict out, const char *from, size_t width, const uint32_t *ids,
                     Pick pick) {
#pragma GCC unroll 8
    for (size_t i = 0; i < pick.count; i++) {
        size_t item = pick_row(pick, i);
        memcpy(out + item * width, from + ids[item] * width, width);
    }
}

void items_look_up(void *out, const void *from, size_t width, const uint32_t *ids, Pick pick) {
    switch (width) {
    case 4: look_up(out, from, 4, ids, pick); break;
    case 8: look_up(out, from, 8, ids, pick); break;
    default: look_up(out, from, sizeof(Text), ids, pick);
    }
}

Column column_uncoded(Arena *a, const Column *c, size_t rows, Pick pick) {
    const Coded *coded = column_coded(c);
    if (!coded) return *c;
    size_t width = column_width(c->type);
    Column flat = {c->type, arena_resize(a, NULL, rows * width), c->valid};
    items_look_up(flat.values, coded->dictionary.values, width, coded->ids, pick);
    return flat;
}
