/* One table's fields: their types, nulls, conflicts and partitions. */
#include "format/text/survey.h"
#include "os/fs.h"
#include "source/evolve.h"
#include "source/files/members.h"
#include "tools/crawl.h"

CrawlFields crawl_fields(Arena *a, Schema schema) {
    CrawlFields fields = {0};
    EACH (field, schema)
        PUSH(
            a, &fields,
            (CrawlField){field->name, field->type, .fields = crawl_fields(a, field->type->fields)});
    return fields;
}

static CrawlField *find_field(CrawlFields fields, const char *name) {
    EACH (field, fields)
        if (str_eq_nocase(field->name, name)) return field;
    return NULL;
}

static void add_kind(Arena *a, CrawlField *field, const char *kind) {
    if (!strs_has(field->conflict, kind)) PUSH(a, &field->conflict, kind);
}

/* Parquet files each state their types. */
static void note_stated_types(Arena *a, CrawlFields fields, Schema schema) {
    EACH (own, schema) {
        CrawlField *field = find_field(fields, own->name);
        TypeKind kind = own->type->kind;
        if (!field || kind == TYPE_NULL) continue;
        add_kind(a, field,
                 kind == TYPE_STRUCT ? "STRUCT"
                 : kind == TYPE_LIST ? "LIST"
                 : kind == TYPE_MAP  ? "MAP"
                                     : type_name(a, own->type));
        note_stated_types(a, field->fields, own->type->fields);
    }
}

/* In JSON the reader has seen each value. A date among other strings is just a string. */
static void note_seen_kinds(Arena *a, CrawlField *field, const Node *node) {
    static const struct {
        Seen seen;
        const char *name;
    } kinds[] = {{SEEN_NUMBER, "number"},
                 {SEEN_BOOL, "boolean"},
                 {SEEN_TEXT | SEEN_MOMENT, "text"},
                 {SEEN_OBJECT, "object"},
                 {SEEN_ARRAY, "list"}};
    for (size_t i = 0; i < COUNT(kinds) && field->type &&
                       (field->type->kind == TYPE_TEXT || field->type->kind == TYPE_JSON);
         i++)
        if (node->tally.seen & kinds[i].seen) add_kind(a, field, kinds[i].name);
    if (node->element && field->type && field->type->kind == TYPE_LIST)
        note_seen_kinds(a, field->fields.items, node->element);
    EACH (inner, node->fields) {
        CrawlField *own = find_field(field->fields, (*inner)->name);
        if (own) note_seen_kinds(a, own, *inner);
    }
}

static void drop_agreements(CrawlFields fields) {
    EACH (field, fields) {
        if (field->conflict.len < 2) field->conflict.len = 0;
        drop_agreements(field->fields);
    }
}

typedef struct {
    CrawlField *field;
    Sql value;
} Counted;
typedef LIST(Counted) Counteds;

/* A struct's fields are counted in the same rows as the struct. */
static void list_counted(Arena *a, CrawlFields fields, const Sql *outer, Counteds *out) {
    EACH (field, fields) {
        Sql value =
            outer ? sql_fmt(a, "(%S).%I", *outer, field->name) : sql_fmt(a, "%I", field->name);
        PUSH(a, out, (Counted){field, value});
        if (field->type->kind == TYPE_STRUCT) list_counted(a, field->fields, &value, out);
    }
}

static bool count_nulls(Arena *a, Conn *conn, CrawlFields fields, Sql select, Err *err) {
    Counteds all = {0};
    SqlList counts = {0};
    Rows rows;
    list_counted(a, fields, NULL, &all);
    EACH (c, all) PUSH(a, &counts, sql_fmt(a, "count(%S)", c->value));
    TRY(conn_rows(conn, a,
                  sql_fmt(a, "SELECT count(*), %S FROM (%S\n)", sql_join(a, counts, ", "), select),
                  &rows, err));
    for (size_t i = 0; i < all.len; i++) {
        CrawlField *field = all.items[i].field;
        Sql value = all.items[i].value;
        field->count += rows_int(&rows, 0, 0);
        field->nulls += rows_int(&rows, 0, 0) - rows_int(&rows, 0, i + 1);
        if (field->type->kind != TYPE_LIST && field->type->kind != TYPE_MAP) continue;
        Sql items = field->type->kind == TYPE_LIST
                        ? sql_fmt(a, "unnest(%S) AS element", value)
                        : sql_fmt(a, "unnest(map_keys(%S)) AS key, unnest(map_values(%S)) AS value",
                                  value, value);
        TRY(count_nulls(a, conn, field->fields, sql_fmt(a, "SELECT %S FROM (%S\n)", items, select),
                        err));
    }
    return true;
}

