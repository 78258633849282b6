#include "os/program.h"

#include "os/child.h"
#include "os/fs.h"
#include "os/os.h"
#include "os/secret.h"
#include "os/system.h"

#include <assert.h>

enum { MOST_SAID_BYTES = 1 << 20, DETAIL_LINES = 10, GRACE_MS = 5000, KILLED_BY = 128 };

static bool find_program(Arena *a, const char *folder, const char **name, Err *err) {
    const char *found = system_find_program(a, folder, *name);
    if (found) {
        *name = found;
        return true;
    }
    bool is_here = fs_exists(path_join(a, folder, *name));
    err_set(err, ERR_INPUT, "cannot run \"%s\", which is not %s", *name,
            !strchr(*name, '/') ? "a program on PATH"
            : is_here           ? "executable"
                                : "there");
    if (is_here)
        err_hint(err, "Put its interpreter first, or make it executable and write it as ./NAME.");
    else if (strchr(*name, ' '))
        err_hint(err, "Make each argument an item of the list.");
    return false;
}

/* Starts at a line, since a piece of a secret could not be recognised. */
static bool read_said(Arena *a, const char *path, const char **out, Err *err) {
    File *file;
    FileInfo info;
    size_t got;
    TRY(file_open(a, path, FILE_READ, &file, err) && file_stat(file, &info, err));
    int64_t size = MIN(info.size, MOST_SAID_BYTES);
    char *text = arena_alloc(a, (size_t)size + 1);
    TRY(file_read(file, info.size - size, text, (size_t)size, &got, err));
    for (size_t i = 0; i < got; i++)
        if (!text[i]) text[i] = ' ';
    if (size < info.size) text = str_fmt(a, "...%s", text + strcspn(text, "\n"));
    *out = str_trim(a, secret_redact(a, text));
    return true;
}

static const char *last_lines(const char *text, size_t most_bytes) {
    const char *end = strchr(text, 0), *at = end;
    for (int lines = 0; at > text && (size_t)(end - at) < most_bytes; at--)
        if (at[-1] == '\n' && ++lines == DETAIL_LINES) break;
    return at;
}

/* True if it had to be stopped for taking too long. */
static bool await_end(Child *child, int64_t timeout_ms, int *status) {
    enum { LONGEST_PAUSE_MS = 20 };
    double deadline = os_seconds() + (double)timeout_ms / 1000;
    bool is_late = false;
    for (int64_t turn = 1; !child_has_ended(child, status); turn++) {
        is_late = timeout_ms && os_seconds() > deadline;
        if (is_late || cancel_requested()) child_stop(child, GRACE_MS);
        os_sleep(MIN(turn, LONGEST_PAUSE_MS));
    }
    return is_late;
}

bool program_run(Arena *a, const Program *program, const char *folder, const char *output,
                 const char **said, Err *err) {
    const char *scratch;
    ChildSpec spec = {.env = program->env, .folder = folder, .may_finish = true};
    *said = "";
    EACH (argument, program->argv) PUSH(a, &spec.argv, *argument);
    assert(spec.argv.items);
    TRY(find_program(a, folder, spec.argv.items, err) && fs_scratch_folder(a, NULL, &scratch, err));
    spec.errors = path_join(a, scratch, "errors");
    spec.output = output ? output : spec.errors;
    Child *child;
    int status;
    TRY(child_start(a, &spec, &child, err));
    bool is_late = await_end(child, program->timeout_ms, &status);
    TRY(read_said(a, spec.errors, said, err) && cancel_check(err));
    if (!is_late && !status) return true;
    if (is_late)
        err_set(err, ERR_IO, "the command took longer than its timeout");
    else if (status > KILLED_BY && status <= KILLED_BY + 64)
        err_set(err, ERR_IO, "the command was ended by signal %d", status - KILLED_BY);
    else
        err_set(err, ERR_IO, "the command exited with status %d", status);
    err_detail(err, "%s", last_lines(*said, sizeof err->detail - 1));
    return false;
}
