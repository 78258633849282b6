/* Finding files. Both a disk and S3 give a flat list below the pattern's fixed part to match. */
#include "source/files/files.h"

#include "base/map.h"
#include "base/wildcard.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/secret.h"
#include "source/files/fetch.h"
#include "source/files/files_stamp.h"
#include "source/files/manifests.h"
#include "source/files/members.h"

#define DELTA_LOG "_delta_log"

/* One entry of `from`, split where its pattern starts. */
typedef struct {
    Arena *arena;
    const FileSearch *search;
    const char *base; /* an absolute folder, or a URL */
    StrList pattern;  /* empty for a whole folder */
    Store *store;
    const char *bucket; /* its URL, with a slash at the end */
    bool in_any_case;   /* as on a disk under Windows; the pattern is then in lower case */
    RawFiles found;     /* with `below` set; a Delta log is listed as one file */
} Walk;

typedef struct Ancestor {
    uint64_t device, inode;
    const struct Ancestor *parent;
} Ancestor;

static bool is_passed_over(const char *name, bool is_folder) {
    static const char *const patterns[] = {"*.tmp",
                                           "*.part",
                                           "*.partial",
                                           "*.crdownload",
                                           "*.filepart",
                                           "*._copying_",
                                           "*.crc",
                                           "*.md5",
                                           "*.sha256",
                                           "*.md",
                                           "readme",
                                           "readme.txt",
                                           "*~",
                                           "~$*",
                                           "thumbs.db",
                                           "lost+found",
                                           "desktop.ini",
                                           "*$folder$",
                                           "*:zone.identifier"};
    if (*name == '.' || !*name) return true;
    /* _SUCCESS and _temporary/, but neither _2024.csv nor _day=1/. */
    if (*name == '_' && !strchr(name, is_folder ? '=' : '.')) return true;
    for (size_t i = 0; i < COUNT(patterns); i++)
        if (wildcard_matches_nocase(patterns[i], name)) return true;
    return false;
}

static bool is_pattern(const char *text) { return strpbrk(text, "*?[") != NULL; }

static StrList rest_of(StrList list) { return (StrList){list.items + 1, list.len - 1}; }

/* Whether the pattern matches `path` or a folder above it; with `or_below`, also whether it could
 * match something inside it. */
static bool matches(StrList pattern, StrList path, bool or_below) {
    if (!pattern.len) return true;
    if (!path.len) return or_below;
    const char *part = pattern.items[0], *name = path.items[0];
    if (str_eq(part, "**"))
        return matches(rest_of(pattern), path, or_below) ||
               matches(pattern, rest_of(path), or_below);
    return (str_eq(part, name) || wildcard_matches(part, name)) &&
           matches(rest_of(pattern), rest_of(path), or_below);
}

/* What is hidden may be all that tells two files apart, so a short hash of it stays. */
static const char *public_name(Arena *a, const char *name, const char *hidden) {
    if (!json_keep(a, json_string(name))) name = percent_encode(a, name, "/:= "); /* not UTF-8 */
    const char *shown = secret_redact(a, name);
    if (!*hidden && str_eq(shown, name)) return name;
    return str_fmt(a, "%s#%.12s", shown,
                   hash_bytes(a, bytes_of(str_fmt(a, "%s?%s", name, hidden))));
}

static RawFile file_at(const Walk *w, const char *below) {
    Arena *a = w->arena;
    bool is_root = !w->base[path_root_length(w->base)];
    const char *url = *below ? str_fmt(a, "%s%s%s", w->base, is_root ? "" : "/", below) : w->base;
    const char *name = public_name(a, path_relative(w->search->folder, url), "");
    RawFile file = {{name, url, *below ? below : path_name(url)}, ORIGIN_DISK, url};
    if (w->store) {
        file.origin = ORIGIN_S3;
        file.input.path = NULL;
        file.store = w->store;
        file.key = str_starts(url, w->bucket) ? url + strlen(w->bucket) : "";
    }
    return file;
}

