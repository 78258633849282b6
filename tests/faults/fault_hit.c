/* The fault points of base/fault.h, armed. */
#include "base/fault.h"
#include "os/os.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SIGSTOP
static void send_signal(bool kills) { raise(kills ? SIGKILL : SIGSTOP); }
#else
/* The Windows program is tested under Wine, where it is a Linux process and can signal itself. */
static void send_signal(bool kills) {
    enum { GETPID = 39, KILL = 62, LINUX_SIGKILL = 9, LINUX_SIGSTOP = 19 };
    int64_t self = GETPID, call = KILL, number = kills ? LINUX_SIGKILL : LINUX_SIGSTOP;
    __asm__ volatile("syscall" : "+a"(self) : : "rcx", "r11");
    __asm__ volatile("syscall" : "+a"(call) : "D"(self), "S"(number) : "rcx", "r11", "memory");
    os_sleep(100); /* the signal may go to another thread first */
}
#endif

bool fault_hit(const char *name, Err *err) {
    static _Atomic long hits;
    const char *plan = os_env("TARN_FAULT");
    char action[16], point[128], nth[16];
    if (!plan || sscanf(plan, "%15[^:]:%127[^:]:%15s", action, point, nth) != 3) return true;
    if (!str_eq(point, "*") && !str_eq(point, name)) return true;
    if (++hits != strtol(nth, NULL, 10)) return true;

    fprintf(stderr, "fault %s\n", name);
    if (str_eq(action, "fail")) return fail(err, ERR_IO, "injected failure at \"%s\"", name);
    send_signal(str_eq(action, "kill"));
    return true;
}
