/* The forms are those of "Deletion Vector Format" in Delta's PROTOCOL.md. */
#include "store/deletions.h"

#include "base/map.h"
#include "os/fs.h"
#include "store/read_all.h"

#include <zlib.h>

enum { BITMAP_MAGIC = 1681511377, FILE_VERSION = 1, WORD = 4, Z85_GROUP = 5, Z85_UUID = 20 };

/* Z85 has five digits for each four bytes. */
static bool z85_decode(Arena *a, const char *text, Bytes *out) {
    static const char DIGITS[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 ".-:+=^!/*?&<>()[]{}@%$#";
    Buf bytes = {.arena = a};
    TRY(strlen(text) % Z85_GROUP == 0 && !text[strspn(text, DIGITS)]);
    while (*text) {
        uint32_t word = 0;
        for (int i = 0; i < Z85_GROUP; i++)
            word = word * (uint32_t)strlen(DIGITS) + (uint32_t)(strchr(DIGITS, *text++) - DIGITS);
        word = __builtin_bswap32(word);
        buf_add(&bytes, &word, WORD);
    }
    *out = buf_bytes(&bytes);
    return true;
}

/* `code` is a folder, which may be empty, and then a UUID. NULL if it is not. */
static const char *coded_path(Arena *a, const char *code) {
    size_t len = strlen(code);
    Bytes uuid;
    if (len < Z85_UUID || !z85_decode(a, code + len - Z85_UUID, &uuid)) return NULL;
    const char *folder = str_slice(a, code, len - Z85_UUID);
    if (path_leads_outside(a, folder)) return NULL;
    Buf digits = {.arena = a};
    buf_hex(&digits, uuid);
    const char *hex = str_lower(a, buf_text(&digits));
    return path_join(a, folder,
                     str_fmt(a, "deletion_vector_%.8s-%.4s-%.4s-%.4s-%s.bin", hex, hex + 8,
                             hex + 12, hex + 16, hex + 20));
}

bool deletions_from_json(Arena *a, const json_t *json, const Deletions **out, Err *err) {
    const char *kind = json_get_text(json, "storageType");
    const char *code = json_get_text(json, "pathOrInlineDv");
    *out = NULL;
    if (!kind && !code) return true;
    if (str_eq(kind, "p") && code)
        return fail(err, ERR_INPUT, "the log names \"%s\", which is outside the table's folder",
                    code);
    Deletions *d = NEW(a, Deletions);
    *d = (Deletions){.path = str_eq(kind, "u") && code ? coded_path(a, code) : NULL,
                     .inlined = str_eq(kind, "i") ? str_copy(a, code) : NULL,
                     .offset = json_get_int(json, "offset"),
                     .size = json_get_int(json, "sizeInBytes"),
                     .rows = json_get_int(json, "cardinality")};
    *out = d;
    return ((d->path || d->inlined) && d->offset >= 0 && d->size >= WORD && d->rows >= 0) ||
           fail(err, ERR_DAMAGED, "the log has a deletion vector that is malformed: %s",
                json_text(a, json));
}

static uint32_t word_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, WORD);
    return word;
}

/* In a file, each bitmap comes between its size and its CRC-32. */
static bool cut_out(Bytes file, const Deletions *d, Bytes *out) {
    size_t offset = (size_t)d->offset, size = (size_t)d->size, frame = 2 * (size_t)WORD;
    TRY(offset < file.len && size + frame <= file.len - offset && *file.data == FILE_VERSION);
    *out = (Bytes){file.data + offset + WORD, size};
    return __builtin_bswap32(word_at(file.data + offset)) == size &&
           __builtin_bswap32(word_at(out->data + size)) ==
               crc32_z(0, (const Bytef *)out->data, size);
}

/* `stored` is the file that holds the vector, if one does. */
static bool parse(Arena *a, const DataFile *file, const Bytes *stored, const RowSet **out) {
    const Deletions *d = file->deletions;
    Bytes bytes;
    TRY(stored ? cut_out(*stored, d, &bytes) : z85_decode(a, d->inlined, &bytes));
    TRY(bytes.len >= (size_t)d->size && word_at(bytes.data) == BITMAP_MAGIC);
    *out = row_set_read(a, (Bytes){bytes.data + WORD, (size_t)d->size - WORD}, d->rows,
                        file->rows < 0 ? INT64_MAX : file_stored_rows(file));
    return *out != NULL;
}

static bool read_sets(Arena *a, Arena *scratch, const Relation *r, DataFiles files,
                      const RowSet **sets, Err *err) {
    StrList keys = {0};
    Map places = {0}; /* a path to its index in `keys`, in a size_t */
    Bytes *bodies;
    EACH (file, files) {
        const char *path = file->deletions ? file->deletions->path : NULL;
        if (!path || map_get(&places, path)) continue;
        map_put(scratch, &places, path, arena_copy(scratch, &keys.len, sizeof keys.len));
        PUSH(scratch, &keys, path_join(scratch, r->root, path));
    }
    if (!store_read_all(r->store, scratch, keys, &bodies, err))
        return err->kind == ERR_MISSING &&
               fail(err, ERR_DAMAGED, "a deletion vector is missing: %s", err->msg);
    for (size_t i = 0; i < files.len; i++) {
        const DataFile *file = &files.items[i];
        if (!file->deletions) continue;
        const char *path = file->deletions->path;
        const size_t *place = path ? map_get(&places, path) : NULL;
        if (!parse(a, file, place ? &bodies[*place] : NULL, &sets[i]))
            return fail(err, ERR_DAMAGED, "the deletion vector of file \"%s\" is damaged (in %s)",
                        relation_key(scratch, r, file),
                        path ? str_fmt(scratch, "\"%s\"", path) : "the log");
    }
    return true;
}

bool deletions_read(Arena *a, const Relation *r, DataFiles files, const RowSet ***out, Err *err) {
    Arena *scratch = arena_new();
    bool ok = read_sets(a, scratch, r, files, *out = NEW_ARRAY(a, const RowSet *, files.len), err);
    arena_free(scratch);
    return ok;
}
