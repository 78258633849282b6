#include "cli/convert_configs.h"
#include "cli/read_flags.h"
#include "cli/term.h"
#include "os/os.h"
#include "tools/convert.h"

static const Option OPTIONS[] = {
    {"output", "FILE", "where to write: a path, s3://bucket/key, or - for standard output", 'o'},
    {"to", "FORMAT", "write parquet, csv, json or xlsx, whatever the output's extension"},
    {"no-narrow", NULL, "keep 64-bit numbers in Parquet, even where smaller ones would do"},
    {"spreadsheet", NULL, "in CSV, put ' before text that a spreadsheet would run as a formula"},
    {"before", "PLUGIN,...",
     "run plugins/NAME.sql or plugins/NAME.py on the rows as they were read"},
    {"after", "PLUGIN,...", "the same, after those"},
    {"json", NULL, "report as JSON, on standard output"},
    {.include = READ_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {0},
};

static void show_progress(void *context, ConvertProgress progress) {
    enum { BAR_CELLS = 30, REDRAWS_PER_SECOND = 10 };
    double *last_shown = context, now = os_seconds();
    if ((now - *last_shown) * REDRAWS_PER_SECOND < 1) return;
    *last_shown = now;
    Buf line = {.arena = arena_new()};
    buf_str(&line, progress.again ? "  Widening " : "Converting ");
    for (int i = 0; progress.share >= 0 && i < BAR_CELLS; i++)
        buf_str(&line, i < progress.share * BAR_CELLS ? "█" : "░");
    if (progress.share >= 0)
        buf_fmt(&line, " %.0f%%", progress.share * 100);
    else
        buf_str(&line, str_plural(line.arena, progress.rows, "row"));
    term_live((StrList){&(const char *){buf_text(&line)}, 1});
    arena_free(line.arena);
}

static void print_json(Arena *a, const char *target, const Converted *c) {
    json_t *columns = json_array();
    for (size_t i = 0; i < c->before.len; i++)
        json_array_append_new(
            columns,
            json_pack("{so so so}", "name", json_from_text(c->before.items[i].name), "before",
                      json_from_text(type_name(a, c->before.items[i].type)), "after",
                      json_from_text(type_name(a, c->output.schema.items[i].type))));
    term_print_json(json_pack("{so sI sI sI sI sI sI so}", "output", json_from_text(target),
                              "files", (json_int_t)c->files, "rows", (json_int_t)c->output.rows,
                              "rows_quarantined", (json_int_t)c->bad_rows, "rows_skipped",
                              (json_int_t)c->passed_over.empty_rows + c->passed_over.headers,
                              "bytes_before", (json_int_t)c->input_size, "bytes_after",
                              (json_int_t)c->output.size, "columns", columns));
}

static void show_types(Arena *a, const Converted *c) {
    enum { MOST_SHOWN = 50, NAME_CELLS = 32, TYPE_CELLS = 44 };
    Grid grid = {.heads = {(const char *[]){"column", "read as", "written as"}, 3}};
    for (size_t i = 0; i < MIN(c->before.len, MOST_SHOWN); i++) {
        const Field *before = &c->before.items[i];
        const Type *after = c->output.schema.items[i].type;
        const char *cells[] = {text_fit(a, before->name, NAME_CELLS),
                               text_fit(a, type_name(a, before->type), TYPE_CELLS),
                               type_is_nested(after) ? "the same" : type_name(a, after)};
        PUSH(a, &grid.rows, arena_copy(a, cells, sizeof cells));
    }
    term_detail(grid_text(a, &grid, 0));
    if (c->before.len > MOST_SHOWN)
        term_detail(str_fmt(a, "and %zu more, which --json lists", c->before.len - MOST_SHOWN));
}

static void report(Arena *a, const char *target, const Converted *c, double seconds) {
    StrList skipped = passed_over_phrases(a, c->passed_over, true);
    EACH (phrase, skipped) term_status(STYLE_WARN, "Skipped", "%s", *phrase);
    if (c->bad_rows)
        term_status(STYLE_WARN, "Quarantined", "%s in %s",
                    str_plural(a, c->bad_rows, "malformed row"), c->quarantine);
    if (str_eq(target, "-")) return;
    term_status(STYLE_GOOD, "Wrote", "%s: %s, %s from %s, in %s", target,
                str_plural(a, c->output.rows, "row"), str_size(a, c->output.size),
                str_size(a, c->input_size), term_duration(a, seconds));
}

static bool write_options(const Args *args, ExportOptions *out, Err *err) {
    const char *to = args_text(args, "to");
    *out = (ExportOptions){args_text(args, "output"), to ? format_named(to) : FORMAT_AUTO,
                           .narrow = !args_has(args, "no-narrow"),
                           .for_spreadsheet = args_has(args, "spreadsheet")};
    if (to && (out->format == FORMAT_AUTO || out->format == FORMAT_TEXT))
        return fail(err, ERR_USAGE, "option \"--to\" takes parquet, csv, json or xlsx, not \"%s\"",
                    to);
    if (str_eq(out->target, "-") && args_has(args, "json"))
        return fail(err, ERR_USAGE, "the rows and the report cannot both go to standard output");
    if (out->target) return true;
    err_set(err, ERR_USAGE, "command \"convert\" needs an output");
    err_hint(err, "Add -o FILE, or -o - for standard output.");
    return false;
}

static bool run(Args *args, Err *err) {
    if (convert_has_configs(args)) return convert_configs(args, err);
    Arena *a = args->arena;
    double started = os_seconds(), last_shown = started;
    Conversion conversion = {args->operands, .plugins_before = args_list(args, "before"),
                             .plugins_after = args_list(args, "after"), .progress = show_progress,
                             .context = &last_shown};
    Db *db;
    Converted done;
    TRY(args_read_options(args, &conversion.read, err) &&
        write_options(args, &conversion.write, err));
    const char *target = conversion.write.target;
    if (str_eq(target, "-")) conversion.progress = NULL;
    TRY(args_open_db(args, NULL, &db, err) && convert_files(a, db, &conversion, &done, err));
    term_live((StrList){0});
    report(a, target, &done, os_seconds() - started);
    if (args_has(args, "json"))
        print_json(a, target, &done);
    else if (!str_eq(target, "-"))
        show_types(a, &done);
    return true;
}

const Command CMD_CONVERT = {
    .name = "convert",
    .operands = "INPUT... | CONFIG.yml...",
    .min_operands = 1,
    .max_operands = -1,
    .group = GROUP_DATA,
    .summary = "convert between CSV, JSON and Parquet, changing no value",
    .example = "tarn convert trips.csv -o trips.parquet",
    .options = OPTIONS,
    .run = run,
    .takes_paths = true,
};
