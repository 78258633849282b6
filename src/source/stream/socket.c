/* The connector for tcp:// and standard input: senders, through framers, into the spool. */
#include "source/stream/connector.h"

#include "os/net.h"
#include "os/os.h"
#include "source/stream/framer.h"
#include "source/stream/spool.h"

enum {
    READ_BYTES = 256 << 10,
    SEGMENT_BYTES = 4 << 20,
    MOST_SENDERS = 500,
    /* How long a line may be only in memory. */
    LOCAL_LINGER_MS = 100,
    REMOTE_LINGER_MS = 1000,
    FIRST_BACKOFF_MS = 50,
    LAST_BACKOFF_MS = 5000,
    CONNECT_SECONDS = 10,
    /* On stopping, senders are read until they pause, but only so long and so far. */
    QUIET_MS = 50,
    STOPPING_SECONDS = 1,
    MOST_DRAINED_BYTES = 16 << 20,
    STOPPING_WRITE_ATTEMPTS = 3,
};

typedef struct {
    Arena *arena;
    int socket;
    Framer *framer;
    size_t drained; /* bytes read since the stop */
} Sender;

typedef struct {
    Connector base;
    Arena *arena; /* the thread's */
    const Source *source;
    const char *host, *port; /* NULL for standard input */
    bool until_closed;
    Spool *spool;
    NetBell *bell;
    int listener, dialling;
    LIST(Sender) senders;
    LIST(NetWait) waits;
    bool has_had_sender, has_complained, is_draining;
    unsigned attempts;
    int64_t backoff_ms, linger_ms;
    double next_dial, dial_deadline, started, written;
    Holding holding;
    Segment segment;
    char *buffer;
} Sockets;

static void add_sender(Sockets *s, int socket) {
    Arena *a = arena_new();
    PUSH(s->arena, &s->senders, (Sender){a, socket, framer_new(a, &s->source->read, &s->holding)});
    s->has_had_sender = true;
    connector_set_outage(&s->base, NULL);
}

static void back_off(Sockets *s) {
    s->next_dial = os_seconds() + (double)s->backoff_ms / 1000;
    s->backoff_ms = MIN(s->backoff_ms * 2, LAST_BACKOFF_MS);
}

static void drop_sender(Sockets *s, Sender *sender, bool finished) {
    framer_end(sender->framer, finished, &s->segment);
    net_close(sender->socket);
    arena_free(sender->arena);
    *sender = s->senders.items[--s->senders.len];
    if (!s->senders.len) connector_set_outage(&s->base, "the sender has gone");
}

static bool dials(const Sockets *s) { return s->host && !s->source->listen; }

static bool is_over(const Sockets *s) {
    return s->has_had_sender && !s->senders.len && (s->until_closed || !s->host);
}

/* False if the sender has gone, and another has taken its place in the list. */
static bool read_from(Sockets *s, Sender *sender, size_t *got) {
    NetRead result = net_read(sender->socket, s->buffer, READ_BYTES, got);
    if (result == NET_DATA) {
        framer_feed(sender->framer, (Bytes){s->buffer, *got}, &s->segment);
        s->backoff_ms = FIRST_BACKOFF_MS;
    }
    if (result == NET_DATA || result == NET_NOTHING_YET) return true;
    drop_sender(s, sender, result == NET_CLOSED);
    if (!dials(s) || s->is_draining) return false;
    back_off(s);
    if (!s->until_closed) connector_notice(&s->base, "the sender has gone; connecting again");
    return false;
}

/* Only a stream that is to end by itself ever gives up. */
static bool note_failed_dial(Sockets *s, Err *err) {
    net_close(s->dialling);
    s->dialling = NET_NONE;
    back_off(s);
    err_context(err, "could not connect to %s:%s", s->host, s->port);
    connector_set_outage(&s->base, err->msg);
    TRY(!s->until_closed || os_seconds() - s->started < CONNECT_SECONDS);
    /* The first failure may only be that of a name's IPv6 address. */
    if (s->attempts > 1 && !s->has_complained) {
        connector_notice(&s->base, "%s; trying again", err->msg);
        s->has_complained = true;
    }
    return true;
}

static bool dial(Sockets *s, bool answered, Err *err) {
    if (s->dialling == NET_NONE) {
        if (s->senders.len || is_over(s) || os_seconds() < s->next_dial) return true;
        s->dial_deadline = os_seconds() + CONNECT_SECONDS;
        return net_connect(s->host, s->port, s->attempts++, &s->dialling, err) ||
               note_failed_dial(s, err);
    }
    if (!answered && os_seconds() < s->dial_deadline) return true;
    if (!(answered ? net_connected(s->dialling, err) : fail(err, ERR_IO, "there was no answer")))
        return note_failed_dial(s, err);
    connector_notice(&s->base, "connected to %s:%s", s->host, s->port);
    add_sender(s, s->dialling);
    s->dialling = NET_NONE;
    s->has_complained = false;
    s->attempts--; /* the address that answered is the first to try next time */
    return true;
}