/* Folders with no name for their value get Glue's: partition_0 and so on. */
static void note_partitions(Arena *a, CrawlTable *table) {
    Map seen = {0};
    EACH (file, table->files) {
        StrList folders = str_split(a, path_folder(a, file->input.below), '/');
        int unnamed = 0;
        EACH (folder, folders) {
            if (!crawl_is_partition(*folder) || file->is_table) continue;
            const char *equals = strchr(*folder, '=');
            const char *name =
                equals ? percent_decode(a, str_slice(a, *folder, (size_t)(equals - *folder)))
                       : str_fmt(a, "partition_%d", unnamed++);
            if (!find_field(table->fields, name))
                PUSH(a, &table->fields, (CrawlField){name, type_of(TYPE_TEXT), table->rows});
            const char *key = str_fmt(a, "%s/%s", name, *folder);
            find_field(table->fields, name)->partitions += !map_get(&seen, key);
            map_put(a, &seen, key, key);
        }
    }
}

static void note_delta_partitions(Arena *a, CrawlTable *table, const Relation *relation) {
    for (size_t i = 0; i < relation->partition_by.len; i++) {
        Map seen = {0};
        EACH (file, relation->files)
            map_put(a, &seen, file->partition[i] ? file->partition[i] : "", file);
        find_field(table->fields, relation->partition_by.items[i])->partitions = (int64_t)seen.len;
    }
}

/* The format of a file whose name does not tell, and a CSV file's separator and header. */
static void note_layout(Arena *a, const RawFile *file, const Input *input, CrawlTable *table) {
    if (file->is_table) return;
    const TextForm *form = input->text ? &input->text->form : NULL;
    if (!form || form->format == FORMAT_JSON) table->format = form ? "json" : "parquet";
    if (!form || form->format != FORMAT_CSV || format_of(a, file->input.below) == FORMAT_WORKBOOK)
        return;
    table->format = "csv";
    table->separator = str_copy(a, form->sep_setting);
    table->header_lines = form->lines_above;
}

/* Every CSV value is text, so a conflict is a column of mostly numbers with some that are not. */
static bool note_stray_text(Arena *a, Arena *scratch, Conn *conn, CrawlFields fields,
                            const Input *inputs, size_t files, Err *err) {
    SqlList counts = {0};
    EACH (field, fields)
        PUSH(scratch, &counts,
             type_is_plain_text(field->type)
                 ? sql_fmt(scratch, "count(TRY_CAST(%I AS DOUBLE))", field->name)
                 : sql_trusted("0"));
    int64_t *numbers = NEW_ARRAY(scratch, int64_t, fields.len);
    for (size_t file = 0; file < files; file++) {
        Rows rows;
        TRY(conn_rows(conn, scratch,
                      sql_fmt(scratch, "SELECT %S, count(*) FROM (%S\n)",
                              sql_join(scratch, counts, ", "), inputs[file].shape.select),
                      &rows, err));
        for (size_t i = 0; i < fields.len; i++) numbers[i] += rows_int(&rows, 0, i);
    }
    EACH (field, fields) {
        int64_t values = field->count - field->nulls, found = numbers[field - fields.items];
        if (found == values || found * 2 < values) continue;
        add_kind(a, field, "number");
        add_kind(a, field, "text");
    }
    return true;
}

static bool note_line_breaks(Arena *a, Arena *scratch, Conn *conn, CrawlTable *table,
                             RawFiles files, const Input *inputs, Err *err) {
    SqlList tests = {0};
    EACH (field, table->fields)
        if (type_is_plain_text(field->type))
            PUSH(scratch, &tests,
                 sql_fmt(scratch, "contains(%I, chr(10)) OR contains(%I, chr(13))", field->name,
                         field->name));
    for (size_t i = 0; i < files.len && tests.len && !table->line_break_file; i++) {
        Rows rows;
        TRY(conn_rows(conn, scratch,
                      sql_fmt(scratch, "SELECT 1 FROM (%S\n) WHERE %S LIMIT 1",
                              inputs[i].shape.select, sql_join(scratch, tests, " OR ")),
                      &rows, err));
        if (rows.rows.len) table->line_break_file = str_copy(a, files.items[i].input.name);
    }
    return true;
}

