/* step.h: one action's turn in a run. A Builder takes a Step, says that it has work (step_begin),
 * writes rows aside (change.h), and publishes them. One thread per Step. */
#pragma once

#include "build/report.h"
#include "lake/reads.h"

typedef struct {
    bool full_refresh, warn_only, dry_run;
    bool loads_streams; /* as in SurveyOptions */
    bool rest_follows;  /* later runs will store the views that this one leaves out */
    bool inspects;      /* nothing is built, so no action waits for another or is held back by it */
    bool releases;      /* as in PlanOptions */
    const struct Backfill *backfill; /* as plan/backfill.h has it; may be NULL */
    bool refetches;                  /* the samples of BigQuery's tables */
} StepOptions;

typedef struct Step {
    Arena *arena; /* ends with the attempt */
    Arena *keep;  /* ends with the run: for what `report` points at */
    const char *run_id;
    StepOptions options;
    const Project *project;
    const Action *action;
    Lake *lake;
    const Snapshot *table;     /* the action's own table, as the attempt found it */
    const TableRecord *record; /* of that, or else the action's note */
    const Snapshot *retired;   /* as in LakeEntry */
    struct Readers *readers;   /* of the run; may be NULL */
    Reads reads;               /* each at one version for the whole attempt */
    Session *session;          /* on the action's engine; NULL until step_open */
    StepReport *report;
    Buf log;
    size_t private_names;
    bool has_work; /* step_begin was called */
    bool has_committed;
    bool breaks_reader; /* with its new columns */
    bool has_published; /* a model's rows, in this attempt or an earlier one */
    bool has_caught_up; /* as in PlanOptions */
    bool is_releasing;  /* a row that fails a row check only stays in quarantine, with no limit */
    bool goes_again;    /* the Builder has done a first part, and is to be called once more */
    struct {
        bool has_functions, has_pre_ops; /* have run in the session */
        struct Scripting *scripting;     /* see googlesql/scripting.h */
    } attempt;
    void (*on_begin)(struct Step *step);
    void (*on_computed)(void *step); /* all that is left of the attempt is to sync and commit */
    void *context;                   /* of a builder that the caller of the run supplied */
} Step;

/* Builds the action, or finds that there is nothing to do and returns without calling step_begin.
 * After ERR_CONFLICT the runner calls it again, with the table as the winner left it. */
typedef bool (*Builder)(Step *step, Err *err);

/* Declares that there is work, and why; opens the session. */
MUST_USE bool step_begin(Step *step, const char *reason, Err *err);
/* Opens the session without declaring work, for a builder that must query to find out. */
MUST_USE bool step_open(Step *step, Err *err);
/* Turns DuckDB's SELECT over files into one of the same rows in the session's dialect. */
MUST_USE bool step_import(Step *step, Shape *shape, Err *err);
/* Fails if the columns of `next` would break something that reads the action; with --warn-only it
 * says so instead. `next` is NULL for the columns that the action's files promise. */
struct Prospect;
MUST_USE bool step_spare_readers(Step *step, const struct Prospect *next, Err *err);
/* Tells the user, and logs it. */
void step_note(Step *step, const char *fmt, ...) PRINTF(2, 3);
void step_log(Step *step, const char *fmt, ...) PRINTF(2, 3);
LakeEntry step_own(const Step *step);
/* Takes `entry` as the action's own table from now on. */
void step_adopt(Step *step, const LakeEntry *entry);

static inline Dialect step_dialect(const Step *step) {
    return engine_dialect(step->action->engine);
}
/* sql_fmt in the dialect of the action's engine. */
Sql step_sql(const Step *step, const char *fmt, ...);
/* Binds what the user's own SELECT reads, and describes it, in the engine's dialect. An error
 * points at the user's line. */
MUST_USE bool step_describe(Step *step, Sql users_select, Shape *out, Err *err);
/* Binds what the SQL reads, except the action's own table. */
MUST_USE bool step_bind_reads(Step *step, Sql sql, Err *err);
/* Points an engine's error at the line of the user's file where `users_sql` has it. Returns false.
 */
bool step_blame(const Step *step, Sql users_sql, Err *err);
/* These log the statement and run it in the session. */
MUST_USE bool step_execute(Step *step, Sql statement, Err *err);
MUST_USE bool step_rows(Step *step, Sql select, Rows *out, Err *err);
MUST_USE bool step_count(Step *step, Sql select, int64_t *out, Err *err);
/* Keeps a query's rows in the session, under a new private name. */
MUST_USE bool step_keep_rows(Step *step, Sql select, TableName *out, Err *err);
/* A name for the session that nothing else has. */
TableName step_private_name(Step *step);
/* Binds `relation` under a new private name, or under the name given. */
MUST_USE bool step_bind(Step *step, const Relation *relation, bool with_file_index, TableName *out,
                        Err *err);
MUST_USE bool step_bind_as(Step *step, TableName name, const Relation *relation,
                           bool with_file_index, Err *err);
