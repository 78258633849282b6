#include "os/net.h"

#include "os/sockets.h"

#include <stdlib.h>

static bool fail_with(int code, Err *err) { return fail(err, ERR_IO, "%s", uv_strerror(code)); }

const char *net_last_error(void) { return uv_strerror(socket_last_error()); }

bool net_should_retry(void) {
    int code = socket_last_error();
    return code == UV_EAGAIN || code == UV_EINTR;
}

void socket_set(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, (const void *)&value, sizeof value);
}

/* tarn never writes, so only probes can tell that a sender's machine has gone. */
static void keep_alive(int socket) {
    socket_set(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    socket_set(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
    socket_set(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    socket_set(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

static bool look_up(const char *host, const char *port, struct addrinfo **out, Err *err) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    sockets_start();
    int code = getaddrinfo(host, port, &hints, out);
    return !code || fail(err, ERR_IO, "%s", gai_strerror(code));
}

static bool conclude(bool ok, struct addrinfo *addresses, int *socket, Err *err) {
    int code = socket_last_error();
    freeaddrinfo(addresses);
    if (ok) return true;
    net_close(*socket);
    *socket = NET_NONE;
    return fail_with(code, err);
}

bool net_connect(const char *host, const char *port, unsigned attempt, int *out, Err *err) {
    struct addrinfo *all;
    TRY(look_up(host, port, &all, err));
    unsigned count = 1;
    for (const struct addrinfo *at = all->ai_next; at; at = at->ai_next) count++;
    const struct addrinfo *chosen = all;
    for (attempt %= count; attempt && chosen->ai_next; attempt--) chosen = chosen->ai_next;
    *out = socket_new(chosen->ai_family);
    bool ok = *out >= 0 && (connect(*out, chosen->ai_addr, (socklen_t)chosen->ai_addrlen) == 0 ||
                            socket_last_error() == UV_EAGAIN);
    return conclude(ok, all, out, err);
}

bool net_connected(int socket, Err *err) {
    int code = 0;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, (void *)&code, &(socklen_t){sizeof code});
    if (code) code = uv_translate_sys_error(code);
    keep_alive(socket);
    /* A reset came after connecting, and what was sent before it can still be read. */
    return !code || code == UV_ECONNRESET || code == UV_EPIPE || fail_with(code, err);
}

bool net_listen(const char *host, const char *port, int *out, Err *err) {
    struct addrinfo *all;
    TRY(look_up(host, port, &all, err));
    /* Senders that are told "localhost" mostly try IPv4, and some try nothing else. */
    const struct addrinfo *chosen = all;
    while (chosen->ai_family != AF_INET && chosen->ai_next) chosen = chosen->ai_next;
    if (chosen->ai_family != AF_INET) chosen = all;
    *out = socket_new(chosen->ai_family);
    if (*out >= 0) socket_claim_port(*out);
    bool ok = *out >= 0 && bind(*out, chosen->ai_addr, (socklen_t)chosen->ai_addrlen) == 0 &&
              listen(*out, NET_BACKLOG) == 0;
    return conclude(ok, all, out, err);
}

int net_port(int listener) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char port[NI_MAXSERV] = "";
    if (getsockname(listener, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    return (int)strtol(port, NULL, 10);
}

int net_accept(int listener) {
    int socket = socket_accept(listener);
    if (socket < 0) return NET_NONE;
    keep_alive(socket);
    return socket;
}

int net_receive(int socket, char *into, int size) { return (int)recv(socket, into, size, 0); }

NetRead socket_read_all(int socket, Buf *into, size_t most) {
    enum { PIECE = 256 << 10 };
    NetRead result = NET_DATA;
    for (size_t got; result == NET_DATA && into->len < most; into->len += got)
        result = net_read(socket, buf_reserve(into, PIECE), PIECE, &got);
    return result;
}

static void close_bell(void *subject) {
    const NetBell *bell = subject;
    net_close(bell->heard);
    net_close(bell->rung);
}

bool net_bell_new(Arena *a, NetBell **out, Err *err) {
    int ends[2];
    sockets_start();
    int code = socket_pair(ends);
    if (code) return fail_with(code, err);
    *out = arena_copy(a, &(NetBell){ends[0], ends[1]}, sizeof **out);
    arena_defer(a, close_bell, *out);
    return true;
}

void net_bell_ring(const NetBell *bell) {
    net_send(bell->rung, "", 1); /* one that is full has been rung already */
}

void net_bell_clear(const NetBell *bell) {
    char rings[64];
    while (net_receive(bell->heard, rings, sizeof rings) > 0) continue;
}
