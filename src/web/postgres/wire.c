#include "web/postgres/wire.h"

#include "os/net.h"
#include "os/os.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

enum { STALLED_SECONDS = 600, FULL_BYTES = 64 << 10 };

static void free_context(void *tls) { SSL_CTX_free(tls); }

static bool refuse_file(const char *what, const char *path, Err *err) {
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return fail(err, ERR_USAGE, "cannot use %s \"%s\": %s", what, path,
                reason ? reason : "it is not the right kind");
}

bool tls_load(Arena *a, const char *certificate, const char *key, Tls **out, Err *err) {
    Tls *tls = *out = SSL_CTX_new(TLS_server_method());
    if (!tls) return fail(err, ERR_IO, "could not start TLS");
    arena_defer(a, free_context, tls);
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_default_passwd_cb_userdata(tls, ""); /* or it would ask at the terminal */
    if (SSL_CTX_use_certificate_chain_file(tls, certificate) != 1)
        return refuse_file("certificate", certificate, err);
    return (SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1 &&
            SSL_CTX_check_private_key(tls) == 1) ||
           refuse_file("key", key, err);
}

static void end_tls(void *wire) {
    Wire *w = wire;
    if (!w->tls) return;
    if (!w->is_lost) SSL_shutdown(w->tls);
    SSL_free(w->tls);
}

Wire *wire_new(Arena *a, int socket) {
    Wire *w = NEW(a, Wire);
    *w = (Wire){.socket = socket, .out = {a}};
    net_prepare_to_answer(socket);
    arena_defer(a, end_tls, w);
    return w;
}

/* After a call that gave `result` and moved nothing: waits until it is worth trying again. */
static bool await_retry(Wire *w, int result, bool writing, double deadline, Err *err) {
    bool may_retry = result < 0 && net_should_retry();
    if (w->tls) {
        int why = SSL_get_error(w->tls, result);
        may_retry = why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE;
        writing = why != SSL_ERROR_WANT_READ;
    }
    w->is_lost = !may_retry || (deadline && os_seconds() > deadline) ||
                 (w->is_unwanted && w->is_unwanted(w->context));
    if (w->is_lost) return fail(err, ERR_IO, "the client has left");
    net_wait(&(NetWait){w->socket, writing}, 1, 1000);
    return true;
}

bool wire_start_tls(Wire *w, Tls *tls, Err *err) {
    w->tls = SSL_new(tls);
    if (!w->tls || !SSL_set_fd(w->tls, w->socket)) return fail(err, ERR_IO, "could not start TLS");
    for (int result; (result = SSL_accept(w->tls)) != 1;)
        TRY(await_retry(w, result, false, w->deadline, err));
    return true;
}

static bool receive(Wire *w, Arena *a, size_t size, Body *out, Err *err) {
    char *data = arena_alloc(a, size);
    for (size_t done = 0; done < size;) {
        int got = w->tls ? SSL_read(w->tls, data + done, (int)(size - done))
                         : net_receive(w->socket, data + done, (int)(size - done));
        if (got > 0)
            done += (size_t)got;
        else
            TRY(await_retry(w, got, false, w->deadline, err));
    }
    *out = (Body){{data, size}};
    return true;
}

bool wire_receive(Wire *w, Arena *a, size_t most, char *letter, Body *out, Err *err) {
    Body head;
    TRY(receive(w, a, letter ? 5 : 4, &head, err));
    if (letter) *letter = (char)body_int(&head, 1);
    int64_t size = body_int(&head, 4) - 4;
    if (size < 0) return fail_state(err, "08P01", "a message has an impossible length");
    if ((size_t)size > most)
        return fail_state(err, "54000", "a message is over the limit of %zu bytes", most);
    return receive(w, a, (size_t)size, out, err);
}

bool wire_flush(Wire *w, Err *err) {
    if (w->is_lost) return fail(err, ERR_IO, "the client has left");
    double deadline = os_seconds() + STALLED_SECONDS;
    for (size_t done = 0; done < w->out.len;) {
        size_t size = MIN(w->out.len - done, FULL_BYTES);
        int sent = w->tls ? SSL_write(w->tls, w->out.data + done, (int)size)
                          : net_send(w->socket, w->out.data + done, (int)size);
        if (sent <= 0) {
            TRY(await_retry(w, sent, true, deadline, err));
            continue;
        }
        done += (size_t)sent;
        deadline = os_seconds() + STALLED_SECONDS;
    }
    w->out.len = 0;
    return true;
}

bool wire_flush_if_full(Wire *w, Err *err) { return w->out.len < FULL_BYTES || wire_flush(w, err); }
