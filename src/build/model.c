#include "build/model.h"

#include "base/calendar.h"
#include "build/googlesql/scripting.h"
#include "build/merge.h"
#include "build/script.h"
#include "db/trim.h"
#include "os/os.h"
#include "plan/forecast/forecast.h"
#include "source/plugins.h"

static bool check_columns(const Step *step, Schema schema, Err *err) {
    const Action *action = step->action;
    for (size_t i = 0; i < schema.len; i++) {
        const Field *field = &schema.items[i];
        if (schema_find(schema, field->name) != (int)i) {
            err_set(err, ERR_INPUT, "the query has two columns called \"%s\"", field->name);
            err_hint(err, "Rename one with AS, or leave it out with EXCLUDE.");
            return false;
        }
    }
    if (!action->loaded_at || schema_find(schema, action->loaded_at) < 0) return true;
    return fail(err, ERR_INPUT, "loadedAt names column \"%s\", which the query has already",
                action->loaded_at);
}

/* DuckDB reports a bare NULL as INTEGER. Beside a TINYINT, only a real INTEGER stays one. */
static bool refuse_bare_nulls(Step *step, const Shape *shape, bool has_null, Err *err) {
    SqlList probes = {0};
    bool any_integer = false;
    EACH (field, shape->schema) {
        any_integer |= field->type->kind == TYPE_INT32;
        PUSH(step->arena, &probes,
             step_sql(step,
                      field->type->kind == TYPE_INT32 ? "coalesce(%I, CAST(0 AS TINYINT))" : "%I",
                      field->name));
    }
    Shape probed = *shape;
    if (any_integer && has_null)
        TRY(step->session->ops->describe(step->session, step->arena,
                                         step_sql(step, "SELECT %S FROM (%S\n) AS model",
                                                  sql_join(step->arena, probes, ", "),
                                                  shape->select),
                                         &probed, err));
    for (size_t i = 0; i < shape->schema.len; i++) {
        TypeKind kind = shape->schema.items[i].type->kind;
        if (kind != TYPE_NULL &&
            (kind != TYPE_INT32 || probed.schema.items[i].type->kind == TYPE_INT32))
            continue;
        err_set(err, ERR_INPUT, "column \"%s\" is a bare NULL, which has no type",
                shape->schema.items[i].name);
        err_hint(err, "Write CAST(NULL AS VARCHAR), or the type that it should have.");
        return false;
    }
    return true;
}

/* Applies trimStrings and loadedAt. */
static void present(const Step *step, Shape *shape) {
    const Action *action = step->action;
    Arena *a = step->arena;
    if (!action->trim_strings && !action->loaded_at) return;
    SqlList values = {0};
    EACH (field, shape->schema) {
        bool trims = action->trim_strings && type_is_plain_text(field->type) &&
                     !model_drops(action, field->name);
        Sql value = trims ? trim_column(a, step_dialect(step), field->name)
                          : step_sql(step, "%I", field->name);
        PUSH(a, &values, step_sql(step, "%S AS %I", value, field->name));
    }
    if (action->loaded_at) {
        Field field = {action->loaded_at, type_of(TYPE_TIMESTAMPTZ)};
        PUSH(a, &values,
             step_sql(step, "CAST(%L AS %T) AS %I", calendar_iso(a, step->report->started),
                      field.type, field.name));
        PUSH(a, &shape->schema, field);
    }
    shape->select =
        step_sql(step, "SELECT %S FROM (%S\n) AS model", sql_join(a, values, ", "), shape->select);
}

bool feed_bind(Step *step, const FeedState *feed, DataFiles files, Err *err) {
    return read_bind_files(&step->reads, step->session, feed->upstream,
                           (TableName){NULL, feed->feed->alias}, files, err);
}

bool feeds_bind_whole(Step *step, const Feeds *feeds, Err *err) {
    EACH (feed, feeds->all)
        TRY(feed_bind(step, feed, feed->upstream->entry.table->relation.files, err));
    return true;
}

bool model_prepare(Step *step, Change *staged, SqlList pre_ops, SqlList post_ops, Err *err) {
    if (step->action->google) {
        step->attempt.has_pre_ops = true;
        return scripting_pre_ops(step, staged, pre_ops, post_ops, err);
    }
    Statements before, after; /* a post-operation that would be refused stops the model first */
    TRY(script_parse(step, pre_ops, true, &before, err) &&
        script_parse(step, post_ops, true, &after, err));
    step->attempt.has_pre_ops = true;
    return script_run(step, staged, before, err);
}

