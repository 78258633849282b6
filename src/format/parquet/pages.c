#include "format/parquet/pages.h"

#include "format/parquet/bounds.h"
#include "format/parquet/pack.h"
#include "format/parquet/thrift.h"

#include <assert.h>
#include <isa-l/crc.h>
#include <snappy-c.h>

enum {
    PAGE_BYTES = 1 << 17, /* small, since a reader that wants a few rows decodes their whole page */
    PAGE_LEVELS = 1 << 17,
    LARGEST_PAGE = 1800 << 20, /* its size must fit 31 bits even if compression makes it grow */
    SAMPLE_BYTES = 4096,
    SAMPLE_BLOCKS = 8,
    DICTIONARY_PAGE_COST = 16,
    EXTENSION_FIELD = 32767, /* which the format will never use */
};

/* A chunk has one codec, so a page that Snappy cannot shrink, beside a dictionary that it can, is
 * wrapped as one Snappy literal. That costs the writer and the reader only a copy. */
typedef enum { STORE_RAW, STORE_LITERAL, STORE_SNAPPY } Storage;

/* A chunk on its way out. */
typedef struct {
    PageWriter *w;
    Chunk *chunk;
    Buf *out;
    ChunkInfo *info;
    Storage storage;            /* of data pages */
    size_t level, value, plain; /* what has been written: entries, values, and bytes of `plain` */
} Pages;

PageWriter page_writer_new(Arena *a, bool compress, bool keep_narrowable) {
    return (PageWriter){compress, keep_narrowable, {a}, {a}, {a}, {a}, {a}};
}

static unsigned index_width(size_t entries) { return MAX(1, bit_width(entries - 1)); }

/* From evenly spaced blocks. */
static size_t estimate_deltas(PageWriter *w, const Chunk *c) {
    int64_t block[DELTA_BLOCK + 1];
    size_t length = MIN(c->values, COUNT(block)),
           blocks = MIN(c->values / (4 * COUNT(block)) + 1, SAMPLE_BLOCKS);
    assert(length && blocks);
    w->page.len = 0;
    for (size_t b = 0; b < blocks; b++) {
        for (size_t i = 0, at = c->values / blocks * b; i < length; i++, at++)
            block[i] = c->plain.len
                           ? ITEMS(int64_t, c->plain)[at]
                           : ITEMS(int64_t, c->dictionary.values)[ITEMS(uint16_t, c->ids)[at]];
        pack_deltas(&w->page, block, length);
    }
    return w->page.len * c->values / blocks / length;
}

/* Beside another encoding, which takes `other` bytes. */
static bool dictionary_pays(const Chunk *c, const ChunkInfo *info, size_t entries, size_t other) {
    size_t entry_size = c->leaf->width + (info->narrowable ? sizeof(int32_t) : 0);
    size_t coded =
        DICTIONARY_PAGE_COST + entries * entry_size + c->values * index_width(entries) / 8;
    bool few = entries <= 256 && entries * 64 <= c->values;
    bool needed = info->narrowable && info->other_encoding == ENCODING_PLAIN;
    return c->leaf->width && (coded <= other || few || needed);
}

/* Leaves a dictionary only if it pays, and sets the encoding for values that are not in one. */
static void choose_for_numbers(PageWriter *w, Chunk *c, ChunkInfo *info) {
    const Leaf *leaf = c->leaf;
    size_t other = c->values * leaf->width;
    int span_bits = leaf->physical == PHYSICAL_INT32 || info->narrowable ? 31 : DELTA_SPAN_BITS;
    if (leaf_is_integer(leaf) &&
        !((info->bounds.max.integer - info->bounds.min.integer) >> span_bits)) {
        /* Deltas are slower to read than the others, and leave nothing for Snappy to find. */
        size_t deltas = estimate_deltas(w, c) * 9 / 8;
        if (deltas < other || info->narrowable) {
            info->other_encoding = ENCODING_DELTA;
            other = deltas;
        }
    }
    if (c->is_on_trial && dictionary_pays(c, info, chunk_estimate_distinct(c), other))
        chunk_take_dictionary(c);
    if (!c->plain.len && !dictionary_pays(c, info, c->dictionary.count, other))
        chunk_drop_dictionary(c);
}

