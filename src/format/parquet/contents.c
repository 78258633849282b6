#include "format/parquet/contents.h"

#include "format/parquet/layout.h"
#include "format/parquet/page_read.h"
#include "os/fs.h"

enum { FILE_ENCRYPTION = 8, TAIL_BYTES = 8, MOST_NESTING = 64 };
#define MOST_ROWS (INT64_C(1) << 40)

/* What a column's annotation says. The numbers are those of ConvertedType. */
typedef enum {
    MARK_OTHER = -2,
    MARK_NONE,
    MARK_TEXT,
    MARK_DECIMAL = 5,
    MARK_DATE,
    MARK_INSTANT = 10,
    MARK_INT32 = 17,
    MARK_INT64,
    MARK_WALL_CLOCK = 100,
} Mark;

typedef struct {
    int64_t numbers[ELEMENT_PRECISION + 1]; /* -1 where there is none */
    Bytes name;
    Mark logical;
} Element;

typedef struct {
    Arena *arena, *scratch;
    ThriftIn in;
    int64_t data_end;
    Contents *out;
    LIST(FileColumn *) leaves; /* NULL for one inside a nested column */
} Walk;

static Mark read_timestamp(ThriftIn *in) {
    enum { IS_UTC = 1, UNIT = 2, MICROS = 2 };
    bool is_utc = false, in_micros = false;
    for (Member m = {0}; thrift_next_member(in, &m);) {
        is_utc |= m.id == IS_UTC && m.type == T_TRUE;
        if (m.id != UNIT || m.type != T_STRUCT) {
            thrift_skip(in, m.type);
            continue;
        }
        for (Member unit = {0}; thrift_next_member(in, &unit); thrift_skip(in, unit.type))
            in_micros = unit.id == MICROS;
    }
    return !in_micros ? MARK_OTHER : is_utc ? MARK_INSTANT : MARK_WALL_CLOCK;
}

/* A LogicalType. The element's own scale and precision come before it. */
static Mark read_logical(ThriftIn *in, const Element *e) {
    enum { STRING = 1, DECIMAL = 5, DATE = 6, TIMESTAMP = 8, INTEGER = 10 };
    Mark mark = MARK_OTHER;
    for (Member m = {0}; thrift_next_member(in, &m);) {
        int64_t given[3] = {0};
        if (m.type != T_STRUCT) {
            thrift_skip(in, m.type);
        } else if (m.id == TIMESTAMP) {
            mark = read_timestamp(in);
        } else {
            thrift_next_numbers(in, given, COUNT(given));
            bool is_decimal = m.id == DECIMAL && given[1] == e->numbers[ELEMENT_SCALE] &&
                              given[2] == e->numbers[ELEMENT_PRECISION];
            int64_t converted = e->numbers[ELEMENT_CONVERTED];
            bool is_integer =
                m.id == INTEGER && given[2] && (converted == MARK_INT32 || converted == MARK_INT64);
            mark = m.id == STRING ? MARK_TEXT
                   : m.id == DATE ? MARK_DATE
                   : is_decimal   ? MARK_DECIMAL
                   : is_integer   ? (Mark)converted
                                  : MARK_OTHER;
        }
    }
    return mark;
}

static Element read_element(ThriftIn *in) {
    Element e = {.name = bytes_of(""), .logical = MARK_NONE};
    memset(e.numbers, -1, sizeof e.numbers);
    for (Member m = {0}; thrift_next_member(in, &m);) {
        if (m.id == ELEMENT_NAME && m.type == T_BINARY)
            e.name = thrift_next_binary(in);
        else if (m.id == ELEMENT_LOGICAL && m.type == T_STRUCT)
            e.logical = read_logical(in, &e);
        else if ((size_t)m.id < COUNT(e.numbers) && m.type == T_I32)
            e.numbers[m.id] = thrift_next_i64(in);
        else
            thrift_skip(in, m.type);
    }
    return e;
}

