/* MySQL and MariaDB, through MariaDB's client library. Values come as text, a row at a time. */
#include "source/database/database.h"

#include "base/calendar.h"
#include "os/certificates.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/http.h"
#include "os/library.h"
#include "os/os.h"
#include "types/value.h"

#include <errmsg.h>
#include <mysql.h>
#include <stdlib.h>

enum { BINARY_CHARSET = 63, MOST_DIGITS = 38, STATEMENT_BYTES = 1 << 19 };

typedef struct {
    Database base;
    MYSQL *conn;
} Maria;

static MYSQL *conn_of(const Database *db) { return ((const Maria *)db)->conn; }

static bool fail_conn(const Database *db, Err *err) {
    unsigned code = mysql_errno(conn_of(db));
    return fail(err, code >= CR_MIN_ERROR && code <= CR_MAX_ERROR ? ERR_IO : ERR_INPUT, "MySQL: %s",
                mysql_error(conn_of(db)));
}

static bool send_statement(const Database *db, Bytes sql, Err *err) {
    return cancel_check(err) &&
           (!mysql_real_query(conn_of(db), sql.data, sql.len) || fail_conn(db, err));
}

static void free_result(void *result) { mysql_free_result(result); }

/* `*out` is NULL for a statement that gives no rows. */
static bool fetch_all(const Database *db, Arena *a, const char *sql, MYSQL_RES **out, Err *err) {
    TRY(send_statement(db, bytes_of(sql), err));
    arena_defer(a, free_result, *out = mysql_store_result(conn_of(db)));
    return !mysql_errno(conn_of(db)) || fail_conn(db, err);
}

static bool run(Database *db, Arena *a, const char *sql, Rows *out, Err *err) {
    MYSQL_RES *result;
    TRY(fetch_all(db, a, sql, &result, err));
    if (out) *out = (Rows){0};
    for (MYSQL_ROW row; out && result && (row = mysql_fetch_row(result));)
        PUSH(a, &out->rows, (const char **)row);
    return true;
}

static bool has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t which,
                          const char *value) {
    MARIADB_CONST_STRING found;
    return !mariadb_field_attr(&found, field, which) && found.length == strlen(value) &&
           !memcmp(found.str, value, found.length);
}

