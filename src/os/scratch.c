/* The scratch folders of fs.h. A process holds a lock on its root for as long as it lives, so a
 * root that can be locked is one whose process was killed. */
#include "os/fs.h"

#include "os/hash.h"
#include "os/system.h"

#include <uv.h>

#define ROOT_PREFIX "tarn-process-"

static const char *process_root;

static void remove_quietly(void *path) {
    Err ignored;
    if (!fs_remove(path, &ignored)) return; /* the next command removes what is left */
}

static bool make_parent(Arena *a, const char **parent, Err *err) {
    char system[SYSTEM_PATH_BYTES];
    size_t size = sizeof system;
    if (!*parent && uv_os_tmpdir(system, &size) < 0)
        return fail(err, ERR_IO, "could not find the temporary folder");
    if (!*parent) *parent = system_path_back(a, system);
    return fs_make_folders(*parent, err);
}

static bool make_folder(Arena *a, const char *parent, const char *prefix, const char **out,
                        Err *err) {
    char *path = str_fmt(a, "%s/%s%s", parent, prefix, random_hex(a, 12));
    TRY(fs_make_private_folder(path, err));
    arena_defer(a, remove_quietly, path);
    *out = path;
    return true;
}

bool fs_scratch_folder(Arena *a, const char *parent, const char **out, Err *err) {
    if (!parent) parent = process_root;
    return make_parent(a, &parent, err) && make_folder(a, parent, "tarn-", out, err);
}

static void remove_abandoned_roots(const char *parent) {
    Arena *a = arena_new();
    StrList names = {0};
    Err ignored;
    if (fs_list_names(a, parent, &names, &ignored))
        EACH (name, names) {
            if (!str_starts(*name, ROOT_PREFIX)) continue;
            Arena *lock = arena_new();
            const char *path = path_join(lock, parent, *name);
            FileInfo info;
            if (fs_stat(path, &info, &ignored) && info.is_folder && !info.is_link &&
                fs_lock_existing(lock, path, &ignored))
                remove_quietly((void *)path);
            arena_free(lock);
        }
    arena_free(a);
}

static void forget_root(void *unused) {
    (void)unused;
    process_root = NULL;
}

bool fs_scratch_root(Arena *a, const char *parent, const char **out, Err *err) {
    TRY(make_parent(a, &parent, err));
    remove_abandoned_roots(parent);
    /* Another process may take it for abandoned before it is locked. Where the file system has no
     * locks, none can do that. */
    do TRY(make_folder(a, parent, ROOT_PREFIX, out, err));
    while (!fs_lock_existing(a, *out, err) && err->kind != ERR_IO);
    if (process_root) return true;
    process_root = *out;
    arena_defer(a, forget_root, NULL);
    return true;
}
