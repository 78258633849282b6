#include "plan/source_survey.h"

#include "db/scan.h"
#include "format/text/compress.h"
#include "lake/quarantine.h"
#include "os/cores.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/os.h"
#include "plan/source_objects.h"
#include "source/content.h"
#include "source/files/members.h"
#include "source/own_columns.h"
#include "source/plugins.h"
#include "store/verify.h"

#include <inttypes.h>

const char *delivery_label(Arena *a, const Delivery *d) {
    return d->entry.turn ? str_fmt(a, "%s#%" PRId64, d->entry.name, d->entry.turn) : d->entry.name;
}

const char *delivery_bytes(const Delivery *d) {
    return d->entry.unpacked ? d->entry.unpacked : d->entry.hash;
}

const char *delivery_content(Arena *a, const Delivery *d) {
    const char *folders = d->entry.folders;
    return folders ? str_fmt(a, "%s/%s", delivery_bytes(d), folders) : delivery_bytes(d);
}

bool deliveries_fetch(Arena *a, Db *db, Deliveries deliveries, Err *err) {
    RawFileRefs files = {0};
    EACH (d, deliveries) PUSH(a, &files, d->file);
    return raw_fetch_all(a, db, files, err);
}

Deliveries ledger_deliveries(Arena *a, const LedgerRecord *ledger) {
    Deliveries all = {0};
    EACH (entry, ledger->files) PUSH(a, &all, (Delivery){*entry});
    return all;
}

LedgerRecord ledger_with(Arena *a, LedgerRecord ledger, Deliveries deliveries) {
    LedgerRecord next = ledger;
    next.files = (__typeof__(next.files)){0};
    EACH (d, deliveries) PUSH(a, &next.files, d->entry);
    return next;
}

static Delivery delivery_of(Arena *a, RawFile *file) {
    Delivery d = {{.name = file->input.name,
                   .hash = file->hash,
                   .stamp = file->settled ? file->stamp : NULL,
                   .unpacked = file->unpacked,
                   .modified_ns = file->modified_ns,
                   .birth = file->birth,
                   .size = file->origin == ORIGIN_DISK && !file->is_table ? file->size : 0},
                  file};
    if (!strchr(file->input.below, '=')) return d;
    StrList parts = str_split(a, path_folder(a, file->input.below), '/'), folders = {0};
    EACH (part, parts)
        if (strchr(*part, '=')) PUSH(a, &folders, percent_encode(a, *part, "="));
    if (folders.len) d.entry.folders = strs_join(a, folders, "/");
    return d;
}

typedef struct {
    Arena *arena;
    Lake *lake;
    bool only_looks;
    SourceSurvey *out;
    Map latest;  /* name to its last loaded Delivery */
    Map present; /* name to the found Delivery */
} Surveyor;

typedef struct {
    RawFile *file;
    const char *stamp, *hash; /* the last known */
} Unknown;

typedef struct {
    Db *db;
    Arena **arenas; /* one per worker */
    LIST(Unknown) unknown;
    LIST(RawFile *) packed; /* to be hashed decompressed */
} Identifying;

static bool identify_one(void *context, size_t index, int worker, Err *err) {
    const Identifying *job = context;
    const Unknown *u = &job->unknown.items[index];
    return raw_identify(job->arenas[worker], job->db, u->file, u->stamp, u->hash, err);
}

static bool unpack_one(void *context, size_t index, int worker, Err *err) {
    const Identifying *job = context;
    RawFile *file = job->packed.items[index];
    file->unpacked = unpacked_hash(job->arenas[worker], file);
    return cancel_check(err);
}

/* Decompressing takes long, so a source whose files are all compressed alike never does it here.
 * Others do it for new files, and for a loaded one that has a twin, as after `gunzip -k`. */
static void choose_packed(Arena *a, Identifying *job, Deliveries loaded, RawFiles files,
                          const json_t *cache) {
    unsigned codecs = 0;
    EACH (d, loaded) codecs |= 1U << codec_of(d->entry.name);
    EACH (file, files) codecs |= 1U << codec_of(file->input.name);
    if (codecs == 1U << CODEC_NONE) return;
    bool is_mixed = codecs & (codecs - 1);
    Map by_hash = {0}, first = {0}, twins = {0};
    EACH (d, loaded)
        if (d->entry.unpacked || !map_get(&by_hash, d->entry.hash))
            map_put(a, &by_hash, d->entry.hash, d);
    EACH (file, files) {
        const char *name = unpacked_name(a, file->input.name);
        map_put(a, map_get(&first, name) ? &twins : &first, name, file);
    }
    EACH (file, files) {
        const Delivery *d = map_get(&by_hash, file->hash);
        const json_t *cached = json_object_get(cache, file->input.name);
        if (d) file->unpacked = d->entry.unpacked;
        if (!file->unpacked && str_eq(json_get_text(cached, "hash"), file->hash))
            file->unpacked = json_get_text(cached, "unpacked");
        if (!file->unpacked && file->origin == ORIGIN_DISK && !file->is_table &&
            codec_of(file->input.name) &&
            (d ? map_get(&twins, unpacked_name(a, file->input.name)) != NULL : is_mixed))
            PUSH(a, &job->packed, file);
    }
}

