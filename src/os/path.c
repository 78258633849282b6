#include "os/path.h"

#include "base/letter_case.h"

#include <ctype.h>
#include <strings.h>

const char *path_join(Arena *a, const char *folder, const char *name) {
    if (path_root_length(name) || path_is_url(name) || !*folder) return str_copy(a, name);
    if (!*name) return str_copy(a, folder);
    return str_fmt(a, "%s%s%s", folder, str_ends(folder, "/") ? "" : "/", name);
}

const char *path_folder(Arena *a, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? str_slice(a, path, MAX((size_t)(slash - path), path_root_length(path))) : ".";
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path) {
    const char *name = path_name(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

const char *path_stem(Arena *a, const char *path) {
    const char *name = path_name(path);
    return str_slice(a, name, (size_t)(path_extension(name) - name));
}

const char *path_absolute(Arena *a, const char *path) {
    if (path_is_url(path)) return str_copy(a, path);
    path = path_rooted(a, path_with_slashes(a, path));
    size_t root = path_root_length(path);
    if (!root) return str_copy(a, path);
    StrList parts = str_split(a, path + root, '/'), kept = {0};
    EACH (part, parts)
        if (**part && !str_eq(*part, ".")) PUSH(a, &kept, *part);
    return str_fmt(a, "%.*s%s%s", (int)root, path, path[root - 1] == '/' ? "" : "/",
                   strs_join(a, kept, "/"));
}

const char *path_relative(const char *folder, const char *path) {
    size_t len = strlen(folder) - str_ends(folder, "/");
    bool in_any_case = PATHS_IGNORE_CASE && path_root_length(folder); /* and so is no store's key */
    bool starts = (in_any_case ? strncasecmp : strncmp)(path, folder, len) == 0;
    return starts && path[len] == '/' && *folder ? path + len + 1 : path;
}

bool path_leads_outside(Arena *a, const char *path) {
    path = path_with_slashes(a, path);
    return path_root_length(path) || str_starts(path, "../") || strstr(path, "/../") ||
           str_eq(path_name(path), "..");
}

const char *path_key(Arena *a, const char *path) {
    return PATHS_IGNORE_CASE && !path_is_url(path) ? lower_case(a, path) : path;
}

/* One letter is a drive, and no scheme. */
bool path_is_url(const char *path) {
    const char *at = path;
    while (isalnum((unsigned char)*at)) at++;
    return at > path + 1 && str_starts(at, "://");
}
