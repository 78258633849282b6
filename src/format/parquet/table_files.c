#include "format/parquet/table_files.h"

#include "format/parquet/output.h"
#include "format/parquet/partitioning.h"
#include "format/parquet/syncer.h"
#include "os/cores.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/thread.h"

enum {
    FILE_BYTES = 512 << 20,
    GROUP_SHARE = 2 << 20, /* the least memory that a row group should be able to count on */
    DECENT_ROWS = 1 << 14,
    DECENT_BYTES = 4 << 20,
    /* With both, a group gains nothing by growing, and its memory is better used again. */
    AMPLE_ROWS = ROW_GROUP_ROWS / 4,
    AMPLE_BYTES = 8 << 20,
    ROWS_TO_JOIN_GROUP = 48,
    ROWS_TO_START_GROUP = 1024,
    /* So many of a batch's rows for one partition mean that the input comes in runs. */
    RUN_ROWS = PIECE_ROWS / 8,
    /* Time is counted in rows added. Threads read different parts of sorted input, so a partition
     * may rest while one thread catches up with where another began. */
    RESTING_ROWS = 1 << 15,
    FINISHED_ROWS_PER_THREAD = 1 << 18,
};

struct TableFile {
    Destination *destination;
    DataFile result;
    int64_t promised_rows;
    size_t groups;       /* those under way, and those being written */
    struct Draft *draft; /* the first of those that take rows */
    size_t turns_given;  /* to groups, as they stop taking rows */
    Lock *lock;          /* guards what follows */
    size_t turns_taken;
    Output output; /* its arena is NULL once the syncer has it */
};

/* A row group under way, in whose arena it lives. While it is `busy`, its group belongs to one
 * thread. */
typedef struct Draft {
    RowGroup *group;
    TableFile *file;
    struct Draft *next; /* of the same file */
    bool busy;
    const void *thread; /* the one that last added to it */
    int64_t added_at;
    size_t counted_bytes;
    size_t turn; /* in its file */
} Draft;

/* Writes a draft while the thread that found it due goes on: to more rows of an ordered write, or
 * to the other drafts of a file that is ending. */
typedef struct {
    TableFiles *files;
    Arena *arena;
    Arena *thread_arena; /* NULL until its first draft */
    Thread *thread;
    Draft *draft; /* NULL while it is idle */
    Workspace workspace;
} Helper;

struct TableFiles {
    TableWriterOptions options;
    const Layout *layout;
    const char *id; /* in the name of every file */
    size_t memory, group_bytes, most_drafts;
    Syncer *syncer;
    bool finished;
    Lock *lock; /* guards all below, and every Destination, TableFile and Draft */
    Arena *arena;
    LIST(TableFile *) files;
    LIST(Draft *) drafts;
    LIST(Draft *) spares; /* written, and kept for their memory */
    LIST(Helper *) helpers;
    Err *failure; /* a helper's */
    size_t held_bytes;
    int64_t now;
};

static void remove_folders(TableFiles *t, const char *folder) {
    for (; *folder && !str_eq(folder, "."); folder = path_folder(t->arena, folder)) {
        const char *key = path_join(t->arena, t->options.root, folder);
        if (!fs_remove_empty_folder(store_url(t->arena, t->options.store, key))) return;
    }
}

static void release(void *subject) {
    TableFiles *t = subject;
    EACH (draft, t->drafts) row_group_free((*draft)->group);
    EACH (spare, t->spares) row_group_free((*spare)->group);
    if (t->finished) return;
    DataFiles written = {0};
    EACH (file, t->files) {
        if (!(*file)->output.arena) PUSH(t->arena, &written, (*file)->result);
        arena_free((*file)->output.arena);
    }
    files_discard(t->options.store, t->options.root, written);
    if (store_is_local(t->options.store))
        EACH (file, t->files) remove_folders(t, (*file)->destination->folder);
}

static void end_thread(Helper *h) {
    if (h->thread_arena) thread_join(h->thread);
    arena_free(h->thread_arena);
}

static void stop_helpers(void *subject) {
    TableFiles *t = subject;
    lock_take(t->lock);
    for (size_t i = 0; i < t->helpers.len; i++)
        while (t->helpers.items[i]->draft) lock_wait(t->lock, -1);
    lock_release(t->lock);
    while (t->helpers.len) {
        Helper *h = t->helpers.items[--t->helpers.len];
        end_thread(h);
        arena_free(h->arena);
    }
}

TableFiles *table_files_new(Arena *a, const TableWriterOptions *options, const Layout *layout,
                            size_t memory) {
    TableFiles *t = NEW(a, TableFiles);
    size_t threads = (size_t)options->threads;
    *t = (TableFiles){*options,
                      layout,
                      random_uuid(a),
                      memory,
                      .group_bytes = memory / (2 * threads),
                      .most_drafts = MAX(memory / GROUP_SHARE, threads),
                      .lock = lock_new(a),
                      .arena = arena_child(a)};
    arena_defer(a, release, t);
    t->syncer = syncer_new(a); /* which therefore stops before anything is removed */
    arena_defer(a, stop_helpers, t);
    return t;
}

