#include "cli/crawl_sources.h"
#include "cli/read_flags.h"
#include "cli/term.h"
#include "os/fs.h"
#include "project/database.h"
#include "tools/crawl_report.h"

#include <stdio.h>

static const char *remark_on(Arena *a, const CrawlField *f) {
    StrList remarks = {0};
    double share = f->count ? 100.0 * (double)f->nulls / (double)f->count : 0;
    if (f->nulls)
        PUSH(a, &remarks,
             f->nulls == f->count ? "always null"
             : share < 0.1        ? "<0.1% null"
                                  : str_fmt(a, "%.3g%% null", MIN(share, 99.9)));
    if (f->partitions)
        PUSH(a, &remarks, str_fmt(a, "partition, %s", str_plural(a, f->partitions, "value")));
    if (f->conflict.len)
        PUSH(a, &remarks, str_fmt(a, "conflict: %s", strs_join(a, f->conflict, " and ")));
    return strs_join(a, remarks, "; ");
}

static void add_branches(Arena *a, Grid *grid, CrawlFields fields, const char *indent) {
    static const char *const nested[] = {
        [TYPE_LIST] = "LIST", [TYPE_STRUCT] = "STRUCT", [TYPE_MAP] = "MAP"};
    EACH (f, fields) {
        bool is_last = f == &fields.items[fields.len - 1];
        const char *cells[] = {str_fmt(a, "%s%s %s", indent, is_last ? "└─" : "├─", f->name),
                               type_is_nested(f->type) ? nested[f->type->kind]
                                                       : type_name(a, f->type),
                               remark_on(a, f)};
        PUSH(a, &grid->rows, (const char **)arena_copy(a, cells, sizeof cells));
        add_branches(a, grid, f->fields, str_fmt(a, "%s%s", indent, is_last ? "   " : "│  "));
    }
}

static void print_tree(Arena *a, const CrawlTable *t) {
    const char *heads[] = {"column", "type", "notes"};
    Grid grid = {{heads, COUNT(heads)}};
    add_branches(a, &grid, t->fields, "");
    const char *place =
        t->files.len ? str_fmt(a, "%s (%s, %s)", str_plural(a, (int64_t)t->files.len, "file"),
                               t->format, str_size(a, t->size))
                     : t->format;
    printf("%s: %s in %s from %s%s\n", t->name, str_plural(a, t->rows, "row"), place,
           text_printable(a, t->from.items[0]), t->from.len > 1 ? " and others" : "");
    printf("%s\n", grid_text(a, &grid, 0));
}

static void print_ddl(const Args *args, const CrawlTable *t, size_t tables) {
    Arena *a = args->arena;
    const char *given = args_text(args, "location"),
               *root = path_absolute(a, args->operands.items[0]);
    const char *below = path_relative(root, t->folder);
    const char *location =
        t->files.items[0].origin == ORIGIN_HTTP ? t->files.items[0].input.name : t->folder;
    if (given) location = below == t->folder ? given : path_join(a, given, below);
    printf("%s%s", crawl_athena(a, t, location), tables > 1 ? "\n" : "");
    if (t->from.len > 1 || !str_eq(path_absolute(a, t->from.items[0]), t->folder))
        term_status(STYLE_WARN, "Note",
                    "Athena reads a whole folder, so the files of %s need one of their own",
                    t->name);
    if (t->unlike_file)
        term_status(STYLE_WARN, "Note",
                    "Athena reads CSV columns by position, and %s is not laid out like the rest "
                    "of %s; convert the files to Parquet",
                    t->unlike_file, t->name);
    if (t->unusual_file)
        term_status(
            STYLE_WARN, "Note",
            "Athena would misread the separators, escapes or footer of %s; convert it to Parquet",
            t->unusual_file);
    if (t->line_break_file)
        term_status(STYLE_WARN, "Note",
                    "Athena's OpenCSVSerde would misread the line breaks in the values of %s; "
                    "convert it to Parquet",
                    t->line_break_file);
    if (t->multiline_file)
        term_status(STYLE_WARN, "Note",
                    "Athena reads one JSON object a line, which %s does not have; convert it to "
                    ".jsonl",
                    t->multiline_file);
}

static void print_json_schemas(CrawlTables tables) {
    json_t *all = json_object();
    EACH (t, tables) json_object_set_new(all, t->name, crawl_json_schema(t));
    term_print_json(tables.len == 1 ? json_incref(json_object_get(all, tables.items[0].name))
                                    : json_incref(all));
    json_decref(all);
}

