/* SQLite. Any column may hold any value, so its declared type is only the first to be tried. */
#include "source/database/database.h"

#include "os/fs.h"
#include "os/os.h"

#include <sqlite3.h>
#include <stdlib.h>

typedef struct {
    Database base;
    sqlite3 *conn;
} Sqlite;

static sqlite3 *conn_of(const Database *db) { return ((const Sqlite *)db)->conn; }

static bool fail_conn(const Database *db, Err *err) {
    TRY(cancel_check(err));
    return fail(err, sqlite3_errcode(conn_of(db)) == SQLITE_BUSY ? ERR_IO : ERR_INPUT, "SQLite: %s",
                sqlite3_errmsg(conn_of(db)));
}

static void finalize(void *statement) { sqlite3_finalize(statement); }

static bool prepare(const Database *db, Arena *a, const char *sql, sqlite3_stmt **out, Err *err) {
    TRY(sqlite3_prepare_v2(conn_of(db), sql, -1, out, NULL) == SQLITE_OK || fail_conn(db, err));
    arena_defer(a, finalize, *out);
    return true;
}

static bool run(Database *db, Arena *a, const char *sql, Rows *out, Err *err) {
    sqlite3_stmt *statement;
    int status;
    TRY(prepare(db, a, sql, &statement, err));
    if (out) *out = (Rows){0};
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        const char **cells = NEW_ARRAY(a, const char *, sqlite3_column_count(statement));
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            cells[i] = str_copy(a, (const char *)sqlite3_column_text(statement, i));
        if (out) PUSH(a, &out->rows, cells);
    }
    return status == SQLITE_DONE || fail_conn(db, err);
}

static const Type *declared_type(Arena *a, const char *declared) {
    enum { MOST_DIGITS = 38 };
    static const struct {
        const char *word;
        TypeKind kind;
    } words[] = {{"int", TYPE_INT64},          {"char", TYPE_TEXT},           {"clob", TYPE_TEXT},
                 {"text", TYPE_TEXT},          {"blob", TYPE_BLOB},           {"real", TYPE_DOUBLE},
                 {"floa", TYPE_DOUBLE},        {"doub", TYPE_DOUBLE},         {"bool", TYPE_BOOL},
                 {"datetime", TYPE_TIMESTAMP}, {"timestamp", TYPE_TIMESTAMP}, {"date", TYPE_DATE}};
    const char *name = str_lower(a, declared ? declared : ""), *size = strchr(name, '('),
               *comma = strchr(name, ',');
    for (size_t i = 0; i < COUNT(words); i++)
        if (strstr(name, words[i].word)) return type_of(words[i].kind);
    long precision = size ? strtol(size + 1, NULL, 10) : 0,
         scale = comma ? strtol(comma + 1, NULL, 10) : 0;
    bool is_decimal = precision > 0 && precision <= MOST_DIGITS && scale >= 0 && scale <= precision;
    return is_decimal ? type_decimal(a, (int)precision, (int)scale) : type_of(TYPE_INT64);
}

static bool describe(Database *db, Arena *a, const char *select, DatabaseColumns *out, Err *err) {
    sqlite3_stmt *statement;
    *out = (DatabaseColumns){0};
    TRY(prepare(db, a, select, &statement, err));
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        PUSH(a, out,
             (DatabaseColumn){str_copy(a, sqlite3_column_name(statement, i)),
                              declared_type(a, sqlite3_column_decltype(statement, i))});
    return true;
}

static const char *select_column(Arena *a, const DatabaseColumn *column, const char *name) {
    (void)a, (void)column;
    return name;
}

static void take_value(sqlite3_stmt *statement, int i, Cells *c) {
    int kind = sqlite3_column_type(statement, i);
    if (kind == SQLITE_NULL) {
        cells_null(c);
    } else if (kind == SQLITE_INTEGER) {
        cells_integer(c, sqlite3_column_int64(statement, i));
    } else if (kind == SQLITE_FLOAT) {
        cells_real(c, sqlite3_column_double(statement, i));
    } else {
        const char *data = kind == SQLITE_TEXT ? (const char *)sqlite3_column_text(statement, i)
                                               : sqlite3_column_blob(statement, i);
        (kind == SQLITE_TEXT ? cells_text : cells_blob)(
            c, (Bytes){data ? data : "", (size_t)sqlite3_column_bytes(statement, i)});
    }
}

static bool read_rows(Database *db, const char *select, size_t width, RowSink *sink, Err *err) {
    Arena *a = arena_new();
    sqlite3_stmt *statement;
    int status = SQLITE_DONE;
    bool ok = prepare(db, a, select, &statement, err);
    while (ok && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (size_t i = 0; i < width; i++) take_value(statement, (int)i, &sink->cells[i]);
        ok = sink->end_row(sink, err);
    }
    ok = ok && (status == SQLITE_DONE || fail_conn(db, err));
    arena_free(a);
    return ok;
}

static void add_literal(Database *db, Buf *out, Bytes text) {
    (void)db;
    buf_fmt(out, "'%s'",
            str_replace(out->arena, str_slice(out->arena, text.data, text.len), "'", "''"));
}

static const DatabaseOps OPS = {
    .name = "SQLite",
    .quote = '`', /* a name in double quotes that no column has would be taken for text */
    .loosely_typed = true,
    .start_reading = (const char *const[]){"PRAGMA trusted_schema = OFF", "BEGIN",
                                           "SELECT count(*) FROM sqlite_master", NULL},
    .list_tables =
        "SELECT NULL, t.name, k.name FROM sqlite_master t LEFT JOIN pragma_table_info(t.name) k ON k.pk "
        "WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY 2, k.pk",
    .run = run,
    .describe = describe,
    .select_column = select_column,
    .read = read_rows,
    .add_literal = add_literal,
};

static void disconnect(void *conn) { sqlite3_close_v2(conn); }

static int is_cancelled(void *context) {
    (void)context;
    return cancel_requested();
}

bool sqlite_open(Arena *a, const char *path, Database **out, Err *err) {
    enum { BUSY_MS = 30000, STEPS_BETWEEN_CHECKS = 100000 };
    if (!fs_exists(path)) return fail(err, ERR_INPUT, "there is no SQLite database \"%s\"", path);
    Sqlite *s = NEW(a, Sqlite);
    *out = &s->base;
    s->base.ops = &OPS;
    int status = sqlite3_open_v2(path, &s->conn, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
    arena_defer(a, disconnect, s->conn);
    TRY(status == SQLITE_OK || fail_conn(*out, err));
    sqlite3_busy_timeout(s->conn, BUSY_MS);
    sqlite3_progress_handler(s->conn, STEPS_BETWEEN_CHECKS, is_cancelled, NULL);
    return true;
}
