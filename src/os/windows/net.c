/* A SOCKET is a handle, whose value always fits in an int and is never NET_STDIN. */
#include "os/os.h"
#include "os/sockets.h"
#include "os/windows/standard_input.h"

static void start(void) { WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}); }

void sockets_start(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start);
}

static int prepared(SOCKET socket) {
    if (socket == INVALID_SOCKET) return NET_NONE;
    SetHandleInformation((HANDLE)socket, HANDLE_FLAG_INHERIT, 0);
    ioctlsocket(socket, (long)FIONBIO, &(u_long){1});
    return (int)socket;
}

int socket_new(int family) {
    return prepared(WSASocketW(family, SOCK_STREAM, 0, NULL, 0,
                               WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT));
}

int socket_accept(int listener) { return prepared(accept(listener, NULL, NULL)); }

int socket_pair(int ends[2]) {
    SOCKET made[2];
    int code = uv_socketpair(SOCK_STREAM, 0, made, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
    for (int i = 0; !code && i < 2; i++) {
        ends[i] = prepared(made[i]);
        socket_set(ends[i], IPPROTO_TCP, TCP_NODELAY, 1);
    }
    return code;
}

int socket_last_error(void) { return uv_translate_sys_error(WSAGetLastError()); }

/* Here SO_REUSEADDR would let two listeners share the port, and the default is what is wanted. */
void socket_claim_port(int socket) { (void)socket; }

/* Shutting the socket would throw away what has arrived. So it is read first, up to a limit for a
 * peer that never pauses, and the close that follows resets the connection. */
bool net_take_rest(int socket, Buf *into) {
    enum { MOST_BYTES = 16 << 20 };
    return socket_read_all(socket, into, MOST_BYTES) == NET_CLOSED;
}

void net_close(int socket) {
    if (socket > NET_STDIN) closesocket(socket);
}

NetRead net_read(int socket, char *into, size_t size, size_t *got) {
    if (socket == NET_STDIN) return standard_input_read(into, size, got);
    int count = net_receive(socket, into, (int)size);
    *got = count > 0 ? (size_t)count : 0;
    if (count >= 0) return count ? NET_DATA : NET_CLOSED;
    return net_should_retry() ? NET_NOTHING_YET : NET_BROKEN;
}

/* An fd_set is a count and then the sockets, of which select takes any number. */
static fd_set *set_new(Arena *a, size_t room) {
    return arena_alloc(a, sizeof(fd_set) + room * sizeof(SOCKET));
}

static SOCKET *members(fd_set *set) { return (SOCKET *)((char *)set + offsetof(fd_set, fd_array)); }

static void set_add(fd_set *set, int socket) { members(set)[set->fd_count++] = (SOCKET)socket; }

/* By select, since WSAPoll on older systems never tells of a connection that has failed. */
void net_wait(NetWait *sockets, size_t count, int millis) {
    Arena *a = arena_new();
    fd_set *reading = set_new(a, count), *writing = set_new(a, count), *failing = set_new(a, count);
    int *watched = NEW_ARRAY(a, int, count);
    for (size_t i = 0; i < count; i++) {
        watched[i] = sockets[i].socket == NET_STDIN ? standard_input_ask() : sockets[i].socket;
        if (watched[i] == NET_NONE) continue;
        set_add(sockets[i].writing ? writing : reading, watched[i]);
        if (sockets[i].writing) set_add(failing, watched[i]);
    }
    struct timeval limit = {millis / 1000, millis % 1000 * 1000};
    int ready = select(0, reading, writing, failing, &limit);
    if (ready < 0) os_sleep(millis); /* as with no sockets at all */
    for (size_t i = 0; i < count; i++)
        sockets[i].ready =
            ready > 0 && (FD_ISSET(watched[i], reading) || FD_ISSET(watched[i], writing) ||
                          FD_ISSET(watched[i], failing));
    arena_free(a);
}

void net_prepare_to_answer(int socket) { socket_set(socket, IPPROTO_TCP, TCP_NODELAY, 1); }

int net_send(int socket, const char *data, int size) { return send(socket, data, size, 0); }
