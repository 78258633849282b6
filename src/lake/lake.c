#include "lake/lake.h"

#include "os/fs.h"
#include "os/thread.h"
#include "project/googlesql.h"

#define NOTES_FOLDER "_tarn/notes"

/* Something read from the lake, with the arena that holds it. */
typedef struct {
    Arena *holder;
    const TableRecord *record;
    const Snapshot *table; /* of a table; NULL until it has been opened */
    const Snapshot *empty; /* what stands for that, if it is retired */
    const char *text;      /* of a note */
} Held;

typedef struct {
    TableName name;
    Held table, note;
} Pin;

struct Lake {
    Db *db;
    Store *store;
    Tables *tables;
    const Project *project;
    Lake *deferred, *sources;
    Lake *base; /* as in lake_open_over */
    bool in_past;
    int64_t as_of;
    Lock *lock; /* for what follows; never held during I/O */
    Arena *arena;
    Map pins; /* by SCHEMA/NAME */
    LIST(Arena *) old;
};

void lake_release_old(Lake *lake) {
    lock_take(lake->lock);
    EACH (holder, lake->old) arena_free(*holder);
    lake->old.len = 0;
    lock_release(lake->lock);
    if (lake->deferred) lake_release_old(lake->deferred);
    if (lake->sources) lake_release_old(lake->sources);
}

static void close_lake(void *subject) {
    Lake *lake = subject;
    EACH (holder, lake->old) arena_free(*holder);
    for (size_t i = 0; i < lake->pins.cap; i++) {
        Pin *pin = lake->pins.slots[i].value;
        if (!pin) continue;
        arena_free(pin->table.holder);
        arena_free(pin->note.holder);
    }
}

static bool open_at(Arena *a, Db *db, const Project *project, const char *location, Lake **out,
                    Err *err) {
    Lake *lake = *out = NEW(a, Lake);
    *lake = (Lake){.db = db, .project = project, .lock = lock_new(a), .arena = arena_child(a)};
    TRY(store_open(a, location, &lake->store, err));
    lake->tables = delta_tables(a, db, lake->store);
    arena_defer(a, close_lake, lake);
    return true;
}

static void expect_action(Arena *a, Db *db, const Action *action) {
    SqlList pieces = action_sql(a, action);
    EACH (sql, pieces) db_expect_s3(db, sql->text);
    EACH (check, action->checks)
        if (check->definition) db_expect_s3(db, check->definition);
}

bool lake_open(Arena *a, Db *db, const Project *project, Lake **out, Err *err) {
    EACH (action, project->actions) expect_action(a, db, *action);
    TRY(open_at(a, db, project, project->env.lake, out, err));
    const BigQuerySettings *bigquery = project_bigquery(project);
    if (bigquery)
        return open_at(a, db, project,
                       str_fmt(a, "%s/%s",
                               path_join(a, project->env.lake, "_tarn/bigquery_sources"),
                               percent_encode(a, bigquery->source_project, "")),
                       &(*out)->sources, err);
    return !project->defer || open_at(a, db, project, project->defer->lake, &(*out)->deferred, err);
}

bool lake_open_over(Arena *a, Lake *base, const char *folder, Lake **out, Err *err) {
    TRY(open_at(a, base->db, base->project, folder, out, err));
    (*out)->base = base;
    return true;
}

void lake_read_as_of(Lake *lake, int64_t micros) {
    lake->in_past = true;
    lake->as_of = micros;
    if (lake->deferred) lake_read_as_of(lake->deferred, micros);
}

Lake *lake_beneath(Lake *lake) { return lake->base ? lake->base : lake; }

Lake *lake_of_sources(Lake *lake) { return lake->sources ? lake->sources : lake; }

Lake *lake_deferred(Lake *lake) { return lake->deferred; }

Store *lake_store(const Lake *lake) { return lake->store; }

Tables *lake_tables(const Lake *lake) { return lake->tables; }

Db *lake_db(const Lake *lake) { return lake->db; }

const Project *lake_project(const Lake *lake) { return lake->project; }

static const char *root_of(Arena *a, TableName name) {
    return str_fmt(a, "%s/%s", name.schema, name.name);
}