static void choose_encoding(PageWriter *w, Chunk *c, ChunkInfo *info) {
    const Bounds *b = &info->bounds;
    info->narrowable = w->keep_narrowable && c->leaf->type->kind == TYPE_INT64 &&
                       c->leaf->path.len == 1 &&
                       (!c->values || (b->min.integer >= INT32_MIN && b->max.integer <= INT32_MAX));
    /* Narrowing may need a dictionary, and must not depend on which group came before. */
    if (!w->keep_narrowable && c->dictionary.count * 20 > c->values * 19)
        c->distinct_among = c->values;
    if (c->values && !leaf_is_bytes(c->leaf))
        choose_for_numbers(w, c, info);
    else if (!c->plain.len)
        chunk_drop_dictionary(c);
    if (c->plain.len && info->other_encoding == ENCODING_PLAIN) info->narrowable = false;
}

static void add_numbers(Buf *out, const uint64_t *values, size_t count, size_t width) {
    size_t size = width ? count * width : (count + 7) / 8;
    char *at = buf_reserve(out, size);
    out->len += size;
    if (width == sizeof *values) {
        memcpy(at, values, size);
    } else if (width) {
        for (size_t i = 0; i < count; i++) store32(at + i * width, (uint32_t)values[i]);
    } else {
        memset(at, 0, size);
        for (size_t i = 0; i < count; i++) at[i / 8] = (char)(at[i / 8] | !!values[i] << i % 8);
    }
}

/* Adds `count` values as PLAIN has them, and returns how many bytes of `from` they took. */
static size_t add_plain(Buf *out, const Leaf *leaf, const char *from, size_t count) {
    if (!leaf_is_bytes(leaf)) {
        add_numbers(out, (const uint64_t *)(const void *)from, count, leaf->width);
        return count * sizeof(uint64_t);
    }
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (leaf->width) buf_add(out, from + size + sizeof(uint32_t), leaf->width);
        read_ahead(from + size);
        size += sizeof(uint32_t) + load32(from + size);
    }
    if (!leaf->width) buf_add(out, from, size);
    return size;
}

/* `levels` is NULL if every one is `most`. */
static void add_levels(PageWriter *w, const uint8_t *levels, size_t count, uint8_t most) {
    size_t start = w->page.len;
    buf_add(&w->page, &(uint32_t){0}, sizeof(uint32_t));
    if (levels) {
        uint16_t *restrict wide = ROOM(uint16_t, &w->levels, count);
        for (size_t i = 0; i < count; i++) wide[i] = levels[i];
        pack_hybrid(&w->page, wide, count, bit_width(most));
    } else {
        pack_run(&w->page, most, count, bit_width(most));
    }
    store32(w->page.data + start, (uint32_t)(w->page.len - start - sizeof(uint32_t)));
}

static size_t count_equal(const uint8_t *levels, size_t count, uint8_t level) {
    uint32_t equal = 0;
    for (size_t i = 0; i < count; i++) equal += levels[i] == level;
    return equal;
}

/* The entries of the next page, which ends with a row. */
static size_t page_length(const Pages *p, bool coded) {
    const Chunk *c = p->chunk;
    size_t limit = coded ? c->coded_levels : c->levels;
    size_t pages = coded ? 1 : (c->plain.len - p->plain) / PAGE_BYTES + 1;
    size_t end = p->level + MIN((limit - p->level + pages - 1) / pages, PAGE_LEVELS);
    while (c->repetitions.len && end < limit && c->repetitions.data[end]) end++;
    return end - p->level;
}

