#include "os/windows/wide.h"

#include "os/path.h"
#include "os/system.h"

wchar_t *wide_from_utf8(Arena *a, const char *text) {
    int room = (int)strlen(text) + 1;
    wchar_t *wide = NEW_ARRAY(a, wchar_t, room);
    MultiByteToWideChar(CP_UTF8, 0, text, room, wide, room);
    return wide;
}

char *wide_to_utf8(Arena *a, const wchar_t *text) {
    size_t room = 3 * wcslen(text) + 1;
    char *utf8 = arena_alloc(a, room);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, utf8, (int)room, NULL, NULL);
    return utf8;
}

wchar_t *wide_path(Arena *a, const char *path) { return wide_from_utf8(a, system_path(path)); }

const char *system_path(const char *path) {
    static _Thread_local char results[2][3 * SYSTEM_PATH_BYTES];
    static _Thread_local unsigned turn;
    Arena *a = arena_new();
    const char *exact = path_for_system(a, path);
    if (exact != path && strlen(exact) < sizeof *results)
        path = memcpy(results[turn++ % 2], exact, strlen(exact) + 1);
    arena_free(a);
    return path;
}

const char *system_path_back(Arena *a, const char *path) { return path_with_slashes(a, path); }
