#include "build/bigquery/state.h"

#include "os/fs.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *folder_of(Arena *a, BigQueryName name) {
    return str_fmt(a, "_tarn/bigquery/%s/%s/%s", percent_encode(a, name.project, ""),
                   percent_encode(a, name.dataset, ""), percent_encode(a, name.name, ""));
}

static const char *key_of(Arena *a, BigQueryName name, int64_t number) {
    return str_fmt(a, "%s/%012" PRId64 ".json", folder_of(a, name), number);
}

static bool list_states(Lake *lake, Arena *a, BigQueryName name, StrList *keys, int64_t *newest,
                        Err *err) {
    StoreEntries found;
    TRY(store_list(lake_store(lake), a, (StoreListing){folder_of(a, name)}, &found, err));
    *keys = (StrList){0};
    *newest = 0;
    EACH (entry, found) {
        int64_t number = strtoll(path_name(entry->key), NULL, 10);
        if (!str_eq(entry->key, key_of(a, name, number))) continue;
        PUSH(a, keys, entry->key);
        *newest = number;
    }
    return true;
}

static Loaded decode_loaded(const json_t *holder) {
    const json_t *json = json_object_get(holder, "loaded");
    return (Loaded){json_get_text(json, "data_id"), json_get_int(json, "version"),
                    json_get_int(json, "rows"), json_get_text(json, "columns"),
                    json_get_text(json, "created")};
}

static json_t *encode_loaded(const Loaded *l) {
    if (!l->data_id) return NULL;
    return json_pack("{ss sI sI ss ss*}", "data_id", l->data_id, "version", (json_int_t)l->version,
                     "rows", (json_int_t)l->rows, "columns", l->columns, "created", l->created);
}

static bool decode(Arena *a, const json_t *json, State *out, Err *err) {
    const json_t *work = json_object_get(json, "work");
    const TableRecord *record;
    TRY(record_decode(a, json_object_get(json, "record"), &record, err));
    out->record = *record;
    out->stamp = json_get_text(json, "stamp");
    out->data_id = json_get_text(json, "data_id");
    out->metadata = json_get_text(json, "metadata");
    out->loaded = decode_loaded(json);
    out->work = (Work){.job = json_object_get(work, "job"),
                       .piece = json_get_int(work, "piece"),
                       .pieces = json_get_int(work, "pieces"),
                       .checks_line = json_get_int(work, "checks_line"),
                       .publish_line = json_get_int(work, "publish_line"),
                       .post_ops = (PendingPostOps)json_get_int(work, "post_ops"),
                       .keeps_rows = json_get_bool(work, "keeps_rows"),
                       .loaded = decode_loaded(work)};
    return !work || record_decode(a, json_object_get(work, "record"), &out->work.record, err);
}

bool bigquery_state_read(Lake *lake, Arena *a, BigQueryName name, State *out, Err *err) {
    StrList keys;
    Bytes text;
    json_t *json;
    *out = (State){0};
    TRY(list_states(lake, a, name, &keys, &out->number, err));
    if (!out->number) return true;
    const char *key = key_of(a, name, out->number);
    if (store_read(lake_store(lake), a, key, &text, err))
        return json_parse(a, text, key, &json, err) && decode(a, json, out, err);
    if (err->kind == ERR_MISSING) err->kind = ERR_CONFLICT; /* a newer one has replaced it */
    return false;
}

static json_t *encode(Arena *a, const State *s) {
    const Work *w = &s->work;
    json_t *work =
        !w->record
            ? NULL
            : json_pack("{sO sO* sI sI sI sI si sb so*}", "record", record_encode(a, w->record),
                        "job", w->job, "piece", (json_int_t)w->piece, "pieces",
                        (json_int_t)w->pieces, "checks_line", (json_int_t)w->checks_line,
                        "publish_line", (json_int_t)w->publish_line, "post_ops", (int)w->post_ops,
                        "keeps_rows", w->keeps_rows, "loaded", encode_loaded(&w->loaded));
    return json_keep(a,
                     json_pack("{sO ss* ss* ss* so* so*}", "record", record_encode(a, &s->record),
                               "stamp", s->stamp, "data_id", s->data_id, "metadata", s->metadata,
                               "loaded", encode_loaded(&s->loaded), "work", work));
}

bool bigquery_state_write(Lake *lake, Arena *a, BigQueryName name, State *state, Err *err) {
    Store *store = lake_store(lake);
    StrList keys;
    int64_t newest;
    TRY(store_create(store, key_of(a, name, state->number + 1),
                     bytes_of(json_pretty(a, encode(a, state))), err));
    /* The number was also free if it had been used and cleared away. */
    TRY(list_states(lake, a, name, &keys, &newest, err));
    if (newest != ++state->number) return fail(err, ERR_CONFLICT, "another run is building it");
    keys.len--;
    return store_remove_all(store, keys, err);
}
