#include "serve/sensor.h"

#include "build/judge.h"
#include "engine/bigquery/download.h"
#include "engine/duckdb/duckdb_engine.h"
#include "os/process.h"
#include "project/api.h"
#include "run/history_recorder.h"
#include "run/journal.h"
#include "run/run.h"
#include "source/files/files.h"
#include "sql/facts.h"
#include "types/sql_lex.h"

/* Only a poll that loaded something is a run worth remembering. */
static bool remember(Arena *a, const Workflow *w, const RunReport *run, Err *err) {
    bool has_built = false;
    EACH (step, run->steps) has_built |= (*step)->status == STEP_BUILT;
    if (!has_built) return true;
    Recorder *recorder = recorder_begin(a, run);
    EACH (step, run->steps) recorder_step_ended(recorder, *step);
    History *h;
    return recorder_end(recorder, err) && journal_write_run(run, err) &&
           history_open(a, run->project->folder, &h, err) &&
           history_execute(h, err, "UPDATE runs SET trigger = ? WHERE run = ?", "tt",
                           str_fmt(a, "sensor:%s", w->name), run->id);
}

static void choose_sources(const Action *action, bool *chosen, bool *seen) {
    if (seen[action->index]) return;
    seen[action->index] = true;
    chosen[action->index] = action->source && !action->source->is_stream;
    if (action->kind != ACTION_VIEW) return;
    EACH (dep, action->deps) choose_sources(*dep, chosen, seen);
}

static bool load_sources(Arena *a, Lake *lake, const Workflow *w, Err *err) {
    const Project *p = lake_project(lake);
    bool *chosen = NEW_ARRAY(a, bool, p->actions.len), *seen = NEW_ARRAY(a, bool, p->actions.len);
    const Facts *facts;
    TRY(sql_facts(&(Parser){a, lake_db(lake)}, DIALECT_DUCKDB, sql_trusted(w->sensor.value), &facts,
                  err));
    EACH (name, facts->tables) {
        const Action *action = project_action(p, environment_name(a, &p->env, *name));
        if (action) choose_sources(action, chosen, seen);
    }
    RunReport *run;
    TRY(run_project(a, lake, &(RunOptions){.chosen = chosen, .unrecorded = true}, &run, err));
    Err unrecorded;
    if (!remember(a, w, run, &unrecorded)) run->unrecorded = err_line(a, &unrecorded);
    EACH (step, run->steps) {
        if (!(*step)->error) continue;
        *err = *(*step)->error;
        return false;
    }
    return true;
}

static bool judge_answer(Arena *a, const Rows *rows, Sensed *out, Err *err) {
    if (rows->schema.len != 1 || rows->schema.items[0].type->kind != TYPE_BOOL ||
        rows->rows.len > 1) {
        err_set(err, ERR_USAGE, "the query of \"waitFor\" must give one value, true or false");
        err_hint(err, "For example: SELECT count(*) > 0 FROM bronze.orders");
        return false;
    }
    const char *cell = rows->rows.len ? rows->rows.items[0][0] : "no row";
    *out = (Sensed){str_eq(cell, "true"), str_fmt(a, "the query gave %s", cell ? cell : "null")};
    return true;
}

static bool poll_bigquery(Arena *a, Lake *lake, const Workflow *w, Sensed *out, Err *err) {
    Sql query = sql_without_terminator(a, DIALECT_GOOGLESQL, sql_trusted(w->sensor.value));
    Download answer;
    Session *session;
    Rows rows;
    TRY(bigquery_download(bigquery_new(a, lake_project(lake)), a, lake_db(lake),
                          sql_fmt(a, "SELECT * FROM (%S\n) LIMIT 2", query), &answer, err));
    return duckdb_session_open(a, lake_db(lake), &session, err) &&
           session->ops->rows(session, a, answer.select, &rows, err) &&
           judge_answer(a, &rows, out, err);
}

