#include "build/bigquery/survey.h"

#include "os/hash.h"
#include "os/secret.h"
#include "plan/fingerprint.h"

/* What comes before the dot in the names of built-in functions. */
#define BUILT_IN_FAMILIES "safe net hll_count kll_quantiles keys aead"

typedef struct {
    const Target *target;
    Arena *arena;
    bool after_writing;
    Map seen;
    Versions versions;
    Inputs *out;
} Survey;

bool target_look(Target *t, Err *err) {
    return bigquery_table(t->bigquery, t->arena, t->name, &t->table, err);
}

bool target_save(Target *t, Err *err) {
    return bigquery_state_write(t->records, t->arena, t->name, &t->state, err);
}

void target_begin(Target *t, const char *reason) {
    Step *step = t->step;
    if (!step->has_work) step->report->reason = str_copy(step->keep, reason);
    step->has_work = true;
    step_log(step, "started, because %s", reason);
    if (step->on_begin && !step->options.dry_run) step->on_begin(step);
}

BigQueryName action_bigquery_name(const BigQuery *b, const Action *action) {
    const json_t *target = json_object_get(action->google->compiled, "target");
    const char *project = json_get_text(target, "database");
    return (BigQueryName){project && *project ? project : bigquery_settings(b)->project,
                          json_get_text(target, "schema"), json_get_text(target, "name")};
}

const char *table_stamp(Arena *a, const json_t *table) {
    if (!table) return NULL;
    const char *time = json_get_text(table, "lastModifiedTime");
    return time ? time : random_hex(a, 16);
}

bool table_is(const json_t *table, const char *type) {
    return str_eq(json_get_text(table, "type"), type);
}

static bool stores_rows(const Action *action) {
    return action->kind == ACTION_TABLE || action->kind == ACTION_INCREMENTAL;
}

LakeEntry survey_own(const Target *t) {
    const Action *action = t->step->action;
    Snapshot *table = NEW(t->arena, Snapshot);
    TableRecord *record = arena_copy(t->arena, &t->state.record, sizeof *record);
    bool is_as_left = str_eq(table_stamp(t->arena, t->table), t->state.stamp);
    bool has_rows = table_is(t->table, "TABLE") && action->kind != ACTION_OPERATION;
    table->version = has_rows ? 0 : -1;
    table->state.foreign_change = has_rows && !is_as_left;
    /* What others do to an operation's output is no reason to run it again, unless it is gone. */
    bool is_lost =
        action->kind == ACTION_OPERATION ? !t->table && t->state.stamp : !has_rows && !is_as_left;
    if (is_lost) *record = NO_RECORD;
    /* One that Dataform built is taken over. Only a plain table is known to hold nothing of its
     * own. */
    if (has_rows && !record->model.fingerprint.sql)
        record->model =
            (ModelRecord){.fingerprint.sql = "", .accumulated = action->kind != ACTION_TABLE};
    if (has_rows && stores_rows(action) && !t->state.stamp) table->state.foreign_change = false;
    return (LakeEntry){action->name, table, record};
}

static void mark_unversioned(Survey *s, const char *why) {
    if (!s->out->unversioned) s->out->unversioned = secret_redact(s->arena, why);
}

static bool survey_sql(Survey *s, const char *sql, const char *project, Err *err);

static bool is_own(const Survey *s, BigQueryName name) {
    BigQueryName own = s->target->name;
    return str_eq(name.project, own.project) && str_eq(name.dataset, own.dataset) &&
           str_eq(name.name, own.name);
}

/* Unlike a table, it goes on showing the rows that have failed. */
static bool is_checked_view(const Survey *s, StrList path) {
    const Project *p = s->target->step->project;
    const Action *action = project_action(p, googlesql_name(s->arena, p, path));
    return action && action->kind == ACTION_VIEW && action->checks.len;
}

static bool survey_table(Survey *s, StrList path, const char *project, Err *err) {
    Arena *a = s->arena;
    if (path.len < 2) return true;
    if (path.len > 2) project = strs_join(a, (StrList){path.items, path.len - 2}, ".");
    BigQueryName name = {project, path.items[path.len - 2], path.items[path.len - 1]};
    const char *label = secret_redact(a, bigquery_name_text(a, name));
    if (is_own(s, name) || map_get(&s->seen, label)) return true;
    map_put(a, &s->seen, label, s);
    if (strs_has_nocase(path, "INFORMATION_SCHEMA") || strpbrk(name.name, "*$") ||
        str_starts(name.name, "__")) {
        mark_unversioned(s, str_fmt(a, "it reads %s", label));
        return true;
    }
    json_t *table;
    State state;
    if (!bigquery_table(s->target->bigquery, a, name, &table, err)) {
        /* An authorized view may read what its own readers cannot see. */
        mark_unversioned(s, str_fmt(a, "BigQuery does not say when %s last changed", label));
        return err->kind == ERR_ENGINE;
    }
    if (!table) return true;
    TRY(bigquery_state_read(s->target->records, a, name, &state, err));
    const char *stamp = table_stamp(a, table),
               *query = json_get_text(
                   json_object_get(table, table_is(table, "VIEW") ? "view" : "materializedView"),
                   "query");
    bool is_as_left = str_eq(stamp, state.stamp);
    PUSH(a, &s->versions,
         (Version){label, query        ? hash_bytes(a, bytes_of(query))
                          : is_as_left ? state.data_id
                                       : stamp});
    if (state.record.judged.verdict == VERDICT_WAIVED) PUSH(a, &s->out->waived, label);
    if (state.record.judged.verdict == VERDICT_FAILED && is_checked_view(s, path))
        s->out->failed_view = label;
    if (query) return s->after_writing || survey_sql(s, query, name.project, err);
    if (json_object_get(table, "streamingBuffer"))
        mark_unversioned(s, str_fmt(a, "rows are being streamed into %s", label));
    else if (!table_is(table, "TABLE") && !table_is(table, "SNAPSHOT"))
        mark_unversioned(s, str_fmt(a, "the rows of %s are kept outside BigQuery", label));
    return true;
}

