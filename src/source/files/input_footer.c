/* The footer is a FileMetaData of parquet.thrift, in Thrift's compact protocol. */
#include "source/files/input_footer.h"

#include "format/parquet/thrift_read.h"
#include "format/text/numbers.h"
#include "os/fs.h"
#include "os/os.h"

enum { TIME = 7, TIMESTAMP = 8 }; /* among logical types */
enum { TAIL_BYTES = 8 };

typedef struct {
    Buf text;
    const char *copied; /* up to here, into `text` */
} Edits;

static void replace(Edits *e, const char *from, const char *to, Bytes with) {
    buf_add(&e->text, e->copied, (size_t)(from - e->copied));
    buf_add(&e->text, with.data, with.len);
    e->copied = to;
}

/* A TimestampType, or a TimeType, which has the same members and is revealed as the other. */
static void read_time(ThriftIn *t, Edits *e, Member kind, Footer *footer) {
    enum { IS_UTC = 1, UNIT = 2, NANOS = 3 };
    const char *utc = NULL;
    bool nanos = false;
    for (Member m = {0}; thrift_next_member(t, &m);) {
        if (m.id == IS_UTC && m.type == T_TRUE) utc = m.start;
        if (m.id != UNIT || m.type != T_STRUCT) thrift_skip(t, m.type);
        for (Member unit = {0}; m.id == UNIT && m.type == T_STRUCT && thrift_next_member(t, &unit);
             thrift_skip(t, unit.type))
            nanos |= unit.id == NANOS;
    }
    footer->has_nanoseconds |= nanos;
    if (nanos && kind.id == TIME)
        replace(e, kind.start, kind.start + 1,
                (Bytes){&(char){(char)(TIMESTAMP << 4 | T_STRUCT)}, 1});
    if (nanos && utc)
        replace(e, utc, utc + 1, (Bytes){&(char){(char)((*utc & 0xf0) | T_FALSE)}, 1});
}

/* A SchemaElement. */
static void read_element(ThriftIn *t, Edits *e, Footer *footer) {
    enum { TYPE = 1, TYPE_LENGTH = 2, NAME = 4, PRECISION = 8, LOGICAL = 10, INT96 = 3 };
    Bytes name = bytes_of("");
    bool is_int96 = false;
    for (Member m = {0}; thrift_next_member(t, &m);) {
        if (is_int96) {
            /* Type 7, FIXED_LEN_BYTE_ARRAY, of length 12; and then this member's ID in full. */
            const char id[] = {(char)m.type, (char)(m.id * 2)};
            replace(e, m.start - 1, t->at, bytes_of("\x0e\x15\x18"));
            if (m.id == TYPE_LENGTH) thrift_next_int(t);
            replace(e, e->copied, t->at, (Bytes){id, m.id == TYPE_LENGTH ? 0 : sizeof id});
            is_int96 = false;
            if (m.id == TYPE_LENGTH) continue;
        }
        if (m.id == TYPE && m.type == T_I32) {
            footer->has_nanoseconds |= is_int96 = thrift_next_int(t) == INT96;
        } else if (m.id == NAME && m.type == T_BINARY) {
            name = thrift_next_binary(t);
        } else if (m.id == PRECISION && m.type == T_I32) {
            if (thrift_next_int(t) > DECIMAL_DIGITS && !t->broken)
                footer->wide_decimal = str_slice(e->text.arena, name.data, name.len);
        } else if (m.id == LOGICAL && m.type == T_STRUCT) {
            for (Member kind = {0}; thrift_next_member(t, &kind);)
                kind.id == TIMESTAMP || kind.id == TIME ? read_time(t, e, kind, footer)
                                                        : thrift_skip(t, kind.type);
        } else {
            thrift_skip(t, m.type);
        }
    }
}

/* The pairs of keys and values. */
static void read_pairs(Arena *a, ThriftIn *t, Member list, Footer *footer) {
    enum { KEY = 1, VALUE = 2 };
    for (uint64_t left = thrift_next_list(t, list); left && !t->broken; left--) {
        Bytes pair[VALUE + 1] = {0};
        for (Member part = {0}; thrift_next_member(t, &part);)
            if (part.type == T_BINARY && part.id <= VALUE)
                pair[part.id] = thrift_next_binary(t);
            else
                thrift_skip(t, part.type);
        const char *key = pair[KEY].len ? str_slice(a, pair[KEY].data, pair[KEY].len) : "";
        if (str_eq(key, "ARROW:schema") && !footer->marks.len)
            footer->marks = arrow_marks(a, pair[VALUE]);
        if (str_starts(key, "org.apache.spark.") && !str_ends(key, ".metadata"))
            julian_take_pair(&footer->julian, key,
                             pair[VALUE].len ? str_slice(a, pair[VALUE].data, pair[VALUE].len)
                                             : "");
        if (str_eq(key, "geo") || footer->julian.dates || footer->julian.int96)
            footer->is_plain = false;
    }
}

