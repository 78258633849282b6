/* Small Parquet files that are alike become a bundle, by way of a splice. Whatever goes wrong with
 * one leaves its files to be opened one at a time, which tells which of them is at fault. */
#include "source/files/input_parts.h"

#include "os/cores.h"
#include "os/os.h"
#include "source/files/splice/splice.h"

enum {
    SMALL_PARQUET_BYTES = 4 << 20,
    TINY_GROUP_ROWS = 2048, /* DuckDB starts on a column chunk in the time that it reads so many */
    MOST_GROWTH = 16,       /* of a file that is decoded */
    MOST_SCHEMAS = 64,
    ROUND_BYTES = 1 << 20, /* of files that are read side by side */
    MOST_HELD_BYTES = 8 << 20,
};

typedef struct {
    Splice *splice;
    ArrowMarks marks;
    UnopenedList members;
} Group;

typedef struct {
    Arena *arena;
    const char *scratch;
    Map open; /* by likeness */
    LIST(Group *) all;
} Groups;

static Group *group_new(Groups *groups, const Piece *first) {
    Arena *a = groups->arena;
    Group *group = NEW(a, Group);
    group->splice = splice_new(a, groups->scratch, first);
    group->marks = arrow_marks_copy(a, first->footer.marks);
    map_put(a, &groups->open, str_copy(a, first->likeness), group);
    PUSH(a, &groups->all, group);
    return group;
}

typedef struct {
    Unopened input;
    Arena *arena;
    Piece piece;
    const PlainValues *plain;
} Candidate;
typedef LIST(Candidate) Candidates;

static bool read_candidate(void *candidates, size_t index, int worker, Err *err) {
    (void)worker;
    Candidate *c = (Candidate *)candidates + index;
    const Piece *piece = &c->piece;
    TRY(cancel_check(err) && piece_read(c->arena, c->input.file->path, &c->piece, err));
    if (piece->likeness && piece->rows < (int64_t)piece->groups.len * TINY_GROUP_ROWS)
        c->plain = piece_decode(c->arena, piece, piece->bytes.len * MOST_GROWTH);
    return true;
}

static bool add_candidate(Groups *groups, const Candidate *c, Err *err) {
    if (!c->piece.likeness) return true;
    Group *group = map_get(&groups->open, c->piece.likeness);
    if (!group && groups->open.len == MOST_SCHEMAS) return true;
    if (!group || splice_is_full(group->splice)) group = group_new(groups, &c->piece);
    PUSH(groups->arena, &group->members, c->input);
    return splice_add(group->splice, &c->piece, c->plain, c->input.file->label, err);
}

static bool add_round(Groups *groups, Candidates round, int threads, Err *err) {
    TRY(cores_for(round.len, threads, read_candidate, round.items, err));
    EACH (candidate, round) TRY(add_candidate(groups, candidate, err));
    size_t held = 0;
    EACH (group, groups->all) held += splice_held((*group)->splice);
    EACH (group, groups->all)
        if (held > MOST_HELD_BYTES && splice_held((*group)->splice))
            TRY(splice_flush((*group)->splice, err));
    return true;
}

static bool open_group(Arena *a, Conn *conn, const Group *group, const ReadOptions *options,
                       Node *kinds, Err *err) {
    InputFile file = {group->members.items[0].file->name};
    Input all = {0};
    TRY(splice_finish(group->splice, &file.path, err));
    TRY(parquet_splice_open(a, conn, &file, group->marks, options, &all, err));
    return all.keeps_nanoseconds ||
           bundle_make(a, conn, all.shape, group->members, options, kinds, err);
}

static bool may_splice(const InputFile *file) {
    return file_may_be_bundled(file) && file->size <= SMALL_PARQUET_BYTES;
}

bool parquet_inputs_bundle(Arena *a, Conn *conn, UnopenedList inputs, const ReadOptions *options,
                           Node *kinds, Err *err) {
    Limits limits = db_limits(conn_db(conn));
    Groups groups = {a, limits.scratch};
    for (size_t i = 0; inputs.len > 1 && i < inputs.len;) {
        Arena *scratch = arena_new();
        Candidates round = {0};
        for (int64_t size = 0; i < inputs.len && size < ROUND_BYTES; i++) {
            if (!may_splice(inputs.items[i].file)) continue;
            PUSH(scratch, &round, (Candidate){inputs.items[i], arena_child(scratch)});
            size += inputs.items[i].file->size;
        }
        bool ok = add_round(&groups, round, limits.threads, err);
        arena_free(scratch);
        TRY(ok);
    }
    EACH (group, groups.all)
        if ((*group)->members.len > 1 && !open_group(a, conn, *group, options, kinds, err))
            TRY(err->kind == ERR_INPUT || err->kind == ERR_ENGINE);
    return true;
}
