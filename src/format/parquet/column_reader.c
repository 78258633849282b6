#include "format/parquet/column_reader.h"

#include "format/parquet/page_read.h"
#include "format/text/utf8.h"

#include <stdatomic.h>

enum { USUAL_HEADER = 256, LARGEST_PAGE = 256 << 20, NULL_PLACE = PIECE_ROWS };

struct ColumnReader {
    const Type *type;
    size_t width; /* of a value in a batch */
    ReaderScratch *scratch;
    /* The chunk. */
    File *file;
    StoredChunk chunk;
    bool is_optional;
    int64_t next_page; /* its offset */
    Coded coded;       /* `serial` is 0 until the chunk's dictionary has been read */
    Buf stored, plain, dictionary_stored, dictionary_plain, entries;
    /* The page, which has the rows from `row` up to `end_row` left. */
    int64_t row, end_row;
    enum { FROM_PLAIN, FROM_DICTIONARY, FROM_DELTAS } form;
    Runs definitions, indexes;
    Deltas deltas;
    Bytes values;
    /* The column being made. Its first `flat` rows are in `items`, and the rest in `ids`. */
    size_t rows, flat;
    size_t owned; /* the rows whose long texts have been copied to `texts` */
    Arena *texts;
    bool has_nulls;
    uint64_t valid[PIECE_ROWS / 64];
    uint32_t ids[PIECE_ROWS];
    char *items;
};

static void drop_texts(void *subject) {
    ColumnReader *r = subject;
    arena_free(r->texts);
    r->texts = NULL;
}

ColumnReader *column_reader_new(Arena *a, const Type *type, ReaderScratch *scratch) {
    ColumnReader *r = NEW(a, ColumnReader);
    r->type = type;
    r->width = column_width(type);
    r->scratch = scratch;
    r->stored = r->plain = r->dictionary_stored = r->dictionary_plain = r->entries = (Buf){a};
    r->items = arena_alloc(a, PIECE_ROWS * r->width);
    arena_defer(a, drop_texts, r);
    return r;
}

static bool has_texts(const ColumnReader *r) { return r->width == sizeof(Text); }

static void flatten(ColumnReader *r) {
    items_look_up(r->items, r->entries.data, r->width, r->ids,
                  (Pick){NULL, r->flat, r->rows - r->flat});
    r->flat = r->rows;
}

/* Before the page or the dictionary that the rows so far depend on is replaced. */
static void detach_rows(ColumnReader *r) {
    flatten(r);
    for (; has_texts(r) && r->owned < r->rows; r->owned++) {
        Text *text = (Text *)(void *)r->items + r->owned;
        if (!(r->valid[r->owned / 64] >> r->owned % 64 & 1) || text->small.len <= TEXT_INLINE)
            continue;
        if (!r->texts) r->texts = arena_new();
        text->large.data = arena_copy(r->texts, text->large.data, text->large.len);
    }
}

static void rewind_chunk(ColumnReader *r) {
    detach_rows(r);
    r->next_page = r->chunk.start;
    r->row = r->end_row = 0;
    r->coded.serial = 0;
}

void column_reader_move(ColumnReader *r, File *file, const FileColumn *column, size_t group) {
    r->file = file;
    r->chunk = column->chunks[group];
    r->is_optional = column->is_optional;
    rewind_chunk(r);
}

static bool is_ascii(Bytes text) {
    uint64_t any = 0;
    size_t i = 0;
    for (; i + sizeof any <= text.len; i += sizeof any) any |= load64(text.data + i);
    for (; i < text.len; i++) any |= (uint8_t)text.data[i];
    return !(any & UINT64_C(0x8080808080808080));
}

static bool read_plain(const ColumnReader *r, Bytes *from, size_t count, void *out) {
    Bytes value;
    if (!has_texts(r)) {
        TRY(take_bytes(from, count * r->width, &value));
        memcpy(out, value.data, value.len);
        return true;
    }
    for (Text *text = out; count--; text++) {
        TRY(take_runs(from, &value));
        TRY(r->type->kind == TYPE_BLOB || is_ascii(value) || utf8_valid_len(value) == value.len);
        *text = text_make(value.data, (uint32_t)value.len);
    }
    return true;
}

