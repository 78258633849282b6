#include "schedule/post.h"

#include "base/os.h"

#include <curl/curl.h>

enum { CONNECT_MS = 10000, MOST_REPLY_BYTES = 256 << 20 };

static size_t on_body(char *data, size_t size, size_t count, void *context) {
    Buf *body = context;
    if (body->len > MOST_REPLY_BYTES) return 0;
    buf_add(body, data, size * count);
    return size * count;
}

static int on_progress(void *stop, curl_off_t w, curl_off_t x, curl_off_t y, curl_off_t z) {
    (void)w, (void)x, (void)y, (void)z;
    return *(const atomic_bool *)stop;
}

static void close_handle(void *curl) { curl_easy_cleanup(curl); }

static void free_headers(void *list) { curl_slist_free_all(list); }

static CURL *prepare(Arena *a, const Post *post, Buf *body) {
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    if (post->token)
        headers = curl_slist_append(headers, str_fmt(a, "Authorization: Bearer %s", post->token));
    arena_defer(a, free_headers, headers);
    CURL *curl = curl_easy_init();
    arena_defer(a, close_handle, curl);
    curl_easy_setopt(curl, CURLOPT_URL, post->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json_text(a, post->body));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tarn");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)post->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, post->stop);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    const char *authorities = os_env("SSL_CERT_FILE");
    if (authorities) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    return curl;
}

bool post_json(Arena *a, const Post *post, Reply *out, Err *err) {
    Buf body = {.arena = a};
    CURL *curl = prepare(a, post, &body);
    CURLcode code = curl_easy_perform(curl);
    long sent = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    *out = (Reply){0, code == CURLE_OPERATION_TIMEDOUT && sent, buf_bytes(&body)};
    if (code != CURLE_OK)
        return fail(err, ERR_IO, "could not reach %s: %s", post->what, curl_easy_strerror(code));
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &out->status);
    return out->status / 100 == 2 ||
           fail(err, ERR_IO, "%s answered with status %ld", post->what, out->status);
}
