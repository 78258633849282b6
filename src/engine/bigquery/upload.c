#include "engine/bigquery/upload.h"

#include "engine/bigquery/jobs.h"
#include "os/fs.h"
#include "os/http.h"
#include "os/os.h"

#include <inttypes.h>

enum {
    /* Every piece but the last must be a multiple of the first size. */
    FIRST_PIECE = 256 << 10,
    LARGEST_PIECE = 16 << 20,
    MOST_STALLS = 10,
    STALL_PAUSE_MS = 100,
};

struct JobUpload {
    BigQuery *bigquery;
    Arena *arena;
    json_t *reference;
    File *file;
    const char *url;
    int64_t size, sent, piece;
    int64_t stalls; /* pieces in a row of which nothing arrived */
    json_t *job;    /* once BigQuery has it all */
};

static Request put_request(const JobUpload *u, Arena *a, const char *range, Bytes body) {
    Request request = {"BigQuery", "PUT", u->url, body};
    PUSH(a, &request.headers, str_fmt(a, "Content-Range: bytes %s/%" PRId64, range, u->size));
    PUSH(a, &request.headers, "Content-Type: application/octet-stream");
    return request;
}

/* BigQuery says how much it has, which may be less than was sent. */
static bool note_progress(JobUpload *u, const char *range, Err *err) {
    const char *dash = range ? strchr(range, '-') : NULL;
    int64_t last = -1;
    if (range && (!dash || !str_to_int(dash + 1, &last) || last < 0 || last >= u->size))
        return fail(err, ERR_IO, "BigQuery answered an upload with the range \"%s\"", range);
    u->stalls = last < u->sent ? u->stalls + 1 : 0;
    u->sent = last + 1;
    u->piece = u->stalls ? FIRST_PIECE : MIN(u->piece * 2, LARGEST_PIECE);
    if (u->stalls == MOST_STALLS)
        return fail(err, ERR_IO, "could not upload to BigQuery, which takes no more of the file");
    return !u->stalls || cancel_sleep(STALL_PAUSE_MS << u->stalls, err);
}

static bool send_piece_in(JobUpload *u, Arena *a, Err *err) {
    size_t length = (size_t)MIN(u->piece, u->size - u->sent), got;
    char *data = arena_alloc(a, length + 1);
    TRY(cancel_check(err) && file_read(u->file, u->sent, data, length, &got, err));
    Request ask = put_request(u, a, "*", bytes_of("")),
            put = put_request(
                u, a, str_fmt(a, "%" PRId64 "-%" PRId64, u->sent, u->sent + (int64_t)got - 1),
                (Bytes){data, got});
    put.after_failure = &ask;
    Reply reply;
    TRY(bigquery_send(u->bigquery, a, got ? &put : &ask, &reply, err));
    if (reply.status == STATUS_INCOMPLETE) return note_progress(u, reply.range, err);
    u->job = json_keep(u->arena, json_incref(reply.json));
    return u->job || fail(err, ERR_IO, "BigQuery did not answer in JSON");
}

static bool send_piece(JobUpload *u, Err *err) {
    Arena *scratch = arena_new();
    bool ok = send_piece_in(u, scratch, err);
    arena_free(scratch);
    return ok;
}

bool job_upload_start(BigQuery *b, Arena *a, json_t *reference, json_t *load, const char *path,
                      JobUpload **out, Err *err) {
    const BigQuerySettings *s = bigquery_settings(b);
    JobUpload *u = *out = NEW(a, JobUpload);
    FileInfo info;
    Reply reply;
    *u = (JobUpload){b, a, reference, .piece = FIRST_PIECE};
    TRY(file_open(a, path, FILE_READ, &u->file, err) && file_stat(u->file, &info, err));
    u->size = info.size;
    json_t *job = json_keep(
        a, json_pack("{sO s{sO}}", "jobReference", reference, "configuration", "load", load));
    Request request = {"BigQuery", "POST",
                       str_fmt(a, "%s/upload/bigquery/v2/projects/%s/jobs?uploadType=resumable",
                               s->endpoint, percent_encode(a, s->project, "")),
                       bytes_of(json_text(a, job))};
    PUSH(a, &request.headers, "Content-Type: application/json");
    PUSH(a, &request.headers, "X-Upload-Content-Type: application/octet-stream");
    PUSH(a, &request.headers, str_fmt(a, "X-Upload-Content-Length: %" PRId64, u->size));
    TRY(bigquery_send(b, a, &request, &reply, err));
    /* The rows and the token are sent there. */
    if (!reply.location || !url_same_origin(a, reply.location, s->endpoint))
        return fail(err, ERR_IO, "BigQuery gave no address for the upload within %s", s->endpoint);
    u->url = reply.location;
    while (!u->job && u->size - u->sent > u->piece) TRY(send_piece(u, err));
    return true;
}

bool job_upload_finish(JobUpload *u, json_t **job, Err *err) {
    bool ok = true;
    while (ok && !u->job) ok = send_piece(u, err);
    *job = u->job;
    return job_follow(u->bigquery, u->arena, u->reference, ok, job, err);
}
