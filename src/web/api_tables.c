#include "base/calendar.h"
#include "engine/engine.h"
#include "format/delta/history.h"
#include "lake/quarantine.h"
#include "serve/scheduler.h"
#include "web/page_handlers.h"
#include "web/table_profile.h"
#include "web/tiles.h"

enum { PREVIEW_ROWS = 200, QUARANTINE_ROWS = 1000, MOST_VERSIONS = 200 };

static json_t *count_json(int64_t count) { return count < 0 ? json_null() : json_integer(count); }

static json_t *columns_json(Arena *a, Schema schema, const Action *action) {
    json_t *columns = json_array();
    EACH (field, schema) {
        json_t *column = query_column_json(a, field);
        const char *about = action ? json_get_text(action->column_descriptions, field->name) : NULL;
        json_object_set_new(column, "description", json_from_text(about));
        json_array_append_new(columns, column);
    }
    return columns;
}

/* A table's verdict is on the rows last written. Those that a warning let in before may remain. */
static bool may_hold_warned_rows(const Action *action) {
    EACH (check, action->checks)
        if (check_is_row_check(check) && check->on_fail == ON_FAIL_WARN) return true;
    return false;
}

static void add_action(json_t *json, const Action *action, const json_t *states) {
    json_t *checks = json_array();
    EACH (check, action->checks) json_array_append_new(checks, json_from_text(check->name));
    json_object_update_new(json, json_pack("{sO* so sb}", "state",
                                           json_object_get(states, action->label), "checks", checks,
                                           "warns_of_rows", may_hold_warned_rows(action)));
}

/* How it is built and checked may tell of other tables, so only the owner gets that. */
static json_t *table_json(const Request *r, Lake *lake, const LakeEntry *entry,
                          const json_t *states) {
    Arena *a = r->arena;
    bool is_owner = r->grant->kind == GRANT_OWNER;
    const Action *action = project_action(lake_project(lake), entry->name);
    const Snapshot *table = entry->table;
    TableName plain;
    lake_plain_name(lake, a, entry->name, &plain);
    json_t *json =
        json_pack("{so so so ss so so so}", "name", json_from_text(name_text(a, entry->name)),
                  "schema", json_from_text(plain.schema), "table", json_from_text(plain.name),
                  "type", lake_entry_is_view(entry) ? "view" : "table", "description",
                  json_from_text(action ? action->description : NULL), "verdict",
                  json_from_text(is_owner ? record_verdict(entry->record) : NULL), "columns",
                  columns_json(a, table->relation.schema, action));
    if (action && is_owner) add_action(json, action, states);
    if (table->version < 0) return json;
    json_object_update_new(
        json,
        json_pack("{so sI sI sI ss so so}", "rows", count_json(files_rows(table->relation.files)),
                  "files", (json_int_t)table->relation.files.len, "bytes",
                  (json_int_t)files_size(table->relation.files), "version",
                  (json_int_t)table->version, "updated", calendar_iso(a, table_changed_at(entry)),
                  "partition_by", json_from_texts(table->relation.partition_by), "quarantined",
                  count_json(is_owner ? files_rows(entry->record->quarantine.files) : -1)));
    return json;
}

bool api_tables(const Request *r, Response *out, Err *err) {
    Arena *a = r->arena;
    Lake *lake;
    TableNames names;
    TRY(lake_open(a, r->db, r->project, &lake, err) &&
        grant_list_tables(a, r->grant, lake, &names, err));
    json_t *list = json_array(), *states = request_states(r);
    EACH (name, names) {
        LakeEntry entry;
        if (lake_get(lake, *name, &entry, err)) {
            json_array_append_new(list, table_json(r, lake, &entry, states));
            continue;
        }
        json_t *unread = table_json(r, lake,
                                    &(LakeEntry){.name = *name,
                                                 .table = &(Snapshot){.version = -1},
                                                 .record = &(TableRecord){0}},
                                    states);
        json_object_set_new(unread, "error", query_error_json(err));
        json_array_append_new(list, unread);
    }
    return respond_json(r, out, json_pack("{so}", "tables", list));
}

static bool requested(const Request *r, Lake **lake, LakeEntry *entry, Err *err) {
    TRY(lake_open(r->arena, r->db, r->project, lake, err));
    if (grant_find_table(r->arena, r->grant, *lake, request_param(r, "name"), entry, err))
        return true;
    if (err->kind == ERR_USAGE) err->kind = ERR_MISSING;
    return false;
}

static bool select_rows(const Request *r, Sql sql, int64_t most, json_t **out, Err *err) {
    return query_run(r->arena, &r->asker, &(Query){sql, .rows = most}, out, err);
}

