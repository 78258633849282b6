#include "format/text/cutter.h"

#include "format/text/bounds.h"
#include "format/text/decoder.h"
#include "format/text/json_cut.h"
#include "format/text/json_records.h"
#include "format/text/not_data.h"
#include "format/text/utf8.h"
#include "os/fs.h"

enum {
    HEAD_BYTES = 1 << 19,
    TAIL_BYTES = 1 << 14, /* in which a footer is looked for */
    SAMPLE_FILES = 4,
    FILE_COST_BYTES = 4096, /* opening a file takes as long as reading so much of it */
    /* A block becomes a row group. */
    BLOCK_ROWS = 128 << 10,
    SMALL_BLOCK_ROWS = 1 << 10,
    LEAST_BLOCK_BYTES = 2 << 20,
    MOST_BLOCK_BYTES = 16 << 20,
    /* Keys take most of JSON, so a row group that pays for its dictionaries needs more of it. */
    MOST_JSON_BLOCK_BYTES = 32 << 20,
};

struct Cutter {
    Arena *arena;
    const TextJob *job;
    int threads;
    bool sample;
    bool is_run; /* all its blocks have one ID */
    BlockId next;
    size_t end_file;
    int64_t total_size, done_size;
    Buf rest; /* read, and not yet given out */
    /* The file being cut. */
    Arena *file_arena;
    Decoder *decoder;
    JsonRecords *records; /* reads from the decoder, if the option is given */
    Layout *layout;
    JsonCut json;
    size_t block_bytes;
    int64_t line, footer_lines;
    bool ended, after_gap;
};

static void close_file(void *subject) {
    Cutter *c = subject;
    if (c->decoder) c->done_size += decoder_position(c->decoder);
    arena_free(c->file_arena);
    c->file_arena = NULL;
    c->decoder = NULL;
}

Cutter *cutter_new(Arena *a, const TextJob *job, int threads, bool sample) {
    Cutter *c = NEW(a, Cutter);
    size_t files = sample ? MIN(job->files.len, SAMPLE_FILES) : job->files.len;
    *c = (Cutter){a, job, threads, sample, .end_file = files, .rest.arena = a};
    arena_defer(a, close_file, c);
    for (size_t i = 0; job->progress && !sample && i < job->files.len; i++) {
        const TextFile *file = &job->files.items[i];
        FileInfo info;
        Err unused;
        bool on_disk = file->path && fs_stat(file->path, &info, &unused);
        c->total_size += on_disk ? info.size : (int64_t)file->bytes.len;
    }
    return c;
}

Cutter *cutter_for_runs(Arena *a, const TextJob *job) {
    Cutter *c = NEW(a, Cutter);
    *c = (Cutter){a, job, .threads = 1, .is_run = true, .rest.arena = a};
    arena_defer(a, close_file, c);
    return c;
}

double cutter_share(const Cutter *c) {
    int64_t done = c->done_size + (c->decoder ? decoder_position(c->decoder) : 0);
    return done < c->total_size ? (double)done / (double)c->total_size : 1;
}

static const char *file_name(const Cutter *c) { return c->job->files.items[c->next.file].name; }

/* The schema of a stream's batch, which unlike a whole file has no titles and may have no header.
 */
static const Schema *batch_schema(const Cutter *c) {
    return c->job->options->fixed_types ? NULL : c->job->fixed;
}

static Bytes padded(Buf *text) {
    memset(buf_reserve(text, TEXT_PADDING), 0, TEXT_PADDING);
    return (Bytes){text->data, text->len};
}

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/* Until the layout is known, any usual separator may be what pads an empty row. */
static size_t without_blank_end(const Cutter *c, const char *text, size_t len) {
    while (len && (is_line_end(text[len - 1]) ||
                   (c->layout ? csv_is_filler(&c->layout->csv.dialect, text[len - 1])
                              : text[len - 1] && strchr(" \t,;|", text[len - 1]))))
        len--;
    return len;
}

static size_t line_start(const char *text, size_t at) {
    while (at && !is_line_end(text[at - 1])) at--;
    return at;
}

