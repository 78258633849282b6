#include "source/files/splice/splice.h"

#include "format/parquet/bits.h"
#include "format/parquet/thrift.h"
#include "os/fs.h"
#include "source/files/input.h"

enum { MOST_CHUNKS = 1 << 15, POOL_ROWS = 1 << 16, UTF8 = 0 };

/* Rows that follow each other and have one label. */
typedef struct {
    const char *label;
    int64_t rows;
} Stretch;
typedef LIST(Stretch) Stretches;

struct Splice {
    Arena *arena;
    const char *scratch, *path; /* there is no `path` until something has to be written */
    PieceLeaves leaves;
    Buf schema, groups; /* of the footer */
    size_t group_count;
    int64_t rows, written, input_size;
    /* What is yet to be written. */
    Arena *held;
    Buf unwritten;
    PlainValues *pool; /* one per leaf */
    Stretches pooled;
    int64_t pooled_rows;
    size_t pooled_bytes;
};

static void release_held(void *splice) { arena_free(((Splice *)splice)->held); }

static void hold_nothing(Splice *s) {
    release_held(s);
    Arena *a = s->held = arena_new();
    s->unwritten = (Buf){a};
    s->pooled = (Stretches){0};
    s->pool = NEW_ARRAY(a, PlainValues, s->leaves.len);
    for (size_t i = 0; i < s->leaves.len; i++) s->pool[i] = (PlainValues){{a}, {a}, {a}};
}

Splice *splice_new(Arena *a, const char *scratch, const Piece *first) {
    Splice *s = NEW(a, Splice);
    *s = (Splice){a, scratch, .schema.arena = a, .groups.arena = a};
    EACH (leaf, first->leaves) PUSH(a, &s->leaves, *leaf);
    arena_defer(a, release_held, s);
    hold_nothing(s);
    buf_str(&s->unwritten, "PAR1");

    Thrift t = {&s->schema};
    thrift_i32(&t, FILE_VERSION, 1);
    thrift_list(&t, FILE_SCHEMA, THRIFT_STRUCT, first->element_count + 1);
    thrift_begin(&t, 0);
    thrift_binary(&t, ELEMENT_NAME, bytes_of("schema"));
    thrift_i32(&t, ELEMENT_CHILDREN, first->columns + 1);
    thrift_end(&t);
    buf_add(&s->schema, first->elements.data, first->elements.len);
    thrift_begin(&t, 0);
    thrift_i32(&t, ELEMENT_TYPE, P_BYTE_ARRAY);
    thrift_i32(&t, ELEMENT_REPETITION, REQUIRED);
    thrift_binary(&t, ELEMENT_NAME, bytes_of(SPLICE_LABEL));
    thrift_i32(&t, ELEMENT_CONVERTED, UTF8);
    thrift_end(&t);
    return s;
}

static int64_t position(const Splice *s) { return s->written + (int64_t)s->unwritten.len; }

/* DuckDB goes by the schema and the pages, so the lists of encodings and names stay empty. */
static void list_chunk(Thrift *t, Physical type, ChunkPlace chunk) {
    thrift_begin(t, 0);
    thrift_i64(t, CHUNK_OFFSET, 0);
    thrift_begin(t, CHUNK_META);
    thrift_i32(t, META_TYPE, (int32_t)type);
    thrift_list(t, META_ENCODINGS, THRIFT_I32, 0);
    thrift_list(t, META_PATH, THRIFT_BINARY, 0);
    thrift_i32(t, META_CODEC, chunk.codec);
    thrift_i64(t, META_VALUES, chunk.values);
    thrift_i64(t, META_PLAIN_SIZE, chunk.size);
    thrift_i64(t, META_STORED_SIZE, chunk.size);
    thrift_i64(t, META_DATA_PAGE, chunk.start);
    thrift_end(t);
    thrift_end(t);
}

