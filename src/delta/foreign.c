/* The data ID and epoch of a table that other tools have written to. Their commits leave tarn's
 * txn alone, so the IDs come from the last commit that changed rows, and the last that did more
 * than append. Where the log no longer says, the worst is assumed. */
#include "delta/replay.h"

#include "base/hash.h"
#include "delta/protocol.h"

#include <inttypes.h>

/* The search goes back between one and two times this many commits. It stops at a multiple, so that
 * the IDs of a long run of appends do not move with each one. */
enum { LOOK_BACK = 500 };

static const char *derived_id(Replay *r, const char *kind, int64_t version, const char *hash) {
    const char *table = json_get_text(r->log->metadata, "id");
    const char *text =
        str_fmt(r->scratch, "%s %s %" PRId64 " %s", kind, table ? table : "", version, hash);
    return hash_bytes(r->arena, bytes_of(text));
}

/* `out->hash` is NULL if the entry has been cleaned up. */
static bool effect_of(Replay *r, int64_t version, Effect *out, Err *err) {
    if (r->effects.len && version >= r->effects.items[0].version) {
        *out = r->effects.items[version - r->effects.items[0].version];
        return true;
    }
    Arena *a = arena_new();
    LogEntry entry;
    bool found = log_read(a, log_of(r->snapshot), version, &entry, err);
    *out = found ? entry_effect(r->scratch, &entry) : (Effect){0};
    arena_free(a);
    return found || err->kind == ERR_MISSING;
}

static bool catch_up(Replay *r, const State *known, Err *err) {
    Snapshot *s = r->snapshot;
    bool reshaped =
        !str_eq(known->shape, shape_hash(r->scratch, s->relation.schema, s->relation.partition_by));
    int64_t version = s->version, limit = (version / LOOK_BACK - 1) * LOOK_BACK - 1;
    const char *data_id = NULL, *epoch = NULL;
    for (; !epoch && version > MAX(known->version, limit); version--) {
        Effect e;
        TRY(effect_of(r, version, &e, err));
        if (!e.hash) break;
        bool rewrites = e.removes || (e.has_metadata && reshaped);
        if (!data_id && (rewrites || e.adds)) data_id = derived_id(r, "data", version, e.hash);
        if (rewrites) epoch = derived_id(r, "epoch", version, e.hash);
    }
    if (!epoch && version > known->version &&
        (reshaped || !str_eq(known->files, state_files_hash(r->scratch, s->relation.files)))) {
        epoch = derived_id(r, "epoch", version, "");
        if (!data_id) data_id = derived_id(r, "data", version, "");
    }
    if (data_id) s->state.data_id = data_id;
    if (epoch) s->state.epoch = epoch;
    s->state.foreign_change |= data_id && s->state.record;
    return true;
}

static State state_of(Replay *r, const Snapshot *base) {
    Arena *a = r->arena;
    return (State){base->log->state_id,
                   base->version,
                   {str_copy(a, base->state.data_id), str_copy(a, base->state.epoch),
                    json_keep(a, json_incref(base->state.record)), base->state.foreign_change},
                   shape_hash(r->scratch, base->relation.schema, base->relation.partition_by),
                   state_files_hash(r->scratch, base->relation.files),
                   json_keep(a, json_incref(base->log->chunks))};
}

bool replay_find_state(Replay *r, const Snapshot *base, Err *err) {
    State known = {.version = -1, .table = {"", ""}};
    if (base && base->log->state_id == r->log->state_id)
        known = state_of(r, base);
    else if (r->log->state_id)
        TRY(state_read(r->arena, log_of(r->snapshot), r->log->state_id, &known, err));
    replay_take_state(r, &known);
    if (known.version == r->snapshot->version) return true;
    /* A copy of a table can carry its txn into a log with other numbers. */
    if (known.version > r->snapshot->version) known = (State){.version = -1};
    return catch_up(r, &known, err);
}