/* Where the line above the one that starts at `at` ends. */
static size_t end_of_line_above(const char *text, size_t at) {
    return at - 1 - (at > 1 && text[at - 1] == '\n' && text[at - 2] == '\r');
}

/* Where the `footer` would start if the file ended here. Blank lines at the end do not count. */
static size_t footer_start(const Cutter *c, Bytes text, int64_t *lines) {
    if (!c->job->options->footer || c->job->options->is_framed) return text.len;
    size_t at = without_blank_end(c, text.data, text.len);
    for (*lines = 0; *lines < c->job->options->footer && at; ++*lines)
        at = line_start(text.data, *lines ? end_of_line_above(text.data, at) : at);
    return at;
}

/* A last line with no end is given one, and the `footer` is taken off. */
static bool fill(Cutter *c, Buf *text, size_t size, Err *err) {
    if (!c->ended && text->len < size) {
        buf_reserve(text, size - text->len + 2 * TEXT_PADDING);
        if (c->records ? !json_records_read(c->records, text, size - text->len, &c->ended, err)
                       : !decoder_read(c->decoder, text, size - text->len, &c->ended, err))
            return err_at(err, file_name(c), c->line + lines_count(padded(text)));
        if (c->ended && text->len && text->data[text->len - 1] != '\n') buf_char(text, '\n');
        if (c->ended) text->len = footer_start(c, padded(text), &c->footer_lines);
    }
    padded(text);
    return true;
}

static void drop(Cutter *c, Buf *text, size_t len) {
    c->line += lines_count((Bytes){text->data, len});
    memmove(text->data, text->data + len, text->len -= len);
    padded(text);
}

static bool fail_too_long(const Cutter *c, bool in_quotes, Err *err) {
    err_set(err, ERR_INPUT, "%s %d MiB, which is the limit for a record",
            in_quotes ? "a quote is not closed within" : "the record is longer than",
            MOST_RECORD_BYTES >> 20);
    return err_at(err, file_name(c), c->line);
}

/* Reads on until there is a whole line, and some more to judge the file by. */
static bool fill_head(Cutter *c, Buf *text, Err *err) {
    for (size_t size = HEAD_BYTES, next;; size *= 2) {
        TRY(fill(c, text, size, err));
        if (c->ended || line_len(padded(text), &next) < text->len / 2) return true;
        if (size >= MOST_RECORD_BYTES) return true;
    }
}

static bool skip_lines(Cutter *c, Buf *text, Err *err) {
    for (int64_t left = c->job->options->skip; left && text->len;) {
        size_t at = 0;
        for (size_t next; left && at < text->len; left--, at += next) {
            line_len((Bytes){text->data + at, text->len - at}, &next);
            if (at + next == text->len && !c->ended) break;
        }
        if (!at) return fail_too_long(c, false, err);
        drop(c, text, at);
        TRY(fill_head(c, text, err));
    }
    return true;
}

static size_t choose_block_bytes(const Cutter *c, Bytes head) {
    if (c->job->block_bytes || c->sample)
        return c->job->block_bytes ? c->job->block_bytes : HEAD_BYTES;
    bool by_line = c->layout->format != FORMAT_JSON || c->layout->json_lines;
    size_t row_bytes = by_line ? head.len / (size_t)(lines_count(head) + 1) + 1 : head.len;
    bool roomy =
        !c->job->memory || c->job->memory / c->threads >= 3 * (int64_t)MOST_JSON_BLOCK_BYTES;
    size_t most =
        roomy && c->layout->format == FORMAT_JSON ? MOST_JSON_BLOCK_BYTES : MOST_BLOCK_BYTES;
    /* Whatever reads the row groups holds several at once. */
    if (c->job->memory) most = MIN(most, (size_t)c->job->memory / 6);
    size_t bytes = MAX(LEAST_BLOCK_BYTES, MIN(most, row_bytes * BLOCK_ROWS));
    size_t size = (size_t)decoder_text_size(c->decoder), round = bytes * (size_t)c->threads;
    if (size <= bytes) return size ? size + 1 : bytes;
    if (c->job->wants_small_blocks)
        return MAX(HEAD_BYTES, MIN(LEAST_BLOCK_BYTES, row_bytes * SMALL_BLOCK_ROWS));
    /* Equal shares, so that the threads finish together. */
    return size / ((size + round - 1) / round * (size_t)c->threads) + HEAD_BYTES / 16;
}

