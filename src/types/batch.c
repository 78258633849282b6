#include "types/batch.h"

size_t column_width(const Type *type) {
    switch (type->kind) {
    case TYPE_NULL:
    case TYPE_STRUCT: return 0;
    case TYPE_BOOL:
    case TYPE_INT8: return 1;
    case TYPE_INT16: return 2;
    case TYPE_INT32:
    case TYPE_FLOAT:
    case TYPE_DATE: return 4;
    case TYPE_INT64:
    case TYPE_DOUBLE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return 8;
    case TYPE_DECIMAL:
        return type->precision <= 4 ? 2 : type->precision <= 9 ? 4 : type->precision <= 18 ? 8 : 16;
    case TYPE_TEXT:
    case TYPE_JSON:
    case TYPE_BLOB: return sizeof(Text);
    case TYPE_LIST:
    case TYPE_MAP: return sizeof(Span);
    }
    return 0;
}

Int128 column_integer(const Column *c, size_t row) {
    switch (column_width(c->type)) {
    case 1: return ((const int8_t *)c->values)[row];
    case 2: return ((const int16_t *)c->values)[row];
    case 4: return ((const int32_t *)c->values)[row];
    case 8: return ((const int64_t *)c->values)[row];
    default: return ((const Int128 *)c->values)[row];
    }
}

static size_t column_size(const Column *c, size_t first, size_t rows) {
    TypeKind kind = c->type->kind;
    size_t size = rows * column_width(c->type);
    if (kind < TYPE_TEXT) return size;
    for (size_t row = first; row < first + rows; row++) {
        if (!column_has(c, row)) continue;
        if (!type_is_nested(c->type)) size += ((const Text *)c->values)[row].small.len;
        for (size_t i = 0; i < c->type->fields.len; i++) {
            Span span = kind == TYPE_STRUCT ? (Span){row, 1} : ((const Span *)c->values)[row];
            size += column_size(&c->children[i], span.offset, span.len);
        }
    }
    return size;
}

size_t batch_size(const Batch *batch) {
    size_t size = 0;
    for (size_t i = 0; i < batch->width; i++)
        size += column_size(&batch->columns[i], 0, batch->rows);
    return size;
}

static bool is_long_text(const Column *c, size_t row) {
    return column_has(c, row) && ((const Text *)c->values)[row].small.len > TEXT_INLINE;
}

static bool is_same_text(const Text *x, const Text *y) {
    return x->large.data == y->large.data && x->large.len == y->large.len;
}

bool column_keep_texts(Arena *a, const Column *c, size_t rows, size_t *room) {
    Text *texts = c->values, last = {0};
    size_t size = 0;
    for (size_t row = 0; row < rows; row++) {
        if (!is_long_text(c, row) || is_same_text(&texts[row], &last)) continue;
        last = texts[row];
        size += last.large.len;
    }
    TRY(size <= *room);
    *room -= size;
    char *end = size ? arena_resize(a, NULL, size) : NULL;
    last = (Text){0};
    for (size_t row = 0; end && row < rows; row++) {
        if (!is_long_text(c, row)) continue;
        if (!is_same_text(&texts[row], &last)) {
            last = texts[row];
            end = (char *)memcpy(end, last.large.data, last.large.len) + last.large.len;
        }
        texts[row].large.data = end - last.large.len;
    }
    return true;
}

Batch batch_with_text(Arena *a, const Batch *batch, const char *value) {
    Batch wider = {NEW_ARRAY(a, Column, batch->width + 1), batch->width + 1, batch->rows};
    memcpy(wider.columns, batch->columns, batch->width * sizeof(Column));
    Text *texts = arena_resize(a, NULL, batch->rows * sizeof(Text));
    Text text = text_make(value, (uint32_t)strlen(value));
    for (size_t row = 0; row < batch->rows; row++) texts[row] = text;
    wider.columns[batch->width] = (Column){type_of(TYPE_TEXT), texts};
    return wider;
}
