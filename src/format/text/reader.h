/* reader.h: CSV, JSON and plain text files to column batches, with every value proved.
 * Types are guessed from the start of the input, and each value is proved while it is converted.
 * When one does not fit, the rest is only surveyed, and then all is converted again.
 * (1) All files of a job share one schema. (2) The result is the same for any number of threads.
 * (3) Memory does not grow with the input, apart from bad rows. */
#pragma once

#include "base/map.h"
#include "format/text/options.h"
#include "format/text/passed_over.h"
#include "types/batch.h"

typedef struct {
    const char *name; /* for messages */
    const char *path; /* a local file, perhaps compressed, that can be read twice */
    Bytes bytes;      /* if there is no `path` */
    Format format;    /* unless the options give one; FORMAT_AUTO: the first bytes tell */
    /* With FORMAT_WORKBOOK, `path` has the text that workbook/sheet.h makes of a sheet. */
    /* Small files that follow each other can form a series, in which several share a block. Any
     * other file is a series by itself. */
    int64_t size;        /* as stored; needed only in a series of several */
    bool joins_previous; /* both are small */
} TextFile;
enum { SMALL_TEXT_BYTES = 4 << 20 };
typedef LIST(TextFile) TextFiles;

/* A malformed row, under `badRows: quarantine`. */
typedef struct {
    int64_t line;
    const char *text, *reason; /* valid UTF-8 */
} BadRow;
typedef LIST(BadRow) BadRows;

/* Blocks are numbered from 0 with none left out, and every series has at least one. */
typedef struct {
    size_t number;
    size_t file; /* that these rows come from; for a whole block, its last */
    size_t in_series;
    bool ends_series;
} BlockId;

/* Takes the rows. `append` and `end_block` are called on several threads at once, one per block. */
typedef struct {
    void *context;
    /* Called again if types had to widen: whatever was received before then is void. */
    bool (*start)(void *context, Schema schema, Err *err);
    bool (*append)(void *context, BlockId block, const Batch *batch, Err *err);
    /* The rest may be NULL. */
    bool (*end_block)(void *context, BlockId block, Err *err);
    /* Some block will never end, so calls that wait for it must return. Any thread calls this. */
    void (*abandon)(void *context);
} TextSink;

typedef struct {
    TextFiles files;
    const ReadOptions *options;
    const json_t *evidence; /* from the last job on these data, or NULL */
    /* Rows must fit these types, and those that do not are bad rows whatever the options say.
     * A CSV file then needs no header. A TYPE_NULL column arrives as text. */
    const Schema *fixed;
    bool narrow; /* FLOAT and a short DECIMAL where they lose nothing */
    int threads;
    int64_t memory; /* bounds the threads used; 0 for no bound */
    /* A block is otherwise as much as makes a good row group. Small ones stay in the cache. */
    bool wants_small_blocks;
    size_t block_bytes, tail_bytes; /* 0, except in tests */
    /* Called on one thread at a time with the share of the input read; may be NULL. */
    void (*progress)(void *context, double share, bool again);
    void *context;
} TextJob;

/* How a file turned out to be laid out. */
typedef struct {
    Format format;
    int64_t lines_above; /* the first record */
    bool json_lines;
    char sep, quote;         /* '\n' with one column; 0 for no quote */
    bool spaced;             /* spaces follow each separator, and are not data */
    const char *header;      /* the line that is passed over wherever it comes again, or NULL */
    const char *sep_setting; /* as the option `sep` would have it: all its bytes, or "spaces" */
    /* `sep`, `quote` and `spaced` do not say how its rows split: it has escapes, a separator of
     * several bytes, or aligned columns. */
    bool is_unusual;
    bool has_null_marks; /* \N was read as null, in text too */
} TextForm;

typedef struct {
    int64_t rows;
    StrList columns; /* as a CSV file's header has them; empty for other files */
    Map keys;        /* those at the top of a JSON file's records, in lower case */
    PassedOver passed_over;
    BadRows bad_rows; /* in order */
    TextForm form;
} TextFileResult;

typedef struct {
    Schema schema; /* with the columns of `evidence`; empty if there are none at all */
    TextFileResult *files;
    json_t *evidence;
    StrList now_text; /* columns that `evidence` typed, and that now are or hold text */
} TextResult;

/* With no sink, only finds the schema. Errors name the file and line. */
MUST_USE bool text_read(Arena *a, const TextJob *job, const TextSink *sink, TextResult *out,
                        Err *err);

/* The schema of the job that gave `evidence`; empty if that is NULL. */
MUST_USE bool text_evidence_schema(Arena *a, const json_t *evidence, Schema *out, Err *err);

/* One batch of a stream: `bytes` against a schema that cannot widen, in order, on the calling
 * thread. `evidence` gives the decimal mark and date order, and may be NULL. */
MUST_USE bool text_read_fixed(Arena *a, TextFile bytes, const ReadOptions *options, Schema schema,
                              const json_t *evidence, BatchFn receive, void *context,
                              TextFileResult *out, Err *err);
