#include "build/load/source_files.h"

#include "build/load/together.h"
#include "format/text/csv/layout.h"
#include "os/fs.h"
#include "source/own_columns.h"
#include "source/session_files.h"
#include "source/stream/widen.h"
#include "store/verify.h"

enum { MOST_DETOUR_NOTES = 3 };

typedef struct {
    Arena *arena;
    StrList columns; /* of `input` */
} Converted;

static void add_operands(Converted *c, const Expr *e) {
    if (e->column)
        EACH (use, e->column->uses)
            if (is_input(use->origin->table)) PUSH(c->arena, &c->columns, use->origin->field.name);
    Exprs parts = expr_parts(c->arena, e);
    EACH (part, parts) add_operands(c, *part);
}

static bool note_cast(void *converted, const Expr *e) {
    if (e->kind == EXPR_CAST && !str_eq(e->type, "VARCHAR")) add_operands(converted, e);
    return true;
}

/* The columns of `input` that `select` casts, and does not also pass on as they are. Those keep
 * their own file's type. Any other that is text in one file is read as written in all. */
static bool find_converted(Load *load, StrList *out, Err *err) {
    Step *step = load->step;
    Arena *a = step->arena;
    Sql select = step->action->query;
    QueryTree *query = NULL;
    if (select.text) TRY(bind_over_input(load, select, &query, err));
    if (!query) return true;
    StrList passed_on = {0};
    EACH (column, query->columns)
        EACH (use, (*column)->uses)
            if (!use->is_computed && is_input(use->origin->table))
                PUSH(a, &passed_on, use->origin->field.name);
    Converted cast = {a};
    tree_walk(a, query, &(Visitor){.expr = note_cast, .context = &cast});
    EACH (name, cast.columns)
        if (!strs_has(passed_on, *name)) PUSH(a, out, *name);
    return true;
}

typedef struct {
    Load *load;
    RawFiles files;
    ReadOptions read;
    StrList detours;
} Opening;

static bool open_with(Opening *o, const json_t *evidence, InputSet *out, Err *err) {
    Step *step = o->load->step;
    Conn *conn = o->load->conn;
    if (step->action->source->plugins_before.len)
        return files_open(step->arena, conn, o->files, &o->read, evidence, out, err);
    return session_open_files(step->session, step->arena, conn, o->files, &o->read, evidence, out,
                              &o->detours, err);
}

static json_t *with_typing(Arena *a, const json_t *evidence, Typing typing) {
    json_t *all = json_keep(a, json_deep_copy(evidence)), *text = json_deep_copy(typing.evidence);
    json_object_set_new(text, "schema", schema_to_json(typing.schema, true));
    json_object_set_new(all, "text", text);
    return all;
}

static bool typing_in(Arena *a, const json_t *evidence, Typing *out, Err *err) {
    out->evidence = json_object_get(evidence, "text");
    return text_evidence_schema(a, out->evidence, &out->schema, err);
}

static bool list_text_files(Arena *a, const Opening *o, TextFiles *out, Err *err) {
    EACH (file, o->files) {
        Format format = FORMAT_PARQUET;
        TRY(file->is_table || input_format(a, &file->input, &o->read, &format, err));
        if (format == FORMAT_PARQUET) continue;
        TextFile text;
        TRY(input_as_text(a, conn_db(o->load->conn), &file->input, format, &o->read, &text, err));
        PUSH(a, out, text);
    }
    return true;
}

/* A watched folder's files are read as any source's, unless that would turn a column into text or
 * fail. Then they are held to the types that widen.h allows, and the rows that do not fit are bad.
 */
static bool open_watched(Opening *o, const json_t *evidence, InputSet *out, Err *err) {
    Arena *a = o->load->step->arena;
    Typing typing, learnt;
    TRY(typing_in(a, evidence, &typing, err));
    if (!typing.schema.len) return open_with(o, evidence, out, err);
    if (!json_get_bool(evidence, UNTYPED_ARE_EMPTY))
        typing.schema = untyped_as_text(a, typing.schema, NULL);
    bool is_complete = false;
    if (!o->load->refuses_drift) {
        bool is_open = open_with(o, evidence, out, err);
        TRY(is_open ? typing_in(a, out->evidence, &learnt, err) : err->kind == ERR_INPUT);
        if (is_open && widen_to(a, &o->read, learnt, &typing)) {
            out->evidence = with_typing(a, out->evidence, typing);
            return true;
        }
        Widening widening = {.options = &o->read};
        TRY(list_text_files(a, o, &widening.files, err));
        is_complete = widen_to_fit(a, &widening, &typing);
    }
    if (!is_complete) typing.schema = untyped_as_text(a, typing.schema, NULL);
    o->read.fixed_types = true;
    return open_with(o, with_typing(a, evidence, typing), out, err);
}

