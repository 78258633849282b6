#include "format/archive/unpack.h"

#include "format/text/decoder.h"
#include "os/fs.h"
#include "os/os.h"
#include "os/utf8_locale.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 17 };
#define ALWAYS_ALLOWED_BYTES INT64_C(1000000000)

struct Unpacker {
    struct archive *archive;
    int64_t members, allowed_bytes;
    /* A tar comes through tarn's decoder, since libarchive does not verify gzip's checksum. */
    Decoder *tar;
    Buf piece;
    bool has_ended, has_failed;
    Err failure; /* of the decoder */
};

bool unpacker_knows_name(Arena *a, const char *name) {
    return str_among(format_extension(a, name), ".zip .7z .tar .tgz .tbz2 .txz");
}

static bool spend(Unpacker *u, int64_t bytes, Err *err) {
    if ((u->allowed_bytes -= bytes) >= 0) return true;
    err_set(err, ERR_INPUT,
            "it unpacks to over 1 GB and over %d times its size, which is the limit",
            MOST_EXPANSION);
    err_hint(err, "If you trust it, unpack it yourself.");
    return false;
}

static bool read_tar(Unpacker *u, Err *err) {
    u->piece.len = 0;
    return u->has_ended ||
           (cancel_check(err) && decoder_read(u->tar, &u->piece, PIECE_BYTES, &u->has_ended, err) &&
            spend(u, (int64_t)u->piece.len, err));
}

static la_ssize_t feed_tar(struct archive *archive, void *unpacker, const void **piece) {
    (void)archive;
    Unpacker *u = unpacker;
    u->has_failed = !read_tar(u, &u->failure);
    *piece = u->piece.data;
    return u->has_failed ? -1 : (la_ssize_t)u->piece.len;
}

static bool fail_damaged(const Unpacker *u, Err *err) {
    const char *reason = archive_error_string(u->archive);
    if (u->has_failed)
        *err = u->failure;
    else
        err_set(err, ERR_INPUT, "it is damaged or cut off: %.*s",
                (int)strcspn(reason ? reason : "", "\n"), reason ? reason : "");
    return false;
}

static void close_unpacker(void *unpacker) {
    Unpacker *u = unpacker;
    archive_read_free(u->archive);
}

bool unpacker_open(Arena *a, const char *path, Unpacker **out, Err *err) {
    File *file;
    FileInfo info;
    char magic[7] = {0};
    size_t got;
    TRY(file_open(a, path, FILE_READ, &file, err) && file_stat(file, &info, err) &&
        file_read(file, 0, magic, sizeof magic - 1, &got, err));
    Unpacker *u = *out = NEW(a, Unpacker);
    *u = (Unpacker){archive_read_new(),
                    .allowed_bytes = MAX(ALWAYS_ALLOWED_BYTES, info.size * MOST_EXPANSION),
                    .piece.arena = a};
    if (!u->archive) abort();
    arena_defer(a, close_unpacker, u);
    if (str_starts(magic, "PK\3\4") || str_starts(magic, "PK\5\6") ||
        str_starts(magic, "7z\xbc\xaf")) {
        archive_read_support_format_zip_seekable(u->archive);
        archive_read_support_format_7zip(u->archive);
        return archive_read_open_filename(u->archive, path, PIECE_BYTES) == ARCHIVE_OK ||
               fail_damaged(u, err);
    }
    TRY(decoder_open(a, &(TextFile){"", path}, NULL, &u->tar, err));
    archive_read_support_format_tar(u->archive);
    return archive_read_open(u->archive, u, NULL, feed_tar, NULL) == ARCHIVE_OK ||
           fail_damaged(u, err);
}

static bool next_entry(Unpacker *u, const char **name, Err *err) {
    for (*name = NULL; !*name;) {
        struct archive_entry *entry;
        int status = archive_read_next_header(u->archive, &entry);
        if (status == ARCHIVE_EOF) break;
        if (status < ARCHIVE_WARN) return fail_damaged(u, err);
        if (++u->members > MOST_MEMBERS)
            return fail(err, ERR_INPUT, "it has over 100,000 members, which is the limit");
        if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry)) continue;
        if (archive_entry_is_encrypted(entry))
            return fail(err, ERR_INPUT, "it is protected by a password");
        if (archive_entry_size(entry) > u->allowed_bytes)
            return spend(u, archive_entry_size(entry), err);
        if (!(*name = archive_entry_pathname(entry)))
            return fail(err, ERR_INPUT, "a member's name cannot be read");
    }
    while (!*name && u->tar && !u->has_ended) TRY(read_tar(u, err));
    return true;
}

bool unpacker_next(Unpacker *u, const char **name, Err *err) {
    void *before = utf8_locale_enter();
    bool ok = next_entry(u, name, err);
    utf8_locale_leave(before);
    return ok;
}

bool unpacker_read(Unpacker *u, Buf *into, size_t size, bool *ended, Err *err) {
    char *at = buf_reserve(into, size);
    size_t got = 0;
    for (*ended = false; got < size && !*ended;) {
        la_ssize_t made = archive_read_data(u->archive, at + got, size - got);
        if (made < 0) return fail_damaged(u, err);
        *ended = !made;
        got += (size_t)made;
    }
    into->len += got;
    return cancel_check(err) && (u->tar || spend(u, (int64_t)got, err));
}
