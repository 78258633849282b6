/* engine.h: the seam between the pipeline and whatever runs SQL.
 * A Session is one action's view of the lake: it knows only the names bound in it, each pinned to
 * a list of files. One thread per Session; it ends with its arena. Engines never commit. */
#pragma once

#include "db/scan.h"

#include <stdatomic.h>

typedef struct Session Session;

/* Of the job that a cluster is running; both are 0 between jobs. Any thread may read them. */
typedef struct {
    _Atomic int64_t done, all;
} TaskCount;

/* A condition on each row written. */
typedef struct {
    const char *name;
    Sql passes;   /* over the columns of `select`; anything but true fails */
    bool diverts; /* a failing row goes to `diverted` instead of `kept` */
} RowRule;
typedef LIST(RowRule) RowRules;

/* The list of the rules that a diverted row broke. */
#define FAILED_CHECKS_COLUMN "_failed_checks"
enum { RULE_SAMPLES = 5 };

/* `select` is evaluated once, so every row is kept or diverted even if it is not repeatable. */
typedef struct {
    Sql select;
    bool ordered; /* its order holds within each file */
    RowRules rules;
    /* Where rows go; `files` is ignored. Each schema picks columns of `select` by name, with the
     * types that `describe` gives. `diverted` ends with FAILED_CHECKS_COLUMN, a list of text. */
    Relation kept, diverted;
    int64_t max_rows_per_file;
    _Atomic int64_t *progress; /* rows so far are added here; may be NULL */
    /* An engine may call this once it has only the store to wait for; may be NULL. */
    void (*on_computed)(void *context);
    void *context;
    /* On DuckDB, rows can also be counted by a text column, all of whose values are `parts`. */
    const char *part_column;
    StrList parts;
} WriteJob;

typedef struct {
    int64_t failing;
    json_t *samples; /* up to RULE_SAMPLES failing rows, as objects */
} RuleTally;

typedef struct WriteResult {
    int64_t rows; /* that `select` gave */
    DataFiles kept, diverted;
    RuleTally *tallies;        /* one per rule */
    struct WriteResult *parts; /* the `rows` and `tallies` of each of the job's */
} WriteResult;

typedef struct {
    Dialect dialect;
    /* Both replace an earlier binding. The relation is borrowed until the session ends.
     * `with_file_index` adds FILE_INDEX_COLUMN. */
    bool (*bind_table)(Session *s, TableName name, const Relation *relation, bool with_file_index,
                       Err *err);
    bool (*bind_view)(Session *s, TableName name, Sql select, Err *err);
    bool (*execute)(Session *s, Sql statement, Err *err);
    /* As conn_describe and conn_rows. */
    bool (*describe)(Session *s, Arena *a, Sql select, Shape *out, Err *err);
    bool (*rows)(Session *s, Arena *a, Sql select, Rows *out, Err *err);
    /* Writes durable files that no commit names yet. After a failure it leaves none. */
    bool (*write)(Session *s, Arena *a, const WriteJob *job, WriteResult *out, Err *err);
    /* Rows to and from this process. `import` replaces a SELECT of DuckDB's, over files, by the
     * session's own for the same rows. `export` does the reverse, and gives the connection in which
     * to run the result; do so before the session's next statement. */
    bool (*import)(Session *s, Arena *a, Shape *rows, Err *err);
    bool (*export)(Session *s, Arena *a, bool ordered, Sql *select, Conn **conn, Err *err);
} EngineOps;

/* The first member of every implementation. */
struct Session {
    const EngineOps *ops;
};
