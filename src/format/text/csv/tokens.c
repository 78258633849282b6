#include "format/text/csv/tokens.h"

#include "format/text/bounds.h"

#ifdef __x86_64__
#include <immintrin.h>
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#endif
#define INLINE static inline __attribute__((always_inline))

enum { CHUNK = 64, MOST_FORESEEN = 4 << 20 };

/* A bit for each byte of a chunk. */
typedef struct {
    uint64_t seps, lines, quotes;
} Marks;
typedef Marks (*MarkFn)(const char *at, CsvDialect dialect);

/* What the last byte leaves for the next. */
typedef struct {
    bool inside, may_open, closed;
} State;

INLINE uint64_t equal_bytes(uint64_t word, char c) {
    const uint64_t ones = UINT64_C(0x0101010101010101), low = ones * 0x7f;
    uint64_t other = word ^ ones * (uint8_t)c;
    uint64_t tops = ~(((other & low) + low) | other | low);
    return (tops >> 7) * UINT64_C(0x0102040810204080) >> 56;
}

INLINE Marks mark_portably(const char *at, CsvDialect dialect) {
    Marks m = {0};
    for (int i = 0; i < CHUNK; i += 8) {
        uint64_t word;
        memcpy(&word, at + i, sizeof word);
        m.seps |= equal_bytes(word, dialect.sep) << i;
        m.lines |= (equal_bytes(word, '\n') | equal_bytes(word, '\r')) << i;
        m.quotes |= equal_bytes(word, dialect.quote) << i;
    }
    return m;
}

/* Each bit becomes the parity of those up to it. */
INLINE uint64_t running_parity(uint64_t bits) {
    bits ^= bits << 1, bits ^= bits << 2, bits ^= bits << 4;
    bits ^= bits << 8, bits ^= bits << 16;
    return bits ^ bits << 32;
}

/* The rules, byte by byte. Returns the bytes that are outside quotes. `t` may be NULL. */
static uint64_t step_slowly(State *s, CsvTokens *t, CsvDialect dialect, Bytes text, size_t at) {
    uint64_t outside = 0;
    for (size_t i = 0; i < CHUNK && at + i < text.len; i++) {
        char c = text.data[at + i];
        bool is_quote = dialect.quote && c == dialect.quote;
        if (s->inside) {
            *s = (State){!is_quote, is_quote, is_quote};
        } else if (is_quote && s->may_open) {
            if (t) t->has_doubled_quotes |= s->closed;
            *s = (State){.inside = true};
        } else if (c == dialect.sep || c == '\n' || c == '\r') {
            outside |= (uint64_t)1 << i;
            *s = (State){.may_open = true};
        } else if (c == ' ') {
            s->may_open &= dialect.spaced && !s->closed;
        } else {
            if (t && s->closed) PUSH(t->arena, &t->flaws, (uint32_t)(at + i));
            *s = (State){0};
        }
    }
    return outside;
}

/* The separators and line ends of one chunk that are outside quotes. Where every quote opens or
 * closes a field, as in nearly all chunks, their parity tells which those are. */
INLINE Marks step(State *s, CsvTokens *t, CsvDialect dialect, Bytes text, size_t at, MarkFn mark) {
    Marks m = mark(text.data + at, dialect);
    uint64_t ends = m.seps | m.lines, outside;
    if (!dialect.quote) m.quotes = 0;
    bool unusual = dialect.spaced || text.len - at < CHUNK;
    if (!(m.quotes | s->inside | s->closed | unusual)) {
        s->may_open = ends >> 63;
        return m;
    }
    uint64_t inside = running_parity(m.quotes) ^ -(uint64_t)s->inside;
    uint64_t opens = m.quotes & inside, closes = m.quotes & ~inside;
    uint64_t before_open = (ends & ~inside) | closes, after_close = closes << 1 | s->closed;
    if (t) t->has_quotes |= m.quotes != 0;
    if (unusual || opens & ~(before_open << 1 | s->may_open) || after_close & ~(ends | opens)) {
        State slow = *s;
        outside = step_slowly(&slow, t, dialect, text, at);
        *s = slow;
    } else {
        outside = ~inside;
        if (t) t->has_doubled_quotes |= (after_close & opens) != 0;
        *s = (State){inside >> 63, before_open >> 63, closes >> 63};
    }
    if (t) t->may_quote_line_end |= (m.lines & ~outside) != 0;
    return (Marks){m.seps & outside, m.lines & outside};
}

static void make_room(CsvTokens *t, size_t fields) {
    t->room = MAX(fields * 2, 4096);
    t->ends = arena_resize(t->arena, t->ends, t->room * sizeof *t->ends);
    t->rows = arena_resize(t->arena, t->rows, t->room * sizeof *t->rows);
}

/* Eight at a time, needed or not, since a loop of uneven length would be mispredicted. */
INLINE void add_offsets(uint32_t *into, uint32_t base, uint64_t bits) {
    for (; bits; into += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, bits &= bits - 1)
            into[i] = base + (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
    }
}