static const char *note_key(Arena *a, TableName name) {
    return str_fmt(a, NOTES_FOLDER "/%s/%s.json", name.schema, name.name);
}

/* With the lock held. */
static Pin *pin_for(Lake *lake, TableName name) {
    Arena *scratch = arena_new();
    Pin *pin = map_get(&lake->pins, root_of(scratch, name));
    arena_free(scratch);
    if (pin) return pin;
    pin = NEW(lake->arena, Pin);
    pin->name = (TableName){str_copy(lake->arena, name.schema), str_copy(lake->arena, name.name)};
    map_put(lake->arena, &lake->pins, root_of(lake->arena, name), pin);
    return pin;
}

static LakeEntry entry_of(const Pin *pin) {
    const Held *held = &pin->table;
    LakeEntry entry = {.name = pin->name, .table = held->table, .record = held->record};
    if (held->empty) {
        entry.table = held->empty;
        entry.retired = held->table;
    }
    if (entry.table && entry.table->version < 0) entry.record = pin->note.record;
    if (!entry.record) entry.record = &NO_RECORD;
    return entry;
}

static Pin pinned(Lake *lake, TableName name) {
    lock_take(lake->lock);
    Pin pin = *pin_for(lake, name);
    lock_release(lake->lock);
    return pin;
}

/* With the lock held. */
static void replace(Lake *lake, Held *held, Held next) {
    if (held->holder) PUSH(lake->arena, &lake->old, held->holder);
    *held = next;
}

/* `text` is NULL if there is no note. */
static bool pin_note(Lake *lake, TableName name, const char *text, Err *err) {
    if (str_eq(text, pinned(lake, name).note.text)) return true;
    Arena *a = arena_new();
    Held note = {.holder = a, .text = str_copy(a, text)};
    json_t *json = NULL;
    if ((text && !json_parse(a, bytes_of(text), note_key(a, name), &json, err)) ||
        !record_decode(a, json, &note.record, err)) {
        arena_free(a);
        return false;
    }
    lock_take(lake->lock);
    replace(lake, &pin_for(lake, name)->note, note);
    lock_release(lake->lock);
    return true;
}

static bool read_note(Lake *lake, TableName name, Err *err) {
    Arena *a = arena_new();
    Bytes text;
    bool found = store_read(lake->store, a, note_key(a, name), &text, err);
    bool ok =
        (found || err->kind == ERR_MISSING) && pin_note(lake, name, found ? text.data : NULL, err);
    arena_free(a);
    return ok;
}

bool lake_pin(Lake *lake, TableName name, const Snapshot *snapshot, Arena *holder, LakeEntry *out,
              Err *err) {
    Held held = {.holder = holder, .table = snapshot};
    bool ok = record_decode(holder, snapshot ? snapshot->state.record : NULL, &held.record, err);
    /* Rows that another tool has added since are a table again. */
    if (ok && snapshot && held.record->is_retired && !snapshot->relation.files.len) {
        Snapshot empty = {.version = -1,
                          .relation = {snapshot->relation.store, snapshot->relation.root},
                          .state = {"", ""}};
        held.empty = arena_copy(holder, &empty, sizeof empty);
    }
    if (!ok || (snapshot && (held.empty || snapshot->version < 0) && !read_note(lake, name, err))) {
        arena_free(holder);
        return false;
    }
    lock_take(lake->lock);
    Pin *pin = pin_for(lake, name);
    replace(lake, &pin->table, held);
    *out = entry_of(pin);
    lock_release(lake->lock);
    return true;
}

static bool refresh(Lake *lake, TableName name, LakeEntry *out, Err *err) {
    Tables *tables = lake->tables;
    Pin pin = pinned(lake, name);
    const Snapshot *before = pin.table.table, *now = NULL;
    Arena *holder = arena_new();
    bool ok = before ? tables->ops->refresh(tables, holder, before, &now, err)
                     : tables->ops->open(tables, holder, name, VERSION_LATEST, &now, err);
    if (ok && lake->in_past) ok = tables->ops->as_of(tables, holder, now, lake->as_of, &now, err);
    if (ok && (!before || now != before)) return lake_pin(lake, name, now, holder, out, err);
    arena_free(holder);
    TRY(ok);
    if (pin.table.empty || now->version < 0) {
        TRY(read_note(lake, name, err));
        pin.note = pinned(lake, name).note;
    }
    *out = entry_of(&pin);
    return true;
}

