#include "engine/bigquery/jobs.h"

#include "os/hash.h"
#include "os/os.h"

#include <inttypes.h>

#define VOID_LABEL "tarn_void"

enum { FIRST_POLL_MS = 20, LONGEST_POLL_MS = 2000, CANCELLED_POLL_MS = 200 };

static json_t *within(const json_t *object, const char *outer, const char *inner) {
    return json_object_get(json_object_get(object, outer), inner);
}

int64_t member_integer(const json_t *object, const char *key) {
    const char *text = json_get_text(object, key);
    int64_t value;
    return text && str_to_int(text, &value) ? value : json_get_int(object, key);
}

int64_t row_integer(const json_t *row, size_t column) {
    return member_integer(json_array_get(json_object_get(row, "f"), column), "v");
}

json_t *job_new_reference(BigQuery *b, Arena *a) {
    const BigQuerySettings *s = bigquery_settings(b);
    return json_keep(a, json_pack("{ss ss ss}", "projectId", s->project, "location", s->location,
                                  "jobId", str_fmt(a, "tarn_%s", random_hex(a, 32))));
}

static const char *part(Arena *a, const json_t *reference, const char *key) {
    const char *text = json_get_text(reference, key);
    return percent_encode(a, text ? text : "", "");
}

static const char *job_path(Arena *a, const json_t *reference, const char *collection,
                            const char *verb) {
    return str_fmt(a, "projects/%s/%s/%s%s?location=%s", part(a, reference, "projectId"),
                   collection, part(a, reference, "jobId"), verb, part(a, reference, "location"));
}

static json_t *configure(BigQuery *b, Arena *a, const char *sql) {
    int64_t cap = bigquery_settings(b)->most_bytes;
    return json_keep(a, json_pack("{s{so sb ss*}}", "query", "query", json_from_text(sql),
                                  "useLegacySql", false, "maximumBytesBilled",
                                  cap ? str_fmt(a, "%" PRId64, cap) : NULL));
}

static bool insert(BigQuery *b, Arena *a, json_t *reference, json_t *configuration, json_t **out,
                   Err *err) {
    json_t *job = json_keep(
        a, json_pack("{sO sO}", "jobReference", reference, "configuration", configuration));
    return bigquery_call(b, a, "POST",
                         str_fmt(a, "projects/%s/jobs", part(a, reference, "projectId")), job, out,
                         err);
}

/* Keeps only the last description, however long the job takes. */
static bool poll_job(BigQuery *b, const json_t *reference, json_t **job, Err *err) {
    Arena *a = arena_new();
    json_t *now;
    bool ok = bigquery_call(b, a, "GET", job_path(a, reference, "jobs", ""), NULL, &now, err);
    if (ok) json_object_update(*job, now);
    arena_free(a);
    return ok;
}

static bool is_done(const json_t *job) {
    return str_eq(json_string_value(within(job, "status", "state")), "DONE");
}

/* `*out` is the job as it was sent, or NULL if BigQuery had it already. */
static bool await_job(BigQuery *b, Arena *a, const json_t *reference, json_t **out, Err *err) {
    if (!*out) *out = json_keep(a, json_object());
    bool is_cancelled = false;
    for (int64_t pause = FIRST_POLL_MS; !is_done(*out);
         pause = MIN(pause * 3 / 2, LONGEST_POLL_MS)) {
        json_t *reply;
        if (is_cancelled) {
            os_sleep(CANCELLED_POLL_MS);
        } else if (!cancel_sleep(pause, err)) {
            is_cancelled = true;
            TRY(bigquery_call(b, a, "POST", job_path(a, reference, "jobs", "/cancel"),
                              json_keep(a, json_object()), &reply, err));
        }
        TRY(poll_job(b, reference, out, err) || (err->kind == ERR_CANCELLED && !is_cancelled));
    }
    return true;
}

static bool is_refusal(const Err *err) {
    return err->kind == ERR_ENGINE || err->kind == ERR_MISSING;
}

bool job_follow(BigQuery *b, Arena *a, const json_t *reference, bool was_taken, json_t **out,
                Err *err) {
    if (was_taken || err->kind == ERR_CONFLICT) return await_job(b, a, reference, out, err);
    TRY(is_refusal(err));
    /* It has failed without starting, unless an earlier try got through and its reply was lost. */
    *out = json_keep(
        a, json_pack("{s{s{so}}}", "status", "errorResult", "message", json_from_text(err->msg)));
    return poll_job(b, reference, out, err) ? await_job(b, a, reference, out, err)
                                            : is_refusal(err);
}

bool job_run(BigQuery *b, Arena *a, json_t *reference, const char *sql, const char *reservation,
             json_t **out, Err *err) {
    json_t *configuration = configure(b, a, sql);
    if (!reservation) reservation = bigquery_settings(b)->reservation;
    if (reservation) json_object_set_new(configuration, "reservation", json_from_text(reservation));
    return job_follow(b, a, reference, insert(b, a, reference, configuration, out, err), out, err);
}

