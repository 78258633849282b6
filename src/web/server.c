#include "web/server.h"

#include "base/err_json.h"
#include "os/ip.h"
#include "os/net.h"
#include "os/os.h"
#include "os/thread.h"
#include "serve/scheduler.h"
#include "web/connections.h"
#include "web/server_guard.h"

#include <microhttpd.h>
#include <uv.h>

enum {
    MOST_BODY_BYTES = 1 << 20,
    MOST_DRAINED_BYTES = 16 << 20,
    MOST_CONNECTIONS = 128,
    IDLE_SECONDS = 30,
};

static const char *const STANDARD_HEADERS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
     "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
     "frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

typedef struct {
    ServerOptions options;
    Connections *connections;
} Server;

/* One request, from its headers to its response. */
typedef struct {
    Request request;
    Response response;
    const Route *route;
    Grant grant;
    Connection *client;
    Buf body;
    size_t received;
} Exchange;

static bool matches(Arena *a, const char *pattern, const char *path, json_t *params) {
    StrList wanted = str_split(a, pattern, '/'), parts = str_split(a, path, '/');
    TRY(wanted.len == parts.len);
    json_object_clear(params);
    for (size_t i = 0; i < wanted.len; i++) {
        const char *part = wanted.items[i], *given = percent_decode(a, parts.items[i]);
        if (*part == ':' && *given)
            json_object_set_new(params, part + 1, json_from_text(given));
        else
            TRY(str_eq(part, given));
    }
    return true;
}

/* `*others` gets the methods that the path has instead. */
static const Route *find_route(const ServerOptions *o, const Request *r, const char *method,
                               const char *path, StrList *others) {
    if (str_eq(method, "HEAD")) method = "GET";
    for (const Route *const *table = o->tables; *table; table++) {
        for (const Route *route = *table; route->pattern; route++) {
            if (!matches(r->arena, route->pattern, path, r->params)) continue;
            if (str_eq(route->method, method)) return route;
            if (!strs_has(*others, route->method)) PUSH(r->arena, others, route->method);
        }
    }
    return NULL;
}

static bool is_open(const Route *route) { return route && route->audience == FOR_ANYONE; }

static bool refuse_size(Exchange *x, Err *err) {
    x->response.status = 413;
    return fail(err, ERR_INPUT, "the body is over the limit of 1 MiB");
}

static bool admit(const ServerOptions *o, Exchange *x, const char *method, const char *path,
                  Err *err) {
    const Request *r = &x->request;
    StrList others = {0};
    x->route = find_route(o, r, method, path, &others);
    /* A load balancer's probe and Prometheus come by whatever address they have. */
    if (!str_eq(path, "/healthz") && !str_eq(path, "/metrics"))
        TRY(guard_site(o, r, &x->response, err));
    if (!is_open(x->route)) TRY(guard_token(o, r, &x->grant, &x->response, err));
    if (x->route) TRY(guard_audience(x->route, &x->grant, &x->response, err));
    if (!x->route && !others.len) return fail(err, ERR_MISSING, "there is nothing at \"%s\"", path);
    if (!x->route) {
        const char *allowed = strs_join(r->arena, others, ", ");
        x->response.status = 405;
        PUSH(r->arena, &x->response.headers, str_fmt(r->arena, "Allow: %s", allowed));
        return fail(err, ERR_INPUT, "\"%s\" takes %s, not %s", path, allowed, method);
    }
    const char *announced = request_header(r, "Content-Length");
    int64_t size;
    return !announced || (str_to_int(announced, &size) && size <= MOST_BODY_BYTES) ||
           refuse_size(x, err);
}

static enum MHD_Result add_argument(void *request, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    Request *r = request;
    json_object_set_new(r->query, percent_decode(r->arena, name),
                        json_from_text(percent_decode(r->arena, value ? value : "")));
    return MHD_YES;
}

static bool client_has_left(const void *client) { return connection_is_lost(client); }

static bool handle(const ServerOptions *o, Exchange *x, Err *err) {
    Request *r = &x->request;
    if (x->received > MOST_BODY_BYTES) return refuse_size(x, err);
    /* Again, since a body may take any time to arrive. */
    if (!is_open(x->route)) TRY(guard_token(o, r, &x->grant, &x->response, err));
    MHD_get_connection_values(r->connection, MHD_GET_ARGUMENT_KIND, add_argument, r);
    r->body = buf_bytes(&x->body);
    /* The probe must answer even while the scheduler is stuck, holding its lock. */
    if (!is_open(x->route)) r->project = scheduler_edition(o->scheduler, r->arena)->project;
    r->asker = (Asker){
        .project = r->project, .grant = r->grant, .has_left = client_has_left, .client = x->client};
    return x->route->handle(r, &x->response, err);
}

static void describe_failure(Exchange *x, const Err *err) {
    static const int statuses[] = {
        [ERR_INPUT] = 400,    [ERR_USAGE] = 400,     [ERR_MISSING] = 404,
        [ERR_CONFLICT] = 409, [ERR_IO] = 500,        [ERR_ENGINE] = 400,
        [ERR_CHECK] = 400,    [ERR_CANCELLED] = 503, [ERR_DAMAGED] = 500};
    if (x->response.status < 400) x->response.status = err->kind ? statuses[err->kind] : 500;
    respond_json(&x->request, &x->response, json_pack("{so}", "error", error_to_json(err)));
}