static LakeEntry absent_entry(void) {
    static const Snapshot absent = {.version = -1};
    return (LakeEntry){.table = &absent, .record = &NO_RECORD};
}

/* Whatever tables the folder then has are another environment's. */
static bool is_on_bigquery(const Lake *lake) { return lake->sources; }

bool lake_get_latest(Lake *lake, TableName name, LakeEntry *out, Err *err) {
    if (is_on_bigquery(lake)) {
        *out = absent_entry();
        out->name = pinned(lake, name).name;
        return true;
    }
    if (refresh(lake, name, out, err)) return true;
    err_context(err, "table \"%s.%s\"", name.schema, name.name);
    return false;
}

bool lake_get(Lake *lake, TableName name, LakeEntry *out, Err *err) {
    Pin pin = pinned(lake, name);
    *out = entry_of(&pin);
    return out->table || lake_get_latest(lake, name, out, err);
}

/* Whether a name can be a folder of the lake, and is not one of tarn's own or a path. */
static bool is_folder_name(const char *name) {
    return *name && *name != '.' && *name != '_' && !strchr(name, '/') && strlen(name) < 240;
}

/* Adds the names in `folder`: its folders, or with `suffix` the files that end in it. */
static bool list_names(Lake *lake, Arena *a, StoreListing folder, const char *suffix,
                       StrList *names, Err *err) {
    StoreEntries entries;
    TRY(store_list(lake->store, a, folder, &entries, err));
    EACH (entry, entries) {
        const char *name = path_name(entry->key);
        if (!is_folder_name(name) || (suffix ? !str_ends(name, suffix) : !entry->is_folder))
            continue;
        PUSH(a, names, suffix ? path_stem(a, name) : name);
    }
    return true;
}

static StrList sorted_distinct(StrList names) {
    strs_sort(names);
    size_t kept = 0;
    EACH (name, names)
        if (!kept || !str_eq(names.items[kept - 1], *name)) names.items[kept++] = *name;
    names.len = kept;
    return names;
}

/* Names that may be tables or views: all, or those whose parts start as in `like`, in any case. */
static bool list_candidates(Lake *lake, Arena *a, const TableName *like, TableNames *out,
                            Err *err) {
    StrList schemas = {0};
    TableName start = like ? *like : (TableName){0};
    *out = (TableNames){0};
    if (is_on_bigquery(lake)) return true;
    TRY(list_names(lake, a, (StoreListing){"", .starting = start.schema}, NULL, &schemas, err) &&
        list_names(lake, a, (StoreListing){NOTES_FOLDER, .starting = start.schema}, NULL, &schemas,
                   err));
    schemas = sorted_distinct(schemas);
    EACH (schema, schemas) {
        if (like && !str_eq_nocase(*schema, like->schema)) continue;
        StrList names = {0};
        StoreListing tables = {*schema, .starting = start.name}, notes = tables;
        notes.folder = path_join(a, NOTES_FOLDER, *schema);
        TRY(list_names(lake, a, tables, NULL, &names, err) &&
            list_names(lake, a, notes, ".json", &names, err));
        names = sorted_distinct(names);
        EACH (name, names) PUSH(a, out, (TableName){*schema, *name});
    }
    return true;
}

bool lake_list_unopened(Lake *lake, Arena *a, TableNames *out, Err *err) {
    return list_candidates(lake, a, NULL, out, err);
}

bool lake_list(Lake *lake, Arena *a, TableNames *out, Err *err) {
    TableNames candidates;
    TRY(list_candidates(lake, a, NULL, &candidates, err));
    *out = (TableNames){0};
    EACH (name, candidates) {
        LakeEntry entry;
        /* One that cannot be opened is listed, so that whoever asks for it learns why. */
        if (!lake_get(lake, *name, &entry, err) || lake_entry_exists(&entry)) PUSH(a, out, *name);
    }
    return true;
}

