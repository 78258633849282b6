#include "format/text/encode.h"

#include "base/map.h"
#include "format/parquet/bits.h"
#include "types/value.h"

#include <stdio.h>

typedef char Lanes __attribute__((vector_size(16)));

/* The other usual separators too, so that a reader cannot take one for the file's own. */
static inline bool has_special(const char *at, char sep) {
    Lanes c;
    memcpy(&c, at, sizeof c);
    Lanes found = (Lanes)((c == '"') | (c == '\n') | (c == '\r') | (c == ',') | (c == ';') |
                          (c == '\t') | (c == '|') | (c == sep));
    return load64(&found) | load64((const char *)&found + sizeof(uint64_t));
}

static bool needs_quotes(Bytes text, char sep) {
    enum { STEP = sizeof(Lanes) };
    if (!text.len || text.data[0] == ' ' || text.data[text.len - 1] == ' ') return true;
    if (text.len == 2 && text.data[0] == '\\' && text.data[1] == 'N') return true; /* not a null */
    char padded[STEP] = {0};
    if (text.len < STEP) return has_special(memcpy(padded, text.data, text.len), sep);
    for (size_t at = 0; at + STEP < text.len; at += STEP)
        if (has_special(text.data + at, sep)) return true;
    return has_special(text.data + text.len - STEP, sep);
}

static void add_field(Buf *out, Bytes text, CsvStyle style) {
    bool formula =
        style.for_spreadsheet && text.len && *text.data && strchr("=+-@\t\r", *text.data);
    if (!formula && !needs_quotes(text, style.sep)) {
        buf_add(out, text.data, text.len);
        return;
    }
    char *start = buf_reserve(out, 2 * text.len + 3), *at = start;
    *at++ = '"';
    if (formula) *at++ = '\'';
    for (const char *from = text.data, *end = from + text.len; from < end;) {
        const char *quote = memchr(from, '"', (size_t)(end - from));
        size_t len = (size_t)((quote ? quote + 1 : end) - from);
        at = (char *)memcpy(at, from, len) + len;
        from += len;
        if (quote) *at++ = '"';
    }
    *at++ = '"';
    out->len += (size_t)(at - start);
}

static void flat_names(Arena *a, const char *prefix, Schema schema, StrList *out) {
    EACH (field, schema) {
        const char *name = prefix ? str_fmt(a, "%s.%s", prefix, field->name) : field->name;
        if (field->type->kind == TYPE_STRUCT)
            flat_names(a, name, field->type->fields, out);
        else
            PUSH(a, out, name);
    }
}

bool csv_encode_header(Buf *out, Schema schema, CsvStyle style, Err *err) {
    StrList names = {0};
    Map seen = {0};
    flat_names(out->arena, NULL, schema, &names);
    EACH (name, names) {
        if (strchr(*name, '.') && map_get(&seen, *name))
            return fail(err, ERR_INPUT, "two columns would both be named \"%s\"", *name);
        map_put(out->arena, &seen, *name, *name);
        if (name != names.items) buf_char(out, style.sep);
        add_field(out, bytes_of(*name), style);
    }
    buf_char(out, '\n');
    return true;
}

static void add_cells(Buf *out, Buf *cell, const Column *c, size_t row, bool present,
                      CsvStyle style) {
    TypeKind kind = c->type->kind;
    present = present && column_has(c, row);
    if (kind == TYPE_STRUCT) {
        for (size_t i = 0; i < c->type->fields.len; i++) {
            if (i) buf_char(out, style.sep);
            add_cells(out, cell, &c->children[i], row, present, style);
        }
    } else if (present && kind == TYPE_TEXT) {
        add_field(out, text_bytes((const Text *)c->values + row), style);
    } else if (present && kind < TYPE_TEXT) {
        value_text(out, c, row);
    } else if (present) {
        cell->len = 0;
        value_text(cell, c, row);
        add_field(out, buf_bytes(cell), style);
    }
}

/* Rows are made a tile at a time. First each column spells its values into a text of its own, in a
 * loop that suits its type. Then each row is put together from those texts by copying. */
enum { TILE_ROWS = 64, SHORT_COPY = 32 };
/* Most columns repeat a few values, so each remembers where it has spelt them. When it has spelt as
 * many as it has memos it starts afresh, and if few came again, it does without for a while. */