static void accept_senders(Sockets *s) {
    while (s->listener != NET_NONE && s->senders.len < MOST_SENDERS) {
        int socket = net_accept(s->listener);
        if (socket == NET_NONE) return;
        add_sender(s, socket);
    }
}

/* Nothing is read while the spool cannot be written, so that the sender keeps the rest. */
static bool write_segment(Sockets *s, Err *err) {
    for (int attempt = 1; s->segment.records; attempt++) {
        if (spool_write(s->spool, &s->segment, err)) {
            segment_clear(&s->segment);
            s->written = os_seconds();
            return true;
        }
        err_context(err, "could not write %lld lines to the spool", (long long)s->segment.records);
        if (attempt == 1) connector_notice(&s->base, "%s; trying again", err->msg);
        lock_take(s->base.lock);
        bool gives_up = (s->base.stopping || s->until_closed) && attempt >= STOPPING_WRITE_ATTEMPTS;
        lock_release(s->base.lock);
        TRY(!gives_up);
        os_sleep(MIN(attempt * FIRST_BACKOFF_MS, REMOTE_LINGER_MS));
    }
    return true;
}

static bool write_if_large(Sockets *s, Err *err) {
    if (s->holding.failure) {
        TRY(write_segment(s, err));
        return fail(err, ERR_IO, "could not finish a long line: %s", s->holding.failure->msg);
    }
    return s->segment.bytes.len < SEGMENT_BYTES || write_segment(s, err);
}

static int wait_ms(const Sockets *s) {
    enum { IDLE_MS = 250 };
    double now = os_seconds(), until = now + IDLE_MS / 1000.0;
    if (s->segment.records) until = MIN(until, s->written + (double)s->linger_ms / 1000);
    if (dials(s) && !s->senders.len && s->dialling == NET_NONE) until = MIN(until, s->next_dial);
    return (int)MAX(0, (until - now) * 1000 + 1);
}

static bool wait_and_read(Sockets *s, bool has_room, Err *err) {
    enum { BELL, LISTENER, DIALLING, SENDERS };
    s->waits.len = 0;
    PUSH(s->arena, &s->waits, (NetWait){s->bell->heard});
    PUSH(s->arena, &s->waits, (NetWait){s->senders.len < MOST_SENDERS ? s->listener : NET_NONE});
    PUSH(s->arena, &s->waits, (NetWait){s->dialling, true});
    for (size_t i = 0; has_room && i < s->senders.len; i++)
        PUSH(s->arena, &s->waits, (NetWait){s->senders.items[i].socket});
    net_wait(s->waits.items, s->waits.len, wait_ms(s));
    if (s->waits.items[BELL].ready) net_bell_clear(s->bell);
    for (size_t i = s->waits.len, got; i-- > SENDERS;) {
        Sender *sender = &s->senders.items[i - SENDERS];
        if (s->waits.items[i].ready)
            read_from(s, sender, &got);
        else
            framer_tick(sender->framer, &s->segment);
        TRY(write_if_large(s, err));
    }
    if (s->waits.items[LISTENER].ready || is_over(s)) accept_senders(s);
    return !dials(s) || dial(s, s->waits.items[DIALLING].ready, err);
}

/* A sender's own buffer empties only as tarn reads, so tarn reads on until all senders pause. */
static bool read_until_quiet(Sockets *s, Err *err) {
    double deadline = os_seconds() + STOPPING_SECONDS;
    for (bool heard = true; heard && os_seconds() < deadline;) {
        accept_senders(s);
        s->waits.len = 0;
        EACH (sender, s->senders)
            PUSH(s->arena, &s->waits,
                 (NetWait){sender->drained < MOST_DRAINED_BYTES ? sender->socket : NET_NONE});
        net_wait(s->waits.items, s->waits.len, s->waits.len ? QUIET_MS : 0);
        heard = false;
        for (size_t i = s->waits.len, got; i--;) {
            if (!s->waits.items[i].ready) continue;
            heard = true;
            if (read_from(s, &s->senders.items[i], &got)) s->senders.items[i].drained += got;
            TRY(write_if_large(s, err));
        }
    }
    return true;
}

/* Turns the sender away, and takes all that the system has accepted from it. */
static bool read_rest_of_socket(Sockets *s, Sender *sender, bool *finished, Err *err) {
    Buf rest = {.arena = sender->arena};
    *finished = net_take_rest(sender->socket, &rest);
    for (size_t at = 0; at < rest.len; at += READ_BYTES) {
        Bytes piece = {rest.data + at, MIN(rest.len - at, READ_BYTES)};
        framer_feed(sender->framer, piece, &s->segment);
        TRY(write_if_large(s, err));
    }
    return true;
}

static bool read_rest_of_input(Sockets *s, Sender *sender, bool *finished, Err *err) {
    NetWait wait = {NET_STDIN};
    for (size_t got; sender->drained < MOST_DRAINED_BYTES; sender->drained += got) {
        net_wait(&wait, 1, 0);
        if (!wait.ready) break;
        NetRead result = net_read(NET_STDIN, s->buffer, READ_BYTES, &got);
        *finished = result == NET_CLOSED;
        if (result != NET_DATA) break;
        framer_feed(sender->framer, (Bytes){s->buffer, got}, &s->segment);
        TRY(write_if_large(s, err));
    }
    return true;
}