static void add_page(Splice *s, int kind, int encoding, int64_t values, const Buf *body) {
    Thrift t = {&s->unwritten};
    thrift_i32(&t, PAGE_KIND, kind);
    thrift_i32(&t, PAGE_PLAIN_SIZE, (int32_t)body->len);
    thrift_i32(&t, PAGE_STORED_SIZE, (int32_t)body->len);
    thrift_begin(&t, kind == DATA_PAGE ? PAGE_OF_DATA : PAGE_OF_DICTIONARY);
    thrift_i32(&t, HEADER_VALUES, (int32_t)values);
    thrift_i32(&t, HEADER_ENCODING, encoding);
    if (kind == DATA_PAGE) {
        thrift_i32(&t, HEADER_DEFINITION_ENCODING, AS_RLE);
        thrift_i32(&t, HEADER_REPETITION_ENCODING, AS_RLE);
    }
    thrift_end(&t);
    thrift_end(&t);
    buf_add(&s->unwritten, body->data, body->len);
}

static void add_run(Buf *out, size_t count, uint32_t value, size_t value_bytes) {
    char *at = buf_reserve(out, VARINT_MAX);
    out->len += (size_t)(put_varint(at, count << 1) - at);
    buf_add(out, &value, value_bytes);
}

/* A dictionary of the labels, and a run of each one's index. */
static ChunkPlace add_labels(Splice *s, Stretches stretches, int64_t rows) {
    enum { INDEX_BITS = 24 };
    Arena *a = arena_new();
    Buf dictionary = {a}, runs = {a};
    buf_char(&runs, INDEX_BITS);
    EACH (stretch, stretches) {
        uint32_t len = (uint32_t)strlen(stretch->label);
        buf_add(&dictionary, &len, sizeof len);
        buf_str(&dictionary, stretch->label);
        add_run(&runs, (size_t)stretch->rows, (uint32_t)(stretch - stretches.items),
                INDEX_BITS / 8);
    }
    int64_t start = position(s);
    add_page(s, DICTIONARY_PAGE, AS_PLAIN, (int64_t)stretches.len, &dictionary);
    add_page(s, DATA_PAGE, AS_RLE_DICTIONARY, rows, &runs);
    arena_free(a);
    return (ChunkPlace){CODEC_UNCOMPRESSED, rows, start, position(s) - start};
}

/* The chunks' pages are in the file already, `offset` further on than they say. */
static void add_group(Splice *s, PieceGroup group, int64_t offset, Stretches stretches) {
    Thrift t = {&s->groups};
    thrift_list(&t, GROUP_CHUNKS, THRIFT_STRUCT, s->leaves.len + 1);
    for (size_t i = 0; i < s->leaves.len; i++) {
        ChunkPlace chunk = group.chunks[i];
        chunk.start += offset;
        list_chunk(&t, s->leaves.items[i].type, chunk);
    }
    list_chunk(&t, P_BYTE_ARRAY, add_labels(s, stretches, group.rows));
    thrift_i64(&t, GROUP_BYTES, 0);
    thrift_i64(&t, GROUP_ROWS, group.rows);
    thrift_end(&t);
    s->group_count++;
    s->rows += group.rows;
}

static void add_levels(Buf *out, const Buf *levels) {
    if (!levels->len) return;
    size_t start = out->len;
    uint32_t len = 0;
    buf_add(out, &len, sizeof len);
    for (size_t first = 0, end = 0; first < levels->len; first = end) {
        while (end < levels->len && levels->data[end] == levels->data[first]) end++;
        add_run(out, end - first, (uint8_t)levels->data[first], 1);
    }
    len = (uint32_t)(out->len - start - sizeof len);
    memcpy(out->data + start, &len, sizeof len);
}

static void add_bits(Buf *out, const Buf *booleans) {
    for (size_t first = 0; first < booleans->len; first += 8) {
        unsigned byte = 0;
        for (size_t i = first; i < MIN(first + 8, booleans->len); i++)
            byte |= (unsigned)booleans->data[i] << i % 8;
        buf_char(out, (char)byte);
    }
}

