#include "os/path.h"

#include "os/request.h"
#include "os/system.h"
#include "os/windows/wide.h"

#include <ctype.h>

/* MAX_PATH, less the room that Windows keeps in a folder's path for a short name. */
enum { LONGEST_PLAIN_PATH = 247 };

const bool PATHS_IGNORE_CASE = true;

static bool has_drive(const char *path) {
    return isascii(*path) && isalpha(*path) && path[1] == ':';
}

static bool is_slash(char c) { return c == '/' || c == '\\'; }

static const char *after_part(const char *at) {
    at += strcspn(at, "/\\");
    return at + (*at != 0);
}

size_t path_root_length(const char *path) {
    if (has_drive(path)) return is_slash(path[2]) ? 3 : 0;
    if (!is_slash(path[0])) return 0;
    if (!is_slash(path[1]) || !path[2] || is_slash(path[2])) return 1;
    return (size_t)(after_part(after_part(path + 2)) - path);
}

/* Each drive has one of its own. "." is the present drive. */
static const char *working_folder(Arena *a, const char *drive) {
    wchar_t whole[SYSTEM_PATH_BYTES];
    DWORD len = GetFullPathNameW(wide_from_utf8(a, drive), COUNT(whole), whole, NULL);
    return len && len < COUNT(whole) ? path_with_slashes(a, wide_to_utf8(a, whole)) : drive;
}

const char *path_with_slashes(Arena *a, const char *path) {
    if (path_is_url(path)) return path;
    char *plain = str_replace(a, path, "\\", "/");
    if (str_starts(plain, "//?/UNC/")) return str_fmt(a, "//%s", plain + strlen("//?/UNC/"));
    if (str_starts(plain, "//?/") && has_drive(plain + strlen("//?/"))) plain += strlen("//?/");
    if (!has_drive(plain)) return plain;
    *plain = (char)toupper(*plain);
    if (path_root_length(plain)) return plain;
    return path_join(a, working_folder(a, str_slice(a, plain, 2)), plain + 2);
}

const char *path_rooted(Arena *a, const char *path) {
    size_t root = path_root_length(path);
    if (root > 1) return path;
    const char *here = working_folder(a, ".");
    return path_join(a, root ? str_slice(a, here, path_root_length(here)) : here, path + root);
}

bool path_name_is_reserved(const char *name) {
    if (str_eq(name, ".") || str_eq(name, "..")) return false;
    if (str_ends(name, ".") || str_ends(name, " ")) return true;
    char stem[sizeof "conout$"] = "";
    size_t len = strcspn(name, ".");
    while (len && name[len - 1] == ' ') len--;
    if (len >= sizeof stem) return false;
    memcpy(stem, name, len);
    if (str_among(stem, "con prn aux nul conin$ conout$")) return true;
    bool is_numbered = len > 3 && str_among(stem + 3, "1 2 3 4 5 6 7 8 9 ¹ ² ³");
    stem[3] = 0;
    return is_numbered && str_among(stem, "com lpt");
}

/* The manifest lifts the limit on a path's length only where an administrator has allowed it. The
 * \\?\ form has no limit anywhere, and is taken as it is, so it cannot have "/", "." or "..". */
const char *path_for_system(Arena *a, const char *path) {
    if (path_is_url(path) || !*path) return path;
    const char *whole = path_absolute(a, path);
    size_t root = path_root_length(whole);
    if (root < 2 || str_starts(whole, "//./") || str_starts(whole, "//?/")) return path;
    StrList parts = str_split(a, whole + root, '/'), kept = {0};
    bool is_reserved = false, is_long = strlen(whole) > LONGEST_PLAIN_PATH;
    EACH (part, parts) {
        is_reserved |= path_name_is_reserved(*part);
        if (str_eq(*part, ".."))
            kept.len -= kept.len > 0;
        else
            PUSH(a, &kept, *part);
    }
    if (!is_long && !is_reserved) return path;
    const char *start = str_slice(a, whole, root);
    if (!has_drive(start)) start = str_fmt(a, "UNC%s", start + 1);
    const char *exact =
        str_replace(a, str_fmt(a, "//?/%s%s", start, strs_join(a, kept, "/")), "/", "\\");
    uv_fs_t request;
    return is_long || CALL(uv_fs_access, exact, 0) == 0 ? exact : path;
}

const char *path_stored_name(Arena *a, const char *path) {
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(wide_path(a, path), &found);
    if (search == INVALID_HANDLE_VALUE) return path_name(path);
    FindClose(search);
    return wide_to_utf8(a, found.cFileName);
}