bool job_find(BigQuery *b, Arena *a, json_t *reference, json_t **out, Err *err) {
    json_t *configuration = configure(b, a, "SELECT 1 AS nothing");
    json_object_set_new(configuration, "labels", json_pack("{ss}", VOID_LABEL, "true"));
    return (insert(b, a, reference, configuration, out, err) || err->kind == ERR_CONFLICT) &&
           await_job(b, a, reference, out, err);
}

bool job_is_void(const json_t *job) {
    return json_object_get(within(job, "configuration", "labels"), VOID_LABEL);
}

const json_t *job_error(const json_t *job) { return within(job, "status", "errorResult"); }

bool job_succeeded(const json_t *job, Err *err) {
    if (!job_error(job)) return true;
    const char *message = json_get_text(job_error(job), "message"),
               *id = json_string_value(within(job, "jobReference", "jobId"));
    TRY(cancel_check(err));
    err_set(err, ERR_ENGINE, "%s", message ? message : "the job failed");
    if (id) err_detail(err, "BigQuery's job %s", id);
    return false;
}

int64_t job_bytes_billed(const json_t *job) {
    return member_integer(within(job, "statistics", "query"), "totalBytesBilled");
}

typedef struct {
    Arena *arena;
    const char *key; /* of each page's array */
    JsonList *items;
    json_t *fields;
} Gathering;

static bool gather(void *context, Arena *scratch, json_t *page, Err *err) {
    (void)scratch, (void)err;
    Gathering *g = context;
    const json_t *item;
    size_t i;
    json_keep(g->arena, json_incref(page));
    json_array_foreach (json_object_get(page, g->key), i, item) PUSH(g->arena, g->items, item);
    if (!g->fields) g->fields = within(page, "schema", "fields");
    return true;
}

bool job_children(BigQuery *b, Arena *a, const json_t *job, JsonList *out, Err *err) {
    const json_t *reference = json_object_get(job, "jobReference");
    *out = (JsonList){0};
    if (!member_integer(json_object_get(job, "statistics"), "numChildJobs")) return true;
    const char *path = str_fmt(a, "projects/%s/jobs?projection=full&parentJobId=%s",
                               part(a, reference, "projectId"), part(a, reference, "jobId"));
    TRY(bigquery_pages(b, path, "nextPageToken", gather, &(Gathering){a, "jobs", out}, err));
    if (out->len) return true;
    err_set(err, ERR_IO,
            "BigQuery does not list the statements of job %s, so what it did is not known",
            json_get_text(reference, "jobId"));
    err_hint(err, "Run again, with the credentials that started it.");
    return false;
}

const json_t *job_at_line(JsonList children, int64_t line) {
    EACH (child, children) {
        const json_t *frames =
            json_object_get(within(*child, "statistics", "scriptStatistics"), "stackFrames");
        if (json_array_size(frames) == 1 &&
            member_integer(json_array_get(frames, 0), "startLine") == line && is_done(*child) &&
            !job_error(*child))
            return *child;
    }
    return NULL;
}

static const char *transaction_of(const json_t *job) {
    return json_get_text(within(job, "statistics", "transactionInfo"), "transactionId");
}

bool job_is_committed(JsonList children, const json_t *child) {
    if (!transaction_of(child)) return true;
    EACH (other, children)
        if (str_eq(transaction_of(*other), transaction_of(child)) && !job_error(*other) &&
            str_eq(json_get_text(within(*other, "statistics", "query"), "statementType"),
                   "COMMIT_TRANSACTION"))
            return true;
    return false;
}

bool job_pages(BigQuery *b, Arena *a, const json_t *job, PageFn take, void *context, Err *err) {
    const char *path = job_path(a, json_object_get(job, "jobReference"), "queries", "");
    return bigquery_pages(b, str_fmt(a, "%s&formatOptions.useInt64Timestamp=true", path),
                          "pageToken", take, context, err);
}

bool job_result(BigQuery *b, Arena *a, const json_t *job, json_t **fields, JsonList *rows,
                Err *err) {
    Gathering all = {a, "rows", rows};
    *rows = (JsonList){0};
    TRY(job_pages(b, a, job, gather, &all, err));
    *fields = all.fields;
    return true;
}

static bool dry_run(BigQuery *b, Arena *a, const char *sql, json_t **job, Err *err) {
    json_t *configuration = configure(b, a, sql);
    json_object_set_new(configuration, "dryRun", json_true());
    return insert(b, a, job_new_reference(b, a), configuration, job, err) &&
           job_succeeded(*job, err);
}

bool job_estimate(BigQuery *b, Arena *a, const char *sql, int64_t *bytes, Err *err) {
    json_t *job;
    TRY(dry_run(b, a, sql, &job, err));
    *bytes = member_integer(json_object_get(job, "statistics"), "totalBytesProcessed");
    return true;
}

bool job_select(BigQuery *b, Arena *a, const char *sql, json_t **out, Err *err) {
    TRY(dry_run(b, a, sql, out, err));
    if (!str_eq(json_get_text(within(*out, "statistics", "query"), "statementType"), "SELECT"))
        return fail(
            err, ERR_USAGE,
            "anything but one SELECT is not supported on BigQuery, outside a project's actions");
    return job_run(b, a, job_new_reference(b, a), sql, NULL, out, err) && job_succeeded(*out, err);
}
