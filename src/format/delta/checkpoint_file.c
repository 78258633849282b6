#include "format/delta/checkpoint_file.h"

#include "db/scan.h"
#include "format/delta/mapping.h"
#include "format/delta/protocol.h"
#include "format/delta/struct_stats.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/search.h"
#include "os/thread.h"

/* In the footer of tarn's checkpoints, this is followed by the hash of all the bytes up to its end.
 */
#define HASH_MARK "tarn.hash="
enum { HASH_DIGITS = 32, HASH_WITHIN = 4096 /* of the file's end */ };

#define TEXT_MAP "MAP(VARCHAR, VARCHAR)"
static const char *const COLUMNS[][2] = {
    {"txn", "STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)"},
    {"add",
     "STRUCT(path VARCHAR, partitionValues " TEXT_MAP ", size BIGINT, "
     "modificationTime BIGINT, dataChange BOOLEAN, stats VARCHAR, tags " TEXT_MAP ", "
     "deletionVector STRUCT(storageType VARCHAR, pathOrInlineDv VARCHAR, \"offset\" INTEGER, sizeInBytes INTEGER, cardinality BIGINT))"},
    {"remove", "STRUCT(path VARCHAR, deletionTimestamp BIGINT, dataChange BOOLEAN, "
               "extendedFileMetadata BOOLEAN, partitionValues " TEXT_MAP ", size BIGINT)"},
    {"metaData", "STRUCT(id VARCHAR, name VARCHAR, description VARCHAR, "
                 "format STRUCT(provider VARCHAR, options " TEXT_MAP "), schemaString VARCHAR, "
                 "partitionColumns VARCHAR[], configuration " TEXT_MAP ", createdTime BIGINT)"},
    {"protocol", "STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER, "
                 "readerFeatures VARCHAR[], writerFeatures VARCHAR[])"},
};

enum { ADD_COLUMN = 1 };

bool work_open(Arena *a, Db *db, Log log, Work *out, Err *err) {
    *out = (Work){a, db, log};
    return db_connect(db, a, &out->conn, err);
}

bool work_scratch_path(Work *d, const char *name, const char **out, Err *err) {
    TRY(d->folder || fs_scratch_folder(d->arena, NULL, &d->folder, err));
    *out = path_join(d->arena, d->folder, name);
    return true;
}

/* Where the hash starts in `tail`, or NULL. */
static const char *find_hash(Bytes tail) {
    const char *mark = mem_find(tail.data, tail.len, HASH_MARK, strlen(HASH_MARK));
    const char *hash = mark ? mark + strlen(HASH_MARK) : NULL;
    return hash && tail.data + tail.len - hash >= HASH_DIGITS ? hash : NULL;
}

static bool check_hash(Arena *a, const char *path, bool *is_own, Err *err) {
    File *file;
    FileInfo info;
    char tail[HASH_WITHIN];
    size_t got;
    TRY(file_open(a, path, FILE_READ, &file, err) && file_stat(file, &info, err));
    int64_t start = MAX(info.size - HASH_WITHIN, 0);
    TRY(file_read(file, start, tail, sizeof tail, &got, err));
    const char *recorded = find_hash((Bytes){tail, got}), *hash;
    *is_own = recorded;
    if (!recorded) return true;
    TRY(hash_file_part(a, file, 0, start + (recorded - tail), &hash, err));
    return memcmp(hash, recorded, HASH_DIGITS) == 0 ||
           fail(err, ERR_DAMAGED, "it has changed since it was written");
}

typedef struct {
    Store *store;
    StrList keys, paths;
} Downloads;

static bool download_one(void *context, size_t index, int worker, Err *err) {
    (void)worker;
    const Downloads *d = context;
    return store_download(d->store, d->keys.items[index], d->paths.items[index], err);
}

/* Gives the local path of each. */
static bool fetch_files(Work *d, StrList keys, StrList *out, Err *err) {
    Store *store = d->log.store;
    Downloads all = {store, keys};
    EACH (key, keys) {
        const char *path = store_url(d->arena, store, *key);
        TRY(store_is_local(store) || work_scratch_path(d, path_name(*key), &path, err));
        PUSH(d->arena, &all.paths, path);
    }
    *out = all.paths;
    return store_is_local(store) ||
           parallel_for(keys.len, store_parallelism(store), download_one, &all, err);
}

