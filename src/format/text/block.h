/* block.h: whole records of one file, and the state of the thread that converts them. */
#pragma once

#include "format/text/csv/rivals.h"
#include "format/text/plan.h"
#include "format/text/reader.h"

typedef struct {
    Format format;
    CsvLayout csv;
    bool json_lines; /* a record a line; otherwise records are found by their brackets */
} Layout;

typedef struct {
    uint32_t start, end;
} Extent;
typedef LIST(Extent) Extents;

typedef struct {
    BlockId id; /* which it shares with the other blocks of its run */
    bool starts_file, ends_file;
    const char *file;
    const Layout *layout;
    Bytes text;      /* followed by TEXT_PADDING; if it is made of lines, it ends with a line end */
    int64_t line;    /* on which `text` starts */
    Extents records; /* of JSON that is not a record a line */
    bool after_gap;  /* the line above it is blank */
    /* Of a file's last block: where its last value ends, and where a footer's rows may start to
     * end. No earlier block has a row that ends past `tail`. */
    size_t content_end, tail;
    int64_t footer_lines; /* that the `footer` option has taken from it */
} Block;

/* Where the values of one target go. Its rows are null until they are set. */
typedef struct Slot {
    const Target *target;
    TypeKind kind;
    Column *column;
    void *values;
    uint64_t *valid;
    size_t room;
    size_t used; /* of a list: the rows of its child */
    struct Slot *children;
    /* The date last read, since neighbouring rows tend to share theirs. */
    char date[10];
    int32_t days;
} Slot;

/* Memory that a thread uses again for each of its blocks, since fresh pages are dear. */
typedef struct {
    Buf text, slots;
    CsvTokens tokens; /* for plain dialects; the others leave values in the tokens' arena */
} Workroom;

typedef struct Work {
    Arena *arena;       /* ends with the block */
    Arena *batch_arena; /* ends with the batch */
    Workroom *room;
    const Block *block;
    const ReadOptions *options;
    const Plan *plan; /* NULL when only surveying */
    Node *root;       /* this thread's copy */
    Slot *slots;      /* one per target */
    size_t batch_rows;
    uint64_t next_rank;
    size_t new_nodes;
    bool has_bad_bytes; /* some record is not UTF-8 */
    bool misfit;        /* the plan is too narrow, so the rows made are of no use */
    const char *at;     /* where the record being read starts */
    const char *line_at;
    int64_t line; /* that `line_at` is on */
    int64_t rows;
    PassedOver passed_over;
    CsvRivals rivals;
    Escape better_escape; /* with a failure: the input should be read again, with these escapes */
    const char *advice;   /* the hint for the next bad row, in place of the usual one */
    BadRows bad_rows;
    size_t bad_bytes;
    /* Takes each batch, or only hears of it if `batch` is NULL. */
    bool (*deliver)(struct Work *w, const Batch *batch, Err *err);
    void *context;
} Work;

/* Fills in the slots; the caller has set what they are made from. */
void work_start(Work *w);
static inline Slot *work_slot(const Work *w, const Node *node) {
    return node->target && w->plan ? &w->slots[node->target] : NULL;
}
/* Adds a column or key that the plan does not have. */
MUST_USE bool work_add_node(Work *w, Node *parent, const char *name, Node **out, Err *err);
int64_t work_line(Work *w, const char *at);
/* Fails with the reason, unless bad rows are quarantined. */
MUST_USE bool work_bad_row(Work *w, Bytes record, const char *reason, Err *err);
MUST_USE bool too_many_bad_rows(const char *file, Err *err);
/* Hands over the first `rows` rows, and empties the slots. */
MUST_USE bool work_flush(Work *w, size_t rows, Err *err);

/* Of the first `rows` values that are not null; 0 unless they are numbers. */
double slot_sum(const Slot *slot, size_t rows);
void slot_grow(Arena *a, Slot *slot, size_t rows);
/* Makes every row from `first` on null again. */
void slot_clear_from(Slot *slot, size_t first, size_t end);
static inline void slot_mark(Slot *slot, size_t row) {
    slot->valid[row / 64] |= (uint64_t)1 << row % 64;
}

/* Each converts every record of w->block. */
MUST_USE bool csv_read_block(Work *w, Err *err);
MUST_USE bool json_read_block(Work *w, Err *err);
MUST_USE bool lines_read_block(Work *w, Err *err);

#define NOT_UTF8 "the bytes are not valid UTF-8"