/* Lets the files be bundled under their labels, as far as `select` would see the same in them. */
static bool offer_labels(Opening *o, const ArrivedFile *files, Err *err) {
    Load *load = o->load;
    const Step *step = load->step;
    Arena *a = step->arena;
    bool may_land = together_may_land(load), allowed = may_land || o->files.len > 1;
    if (allowed) TRY(together_decide(load, &allowed, err));
    const Relation *table = &load->change->table.relation;
    Landing *landing = may_land ? NEW(a, Landing) : NULL;
    if (landing)
        *landing = (Landing){table->store, table->root, load->naming,
                             step->action->max_records_per_file, &step->report->progress};
    Map taken = {0};
    for (size_t i = 0; allowed && i < o->files.len; i++) {
        const JudgedFile *file = &files[i].judged;
        RawFile *raw = &o->files.items[i];
        if (map_get(&taken, file->label) ||
            (step->action->query.text && !str_eq(file->name, file->label)))
            continue;
        map_put(a, &taken, file->label, file);
        raw->input.label = file->label;
        raw->input.size = raw->size;
        raw->input.landing = landing;
    }
    return true;
}

static void gather_arrivals(Load *load, Deliveries deliveries, ArrivedFile *files) {
    Arena *a = load->step->arena;
    Map by_likeness = {0}; /* to a place in `arrivals` */
    for (size_t i = 0; i < deliveries.len; i++) {
        int64_t snapshot_at = deliveries.items[i].entry.snapshot_at;
        const char *key = input_likeness(a, files[i].input);
        if (key && snapshot_at) key = str_fmt(a, "%s %lld", key, (long long)snapshot_at);
        const size_t *known = key ? map_get(&by_likeness, key) : NULL;
        size_t place = known ? *known : load->arrivals.len;
        if (!known)
            PUSH(a, &load->arrivals,
                 (Arrival){files[i].title, .shape = files[i].input->shape,
                           .snapshot_at = snapshot_at});
        if (key && !known) map_put(a, &by_likeness, key, arena_copy(a, &place, sizeof place));
        PUSH(a, &load->arrivals.items[place].files, &files[i]);
    }
    EACH (arrival, load->arrivals)
        if (arrival_bundle(arrival)) arrival_read_bundle(a, arrival);
}

bool source_open(Load *load, Deliveries deliveries, const json_t *evidence, bool apart,
                 InputSet *out, ArrivedFile **files, Err *err) {
    Step *step = load->step;
    Arena *a = step->arena;
    const Source *source = step->action->source;
    Opening o = {load, .read = source->read};
    *files = NEW_ARRAY(a, ArrivedFile, deliveries.len);
    TRY(deliveries_fetch(a, lake_db(step->lake), deliveries, err));
    EACH (d, deliveries) {
        (*files)[o.files.len] = (ArrivedFile){
            {d->entry.name, delivery_label(a, d)},
            source->database ? "the database" : str_fmt(a, "file \"%s\"", d->entry.name)};
        const Relation *table = d->file->table;
        TRY(!table || files_verify(table, table->files, VERIFY_CONTENT, err));
        if (d->file->is_labelled && !d->entry.turn && together_may_land(load))
            (*files)[o.files.len].labelled = table;
        PUSH(a, &o.files, *d->file);
    }
    o.read.loads_follow =
        !source->database; /* which has no text files whose types could depend on it */
    o.read.loose_names = source->normalize_names;
    o.read.quarantine_bad_rows |= source->is_stream;
    TRY(load->conn || db_connect(lake_db(step->lake), a, &load->conn, err));
    TRY(find_converted(load, &o.read.computed_from, err));
    TRY(apart || offer_labels(&o, *files, err));
    TRY((source->is_stream ? open_watched : open_with)(&o, evidence, out, err));
    load_tell(step, o.detours, MOST_DETOUR_NOTES, "the log gives the reason for", "more file");
    if (source->is_stream) json_object_set_new(out->evidence, UNTYPED_ARE_EMPTY, json_true());
    for (size_t i = 0; i < deliveries.len; i++) (*files)[i].input = &out->inputs[i];
    gather_arrivals(load, deliveries, *files);
    return true;
}

Naming source_naming(const Load *load, const json_t *given) {
    Arena *a = load->step->arena;
    const Source *source = load->step->action->source;
    Naming naming = {source->normalize_names, schema_names(a, load_own_columns(load)),
                     json_keep(a, given ? json_deep_copy(given) : json_object())};
    PUSH(a, &naming.reserved, FAILED_CHECKS_COLUMN);
    if (source->read.quarantine_bad_rows || source->is_stream) {
        PUSH(a, &naming.reserved, LINE_COLUMN);
        PUSH(a, &naming.reserved, RAW_COLUMN);
    }
    return naming;
}

CsvForm source_csv_form(Arena *a, const Input *input) {
    const TextForm *form = input->bad_rows.len ? &input->text->form : NULL;
    if (!form || form->format != FORMAT_CSV || form->is_unusual || form->has_null_marks)
        return (CsvForm){0};
    CsvDialect dialect = {form->sep, form->quote, form->spaced};
    return (CsvForm){form->sep_setting, str_slice(a, &form->quote, form->quote != 0),
                     csv_header_line(a, input->text->columns, dialect)};
}