static void add_disk_file(Walk *w, const char *below, const FileInfo *info, int64_t seen_at) {
    RawFile file = file_at(w, below);
    stamp_from_disk(w->arena, &file, info, seen_at);
    PUSH(w->arena, &w->found, file);
}

static void add_object(Walk *w, const char *below, const StoreEntry *entry) {
    RawFile file = file_at(w, below);
    stamp_from_object(w->arena, &file, entry);
    PUSH(w->arena, &w->found, file);
}

static bool is_ancestor(const Ancestor *above, const FileInfo *info) {
    while (above && (above->inode != info->inode || above->device != info->device))
        above = above->parent;
    return above != NULL;
}

static bool is_excluded(const Walk *w, const char *folder) {
    EACH (excluded, w->search->excluded)
        if (str_eq(path_key(w->arena, *excluded), path_key(w->arena, folder))) return true;
    return false;
}

static bool walk_disk(Walk *w, const char *below, const Ancestor *above, Err *err) {
    Arena *a = w->arena;
    const char *folder = path_join(a, w->base, below);
    int64_t now = os_now();
    FileInfos infos;
    TRY(cancel_check(err));
    if (!fs_list(a, folder, &infos, err)) return err->kind == ERR_MISSING;
    EACH (info, infos) {
        const char *path = *below ? str_fmt(a, "%s/%s", below, info->name) : info->name;
        if (!info->is_folder && !info->is_regular) continue; /* a pipe would wait for good */
        if (!info->is_folder || str_eq(info->name, DELTA_LOG)) {
            add_disk_file(w, path, info, now);
        } else if (!is_passed_over(info->name, true) && !is_ancestor(above, info) &&
                   !is_excluded(w, path_join(a, folder, info->name)) &&
                   matches(w->pattern, str_split(a, path_key(a, path), '/'), true)) {
            TRY(walk_disk(w, path, &(Ancestor){info->device, info->inode, above}, err));
        }
    }
    return true;
}

static bool list_disk(Walk *w, const char *from, bool *is_single, Err *err) {
    Arena *a = w->arena;
    w->base = path_absolute(a, path_join(a, w->search->folder, from));
    const char *whole = w->base;
    while (is_pattern(w->base + path_root_length(w->base)) && !fs_exists(w->base))
        w->base = path_folder(a, w->base);
    if (w->base != whole)
        w->pattern = str_split(a, path_key(a, path_relative(w->base, whole)), '/');
    w->in_any_case = PATHS_IGNORE_CASE;
    int64_t now = os_now();
    FileInfo info;
    if (!fs_stat(w->base, &info, err)) return err->kind == ERR_MISSING;
    if (info.is_folder) return walk_disk(w, "", &(Ancestor){info.device, info.inode}, err);
    *is_single = true;
    if (w->pattern.len) return true;
    add_disk_file(w, "", &info, now);
    if (info.is_regular) return true;
    err_set(err, ERR_INPUT, "cannot read \"%s\", which is a pipe or a device",
            w->found.items->input.name);
    err_hint(err, "Save its contents as a file, or give them to a command as standard input (-).");
    return false;
}

StrList files_named_parts(Arena *a, const char *path) {
    StrList all = str_split(a, path, '/'), named = {0};
    EACH (part, all)
        if (**part) PUSH(a, &named, *part);
    return named;
}

/* `folder` is "" or ends in a slash. */
static bool list_objects(Walk *w, const char *folder, Err *err) {
    Arena *a = w->arena;
    const char *first = w->pattern.len ? w->pattern.items[0] : "";
    const char *fixed = str_slice(a, first, strcspn(first, "*?["));
    StoreEntries entries, others;
    TRY(store_list(w->store, a, (StoreListing){folder, true, .prefix = fixed}, &entries, err));
    if (*fixed) {
        /* What that leaves out may still count: a Delta log, and keys with a second slash. */
        TRY(store_list(w->store, a, (StoreListing){folder, true, .prefix = "/"}, &others, err));
        EACH (other, others) PUSH(a, &entries, *other);
        TRY(store_list(w->store, a, (StoreListing){folder, .prefix = DELTA_LOG}, &others, err));
        EACH (other, others)
            if (str_eq(other->key + strlen(folder), DELTA_LOG)) PUSH(a, &entries, *other);
    }
    EACH (object, entries) {
        const char *below = object->key + strlen(folder);
        if (str_eq(path_name(path_folder(a, below)), DELTA_LOG)) below = path_folder(a, below);
        if (!w->found.len || !str_eq(w->found.items[w->found.len - 1].input.below, below))
            add_object(w, below, object);
    }
    return true;
}