static const Type *type_of_element(Arena *a, const Element *e) {
    static const struct {
        Physical physical;
        Mark mark;
        TypeKind kind;
    } KNOWN[] = {
        {PHYSICAL_INT32, MARK_NONE, TYPE_INT32},
        {PHYSICAL_INT32, MARK_INT32, TYPE_INT32},
        {PHYSICAL_INT32, MARK_DATE, TYPE_DATE},
        {PHYSICAL_INT64, MARK_NONE, TYPE_INT64},
        {PHYSICAL_INT64, MARK_INT64, TYPE_INT64},
        {PHYSICAL_INT64, MARK_INSTANT, TYPE_TIMESTAMPTZ},
        {PHYSICAL_INT64, MARK_WALL_CLOCK, TYPE_TIMESTAMP},
        {PHYSICAL_FLOAT, MARK_NONE, TYPE_FLOAT},
        {PHYSICAL_DOUBLE, MARK_NONE, TYPE_DOUBLE},
        {PHYSICAL_BYTES, MARK_NONE, TYPE_BLOB},
        {PHYSICAL_BYTES, MARK_TEXT, TYPE_TEXT},
    };
    int64_t physical = e->numbers[ELEMENT_TYPE], converted = e->numbers[ELEMENT_CONVERTED];
    /* An old annotation beside a new one must agree with it. */
    int64_t mark = e->logical == MARK_NONE ? converted : e->logical;
    if (converted != MARK_NONE && converted != (mark == MARK_WALL_CLOCK ? MARK_INSTANT : mark))
        return NULL;
    if (mark == MARK_INSTANT && e->logical == MARK_NONE)
        return NULL; /* readers differ on its zone */
    for (size_t i = 0; i < COUNT(KNOWN); i++)
        if (KNOWN[i].physical == physical && KNOWN[i].mark == mark) return type_of(KNOWN[i].kind);
    int64_t digits = e->numbers[ELEMENT_PRECISION], scale = e->numbers[ELEMENT_SCALE];
    bool fits = physical == PHYSICAL_INT32
                    ? digits > 4 && digits <= 9
                    : physical == PHYSICAL_INT64 && digits > 9 && digits <= 18;
    if (mark != MARK_DECIMAL || !fits || scale < 0 || scale > digits) return NULL;
    return arena_copy(a, &(Type){TYPE_DECIMAL, (int)digits, (int)scale}, sizeof(Type));
}

/* An element and those inside it. `*left` counts the elements to come. */
static bool read_field(Walk *w, uint64_t *left, int depth) {
    TRY(*left && depth < MOST_NESTING);
    --*left;
    Element e = read_element(&w->in);
    TRY(!w->in.broken && !memchr(e.name.data, 0, e.name.len));
    int64_t children = e.numbers[ELEMENT_CHILDREN], repetition = e.numbers[ELEMENT_REPETITION];
    FileColumn *column = depth == 1 ? NEW(w->arena, FileColumn) : NULL;
    if (column) {
        const char *name = str_lower(w->arena, str_slice(w->scratch, e.name.data, e.name.len));
        TRY(*name && !map_get(&w->out->by_name, name));
        map_put(w->arena, &w->out->by_name, name, column);
    }
    for (int64_t i = 0; i < children; i++) TRY(read_field(w, left, depth + 1));
    if (children > 0) return true;
    TRY(e.numbers[ELEMENT_TYPE] >= 0);
    PUSH(w->scratch, &w->leaves, column);
    if (column && (repetition == REQUIRED || repetition == OPTIONAL))
        *column = (FileColumn){type_of_element(w->arena, &e), repetition == OPTIONAL};
    return true;
}

static bool read_encodings(ThriftIn *in, Member list) {
    bool known = true;
    for (uint64_t left = thrift_next_list(in, list); left && !in->broken; left--) {
        int64_t encoding = thrift_next_i64(in);
        known &= encoding == AS_PLAIN || encoding == AS_RLE_DICTIONARY ||
                 (encoding >= AS_PLAIN_DICTIONARY && encoding <= AS_DELTAS);
    }
    return known;
}

/* A ColumnMetaData. Returns whether the chunk can be read. */
static bool read_place(Walk *w, FileColumn *column, StoredChunk *out) {
    int64_t given[META_DICTIONARY_PAGE + 1] = {0};
    enum { NULL_COUNT = 3 };
    int64_t statistics[NULL_COUNT + 1] = {[NULL_COUNT] = INT64_MAX};
    bool known = false;
    for (Member m = {0}; thrift_next_member(&w->in, &m);) {
        if (m.id == META_ENCODINGS && m.type == T_LIST)
            known = read_encodings(&w->in, m);
        else if (m.id == META_STATISTICS && m.type == T_STRUCT)
            thrift_next_numbers(&w->in, statistics, COUNT(statistics));
        else if ((size_t)m.id < COUNT(given) && (m.type == T_I32 || m.type == T_I64))
            given[m.id] = thrift_next_i64(&w->in);
        else
            thrift_skip(&w->in, m.type);
    }
    int64_t start = given[META_DATA_PAGE], size = given[META_STORED_SIZE];
    if (given[META_DICTIONARY_PAGE] > 0) start = MIN(start, given[META_DICTIONARY_PAGE]);
    column->plain_bytes += (double)given[META_PLAIN_SIZE];
    column->has_value |= statistics[NULL_COUNT] >= 0 && statistics[NULL_COUNT] < given[META_VALUES];
    if (!given[META_VALUES]) return true; /* its place is left empty */
    TRY(known && codec_is_known(given[META_CODEC]) &&
        given[META_TYPE] == physical_type(column->type));
    TRY(start > 0 && start <= w->data_end && size >= 0 && size <= w->data_end - start);
    *out = (StoredChunk){start, start + size, (int)given[META_CODEC]};
    return true;
}

