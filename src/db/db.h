/* db.h: DuckDB. A Db is one in-memory instance, whose threads and memory limit all its connections
 * share; any thread may connect. A Conn is for one thread at a time, and has a catalog of its own.
 * Every statement stops with ERR_CANCELLED once the process has been asked to stop.
 * When DuckDB refuses or fails a statement, the Err has its cause, its excerpt and, with no file,
 * its line in that statement. */
#pragma once

#include "types/batch.h"
#include "types/sql.h"

typedef struct Db Db;
typedef struct Conn Conn;

/* What a process may use. A zero is replaced by a default. */
typedef struct {
    int threads;
    int64_t memory;
    const char *scratch; /* a local folder for spilling and for copies; made if needed */
    bool never_spills;
} Limits;

/* Cheap: DuckDB itself starts with the first connection. Time zone is UTC. */
Db *db_new(Arena *a, Limits limits);
/* Lets DuckDB start on another core, for a caller that has other work before it connects. */
void db_open_ahead(Db *db);
/* An instance for one job, so that what its SQL sets, attaches or creates reaches no other. It has
 * the limits, functions and access to S3 of `shared`, and one job's share of DuckDB's memory. It
 * ends with `a`, before `shared` does. Like db_new, it costs nothing until it is connected to.
 * Instances share a database file only if all attach it READ_ONLY. Otherwise an ATTACH waits for
 * the instance that holds the file, and fails with CAUSE_FILE_HELD if none could still let go. */
Db *db_new_private(Arena *a, Db *shared);
/* Lets SQL read the s3:// addresses in `text`, if it has any, although no store on S3 has been
 * opened. Call while there is no connection, or else after db_allow_s3. */
void db_expect_s3(Db *db, const char *text);
/* For SQL that is yet to be typed. It asks for no credentials. Call while there is no connection.
 */
void db_allow_s3(Db *db);
/* For a Db that was made without one. Call while there is no connection. */
MUST_USE bool db_set_scratch(Db *db, const char *folder, Err *err);
/* Call when no other thread is at work. Taking an instance apart is a twentieth of a short command,
 * so from here on one that can have attached no file is just left to the system. */
void db_process_ends(void);
/* With the defaults filled in. */
Limits db_limits(const Db *db);
/* How many jobs may run side by side, and the memory that each one's writer may take. DuckDB has
 * what they leave. */
int db_jobs(const Db *db);
int64_t db_writer_memory(const Db *db);
/* Closed with `a`, which must end before the Db's arena does. */
MUST_USE bool db_connect(Db *db, Arena *a, Conn **out, Err *err);
Db *conn_db(const Conn *c);
/* For a process that runs for days. DuckDB keeps an entry for every file that it has opened, even
 * with its cache off. So this closes an instance that has been much used, unless a connection is
 * open, and returns whether it did. The next connection starts another, without what SQL had
 * attached, loaded or set. */
bool db_renew(Db *db);

/* One statement or several. */
MUST_USE bool conn_execute(Conn *c, Sql sql, Err *err);

/* Replaces any view of that name, and makes its schema if need be. */
MUST_USE bool conn_create_view(Conn *c, TableName name, Sql select, Err *err);

/* Fails with the parser's own error, if there is one. Nothing is bound or run. */
MUST_USE bool conn_check_syntax(Conn *c, Sql sql, Err *err);

/* Whether DuckDB runs it as several statements, each bound only after those before it have run. It
 * does that with a PIVOT that takes its columns from the rows. This only parses. */
bool conn_runs_in_parts(Conn *c, Sql sql);

/* The columns of a SELECT, as a table would store them. */
typedef struct {
    Schema schema;
    Sql select; /* the same rows in exactly those types */
} Shape;
/* Unsigned and 128-bit integers widen; what has neither a stored nor a logical type, such as a
 * UNION, becomes text; a bare NULL is TYPE_NULL. A value that its stored type cannot hold fails
 * `select` when that runs. Names are as the SELECT gives them, so two may be equal, but with no
 * secret of an unaliased expression. */
MUST_USE bool conn_describe(Conn *c, Arena *a, Sql select, Shape *out, Err *err);

/* In the batches of these, a value of a logical type is its text.
 * Hands over the rows in order, on the calling thread, without holding them all. */
MUST_USE bool conn_stream(Conn *c, const Shape *shape, BatchFn receive, void *context, Err *err);
/* Hands over the rows in no order, on DuckDB's threads, several batches at once. */
MUST_USE bool conn_drain(Conn *c, const Shape *shape, BatchFn receive, void *context, Err *err);
/* Lets DuckDB's other threads compute ahead of a reader of rows in order, which have these columns.
 * With none, they keep level with it. */
MUST_USE bool conn_read_ahead(Conn *c, Schema columns, Err *err);
/* The rows in order, for a caller that keeps batches. The connection is busy until `a` ends. */
typedef struct Cursor Cursor;
MUST_USE bool cursor_open(Conn *c, Arena *a, const Shape *shape, Cursor **out, Err *err);
/* The batch lasts as long as `a`, and has no rows at the end. */
MUST_USE bool cursor_next(Cursor *cursor, Arena *a, Batch *out, Err *err);

/* A small result, every value as value_text writes it. */
typedef struct {
    Schema schema;
    LIST(const char **) rows; /* a cell is NULL for null */
} Rows;
MUST_USE bool conn_rows(Conn *c, Arena *a, Sql select, Rows *out, Err *err);
/* The text that `call` gives, which has the text `argument` as its $1; NULL for null. The
 * connection plans each call only once. */
MUST_USE bool conn_call(Conn *c, Arena *a, Sql call, const char *argument, const char **out,
                        Err *err);
/* 0 for a null. */
int64_t rows_int(const Rows *rows, size_t row, size_t column);
/* A cell, and a row as an object; new references. Numbers that a double cannot hold stay text. */
json_t *cell_json(const Type *type, const char *cell);
json_t *rows_json(const Rows *rows, size_t row);
