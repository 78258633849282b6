#include "os/peer.h"

#include <poll.h>
#include <sys/socket.h>

bool peer_has_left(int socket) {
    struct pollfd wait = {.fd = socket, .events = POLLRDHUP};
    return poll(&wait, 1, 0) > 0;
}

void peer_cut_off(int socket) { shutdown(socket, SHUT_RDWR); }
