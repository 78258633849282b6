#include "engine/bigquery/client.h"

#include "os/google_token.h"
#include "os/hash.h"
#include "os/http.h"
#include "os/os.h"
#include "os/secret.h"
#include "os/thread.h"

/* The second is for tables over Google Sheets. */
#define SCOPES                                                                                     \
    "https://www.googleapis.com/auth/cloud-platform https://www.googleapis.com/auth/drive"

enum {
    CONNECT_MS = 10000,
    REQUEST_MS = 120000,
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 30000,
    MOST_REPLY_BYTES = 256 << 20,
};

struct BigQuery {
    const BigQuerySettings *settings;
    const char *folder;
    Lock *lock; /* for what follows */
    Arena *arena;
    const char *token, *quota_project;
};

BigQuery *bigquery_new(Arena *a, const Project *project) {
    const BigQuerySettings *own = project_bigquery(project);
    BigQuery *b = NEW(a, BigQuery);
    *b = (BigQuery){own ? own : project_deferred_bigquery(project), project->folder, lock_new(a),
                    arena_child(a)};
    return b;
}

const BigQuerySettings *bigquery_settings(const BigQuery *b) { return b->settings; }

bool bigquery_may_pass(const json_t *error) {
    const char *reason = json_get_text(error, "reason");
    return reason &&
           str_among(
               reason,
               "rateLimitExceeded jobRateLimitExceeded backendError jobBackendError internalError jobInternalError badGateway");
}

static size_t on_body(char *data, size_t size, size_t count, void *context) {
    Buf *body = context;
    if (body->len > MOST_REPLY_BYTES) return 0;
    buf_add(body, data, size * count);
    return size * count;
}

static bool judge_reply(const Request *request, const Reply *reply, Err *err) {
    int status = (int)reply->status;
    if (status == STATUS_INCOMPLETE || (status == 200 && reply->location)) return true;
    if (status / 100 == 2)
        return reply->json || fail(err, ERR_IO, "%s did not answer in JSON", request->what);
    const json_t *error = json_object_get(reply->json, "error");
    const char *message = json_get_text(error, "message");
    if (!message) message = json_get_text(reply->json, "error_description");
    if (!message) message = json_string_value(error);
    bool may_pass = status == 408 || status == 429 || (status >= 500 && status != 501) ||
                    bigquery_may_pass(json_array_get(json_object_get(error, "errors"), 0));
    return fail(err,
                may_pass        ? ERR_IO
                : status == 404 ? ERR_MISSING
                : status == 409 ? ERR_CONFLICT
                                : ERR_ENGINE,
                "%s answered with status %d%s%s", request->what, status, message ? ": " : "",
                message ? message : "");
}

static const char *header_of(Arena *a, CURL *curl, const char *name) {
    struct curl_header *header;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) ? NULL
                                                                      : str_copy(a, header->value);
}

/* The connection ends with the call, and the reply lives in `a`. */
static bool send_once(Arena *a, const Request *request, StrList more, Reply *out, Err *err) {
    Arena *scratch = arena_new();
    struct curl_slist *headers = NULL;
    EACH (header, request->headers) headers = curl_slist_append(headers, *header);
    EACH (header, more) headers = curl_slist_append(headers, *header);
    Buf body = {.arena = scratch};
    CURL *curl = http_request(scratch, request->url, headers);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
    }
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)REQUEST_MS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    CURLcode code = curl_easy_perform(curl);
    *out = (Reply){.json = json_keep(a, json_loads(buf_text(&body), JSON_ALLOW_NUL, NULL)),
                   .location = header_of(a, curl, "Location"),
                   .range = header_of(a, curl, "Range")};
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &out->status);
    arena_free(scratch);
    if (code != CURLE_OK)
        return fail(err, ERR_IO, "could not reach %s: %s", request->what, curl_easy_strerror(code));
    return judge_reply(request, out, err);
}

/* `more` are headers for each try. */
static bool send_patiently(BigQuery *b, Arena *a, const Request *request, StrList more, Reply *out,
                           Err *err) {
    double deadline = os_seconds() + (double)b->settings->retry_ms / 1000;
    for (int64_t pause = FIRST_PAUSE_MS;; pause = MIN(pause * 2, LONGEST_PAUSE_MS)) {
        if (send_once(a, request, more, out, err)) return true;
        TRY(err->kind == ERR_IO && os_seconds() < deadline &&
            cancel_sleep(pause / 2 + (int64_t)(random_u64() % (uint64_t)pause), err));
        if (request->after_failure) request = request->after_failure;
    }
}

static bool fetch_token(BigQuery *b, Arena *a, const char **token, Err *err) {
    if (b->settings->token_command.len)
        return google_token_from_command(a, b->settings->token_command, b->folder, token, err);
    GoogleGrant grant;
    Reply reply;
    TRY(google_grant(a, b->settings->token_endpoint, SCOPES, &grant, err));
    TRY(send_patiently(
        b, a, &(Request){"Google's token service", "POST", grant.url, bytes_of(grant.form)},
        (StrList){0}, &reply, err));
    b->quota_project = str_copy(b->arena, grant.quota_project);
    *token = json_get_text(reply.json, "access_token");
    return (*token && !strpbrk(*token, "\r\n")) ||
           fail(err, ERR_IO, "Google's token service gave no token");
}