enum { MOST_MEMOS = 1 << 17, MOST_MEMOS_OF_COLUMN = 1 << 12, TILES_WITHOUT_MEMOS = 2048 };

/* A value and what goes before it, in its column's text. */
typedef struct {
    size_t start, len;
} Spelt;

typedef struct {
    uint64_t bits[2];
    uint32_t start, len; /* 0 while unused */
} Memo;

typedef struct {
    Bytes lead;   /* what goes before each value */
    size_t width; /* of a value; 0 if that is not all there is to it */
    Buf text;     /* starts with a null */
    size_t null_len;
    Memo *memos;
    size_t asked, missed; /* since the memos were cleared */
    size_t tiles_to_wait; /* before they are used again */
} Place;

struct RowEncoder {
    CsvStyle style;
    LIST(Place) places;
    size_t memo_count; /* of each column; a power of two */
    Spelt *tile;       /* row after row */
    const char **texts;
    char row_end[4];
    Buf cell;
};

static Bytes lead_of(Arena *a, const Field *field, bool is_first, CsvStyle style) {
    Buf lead = {.arena = a};
    if (!style.sep) {
        buf_char(&lead, is_first ? '{' : ',');
        json_quote(&lead, bytes_of(field->name));
        buf_char(&lead, ':');
    } else if (!is_first) {
        buf_char(&lead, style.sep);
    }
    memset(buf_reserve(&lead, SHORT_COPY), 0, SHORT_COPY);
    return buf_bytes(&lead);
}

RowEncoder *row_encoder_new(Arena *a, Schema schema, CsvStyle style) {
    RowEncoder *e = NEW(a, RowEncoder);
    *e = (RowEncoder){style, .memo_count = MOST_MEMOS_OF_COLUMN,
                      .tile = NEW_ARRAY(a, Spelt, TILE_ROWS * schema.len),
                      .texts = NEW_ARRAY(a, const char *, schema.len), .cell.arena = a};
    snprintf(e->row_end, sizeof e->row_end, "%s\n", style.sep ? "" : schema.len ? "}" : "{}");
    while (e->memo_count > 1 && e->memo_count * schema.len > MOST_MEMOS) e->memo_count /= 2;
    EACH (field, schema) {
        Place place = {lead_of(a, field, !e->places.len, style), .text.arena = a};
        buf_add(&place.text, place.lead.data, place.lead.len);
        if (!style.sep) buf_str(&place.text, "null");
        place.null_len = place.text.len;
        if (!type_is_nested(field->type)) place.width = column_width(field->type);
        PUSH(a, &e->places, place);
    }
    return e;
}

/* Reads and writes up to SHORT_COPY bytes too many. Returns the end. */
INLINED char *copy_roughly(char *to, const char *from, size_t len) {
    memcpy(to, from, SHORT_COPY);
    if (len > SHORT_COPY) {
        memcpy(to + SHORT_COPY, from + SHORT_COPY, SHORT_COPY);
        if (len > 2 * SHORT_COPY) memcpy(to, from, len);
    }
    return to + len;
}

static Spelt spell(RowEncoder *e, Place *place, const Column *c, size_t row) {
    Buf *out = &place->text;
    size_t start = out->len;
    copy_roughly(buf_reserve(out, place->lead.len + SHORT_COPY), place->lead.data, place->lead.len);
    out->len += place->lead.len;
    if (e->style.sep)
        add_cells(out, &e->cell, c, row, true, e->style);
    else
        value_json(out, c, row);
    return (Spelt){start, out->len - start};
}

/* One column's part of a tile. */
typedef struct {
    const Column *column;
    size_t first;  /* a multiple of TILE_ROWS */
    uint64_t rows; /* a bit for each that is to be spelt */
    Spelt *out;
} Strip;

