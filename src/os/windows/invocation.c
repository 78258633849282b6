/* A program on Windows gets one line, which it splits by itself. Most follow the C library's rules.
 * A batch file is run by cmd.exe, which also expands variables and acts on & | < > in that line. */
#include "os/fs.h"
#include "os/os.h"
#include "os/system.h"
#include "os/windows/wide.h"

static bool is_batch_file(const char *path) { return str_among(path_extension(path), ".bat .cmd"); }

static bool is_runnable(const char *path) {
    return (is_batch_file(path) || str_among(path_extension(path), ".exe .com")) &&
           fs_exists(path) && !fs_is_folder(path);
}

/* Unlike cmd.exe, this looks for a bare name on PATH alone, and not in the working folder. */
const char *system_find_program(Arena *a, const char *folder, const char *name) {
    const char *path = strpbrk(name, "/\\") ? "." : os_env("PATH"), *known = os_env("PATHEXT");
    StrList places = str_split(a, str_replace(a, path ? path : "", "\"", ""), ';');
    StrList endings = str_split(a, str_fmt(a, ";%s", known ? known : ".com;.exe;.bat;.cmd"), ';');
    name = system_path_back(a, name);
    EACH (place, places) {
        if (!**place) continue;
        const char *stem = path_join(a, path_join(a, folder, system_path_back(a, *place)), name);
        EACH (ending, endings) {
            const char *found = str_fmt(a, "%s%s", stem, str_lower(a, *ending));
            if (is_runnable(found)) return found;
        }
    }
    return NULL;
}

/* Backslashes are doubled only before a quote. */
static void add_quoted(Buf *line, const char *argument) {
    buf_char(line, '"');
    for (size_t slashes = 0;; argument++) {
        if (!*argument || *argument == '"')
            for (size_t i = 0; i < slashes + (*argument == '"'); i++) buf_char(line, '\\');
        if (!*argument) break;
        slashes = *argument == '\\' ? slashes + 1 : 0;
        buf_char(line, *argument);
    }
    buf_char(line, '"');
}

static void add_arguments(Buf *line, StrList argv, const char *special) {
    for (size_t i = 0; i < argv.len; i++) {
        if (i) buf_char(line, ' ');
        if (!*argv.items[i] || strpbrk(argv.items[i], special))
            add_quoted(line, argv.items[i]);
        else
            buf_str(line, argv.items[i]);
    }
}

static const char *system_shell(Arena *a) {
    wchar_t folder[MAX_PATH] = L"";
    GetSystemDirectoryW(folder, COUNT(folder));
    return str_fmt(a, "%s\\cmd.exe", wide_to_utf8(a, folder));
}

/* cmd.exe takes away the outer quotes, and nothing else. */
#define SHELL_START "cmd.exe /d /v:off /s /c \""

/* Between quotes, cmd.exe leaves all but these alone. No escape for them survives every script. */
static bool write_batch_line(Buf *line, StrList argv, Err *err) {
    EACH (argument, argv) {
        if (!strpbrk(*argument, "\"%\r\n")) continue;
        err_set(err, ERR_INPUT,
                "cannot run batch file \"%s\" with a quote, a percent sign or a line break in its "
                "path or arguments",
                path_name(system_path_back(line->arena, argv.items[0])));
        err_hint(err, "Pass the value in an environment variable, or run the program itself.");
        return false;
    }
    buf_str(line, SHELL_START);
    add_arguments(line, argv, " \t\v\f&|<>^()[]{}=;,!'+`~@");
    buf_char(line, '"');
    return true;
}

bool system_invocation(Arena *a, const char *folder, StrList argv, Invocation *out, Err *err) {
    Buf line = {.arena = a};
    *out = (Invocation){system_shell(a), NEW_ARRAY(a, char *, 2)};
    if (argv.len == 3 && str_among(path_name(argv.items[0]), "cmd cmd.exe") &&
        str_eq_nocase(argv.items[1], "/c")) {
        out->args[0] = str_fmt(a, SHELL_START "%s\"", argv.items[2]);
        return true;
    }
    const char *found =
        system_find_program(a, path_absolute(a, folder ? folder : "."), argv.items[0]);
    if (!found)
        return fail(err, ERR_MISSING, "could not run \"%s\": %s", argv.items[0],
                    uv_strerror(UV_ENOENT));
    argv.items = arena_copy(a, argv.items, argv.len * sizeof *argv.items);
    argv.items[0] = str_replace(a, found, "/", "\\");
    if (is_batch_file(found)) {
        TRY(write_batch_line(&line, argv, err));
    } else {
        out->file = argv.items[0];
        add_arguments(&line, argv, " \t\n\v\"");
    }
    out->args[0] = (char *)buf_text(&line);
    return true;
}