/* Leaves the page in `w->page`, and its extent in `p`. */
static void build_page(Pages *p, size_t count, Encoding encoding) {
    const Chunk *c = p->chunk;
    const Leaf *leaf = c->leaf;
    Buf *page = &p->w->page;
    page->len = 0;
    if (leaf->max_repetition)
        add_levels(p->w, ITEMS(uint8_t, c->repetitions) + p->level, count, leaf->max_repetition);
    const uint8_t *defined = c->definitions.len ? ITEMS(uint8_t, c->definitions) + p->level : NULL;
    add_levels(p->w, defined, count, leaf->max_definition);
    size_t values = defined ? count_equal(defined, count, leaf->max_definition) : count;
    if (encoding == ENCODING_DICTIONARY) {
        unsigned width = index_width(c->dictionary.count);
        buf_char(page, (char)width);
        pack_hybrid(page, ITEMS(uint16_t, c->ids) + p->value, values, width);
    } else if (encoding == ENCODING_DELTA) {
        pack_deltas(page, ITEMS(int64_t, c->plain) + p->value, values);
        p->plain += values * sizeof(int64_t);
    } else if (values) {
        p->plain += add_plain(page, leaf, c->plain.data + p->plain, values);
    }
    p->level += count;
    p->value += values;
}

/* The result is valid until the next call. */
static Bytes snappy(PageWriter *w, Bytes raw) {
    size_t size = snappy_max_compressed_length(raw.len);
    w->packed.len = 0;
    char *into = buf_reserve(&w->packed, size);
    snappy_status status = snappy_compress(raw.data, raw.len, into, &size);
    assert(status == SNAPPY_OK);
    return (Bytes){into, size};
}

/* The share of its bytes that Snappy would save, judged from the middle. */
static double saving(PageWriter *w, Bytes raw) {
    if (!raw.len) return 0;
    size_t len = MIN(raw.len, SAMPLE_BYTES);
    Bytes sample = {raw.data + (raw.len - len) / 2, len};
    return 1 - (double)snappy(w, sample).len / (double)len;
}

/* From the dictionary and the first page. Plain values may repeat anywhere, which no sample would
 * show, and Snappy is quick to pass over those that do not. */
static Storage choose_storage(Pages *p) {
    PageWriter *w = p->w;
    if (!w->compress) return STORE_RAW;
    bool has_plain = p->chunk->plain.len && p->info->other_encoding == ENCODING_PLAIN;
    if (has_plain && p->chunk->plain.len > SAMPLE_BYTES) return STORE_SNAPPY;
    if (saving(w, buf_bytes(&w->page)) > 0.2) return STORE_SNAPPY;
    double share = (double)w->dictionary.len / (double)(w->dictionary.len + w->page.len);
    return share > 0.1 && saving(w, buf_bytes(&w->dictionary)) * share > 0.1 ? STORE_LITERAL
                                                                             : STORE_RAW;
}

static Bytes literal_prefix(char *into, size_t len) {
    char *at = put_varint(into, len);
    *at++ = (char)(63 << 2); /* a literal, whose length less one is in the next four bytes */
    store32(at, (uint32_t)len - 1);
    return (Bytes){into, (size_t)(at - into) + sizeof(uint32_t)};
}

static int32_t page_checksum(Bytes prefix, Bytes stored) {
    uint32_t crc = crc32_gzip_refl(0, (const uint8_t *)prefix.data, prefix.len);
    return (int32_t)crc32_gzip_refl(crc, (const uint8_t *)stored.data, stored.len);
}

/* Returns the size that the page has before compression. Its header goes on from where `t` is. */
static int64_t add_page(PageWriter *w, Thrift t, int kind, Encoding encoding, size_t count,
                        Bytes body, Storage storage) {
    Buf *out = t.out;
    char room[VARINT_MAX + 1 + sizeof(uint32_t)];
    Bytes prefix = storage == STORE_LITERAL ? literal_prefix(room, body.len) : (Bytes){room, 0};
    Bytes stored = storage == STORE_SNAPPY ? snappy(w, body) : body;
    size_t start = out->len;
    thrift_i32(&t, 1, kind);
    thrift_i32(&t, 2, (int32_t)body.len);
    thrift_i32(&t, 3, (int32_t)(prefix.len + stored.len));
    if (w->compress) thrift_i32(&t, 4, page_checksum(prefix, stored));
    thrift_begin(&t, kind == PAGE_DATA ? 5 : 7);
    thrift_i32(&t, 1, (int32_t)count);
    thrift_i32(&t, 2, encoding);
    if (kind == PAGE_DATA) {
        thrift_i32(&t, 3, ENCODING_RLE);
        thrift_i32(&t, 4, ENCODING_RLE);
    }
    thrift_end(&t);
    thrift_end(&t);
    size_t header = out->len - start;
    buf_add(out, prefix.data, prefix.len);
    buf_add(out, stored.data, stored.len);
    return (int64_t)(header + body.len);
}

