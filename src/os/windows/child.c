/* Each child is in a job of its own, whose processes are killed when its last handle is closed. */
#include "os/child.h"

#include "os/fs.h"
#include "os/os.h"
#include "os/system.h"
#include "os/windows/stop_request.h"
#include "os/windows/wide.h"

#include <stdlib.h>

enum { KILLED = 128 + SIGKILL, SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

struct Child {
    HANDLE job, process, files[3];
    HANDLE stop_request; /* if it is tarn */
    bool is_running;
    int status;
    double kill_at;
};

/* Waits for the whole job, whose processes hold their files and folders until they have gone. */
static void reap(Child *child) {
    TerminateJobObject(child->job, KILLED);
    TerminateProcess(child->process, KILLED);
    WaitForSingleObject(child->process, INFINITE);
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION job = {0};
    for (int tries = 0; tries < 100; tries++, os_sleep(10))
        if (!QueryInformationJobObject(child->job, JobObjectBasicAccountingInformation, &job,
                                       sizeof job, NULL) ||
            !job.ActiveProcesses)
            break;
    DWORD status = KILLED;
    GetExitCodeProcess(child->process, &status);
    child->status = (int)status;
    child->is_running = false;
}

static void release(void *subject) {
    Child *child = subject;
    if (child->is_running) reap(child);
    HANDLE all[] = {child->job,      child->process,  child->stop_request,
                    child->files[0], child->files[1], child->files[2]};
    for (size_t i = 0; i < COUNT(all); i++)
        if (all[i]) CloseHandle(all[i]);
}

static bool fail_to_start(Err *err) {
    return fail(err, ERR_IO, "could not start a process: %s", uv_strerror(result_of(false)));
}

/* Without the right to write anywhere, every write goes to the end. */
static bool open_file(Arena *a, const char *path, HANDLE *out, Err *err) {
    if (path) TRY(fs_make_folders(path_folder(a, path), err));
    DWORD access = FILE_GENERIC_READ | (FILE_GENERIC_WRITE & ~(path ? FILE_WRITE_DATA : 0));
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, .bInheritHandle = TRUE};
    HANDLE file = CreateFileW(path ? wide_path(a, path) : L"NUL", access, SHARE_ALL, &inherited,
                              path ? OPEN_ALWAYS : OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return fail(err, ERR_IO, "could not open \"%s\": %s", path ? path : "NUL",
                    uv_strerror(result_of(false)));
    *out = file;
    return true;
}

static int compare_variables(const void *x, const void *y) {
    return _stricmp(*(char *const *)x, *(char *const *)y);
}

static void *environment_block(Arena *a, StrList extra) {
    char **all = os_environment(a, extra);
    size_t count = 0;
    while (all[count]) count++;
    qsort(all, count, sizeof *all, compare_variables);
    Buf block = {.arena = a};
    for (size_t i = 0; i < count; i++) {
        const wchar_t *entry = wide_from_utf8(a, all[i]);
        buf_add(&block, entry, (wcslen(entry) + 1) * sizeof *entry);
    }
    buf_add(&block, L"\0", sizeof L"\0");
    return block.data;
}

/* The process is made inside its job, inherits only its three files, and does not run yet. */
static bool create(Arena *a, Child *child, const ChildSpec *spec, Invocation call,
                   PROCESS_INFORMATION *out, Err *err) {
    enum { JOB_LIST = 0x2000D }; /* PROC_THREAD_ATTRIBUTE_JOB_LIST */
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 2, 0, &size);
    STARTUPINFOEXW start = {{.cb = sizeof start,
                             .dwFlags = STARTF_USESTDHANDLES,
                             .hStdInput = child->files[0],
                             .hStdOutput = child->files[1],
                             .hStdError = child->files[2]},
                            arena_alloc(a, size)};
    LPPROC_THREAD_ATTRIBUTE_LIST list = start.lpAttributeList;
    if (!InitializeProcThreadAttributeList(list, 2, 0, &size)) return fail_to_start(err);
    /* In a group of its own it does not hear Ctrl-C. Without the last, it would open a window. */
    DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT |
                  CREATE_NEW_PROCESS_GROUP | (GetConsoleCP() ? 0 : CREATE_NO_WINDOW);
    const char *folder = spec->folder ? str_replace(a, spec->folder, "/", "\\") : NULL;
    bool ok =
        (UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, child->files,
                                   sizeof child->files, NULL, NULL) &&
         UpdateProcThreadAttribute(list, 0, JOB_LIST, &child->job, sizeof child->job, NULL, NULL) &&
         CreateProcessW(wide_from_utf8(a, call.file), wide_from_utf8(a, call.args[0]), NULL, NULL,
                        TRUE, flags, environment_block(a, spec->env),
                        folder ? wide_from_utf8(a, folder) : NULL, &start.StartupInfo, out)) ||
        fail_to_start(err);
    DeleteProcThreadAttributeList(list);
    return ok;
}

