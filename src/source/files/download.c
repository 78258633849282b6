#include "source/files/download.h"

#include "format/text/decoder.h"
#include "os/fs.h"
#include "os/http.h"
#include "os/os.h"

enum {
    CONNECT_SECONDS = 30,
    STALL_SECONDS = 60,
    MOST_REDIRECTS = 10,
    MOST_TRIES = 5,
    FIRST_PAUSE_MS = 250,
    MOST_WAIT_SECONDS = 900,
};

struct Download {
    CURL *curl;
    const char *home;
    StrList headers;
};

typedef struct {
    File *file;
    Err *err;
    bool failed;
} Body;

static size_t on_body(char *data, size_t size, size_t count, void *context) {
    Body *body = context;
    body->failed = !file_write(body->file, (Bytes){data, size * count}, body->err);
    return body->failed ? 0 : size * count;
}

Download *download_new(Arena *a, const char *url, StrList headers) {
    CURL *curl = http_request(a, url, NULL);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    http_heed_cancel(curl);
    return arena_copy(a, &(Download){curl, url, headers}, sizeof(Download));
}

const char *download_header(Download *d, Arena *a, const char *name) {
    StrList values = {0};
    for (struct curl_header *found;
         curl_easy_header(d->curl, name, values.len, CURLH_HEADER, -1, &found) == CURLHE_OK;)
        PUSH(a, &values, str_copy(a, found->value));
    return values.len ? strs_join(a, values, ", ") : NULL;
}

bool download_resolve(Arena *a, const char *base, const char *link, const char **out, Err *err) {
    *out = url_resolve(a, base, link);
    if (!*out) return fail(err, ERR_INPUT, "the server leads on to a malformed address");
    bool is_secure = str_starts(base, "https:");
    return str_starts(*out, "https:") || (!is_secure && str_starts(*out, "http:")) ||
           fail(err, ERR_INPUT, "the server leads on to an address that is not %s",
                is_secure ? "https" : "http or https");
}

/* One request, and what came of it. */
typedef struct {
    const char *url, *condition, *path;
    CURLcode code;
    long status;
} Exchange;

