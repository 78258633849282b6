/* net.h: TCP and standard input, for one thread that reads from many senders.
 * The caller closes each socket. No call waits, except net_wait and the
 * look-up of a host's name. */
#pragma once

#include "base/str.h"

enum { NET_NONE = -1, NET_STDIN = 0 };
enum { NET_BACKLOG = 4096 }; /* the most connections that wait to be accepted */

/* Starts to connect: the socket becomes ready when that has succeeded or failed. A name may have
 * several addresses, which successive values of `attempt` take in turn. */
MUST_USE bool net_connect(const char *host, const char *port, unsigned attempt, int *out, Err *err);
/* For a socket that was connecting and is now ready. */
MUST_USE bool net_connected(int socket, Err *err);
MUST_USE bool net_listen(const char *host, const char *port, int *out, Err *err);
/* Port 0 lets the system choose; this tells which it did. */
int net_port(int listener);
/* NET_NONE if there is nobody to accept. */
int net_accept(int listener);
/* Takes all that has arrived, from a socket that is to be closed; the peer's later writes fail.
 * Returns whether the peer had ended its side first. */
bool net_take_rest(int socket, Buf *into);
void net_close(int socket);

typedef enum { NET_DATA, NET_NOTHING_YET, NET_CLOSED, NET_BROKEN } NetRead;
/* Standard input must be ready. */
NetRead net_read(int socket, char *into, size_t size, size_t *got);

/* For a connection on which requests are answered. Small writes go at once, and a write to a peer
 * that has left fails, also if a library makes it on this thread. */
void net_prepare_to_answer(int socket);
/* As recv and send. After -1, net_should_retry says whether the socket was only not ready. */
int net_receive(int socket, char *into, int size);
int net_send(int socket, const char *data, int size);
bool net_should_retry(void);
/* Why this thread's last call on a socket failed, also if a library made it. */
const char *net_last_error(void);

typedef struct {
    int socket;   /* NET_NONE is passed over */
    bool writing; /* or connecting; otherwise it waits to read or accept */
    bool ready;   /* the result */
} NetWait;
/* Returns when any is ready, on a signal, or after `millis`. */
void net_wait(NetWait *sockets, size_t count, int millis);

/* A pair of sockets by which another thread ends a net_wait on `heard`. Closed with `a`. */
typedef struct {
    int heard, rung;
} NetBell;
MUST_USE bool net_bell_new(Arena *a, NetBell **out, Err *err);
void net_bell_ring(const NetBell *bell);
void net_bell_clear(const NetBell *bell);
