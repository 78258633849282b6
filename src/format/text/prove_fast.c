/* The usual spellings, quickly. Each function here takes a value only if it fits and shows nothing
 * that its column has not shown already, so none of them has anything to note. */
#include "format/text/prove.h"

#include "base/shortest.h"
#include "format/text/doubles.h"
#include "format/text/short_numbers.h"
#include "format/text/words.h"

#define INLINE static inline __attribute__((always_inline))

typedef struct {
    uint64_t digits;
    int whole, scale;
    bool negative;
} Plain;

/* What the tally and the plan allow, gathered where the compiler can keep it in registers. */
typedef struct {
    Seen seen;
    int whole, scale;
    char point;
    bool only_either; /* every fraction so far has been like 1.234 */
    void *values;
} Known;

INLINE Known known_of(const Node *node, const Slot *slot, CellKind kind) {
    const Tally *t = &node->tally;
    bool comma = slot->target->verdict.mark == ',' && kind != CELL_LITERAL;
    Seen sure = kind == CELL_LITERAL ? SEEN_FRACTION : comma ? SEEN_COMMA_POINT : SEEN_DOT_POINT;
    Seen either = slot->target->verdict.mark && kind != CELL_LITERAL
                      ? (comma ? SEEN_COMMA_EITHER : SEEN_DOT_EITHER)
                      : 0;
    return (Known){t->seen,           t->whole,          t->seen & (sure | either) ? t->scale : 0,
                   comma ? ',' : '.', !(t->seen & sure), slot->values};
}