void workspace_init(Workspace *ws, Arena *a) {
    ws->pages = page_writer_new(a, true, false);
    ws->encoded.bytes.arena = a;
}

/* From here to `unlist`, the caller holds the lock. */

static TableFile *start_file(TableFiles *t, Destination *d) {
    const char *name = str_fmt(t->arena, "part-%05zu-%s.parquet", t->files.len, t->id);
    TableFile *file = NEW(t->arena, TableFile);
    Arena *own = arena_new();
    *file = (TableFile){
        d, {path_join(t->arena, d->folder, name), .partition = d->values}, .lock = lock_new(own)};
    file->output =
        (Output){own, t->options.store, path_join(own, t->options.root, file->result.path),
                 t->layout, column_hashes_new(own)};
    PUSH(t->arena, &t->files, file);
    return file;
}

static bool is_sealed(const TableFile *file) { return file->destination->file != file; }

static Draft *start_draft(TableFiles *t, TableFile *file) {
    Draft *draft = t->spares.len ? t->spares.items[--t->spares.len] : NULL;
    RowGroup *group = draft ? draft->group : row_group_new(t->layout);
    if (!draft) draft = NEW(group->arena, Draft);
    *draft = (Draft){group, file, file->draft, .counted_bytes = group->bytes_held};
    file->draft = draft;
    file->groups++;
    PUSH(t->arena, &t->drafts, draft);
    return draft;
}

/* Threads that bring whole batches to one partition each get a draft, and keep to it so that runs
 * of input stay together. For a few rows it is better to wait. */
static Draft *take_draft(TableFiles *t, Destination *d, size_t rows) {
    static _Thread_local char this_thread;
    Draft *found = NULL;
    while (!found) {
        if (!d->file) d->file = start_file(t, d);
        for (Draft *draft = d->file->draft; draft; draft = draft->next)
            if (!draft->busy && (!found || draft->thread == &this_thread)) found = draft;
        if (!found && (!d->file->draft || rows >= RUN_ROWS)) found = start_draft(t, d->file);
        if (!found) lock_wait(t->lock, -1);
    }
    found->busy = true;
    found->thread = &this_thread;
    return found;
}

static int64_t rest_of(const TableFiles *t, const Draft *draft) { return t->now - draft->added_at; }

static bool is_decent(const Draft *draft) {
    return draft->group->rows >= DECENT_ROWS || draft->group->bytes_used >= DECENT_BYTES;
}

/* From here on, decent drafts are written early, and scattered rows are turned away from the rest.
 * Those go on where they stopped when their rows come back from the stash. */
static bool is_crowded(const TableFiles *t) { return t->held_bytes > t->memory / 8 * 7; }

/* The larger a draft is, the less it gains by waiting, and the more memory it keeps from others. */
static bool has_rested(const TableFiles *t, const Draft *draft) {
    int64_t size = MAX((int64_t)draft->group->rows / DECENT_ROWS, 1);
    return rest_of(t, draft) * size > (int64_t)t->options.threads * FINISHED_ROWS_PER_THREAD;
}

static bool is_due(const TableFiles *t, const Draft *draft) {
    const RowGroup *g = draft->group;
    return is_sealed(draft->file) || g->rows >= ROW_GROUP_ROWS || g->bytes_used >= t->group_bytes ||
           (g->rows >= AMPLE_ROWS && g->bytes_used >= AMPLE_BYTES) ||
           (is_decent(draft) && has_rested(t, draft));
}

/* Where memory is short, a draft is the better to write the larger it is and the longer it rests.
 */
static double ripeness(const TableFiles *t, const Draft *draft) {
    return (double)draft->group->bytes_used * (double)(RESTING_ROWS + rest_of(t, draft));
}

static Draft *next_to_write(TableFiles *t) {
    while (is_crowded(t) && t->spares.len) {
        RowGroup *spare = t->spares.items[--t->spares.len]->group;
        t->held_bytes -= spare->bytes_held;
        row_group_free(spare);
    }
    Draft *ripest = NULL;
    EACH (draft, t->drafts) {
        if ((*draft)->busy) continue;
        if (is_due(t, *draft)) return *draft;
        bool must_go = is_decent(*draft) ? is_crowded(t) : t->held_bytes > t->memory;
        if (must_go && (!ripest || ripeness(t, *draft) > ripeness(t, ripest))) ripest = *draft;
    }
    return ripest;
}