/* Replaces the query's rows by what the model's plugins make of them. */
static bool apply_plugins(Step *step, Sql query, Shape *rows, Err *err) {
    Arena *a = step->arena;
    Session *session = step->session;
    Plugins plugins;
    Conn *conn;
    Sql select = rows->select;
    Pieces all = {rows, 1};
    if (!step->action->plugins.len) return true;
    step_log(step, "plugins: %s", strs_join(a, step->action->plugins, ", "));
    TRY(plugins_find(a, step->project->folder, step->action->plugins, &plugins, err));
    bool ok = session->ops->export(session, a, step->action->is_ordered, &select, &conn, err) &&
              conn_describe(conn, a, select, rows, err) &&
              plugins_apply(a, conn, &plugins, all, (StrList){0}, err);
    return ok ? step_import(step, rows, err) : step_blame(step, query, err);
}

bool model_describe(Change *c, Sql query, Shape *out, Err *err) {
    Step *step = c->step;
    const Relation *self = c->replaces ? &step->table->relation : &c->table.relation;
    const Facts *facts;
    TRY(sql_facts(reads_parser(&step->reads), step->action->dialect, query, &facts, err));
    EACH (name, facts->tables) {
        if (!name_eq(*name, step->action->name) || !self->schema.len || step->action->google)
            continue;
        if (step->table->damage)
            return fail(err, ERR_DAMAGED, "the model reads its own table, which is damaged: %s",
                        step->table->damage);
        TRY(step_bind_as(step, *name, self, false, err));
    }
    return step_describe(step, query, out, err) && check_columns(step, out->schema, err) &&
           refuse_bare_nulls(step, out, facts->has_null, err) &&
           apply_plugins(step, query, out, err) && check_columns(step, out->schema, err);
}

static const Check *table_check_on(const Step *step, const char *column) {
    EACH (check, step->action->checks)
        if (!check_is_row_check(check) && check->kind != CHECK_COLUMNS &&
            strs_has_nocase(check->named, column))
            return check;
    return NULL;
}

bool model_present(Change *c, Shape *rows, Schema *out, Err *err) {
    Step *step = c->step;
    present(step, rows);
    StrList dropped = {0};
    *out = (Schema){0};
    EACH (field, rows->schema) {
        if (model_drops(step->action, field->name)) {
            PUSH(step->arena, &dropped, field->name);
            const Check *check = table_check_on(step, field->name);
            if (!check) continue;
            if (step->action->kind == ACTION_INCREMENTAL) {
                err_set(
                    err, ERR_INPUT,
                    "check \"%s\" applies to the whole table and reads column \"%s\", which dropPrefix drops",
                    check->name, field->name);
                err_hint(err,
                         "Keep the column under another name, since earlier rows need it too.");
                return err_at(err, check->file, check->line);
            }
            PUSH(step->arena, &c->hidden, field->name);
        }
        PUSH(step->arena, out, (Field){field->name, type_stored(step->arena, field->type)});
    }
    c->record.model.dropped = dropped;
    if (c->replaces) c->table.relation.partition_by = partitions_for(step->action, *out);
    return out->len > c->hidden.len || fail(err, ERR_INPUT, "dropPrefix drops every column");
}

static void count_failing(Step *step, MaintainedRecord *record) {
    record->failing.items = NULL;
    record->failing.len = record->failing.cap = 0;
    if (step->action->kind != ACTION_TABLE) return;
    EACH (result, step->report->checks) /* so far, only row checks have results */
        if (result->failing_rows)
            PUSH(step->arena, &record->failing, (FailingCount){result->name, result->failing_rows});
}

void model_consume(Change *c, const Inputs *inputs) {
    ModelRecord *model = &c->record.model;
    model->fingerprint = inputs->fingerprint;
    model->waived_inputs = inputs->waived;
    model->feeds = (FeedPositions){0};
    EACH (feed, inputs->feeds.all)
        if (!positions_find(model->feeds, feed->position.name))
            PUSH(c->step->arena, &model->feeds, feed->position);
}

void model_await_post_ops(Change *c, bool is_update) {
    const Action *action = c->step->action;
    ModelRecord *model = &c->record.model;
    model->pending = is_update ? POST_OPS_OF_UPDATE : POST_OPS_OF_BUILD;
    if (!(is_update ? action->incremental.post_ops : action->post_ops).len)
        model->pending = POST_OPS_DONE;
}