bool lake_list_own(Lake *lake, Arena *a, TableNames *out, Err *err) {
    TableNames all;
    TableName plain;
    TRY(lake_list(lake, a, &all, err));
    *out = (TableNames){0};
    EACH (name, all)
        if (lake_plain_name(lake, a, *name, &plain)) PUSH(a, out, *name);
    return true;
}

bool lake_add_samples(Lake *lake, Arena *a, TableNames *names, Err *err) {
    TableNames samples = {0};
    if (lake->deferred && project_deferred_bigquery(lake->project))
        TRY(lake_list(lake->deferred, a, &samples, err));
    EACH (name, samples) {
        LakeEntry entry;
        TRY(lake_resolve(lake, *name, &entry, err));
        if (entry.deferred) PUSH(a, names, *name);
    }
    return true;
}

static void expect_note(Lake *lake, Arena *a, const char *key) {
    Bytes text;
    json_t *json;
    const TableRecord *note;
    StoredView view;
    Err ignored; /* whoever reads the view is told */
    if (!store_read(lake->store, a, key, &text, &ignored) ||
        !json_parse(a, text, key, &json, &ignored) || !record_decode(a, json, &note, &ignored) ||
        !note->view.query.text || !stored_view_reveal(a, &note->view, &view))
        return;
    db_expect_s3(lake->db, view.query.text);
    EACH (sql, view.setup) db_expect_s3(lake->db, sql->text);
}

void lake_expect_views(Lake *lake) {
    if (store_s3_in_use()) return;
    Arena *a = arena_new();
    StoreEntries notes = {0};
    Err ignored;
    if (store_list(lake->store, a, (StoreListing){NOTES_FOLDER, .recursive = true}, &notes,
                   &ignored))
        EACH (note, notes) expect_note(lake, a, note->key);
    arena_free(a);
    if (lake->deferred) lake_expect_views(lake->deferred);
}

static bool get_in_any_case(Lake *lake, Arena *a, TableName name, LakeEntry *out, Err *err) {
    *out = absent_entry();
    if (!is_folder_name(name.schema) || !is_folder_name(name.name)) return true;
    /* Where any spelling would open it, only a listing gives the table's own. */
    TRY(store_ignores_case(lake->store) || lake_get_latest(lake, name, out, err));
    if (lake_entry_exists(out)) return true;
    TableNames candidates;
    TRY(list_candidates(lake, a, &name, &candidates, err));
    EACH (candidate, candidates)
        if (name_eq(*candidate, name) && !lake_entry_exists(out))
            TRY(lake_get_latest(lake, *candidate, out, err));
    return out->name.name || lake_get_latest(lake, name, out, err); /* absent, but with its name */
}

static bool plain_name_in(const Environment *env, Arena *a, TableName name, TableName *plain) {
    TableName affixes = environment_name(a, env, (TableName){"", ""});
    *plain = name;
    if (!str_ends(name.schema, affixes.schema) || !str_starts(name.name, affixes.name))
        return false;
    *plain = (TableName){str_slice(a, name.schema, strlen(name.schema) - strlen(affixes.schema)),
                         name.name + strlen(affixes.name)};
    return true;
}

bool lake_plain_name(const Lake *lake, Arena *a, TableName name, TableName *plain) {
    return plain_name_in(&lake->project->env, a, name, plain);
}

/* The name under which the table's folder is found, on a disk that ignores case. */
static TableName name_on_disk(const Lake *lake, Arena *a, TableName name) {
    return (TableName){path_stored_name(a, store_url(a, lake->store, name.schema)),
                       path_stored_name(a, store_url(a, lake->store, root_of(a, name)))};
}

