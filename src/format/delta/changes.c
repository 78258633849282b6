#include "format/delta/snapshot.h"

#include "format/delta/actions.h"
#include "format/delta/state.h"

#include <inttypes.h>

typedef struct {
    Arena *arena;
    StrList partition_by;
    TableChanges *found;
} Changes;

static bool gather(Changes *c, const LogEntry *entry, const char *kind, DataFiles *into, Err *err) {
    EACH_ACTION(body, entry, kind) {
        if (!action_changes_data(body)) continue;
        DataFile file;
        TRY(action_file(c->arena, body, c->partition_by, &file, err));
        if (!file.partition)
            return fail(err, ERR_MISSING, "the log does not say which partition \"%s\" was in",
                        file.path);
        PUSH(c->arena, into, file);
    }
    return true;
}

static bool gather_entry(void *context, const LogEntry *entry, Err *err) {
    Changes *c = context;
    const json_t *own = json_object_get(entry_action(entry, "commitInfo"), "tarn");
    if (json_get_bool(own, "mends"))
        return fail(err, ERR_MISSING, "the table has been repaired after damage");
    c->found->has_erasure |= json_get_bool(own, "erases");
    DataFiles *added = json_get_bool(own, "expiry") ? &c->found->unexpired : &c->found->added;
    return gather(c, entry, "add", added, err) &&
           gather(c, entry, "remove", &c->found->removed, err);
}

/* One of tarn's commits names a state file that says it. Any other has to be worked out. */
static bool find_data_id(Arena *a, Db *db, Log log, int64_t version, const char **out, Err *err) {
    LogEntry entry;
    const Snapshot *then;
    if (log_read(a, log, version, &entry, err)) {
        if (entry_state_id(&entry)) return state_data_id(a, log, entry_state_id(&entry), out, err);
    } else {
        TRY(err->kind == ERR_MISSING);
    }
    TRY(snapshot_load(a, db, log.store, log.root, version, &then, err));
    *out = then->state.data_id;
    return true;
}

bool snapshot_data_id(Arena *a, Db *db, const Snapshot *s, int64_t version, const char **out,
                      Err *err) {
    Arena *scratch = arena_new();
    bool ok = find_data_id(scratch, db, log_of(s), version, out, err);
    *out = ok ? str_copy(a, *out) : NULL;
    arena_free(scratch);
    return ok;
}

bool snapshot_changes(Arena *a, const Snapshot *s, int64_t since, TableChanges *out, Err *err) {
    *out = (TableChanges){0};
    if (since > s->version) return fail(err, ERR_MISSING, "there is no version %" PRId64, since);
    Changes changes = {a, s->log->partition_keys, out};
    return log_each(log_of(s), since + 1, s->version, gather_entry, &changes, err);
}
