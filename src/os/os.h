/* os.h: clocks, the environment, the terminal and stopping. Any thread may call these. */
#pragma once

#include "base/str.h"

int64_t os_now(void);               /* microseconds since 1970 */
int64_t os_started(void);           /* os_now, when this process began */
double os_seconds(void);            /* monotonic */
double os_seconds_since_boot(void); /* which go on while the machine sleeps */
void os_sleep(int64_t millis);
int os_cpu_count(void);
int64_t os_memory(void); /* what this process may use, in bytes */
/* For a process that runs for days. The allocator makes up to eight heaps a core, and each keeps
 * the most that it ever held. The first limits them; the second gives back what has been freed. */
void os_limit_heaps(int count);
void os_return_free_memory(void);
/* The path of this program. */
const char *os_program(Arena *a);

/* What this system calls things. */
extern const struct OsNames {
    const char *shell, *shell_option; /* which run the command line that follows them */
    const char *python;
    const char *end_of_input; /* the keys for it */
    const char *home_variable;
    /* Programs keep their settings in the folder that the variable names, under this prefix. */
    const char *settings_variable, *settings_folder;
} OS_NAMES;

/* Call first in main. It moves the AWS_* variables out of the process's environment, where
 * libraries would pick them up and show them to SQL; os_env and child processes still see them. */
void os_init(void);
/* NULL if unset. */
const char *os_env(const char *name);
/* For a child: every variable as NAME=VALUE, with `extra` on top. It ends with NULL. */
char **os_environment(Arena *a, StrList extra);

bool os_is_terminal(int fd);
int os_terminal_width(int fd);

/* After this, a write to a pipe that nobody reads fails, and does not end the process. */
void os_survive_closed_output(void);
/* Whether that is why a write through stdio has just failed. */
bool os_output_was_closed(void);

/* After this, Ctrl-C, SIGTERM and child_stop ask the process to stop, and a second request ends it
 * at once. */
void cancel_on_signals(void);
/* For a command that carries on after a request, such as a prompt or a stream's last batch. */
void cancel_reset(void);
bool cancel_requested(void);
/* Fails with ERR_CANCELLED once stopping has been asked for. Long loops call it. */
MUST_USE bool cancel_check(Err *err);
/* Sleeps, but fails in the same way as soon as stopping is asked for. */
MUST_USE bool cancel_sleep(int64_t millis, Err *err);
