/* The schema is a Message of Arrow's Message.fbs and Schema.fbs, as a flatbuffer. */
#include "source/files/arrow_marks.h"

#include "base/json.h"
#include "format/text/bounds.h"

/* The places of the fields that are read, in their tables. */
enum { MESSAGE_HEADER = 2, SCHEMA_FIELDS = 1, DURATION_UNIT = 0, PAIR_KEY = 0, PAIR_VALUE = 1 };
enum { FIELD_TYPE_KIND = 2, FIELD_TYPE = 3, FIELD_CHILDREN = 5, FIELD_METADATA = 6 };
enum { KIND_DURATION = 18 };

/* Places are offsets into `bytes`, and 0 is none. What lies outside reads as 0. */
typedef struct {
    Arena *arena;
    Bytes bytes;
    size_t visits_left; /* since offsets can be shared, a small buffer can hold a huge tree */
} Flat;

static Bytes from_base64(Arena *a, Bytes text) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Buf out = {.arena = a};
    uint32_t bits = 0;
    const char *digit;
    for (size_t i = 0; i < text.len && text.data[i] && (digit = strchr(digits, text.data[i]));
         i++) {
        bits = bits << 6 | (uint32_t)(digit - digits);
        if (i % 4) buf_char(&out, (char)(bits >> (6 - i % 4 * 2)));
    }
    return buf_bytes(&out);
}

static uint32_t number_at(const Flat *f, size_t at, size_t size) {
    uint32_t number = 0;
    if (at < f->bytes.len && size <= f->bytes.len - at) memcpy(&number, f->bytes.data + at, size);
    return number;
}

static size_t follow(const Flat *f, size_t at) { return at ? at + number_at(f, at, 4) : 0; }

static size_t member(const Flat *f, size_t table, size_t place) {
    size_t index = table - (size_t)(int32_t)number_at(f, table, 4), entry = 4 + 2 * place;
    size_t offset = table && entry < number_at(f, index, 2) ? number_at(f, index + entry, 2) : 0;
    return offset ? table + offset : 0;
}

/* Of a vector of tables. */
static size_t count_of(const Flat *f, size_t vector) {
    return vector ? MIN(number_at(f, vector, 4), f->bytes.len / 4) : 0;
}

static size_t item_of(const Flat *f, size_t vector, size_t i) {
    return follow(f, vector + 4 + 4 * i);
}

static const char *text_of(const Flat *f, size_t table, size_t place) {
    enum { LONGEST = 200 };
    size_t at = follow(f, member(f, table, place)), len = number_at(f, at, 4);
    bool is_whole = at && len <= LONGEST && at + 4 + len <= f->bytes.len;
    return is_whole ? str_slice(f->arena, f->bytes.data + at + 4, len) : "";
}

static bool may_visit(Flat *f) { return f->visits_left && f->visits_left--; }

static const char *period_frequency(Flat *f, size_t field) {
    size_t pairs = follow(f, member(f, field, FIELD_METADATA));
    const char *name = NULL, *details = "";
    for (size_t i = 0; i < count_of(f, pairs) && may_visit(f); i++) {
        size_t pair = item_of(f, pairs, i);
        const char *key = text_of(f, pair, PAIR_KEY);
        if (str_eq(key, "ARROW:extension:name")) name = text_of(f, pair, PAIR_VALUE);
        if (str_eq(key, "ARROW:extension:metadata")) details = text_of(f, pair, PAIR_VALUE);
    }
    if (!str_eq(name, "pandas.period")) return NULL;
    const char *frequency =
        json_get_text(json_keep(f->arena, json_loads(details, 0, NULL)), "freq");
    return frequency ? frequency : "";
}

static ArrowMark mark_of(Flat *f, size_t field, int depth) {
    size_t kind = member(f, field, FIELD_TYPE_KIND);
    if (kind && number_at(f, kind, 1) == KIND_DURATION) {
        size_t unit = member(f, follow(f, member(f, field, FIELD_TYPE)), DURATION_UNIT);
        return (ArrowMark){"durations", .digits = 3 * (int)(unit ? number_at(f, unit, 2) % 4 : 1)};
    }
    const char *frequency = period_frequency(f, field);
    if (frequency) return (ArrowMark){"periods", .frequency = frequency};
    size_t children = follow(f, member(f, field, FIELD_CHILDREN));
    for (size_t i = 0; depth < MOST_DEPTH && i < count_of(f, children) && may_visit(f); i++) {
        const char *what = mark_of(f, item_of(f, children, i), depth + 1).what;
        if (what) return (ArrowMark){what, .is_nested = true};
    }
    return (ArrowMark){0};
}

ArrowMarks arrow_marks(Arena *a, Bytes base64) {
    Flat f = {a, from_base64(a, base64), base64.len};
    /* The message follows its length, which since Arrow 0.15 follows four bytes of ones. */
    size_t message = follow(&f, number_at(&f, 0, 4) == UINT32_MAX ? 8 : 4);
    size_t schema = follow(&f, member(&f, message, MESSAGE_HEADER));
    size_t fields = follow(&f, member(&f, schema, SCHEMA_FIELDS));
    ArrowMarks marks = {0};
    while (marks.len < count_of(&f, fields)) {
        ArrowMark mark = mark_of(&f, item_of(&f, fields, marks.len), 0);
        PUSH(a, &marks, mark);
    }
    return marks;
}

/* As an interval is written: 36:00:01.5. */
static Sql duration_text(Arena *a, int digits, Sql count) {
    int64_t per_second = 1;
    for (int i = 0; i < digits; i++) per_second *= 10;
    Sql seconds = sql_fmt(a, "(abs(%S) // %D)", count, per_second);
    return sql_fmt(
        a,
        "if(%S < 0, '-', '') || printf('%%02d:%%02d:%%02d', %S // 3600, %S // 60 %% 60, "
        "%S %% 60) || rtrim(rtrim('.' || substr(CAST(%D + abs(%S) %% %D AS VARCHAR), 2), "
        "'0'), '.')",
        count, seconds, seconds, seconds, per_second, count, per_second);
}

/* Periods count from 1970, and are written as pandas shows them: 2024, 2024Q1, 2024-01. */
Sql arrow_marked_value(Arena *a, const ArrowMark *mark, Sql count, const Type **type) {
    *type = type_of(TYPE_TEXT);
    if (mark->is_nested) return (Sql){0};
    if (!mark->frequency) return duration_text(a, mark->digits, count);
    const char *unit = str_slice(a, mark->frequency, strcspn(mark->frequency, "-"));
    if (str_eq(unit, "Y") || str_eq(unit, "A"))
        return sql_fmt(a, "CAST(1970 + %S AS VARCHAR)", count);
    if (str_eq(unit, "Q"))
        return sql_fmt(a, "printf('%%dQ%%d', (7880 + %S) // 4, (7880 + %S) %% 4 + 1)", count,
                       count);
    if (str_eq(unit, "M"))
        return sql_fmt(a, "printf('%%04d-%%02d', (23640 + %S) // 12, (23640 + %S) %% 12 + 1)",
                       count, count);
    *type = type_of(TYPE_DATE);
    return str_eq(unit, "D") ? sql_fmt(a, "DATE '1970-01-01' + CAST(%S AS INTEGER)", count)
                             : (Sql){0};
}

ArrowMarks arrow_marks_copy(Arena *a, ArrowMarks marks) {
    ArrowMarks copy = {0};
    EACH (mark, marks) {
        PUSH(a, &copy, *mark);
        copy.items[copy.len - 1].frequency = str_copy(a, mark->frequency);
    }
    return copy;
}
