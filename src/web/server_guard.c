#include "web/server_guard.h"

#include <strings.h>

/* Any port, since a tunnel may use another. */
static bool is_own_host(Arena *a, const ServerOptions *o, const char *host) {
    const char *colon = strrchr(host, ':');
    bool has_port = colon && !strchr(colon, ']');
    const char *name = has_port ? str_slice(a, host, (size_t)(colon - host)) : host;
    return strs_has_nocase(str_split(a, "localhost 127.0.0.1 [::1]", ' '), name) ||
           str_eq(name, o->address) || str_eq(name, str_fmt(a, "[%s]", o->address)) ||
           (o->public_url && str_eq_nocase(str_fmt(a, "https://%s", host), o->public_url));
}

bool guard_site(const ServerOptions *o, const Request *r, Response *out, Err *err) {
    const char *host = request_header(r, "Host"), *origin = request_header(r, "Origin");
    if (!host || !is_own_host(r->arena, o, host)) {
        err_set(err, ERR_INPUT, "this server does not answer to that host name");
        err_hint(err, "Behind a proxy, give the proxy's URL with --behind-proxy.");
    } else if (origin && !str_eq_nocase(origin, str_fmt(r->arena, "http://%s", host)) &&
               !(o->public_url && str_eq_nocase(origin, o->public_url))) {
        err_set(err, ERR_INPUT, "requests from another site's pages are refused");
    } else {
        return true;
    }
    out->status = 403;
    return false;
}

/* Takes as long however much of it is right. */
static bool is_token(const char *given, const char *token) {
    size_t given_len = strlen(given), len = strlen(token);
    volatile unsigned difference = given_len != len;
    for (size_t i = 0; i < given_len; i++) difference |= (unsigned char)(given[i] ^ token[i % len]);
    return !difference;
}

bool guard_token(const ServerOptions *o, const Request *r, Response *out, Err *err) {
    static const char scheme[] = "Bearer ";
    const char *given = request_header(r, "Authorization");
    if (given && strncasecmp(given, scheme, strlen(scheme)) == 0 &&
        is_token(given + strlen(scheme), o->token))
        return true;
    out->status = 401;
    PUSH(r->arena, &out->headers, "WWW-Authenticate: Bearer");
    err_set(err, ERR_INPUT, "the access token is %s", given ? "wrong" : "missing");
    err_hint(err, "Send it as \"Authorization: Bearer TOKEN\".");
    return false;
}
