#include "os/fs.h"
#include "os/os.h"
#include "os/system.h"

#include <unistd.h>

const char *system_find_program(Arena *a, const char *folder, const char *name) {
    const char *path = strchr(name, '/') ? "." : os_env("PATH");
    StrList places = str_split(a, path ? path : "/usr/bin:/bin", ':');
    EACH (place, places) {
        const char *found = path_join(a, path_join(a, folder, *place), name);
        if (access(found, X_OK) == 0 && !fs_is_folder(found)) return found;
    }
    return NULL;
}

bool system_invocation(Arena *a, const char *folder, StrList argv, Invocation *out, Err *err) {
    (void)folder, (void)err;
    *out = (Invocation){argv.items[0], NEW_ARRAY(a, char *, argv.len + 1)};
    memcpy(out->args, argv.items, argv.len * sizeof *out->args);
    return true;
}
