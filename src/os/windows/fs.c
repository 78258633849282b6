/* Windows refuses to open, replace or remove a file that another program holds without sharing it.
 * Virus scanners and indexers do that for a moment to every new file, so such a call is repeated
 * for a short while before it fails with UV_EBUSY. */
#include "os/os.h"
#include "os/request.h"
#include "os/system.h"
#include "os/windows/wide.h"

#include <inttypes.h>
#include <io.h>
#include <sddl.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* Pauses of 1, 2, 4 ... 512 ms: a second in all. `*pause` starts at 0. */
static bool wait_to_retry(int *pause) {
    *pause = *pause ? 2 * *pause : 1;
    if (*pause > 512) return false;
    os_sleep(*pause);
    return true;
}

/* "Access denied" is also the answer for a file that is being removed or replaced just now. */
static bool may_pass(int result) { return result == UV_EBUSY || result == UV_EPERM; }

static HANDLE open_existing(const wchar_t *path, DWORD access, DWORD sharing, DWORD flags) {
    return CreateFileW(path, access, sharing, NULL, OPEN_EXISTING,
                       FILE_FLAG_BACKUP_SEMANTICS | flags, NULL);
}

static int stat_mode(const char *path) {
    uv_fs_t request;
    return CALL(uv_fs_lstat, system_path(path)) < 0 ? 0 : (int)request.statbuf.st_mode & S_IFMT;
}

int system_open(const char *path, int flags, int mode) {
    uv_fs_t request;
    int result, pause = 0;
    do result = CALL(uv_fs_open, system_path(path), flags, mode);
    while (may_pass(result) && wait_to_retry(&pause));
    return result;
}

/* NTFS replaces a file in one step, and with these flags even one that is being read. */
static bool rename_as_posix_does(Arena *a, const wchar_t *from, const wchar_t *to) {
    enum { RENAME_INFO_EX = 22, REPLACE = 1, POSIX_SEMANTICS = 2, IGNORE_READ_ONLY = 0x40 };
    DWORD room = GetFullPathNameW(to, 0, NULL, NULL);
    DWORD size = sizeof(FILE_RENAME_INFO) + room * sizeof *to;
    FILE_RENAME_INFO *info = arena_alloc(a, size);
    memcpy(info, &(DWORD){REPLACE | POSIX_SEMANTICS | IGNORE_READ_ONLY}, sizeof(DWORD));
    info->FileNameLength = GetFullPathNameW(to, room, info->FileName, NULL) * sizeof *to;
    HANDLE file = open_existing(from, DELETE, SHARE_ALL, FILE_FLAG_OPEN_REPARSE_POINT);
    if (file == INVALID_HANDLE_VALUE) return false;
    bool ok =
        SetFileInformationByHandle(file, (FILE_INFO_BY_HANDLE_CLASS)RENAME_INFO_EX, info, size);
    CloseHandle(file);
    return ok;
}

static bool is_held(const wchar_t *path) {
    HANDLE file = open_existing(path, DELETE, 0, 0);
    if (file == INVALID_HANDLE_VALUE) return GetLastError() == ERROR_SHARING_VIOLATION;
    CloseHandle(file);
    return false;
}

int system_rename(const char *from, const char *to) {
    Arena *a = arena_new();
    const wchar_t *old = wide_path(a, from), *new = wide_path(a, to);
    int result, pause = 0;
    /* Other file systems, and most shares, have only the second way. */
    do
        result = result_of(rename_as_posix_does(a, old, new) ||
                           MoveFileExW(old, new, MOVEFILE_REPLACE_EXISTING));
    while (may_pass(result) && wait_to_retry(&pause));
    if (result == UV_EPERM && is_held(new)) result = UV_EBUSY;
    arena_free(a);
    return result;
}

int system_unlink(const char *path) {
    uv_fs_t request;
    int result, pause = 0;
    do {
        result = CALL(uv_fs_unlink, system_path(path));
        if (may_pass(result) && stat_mode(path) == S_IFDIR) return UV_EISDIR;
    } while (may_pass(result) && wait_to_retry(&pause));
    return result;
}

int system_remove_folder(const char *path) {
    uv_fs_t request;
    int result, pause = 0;
    /* Off NTFS, a removed file keeps its name until its last reader has closed it. */
    do result = CALL(uv_fs_rmdir, system_path(path));
    while ((may_pass(result) || result == UV_ENOTEMPTY) && wait_to_retry(&pause));
    return result;
}

