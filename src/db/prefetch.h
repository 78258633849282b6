/* prefetch.h: for streaming sorted rows. Their long texts still lie where they were before the
 * sort, and DuckDB copies them out one by one, waiting for memory each time. Asking for all those
 * of a batch beforehand lets the waits overlap. */
#pragma once

#include "db/db.h"

/* The same rows in the same order, for conn_stream. */
Shape shape_prefetching(Arena *a, const Shape *shape);
