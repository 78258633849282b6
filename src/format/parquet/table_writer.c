/* Routes rows to partitions. Rows that come many at a time go straight into a row group. Those that
 * come a few at a time, or find no room for another row group, are stashed as records until their
 * partition has enough of them and there is room, or until the end. */
#include "format/parquet/table_writer.h"

#include "base/map.h"
#include "format/parquet/coded.h"
#include "format/parquet/partitioning.h"
#include "format/parquet/records.h"
#include "format/parquet/stash.h"
#include "format/parquet/table_files.h"
#include "os/cores.h"
#include "os/os.h"

enum {
    /* More than this makes nothing faster or smaller. */
    USEFUL_MEMORY = 96 << 20,
    USEFUL_MEMORY_PER_THREAD = 32 << 20,
    LEAST_MEMORY = 4 << 20,
};

typedef struct {
    Destination destination;
    Pile pile;
} Partition;

/* What one call works with. Later calls use it again. */
typedef struct Lane {
    TableWriter *writer;
    struct Lane *next;
    Workspace workspace;
    Split split;
    Partition *partitions[PIECE_ROWS]; /* of each slice */
    size_t stashed[PIECE_ROWS];        /* the rows that each of them has in the stash's memory */
    uint32_t rows[PIECE_ROWS];
    Column *columns; /* those that files hold */
    Buf identity;
    Destination *unstashing;
} Lane;

struct TableWriter {
    TableWriterOptions options;
    Partitioning partitioning;
    TableFiles *files;
    Lock *lock; /* guards all below, and every Pile */
    Arena *arena;
    Arena *work_arena; /* of the stash and the lanes; NULL once it is closed */
    Stash *stash;
    Map by_identity;
    LIST(Partition *) partitions;
    Lane *idle_lanes;
};

static void end_work(void *subject) {
    TableWriter *w = subject;
    arena_free(w->work_arena);
    w->work_arena = NULL;
}

bool table_writer_new(Arena *a, const TableWriterOptions *options, TableWriter **out, Err *err) {
    TableWriter *w = *out = NEW(a, TableWriter);
    *w = (TableWriter){*options, .lock = lock_new(a), .arena = arena_child(a)};
    w->options.root = str_copy(a, options->root);
    w->options.threads = MAX(options->threads, 1);
    const Layout *layout;
    TRY(partitioning_new(a, schema_stored(a, schema_copy(a, options->schema)),
                         options->partition_by, &w->partitioning, err));
    TRY(layout_new(a, w->partitioning.data, &layout, err));
    int64_t useful = USEFUL_MEMORY + (int64_t)w->options.threads * USEFUL_MEMORY_PER_THREAD;
    size_t memory =
        (size_t)MAX(MIN(options->memory ? options->memory : useful, useful), LEAST_MEMORY);
    /* What is left over is for encoding. */
    w->work_arena = arena_new();
    w->stash = stash_new(arena_child(w->work_arena), w->lock, memory / 5, options->scratch);
    arena_defer(a, end_work, w);
    w->files = table_files_new(a, &w->options, layout, memory / 9 * 5);
    return true;
}

static Lane *take_lane(TableWriter *w) {
    lock_take(w->lock);
    Lane *lane = w->idle_lanes;
    if (lane) {
        w->idle_lanes = lane->next;
    } else {
        Arena *own = arena_child(w->work_arena);
        lane = NEW(own, Lane);
        lane->writer = w;
        lane->columns = NEW_ARRAY(own, Column, w->partitioning.data.len);
        lane->identity.arena = own;
        workspace_init(&lane->workspace, own);
    }
    lock_release(w->lock);
    return lane;
}

static bool return_lane(TableWriter *w, Lane *lane, bool result) {
    lock_take(w->lock);
    lane->next = w->idle_lanes;
    w->idle_lanes = lane;
    lock_release(w->lock);
    return result;
}

/* Called with the lock. */
static bool find_partition(TableWriter *w, Lane *lane, const Batch *batch, size_t row,
                           Partition **out, Err *err) {
    lane->identity.len = 0;
    partition_identity(&lane->identity, &w->partitioning, batch, row);
    *out = map_get(&w->by_identity, buf_text(&lane->identity));
    if (*out) return true;
    *out = NEW(w->arena, Partition);
    Destination *d = &(*out)->destination;
    TRY(partition_describe(w->arena, &w->partitioning, batch, row, &d->values, &d->folder, err));
    TRY(partition_claim_folder(w->arena, w->options.store, w->options.root, &d->folder, err));
    map_put(w->arena, &w->by_identity, str_copy(w->arena, buf_text(&lane->identity)), *out);
    PUSH(w->arena, &w->partitions, *out);
    return true;
}

static bool find_partitions(TableWriter *w, Lane *lane, const Batch *batch, Err *err) {
    bool ok = true;
    lock_take(w->lock);
    for (size_t i = 0; ok && i < lane->split.count; i++) {
        ok = find_partition(w, lane, batch, pick_row(lane->split.slices[i], 0),
                            &lane->partitions[i], err);
        lane->stashed[i] = lane->partitions[i]->pile.rows;
    }
    lock_release(w->lock);
    return ok;
}

