#include "web/postgres/listener.h"

#include "os/hash.h"
#include "os/ip.h"
#include "os/net.h"
#include "os/os.h"
#include "os/peer.h"
#include "os/thread.h"
#include "web/connections.h"
#include "web/postgres/login.h"
#include "web/postgres/session.h"

enum { MOST_SESSIONS = 100, MOST_CONNECTIONS = 128, MOST_PORT = 65535, LOGIN_SECONDS = 30 };

typedef struct Listener Listener;

typedef struct {
    Arena *arena;
    Listener *listener;
    Thread *thread;
    Connection *connection;
    int socket;
    uint64_t key; /* by which another connection cancels its query */
    Grant grant;
    atomic_bool is_cancelled, has_ended;
} Client;

struct Listener {
    Arena *arena; /* for the list */
    PostgresOptions options;
    LoginOptions login;
    int socket;
    NetBell *bell;
    Thread *thread;
    Connections *connections;
    Lock *lock; /* for the list, which only the listener's thread changes */
    LIST(Client *) clients;
    atomic_int sessions;
    atomic_bool is_stopping;
};

static void cancel_query(Listener *l, uint64_t key) {
    lock_take(l->lock);
    EACH (client, l->clients)
        if ((*client)->key == key) (*client)->is_cancelled = true;
    lock_release(l->lock);
}

static bool has_lost_grant(const void *grant) { return !grant_is_current(grant); }

static bool converse(Client *c, Arena *a, Wire *wire, Err *err) {
    Listener *l = c->listener;
    Login login;
    wire->deadline = os_seconds() + LOGIN_SECONDS;
    TRY(login_run(a, wire, &l->login, &login, err));
    if (login.only_cancels) {
        cancel_query(l, login.key);
        return true;
    }
    c->grant = login.grant;
    wire->deadline = 0;
    wire->is_unwanted = has_lost_grant;
    wire->context = &c->grant;
    Caller caller = {wire, &c->grant, l->options.scheduler, &c->is_cancelled};
    bool ok = l->sessions++ < MOST_SESSIONS ||
              fail_state(err, "53300", "%d SQL clients are connected already", MOST_SESSIONS);
    if (ok) connection_set_stage(c->connection, CLIENT_SERVED);
    ok = ok && session_run(a, &caller, login.settings, c->key, err);
    l->sessions--;
    return ok;
}

static void serve_client(void *client) {
    Client *c = client;
    Arena *a = arena_new();
    Wire *wire = wire_new(a, c->socket);
    Err err = {0};
    if (!converse(c, a, wire, &err)) {
        put_error(&wire->out, "FATAL", &err);
        wire->is_lost = !wire_flush(wire, &err);
    }
    arena_free(a);
    c->has_ended = true;
    net_bell_ring(c->listener->bell);
}

/* With `all`, it ends those that are still connected. */
static void remove_clients(Listener *l, bool all) {
    for (size_t i = l->clients.len; i--;) {
        Client *c = l->clients.items[i];
        if (!all && !c->has_ended) continue;
        peer_cut_off(c->socket);
        thread_join(c->thread);
        lock_take(l->lock);
        l->clients.items[i] = l->clients.items[--l->clients.len];
        lock_release(l->lock);
        connection_remove(c->connection);
        net_close(c->socket);
        arena_free(c->arena);
    }
}

static void add_client(Listener *l, int socket) {
    Arena *a = arena_new();
    Client *c = NEW(a, Client);
    *c = (Client){.arena = a,
                  .listener = l,
                  .connection = connection_add(l->connections, socket),
                  .socket = socket,
                  .key = random_u64() >> 1};
    lock_take(l->lock);
    PUSH(l->arena, &l->clients, c);
    lock_release(l->lock);
    c->thread = thread_start(a, serve_client, c);
}

static void accept_clients(void *listener) {
    Listener *l = listener;
    while (!l->is_stopping) {
        /* Those that have been ended to make room take a moment to close. */
        bool has_room = l->clients.len < (size_t)2 * MOST_CONNECTIONS;
        NetWait waits[] = {{l->bell->heard}, {has_room ? l->socket : NET_NONE}};
        net_wait(waits, COUNT(waits), 1000);
        net_bell_clear(l->bell);
        remove_clients(l, false);
        if (!waits[1].ready) continue;
        int socket = net_accept(l->socket);
        if (socket != NET_NONE)
            add_client(l, socket);
        else
            os_sleep(10); /* it may have run out of descriptors */
    }
    remove_clients(l, true);
}

static void stop(void *listener) {
    Listener *l = listener;
    l->is_stopping = true;
    net_bell_ring(l->bell);
    thread_join(l->thread);
    net_close(l->socket);
}

static bool parse_address(Arena *a, const PostgresOptions *o, const char **host, const char **port,
                          Err *err) {
    const char *colon = strrchr(o->address, ':');
    *port = colon ? colon + 1 : o->address;
    *host = colon ? str_slice(a, o->address, (size_t)(colon - o->address)) : "127.0.0.1";
    bool is_v6 = str_starts(*host, "[") && str_ends(*host, "]");
    if (is_v6) *host = str_slice(a, *host + 1, strlen(*host) - 2);
    char ip[IPV6_SIZE];
    int64_t number;
    if (!str_to_int(*port, &number) || number < 0 || number > MOST_PORT ||
        !ip_parse(*host, is_v6, ip))
        return fail(err, ERR_USAGE, "option \"--postgres\" takes PORT or IP:PORT, not \"%s\"",
                    o->address);
    if (o->certificate || ip_is_loopback(ip, is_v6)) return true;
    err_set(err, ERR_USAGE, "cannot serve SQL clients at address \"%s\" without TLS", *host);
    err_hint(err, "Give --postgres-cert and --postgres-key.");
    return false;
}

bool postgres_start(Arena *a, const PostgresOptions *o, const char **url, Err *err) {
    const char *host, *port;
    Listener *l = NEW(a, Listener);
    *l = (Listener){.arena = arena_child(a),
                    .options = *o,
                    .login = {o->token, o->folder, random_hex(a, 32)},
                    .connections = connections_new(a, MOST_CONNECTIONS),
                    .lock = lock_new(a)};
    TRY(parse_address(a, o, &host, &port, err));
    TRY(!o->certificate || tls_load(a, o->certificate, o->key, &l->login.tls, err));
    TRY(net_bell_new(a, &l->bell, err));
    if (!net_listen(host, port, &l->socket, err))
        return fail(err, ERR_USAGE, "could not listen on port %s of %s: %s", port, host, err->msg);
    *url = str_fmt(a, strchr(host, ':') ? "postgresql://[%s]:%d" : "postgresql://%s:%d", host,
                   net_port(l->socket));
    l->thread = thread_start(a, accept_clients, l);
    arena_defer(a, stop, l);
    return true;
}
