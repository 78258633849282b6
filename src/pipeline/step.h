/* step.h: one action's turn in a run. A builder for each kind of action takes a Step, decides
 * whether there is work (step_begin), writes rows aside (change.h), and publishes them.
 * One thread per Step. */
#pragma once

#include "pipeline/lake.h"
#include "pipeline/report.h"

typedef struct {
    bool full_refresh, warn_only, dry_run;
} StepOptions;

typedef struct {
    Arena *arena; /* ends with the attempt */
    Arena *keep;  /* ends with the run: for what `report` points at */
    const char *run_id;
    StepOptions options;
    const Project *project;
    const Action *action;
    Lake *lake;
    const Snapshot *table; /* the action's own table, as the attempt found it */
    Session *session;      /* on the action's engine; NULL until step_begin */
    StepReport *report;
    Buf log;
    void *context; /* of a builder that the caller of the run supplied */
} Step;

/* Builds the action, or finds that there is nothing to do and returns without calling step_begin.
 * After ERR_CONFLICT the runner calls it again, with the table as the winner left it. */
typedef bool (*Builder)(Step *step, Err *err);

/* Declares that there is work, and why; opens the session. In a dry run it only records the reason,
 * and the builder returns true straight after. */
MUST_USE bool step_begin(Step *step, const char *reason, Err *err);
/* Tells the user, and logs it. */
void step_note(Step *step, const char *fmt, ...) PRINTF(2, 3);
void step_log(Step *step, const char *fmt, ...) PRINTF(2, 3);
/* A member of the record that the table's last commit carries, or NULL. */
json_t *step_recorded(const Step *step, const char *key);

/* sql_fmt in the dialect of the action's engine. */
Sql step_sql(const Step *step, const char *fmt, ...);
/* Binds what the user's own SELECT reads, and describes it. An error points at the user's line. */
MUST_USE bool step_describe(Step *step, Sql users_select, Shape *out, Err *err);
/* These log the statement and run it in the session. */
MUST_USE bool step_rows(Step *step, Sql select, Rows *out, Err *err);
MUST_USE bool step_count(Step *step, Sql select, int64_t *out, Err *err);
/* Binds `relation` under a new private name. */
MUST_USE bool step_bind(Step *step, const Relation *relation, bool with_file_index, TableName *out,
                        Err *err);
