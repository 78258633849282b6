/* A table is a view. Between statements it is a view of a stand-in, so no file is listed or opened
 * until a statement needs it. DuckDB plans each statement over the stand-ins, which tells what
 * tables, files and columns it reads; those tables then become views of the files, and the files
 * are verified. A small table is cheaper to verify than to plan over, and shows its file from the
 * start.
 */
#include "engine/duckdb/duckdb_engine.h"

#include "db/file_notes.h"
#include "db/handles.h"
#include "db/prefetch.h"
#include "db/scan_swap.h"
#include "db/stand_in.h"
#include "engine/duckdb/carry.h"
#include "engine/duckdb/prune.h"
#include "engine/duckdb/router.h"
#include "store/verify.h"

enum { SMALL_TABLE = 16 << 20 };

typedef enum {
    BINDING_SETTLED, /* a small table, or a name that a view has taken since */
    BINDING_STAND_IN,
    BINDING_NARROWED, /* to what the last statement needed */
} BindingState;

typedef struct {
    TableName name;
    const Relation *relation;
    bool with_file_index;
    BindingState state;
    DataFiles narrowed; /* the files that it is narrowed to */
} Binding;

typedef struct {
    Session base;
    Arena *arena;
    Conn *conn;
    LIST(Binding) tables; /* a stand-in's number is its place here */
    bool only_looks;      /* see duckdb_session_only_look */
    int64_t small_bytes;  /* of the small tables so far */
    /* What `describe` gave last, until a name or a setting may have changed. */
    Shape described;
    /* The last view that was bound to raw Parquet files, as a source's `input` is; or zeros. */
    CarryScan file_view;
    Arena *narrowings; /* has each table's `narrowed`; may be NULL */
    Notebook notes;
} DuckSession;

static Binding *find_binding(DuckSession *s, TableName name) {
    EACH (table, s->tables)
        if (name_eq(table->name, name)) return table;
    return NULL;
}

static void forget_file_view(DuckSession *s, TableName name) {
    if (s->file_view.view.name && name_eq(s->file_view.view, name)) s->file_view = (CarryScan){0};
}

static bool duck_bind_view(Session *session, TableName name, Sql select, Err *err) {
    DuckSession *s = (DuckSession *)session;
    Binding *table = find_binding(s, name);
    s->described = (Shape){0};
    if (table) table->state = BINDING_SETTLED;
    forget_file_view(s, name);
    if (scan_parquet_in(s->arena, select).len)
        s->file_view = (CarryScan){{str_copy(s->arena, name.schema), str_copy(s->arena, name.name)},
                                   {str_copy(s->arena, select.text)}};
    return conn_create_view(s->conn, name, select, err);
}

static Schema columns_of(Arena *a, const Binding *table) {
    Schema columns = table->relation->schema;
    columns.cap = 0;
    if (table->with_file_index) PUSH(a, &columns, (Field){FILE_INDEX_COLUMN, type_of(TYPE_INT64)});
    return columns;
}

static Sql stand_in_for(DuckSession *s, Arena *a, const Binding *table) {
    return stand_in_select(s->conn, a, (size_t)(table - s->tables.items), columns_of(a, table));
}

/* `columns` is NULL for all. */
static bool verify(const DuckSession *s, const Relation *r, DataFiles files, const StrList *columns,
                   Err *err) {
    return s->only_looks            ? files_verify_if_quick(r, files, err)
           : columns && !r->mapping ? files_verify_columns(r, files, *columns, err)
                                    : files_verify(r, files, VERIFY_CONTENT, err);
}

/* A damaged table gets a stand-in too, so that it fails only the statements that read it. */
static bool can_settle(DuckSession *s, const Relation *r) {
    /* To list the tables of a lake, a query binds them all. */
    int64_t size = files_size(r->files) + (s->only_looks ? s->small_bytes : 0);
    Err ignored;
    if (r->files.len > 1 || size > SMALL_TABLE || !verify(s, r, r->files, NULL, &ignored))
        return false;
    s->small_bytes = size;
    return true;
}

static bool duck_bind_table(Session *session, TableName name, const Relation *relation,
                            bool with_file_index, Err *err) {
    DuckSession *s = (DuckSession *)session;
    if (!find_binding(s, name)) PUSH(s->arena, &s->tables, (Binding){name});
    Binding *table = find_binding(s, name);
    s->described = (Shape){0};
    forget_file_view(s, name);
    Arena *a = arena_new();
    DataFiles files = relation->files;
    Err ignored;
    bool settles = can_settle(s, relation) &&
                   files_take_notes(&s->notes, a, s->conn, relation, &files, &ignored);
    *table =
        (Binding){name, relation, with_file_index, settles ? BINDING_SETTLED : BINDING_STAND_IN};
    Sql select =
        settles ? scan_files(a, relation, files, with_file_index) : stand_in_for(s, a, table);
    bool ok = conn_create_view(s->conn, name, select, err);
    arena_free(a);
    return ok;
}

