/* s3.h: lets DuckDB read s3://, with the settings that tarn's own store uses.
 * That takes the httpfs extension, whose build is unsigned. An instance is opened with
 * allow_unsigned_extensions, which s3_start turns off for good, so it is then or never.
 * Without the extension, as on Windows, only tarn's own scans read S3; see reach.h. */
#pragma once

#include "types/sql.h"

#include <duckdb.h>

/* What is known of the SQL. A store on S3 that the process has opened counts as S3_NAMED, and only
 * then are credentials looked for. */
typedef enum { S3_UNUSED, S3_POSSIBLE, S3_NAMED } S3Need;

typedef struct {
    S3Need need;
    bool was_wanted, loaded; /* by s3_start */
    const void *authorized;  /* the settings that the instance has been given */
    size_t dotted_buckets;   /* how many of those it has been told of */
} S3Access;

/* Call on a new instance, before any other statement. */
MUST_USE bool s3_start(S3Access *access, duckdb_connection connection, Err *err);
/* Whether S3 is wanted now, but was not then. */
bool s3_comes_too_late(const S3Access *access);
/* Gives the instance credentials, or renews them. Call for each connection, one at a time. */
MUST_USE bool s3_authorize(S3Access *access, duckdb_connection connection, Err *err);
/* If DuckDB's message is a refusal of S3 for want of the extension or of usable settings, sets
 * `err` to what is wrong and returns true. */
bool s3_explain(const char *message, Err *err);
