#include "pipeline/source_ledger.h"

#include "base/cores.h"
#include "base/fs.h"

Ledger ledger_read(const Step *step) {
    const json_t *files = step_recorded(step, "files"), *source = step_recorded(step, "source");
    Ledger ledger = {.exists = files && source,
                     .definition = json_get_text(source, "definition"),
                     .evidence = json_object_get(source, "evidence"),
                     .names = json_object_get(source, "names")};
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *entry = json_array_get(files, i);
        PUSH(step->arena, &ledger.deliveries,
             (Delivery){json_get_text(entry, "name"), json_get_text(entry, "hash"),
                        json_get_text(entry, "folders"), json_get_text(entry, "stamp"),
                        json_get_int(entry, "rows"), json_get_int(entry, "snapshot_at"),
                        json_get_bool(entry, "gone")});
    }
    return ledger;
}

void ledger_write(const Ledger *ledger, json_t *record) {
    json_t *files = json_array();
    EACH (d, ledger->deliveries) {
        json_t *entry =
            json_pack("{ss ss sI}", "name", d->name, "hash", d->hash, "rows", (json_int_t)d->rows);
        if (d->folders) json_object_set_new(entry, "folders", json_string(d->folders));
        if (d->stamp) json_object_set_new(entry, "stamp", json_from_text(d->stamp));
        if (d->snapshot_at) json_object_set_new(entry, "snapshot_at", json_integer(d->snapshot_at));
        if (d->gone) json_object_set_new(entry, "gone", json_true());
        json_array_append_new(files, entry);
    }
    json_object_set_new(record, "files", files);
    json_object_set_new(record, "source",
                        json_pack("{ss so* so*}", "definition", ledger->definition, "evidence",
                                  json_deep_copy(ledger->evidence), "names",
                                  json_deep_copy(ledger->names)));
}

Delivery delivery_of(Arena *a, RawFile *file) {
    Delivery d = {file->input.name, file->hash, .stamp = file->settled ? file->stamp : NULL,
                  .file = file};
    if (!strchr(file->input.below, '=')) return d;
    StrList parts = str_split(a, path_folder(a, file->input.below), '/'), folders = {0};
    EACH (part, parts)
        if (strchr(*part, '=')) PUSH(a, &folders, percent_encode(a, *part, "="));
    if (folders.len) d.folders = strs_join(a, folders, "/");
    return d;
}

const char *delivery_content(Arena *a, const Delivery *d) {
    return d->folders ? str_fmt(a, "%s/%s", d->hash, d->folders) : d->hash;
}

typedef struct {
    RawFile *file;
    const char *stamp, *hash; /* the last known */
} Unknown;

typedef struct {
    Db *db;
    Arena **arenas; /* one per worker */
    LIST(Unknown) unknown;
    bool expects_load;
} Identifying;

static bool identify_one(void *context, size_t index, int worker, Err *err) {
    const Identifying *job = context;
    Conn *unused; /* DuckDB takes as long to start as a large file takes to hash */
    if (index == job->unknown.len) return db_connect(job->db, job->arenas[worker], &unused, err);
    const Unknown *u = &job->unknown.items[index];
    return raw_identify(job->arenas[worker], job->db, u->file, u->stamp, u->hash, err);
}

static const char *cache_path(const Step *step) {
    return str_fmt(step->arena, "%s/.tarn/hashes/%s.json", step->project->folder,
                   percent_encode(step->arena, step->action->label, ""));
}

/* The cache only saves work, so one that cannot be read or written is no error. */
static json_t *read_cache(const Step *step) {
    Bytes text;
    json_t *cache;
    Err ignored;
    bool ok = fs_read(step->arena, cache_path(step), &text, &ignored) &&
              json_parse(step->arena, text, "cache", &cache, &ignored);
    return ok ? cache : json_keep(step->arena, json_object());
}

static void write_cache(Step *step, const Map *latest, RawFiles files, const json_t *before) {
    json_t *cache = json_keep(step->arena, json_object());
    EACH (file, files) {
        const Delivery *d = map_get(latest, file->input.name);
        if (!file->settled || file->origin == ORIGIN_S3 || (d && str_eq(d->stamp, file->stamp)))
            continue;
        json_object_set_new(
            cache, file->input.name,
            json_pack("{so ss}", "stamp", json_from_text(file->stamp), "hash", file->hash));
    }
    Err problem;
    if (step->options.dry_run || json_equal(cache, before)) return;
    if (!fs_write(cache_path(step), bytes_of(json_text(step->arena, cache)), &problem))
        step_log(step, "%s", problem.msg);
}

bool ledger_identify(Step *step, const Ledger *ledger, RawFiles files, Err *err) {
    Arena *a = step->arena;
    Identifying job = {lake_db(step->lake)};
    const json_t *cache = read_cache(step);
    Map latest = {0};
    EACH (d, ledger->deliveries) map_put(a, &latest, d->name, d);
    EACH (file, files) {
        const Delivery *d = map_get(&latest, file->input.name);
        const json_t *cached = json_object_get(cache, file->input.name);
        Unknown u = {file, json_get_text(cached, "stamp"), json_get_text(cached, "hash")};
        if (d && d->stamp && (!u.hash || str_eq(d->stamp, file->stamp)))
            u = (Unknown){file, d->stamp, d->hash};
        if (u.hash && file->stamp && str_eq(u.stamp, file->stamp))
            TRY(raw_identify(a, job.db, file, u.stamp, u.hash, err));
        else
            PUSH(a, &job.unknown, u.hash ? u : (Unknown){file});
        job.expects_load |= !u.hash && !step->options.dry_run;
    }
    int threads = db_limits(job.db).threads;
    job.arenas = NEW_ARRAY(a, Arena *, threads);
    for (int i = 0; i < threads; i++) job.arenas[i] = arena_child(a);
    TRY(cores_for(job.unknown.len + job.expects_load, threads, identify_one, &job, err));
    write_cache(step, &latest, files, cache);
    return true;
}
