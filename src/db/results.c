/* A query's rows, as column batches or as text. */
#include "db/handles.h"

#include "db/pool.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/thread.h"
#include "types/value.h"

#include <stdlib.h>

void column_from_vector(Arena *a, Column *column, duckdb_vector vector) {
    const Type *type = column->type;
    column->values = duckdb_vector_get_data(vector);
    column->valid = duckdb_vector_get_validity(vector);
    if (!type_is_nested(type)) return;
    /* A map is a list of structs. */
    if (type->kind != TYPE_STRUCT) vector = duckdb_list_vector_get_child(vector);
    column->children = NEW_ARRAY(a, Column, type->fields.len);
    for (size_t i = 0; i < type->fields.len; i++) {
        column->children[i].type = type->fields.items[i].type;
        column_from_vector(a, &column->children[i],
                           type->kind == TYPE_LIST ? vector
                                                   : duckdb_struct_vector_get_child(vector, i));
    }
}

static Batch batch_from_chunk(Arena *a, duckdb_data_chunk chunk, size_t first_column,
                              Schema schema) {
    Batch batch = {NEW_ARRAY(a, Column, schema.len), schema.len, duckdb_data_chunk_get_size(chunk)};
    for (size_t i = 0; i < schema.len; i++) {
        batch.columns[i].type = schema.items[i].type;
        column_from_vector(a, &batch.columns[i],
                           duckdb_data_chunk_get_vector(chunk, first_column + i));
    }
    return batch;
}

/* Whether DuckDB's vectors of the type are not laid out as a batch's are. Those of JSON are. */
static bool needs_text(const Type *type) {
    EACH (field, type->fields)
        if (needs_text(field->type)) return true;
    return type->logical && type->logical != LOGICAL_JSON;
}

/* The shape's rows as a batch holds them. */
static Sql select_for_batches(Arena *a, const Shape *shape) {
    if (!needs_text(&(Type){TYPE_STRUCT, .fields = shape->schema})) return shape->select;
    SqlList values = {0};
    EACH (field, shape->schema) {
        Sql value = sql_fmt(a, "#%D", (int64_t)values.len + 1);
        if (needs_text(field->type))
            value = sql_fmt(a, "CAST(%S AS %T)", value, type_physical(a, field->type));
        PUSH(a, &values, value);
    }
    return sql_fmt(a, "FROM (%S\n) SELECT %S", shape->select, sql_join(a, values, ", "));
}

/* DuckDB counts a text as 16 bytes whatever its length, so the rows are limited too. */
bool conn_read_ahead(Conn *c, Schema columns, Err *err) {
    enum { LEAST_BYTES = 1000, MOST_BYTES = 8 << 20, LONG_ROW_BYTES = 128 << 10 };
    int64_t rows = db_limits(c->db).memory / LONG_ROW_BYTES, bytes = LEAST_BYTES;
    EACH (field, columns) bytes += rows * (int64_t)column_width(field->type);
    return connection_execute(
        c->handle, sql_fmt(c->arena, "SET streaming_buffer_size = '%DB'", MIN(bytes, MOST_BYTES)),
        err);
}

struct Cursor {
    Conn *conn;
    Shape shape;
    duckdb_result result;
};

static void close_cursor(void *subject) {
    Cursor *cursor = subject;
    duckdb_destroy_result(&cursor->result);
    pool_work_ends();
    conn_forget_described(cursor->conn);
}

bool cursor_open(Conn *c, Arena *a, const Shape *shape, Cursor **out, Err *err) {
    Cursor *cursor = *out = NEW(a, Cursor);
    *cursor = (Cursor){c, {shape->schema, select_for_batches(a, shape)}};
    Sql select = cursor->shape.select;
    duckdb_prepared_statement statement = c->described.statement;
    bool is_ready = str_eq(c->described.text, select.text)
                        ? cancel_check(err)
                        : conn_prepare(c, a, select, &statement, err);
    pool_work_starts();
    arena_defer(a, close_cursor, cursor);
    return is_ready &&
           (duckdb_execute_prepared_streaming(statement, &cursor->result) == DuckDBSuccess ||
            db_fail(select, duckdb_result_error(&cursor->result), err));
}

