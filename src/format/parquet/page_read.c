#include "format/parquet/page_read.h"

#include <isa-l/igzip_lib.h>
#include <snappy-c.h>
#include <zstd.h>

enum { V2_ENCODING = 4, V2_DEFINITION_BYTES, V2_REPETITION_BYTES, V2_IS_COMPRESSED };

ChunkPlace chunk_place_read(ThriftIn *in) {
    int64_t meta[META_DICTIONARY_PAGE + 1] = {0};
    for (Member m = {0}; thrift_next_member(in, &m);) {
        in->broken |= m.id == CHUNK_PATH;
        if (m.id == CHUNK_META && m.type == T_STRUCT)
            thrift_next_numbers(in, meta, COUNT(meta));
        else
            thrift_skip(in, m.type);
    }
    /* Some writers put 0 for a dictionary that is not there. */
    int64_t start =
        meta[meta[META_DICTIONARY_PAGE] >= MAGIC_BYTES ? META_DICTIONARY_PAGE : META_DATA_PAGE];
    return (ChunkPlace){(int)meta[META_CODEC], meta[META_VALUES], start, meta[META_STORED_SIZE]};
}

bool page_header_read(Bytes *from, PageHeader *out) {
    ThriftIn in = {from->data, from->data + from->len};
    int64_t page[PAGE_CHECKSUM + 1] = {[PAGE_CHECKSUM] = INT64_MAX};
    int64_t own[V2_IS_COMPRESSED + 1] = {[V2_IS_COMPRESSED] = true};
    int own_id = 0;
    for (Member m = {0}; thrift_next_member(&in, &m);) {
        if (m.id <= PAGE_CHECKSUM && m.type == T_I32) {
            page[m.id] = thrift_next_i64(&in);
        } else if (m.type == T_STRUCT && !own_id) {
            own_id = m.id;
            thrift_next_numbers(&in, own, COUNT(own));
        } else {
            thrift_skip(&in, m.type);
        }
    }
    TRY(!in.broken);
    *from = (Bytes){in.at, (size_t)(in.end - in.at)};
    *out = (PageHeader){page[PAGE_KIND],
                        page[PAGE_PLAIN_SIZE],
                        page[PAGE_STORED_SIZE],
                        own[HEADER_VALUES],
                        own[HEADER_ENCODING],
                        own[HEADER_REPETITION_ENCODING] == AS_RLE,
                        own[HEADER_DEFINITION_ENCODING] == AS_RLE,
                        .is_compressed = true,
                        .has_checksum = page[PAGE_CHECKSUM] != INT64_MAX,
                        .checksum = (uint32_t)page[PAGE_CHECKSUM]};
    if (out->kind == DATA_PAGE_V2) {
        out->encoding = own[V2_ENCODING];
        out->repetition_bytes = own[V2_REPETITION_BYTES];
        out->definition_bytes = own[V2_DEFINITION_BYTES];
        out->is_compressed = own[V2_IS_COMPRESSED];
    }
    TRY((out->plain_size | out->stored_size | out->values | out->repetition_bytes |
         out->definition_bytes) >>
            31 ==
        0);
    if (out->kind == DICTIONARY_PAGE)
        return own_id == PAGE_OF_DICTIONARY &&
               (out->encoding == AS_PLAIN || out->encoding == AS_PLAIN_DICTIONARY);
    return out->kind == DATA_PAGE ? own_id == PAGE_OF_DATA
                                  : out->kind == DATA_PAGE_V2 && own_id == PAGE_OF_DATA_V2;
}

/* A page may hold several members. */
static bool gunzip(Bytes packed, char *into, size_t size) {
    struct inflate_state z;
    while (size) {
        isal_inflate_init(&z);
        z.crc_flag = ISAL_GZIP;
        z.next_in = (uint8_t *)packed.data;
        z.avail_in = (uint32_t)packed.len;
        z.next_out = (uint8_t *)into;
        z.avail_out = (uint32_t)size;
        TRY(isal_inflate(&z) == ISAL_DECOMP_OK && z.block_state == ISAL_BLOCK_FINISH);
        packed = (Bytes){(const char *)z.next_in, z.avail_in};
        into = (char *)z.next_out;
        size = z.avail_out;
    }
    return true;
}

static bool decompress(int codec, int64_t size, Buf *room, Bytes *bytes) {
    if (codec == CODEC_UNCOMPRESSED) return size == (int64_t)bytes->len;
    TRY(size >= 0 && codec_is_known(codec));
    size_t len = (size_t)size;
    char *plain = buf_reserve(room, len + UNPACK_OVERRUN);
    memset(plain + len, 0, UNPACK_OVERRUN);
    if (codec == CODEC_SNAPPY)
        TRY(snappy_uncompress(bytes->data, bytes->len, plain, &len) == SNAPPY_OK);
    else if (codec == CODEC_GZIPPED)
        TRY(gunzip(*bytes, plain, len));
    else
        len = ZSTD_decompress(plain, len, bytes->data, bytes->len);
    *bytes = (Bytes){plain, len};
    return len == (size_t)size;
}

bool page_open(const PageHeader *header, Bytes body, int codec, bool has_repetitions,
               bool has_definitions, Buf *room, Page *out) {
    *out = (Page){.values = body};
    Bytes *rest = &out->values;
    TRY(take_bytes(rest, (size_t)header->repetition_bytes, &out->repetitions) &&
        take_bytes(rest, (size_t)header->definition_bytes, &out->definitions));
    int64_t size = header->plain_size - header->repetition_bytes - header->definition_bytes;
    TRY(decompress(header->is_compressed && rest->len ? codec : CODEC_UNCOMPRESSED, size, room,
                   rest));
    if (header->kind != DATA_PAGE) return true;
    if (has_repetitions) TRY(header->has_rle_repetitions && take_runs(rest, &out->repetitions));
    return !has_definitions || (header->has_rle_definitions && take_runs(rest, &out->definitions));
}
