/* fold.h: whether a query's result over all the rows follows from its result over the old rows and
 * its result over the new ones, so that no old row has to be read again. That is so for sums,
 * counts, minima and maxima by key, for arithmetic on those, for DISTINCT, and for each key's
 * latest row. */
#pragma once

#include "sql/flow.h"
#include "sql/print.h"

/* How two rows with the same keys become one. */
typedef enum {
    FOLD_KEY,
    FOLD_SUM,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_AND,
    FOLD_OR,
    FOLD_WINNER,  /* from the row that comes first by `ranking`, and of equals from the new one */
    FOLD_FORMULA, /* worked out again from the other columns */
} FoldRole;

typedef struct {
    size_t column;
    const Expr *value;
    Holes parts;          /* of `value`, each of which is another column */
    LIST(size_t) columns; /* those */
} Formula;

typedef struct {
    size_t column;
    Ordering how; /* but for its key */
} Rank;
typedef LIST(Rank) Ranks;

typedef struct {
    LIST(FoldRole) roles; /* one for each of the query's columns */
    LIST(Formula) formulas;
    bool picks_winner; /* else it aggregates */
    Ranks ranking;
    Ranks order; /* the query's own ORDER BY */
    /* After a failure: what in a grouped query does not fold, as a clause. Else NULL. */
    const char *obstacle;
} Fold;

/* `rising` is a column of the feed that is greater in any new row than in all old ones, or NULL. */
bool sql_fold(Flows *f, const QueryTree *q, const char *rising, Fold *out);
/* The same for the rows of one SELECT's FROM and WHERE. Adds to `out`, and leaves its `order`. */
bool sql_fold_select(Arena *a, const QueryTree *q, Fold *out);

/* In these, `columns` are the query's. */
StrList fold_keys(Arena *a, const Fold *fold, Schema columns);
SqlList ranks_sql(Arena *a, Ranks ranks, Schema columns);
/* One row for each key of `both`, which has the new rows and the stored ones. To pick a winner, it
 * tells them apart by a column called _tarn_is_stored. */
MUST_USE bool fold_sql(Printer *p, const Fold *fold, Schema columns, Sql both, Sql *out, Err *err);
