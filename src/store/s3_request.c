#include "store/s3_request.h"

#include "base/calendar.h"
#include "base/fault.h"
#include "os/http.h"
#include "os/os.h"
#include "os/thread.h"
#include "store/aws.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <stdlib.h>

enum { CONNECT_SECONDS = 10, STALL_SECONDS = 60 };
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

struct Bucket {
    const char *name;
    Lock *lock; /* for all that follows */
    Arena *arena;
    const char *region; /* where the server has said that it is */
    LIST(CURL *) idle;
};

static void close_connections(void *bucket) {
    EACH (handle, ((Bucket *)bucket)->idle) curl_easy_cleanup(*handle);
}

Bucket *bucket_new(Arena *a, const char *name) {
    Bucket *b = NEW(a, Bucket);
    *b = (Bucket){name, lock_new(a), arena_child(a)};
    arena_defer(a, close_connections, b);
    return b;
}

const char *xml_next(Arena *a, const char **xml, const char *name) {
    const char *start = strstr(*xml, str_fmt(a, "<%s>", name));
    const char *end = start ? strstr(start, str_fmt(a, "</%s>", name)) : NULL;
    if (!end) return NULL;
    *xml = end;
    start += strlen(name) + 2;
    return str_slice(a, start, (size_t)(end - start));
}

const char *xml_text(Arena *a, const char *xml, const char *name) {
    static const char *const ENTITIES[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;"};
    const char *from = xml_next(a, &xml, name);
    char *text = str_copy(a, from), *to = text;
    while (from && *from) {
        char c = *from;
        for (size_t i = 0; *from == '&' && i < COUNT(ENTITIES); i++)
            if (str_starts(from, ENTITIES[i] + 1)) c = ENTITIES[i][0];
        if (str_starts(from, "&#")) /* only ASCII is ever written so */
            c = (char)(from[2] == 'x' ? strtol(from + 3, NULL, 16) : strtol(from + 2, NULL, 10));
        *to++ = c;
        from = *from == '&' && strchr(from, ';') ? strchr(from, ';') + 1 : from + 1;
    }
    if (to) *to = 0;
    return text;
}

/* One try. */
typedef struct {
    Arena *arena;
    Bucket *bucket;
    const S3Request *request;
    const AwsSettings *aws;
    const char *region;
    CURL *curl;
    struct curl_slist *headers;
    Buf body;
    File *file;
    CURLcode result;
    int sends;
    char problem[CURL_ERROR_SIZE];
    Err *err;
} Exchange;

static size_t receive(char *data, size_t size, size_t count, void *exchange) {
    Exchange *x = exchange;
    long status = 0;
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &status);
    if (x->file && status == 200)
        return file_write(x->file, (Bytes){data, size * count}, x->err) ? size * count : 0;
    buf_add(&x->body, data, size * count);
    return size * count;
}

/* libcurl sends a request again by itself if a kept connection closes without a reply. */
static int count_send(void *exchange, char *to, char *from, int to_port, int from_port) {
    (void)to, (void)from, (void)to_port, (void)from_port;
    ((Exchange *)exchange)->sends++;
    return CURL_PREREQFUNC_OK;
}

static const char *request_url(const Exchange *x) {
    Arena *a = x->arena;
    const char *name = x->bucket->name, *query = x->request->query;
    const char *host = aws_origin(a, "s3", x->region) + strlen("https://");
    /* A name with a dot would not match the certificate as part of the host. */
    const char *base = x->aws->endpoint ? str_fmt(a, "%s/%s", x->aws->endpoint, name)
                       : name[strspn(name, NAME_LETTERS)] ? str_fmt(a, "https://%s/%s", host, name)
                                                          : str_fmt(a, "https://%s.%s", name, host);
    return str_fmt(a, "%s/%s%s%s", base, percent_encode(a, x->request->key, "/"), query ? "?" : "",
                   query ? query : "");
}

static void add_header(Exchange *x, const char *line) {
    x->headers = curl_slist_append(x->headers, line);
}

/* A bucket with Object Lock takes nothing without a checksum, and this one every store knows. */
static void add_checksum(Exchange *x, Bytes body) {
    unsigned char digest[EVP_MAX_MD_SIZE], text[2 * EVP_MAX_MD_SIZE];
    unsigned size;
    if (!EVP_Digest(body.data, body.len, digest, &size, EVP_md5(), NULL)) return; /* under FIPS */
    EVP_EncodeBlock(text, digest, (int)size);
    add_header(x, str_fmt(x->arena, "Content-MD5: %s", (const char *)text));
}

static void describe(Exchange *x) {
    const S3Request *r = x->request;
    CURL *curl = x->curl;
    curl_easy_setopt(curl, CURLOPT_URL, request_url(x));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, r->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)str_eq(r->method, "HEAD"));
    if (r->method[0] == 'P') {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)r->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, r->body.len ? r->body.data : "");
        add_header(x, "Content-Type: application/octet-stream");
    }
    if (str_eq(r->method, "PUT")) add_checksum(x, r->body);
    if (r->if_absent) add_header(x, "If-None-Match: *");
    aws_sign(x->arena, x->aws, "s3", x->region, curl, &x->headers);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, x->headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, count_send);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, x);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, x->problem);
    curl_easy_setopt(curl, CURLOPT_FILETIME, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    /* A process that is stopping still removes what it has staged. */
    if (!str_eq(r->method, "DELETE")) http_heed_cancel(curl);
}