static bool find_layout(Cutter *c, Buf *text, Err *err) {
    const ReadOptions *options = c->job->options;
    Layout *layout = c->layout = NEW(c->arena, Layout);
    layout->format = options->format ? options->format : c->job->files.items[c->next.file].format;
    ReadOptions of_sheet;
    if (layout->format == FORMAT_WORKBOOK) {
        of_sheet = *options;
        of_sheet.is_sheet = true;
        of_sheet.sep = ",";
        of_sheet.quote = "\"";
        of_sheet.escape = ESCAPE_QUOTED;
        options = &of_sheet;
        layout->format = FORMAT_CSV;
    }
    if (layout->format == FORMAT_CSV && !batch_schema(c) && !options->is_framed && !options->sep &&
        !refuse_json(padded(text), c->ended, err))
        return err_at(err, file_name(c), 0);
    if (!layout->format) layout->format = json_starts(padded(text)) ? FORMAT_JSON : FORMAT_CSV;
    if (layout->format == FORMAT_JSON)
        layout->json_lines = json_is_lines(padded(text), batch_schema(c));
    if (layout->format != FORMAT_CSV) return true;
    size_t header_bytes;
    if (!csv_find_layout(c->arena, padded(text), options, batch_schema(c), &layout->csv,
                         &header_bytes, err)) {
        int64_t line = c->line + lines_count((Bytes){text->data, header_bytes});
        return err_at(err, file_name(c), line);
    }
    drop(c, text, header_bytes);
    return true;
}

static bool open_file(Cutter *c, Buf *text, Err *err) {
    enum { BOM_BYTES = 3, BINARY_TEST_BYTES = 64 };
    c->file_arena = arena_new();
    c->json = (JsonCut){0};
    c->line = 1;
    c->layout = NULL;
    c->footer_lines = 0;
    c->ended = c->after_gap = false;
    const TextFile *file = &c->job->files.items[c->next.file];
    if (!decoder_open(c->file_arena, file,
                      file->format == FORMAT_WORKBOOK ? NULL : c->job->options->encoding,
                      &c->decoder, err))
        return err_at(err, file_name(c), 0);
    JsonSearch search = {c->job->options->records};
    c->records = search.path ? json_records_new(c->file_arena, c->decoder, search) : NULL;
    TRY(fill_head(c, text, err));
    if (!c->job->fixed && !refuse_binary(padded(text), err)) return err_at(err, file_name(c), 0);
    if (str_starts(text->data, "\xef\xbb\xbf")) drop(c, text, BOM_BYTES);
    /* UTF-16 with no mark is valid UTF-8, of a kind. */
    size_t first_line;
    line_len((Bytes){text->data, MIN(text->len, BINARY_TEST_BYTES)}, &first_line);
    if (!c->job->fixed && memchr(text->data, 0, first_line))
        return fail_encoding(file_name(c), 1, err);
    const ReadOptions *options = c->job->options;
    bool is_file = !batch_schema(c) && !options->is_framed;
    if (is_file && options->format != FORMAT_TEXT && !refuse_page(padded(text), c->ended, err))
        return err_at(err, file_name(c), 0);
    TRY(skip_lines(c, text, err) && find_layout(c, text, err));
    c->block_bytes = choose_block_bytes(c, padded(text));
    return true;
}

static size_t whole_lines(Bytes text) { return csv_whole_rows((CsvDialect){0}, text); }

/* How much of `text` is whole records; 0 if the first one goes on beyond it. */
static size_t cut(Cutter *c, Arena *a, Bytes text, bool is_all, Block *block) {
    const Layout *layout = c->layout;
    if (layout->format == FORMAT_JSON && !layout->json_lines)
        return json_cut(&c->json, a, text, is_all, &block->records);
    if (is_all) return text.len;
    text.len -= text.data[text.len - 1] == '\r'; /* its LF may be next */
    return layout->format == FORMAT_CSV ? csv_whole_rows(layout->csv.dialect, text)
                                        : whole_lines(text);
}

