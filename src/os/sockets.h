/* sockets.h: between net.c and the net.c of posix/ or windows/. Errors are libuv's. */
#pragma once

#include "os/net.h"

#include <uv.h>

/* Before any other call on sockets or names of hosts. */
void sockets_start(void);
/* Neither gives a socket that blocks, or that a child inherits. NET_NONE if it fails. */
int socket_new(int family);
int socket_accept(int listener);
/* Two that are connected to each other, as those are. 0, or the error. */
int socket_pair(int ends[2]);
/* UV_EAGAIN also for a connection that is under way. */
int socket_last_error(void);
/* Before binding: the port may have been used a moment ago, but not be shared with another. */
void socket_claim_port(int socket);

/* In net.c. */
void socket_set(int socket, int level, int name, int value);
/* Until nothing more is there, or `into` has `most` bytes. Returns how the last read went. */
NetRead socket_read_all(int socket, Buf *into, size_t most);