INLINE size_t tokenise(CsvTokens *t, CsvDialect dialect, Bytes text, size_t wanted, MarkFn mark) {
    State state = {.may_open = true};
    size_t count = 1, rows = 0;
    if (!t->room) make_room(t, MIN(MIN(wanted, text.len), MOST_FORESEEN) / 4);
    t->ends[0] = UINT32_MAX; /* one before offset 0 */
    t->rows[0] = 0;
    t->flaws.len = 0;
    t->has_quotes = t->has_doubled_quotes = t->may_quote_line_end = false;
    for (size_t at = 0; at < text.len && (at < wanted || !rows); at += CHUNK) {
        if (count + 2 * CHUNK > t->room) make_room(t, count);
        Marks m = step(&state, t, dialect, text, at, mark);
        uint64_t ends = m.seps | m.lines;
        for (uint64_t lines = m.lines; lines; lines &= lines - 1)
            t->rows[++rows] =
                (uint32_t)count + (uint32_t)__builtin_popcountll(ends & ((lines & -lines) - 1));
        add_offsets(t->ends + count, (uint32_t)at, ends);
        count += (size_t)__builtin_popcountll(ends);
        count = MIN(count, (size_t)t->rows[rows] + MOST_COLUMNS + CHUNK);
    }
    t->row_count = rows;
    return t->ends[t->rows[rows]] + 1;
}

INLINE size_t whole_rows(CsvDialect dialect, Bytes text, MarkFn mark) {
    State state = {.may_open = true};
    size_t len = 0;
    for (size_t at = 0; at < text.len; at += CHUNK) {
        uint64_t lines = step(&state, NULL, dialect, text, at, mark).lines;
        if (lines) len = at + CHUNK - (size_t)__builtin_clzll(lines);
    }
    return len;
}

#ifdef WITH_AVX2
WITH_AVX2 INLINE uint64_t equal_avx2(__m256i low, __m256i high, char c) {
    __m256i wanted = _mm256_set1_epi8(c);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

WITH_AVX2 INLINE Marks mark_avx2(const char *at, CsvDialect dialect) {
    __m256i low = _mm256_loadu_si256((const __m256i *)at);
    __m256i high = _mm256_loadu_si256((const __m256i *)(at + 32));
    return (Marks){equal_avx2(low, high, dialect.sep),
                   equal_avx2(low, high, '\n') | equal_avx2(low, high, '\r'),
                   equal_avx2(low, high, dialect.quote)};
}

WITH_AVX2 static size_t tokenise_avx2(CsvTokens *t, CsvDialect dialect, Bytes text, size_t wanted) {
    return tokenise(t, dialect, text, wanted, mark_avx2);
}

WITH_AVX2 static size_t whole_rows_avx2(CsvDialect dialect, Bytes text) {
    return whole_rows(dialect, text, mark_avx2);
}

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
#endif

size_t csv_tokenise(CsvTokens *t, CsvDialect dialect, Bytes text, size_t wanted) {
    if (!csv_is_plain(&dialect)) return csv_split(t, &dialect, text, wanted);
#ifdef WITH_AVX2
    if (!t->portable && has_avx2()) return tokenise_avx2(t, dialect, text, wanted);
#endif
    return tokenise(t, dialect, text, wanted, mark_portably);
}

size_t csv_whole_rows(CsvDialect dialect, Bytes text) {
    bool may_hide_line_end = (dialect.quote && memchr(text.data, dialect.quote, text.len)) ||
                             (dialect.escape && memchr(text.data, '\\', text.len));
    if (!may_hide_line_end) {
        while (text.len && text.data[text.len - 1] != '\n' && text.data[text.len - 1] != '\r')
            text.len--;
        return text.len;
    }
    if (!csv_is_plain(&dialect)) return csv_split(NULL, &dialect, text, text.len);
#ifdef WITH_AVX2
    if (has_avx2()) return whole_rows_avx2(dialect, text);
#endif
    return whole_rows(dialect, text, mark_portably);
}

Cell csv_unquote(Arena *a, const CsvTokens *t, const CsvDialect *dialect, Cell cell) {
    while (dialect->spaced && cell.len && *cell.data == ' ') cell.data++, cell.len--;
    if (cell.len < 2 || !dialect->quote || *cell.data != dialect->quote) return cell;
    while (cell.len > 2 && cell.data[cell.len - 1] == ' ') cell.len--;
    cell = (Cell){cell.data + 1, cell.len - 2, CELL_QUOTED};
    if (!t->has_doubled_quotes || !memchr(cell.data, dialect->quote, cell.len)) return cell;
    char *single = arena_alloc(a, cell.len + 16);
    uint32_t len = 0;
    for (uint32_t at = 0; at < cell.len;) {
        const char *quote = memchr(cell.data + at, dialect->quote, cell.len - at);
        uint32_t run = quote ? (uint32_t)(quote - cell.data) + 1 - at : cell.len - at;
        memcpy(single + len, cell.data + at, run);
        len += run;
        at += run + 1;
    }
    return (Cell){single, len, CELL_QUOTED};
}