static bool check_spelling(Lake *lake, Arena *a, TableName name, Err *err) {
    const char *reserved = path_name_is_reserved(name.schema) ? name.schema : name.name;
    if (store_is_local(lake->store) && path_name_is_reserved(reserved)) {
        err_set(err, ERR_INPUT, "\"%s\" cannot be a folder in the lake: Windows reserves that name",
                reserved);
        err_hint(err, "Choose another name than CON, PRN, AUX, NUL, COM1 to COM9 or LPT1 to LPT9.");
        return false;
    }
    LakeEntry entry;
    if (!get_in_any_case(lake, a, name, &entry, err)) {
        /* A damaged table that is being built again still has its folder's name. */
        TRY(err->kind == ERR_DAMAGED && store_ignores_case(lake->store));
        entry = absent_entry();
    }
    TableName stored = lake_entry_exists(&entry) ? entry.name : name;
    if (store_ignores_case(lake->store)) stored = name_on_disk(lake, a, stored);
    const char *text = name_text(a, stored);
    if (str_eq(text, name_text(a, name))) return true;
    err_set(err, ERR_INPUT, "the lake has \"%s\", a name that differs only by case",
            lake_entry_exists(&entry) || str_eq(stored.schema, name.schema) ? text : stored.schema);
    err_hint(err, "Spell it as it was, or start over with \"tarn drop %s\".", text);
    return false;
}

bool lake_check_spelling(Lake *lake, TableName name, bool opens, Err *err) {
    if (opens && !store_ignores_case(lake->store)) return true;
    Arena *a = arena_new();
    bool ok = check_spelling(lake, a, name, err);
    arena_free(a);
    return ok;
}

static bool resolve(Lake *lake, Arena *a, TableName written, LakeEntry *out, Err *err) {
    TableName own = environment_name(a, &lake->project->env, written), plain;
    if (!name_eq(own, written)) {
        TRY(get_in_any_case(lake, a, own, out, err));
        if (lake_entry_exists(out)) return true;
    }
    bool is_own = lake_plain_name(lake, a, written, &plain);
    if (is_own || !lake->deferred) {
        TRY(get_in_any_case(lake, a, written, out, err));
        if (lake_entry_exists(out) || !lake->deferred) return true;
    }
    TRY(get_in_any_case(lake->deferred, a, environment_name(a, lake->project->defer, plain), out,
                        err));
    out->deferred = lake_entry_exists(out);
    return out->deferred || get_in_any_case(lake, a, written, out, err);
}

bool lake_resolve(Lake *lake, TableName written, LakeEntry *out, Err *err) {
    Arena *a = arena_new();
    bool ok = resolve(lake, a, written, out, err);
    arena_free(a);
    if (ok && lake->base && !lake_entry_exists(out))
        return lake_resolve(lake->base, written, out, err);
    return ok;
}

bool lake_get_own(Lake *lake, TableName plain, LakeEntry *out, Err *err) {
    Arena *a = arena_new();
    bool ok = get_in_any_case(lake, a, environment_name(a, &lake->project->env, plain), out, err);
    arena_free(a);
    return ok;
}

bool lake_get_hidden(Lake *lake, const LakeEntry *own, LakeEntry *out, Err *err) {
    *out = absent_entry();
    if (!lake->deferred || own->deferred || !lake_entry_exists(own)) return true;
    Arena *a = arena_new();
    TableName plain;
    bool ok = !lake_plain_name(lake, a, own->name, &plain) ||
              get_in_any_case(lake->deferred, a, environment_name(a, lake->project->defer, plain),
                              out, err);
    arena_free(a);
    return ok;
}