/* A column beside the COLUMNS, or in place of the one with its name. */
typedef struct {
    const char *name, *type;
} Extra;

static Sql read_files(Arena *a, StrList paths, Extra extra) {
    bool is_json = paths.len == 1 && str_ends(paths.items[0], ".json");
    SqlList literals = {0}, columns = {0};
    EACH (path, paths) PUSH(a, &literals, scan_path(a, *path));
    for (size_t i = 0; i < COUNT(COLUMNS) || extra.name; i++) {
        Extra column = extra;
        if (i >= COUNT(COLUMNS) || str_eq(COLUMNS[i][0], extra.name))
            extra.name = NULL;
        else
            column = (Extra){COLUMNS[i][0], COLUMNS[i][1]};
        PUSH(a, &columns,
             is_json ? sql_fmt(a, "%L: %L", column.name, column.type)
                     : sql_fmt(a, "%L: {name: %L, type: %L, default_value: NULL}", column.name,
                               column.name, column.type));
    }
    return sql_fmt(a,
                   is_json ? "read_json([%S], hive_partitioning = false, "
                             "format = 'newline_delimited', columns = {%S})"
                           : "read_parquet([%S], hive_partitioning = false, schema = MAP {%S})",
                   sql_join(a, literals, ", "), sql_join(a, columns, ", "));
}

Sql checkpoint_lines(Arena *a, const char *path) {
    return read_files(a, (StrList){&path, 1}, (Extra){"n", "BIGINT"});
}

/* Sidecars are all in one folder, whatever their paths say. */
static bool read_outline(Work *d, StrList paths, TableActions *table, StrList *sidecar_keys,
                         Err *err) {
    Arena *a = d->arena;
    Rows rows;
    TRY(conn_rows(
        d->conn, a,
        sql_fmt(a,
                "SELECT to_json({protocol: protocol, metaData: metaData}), sidecar.path FROM %S "
                "WHERE protocol.minReaderVersion IS NOT NULL OR metaData.id IS NOT NULL "
                "OR sidecar.path IS NOT NULL",
                read_files(a, paths, (Extra){"sidecar", "STRUCT(path VARCHAR)"})),
        &rows, err));
    EACH (row, rows.rows) {
        json_t *action;
        TRY(json_parse(a, bytes_of((*row)[0]), "its checkpoint", &action, err));
        json_t *protocol = json_object_get(action, "protocol"),
               *metadata = json_object_get(action, "metaData");
        if (json_get_int(protocol, "minReaderVersion")) table->protocol = protocol;
        if (json_get_text(metadata, "id")) table->metadata = metadata;
        if ((*row)[1])
            PUSH(a, sidecar_keys,
                 log_key(a, d->log,
                         path_join(a, "_sidecars", path_name(percent_decode(a, (*row)[1])))));
    }
    return true;
}

static bool has_row(Work *d, Sql select, bool *out, Err *err) {
    Rows rows;
    TRY(conn_rows(d->conn, d->arena, sql_fmt(d->arena, "%S LIMIT 1", select), &rows, err));
    *out = rows.rows.len && rows_int(&rows, 0, 0);
    return true;
}

/* Statistics only save time, so a struct that does not fit the table is passed over. */
static bool read_parquet_files(Work *d, StrList paths, TableActions table, Sql *out, Err *err) {
    Arena *a = d->arena;
    const char *add = COLUMNS[ADD_COLUMN][1];
    Relation columns = {.partition_by = json_get_texts(a, table.metadata, "partitionColumns")};
    bool lacks_json, has_structs;
    Err ignored;
    *out = read_files(a, paths, (Extra){0});
    TRY(has_row(
        d, sql_fmt(a, "SELECT 1 FROM %S WHERE add.path IS NOT NULL AND add.stats IS NULL", *out),
        &lacks_json, err));
    if (!lacks_json || !mapping_read(a, table.protocol, table.metadata, &columns, &ignored))
        return true;
    const Type *type = struct_stats_type(a, &columns);
    Extra wider = {"add", str_fmt(a, "%.*s, stats_parsed %s)", (int)strlen(add) - 1, add,
                                  sql_fmt(a, "%T", type).text)};
    Sql filled = sql_fmt(
        a,
        "(SELECT * REPLACE (CASE WHEN add.path IS NOT NULL THEN "
        "CAST(struct_update(add, stats := coalesce(add.stats, %S)) AS %S) END AS add) FROM %S)",
        struct_stats_to_json(a, sql_trusted("add.stats_parsed"), type), sql_trusted(add),
        read_files(a, paths, wider));
    if (!has_row(d, sql_fmt(a, "SELECT count(add.stats) FROM %S", filled), &has_structs, err))
        return err->kind == ERR_ENGINE;
    if (has_structs) *out = filled;
    return true;
}

