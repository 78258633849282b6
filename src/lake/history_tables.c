#include "lake/history_tables.h"

#include "format/text/utf8.h"
#include "lake/history.h"
#include "os/fs.h"
#include "os/os.h"

typedef struct {
    const char *name, *rows, *columns;
} HistoryTable;

static const HistoryTable TABLES[] = {
    {"runs", "SELECT * FROM runs ORDER BY run",
     "{run: 'VARCHAR', status: 'VARCHAR', env: 'VARCHAR', workflow: 'VARCHAR', trigger: 'VARCHAR',"
     " event: 'VARCHAR', attempt: 'INTEGER', started: 'TIMESTAMPTZ', seconds: 'DOUBLE',"
     " message: 'VARCHAR'}"},
    {"steps", "SELECT * FROM steps ORDER BY run, position",
     "{run: 'VARCHAR', name: 'VARCHAR', kind: 'VARCHAR', status: 'VARCHAR', reason: 'VARCHAR',"
     " started: 'TIMESTAMPTZ', seconds: 'DOUBLE', rows: 'BIGINT', rows_read: 'BIGINT',"
     " rows_quarantined: 'BIGINT', notes: 'VARCHAR[]', method: 'VARCHAR', rows_added: 'BIGINT',"
     " rows_removed: 'BIGINT', rows_now: 'BIGINT'}"},
    {"checks", "SELECT *, \"table\" AS table_name FROM checks ORDER BY run",
     "{run: 'VARCHAR', table_name: 'VARCHAR', name: 'VARCHAR', status: 'VARCHAR',"
     " failing_rows: 'BIGINT', tolerate: 'VARCHAR', on_fail: 'VARCHAR', rule: 'VARCHAR',"
     " finding: 'VARCHAR', file: 'VARCHAR', time: 'TIMESTAMPTZ', sample: 'JSON'}"},
};

typedef struct {
    File *file;
    Buf pending;
} Dump;

static bool dump_flush(Dump *d, Err *err) {
    Bytes bytes = buf_bytes(&d->pending);
    d->pending.len = 0;
    return file_write(d->file, bytes, err);
}

static bool dump_row(void *dump, json_t *row, Err *err) {
    enum { PIECE = 1 << 16 };
    Dump *d = dump;
    Arena *a = arena_new();
    buf_fmt(&d->pending, "%s\n", json_text(a, row));
    arena_free(a);
    return d->pending.len < PIECE || dump_flush(d, err);
}

static bool dump_table(Arena *a, const char *folder, const HistoryTable *table, const char *path,
                       Err *err) {
    History *history;
    Dump dump = {.pending.arena = a};
    return history_open(a, folder, &history, err) &&
           file_open(a, path, FILE_NEW, &dump.file, err) &&
           history_each(history, table->rows, dump_row, &dump, err) && dump_flush(&dump, err);
}

static bool history_view(Lake *lake, Arena *a, const HistoryTable *table, Sql *out, Err *err) {
    const char *folder;
    TRY(fs_scratch_folder(a, db_limits(lake_db(lake)).scratch, &folder, err));
    const char *path = path_join(a, folder, "history.jsonl");
    Arena *scratch = arena_new();
    bool ok = dump_table(scratch, lake_project(lake)->folder, table, path, err);
    arena_free(scratch);
    *out = sql_fmt(a, "SELECT * FROM read_json(%L, format = 'newline_delimited', columns = %S)",
                   path, sql_trusted(table->columns));
    return ok;
}

/* In hexadecimal, so that nothing which handles a view's text can find a meaning in it. */
static Sql variable_value(Arena *a, const char *name) {
    const char *text = os_env(name);
    if (!text || !*text) return sql_trusted("CAST(NULL AS VARCHAR)");
    Buf digits = {.arena = a};
    for (text = utf8_repair(a, bytes_of(text)); *text; text++)
        buf_fmt(&digits, "%02x", (unsigned char)*text);
    return sql_fmt(a, "decode(unhex(%L))", buf_text(&digits));
}

static Sql event_view(Arena *a) {
    return sql_fmt(a,
                   "SELECT * FROM (SELECT %S AS id, %S AS name, %S AS payload)"
                   " WHERE coalesce(id, name, payload) IS NOT NULL",
                   variable_value(a, EVENT_ID_VARIABLE), variable_value(a, EVENT_NAME_VARIABLE),
                   variable_value(a, EVENT_PAYLOAD_VARIABLE));
}

static Sql attributes_view(Arena *a) {
    return sql_fmt(a,
                   "SELECT unnest(map_keys(m)) AS name, unnest(map_values(m)) AS value"
                   " FROM (SELECT CAST(CAST(%S AS JSON) AS MAP(VARCHAR, VARCHAR)) AS m)",
                   variable_value(a, EVENT_ATTRIBUTES_VARIABLE));
}

bool history_resolve(Lake *lake, Arena *a, TableName written, LakeEntry *entry, Err *err) {
    if (!str_eq_nocase(written.schema, "tarn") || lake_entry_exists(entry)) return true;
    Sql view = str_eq_nocase(written.name, "event")              ? event_view(a)
               : str_eq_nocase(written.name, "event_attributes") ? attributes_view(a)
                                                                 : (Sql){0};
    for (size_t i = 0; i < COUNT(TABLES); i++)
        if (str_eq_nocase(written.name, TABLES[i].name))
            TRY(history_view(lake, a, &TABLES[i], &view, err));
    TableRecord note = {.exists = true, .view.query = view};
    if (view.text) entry->record = arena_copy(a, &note, sizeof note);
    return true;
}
