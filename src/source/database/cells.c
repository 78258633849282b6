#include "source/database/cells.h"

#include "base/calendar.h"
#include "base/shortest.h"
#include "format/text/doubles.h"
#include "format/text/utf8.h"

#include <math.h>

enum { MET_INTEGER = 1, MET_REAL = 2, MET_TEXT = 4, MET_BYTES = 8 };
enum { MOST_DIGITS = 38, DAY_OF_YEAR_1 = -719162, DAY_OF_YEAR_10000 = 2932897 };

void cells_init(Arena *a, const Type *type, Cells *out) {
    *out = (Cells){a, .column.type = type, .width = column_width(type), .bound = 1};
    for (int i = 0; i < type->precision; i++) out->bound *= 10;
    if (type->kind == TYPE_LIST)
        cells_init(a, type->fields.items[0].type, out->items = NEW(a, Cells));
}

void cells_clear(Cells *c, Arena *texts) {
    c->len = c->bytes = 0;
    c->texts = texts;
    if (c->items) cells_clear(c->items, texts);
}

Column cells_column(Cells *c) {
    if (c->items) c->column.children = &c->items->column;
    return c->column;
}

const Type *cells_wider(Arena *a, const Cells *c) {
    const Type *type = c->column.type;
    if (c->met & MET_BYTES) return type_of(TYPE_BLOB);
    if (c->met & MET_TEXT) return type_of(TYPE_TEXT);
    if (c->items) return type_list(a, cells_wider(a, c->items));
    if (type->kind == TYPE_DECIMAL) {
        const Type *roomy =
            type_decimal(a, MOST_DIGITS, MIN(MAX(c->scale, type->scale), MOST_DIGITS));
        return type_eq(roomy, type) ? type_of(TYPE_TEXT) : roomy;
    }
    TypeKind kind = c->met & MET_REAL ? TYPE_DOUBLE : TYPE_INT64;
    return type_of(kind == type->kind || type->kind == TYPE_DOUBLE ? TYPE_TEXT : kind);
}

/* Where the next value goes. */
static inline void *add(Cells *c, bool is_valid) {
    if (c->len == c->room) {
        c->room = MAX(c->room * 2, 64);
        c->column.values = arena_resize(c->arena, c->column.values, c->room * c->width);
        c->column.valid = arena_resize(c->arena, c->column.valid, c->room / 8);
    }
    size_t row = c->len++;
    uint64_t *word = &c->column.valid[row / 64];
    *word = (row % 64 ? *word : 0) | (uint64_t)is_valid << row % 64;
    return (char *)c->column.values + row * c->width;
}

void cells_null(Cells *c) { add(c, false); }

static void misfit(Cells *c, unsigned met) {
    c->met |= met;
    c->has_misfit = true;
    cells_null(c);
}

void cells_odd(Cells *c) { misfit(c, MET_TEXT); }

static void add_whole(Cells *c, Int128 value) {
    void *at = add(c, true);
    switch (c->width) {
    case 1: *(int8_t *)at = (int8_t)value; break;
    case 2: *(int16_t *)at = (int16_t)value; break;
    case 4: *(int32_t *)at = (int32_t)value; break;
    case 8: *(int64_t *)at = (int64_t)value; break;
    default: *(Int128 *)at = value;
    }
}

static void add_bytes(Cells *c, Bytes bytes) {
    const char *kept =
        bytes.len > TEXT_INLINE ? arena_copy(c->texts, bytes.data, bytes.len) : bytes.data;
    c->bytes += bytes.len;
    *(Text *)add(c, true) = text_make(kept, (uint32_t)bytes.len);
}

static bool holds_bytes(const Cells *c) {
    return c->column.type->kind == TYPE_TEXT || c->column.type->kind == TYPE_BLOB;
}

void cells_exact(Cells *c, Int128 unscaled, int scale) {
    const Type *type = c->column.type;
    bool fits = scale <= type->scale;
    c->scale = MAX(c->scale, scale);
    for (; fits && scale < type->scale; scale++) {
        fits = unscaled < c->bound / 10 && unscaled > -c->bound / 10;
        unscaled *= fits ? 10 : 1;
    }
    if (fits && unscaled < c->bound && unscaled > -c->bound)
        add_whole(c, unscaled);
    else
        misfit(c, 0);
}

void cells_integer(Cells *c, int64_t value) {
    const int64_t exact_in_double = INT64_C(1) << 53;
    TypeKind kind = c->column.type->kind;
    bool fits = kind == TYPE_BOOL ? value == 0 || value == 1
                                  : kind == TYPE_INT64 ||
                                        (kind < TYPE_INT64 &&
                                         (value < 0 ? ~value : value) >> (c->width * 8 - 1) == 0);
    if (fits) {
        add_whole(c, value);
    } else if (kind == TYPE_DECIMAL) {
        cells_exact(c, value, 0);
    } else if (kind == TYPE_DOUBLE && value <= exact_in_double && value >= -exact_in_double) {
        *(double *)add(c, true) = (double)value;
    } else if (holds_bytes(c)) {
        add_bytes(c, bytes_of(str_fmt(c->texts, "%lld", (long long)value)));
    } else {
        misfit(c, MET_INTEGER);
    }
}