static void empty_pool(Splice *s) {
    if (!s->pooled.len) return;
    Arena *a = arena_new();
    PieceGroup group = {s->pooled_rows, NEW_ARRAY(a, ChunkPlace, s->leaves.len)};
    Buf page = {a};
    for (size_t i = 0; i < s->leaves.len; i++) {
        PlainValues *v = &s->pool[i];
        page.len = 0;
        add_levels(&page, &v->repetitions);
        add_levels(&page, &v->definitions);
        if (s->leaves.items[i].type == P_BOOLEAN)
            add_bits(&page, &v->values);
        else
            buf_add(&page, v->values.data, v->values.len);
        int64_t start = position(s);
        add_page(s, DATA_PAGE, AS_PLAIN, v->count, &page);
        group.chunks[i] = (ChunkPlace){CODEC_UNCOMPRESSED, v->count, start, position(s) - start};
        v->repetitions.len = v->definitions.len = v->values.len = 0;
        v->count = 0;
    }
    add_group(s, group, 0, s->pooled);
    arena_free(a);
    s->pooled.len = s->pooled_bytes = 0;
    s->pooled_rows = 0;
}

static void add_to_pool(Splice *s, const PlainValues *plain, Stretch stretch) {
    for (size_t i = 0; i < s->leaves.len; i++) {
        const PlainValues *from = &plain[i];
        PlainValues *to = &s->pool[i];
        buf_add(&to->repetitions, from->repetitions.data, from->repetitions.len);
        buf_add(&to->definitions, from->definitions.data, from->definitions.len);
        buf_add(&to->values, from->values.data, from->values.len);
        to->count += from->count;
        s->pooled_bytes += from->repetitions.len + from->definitions.len + from->values.len;
    }
    PUSH(s->held, &s->pooled, stretch);
    s->pooled_rows += stretch.rows;
}

bool splice_add(Splice *s, const Piece *piece, const PlainValues *plain, const char *label,
                Err *err) {
    s->input_size += (int64_t)piece->bytes.len;
    if (!piece->rows) return true;
    if (plain) {
        add_to_pool(s, plain, (Stretch){label, piece->rows});
        return s->pooled_rows < POOL_ROWS || splice_flush(s, err);
    }
    empty_pool(s);
    /* With its footer, so that a damaged page cannot run on into the next file's. */
    int64_t offset = position(s);
    buf_add(&s->unwritten, piece->bytes.data, piece->bytes.len);
    EACH (group, piece->groups)
        add_group(s, *group, offset, (Stretches){&(Stretch){label, group->rows}, 1});
    return true;
}

bool splice_is_full(const Splice *s) {
    return s->group_count * s->leaves.len >= MOST_CHUNKS || s->input_size >= MOST_BUNDLE_BYTES;
}

size_t splice_held(const Splice *s) { return s->unwritten.len + s->pooled_bytes; }

bool splice_flush(Splice *s, Err *err) {
    empty_pool(s);
    if (!s->path) {
        const char *folder;
        TRY(fs_scratch_folder(s->arena, s->scratch, &folder, err));
        s->path = path_join(s->arena, folder, "splice.parquet");
    }
    File *file;
    TRY(file_open(s->held, s->path, FILE_APPEND, &file, err) &&
        file_write(file, buf_bytes(&s->unwritten), err));
    s->written = position(s);
    hold_nothing(s);
    return true;
}

bool splice_finish(Splice *s, const char **path, Err *err) {
    empty_pool(s);
    Buf *out = &s->unwritten;
    size_t start = out->len;
    buf_add(out, s->schema.data, s->schema.len);
    Thrift t = {out, .last_field = {FILE_SCHEMA}};
    thrift_i64(&t, FILE_ROWS, s->rows);
    thrift_list(&t, FILE_GROUPS, THRIFT_STRUCT, s->group_count);
    buf_add(out, s->groups.data, s->groups.len);
    thrift_end(&t);
    uint32_t len = (uint32_t)(out->len - start);
    buf_add(out, &len, sizeof len);
    buf_str(out, "PAR1");
    TRY(splice_flush(s, err));
    *path = s->path;
    return true;
}
