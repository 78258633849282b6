#include "format/delta/checkpoint.h"

#include "base/fault.h"
#include "format/delta/actions.h"
#include "format/delta/checkpoint_file.h"
#include "format/delta/protocol.h"
#include "format/delta/retention.h"
#include "os/fs.h"
#include "os/os.h"

#include <inttypes.h>

enum {
    COMMITS_BETWEEN = 100,
    BYTES_BETWEEN = 2 << 20, /* of entries, which take far longer to parse */
    MANY_REMOVALS = 50000,
};

/* What DuckDB says of a checkpoint that it cannot read is put down to the file. Always false. */
static bool blame(Arena *a, Log log, const LogFile *checkpoint, Err *err) {
    if (err->kind == ERR_ENGINE) err->kind = ERR_DAMAGED;
    err->line = 0;
    err->detail[0] = 0;
    err_context(err, "checkpoint \"%s\"", store_url(a, log.store, checkpoint->keys.items[0]));
    return false;
}

static const char *text_at(Arena *a, const Column *column, size_t row) {
    if (!column_has(column, row)) return NULL;
    Bytes text = text_bytes((const Text *)column->values + row);
    return text.len ? str_slice(a, text.data, text.len) : NULL;
}

static int64_t integer_at(const Column *column, size_t row) {
    return column_has(column, row) ? (int64_t)column_integer(column, row) : 0;
}

enum { ADD_PATH, ADD_SIZE, ADD_MODIFIED, ADD_STATS, ADD_CHECKSUM, ADD_DELETIONS, ADD_PARTITION };

static bool take_adds(void *replay, const Batch *batch, Err *err) {
    Replay *r = replay;
    const Column *c = batch->columns;
    for (size_t row = 0; row < batch->rows; row++) {
        DataFile file = {.size = integer_at(&c[ADD_SIZE], row),
                         .modified_ms = integer_at(&c[ADD_MODIFIED], row),
                         .partition =
                             NEW_ARRAY(r->arena, const char *, batch->width - ADD_PARTITION),
                         .stats = text_at(r->arena, &c[ADD_STATS], row),
                         .checksum = text_at(r->arena, &c[ADD_CHECKSUM], row)};
        const char *text = text_at(r->scratch, &c[ADD_DELETIONS], row);
        json_t *vector = NULL;
        TRY(!text || json_parse(r->scratch, bytes_of(text), "its checkpoint", &vector, err));
        TRY(action_count_rows(r->arena, vector, &file, err));
        TRY(action_path(r->arena, text_at(r->scratch, &c[ADD_PATH], row), &file.path, err));
        for (size_t i = ADD_PARTITION; i < batch->width; i++)
            if (column_has(&c[i], row))
                file.partition[i - ADD_PARTITION] =
                    action_partition_value(r->arena, text_bytes((const Text *)c[i].values + row));
        replay_add(r, file);
    }
    return true;
}

static void drop_null_members(json_t *object) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(object, next, key, value) {
        if (json_is_null(value)) json_object_del(object, key);
    }
}

static bool read_table_actions(Replay *r, Work *d, Sql source, Err *err) {
    Rows rows;
    TRY(conn_rows(d->conn, d->arena,
                  sql_fmt(d->arena,
                          "SELECT to_json({protocol: protocol, metaData: metaData, txn: txn}) "
                          "FROM %S WHERE protocol.minReaderVersion IS NOT NULL "
                          "OR metaData.id IS NOT NULL OR txn.appId = %L",
                          source, TARN_APP),
                  &rows, err));
    EACH (row, rows.rows) {
        json_t *action;
        TRY(json_parse(d->arena, bytes_of((*row)[0]), "its checkpoint", &action, err));
        drop_null_members(json_object_get(action, "protocol"));
        drop_null_members(json_object_get(action, "metaData"));
        replay_action(r, action);
    }
    return true;
}

static bool read_checkpoint(Arena *a, Replay *r, Db *db, const LogFile *checkpoint, Err *err) {
    Work d;
    Sql source;
    TRY(work_open(a, db, log_of(r->snapshot), &d, err));
    TRY(checkpoint_fetch(&d, checkpoint, &source, err) && read_table_actions(r, &d, source, err));
    SqlList columns = {0};
    PUSH(
        a, &columns,
        sql_fmt(
            a,
            "add.path, add.size, add.modificationTime, add.stats, add.tags[%L], "
            "CASE WHEN add.deletionVector.storageType <> '' THEN to_json(add.deletionVector)::VARCHAR END",
            CHECKSUM_TAG));
    EACH (name, r->log->partition_keys)
        PUSH(a, &columns, sql_fmt(a, "add.partitionValues[%L]", *name));
    Shape adds;
    Sql select = sql_fmt(a, "SELECT %S FROM %S WHERE add.path IS NOT NULL",
                         sql_join(a, columns, ", "), source);
    r->snapshot->version = checkpoint->version;
    return conn_describe(d.conn, a, select, &adds, err) &&
           conn_stream(d.conn, &adds, take_adds, r, err);
}

