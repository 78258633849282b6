#include "pipeline/source_content.h"

#include "base/fs.h"
#include "base/hash.h"
#include "text/compress.h"
#include "text/decoder.h"

enum { PIECE_BYTES = 1 << 16 };

typedef struct {
    Buf piece;
    Decoder *decoder;
    bool ended;
} Unpacking;

static bool unpacking_open(Arena *a, const RawFile *file, Unpacking *out, Err *err) {
    *out = (Unpacking){.piece.arena = a};
    return decoder_open(a, &(TextFile){file->input.name, file->input.path}, NULL, &out->decoder,
                        err);
}

static bool next_piece(void *unpacking, Bytes *piece, Err *err) {
    Unpacking *u = unpacking;
    u->piece.len = 0;
    TRY(u->ended || decoder_read(u->decoder, &u->piece, PIECE_BYTES, &u->ended, err));
    *piece = (Bytes){u->piece.data, u->piece.len};
    return true;
}

const char *unpacked_name(Arena *a, const char *name) {
    return codec_of(name) ? str_slice(a, name, strlen(name) - strlen(path_extension(name))) : name;
}

const char *unpacked_hash(Arena *a, const RawFile *file) {
    Arena *scratch = arena_new();
    Unpacking u;
    const char *hash;
    Err err;
    bool ok =
        unpacking_open(scratch, file, &u, &err) && hash_pieces(a, next_piece, &u, &hash, &err);
    arena_free(scratch);
    return ok ? hash : NULL;
}
