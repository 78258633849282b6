/* project.h: a project's files as a read-only graph of actions, for one environment.
 * Loading does not touch the lake. Threads may share the result. */
#pragma once

#include "base/map.h"
#include "format/text/options.h"
#include "project/check.h"
#include "project/database.h"

typedef enum { MODE_APPEND, MODE_OVERWRITE, MODE_SNAPSHOT } SourceMode;
typedef enum { DUPLICATES_BLOCK, DUPLICATES_SKIP, DUPLICATES_LOAD } Duplicates;

typedef struct {
    StrList from;                   /* as written, with "/" for "\"; relative to Project.folder */
    const struct Api *api;          /* for the URLs among them */
    const DatabaseSource *database; /* in place of `from`; or NULL */
    ReadOptions read;
    SourceMode mode;
    Duplicates duplicates;
    bool normalize_names;
    StrList plugins_before, plugins_after;
    /* What decides the rows that a file gives (reading options, normalizeNames, select, plugin
     * names), as canonical text without secrets. When it changes, the files are loaded again. */
    const char *definition;
    const char *shaping; /* the same without `columns` and `badRows`, which decide only what fits */
    /* A stream has `every`, or reads a socket, Kafka or standard input. */
    bool is_stream, listen;
    int64_t every_ms, retain_ms;
    const char *start_at;
    const Yaml *kafka;
} Source;

/* A use of newRows() or changedPartitions(). The model's SQL reads it under the name `alias`. */
typedef struct {
    enum { FEED_NEW_ROWS, FEED_CHANGED_PARTITIONS } kind;
    TableName table;
    const char *alias;
} Feed;

typedef enum {
    ACTION_SOURCE,
    ACTION_TABLE,
    ACTION_VIEW,
    ACTION_INCREMENTAL,
    ACTION_OPERATION,
    ACTION_ASSERTION,
    ACTION_DECLARATION,
    ACTION_COMMAND, /* of a workflow: it is a step of a run, but is in no project's graph */
} ActionKind;

/* Fingerprints hold these numbers. */
typedef enum { ENGINE_DUCKDB = 0, ENGINE_SPARK = 1 } Engine;
/* The SQL that the engine runs, and so the one that tarn writes its own statements in. */
static inline Dialect engine_dialect(Engine engine) {
    return engine == ENGINE_SPARK ? DIALECT_SPARK : DIALECT_DUCKDB;
}

typedef enum { DRIFT_IGNORE, DRIFT_FAIL, DRIFT_EXTEND, DRIFT_SYNCHRONIZE } OnSchemaChange;
typedef enum { STRATEGY_APPEND, STRATEGY_MERGE, STRATEGY_INSERT_OVERWRITE } Strategy;

typedef struct {
    Sql query; /* with `incremental_where` applied */
    SqlList pre_ops, post_ops;
    Strategy strategy;
    StrList unique_key;
    SqlList predicates; /* over DATAFORM_DEST and DATAFORM_SOURCE; includes updatePartitionFilter */
} Incremental;

typedef struct Action Action;
typedef LIST(const Action *) Actions;

/* Whether a plain table is brought up to date from the changes of its inputs. */
typedef enum { MAINTAIN_AUTO, MAINTAIN_NEVER, MAINTAIN_ALWAYS } Maintain;

/* Of a table that keeps every version of each key. */
typedef struct {
    StrList key;      /* empty unless it is one */
    StrList track;    /* empty for every column */
    const char *time; /* the column that dates a row; NULL if the run does */
} HistorySettings;
#define VALID_FROM_COLUMN "valid_from"
#define VALID_TO_COLUMN "valid_to"

struct Action {
    size_t index; /* in Project.actions */
    ActionKind kind;
    TableName name;    /* in the lake, with the environment's suffix and prefix */
    TableName plain;   /* without them */
    const char *label; /* `name` as SCHEMA.NAME */
    const char *file, *description;
    json_t *column_descriptions; /* dotted path to text; may be NULL */
    StrList tags;
    Actions deps;
    bool disabled, is_protected;
    Engine engine;               /* what runs it */
    Dialect dialect;             /* what its own SQL is written in */
    struct GoogleAction *google; /* if that is GoogleSQL; see googlesql.h */

    Sql query; /* a model's or assertion's SQL, or a source's `select` (text NULL if it has none) */
    bool is_ordered; /* `query` ends in ORDER BY */
    SqlList pre_ops, post_ops;
    SqlList statements; /* of an operation */
    bool has_output;
    Incremental incremental;
    LIST(Feed) feeds;
    OnSchemaChange on_schema_change;
    const Source *source;
    bool is_stand_in; /* a source that only takes the place of a table which BigQuery has */
    const struct Program
        *command;    /* of an ACTION_COMMAND, or of a source with no `from`; or NULL */
    StrList plugins; /* of a model, for the rows that its query gives */

