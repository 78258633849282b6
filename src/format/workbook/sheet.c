/* The XML is cut after whole rows, and each stretch is parsed as a document of its own. The rows
 * wait in a scratch file, since the sheet's width and its merged cells are known only at its end.
 */
#include "format/workbook/sheet.h"

#include "format/text/bounds.h"
#include "format/workbook/sheet_rows.h"
#include "format/workbook/xml.h"
#include "os/cores.h"
#include "os/fs.h"

#include <stdlib.h>

enum {
    STRETCH_BYTES = 1 << 19,
    STRETCHES_PER_THREAD = 6,
    MOST_STRETCH_BYTES = 4 * MOST_RECORD_BYTES
};

typedef struct {
    Arena *arena;
    Bytes xml[3]; /* between what opens and what closes the document */
    Stretch read;
} Piece;

typedef struct {
    Arena *arena; /* with a child for each piece */
    LIST(Piece) pieces;
} Round;

typedef struct {
    Arena *arena;
    const ReadOptions *options;
    CellRange range;
    Book book;
    size_t round_pieces;
    /* Cutting. */
    Unpacker *xml;
    Buf rest;
    const char *opening, *closing;
    bool has_ended;
    Round now, next;
    /* What has been read. */
    File *rows;
    LIST(size_t) sizes; /* of the parts in which that was written */
    int32_t last_row, left, right;
    CellRanges merged;
} Sheet;

/* Where the last </row> or </PREFIX:row> ends, or 0. */
static size_t end_of_rows(Bytes text, Bytes *prefix) {
    enum { LONGEST_PREFIX = 32 };
    for (size_t end = text.len; end > LONGEST_PREFIX; end--) {
        const char *name = text.data + end - strlen("row>"), *start = name;
        if (text.data[end - 1] != '>' || memcmp(name, "row", 3) != 0) continue;
        if (start[-1] == ':')
            while (start > text.data + end - LONGEST_PREFIX + 2 && !strchr("<>/ ", start[-1]))
                start--;
        *prefix = (Bytes){start, (size_t)(name - start)};
        if (start[-1] == '/' && start[-2] == '<') return end;
    }
    return 0;
}

static void learn_frame(Sheet *s, Arena *a, Bytes first, Bytes prefix) {
    const char *end = str_starts(first.data, "<?xml") ? memchr(first.data, '>', first.len) : NULL;
    const char *p = str_slice(a, prefix.data, prefix.len);
    s->opening = str_fmt(a, "%.*s<%sworksheet><%ssheetData>", end ? (int)(end + 1 - first.data) : 0,
                         first.data, p, p);
    s->closing = str_fmt(a, "</%ssheetData></%sworksheet>", p, p);
}

static bool cut_piece(Sheet *s, Piece *piece, Err *err) {
    Buf text = {.arena = piece->arena};
    buf_add(&text, s->rest.data, s->rest.len);
    Bytes prefix = {""};
    size_t end = 0;
    for (size_t size = STRETCH_BYTES; !end && !s->has_ended; size *= 2) {
        if (text.len > MOST_STRETCH_BYTES)
            return fail(err, ERR_INPUT, "a row's XML is longer than %d MiB, which is the limit",
                        MOST_STRETCH_BYTES >> 20);
        TRY(unpacker_read(s->xml, &text, size, &s->has_ended, err));
        end = s->has_ended ? text.len : end_of_rows(buf_bytes(&text), &prefix);
    }
    piece->xml[0] = bytes_of(s->opening ? s->opening : "");
    if (!s->opening) learn_frame(s, s->rest.arena, buf_bytes(&text), prefix);
    piece->xml[1] = (Bytes){text.data, end};
    piece->xml[2] = bytes_of(s->has_ended ? "" : s->closing);
    s->rest.len = 0;
    buf_add(&s->rest, text.data + end, text.len - end);
    return true;
}

/* The first task unpacks the next round, while the others parse this one. */
static bool do_task(void *sheet, size_t task, int worker, Err *err) {
    (void)worker;
    Sheet *s = sheet;
    if (task) {
        Piece *piece = &s->now.pieces.items[task - 1];
        return stretch_read(piece->arena, &s->book, s->range, s->options->nulls, piece->xml,
                            COUNT(piece->xml), &piece->read, err);
    }
    while (!s->has_ended && s->next.pieces.len < s->round_pieces) {
        Piece piece = {arena_child(s->next.arena)};
        TRY(cut_piece(s, &piece, err));
        PUSH(s->next.arena, &s->next.pieces, piece);
    }
    return true;
}