static void read_metadata(Arena *a, Bytes bytes, Footer *footer) {
    enum { SCHEMA = 2, KEY_VALUES = 5, ENCRYPTION = 8 };
    ThriftIn t = {bytes.data, bytes.data + bytes.len};
    Edits edits = {{a}, bytes.data};
    Member m = {0};
    while (thrift_next_member(&t, &m) && m.id != SCHEMA) thrift_skip(&t, m.type);
    for (uint64_t left = thrift_next_list(&t, m); left && !t.broken; left--)
        read_element(&t, &edits, footer);
    if (t.broken) {
        *footer = (Footer){0};
        return;
    }
    footer->metadata = bytes;
    footer->is_plain = true;
    while (thrift_next_member(&t, &m)) {
        m.id == KEY_VALUES &&m.type == T_LIST ? read_pairs(a, &t, m, footer)
                                              : thrift_skip(&t, m.type);
        footer->is_plain &= m.id != ENCRYPTION;
    }
    footer->is_plain &= !t.broken;
    if (!edits.text.len) return;
    replace(&edits, t.end, t.end, bytes_of(""));
    uint32_t len = (uint32_t)edits.text.len;
    buf_add(&edits.text, &len, sizeof len);
    buf_str(&edits.text, "PAR1");
    footer->revealing = buf_bytes(&edits.text);
}

typedef struct {
    uint32_t len;
    char magic[4];
} Tail;

static bool is_whole(Tail tail, int64_t size) {
    return memcmp(tail.magic, "PAR1", 4) == 0 && tail.len <= size - TAIL_BYTES;
}

bool footer_of(Arena *a, Bytes file, Footer *out) {
    Tail tail = {0};
    if (file.len >= TAIL_BYTES) memcpy(&tail, file.data + file.len - TAIL_BYTES, TAIL_BYTES);
    TRY(is_whole(tail, (int64_t)file.len));
    *out = (Footer){.data_size = (int64_t)(file.len - TAIL_BYTES - tail.len)};
    read_metadata(a, (Bytes){file.data + out->data_size, tail.len}, out);
    return true;
}

bool footer_read(Arena *a, const char *path, Footer *out, Err *err) {
    File *file;
    FileInfo info;
    Tail tail = {0};
    size_t got;
    *out = (Footer){0};
    TRY(file_open(a, path, FILE_READ, &file, err) && file_stat(file, &info, err));
    if (info.size >= TAIL_BYTES)
        TRY(file_read(file, info.size - TAIL_BYTES, &tail, TAIL_BYTES, &got, err));
    if (memcmp(tail.magic, "PARE", 4) == 0)
        return fail(err, ERR_INPUT, "cannot read an encrypted Parquet file");
    if (!is_whole(tail, info.size))
        return fail(err, ERR_INPUT,
                    "the file has no Parquet footer: it is truncated, or of another format");
    char *bytes = arena_alloc(a, tail.len);
    out->data_size = info.size - TAIL_BYTES - tail.len;
    TRY(file_read(file, out->data_size, bytes, tail.len, &got, err));
    read_metadata(a, (Bytes){bytes, got}, out);
    return true;
}

static bool copy_file(Arena *a, const char *path, const Footer *footer, const char *copy,
                      Err *err) {
    enum { PIECE_BYTES = 1 << 20 };
    File *from, *to;
    char *piece = arena_alloc(a, PIECE_BYTES);
    TRY(file_open(a, path, FILE_READ, &from, err) && file_open(a, copy, FILE_NEW, &to, err));
    for (int64_t at = 0; at < footer->data_size; at += PIECE_BYTES) {
        size_t got;
        TRY(file_read(from, at, piece, (size_t)MIN(PIECE_BYTES, footer->data_size - at), &got,
                      err));
        TRY(file_write(to, (Bytes){piece, got}, err) && cancel_check(err));
    }
    return file_write(to, footer->revealing, err);
}

bool footer_reveal(const char *path, const Footer *footer, const char *copy, Err *err) {
    Arena *a = arena_new();
    bool ok = copy_file(a, path, footer, copy, err);
    arena_free(a);
    return ok;
}