static void add_digits(Cells *c, Bytes text) {
    Int128 unscaled = 0;
    int scale = -1, digits = 0;
    for (size_t i = *text.data == '-'; i < text.len; i++) {
        if (text.data[i] == '.' && scale < 0) {
            scale = 0;
            continue;
        }
        digits += digits || text.data[i] != '0';
        if (text.data[i] < '0' || text.data[i] > '9' || digits > MOST_DIGITS) {
            cells_odd(c);
            return;
        }
        unscaled = unscaled * 10 + (text.data[i] - '0');
        scale += scale >= 0;
    }
    cells_exact(c, *text.data == '-' ? -unscaled : unscaled, MAX(scale, 0));
}

void cells_real(Cells *c, double value) {
    TypeKind kind = c->column.type->kind;
    char shortest[SHORTEST_MAX];
    if (kind == TYPE_DOUBLE)
        *(double *)add(c, true) = value;
    else if (kind == TYPE_FLOAT && ((float)value == value || isnan(value)))
        *(float *)add(c, true) = (float)value;
    else if (kind == TYPE_DECIMAL || holds_bytes(c))
        (kind == TYPE_DECIMAL ? add_digits
                              : add_bytes)(c, (Bytes){shortest, shortest_double(shortest, value)});
    else
        misfit(c, MET_REAL);
}

/* A table holds the years 1 to 9999. */
void cells_moment(Cells *c, int64_t days_or_micros) {
    int64_t day = c->column.type->kind == TYPE_DATE ? 1 : MICROS_PER_DAY;
    if (days_or_micros >= DAY_OF_YEAR_1 * day && days_or_micros < DAY_OF_YEAR_10000 * day)
        add_whole(c, days_or_micros);
    else
        cells_odd(c);
}

void cells_blob(Cells *c, Bytes bytes) {
    if (c->column.type->kind == TYPE_BLOB)
        add_bytes(c, bytes);
    else
        misfit(c, MET_BYTES);
}

static void add_spelt_moment(Cells *c, Bytes text) {
    const size_t date_len = strlen("2000-01-01"), longest = strlen("2000-01-01 00:00:00.000000");
    bool is_date = c->column.type->kind == TYPE_DATE;
    int64_t micros;
    bool is_too_fine = text.len > longest && strspn(text.data + longest, "0") < text.len - longest;
    if (text.len >= date_len && (is_date ? text.len == date_len : !is_too_fine) &&
        strlen(text.data) == text.len && !strpbrk(text.data + date_len, "Z+-") &&
        calendar_parse(text.data, &micros))
        cells_moment(c, is_date ? micros / MICROS_PER_DAY : micros);
    else
        cells_odd(c);
}

/* Most values are short and ASCII, which is seen sooner than the validator starts. */
static bool is_utf8(Bytes text) {
    enum { SHORT_BYTES = 32 };
    char bits = text.len > SHORT_BYTES ? '\x80' : 0;
    for (size_t i = 0; i < text.len && text.len <= SHORT_BYTES; i++)
        bits = (char)(bits | text.data[i]);
    return !(bits & 0x80) || utf8_valid_len(text) == text.len;
}

void cells_text(Cells *c, Bytes text) {
    TypeKind kind = c->column.type->kind;
    if (kind == TYPE_BLOB || !is_utf8(text))
        cells_blob(c, text);
    else if (kind == TYPE_TEXT)
        add_bytes(c, text);
    else if (kind >= TYPE_DATE && kind <= TYPE_TIMESTAMPTZ)
        add_spelt_moment(c, text);
    else
        cells_odd(c);
}

void cells_spelt(Cells *c, Bytes text) {
    const Type *type = c->column.type;
    int64_t whole;
    double real;
    if (type->kind == TYPE_DECIMAL)
        add_digits(c, text);
    else if (type_is_integer(type) && str_to_int(text.data, &whole))
        cells_integer(c, whole);
    else if (type->kind < TYPE_DECIMAL && double_parse(text.data, text.len, &real))
        cells_real(c, real);
    else
        cells_text(c, text);
}

void cells_list(Cells *c, size_t count) {
    *(Span *)add(c, true) = (Span){c->items->len - count, count};
    c->has_misfit |= c->items->has_misfit;
    c->bytes = c->items->bytes + c->items->len * c->items->width;
}
