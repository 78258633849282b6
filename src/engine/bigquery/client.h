/* client.h: BigQuery's REST API. Any thread may call; results live in the arena given.
 * (1) A request that fails in a way that may pass is sent again, for as long as `retryFor` says.
 * (2) A job has its ID before it is sent, so sending it again never runs it twice. */
#pragma once

#include "project/googlesql.h"

typedef struct BigQuery BigQuery;

/* Of a project that runs on BigQuery, or defers to it. It asks for nothing until it is used. */
BigQuery *bigquery_new(Arena *a, const Project *project);

/* `path` goes on from /bigquery/v2/. `body` may be NULL. ERR_MISSING is status 404, ERR_CONFLICT is
 * 409, and ERR_ENGINE any other refusal. After ERR_IO the request may have been carried out. */
MUST_USE bool bigquery_call(BigQuery *b, Arena *a, const char *method, const char *path,
                            const json_t *body, json_t **out, Err *err);
/* GETs each page of `path`, which has a query, in turn. `token_key` is the member that leads to the
 * next. The page lives in `scratch`, which ends with the call. */
typedef bool (*PageFn)(void *context, Arena *scratch, json_t *page, Err *err);
MUST_USE bool bigquery_pages(BigQuery *b, const char *path, const char *token_key, PageFn take,
                             void *context, Err *err);

/* For what is not JSON both ways, as an upload is not. */
typedef struct Request {
    const char *what; /* names the service in messages */
    const char *method, *url;
    Bytes body; /* has no data if there is none */
    StrList headers;
    const struct Request *after_failure; /* is sent in its place from then on; may be NULL */
} Request;

enum { STATUS_INCOMPLETE = 308 }; /* of an upload, and no failure */

typedef struct {
    long status;                  /* as libcurl writes it */
    json_t *json;                 /* may be NULL */
    const char *location, *range; /* the headers, or NULL */
} Reply;

/* With credentials, and with errors as bigquery_call has them. */
MUST_USE bool bigquery_send(BigQuery *b, Arena *a, const Request *request, Reply *out, Err *err);
/* Whether what failed for the "reason" of this error may work next time. */
bool bigquery_may_pass(const json_t *error);

typedef struct {
    const char *project, *dataset, *name;
} BigQueryName;

/* PROJECT.DATASET.NAME */
const char *bigquery_name_text(Arena *a, BigQueryName name);
const char *bigquery_table_path(Arena *a, BigQueryName name);
/* The table or view as the API describes it, or NULL if there is none. */
MUST_USE bool bigquery_table(BigQuery *b, Arena *a, BigQueryName name, json_t **out, Err *err);
/* The names in its dataset that start with `prefix.name`, sorted. */
MUST_USE bool bigquery_tables_starting(BigQuery *b, Arena *a, BigQueryName prefix, StrList *out,
                                       Err *err);
/* Makes the dataset of `name`, unless it is there. */
MUST_USE bool bigquery_need_dataset(BigQuery *b, Arena *a, BigQueryName name, Err *err);
const BigQuerySettings *bigquery_settings(const BigQuery *b);