bool lake_fail_missing(Lake *lake, const char *name, Err *err) {
    if (is_on_bigquery(lake))
        return fail(err, ERR_USAGE, "showing table \"%s\" is not supported on BigQuery", name);
    Arena *a = arena_new();
    TableNames tables = {0};
    StrList known = {0};
    const char *nearest = NULL, *bare = strchr(name, '.') ? strchr(name, '.') + 1 : name;
    if (list_candidates(lake, a, NULL, &tables, err)) {
        EACH (table, tables) {
            TableName plain;
            lake_plain_name(lake, a, *table, &plain);
            /* A shared schema alone does not make two names alike. */
            if (strs_nearest((StrList){&plain.name, 1}, bare)) PUSH(a, &known, name_text(a, plain));
            if (str_eq_nocase(plain.name, bare)) nearest = name_text(a, plain);
        }
    }
    nearest = nearest ? nearest : strs_nearest(known, name);
    err_set(err, ERR_USAGE, "table \"%s\" does not exist", name);
    const Action *action = map_get(&lake->project->by_label, str_lower(a, name));
    if (action && action->kind == ACTION_DECLARATION)
        err_hint(err,
                 "%s only declares it, so no run builds it. A source with that schema and "
                 "name would load it.%s",
                 action->file, nearest ? str_fmt(a, " Or did you mean \"%s\"?", nearest) : "");
    else if (action && action->disabled)
        err_hint(err, "%s is disabled, so no run builds it.", action->file);
    else if (nearest && !str_eq(nearest, name))
        err_hint(err, "Did you mean \"%s\"?", nearest);
    else
        err_hint(
            err,
            "\"tarn tables\" lists the tables. \"tarn run\" builds those of sources and models.");
    arena_free(a);
    return false;
}

/* The stored names of the tables of `env` that `typed` may mean. `*last` is the last of them. */
static bool find_matches(Lake *lake, const Environment *env, Arena *a, const char *typed,
                         StrList *matches, TableName *last, Err *err) {
    TableNames candidates;
    TRY(list_candidates(lake, a, NULL, &candidates, err));
    EACH (name, candidates) {
        TableName plain;
        if (!plain_name_in(env, a, *name, &plain)) continue;
        if (!str_eq_nocase(typed, name_text(a, plain)) && !str_eq_nocase(typed, plain.name) &&
            !str_eq_nocase(typed, name_text(a, *name)))
            continue;
        LakeEntry entry;
        bool opened = lake_get(lake, *name, &entry, err);
        TRY(opened || err->kind == ERR_INPUT || err->kind == ERR_DAMAGED);
        if (opened && !lake_entry_exists(&entry) && !entry.table->is_being_dropped) continue;
        *last = pinned(lake, *name).name;
        PUSH(a, matches, name_text(a, *name));
    }
    return true;
}

/* SQL may read a table through `defer`, but commands work only on the environment's own. */
static bool fail_not_own(Lake *lake, Arena *a, const char *typed, Err *err) {
    const Environment *other = lake->project->defer;
    StrList theirs = {0};
    TRY(!lake->deferred ||
        find_matches(lake->deferred, other, a, typed, &theirs, &(TableName){0}, err));
    if (!theirs.len) return lake_fail_missing(lake, typed, err);
    err_set(
        err, ERR_USAGE,
        "table \"%s\" belongs to environment \"%s\", and \"%s\" only reads it through \"defer\"",
        typed, other->name, lake->project->env.name);
    err_hint(err, "To work on it there, add --env %s.", other->name);
    return false;
}

static bool find(Lake *lake, Arena *a, const char *typed, TableName *out, Err *err) {
    StrList matches = {0};
    TRY(find_matches(lake, &lake->project->env, a, typed, &matches, out, err));
    if (!matches.len) return fail_not_own(lake, a, typed, err);
    return matches.len == 1 ||
           fail(err, ERR_USAGE, "name \"%s\" could mean %s", typed, strs_join(a, matches, " or "));
}

bool lake_find_name(Lake *lake, const char *typed, TableName *out, Err *err) {
    Arena *a = arena_new();
    bool ok = find(lake, a, typed, out, err);
    arena_free(a);
    return ok;
}

bool lake_find(Lake *lake, const char *typed, LakeEntry *out, Err *err) {
    TableName name;
    TRY(lake_find_name(lake, typed, &name, err) && lake_get(lake, name, out, err));
    return lake_entry_exists(out) || lake_fail_missing(lake, typed, err);
}

bool lake_put_note(Lake *lake, TableName name, const TableRecord *note, Err *err) {
    Arena *a = arena_new();
    const char *key = note_key(a, name),
               *text = note ? json_pretty(a, record_encode(a, note)) : NULL;
    bool ok = text ? store_put(lake->store, key, bytes_of(text), err)
                   : store_remove(lake->store, key, err);
    ok = ok && pin_note(lake, name, text, err);
    arena_free(a);
    return ok;
}