/* What INFORMATION_SCHEMA shows of a model's config. */
static const char *layout_of(Arena *a, const GoogleAction *model) {
    if (!model->partition_by && !model->cluster_by.len) return NULL;
    return str_fmt(a, "CREATE TABLE t%s%s%s%s", model->partition_by ? " PARTITION BY " : "",
                   model->partition_by ? model->partition_by : "",
                   model->cluster_by.len ? " CLUSTER BY " : "",
                   strs_join(a, model->cluster_by, ", "));
}

bool model_publish(Change *c, const Inputs *inputs, Err *err) {
    Step *step = c->step;
    const Action *action = step->action;
    ModelRecord *model = &c->record.model;
    bool is_update = action->kind == ACTION_INCREMENTAL && !c->replaces;
    /* Rows computed afresh lack what has expired. An update that only adds or merges loses nothing.
     */
    if (inputs->expired &&
        (!is_update || action->incremental.strategy == STRATEGY_INSERT_OVERWRITE))
        model->lacks_expired = inputs->expired;
    model_consume(c, inputs);
    model->accumulated |= (is_update && !action->feeds.len) || action->kind == ACTION_OPERATION;
    model->maintained.positions = inputs->maintenance.positions;
    count_failing(step, &model->maintained);
    model->is_proved |= c->replaces && action->feeds.len;
    model_await_post_ops(c, is_update);
    c->record.exported = (Versions){0};
    if (action->google && c->replaces && !model->definition)
        model->definition = layout_of(step->arena, action->google);
    bool ok = change_publish(c, err);
    step->has_published = c->committed;
    return ok && scripting_commit(step, NULL, err);
}

bool note_publish(Step *step, const Inputs *inputs, TableRecord note, Err *err) {
    LakeEntry own;
    note.model.fingerprint = inputs->fingerprint;
    note.run = step->run_id;
    note.described = descriptions_survey(step->arena, step->action);
    TRY(cancel_check(err) && lake_put_note(step->lake, step->action->name, &note, err));
    if (step->table->version >= 0) return change_retire(step, err);
    TRY(lake_get(step->lake, step->action->name, &own, err));
    step_adopt(step, &own);
    return true;
}

/* On BigQuery, someone has to create the table of an incremental whose pre-operations cannot do
 * without it. Here it starts empty, with the columns of the query. */
static bool start_from_empty(Step *step, const Inputs *inputs, Err *err) {
    const Action *action = step->action;
    const Incremental *inc = &action->incremental;
    Change *c = change_new(step, "OVERWRITE", true);
    Shape rows = {.select = sql_trusted("")};
    Schema columns;
    scripting_restart(step);
    step_log(step, "its pre-operations need its table, so that starts empty");
    TRY(scripting_foresee(step, &rows.schema, err) &&
        model_present(c, &rows, &c->table.relation.schema, err));
    TRY(model_prepare(step, c, action->pre_ops, action->post_ops, err) &&
        model_describe(c, action->query, &rows, err) && model_present(c, &rows, &columns, err));
    Merge how = {action->query};
    if (c->table.relation.files.len)
        how = (Merge){action->query, inc->strategy, inc->unique_key, inc->predicates};
    return merge_rows(c, &rows, columns, &how, err) && model_publish(c, inputs, err);
}

static bool lacked_own_table(const Step *step, const Err *err) {
    return step->action->kind == ACTION_INCREMENTAL && !step->action->feeds.len &&
           scripting_missed_table(step) && (err->kind == ERR_INPUT || err->kind == ERR_ENGINE);
}

bool model_rebuild(Step *step, const Inputs *inputs, Err *err) {
    const Action *action = step->action;
    Change *c = change_new(step, "OVERWRITE", true);
    Shape rows;
    c->ends_step = !action->google && !action->post_ops.len && !action->exports.len &&
                   !action->table_exports.len;
    TRY(feeds_bind_whole(step, &inputs->feeds, err));
    /* A rebuild replaces whatever a pre-operation would do to the table. */
    if (!step->attempt.has_pre_ops &&
        !model_prepare(step, NULL, action->pre_ops, action->post_ops, err))
        return lacked_own_table(step, err) && start_from_empty(step, inputs, err);
    TRY(model_describe(c, action->query, &rows, err) &&
        model_present(c, &rows, &c->table.relation.schema, err));
    TRY(change_add_rows(c, &rows, action->is_ordered, NULL, err) ||
        step_blame(step, action->query, err));
    return merge_check_keys(step, &c->table.relation, err) && model_publish(c, inputs, err);
}
