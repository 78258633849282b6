#include "lake/reads.h"

#include "lake/googlesql_view.h"
#include "lake/history_tables.h"
#include "os/hash.h"
#include "os/secret.h"
#include "project/googlesql.h"

Parser *reads_parser(Reads *r) {
    if (!r->parser.arena) {
        r->parser.arena = r->arena;
        r->parser.db = lake_db(r->lake);
        r->parser.known = &lake_project(r->lake)->facts;
    }
    return &r->parser;
}

/* A view's rows change with its inputs, and its checks see them only when it is run. */
static bool has_changed_since_judged(Arena *a, const Read *view, const Reach *reach) {
    if (reach->unversioned) return true;
    EACH (input, reach->tables) {
        const Version *then = versions_find(view->entry.record->model.fingerprint.inputs,
                                            name_text(a, (*input)->written));
        if (*input != view && !str_eq(then ? then->id : NULL, read_version(a, *input))) return true;
    }
    return false;
}

/* A stored view may name a bucket that nothing else does. A new connection tells the engine how to
 * address it. */
static bool learn_buckets(Reads *r, const StoredView *view, Err *err) {
    bool names_s3 = store_notice_buckets(view->query.text);
    EACH (statement, view->setup) names_s3 |= store_notice_buckets(statement->text);
    if (!names_s3) return true;
    Arena *scratch = arena_new();
    Conn *unused;
    bool ok = db_connect(lake_db(r->lake), scratch, &unused, err);
    arena_free(scratch);
    return ok;
}

static bool resolve_view(Reads *r, Read *read, Err *err) {
    const TableRecord *note = read->entry.record;
    const StoredView *view = &read->view;
    read->lacks_secret = !stored_view_reveal(r->arena, &note->view, &read->view);
    TRY(read->lacks_secret || learn_buckets(r, view, err));
    EACH (statement, view->setup) TRY(reads_sql(r, view->dialect, *statement, &read->reach, err));
    TRY(reads_sql(r, view->dialect, view->query, &read->reach, err));
    read->is_resolved = true;
    TRY(view_translate_again(r, read, err));
    if (r->trusts_views || !note->guards.len) return true;
    Reach of_checks = {0};
    EACH (guard, note->guards)
        TRY(reads_sql(r, view->dialect, sql_trusted(secret_restore(r->arena, guard->breach.text)),
                      &of_checks, err));
    read->is_unjudged = note->judged.verdict == VERDICT_FAILED ||
                        has_changed_since_judged(r->arena, read, &read->reach) ||
                        has_changed_since_judged(r->arena, read, &of_checks);
    return true;
}

bool reads_table(Reads *r, TableName written, Read **out, Err *err) {
    Arena *a = r->arena;
    const char *key = str_lower(a, name_text(a, written));
    if ((*out = map_get(&r->by_name, key))) return true;
    Read *read = *out = NEW(a, Read);
    read->written = written = (TableName){str_copy(a, written.schema), str_copy(a, written.name)};
    TRY(lake_resolve(r->lake, written, &read->entry, err));
    bool is_stored = lake_entry_exists(&read->entry);
    TRY(history_resolve(r->lake, a, written, &read->entry, err));
    const TableRecord *record = read->entry.record;
    /* tarn.event holds the event in its SQL, and reads nothing else. */
    if (!is_stored && record->view.query.text)
        read->version = hash_bytes(a, bytes_of(str_fmt(a, "%s ", record->view.query.text)));
    read->reach.expired =
        record->stream.expired ? name_text(a, written) : record->model.lacks_expired;
    map_put(a, &r->by_name, key, read);
    PUSH(a, &r->all, read);
    bool ok = !lake_entry_is_view(&read->entry) || resolve_view(r, read, err);
    read->is_resolved = true;
    return ok;
}

static bool reach_table(Reads *r, TableName name, Reach *into, Err *err) {
    if (!name.schema || name_eq(name, r->self)) return true;
    Read *read;
    TRY(reads_table(r, name, &read, err));
    if (!read->is_resolved)
        return fail(err, ERR_INPUT, "view \"%s\" reads itself", name_text(r->arena, name));
    PUSH(r->arena, &into->tables, read);
    into->reads_files |= read->reach.reads_files;
    into->reads_catalog |= read->reach.reads_catalog;
    if (read->reach.expired) into->expired = read->reach.expired;
    if (read->reach.unversioned && !into->unversioned)
        into->unversioned = str_fmt(r->arena, "it reads view %s, and %s", name_text(r->arena, name),
                                    read->reach.unversioned);
    return true;
}

static bool reach_wildcard(Reads *r, TableName pattern, Reach *into, Err *err) {
    TableNames names;
    if (lake_project(r->lake)->defer && !project_deferred_bigquery(lake_project(r->lake)))
        into->unversioned = "its wildcard may match tables of another environment";
    TRY(lake_list_unopened(r->lake, r->arena, &names, err) &&
        lake_add_samples(r->lake, r->arena, &names, err));
    EACH (name, names) {
        TableName plain;
        lake_plain_name(r->lake, r->arena, *name, &plain);
        if (googlesql_matches(pattern, *name) || googlesql_matches(pattern, plain))
            TRY(reach_table(r, *name, into, err));
    }
    return true;
}

bool reads_sql(Reads *r, Dialect dialect, Sql sql, Reach *into, Err *err) {
    const Facts *facts;
    TRY(sql_facts(reads_parser(r), dialect, sql, &facts, err));
    if (facts->unversioned) into->unversioned = facts->unversioned;
    into->reads_files |= facts->reads_files;
    into->reads_catalog |= facts->reads_catalog;
    EACH (name, facts->tables) {
        bool is_wildcard = dialect == DIALECT_GOOGLESQL && str_ends(name->name, "*");
        TRY((is_wildcard ? reach_wildcard : reach_table)(r, *name, into, err));
    }
    return true;
}

bool reads_check(Reads *r, const Action *action, const Check *check, Reach *into, Err *err) {
    if (check->kind == CHECK_REFERENCES) return reach_table(r, check->table, into, err);
    return !check->sql.text ||
           reads_sql(r, action->dialect, check_as_query(r->arena, check), into, err);
}

const char *read_version(Arena *a, Read *read) {
    if (!lake_entry_exists(&read->entry)) return NULL;
    if (!lake_entry_is_view(&read->entry)) return read->entry.table->state.data_id;
    /* Kept, since views that share views would otherwise take exponential time. */
    if (read->version) return read->version;
    Buf parts = {.arena = a};
    buf_str(&parts, stored_view_identity(a, &read->entry.record->view));
    if (read->view.written.text) buf_str(&parts, read->view.query.text);
    EACH (input, read->reach.tables)
        if (read_version(a, *input)) buf_fmt(&parts, " %s", read_version(a, *input));
    return read->version = hash_bytes(a, buf_bytes(&parts));
}

const char *read_sampled_by(const Reads *r, const Read *read) {
    if (!read->entry.deferred || !lake_project(r->lake)->env.sample_percent) return NULL;
    return read->entry.record->sample_by;
}

bool reads_any_sample(const Reads *r) {
    EACH (read, r->all)
        if (read_sampled_by(r, *read) || (*read)->entry.record->is_sampled) return true;
    return false;
}