static bool view_columns(const Request *r, TableName view, json_t **out, Err *err) {
    json_t *rows;
    TRY(select_rows(r, sql_fmt(r->arena, "FROM %N LIMIT 0", view), 0, &rows, err));
    *out = json_object_get(rows, "columns");
    return true;
}

bool api_table(const Request *r, Response *out, Err *err) {
    Lake *lake;
    LakeEntry entry;
    TRY(requested(r, &lake, &entry, err));
    json_t *json = table_json(r, lake, &entry, request_states(r)), *columns;
    json_object_set_new(json, "rows_version",
                        json_string(rows_version(r->arena, lake, entry.name)));
    const Action *action = project_action(r->project, entry.name);
    if (action && r->grant->kind == GRANT_OWNER)
        json_object_update_new(json, json_pack("{so so}", "file", json_from_text(action->file),
                                               "sql", json_from_text(action->query.text)));
    if (lake_entry_is_view(&entry) && view_columns(r, entry.name, &columns, err))
        json_object_set(json, "columns", columns);
    return respond_json(r, out, json);
}

/* One process describes them all. Halving finds the views that SQL in the page cannot read. */
static bool describe_views(const Request *r, const TableName *views, size_t count, json_t *out,
                           Err *err) {
    Arena *a = r->arena;
    SqlList parts = {0};
    for (size_t i = 0; i < count; i++)
        PUSH(a, &parts,
             sql_fmt(a, "SELECT %L, column_name, column_type FROM (DESCRIBE FROM %N)",
                     name_text(a, views[i]), views[i]));
    json_t *found;
    if (select_rows(r, sql_join(a, parts, " UNION ALL "), QUERY_MOST_ROWS, &found, err)) {
        json_array_extend(out, json_object_get(found, "rows"));
        return true;
    }
    TRY(err->kind != ERR_CANCELLED);
    return count == 1 || (describe_views(r, views, count / 2, out, err) &&
                          describe_views(r, views + count / 2, count - count / 2, out, err));
}

bool api_views(const Request *r, Response *out, Err *err) {
    Arena *a = r->arena;
    Lake *lake;
    TableNames names, views = {0};
    TRY(lake_open(a, r->db, r->project, &lake, err) &&
        grant_list_tables(a, r->grant, lake, &names, err));
    EACH (name, names) {
        LakeEntry entry;
        if (lake_get(lake, *name, &entry, err) && lake_entry_is_view(&entry))
            PUSH(a, &views, *name);
    }
    json_t *columns = json_keep(a, json_array());
    TRY(!views.len || describe_views(r, views.items, views.len, columns, err));
    return respond_json(r, out, json_pack("{sO}", "columns", columns));
}

bool api_table_checks(const Request *r, Response *out, Err *err) {
    Arena *a = r->arena;
    Lake *lake;
    LakeEntry entry;
    TRY(requested(r, &lake, &entry, err));
    const Action *action = project_action(r->project, entry.name);
    if (!action || !action->checks.len) return respond_json(r, out, json_pack("{s[]}", "checks"));
    StrList argv = scheduler_command(r->scheduler, a, "check");
    PUSH(a, &argv, "--json");
    PUSH(a, &argv, str_fmt(a, "--actions=%s", action->label));
    ProcessResult child;
    json_t *summary = NULL;
    TRY(query_run_program(a, &r->asker, argv, &child, err));
    TRY(!child.out.len || json_parse(a, child.out, "the checks' results", &summary, err));
    json_t *table = json_array_get(json_object_get(summary, "tables"), 0);
    json_t *checks = json_object_get(table, "checks");
    if (json_array_size(checks) || !child.status)
        return respond_json(
            r, out, json_pack("{so}", "checks", checks ? json_incref(checks) : json_array()));
    err_set(err, ERR_ENGINE, "could not check the rows of \"%s\"", action->label);
    err_detail(err, "%s", child.errors.data);
    return false;
}

/* A profile needs only each column's kind. */
static bool view_schema(const Request *r, TableName view, Schema *out, Err *err) {
    json_t *columns, *column;
    size_t index;
    TRY(view_columns(r, view, &columns, err));
    json_array_foreach (columns, index, column) {
        const char *kind = json_get_text(column, "kind");
        TypeKind like = str_eq(kind, "number") ? TYPE_DOUBLE
                        : str_eq(kind, "time") ? TYPE_TIMESTAMP
                        : str_eq(kind, "text") ? TYPE_TEXT
                                               : TYPE_BLOB;
        PUSH(r->arena, out, (Field){json_get_text(column, "name"), type_of(like)});
    }
    return true;
}