/* For this user, the system and administrators, as a user's own profile is. Free it by LocalFree.
 */
static void *private_permissions(Arena *a) {
    HANDLE token;
    DWORD size = sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE;
    TOKEN_USER *user = arena_alloc(a, size);
    char *id;
    void *permissions = NULL;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) return NULL;
    if (GetTokenInformation(token, TokenUser, user, size, &size) &&
        ConvertSidToStringSidA(user->User.Sid, &id)) {
        ConvertStringSecurityDescriptorToSecurityDescriptorA(
            str_fmt(a, "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)", id), SDDL_REVISION_1,
            &permissions, NULL);
        LocalFree(id);
    }
    CloseHandle(token);
    return permissions;
}

int system_make_private_folder(const char *path) {
    Arena *a = arena_new();
    SECURITY_ATTRIBUTES security = {sizeof security, private_permissions(a)};
    int result = security.lpSecurityDescriptor
                     ? result_of(CreateDirectoryW(wide_path(a, path), &security))
                     : UV_EPERM;
    LocalFree(security.lpSecurityDescriptor);
    arena_free(a);
    return result;
}

void system_copy_permissions(const char *from, const char *to) {
    Arena *a = arena_new();
    const wchar_t *old = wide_path(a, from);
    DWORD size = 0;
    GetFileSecurityW(old, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    void *permissions = arena_alloc(a, size);
    if (size && GetFileSecurityW(old, DACL_SECURITY_INFORMATION, permissions, size, &size))
        SetFileSecurityW(wide_path(a, to), DACL_SECURITY_INFORMATION, permissions);
    arena_free(a);
}

static int flush(const wchar_t *path) {
    HANDLE file = open_existing(path, FILE_APPEND_DATA | SYNCHRONIZE, SHARE_ALL, 0);
    if (file == INVALID_HANDLE_VALUE) return result_of(false);
    int result = result_of(FlushFileBuffers(file));
    CloseHandle(file);
    return result;
}

/* Whether a folder's flush was only refused: by a share, whose server commits names by itself, or
 * for a folder above the lake, in which this user may not write and so has made no name. */
static bool is_refusal(int result) {
    return result == UV_EPERM || result == UV_EISDIR /* "invalid function" */ ||
           result == UV_EINVAL || result == UV_ENOTSUP;
}

int system_sync(const char *path) {
    Arena *a = arena_new();
    int result, pause = 0;
    do {
        result = flush(wide_path(a, path));
        if (is_refusal(result) && stat_mode(path) != S_IFREG) result = 0;
    } while (may_pass(result) && wait_to_retry(&pause));
    arena_free(a);
    return result;
}

void system_start_sync(int fd) { (void)fd; /* Windows starts within a second by itself */ }

void system_reserve(int fd, int64_t offset, int64_t size) { (void)fd, (void)offset, (void)size; }

void system_uncache(int fd, int64_t size) { (void)fd, (void)size; }

int system_lock(int fd, bool exclusive) {
    /* Nobody may read a locked byte, so it is one far past the end of any file. */
    OVERLAPPED place = {.OffsetHigh = 1U << 30};
    DWORD how = LOCKFILE_FAIL_IMMEDIATELY | (exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0);
    if (LockFileEx((HANDLE)_get_osfhandle(fd), how, 0, 1, 0, &place)) return 0;
    return GetLastError() == ERROR_LOCK_VIOLATION ? UV_EAGAIN : result_of(false);
}

static void close_handle(void *handle) { CloseHandle(handle); }

/* A folder has no bytes to lock. Its lock is an object named after it, which exists on this
 * machine for as long as its maker holds it. */
int system_lock_folder(Arena *a, int fd) {
    uv_fs_t request;
    int result = CALL(uv_fs_fstat, fd);
    if (result < 0) return result;
    const char *name = str_fmt(a, "Global\\tarn-folder-%" PRIx64 "-%" PRIx64,
                               request.statbuf.st_dev, request.statbuf.st_ino);
    HANDLE object = CreateEventA(NULL, TRUE, FALSE, name);
    DWORD error = GetLastError();
    if (!object) return error == ERROR_ACCESS_DENIED ? UV_EAGAIN : result_of(false);
    if (error == ERROR_ALREADY_EXISTS) {
        CloseHandle(object);
        return UV_EAGAIN;
    }
    arena_defer(a, close_handle, object);
    return 0;
}
