/* Putting Parquet files in a bundle, and the SQL that takes some files' rows out of any. */
#include "source/files/input_parts.h"

#include "format/text/utf8.h"
#include "source/files/splice/splice.h"

bool file_may_be_bundled(const InputFile *file) {
    return file->label && utf8_valid_len(bytes_of(file->label)) == strlen(file->label);
}

bool bundle_make(Arena *a, Conn *conn, Shape rows, UnopenedList members, const ReadOptions *options,
                 Node *kinds, Err *err) {
    Schema own = {rows.schema.items, rows.schema.len - 1};
    if (!own.len || !str_eq(own.items[own.len].name, SPLICE_LABEL)) return true;
    Bundle *bundle = NEW(a, Bundle);
    *bundle = (Bundle){{own, rows.select}, SPLICE_LABEL, members.len};
    TRY(kinds_add_rows(a, conn, options, &bundle->rows, members.items[0].file->path, kinds, err));
    EACH (member, members)
        *member->input = (Input){{own}, .bundle = bundle, .label = member->file->label};
    return true;
}

const char *input_likeness(Arena *a, const Input *input) {
    if (!input->bundle) return NULL;
    Buf text = {.arena = a};
    buf_fmt(&text, "%p %zu", (const void *)input->bundle, input->own.schema.len);
    EACH (field, input->shape.schema) {
        buf_char(&text, ' ');
        json_quote(&text, bytes_of(field->name));
    }
    return buf_text(&text);
}

static Sql text_list(Arena *a, SqlList literals) {
    return sql_fmt(a, "unnest(CAST([%S] AS VARCHAR[]))", sql_join(a, literals, ","));
}

Sql bundle_select(Arena *a, InputList inputs, Schema columns) {
    const Input *first = inputs.items[0];
    const Bundle *bundle = first->bundle;
    size_t own = columns.len - first->folder_values.len;
    SqlList values = {0}, labels = {0}, by_file = {0};
    for (size_t i = 0; i < own; i++)
        PUSH(a, &values, sql_fmt(a, "bundle.%I", columns.items[i].name));
    EACH (input, inputs) PUSH(a, &labels, sql_fmt(a, "%L", (*input)->label));
    PUSH(a, &by_file, sql_fmt(a, "%S AS label", text_list(a, labels)));
    for (size_t i = 0; i < first->folder_values.len; i++) {
        const Field *field = &columns.items[own + i];
        SqlList texts = {0};
        EACH (input, inputs)
            PUSH(a, &texts, sql_fmt(a, "%L", (*input)->folder_values.items[i].text));
        PUSH(a, &by_file, sql_fmt(a, "%S AS folder%D", text_list(a, texts), (int64_t)i));
        Sql value = folder_cast(a, first->label, first->folder_values.items[i], *field,
                                sql_fmt(a, "files.folder%D", (int64_t)i));
        PUSH(a, &values, sql_fmt(a, "%S AS %I", value, field->name));
    }
    PUSH(a, &values, sql_fmt(a, "bundle.%I", bundle->label_column));
    Sql all =
        sql_fmt(a, "SELECT %S FROM (%S) AS bundle", sql_join(a, values, ", "), bundle->rows.select);
    if (inputs.len == bundle->file_count && !first->folder_values.len) return all;
    return sql_fmt(a, "%S JOIN (SELECT %S) AS files ON bundle.%I = files.label", all,
                   sql_join(a, by_file, ", "), bundle->label_column);
}