bool checkpoint_read(Replay *r, Db *db, const LogFile *checkpoint, Err *err) {
    Arena *a = arena_new();
    bool ok = read_checkpoint(a, r, db, checkpoint, err);
    if (!ok) blame(a, log_of(r->snapshot), checkpoint, err);
    arena_free(a);
    return ok;
}

static bool read_through(Arena *a, Db *db, Log log, const LogFile *checkpoint, Err *err) {
    Work d;
    Sql source;
    Rows rows;
    TRY(work_open(a, db, log, &d, err) && checkpoint_fetch(&d, checkpoint, &source, err));
    Sql select = sql_fmt(
        a,
        "SELECT count(metaData.id), max(hash(txn, add, remove, metaData, protocol))::VARCHAR FROM %S",
        source);
    return conn_rows(d.conn, a, select, &rows, err) &&
           (rows_int(&rows, 0, 0) || fail(err, ERR_DAMAGED, "it has no metaData action"));
}

bool checkpoint_newest_sound(Db *db, Log log, LogFiles checkpoints, int64_t version,
                             const LogFile **out, Err *err) {
    for (; (*out = log_newest_up_to(checkpoints, version)); version = (*out)->version - 1) {
        Arena *a = arena_new();
        bool ok = read_through(a, db, log, *out, err) || blame(a, log, *out, err);
        arena_free(a);
        if (ok || err->kind != ERR_DAMAGED) return ok;
    }
    return true;
}

bool checkpoint_removed(Arena *a, Db *db, Log log, const LogFile *checkpoint, Map *out, Err *err) {
    Work d;
    Sql source;
    Rows rows;
    TRY(work_open(a, db, log, &d, err) && checkpoint_fetch(&d, checkpoint, &source, err));
    TRY(conn_rows(d.conn, a,
                  sql_fmt(a,
                          "SELECT remove.path, remove.deletionTimestamp FROM %S "
                          "WHERE remove.path IS NOT NULL",
                          source),
                  &rows, err));
    for (size_t i = 0; i < rows.rows.len; i++) {
        int64_t when = rows_int(&rows, i, 1);
        map_put(a, out, percent_decode(a, rows.rows.items[i][0]),
                arena_copy(a, &when, sizeof when));
    }
    return true;
}

bool checkpoint_is_due(const Snapshot *s) {
    const char *setting = metadata_setting(s->log->metadata, "delta.checkpointInterval");
    int64_t interval;
    if (!setting || !str_to_int(setting, &interval) || interval < 1) interval = COMMITS_BETWEEN;
    return s->version - MAX(s->log->checkpoint, 0) >= interval ||
           s->log->bytes_since_checkpoint > BYTES_BETWEEN ||
           s->log->damaged_checkpoint > s->log->checkpoint;
}

typedef struct {
    File *file;
    int64_t lines;
} Journal;

/* Removals go first, since an entry that removes and adds one path leaves it live. */
static bool append_entry(void *journal, const LogEntry *entry, Err *err) {
    static const char *const KINDS[] = {"protocol", "metaData", "txn", "remove", "add"};
    Journal *j = journal;
    Buf text = {.arena = arena_new()};
    for (size_t i = 0; i < COUNT(KINDS); i++) EACH_ACTION(body, entry, KINDS[i])
    buf_fmt(&text, "{\"n\":%" PRId64 ",\"%s\":%s}\n", j->lines++, KINDS[i],
            json_text(text.arena, body));
    bool ok = file_write(j->file, buf_bytes(&text), err);
    arena_free(text.arena);
    return ok;
}

static bool open_journal(Work *d, Journal *journal, Sql *actions, Err *err) {
    Arena *a = d->arena;
    const char *path;
    *journal = (Journal){0};
    TRY(work_scratch_path(d, "entries.json", &path, err) &&
        file_open(a, path, FILE_NEW, &journal->file, err));
    *actions = sql_fmt(a, "FROM %S", checkpoint_lines(a, path));
    return true;
}

