#include "db/reach.h"

#include "base/json.h"
#include "db/handles.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/thread.h"
#include "store/store.h"

struct Reach {
    const char *folder; /* for the copies, made with the first; NULL if DuckDB needs none */
};

const char *reach_pattern(Arena *a, const char *url) {
    /* Windows' form for long paths matches nothing as a pattern, so DuckDB then takes it as it is.
     */
    const char *exact = path_for_system(a, url);
    if (exact != url || !strpbrk(url, "*?[")) return exact;
    Buf out = {.arena = a};
    for (; *url; url++) buf_fmt(&out, strchr("*?[", *url) ? "[%c]" : "%c", *url);
    return buf_text(&out);
}

static const char *place_of(Arena *a, const Reach *reach, const char *url) {
    if (!reach->folder || !path_is_url(url)) return url;
    return str_fmt(a, "%s/%s.parquet", reach->folder, hash_bytes(a, bytes_of(url)));
}

const char *reach_name(Arena *a, const Conn *c, const char *url) {
    return path_with_slashes(a, path_for_system(a, place_of(a, c->reach, url)));
}

typedef struct {
    const Reach *reach;
    Store *store; /* the folder that all are below */
    const char *top;
    StrList urls;
} Copying;

/* Two statements may copy the same file at once. Neither ever sees a part of it. */
static bool copy_one(void *context, size_t index, int worker, Err *err) {
    const Copying *c = context;
    Arena *a = arena_new();
    const char *url = c->urls.items[index], *place = place_of(a, c->reach, url);
    const char *aside = str_fmt(a, "%s.%s", place, random_hex(a, 8));
    (void)worker;
    bool ok = store_download(c->store, url + strlen(c->top), aside, err) &&
              (fs_rename(aside, place, err) || fs_exists(place));
    arena_free(a);
    return ok;
}

/* The URLs are one table's, and so in one bucket. */
static bool copy_missing(Arena *a, const Reach *reach, StrList urls, Err *err) {
    Copying c = {reach};
    EACH (url, urls)
        if (!fs_exists(place_of(a, reach, *url))) PUSH(a, &c.urls, *url);
    if (!c.urls.len) return true;
    const char *first = c.urls.items[0];
    const char *slash = str_starts(first, "s3://") ? strchr(first + strlen("s3://"), '/') : NULL;
    c.top = slash ? str_slice(a, first, (size_t)(slash + 1 - first)) : NULL;
    EACH (url, c.urls)
        if (!c.top || !str_starts(*url, c.top))
            return fail(err, ERR_INPUT, REACH_FUNCTION " is for tarn's own use");
    return store_open(a, c.top, &c.store, err) && fs_make_folders(reach->folder, err) &&
           parallel_for(c.urls.len, store_parallelism(c.store), copy_one, &c, err);
}

static bool reach_all(Arena *a, const Reach *reach, Bytes list, const char **out, Err *err) {
    json_t *given;
    StrList urls = {0}, patterns = {0};
    TRY(json_parse(a, list, REACH_FUNCTION, &given, err));
    for (size_t i = 0; i < json_array_size(given); i++)
        if (json_is_string(json_array_get(given, i)))
            PUSH(a, &urls, json_string_value(json_array_get(given, i)));
    TRY(!reach->folder || copy_missing(a, reach, urls, err));
    EACH (url, urls) PUSH(a, &patterns, reach_pattern(a, place_of(a, reach, *url)));
    *out = json_text(a, json_keep(a, json_from_texts(patterns)));
    return true;
}

static void reach_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    const Reach *reach = duckdb_scalar_function_get_extra_info(info);
    duckdb_vector input = duckdb_data_chunk_get_vector(chunk, 0);
    Column lists = {type_of(TYPE_TEXT), duckdb_vector_get_data(input),
                    duckdb_vector_get_validity(input)};
    Arena *a = arena_new();
    Err err;
    for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
        const char *patterns;
        Bytes list =
            column_has(&lists, row) ? text_bytes((const Text *)lists.values + row) : bytes_of("[]");
        if (!reach_all(a, reach, list, &patterns, &err)) {
            duckdb_scalar_function_set_error(info, err.msg);
            break;
        }
        duckdb_vector_assign_string_element(output, row, patterns);
    }
    arena_free(a);
}

static void remove_copies(void *reach) {
    Err ignored;
    if (!fs_remove(((Reach *)reach)->folder, &ignored))
        return; /* they go with the scratch folder */
}

void reach_copy_to(Arena *a, Reach *reach, const char *scratch) {
    if (!scratch) return;
    reach->folder = str_fmt(a, "%s/s3-%s", scratch, random_hex(a, 12));
    arena_defer(a, remove_copies, reach);
}

Reach *reach_register(Arena *a, duckdb_connection connection) {
    Reach *reach = NEW(a, Reach);
    text_function_register(connection, REACH_FUNCTION, NULL, reach_chunk, reach);
    return reach;
}