/* One that has rested longest, so that sorted input never runs out of room. A partition gives up a
 * small draft only once, since input that keeps coming back would be cut into crumbs. */
static Draft *next_to_displace(const TableFiles *t) {
    Draft *oldest = NULL;
    EACH (it, t->drafts) {
        Draft *draft = *it;
        if (draft->busy || rest_of(t, draft) < RESTING_ROWS) continue;
        if (draft->file->destination->displaced && !is_decent(draft)) continue;
        if (!oldest || draft->added_at < oldest->added_at) oldest = draft;
    }
    return oldest;
}

static void unlist(TableFiles *t, Draft *draft) {
    Draft **link = &draft->file->draft;
    while (*link != draft) link = &(*link)->next;
    *link = draft->next;
    draft->turn = draft->file->turns_given++;
    t->held_bytes -= draft->counted_bytes; /* or other threads would write drafts to free it too */
    EACH (it, t->drafts)
        if (*it == draft) *it = t->drafts.items[--t->drafts.len];
}

static bool check_moments(const Layout *layout, const EncodedGroup *group, Err *err) {
    for (size_t i = 0; i < layout->leaves.len; i++) {
        const Leaf *leaf = &layout->leaves.items[i];
        const Bounds *b = &group->chunks[i].bounds;
        if (b->state == BOUNDS_KNOWN && !(moment_is_portable(leaf->type, b->min.integer) &&
                                          moment_is_portable(leaf->type, b->max.integer)))
            return fail_unportable_moment(leaf->name, err);
    }
    return true;
}

static bool write_group(const Draft *draft, bool in_turn, Workspace *ws, bool *full, Err *err) {
    TableFile *file = draft->file;
    RowGroup *group = draft->group;
    Arena *a = arena_new();
    bool ok = row_group_encode(group, &ws->pages, a, &ws->encoded, err) &&
              check_moments(group->layout, &ws->encoded, err);
    lock_take(file->lock);
    while (in_turn && file->turns_taken != draft->turn) lock_wait(file->lock, -1);
    ok = ok && output_add(&file->output, &ws->encoded, err);
    *full = file->output.size >= FILE_BYTES;
    file->turns_taken++;
    lock_wake_all(file->lock);
    lock_release(file->lock);
    arena_free(a);
    return ok;
}

/* The rest of this file's functions are called with the lock, and let go of it meanwhile. */

static bool end_file(TableFiles *t, TableFile *file, Err *err) {
    Output *o = &file->output;
    lock_release(t->lock);
    Bounds *bounds = NEW_ARRAY(o->arena, Bounds, t->layout->leaves.len);
    for (size_t i = 0; i < t->layout->leaves.len; i++) bounds[i] = output_bounds(o, i);
    const char *stats = stats_json(o->arena, t->layout->schema, bounds, o->rows);
    bool ok = output_end(o, err);
    lock_take(t->lock);
    TRY(ok);
    file->result.stats = str_copy(t->arena, stats);
    file->result.size = o->size;
    file->result.rows = o->rows;
    file->result.modified_ms = os_now() / 1000;
    Arena *owner = o->arena;
    o->arena = NULL;
    lock_release(t->lock);
    ok = syncer_add(t->syncer, o->upload, owner, &file->result.checksum, err);
    lock_take(t->lock);
    return ok;
}

static bool write_unlisted(TableFiles *t, Workspace *ws, Draft *draft, Err *err) {
    TableFile *file = draft->file;
    RowGroup *group = draft->group;
    lock_release(t->lock);
    bool full, ok = write_group(draft, t->options.ordered, ws, &full, err);
    lock_take(t->lock);
    if (ok && t->spares.len < (size_t)t->options.threads) {
        t->held_bytes += group->bytes_held;
        PUSH(t->arena, &t->spares, draft);
    } else {
        row_group_free(group);
    }
    TRY(ok);
    if (full && !is_sealed(file)) file->destination->file = NULL;
    return --file->groups || !is_sealed(file) || end_file(t, file, err);
}

static void help(void *subject) {
    Helper *h = subject;
    TableFiles *t = h->files;
    TableFile *file = h->draft->file;
    Err err;
    lock_take(t->lock);
    bool ok = write_unlisted(t, &h->workspace, h->draft, &err);
    /* If that filled the file, no rows may come to make its last draft due. */
    for (Draft *last; ok && is_sealed(file) && (last = file->draft) && !last->busy;) {
        unlist(t, last);
        ok = write_unlisted(t, &h->workspace, last, &err);
    }
    if (!ok && !t->failure) t->failure = arena_copy(t->arena, &err, sizeof err);
    cores_give_back();
    h->draft = NULL;
    lock_wake_all(t->lock);
    lock_release(t->lock);
}

