/* fs.h: local files. A file or folder that is absent is ERR_MISSING, and one that
 * is in the way is ERR_CONFLICT. Any thread may call these. */
#pragma once

#include "os/path.h"

typedef struct {
    const char *name; /* set by fs_list */
    bool is_folder, is_link, is_regular;
    int64_t size, modified_ns, changed_ns, born_ns;
    uint64_t device, inode;
} FileInfo;
typedef LIST(FileInfo) FileInfos;

/* Follows links, as does fs_list, which sorts by name and passes over broken links. */
MUST_USE bool fs_stat(const char *path, FileInfo *out, Err *err);
MUST_USE bool fs_list(Arena *a, const char *folder, FileInfos *out, Err *err);
/* Only the names, in no order. */
MUST_USE bool fs_list_names(Arena *a, const char *folder, StrList *names, Err *err);
bool fs_exists(const char *path);
bool fs_is_folder(const char *path);
MUST_USE bool fs_real_path(Arena *a, const char *path, const char **out, Err *err);
/* Where to write a file that the user has named: at the end of any links, and perhaps new.
 * ERR_USAGE for a folder, a pipe or a device, which a file must not replace. */
MUST_USE bool fs_output_path(Arena *a, const char *path, const char **out, Err *err);
MUST_USE bool fs_change_folder(const char *path, Err *err);

/* `out->data` ends in a zero byte that `len` does not count. */
MUST_USE bool fs_read(Arena *a, const char *path, Bytes *out, Err *err);
/* Makes the folders above, and replaces the file whole or not at all. Does not sync. */
MUST_USE bool fs_write(const char *path, Bytes body, Err *err);
MUST_USE bool fs_make_folders(const char *path, Err *err);
MUST_USE bool fs_make_private_folder(const char *path, Err *err); /* which must be new */
/* A new private folder in `parent`, removed with its contents along with `a`. With NULL, it is in
 * the process's scratch root, or in the system's temporary folder if there is none. */
MUST_USE bool fs_scratch_folder(Arena *a, const char *parent, const char **out, Err *err);
/* The same, for all of a command's scratch files; call it before starting threads. It first removes
 * the roots that killed processes have left in `parent` (NULL: the system's temporary folder). */
MUST_USE bool fs_scratch_root(Arena *a, const char *parent, const char **out, Err *err);
MUST_USE bool fs_rename(const char *from, const char *to, Err *err);
/* A rename that keeps the permissions of the file that it replaces, and if it may, the owner. */
MUST_USE bool fs_replace(const char *from, const char *to, Err *err);
/* Gives the file a second name, atomically, unless that name is taken. */
MUST_USE bool fs_link(const char *from, const char *to, Err *err);
/* Removes a file, a link or a whole folder, never following a link. Absent is fine. */
MUST_USE bool fs_remove(const char *path, Err *err);
/* False if it holds anything. */
bool fs_remove_empty_folder(const char *path);
/* Makes a file's bytes, or a folder's names, durable. */
MUST_USE bool fs_sync(const char *path, Err *err);

typedef struct File File;
typedef enum {
    FILE_READ,
    FILE_NEW /* must be new */,
    FILE_NEW_PRIVATE /* and only for its owner: for what is to replace a file */,
    FILE_APPEND /* made if absent */
} FileMode;
/* Closed with `a`. */
MUST_USE bool file_open(Arena *a, const char *path, FileMode mode, File **out, Err *err);
File *file_stdin(void);
File *file_stdout(void);
/* Reads until `size` bytes or the end of the file; at offset -1, from where the last read ended.
 * Threads may read one File at different offsets. */
MUST_USE bool file_read(File *f, int64_t offset, void *into, size_t size, size_t *got, Err *err);
/* All that is left, as fs_read gives it. */
MUST_USE bool fs_read_rest(Arena *a, File *f, Bytes *out, Err *err);
MUST_USE bool file_write(File *f, Bytes bytes, Err *err);
MUST_USE bool file_stat(File *f, FileInfo *out, Err *err);
/* Starts writing to disk without waiting, so that a later sync has less to do. */
void file_start_sync(File *f);
/* Advice that these bytes are about to be written. Finding room for them at once is cheaper than
 * block by block. The file's size does not change. */
void file_reserve(File *f, int64_t offset, int64_t size);
/* Advice that the first `size` bytes need not stay in memory once they are on disk. */
void file_uncache(File *f, int64_t size);
MUST_USE bool file_sync(File *f, Err *err);

/* Holds an advisory lock on `path` until `a` is freed or the process ends.
 * ERR_CONFLICT if another holder excludes this one. */
MUST_USE bool fs_lock(Arena *a, const char *path, bool exclusive, Err *err);
/* The same, exclusively, for a file or folder that is there: ERR_MISSING if it has been removed. */
MUST_USE bool fs_lock_existing(Arena *a, const char *path, Err *err);
