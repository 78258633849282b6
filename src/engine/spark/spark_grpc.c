#include "engine/spark/spark_grpc.h"

#include "base/fault.h"
#include "builtin/text/base64.h"
#include "engine/spark/spark_proto.h"
#include "os/os.h"
#include "os/secret.h"

#include <curl/curl.h>

#define TOKEN_VARIABLE "SPARK_CONNECT_AUTHENTICATE_TOKEN"
enum { FRAME_HEADER = 5, LARGEST_REPLY = 256 << 20, CONNECT_MS = 15000, FAREWELL_MS = 10000 };
enum { GRPC_DENIED = 7, GRPC_UNIMPLEMENTED = 12, GRPC_UNAVAILABLE = 14, GRPC_UNAUTHENTICATED = 16 };

struct Channel {
    CURL *curl;
    struct curl_slist *headers;
    const char *address; /* HOST:PORT */
    const char *user;
    bool uses_tls, has_answered;
};

static void close_channel(void *subject) {
    Channel *c = subject;
    curl_easy_cleanup(c->curl);
    curl_slist_free_all(c->headers);
}

static bool has_only(const char *text, const char *others) {
    for (; *text; text++)
        TRY(((*text | 0x20) >= 'a' && (*text | 0x20) <= 'z') || strchr("0123456789", *text) ||
            strchr(others, *text));
    return true;
}

static bool refuse_remote(const char *problem, Err *err) {
    err_set(err, ERR_USAGE, "Spark's `remote` %s", problem);
    err_hint(err, "Write it as sc://HOST:PORT, or as sc://HOST:PORT/;use_ssl=true;token=TOKEN.");
    return false;
}

static bool add_header(Arena *a, Channel *c, const char *name, const char *value, Err *err) {
    if (!*name || !has_only(name, "-_.") || strpbrk(value, "\r\n"))
        return refuse_remote("has a parameter that cannot be sent as a header", err);
    c->headers = curl_slist_append(c->headers, str_fmt(a, "%s: %s", name, value));
    return true;
}

static bool is_loopback(const char *address) {
    return str_starts(address, "localhost:") || str_starts(address, "127.0.0.1:") ||
           str_starts(address, "[::1]:");
}

/* As in Spark's own clients, a parameter with no other meaning is a header. */
static bool take_parameters(Arena *a, Channel *c, StrList parameters, Err *err) {
    const char *token = os_env(TOKEN_VARIABLE);
    EACH (parameter, parameters) {
        if (!**parameter) continue;
        const char *equals = strchr(*parameter, '=');
        if (!equals) return refuse_remote("has a parameter that is not NAME=VALUE", err);
        const char *name = str_slice(a, *parameter, (size_t)(equals - *parameter)),
                   *value = percent_decode(a, equals + 1);
        if (str_eq(name, "token"))
            token = value;
        else if (str_eq(name, "user_id"))
            c->user = value;
        else if (!str_eq(name, "use_ssl"))
            TRY(add_header(a, c, name, value, err));
        else if (!(c->uses_tls = str_eq_nocase(value, "true")) && !str_eq_nocase(value, "false"))
            return refuse_remote("has a use_ssl that is neither true nor false", err);
    }
    if (!token || !*token) return true;
    secret_add(TOKEN_VARIABLE, token);
    c->uses_tls |= !is_loopback(c->address);
    return add_header(a, c, "authorization", str_fmt(a, "Bearer %s", token), err);
}

static bool take_remote(Arena *a, Channel *c, const char *remote, Err *err) {
    if (!str_starts(remote, "sc://")) return refuse_remote("does not start with sc://", err);
    remote += strlen("sc://");
    c->address = str_slice(a, remote, strcspn(remote, "/;"));
    const char *rest = remote + strlen(c->address), *colon = strrchr(c->address, ':');
    rest += *rest == '/';
    int64_t port = 15002;
    bool has_port = colon && !strchr(colon, ']');
    if (!*c->address || *c->address == ':' || !has_only(c->address, "-_.:[]") ||
        (*rest && *rest != ';') || (has_port && !str_to_int(colon + 1, &port)))
        return refuse_remote("does not name a host and port", err);
    if (!has_port) c->address = str_fmt(a, "%s:%d", c->address, (int)port);
    return take_parameters(a, c, str_split(a, rest, ';'), err);
}