/* False if no core is spare. */
static bool hand_to_helper(TableFiles *t, Draft *draft) {
    Helper *h = NULL;
    EACH (known, t->helpers)
        if (!(*known)->draft) h = *known;
    TRY((h || (int)t->helpers.len + 1 < t->options.threads) && cores_borrow());
    if (!h) {
        Arena *own = arena_new();
        h = NEW(own, Helper);
        h->files = t;
        h->arena = own;
        workspace_init(&h->workspace, own);
        PUSH(t->arena, &t->helpers, h);
    }
    end_thread(h);
    h->draft = draft;
    h->thread_arena = arena_new();
    h->thread = thread_start(h->thread_arena, help, h);
    return true;
}

static bool check_helpers(const TableFiles *t, Err *err) {
    if (t->failure) *err = *t->failure;
    return !t->failure;
}

static bool write_draft(TableFiles *t, Workspace *ws, Draft *draft, Err *err) {
    TRY(check_helpers(t, err));
    unlist(t, draft);
    bool has_more = t->options.ordered || (is_sealed(draft->file) && draft->file->draft);
    return (has_more && is_decent(draft) && hand_to_helper(t, draft)) ||
           write_unlisted(t, ws, draft, err);
}

static bool add_rows(TableFiles *t, Workspace *ws, Destination *d, const Column *columns, Pick pick,
                     Err *err) {
    int64_t limit = t->options.max_rows_per_file ? t->options.max_rows_per_file : INT64_MAX;
    for (size_t done = 0; done < pick.count;) {
        Draft *draft = take_draft(t, d, pick.count - done);
        Pick part = pick_part(pick, done, (size_t)(limit - draft->file->promised_rows));
        draft->file->promised_rows += (int64_t)part.count;
        if (draft->file->promised_rows == limit) d->file = NULL;
        lock_release(t->lock);
        row_group_add(draft->group, columns, part, &ws->scratch);
        lock_take(t->lock);
        t->held_bytes += draft->group->bytes_held - draft->counted_bytes;
        draft->counted_bytes = draft->group->bytes_held;
        draft->added_at = t->now += (int64_t)part.count;
        draft->busy = false;
        lock_wake_all(t->lock);
        while ((draft = next_to_write(t))) TRY(write_draft(t, ws, draft, err));
        done += part.count;
    }
    return true;
}

static bool close_destination(TableFiles *t, Workspace *ws, Destination *d, Err *err) {
    TableFile *file = d->file;
    if (!file) return true;
    d->file = NULL;
    if (!file->groups) return end_file(t, file, err);
    while (file->draft) TRY(write_draft(t, ws, file->draft, err));
    return true;
}

static bool admit(TableFiles *t, Workspace *ws, const Destination *d, size_t rows, size_t waiting,
                  bool *admitted, Err *err) {
    bool is_run = rows >= RUN_ROWS;
    if (d->file && d->file->draft) {
        *admitted = is_run || !is_crowded(t);
    } else if (rows + waiting < ROWS_TO_START_GROUP) {
        *admitted = false;
    } else if (t->drafts.len < t->most_drafts) {
        *admitted = is_run || !is_crowded(t);
    } else {
        Draft *displaced = is_run ? next_to_displace(t) : NULL;
        *admitted = displaced;
        if (!displaced) return true;
        displaced->file->destination->displaced = true;
        return write_draft(t, ws, displaced, err);
    }
    return true;
}

static bool unlock(TableFiles *t, bool result) {
    lock_release(t->lock);
    return result;
}

bool table_files_admit(TableFiles *t, Workspace *ws, const Destination *d, size_t rows,
                       size_t waiting, bool *admitted, Err *err) {
    *admitted = false;
    if (rows < ROWS_TO_JOIN_GROUP && rows + waiting < ROWS_TO_START_GROUP) return true;
    lock_take(t->lock);
    return unlock(t, admit(t, ws, d, rows, waiting, admitted, err));
}

bool table_files_add(TableFiles *t, Workspace *ws, Destination *d, const Column *columns, Pick pick,
                     Err *err) {
    lock_take(t->lock);
    return unlock(t, add_rows(t, ws, d, columns, pick, err));
}

bool table_files_close(TableFiles *t, Workspace *ws, Destination *d, Err *err) {
    lock_take(t->lock);
    return unlock(t, close_destination(t, ws, d, err));
}

bool table_files_settle(TableFiles *t, Err *err) {
    stop_helpers(t);
    while (t->spares.len) row_group_free(t->spares.items[--t->spares.len]->group);
    return check_helpers(t, err);
}

bool table_files_finish(TableFiles *t, Arena *a, DataFiles *out, Err *err) {
    TRY(syncer_wait(t->syncer, err));
    *out = (DataFiles){0};
    EACH (file, t->files) PUSH(a, out, file_copy(a, &(*file)->result, t->options.partition_by.len));
    t->finished = true;
    return true;
}
