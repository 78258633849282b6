#include "os/child.h"

#include "os/fs.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COULD_NOT_START = 127 };

struct Child {
    pid_t pid; /* 0 once it has been waited for */
    int status, files[3];
    double kill_at;
};

static void reap(Child *child) {
    /* Before the wait, while its number cannot be another process's. */
    kill(-child->pid, SIGKILL);
    int how = 0;
    while (waitpid(child->pid, &how, 0) < 0 && errno == EINTR) continue;
    child->status = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
    child->pid = 0;
}

static void release(void *subject) {
    Child *child = subject;
    if (child->pid > 0) reap(child);
    for (size_t i = 0; i < COUNT(child->files); i++)
        if (child->files[i] >= 0) close(child->files[i]);
}

static bool open_file(Arena *a, const char *path, int flags, int *out, Err *err) {
    if (path) TRY(fs_make_folders(path_folder(a, path), err));
    path = path ? path : "/dev/null";
    *out = open(path, flags | O_CLOEXEC, 0666);
    return *out >= 0 || fail(err, ERR_IO, "could not open \"%s\": %s", path, strerror(errno));
}

/* In the copy that fork made of a process with threads, where only system calls are safe. */
static void become(const Child *child, const ChildSpec *spec, pid_t parent, char **argv,
                   char **env) {
    sigset_t none;
    sigemptyset(&none);
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, spec->may_finish ? SIGTERM : SIGKILL);
    for (int i = 0; i < 3; i++) dup2(child->files[i], i);
    if (getppid() == parent && (!spec->folder || chdir(spec->folder) == 0))
        execve(argv[0], argv, env);
    _exit(COULD_NOT_START);
}

bool child_start(Arena *a, const ChildSpec *spec, Child **out, Err *err) {
    enum { APPEND = O_WRONLY | O_CREAT | O_APPEND };
    Child *child = *out = NEW(a, Child);
    *child = (Child){.files = {-1, -1, -1}};
    arena_defer(a, release, child);
    TRY(open_file(a, NULL, O_RDONLY, &child->files[0], err) &&
        open_file(a, spec->output, APPEND, &child->files[1], err) &&
        open_file(a, spec->errors, APPEND, &child->files[2], err));
    char **argv = NEW_ARRAY(a, char *, spec->argv.len + 1), **env = os_environment(a, spec->env);
    memcpy(argv, spec->argv.items, spec->argv.len * sizeof *argv);

    /* Or a signal that came before the program had started would go to this one's handler. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0) become(child, spec, parent, argv, env);
    int problem = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pid < 0) return fail(err, ERR_IO, "could not start a process: %s", strerror(problem));
    setpgid(pid, pid);
    child->pid = pid;
    return true;
}

bool child_has_ended(Child *child, int *status) {
    siginfo_t info = {0};
    if (child->pid) {
        waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT);
        if (info.si_pid)
            reap(child);
        else if (child->kill_at && os_seconds() > child->kill_at)
            kill(-child->pid, SIGKILL);
    }
    *status = child->status;
    return !child->pid;
}

void child_stop(Child *child, int64_t grace_ms) {
    if (!child->pid || child->kill_at) return;
    child->kill_at = os_seconds() + (double)grace_ms / 1000;
    kill(child->pid, SIGTERM);
}

bool child_clear_errors(Child *child, Err *err) {
    return ftruncate(child->files[2], 0) == 0 ||
           fail(err, ERR_IO, "could not empty a log: %s", strerror(errno));
}