static bool exchange(Download *d, Arena *a, Exchange *x, Err *err) {
    Body body = {.err = err};
    TRY(fs_remove(x->path, err) && file_open(a, x->path, FILE_NEW, &body.file, err));
    bool is_home = url_same_origin(a, d->home, x->url);
    /* Asked for in this way, it is left to `unpack`: curl takes a gzip stream that is cut off. */
    struct curl_slist *headers = curl_slist_append(NULL, "Accept-Encoding: gzip");
    if (x->condition) headers = curl_slist_append(headers, x->condition);
    if (is_home)
        EACH (header, d->headers) headers = curl_slist_append(headers, *header);
    curl_easy_setopt(d->curl, CURLOPT_URL, is_home ? url_with_login(a, x->url, d->home) : x->url);
    curl_easy_setopt(d->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(d->curl, CURLOPT_WRITEDATA, &body);
    x->code = curl_easy_perform(d->curl);
    curl_easy_setopt(d->curl, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    curl_easy_getinfo(d->curl, CURLINFO_RESPONSE_CODE, &x->status);
    return !body.failed && cancel_check(err);
}

static bool follow_redirects(Download *d, Arena *a, Exchange *x, Err *err) {
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        Arena *own = arena_new(); /* Windows cannot always replace a file that is open */
        bool ok = exchange(d, own, x, err);
        arena_free(own);
        TRY(ok);
        const char *location = download_header(d, a, "Location");
        if (x->code != CURLE_OK || x->status / 100 != 3 || x->status == 304 || !location)
            return true;
        TRY(download_resolve(a, x->url, location, &x->url, err));
    }
    return fail(err, ERR_IO, "the server redirects more than %d times", MOST_REDIRECTS);
}

/* An address that nothing answers at is more often wrong than busy, so that fails at once. */
static bool may_pass(const Exchange *x, bool has_retry_after) {
    switch (x->code) {
    case CURLE_HTTP_RETURNED_ERROR:
        return has_retry_after || x->status == 408 || x->status == 429 || x->status == 500 ||
               (x->status >= 502 && x->status <= 504);
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2_STREAM:
    case CURLE_OPERATION_TIMEDOUT: return true;
    default: return false;
    }
}

static bool fail_exchange(const Download *d, Arena *a, const Exchange *x, int tries, Err *err) {
    const char *after = tries > 1 ? str_fmt(a, ", in the last of %d tries", tries) : "";
    if (x->code != CURLE_OK && x->code != CURLE_HTTP_RETURNED_ERROR)
        return fail(err, ERR_IO, "%s%s", curl_easy_strerror(x->code), after);
    err_set(err, ERR_IO, "the server answered with status %ld%s", x->status, after);
    if (x->status == 401 || x->status == 403)
        err_hint(err, "%s",
                 url_same_origin(a, d->home, x->url)
                     ? "Check the key. A source sends one under \"headers\"."
                     : "The request was led to another host, which gets no headers or password.");
    return false;
}

static bool get_with_retries(Download *d, Arena *a, Exchange *x, int *retries, Err *err) {
    const char *url = x->url;
    for (*retries = 0;; ++*retries) {
        x->url = url;
        TRY(follow_redirects(d, a, x, err));
        bool is_answer = x->status == 200 || x->status == 204 || (x->status == 304 && x->condition);
        if (x->code == CURLE_OK && is_answer) return true;
        bool has_retry_after = download_header(d, a, "Retry-After");
        if (*retries + 1 == MOST_TRIES || !may_pass(x, has_retry_after))
            return fail_exchange(d, a, x, *retries + 1, err);
        curl_off_t seconds = 0;
        curl_easy_getinfo(d->curl, CURLINFO_RETRY_AFTER, &seconds);
        if (seconds > MOST_WAIT_SECONDS)
            return fail(
                err, ERR_IO,
                "the server answered with status %ld, and asks for a wait of over %d minutes",
                x->status, MOST_WAIT_SECONDS / 60);
        TRY(cancel_sleep(has_retry_after ? MAX(seconds * 1000, FIRST_PAUSE_MS / 10)
                                         : FIRST_PAUSE_MS << *retries,
                         err));
    }
}

static bool decode(Arena *a, const char *path, const char *plain, Err *err) {
    enum { PIECE_BYTES = 1 << 18 };
    Decoder *decoder;
    File *file;
    Buf piece = {.arena = a};
    TRY(decoder_open(a, &(TextFile){"", path}, NULL, &decoder, err));
    TRY(file_open(a, plain, FILE_NEW, &file, err));
    for (bool ended = false; !ended; piece.len = 0)
        TRY(cancel_check(err) && decoder_read(decoder, &piece, PIECE_BYTES, &ended, err) &&
            file_write(file, (Bytes){piece.data, piece.len}, err));
    return true;
}

static bool unpack(Arena *a, const char *path, const char *encoding, Err *err) {
    if (!encoding || str_eq_nocase(encoding, "identity")) return true;
    if (str_eq_nocase(encoding, "br") || str_eq_nocase(encoding, "deflate"))
        return fail(err, ERR_INPUT, "it came in encoding \"%s\", which was not asked for",
                    encoding);
    const char *plain = str_fmt(a, "%s.plain", path);
    Arena *own = arena_new();
    bool ok = decode(own, path, plain, err);
    arena_free(own);
    return ok && fs_rename(plain, path, err);
}

/* A sign-in page comes with status 200, and would pass for a CSV file of one column. */
static bool refuse_web_page(Arena *a, const char *path, const char *type, Err *err) {
    char start[4096] = "";
    size_t got;
    File *copy;
    if (!type || !str_starts(str_lower(a, type), "text/html")) return true;
    TRY(file_open(a, path, FILE_READ, &copy, err));
    TRY(file_read(copy, 0, start, sizeof start - 1, &got, err));
    return start[strspn(start, "\xef\xbb\xbf \t\r\n")] != '<' ||
           fail(err, ERR_INPUT, "it is a web page, not a data file");
}

bool download_get(Download *d, Arena *a, const char *url, const char *condition, const char *path,
                  Reply *out, Err *err) {
    Exchange x = {url, condition, path};
    TRY(get_with_retries(d, a, &x, &out->retries, err));
    out->status = x.status;
    out->url = x.url;
    return x.status != 200 ||
           (unpack(a, path, download_header(d, a, "Content-Encoding"), err) &&
            refuse_web_page(a, path, download_header(d, a, "Content-Type"), err));
}
