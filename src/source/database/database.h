/* database.h: a connection to PostgreSQL, MySQL, MariaDB or SQLite, through its own client library.
 * One thread at a time. No error holds the address's password. */
#pragma once

#include "db/db.h"
#include "project/database.h"
#include "source/database/cells.h"

typedef struct Database Database;

typedef struct {
    const char *name;
    const Type *type; /* to read it in; a value that this cannot hold makes it wider */
    unsigned native;  /* the driver's number for the type that the database declares */
} DatabaseColumn;
typedef LIST(DatabaseColumn) DatabaseColumns;

/* Takes rows. The driver adds a value to each of `cells`, and then calls `end_row`. */
typedef struct RowSink {
    Cells *cells;
    bool (*end_row)(struct RowSink *sink, Err *err);
} RowSink;

/* SQL here is the database's own. */
typedef struct {
    const char *name;
    char quote;          /* around a name */
    size_t longest_name; /* in bytes, if longer ones are cut short in silence; or 0 */
    bool loosely_typed;  /* a column may hold any value, whatever type it declares */
    /* The statements that start reading one snapshot, and those that start the only export. */
    const char *const *start_reading, *const *start_writing;
    /* Gives each table's schema (or null) and name, in a row for each column of its primary key, or
     * else in one row with a null. */
    const char *list_tables;
    /* Runs one statement, with any rows as text. `out` may be NULL. */
    bool (*run)(Database *db, Arena *a, const char *sql, Rows *out, Err *err);
    bool (*describe)(Database *db, Arena *a, const char *select, DatabaseColumns *out, Err *err);
    /* The expression that gives a column, whose quoted name is `name`, as `read` takes it. */
    const char *(*select_column)(Arena *a, const DatabaseColumn *column, const char *name);
    bool (*read)(Database *db, const char *select, size_t width, RowSink *sink, Err *err);
    void (*add_literal)(Database *db, Buf *out, Bytes text);
    /* The rest is for exports, and NULL for SQLite. Tables' names are quoted. */
    const char *(*type_name)(Arena *a, const Type *type);
    /* `*out` is NULL if there is no such table. */
    bool (*read_comment)(Database *db, Arena *a, StrList name_parts, const char **out, Err *err);
    bool (*insert)(Database *db, const char *table, Cursor *rows, Err *err);
    /* Puts a new table with these rows in the place of any old one, all at once, and commits. */
    bool (*replace)(Database *db, Arena *a, StrList name_parts, const char *columns,
                    const char *comment, Cursor *rows, Err *err);
} DatabaseOps;

/* The first member of each driver's own. */
struct Database {
    const DatabaseOps *ops;
};

/* Starts a transaction, which ends with `a`. Unless it `writes`, that is read-only and sees one
 * snapshot. An SQLite path is from `folder`. */
MUST_USE bool database_open(Arena *a, const char *url, const char *folder, bool writes,
                            Database **out, Err *err);
const char *database_name(const Database *db, Arena *a, const char *name);
/* The parts of SCHEMA.TABLE. One that has a dot is written in double quotes. */
StrList database_name_parts(Arena *a, const char *table);
const char *database_table(const Database *db, Arena *a, StrList name_parts);

/* For the drivers. */
MUST_USE bool postgres_open(Arena *a, const char *url, Database **out, Err *err);
MUST_USE bool maria_open(Arena *a, const char *url, Database **out, Err *err);
MUST_USE bool sqlite_open(Arena *a, const char *path, Database **out, Err *err);
MUST_USE bool database_fail_address(Err *err);