static int64_t add_dictionary_page(const Pages *p, Buf *out, Bytes body) {
    return add_page(p->w, (Thrift){out}, PAGE_DICTIONARY, ENCODING_PLAIN,
                    p->chunk->dictionary.count, body,
                    p->storage == STORE_RAW ? STORE_RAW : STORE_SNAPPY);
}

/* Indexes and deltas are the same for INT32 and INT64. Only the dictionary differs, and it must lie
 * just before the data. So the first data page's header opens with an extension field, which
 * readers skip, that holds the INT32 dictionary page. The footer starts the chunk at one dictionary
 * or the other, and what follows the field is a whole header either way. */
static void add_narrow_dictionary(const Pages *p, Thrift *header) {
    const Dictionary *d = &p->chunk->dictionary;
    ChunkInfo *info = p->info;
    Arena *a = arena_new();
    Buf values = {a}, page = {a};
    add_numbers(&values, ITEMS(uint64_t, d->values), d->count, sizeof(int32_t));
    int64_t raw_size = add_dictionary_page(p, &page, buf_bytes(&values));
    /* As a list of bytes, since Polars skips a binary field only if it is UTF-8. */
    thrift_list(header, EXTENSION_FIELD, THRIFT_I8, page.len);
    buf_add(p->out, page.data, page.len);
    info->narrow_data_start = (int64_t)p->out->len;
    info->narrow_start = info->narrow_data_start - (int64_t)page.len;
    info->raw_size += info->narrow_data_start - info->data_start;
    info->narrow_growth = raw_size - info->raw_size;
    arena_free(a);
}

/* Once the first data page has been built, and before it is added. */
static void start_chunk(Pages *p, Thrift *header) {
    p->storage = choose_storage(p);
    p->info->snappy = p->storage != STORE_RAW;
    if (!p->chunk->ids.len) return;
    p->info->raw_size = add_dictionary_page(p, p->out, buf_bytes(&p->w->dictionary));
    p->info->data_start = (int64_t)p->out->len;
    if (p->info->narrowable) add_narrow_dictionary(p, header);
}

bool pages_write(PageWriter *w, Arena *a, Chunk *c, Buf *out, ChunkInfo *info, Err *err) {
    *info = (ChunkInfo){.levels = (int64_t)c->levels, .bounds = chunk_bounds(a, c)};
    info->start = info->data_start = info->narrow_start = info->narrow_data_start =
        (int64_t)out->len;
    choose_encoding(w, c, info);
    w->dictionary.len = 0;
    if (c->ids.len)
        add_plain(&w->dictionary, c->leaf, c->dictionary.values.data, c->dictionary.count);
    for (Pages p = {w, c, out, info}; p.level < c->levels;) {
        bool first = !p.level, coded = p.level < c->coded_levels;
        Encoding encoding = coded ? ENCODING_DICTIONARY : info->other_encoding;
        size_t count = page_length(&p, coded);
        build_page(&p, count, encoding);
        if (MAX(w->page.len, w->dictionary.len) > LARGEST_PAGE)
            return fail(err, ERR_INPUT, "column \"%s\" has values too large for a Parquet page",
                        c->leaf->name);
        Thrift header = {out};
        if (first) start_chunk(&p, &header);
        info->raw_size +=
            add_page(w, header, PAGE_DATA, encoding, count, buf_bytes(&w->page), p.storage);
        ++*(coded ? &info->coded_pages : &info->other_pages);
    }
    info->end = (int64_t)out->len;
    return true;
}
