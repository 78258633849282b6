/* input_parts.h: the steps of inputs_open. */
#pragma once

#include "format/text/survey.h"
#include "source/files/arrow_marks.h"
#include "source/files/input.h"

typedef struct {
    const InputFile *file;
    Input *input; /* to be filled in */
} Unopened;
typedef LIST(Unopened) UnopenedList;

/* For each file of the job. */
MUST_USE bool text_inputs_open(Arena *a, Conn *conn, TextJob job, UnopenedList inputs,
                               TextResult *out, Err *err);
/* Opens those that it can put in bundles, adding to `kinds` as below, and leaves the rest alone. */
MUST_USE bool parquet_inputs_bundle(Arena *a, Conn *conn, UnopenedList inputs,
                                    const ReadOptions *options, Node *kinds, Err *err);
MUST_USE bool parquet_input_open(Arena *a, Conn *conn, const InputFile *file,
                                 const ReadOptions *options, Input *out, Err *err);
/* The same for a splice, and for a scan of files like `file` that keep no nanoseconds. Each has a
 * label as its last column. */
MUST_USE bool parquet_splice_open(Arena *a, Conn *conn, const InputFile *file, ArrowMarks marks,
                                  const ReadOptions *options, Input *out, Err *err);
MUST_USE bool parquet_scan_open(Arena *a, Conn *conn, const InputFile *file, ArrowMarks marks,
                                Sql scan, const ReadOptions *options, Input *out, Err *err);
/* Puts in bundles those of the opened inputs that are quicker to read side by side. */
MUST_USE bool parquet_inputs_share_scans(Arena *a, Conn *conn, UnopenedList inputs,
                                         const ReadOptions *options, Node *kinds, Err *err);
bool file_may_be_bundled(const InputFile *file);
/* Makes the members a bundle of `rows`, unless one of their columns has the name of its label. */
MUST_USE bool bundle_make(Arena *a, Conn *conn, Shape rows, UnopenedList members,
                          const ReadOptions *options, Node *kinds, Err *err);
/* Adds to `kinds`, which is for ReadOptions.elsewhere. A column that is always null adds nothing.
 * `path` is NULL, or a Parquet file whose rows are among these. */
MUST_USE bool kinds_add_rows(Arena *a, Conn *conn, const ReadOptions *options, const Shape *rows,
                             const char *path, Node *kinds, Err *err);
/* Marks as text each of the input's columns from folders that is of another kind in `texts`, the
 * schema of the text files. Returns whether that is news. */
bool kinds_add_clashes(Arena *a, const ReadOptions *options, const Input *input, Schema texts,
                       Node *kinds);
/* Adds the COLUMN=VALUE folders to each shape. `*out` is a new reference, for the next load. */
MUST_USE bool folder_columns_add(Arena *a, InputFiles files, const ReadOptions *options,
                                 const json_t *evidence, InputSet *set, json_t **out, Err *err);
/* From the text of a folder's value to the type of its column. */
Sql folder_cast(Arena *a, const char *file, FolderValue value, Field column, Sql text);
