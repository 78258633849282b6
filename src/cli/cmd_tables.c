#include "base/calendar.h"
#include "cli/command.h"
#include "cli/term.h"
#include "engine/duckdb/duckdb_engine.h"
#include "lake/reads.h"
#include "tools/athena.h"
#include "tools/glue.h"

#include <stdio.h>

static void say_no_tables(const Lake *lake) {
    const Project *p = lake_project(lake);
    if (p->defer)
        term_status(
            STYLE_DIM, "Empty",
            "environment \"%s\" has built no tables; --env %s lists those that it reads through \"defer\"",
            p->env.name, p->defer->name);
    else
        term_status(STYLE_DIM, "Empty", "there are no tables yet; \"tarn run\" builds them");
}

static json_t *columns_json(Arena *a, Schema schema) {
    json_t *columns = json_array();
    EACH (field, schema)
        json_array_append_new(columns,
                              json_pack("{so so}", "name", json_from_text(field->name), "type",
                                        json_from_text(type_name(a, field->type))));
    return columns;
}

/* They are not stored, but follow from what the view reads today. */
static bool add_view_columns(Arena *a, Lake *lake, TableName view, json_t *json, Err *err) {
    Sql select = sql_fmt(a, "FROM %N", view);
    Session *session;
    Shape shape;
    TRY(duckdb_session_open(a, lake_db(lake), &session, err));
    duckdb_session_only_look(session);
    TRY(reads_bind(&(Reads){a, lake}, session, select, err) &&
        session->ops->describe(session, a, select, &shape, err));
    json_object_set_new(json, "columns", columns_json(a, shape.schema));
    return true;
}

static json_t *table_json(Arena *a, const LakeEntry *entry) {
    const Snapshot *table = entry->table;
    json_t *json = json_pack("{ss ss ss?}", "name", name_text(a, entry->name), "type",
                             lake_entry_is_view(entry) ? "view" : "table", "checks",
                             record_verdict(entry->record));
    if (lake_entry_is_view(entry)) return json;
    json_t *columns = columns_json(a, table->relation.schema);
    int64_t rows = files_rows(table->relation.files);
    json_object_update_new(
        json,
        json_pack("{so sI sI sI ss so so}", "rows", rows < 0 ? json_null() : json_integer(rows),
                  "files", (json_int_t)table->relation.files.len, "bytes",
                  (json_int_t)files_size(table->relation.files), "version",
                  (json_int_t)table->version, "updated",
                  calendar_iso(a, table->committed_ms / 1000 * MICROS_PER_SECOND), "partition_by",
                  json_from_texts(table->relation.partition_by), "columns", columns));
    return json;
}

static const char *count_cell(Arena *a, const json_t *table, const char *key) {
    return json_is_integer(json_object_get(table, key)) ? str_count(a, json_get_int(table, key))
                                                        : "";
}

static void print_tables(Arena *a, const json_t *tables) {
    static const bool numeric[] = {false, false, true, true, true, true, false, false};
    Grid grid = {str_split(a, "name,type,rows,files,size,version,updated,checks", ','), numeric};
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *t = json_array_get(tables, i);
        const char *updated = json_get_text(t, "updated"), *checks = json_get_text(t, "checks");
        const char *cells[] = {json_get_text(t, "name"),
                               json_get_text(t, "type"),
                               count_cell(a, t, "rows"),
                               count_cell(a, t, "files"),
                               updated ? str_size(a, json_get_int(t, "bytes")) : "",
                               count_cell(a, t, "version"),
                               updated ? updated : "",
                               checks ? checks : ""};
        PUSH(a, &grid.rows, arena_copy(a, cells, sizeof cells));
    }
    grid_print(a, &grid);
}

static void print_columns(Arena *a, const json_t *tables) {
    const json_t *table, *column;
    size_t t, c;
    json_array_foreach (tables, t, table) {
        const char *heads[] = {str_fmt(a, "columns of %s", json_get_text(table, "name")), "type"};
        Grid grid = {{heads, COUNT(heads)}};
        json_array_foreach (json_object_get(table, "columns"), c, column) {
            const char *cells[] = {json_get_text(column, "name"), json_get_text(column, "type")};
            PUSH(a, &grid.rows, arena_copy(a, cells, sizeof cells));
        }
        if (!grid.rows.len) continue;
        putchar('\n');
        grid_print(a, &grid);
    }
}

