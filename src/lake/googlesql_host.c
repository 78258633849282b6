#include "lake/googlesql_host.h"

#include "lake/source_file.h"
#include "os/secret.h"
#include "project/googlesql.h"

static Reads *reads_of(const Host *h) { return ((const LakeHost *)h)->reads; }

static const Project *project_of(const Reads *r) { return r->lake ? lake_project(r->lake) : NULL; }

static bool name_in_lake(Host *h, Arena *a, StrList path, TableName *out, Err *err) {
    (void)err;
    *out = googlesql_name(a, project_of(reads_of(h)), path);
    return true;
}

static bool add_routines(Host *h, Arena *a, GsStatements *out, Err *err) {
    GsStatements routines = googlesql_routines(project_of(reads_of(h)));
    (void)err;
    EACH (create, routines) PUSH(a, out, *create);
    return true;
}

void lake_host_hide_source_file(Arena *a, HostTable *table) {
    Schema all = table->columns;
    int place = schema_find(all, SOURCE_FILE_COLUMN);
    if (place < 0) return;
    table->columns = (Schema){0};
    EACH (column, all)
        if (column != &all.items[place]) PUSH(a, &table->columns, *column);
    PUSH(a, &table->columns, all.items[place]);
    table->hidden = 1;
}

static const char *definition_of(Arena *a, const LakeEntry *entry) {
    const char *kept = entry->record->model.definition; /* or DuckDB's list of columns */
    StrList partition_by = entry->table->relation.partition_by;
    if (kept && str_starts(kept, "CREATE")) return secret_restore(a, kept);
    if (partition_by.len != 1) return NULL;
    return str_fmt(a, "CREATE TABLE t PARTITION BY %s", gs_quoted(a, partition_by.items[0]));
}

static bool bind_table(Host *h, Arena *a, TableName name, HostTable *out, Err *err) {
    Reads *r = reads_of(h);
    Read *read;
    *out = (HostTable){0};
    if (!r->lake || name_eq(name, r->self)) return true;
    TRY(reads_table(r, name, &read, err));
    if (!lake_entry_exists(&read->entry)) return true;
    TRY(reads_bind_reach(r, h->session, &(Reach){{&read, 1}}, err));
    const TableRecord *record = read->entry.record;
    *out = (HostTable){
        .from = sql_fmt(a, "%N", name),
        .columns = read->entry.table->relation.schema,
        .is_view = lake_entry_is_view(&read->entry),
        .definition = definition_of(a, &read->entry),
        .changed_at = record->changed_at,
    };
    if (record->ledger.definition || record->stream.batch_time) lake_host_hide_source_file(a, out);
    if (!out->is_view) return true;
    Shape shape;
    TRY(h->session->ops->describe(h->session, a, sql_fmt(a, "FROM %N", name), &shape, err));
    out->columns = shape.schema;
    return true;
}

static bool list_tables(Host *h, Arena *a, TableNames *out, Err *err) {
    Lake *lake = reads_of(h)->lake;
    TableNames own = {0};
    *out = (TableNames){0};
    if (lake) TRY(lake_list_own(lake, a, &own, err));
    EACH (name, own) {
        TableName plain;
        lake_plain_name(lake, a, *name, &plain);
        if (!str_ends(plain.name, QUARANTINE_SUFFIX)) PUSH(a, out, plain);
    }
    return !lake || lake_add_samples(lake, a, out, err);
}

LakeHost lake_host(Reads *reads, Session *session) {
    const Project *project = project_of(reads);
    Host host = {
        .session = session,
        .project = project && project->google ? project->google->home : NULL,
        .name = name_in_lake,
        .table = bind_table,
        .list = list_tables,
        .routines = add_routines,
    };
    return (LakeHost){host, reads};
}