static bool list_bucket(Walk *w, const char *from, bool *is_single, Err *err) {
    Arena *a = w->arena;
    const char *slash = strchr(from + strlen("s3://"), '/'), *key = slash ? slash + 1 : "";
    w->bucket = slash ? str_slice(a, from, (size_t)(key - from)) : str_fmt(a, "%s/", from);
    TRY(store_open(a, w->bucket, &w->store, err));
    StoreEntry entry;
    if (*key && !str_ends(key, "/")) {
        w->base = from;
        *is_single = store_stat(w->store, a, key, &entry, err);
        if (*is_single) add_object(w, "", &entry);
        if (*is_single || err->kind != ERR_MISSING) return *is_single;
        key = str_fmt(a, "%s/", key);
    }
    size_t fixed = strcspn(key, "*?[");
    while (fixed && key[fixed - 1] != '/') fixed--;
    const char *folder = str_slice(a, key, fixed), *url = str_fmt(a, "%s%s", w->bucket, folder);
    w->pattern = files_named_parts(a, key + fixed);
    w->base = str_slice(a, url, strlen(url) - 1);
    return list_objects(w, folder, err);
}

/* Only what is never rows: .txt and .dat often are. */
static bool is_companion(const Walk *w, const char *name) {
    static const char *kinds[] = {".metadata", ".yaml", ".yml", ".toml", ".py",   ".ipynb", ".sh",
                                  ".sql",      ".pdf",  ".png", ".jpg",  ".jpeg", ".gif",   ".svg"};
    const char *extension = path_extension(name);
    bool is_asked_for = w->pattern.len && str_ends(w->pattern.items[w->pattern.len - 1], extension);
    return !is_asked_for && strs_has_nocase((StrList){kinds, COUNT(kinds)}, extension);
}

static bool is_wanted(const Walk *w, const char *below) {
    if (!w->search->with_companions && is_companion(w, path_name(below))) return false;
    StrList parts = files_named_parts(w->arena, below);
    for (size_t i = 0; i < parts.len; i++) {
        bool is_last = i + 1 == parts.len;
        if (is_last && str_eq(parts.items[i], DELTA_LOG)) break;
        if (is_passed_over(parts.items[i], !is_last)) return false;
    }
    if (w->in_any_case) parts = files_named_parts(w->arena, path_key(w->arena, below));
    return matches(w->pattern, parts, false);
}

bool files_want_member(Arena *a, const char *pattern, const char *name) {
    Walk w = {a, &(FileSearch){.folder = NULL}};
    if (pattern)
        w.pattern =
            str_split(a, strchr(pattern, '/') ? pattern : str_fmt(a, "**/%s", pattern), '/');
    return str_eq(pattern, name) || is_wanted(&w, name);
}

/* A table's folder also holds files that it has replaced, so the table stands in for them all. */
static RawFiles select_files(const Walk *w) {
    Arena *a = w->arena;
    Map tables = {0};
    EACH (file, w->found) {
        if (!str_eq(path_name(file->input.below), DELTA_LOG)) continue;
        const char *folder = path_folder(a, file->input.below);
        RawFile table = file_at(w, str_eq(folder, ".") ? "" : folder);
        table.is_table = true;
        map_put(a, &tables, folder, arena_copy(a, &table, sizeof table));
    }
    RawFiles selected = {0};
    EACH (file, w->found) {
        if (!is_wanted(w, file->input.below)) continue;
        const RawFile *table = NULL;
        for (const char *at = file->input.below; tables.len && !table && !str_eq(at, ".");) {
            at = str_eq(at, "/") ? "." : path_folder(a, at);
            table = map_get(&tables, at);
        }
        PUSH(a, &selected, table ? *table : *file);
    }
    return selected;
}

