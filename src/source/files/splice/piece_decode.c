/* A piece's pages, in the encodings and codecs that writers use by default. Each function returns
 * false for anything else, and for damage; DuckDB then reads the pages as they are. */
#include "source/files/splice/piece.h"

typedef struct {
    Arena *arena;
    size_t room; /* the bytes that may yet be made */
    const PieceLeaf *leaf;
    int codec;
    PlainValues *out;
    LIST(Bytes) dictionary;
    Buf dictionary_page, data_page, numbers;
} Decoder;

static bool spend(Decoder *d, size_t bytes) {
    TRY(bytes <= d->room);
    d->room -= bytes;
    return true;
}

/* `count` numbers from the hybrid of runs and packed bits. They last until the next call. */
static const uint32_t *read_runs(Decoder *d, Bytes from, int bits, size_t count) {
    if (bits > 32) return NULL;
    uint32_t *numbers = (uint32_t *)(void *)buf_reserve(&d->numbers, count * sizeof *numbers + 1);
    Runs runs = {{from.data, from.data + from.len}, (unsigned)bits};
    return runs_read(&runs, numbers, count) ? numbers : NULL;
}

/* Adds a byte for each, and counts in `*highest` those that equal `most`. */
static bool add_small(Decoder *d, Bytes from, int most, size_t count, Buf *into, size_t *highest) {
    const uint32_t *numbers = read_runs(d, from, bits_for((unsigned)most), count);
    TRY(numbers && spend(d, count));
    char *bytes = buf_reserve(into, count);
    into->len += count;
    *highest = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(numbers[i] <= (uint32_t)most);
        bytes[i] = (char)numbers[i];
        *highest += numbers[i] == (uint32_t)most;
    }
    return true;
}

/* 0 if the values differ in length. */
static size_t width_of(const PieceLeaf *leaf) {
    static const size_t widths[P_FIXED] = {
        [P_INT32] = 4, [P_INT64] = 8, [P_INT96] = 12, [P_FLOAT] = 4, [P_DOUBLE] = 8};
    return leaf->type == P_FIXED ? (size_t)leaf->length : widths[leaf->type];
}

static bool take_value(const Decoder *d, Bytes *from, Bytes *out) {
    return d->leaf->type == P_BYTE_ARRAY ? take_counted(from, out)
                                         : take_bytes(from, width_of(d->leaf), out);
}

static bool add_plain(Decoder *d, Bytes from, size_t count) {
    Buf *values = &d->out->values;
    if (d->leaf->type == P_BOOLEAN) {
        TRY((count + 7) / 8 <= from.len && spend(d, count));
        for (size_t i = 0; i < count; i++) buf_char(values, (char)(from.data[i / 8] >> i % 8 & 1));
        return true;
    }
    Bytes rest = from, value;
    for (size_t i = 0; i < count; i++) TRY(take_value(d, &rest, &value));
    TRY(spend(d, from.len - rest.len));
    buf_add(values, from.data, from.len - rest.len);
    return true;
}

static bool add_from_dictionary(Decoder *d, Bytes from, size_t count) {
    Bytes bits;
    TRY(take_bytes(&from, 1, &bits));
    const uint32_t *indexes = read_runs(d, from, (uint8_t)*bits.data, count);
    TRY(indexes);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(indexes[i] < d->dictionary.len);
        size += d->dictionary.items[indexes[i]].len;
    }
    TRY(spend(d, size));
    char *at = buf_reserve(&d->out->values, size);
    d->out->values.len += size;
    for (size_t i = 0; i < count; i++) {
        Bytes value = d->dictionary.items[indexes[i]];
        at = (char *)memcpy(at, value.data, value.len) + value.len;
    }
    return true;
}

static bool add_page(Decoder *d, Bytes repetitions, Bytes definitions, Bytes values,
                     int64_t encoding, size_t count) {
    const PieceLeaf *leaf = d->leaf;
    PlainValues *out = d->out;
    size_t present = count, unused;
    Bytes runs;
    out->count += (int64_t)count;
    if (leaf->most_repetition)
        TRY(add_small(d, repetitions, leaf->most_repetition, count, &out->repetitions, &unused));
    if (leaf->most_definition)
        TRY(add_small(d, definitions, leaf->most_definition, count, &out->definitions, &present));
    if (!present) return true;
    if (encoding == AS_PLAIN) return add_plain(d, values, present);
    if (encoding == AS_RLE && leaf->type == P_BOOLEAN)
        return take_runs(&values, &runs) && add_small(d, runs, 1, present, &out->values, &unused);
    return (encoding == AS_PLAIN_DICTIONARY || encoding == AS_RLE_DICTIONARY) &&
           add_from_dictionary(d, values, present);
}

static bool read_dictionary(Decoder *d, Bytes page, const PageHeader *header) {
    TRY(d->leaf->type != P_BOOLEAN);
    for (int64_t i = 0; i < header->values; i++) {
        Bytes value;
        TRY(take_value(d, &page, &value));
        PUSH(d->arena, &d->dictionary, value);
    }
    return true;
}

static bool read_page(Decoder *d, Bytes *chunk) {
    PageHeader header;
    Bytes body;
    Page page;
    TRY(page_header_read(chunk, &header) && (size_t)header.values <= d->room &&
        (size_t)header.plain_size <= d->room &&
        take_bytes(chunk, (size_t)header.stored_size, &body));
    bool is_dictionary = header.kind == DICTIONARY_PAGE;
    TRY(page_open(&header, body, d->codec, d->leaf->most_repetition, d->leaf->most_definition,
                  is_dictionary ? &d->dictionary_page : &d->data_page, &page));
    if (is_dictionary) return !d->dictionary.len && read_dictionary(d, page.values, &header);
    return add_page(d, page.repetitions, page.definitions, page.values, header.encoding,
                    (size_t)header.values);
}

/* A chunk with more or fewer rows than its group would shift the values of every later file. */
static bool read_chunk(Decoder *d, Bytes pages, int64_t values, int64_t rows) {
    const PlainValues *out = d->out;
    int64_t first = out->count;
    d->dictionary.len = 0;
    while (out->count - first < values) TRY(read_page(d, &pages));
    TRY(out->count - first == values);
    if (!d->leaf->most_repetition) return values == rows;
    TRY(values > 0 && out->repetitions.data);
    for (int64_t i = first; i < out->count; i++) rows -= !out->repetitions.data[i];
    return !rows && !out->repetitions.data[first];
}

PlainValues *piece_decode(Arena *a, const Piece *piece, size_t most_bytes) {
    Decoder d = {a, most_bytes, .dictionary_page.arena = a, .data_page.arena = a,
                 .numbers.arena = a};
    PlainValues *all = NEW_ARRAY(a, PlainValues, piece->leaves.len);
    for (size_t i = 0; i < piece->leaves.len; i++) {
        all[i] = (PlainValues){{a}, {a}, {a}};
        d.leaf = &piece->leaves.items[i];
        d.out = &all[i];
        EACH (group, piece->groups) {
            const ChunkPlace *chunk = &group->chunks[i];
            d.codec = chunk->codec;
            if (!read_chunk(&d, (Bytes){piece->bytes.data + chunk->start, (size_t)chunk->size},
                            chunk->values, group->rows))
                return NULL;
        }
    }
    return all;
}
