/* system.h: between the files of os/ and those of posix/ or windows/, of which the build takes one.
 * Nothing outside os/ includes it. An int result is 0 or more, or else one of libuv's errors. */
#pragma once

#include "base/str.h"

enum { SYSTEM_PATH_BYTES = 4096 };

/* For os.c. */
void system_init(void);
void system_unset(const char *variable);
/* Whether the first `len` bytes of two names of variables are the same to this system. */
bool system_same_name(const char *x, const char *y, size_t len);
/* In os.c, for a signal's handler. */
void cancel_request(int signal_number);

/* For fs.c. The path as libuv must be given it; it lasts for this thread's next call too. */
const char *system_path(const char *path);
/* A path that the system has given, as tarn spells it. */
const char *system_path_back(Arena *a, const char *path);
int system_open(const char *path, int flags, int mode);
int system_rename(const char *from, const char *to);
/* UV_EISDIR for a folder. */
int system_unlink(const char *path);
int system_remove_folder(const char *path);
int system_make_private_folder(const char *path);
/* As far as it can, and if `from` is there. */
void system_copy_permissions(const char *from, const char *to);
int system_sync(const char *path);
void system_start_sync(int fd);
void system_reserve(int fd, int64_t offset, int64_t size);
void system_uncache(int fd, int64_t size);
/* Neither waits: UV_EAGAIN if another holder is in the way. The first lasts until the file is
 * closed, and keeps nobody from reading it. The second is exclusive, and lasts as long as `a`. */
int system_lock(int fd, bool exclusive);
int system_lock_folder(Arena *a, int fd);

/* For process.c and program.c. The program that `name` means in `folder`: one on PATH or, if it
 * has a slash, a path. NULL if there is none that can be run. */
const char *system_find_program(Arena *a, const char *folder, const char *name);
/* What uv_spawn takes, with UV_PROCESS_WINDOWS_VERBATIM_ARGUMENTS, to run `argv` unchanged. */
typedef struct {
    const char *file;
    char **args;
} Invocation;
MUST_USE bool system_invocation(Arena *a, const char *folder, StrList argv, Invocation *out,
                                Err *err);
