/* googlesql.h: what a project in GoogleSQL has beyond one in its engine's dialect. All of it comes
 * from parsing, so it is known before any table is, and nothing is translated to find it. */
#pragma once

#include "project/project.h"
#include "sql/googlesql/script.h"

/* Of an environment with `engine: bigquery`. */
typedef struct {
    const char *project, *location; /* where its jobs run, and who pays for them */
    const char *endpoint;
    const char *token_endpoint; /* NULL for the one that the credentials name */
    const char *reservation;    /* of the actions that name none; may be NULL */
    StrList token_command;
    int64_t most_bytes; /* that a job may be billed for; 0 is no limit */
    int64_t retry_ms;
    int64_t sample_rows;        /* the most that are fetched from one table */
    const char *source_project; /* has the tables of sources */
    Environment env;            /* only of one that is deferred to */
} BigQuerySettings;

typedef struct GoogleProject {
    const BigQuerySettings *bigquery; /* NULL if its models run on this machine */
    /* Of the environment deferred to, if that is on BigQuery. Project.defer is then the folder that
     * has the samples of its tables. */
    const BigQuerySettings *deferred;
    const char *home;      /* the default Google project; may be NULL */
    const char *suffix;    /* that Dataform adds to the projects of what it builds; may be NULL */
    GsStatements routines; /* the CREATE of each persistent one, or of its stand-in */
} GoogleProject;

typedef struct GoogleAction {
    /* The tables that its scripts and their procedures change or create, by their written names. */
    TableNames writes, creates;
    bool shares_tables;       /* another action writes one of those too */
    bool reads_catalog;       /* INFORMATION_SCHEMA, or a wildcard table */
    SqlList routines;         /* the CREATE of each persistent routine that it may come to call */
    const char *partition_by; /* an expression; may be NULL */
    StrList cluster_by;
    const Err *refusal;     /* why it cannot run here, whatever its inputs are; or NULL */
    const json_t *compiled; /* as Dataform's graph has it, if it is to run on BigQuery */
} GoogleAction;

/* NULL unless the project's actions run on BigQuery. */
static inline const BigQuerySettings *project_bigquery(const Project *p) {
    return p->google ? p->google->bigquery : NULL;
}

/* NULL unless the project reads from BigQuery what it has not built. */
static inline const BigQuerySettings *project_deferred_bigquery(const Project *p) {
    return p->google ? p->google->deferred : NULL;
}

/* The dataset in which a model's SQL finds its feeds, each under its alias. */
#define FEED_DATASET "_tarn_feeds"

/* The lake's name for dataset.name or project.dataset.name. A dataset of the default project is a
 * schema of that name; `sales` of the project `acme-data` is `acme_data__sales`. `p` may be NULL.
 */
TableName googlesql_name(Arena *a, const Project *p, StrList path);
/* Whether `pattern` is that name or, ending in `*`, a wildcard table that has it. */
bool googlesql_matches(TableName pattern, TableName name);
/* Points an error in `written`, which is the action's, at the user's file and line. That may be in
 * a function which it calls, and so in another piece or another file. Returns false. */
bool googlesql_blame(const Project *p, const Action *action, Sql written, Err *err);
/* Those of GoogleProject. `p` may be NULL, or in any dialect. */
GsStatements googlesql_routines(const Project *p);