/* The next `size` bytes of the chunk, without moving on. */
static bool fetch(const ColumnReader *r, int64_t size, Buf *into, Bytes *out) {
    TRY(size <= r->chunk.end - r->next_page && size <= LARGEST_PAGE);
    char *bytes = buf_reserve(into, (size_t)size + UNPACK_OVERRUN);
    memset(bytes + size, 0, UNPACK_OVERRUN);
    Err ignored;
    *out = (Bytes){bytes};
    return file_read(r->file, r->next_page, bytes, (size_t)size, &out->len, &ignored) &&
           out->len == (size_t)size;
}

static bool read_header(ColumnReader *r, PageHeader *out) {
    int64_t left = r->chunk.end - r->next_page;
    for (int64_t size = USUAL_HEADER;; size *= 16) {
        Bytes rest;
        TRY(fetch(r, MIN(size, left), &r->stored, &rest));
        if (page_header_read(&rest, out)) {
            r->next_page += rest.data - r->stored.data;
            return out->plain_size <= LARGEST_PAGE;
        }
        TRY(size < left);
    }
}

static bool open_page(const ColumnReader *r, const PageHeader *header, Buf *stored, Buf *plain,
                      Page *out) {
    Bytes body;
    return fetch(r, header->stored_size, stored, &body) &&
           page_open(header, body, r->chunk.codec, false, r->is_optional, plain, out);
}

static bool read_dictionary(ColumnReader *r, const PageHeader *header) {
    static _Atomic uint64_t serials;
    Page page;
    size_t count = (size_t)header->values;
    TRY(!r->coded.serial &&
        open_page(r, header, &r->dictionary_stored, &r->dictionary_plain, &page) &&
        count <= page.values.len / sizeof(uint32_t));
    /* An empty one gets a value for nulls to point at. */
    void *entries = memset(buf_reserve(&r->entries, (count + 1) * r->width), 0, r->width);
    r->coded = (Coded){{r->type, entries}, count, ++serials, r->ids};
    return read_plain(r, &page.values, count, entries);
}

static Runs runs_of(Bytes bytes, unsigned width) {
    return (Runs){{bytes.data, bytes.data + bytes.len}, width};
}

static bool start_page(ColumnReader *r, const PageHeader *header) {
    Page page;
    TRY(open_page(r, header, &r->stored, &r->plain, &page));
    r->definitions = runs_of(page.definitions, 1);
    r->values = page.values;
    r->form = FROM_PLAIN;
    if (header->encoding == AS_PLAIN || !page.values.len) return true;
    if (header->encoding == AS_DELTAS) {
        r->form = FROM_DELTAS;
        return !has_texts(r) && r->type->kind != TYPE_FLOAT && r->type->kind != TYPE_DOUBLE &&
               deltas_open(page.values, &r->deltas);
    }
    r->form = FROM_DICTIONARY;
    r->indexes =
        runs_of((Bytes){page.values.data + 1, page.values.len - 1}, (uint8_t)*page.values.data);
    return (header->encoding == AS_RLE_DICTIONARY || header->encoding == AS_PLAIN_DICTIONARY) &&
           r->coded.serial && r->indexes.width <= 32;
}

VECTORISED static uint32_t greatest(const uint32_t *numbers, size_t count) {
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) most = MAX(most, numbers[i]);
    return most;
}

/* The page's next values: indexes if it has a dictionary's, and otherwise as a batch holds them. */
static bool read_values(ColumnReader *r, size_t count, void *out) {
    if (!count) return true;
    if (r->form == FROM_PLAIN) return read_plain(r, &r->values, count, out);
    if (r->form == FROM_DICTIONARY)
        return runs_read(&r->indexes, out, count) && greatest(out, count) < r->coded.count;
    if (r->width == sizeof(uint64_t)) return deltas_read(&r->deltas, out, count);
    uint64_t *wide = r->scratch->wide;
    TRY(deltas_read(&r->deltas, wide, count));
    for (size_t i = 0; i < count; i++)
        store32((char *)out + i * sizeof(uint32_t), (uint32_t)wide[i]);
    return true;
}

/* Gives each row the place of its value among the rows that have one, or else NULL_PLACE. Returns
 * how many have one. */
VECTORISED static size_t find_places(const uint32_t *levels, size_t count,
                                     uint32_t *restrict places) {
    uint32_t place = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        places[i] = place;
        place += levels[i];
    }
    for (size_t i = 0; i < count; i++) places[i] = levels[i] ? places[i] : NULL_PLACE;
    return place;
}

