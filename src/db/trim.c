#include "db/trim.h"

#include "db/handles.h"
#include "os/search.h"

#define SPACES                                                                                     \
    " \u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u202F\u205F\u3000"
enum { LONGEST_SPACE = 3 };

Sql trim_column(Arena *a, Dialect dialect, const char *name) {
    if (dialect == DIALECT_DUCKDB) return sql_fmt(a, "tarn_trim(%I)", name);
    return sql_for(dialect, a, "btrim(%I, %L)", name, SPACES);
}

static bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/* Takes one whole character, which in UTF-8 can match only a whole one. */
static bool is_space(const char *character, size_t len) {
    if (len == 1) return *character == ' ';
    return len <= LONGEST_SPACE && mem_find(SPACES, sizeof SPACES - 1, character, len);
}

static Bytes trimmed(Bytes text) {
    while (text.len) {
        size_t len = 1;
        while (len < text.len && is_continuation(text.data[len])) len++;
        if (!is_space(text.data, len)) break;
        text = (Bytes){text.data + len, text.len - len};
    }
    while (text.len) {
        size_t len = 1;
        while (len < text.len && is_continuation(text.data[text.len - len])) len++;
        if (!is_space(text.data + text.len - len, len)) break;
        text.len -= len;
    }
    return text;
}

static bool any_is_padded(const Column *texts, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        if (!column_has(texts, row)) continue;
        Bytes text = text_bytes((const Text *)texts->values + row);
        if (trimmed(text).len < text.len) return true;
    }
    return false;
}

static void trim_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    (void)info;
    duckdb_vector input = duckdb_data_chunk_get_vector(chunk, 0);
    Column texts = {type_of(TYPE_TEXT), duckdb_vector_get_data(input),
                    duckdb_vector_get_validity(input)};
    size_t rows = duckdb_data_chunk_get_size(chunk);
    if (!any_is_padded(&texts, rows)) {
        duckdb_vector_reference_vector(output, input);
        return;
    }
    duckdb_vector_ensure_validity_writable(output);
    for (size_t row = 0; row < rows; row++) {
        if (column_has(&texts, row)) {
            Bytes text = trimmed(text_bytes((const Text *)texts.values + row));
            duckdb_vector_assign_string_element_len(output, row, text.data, text.len);
        } else {
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
        }
    }
}

void trim_register(duckdb_connection connection) {
    text_function_register(connection, "tarn_trim", NULL, trim_chunk, NULL);
}
