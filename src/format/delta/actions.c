#include "format/delta/actions.h"

#include "format/delta/log.h"
#include "os/hash.h"
#include "os/path.h"
#include "store/deletions.h"

#include <inttypes.h>
#include <stdlib.h>

bool action_path(Arena *a, const char *encoded, const char **out, Err *err) {
    if (!encoded || !*encoded) return fail(err, ERR_INPUT, "the log names a file with no path");
    const char *path = *out = percent_decode(a, encoded);
    if (strstr(encoded, ":/") || path_leads_outside(a, path))
        return fail(err, ERR_INPUT, "the log names \"%s\", which is outside the table's folder",
                    path);
    return true;
}

int64_t action_rows(const char *stats) {
    static const char USUAL_START[] = "{\"numRecords\":";
    if (!stats) return -1;
    char *end;
    if (str_starts(stats, USUAL_START)) {
        int64_t rows = strtoll(stats + strlen(USUAL_START), &end, 10);
        return end > stats + strlen(USUAL_START) ? rows : -1;
    }
    json_t *parsed = json_loads(stats, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    const json_t *count = json_object_get(parsed, "numRecords");
    int64_t rows = json_is_number(count) ? (int64_t)json_number_value(count) : -1;
    json_decref(parsed);
    return rows;
}

static int64_t less(int64_t rows, int64_t deleted) {
    return rows >= deleted && deleted >= 0 ? rows - deleted : -1;
}

int64_t action_live_rows(const json_t *body) {
    return less(action_rows(json_get_text(body, "stats")),
                json_get_int(json_object_get(body, "deletionVector"), "cardinality"));
}

bool action_count_rows(Arena *a, const json_t *vector, DataFile *file, Err *err) {
    TRY(deletions_from_json(a, vector, &file->deletions, err));
    file->rows = less(action_rows(file->stats), file->deletions ? file->deletions->rows : 0);
    return true;
}

/* Delta reads an empty value as null. */
const char *action_partition_value(Arena *a, Bytes text) {
    if (!text.len) return NULL;
    if (!memchr(text.data, 0, text.len)) return str_slice(a, text.data, text.len);
    Buf value = {.arena = a};
    for (size_t i = 0; i < text.len; i++)
        text.data[i] ? buf_char(&value, text.data[i]) : buf_str(&value, PARTITION_ZERO);
    return buf_text(&value);
}

bool action_file(Arena *a, const json_t *body, StrList partition_keys, DataFile *out, Err *err) {
    *out = (DataFile){.size = json_get_int(body, "size"),
                      .modified_ms = json_get_int(body, "modificationTime"),
                      .stats = str_copy(a, json_get_text(body, "stats"))};
    out->checksum = str_copy(a, json_get_text(json_object_get(body, "tags"), CHECKSUM_TAG));
    TRY(action_count_rows(a, json_object_get(body, "deletionVector"), out, err));
    TRY(action_path(a, json_get_text(body, "path"), &out->path, err));
    const char **values = out->partition = NEW_ARRAY(a, const char *, partition_keys.len);
    for (size_t i = 0; i < partition_keys.len; i++) {
        json_t *value =
            json_object_get(json_object_get(body, "partitionValues"), partition_keys.items[i]);
        if (!value) out->partition = NULL;
        values[i] =
            action_partition_value(a, (Bytes){json_string_value(value), json_string_length(value)});
    }
    return true;
}

bool action_changes_data(const json_t *body) {
    return !json_is_false(json_object_get(body, "dataChange"));
}

static void hash_text(Hasher *h, const char *text) {
    if (!text) text = "";
    hasher_add(h, (Bytes){text, strlen(text) + 1});
}

static const char *written_stats(Arena *a, const DataFile *file) {
    if (file->stats || file->rows < 0) return file->stats;
    return str_fmt(a, "{\"numRecords\":%" PRId64 "}", file->rows);
}

const char *actions_hash(Arena *a, const char *schema, DataFiles added, size_t partition_columns,
                         DataFiles removed) {
    Arena *scratch = arena_new();
    Hasher *h = hasher_new(scratch);
    hash_text(h, schema);
    EACH (file, removed) hash_text(h, file->path);
    EACH (file, added) {
        hash_text(h, file->path);
        hash_text(h, written_stats(scratch, file));
        for (size_t i = 0; file->partition && i < partition_columns; i++)
            hash_text(h, file->partition[i]);
    }
    const char *hash = hasher_text(a, h);
    arena_free(scratch);
    return hash;
}

void action_write(Buf *out, const char *kind, json_t *body) {
    buf_fmt(out, "{\"%s\":%s}\n", kind, json_text(out->arena, json_keep(out->arena, body)));
}

/* Under delta.setTransactionRetentionDuration, Spark forgets a txn with an old time or with none.
 * This one must last however long tarn is idle, so its time is the end of the year 9999. */
void action_write_txn(Buf *out, int64_t state_id) {
    action_write(out, "txn",
                 json_pack("{ss sI sI}", "appId", TARN_APP, "version", (json_int_t)state_id,
                           "lastUpdated", (json_int_t)253402214400000));
}

static void write_file(Buf *out, const char *kind, const DataFile *file, StrList partition_by,
                       bool changes_data) {
    buf_fmt(out, "{\"%s\":{\"path\":\"%s\",\"partitionValues\":{", kind,
            percent_encode(out->arena, file->path, "/="));
    for (size_t i = 0; i < partition_by.len; i++) {
        if (i) buf_char(out, ',');
        json_quote(out, bytes_of(partition_by.items[i]));
        buf_str(out, file->partition[i] ? ":" : ":null");
        if (file->partition[i])
            json_quote(out, partition_bytes(out->arena, type_of(TYPE_TEXT), file->partition[i]));
    }
    buf_fmt(out, "},\"size\":%" PRId64 ",\"dataChange\":%s", file->size,
            changes_data ? "true" : "false");
}

void action_write_add(Buf *out, const DataFile *file, StrList partition_by, bool changes_data) {
    write_file(out, "add", file, partition_by, changes_data);
    buf_fmt(out, ",\"modificationTime\":%" PRId64, file->modified_ms);
    const char *stats = written_stats(out->arena, file);
    if (stats) {
        buf_str(out, ",\"stats\":");
        json_quote(out, bytes_of(stats));
    }
    if (file->checksum) {
        buf_str(out, ",\"tags\":{\"" CHECKSUM_TAG "\":");
        json_quote(out, bytes_of(file->checksum));
        buf_char(out, '}');
    }
    buf_str(out, "}}\n");
}

void action_write_remove(Buf *out, const DataFile *file, StrList partition_by, bool changes_data,
                         int64_t now_ms) {
    write_file(out, "remove", file, partition_by, changes_data);
    buf_fmt(out, ",\"deletionTimestamp\":%" PRId64 ",\"extendedFileMetadata\":true}}\n", now_ms);
}