static bool write_bad_rows(Arena *a, ArrivedFiles files, const char *path, Err *err) {
    enum { PIECE = 1 << 20 };
    File *file;
    Buf lines = {.arena = a};
    TRY(file_open(a, path, FILE_NEW, &file, err));
    EACH (each, files) {
        EACH (row, (*each)->input->bad_rows) {
            buf_fmt(&lines, "{\"file\":%td,\"line\":%lld,\"raw\":", each - files.items + 1,
                    (long long)row->line);
            json_quote(&lines, bytes_of(row->text));
            buf_str(&lines, ",\"reason\":");
            json_quote(&lines, bytes_of(row->reason));
            buf_str(&lines, "}\n");
            if (lines.len < PIECE) continue;
            TRY(file_write(file, buf_bytes(&lines), err));
            lines.len = 0;
        }
    }
    return file_write(file, buf_bytes(&lines), err);
}

/* They go through a file because a statement with a million literals would take minutes to parse.
 */
bool source_bad_rows(Step *step, const Arrival *arrival, Shape *out, Err *err) {
    Arena *a = step->arena, *scratch = arena_new();
    const char *folder = "";
    bool ok = fs_scratch_folder(a, db_limits(lake_db(step->lake)).scratch, &folder, err) &&
              write_bad_rows(scratch, arrival->files, path_join(a, folder, "bad.jsonl"), err);
    arena_free(scratch);
    TRY(ok);
    size_t longest = 0;
    SqlList labels = {0};
    EACH (file, arrival->files) {
        PUSH(a, &labels, sql_fmt(a, "%L", (*file)->judged.label));
        EACH (row, (*file)->input->bad_rows)
            longest = MAX(longest, strlen(row->text) + strlen(row->reason));
    }
    Sql label = arrival_bundle(arrival)
                    ? sql_fmt(a, ", [%S][file] AS %I", sql_join(a, labels, ","), SOURCE_FILE_COLUMN)
                    : sql_trusted("");
    out->schema = (Schema){0};
    PUSH(a, &out->schema, (Field){LINE_COLUMN, type_of(TYPE_INT64)});
    PUSH(a, &out->schema, (Field){RAW_COLUMN, type_of(TYPE_TEXT)});
    PUSH(a, &out->schema, (Field){FAILED_CHECKS_COLUMN, type_list(a, type_of(TYPE_TEXT))});
    out->select = sql_fmt(
        a,
        "SELECT line AS %I, raw AS %I, [reason] AS %I%S FROM read_ndjson(%L, hive_partitioning = false, "
        "maximum_object_size = %D, columns = {file: 'BIGINT', line: 'BIGINT', raw: 'VARCHAR', reason: 'VARCHAR'})",
        LINE_COLUMN, RAW_COLUMN, FAILED_CHECKS_COLUMN, label, path_join(a, folder, "bad.jsonl"),
        (int64_t)longest * 6 + 1024);
    return step_import(step, out, err);
}

/* A server's complaint in JSON is one record with such a key, and few of the table's. */
static bool is_error_key(const char *name) {
    static const char *keys[] = {"error",   "errors", "error_message", "errormessage",
                                 "message", "detail", "fault"};
    return strs_has_nocase((StrList){keys, COUNT(keys)}, name);
}

bool source_refuse_stranger(Step *step, const Arrival *arrival, const ArrivedFile *file,
                            bool displaces, Err *err) {
    Arena *a = step->arena;
    const Input *input = file->input;
    bool is_one_record = input->text && input->text->rows == 1;
    if (!displaces && !is_one_record) return true;
    Map known = {0};
    const char *heading;
    const json_t *name;
    json_object_foreach (step->record->ledger.names, heading, name)
        map_put(a, &known, str_lower(a, json_string_value(name)), heading);
    StrList strange = {0};
    size_t shared = 0;
    bool complains = false;
    for (size_t i = 0; i < arrival->headings.len; i++) {
        heading = arrival->headings.items[i].name;
        if (input_has_from_folder(input, heading) || input_lacks(input, heading)) continue;
        if (map_get(&known, str_lower(a, arrival->named.items[i].name))) {
            shared++;
            continue;
        }
        PUSH(a, &strange, heading);
        complains |= is_error_key(heading) && is_one_record;
    }
    bool is_error = complains && shared * 2 <= (displaces ? known.len : 0);
    if (!known.len || !strange.len || !(is_error || (displaces && !shared))) return true;
    strange.len = MIN(strange.len, 5);
    err_set(err, ERR_INPUT, "%s %s: it has \"%s\"", file->title,
            is_error ? "is an error message, and not rows of the table"
                     : "would replace rows of the table, but shares no column with it",
            strs_join(a, strange, "\", \""));
    if (displaces)
        err_hint(err,
                 "Fetch or export it again. If it is right, first remove the old rows with `tarn "
                 "forget %s FILE`.",
                 step->action->label);
    else
        err_hint(err, "Fetch it again, or take it away.");
    return err_at(err, step->action->file, 0);
}