/* So that equal bytes never go by two hashes. */
static void share_unpacked(Arena *a, Deliveries loaded, RawFiles files) {
    Map known = {0};
    EACH (file, files)
        if (file->unpacked) map_put(a, &known, file->hash, file->unpacked);
    EACH (file, files) file->unpacked = map_get(&known, file->hash);
    EACH (d, loaded)
        if (!d->entry.unpacked) d->entry.unpacked = map_get(&known, d->entry.hash);
}

static const char *cache_path(const Surveyor *s, const char *kind) {
    return str_fmt(s->arena, "%s/.tarn/%s/%s.json", lake_project(s->lake)->folder, kind,
                   percent_encode(s->arena, s->out->action->label, ""));
}

/* A cache only saves work, so one that cannot be read or written is no error. */
static json_t *read_cache(const Surveyor *s, const char *kind) {
    Bytes text;
    json_t *cache;
    Err ignored;
    bool ok = fs_read(s->arena, cache_path(s, kind), &text, &ignored) &&
              json_parse(s->arena, text, "cache", &cache, &ignored);
    return ok ? cache : json_keep(s->arena, json_object());
}

static void write_cache(const Surveyor *s, const char *kind, const json_t *cache,
                        const json_t *before) {
    Err ignored;
    if (s->only_looks || json_equal(cache, before)) return;
    if (!fs_write(cache_path(s, kind), bytes_of(json_text(s->arena, cache)), &ignored)) return;
}

static json_t *hashes_to_cache(const Surveyor *s, RawFiles files) {
    json_t *cache = json_keep(s->arena, json_object());
    EACH (file, files) {
        const Delivery *d = map_get(&s->latest, file->input.name);
        bool in_ledger = d && str_eq(d->entry.stamp, file->stamp) &&
                         str_eq(d->entry.hash, file->hash) &&
                         str_eq(d->entry.unpacked, file->unpacked);
        if (!file->settled || in_ledger) continue;
        json_object_set_new(cache, file->input.name,
                            json_pack("{so ss ss*}", "stamp", json_from_text(file->stamp), "hash",
                                      file->hash, "unpacked", file->unpacked));
    }
    return cache;
}

/* Sets each file's hash, and `unpacked` where a compressed file may hold what another does. */
static bool identify(const Surveyor *s, RawFiles files, Err *err) {
    Arena *a = s->arena;
    Identifying job = {lake_db(s->lake)};
    const json_t *cache = read_cache(s, "hashes");
    TRY(objects_identify(a, job.db, s->out->loaded, files, cache, s->only_looks, err));
    EACH (file, files) {
        if (file->hash) continue;
        const Delivery *d = map_get(&s->latest, file->input.name);
        const json_t *cached = json_object_get(cache, file->input.name);
        Unknown u = {file, json_get_text(cached, "stamp"), json_get_text(cached, "hash")};
        if (file->origin == ORIGIN_S3)
            u = (Unknown){file};
        else if (d && d->entry.stamp && (!u.hash || str_eq(d->entry.stamp, file->stamp)))
            u = (Unknown){file, d->entry.stamp, d->entry.hash};
        if (u.hash && file->stamp && str_eq(u.stamp, file->stamp))
            TRY(raw_identify(a, job.db, file, u.stamp, u.hash, err));
        else
            PUSH(a, &job.unknown, u.hash ? u : (Unknown){file});
        /* DuckDB takes as long to start as a large file takes to hash. */
        if (!u.hash && !s->only_looks) db_open_ahead(job.db);
    }
    int threads = db_limits(job.db).threads;
    job.arenas = NEW_ARRAY(a, Arena *, threads);
    for (int i = 0; i < threads; i++) job.arenas[i] = arena_child(a);
    TRY(cores_for(job.unknown.len, threads, identify_one, &job, err));
    choose_packed(a, &job, s->out->loaded, files, cache);
    TRY(cores_for(job.packed.len, threads, unpack_one, &job, err));
    write_cache(s, "hashes", hashes_to_cache(s, files), cache);
    objects_update_ledger(a, s->out->loaded, files);
    share_unpacked(a, s->out->loaded, files);
    return true;
}

/* Where names ignore case, JAN.CSV may have been saved over jan.csv, and so must replace its rows.
 * It goes by the ledger's spelling, unless the folder does hold both. */
