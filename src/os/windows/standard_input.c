#include "os/windows/standard_input.h"

#include "os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

/* `result` and the piece are the thread's from being asked until it sets `has_piece`. */
static struct {
    NetBell *bell;
    uv_sem_t asked;
    bool is_asked;
    atomic_bool has_piece;
    NetRead result;
    DWORD len, taken;
    char piece[256 << 10];
} input;

static void read_pieces(void *unused) {
    (void)unused;
    HANDLE file = GetStdHandle(STD_INPUT_HANDLE);
    for (;;) {
        uv_sem_wait(&input.asked);
        SetLastError(0);
        bool ok = ReadFile(file, input.piece, sizeof input.piece, &input.len, NULL);
        DWORD error = GetLastError();
        input.taken = 0;
        /* A pipe passes on a write of no bytes, and Ctrl-C ends a read from the console. */
        bool goes_on = error == ERROR_OPERATION_ABORTED ||
                       (ok && !input.len && PeekNamedPipe(file, NULL, 0, NULL, NULL, NULL));
        input.result = input.len ? NET_DATA
                       : goes_on ? NET_NOTHING_YET
                       : ok || error == ERROR_BROKEN_PIPE || error == ERROR_HANDLE_EOF ? NET_CLOSED
                                                                                       : NET_BROKEN;
        input.has_piece = true;
        net_bell_ring(input.bell);
    }
}

int standard_input_ask(void) {
    enum { MOMENT_MS = 10 };
    if (!input.bell) {
        Arena *forever = arena_new();
        Err err;
        if (!net_bell_new(forever, &input.bell, &err) || uv_sem_init(&input.asked, 0)) abort();
        thread_start(forever, read_pieces, NULL);
    }
    if (!input.is_asked) {
        input.is_asked = true;
        uv_sem_post(&input.asked);
        /* What is there already must be seen even by a caller that does not wait. */
        net_wait(&(NetWait){input.bell->heard}, 1, MOMENT_MS);
    }
    return input.bell->heard;
}

NetRead standard_input_read(char *into, size_t size, size_t *got) {
    *got = 0;
    if (!input.has_piece) return NET_NOTHING_YET;
    *got = MIN(size, input.len - input.taken);
    memcpy(into, input.piece + input.taken, *got);
    input.taken += (DWORD)*got;
    if (input.taken == input.len) {
        net_bell_clear(input.bell);
        input.has_piece = input.is_asked = false;
    }
    return input.result;
}