/* Of the page's next `count` rows. If some are null, `places` is filled. */
static bool read_levels(ColumnReader *r, size_t count, uint32_t *places, size_t *present) {
    uint32_t *levels = r->scratch->levels;
    r->row += (int64_t)count;
    *present = count;
    if (!r->is_optional || runs_pass(&r->definitions, 1, count)) return true;
    TRY(runs_read(&r->definitions, levels, count) && greatest(levels, count) <= 1);
    *present = find_places(levels, count, places);
    return true;
}

static bool seek(ColumnReader *r, int64_t row) {
    if (row < r->row) rewind_chunk(r);
    while (row >= r->end_row) {
        PageHeader header;
        if (r->flat) detach_rows(r);
        TRY(read_header(r, &header));
        if (header.kind == DICTIONARY_PAGE) {
            TRY(read_dictionary(r, &header));
        } else {
            r->row = r->end_row;
            r->end_row += header.values;
            TRY(row >= r->end_row || start_page(r, &header));
        }
        r->next_page += header.stored_size;
    }
    for (size_t present; r->row < row;)
        TRY(read_levels(r, (size_t)MIN(row - r->row, PIECE_ROWS), r->scratch->places, &present) &&
            read_values(r, present, &r->scratch->dense));
    return true;
}

/* Returns whether there are any. */
VECTORISED static bool mark_nulls(uint64_t *valid, size_t first, const uint32_t *places,
                                  size_t count) {
    uint32_t any = 0;
    for (size_t done = 0, part; done < count; done += part) {
        size_t row = first + done;
        uint32_t nulls = 0;
        part = MIN(count - done, 32 - row % 32);
        for (uint32_t i = 0; i < (uint32_t)part; i++) nulls |= places[done + i] / NULL_PLACE << i;
        valid[row / 64] &= ~((uint64_t)nulls << row % 64);
        any |= nulls;
    }
    return any;
}

/* The rows are on this page, and the first of them is its next. */
static bool add_from_page(ColumnReader *r, Pick pick) {
    ReaderScratch *s = r->scratch;
    uint32_t first = (uint32_t)pick_row(pick, 0);
    size_t span = pick_row(pick, pick.count - 1) - first + 1, present;
    bool is_coded = r->form == FROM_DICTIONARY;
    if (!is_coded) flatten(r);
    size_t width = is_coded ? sizeof *r->ids : r->width;
    char *out = (is_coded ? (char *)r->ids : r->items) + r->rows * width;
    char *dense = (char *)&s->dense;
    Pick all = {NULL, 0, pick.count};
    TRY(read_levels(r, span, s->places + first, &present));
    if (present < span) {
        const uint32_t *places = s->places + first;
        if (pick.count < span) {
            items_look_up(s->levels, s->places, sizeof *places, pick.rows, all);
            places = s->levels;
        }
        TRY(read_values(r, present, dense));
        memset(dense + NULL_PLACE * width, 0, width);
        items_look_up(out, dense, width, places, all);
        r->has_nulls |= mark_nulls(r->valid, r->rows, places, pick.count);
    } else if (pick.count < span) {
        TRY(read_values(r, span, dense + first * width));
        items_look_up(out, dense, width, pick.rows, all);
    } else {
        TRY(read_values(r, span, out));
    }
    r->rows += pick.count;
    if (!is_coded) r->flat = r->rows;
    return true;
}

static size_t count_below(Pick pick, int64_t end) {
    size_t count = 0;
    if ((int64_t)pick_row(pick, pick.count - 1) < end) return pick.count;
    while ((int64_t)pick_row(pick, count) < end) count++;
    return count;
}

bool column_reader_add(ColumnReader *r, int64_t base, Pick pick) {
    if (!r->rows) {
        drop_texts(r);
        memset(r->valid, 0xff, sizeof r->valid);
    }
    for (size_t done = 0; done < pick.count;) {
        Pick part = pick_part(pick, done, PIECE_ROWS);
        TRY(seek(r, base + (int64_t)pick_row(part, 0)));
        part.count = count_below(part, r->end_row - base);
        TRY(add_from_page(r, part));
        done += part.count;
    }
    return true;
}

Column column_reader_take(ColumnReader *r) {
    Column column = {r->type, .valid = r->has_nulls ? r->valid : NULL};
    if (r->flat || !r->coded.count) {
        flatten(r);
        column.values = r->items;
    } else {
        column.children = &r->coded.dictionary;
    }
    r->rows = r->flat = r->owned = 0;
    r->has_nulls = false;
    return column;
}
