#include "format/parquet/file_rows.h"

#include "format/parquet/column_reader.h"

/* DuckDB lets rows share a long text of a dictionary, where each here would have a copy. */
enum { MOST_TEXT_BYTES = 8 << 20 };

typedef struct {
    const FileColumn *stored;
    ColumnReader *reader;
} Source;

struct FileRows {
    const Contents *contents;
    File *file;
    LIST(Source) sources;
    size_t groups_begun;
    int64_t row, group_rows; /* within the last of those */
};

FileRows *file_rows_open(Arena *a, const char *path, Schema schema) {
    FileRows *f = NEW(a, FileRows);
    ReaderScratch *scratch = NEW(a, ReaderScratch);
    Err ignored;
    f->contents = contents_read(a, path);
    if (!f->contents || !file_open(a, path, FILE_READ, &f->file, &ignored)) return NULL;
    EACH (field, schema) {
        const FileColumn *stored = contents_column(a, f->contents, field->name);
        if (field->type->logical || !stored || !stored->type || !type_eq(stored->type, field->type))
            return NULL;
        PUSH(a, &f->sources, (Source){stored});
    }
    EACH (source, f->sources) source->reader = column_reader_new(a, source->stored->type, scratch);
    return f;
}

/* Takes the column out of its reader's memory. */
static bool keep_column(Arena *a, Column *c, size_t rows, size_t *text_room) {
    size_t size = rows * column_width(c->type);
    if (column_coded(c))
        *c = column_uncoded(a, c, rows, (Pick){.count = rows});
    else
        c->values = memcpy(arena_resize(a, NULL, size), c->values, size);
    if (c->valid) c->valid = arena_copy(a, c->valid, PIECE_ROWS / 8);
    return column_width(c->type) != sizeof(Text) || column_keep_texts(a, c, rows, text_room);
}

bool file_rows_next(FileRows *f, Arena *a, Batch *out) {
    *out = (Batch){0};
    while (f->row == f->group_rows) {
        if (f->groups_begun == f->contents->groups) return true;
        size_t group = f->groups_begun++;
        f->row = 0;
        f->group_rows = f->contents->first_rows[group + 1] - f->contents->first_rows[group];
        EACH (source, f->sources)
            column_reader_move(source->reader, f->file, source->stored, group);
    }
    size_t rows = (size_t)MIN(f->group_rows - f->row, PIECE_ROWS), text_room = MOST_TEXT_BYTES;
    *out = (Batch){NEW_ARRAY(a, Column, f->sources.len), .rows = rows};
    EACH (source, f->sources) {
        Column *column = &out->columns[out->width++];
        TRY(column_reader_add(source->reader, f->row, (Pick){.count = rows}));
        *column = column_reader_take(source->reader);
        TRY(keep_column(a, column, rows, &text_room));
    }
    f->row += (int64_t)rows;
    return true;
}