static void respell_as_loaded(const Surveyor *s, RawFiles files) {
    Arena *a = s->arena;
    Map present = {0}, absent = {0};
    EACH (file, files) map_put(a, &present, file->input.name, file);
    EACH (d, s->out->loaded)
        if (!map_get(&present, d->entry.name))
            map_put(a, &absent, path_key(a, d->entry.name), d->entry.name);
    EACH (file, files) {
        const char *name = map_get(&absent, path_key(a, file->input.name));
        if (!name || map_get(&present, name) || map_get(&s->latest, file->input.name)) continue;
        file->input.name = name;
        map_put(a, &present, name, file);
    }
}

static bool find_files(Surveyor *s, const char *output, Err *err) {
    Arena *a = s->arena;
    const Project *p = lake_project(s->lake);
    FileSearch search = {s->out->action->source->from, p->folder};
    /* A pattern that spans the project must not feed on what tarn writes there. */
    const char *const own[] = {p->env.lake, "lake", "artifacts", "logs"};
    for (size_t i = 0; i < COUNT(own); i++)
        PUSH(a, &search.excluded, path_join(a, p->folder, own[i]));
    RawFiles files;
    TRY(files_find(a, &search, &files, &s->out->unmatched, err));
    EACH (file, files) file->api = s->out->action->source->api;
    /* Its name stays when the command is edited, so that new rows replace the old. */
    if (output)
        PUSH(a, &files, (RawFile){{"standard output", output, "output"}, ORIGIN_PIPE, output});
    TRY(identify(s, files, err));
    json_t *listed = read_cache(s, "members"), *listings = json_keep(a, json_copy(listed));
    TRY(members_expand(a, lake_db(s->lake), s->out->action->source->read.member, listings, &files,
                       err));
    write_cache(s, "members", listings, listed);
    if (PATHS_IGNORE_CASE) respell_as_loaded(s, files);
    EACH (file, files) PUSH(a, &s->out->found, delivery_of(a, file));
    EACH (d, s->out->found) map_put(a, &s->present, d->entry.name, d);
    return true;
}

/* A loaded file with rows that its name no longer holds, and a present one that may be it. */
typedef struct {
    Delivery *loaded, *found;
} Suspect;
typedef LIST(Suspect) Suspects;

/* Adds a suspect for each file in `others` whose name is that of `d` without some endings, as a.csv
 * is for the download a.csv.6Fa1bC2d and for the rotated a.csv.1.gz. */
static void pair_by_name(Arena *a, Delivery *d, const Map *others, Suspects *out) {
    char *name = str_copy(a, d->entry.name);
    for (size_t i = strlen(name); i && name[i] != '/'; i--) {
        if (name[i] != '.' && name[i] != '-') continue;
        name[i] = 0;
        Delivery *other = map_get(others, name);
        if (other) PUSH(a, out, d->file ? (Suspect){other, d} : (Suspect){d, other});
    }
}

static Suspects list_suspects(const Surveyor *s) {
    Arena *a = s->arena;
    Suspects suspects = {0};
    Map news = {0}, by_birth = {0}, left = {0};
    EACH (found, s->out->found) {
        const Delivery *last = map_get(&s->latest, found->entry.name);
        if (last && str_eq(last->entry.hash, found->entry.hash)) continue;
        map_put(a, &news, found->entry.name, found);
        if (found->entry.birth) map_put(a, &by_birth, found->entry.birth, found);
    }
    if (!news.len) return suspects;
    EACH (d, s->out->loaded) {
        Delivery *namesake = map_get(&news, d->entry.name);
        if (!d->entry.rows || (!namesake && map_get(&s->present, d->entry.name))) continue;
        Delivery *same = d->entry.birth ? map_get(&by_birth, d->entry.birth) : NULL;
        if (same) PUSH(a, &suspects, (Suspect){d, same});
        if (d->entry.gone) continue;
        if (namesake && namesake != same) PUSH(a, &suspects, (Suspect){d, namesake});
        map_put(a, &left, d->entry.name, d);
        pair_by_name(a, d, &news, &suspects);
    }
    EACH (found, s->out->found)
        if (left.len && map_get(&news, found->entry.name)) pair_by_name(a, found, &left, &suspects);
    return suspects;
}

static bool has_rows_in(const Surveyor *s, Conn *conn, const Relation *stored, const Delivery *d,
                        bool *found, Err *err) {
    Rows rows;
    if (*found || !stored->files.len) return true;
    StrList column = {(const char *[]){SOURCE_FILE_COLUMN}, 1};
    TRY(files_verify_columns(stored, stored->files, column, err));
    TRY(conn_rows(conn, s->arena,
                  sql_fmt(s->arena, "SELECT 1 FROM (%S) WHERE %I = %L LIMIT 1",
                          scan_relation(s->arena, stored, false), SOURCE_FILE_COLUMN,
                          delivery_label(s->arena, d)),
                  &rows, err));
    *found = rows.rows.len > 0;
    return true;
}

