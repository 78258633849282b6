#include "os/os.h"

#include "os/system.h"
#include "os/thread.h"
#include "os/windows/stop_request.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

const struct OsNames OS_NAMES = {.shell = "cmd.exe",
                                 .shell_option = "/c",
                                 .python = "python",
                                 .end_of_input = "Ctrl-Z and Enter",
                                 .home_variable = "USERPROFILE",
                                 .settings_variable = "APPDATA",
                                 .settings_folder = ""};

/* Windows starts each thread with long double rounded to 53 bits, too few for a BIGINT. */
void thread_adopt(void) { __asm__ volatile("fninit"); }

static HANDLE handle_of(int fd) { return (HANDLE)_get_osfhandle(fd); }

/* The console is shared with the shell, which gets it back as it was. */
static UINT input_page, output_page;

static void restore_console(void) {
    fflush(NULL);
    SetConsoleCP(input_page);
    SetConsoleOutputCP(output_page);
}

static void prepare_console(void) {
    input_page = GetConsoleCP();
    output_page = GetConsoleOutputCP();
    SetConsoleCP(CP_UTF8);
    SetConsoleOutputCP(CP_UTF8);
    atexit(restore_console);
    /* Each text then reaches it in one write, with no character cut in two. */
    if (os_is_terminal(1)) setvbuf(stdout, NULL, _IONBF, 0);
    DWORD mode;
    for (int fd = 1; fd <= 2; fd++)
        if (GetConsoleMode(handle_of(fd), &mode))
            SetConsoleMode(handle_of(fd), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void system_init(void) {
    uv_hrtime(); /* which sets libuv up, as uv_os_getppid needs and does not do */
    /* Nobody may be there to answer a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    setvbuf(stderr, NULL, _IONBF, 0); /* which it is by itself only on a console */
    bool has_console = false;
    for (int fd = 0; fd <= 2; fd++) {
        has_console |= os_is_terminal(fd);
        /* Only what is typed is translated, which ends lines with \n and the input with Ctrl-Z. */
        if (fd || !os_is_terminal(fd)) _setmode(fd, _O_BINARY);
        /* Or a pipe would stay open for as long as any child lived. */
        SetHandleInformation(handle_of(fd), HANDLE_FLAG_INHERIT, 0);
    }
    if (has_console) prepare_console();
}

void system_unset(const char *variable) { _putenv_s(variable, ""); }

bool system_same_name(const char *x, const char *y, size_t len) { return !_strnicmp(x, y, len); }

double os_seconds_since_boot(void) { return (double)GetTickCount64() / 1000; }

void os_limit_heaps(int count) { (void)count; /* there is only one */ }

void os_return_free_memory(void) { _heapmin(); }

bool os_is_terminal(int fd) { return GetConsoleMode(handle_of(fd), &(DWORD){0}); }

int os_terminal_width(int fd) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(handle_of(fd), &screen)) return 80;
    return screen.srWindow.Right - screen.srWindow.Left + 1;
}

void os_survive_closed_output(void) {}

bool os_output_was_closed(void) {
    return errno == EPIPE || _doserrno == ERROR_NO_DATA || _doserrno == ERROR_PIPE_NOT_CONNECTED;
}

static BOOL WINAPI on_console_event(DWORD event) {
    bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    if (event == CTRL_LOGOFF_EVENT) return TRUE; /* which is another user's, if tarn hears it */
    cancel_request(is_key ? SIGINT : SIGTERM);
    /* When the window closes or the machine shuts down, the process ends as this returns. Until
     * then it has a few seconds. */
    if (!is_key) Sleep(INFINITE);
    return TRUE;
}

static DWORD WINAPI await_stop_request(void *request) {
    HANDLE either[] = {request, OpenProcess(SYNCHRONIZE, FALSE, (DWORD)uv_os_getppid())};
    if (either[1]) WaitForMultipleObjects(COUNT(either), either, FALSE, INFINITE);
    cancel_request(SIGTERM);
    return 0;
}

void cancel_on_signals(void) {
    SetConsoleCtrlHandler(on_console_event, TRUE);
    Arena *a = arena_new();
    HANDLE request = OpenEventA(SYNCHRONIZE, FALSE, stop_request_name(a, GetCurrentProcessId()));
    arena_free(a);
    if (request) CloseHandle(CreateThread(NULL, 0, await_stop_request, request, 0, NULL));
}
