#include "project/tree.h"

#include "base/map.h"
#include "format/yaml/yaml.h"
#include "os/fs.h"
#include "os/process.h"

#include <stdlib.h>

/* The IDs of so many blobs fit in a command line on Windows, which takes 32,767 characters. */
enum { MAX_FILE_BYTES = 64 << 20, MAX_LINKS = 16, BLOBS_AT_ONCE = 400 };

typedef struct {
    const char *path, *id;
    size_t size;
    bool is_link, is_submodule;
    Bytes content; /* once fetched */
} Blob;

struct Tree {
    Arena *arena;
    const char *folder, *copy; /* real paths */
    Map texts;
    const char *ref; /* NULL: the folder itself */
    LIST(Blob) blobs;
    Map blob_at;
};

static bool as_usage(Err *err) {
    if (err->kind != ERR_CANCELLED) err->kind = ERR_USAGE;
    return false;
}

static bool fail_outside(const char *path, Err *err) {
    return fail(err, ERR_USAGE, "cannot read \"%s\", which leads outside the project's folder",
                path);
}

static const char *real_path(Arena *a, const char *path) {
    const char *real;
    Err ignored;
    return path && fs_real_path(a, path, &real, &ignored) ? real : path;
}

Tree *tree_of_folder(Arena *a, const char *folder, const char *copy) {
    Tree *t = NEW(a, Tree);
    *t = (Tree){a, real_path(a, folder), real_path(a, copy)};
    return t;
}

static const char *local_path(const Tree *t, const char *path) {
    const char *first = str_slice(t->arena, path, strcspn(path, "/"));
    bool is_copied = t->copy && fs_exists(path_join(t->arena, t->copy, first));
    return path_join(t->arena, is_copied ? t->copy : t->folder, path);
}

static bool is_within(const char *folder, const char *path) {
    return folder && (str_eq(folder, path) || path_relative(folder, path) != path);
}

static bool run_git(Tree *t, StrList argv, Bytes *out, Err *err) {
    ProcessResult result;
    ProcessSpec spec = {.argv = argv, .folder = t->folder};
    if (process_run(t->arena, &spec, &result, err)) {
        *out = result.out;
        if (result.status == 0) return true;
        const char *said = str_slice(t->arena, result.errors.data, result.errors.len);
        err_set(err, ERR_USAGE, "%s", str_trim(t->arena, said));
        err_hint(
            err,
            "An environment with a \"gitRef\" runs what is committed on that branch or tag, so the project must be in a git repository that has it.");
    }
    err_context(err, "cannot read git ref \"%s\"", t->ref);
    return as_usage(err);
}

/* Each entry is "MODE TYPE ID SIZE\tPATH". */
static void add_blob(Tree *t, const char *entry) {
    const char *tab = strchr(entry, '\t'), *type = strchr(entry, ' ');
    const char *id = type ? strchr(type + 1, ' ') : NULL, *size = id ? strchr(id + 1, ' ') : NULL;
    if (!tab || !size) return;
    PUSH(t->arena, &t->blobs,
         (Blob){.path = tab + 1,
                .id = str_slice(t->arena, id + 1, (size_t)(size - id - 1)),
                .size = strtoull(size, NULL, 10),
                .is_link = str_starts(entry, "120000"),
                .is_submodule = str_starts(type, " commit")});
}

bool tree_of_commit(Arena *a, const char *folder, const char *ref, Tree **out, Err *err) {
    Tree *t = *out = tree_of_folder(a, folder, NULL);
    t->ref = ref;
    if (*ref == '-') return fail(err, ERR_USAGE, "\"%s\" is not a git ref", ref);
    const char *argv[] = {"git", "ls-tree", "-r", "-l", "-z", ref};
    Bytes listing;
    TRY(run_git(t, (StrList){argv, COUNT(argv)}, &listing, err));
    for (size_t at = 0; at < listing.len; at += strlen(listing.data + at) + 1)
        add_blob(t, listing.data + at);
    EACH (blob, t->blobs) map_put(a, &t->blob_at, blob->path, blob);
    return true;
}

/* git prints the contents one after another, and the listing gave their sizes. */
static bool fetch_blobs(Tree *t, Blob **blobs, size_t count, Err *err) {
    StrList argv = str_split(t->arena, "git show --no-textconv", ' ');
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        PUSH(t->arena, &argv, blobs[i]->id);
        total += blobs[i]->size;
    }
    Bytes all;
    TRY(run_git(t, argv, &all, err));
    if (all.len != total)
        return fail(err, ERR_USAGE, "git gave %zu bytes of ref \"%s\" in place of %zu", all.len,
                    t->ref, total);
    for (size_t i = 0, at = 0; i < count; at += blobs[i++]->size)
        blobs[i]->content =
            (Bytes){str_slice(t->arena, all.data + at, blobs[i]->size), blobs[i]->size};
    return true;
}

/* NULL if the path climbs out of the folder. */
static const char *without_dots(Arena *a, const char *path) {
    StrList parts = str_split(a, path_with_slashes(a, path), '/'), kept = {0};
    EACH (part, parts) {
        if (str_eq(*part, "..")) {
            if (!kept.len) return NULL;
            kept.len--;
        } else if (**part && !str_eq(*part, ".")) {
            PUSH(a, &kept, *part);
        }
    }
    return path_root_length(path) ? NULL : strs_join(a, kept, "/");
}

