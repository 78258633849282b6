/* followers.h: the models that depend on streams, and which of them are due. One that fails is
 * tried again less and less often, and holds back only what depends on it. */
#pragma once

#include "pipeline/report.h"

typedef struct {
    double until, seconds; /* zeroed, there is nothing to wait for */
} Backoff;
void backoff_extend(Backoff *b);

typedef struct Followers Followers;

Followers *followers_new(Arena *a, const Project *project);
/* The stream's table has changed. */
void followers_alert(Followers *f, const Action *stream);
/* A flag per action, or NULL if none is due. `impatient` takes those that are waiting too. */
const bool *followers_due(Followers *f, Arena *a, bool impatient);
void followers_record(Followers *f, const RunReport *run);
/* Those that have not caught up. */
StrList followers_behind(const Followers *f, Arena *a);
