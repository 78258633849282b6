/* The usual spellings, quickly. Each function here takes a value only if it fits and shows nothing
 * that its column has not shown already, so none of them has anything to note. */
#include "format/text/prove.h"

#include "base/shortest.h"
#include "format/text/doubles.h"
#include "format/text/short_numbers.h"

#define INLINE static inline __attribute__((always_inline))
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read first byte lowest");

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

INLINE uint64_t load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* The top bit of each byte that is over nine. */
INLINE uint64_t over_nine(uint64_t bytes) {
    return ((bytes + EACH_BYTE(0x76)) | bytes) & EACH_BYTE(0x80);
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
    bytes = (bytes & ~(before | unit * 0xff)) | (bytes & before) << 8;
    bytes = (bytes * 10 + (bytes >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    bytes = (bytes * 100 + (bytes >> 16)) & UINT64_C(0x0000ffff0000ffff);
    n->digits = (bytes * 10000 + (bytes >> 32)) & UINT64_C(0xffffffff);
    return is_point & !(other & (other - 1)) & !(other >> 63);
}

/* `digits` wraps around past 19 of them. */
INLINE bool long_number(const char *at, unsigned len, char point, Plain *n) {
    const char *end = at + len, *next = at;
    n->digits = 0;
    for (; next < end && (unsigned)(*next - '0') <= 9; next++)
        n->digits = n->digits * 10 + (unsigned)(*next - '0');
    n->whole = (int)(next - at);
    n->scale = next == end ? 0 : (int)(end - next - 1);
    if (next == end) return true;
    TRY(*next++ == point && n->scale);
    for (; next < end && (unsigned)(*next - '0') <= 9; next++)
        n->digits = n->digits * 10 + (unsigned)(*next - '0');
    return next == end;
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
    static const uint8_t masks[2 * TEXT_INLINE] = {255, 255, 255, 255, 255, 255,
                                                   255, 255, 255, 255, 255, 255};
    const char *mask = (const char *)masks + TEXT_INLINE - MIN(cell.len, TEXT_INLINE);
    uint64_t words[2] = {cell.len | (load_word(cell.data) & load_word(mask)) << 32,
                         load_word(cell.data + 4) & load_word(mask + 4)};
    words[1] = cell.len > TEXT_INLINE ? (uintptr_t)cell.data : words[1];
    memcpy((Text *)k->values + row, words, sizeof words);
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

/* Kept apart, so that texts do not pay for all the registers that it needs. */
__attribute__((noinline)) static bool prove_typed(Work *w, Node *node, size_t row, Cell cell) {
    Slot *slot = work_slot(w, node);
    if (!slot) return prove_slowly(w, node, row, cell);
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

bool prove_cell(Work *w, Node *node, size_t row, Cell cell) {
    Slot *slot = work_slot(w, node);
    if (!slot || slot->kind != TYPE_TEXT || cell.kind == CELL_LITERAL || w->options->nulls.len ||
        !fast_text(&(Known){node->tally.seen, .values = slot->values}, row, cell))
        return prove_typed(w, node, row, cell);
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