static const char *reply_header(const Exchange *x, const char *name) {
    struct curl_header *header;
    return curl_easy_header(x->curl, name, 0, CURLH_HEADER, -1, &header)
               ? NULL
               : str_replace(x->arena, header->value, "\"", "");
}

static void read_reply(Exchange *x, S3Reply *out) {
    curl_off_t size = 0, modified = 0;
    out->status = 0;
    if (x->result == CURLE_OK) curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &out->status);
    curl_easy_getinfo(x->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    curl_easy_getinfo(x->curl, CURLINFO_FILETIME_T, &modified);
    out->body = buf_bytes(&x->body);
    out->etag = reply_header(x, "ETag");
    out->repeated |= x->sends > 1;
    out->size = size;
    out->modified = modified * MICROS_PER_SECOND;
    /* Completing an upload can fail after its status has been sent. */
    if (out->status == 200 && str_eq(x->request->method, "POST") &&
        strstr(out->body.data, "<Error>"))
        out->status = 500;
}

/* Returns whether the server has named another region, which is then the bucket's. */
static bool perform(Exchange *x, S3Reply *out) {
    Bucket *b = x->bucket;
    lock_take(b->lock);
    x->curl = b->idle.len ? b->idle.items[--b->idle.len] : curl_easy_init();
    x->region = b->region ? b->region : x->aws->region;
    lock_release(b->lock);
    describe(x);
    x->result = curl_easy_perform(x->curl);
    read_reply(x, out);
    const char *region = reply_header(x, "x-amz-bucket-region");
    bool moved = (out->status == 301 || out->status == 400) && region && *region &&
                 !region[strspn(region, NAME_LETTERS)] && !str_eq(region, x->region);
    curl_easy_reset(x->curl);
    curl_slist_free_all(x->headers);
    lock_take(b->lock);
    if (moved) b->region = str_copy(b->arena, region);
    PUSH(b->arena, &b->idle, x->curl);
    lock_release(b->lock);
    return moved;
}

static bool may_pass(const Exchange *x, const S3Reply *reply) {
    long status = reply->status;
    if (!status)
        return x->result != CURLE_PEER_FAILED_VERIFICATION && x->result != CURLE_URL_MALFORMAT &&
               x->result != CURLE_SSL_CACERT_BADFILE && x->result != CURLE_BAD_FUNCTION_ARGUMENT;
    return status == 408 || status == 409 || status == 429 || (status >= 500 && status != 501) ||
           strstr(reply->body.data, "<Code>RequestTimeout<");
}

static bool explain(const Exchange *x, const S3Reply *reply, Err *err) {
    Arena *a = x->arena;
    const char *method = x->request->method, *code = xml_text(a, reply->body.data, "Code");
    const char *message = xml_text(a, reply->body.data, "Message");
    const char *verb = method[0] == 'P' ? "write" : method[0] == 'D' ? "remove" : "read";
    if (str_eq(code, "NoSuchBucket"))
        return fail(err, ERR_INPUT, "S3 bucket \"%s\" does not exist", x->bucket->name);
    const char *cause =
        !reply->status ? (*x->problem ? x->problem : curl_easy_strerror(x->result))
        : code ? str_fmt(a, "%s (%s, status %ld)", message ? message : "", code, reply->status)
               : str_fmt(a, "status %ld", reply->status);
    ErrKind kind = reply->status == 404   ? ERR_MISSING
                   : reply->status == 412 ? ERR_CONFLICT
                                          : ERR_IO;
    err_set(err, kind, "could not %s \"s3://%s/%s\": %s", verb, x->bucket->name, x->request->key,
            cause);
    if (reply->status == 403 && !x->aws->key_id)
        err_hint(err, "No credentials were found. Set AWS_ACCESS_KEY_ID and "
                      "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role.");
    return false;
}

/* The file closes with `own`, before the next try: Windows cannot always remove one that is open.
 */
static bool try_once(Exchange *x, Arena *own, bool is_first, S3Reply *out, bool *moved, Err *err) {
    const char *path = x->request->into_path;
    if (path)
        TRY((is_first || fs_remove(path, err)) && file_open(own, path, FILE_NEW, &x->file, err));
    FAULT("s3.request", err);
    *moved = perform(x, out);
    FAULT("s3.reply", err);
    return out->status / 100 == 2 || x->result != CURLE_WRITE_ERROR || !path;
}

bool s3_send(Bucket *bucket, Arena *a, const S3Request *request, S3Reply *out, Err *err) {
    *out = (S3Reply){0};
    const char *path = str_fmt(a, "/%s/", request->key); /* libcurl would resolve these parts */
    if (strstr(path, "/./") || strstr(path, "/../"))
        return fail(err, ERR_INPUT,
                    "cannot use \"s3://%s/%s\", which has \".\" or \"..\" as a part", bucket->name,
                    request->key);
    for (int attempt = 1;; attempt++) {
        Exchange x = {a, bucket, request, .body = {.arena = a}, .err = err};
        TRY(aws_settings(&x.aws, err));
        Arena *own = arena_new();
        bool moved = false, ok = try_once(&x, own, attempt == 1, out, &moved, err);
        arena_free(own);
        TRY(ok);
        if (out->status / 100 == 2) return true;
        TRY(cancel_check(err));
        if (moved ? attempt > x.aws->attempts : attempt >= x.aws->attempts || !may_pass(&x, out))
            return explain(&x, out, err);
        if (!moved) TRY(aws_back_off(attempt, err));
        out->repeated = true;
    }
}
