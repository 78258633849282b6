#include "base/embed.h"
#include "cli/command.h"
#include "cli/term.h"
#include "os/fs.h"

/* The files of examples/, as EXAMPLE/PATH. */
extern const Embedded EXAMPLE_FILES[];

static bool unknown_example(Arena *a, const char *name, Err *err) {
    StrList names = {0};
    for (const Embedded *file = EXAMPLE_FILES; file->path; file++) {
        const char *example = str_slice(a, file->path, strcspn(file->path, "/"));
        if (!strs_has(names, example)) PUSH(a, &names, example);
    }
    err_set(err, ERR_USAGE, "there is no example \"%s\"", name);
    err_hint(err, "The examples are %s.", strs_join(a, names, ", "));
    return false;
}

static bool init(Args *args, Err *err) {
    Arena *a = args->arena;
    const char *example = args_text(args, "example");
    const char *folder =
        args->operands.len ? path_with_slashes(args->arena, args->operands.items[0]) : ".";
    const char *prefix = str_fmt(a, "%s/", example ? example : "starter");
    LIST(Embedded) files = {0};
    for (const Embedded *file = EXAMPLE_FILES; file->path; file++) {
        if (!str_starts(file->path, prefix)) continue;
        const char *path = path_join(a, folder, file->path + strlen(prefix));
        if (!fs_exists(path)) {
            PUSH(a, &files, (Embedded){path, file->start, file->end});
        } else if (!str_eq(path_name(path), "README.md")) {
            err_set(err, ERR_USAGE, "file \"%s\" exists already", path);
            err_hint(err, "Name a new folder, as in \"tarn init my_project\".");
            return false;
        }
    }
    if (!files.len) return unknown_example(a, example, err);
    EACH (file, files) TRY(fs_write(file->path, embedded_bytes(file), err));
    const char *ignore = path_join(a, folder, ".gitignore");
    TRY(fs_exists(ignore) ||
        fs_write(ignore, bytes_of("/lake/\n/artifacts/\n/logs/\n/.tarn/\n"), err));
    term_status(STYLE_GOOD, "Created", "%s in %s",
                example ? str_fmt(a, "the %s example", example) : "a project",
                str_eq(folder, ".") ? "this folder" : folder);
    term_status(STYLE_DIM, "Next", "%sREADME.md says what to run",
                str_eq(folder, ".") ? "" : str_fmt(a, "cd %s; ", folder));
    return true;
}

static const Option OPTIONS[] = {{"example", "NAME", "start from an example, such as taxi"}, {0}};

const Command CMD_INIT = {
    "init",  "[DIR]", 0, 1, GROUP_BUILD, "make a new project", "tarn init trips --example taxi",
    OPTIONS, init};