/* A block leaves the file's last rows, or what may yet prove to be those, to the last block. */
static bool cut_block(Cutter *c, Arena *a, Buf *text, Block *block, Err *err) {
    size_t tail_bytes = c->job->tail_bytes ? c->job->tail_bytes : TAIL_BYTES;
    for (size_t size = c->block_bytes;; size = MIN(size * 2, MOST_RECORD_BYTES + 2)) {
        TRY(fill(c, text, size + 2 * tail_bytes, err));
        int64_t unused;
        size_t body = c->ended ? text->len : footer_start(c, padded(text), &unused);
        block->content_end = without_blank_end(c, text->data, body);
        block->tail = block->content_end - MIN(block->content_end, tail_bytes);
        block->ends_file = c->ended && block->tail <= size;
        Bytes window = {text->data, block->ends_file           ? text->len
                                    : size > MOST_RECORD_BYTES ? MIN(size, body)
                                                               : MIN(size, block->tail)};
        block->text =
            (Bytes){text->data, window.len ? cut(c, a, window, block->ends_file, block) : 0};
        if (block->text.len || block->ends_file) break;
        if (size > MOST_RECORD_BYTES)
            return fail_too_long(c, c->layout->format == FORMAT_CSV && whole_lines(window), err);
    }
    if (block->ends_file) block->footer_lines = c->footer_lines;
    block->after_gap = c->after_gap;
    if (!block->ends_file && c->layout->format == FORMAT_CSV) {
        size_t end = end_of_line_above(text->data, block->text.len),
               start = line_start(text->data, end);
        c->after_gap =
            csv_is_blank(&c->layout->csv.dialect, (Bytes){text->data + start, end - start});
    }
    block->line = c->line;
    c->line += lines_count(block->text);
    if (!block->ends_file || !c->json.in_array) return true;
    /* Whole records may be missing, so there is no row to put aside. */
    err_set(err, ERR_INPUT, "the file is truncated: its array of records is never closed");
    return err_at(err, file_name(c), c->line - 1);
}

static bool joins_previous(const Cutter *c, size_t file) {
    return file < c->end_file && c->job->files.items[file].joins_previous;
}

bool cutter_take_run(Cutter *c, Cutter *own) {
    size_t end = c->next.file;
    if (c->sample || !(joins_previous(c, end) || joins_previous(c, end + 1))) return false;
    int64_t cost = 0;
    do {
        c->done_size += c->job->files.items[end].size;
        cost += c->job->files.items[end++].size + FILE_COST_BYTES;
    } while (cost < LEAST_BLOCK_BYTES && joins_previous(c, end));
    own->next = c->next;
    own->next.ends_series = !joins_previous(c, end);
    own->end_file = end;
    c->next = (BlockId){c->next.number + 1, end, own->next.ends_series ? 0 : c->next.in_series + 1};
    return true;
}

bool cutter_next(Cutter *c, Arena *a, Buf *text, Block *out, bool *found, Err *err) {
    *found = false;
    *out = (Block){c->next, .starts_file = !c->decoder};
    if (c->next.file >= c->end_file) return true;
    text->len = 0;
    if (c->decoder)
        buf_add(text, c->rest.data, c->rest.len);
    else
        TRY(open_file(c, text, err));
    out->file = file_name(c);
    out->layout = c->layout;
    TRY(cut_block(c, a, text, out, err));
    c->rest.len = 0;
    buf_add(&c->rest, text->data + out->text.len, text->len - out->text.len);
    if (out->ends_file || c->sample) {
        close_file(c);
        c->next.file++;
    }
    if (!c->is_run) {
        out->id.ends_series = out->ends_file;
        c->next.number++;
        c->next.in_series = c->decoder ? c->next.in_series + 1 : 0;
    }
    return *found = true;
}
