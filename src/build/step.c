#include "build/step.h"

#include "base/calendar.h"
#include "build/googlesql/scripting.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/spark/spark_engine.h"
#include "os/os.h"
#include "plan/forecast/readers.h"

void step_log(Step *step, const char *fmt, ...) {
    calendar_add_time(&step->log, os_now() / 1000 * 1000, 'T');
    buf_str(&step->log, "Z ");
    va_list args;
    va_start(args, fmt);
    buf_vfmt(&step->log, fmt, args);
    va_end(args);
    buf_char(&step->log, '\n');
}

void step_note(Step *step, const char *fmt, ...) {
    Buf note = {.arena = step->keep};
    va_list args;
    va_start(args, fmt);
    buf_vfmt(&note, fmt, args);
    va_end(args);
    PUSH(step->keep, &step->report->notes, buf_text(&note));
    step_log(step, "%s", buf_text(&note));
}

bool step_spare_readers(Step *step, const Prospect *next, Err *err) {
    bool is_new = step->table->version < 0 && !step->record->exists && !step->project->defer;
    if (!step->readers || is_new || (step->breaks_reader && step->options.warn_only)) return true;
    if (readers_allow(step->readers, step->action, next, err)) return true;
    step->breaks_reader = err->kind == ERR_INPUT;
    TRY(step->breaks_reader && step->options.warn_only);
    step_note(step, "%s", err->msg);
    return true;
}

LakeEntry step_own(const Step *step) {
    return (LakeEntry){step->action->name, step->table, step->record, step->retired};
}

void step_adopt(Step *step, const LakeEntry *entry) {
    step->table = entry->table;
    step->record = entry->record;
    step->retired = entry->retired;
}

/* Checks on a published table need no cluster unless they hold SQL that was written for one. */
static bool can_inspect_locally(const Step *step) {
    TRY(step->options.inspects && step->table->version >= 0);
    EACH (check, step->action->checks) TRY(!check->sql.text);
    return step->action->kind != ACTION_ASSERTION;
}

/* Settings, secrets and attached databases belong to a whole instance of DuckDB. */
static bool needs_own_instance(Step *step, bool *out, Err *err) {
    SqlList pieces = action_sql(step->arena, step->action),
            functions = action_functions(step->arena, step->project, step->action);
    EACH (sql, functions) PUSH(step->arena, &pieces, *sql);
    *out = false;
    EACH (sql, pieces) {
        const Facts *facts;
        TRY(sql_facts(reads_parser(&step->reads), step->action->dialect, *sql, &facts, err));
        *out |= facts->changes_instance;
    }
    return true;
}

static void note_retry(void *step, const char *problem) {
    step_note(step, "%s; trying again", problem);
}

bool step_open(Step *step, Err *err) {
    if (step->session) return true;
    if (step->action->engine == ENGINE_SPARK && can_inspect_locally(step)) {
        Action *local = arena_copy(step->keep, step->action, sizeof *local);
        local->engine = ENGINE_DUCKDB;
        local->dialect = DIALECT_DUCKDB;
        step->action = local;
    }
    Db *db = lake_db(step->lake);
    bool is_private;
    if (step->action->engine == ENGINE_DUCKDB)
        return needs_own_instance(step, &is_private, err) &&
               duckdb_session_open(step->arena, is_private ? db_new_private(step->arena, db) : db,
                                   &step->session, err);
    SparkOptions options = {step->project->env.spark,
                            lake_store(step->lake),
                            db,
                            &step->report->tasks,
                            note_retry,
                            step};
    return spark_session_open(step->arena, options, &step->session, err);
}

bool step_import(Step *step, Shape *shape, Err *err) {
    return step->session->ops->import(step->session, step->arena, shape, err);
}

bool step_begin(Step *step, const char *reason, Err *err) {
    step->report->reason = str_copy(step->keep, reason);
    step->has_work = true;
    step_log(step, "started, because %s", reason);
    bool opens = step->table->version >= 0 || step->record->exists;
    TRY(lake_check_spelling(step->lake, step->action->name, opens, err));
    if (step->on_begin) step->on_begin(step);
    return step_open(step, err);
}

Sql step_sql(const Step *step, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    Sql sql = sql_vfor(step_dialect(step), step->arena, fmt, args);
    va_end(args);
    return sql;
}

bool step_blame(const Step *step, Sql users_sql, Err *err) {
    if (err->file[0] || (err->kind != ERR_ENGINE && err->kind != ERR_INPUT)) return false;
    reads_explain(&step->reads, err);
    if (step->action->google) {
        err_drop_excerpt(err); /* it is of the translation */
        return err_at(err, step->action->file, step->action->line);
    }
    int line = err->line ? action_line(step->project, step->action, users_sql, (int)err->line) : 0;
    /* The engine numbers the lines of the compiled statement, which are not the file's. */
    err_label_excerpt(err, "%s", line ? str_fmt(step->arena, "%d |", line) : "|");
    return err_at(err, step->action->file, line);
}

bool step_bind_reads(Step *step, Sql sql, Err *err) {
    return reads_bind(&step->reads, step->session, sql, err);
}

bool step_describe(Step *step, Sql select, Shape *out, Err *err) {
    Sql translated;
    TRY(step_translate(step, select, &translated, err));
    return step->session->ops->describe(step->session, step->arena, translated, out, err) ||
           step_blame(step, select, err);
}

bool step_execute(Step *step, Sql statement, Err *err) {
    step_log(step, "%s", statement.text);
    return step->session->ops->execute(step->session, statement, err);
}

bool step_rows(Step *step, Sql select, Rows *out, Err *err) {
    step_log(step, "%s", select.text);
    return step->session->ops->rows(step->session, step->arena, select, out, err);
}

bool step_count(Step *step, Sql select, int64_t *out, Err *err) {
    Rows rows;
    TRY(step_rows(step, select, &rows, err));
    *out = rows.rows.len ? rows_int(&rows, 0, 0) : 0;
    return true;
}

bool step_keep_rows(Step *step, Sql select, TableName *out, Err *err) {
    *out = step_private_name(step);
    return step_execute(step, step_sql(step, "CREATE TEMP TABLE %N AS %S", *out, select), err);
}

TableName step_private_name(Step *step) {
    return (TableName){NULL, str_fmt(step->arena, "_tarn_%zu", ++step->private_names)};
}

bool step_bind(Step *step, const Relation *relation, bool with_file_index, TableName *out,
               Err *err) {
    *out = step_private_name(step);
    return step_bind_as(step, *out, relation, with_file_index, err);
}

bool step_bind_as(Step *step, TableName name, const Relation *relation, bool with_file_index,
                  Err *err) {
    const Relation *kept = arena_copy(step->arena, relation, sizeof *relation);
    return step->session->ops->bind_table(step->session, name, kept, with_file_index, err);
}