static bool survey_call(Survey *s, StrList path, Err *err) {
    Arena *a = s->arena;
    const Project *p = s->target->step->project;
    if (path.len < 2 || (path.len == 2 && str_among(path.items[0], BUILT_IN_FAMILIES))) return true;
    GsStatements routines = googlesql_routines(p);
    EACH (routine, routines) {
        if (!name_eq(googlesql_name(a, p, (*routine)->path), googlesql_name(a, p, path))) continue;
        const char *text = gs_statement_text(a, *routine);
        if (map_get(&s->seen, text)) return true;
        map_put(a, &s->seen, text, s);
        return survey_sql(s, text, bigquery_settings(s->target->bigquery)->project, err);
    }
    mark_unversioned(
        s, str_fmt(a, "it calls %s, which the project does not define", strs_join(a, path, ".")));
    return true;
}

static bool survey_sql(Survey *s, const char *sql, const char *project, Err *err) {
    GsScript script;
    Err ignored;
    if (!gs_parse_script(s->arena, sql, &script, &ignored)) {
        mark_unversioned(s, "tarn does not understand all of its SQL");
        return true;
    }
    if (script.unversioned) mark_unversioned(s, script.unversioned);
    if (script.is_dynamic) mark_unversioned(s, "it runs SQL that it computes");
    EACH (statement, script.statements) s->out->works_outside |= (*statement)->kind == DO_PASS;
    EACH (path, script.writes) TRY(survey_table(s, *path, project, err));
    EACH (path, script.reads) TRY(s->after_writing || survey_table(s, *path, project, err));
    EACH (path, script.calls) TRY(survey_call(s, *path, err));
    return true;
}

/* An operation can have changed what its dependents see without naming a table. */
static bool survey_operations(Survey *s, Err *err) {
    const Target *t = s->target;
    EACH (dep, t->step->action->deps) {
        State state;
        if ((*dep)->kind != ACTION_OPERATION || (*dep)->has_output || !(*dep)->google) continue;
        TRY(bigquery_state_read(t->records, s->arena, action_bigquery_name(t->bigquery, *dep),
                                &state, err));
        PUSH(s->arena, &s->versions, (Version){(*dep)->label, state.record.run});
    }
    return true;
}

static const char *hash_with(Arena *a, const char *hash, json_t *more) {
    return hash_bytes(a, bytes_of(str_fmt(a, "%s %s", hash, json_text(a, json_keep(a, more)))));
}

bool survey_inputs(const Target *t, bool after_writing, Inputs *out, Err *err) {
    Arena *a = t->arena;
    const Action *action = t->step->action;
    const char *project = bigquery_settings(t->bigquery)->project;
    Survey s = {t, a, after_writing, .out = out};
    *out = (Inputs){.method.kind = METHOD_AS_WRITTEN};
    SqlList pieces = action_sql(a, action);
    EACH (sql, pieces) TRY(survey_sql(&s, sql->text, project, err));
    TRY(after_writing || survey_operations(&s, err));
    out->query_unversioned = out->unversioned;
    size_t of_query = s.versions.len;
    EACH (check, action->checks)
        TRY(!check->sql.text || survey_sql(&s, check_as_query(a, check).text, project, err));
    json_t *of_checks = json_array();
    for (size_t i = of_query; i < s.versions.len; i++) {
        PUSH(a, &out->only_of_checks, s.versions.items[i].name);
        json_array_append_new(of_checks, json_from_text(s.versions.items[i].id));
    }
    json_keep(a, of_checks);
    Fingerprint *print = &out->fingerprint;
    TRY(fingerprint_take(&t->step->reads, action, (ReadList){0}, print, err));
    const json_t *compiled = action->google->compiled;
    json_t *layout = json_keep(a, json_copy(json_object_get(compiled, "bigquery")));
    json_object_del(layout, "labels");
    print->settings = hash_with(a, print->settings,
                                json_pack("[O? b]", json_object_size(layout) ? layout : NULL,
                                          json_get_bool(compiled, "materialized")));
    print->inputs = s.versions;
    out->checks = hash_with(a, print->checks, json_incref(of_checks));
    return true;
}
