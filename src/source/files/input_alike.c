/* Parquet files that are alike, but too large to splice, become a bundle by way of one scan of them
 * all. DuckDB gives each row group to one thread, and many writers give such a file only one. */
#include "source/files/input_parts.h"

#include "db/scan.h"
#include "source/files/splice/splice.h"

/* A corrected file costs a rewrite of its whole bundle, so that is no larger than the threads need.
 */
enum { GROUPS_PER_THREAD = 2, MOST_BYTES = 4 * MOST_BUNDLE_BYTES };

typedef struct {
    ArrowMarks marks;
    UnopenedList members;
    size_t row_groups;
    int64_t bytes;
} Alike;

typedef struct {
    Arena *arena;
    size_t enough_groups;
    Map open; /* by likeness */
    LIST(Alike *) all;
} Sorting;

static Sql labelled_scan(Arena *a, UnopenedList members) {
    StrList paths = {0};
    SqlList labels = {0};
    EACH (member, members) {
        PUSH(a, &paths, member->file->path);
        PUSH(a, &labels, sql_fmt(a, "%L", member->file->label));
    }
    return sql_fmt(a, "SELECT * EXCLUDE (%I), [%S][%I + 1] AS %I FROM (%S)", FILE_INDEX_COLUMN,
                   sql_join(a, labels, ","), FILE_INDEX_COLUMN, SPLICE_LABEL,
                   scan_parquet_files(a, paths));
}

/* The scan's own columns must not be hidden by the file's. */
static bool may_share_scan(const Unopened *one) {
    Schema stored = one->input->stored;
    return !one->input->bundle && !one->input->keeps_nanoseconds &&
           file_may_be_bundled(one->file) && schema_find(stored, "file_index") < 0 &&
           schema_find(stored, FILE_INDEX_COLUMN) < 0 && schema_find(stored, SPLICE_LABEL) < 0;
}

static void place(Sorting *s, const Unopened *one, const Piece *piece) {
    Arena *a = s->arena;
    if (!piece->likeness || piece->groups.len >= s->enough_groups) return;
    Alike *alike = map_get(&s->open, piece->likeness);
    if (!alike || alike->row_groups >= s->enough_groups ||
        alike->bytes + one->file->size > MOST_BYTES) {
        alike = NEW(a, Alike);
        alike->marks = arrow_marks_copy(a, piece->footer.marks);
        map_put(a, &s->open, str_copy(a, piece->likeness), alike);
        PUSH(a, &s->all, alike);
    }
    PUSH(a, &alike->members, *one);
    alike->row_groups += MAX(piece->groups.len, 1);
    alike->bytes += one->file->size;
}

static bool read_and_place(Sorting *s, const Unopened *one, Err *err) {
    Arena *scratch = arena_new();
    Piece piece = {0};
    bool ok = footer_read(scratch, one->file->path, &piece.footer, err);
    if (ok) piece_describe(scratch, &piece);
    place(s, one, &piece);
    arena_free(scratch);
    return ok;
}

bool parquet_inputs_share_scans(Arena *a, Conn *conn, UnopenedList inputs,
                                const ReadOptions *options, Node *kinds, Err *err) {
    size_t threads = (size_t)db_limits(conn_db(conn)).threads;
    Sorting s = {a, threads * GROUPS_PER_THREAD};
    if (threads == 1 || inputs.len == 1) return true;
    EACH (each, inputs) TRY(!may_share_scan(each) || read_and_place(&s, each, err));
    EACH (it, s.all) {
        UnopenedList members = (*it)->members;
        Input together = {0};
        if (members.len == 1) continue;
        bool ok = parquet_scan_open(a, conn, members.items[0].file, (*it)->marks,
                                    labelled_scan(a, members), options, &together, err) &&
                  bundle_make(a, conn, together.shape, members, options, kinds, err);
        /* Taken one at a time, they will show which is at fault. */
        TRY(ok || err->kind == ERR_INPUT || err->kind == ERR_ENGINE);
    }
    return true;
}