bool api_table_profile(const Request *r, Response *out, Err *err) {
    Lake *lake;
    LakeEntry entry;
    json_t *rows;
    TRY(requested(r, &lake, &entry, err));
    Schema schema = entry.table->relation.schema;
    int64_t count = files_rows(entry.table->relation.files);
    if (lake_entry_is_view(&entry)) TRY(view_schema(r, entry.name, &schema, err));
    TRY(select_rows(r, table_profile_sql(r->arena, entry.name, schema, count), 0, &rows, err));
    json_object_set_new(rows, "estimated", json_boolean(count > PROFILE_EXACT_ROWS));
    json_object_set_new(rows, "exact_distinct", json_integer(PROFILE_EXACT_DISTINCT));
    json_object_set_new(rows, "bins", json_integer(PROFILE_BINS));
    return respond_rows(r, out, rows);
}

bool api_table_preview(const Request *r, Response *out, Err *err) {
    Lake *lake;
    LakeEntry entry;
    json_t *rows;
    TRY(requested(r, &lake, &entry, err));
    Sql first = sql_fmt(r->arena, "FROM %N LIMIT %D", entry.name, (int64_t)PREVIEW_ROWS + 1);
    return select_rows(r, first, PREVIEW_ROWS, &rows, err) && respond_rows(r, out, rows);
}

bool api_table_versions(const Request *r, Response *out, Err *err) {
    Lake *lake;
    LakeEntry entry;
    Revisions revisions = {0};
    TRY(requested(r, &lake, &entry, err));
    if (entry.table->version >= 0)
        TRY(snapshot_history(r->arena, entry.table, MOST_VERSIONS, &revisions, err));
    json_t *list = json_array();
    EACH (v, revisions)
        json_array_append_new(
            list, json_pack("{sI ss so so so so so}", "version", (json_int_t)v->version, "time",
                            calendar_iso(r->arena, v->committed_ms * 1000), "operation",
                            json_from_text(v->operation), "writer", json_from_text(v->writer),
                            "run", json_from_text(v->run), "rows_added", count_json(v->rows_added),
                            "rows_removed", count_json(v->rows_removed)));
    return respond_json(r, out, json_pack("{so}", "versions", list));
}

bool api_table_quarantine(const Request *r, Response *out, Err *err) {
    Arena *a = r->arena;
    Lake *lake;
    LakeEntry entry;
    json_t *rules, *rows;
    int64_t limit = QUARANTINE_ROWS;
    TRY(requested(r, &lake, &entry, err) &&
        request_count(r, "limit", QUERY_MOST_ROWS, &limit, err));
    TableName held = quarantine_name(a, entry.name);
    TRY(select_rows(
        r,
        sql_fmt(a,
                "SELECT rule, count(*) AS rows FROM (SELECT unnest(%I) AS rule FROM %N) "
                "GROUP BY rule ORDER BY 2 DESC, rule",
                FAILED_CHECKS_COLUMN, held),
        0, &rules, err));
    Parameter rule = {"rule", request_query(r, "rule")};
    Query query = {sql_fmt(a,
                           "SELECT %I, * EXCLUDE (%I) FROM %N "
                           "WHERE $rule IS NULL OR list_contains(%I, $rule)",
                           FAILED_CHECKS_COLUMN, FAILED_CHECKS_COLUMN, held, FAILED_CHECKS_COLUMN),
                   {&rule, 1},
                   limit};
    TRY(query_run(a, &r->asker, &query, &rows, err));
    json_object_set(rows, "rules", json_object_get(rules, "rows"));
    return respond_rows(r, out, rows);
}

/* In a process of its own, since binding SQL evaluates its constants. */
bool api_table_lineage(const Request *r, Response *out, Err *err) {
    Arena *a = r->arena;
    Lake *lake;
    LakeEntry entry;
    TRY(requested(r, &lake, &entry, err));
    StrList argv = scheduler_command(r->scheduler, a, "lineage");
    PUSH(a, &argv, "--graph");
    PUSH(a, &argv, "--");
    PUSH(a, &argv, name_text(a, entry.name));
    ProcessResult child;
    json_t *graph;
    TRY(query_run_program(a, &r->asker, argv, &child, err));
    if (child.status) {
        err_set(err, ERR_ENGINE, "could not trace the columns of \"%s\"", name_text(a, entry.name));
        err_detail(err, "%s", child.errors.data);
        return false;
    }
    return json_parse(a, child.out, "the lineage", &graph, err) &&
           respond_json(r, out, json_incref(graph));
}
