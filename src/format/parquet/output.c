#include "format/parquet/output.h"

#include "format/parquet/bounds.h"

/* A smaller file is as quickly verified whole. */
enum { WORTH_COLUMN_HASHES = 1 << 20 };

static bool send(Output *o, Bytes bytes, Err *err) {
    if (!o->upload) {
        TRY(store_upload(o->store, o->arena, o->key, &o->upload, err));
        TRY(upload_write(o->upload, bytes_of("PAR1"), err));
        o->size = (int64_t)strlen("PAR1");
    }
    o->size += (int64_t)bytes.len;
    return upload_write(o->upload, bytes, err);
}

/* For the group that has just been sent. A column's chunks lie together. */
static void hash_columns(const Output *o, const EncodedGroup *group) {
    const ChunkInfo *chunk = group->chunks;
    EACH (field, o->layout->schema) {
        int64_t start = chunk->start;
        chunk += leaf_count(field->type);
        column_hashes_add(o->column_hashes, field->name,
                          o->size - (int64_t)group->bytes.len + start,
                          (Bytes){group->bytes.data + start, (size_t)(chunk[-1].end - start)});
    }
}

bool output_add(Output *o, const EncodedGroup *group, Err *err) {
    TRY(send(o, (Bytes){group->bytes.data, group->bytes.len}, err));
    if (o->column_hashes) hash_columns(o, group);
    size_t leaves = o->layout->leaves.len;
    ChunkInfo *chunks = arena_copy(o->arena, group->chunks, leaves * sizeof *chunks);
    for (size_t i = 0; i < leaves; i++)
        chunks[i].bounds = bounds_copy(o->arena, &o->layout->leaves.items[i], chunks[i].bounds);
    PUSH(o->arena, &o->groups,
         (GroupInfo){o->size - (int64_t)group->bytes.len, group->rows, chunks});
    o->rows += group->rows;
    return true;
}

bool output_end(Output *o, Err *err) {
    Buf footer = {arena_new()};
    if (o->column_hashes && o->size >= WORTH_COLUMN_HASHES) {
        upload_begin_tail(o->upload, o->arena);
        column_hashes_write(o->column_hashes, &footer);
    }
    footer_write(&footer, o->layout, o->groups);
    bool ok = send(o, buf_bytes(&footer), err);
    arena_free(footer.arena);
    return ok;
}

Bounds output_bounds(const Output *o, size_t leaf) {
    Bounds all = {BOUNDS_EMPTY};
    EACH (group, o->groups)
        bounds_merge(o->layout->leaves.items[leaf].type, &all, &group->chunks[leaf].bounds);
    return all;
}
