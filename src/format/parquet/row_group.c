#include "format/parquet/row_group.h"

#include "format/parquet/shred.h"
#include "os/os.h"

RowGroup *row_group_new(const Layout *layout) {
    Arena *a = arena_new();
    RowGroup *g = NEW(a, RowGroup);
    *g = (RowGroup){a, layout, NEW_ARRAY(a, Chunk, layout->leaves.len)};
    for (size_t i = 0; i < layout->leaves.len; i++)
        g->chunks[i] = chunk_new(a, &layout->leaves.items[i]);
    return g;
}

void row_group_free(RowGroup *g) {
    if (g) arena_free(g->arena);
}

static void measure(RowGroup *g) {
    g->bytes_used = g->bytes_held = 0;
    for (size_t i = 0; i < g->layout->leaves.len; i++) {
        g->bytes_used += chunk_bytes_used(&g->chunks[i]);
        g->bytes_held += chunk_bytes_held(&g->chunks[i]);
    }
}

void row_group_add(RowGroup *g, const Column *columns, Pick pick, ChunkScratch *scratch) {
    if (pick.rows && pick.rows[pick.count - 1] - pick.rows[0] == pick.count - 1)
        pick = (Pick){NULL, pick.rows[0], pick.count};
    Chunk *chunk = g->chunks;
    for (size_t i = 0; i < g->layout->schema.len; i++) {
        if (type_is_nested(columns[i].type))
            chunk = shred_column(chunk, &columns[i], pick, scratch);
        else
            chunk_add_flat(chunk++, &columns[i], pick, scratch);
    }
    g->rows += pick.count;
    measure(g);
}

static bool encode_chunk(Chunk *c, PageWriter *pages, Arena *a, Buf *out, ChunkInfo *info,
                         Err *err) {
    if (!c->is_halved) return pages_write(pages, a, c, out, info, err);
    pages->numbers.len = 0;
    Buf own = chunk_unhalve(c, pages->numbers);
    bool ok = pages_write(pages, a, c, out, info, err);
    pages->numbers = c->plain;
    c->plain = own;
    return ok;
}

bool row_group_encode(RowGroup *g, PageWriter *pages, Arena *a, EncodedGroup *out, Err *err) {
    out->bytes.len = 0;
    out->chunks = NEW_ARRAY(a, ChunkInfo, g->layout->leaves.len);
    out->rows = (int64_t)g->rows;
    for (size_t i = 0; i < g->layout->leaves.len; i++) {
        TRY(cancel_check(err));
        TRY(encode_chunk(&g->chunks[i], pages, a, &out->bytes, &out->chunks[i], err));
        chunk_clear(&g->chunks[i]);
    }
    g->rows = 0;
    measure(g);
    return true;
}