/* Compiled once for each `width`. */
INLINED void recall_strip(RowEncoder *e, Place *place, Strip strip, size_t width) {
    const char *values = (const char *)strip.column->values + strip.first * width;
    const size_t stride = e->places.len, mask = e->memo_count - 1;
    const bool is_text = width == sizeof(Text) && strip.column->type->kind != TYPE_DECIMAL;
    Memo *memos = place->memos;
    for (uint64_t left = strip.rows; left; left &= left - 1) {
        size_t i = (size_t)__builtin_ctzll(left);
        uint64_t bits[2] = {0};
        memcpy(bits, values + i * width, width);
        Memo *memo = &memos[mix(bits[0] + mix(bits[1])) >> 48 & mask];
        if (memo->bits[0] == bits[0] && (width <= sizeof *bits || memo->bits[1] == bits[1]) &&
            memo->len) {
            strip.out[i * stride] = (Spelt){memo->start, memo->len};
            continue;
        }
        Spelt spelt = strip.out[i * stride] = spell(e, place, strip.column, strip.first + i);
        place->missed++;
        /* A long text is only a pointer to memory that will hold other texts later. */
        if ((!is_text || (uint32_t)bits[0] <= TEXT_INLINE) && place->text.len <= UINT32_MAX)
            *memo = (Memo){{bits[0], bits[1]}, (uint32_t)spelt.start, (uint32_t)spelt.len};
    }
    place->asked += (size_t)__builtin_popcountll(strip.rows);
}

/* Whether the next tile is to use memos. Drops the text that none of them needs. */
static bool ready_memos(const RowEncoder *e, Place *place) {
    enum { TEXT_PER_MEMO = 64 };
    if (!place->width || place->tiles_to_wait) {
        place->tiles_to_wait -= place->tiles_to_wait > 0;
        place->text.len = place->null_len;
        return false;
    }
    if (!place->memos) place->memos = NEW_ARRAY(e->cell.arena, Memo, e->memo_count);
    if (place->missed < 2 * e->memo_count && place->text.len < TEXT_PER_MEMO * e->memo_count)
        return true;
    if (place->missed > place->asked / 2) place->tiles_to_wait = TILES_WITHOUT_MEMOS;
    memset(place->memos, 0, e->memo_count * sizeof(Memo));
    place->text.len = place->null_len;
    place->asked = place->missed = 0;
    return !place->tiles_to_wait;
}

INLINED void spell_strip(RowEncoder *e, Place *place, Strip strip) {
    const uint64_t *valid = strip.column->valid;
    uint64_t nulls = valid && place->width ? strip.rows & ~valid[strip.first / TILE_ROWS] : 0;
    strip.rows &= ~nulls;
    for (; nulls; nulls &= nulls - 1)
        strip.out[(size_t)__builtin_ctzll(nulls) * e->places.len] = (Spelt){0, place->null_len};
    switch (ready_memos(e, place) ? place->width : 0) {
    case 1: recall_strip(e, place, strip, 1); break;
    case 2: recall_strip(e, place, strip, 2); break;
    case 4: recall_strip(e, place, strip, 4); break;
    case 8: recall_strip(e, place, strip, 8); break;
    case 16: recall_strip(e, place, strip, 16); break;
    default:
        for (uint64_t left = strip.rows; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            strip.out[i * e->places.len] = spell(e, place, strip.column, strip.first + i);
        }
    }
}

/* The rows lie within one tile. */
VECTORISED static void add_tile(RowEncoder *e, Buf *out, const Batch *batch, size_t first,
                                size_t count) {
    const size_t width = e->places.len, skipped = first % TILE_ROWS;
    const char **texts = e->texts;
    for (size_t i = 0; i < width; i++) {
        Place *place = &e->places.items[i];
        spell_strip(e, place,
                    (Strip){&batch->columns[i], first - skipped,
                            UINT64_MAX >> (TILE_ROWS - count) << skipped, e->tile + i});
        buf_reserve(&place->text, SHORT_COPY);
        texts[i] = place->text.data;
    }
    const Spelt *spelt = e->tile + skipped * width;
    size_t end_len = strlen(e->row_end), size = count * end_len;
    for (size_t i = 0; i < count * width; i++) size += spelt[i].len;
    char *at = buf_reserve(out, size + SHORT_COPY);
    for (; count; count--, spelt += width) {
        for (size_t i = 0; i < width; i++)
            at = copy_roughly(at, texts[i] + spelt[i].start, spelt[i].len);
        at = (char *)memcpy(at, e->row_end, sizeof e->row_end) + end_len;
    }
    out->len += size;
}

void row_encoder_add(RowEncoder *e, Buf *out, const Batch *batch, size_t first, size_t count) {
    for (size_t end = first + count; first < end; first += count) {
        count = MIN(end - first, TILE_ROWS - first % TILE_ROWS);
        add_tile(e, out, batch, first, count);
    }
}
