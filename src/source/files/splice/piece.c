/* A piece's footer. */
#include "source/files/splice/piece.h"

#include "format/parquet/checksums.h"
#include "os/fs.h"
#include "os/hash.h"

enum { MOST_DEPTH = 100 };

typedef struct {
    Arena *arena;
    Piece *piece;
    ThriftIn in;
    uint64_t elements_left;
} Reader;

/* Reads an element of the schema and all below it. Returns how many children it has. */
static int read_element(Reader *r, PieceLeaf above, int depth) {
    ThriftIn *in = &r->in;
    in->broken |= !r->elements_left-- || depth > MOST_DEPTH;
    int64_t fields[ELEMENT_CHILDREN + 1] = {[ELEMENT_TYPE] = -1};
    thrift_next_numbers(in, fields, COUNT(fields));
    int64_t type = fields[ELEMENT_TYPE], length = fields[ELEMENT_LENGTH],
            children = fields[ELEMENT_CHILDREN];
    int64_t repetition = depth ? fields[ELEMENT_REPETITION] : REQUIRED;
    in->broken |= children < 0 || (!children && (!depth || type < 0 || type > P_FIXED)) ||
                  (type == P_FIXED && (length <= 0 || length > INT32_MAX));
    if (in->broken) return 0;
    PieceLeaf own = {(Physical)MAX(type, 0), (int)length,
                     above.most_definition + (repetition != REQUIRED),
                     above.most_repetition + (repetition == REPEATED)};
    if (!depth) r->piece->elements.data = in->at;
    if (!children) PUSH(r->arena, &r->piece->leaves, own);
    for (int64_t i = 0; i < children && !in->broken; i++) read_element(r, own, depth + 1);
    return (int)children;
}

static void read_schema(Reader *r, Member list) {
    Piece *piece = r->piece;
    r->in.broken |= piece->element_count > 0;
    piece->element_count = r->elements_left = thrift_next_list(&r->in, list);
    piece->columns = read_element(r, (PieceLeaf){0}, 0);
    r->in.broken |= r->elements_left > 0;
    if (!r->in.broken) piece->elements.len = (size_t)(r->in.at - piece->elements.data);
}

static void read_group(Reader *r) {
    Piece *piece = r->piece;
    ThriftIn *in = &r->in;
    PieceGroup group = {-1};
    for (Member m = {0}; thrift_next_member(in, &m);) {
        if (m.id == GROUP_CHUNKS && m.type == T_LIST) {
            in->broken |= thrift_next_list(in, m) != piece->leaves.len;
            group.chunks = NEW_ARRAY(r->arena, ChunkPlace, piece->leaves.len);
            for (size_t i = 0; i < piece->leaves.len; i++) group.chunks[i] = chunk_place_read(in);
        } else if (m.id == GROUP_ROWS && m.type == T_I64) {
            group.rows = thrift_next_i64(in);
        } else {
            thrift_skip(in, m.type);
        }
    }
    in->broken |= !group.chunks || group.rows < 0 || group.rows > INT32_MAX;
    if (in->broken || !group.chunks || !group.rows) return;
    for (const ChunkPlace *c = group.chunks; c < group.chunks + piece->leaves.len; c++)
        in->broken |=
            c->start < MAGIC_BYTES || c->size <= 0 || c->size > piece->footer.data_size - c->start;
    PUSH(r->arena, &piece->groups, group);
    piece->rows += group.rows;
}

static bool read_footer(Arena *a, Piece *piece) {
    Bytes metadata = piece->footer.metadata;
    Reader r = {a, piece, {metadata.data, metadata.data + metadata.len}};
    int64_t rows = -1;
    for (Member m = {0}; thrift_next_member(&r.in, &m);) {
        if (m.id == FILE_SCHEMA && m.type == T_LIST && !piece->groups.len)
            read_schema(&r, m);
        else if (m.id == FILE_ROWS && m.type == T_I64)
            rows = thrift_next_i64(&r.in);
        else if (m.id == FILE_GROUPS && m.type == T_LIST)
            for (uint64_t left = thrift_next_list(&r.in, m); left && !r.in.broken; left--)
                read_group(&r);
        else
            thrift_skip(&r.in, m.type);
    }
    return !r.in.broken && piece->leaves.len && rows == piece->rows;
}

static bool passes_checksums(Arena *a, const Piece *piece) {
    Buf room = {a};
    EACH (group, piece->groups)
        for (const ChunkPlace *c = group->chunks; c < group->chunks + piece->leaves.len; c++)
            TRY(pages_pass_checksums(&(Bytes){piece->bytes.data + c->start, (size_t)c->size},
                                     c->codec, &room));
    return true;
}

void piece_describe(Arena *a, Piece *piece) {
    if (!piece->footer.is_plain || !read_footer(a, piece)) return;
    Buf text = {.arena = a};
    buf_str(&text, hash_bytes(a, piece->elements));
    ArrowMarks marks = piece->footer.marks;
    EACH (mark, marks)
        if (mark->what)
            buf_fmt(&text, " %td %zu %s %d %d %s", mark - marks.items, marks.len, mark->what,
                    mark->is_nested, mark->digits, mark->frequency ? mark->frequency : "");
    piece->likeness = buf_text(&text);
}

bool piece_read(Arena *a, const char *path, Piece *out, Err *err) {
    *out = (Piece){0};
    TRY(fs_read(a, path, &out->bytes, err));
    if (footer_of(a, out->bytes, &out->footer)) piece_describe(a, out);
    if (out->likeness && !passes_checksums(a, out)) out->likeness = NULL;
    return true;
}