static void read_chunk(Walk *w, FileColumn *column, size_t group) {
    bool is_here = true, is_placed = false;
    for (Member m = {0}; thrift_next_member(&w->in, &m);) {
        is_here &= m.id != CHUNK_PATH;
        if (m.id == CHUNK_META && m.type == T_STRUCT && column && column->type)
            is_placed = read_place(w, column, &column->chunks[group]);
        else
            thrift_skip(&w->in, m.type);
    }
    if (column && !(is_here && is_placed)) column->type = NULL;
}

static bool read_group(Walk *w, size_t group) {
    int64_t rows = -1, *first = &w->out->first_rows[group];
    for (Member m = {0}; thrift_next_member(&w->in, &m);) {
        if (m.id == GROUP_CHUNKS) {
            TRY(thrift_next_list(&w->in, m) == w->leaves.len);
            EACH (column, w->leaves) read_chunk(w, *column, group);
        } else if (m.id == GROUP_ROWS && m.type == T_I64) {
            rows = thrift_next_i64(&w->in);
        } else {
            thrift_skip(&w->in, m.type);
        }
    }
    TRY(!w->in.broken && rows >= 0 && rows < MOST_ROWS - first[0]);
    first[1] = first[0] + rows;
    return true;
}

static bool read_groups(Walk *w, uint64_t groups) {
    TRY(w->leaves.len && groups <= (size_t)(w->in.end - w->in.at) / w->leaves.len);
    w->out->groups = groups;
    w->out->first_rows = NEW_ARRAY(w->arena, int64_t, groups + 1);
    EACH (column, w->leaves)
        if (*column) (*column)->chunks = NEW_ARRAY(w->arena, StoredChunk, groups);
    for (size_t i = 0; i < groups; i++) TRY(read_group(w, i));
    return true;
}

static bool read_metadata(Walk *w) {
    for (Member m = {0}; thrift_next_member(&w->in, &m);) {
        if (m.id == FILE_SCHEMA) {
            uint64_t left = thrift_next_list(&w->in, m);
            TRY(!w->leaves.len && read_field(w, &left, 0) && !left);
        } else if (m.id == FILE_GROUPS) {
            TRY(m.type == T_LIST && !w->out->first_rows &&
                read_groups(w, thrift_next_list(&w->in, m)));
        } else {
            TRY(m.id != FILE_ENCRYPTION);
            thrift_skip(&w->in, m.type);
        }
    }
    return !w->in.broken && w->out->first_rows;
}

static bool load_footer(Walk *w) {
    File *file;
    FileInfo info;
    Err ignored;
    char tail[TAIL_BYTES] = {0};
    uint32_t len;
    size_t got;
    TRY(file_open(w->scratch, w->out->path, FILE_READ, &file, &ignored) &&
        file_stat(file, &info, &ignored) && info.size >= TAIL_BYTES &&
        file_read(file, info.size - TAIL_BYTES, tail, sizeof tail, &got, &ignored));
    memcpy(&len, tail, sizeof len);
    w->data_end = info.size - TAIL_BYTES - len;
    TRY(memcmp(tail + sizeof len, "PAR1", 4) == 0 && w->data_end > 0);
    char *bytes = arena_alloc(w->scratch, len);
    TRY(file_read(file, w->data_end, bytes, len, &got, &ignored));
    w->in = (ThriftIn){bytes, bytes + got};
    return true;
}

const Contents *contents_read(Arena *a, const char *path) {
    Walk w = {a, arena_new(), .out = NEW(a, Contents)};
    w.out->path = path;
    bool ok = load_footer(&w) && read_metadata(&w);
    arena_free(w.scratch);
    return ok ? w.out : NULL;
}

const FileColumn *contents_column(Arena *a, const Contents *contents, const char *name) {
    return map_get(&contents->by_name, str_lower(a, name));
}