/* This comes before every statement, BEGIN too, so a ROLLBACK never brings back a narrowed view. */
static bool restore_stand_ins(DuckSession *s, Arena *a, bool *has_any, Err *err) {
    *has_any = false;
    EACH (table, s->tables) {
        *has_any |= table->state != BINDING_SETTLED;
        if (table->state != BINDING_NARROWED) continue;
        if (conn_create_view(s->conn, table->name, stand_in_for(s, a, table), err))
            table->state = BINDING_STAND_IN;
        else
            TRY(err->cause == CAUSE_ABORTED);
    }
    return true;
}

static void drop_narrowings(void *session) { arena_free(((DuckSession *)session)->narrowings); }

static bool narrow_tables(DuckSession *s, Arena *a, Sql statement, Err *err) {
    static const Relation NO_FILES;
    PruneTarget *targets = NEW_ARRAY(a, PruneTarget, s->tables.len);
    for (size_t i = 0; i < s->tables.len; i++) {
        const Binding *table = &s->tables.items[i];
        targets[i] = (PruneTarget){&NO_FILES};
        if (table->state != BINDING_STAND_IN) continue;
        Relation *seen = arena_copy(a, table->relation, sizeof *seen);
        seen->schema = columns_of(a, table);
        targets[i].relation = seen;
    }
    drop_narrowings(s);
    s->narrowings = arena_new();
    prune_plan(s->conn, a, statement, targets, s->tables.len);
    for (size_t i = 0; i < s->tables.len; i++) {
        Binding *table = &s->tables.items[i];
        PruneTarget *target = &targets[i];
        if (table->state != BINDING_STAND_IN || !target->is_read) continue;
        TRY(verify(s, target->relation, target->files, target->columns, err) &&
            files_take_notes(&s->notes, a, s->conn, table->relation, &target->files, err));
        table->state = BINDING_NARROWED;
        table->narrowed = files_apply(s->narrowings, target->files, (DataFiles){0}, (DataFiles){0});
        Sql scan = scan_files(a, table->relation, target->files, table->with_file_index);
        TRY(conn_create_view(s->conn, table->name, scan, err));
    }
    return true;
}

bool duckdb_session_prepare(Session *session, Sql select, Conn **out, Err *err) {
    DuckSession *s = (DuckSession *)session;
    Arena *a = arena_new();
    bool has_stand_ins;
    bool ok = restore_stand_ins(s, a, &has_stand_ins, err) &&
              (!has_stand_ins || narrow_tables(s, a, select, err));
    arena_free(a);
    s->described = (Shape){0};
    *out = s->conn;
    return ok;
}

static bool duck_execute(Session *session, Sql statement, Err *err) {
    Conn *conn;
    ((DuckSession *)session)->file_view = (CarryScan){0}; /* the statement may replace it */
    return duckdb_session_prepare(session, statement, &conn, err) &&
           conn_execute(conn, statement, err);
}

static bool describe(DuckSession *s, Arena *a, Sql select, Shape *out, Err *err) {
    bool has_stand_ins;
    TRY(restore_stand_ins(s, a, &has_stand_ins, err));
    if (has_stand_ins && conn_runs_in_parts(s->conn, select)) TRY(narrow_tables(s, a, select, err));
    return conn_describe(s->conn, a, select, out, err);
}

static bool duck_describe(Session *session, Arena *a, Sql select, Shape *out, Err *err) {
    DuckSession *s = (DuckSession *)session;
    TRY(describe(s, a, select, out, err));
    s->described =
        (Shape){schema_copy(s->arena, out->schema), {str_copy(s->arena, out->select.text)}};
    return true;
}

/* Whether the job writes what has just been described, so that describing it again would give the
 * same columns. A bare NULL would not come back as one. */
static bool is_described(const DuckSession *s, const WriteJob *job) {
    Schema known = s->described.schema, kept = job->kept.schema;
    TRY(str_eq(s->described.select.text, job->select.text));
    TRY(job->rules.len || kept.len == known.len);
    for (size_t i = 0; i < known.len; i++)
        TRY(known.items[i].type->kind != TYPE_NULL &&
            (job->rules.len || str_eq(known.items[i].name, kept.items[i].name)));
    return true;
}

/* Describes a query that is about to run. Unless that binds a stand-in, there is nothing to plan.
 */
static bool describe_and_narrow(DuckSession *s, Arena *a, Sql select, Shape *out, Err *err) {
    const bool *is_bound = stand_ins_watch(s->conn, a, s->tables.len);
    TRY(describe(s, a, select, out, err));
    return !memchr(is_bound, true, s->tables.len) || narrow_tables(s, a, select, err);
}

static bool duck_rows(Session *session, Arena *a, Sql select, Rows *out, Err *err) {
    DuckSession *s = (DuckSession *)session;
    Arena *scratch = arena_new();
    Shape shape;
    *out = (Rows){0};
    bool ok = describe_and_narrow(s, scratch, select, &shape, err);
    if (ok) shape.schema = schema_copy(a, shape.schema);
    ok = ok && conn_collect(s->conn, a, &shape, out, err);
    arena_free(scratch);
    return ok;
}

