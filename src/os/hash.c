#include "os/hash.h"

#include "os/hash_avx2.h"
#include "os/os.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uv.h>
#define XXH_INLINE_ALL /* so that its state is laid out as hash_avx2.c has it */
#include <xxhash.h>

static const char *to_hex(Arena *a, XXH128_hash_t hash) {
    return str_fmt(a, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

const char *hash_bytes(Arena *a, Bytes bytes) {
    return to_hex(a, XXH3_128bits(bytes.data, bytes.len));
}

struct Hasher {
    XXH3_state_t *state;
};

static void free_state(void *state) { XXH3_freeState(state); }

Hasher *hasher_new(Arena *a) {
    Hasher *h = NEW(a, Hasher);
    h->state = XXH3_createState();
    if (!h->state) abort();
    arena_defer(a, free_state, h->state);
    XXH3_128bits_reset(h->state);
    return h;
}

void hasher_add(Hasher *h, Bytes bytes) {
    if (!hash_with_avx2(h->state, bytes)) XXH3_128bits_update(h->state, bytes.data, bytes.len);
}

const char *hasher_text(Arena *a, const Hasher *h) {
    return to_hex(a, XXH3_128bits_digest(h->state));
}

bool hash_pieces(Arena *a, PieceFn next, void *context, const char **out, Err *err) {
    Arena *scratch = arena_new();
    Hasher *h = hasher_new(scratch);
    Bytes piece;
    bool ok;
    while ((ok = cancel_check(err) && next(context, &piece, err)) && piece.len)
        hasher_add(h, piece);
    *out = hasher_text(a, h);
    arena_free(scratch);
    return ok;
}

enum { PIECE = 1 << 18 };

typedef struct {
    File *file;
    int64_t offset, left;
    char *room;
} FilePieces;

static bool next_of_file(void *context, Bytes *piece, Err *err) {
    FilePieces *f = context;
    piece->data = f->room;
    TRY(file_read(f->file, f->offset, f->room, (size_t)MIN(f->left, PIECE), &piece->len, err));
    f->offset += (int64_t)piece->len;
    f->left -= (int64_t)piece->len;
    return true;
}

bool hash_file_part(Arena *a, File *file, int64_t offset, int64_t size, const char **out,
                    Err *err) {
    Arena *scratch = arena_new();
    FilePieces f = {file, offset, size, arena_resize(scratch, NULL, PIECE)};
    bool ok = hash_pieces(a, next_of_file, &f, out, err);
    arena_free(scratch);
    return ok;
}

bool hash_file(Arena *a, const char *path, const char **out, Err *err) {
    Arena *scratch = arena_new();
    File *file;
    bool ok = file_open(scratch, path, FILE_READ, &file, err) &&
              hash_file_part(a, file, 0, INT64_MAX, out, err);
    arena_free(scratch);
    return ok;
}

uint64_t random_u64(void) {
    uint64_t value;
    if (uv_random(NULL, NULL, &value, sizeof value, 0, NULL)) abort();
    return value;
}

const char *random_hex(Arena *a, size_t digits) {
    char *text = arena_alloc(a, digits + 1);
    uint64_t bits = 0;
    for (size_t i = 0; i < digits; i++, bits >>= 4) {
        if (i % 16 == 0) bits = random_u64();
        text[i] = "0123456789abcdef"[bits & 15];
    }
    return text;
}

const char *random_uuid(Arena *a) {
    const char *h = random_hex(a, 32);
    return str_fmt(a, "%.8s-%.4s-4%.3s-%c%.3s-%.12s", h, h + 8, h + 12, "89ab"[h[15] & 3], h + 16,
                   h + 20);
}
