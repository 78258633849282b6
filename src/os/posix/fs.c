#include "os/request.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static int result_of(int returned) { return returned < 0 ? -errno : returned; }

const char *system_path(const char *path) { return path; }

const char *system_path_back(Arena *a, const char *path) { return str_copy(a, path); }

int system_open(const char *path, int flags, int mode) {
    uv_fs_t request;
    return CALL(uv_fs_open, path, flags, mode);
}

int system_rename(const char *from, const char *to) { return result_of(rename(from, to)); }

int system_unlink(const char *path) { return result_of(unlink(path)); }

int system_remove_folder(const char *path) { return result_of(rmdir(path)); }

int system_make_private_folder(const char *path) { return result_of(mkdir(path, 0700)); }

void system_copy_permissions(const char *from, const char *to) {
    struct stat old;
    if (stat(from, &old) != 0) return;
    bool same_group =
        chown(to, old.st_uid, old.st_gid) == 0 || chown(to, (uid_t)-1, old.st_gid) == 0;
    /* It fails only on a file system that has no permissions. */
    chmod(to, old.st_mode & (same_group ? 0777 : 0707));
}

int system_sync(const char *path) {
    uv_fs_t request;
    int fd = system_open(path, O_RDONLY, 0);
    if (fd < 0) return fd;
    int result = CALL(uv_fs_fsync, fd);
    close(fd);
    return result;
}

void system_start_sync(int fd) { sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE); }

void system_reserve(int fd, int64_t offset, int64_t size) {
    fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, size);
}

void system_uncache(int fd, int64_t size) { posix_fadvise(fd, 0, size, POSIX_FADV_DONTNEED); }

int system_lock(int fd, bool exclusive) {
    return result_of(flock(fd, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB));
}

int system_lock_folder(Arena *a, int fd) {
    (void)a;
    return system_lock(fd, true);
}