static const Type *type_of_field(Arena *a, const MYSQL_FIELD *field) {
    bool is_unsigned = field->flags & UNSIGNED_FLAG;
    int scale = (int)field->decimals, precision = (int)field->length - (scale > 0) - !is_unsigned;
    if (field->type == MYSQL_TYPE_JSON ||
        has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json"))
        return type_logical(a, LOGICAL_JSON, (StrList){0});
    if (has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid"))
        return type_logical(a, LOGICAL_UUID, (StrList){0});
    switch (field->type) {
    case MYSQL_TYPE_TINY: return type_of(is_unsigned ? TYPE_INT16 : TYPE_INT8);
    case MYSQL_TYPE_YEAR: return type_of(TYPE_INT16);
    case MYSQL_TYPE_SHORT: return type_of(is_unsigned ? TYPE_INT32 : TYPE_INT16);
    case MYSQL_TYPE_INT24: return type_of(TYPE_INT32);
    case MYSQL_TYPE_LONG: return type_of(is_unsigned ? TYPE_INT64 : TYPE_INT32);
    case MYSQL_TYPE_LONGLONG: return is_unsigned ? type_decimal(a, 20, 0) : type_of(TYPE_INT64);
    case MYSQL_TYPE_BIT: return field->length < 64 ? type_of(TYPE_INT64) : type_decimal(a, 20, 0);
    case MYSQL_TYPE_FLOAT: return type_of(TYPE_FLOAT);
    case MYSQL_TYPE_DOUBLE: return type_of(TYPE_DOUBLE);
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return type_decimal(a, MIN(MAX(MAX(precision, scale), 1), MOST_DIGITS),
                            MIN(scale, MOST_DIGITS));
    case MYSQL_TYPE_NEWDATE:
    case MYSQL_TYPE_DATE: return type_of(TYPE_DATE);
    case MYSQL_TYPE_DATETIME: return type_of(TYPE_TIMESTAMP);
    case MYSQL_TYPE_TIMESTAMP: return type_of(TYPE_TIMESTAMPTZ);
    case MYSQL_TYPE_NULL:
    case MYSQL_TYPE_TIME: return type_of(TYPE_TEXT); /* which may be negative, or 800 hours */
    default: return type_of(field->charsetnr == BINARY_CHARSET ? TYPE_BLOB : TYPE_TEXT);
    }
}

static bool describe(Database *db, Arena *a, const char *select, DatabaseColumns *out, Err *err) {
    MYSQL_RES *result;
    *out = (DatabaseColumns){0};
    TRY(fetch_all(db, a, str_fmt(a, "%s LIMIT 0", select), &result, err));
    for (const MYSQL_FIELD *field; result && (field = mysql_fetch_field(result));)
        PUSH(a, out, (DatabaseColumn){field->name, type_of_field(a, field), field->type});
    return true;
}

/* By itself a FLOAT is spelt with only six digits, and a BIT as bytes. */
static const char *select_column(Arena *a, const DatabaseColumn *column, const char *name) {
    if (column->native == MYSQL_TYPE_FLOAT) return str_fmt(a, "%s * 1e0", name);
    return column->native == MYSQL_TYPE_BIT ? str_fmt(a, "CAST(%s AS UNSIGNED)", name) : name;
}

static bool read_rows(Database *db, const char *select, size_t width, RowSink *sink, Err *err) {
    TRY(send_statement(db, bytes_of(select), err));
    MYSQL_RES *result = mysql_use_result(conn_of(db));
    if (!result) return fail_conn(db, err);
    bool ok = true;
    for (MYSQL_ROW row; ok && (row = mysql_fetch_row(result));) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        for (size_t i = 0; i < width; i++)
            if (row[i])
                cells_spelt(&sink->cells[i], (Bytes){row[i], lengths[i]});
            else
                cells_null(&sink->cells[i]);
        ok = sink->end_row(sink, err);
    }
    if (!ok) mariadb_cancel(conn_of(db)); /* or the rest would be read first */
    ok = ok && (!mysql_errno(conn_of(db)) || fail_conn(db, err));
    mysql_free_result(result);
    return ok;
}

static void add_literal(Database *db, Buf *out, Bytes text) {
    buf_char(out, '\'');
    char *at = buf_reserve(out, 2 * text.len + 1);
    out->len += mysql_real_escape_string(conn_of(db), at, text.data, text.len);
    buf_char(out, '\'');
}

static const char *type_name_of(Arena *a, const Type *type) {
    static const char *const names[TYPE_MAP + 1] = {[TYPE_NULL] = "LONGTEXT",
                                                    [TYPE_BOOL] = "BOOLEAN",
                                                    [TYPE_INT8] = "TINYINT",
                                                    [TYPE_INT16] = "SMALLINT",
                                                    [TYPE_INT32] = "INT",
                                                    [TYPE_INT64] = "BIGINT",
                                                    [TYPE_FLOAT] = "DOUBLE",
                                                    [TYPE_DOUBLE] = "DOUBLE",
                                                    [TYPE_DATE] = "DATE",
                                                    [TYPE_TIMESTAMP] = "DATETIME(6)",
                                                    [TYPE_TIMESTAMPTZ] = "DATETIME(6)",
                                                    [TYPE_BLOB] = "LONGBLOB"};
    if (type->kind == TYPE_DECIMAL)
        return str_fmt(a, "DECIMAL(%d,%d)", type->precision, type->scale);
    return names[type->kind] ? names[type->kind] : "LONGTEXT CHARACTER SET utf8mb4";
}

static bool read_comment(Database *db, Arena *a, StrList name_parts, const char **out, Err *err) {
    Buf sql = {.arena = a};
    Rows rows;
    buf_str(&sql, "SELECT table_comment FROM information_schema.tables WHERE table_name = ");
    add_literal(db, &sql, bytes_of(name_parts.items[name_parts.len - 1]));
    buf_str(&sql, " AND table_schema = ");
    if (name_parts.len > 1)
        add_literal(db, &sql, bytes_of(name_parts.items[0]));
    else
        buf_str(&sql, "DATABASE()");
    TRY(run(db, a, buf_text(&sql), &rows, err));
    *out = !rows.rows.len ? NULL : rows.rows.items[0][0] ? rows.rows.items[0][0] : "";
    return true;
}

static void add_value(Database *db, Buf *out, Buf *value, const Column *c, size_t row) {
    TypeKind kind = c->type->kind;
    value->len = 0;
    if (!column_has(c, row)) {
        buf_str(out, "NULL");
    } else if (kind == TYPE_BLOB) {
        buf_str(out, "X'");
        buf_hex(out, text_bytes((const Text *)c->values + row));
        buf_char(out, '\'');
    } else if (kind <= TYPE_INT64) {
        value_text(out, c, row);
    } else {
        value_text(value,
                   &(Column){kind == TYPE_TIMESTAMPTZ ? type_of(TYPE_TIMESTAMP) : c->type,
                             c->values, NULL, c->children},
                   row);
        add_literal(db, out, buf_bytes(value));
    }
}

static bool insert_batch(Database *db, Arena *a, const char *table, const Batch *batch, Err *err) {
    Buf sql = {.arena = a}, value = {.arena = a};
    for (size_t row = 0; row < batch->rows; row++) {
        if (sql.len)
            buf_char(&sql, ',');
        else
            buf_fmt(&sql, "INSERT INTO %s VALUES ", table);
        for (size_t i = 0; i < batch->width; i++) {
            buf_char(&sql, i ? ',' : '(');
            add_value(db, &sql, &value, &batch->columns[i], row);
        }
        buf_char(&sql, ')');
        if (sql.len < STATEMENT_BYTES && row + 1 < batch->rows) continue;
        TRY(send_statement(db, buf_bytes(&sql), err));
        sql.len = 0;
    }
    return true;
}

static bool insert(Database *db, const char *table, Cursor *rows, Err *err) {
    bool ok = true;
    for (Batch batch = {.rows = 1}; ok && batch.rows;) {
        Arena *held = arena_new();
        ok = cursor_next(rows, held, &batch, err) && insert_batch(db, held, table, &batch, err);
        arena_free(held);
    }
    return ok;
}

/* A name of tarn's own beside the table. */
static const char *table_beside(const Database *db, Arena *a, StrList name_parts,
                                const char *purpose) {
    StrList parts = {arena_copy(a, name_parts.items, name_parts.len * sizeof *name_parts.items),
                     name_parts.len};
    const char **last = &parts.items[parts.len - 1];
    *last = str_fmt(a, "_tarn_%s_%s", purpose, hash_bytes(a, bytes_of(*last)));
    return database_table(db, a, parts);
}

/* Defining a table ends a transaction here, so the new one is filled aside. One RENAME swaps the
 * two. */
static bool replace(Database *db, Arena *a, StrList name_parts, const char *columns,
                    const char *comment, Cursor *rows, Err *err) {
    const char *table = database_table(db, a, name_parts),
               *fresh = table_beside(db, a, name_parts, "new"),
               *old = table_beside(db, a, name_parts, "old"), *found;
    const char *clean_up = str_fmt(a, "DROP TABLE IF EXISTS %s, %s", fresh, old);
    TRY(read_comment(db, a, name_parts, &found, err) && run(db, a, clean_up, NULL, err));
    TRY(run(
        db, a,
        str_fmt(a, "CREATE TABLE %s (%s) ENGINE = InnoDB COMMENT = '%s'", fresh, columns, comment),
        NULL, err));
    const char *aside = found ? str_fmt(a, "%s TO %s, ", table, old) : "";
    bool ok = insert(db, fresh, rows, err) &&
              run(db, a, str_fmt(a, "RENAME TABLE %s%s TO %s", aside, fresh, table), NULL, err);
    Err ignored; /* the next export removes them */
    (void)run(db, a, clean_up, NULL, &ignored);
    return ok;
}

static const DatabaseOps OPS = {
    .name = "MySQL",
    .quote = '`',
    .start_reading =
        (const char *const[]){
            "SET time_zone = '+00:00', net_write_timeout = 3600, sql_select_limit = 18446744073709551615",
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", NULL},
    .start_writing =
        (const char *const[]){
            "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 0",
            "DO GET_LOCK('tarn export', 86400)", NULL},
    .list_tables =
        "SELECT NULL, t.table_name, k.column_name FROM information_schema.tables t "
        "LEFT JOIN information_schema.key_column_usage k ON k.table_schema = t.table_schema "
        "AND k.table_name = t.table_name AND k.constraint_name = 'PRIMARY' "
        "WHERE t.table_schema = DATABASE() AND t.table_type <> 'VIEW' ORDER BY 2, k.ordinal_position",
    .run = run,
    .describe = describe,
    .select_column = select_column,
    .read = read_rows,
    .add_literal = add_literal,
    .type_name = type_name_of,
    .read_comment = read_comment,
    .insert = insert,
    .replace = replace,
};

typedef enum {
    TLS_DISABLED,
    TLS_PREFERRED,
    TLS_REQUIRED,
    TLS_VERIFY_CA,
    TLS_VERIFY_IDENTITY
} TlsMode;

typedef struct {
    TlsMode tls;
    const char *socket;
} Parameters;

static bool read_parameter(Arena *a, MYSQL *conn, const char *pair, Parameters *out, Err *err) {
    static const char *const modes[] = {"disabled", "preferred", "required", "verify_ca",
                                        "verify_identity"};
    static const struct {
        const char *name;
        enum mysql_option option;
    } files[] = {{"ssl-ca", MYSQL_OPT_SSL_CA},
                 {"ssl-cert", MYSQL_OPT_SSL_CERT},
                 {"ssl-key", MYSQL_OPT_SSL_KEY}};
    size_t len = strcspn(pair, "=");
    const char *name = str_slice(a, pair, len),
               *value = percent_decode(a, pair + len + (pair[len] != 0));
    bool is_known = str_eq(name, "socket");
    if (is_known) out->socket = value;
    for (size_t i = 0; i < COUNT(modes) && str_eq(name, "ssl-mode"); i++)
        if (str_eq_nocase(value, modes[i])) out->tls = (TlsMode)i, is_known = true;
    for (size_t i = 0; i < COUNT(files); i++)
        if (str_eq(name, files[i].name)) is_known = !mysql_options(conn, files[i].option, value);
    if (is_known) return true;
    err_set(err, ERR_INPUT, "the database's address has a parameter that tarn does not know");
    err_hint(
        err,
        "It takes socket, ssl-ca, ssl-cert, ssl-key, and ssl-mode as disabled, preferred, required, verify_ca or verify_identity.");
    return false;
}

static void set_options(Arena *a, MYSQL *conn, TlsMode tls) {
    const my_bool uses_tls = tls > TLS_DISABLED, verifies = tls >= TLS_VERIFY_CA;
    /* The plugins for logging in are installed beside the other libraries. */
    const char *library = library_path(a, "duckdb_open");
    const char *plugins = library ? path_join(a, path_folder(a, library), "mariadb/plugin") : NULL;
    if (plugins && fs_is_folder(plugins)) mysql_options(conn, MYSQL_PLUGIN_DIR, plugins);
    mysql_options(conn, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(conn, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){30});
    mysql_options(conn, MYSQL_OPT_LOCAL_INFILE,
                  &(unsigned){0}); /* or a server could ask for any file */
    mysql_options(conn, MYSQL_OPT_SSL_ENFORCE, &uses_tls);
    mysql_options(conn, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
}

/* With none at all, the library would not verify a server on this machine. */
static bool need_authorities(MYSQL *conn, Err *err) {
    const char *named = NULL, *usual = os_env("SSL_CERT_FILE");
    mysql_get_option(conn, MYSQL_OPT_SSL_CA, &named);
    if (named) return true;
    return (usual && *usual && !mysql_options(conn, MYSQL_OPT_SSL_CA, usual)) ||
           fail(err, ERR_INPUT,
                "the server's certificate cannot be verified without ssl-ca or SSL_CERT_FILE");
}

static void disconnect(void *conn) { mysql_close(conn); }

bool maria_open(Arena *a, const char *url, Database **out, Err *err) {
    UrlAddress address;
    if (!url_address(a, url, &address)) return database_fail_address(err);
    Maria *m = NEW(a, Maria);
    *m = (Maria){{&OPS}, mysql_init(NULL)};
    if (!m->conn) abort();
    *out = &m->base;
    arena_defer(a, disconnect, m->conn);
    Parameters given = {TLS_PREFERRED};
    StrList pairs = address.query ? str_split(a, address.query, '&') : (StrList){0};
    EACH (pair, pairs) TRY(read_parameter(a, m->conn, *pair, &given, err));
    TRY(given.tls < TLS_VERIFY_CA || need_authorities(m->conn, err));
    set_options(a, m->conn, given.tls);
    if (!mysql_real_connect(m->conn, address.host, address.user ? address.user : "",
                            address.password, address.path[1] ? address.path + 1 : NULL,
                            address.port, given.socket, 0))
        return fail_conn(*out, err);
    return given.tls < TLS_REQUIRED || mysql_get_ssl_cipher(m->conn) ||
           fail(err, ERR_INPUT, "the address asks for TLS, which the server does not offer");
}
