#include "os/fs.h"

#include "os/file_time.h"
#include "os/hash.h"
#include "os/request.h"
#include "os/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <uv.h>

struct File {
    int fd;
    const char *path;
};

static bool check(int result, const char *verb, const char *path, Err *err) {
    if (result >= 0) return true;
    ErrKind kind = result == UV_ENOENT || result == UV_ENOTDIR ? ERR_MISSING
                   : result == UV_EEXIST                       ? ERR_CONFLICT
                                                               : ERR_IO;
    return fail(err, kind, "could not %s \"%s\": %s", verb, path,
                result == UV_EBUSY ? "another program has it open" : uv_strerror(result));
}

static int64_t nanoseconds(uv_timespec_t time) {
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool has_link_mode(const uv_stat_t *s) { return (s->st_mode & S_IFMT) == S_IFLNK; }

static FileInfo info_from(const uv_stat_t *s) {
    return (FileInfo){.is_folder = S_ISDIR(s->st_mode),
                      .is_link = has_link_mode(s),
                      .is_regular = S_ISREG(s->st_mode),
                      .size = (int64_t)s->st_size,
                      .modified_ns = nanoseconds(s->st_mtim),
                      .born_ns = nanoseconds(s->st_birthtim),
                      .changed_ns = nanoseconds(s->st_ctim),
                      .device = s->st_dev,
                      .inode = s->st_ino};
}

bool fs_stat(const char *path, FileInfo *out, Err *err) {
    uv_fs_t request;
    TRY(check(CALL(uv_fs_lstat, system_path(path)), "read", path, err));
    bool is_link = has_link_mode(&request.statbuf);
    if (is_link) TRY(check(CALL(uv_fs_stat, system_path(path)), "read", path, err));
    *out = info_from(&request.statbuf);
    out->is_link = is_link;
    return true;
}

bool fs_list_names(Arena *a, const char *folder, StrList *names, Err *err) {
    uv_fs_t request;
    int result = uv_fs_scandir(NULL, &request, system_path(folder), 0, NULL);
    *names = (StrList){0};
    for (uv_dirent_t entry; result >= 0 && uv_fs_scandir_next(&request, &entry) == 0;)
        PUSH(a, names, str_copy(a, entry.name));
    return check(finish(result, &request), "list", folder, err);
}

bool fs_list(Arena *a, const char *folder, FileInfos *out, Err *err) {
    StrList names;
    TRY(fs_list_names(a, folder, &names, err));
    strs_sort(names);
    *out = (FileInfos){0};
    EACH (name, names) {
        FileInfo info;
        if (fs_stat(path_join(a, folder, *name), &info, err)) {
            info.name = *name;
            PUSH(a, out, info);
        } else if (err->kind != ERR_MISSING) {
            return false;
        }
    }
    return true;
}

bool fs_exists(const char *path) {
    uv_fs_t request;
    return CALL(uv_fs_stat, system_path(path)) == 0;
}

bool fs_is_folder(const char *path) {
    uv_fs_t request;
    return CALL(uv_fs_stat, system_path(path)) == 0 && S_ISDIR(request.statbuf.st_mode);
}

bool fs_real_path(Arena *a, const char *path, const char **out, Err *err) {
    uv_fs_t request;
    int result = uv_fs_realpath(NULL, &request, system_path(path), NULL);
    *out = result < 0 ? path : system_path_back(a, request.ptr);
    return check(finish(result, &request), "find", path, err);
}

/* `path` itself if it is no link. */
static const char *link_target(Arena *a, const char *path) {
    uv_fs_t request;
    if (uv_fs_readlink(NULL, &request, system_path(path), NULL) >= 0)
        path = path_join(a, path_folder(a, path), system_path_back(a, request.ptr));
    uv_fs_req_cleanup(&request);
    return path;
}

bool fs_output_path(Arena *a, const char *path, const char **out, Err *err) {
    /* /dev/stdout may lead to a file, which its other writers would lose. */
    bool is_device = str_starts(path, "/dev/") && !str_starts(path, "/dev/shm/");
    if (path_name_is_reserved(path_name(path)))
        return fail(err, ERR_USAGE, "cannot write \"%s\": Windows reserves that name", path);
    FileInfo info = {.is_regular = true};
    TRY(fs_stat(path, &info, err) || err->kind == ERR_MISSING); /* fails on a loop of links */
    if (!*path_name(path) || is_device || !info.is_regular)
        return fail(err, ERR_USAGE, "cannot write \"%s\", which is not a file", path);
    *out = path;
    for (const char *next; (next = link_target(a, *out)) != *out;) *out = next;
    const char *folder = path_folder(a, *out);
    if (*out == path || !fs_exists(folder)) return true;
    TRY(fs_real_path(a, folder, &folder, err));
    *out = path_join(a, folder, path_name(*out));
    return true;
}

bool fs_change_folder(const char *path, Err *err) {
    return check(uv_chdir(path), "enter folder", path, err);
}

bool fs_read_rest(Arena *a, File *file, Bytes *out, Err *err) {
    FileInfo info;
    Buf bytes = {.arena = a};
    TRY(file_stat(file, &info, err));
    for (size_t want = (size_t)info.size + 1, got;; want = MAX(bytes.len, 4096)) {
        TRY(file_read(file, -1, buf_reserve(&bytes, want), want, &got, err));
        bytes.len += got;
        if (got < want) break;
    }
    *out = buf_bytes(&bytes);
    return true;
}

bool fs_read(Arena *a, const char *path, Bytes *out, Err *err) {
    Arena *scratch = arena_new();
    File *file;
    bool ok = file_open(scratch, path, FILE_READ, &file, err) && fs_read_rest(a, file, out, err);
    arena_free(scratch);
    return ok;
}

bool fs_write(const char *path, Bytes body, Err *err) {
    Arena *a = arena_new();
    const char *folder = path_folder(a, path);
    const char *aside = str_fmt(a, "%s/.%s.tmp", folder, random_hex(a, 16));
    File *file;
    bool ok = fs_make_folders(folder, err) &&
              file_open(a, aside, fs_exists(path) ? FILE_NEW_PRIVATE : FILE_NEW, &file, err) &&
              file_write(file, body, err) && fs_replace(aside, path, err);
    if (!ok) system_unlink(aside);
    arena_free(a);
    return ok;
}

bool fs_make_folders(const char *path, Err *err) {
    uv_fs_t request;
    int result = CALL(uv_fs_mkdir, system_path(path), 0777);
    if (result == UV_ENOENT && strchr(path, '/') && path[path_root_length(path)]) {
        Arena *a = arena_new();
        bool ok = fs_make_folders(path_folder(a, path), err);
        arena_free(a);
        TRY(ok);
        result = CALL(uv_fs_mkdir, system_path(path), 0777);
    }
    if (result >= 0 || fs_is_folder(path)) return true;
    return fail(err, ERR_IO, "could not make folder \"%s\": %s", path, uv_strerror(result));
}

bool fs_rename(const char *from, const char *to, Err *err) {
    return check(system_rename(from, to), "write", to, err);
}

bool fs_set_modified(const char *path, int64_t millis, Err *err) {
    uv_fs_t request;
    double seconds = ((double)millis + 0.5) / 1000; /* which stays in that millisecond if cut */
    return check(CALL(uv_fs_utime, system_path(path), seconds, seconds), "write", path, err);
}

bool fs_replace(const char *from, const char *to, Err *err) {
    system_copy_permissions(to, from);
    return fs_rename(from, to, err);
}

bool fs_link(const char *from, const char *to, Err *err) {
    uv_fs_t request;
    return check(CALL(uv_fs_link, system_path(from), system_path(to)), "create", to, err);
}

bool fs_remove(const char *path, Err *err) {
    int result = system_unlink(path);
    if (result == UV_EISDIR) {
        Arena *a = arena_new();
        StrList names;
        bool ok = fs_list_names(a, path, &names, err);
        EACH (name, names) ok = ok && fs_remove(path_join(a, path, *name), err);
        arena_free(a);
        TRY(ok);
        result = system_remove_folder(path);
    }
    return result == UV_ENOENT || check(result, "remove", path, err);
}

bool fs_remove_empty_folder(const char *path) {
    uv_fs_t request;
    return CALL(uv_fs_rmdir, system_path(path)) == 0;
}

bool fs_sync(const char *path, Err *err) { return check(system_sync(path), "sync", path, err); }

static void close_file(void *file) {
    uv_fs_t request;
    CALL(uv_fs_close, ((File *)file)->fd);
}

static bool adopt(Arena *a, int fd, const char *verb, const char *path, File **out, Err *err) {
    TRY(check(fd, verb, path, err));
    *out = NEW(a, File);
    **out = (File){fd, str_copy(a, path)};
    arena_defer(a, close_file, *out);
    return true;
}

bool file_open(Arena *a, const char *path, FileMode mode, File **out, Err *err) {
    static const int flags[] = {[FILE_READ] = O_RDONLY,
                                [FILE_NEW] = O_WRONLY | O_CREAT | O_EXCL,
                                [FILE_NEW_PRIVATE] = O_WRONLY | O_CREAT | O_EXCL,
                                [FILE_APPEND] = O_WRONLY | O_CREAT | O_APPEND};
    int fd = system_open(path, flags[mode], mode == FILE_NEW_PRIVATE ? 0600 : 0666);
    return adopt(a, fd, mode == FILE_READ ? "read" : "write", path, out, err);
}

File *file_stdin(void) {
    static File file = {0, "standard input"};
    return &file;
}

File *file_stdout(void) {
    static File file = {1, "standard output"};
    return &file;
}

enum { LARGEST_TRANSFER = 1 << 30 };

bool file_read(File *f, int64_t offset, void *into, size_t size, size_t *got, Err *err) {
    for (*got = 0; *got < size;) {
        uv_fs_t request;
        uv_buf_t room =
            uv_buf_init((char *)into + *got, (unsigned)MIN(size - *got, LARGEST_TRANSFER));
        int n = CALL(uv_fs_read, f->fd, &room, 1, offset < 0 ? -1 : offset + (int64_t)*got);
        if (n == UV_EINTR) return fail(err, ERR_CANCELLED, "interrupted");
        TRY(check(n, "read", f->path, err));
        if (n == 0) break;
        *got += (size_t)n;
    }
    return true;
}

bool file_write(File *f, Bytes bytes, Err *err) {
    for (size_t done = 0; done < bytes.len;) {
        uv_fs_t request;
        uv_buf_t rest = uv_buf_init((char *)bytes.data + done,
                                    (unsigned)MIN(bytes.len - done, LARGEST_TRANSFER));
        int n = CALL(uv_fs_write, f->fd, &rest, 1, -1);
        TRY(check(n, "write", f->path, err));
        done += (size_t)n;
    }
    return true;
}

bool file_stat(File *f, FileInfo *out, Err *err) {
    uv_fs_t request;
    TRY(check(CALL(uv_fs_fstat, f->fd), "read", f->path, err));
    *out = info_from(&request.statbuf);
    return true;
}

void file_start_sync(File *f) { system_start_sync(f->fd); }

void file_reserve(File *f, int64_t offset, int64_t size) { system_reserve(f->fd, offset, size); }

void file_uncache(File *f, int64_t size) { system_uncache(f->fd, size); }

bool file_sync(File *f, Err *err) {
    uv_fs_t request;
    return check(CALL(uv_fs_fsync, f->fd), "sync", f->path, err);
}

static bool check_lock(int result, const char *path, Err *err) {
    return result == UV_EAGAIN ? fail(err, ERR_CONFLICT, "another process holds \"%s\"", path)
                               : check(result, "lock", path, err);
}

bool fs_lock(Arena *a, const char *path, bool exclusive, Err *err) {
    File *file;
    return fs_make_folders(path_folder(a, path), err) &&
           adopt(a, system_open(path, O_WRONLY | O_CREAT, 0666), "write", path, &file, err) &&
           check_lock(system_lock(file->fd, exclusive), path, err);
}

bool fs_lock_existing(Arena *a, const char *path, Err *err) {
    File *file;
    FileInfo held, named;
    /* NFS locks only what is open for writing, which a folder cannot be. */
    bool is_folder = fs_is_folder(path);
    TRY(adopt(a, system_open(path, is_folder ? O_RDONLY : O_WRONLY, 0), "lock", path, &file, err));
    int result = is_folder ? system_lock_folder(a, file->fd) : system_lock(file->fd, true);
    TRY(check_lock(result, path, err) && file_stat(file, &held, err) && fs_stat(path, &named, err));
    return held.inode == named.inode || check(UV_ENOENT, "lock", path, err);
}

bool fs_make_private_folder(const char *path, Err *err) {
    return check(system_make_private_folder(path), "make folder", path, err);
}
