#include "db/prefetch.h"

#include "db/handles.h"

#define FUNCTION "tarn_prefetch"

static void prefetch_chunk(duckdb_function_info info, duckdb_data_chunk chunk,
                           duckdb_vector output) {
    enum { TO_SECOND_LEVEL = 2 }; /* a batch's texts would not fit in the first */
    (void)info;
    size_t rows = duckdb_data_chunk_get_size(chunk);
    Column texts = {type_of(TYPE_TEXT)};
    column_from_vector(NULL, &texts, duckdb_data_chunk_get_vector(chunk, 0));
    memset(duckdb_vector_get_data(output), true, rows);
    for (size_t row = 0; row < rows; row++) {
        const Text *text = (const Text *)texts.values + row;
        if (!column_has(&texts, row) || text->large.len <= TEXT_INLINE) continue;
        __builtin_prefetch(text->large.data, 0, TO_SECOND_LEVEL);
        __builtin_prefetch(text->large.data + text->large.len - 1, 0, TO_SECOND_LEVEL);
    }
}

void prefetch_register(duckdb_connection connection) {
    condition_register(connection,
                       (Condition){FUNCTION, prefetch_chunk, .first = DUCKDB_TYPE_VARCHAR});
}

/* The calls are further columns, which the schema leaves out of the batches. */
Shape shape_prefetching(Arena *a, const Shape *shape) {
    SqlList columns = {0};
    PUSH(a, &columns, sql_trusted("*"));
    for (size_t i = 0; i < shape->schema.len; i++)
        if (type_is_plain_text(shape->schema.items[i].type))
            PUSH(a, &columns, sql_fmt(a, FUNCTION "(#%D)", (int64_t)i + 1));
    return (Shape){shape->schema,
                   sql_fmt(a, "FROM (%S\n) SELECT %S", shape->select, sql_join(a, columns, ", "))};
}