bool checkpoint_fetch(Work *d, const LogFile *checkpoint, Sql *out, Err *err) {
    Arena *a = d->arena;
    StrList paths, sidecar_keys = {0}, sidecars;
    TableActions table = {0};
    bool is_own = false, is_json = str_ends(checkpoint->keys.items[0], ".json");
    TRY(fetch_files(d, checkpoint->keys, &paths, err));
    EACH (path, paths) TRY(is_json || check_hash(a, *path, &is_own, err));
    *out = read_files(a, paths, (Extra){0});
    if (is_own) return true;
    TRY(read_outline(d, paths, &table, &sidecar_keys, err));
    if (!sidecar_keys.len) return is_json || read_parquet_files(d, paths, table, out, err);
    if (!fetch_files(d, sidecar_keys, &sidecars, err)) {
        if (err->kind == ERR_MISSING) err->kind = ERR_DAMAGED;
        return false;
    }
    Sql files;
    TRY(read_parquet_files(d, sidecars, table, &files, err));
    *out = sql_fmt(a, "(FROM %S UNION ALL FROM %S)", *out, files);
    return true;
}

/* For a table that asks for them. The JSON stays, since not every reader takes structs. */
static bool add_structs(Arena *a, TableActions table, Sql *actions, Err *err) {
    Relation columns = {.partition_by = json_get_texts(a, table.metadata, "partitionColumns")};
    SqlList values = {0};
    TRY(mapping_read(a, table.protocol, table.metadata, &columns, err));
    Sql structs = sql_fmt(
        a, "stats_parsed := %S",
        struct_stats_from_json(a, sql_trusted("add.stats"), struct_stats_type(a, &columns)));
    EACH (field, columns.schema)
        if (relation_partition(&columns, field->name) >= 0)
            PUSH(a, &values,
                 sql_fmt(a, "%I := CAST(nullif(add.partitionValues[%L], '') AS %T)", field->name,
                         field->name, type_physical(a, field->type)));
    if (values.len)
        structs = sql_fmt(a, "%S, partitionValues_parsed := struct_pack(%S)", structs,
                          sql_join(a, values, ", "));
    *actions = sql_fmt(
        a,
        "SELECT * REPLACE (CASE WHEN add.path IS NOT NULL THEN struct_insert(add, %S) END AS add) FROM (%S)",
        structs, *actions);
    return true;
}

/* DuckDB has left room for the hash in the footer. */
static bool read_and_seal(Arena *a, const char *path, Bytes *out, Err *err) {
    TRY(fs_read(a, path, out, err));
    size_t tail = MIN(out->len, HASH_WITHIN);
    char *room = (char *)find_hash((Bytes){out->data + out->len - tail, tail});
    if (!room) return fail(err, ERR_ENGINE, "the new checkpoint has no room for its hash");
    memcpy(room, hash_bytes(a, (Bytes){out->data, (size_t)(room - out->data)}), HASH_DIGITS);
    return true;
}

bool checkpoint_encode(Work *d, Sql actions, TableActions table, Bytes *out, int64_t *count,
                       Err *err) {
    Arena *a = d->arena;
    const char *path;
    Rows rows;
    TRY(!metadata_enables(table.metadata, "delta.checkpoint.writeStatsAsStruct") ||
        add_structs(a, table, &actions, err));
    TRY(work_scratch_path(d, "new.parquet", &path, err) &&
        conn_execute(d->conn,
                     sql_fmt(a, "COPY (%S) TO %L (FORMAT parquet, KV_METADATA {tarn: %L})", actions,
                             path, str_fmt(a, HASH_MARK "%0*d", HASH_DIGITS, 0)),
                     err) &&
        conn_rows(d->conn, a,
                  sql_fmt(a, "SELECT count(*) FROM read_parquet(%S)", scan_path(a, path)), &rows,
                  err));
    *count = rows_int(&rows, 0, 0);
    return read_and_seal(a, path, out, err);
}
