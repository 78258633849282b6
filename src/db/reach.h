/* reach.h: how a scan reaches a table's files on S3. An instance that has the httpfs extension
 * reads them where they are. For any other, as on Windows, tarn's own client copies each to the
 * scratch folder when a statement that reads it is first bound. Data files never change, so a copy
 * serves until the instance ends. */
#pragma once

#include "db/db.h"

/* In SQL: from a JSON array of s3:// URLs to one of the patterns by which DuckDB reads them. */
#define REACH_FUNCTION "tarn_reach"

/* A pattern that names just this file, since DuckDB takes every path as one. */
const char *reach_pattern(Arena *a, const char *url);
/* The name under which DuckDB reports a file that it has read, but for path_with_slashes. */
const char *reach_name(Arena *a, const Conn *c, const char *url);
