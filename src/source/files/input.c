#include "source/files/input_parts.h"

#include "format/text/plan.h"
#include "format/workbook/sheet.h"
#include "os/fs.h"

bool input_format(Arena *a, const InputFile *file, const ReadOptions *options, Format *out,
                  Err *err) {
    *out = options->format ? options->format : format_of(a, file->below ? file->below : file->name);
    if (*out) return true;
    char magic[5] = {0};
    size_t got;
    File *opened;
    Arena *scratch = arena_new();
    bool ok = file_open(scratch, file->path, FILE_READ, &opened, err) &&
              file_read(opened, 0, magic, sizeof magic - 1, &got, err);
    arena_free(scratch);
    if (str_eq(magic, "PAR1")) *out = FORMAT_PARQUET;
    if (str_eq(magic, "PK\3\4")) *out = FORMAT_WORKBOOK;
    return ok;
}

bool input_as_text(Arena *a, Db *db, const InputFile *file, Format format,
                   const ReadOptions *options, TextFile *out, Err *err) {
    *out = (TextFile){file->name, file->path, .format = format};
    return format != FORMAT_WORKBOOK ||
           sheet_to_text(a, file->path, options, db_limits(db), &out->path, err) ||
           err_at(err, file->name, 0);
}

bool input_is_spelling(Field stated, const char *name) {
    return stated_type(&(ReadOptions){.columns = {&stated, 1}}, name);
}

bool input_has_from_folder(const Input *input, const char *column) {
    size_t count = input->folder_values.len;
    return count && schema_find((Schema){input->shape.schema.items + input->own.schema.len, count},
                                column) >= 0;
}

bool input_lacks(const Input *input, const char *column) {
    const TextFileResult *text = input->text;
    if (!text || !input->all_columns || (text->rows && text->form.format == FORMAT_TEXT) ||
        index_find(input->all_columns, column) < 0 || input_has_from_folder(input, column) ||
        strs_has_nocase(text->columns, column))
        return false;
    Arena *a = arena_new();
    bool has_key = map_get(&text->keys, str_lower(a, column));
    arena_free(a);
    return !has_key;
}

bool input_check_stated(const ReadOptions *options, StrList names, Err *err) {
    EACH (field, options->columns) {
        bool found = false;
        EACH (name, names) found = found || input_is_spelling(*field, *name);
        if (found) continue;
        const char *nearest = strs_nearest(names, field->name);
        err_set(err, ERR_INPUT, "\"columns\" gives a type to \"%s\", but there is no such column",
                field->name);
        if (nearest) err_hint(err, "Change it to \"%s\".", nearest);
        return false;
    }
    return true;
}

/* Only on a first load: later files may lack a column that the table has. */
static bool check_stated(Arena *a, const ReadOptions *options, const Input *inputs, size_t count,
                         Err *err) {
    StrList names = {0};
    Map seen = {0};
    for (size_t i = 0; options->columns.len && i < count; i++) {
        EACH (field, inputs[i].shape.schema) {
            if (!map_get(&seen, field->name)) PUSH(a, &names, field->name);
            map_put(a, &seen, field->name, field);
        }
    }
    return !names.len || input_check_stated(options, names, err);
}

static bool find_kinds(Arena *a, Conn *conn, InputFiles files, const Input *inputs,
                       InputTables tables, const ReadOptions *options, Node *kinds, Err *err) {
    for (size_t i = 0; i < files.len; i++)
        if (!inputs[i].bundle &&
            !kinds_add_rows(a, conn, options, &inputs[i].shape,
                            inputs[i].stored.len ? files.items[i].path : NULL, kinds, err))
            return err_at(err, files.items[i].name, 0);
    EACH (table, tables) TRY(kinds_add_rows(a, conn, options, table, NULL, kinds, err));
    return true;
}

bool inputs_open(Arena *a, Conn *conn, InputFiles files, InputTables tables,
                 const ReadOptions *options, const json_t *evidence, InputSet *out, Err *err) {
    *out = (InputSet){.inputs = NEW_ARRAY(a, Input, files.len)};
    Node *kinds = node_from_json(a, json_object_get(evidence, "kinds"));
    ReadOptions with_kinds = *options;
    with_kinds.elsewhere = kinds;
    TextJob job = {.options = &with_kinds, .evidence = json_object_get(evidence, "text")};
    Schema earlier = {0};
    if (options->fixed_types) TRY(text_evidence_schema(a, job.evidence, &earlier, err));
    if (earlier.len) job.fixed = &earlier;
    UnopenedList texts = {0}, parquets = {0};
    for (size_t i = 0; i < files.len; i++) {
        const InputFile *file = &files.items[i];
        Format format;
        TRY(input_format(a, file, options, &format, err));
        PUSH(a, format == FORMAT_PARQUET ? &parquets : &texts, (Unopened){file, &out->inputs[i]});
        if (format == FORMAT_PARQUET) continue;
        TextFile text;
        TRY(input_as_text(a, conn_db(conn), file, format, options, &text, err));
        PUSH(a, &job.files, text);
    }
    TRY(parquet_inputs_bundle(a, conn, parquets, &with_kinds, kinds, err));
    EACH (each, parquets)
        if (!each->input->bundle &&
            !parquet_input_open(a, conn, each->file, &with_kinds, each->input, err))
            return err_at(err, each->file->name, 0);
    TRY(parquet_inputs_share_scans(a, conn, parquets, &with_kinds, kinds, err));
    if (texts.len || options->loads_follow)
        TRY(find_kinds(a, conn, files, out->inputs, tables, options, kinds, err));
    TextResult text = {.evidence = json_keep(a, json_deep_copy(job.evidence))};
    if (texts.len) TRY(text_inputs_open(a, conn, job, texts, &text, err));
    out->now_text = text.now_text;
    for (size_t i = 0; i < files.len; i++) out->inputs[i].own = out->inputs[i].shape;
    json_t *folders;
    TRY(folder_columns_add(a, files, &with_kinds, json_object_get(evidence, "folders"), out,
                           &folders, err));
    json_keep(a, folders);
    bool clashes = false;
    for (size_t i = 0; i < files.len && !job.fixed; i++)
        clashes |= kinds_add_clashes(a, options, &out->inputs[i], text.schema, kinds);
    if (clashes) {
        json_t *known = json_keep(a, evidence ? json_deep_copy(evidence) : json_object());
        json_object_set_new(known, "kinds", node_to_json(kinds));
        TRY(inputs_open(a, conn, files, tables, options, known, out, err));
        return evidence || check_stated(a, options, out->inputs, files.len, err);
    }
    out->evidence =
        json_keep(a, json_pack("{sO* sO* so*}", "text", text.evidence, "folders", folders, "kinds",
                               kinds->fields.len ? node_to_json(kinds) : NULL));
    return evidence || check_stated(a, options, out->inputs, files.len, err);
}
