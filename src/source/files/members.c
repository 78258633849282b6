#include "source/files/members.h"

#include "format/archive/unpack.h"
#include "os/hash.h"

enum { PIECE_BYTES = 1 << 18 };

struct Archive {
    Arena *arena;
    Db *db;
    const char *pattern;
    RawFile file;
    Map paths; /* of the members' copies, by name; empty until it is unpacked */
};

static bool copy_member(Arena *a, Unpacker *from, const char *path, json_t *entry, Err *err) {
    File *to;
    Buf piece = {.arena = a};
    Hasher *hasher = hasher_new(a);
    int64_t size = 0;
    TRY(file_open(a, path, FILE_NEW, &to, err));
    for (bool ended = false; !ended; piece.len = 0) {
        TRY(unpacker_read(from, &piece, PIECE_BYTES, &ended, err) &&
            file_write(to, buf_bytes(&piece), err));
        hasher_add(hasher, buf_bytes(&piece));
        size += (int64_t)piece.len;
    }
    json_object_set_new(entry, "hash", json_string(hasher_text(a, hasher)));
    json_object_set_new(entry, "size", json_integer(size));
    return true;
}

/* As UTF-8, with single slashes between its parts. */
static const char *member_name(Arena *a, const char *stored) {
    if (!json_keep(a, json_string(stored))) stored = percent_encode(a, stored, "/:= ");
    StrList all = str_split(a, str_replace(a, stored, "\\", "/"), '/'), parts = {0};
    EACH (part, all)
        if (**part && !str_eq(*part, ".")) PUSH(a, &parts, str_eq(*part, "..") ? "%2E%2E" : *part);
    return strs_join(a, parts, "/");
}

static bool fail_unmatched(const Archive *archive, StrList others, Err *err) {
    if (archive->pattern)
        err_set(err, ERR_INPUT, "no member matches \"%s\"", archive->pattern);
    else
        err_set(err, ERR_INPUT, "the archive has no data file");
    if (others.len) err_hint(err, "It has \"%s\".", strs_join(archive->arena, others, "\", \""));
    return false;
}

/* The copies are numbered, so no name in the archive ever becomes a path. */
static bool copy_members(Archive *archive, Arena *scratch, json_t *listing, Err *err) {
    enum { MOST_NAMED = 5 };
    Arena *a = archive->arena;
    const char *folder, *stored;
    Unpacker *from;
    StrList others = {0};
    TRY(fs_scratch_folder(a, db_limits(archive->db).scratch, &folder, err));
    TRY(unpacker_open(scratch, archive->file.input.path, &from, err));
    while (true) {
        TRY(unpacker_next(from, &stored, err));
        if (!stored) return archive->paths.len || fail_unmatched(archive, others, err);
        const char *name = member_name(a, stored);
        if (!files_want_member(scratch, archive->pattern, name)) {
            if (others.len < MOST_NAMED) PUSH(a, &others, name);
            continue;
        }
        if (map_get(&archive->paths, name))
            return fail(err, ERR_INPUT, "the archive has two members called \"%s\"", name);
        const char *path = str_fmt(a, "%s/%zu", folder, archive->paths.len);
        json_t *entry = json_object();
        json_object_set_new(listing, name, entry);
        map_put(a, &archive->paths, name, path);
        Arena *own = arena_new();
        bool ok = copy_member(own, from, path, entry, err);
        arena_free(own);
        TRY(ok);
    }
}

static bool unpack(Archive *archive, json_t **listing, Err *err) {
    Arena *a = archive->arena, *scratch = arena_new();
    *listing = json_keep(a, json_object());
    bool ok =
        raw_fetch(a, archive->db, &archive->file, err) &&
        (copy_members(archive, scratch, *listing, err) || err_at(err, archive->file.input.name, 0));
    arena_free(scratch);
    return ok && raw_verify(a, &archive->file, err);
}

bool member_fetch(RawFile *member, Err *err) {
    Archive *archive = member->archive;
    json_t *unused;
    TRY(archive->paths.len || unpack(archive, &unused, err));
    member->input.path = map_get(&archive->paths, member->key);
    return member->input.path ||
           fail(err, ERR_INPUT, "file \"%s\" is no longer there", member->input.name);
}

static void add_members(Archive *archive, const json_t *listing, RawFiles *out) {
    Arena *a = archive->arena;
    const RawFile *file = &archive->file;
    StrList names = {0};
    const char *key;
    const json_t *entry;
    json_object_foreach ((json_t *)listing, key, entry) PUSH(a, &names, str_copy(a, key));
    strs_sort(names);
    EACH (name, names) {
        entry = json_object_get(listing, *name);
        PUSH(a, out,
             (RawFile){{str_fmt(a, "%s/%s", file->input.name, *name),
                        map_get(&archive->paths, *name),
                        str_fmt(a, "%s/%s", file->input.below, *name)},
                       ORIGIN_MEMBER,
                       file->url,
                       .key = *name,
                       .size = json_get_int(entry, "size"),
                       .hash = str_copy(a, json_get_text(entry, "hash")),
                       .archive = archive});
    }
}

bool members_expand(Arena *a, Db *db, const char *pattern, json_t *listings, RawFiles *files,
                    Err *err) {
    RawFiles all = {0};
    json_t *known = json_keep(a, listings ? json_copy(listings) : NULL);
    json_object_clear(listings);
    EACH (file, *files) {
        const char *name = file->input.below;
        if (file->is_table || !(unpacker_knows_name(a, name) || (pattern && !format_of(a, name)))) {
            PUSH(a, &all, *file);
            continue;
        }
        Archive *archive = arena_copy(a, &(Archive){a, db, pattern, *file}, sizeof *archive);
        const char *key = str_fmt(a, "%s %s", file->hash ? file->hash : "", pattern ? pattern : "");
        json_t *listing = json_object_get(known, key);
        TRY(listing || unpack(archive, &listing, err));
        json_object_set(listings, key, listing);
        add_members(archive, listing, &all);
    }
    *files = all;
    return true;
}