static bool fail_unsaved(const Sheet *s, RowHead row, Err *err) {
    Buf name = {.arena = s->arena};
    cell_name_add(&name, row.number, row.unsaved);
    err_set(err, ERR_INPUT, "cell %s has a formula, and the file does not have its value",
            buf_text(&name));
    err_hint(
        err,
        "Open the workbook in a spreadsheet and save it, or leave the cell out with range (--range).");
    return false;
}

/* Numbers its rows, and keeps those that are in the range. */
static bool keep_stretch(Sheet *s, Stretch *stretch, Err *err) {
    Buf *rows = &stretch->rows;
    size_t kept = 0;
    for (size_t at = 0, size; at < rows->len; at += size) {
        RowHead row;
        memcpy(&row, rows->data + at, sizeof row);
        size = sizeof row + row.len;
        if (row.number < 0) row.number = s->last_row - row.number;
        if (row.number <= s->last_row || row.number > SHEET_ROWS)
            return fail(err, ERR_INPUT, "row %d is out of order, or beyond a sheet", row.number);
        if (row.number < s->range.top || row.number > s->range.bottom) continue;
        if (row.unsaved) return fail_unsaved(s, row, err);
        s->left = MIN(s->left, row.left);
        s->right = MAX(s->right, row.right);
        memmove(rows->data + kept, rows->data + at, size);
        memcpy(rows->data + kept, &row, sizeof row);
        kept += size;
    }
    s->last_row = stretch->last_row > 0 ? stretch->last_row : s->last_row - stretch->last_row;
    EACH (cells, stretch->merged) PUSH(s->arena, &s->merged, *cells);
    PUSH(s->arena, &s->sizes, kept);
    return file_write(s->rows, (Bytes){rows->data, kept}, err);
}

static void free_rounds(void *sheet) {
    arena_free(((Sheet *)sheet)->now.arena);
    arena_free(((Sheet *)sheet)->next.arena);
}

static bool read_rows(Sheet *s, int threads, Err *err) {
    arena_defer(s->arena, free_rounds, s);
    while (!s->has_ended || s->next.pieces.len) {
        arena_free(s->now.arena);
        s->now = s->next;
        s->next = (Round){arena_new()};
        TRY(cores_for(1 + s->now.pieces.len, threads, do_task, s, err));
        EACH (piece, s->now.pieces) TRY(keep_stretch(s, &piece->read, err));
    }
    return true;
}

/* The text of a cell that is merged with those below it. */
typedef struct {
    Bytes field;
    int32_t bottom;
} Carried;

typedef struct {
    Sheet *sheet;
    Buf text;
    int32_t line; /* the last one written */
    size_t next_merged;
    Carried *carried; /* for each column */
    int32_t carried_until;
} Writer;

static Bytes take_field(Bytes *fields) {
    size_t len = 0;
    for (bool in_quotes = false; len < fields->len && (in_quotes || fields->data[len] != ',');
         len++) {
        in_quotes ^= fields->data[len] == '"';
        len += fields->data[len] == '\\';
    }
    Bytes field = {fields->data, len};
    len += len < fields->len;
    *fields = (Bytes){fields->data + len, fields->len - len};
    return field;
}

/* Text says what each of the rows is about. A number stays in the first, or it would count twice.
 */
static void add_with_merged(Writer *w, RowHead row, Bytes fields) {
    const Sheet *s = w->sheet;
    for (int32_t column = s->left; column <= s->right; column++) {
        Bytes field = column >= row.left ? take_field(&fields) : (Bytes){0};
        Carried *carried = &w->carried[column - s->left];
        for (const CellRange *m = s->merged.items; w->next_merged < s->merged.len;
             w->next_merged++) {
            CellRange cells = m[w->next_merged];
            if (cells.top > row.number || (cells.top == row.number && cells.left > column)) break;
            if (cells.top < row.number || cells.left < column || !field.len || *field.data != '"')
                continue;
            *carried =
                (Carried){{arena_copy(s->arena, field.data, field.len), field.len}, cells.bottom};
            w->carried_until = MAX(w->carried_until, cells.bottom);
        }
        if (!field.len && carried->bottom >= row.number) field = carried->field;
        if (column > s->left) buf_char(&w->text, ',');
        buf_add(&w->text, field.data, field.len);
    }
}

static void add_commas(Buf *out, int32_t count) {
    memset(buf_reserve(out, (size_t)count), ',', (size_t)count);
    out->len += (size_t)count;
}