bool channel_open(Arena *a, const char *remote, Channel **out, Err *err) {
    Channel *c = *out = NEW(a, Channel);
    *c = (Channel){curl_easy_init(), .user = "tarn"};
    arena_defer(a, close_channel, c);
    return add_header(a, c, "content-type", "application/grpc", err) &&
           add_header(a, c, "te", "trailers", err) && take_remote(a, c, remote, err);
}

const char *channel_user(const Channel *c) { return c->user; }

typedef struct {
    const Call *call;
    Buf pending; /* the start of a frame */
    int64_t status;
    const char *message;
    Bytes details; /* a google.rpc.Status */
} Exchange;

static size_t on_body(char *data, size_t size, size_t count, void *context) {
    Exchange *x = context;
    buf_add(&x->pending, data, size * count);
    while (x->pending.len >= FRAME_HEADER) {
        size_t len = 0;
        for (int i = 1; i < FRAME_HEADER; i++) len = len << 8 | (uint8_t)x->pending.data[i];
        if (x->pending.data[0] || len > LARGEST_REPLY) return 0;
        if (x->pending.len < FRAME_HEADER + len) break;
        if (x->call->receive)
            x->call->receive(x->call->context, (Bytes){x->pending.data + FRAME_HEADER, len});
        x->pending.len -= FRAME_HEADER + len;
        memmove(x->pending.data, x->pending.data + FRAME_HEADER + len, x->pending.len);
    }
    return size * count;
}

static size_t on_header(char *data, size_t size, size_t count, void *context) {
    Exchange *x = context;
    Arena *a = x->pending.arena;
    const char *line = str_slice(a, data, size * count), *colon = strchr(line, ':');
    if (str_starts(line, "grpc-status:")) str_to_int(str_trim(a, colon + 1), &x->status);
    if (str_starts(line, "grpc-message:")) x->message = percent_decode(a, str_trim(a, colon + 1));
    if (str_starts(line, "grpc-status-details-bin:") &&
        !base64_parse(a, bytes_of(str_trim(a, colon + 1)), &x->details))
        x->details = (Bytes){0};
    return size * count;
}

static int on_progress(void *context, curl_off_t w, curl_off_t x, curl_off_t y, curl_off_t z) {
    (void)w, (void)x, (void)y, (void)z;
    const Call *call = ((Exchange *)context)->call;
    return !call->is_farewell &&
           (cancel_requested() || (call->deadline && os_seconds() >= call->deadline));
}

static CURLcode perform(Channel *c, Arena *a, Exchange *x) {
    Bytes request = x->call->request;
    Buf frame = {.arena = a};
    buf_char(&frame, 0);
    for (int shift = 24; shift >= 0; shift -= 8) buf_char(&frame, (char)(request.len >> shift));
    buf_add(&frame, request.data, request.len);
    CURL *curl = c->curl;
    curl_easy_setopt(curl, CURLOPT_URL,
                     str_fmt(a, "%s://%s/spark.connect.SparkConnectService/%s",
                             c->uses_tls ? "https" : "http", c->address, x->call->method));
    if (curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE))
        return CURLE_NOT_BUILT_IN;
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, c->headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)frame.len);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, frame.data);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tarn");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L); /* a job may be silent for hours */
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, x->call->is_farewell ? (long)FAREWELL_MS : 0L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, x);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, x);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (!c->uses_tls) curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* none passes plain HTTP/2 */
    const char *authorities = os_env("SSL_CERT_FILE");
    if (authorities) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    return curl_easy_perform(curl);
}

