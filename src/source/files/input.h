/* input.h: a set of raw files, each made readable by SQL with every value proved.
 * Text files of one set agree on their types: a column is as wide as any of them needs, and as the
 * files of earlier loads needed. Parquet files keep their own types, and where one has values of
 * another kind than a text file's, the text stays as it was written. */
#pragma once

#include "db/db.h"
#include "format/text/reader.h"
#include "source/names.h"
#include "store/relation.h"
#include "types/schema_index.h"

#include <stdatomic.h>

/* A table that is likely to take the rows of text files as they are. They are then written as its
 * data files at once, which saves writing and reading a scratch copy. */
typedef struct {
    Store *store;
    const char *root;
    const Naming *naming;
    int64_t max_rows_per_file;
    _Atomic int64_t *progress;
} Landing;

typedef struct {
    const char *name; /* as users know it: for messages and _source_file */
    const char *path; /* the local file that holds its bytes, which may be compressed */
    /* The part of `name` below the folder or pattern given. Its COLUMN=VALUE folders become
     * columns, unless the file has such a column itself. */
    const char *below;
    bool only_proved; /* if it is text: its types are proved, but it gets no `select` */
    /* With a label, which no other file has, it may be put in a Bundle. */
    const char *label;
    int64_t size;           /* if it has a label */
    const Landing *landing; /* may be NULL; needs a label */
} InputFile;
typedef LIST(InputFile) InputFiles;

typedef LIST(Shape) InputTables;

/* The rows of several files in one place and in no order, so that one statement can read them all.
 * Files too small to keep all threads busy are bundled, and so is each text file that has a
 * landing. */
typedef struct {
    Shape rows; /* `select` also has `label_column`, with the label of each row's file */
    const char *label_column;
    size_t file_count;
    /* If it has a store: `rows` as data files, with the table's names for the columns and then
     * SOURCE_FILE_COLUMN. They are removed with the arena, unless the caller empties the list. */
    Relation landed;
} Bundle;
enum { MOST_BUNDLE_BYTES = 128 << 20 }; /* of raw files */

typedef struct {
    const char *text; /* NULL for null */
    bool is_stated;   /* `columns` gives its type */
} FolderValue;

typedef struct {
    /* The file's rows in order, under its own column names, which are distinct. A file in a bundle
     * has no `select`. */
    Shape shape;
    BadRows bad_rows;
    PassedOver passed_over;
    /* The parts of `shape`, for an engine that reads the file itself. */
    Shape own;              /* without the columns from folders */
    Sql folders;            /* the one row of those, if there are any */
    Schema stored;          /* of a Parquet file, before `columns` applies */
    bool is_respelt;        /* `own` has durations or periods in place of some of its integers */
    bool keeps_nanoseconds; /* as text, where other such files have timestamps */
    const TextFileResult *text;      /* NULL unless it is a text file */
    const SchemaIndex *all_columns;  /* of the set's text files, if `own` has them all */
    LIST(FolderValue) folder_values; /* of the columns that `shape` has after those of `own` */
    Bundle *bundle;                  /* or NULL */
    const char *label;               /* there */
} Input;
typedef LIST(const Input *) InputList;

typedef struct {
    Input *inputs; /* one per file */
    /* What has been settled (column types, date order, decimal mark), to give to the next load. */
    json_t *evidence;
    /* Columns that earlier loads typed and that now have to be text. Their files must be read
     * again, since 1.50 is not "1.5". */
    StrList now_text;
} InputSet;

/* `evidence` is NULL on a first load; a file that contradicts it is an error. Scratch files last as
 * long as `a`. Errors name the file and line. `tables` are read along with the files. */
MUST_USE bool inputs_open(Arena *a, Conn *conn, InputFiles files, InputTables tables,
                          const ReadOptions *options, const json_t *evidence, InputSet *out,
                          Err *err);

/* Equal for files in one bundle that have the same columns; NULL for a file that is in none. */
const char *input_likeness(Arena *a, const Input *input);
/* The rows of some files of a bundle, in `columns` and then its label column. The files are alike,
 * or else none has columns from folders. */
Sql bundle_select(Arena *a, InputList inputs, Schema columns);
bool input_has_from_folder(const Input *input, const char *column);
/* Whether a column of the file's shape is there only because other files have it. */
bool input_lacks(const Input *input, const char *column);

/* From the options, the extension or the first bytes; FORMAT_AUTO is CSV or JSON. */
MUST_USE bool input_format(Arena *a, const InputFile *file, const ReadOptions *options, Format *out,
                           Err *err);
/* What the text readers take, for a file of any format but Parquet. */
MUST_USE bool input_as_text(Arena *a, Db *db, const InputFile *file, Format format,
                            const ReadOptions *options, TextFile *out, Err *err);
bool input_has_folder_columns(Arena *a, const InputFile *file);
/* Fails if `columns` gives a type to a column that is not among `names`. */
MUST_USE bool input_check_stated(const ReadOptions *options, StrList names, Err *err);
/* Whether an entry of `columns` is for the column that the input calls `name`. */
bool input_is_spelling(Field stated, const char *name);