static void drop_chunk(void *chunk) { duckdb_destroy_data_chunk(&(duckdb_data_chunk){chunk}); }

bool cursor_next(Cursor *cursor, Arena *a, Batch *out, Err *err) {
    duckdb_data_chunk chunk = duckdb_fetch_chunk(cursor->result);
    *out = (Batch){0};
    if (!chunk) { /* either the end or a failure */
        const char *error = duckdb_result_error(&cursor->result);
        return !error || db_fail(cursor->shape.select, error, err);
    }
    arena_defer(a, drop_chunk, chunk);
    *out = batch_from_chunk(a, chunk, 0, cursor->shape.schema);
    return true;
}

bool conn_stream(Conn *c, const Shape *shape, BatchFn receive, void *context, Err *err) {
    Arena *a = arena_new();
    Cursor *cursor;
    bool ok = cursor_open(c, a, shape, &cursor, err);
    for (Batch batch = {.rows = 1}; ok && batch.rows;) {
        Arena *held = arena_new();
        ok = cursor_next(cursor, held, &batch, err) &&
             (!batch.rows || receive(context, &batch, err));
        arena_free(held);
    }
    arena_free(a);
    return ok;
}

/* A conn_drain under way. The SQL names it by a number that is looked up here, so that a query
 * which calls the function itself can reach nothing. */
typedef struct Drain {
    int64_t id;
    Schema schema;
    BatchFn receive;
    void *context;
    bool failed;
    Err *err;
    struct Drain *next;
} Drain;

struct Drains {
    Lock *lock;
    Drain *first;
};

static bool hand_over(const Drain *d, duckdb_data_chunk chunk, Err *err) {
    Arena *a = arena_new();
    Batch batch = batch_from_chunk(a, chunk, 1, d->schema);
    bool ok = d->receive(d->context, &batch, err);
    arena_free(a);
    return ok;
}

static void drain_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    Drains *drains = duckdb_scalar_function_get_extra_info(info);
    int64_t id = *(int64_t *)duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
    memset(duckdb_vector_get_data(output), 1, duckdb_data_chunk_get_size(chunk));
    lock_take(drains->lock);
    Drain *d = drains->first;
    while (d && d->id != id) d = d->next;
    lock_release(drains->lock);
    Err err;
    if (d && hand_over(d, chunk, &err)) return;
    duckdb_scalar_function_set_error(info, "tarn_drain is for tarn's own use");
    lock_take(drains->lock);
    if (d && !d->failed) {
        d->failed = true;
        *d->err = err;
    }
    lock_release(drains->lock);
}

Drains *drains_register(Arena *a, duckdb_connection connection) {
    Drains *drains = NEW(a, Drains);
    drains->lock = lock_new(a);
    condition_register(connection, (Condition){"tarn_drain", drain_chunk, drains,
                                               DUCKDB_TYPE_BIGINT, .takes_more = true});
    return drains;
}

bool conn_drain(Conn *c, const Shape *shape, BatchFn receive, void *context, Err *err) {
    Drains *drains = c->drains;
    Err own;
    Drain d = {(int64_t)(random_u64() >> 1), shape->schema, receive, context, false, &own};
    lock_take(drains->lock);
    d.next = drains->first;
    drains->first = &d;
    lock_release(drains->lock);

    Arena *a = arena_new();
    bool ok = conn_run(c,
                       sql_fmt(a, "SELECT bool_and(tarn_drain(%D, *COLUMNS(*))) FROM (%S\n)", d.id,
                               select_for_batches(a, shape)),
                       err);
    arena_free(a);

    lock_take(drains->lock);
    Drain **link = &drains->first;
    while (*link != &d) link = &(*link)->next;
    *link = d.next;
    lock_release(drains->lock);
    if (d.failed) *err = own;
    return ok;
}

