#include "os/http.h"

#include "os/os.h"

static void close_handle(void *curl) { curl_easy_cleanup(curl); }

static void free_headers(void *list) { curl_slist_free_all(list); }

CURL *http_request(Arena *a, const char *url, struct curl_slist *headers) {
    arena_defer(a, free_headers, headers);
    CURL *curl = curl_easy_init();
    arena_defer(a, close_handle, curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tarn");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    const char *authorities = os_env("SSL_CERT_FILE");
    if (authorities) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    return curl;
}

static int stop_if_cancelled(void *unused, curl_off_t down_total, curl_off_t down,
                             curl_off_t up_total, curl_off_t up) {
    (void)unused, (void)down_total, (void)down, (void)up_total, (void)up;
    return cancel_requested();
}

void http_heed_cancel(CURL *curl) {
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop_if_cancelled);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

static void close_url(void *url) { curl_url_cleanup(url); }

/* Empty if `text` is malformed. */
static CURLU *url_parse(Arena *a, const char *text) {
    CURLU *url = curl_url();
    arena_defer(a, close_url, url);
    curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    return url;
}

static const char *url_part(Arena *a, CURLU *url, CURLUPart part, unsigned flags) {
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    const char *copy = str_copy(a, text);
    curl_free(text);
    return copy;
}

const char *url_resolve(Arena *a, const char *base, const char *link) {
    CURLU *url = url_parse(a, base);
    unsigned flags = CURLU_URLENCODE | CURLU_ALLOW_SPACE | CURLU_NON_SUPPORT_SCHEME;
    if (link && curl_url_set(url, CURLUPART_URL, link, flags) != CURLUE_OK) return NULL;
    return url_part(a, url, CURLUPART_URL, 0);
}

bool url_address(Arena *a, const char *url, UrlAddress *out) {
    CURLU *parsed = url_parse(a, url);
    const char *host = url_part(a, parsed, CURLUPART_HOST, CURLU_URLDECODE),
               *port = url_part(a, parsed, CURLUPART_PORT, 0);
    int64_t number = 0;
    TRY(host && (!port || str_to_int(port, &number)));
    *out = (UrlAddress){url_part(a, parsed, CURLUPART_USER, CURLU_URLDECODE),
                        url_part(a, parsed, CURLUPART_PASSWORD, CURLU_URLDECODE),
                        *host == '[' ? str_slice(a, host + 1, strlen(host) - 2) : host,
                        url_part(a, parsed, CURLUPART_PATH, CURLU_URLDECODE),
                        url_part(a, parsed, CURLUPART_QUERY, 0),
                        (unsigned)number};
    return out->path;
}

bool url_same_origin(Arena *a, const char *x, const char *y) {
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    CURLU *first = url_parse(a, x), *second = url_parse(a, y);
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *one = url_part(a, first, parts[i], CURLU_DEFAULT_PORT),
                   *other = url_part(a, second, parts[i], CURLU_DEFAULT_PORT);
        if (!one || !other || !str_eq_nocase(one, other)) return false;
    }
    return true;
}

const char *url_with_login(Arena *a, const char *url, const char *other) {
    CURLU *from = url_parse(a, other), *to = url_parse(a, url);
    const char *user = url_part(a, from, CURLUPART_USER, 0);
    if (!user) return url;
    curl_url_set(to, CURLUPART_USER, user, 0);
    curl_url_set(to, CURLUPART_PASSWORD, url_part(a, from, CURLUPART_PASSWORD, 0), 0);
    return url_part(a, to, CURLUPART_URL, 0);
}

const char *url_with_parameter(Arena *a, const char *url, const char *name, const char *value) {
    CURLU *parsed = url_parse(a, url);
    const char *query = url_part(a, parsed, CURLUPART_QUERY, 0);
    StrList given = query ? str_split(a, query, '&') : (StrList){0}, kept = {0};
    EACH (pair, given)
        if (!str_eq(percent_decode(a, str_slice(a, *pair, strcspn(*pair, "="))), name))
            PUSH(a, &kept, *pair);
    PUSH(a, &kept, str_fmt(a, "%s=%s", percent_encode(a, name, "$"), percent_encode(a, value, "")));
    curl_url_set(parsed, CURLUPART_QUERY, strs_join(a, kept, "&"), 0);
    return url_part(a, parsed, CURLUPART_URL, 0);
}

/* A parameter of a link, up to the next ";" or "," that is not quoted, without its quotes. */
static const char *read_link_parameter(Arena *a, const char **cursor) {
    Buf text = {.arena = a};
    const char *at = *cursor;
    for (bool is_quoted = false; *at && (is_quoted || !strchr(";,", *at)); at++) {
        if (*at == '"') {
            is_quoted = !is_quoted;
        } else if (is_quoted || !strchr(" \t", *at)) {
            at += is_quoted && *at == '\\' && at[1];
            buf_char(&text, *at == '\'' ? ' ' : *at);
        }
    }
    *cursor = at;
    return str_lower(a, buf_text(&text));
}

const char *http_link(Arena *a, const char *header, const char *relation) {
    for (const char *at = header; at && (at = strchr(at, '<')) && strchr(at, '>');) {
        const char *target = str_slice(a, at + 1, strcspn(at + 1, ">"));
        for (at += strlen(target) + 2, at += strspn(at, " \t"); *at == ';';) {
            at++;
            const char *parameter = read_link_parameter(a, &at);
            if (str_starts(parameter, "rel=") &&
                strs_has(str_split(a, parameter + 4, ' '), relation))
                return target;
        }
    }
    return NULL;
}
