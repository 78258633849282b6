/* relay.h: conn_drain for a query that DuckDB runs on one thread, as it does a scan of one row
 * group. That thread only copies each batch, and a spare core receives the copies, in order. */
#pragma once

#include "db/db.h"

/* The shape has no nested column. Without a spare core, DuckDB's thread receives them itself. */
MUST_USE bool relay_drain(Conn *c, const Shape *shape, BatchFn receive, void *context, Err *err);