static bool fail_too_large(const char *path, Err *err) {
    return fail(err, ERR_USAGE, "file \"%s\" is over the limit of 64 MB", path);
}

static bool read_committed(Tree *t, const char *path, Bytes *out, Err *err) {
    const char *at = path;
    for (int links = 0; links < MAX_LINKS; links++) {
        Blob *blob = map_get(&t->blob_at, at);
        if (!blob) break;
        if (blob->size > MAX_FILE_BYTES) return fail_too_large(path, err);
        if (!blob->content.data) TRY(fetch_blobs(t, &blob, 1, err));
        *out = blob->content;
        if (!blob->is_link) return true;
        at = without_dots(t->arena, path_join(t->arena, path_folder(t->arena, at), out->data));
        if (!at) return fail_outside(path, err);
    }
    return fail(err, ERR_USAGE, "git ref \"%s\" has no file \"%s\"", t->ref, path);
}

static bool real_path_inside(Tree *t, const char *path, const char **real, Err *err) {
    TRY(fs_real_path(t->arena, local_path(t, path), real, err) || as_usage(err));
    return is_within(t->folder, *real) || is_within(t->copy, *real) || fail_outside(path, err);
}

static bool read_local(Tree *t, const char *path, Bytes *out, Err *err) {
    const char *real;
    FileInfo info;
    TRY(real_path_inside(t, path, &real, err));
    TRY(fs_stat(real, &info, err) || as_usage(err));
    if (info.size > MAX_FILE_BYTES) return fail_too_large(path, err);
    /* Not opening what is empty also keeps a named pipe from blocking. */
    *out = bytes_of("");
    Arena *scratch = arena_new();
    Bytes bytes = *out;
    bool ok = !info.size || fs_read(scratch, real, &bytes, err) || as_usage(err);
    if (ok) *out = (Bytes){str_slice(t->arena, bytes.data, bytes.len), bytes.len};
    arena_free(scratch);
    return ok;
}

static bool is_committed(const Tree *t, const char *path) {
    return t->ref && (!str_starts(path, "node_modules/") || map_get(&t->blob_at, path));
}

bool tree_has_file(Tree *t, const char *path) {
    path = without_dots(t->arena, path);
    if (!path) return false;
    if (is_committed(t, path)) return map_get(&t->blob_at, path);
    FileInfo info;
    Err ignored;
    return fs_stat(local_path(t, path), &info, &ignored) && !info.is_folder;
}

bool tree_read(Tree *t, const char *path, const char **text, Err *err) {
    *text = map_get(&t->texts, path);
    if (*text) return true;
    const char *clean = without_dots(t->arena, path);
    if (!clean) return fail_outside(path, err);
    Bytes bytes;
    TRY((is_committed(t, clean) ? read_committed : read_local)(t, clean, &bytes, err));
    TRY(settings_text_check(bytes, clean, err));
    map_put(t->arena, &t->texts, clean, *text = bytes.data);
    return true;
}

static bool is_passed_over(const char *path) {
    return *path == '.' || strstr(path, "/.") || strstr(path, "/node_modules/");
}

/* `above` holds the real paths of the folders that lead here, so that a link back up ends. */
static bool list_local(Tree *t, const char *folder, StrList above, StrList *paths, Err *err) {
    const char *real;
    TRY(real_path_inside(t, folder, &real, err));
    if (strs_has(above, real)) return true;
    PUSH(t->arena, &above, real);
    FileInfos entries;
    TRY(fs_list(t->arena, real, &entries, err) || as_usage(err));
    EACH (entry, entries) {
        if (is_passed_over(entry->name) || str_eq(entry->name, "node_modules")) continue;
        const char *path = path_join(t->arena, folder, entry->name);
        if (entry->is_folder)
            TRY(list_local(t, path, above, paths, err));
        else
            PUSH(t->arena, paths, path);
    }
    return true;
}

static bool list_committed(Tree *t, const char *folder, StrList *paths, Err *err) {
    enum { SMALL_FILE = 1 << 18 };
    LIST(Blob *) wanted = {0};
    EACH (blob, t->blobs) {
        if (!is_within(folder, blob->path) || is_passed_over(blob->path)) continue;
        if (blob->is_submodule || (blob->is_link && !*path_extension(blob->path)))
            return fail(err, ERR_USAGE, "cannot follow \"%s\" on git ref \"%s\": it is a %s",
                        blob->path, t->ref, blob->is_link ? "link to a folder" : "submodule");
        PUSH(t->arena, paths, blob->path);
        if (blob->size < SMALL_FILE) PUSH(t->arena, &wanted, blob);
    }
    for (size_t i = 0; i < wanted.len; i += BLOBS_AT_ONCE)
        TRY(fetch_blobs(t, wanted.items + i, MIN(wanted.len - i, BLOBS_AT_ONCE), err));
    return true;
}

bool tree_list(Tree *t, const char *folder, StrList *paths, Err *err) {
    if (t->ref) return list_committed(t, folder, paths, err);
    return !fs_is_folder(local_path(t, folder)) || list_local(t, folder, (StrList){0}, paths, err);
}