static bool fail_transport(const Channel *c, CURLcode code, long http_status, Err *err) {
    if (code == CURLE_NOT_BUILT_IN) {
        err_set(err, ERR_USAGE, "Spark is not supported by this build, whose libcurl lacks HTTP/2");
        err_hint(err, "Use the libraries that `make` pins, or a libcurl built with nghttp2.");
        return false;
    }
    if (code == CURLE_ABORTED_BY_CALLBACK && !cancel_check(err)) return false;
    long sent = 0;
    curl_easy_getinfo(c->curl, CURLINFO_REQUEST_SIZE, &sent);
    if (http_status && http_status != 200)
        err_set(err, ERR_IO, "the server at %s answered with HTTP status %ld", c->address,
                http_status);
    else
        err_set(err, ERR_IO, "%s Spark at %s: %s",
                sent || c->has_answered ? "lost the connection to" : "could not reach", c->address,
                code ? curl_easy_strerror(code) : "its answer was cut short");
    err_hint(err, "Check that a Spark Connect server is running there, %s TLS.",
             c->uses_tls ? "with" : "without");
    return false;
}

static void read_retry_info(Arena *a, Bytes status, Refusal *refusal) {
    enum { LONGEST_WAIT_SECONDS = 600 };
    for (PbField detail; pb_next(&status, &detail);) {
        if (detail.number != STATUS_DETAILS ||
            !str_ends(pb_text(a, detail.bytes, ANY_TYPE_URL), "/google.rpc.RetryInfo"))
            continue;
        Bytes delay = pb_get(pb_get(detail.bytes, ANY_VALUE).bytes, RETRY_INFO_DELAY).bytes;
        uint64_t seconds = MIN(pb_get(delay, DURATION_SECONDS).integer, LONGEST_WAIT_SECONDS);
        refusal->may_pass = true;
        refusal->wait_ms =
            (int64_t)(seconds * 1000 + pb_get(delay, DURATION_NANOS).integer / 1000000);
    }
}

/* The answers of a proxy that gRPC counts as "unavailable". */
static bool is_busy(long http_status) {
    return http_status == 429 || (http_status >= 502 && http_status <= 504);
}

bool channel_call(Channel *c, Arena *a, const Call *call, Refusal *refusal, Err *err) {
    *refusal = (Refusal){.text = ""};
    TRY(call->is_farewell || cancel_check(err));
    FAULT("spark.call", err);
    Exchange x = {call, {.arena = a}, -1, ""};
    CURLcode code = perform(c, a, &x);
    long http_status = 0;
    curl_easy_getinfo(c->curl, CURLINFO_RESPONSE_CODE, &http_status);
    c->has_answered |= x.status >= 0 || is_busy(http_status);
    if (x.status < 0 || (!x.status && (code || x.pending.len))) {
        /* A write error is on_body's, for a reply that it cannot take. */
        refusal->may_pass = c->has_answered && code != CURLE_WRITE_ERROR &&
                            (!http_status || http_status == 200 || is_busy(http_status));
        return fail_transport(c, code, http_status, err);
    }
    if (!x.status) return true;
    *refusal = (Refusal){secret_redact(a, x.message), .may_pass = x.status == GRPC_UNAVAILABLE};
    read_retry_info(a, x.details, refusal);
    if (x.status == GRPC_UNAUTHENTICATED || x.status == GRPC_DENIED) {
        err_set(err, ERR_IO, "the Spark server at %s refused access: %s", c->address,
                refusal->text);
        err_hint(err, "Give a valid token in `remote`, or in " TOKEN_VARIABLE ".");
        return false;
    }
    if (refusal->may_pass || x.status == GRPC_UNIMPLEMENTED)
        return fail(err, ERR_IO, "Spark is not available at %s: %s", c->address, refusal->text);
    return fail(err, ERR_ENGINE, "%s", refusal->text);
}
