#include "db/column_sums.h"

#include "db/handles.h"
#include "os/hash.h"

#include <stdatomic.h>
#include <xxhash.h>

enum { ARGUMENT_CONDITION, ARGUMENT_KEY, FIRST_VALUE };

struct ColumnSums {
    const char *function;
    Schema columns;
    _Atomic uint64_t *sums;
};

/* SplitMix64's last step: one to one, and each bit of the input reaches all of the output. */
static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

/* `width` is 0 for a Text. */
static inline uint64_t hash_value(const void *values, size_t width, size_t row, uint64_t key) {
    const char *value = (const char *)values + row * width;
    uint64_t bits = 0;
    if (!width) {
        Bytes text = text_bytes((const Text *)values + row);
        return XXH3_64bits_withSeed(text.data, text.len, key);
    }
    if (width > sizeof bits) return XXH3_64bits_withSeed(value, width, key);
    memcpy(&bits, value, width);
    return mix(key + bits);
}

static inline uint64_t sum_values(const Column *column, size_t width, const bool *counts,
                                  const uint64_t *keys, size_t rows) {
    uint64_t sum = 0;
    for (size_t row = 0; row < rows; row++)
        if (counts[row])
            sum += column_has(column, row) ? hash_value(column->values, width, row, keys[row])
                                           : mix(~keys[row]);
    return sum;
}

/* The usual widths are spelt out, so that each gets a loop of its own. */
static uint64_t sum_column(const Column *column, const bool *counts, const uint64_t *keys,
                           size_t rows) {
    bool is_text = column->type->kind == TYPE_TEXT || column->type->kind == TYPE_BLOB;
    size_t width = is_text ? 0 : column_width(column->type);
    return width == 8   ? sum_values(column, 8, counts, keys, rows)
           : width == 4 ? sum_values(column, 4, counts, keys, rows)
                        : sum_values(column, width, counts, keys, rows);
}

static void add_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    ColumnSums *s = duckdb_scalar_function_get_extra_info(info);
    size_t rows = duckdb_data_chunk_get_size(chunk);
    const bool *counts =
        duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, ARGUMENT_CONDITION));
    const uint64_t *keys =
        duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, ARGUMENT_KEY));
    for (size_t i = 0; i < s->columns.len; i++) {
        Column column = {s->columns.items[i].type};
        column_from_vector(NULL, &column, duckdb_data_chunk_get_vector(chunk, FIRST_VALUE + i));
        s->sums[i] += sum_column(&column, counts, keys, rows);
    }
    memcpy(duckdb_vector_get_data(output), counts, rows);
}

ColumnSums *column_sums_new(Arena *a, Conn *conn, Schema columns) {
    ColumnSums *s = NEW(a, ColumnSums);
    *s = (ColumnSums){str_fmt(a, "tarn_sums_%s", random_hex(a, 8)), columns,
                      arena_alloc(a, columns.len * sizeof *s->sums)};
    condition_register(conn->handle, (Condition){s->function, add_chunk, s, DUCKDB_TYPE_BOOLEAN,
                                                 .takes_more = true});
    return s;
}

Sql column_sums_add(Arena *a, const ColumnSums *s, Sql condition, Sql key, SqlList values) {
    return sql_fmt(a, "%I(%S, %S, %S)", s->function, condition, key, sql_join(a, values, ", "));
}

uint64_t column_sum(const ColumnSums *s, size_t column) { return s->sums[column]; }
