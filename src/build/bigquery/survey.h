/* survey.h: what the planner needs to know of an action on BigQuery. It changes nothing there.
 *
 * A table's stamp is its time of last change. That also moves when a description does, so for a
 * table that is still as tarn left it, the stamp of its last change of rows is used instead.
 * A view counts as its SQL and what that reads. Whatever has no such stamp is unversioned. */
#pragma once

#include "build/bigquery/state.h"
#include "build/step.h"
#include "plan/inputs.h"

/* One action's turn. */
typedef struct {
    Step *step;
    Arena *arena;
    BigQuery *bigquery;
    BigQueryName name;
    Lake *records;           /* which has the states */
    const json_t *described; /* as Dataform's actionDescriptor; may be NULL */
    State state;
    json_t *table; /* as the API describes it; NULL if there is none */
} Target;

/* These read `t->table`, and write `t->state`. */
MUST_USE bool target_look(Target *t, Err *err);
MUST_USE bool target_save(Target *t, Err *err);
/* As step_begin, with no session. The first reason stays. */
void target_begin(Target *t, const char *reason);

BigQueryName action_bigquery_name(const BigQuery *b, const Action *action);
/* NULL if `table` is. */
const char *table_stamp(Arena *a, const json_t *table);
bool table_is(const json_t *table, const char *type);

/* The action's table as the planner sees one in a lake. */
LakeEntry survey_own(const Target *t);
/* With `after_writing`, only the tables that the action itself writes are among the inputs. */
MUST_USE bool survey_inputs(const Target *t, bool after_writing, Inputs *out, Err *err);
