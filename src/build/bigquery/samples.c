#include "build/bigquery/samples.h"

#include "engine/bigquery/download.h"
#include "engine/bigquery/jobs.h"
#include "format/parquet/table_writer.h"
#include "lake/commit.h"
#include "lake/drop.h"
#include "os/os.h"
#include "os/thread.h"

#include <inttypes.h>

enum { SAMPLED_SHARDS = 3 }; /* of a wildcard table: the last by name */

struct Samples {
    const Project *project;
    BigQuery *bigquery;
    Lock *lock; /* for what follows, and held while a table is fetched */
    Arena *arena;
    Map paths; /* a StrList, as the project's SQL has it, by the lower-case name in the lake */
    Map asked; /* the tables that this run has fetched, or found that BigQuery lacks */
};

Samples *samples_new(Arena *a, const Project *project) {
    Samples *s = NEW(a, Samples);
    *s = (Samples){project, bigquery_new(a, project), lock_new(a), arena_child(a)};
    return s;
}

/* Of the action, its checks, and the routines that it calls. */
static SqlList all_sql(Arena *a, const Action *action) {
    SqlList pieces = action_sql(a, action);
    EACH (check, action->checks)
        if (check->sql.text) PUSH(a, &pieces, check_as_query(a, check));
    EACH (routine, action->google->routines) PUSH(a, &pieces, *routine);
    return pieces;
}

/* The shards of a wildcard table are found by their schema. */
static void note_path(Samples *s, StrList *path) {
    Arena *a = s->arena;
    if (path->len < 2) return;
    TableName name = googlesql_name(a, s->project, *path);
    map_put(a, &s->paths, str_lower(a, name_text(a, name)), path);
    if (str_ends(name.name, "*")) map_put(a, &s->paths, str_lower(a, name.schema), path);
}

/* A name in the lake no longer says how its Google project is spelt, so the SQL is asked. */
static void find_paths(Samples *s) {
    EACH (action, s->project->actions) {
        SqlList pieces = (*action)->google ? all_sql(s->arena, *action) : (SqlList){0};
        EACH (sql, pieces) {
            GsScript script;
            Err ignored;
            if (!gs_parse_script(s->arena, sql->text, &script, &ignored)) continue;
            EACH (path, script.reads) note_path(s, path);
            EACH (path, script.writes) note_path(s, path);
        }
    }
}

static BigQueryName name_there(Samples *s, Step *step, TableName written) {
    Arena *a = step->arena;
    const BigQuerySettings *settings = bigquery_settings(s->bigquery);
    const char *project = s->project->google->home ? s->project->google->home : settings->project;
    if (!s->paths.cap) find_paths(s);
    const StrList *path = map_get(&s->paths, str_lower(a, name_text(a, written)));
    TableName name = written;
    if (path) name.name = path->items[path->len - 1];
    if (!path) path = map_get(&s->paths, str_lower(a, written.schema));
    if (path) name.schema = path->items[path->len - 2];
    if (path && path->len > 2) project = strs_join(a, (StrList){path->items, path->len - 2}, ".");
    const Action *action = project_action(s->project, written);
    if (action && action->kind != ACTION_DECLARATION) {
        lake_plain_name(step->lake, a, name, &name);
        if (!action->is_stand_in) name = environment_name(a, &settings->env, name);
    }
    return (BigQueryName){project, name.schema, name.name};
}

static bool download(Samples *s, Step *step, BigQueryName name, const json_t *table, Download *out,
                     Err *err) {
    Arena *a = step->arena;
    Db *db = lake_db(step->lake);
    int64_t most = bigquery_settings(s->bigquery)->sample_rows;
    const char *type = json_get_text(table, "type");
    if (str_eq(type, "TABLE") || str_eq(type, "SNAPSHOT"))
        return bigquery_download_table(s->bigquery, a, db, name, table, most, out, err);
    const char *query = str_fmt(a, "SELECT * FROM %s LIMIT %" PRId64,
                                gs_quoted(a, bigquery_name_text(a, name)), most);
    TRY(bigquery_download(s->bigquery, a, db, sql_trusted(query), out, err));
    step->report->bytes_billed += out->bytes_billed;
    return true;
}

static Sql exact_columns(Step *step, const char *label, const Download *rows) {
    StrList kept = {0};
    const json_t *field;
    size_t i;
    json_array_foreach (rows->fields, i, field) {
        const char *name = json_get_text(field, "name"), *type = field_foreign_type(field);
        if (type)
            step_note(step, "column \"%s\" of %s is left out, since %s is not supported here", name,
                      label, type);
        else
            PUSH(step->arena, &kept, name);
    }
    return sql_fmt(step->arena, "SELECT %C FROM (%S)", kept, rows->select);
}

static bool append(void *writer, const Batch *batch, Err *err) {
    return table_writer_append(writer, batch, NULL, batch->rows, err);
}

static bool draft_first(void *draft, const LakeEntry *base, Draft *out, Err *err) {
    *out = *(Draft *)draft;
    return base->table->version < 0 || fail(err, ERR_CONFLICT, "another run has fetched it");
}

