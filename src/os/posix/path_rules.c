#include "os/path.h"

#include <limits.h>
#include <uv.h>

const bool PATHS_IGNORE_CASE = false;

size_t path_root_length(const char *path) { return *path == '/'; }

const char *path_with_slashes(Arena *a, const char *path) {
    (void)a;
    return path;
}

const char *path_rooted(Arena *a, const char *path) {
    char here[PATH_MAX];
    size_t size = sizeof here;
    return *path == '/' || uv_cwd(here, &size) ? path : path_join(a, here, path);
}

bool path_name_is_reserved(const char *name) {
    (void)name;
    return false;
}

const char *path_for_system(Arena *a, const char *path) {
    (void)a;
    return path;
}

const char *path_stored_name(Arena *a, const char *path) {
    (void)a;
    return path_name(path);
}
