#include "os/peer.h"

#include <winsock2.h>

bool peer_has_left(int socket) {
    WSAPOLLFD wait = {.fd = (SOCKET)socket, .events = POLLRDNORM};
    return WSAPoll(&wait, 1, 0) > 0 && wait.revents & (POLLHUP | POLLERR | POLLNVAL);
}

void peer_cut_off(int socket) { shutdown(socket, SD_BOTH); }