static enum MHD_Result send_response(Exchange *x) {
    const Response *out = &x->response;
    Arena *a = x->request.arena;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        out->body.len, (void *)out->body.data, MHD_RESPMEM_MUST_COPY);
    if (!response) return MHD_NO;
    if (out->type) MHD_add_response_header(response, "Content-Type", out->type);
    EACH (header, out->headers) {
        size_t colon = strcspn(*header, ":");
        if ((*header)[colon])
            MHD_add_response_header(response, str_slice(a, *header, colon),
                                    str_trim(a, *header + colon + 1));
    }
    for (size_t i = 0; i < COUNT(STANDARD_HEADERS); i++)
        if (!MHD_get_response_header(response, STANDARD_HEADERS[i][0]))
            MHD_add_response_header(response, STANDARD_HEADERS[i][0], STANDARD_HEADERS[i][1]);
    enum MHD_Result result = MHD_queue_response(
        x->request.connection, out->status ? (unsigned)out->status : 200, response);
    MHD_destroy_response(response);
    return result;
}

static Connection *client_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static Exchange *exchange_new(const ServerOptions *o, struct MHD_Connection *connection) {
    Arena *a = arena_new();
    Exchange *x = NEW(a, Exchange);
    x->request = (Request){a,           json_keep(a, json_object()), json_keep(a, json_object()),
                           .db = o->db, .scheduler = o->scheduler,   .connection = connection};
    x->request.grant = &x->grant;
    x->request.routes = o->tables;
    x->client = client_of(connection);
    x->body.arena = a;
    return x;
}

/* Called once for the headers, once for each piece of the body, and once at its end. No answer can
 * be given halfway through a body, so one that grows too long is read on and thrown away. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **exchange) {
    thread_adopt();
    (void)version;
    const ServerOptions *options = &((const Server *)server)->options;
    Exchange *x = *exchange;
    Err err = {0};
    if (!x) {
        x = *exchange = exchange_new(options, connection);
        if (admit(options, x, method, path, &err)) {
            /* Anyone may ask for what is open. */
            if (!is_open(x->route)) connection_set_stage(x->client, CLIENT_ADMITTED);
            return MHD_YES;
        }
        describe_failure(x, &err);
    } else if (*piece_size) {
        x->received += *piece_size;
        if (x->received <= MOST_BODY_BYTES) buf_add(&x->body, piece, *piece_size);
        *piece_size = 0;
        return x->received <= MOST_DRAINED_BYTES ? MHD_YES : MHD_NO;
    } else {
        connection_set_stage(x->client, CLIENT_SERVED);
        if (!handle(options, x, &err)) describe_failure(x, &err);
        connection_set_stage(x->client, is_open(x->route) ? CLIENT_UNKNOWN : CLIENT_ADMITTED);
    }
    return send_response(x);
}

static void on_completed(void *server, struct MHD_Connection *connection, void **exchange,
                         enum MHD_RequestTerminationCode how) {
    (void)how;
    connection_set_stage(client_of(connection), CLIENT_UNKNOWN);
    if (*exchange) arena_free(((Exchange *)*exchange)->request.arena);
    *exchange = NULL;
    if (db_renew(((const Server *)server)->options.db)) os_return_free_memory();
}

static void on_connection(void *server, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode what) {
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        connection_remove(*client);
        return;
    }
    int socket =
        (int)MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *client = connection_add(((Server *)server)->connections, socket);
}

/* A path is decoded part by part, so that %2F in a name does not split it. */
static size_t leave_escaped(void *unused, struct MHD_Connection *connection, char *text) {
    (void)unused, (void)connection;
    return strlen(text);
}

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static bool parse_address(const ServerOptions *o, Address *out, Err *err) {
    bool is_loopback;
    memset(out, 0, sizeof *out);
    if (ip_parse(o->address, false, &out->v4.sin_addr)) {
        out->v4.sin_family = AF_INET;
        out->v4.sin_port = __builtin_bswap16((uint16_t)o->port);
        is_loopback = ip_is_loopback(&out->v4.sin_addr, false);
    } else if (ip_parse(o->address, true, &out->v6.sin6_addr)) {
        out->v6.sin6_family = AF_INET6;
        out->v6.sin6_port = __builtin_bswap16((uint16_t)o->port);
        is_loopback = ip_is_loopback(&out->v6.sin6_addr, true);
    } else {
        return fail(err, ERR_USAGE, "\"%s\" is not an IP address", o->address);
    }
    if (is_loopback || o->public_url) return true;
    err_set(err, ERR_USAGE, "cannot serve address \"%s\" without TLS", o->address);
    err_hint(err, "Put a proxy with TLS in front, and name it with --behind-proxy https://HOST.");
    return false;
}

bool server_check(const ServerOptions *options, Err *err) {
    Address address;
    return parse_address(options, &address, err);
}

static void stop(void *daemon) { MHD_stop_daemon(daemon); }

bool server_start(Arena *a, const ServerOptions *options, const char **url, Err *err) {
    Address address;
    TRY(parse_address(options, &address, err));
    bool is_v6 = address.any.sa_family == AF_INET6;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC |
                     (is_v6 ? MHD_USE_IPv6 : 0);
    Server *server = NEW(a, Server);
    *server = (Server){*options, connections_new(a, MOST_CONNECTIONS)};
    /* The library's own limit leaves room for those that have been ended and are yet to close. */
    struct MHD_Daemon *daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, server, MHD_OPTION_SOCK_ADDR, &address.any,
        MHD_OPTION_CONNECTION_LIMIT, 2U * MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_UNESCAPE_CALLBACK,
        leave_escaped, NULL, MHD_OPTION_END);
    if (!daemon) {
        err_set(err, ERR_USAGE, "could not listen on port %d of %s: %s", options->port,
                options->address, net_last_error());
        err_hint(err, "Choose another with --port; 0 takes any that is free.");
        return false;
    }
    arena_defer(a, stop, daemon);
    *url = str_fmt(a, is_v6 ? "http://[%s]:%d" : "http://%s:%d", options->address,
                   MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return true;
}