static bool poll_sql(Arena *a, Lake *lake, const Workflow *w, Sensed *out, Err *err) {
    if (project_bigquery(lake_project(lake))) return poll_bigquery(a, lake, w, out, err);
    SqlList statements = sql_split(a, DIALECT_DUCKDB, sql_trusted(w->sensor.value));
    if (statements.len != 1)
        return fail(err, ERR_USAGE, "the query of \"waitFor\" must be one statement");
    Sql sql = sql_fmt(a, "SELECT * FROM (%S\n) LIMIT 2", statements.items[0]);
    Session *session;
    Reads reads = {a, lake};
    Rows rows;
    TRY(load_sources(a, lake, w, err) && duckdb_session_open(a, lake_db(lake), &session, err));
    if (reads_bind(&reads, session, sql, err) && session->ops->rows(session, a, sql, &rows, err))
        return judge_answer(a, &rows, out, err);
    err->line = 0;
    return reads_explain(&reads, err);
}

static bool poll_file(Arena *a, Lake *lake, const Workflow *w, Sensed *out, Err *err) {
    const char *pattern = w->sensor.value;
    RawFiles files = {0};
    StrList unmatched = {0};
    TRY(files_find(
        a, &(FileSearch){{&pattern, 1}, lake_project(lake)->folder, .with_companions = true},
        &files, &unmatched, err));
    EACH (file, files) {
        static const Api probe = {.wants_first_page = true};
        file->api = &probe;
        if (file->origin == ORIGIN_HTTP) TRY(raw_fetch(a, lake_db(lake), file, err));
    }
    *out = (Sensed){files.len > 0, files.len ? str_fmt(a, "found %s", files.items[0].input.name)
                                             : str_fmt(a, "no file matches \"%s\"", pattern)};
    return true;
}

static bool poll_command(Arena *a, Lake *lake, const Workflow *w, Sensed *out, Err *err) {
    ProcessSpec spec = {w->sensor.argv, lake_project(lake)->folder,
                        .timeout_ms = w->sensor.timeout_ms};
    ProcessResult result;
    TRY(process_run(a, &spec, &result, err));
    if (result.timed_out) return fail(err, ERR_IO, "the command took longer than the timeout");
    const char *said = str_trim(a, result.errors.len ? result.errors.data : result.out.data);
    const char *last_line = strrchr(said, '\n') ? strrchr(said, '\n') + 1 : said;
    *out = (Sensed){result.status == 0, str_fmt(a, "the command exited with status %d%s%s",
                                                result.status, *said ? ": " : "", last_line)};
    return true;
}

bool sensor_poll(Arena *a, Lake *lake, const Workflow *w, Sensed *out, Err *err) {
    static bool (*const polls[])(Arena *, Lake *, const Workflow *, Sensed *, Err *) = {
        [SENSOR_SQL] = poll_sql, [SENSOR_FILE] = poll_file, [SENSOR_COMMAND] = poll_command};
    *out = (Sensed){true, "it waits for nothing"};
    return !w->sensor.kind || polls[w->sensor.kind](a, lake, w, out, err) ||
           err_at(err, w->file, w->sensor.line);
}

static bool judge_freshness(Step *step, Err *err) {
    if (step->table->version < 0) return true;
    Subject subject = published_subject(step);
    return judge_subject(step, &subject, JUDGE_FRESHNESS, err);
}

static Builder freshness_only(const Action *action) {
    (void)action;
    return judge_freshness;
}

bool sensor_find_stale(Arena *a, Lake *lake, const bool *chosen, json_t **out, Err *err) {
    RunOptions options = {
        .step.inspects = true, .chosen = chosen, .unrecorded = true, .builder_for = freshness_only};
    RunReport *run;
    TRY(run_project(a, lake, &options, &run, err));
    *out = json_keep(a, json_object());
    EACH (item, run->steps) {
        const StepReport *step = *item;
        if (step->error) *err = *step->error;
        TRY(!step->error);
        EACH (check, step->checks)
            if (check->verdict != VERDICT_PASSED)
                json_object_set_new(*out, str_fmt(a, "%s: %s", step->action->label, check->name),
                                    json_from_text(check->finding));
    }
    return !run->cancelled || fail(err, ERR_CANCELLED, "interrupted");
}