static bool is_pipe(const char *from) {
    return str_eq(from, "-") || str_eq(from, "/dev/stdin") || str_starts(from, "/dev/fd/");
}

static bool find_one(Arena *a, const FileSearch *search, const char *from, RawFiles *out,
                     Err *err) {
    Walk w = {a, search};
    bool is_single = false;
    *out = (RawFiles){0};
    if (is_pipe(from)) {
        const char *name = str_eq(from, "-") ? "standard input" : from;
        PUSH(a, out, (RawFile){{name, NULL, "input"}, ORIGIN_PIPE, from});
        return true;
    }
    if (str_starts(from, "http://") || str_starts(from, "https://")) {
        UrlParts url = url_parts(a, from);
        PUSH(a, out,
             (RawFile){{public_name(a, url.plain, url.choice), NULL, url.file}, ORIGIN_HTTP, from});
        return true;
    }
    if (path_is_url(from) && !str_starts(from, "s3://")) {
        err_set(err, ERR_USAGE, "cannot read files from \"%s\"", url_parts(a, from).plain);
        err_hint(err, "Give a path, or a URL that starts with s3://, https:// or http://.");
        return false;
    }
    TRY((path_is_url(from) ? list_bucket : list_disk)(&w, from, &is_single, err));
    *out = is_single ? w.found : select_files(&w);
    bool asks_for_manifests =
        w.pattern.len && strstr(str_lower(a, w.pattern.items[w.pattern.len - 1]), "manifest");
    return is_single || asks_for_manifests || manifests_remove(a, out, err);
}

/* Two slashes in an address on S3 may be in the keys, or may come from joining two settings. */
static bool find_either(Arena *a, const FileSearch *search, const char *from, RawFiles *out,
                        Err *err) {
    TRY(find_one(a, search, from, out, err));
    if (!str_starts(from, "s3://") || !strstr(from + strlen("s3://"), "//") ||
        (out->len && str_eq(out->items[0].url, from)))
        return true;
    RawFiles more;
    const char *tidy = strs_join(a, files_named_parts(a, from + strlen("s3://")), "/");
    TRY(find_one(a, search, str_fmt(a, "s3://%s", tidy), &more, err));
    EACH (file, more) PUSH(a, out, *file);
    return true;
}

bool files_find(Arena *a, const FileSearch *search, RawFiles *out, StrList *unmatched, Err *err) {
    Map seen = {0};
    *out = (RawFiles){0};
    *unmatched = (StrList){0};
    EACH (from, search->from) {
        RawFiles files;
        TRY(find_either(a, search, *from, &files, err));
        if (!files.len) PUSH(a, unmatched, secret_redact(a, *from));
        EACH (file, files) {
            if (!map_get(&seen, file->input.name)) PUSH(a, out, *file);
            map_put(a, &seen, file->input.name, file);
        }
    }
    return true;
}

StrList files_expand(Arena *a, StrList operands) {
    StrList paths = {0}, unmatched;
    EACH (operand, operands) {
        RawFiles files = {0};
        Err ignored;
        FileSearch search = {{operand, 1}, path_absolute(a, "."), .with_companions = true};
        if (path_is_url(*operand) || !is_pattern(*operand) || fs_exists(*operand) ||
            !files_find(a, &search, &files, &unmatched, &ignored) || !files.len)
            PUSH(a, &paths, *operand);
        else
            EACH (file, files) PUSH(a, &paths, path_relative(search.folder, file->url));
    }
    return paths;
}

bool files_gather(Arena *a, Db *db, StrList operands, const char *members, RawFiles *out,
                  Err *err) {
    StrList unmatched;
    TRY(files_find(a, &(FileSearch){operands, path_absolute(a, ".")}, out, &unmatched, err));
    if (unmatched.len) return fail(err, ERR_USAGE, "no file matches \"%s\"", unmatched.items[0]);
    return files_fetch(a, db, *out, err) && members_expand(a, db, members, NULL, out, err);
}
