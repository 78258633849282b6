#include "os/sockets.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

void sockets_start(void) {}

int socket_new(int family) { return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }

int socket_accept(int listener) {
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int socket_pair(int ends[2]) {
    return uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
}

int socket_last_error(void) { return errno == EINPROGRESS ? UV_EAGAIN : -errno; }

void socket_claim_port(int socket) { socket_set(socket, SOL_SOCKET, SO_REUSEADDR, 1); }

bool net_take_rest(int socket, Buf *into) {
    struct pollfd polled = {socket, POLLRDHUP};
    poll(&polled, 1, 0);
    shutdown(socket, SHUT_RDWR);
    socket_read_all(socket, into, SIZE_MAX);
    return polled.revents == POLLRDHUP;
}

void net_close(int socket) {
    if (socket > NET_STDIN) close(socket);
}

NetRead net_read(int socket, char *into, size_t size, size_t *got) {
    ssize_t count = read(socket, into, size);
    *got = count > 0 ? (size_t)count : 0;
    if (count >= 0) return count ? NET_DATA : NET_CLOSED;
    return errno == EAGAIN || errno == EINTR ? NET_NOTHING_YET : NET_BROKEN;
}

void net_wait(NetWait *sockets, size_t count, int millis) {
    Arena *a = arena_new();
    struct pollfd *polled = NEW_ARRAY(a, struct pollfd, count);
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){sockets[i].socket, sockets[i].writing ? POLLOUT : POLLIN};
    poll(polled, count, millis);
    for (size_t i = 0; i < count; i++) sockets[i].ready = polled[i].revents != 0;
    arena_free(a);
}

void net_prepare_to_answer(int socket) {
    socket_set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    sigset_t pipe;
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe, NULL);
}

int net_send(int socket, const char *data, int size) {
    return (int)send(socket, data, (size_t)size, MSG_NOSIGNAL);
}