static bool read_the_rest(Sockets *s, Sender *sender, Err *err) {
    bool finished = false;
    TRY(sender->socket == NET_STDIN ? read_rest_of_input(s, sender, &finished, err)
                                    : read_rest_of_socket(s, sender, &finished, err));
    drop_sender(s, sender, finished);
    return write_if_large(s, err);
}

/* What the system has accepted on tarn's behalf counts as received, also from senders that were
 * waiting for their turn. */
static bool drain(Sockets *s, Err *err) {
    s->is_draining = true;
    if (s->dialling != NET_NONE) add_sender(s, s->dialling);
    s->dialling = NET_NONE;
    TRY(read_until_quiet(s, err));
    for (int turn = 0; turn <= NET_BACKLOG / MOST_SENDERS + 1; turn++) {
        accept_senders(s);
        while (s->senders.len) TRY(read_the_rest(s, s->senders.items, err));
    }
    return write_segment(s, err);
}

static bool receive_all(Sockets *s, Err *err) {
    Connector *c = &s->base;
    while (!is_over(s)) {
        lock_take(c->lock);
        bool stopping = c->stopping, flushing = c->flushing;
        bool has_room = !volume_fills(c->waiting, MOST_WAITING_BATCHES);
        lock_release(c->lock);
        if (stopping) break;
        if (flushing || os_seconds() >= s->written + (double)s->linger_ms / 1000)
            TRY(write_segment(s, err));
        if (flushing) {
            lock_take(c->lock);
            c->flushing = false;
            lock_wake_all(c->lock);
            lock_release(c->lock);
        }
        TRY(wait_and_read(s, has_room, err));
    }
    return drain(s, err);
}

static void receive(void *connector) {
    Sockets *s = connector;
    Err err;
    bool ok = receive_all(s, &err);
    for (; s->senders.len; segment_clear(&s->segment)) drop_sender(s, s->senders.items, false);
    net_close(s->listener);
    net_close(s->dialling);
    connector_end(&s->base, ok ? NULL : &err);
}

static void wake(Connector *c) { net_bell_ring(((Sockets *)c)->bell); }

static bool take(Connector *c, Arena *a, Intake *out, Err *err) {
    return spool_take(((Sockets *)c)->spool, a, out, err);
}

static bool release(Connector *c, Err *err) {
    TRY(spool_release(((Sockets *)c)->spool, err));
    wake(c);
    return true;
}

static bool parse_address(Arena *a, Sockets *s, const char *url, Err *err) {
    char *host = str_copy(a, url + strlen("tcp://"));
    if (str_ends(host, "/")) host[strlen(host) - 1] = 0;
    char *colon = strrchr(host, ':');
    int64_t port;
    if (!colon || colon == host || !str_to_int(colon + 1, &port) || port > UINT16_MAX ||
        port < !s->source->listen) {
        err_set(err, ERR_USAGE, "address \"%s\" needs a host and a port", url);
        err_hint(err, "Write it as tcp://localhost:9999.");
        return false;
    }
    *colon = 0;
    if (*host == '[' && colon[-1] == ']') host++, colon[-1] = 0;
    s->host = host;
    s->port = colon + 1;
    return true;
}

static bool start_listening(Sockets *s, Err *err) {
    if (!net_listen(s->host, s->port, &s->listener, err))
        return fail(err, ERR_USAGE, "could not listen on %s:%s: %s", s->host, s->port, err->msg);
    connector_notice(&s->base, "listening on %s:%d", s->host, net_port(s->listener));
    connector_set_outage(&s->base, "no sender has connected yet");
    return true;
}

bool socket_connector_open(Arena *a, const ConnectorSetup *setup, Connector **out, Err *err) {
    static const ConnectorOps ops = {wake, take, release};
    const char *from = setup->action->source->from.items[0];
    Sockets *s = NEW(a, Sockets);
    *s = (Sockets){.arena = arena_child(a),
                   .source = setup->action->source,
                   .until_closed = setup->until_closed,
                   .listener = NET_NONE,
                   .dialling = NET_NONE,
                   .backoff_ms = FIRST_BACKOFF_MS,
                   .linger_ms =
                       store_is_local(lake_store(setup->lake)) ? LOCAL_LINGER_MS : REMOTE_LINGER_MS,
                   .started = os_seconds(),
                   .buffer = arena_alloc(a, READ_BYTES)};
    s->segment.bytes.arena = s->arena;
    s->holding = (Holding){s->arena, db_limits(lake_db(setup->lake)).scratch};
    connector_init(*out = &s->base, a, &ops, "is kept in the spool");
    TRY(str_eq(from, "-") || parse_address(a, s, from, err));
    TRY(net_bell_new(a, &s->bell, err) && spool_open(a, setup, &s->base, &s->spool, err));
    TRY(!s->source->listen || start_listening(s, err));
    if (!s->host) add_sender(s, NET_STDIN);
    connector_start(&s->base, a, receive);
    return true;
}
