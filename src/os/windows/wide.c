#include "os/windows/wide.h"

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

/* The manifest lifts the limit on a path's length only where an administrator has allowed it.
 * A full path that starts with \\?\ has no limit anywhere. */
const char *system_path(const char *path) {
    enum { LONGEST_PLAIN = MAX_PATH - 13 }; /* for a folder, which must have room for a file */
    static _Thread_local char results[2][3 * SYSTEM_PATH_BYTES];
    static _Thread_local unsigned turn;
    wchar_t given[SYSTEM_PATH_BYTES], full[SYSTEM_PATH_BYTES];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, COUNT(given)))
        return path;
    DWORD len = GetFullPathNameW(given, COUNT(full), full, NULL);
    if (len <= LONGEST_PLAIN || len >= COUNT(full) || wcsncmp(full, L"\\\\?\\", 4) == 0)
        return path;
    bool is_share = full[0] == '\\';
    char *result = results[turn++ % 2];
    int start = sprintf(result, is_share ? "\\\\?\\UNC" : "\\\\?\\");
    return WideCharToMultiByte(CP_UTF8, 0, full + is_share, -1, result + start,
                               (int)sizeof *results - start, NULL, NULL)
               ? result
               : path;
}

const char *system_path_back(Arena *a, const char *path) { return str_replace(a, path, "\\", "/"); }