/* Eight digits, one to a byte and the first lowest. */
INLINE uint64_t digits_value(uint64_t bytes) {
    bytes = (bytes * 10 + (bytes >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    bytes = (bytes * 100 + (bytes >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (bytes * 10000 + (bytes >> 32)) & UINT64_C(0xffffffff);
}

/* One to eight digits with at most one point, and no branch on where that is. */
INLINE bool short_number(const char *at, unsigned len, char point, Plain *n) {
    unsigned shift = 64 - 8 * len;
    uint64_t bytes = (load_word(at) ^ EACH_BYTE('0')) << shift;
    uint64_t other = over_nine(bytes), unit = other >> 7, has_point = other != 0;
    uint64_t before = unit - has_point;
    bool is_point = (bytes & unit * 0xff) == unit * (uint8_t)(point ^ '0');
    n->scale = 7 - __builtin_ctzll(other | UINT64_C(1) << 63) / 8;
    n->whole = (int)len - n->scale - (int)has_point;
    n->digits = digits_value((bytes & ~(before | unit * 0xff)) | (bytes & before) << 8);
    return is_point & !(other & (other - 1)) & !(other >> 63);
}

/* Adds those from `at` on to `*digits`, and returns where they end. */
INLINE const char *take_digits(const char *at, const char *end, uint64_t *digits) {
    static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (unsigned run = 8; run == 8; at += run) {
        uint64_t word = load_word(at);
        run = MIN(leading_digits(word), (unsigned)(end - at));
        unsigned half_shift = 32 - 4 * run;
        word = (word ^ EACH_BYTE('0')) << half_shift << half_shift;
        *digits = *digits * tens[run] + digits_value(word);
    }
    return at;
}

/* `digits` wraps around past 19 of them. */
INLINE bool long_number(const char *at, unsigned len, char point, Plain *n) {
    n->digits = 0;
    const char *end = at + len, *next = take_digits(at, end, &n->digits);
    n->whole = (int)(next - at);
    n->scale = next == end ? 0 : (int)(end - next - 1);
    return next == end ||
           (*next == point && n->scale && take_digits(next + 1, end, &n->digits) == end);
}

INLINE bool plain_number(Cell cell, const Known *k, Plain *n) {
    n->negative = *cell.data == '-';
    const char *at = cell.data + n->negative;
    unsigned len = cell.len - n->negative;
    if (len - 1 < 8)
        TRY(short_number(at, len, k->point, n));
    else
        TRY(len - 1 < SHORTEST_MAX - 8 && long_number(at, len, k->point, n));
    bool zero_first = *at == '0';
    return ((unsigned)(n->whole - 1) < (unsigned)k->whole) & (n->scale <= k->scale) &
           !(zero_first & (n->whole > 1)) &
           !(n->negative & (!n->digits | !(k->seen & SEEN_NEGATIVE)));
}

INLINE bool fast_integer(const Known *k, size_t row, Cell cell) {
    enum { INT64_DIGITS = 18 };
    Plain n;
    TRY(plain_number(cell, k, &n) && !n.scale);
    if (n.whole > DOUBLE_DIGITS) {
        TRY(n.whole <= INT64_DIGITS + 1 && n.digits <= INT64_MAX);
        TRY(k->seen & SEEN_OVER_DOUBLE || n.digits <= UINT64_C(1) << 53);
    }
    ((int64_t *)k->values)[row] = n.negative ? -(int64_t)n.digits : (int64_t)n.digits;
    return true;
}

/* Programs write doubles with up to 17 digits, in the one spelling that reads back the same. */
static bool is_shortest(Cell cell, double *value) {
    char text[SHORTEST_MAX];
    return double_parse(cell.data, cell.len, value) && shortest_double(text, *value) == cell.len &&
           memcmp(text, cell.data, cell.len) == 0;
}

INLINE bool fast_real(const Known *k, size_t row, Cell cell, bool is_float) {
    Plain n;
    double value;
    TRY(plain_number(cell, k, &n));
    if (k->only_either && n.scale)
        TRY(n.scale == 3 && n.whole <= 3 && cell.data[n.negative] != '0');
    if (n.whole + n.scale <= DOUBLE_DIGITS) {
        static const double signs[] = {1, -1};
        value = (double)(int64_t)n.digits / POWERS_OF_TEN[n.scale] * signs[n.negative];
    } else {
        TRY(!is_float && n.scale && is_shortest(cell, &value));
    }
    if (!is_float) {
        ((double *)k->values)[row] = value;
        return true;
    }
    ((float *)k->values)[row] = (float)value;
    return (n.digits < 1000000) & ((double)(float)value == value);
}

/* Exactly "09:30:00". */
INLINE bool plain_clock(const char *at, int64_t *micros) {
    const uint64_t pattern = UINT64_C(0x30303a30303a3030), colons = UINT64_C(0x0000ff0000ff0000);
    uint64_t bytes = load_word(at) ^ pattern, pairs = bytes * 10 + (bytes >> 8);
    int64_t hour = pairs & 0xff, minute = pairs >> 24 & 0xff, second = pairs >> 48 & 0xff;
    *micros = ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND;
    return !(over_nine(bytes) | (bytes & colons)) & (hour < 24) & (minute < 60) & (second < 60);
}

INLINE bool fast_moment(const Known *k, Slot *slot, size_t row, Cell cell, TypeKind kind) {
    enum { DATE_BYTES = sizeof slot->date, SECONDS_END = DATE_BYTES + 9, LONGEST = 35 };
    TRY(cell.len >= DATE_BYTES && cell.len <= LONGEST);
    if (memcmp(cell.data, slot->date, DATE_BYTES) != 0) {
        TRY(date_parse_iso(cell.data, &slot->days));
        memcpy(slot->date, cell.data, DATE_BYTES);
    }
    if (kind == TYPE_DATE) {
        ((int32_t *)k->values)[row] = slot->days;
        return cell.len == DATE_BYTES && k->seen & SEEN_DATE;
    }
    const char *rest = cell.data + DATE_BYTES;
    Clock clock = {.has_time = true};
    clock.has_zone = cell.len == SECONDS_END + 1 && cell.data[SECONDS_END] == 'Z';
    if (cell.len - clock.has_zone != SECONDS_END || (*rest != ' ' && *rest != 'T') ||
        !plain_clock(rest + 1, &clock.micros))
        TRY(clock_parse((Bytes){rest, cell.len - DATE_BYTES}, &clock));
    ((int64_t *)k->values)[row] = slot->days * MICROS_PER_DAY + clock.micros;
    return clock.has_zone == (kind == TYPE_TIMESTAMPTZ) && k->seen & (clock.has_zone   ? SEEN_ZONED
                                                                      : clock.has_time ? SEEN_TIME
                                                                                       : SEEN_DATE);
}

INLINE bool fast_text(const Known *k, size_t row, Cell cell) {
    cell_store_text(cell, (Text *)k->values + row);
    return k->seen & SEEN_TEXT && (cell.len || cell.kind != CELL_BARE);
}

INLINE bool fast_bool(const Known *k, size_t row, Cell cell) {
    uint64_t word = load_word(cell.data) | EACH_BYTE(0x20);
    bool is_true = (cell.len == 4) & ((uint32_t)word == UINT32_C(0x65757274));
    bool is_false = (cell.len == 5) & (word << 24 == UINT64_C(0x65736c6166) << 24);
    ((uint8_t *)k->values)[row] = is_true;
    return (is_true | is_false) && k->seen & SEEN_BOOL;
}

INLINE bool fast(const Known *k, Slot *slot, size_t row, Cell cell, TypeKind kind) {
    switch (kind) {
    case TYPE_BOOL: return fast_bool(k, row, cell);
    case TYPE_INT64: return fast_integer(k, row, cell);
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return fast_real(k, row, cell, kind == TYPE_FLOAT);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return fast_moment(k, slot, row, cell, kind);
    case TYPE_TEXT: return fast_text(k, row, cell);
    default: return false;
    }
}

/* Where there is no plan, as in the sample. A number like 1.234 could be either kind. */
static bool is_known_number(const Tally *t, Cell cell) {
    Seen fraction = cell.kind == CELL_LITERAL ? SEEN_FRACTION : SEEN_DOT_POINT;
    Plain n;
    TRY(cell.kind != CELL_STRING && t->seen & SEEN_NUMBER &&
        plain_number(cell, &(Known){t->seen, t->whole, t->scale, '.'}, &n));
    if (!n.scale && n.whole <= FLOAT_DIGITS) return true;
    return t->seen & SEEN_OVER_FLOAT && n.whole + n.scale <= DOUBLE_DIGITS &&
           (!n.scale || (t->seen & fraction && n.scale != 3));
}

bool prove_cell(Work *w, Node *node, size_t row, Cell cell) {
    Slot *slot = work_slot(w, node);
    if (!slot) return is_known_number(&node->tally, cell) || prove_slowly(w, node, row, cell);
    if (w->options->nulls.len && cell_is_null(cell, w->options)) return true;
    Known known = known_of(node, slot, cell.kind);
    bool suits =
        slot->kind == TYPE_TEXT
            ? cell.kind != CELL_LITERAL || (known.seen & literal_family(cell) && !cell_is_nan(cell))
            : cell.kind != CELL_STRING || slot->kind >= TYPE_DATE;
    if (!suits || !fast(&known, slot, row, cell, slot->kind))
        return prove_slowly(w, node, row, cell);
    slot_mark(slot, row);
    return true;
}

/* A bit for each of the cells that has been converted. */
INLINE uint64_t fast_many(const Known *k, const Cell *cells, size_t first, size_t count,
                          TypeKind kind) {
    if (kind != TYPE_INT64 && kind != TYPE_FLOAT && kind != TYPE_DOUBLE) return 0;
    ShortNumbers rules = {kind, k->whole, k->only_either ? 0 : k->scale, k->point,
                          k->seen & SEEN_NEGATIVE};
    size_t width = kind == TYPE_FLOAT ? sizeof(float) : sizeof(double);
    return short_numbers_convert(&rules, cells + first, count, (char *)k->values + first * width);
}

/* Compiled once for each `kind`. */
INLINE bool prove_run(Work *w, Node *node, const Cell *cells, size_t count, bool *rejected,
                      TypeKind kind) {
    Slot *slot = work_slot(w, node);
    Known known = known_of(node, slot, CELL_BARE);
    bool all = true;
    for (size_t first = 0; first < count; first += 64) {
        size_t run = MIN(64, count - first);
        uint64_t valid = fast_many(&known, cells, first, run, kind);
        for (uint64_t left = ~valid & UINT64_MAX >> (64 - run); left; left &= left - 1) {
            size_t row = first + (size_t)__builtin_ctzll(left);
            if (!cells[row].len && cells[row].kind == CELL_BARE) continue;
            if (__builtin_expect(fast(&known, slot, row, cells[row], kind), true)) {
                valid |= left & -left;
                continue;
            }
            if (!prove_slowly(w, node, row, cells[row])) all = !(rejected[row] = true);
            known = known_of(node, slot, CELL_BARE);
        }
        slot->valid[first / 64] |= valid;
    }
    return all;
}

bool prove_cells(Work *w, Node *node, const Cell *cells, size_t count, bool *rejected) {
    const Slot *slot = work_slot(w, node);
    switch (slot && !w->options->nulls.len ? slot->kind : TYPE_NULL) {
    case TYPE_BOOL: return prove_run(w, node, cells, count, rejected, TYPE_BOOL);
    case TYPE_INT64: return prove_run(w, node, cells, count, rejected, TYPE_INT64);
    case TYPE_FLOAT: return prove_run(w, node, cells, count, rejected, TYPE_FLOAT);
    case TYPE_DOUBLE: return prove_run(w, node, cells, count, rejected, TYPE_DOUBLE);
    case TYPE_DATE: return prove_run(w, node, cells, count, rejected, TYPE_DATE);
    case TYPE_TIMESTAMP: return prove_run(w, node, cells, count, rejected, TYPE_TIMESTAMP);
    case TYPE_TIMESTAMPTZ: return prove_run(w, node, cells, count, rejected, TYPE_TIMESTAMPTZ);
    case TYPE_TEXT: return prove_run(w, node, cells, count, rejected, TYPE_TEXT);
    default: return prove_each(w, node, cells, count, rejected);
    }
}

bool prove_each(Work *w, Node *node, const Cell *cells, size_t count, bool *rejected) {
    bool all = true;
    for (size_t row = 0; row < count; row++)
        if (!prove_cell(w, node, row, cells[row])) all = !(rejected[row] = true);
    return all;
}
