/* download.h: rows of BigQuery's, brought to a scratch file that lasts as long as the arena given.
 * Each value has the type that it has in tarn's own GoogleSQL or, where that has none, is text. */
#pragma once

#include "db/db.h"
#include "engine/bigquery/client.h"

typedef struct {
    Sql select;           /* DuckDB's, of the same rows in the same order */
    const json_t *fields; /* as the API describes the columns */
    int64_t rows, bytes_billed;
} Download;

/* `query` is one SELECT in GoogleSQL. */
MUST_USE bool bigquery_download(BigQuery *b, Arena *a, Db *db, Sql query, Download *out, Err *err);
/* The first rows of what bigquery_table has described, which must store its rows. This is free. */
MUST_USE bool bigquery_download_table(BigQuery *b, Arena *a, Db *db, BigQueryName name,
                                      const json_t *table, int64_t most_rows, Download *out,
                                      Err *err);
/* A type in the field, at any depth, that comes as text; or NULL. */
const char *field_foreign_type(const json_t *field);