    StrList partition_by;
    int64_t max_records_per_file;
    bool trim_strings;
    Maintain maintain;
    HistorySettings history;
    const char *drop_prefix, *loaded_at, *sample_by;
    /* Both are already separate per environment. */
    StrList exports;
    LIST(TableExport) table_exports;
    /* A model's built-in `assertions` are here, as blocking checks, and are not actions. */
    Checks checks;
    int line;              /* of `file`, where the action is declared */
    struct Origin *origin; /* for action_line */
};

typedef struct {
    const char *name; /* NULL if the project has no environments */
    const char *lake; /* an absolute folder, or s3://bucket/prefix */
    const char *schema_suffix, *table_prefix, *git_ref;
    double sample_percent; /* 0: all rows */
    const Yaml *spark;
    json_t *vars;
} Environment;

typedef struct {
    Feed feed;
    Sql rows;
    StrList partition_by; /* if it is read by changedPartitions() */
} TestFeed;

/* A unit test: `query` is the subject's, reading the test's inputs. */
typedef struct {
    const char *name, *file;
    int line;
    const Action *subject;
    StrList tags;
    Sql query, expected;
    /* Only for an incremental. Its SQL calls its own table TEST_SELF, which first holds the rows of
     * `before`; if that has no text, the test is of the first build. */
    Sql before;
    SqlList pre_ops;
    /* With `before`: the same SQL as a first build would have it, and the inputs that are feeds. */
    Sql first_query;
    SqlList first_pre_ops;
    LIST(TestFeed) feeds;
} UnitTest;
#define TEST_SELF "test.table_under_test"
#define TEST_SELF_NAME ((TableName){"test", "table_under_test"})

typedef struct {
    const char *folder; /* absolute; data paths resolve against it, even under gitRef */
    const struct GoogleProject *google; /* NULL unless its models are in GoogleSQL */
    bool is_bigquery; /* it was compiled as ProjectOptions.as_dataform asks, and cannot run */
    const char *default_schema;
    Environment env;
    const Environment *defer; /* where to read tables that this one has not built; may be NULL */
    StrList environments;     /* the names of all */
    int64_t keep_runs_ms;     /* how long logs, artifacts and history are kept */
    Actions actions;          /* each after all that it depends on */
    Map by_label;             /* lower-case */
    LIST(UnitTest) tests;
    Map facts;          /* of all the actions' SQL, for Parser.known */
    bool has_new_facts; /* some were not kept from an earlier run */
    StrList notices;    /* to show once, such as BigQuery options that were passed over */
} Project;

typedef struct {
    const char *folder, *env, *schema_suffix;
    StrList vars;       /* NAME=VALUE */
    bool settings_only; /* no actions: enough to find the lake, and works when a model is broken */
    /* A folder with no tarn.yaml and no sources is compiled just as Dataform would compile it. */
    bool as_dataform;
    const json_t *dataform; /* settings to override, named as in dataform.json; may be NULL */
    int64_t timeout_ms;     /* for the project's JavaScript; 0 is 30 seconds */
    /* A folder with copies of some of the project's top-level files and folders, which are read in
     * place of those; may be NULL. Data paths are not affected, and gitRef still wins. */
    const char *copy;
    /* If set, `env` is only looked at, from this other environment. It is then read from the folder
     * whatever its gitRef, and needs only the secrets that say where its tables are. */
    const Environment *seen_from;
    struct Db *db; /* to parse SQL with, which saves starting another; may be NULL */
} ProjectOptions;

/* Whether the current folder has a project's settings, whether tarn's or Dataform's. */
bool project_is_here(void);
/* Every failure is ERR_USAGE, at the user's file and line. */
MUST_USE bool project_load(Arena *a, const ProjectOptions *options, const Project **out, Err *err);

/* What project_load finds on its way, even when it fails. */
typedef struct {
    json_t *graph;    /* as Dataform prints it, with "sources"; NULL if it got no further */
    LIST(Err) errors; /* all that Dataform's compiler found, of which `err` is the first */
    StrList notices;
} Compilation;
MUST_USE bool project_compile(Arena *a, const ProjectOptions *options, Compilation *found,
                              const Project **out, Err *err);

/* Keeps the facts in .tarn/, so that the next load need not parse the same SQL. */
void project_keep_facts(const Project *p);

/* Every piece of the action's own SQL, in both forms for an incremental. Checks are left out. */
SqlList action_sql(Arena *a, const Action *action);
/* The CREATE MACRO statements of the operations that the action depends on, in their order. */
SqlList action_functions(Arena *a, const Project *p, const Action *action);
/* Why the text cannot name a schema or a table of the lake, as in "is empty"; or NULL. */
const char *name_fault(const char *name);
/* The action with this name in the lake, or NULL. */
const Action *project_action(const Project *p, TableName name);
/* A plain name as the environment stores it. */
TableName environment_name(Arena *a, const Environment *env, TableName plain);
/* The line of the action's file on which line `sql_line` (from 1) of `sql`, which is one of the
 * action's statements, was written; 0 if that cannot be told. */
int action_line(const Project *p, const Action *action, Sql sql, int sql_line);
const char *action_kind_name(ActionKind kind);
