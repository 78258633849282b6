/* http.h: what every request to a web server has in common. */
#pragma once

#include "base/str.h"

#include <curl/curl.h>

/* A handle that is safe on any thread and trusts SSL_CERT_FILE. `a` owns it, and `headers`. */
CURL *http_request(Arena *a, const char *url, struct curl_slist *headers);
/* Has the request end early once the process is asked to stop. */
void http_heed_cancel(CURL *curl);

/* The URL that `link` means on the page at `base`, in a standard spelling; NULL if either is
 * malformed. With no `link`, that is `base` itself. */
const char *url_resolve(Arena *a, const char *base, const char *link);
/* Decoded, apart from the query. What the URL lacks is NULL or 0, but the path has at least its
 * "/". */
typedef struct {
    const char *user, *password, *host, *path, *query;
    unsigned port;
} UrlAddress;
/* Of a URL of any scheme. False if it is malformed. */
bool url_address(Arena *a, const char *url, UrlAddress *out);
/* Whether both have the same scheme, host and port. */
bool url_same_origin(Arena *a, const char *x, const char *y);
/* `url` with the user and password of `other`, if that has any. */
const char *url_with_login(Arena *a, const char *url, const char *other);
/* `url` with NAME=VALUE in its query, in place of any other value of that name. */
const char *url_with_parameter(Arena *a, const char *url, const char *name, const char *value);
/* The target of the first link with this relation in a Link header, which may be NULL; or NULL. */
const char *http_link(Arena *a, const char *header, const char *relation);