/* A token is used until it is refused. `*token` comes in as the one that was, or NULL. */
static bool authorize(BigQuery *b, Arena *a, const char **token, StrList *headers, Err *err) {
    const char *fresh = NULL;
    lock_take(b->lock);
    bool ok = b->token != *token || fetch_token(b, a, &fresh, err);
    if (ok && fresh) {
        secret_add("GOOGLE_ACCESS_TOKEN", fresh);
        b->token = str_copy(b->arena, fresh);
    }
    *token = b->token;
    if (ok) PUSH(a, headers, str_fmt(a, "Authorization: Bearer %s", b->token));
    if (b->quota_project) PUSH(a, headers, str_fmt(a, "X-Goog-User-Project: %s", b->quota_project));
    lock_release(b->lock);
    /* A caller must not take this for what BigQuery says of the thing that it asked about. */
    if (!ok && err->kind != ERR_CANCELLED) err->kind = ERR_INPUT;
    return ok;
}

bool bigquery_send(BigQuery *b, Arena *a, const Request *request, Reply *out, Err *err) {
    const char *token = NULL;
    for (bool is_retry = false;; is_retry = true) {
        StrList credentials = {0};
        TRY(authorize(b, a, &token, &credentials, err));
        bool ok = send_patiently(b, a, request, credentials, out, err);
        if (ok || out->status != 401 || is_retry) return ok;
        if (request->after_failure) request = request->after_failure;
    }
}

bool bigquery_call(BigQuery *b, Arena *a, const char *method, const char *path, const json_t *body,
                   json_t **out, Err *err) {
    Request request = {"BigQuery", method,
                       str_fmt(a, "%s/bigquery/v2/%s", b->settings->endpoint, path),
                       body ? bytes_of(json_text(a, body)) : (Bytes){0}};
    Reply reply;
    *out = NULL;
    PUSH(a, &request.headers, "Content-Type: application/json");
    TRY(bigquery_send(b, a, &request, &reply, err));
    *out = reply.json;
    return *out || fail(err, ERR_IO, "BigQuery did not answer in JSON");
}

bool bigquery_pages(BigQuery *b, const char *path, const char *token_key, PageFn take,
                    void *context, Err *err) {
    Arena *a = arena_new();
    json_t *page;
    bool ok = true;
    for (const char *next = path; ok && next;) {
        Arena *last = a;
        ok = bigquery_call(b, a, "GET", next, NULL, &page, err) && take(context, a, page, err);
        const char *token = ok ? json_get_text(page, token_key) : NULL;
        a = arena_new();
        next = token && *token ? str_fmt(a, "%s&pageToken=%s", path, percent_encode(a, token, ""))
                               : NULL;
        arena_free(last);
    }
    arena_free(a);
    return ok;
}

static const char *datasets_path(Arena *a, BigQueryName name) {
    return str_fmt(a, "projects/%s/datasets", percent_encode(a, name.project, ""));
}

static const char *dataset_path(Arena *a, BigQueryName name) {
    return str_fmt(a, "%s/%s", datasets_path(a, name), percent_encode(a, name.dataset, ""));
}

const char *bigquery_table_path(Arena *a, BigQueryName name) {
    return str_fmt(a, "%s/tables/%s", dataset_path(a, name), percent_encode(a, name.name, ""));
}

const char *bigquery_name_text(Arena *a, BigQueryName name) {
    return str_fmt(a, "%s.%s.%s", name.project, name.dataset, name.name);
}

bool bigquery_table(BigQuery *b, Arena *a, BigQueryName name, json_t **out, Err *err) {
    *out = NULL;
    return bigquery_call(b, a, "GET", bigquery_table_path(a, name), NULL, out, err) ||
           err->kind == ERR_MISSING;
}

typedef struct {
    Arena *arena;
    const char *prefix;
    StrList names;
} Listing;

static bool list_matches(void *context, Arena *scratch, json_t *page, Err *err) {
    (void)scratch;
    Listing *l = context;
    const json_t *table;
    size_t i;
    json_array_foreach (json_object_get(page, "tables"), i, table) {
        const char *name = json_get_text(json_object_get(table, "tableReference"), "tableId");
        if (name && str_starts(name, l->prefix))
            PUSH(l->arena, &l->names, str_copy(l->arena, name));
    }
    return cancel_check(err);
}

bool bigquery_tables_starting(BigQuery *b, Arena *a, BigQueryName prefix, StrList *out, Err *err) {
    Listing l = {a, prefix.name};
    const char *path = str_fmt(a, "%s/tables?maxResults=1000", dataset_path(a, prefix));
    TRY(bigquery_pages(b, path, "nextPageToken", list_matches, &l, err) ||
        err->kind == ERR_MISSING);
    strs_sort(*out = l.names);
    return true;
}

bool bigquery_need_dataset(BigQuery *b, Arena *a, BigQueryName name, Err *err) {
    json_t *reply;
    if (bigquery_call(b, a, "GET", dataset_path(a, name), NULL, &reply, err)) return true;
    TRY(err->kind == ERR_MISSING);
    json_t *dataset =
        json_keep(a, json_pack("{s{ss ss} ss}", "datasetReference", "projectId", name.project,
                               "datasetId", name.dataset, "location", b->settings->location));
    return bigquery_call(b, a, "POST", datasets_path(a, name), dataset, &reply, err) ||
           err->kind == ERR_CONFLICT;
}