static void note_spellings(CrawlFields fields, const Node *root) {
    const Seen not_plain = SEEN_GROUPED | SEEN_LOADED_AS_COMMA | SEEN_INFINITE;
    EACH (node, root->fields) {
        CrawlField *field = find_field(fields, (*node)->name);
        if (field && (*node)->tally.seen & not_plain) field->is_for_people = true;
    }
}

/* A reader that goes by position takes every CSV file to be laid out like the table. */
static bool is_laid_out_alike(const CrawlTable *table, const TextFileResult *file,
                              const TextFileResult *first) {
    size_t place = 0;
    EACH (name, file->columns) {
        while (place < table->fields.len && table->fields.items[place].partitions &&
               !str_eq_nocase(table->fields.items[place].name, *name))
            place++;
        TRY(place < table->fields.len && str_eq_nocase(table->fields.items[place++].name, *name));
    }
    return file->form.sep == first->form.sep && file->form.lines_above == first->form.lines_above;
}

static void note_odd_files(CrawlTable *table, const Input *inputs) {
    const TextFileResult *first = NULL;
    for (size_t i = 0; i < table->files.len; i++) {
        const TextFileResult *file = inputs[i].text;
        const char *name = table->files.items[i].input.name;
        if (!file || !file->rows) continue;
        if (!first) first = file;
        if (file->form.format == FORMAT_JSON && !file->form.json_lines)
            table->multiline_file = name;
        if (file->form.format == FORMAT_CSV && !is_laid_out_alike(table, file, first))
            table->unlike_file = name;
        if (file->form.is_unusual || file->passed_over.footer_lines) table->unusual_file = name;
    }
}

static bool measure(Arena *a, Arena *scratch, Db *db, const ReadOptions *options, CrawlTable *table,
                    Err *err) {
    RawFiles files = {arena_copy(scratch, table->files.items, table->files.len * sizeof(RawFile)),
                      table->files.len};
    TRY(files_fetch(scratch, db, files, err));
    EACH (file, files) table->size += file->size;
    TRY(members_expand(scratch, db, options->member, NULL, &files, err));

    Conn *conn;
    InputSet set;
    Schema schema;
    TRY(db_connect(db, scratch, &conn, err) &&
        files_open(scratch, conn, files, options, NULL, &set, err));
    const Input *stated = arena_copy(scratch, set.inputs, files.len * sizeof(Input));
    TRY(evolve_inputs(scratch, conn, files, set.inputs, &schema, err));
    if (!schema.len) return true;
    note_layout(a, files.items, stated, table);
    table->fields = crawl_fields(a, schema_copy(a, schema));
    for (size_t i = 0; i < files.len; i++) {
        if (str_eq(table->format, "parquet"))
            note_stated_types(a, table->fields, stated[i].shape.schema);
        TRY(count_nulls(scratch, conn, table->fields, set.inputs[i].shape.select, err));
    }
    const Node *seen =
        node_from_json(scratch, json_object_get(json_object_get(set.evidence, "text"), "seen"));
    if (str_eq(table->format, "csv")) {
        TRY(note_stray_text(a, scratch, conn, table->fields, set.inputs, files.len, err));
        TRY(note_line_breaks(a, scratch, conn, table, files, set.inputs, err));
        note_spellings(table->fields, seen);
    }
    if (str_eq(table->format, "json"))
        note_seen_kinds(a, &(CrawlField){.fields = table->fields}, seen);
    drop_agreements(table->fields);
    EACH (field, table->fields) table->rows = field->count;
    note_partitions(a, table);
    if (files.items[0].origin != ORIGIN_MEMBER) note_odd_files(table, set.inputs);
    if (files.items[0].table) note_delta_partitions(a, table, files.items[0].table);
    return true;
}

bool crawl_measure(Arena *a, Db *db, const ReadOptions *options, CrawlTable *table, Err *err) {
    Arena *scratch = arena_new();
    bool ok = measure(a, scratch, db, options, table, err);
    arena_free(scratch);
    return ok;
}