/* Every action up to `version`, numbered in order by the column `n`. */
static bool gather_from_log(Work *d, int64_t version, Sql *out, Err *err) {
    Arena *a = d->arena;
    LogListing listing;
    const LogFile *before;
    Journal journal;
    TRY(log_list(a, d->log, 0, &listing, err) &&
        checkpoint_newest_sound(d->db, d->log, listing.checkpoints, version, &before, err));
    TRY(open_journal(d, &journal, out, err));
    TRY(log_each(d->log, before ? before->version + 1 : 0, version, append_entry, &journal, err));
    if (!before) return true;
    Sql source;
    TRY(checkpoint_fetch(d, before, &source, err));
    *out = sql_fmt(a, "%S UNION ALL SELECT *, row_number() OVER () - %D FROM %S", *out,
                   INT64_MAX / 2, source);
    return true;
}

static bool gather_from_snapshot(Work *d, const Snapshot *s, Sql *out, Err *err) {
    Buf text = {.arena = d->arena};
    action_write(&text, "protocol", json_incref(s->log->protocol));
    action_write(&text, "metaData", json_incref(s->log->metadata));
    action_write_txn(&text, s->log->state_id);
    EACH (file, s->relation.files) action_write_add(&text, file, s->relation.partition_by, false);
    Journal journal;
    LogEntry entry;
    return open_journal(d, &journal, out, err) &&
           log_parse(d->arena, s->version, buf_bytes(&text), &entry, err) &&
           append_entry(&journal, &entry, err);
}

static bool survey_actions(Work *d, Sql actions, TableActions *out, int64_t *removals, Err *err) {
    Arena *a = d->arena;
    Rows rows;
    json_t *both;
    TRY(conn_rows(
            d->conn, a,
            sql_fmt(
                a,
                "SELECT json_array(arg_max(protocol, n) FILTER (protocol.minReaderVersion > 0), "
                "arg_max(metaData, n) FILTER (metaData.id IS NOT NULL)), count(remove.path) FROM (%S)",
                actions),
            &rows, err) &&
        json_parse(a, bytes_of(rows.rows.items[0][0]), "its log", &both, err));
    *out = (TableActions){json_array_get(both, 0), json_array_get(both, 1)};
    *removals = rows_int(&rows, 0, 1);
    return true;
}

/* A removal serves only to say when its file may be deleted. A stream makes so many that each
 * checkpoint would grow slow, but it also deletes their files within hours. */
static bool drop_spent_removals(Work *d, Sql *actions, Err *err) {
    Arena *a = d->arena;
    StoreEntries objects;
    Buf stored = {.arena = a};
    TRY(store_list(d->log.store, a, (StoreListing){d->log.root, true}, &objects, err));
    EACH (object, objects)
        buf_fmt(&stored, "%s\n", percent_encode(a, path_relative(d->log.root, object->key), "/="));
    *actions = sql_fmt(a,
                       "FROM (%S) WHERE remove.path IS NULL OR lower(url_decode(remove.path)) IN "
                       "(SELECT lower(url_decode(unnest(string_split(%L, chr(10))))))",
                       *actions, buf_text(&stored));
    return true;
}

/* The last action on each subject. Only their numbers are grouped, to keep memory small. A removal
 * stays until it expires, since other tools' vacuum goes by those that a checkpoint remembers. */
static Sql surviving_actions(Arena *a, Sql actions, const json_t *metadata) {
    const char *setting = metadata_setting(metadata, FILE_RETENTION);
    int64_t removals_ms;
    if (!setting || !retention_parse(a, setting, &removals_ms)) removals_ms = DEFAULT_RETENTION_MS;
    return sql_fmt(
        a,
        "WITH actions AS NOT MATERIALIZED (%S), "
        "last AS MATERIALIZED (SELECT max(n) AS n, arg_max(removed, n) AS removed FROM ("
        "  SELECT n, CASE WHEN remove.path IS NULL THEN -1 "
        "    ELSE coalesce(remove.deletionTimestamp, 0) END AS removed, "
        "    coalesce('file ' || url_decode(coalesce(add.path, remove.path)), 'txn ' || txn.appId, "
        "      CASE WHEN metaData.id IS NOT NULL THEN 'metaData' "
        "        WHEN protocol.minReaderVersion IS NOT NULL THEN 'protocol' END) AS subject "
        "  FROM actions) WHERE subject IS NOT NULL GROUP BY subject) "
        "SELECT * EXCLUDE (n) FROM actions WHERE n IN (SELECT n FROM last WHERE removed = -1 "
        "  OR removed > %D) ORDER BY n",
        actions, os_now() / 1000 - removals_ms);
}

/* A sound one that is there already stays, since readers may be part of the way through it. */
static bool store_checkpoint(Work *d, int64_t version, Bytes body, Err *err) {
    const char *key = log_checkpoint_key(d->arena, d->log, version);
    if (store_create(d->log.store, key, body, err)) return true;
    LogFile present = {version, .keys = {&key, 1}};
    const LogFile *sound;
    return err->kind == ERR_CONFLICT &&
           checkpoint_newest_sound(d->db, d->log, (LogFiles){&present, 1}, version, &sound, err) &&
           (sound || store_put(d->log.store, key, body, err));
}