static bool compare(const Args *args, CrawlTables tables, Err *err) {
    Arena *a = args->arena;
    const char *path = args_text(args, "compare");
    Bytes text;
    json_t *reply;
    TRY(fs_read(a, path, &text, err));
    if (str_starts(text.data, "\xef\xbb\xbf")) text = (Bytes){text.data + 3, text.len - 3};
    TRY(json_parse(a, text, path, &reply, err));
    const json_t *glue = json_object_get(reply, "Table") ? json_object_get(reply, "Table") : reply;
    const char *name = json_get_text(glue, "Name");
    const CrawlTable *table = tables.len == 1 ? tables.items : NULL;
    EACH (t, tables)
        if (str_eq_nocase(t->name, name)) table = t;
    if (!table) {
        err_set(err, ERR_USAGE, "no table that was found is called \"%s\"", name ? name : "");
        err_hint(err, "Crawl only the files of the table to compare.");
        return false;
    }
    StrList lines;
    if (!crawl_compare(a, table, glue, &lines, err)) return err_at(err, path, 0);
    if (args_has(args, "json"))
        term_print_json(
            json_pack("{ss so}", "table", table->name, "differences", json_from_texts(lines)));
    else
        EACH (line, lines) puts(text_printable(a, *line));
    term_status(lines.len ? STYLE_WARN : STYLE_GOOD, "Compared", "%s: %s", table->name,
                str_plural(a, (int64_t)lines.len, "difference"));
    return true;
}

static bool print_tables(const Args *args, const char *output, CrawlTables tables, Err *err) {
    if (args_has(args, "compare")) return !tables.len || compare(args, tables, err);
    if (str_eq(output, "json-schema"))
        print_json_schemas(tables);
    else if (str_eq(output, "ddl"))
        EACH (t, tables) print_ddl(args, t, tables.len);
    else if (!args_has(args, "json"))
        EACH (t, tables) print_tree(args->arena, t);
    return true;
}

static bool run_crawl(Args *args, Err *err) {
    Arena *a = args->arena;
    const char *output = args_has(args, "as") ? args_text(args, "as") : "tree";

    if (!str_eq(output, "tree") && !str_eq(output, "json-schema") && !str_eq(output, "ddl"))
        return fail(err, ERR_USAGE, "option \"--as\" takes tree, json-schema or ddl, not \"%s\"",
                    output);

    const char *database = database_kind(args->operands.items[0]) ? args->operands.items[0] : NULL;
    if (database && str_eq(output, "ddl"))
        return fail(err, ERR_USAGE, "ddl for Athena describes files, and not a database");

    ReadOptions options;
    Db *db;
    CrawlTables all, readable = {0};
    TRY(args_read_options(args, &options, err));
    TRY(args_open_db(args, NULL, &db, err) &&
        crawl(a, db, args->operands.items[0], &options, &all, err));
    json_t *report = json_keep(a, json_array());
    int64_t failed = 0;
    EACH (t, all) {
        json_array_append_new(report, crawl_json(a, t));
        if (t->fields.len) PUSH(a, &readable, *t);
        failed += t->problem != NULL;
    }
    if (args_has(args, "json") && !args_has(args, "compare") && str_eq(output, "tree"))
        term_print_json(json_pack("{sO}", "tables", report));
    TRY(print_tables(args, output, readable, err));
    fflush(stdout);
    if (args_has(args, "write"))
        TRY(crawl_write_sources(a, readable, database,
                                database ? "" : args_read_options_text(args, &options), err));
    EACH (t, all)
        if (t->problem) term_error(t->problem);
    return !failed || fail(err, ERR_INPUT, "could not read %s of %s", str_count(a, failed),
                           str_plural(a, (int64_t)all.len, "table"));
}

static const Option OPTIONS[] = {
    {"as", "FORM", "print a tree (the default), json-schema, or ddl for Athena"},
    {"location", "URL", "for ddl: where PATH is on S3"},
    {"compare", "FILE", "list the differences from a reply of `aws glue get-table`"},
    {"write", NULL, "create sources/NAME.yaml for each table that has none"},
    {"json", NULL, "print all that was found as JSON"},
    {.include = READ_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {0},
};

const Command CMD_CRAWL = {
    .name = "crawl",
    .operands = "PATH",
    .min_operands = 1,
    .max_operands = 1,
    .group = GROUP_DATA,
    .summary = "find the tables, partitions and schemas in raw files or a database",
    .example = "tarn crawl data/raw --write",
    .options = OPTIONS,
    .run = run_crawl,
    .takes_paths = true,
};