/* DuckDB cannot read back its own text of an interval of a billion hours, and misspells an offset
 * such as +00:00:30. */
static bool may_not_come_back(const Type *type) {
    EACH (field, type->fields)
        if (may_not_come_back(field->type)) return true;
    return type->logical == LOGICAL_INTERVAL || type->logical == LOGICAL_TIMETZ;
}

/* A column that fails the query at a value which a scan could not give back. */
static Sql proof_of_return(Arena *a, const Field *field) {
    const char *refusal = str_fmt(
        a, "column \"%s\" has a value that a table could not give back as %s; cast it to VARCHAR",
        field->name, type_name(a, field->type));
    return sql_fmt(
        a,
        "CASE WHEN TRY_CAST(CAST(%I AS %T) AS %T) IS DISTINCT FROM %I THEN error(%L) ELSE true END",
        field->name, type_physical(a, field->type), field->type, field->name, refusal);
}

/* Once the tables are narrowed: where the query is likely to take its rows from. */
static bool guess_scan(const DuckSession *s, Arena *a, Sql select, CarryScan *out) {
    *out = (CarryScan){0};
    EACH (table, s->tables) {
        if (table->state != BINDING_NARROWED) continue;
        TRY(!out->relation);
        *out = (CarryScan){table->name, .relation = table->relation, .files = table->narrowed,
                           .with_file_index = table->with_file_index};
    }
    if (!out->relation && !scan_parquet_in(a, select).len) *out = s->file_view;
    return true;
}

static bool write_rows(Session *session, Arena *scratch, Arena *a, const WriteJob *job,
                       WriteResult *out, Err *err) {
    SqlList columns = {0};
    /* Only the samples of rows that break a rule show the columns that the table drops. */
    PUSH(scratch, &columns,
         job->rules.len ? sql_trusted("*")
                        : sql_fmt(scratch, "%C", schema_names(scratch, job->kept.schema)));
    EACH (rule, job->rules)
        PUSH(scratch, &columns,
             sql_fmt(scratch, "(%S\n) IS TRUE AS %I", rule->passes,
                     str_fmt(scratch, "_tarn_rule_%zu", columns.len)));
    EACH (field, job->kept.schema)
        if (may_not_come_back(field->type))
            PUSH(scratch, &columns, proof_of_return(scratch, field));
    /* FROM comes first, so that an error's line number is a line of the user's own SQL. */
    Sql select =
        sql_fmt(scratch, "FROM (%S\n) SELECT %S", job->select, sql_join(scratch, columns, ", "));
    DuckSession *s = (DuckSession *)session;
    Conn *conn = s->conn;
    Shape shape = {.select = select};
    Router *router;
    if (is_described(s, job)) {
        shape.schema = schema_copy(scratch, s->described.schema);
        for (size_t i = 1; i < columns.len; i++)
            PUSH(scratch, &shape.schema, (Field){"passes", type_of(TYPE_BOOL)});
        TRY(duckdb_session_prepare(session, select, &conn, err));
    } else {
        TRY(describe_and_narrow(s, scratch, select, &shape, err));
    }
    Schema data = {shape.schema.items, shape.schema.len - (columns.len - 1)};
    CarryScan scan;
    bool is_written = false;
    if (guess_scan(s, scratch, select, &scan))
        TRY(carry_write(conn, a, &scan, job, &shape, data, out, &is_written, err));
    if (is_written) return true;
    TRY(router_new(scratch, job, data, conn_db(conn), &router, err));
    if (job->ordered) shape = shape_prefetching(scratch, &shape);
    TRY((job->ordered ? conn_stream : conn_drain)(conn, &shape, router_take, router, err));
    return router_finish(router, a, out, err);
}

static bool duck_write(Session *session, Arena *a, const WriteJob *job, WriteResult *out,
                       Err *err) {
    Arena *scratch = arena_new();
    bool ok = write_rows(session, scratch, a, job, out, err);
    arena_free(scratch);
    return ok;
}

static bool duck_import(Session *session, Arena *a, Shape *rows, Err *err) {
    (void)session, (void)a, (void)rows, (void)err;
    return true;
}

static bool duck_export(Session *session, Arena *a, bool ordered, Sql *select, Conn **conn,
                        Err *err) {
    (void)a, (void)ordered;
    return duckdb_session_prepare(session, *select, conn, err);
}

void duckdb_session_only_look(Session *s) { ((DuckSession *)s)->only_looks = true; }

bool duckdb_session_open(Arena *a, Db *db, Session **out, Err *err) {
    static const EngineOps ops = {DIALECT_DUCKDB, duck_bind_table, duck_bind_view,
                                  duck_execute,   duck_describe,   duck_rows,
                                  duck_write,     duck_import,     duck_export};
    DuckSession *s = NEW(a, DuckSession);
    *s = (DuckSession){{&ops}, a, .notes = {a}};
    arena_defer(a, drop_narrowings, s);
    *out = &s->base;
    return db_connect(db, a, &s->conn, err);
}
