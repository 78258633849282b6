/* report.h: what a run did, as the terminal, the artifacts and the history all receive it. */
#pragma once

#include "engine/engine.h"
#include "lake/record.h"
#include "project/project.h"

#include <stdatomic.h>

typedef struct {
    const char *name;
    const char *rule; /* in words or SQL */
    const char *file; /* the raw file judged, if the check goes file by file */
    OnFail on_fail;
    Allowance tolerate;
    int64_t failing_rows, judged_rows;
    const char *finding; /* what was wrong, in words; may be NULL */
    json_t *sample;      /* failing rows as objects; may be NULL */
    Verdict verdict;
} CheckResult;
typedef LIST(CheckResult) CheckResults;

typedef enum {
    STEP_WAITING,
    STEP_RUNNING,
    STEP_BUILT, /* in a dry run: would be */
    STEP_UNCHANGED,
    STEP_FAILED,
    STEP_BLOCKED,   /* held back by a failure upstream */
    STEP_CANCELLED, /* the run was stopped before it ended, or began */
} StepStatus;

typedef struct {
    const Action *action;
    StepStatus status;
    const char *reason;       /* why it ran, or did not */
    _Atomic int64_t progress; /* rows so far; only this and `tasks` are read while the step runs */
    TaskCount tasks;
    int64_t rows_read, rows_published, rows_quarantined;
    /* Of a table that has been committed: the rows that it gained and lost, and those that it has.
     */
    int64_t rows_added, rows_removed, rows_now;
    enum { BUILT_OTHERWISE, BUILT_BY_REBUILD, BUILT_BY_APPEND, BUILT_BY_UPDATE } method;
    /* What it set out to do. */
    enum { WORK_ROWS, WORK_CHECKS, WORK_POST_OPS, WORK_EXPORTS } work;
    int64_t bytes_billed; /* by BigQuery; in a dry run, those that it would read */
    bool would_update;    /* in a dry run: the plan keeps the stored rows */
    int64_t started;      /* microseconds since 1970 */
    double seconds;
    CheckResults checks;
    StrList notes; /* what the user should know, such as a column that was widened */
    Err *error;    /* if it failed */
} StepReport;

typedef struct {
    const char *id; /* sorts by time */
    const Project *project;
    int64_t started;
    double seconds;
    bool ok, cancelled;
    const char *unrecorded;   /* why the history or the artifacts could not be written; or NULL */
    StrList arguments;        /* of the "tarn run" that would repeat it */
    LIST(StepReport *) steps; /* in the graph's order */
} RunReport;

const char *step_status_name(StepStatus status);
/* NULL unless the step has published a table. */
const char *step_method_name(const StepReport *step);
const char *on_fail_name(OnFail on_fail);
const char *run_status(const RunReport *run);
/* Of all steps; -1 if the run has nothing to do with BigQuery. */
int64_t run_bytes_billed(const RunReport *run);
/* New references: what `run --json` prints, and the data-quality summary. Secrets are redacted. */
json_t *report_run_json(const RunReport *report);
json_t *report_quality_json(const RunReport *report);