static bool look_for_rows(const Surveyor *s, Delivery *d, Err *err) {
    const SourceSurvey *survey = s->out;
    Relation held = quarantine_relation(s->arena, survey->table, survey->record);
    Arena *connection = arena_new();
    Conn *conn;
    bool found = false;
    bool ok = db_connect(lake_db(s->lake), connection, &conn, err) &&
              has_rows_in(s, conn, &survey->table->relation, d, &found, err) &&
              has_rows_in(s, conn, &held, d, &found, err);
    arena_free(connection);
    d->has_expired = !found;
    return ok;
}

static bool examine(const Surveyor *s, Suspect suspect, Err *err) {
    enum { MOST_FETCHED_BYTES = 4096 }; /* a dry run must not download a large file for this */
    Delivery *found = suspect.found;
    const LoadedFile *was = &suspect.loaded->entry, *now = &found->entry;
    RawFile *file = found->file;
    bool expires = s->out->record->stream.expired;
    bool is_change = str_eq(was->name, now->name) && !was->gone;
    if (is_change && !file->is_table && (file->input.path || file->size <= MOST_FETCHED_BYTES)) {
        TRY(raw_fetch(s->arena, lake_db(s->lake), file, err));
        found->is_blank = unpacked_is_blank(file);
    }
    bool may_have_grown = was->size && now->size && !codec_of(was->name) &&
                          (now->size > was->size || codec_of(now->name));
    /* A change replaces the file's rows whether or not it has only grown. */
    bool has_grown = may_have_grown && (!is_change || expires) &&
                     unpacked_starts_with(file, was->size, was->hash);
    if (has_grown) found->grew_from = delivery_content(s->arena, suspect.loaded);
    return !expires || (!has_grown && str_eq(was->folders, now->folders)) ||
           look_for_rows(s, suspect.loaded, err);
}

static const char *hash_settings(Arena *a, const Action *action, const char *settings,
                                 Checks checks, StrList plugins) {
    json_t *all = json_keep(a, json_pack("[so b]", settings, json_from_texts(action->partition_by),
                                         action->source->mode == MODE_SNAPSHOT));
    EACH (c, checks) {
        if (!check_is_row_check(c) || c->on_fail != ON_FAIL_QUARANTINE) continue;
        json_array_append_new(all, json_pack("[s s? o o s? s? o]", c->name, c->sql.text,
                                             json_from_texts(c->columns),
                                             json_from_texts(c->values), c->table.schema,
                                             c->table.name, json_from_texts(c->table_columns)));
    }
    EACH (fingerprint, plugins) json_array_append_new(all, json_string(*fingerprint));
    return hash_bytes(a, bytes_of(json_text(a, all)));
}

bool source_define(Arena *a, const Project *project, const Action *action, SourceDefinition *out,
                   Err *err) {
    const Source *source = action->source;
    const StrList lists[] = {source->plugins_before, source->plugins_after};
    StrList prints = {0};
    for (size_t i = 0; i < COUNT(lists); i++) {
        Plugins plugins;
        const char *fingerprint;
        if (!plugins_find(a, project->folder, lists[i], &plugins, err))
            return err_at(err, action->file, 0);
        TRY(plugins_fingerprint(a, &plugins, &fingerprint, err));
        PUSH(a, &prints, fingerprint);
    }
    *out = (SourceDefinition){hash_settings(a, action, source->definition, action->checks, prints),
                              hash_settings(a, action, source->definition, (Checks){0}, prints),
                              hash_settings(a, action, source->shaping, (Checks){0}, prints)};
    return true;
}

bool source_survey(Arena *a, Lake *lake, const Action *action, const Snapshot *table,
                   const TableRecord *record, bool only_looks, const char *output,
                   SourceSurvey *out, Err *err) {
    *out = (SourceSurvey){.action = action,
                          .table = table,
                          .record = record,
                          .loaded = ledger_deliveries(a, &record->ledger),
                          .now = os_now()};
    Surveyor s = {.arena = a, .lake = lake, .only_looks = only_looks, .out = out};
    EACH (d, out->loaded) map_put(a, &s.latest, d->entry.name, d);
    if (action->source->database) {
        DatabaseNews *news = NEW(a, DatabaseNews);
        TRY(database_survey(a, lake, action, table, record, news, err));
        out->news = news;
        PUSH(a, &out->found, delivery_of(a, &news->file));
        return source_define(a, lake_project(lake), action, &out->definition, err);
    }
    TRY(find_files(&s, output, err));
    Suspects suspects = list_suspects(&s);
    EACH (suspect, suspects) TRY(examine(&s, *suspect, err));
    return source_define(a, lake_project(lake), action, &out->definition, err);
}