typedef struct {
    Arena *arena;
    Buf cell;
    Rows *rows;
} Collector;

static bool collect(void *context, const Batch *batch, Err *err) {
    Collector *c = context;
    for (size_t row = 0; row < batch->rows; row++) {
        const char **cells = NEW_ARRAY(c->arena, const char *, batch->width);
        for (size_t i = 0; i < batch->width; i++) {
            if (!column_has(&batch->columns[i], row)) continue;
            c->cell.len = 0;
            value_text(&c->cell, &batch->columns[i], row);
            cells[i] = str_copy(c->arena, buf_text(&c->cell));
        }
        PUSH(c->arena, &c->rows->rows, cells);
    }
    return cancel_check(err);
}

bool conn_collect(Conn *c, Arena *a, const Shape *shape, Rows *out, Err *err) {
    *out = (Rows){shape->schema};
    return conn_stream(c, shape, collect, &(Collector){a, {.arena = a}, out}, err);
}

bool conn_rows(Conn *c, Arena *a, Sql select, Rows *out, Err *err) {
    Shape shape;
    *out = (Rows){0};
    return conn_describe(c, a, select, &shape, err) && conn_collect(c, a, &shape, out, err);
}

static bool prepare_call(Conn *c, Sql call, duckdb_prepared_statement *out, Err *err) {
    if ((*out = map_get(&c->calls, call.text))) return cancel_check(err);
    TRY(conn_prepare(c, c->arena, sql_fmt(c->arena, "SELECT %S", call), out, err));
    map_put(c->arena, &c->calls, str_copy(c->arena, call.text), *out);
    return true;
}

bool conn_call(Conn *c, Arena *a, Sql call, const char *argument, const char **out, Err *err) {
    duckdb_prepared_statement statement;
    duckdb_result result = {0};
    *out = NULL;
    TRY(prepare_call(c, call, &statement, err));
    if (duckdb_bind_varchar(statement, 1, argument) != DuckDBSuccess)
        return fail(err, ERR_ENGINE, "the text is not UTF-8");
    bool ok = duckdb_execute_prepared(statement, &result) == DuckDBSuccess ||
              db_fail((Sql){0}, duckdb_result_error(&result), err);
    duckdb_data_chunk chunk = ok ? duckdb_fetch_chunk(result) : NULL;
    Column texts = {type_of(TYPE_TEXT)};
    if (chunk) column_from_vector(a, &texts, duckdb_data_chunk_get_vector(chunk, 0));
    if (chunk && column_has(&texts, 0)) {
        Bytes text = text_bytes(texts.values);
        *out = str_slice(a, text.data, text.len);
    }
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(&result);
    return ok;
}

int64_t rows_int(const Rows *rows, size_t row, size_t column) {
    const char *cell = rows->rows.items[row][column];
    return cell ? strtoll(cell, NULL, 10) : 0;
}

json_t *cell_json(const Type *type, const char *cell) {
    int64_t whole;
    if (cell && type->kind == TYPE_BOOL) return json_boolean(str_eq(cell, "true"));
    bool is_whole = type_is_exact(type);
    if (cell && is_whole && str_to_int(cell, &whole) && whole > -(INT64_C(1) << 53) &&
        whole < INT64_C(1) << 53)
        return json_integer(whole);
    bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
    json_t *real = cell && is_real ? json_real(strtod(cell, NULL)) : NULL; /* NULL unless finite */
    return real ? real : json_from_text(cell);
}

json_t *rows_json(const Rows *rows, size_t row) {
    json_t *object = json_object();
    for (size_t i = 0; i < rows->schema.len; i++) {
        const Field *field = &rows->schema.items[i];
        json_object_set_new(object, field->name, cell_json(field->type, rows->rows.items[row][i]));
    }
    return object;
}
