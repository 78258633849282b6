#include "build/bigquery/parcel.h"

#include "builtin/type.h"
#include "engine/duckdb/duckdb_engine.h"
#include "os/fs.h"

#define HINT "Cast it to another type, or leave it out, in the source's \"select\"."

static const TableName ROWS = {NULL, "_tarn_parcel"};

static json_t *field_json(Arena *a, const char *name, const GsType *type) {
    const GsType *item = type->kind == GS_ARRAY ? type->element : type;
    json_t *members = item->kind == GS_STRUCT ? json_array() : NULL;
    for (size_t i = 0; i < item->fields.len; i++)
        json_array_append_new(
            members, field_json(a, gs_field_name(a, item->fields, i), item->fields.items[i].type));
    const char *word = members                    ? "RECORD"
                       : item->kind == GS_INT64   ? "INTEGER"
                       : item->kind == GS_FLOAT64 ? "FLOAT"
                       : item->kind == GS_BOOL    ? "BOOLEAN"
                                                  : gs_type_name(a, item);
    return json_pack("{so ss ss so*}", "name", json_from_text(name), "type", word, "mode",
                     item == type ? "NULLABLE" : "REPEATED", "fields", members);
}

bool parcel_fields(Arena *a, Schema columns, json_t **out, Err *err) {
    *out = json_keep(a, json_array());
    EACH (column, columns) {
        const GsType *type = gs_type_from(a, column->type);
        /* BigQuery has these two, but does not load them from Parquet. */
        if (!type || gs_type_holds(type, GS_JSON) || gs_type_holds(type, GS_INTERVAL)) {
            err_set(err, ERR_INPUT,
                    "column \"%s\" is of type %s, and loading that into BigQuery is not supported",
                    column->name, type_name(a, column->type));
            err_hint(err, HINT);
            return false;
        }
        json_array_append_new(*out, field_json(a, column->name, type));
    }
    return true;
}

/* A condition that is true of the values which BigQuery cannot hold. A lake has no such dates. */
static Sql misfit(Arena *a, const GsType *type, Sql value, int64_t depth) {
    Sql item = sql_fmt(a, "item%D", depth), any = sql_trusted("false");
    switch (type->kind) {
    case GS_NUMERIC:
        return sql_fmt(a, "TRY_CAST(%S AS DECIMAL(38, 9)) IS NULL AND %S IS NOT NULL", value,
                       value);
    case GS_TIME: return sql_fmt(a, "%S = TIME '24:00:00'", value);
    case GS_ARRAY:
        return sql_fmt(a, "len(list_filter(%S, lambda %S: %S IS NULL OR %S)) > 0", value, item,
                       item, misfit(a, type->element, item, depth + 1));
    default:
        for (size_t i = 0; i < type->fields.len; i++)
            any = sql_fmt(a, "%S OR %S", any,
                          misfit(a, type->fields.items[i].type,
                                 sql_fmt(a, "%S[%L]", value, gs_field_name(a, type->fields, i)),
                                 depth));
        return any;
    }
}

static bool refuse_misfits(Arena *a, Session *session, Schema columns, Err *err) {
    SqlList examples = {0};
    Rows found;
    EACH (column, columns) {
        Sql value = sql_fmt(a, "%I", column->name);
        PUSH(a, &examples,
             sql_fmt(a, "any_value(CASE WHEN %S THEN left(CAST(%S AS VARCHAR), 80) END)",
                     misfit(a, gs_type_from(a, column->type), value, 0), value));
    }
    TRY(session->ops->rows(session, a,
                           sql_fmt(a, "SELECT %S FROM %N", sql_join(a, examples, ", "), ROWS),
                           &found, err));
    for (size_t i = 0; i < columns.len; i++) {
        const Field *column = &columns.items[i];
        if (!found.rows.items[0][i]) continue;
        err_set(err, ERR_INPUT, "column \"%s\" has the value %s, which BigQuery's %s cannot hold",
                column->name, found.rows.items[0][i],
                gs_type_name(a, gs_type_from(a, column->type)));
        err_hint(err, HINT);
        return false;
    }
    return true;
}

bool parcel_write(Arena *a, Db *db, const Relation *rows, Schema columns, const char **path,
                  Err *err) {
    Session *session;
    Conn *conn;
    const char *folder;
    SqlList list = {0};
    EACH (column, columns)
        PUSH(a, &list,
             sql_fmt(a, "CAST(%I AS %T) AS %I", column->name,
                     gs_type_stored(a, gs_type_from(a, column->type)), column->name));
    Sql select = sql_fmt(a, "SELECT %S FROM %N", sql_join(a, list, ", "), ROWS);
    TRY(fs_scratch_folder(a, db_limits(db).scratch, &folder, err) &&
        duckdb_session_open(a, db, &session, err) &&
        session->ops->bind_table(session, ROWS, arena_copy(a, rows, sizeof *rows), false, err) &&
        refuse_misfits(a, session, columns, err) &&
        duckdb_session_prepare(session, select, &conn, err));
    *path = path_join(a, folder, "rows.parquet");
    /* tarn's own writer makes several files, and writes a TIME as text. */
    return conn_execute(
        conn, sql_fmt(a, "COPY (%S) TO %L (FORMAT parquet, COMPRESSION zstd)", select, *path), err);
}