/* Only the latest sample is kept. */
static bool store(Step *step, TableName name, Sql select, bool is_whole, Err *err) {
    Arena *a = step->arena;
    Lake *lake = lake_deferred(step->lake);
    Db *db = lake_db(lake);
    LakeEntry entry;
    Conn *conn;
    Shape shape;
    TableWriter *writer;
    TRY(db_connect(db, a, &conn, err) && conn_describe(conn, a, select, &shape, err) &&
        lake_get_latest(lake, name, &entry, err));
    TRY(entry.table->version < 0 ||
        (lake_drop(lake, name, err) && lake_get_latest(lake, name, &entry, err)));
    TRY(lake_await_drop(lake, &entry, err));
    TableRecord record = {true, .changed_at = os_now(), .is_sampled = !is_whole};
    Draft draft = {{"OVERWRITE", step->run_id, shape.schema}, &record};
    TableWriterOptions options = {lake_store(lake), entry.table->relation.root,
                                  shape.schema,     .memory = db_writer_memory(db),
                                  .threads = 1,     .scratch = db_limits(db).scratch};
    return table_writer_new(a, &options, &writer, err) &&
           conn_stream(conn, &shape, append, writer, err) &&
           table_writer_finish(writer, a, &draft.commit.added, err) &&
           lake_commit(lake, &entry, draft_first, &draft, NULL, err);
}

static bool fetch(Samples *s, Step *step, BigQueryName there, TableName here, Err *err) {
    Arena *a = step->arena;
    const char *label = bigquery_name_text(a, there);
    json_t *table;
    Download rows;
    TRY(bigquery_table(s->bigquery, a, there, &table, err));
    if (!table) {
        step_log(step, "BigQuery has no table %s", label);
        return true;
    }
    TRY(download(s, step, there, table, &rows, err) &&
        store(step, here, exact_columns(step, label, &rows),
              rows.rows < bigquery_settings(s->bigquery)->sample_rows, err));
    step_note(step, "fetched %s of %s", str_plural(a, rows.rows, "row"), label);
    return true;
}

static bool fetch_once(Samples *s, Step *step, BigQueryName there, TableName here, Err *err) {
    const char *label = bigquery_name_text(step->arena, there);
    if (map_get(&s->asked, label) || name_fault(here.schema) || name_fault(here.name)) return true;
    if (step->options.dry_run) {
        step_note(step, "a sample of %s would be fetched", label);
    } else if (!fetch(s, step, there, here, err)) {
        err_context(err, "the sample of \"%s\"", label);
        return false;
    }
    map_put(s->arena, &s->asked, str_copy(s->arena, label), s);
    return true;
}

static bool fetch_table(Samples *s, Step *step, TableName written, Err *err) {
    LakeEntry entry;
    TableName plain;
    TRY(lake_resolve(step->lake, written, &entry, err));
    if (lake_entry_exists(&entry) && !(entry.deferred && step->options.refetches)) return true;
    lake_plain_name(step->lake, step->arena, written, &plain);
    return fetch_once(s, step, name_there(s, step, written), entry.deferred ? entry.name : plain,
                      err);
}

/* `reads` has the tables that it matches so far. Any that is the environment's own settles it. */
static bool fetch_shards(Samples *s, Step *step, TableName pattern, ReadList reads, Err *err) {
    Arena *a = step->arena;
    EACH (read, reads) {
        const LakeEntry *entry = &(*read)->entry;
        TableName plain;
        lake_plain_name(step->lake, a, (*read)->written, &plain);
        if ((googlesql_matches(pattern, (*read)->written) || googlesql_matches(pattern, plain)) &&
            lake_entry_exists(entry) && !(entry->deferred && step->options.refetches))
            return true;
    }
    BigQueryName there = name_there(s, step, pattern);
    StrList names;
    there.name = str_slice(a, there.name, strlen(there.name) - 1);
    TRY(bigquery_tables_starting(s->bigquery, a, there, &names, err));
    for (size_t i = names.len - MIN(names.len, SAMPLED_SHARDS); i < names.len; i++) {
        there.name = names.items[i];
        TRY(fetch_once(s, step, there, (TableName){pattern.schema, there.name}, err));
    }
    return true;
}

/* Whether the table is the action's own to make, or is one of tarn's. */
static bool is_made_here(const Action *action, const Read *read) {
    EACH (name, action->google->creates)
        if (name_eq(*name, read->written)) return true;
    return str_among(read->written.schema, "tarn " FEED_DATASET) ||
           (lake_entry_exists(&read->entry) && !read->entry.deferred);
}

static bool fetch_inputs(Samples *s, Step *step, Err *err) {
    const Action *action = step->action;
    Reads reads = {step->arena, step->lake, action->name, .trusts_views = true};
    SqlList pieces = all_sql(step->arena, action);
    Read *read;
    EACH (sql, pieces) {
        const Facts *facts;
        Err ignored; /* the action's own turn meets whatever is wrong but a missing sample */
        if (!reads_sql(&reads, action->dialect, *sql, &(Reach){0}, &ignored) ||
            !sql_facts(reads_parser(&reads), action->dialect, *sql, &facts, &ignored))
            continue;
        EACH (name, facts->tables)
            TRY(!str_ends(name->name, "*") || fetch_shards(s, step, *name, reads.all, err));
    }
    EACH (feed, action->feeds) TRY(reads_table(&reads, feed->table, &read, err));
    EACH (check, action->checks)
        TRY(check->kind != CHECK_REFERENCES ||
            reads_check(&reads, action, check, &(Reach){0}, err));
    EACH (item, reads.all)
        TRY(is_made_here(action, *item) || fetch_table(s, step, (*item)->written, err));
    return true;
}

bool samples_fetch(Samples *s, Step *step, Err *err) {
    if (!step->action->google || step->options.inspects) return true;
    lock_take(s->lock);
    bool ok = fetch_inputs(s, step, err);
    lock_release(s->lock);
    return ok;
}
