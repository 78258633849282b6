#include "os/os.h"

#include "os/system.h"
#include "os/thread.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

const struct OsNames OS_NAMES = {.shell = "/bin/sh",
                                 .shell_option = "-c",
                                 .python = "python3",
                                 .end_of_input = "Ctrl-D",
                                 .home_variable = "HOME",
                                 .settings_variable = "HOME",
                                 .settings_folder = ".config/"};

void system_init(void) {
    /* A file-size limit then fails the write, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

void thread_adopt(void) {}

void system_unset(const char *variable) { unsetenv(variable); }

bool system_same_name(const char *x, const char *y, size_t len) { return strncmp(x, y, len) == 0; }

double os_seconds_since_boot(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void os_limit_heaps(int count) { mallopt(M_ARENA_MAX, count); }

void os_return_free_memory(void) { malloc_trim(0); }

bool os_is_terminal(int fd) { return isatty(fd); }

int os_terminal_width(int fd) {
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void os_survive_closed_output(void) { signal(SIGPIPE, SIG_IGN); }

bool os_output_was_closed(void) { return errno == EPIPE; }

void cancel_on_signals(void) {
    /* Without SA_RESTART, so that a read that is waiting for input returns. */
    struct sigaction action = {.sa_handler = cancel_request};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}