static bool add_records(void *context, Bytes *records, Err *err) {
    Lane *lane = context;
    TableWriter *w = lane->writer;
    bool ok = true;
    while (ok && starts_with_record(*records)) {
        Arena *a = arena_new();
        Batch batch = records_decode(a, w->partitioning.data, records);
        ok = cancel_check(err) && table_files_add(w->files, &lane->workspace, lane->unstashing,
                                                  batch.columns, (Pick){NULL, 0, batch.rows}, err);
        arena_free(a);
    }
    return ok;
}

static bool unstash(TableWriter *w, Lane *lane, Partition *p, Err *err) {
    lock_take(w->lock);
    Pile taken;
    bool ok = stash_take(w->stash, &p->pile, &taken, err);
    lock_release(w->lock);
    TRY(ok);
    if (pile_is_empty(&taken)) return true;
    lane->unstashing = &p->destination;
    TRY(stash_read(w->stash, &taken, add_records, lane, err));
    lock_take(w->lock);
    stash_give_back(w->stash, &taken);
    lock_release(w->lock);
    return true;
}

/* Empties the slice if it goes into a row group, after any rows that were stashed before it. */
static bool try_group(TableWriter *w, Lane *lane, size_t slice, Err *err) {
    Partition *p = lane->partitions[slice];
    Pick *pick = &lane->split.slices[slice];
    bool admitted = !w->partitioning.keys.len;
    if (!admitted)
        TRY(table_files_admit(w->files, &lane->workspace, &p->destination, pick->count,
                              lane->stashed[slice], &admitted, err));
    if (!admitted) return true;
    TRY(unstash(w, lane, p, err));
    TRY(table_files_add(w->files, &lane->workspace, &p->destination, lane->columns, *pick, err));
    pick->count = 0;
    return true;
}

static bool stash_slices(TableWriter *w, Lane *lane, size_t batch_rows, Err *err) {
    const Pick *slices = lane->split.slices;
    size_t count = 0;
    for (size_t i = 0; i < lane->split.count; i++)
        for (size_t k = 0; k < slices[i].count; k++)
            lane->rows[count++] = (uint32_t)pick_row(slices[i], k);
    if (!count) return true;
    Arena *a = arena_new();
    size_t width = w->partitioning.data.len;
    Column *columns = NEW_ARRAY(a, Column, width);
    for (size_t i = 0; i < width; i++)
        columns[i] = column_uncoded(a, &lane->columns[i], batch_rows, (Pick){lane->rows, 0, count});
    Bytes *records = records_encode(a, columns, width, lane->rows, count);
    bool ok = true;
    lock_take(w->lock);
    for (size_t i = 0; ok && i < lane->split.count; records += slices[i++].count)
        if (slices[i].count)
            ok = stash_add(w->stash, &lane->partitions[i]->pile, records, slices[i].count, err);
    lock_release(w->lock);
    arena_free(a);
    return ok;
}

static bool append_rows(TableWriter *w, Lane *lane, const Batch *batch, Pick pick, Err *err) {
    for (size_t i = 0; i < w->partitioning.data.len; i++)
        lane->columns[i] = batch->columns[w->partitioning.data_places[i]];
    for (size_t done = 0; done < pick.count; done += PIECE_ROWS) {
        partition_split(&w->partitioning, batch, pick_part(pick, done, PIECE_ROWS), &lane->split);
        TRY(cancel_check(err) && find_partitions(w, lane, batch, err));
        for (size_t i = 0; i < lane->split.count; i++) TRY(try_group(w, lane, i, err));
        TRY(stash_slices(w, lane, batch->rows, err));
    }
    return true;
}

bool table_writer_append(TableWriter *w, const Batch *batch, const uint32_t *rows, size_t count,
                         Err *err) {
    Lane *lane = take_lane(w);
    Pick pick = {rows, 0, rows ? count : batch->rows};
    Arena *a = arena_new();
    Batch keyed = {arena_copy(a, batch->columns, batch->width * sizeof(Column)), batch->width,
                   batch->rows};
    for (size_t i = 0; i < w->partitioning.keys.len; i++) {
        Column *key = &keyed.columns[w->partitioning.key_places[i]];
        *key = column_uncoded(a, key, batch->rows, (Pick){NULL, 0, batch->rows});
    }
    bool ok = append_rows(w, lane, &keyed, pick, err);
    arena_free(a);
    return return_lane(w, lane, ok);
}

static bool finish_partition(void *context, size_t index, int worker, Err *err) {
    (void)worker;
    TableWriter *w = context;
    Partition *p = w->partitions.items[index];
    Lane *lane = take_lane(w);
    return return_lane(w, lane,
                       unstash(w, lane, p, err) &&
                           table_files_close(w->files, &lane->workspace, &p->destination, err));
}

bool table_writer_close(TableWriter *w, Err *err) {
    if (!w->work_arena) return true;
    TRY(cores_for(w->partitions.len, w->options.threads, finish_partition, w, err));
    end_work(w); /* closing a large scratch file takes a while, as the last syncs do */
    return table_files_settle(w->files, err);
}

bool table_writer_finish(TableWriter *w, Arena *a, DataFiles *out, Err *err) {
    return table_writer_close(w, err) && table_files_finish(w->files, a, out, err);
}
