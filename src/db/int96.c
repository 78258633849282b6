#include "db/int96.h"

#include "db/handles.h"

typedef struct __attribute__((packed)) {
    int64_t nanoseconds; /* of the day; before 1970 some writers make them negative */
    int32_t julian_day;
} Int96;

static inline void test_chunk(duckdb_data_chunk chunk, duckdb_vector output, bool (*test)(Int96)) {
    Column blobs = {type_of(TYPE_BLOB)};
    column_from_vector(NULL, &blobs, duckdb_data_chunk_get_vector(chunk, 0));
    bool *out = duckdb_vector_get_data(output);
    for (size_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; row++) {
        const Text *blob = (const Text *)blobs.values + row;
        Int96 value = {0};
        if (column_has(&blobs, row) && blob->small.len == sizeof value)
            memcpy(&value, blob->small.bytes, sizeof value);
        out[row] = test(value);
    }
}

static bool is_fine(Int96 value) { return value.nanoseconds % 1000; }

static bool has_overflowed(Int96 value) { return value.julian_day < 0; }

static void find_fine(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    (void)info;
    test_chunk(chunk, output, is_fine);
}

static void find_overflowed(duckdb_function_info info, duckdb_data_chunk chunk,
                            duckdb_vector output) {
    (void)info;
    test_chunk(chunk, output, has_overflowed);
}

void int96_register(duckdb_connection connection) {
    condition_register(connection, (Condition){INT96_IS_FINE, find_fine, NULL, DUCKDB_TYPE_BLOB});
    condition_register(connection,
                       (Condition){INT96_HAS_OVERFLOWED, find_overflowed, NULL, DUCKDB_TYPE_BLOB});
}