/* Writes the hint. A checkpoint is taken back
 * if its table was dropped while it was being built, since it would bring that back. */
static bool announce(Work *d, int64_t version, int64_t actions, Err *err) {
    Arena *a = d->arena;
    LogListing listing;
    TRY(log_list(a, d->log, version, &listing, err));
    if (listing.is_being_dropped || !log_find(listing.entries, version))
        return store_remove(d->log.store, log_checkpoint_key(a, d->log, version), err) &&
               fail(err, ERR_CONFLICT, "version %" PRId64 " has left the log", version);
    const char *hint =
        str_fmt(a, "{\"version\":%" PRId64 ",\"size\":%" PRId64 "}", version, actions);
    return log_between(listing.checkpoints, version + 1, INT64_MAX).len ||
           store_put(d->log.store, log_key(a, d->log, CHECKPOINT_HINT), bytes_of(hint), err);
}

static bool build_file(Work *d, Sql actions, Bytes *body, int64_t *count, Err *err) {
    TableActions table;
    int64_t removals;
    TRY(survey_actions(d, actions, &table, &removals, err));
    actions = surviving_actions(d->arena, actions, table.metadata);
    TRY(removals <= MANY_REMOVALS || drop_spent_removals(d, &actions, err));
    FAULT("checkpoint.build", err);
    return checkpoint_encode(d, actions, table, body, count, err);
}

static bool write_actions(Work *d, int64_t version, Sql actions, Err *err) {
    Bytes body;
    int64_t count;
    return build_file(d, actions, &body, &count, err) && store_checkpoint(d, version, body, err) &&
           announce(d, version, count, err);
}

/* From the log, if `whole` is NULL. */
static bool write_checkpoint(Db *db, Log log, int64_t version, const Snapshot *whole, Err *err) {
    Arena *a = arena_new();
    Work d;
    Sql actions;
    bool ok = work_open(a, db, log, &d, err) &&
              (whole ? gather_from_snapshot(&d, whole, &actions, err)
                     : gather_from_log(&d, version, &actions, err)) &&
              write_actions(&d, version, actions, err);
    arena_free(a);
    return ok;
}

bool checkpoint_write(Db *db, Log log, int64_t version, Err *err) {
    return write_checkpoint(db, log, version, NULL, err);
}

bool checkpoint_write_whole(Db *db, const Snapshot *s, Err *err) {
    return write_checkpoint(db, log_of(s), s->version, s, err);
}

static bool read_actions(Work *d, const LogFile *checkpoint, LogEntry *out, Err *err) {
    Arena *a = d->arena;
    Sql source;
    Rows rows;
    TRY(checkpoint_fetch(d, checkpoint, &source, err) &&
        conn_rows(d->conn, a, sql_fmt(a, "SELECT to_json(actions) FROM %S AS actions", source),
                  &rows, err));
    Buf text = {.arena = a};
    EACH (row, rows.rows) buf_fmt(&text, "%s\n", (*row)[0]);
    return log_parse(a, checkpoint->version, buf_bytes(&text), out, err);
}

bool checkpoint_actions(Arena *a, Db *db, Log log, const LogFile *checkpoint, LogEntry *out,
                        Err *err) {
    Work d;
    return work_open(a, db, log, &d, err) &&
           (read_actions(&d, checkpoint, out, err) || blame(a, log, checkpoint, err));
}

/* The hint goes first, since it may say how many parts there are. Readers do without it. */
static bool replace_checkpoint(Work *d, const LogFile *checkpoint, const LogEntry *actions,
                               Err *err) {
    Store *store = d->log.store;
    const char *key = log_checkpoint_key(d->arena, d->log, checkpoint->version);
    Journal journal;
    Sql select;
    Bytes body;
    int64_t count;
    TRY(open_journal(d, &journal, &select, err) && append_entry(&journal, actions, err) &&
        build_file(d, select, &body, &count, err));
    TRY(store_remove(store, log_key(d->arena, d->log, CHECKPOINT_HINT), err) &&
        store_put(store, key, body, err));
    return strs_has(checkpoint->keys, key) || store_remove_all(store, checkpoint->keys, err);
}

bool checkpoint_replace(Db *db, Log log, const LogFile *checkpoint, const LogEntry *actions,
                        Err *err) {
    Arena *a = arena_new();
    Work d;
    bool ok = work_open(a, db, log, &d, err) && replace_checkpoint(&d, checkpoint, actions, err);
    arena_free(a);
    return ok;
}
