#include "format/parquet/checksums.h"

#include "format/parquet/page_read.h"
#include "os/cores.h"
#include "os/fs.h"
#include "os/os.h"

#include <isa-l/crc.h>

enum { READ_BYTES = 256 << 10, LARGEST_PAGE = 256 << 20, ENOUGH_FOR_HEADER = 16 << 10 };

static bool is_sound(const PageHeader *header, Bytes body, int codec, Buf *room) {
    Page page;
    if (header->has_checksum)
        return header->checksum == crc32_gzip_refl(0, (const uint8_t *)body.data, body.len);
    return codec != CODEC_GZIPPED || header->plain_size > LARGEST_PAGE ||
           page_open(header, body, codec, false, false, room, &page);
}

bool pages_pass_checksums(Bytes *pages, int codec, Buf *room) {
    for (Bytes rest = *pages, body;; *pages = rest) {
        PageHeader header;
        if (!page_header_read(&rest, &header) ||
            !take_bytes(&rest, (size_t)header.stored_size, &body))
            return true;
        TRY(is_sound(&header, body, codec, room));
    }
}

typedef struct {
    ChunkPlace place;
    size_t group;
} Suspect;

typedef struct {
    File *file;
    LIST(Suspect) chunks;
} Inspection;

static void list_group(Arena *a, ThriftIn *in, size_t group, Inspection *out) {
    for (Member m = {0}; thrift_next_member(in, &m);) {
        if (m.id != GROUP_CHUNKS || m.type != T_LIST) {
            thrift_skip(in, m.type);
            continue;
        }
        for (uint64_t left = thrift_next_list(in, m); left && !in->broken; left--) {
            ChunkPlace place = chunk_place_read(in);
            if (!in->broken && place.start > 0 && place.size > 0)
                PUSH(a, &out->chunks, (Suspect){place, group});
        }
    }
}

static void list_chunks(Arena *a, Bytes metadata, Inspection *out) {
    ThriftIn in = {metadata.data, metadata.data + metadata.len};
    Member m = {0};
    while (thrift_next_member(&in, &m) && m.id != FILE_GROUPS) thrift_skip(&in, m.type);
    uint64_t groups = thrift_next_list(&in, m);
    for (size_t i = 0; i < groups && !in.broken; i++) list_group(a, &in, i, out);
}

/* A writer gives a checksum to every page or to none. */
static bool has_page_checksums(Arena *a, const Inspection *in, bool *out, Err *err) {
    PageHeader header;
    char *room = arena_alloc(a, ENOUGH_FOR_HEADER);
    Bytes first = {room};
    TRY(file_read(in->file, in->chunks.items[0].place.start, room, ENOUGH_FOR_HEADER, &first.len,
                  err));
    *out = !page_header_read(&first, &header) || header.has_checksum;
    return true;
}

static bool inspect_chunk(Arena *a, File *file, const Suspect *chunk, Err *err) {
    const ChunkPlace *place = &chunk->place;
    Buf held = {a}, room = {a};
    for (int64_t done = 0; done < place->size && held.len <= LARGEST_PAGE;) {
        size_t got, size = (size_t)MIN(place->size - done, (int64_t)MAX(READ_BYTES, held.len));
        TRY(cancel_check(err) &&
            file_read(file, place->start + done, buf_reserve(&held, size), size, &got, err));
        if (!got) break;
        done += (int64_t)got;
        held.len += got;
        Bytes pages = buf_bytes(&held);
        if (!pages_pass_checksums(&pages, place->codec, &room)) {
            err_set(
                err, ERR_INPUT,
                "the file is damaged: the page at byte %s, in row group %zu, fails its checksum",
                str_count(a, place->start + done - (int64_t)pages.len), chunk->group + 1);
            err_hint(err, "Copy or export the file again.");
            return false;
        }
        memmove(held.data, pages.data, held.len = pages.len);
    }
    return true;
}

static bool inspect_one(void *inspection, size_t index, int worker, Err *err) {
    (void)worker;
    const Inspection *in = inspection;
    Arena *a = arena_new();
    bool ok = inspect_chunk(a, in->file, &in->chunks.items[index], err);
    arena_free(a);
    return ok;
}

static bool inspect(Arena *a, const char *path, Bytes metadata, int threads, Err *err) {
    Inspection in = {0};
    bool has_checksums;
    list_chunks(a, metadata, &in);
    if (!in.chunks.len) return true;
    TRY(file_open(a, path, FILE_READ, &in.file, err) &&
        has_page_checksums(a, &in, &has_checksums, err));
    size_t count = 0;
    EACH (chunk, in.chunks)
        if (has_checksums || chunk->place.codec == CODEC_GZIPPED) in.chunks.items[count++] = *chunk;
    return cores_for(count, threads, inspect_one, &in, err);
}

bool file_pass_checksums(const char *path, Bytes metadata, int threads, Err *err) {
    Arena *a = arena_new();
    bool ok = inspect(a, path, metadata, threads, err);
    arena_free(a);
    return ok;
}