/* The object then lasts for as long as the child does. */
static bool hand_over(const Child *child, HANDLE object) {
    return DuplicateHandle(GetCurrentProcess(), object, child->process, &(HANDLE){0}, 0, FALSE,
                           DUPLICATE_SAME_ACCESS);
}

static bool offer_stop_request(Arena *a, Child *child, bool may_finish) {
    child->stop_request =
        CreateEventA(NULL, TRUE, FALSE, stop_request_name(a, GetProcessId(child->process)));
    return child->stop_request && hand_over(child, child->stop_request) &&
           (!may_finish || hand_over(child, child->job));
}

bool child_start(Arena *a, const ChildSpec *spec, Child **out, Err *err) {
    Child *child = *out = NEW(a, Child);
    arena_defer(a, release, child);
    Invocation call;
    TRY(system_invocation(a, spec->folder, spec->argv, &call, err) &&
        open_file(a, NULL, &child->files[0], err) &&
        open_file(a, spec->output, &child->files[1], err) &&
        open_file(a, spec->errors, &child->files[2], err));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                                       JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION};
    child->job = CreateJobObjectW(NULL, NULL);
    if (!child->job || !SetInformationJobObject(child->job, JobObjectExtendedLimitInformation,
                                                &limits, sizeof limits))
        return fail_to_start(err);
    PROCESS_INFORMATION made;
    TRY(create(a, child, spec, call, &made, err));
    child->process = made.hProcess;
    child->is_running = true;
    bool is_tarn = str_eq_nocase(spec->argv.items[0], os_program(a));
    bool ok = ((!is_tarn || offer_stop_request(a, child, spec->may_finish)) &&
               ResumeThread(made.hThread) != (DWORD)-1) ||
              fail_to_start(err);
    CloseHandle(made.hThread);
    return ok;
}

bool child_has_ended(Child *child, int *status) {
    if (child->is_running && (WaitForSingleObject(child->process, 0) == WAIT_OBJECT_0 ||
                              (child->kill_at && os_seconds() > child->kill_at)))
        reap(child);
    *status = child->status;
    return !child->is_running;
}

void child_stop(Child *child, int64_t grace_ms) {
    if (!child->is_running || child->kill_at) return;
    bool was_asked = child->stop_request
                         ? SetEvent(child->stop_request)
                         : GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, GetProcessId(child->process));
    child->kill_at = os_seconds() + (was_asked ? (double)grace_ms / 1000 : 0);
}

bool child_clear_errors(Child *child, Err *err) {
    HANDLE file = ReOpenFile(child->files[2], GENERIC_WRITE, SHARE_ALL, 0);
    int result = result_of(file != INVALID_HANDLE_VALUE && SetEndOfFile(file));
    if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
    return !result || fail(err, ERR_IO, "could not empty a log: %s", uv_strerror(result));
}