static bool print_ddl(Args *args, const char *engine, Err *err) {
    Lake *lake;
    const char *ddl;
    if (!str_eq(engine, "athena"))
        return fail(err, ERR_USAGE, "option \"--ddl\" takes athena, not \"%s\"", engine);
    if (args->operands.len)
        return fail(err, ERR_USAGE, "option \"--ddl\" is for all tables, and takes no names");
    TRY(args_open_lake(args, false, &lake, err) && athena_ddl(args->arena, lake, &ddl, err));
    fputs(ddl, stdout);
    if (store_is_local(lake_store(lake)))
        term_status(STYLE_WARN, "Note", "this lake is a folder, and Athena reads only s3://");
    return true;
}

static bool named_or_all(Args *args, Lake *lake, TableNames *out, Err *err) {
    *out = (TableNames){0};
    EACH (typed, args->operands) {
        TableName name;
        TRY(lake_find_name(lake, *typed, &name, err));
        PUSH(args->arena, out, name);
    }
    return out->len || lake_list_own(lake, args->arena, out, err);
}

static bool register_table(Arena *a, Lake *lake, TableName name, Err *err) {
    LakeEntry entry;
    bool is_new;
    TRY(lake_get(lake, name, &entry, err));
    if (lake_entry_is_view(&entry)) return true;
    const char *folder = store_url(a, lake_store(lake), entry.table->relation.root);
    TRY(glue_register(a, name, folder, &is_new, err));
    term_status(is_new ? STYLE_GOOD : STYLE_DIM, is_new ? "Registered" : "Unchanged", "%s",
                name_text(a, name));
    return true;
}

static bool register_tables(Args *args, const char *catalog, Err *err) {
    Lake *lake;
    TableNames names;
    if (!str_eq(catalog, "glue"))
        return fail(err, ERR_USAGE, "option \"--register\" takes glue, not \"%s\"", catalog);
    TRY(args_open_lake(args, false, &lake, err));
    if (store_is_local(lake_store(lake)))
        return fail(err, ERR_USAGE, "this lake is a folder, and Glue takes only tables on s3://");
    TRY(named_or_all(args, lake, &names, err));
    bool all_done = true;
    EACH (name, names) {
        Arena *scratch = arena_new();
        bool ok = register_table(scratch, lake, *name, err);
        arena_free(scratch);
        TRY(ok || err->kind == ERR_CONFLICT);
        if (!ok) term_error(err);
        all_done &= ok;
    }
    if (!names.len) say_no_tables(lake);
    return all_done || fail_shown(err);
}

static bool tables(Args *args, Err *err) {
    if (args_has(args, "register")) return register_tables(args, args_text(args, "register"), err);
    if (args_has(args, "ddl")) return print_ddl(args, args_text(args, "ddl"), err);
    Arena *a = args->arena;
    Lake *lake;
    TableNames names;
    bool are_named = args->operands.len;
    TRY(args_open_lake(args, false, &lake, err) && named_or_all(args, lake, &names, err));
    json_t *listed = json_keep(a, json_array());
    bool all_opened = true;
    EACH (name, names) {
        LakeEntry entry;
        if (lake_get(lake, *name, &entry, err)) {
            json_t *json = table_json(a, &entry);
            json_array_append_new(listed, json);
            if (!are_named || !lake_entry_is_view(&entry) ||
                add_view_columns(a, lake, *name, json, err))
                continue;
        }
        term_error(err);
        all_opened = false;
    }
    if (args_has(args, "json"))
        term_print_json(json_incref(listed));
    else if (json_array_size(listed))
        print_tables(a, listed);
    else if (all_opened)
        say_no_tables(lake);
    if (are_named && !args_has(args, "json")) print_columns(a, listed);
    return all_opened || fail_shown(err);
}

static const Option OPTIONS[] = {
    {.include = PROJECT_OPTIONS},
    {"json", NULL, "print them with their columns"},
    {"register", "CATALOG", "register them in glue, for Athena"},
    {"ddl", "ENGINE", "print the statements that register them with athena"},
    {0}};

const Command CMD_TABLES = {"tables",
                            .operands = "[TABLE...]",
                            .max_operands = -1,
                            .group = GROUP_LAKE,
                            .summary = "list the tables and views, or show some with their columns",
                            .example = "tarn tables",
                            .options = OPTIONS,
                            .run = tables};