static bool write_row(Writer *w, File *file, RowHead row, Bytes fields, Err *err) {
    const Sheet *s = w->sheet;
    bool pads_gaps = w->line && s->options->keep_empty_rows;
    bool has_merged =
        row.number <= w->carried_until ||
        (w->next_merged < s->merged.len && s->merged.items[w->next_merged].top <= row.number);
    while (w->line < row.number) {
        if (++w->line < row.number) {
            add_commas(&w->text, pads_gaps ? s->right - s->left : 0);
        } else if (has_merged) {
            add_with_merged(w, row, fields);
        } else {
            add_commas(&w->text, row.left - s->left);
            buf_add(&w->text, fields.data, fields.len);
            add_commas(&w->text, s->right - row.right);
        }
        buf_char(&w->text, '\n');
        if (w->text.len < STRETCH_BYTES) continue;
        TRY(file_write(file, buf_bytes(&w->text), err));
        w->text.len = 0;
    }
    return true;
}

static int compare_corners(const void *x, const void *y) {
    const CellRange *first = x, *second = y;
    return first->top != second->top ? first->top - second->top : first->left - second->left;
}

static bool write_text(Sheet *s, const char *rows_path, const char *path, Err *err) {
    Arena *a = s->arena;
    int32_t width = MAX(s->right - s->left + 1, 0);
    if (width > MOST_COLUMNS)
        return fail(err, ERR_INPUT, "there are more than %d columns, which is the limit",
                    MOST_COLUMNS);
    if (s->merged.len) qsort(s->merged.items, s->merged.len, sizeof(CellRange), compare_corners);
    Writer w = {s, {a}, .carried = NEW_ARRAY(a, Carried, width)};
    Buf rows = {.arena = a};
    File *from, *to;
    TRY(file_open(a, rows_path, FILE_READ, &from, err) && file_open(a, path, FILE_NEW, &to, err));
    EACH (size, s->sizes) {
        size_t got;
        TRY(file_read(from, -1, buf_reserve(&rows, *size), *size, &got, err));
        for (size_t at = 0; at < got;) {
            RowHead row;
            memcpy(&row, rows.data + at, sizeof row);
            TRY(write_row(&w, to, row, (Bytes){rows.data + at + sizeof row, row.len}, err));
            at += sizeof row + row.len;
        }
    }
    return file_write(to, buf_bytes(&w.text), err) && fs_remove(rows_path, err);
}

static bool convert(Arena *a, const char *path, const ReadOptions *options, int threads,
                    const char *text, Err *err) {
    const char *rows = str_fmt(a, "%s.rows", text);
    Sheet *s = NEW(a, Sheet);
    *s = (Sheet){a,
                 options,
                 options->range.top ? options->range : (CellRange){1, 1, SHEET_ROWS, SHEET_COLUMNS},
                 .round_pieces = (size_t)threads * STRETCHES_PER_THREAD,
                 .rest.arena = arena_child(a),
                 .left = INT32_MAX};
    TRY(book_read(a, path, options->sheet, &s->book, err));
    if (part_open(s->rest.arena, path, s->book.part, &s->xml, err) &&
        file_open(a, rows, FILE_NEW, &s->rows, err) && read_rows(s, threads, err) &&
        write_text(s, rows, text, err))
        return true;
    if (err->kind == ERR_INPUT) err_context(err, "sheet \"%s\"", s->book.sheet);
    return false;
}

static bool check_start(Arena *a, const char *path, Err *err) {
    File *file;
    char magic[5] = {0};
    size_t got;
    TRY(file_open(a, path, FILE_READ, &file, err) &&
        file_read(file, 0, magic, sizeof magic - 1, &got, err));
    if (str_starts(magic, "PK")) return true;
    bool is_old = str_eq(magic, "\xd0\xcf\x11\xe0");
    err_set(err, ERR_INPUT, "the file is %s",
            is_old ? "a workbook with a password, or in the old .xls format"
            : got  ? "not an .xlsx workbook"
                   : "empty");
    err_hint(err, is_old ? "Save it as .xlsx, with no password."
                         : "If it holds CSV, set format (--format) to csv.");
    return false;
}

bool sheet_to_text(Arena *a, const char *path, const ReadOptions *options, Limits limits,
                   const char **out, Err *err) {
    const char *folder;
    TRY(fs_scratch_folder(a, limits.scratch, &folder, err));
    *out = path_join(a, folder, "sheet");
    Arena *work = arena_new();
    bool ok =
        check_start(work, path, err) && convert(work, path, options, limits.threads, *out, err);
    arena_free(work);
    if (!ok && err->kind == ERR_MISSING) err->kind = ERR_INPUT;
    return ok;
}
