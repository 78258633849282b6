#include "plan/maintenance.h"

#include "format/delta/commit.h"
#include "lake/googlesql_action.h"
#include "plan/fingerprint.h"
#include "sql/bind.h"
#include "store/verify.h"

/* Inputs of fewer rows than this are read in less time than it takes to work out their change. */
enum { SMALL_INPUTS = 20000 };

typedef struct {
    Arena *arena;
    Reads *reads;
    const Action *action;
    const LakeEntry *own;
    const Fingerprint *now;
    Maintenance *out;
} Survey;

const InputChange *maintenance_input(const Maintenance *m, TableName name) {
    EACH (input, m->inputs)
        if (name_eq(input->read->written, name)) return input;
    return NULL;
}

static bool find_definition(void *context, TableName name, Definition *out, Err *err) {
    Survey *s = context;
    Read *read;
    if (!name.schema || name_eq(name, s->action->name)) return true;
    TRY(reads_table(s->reads, name, &read, err));
    *out = (Definition){read->entry.table->relation.schema, read->view.query};
    return true;
}

/* Statements that run before the query may define things, but not from any table's rows. */
static bool check_preparations(Survey *s, Dialect dialect, SqlList pieces, Statements *into,
                               Err *err) {
    Statements script = statements_parse(s->arena, dialect, pieces);
    EACH (statement, script) {
        const Facts *facts;
        if (!statement_prepares_session(statement)) continue;
        TRY(sql_facts(reads_parser(s->reads), dialect, statement->sql, &facts, err));
        if (facts->tables.len || statement->defines == DEFINES_TABLE ||
            statement->defines == DEFINES_VIEW || setting_changes_comparisons(statement->setting))
            s->out->obstacle =
                str_fmt(s->arena, "it relies on \"%s\"", sql_opening(s->arena, statement->sql));
        PUSH(s->arena, into, *statement);
    }
    return true;
}

/* The ORDER BY of a DISTINCT ON is there to choose rows, and is kept as far as the table shows it.
 */
static bool find_order(Arena *a, const QueryTree *q, Ranks *out) {
    EACH (column, q->columns)
        if (q->order_by.len && !(*column)->name) return q->distinct_on.len;
    EACH (ordering, q->order_by) {
        size_t known = out->len;
        for (size_t i = 0; i < q->columns.len; i++) {
            const BoundColumn *column = q->columns.items[i];
            bool is_key = column->expr ? expr_same(column->expr, ordering->key)
                                       : column == ordering->key->column;
            if (is_key || ordering->key->kind == EXPR_STAR) PUSH(a, out, (Rank){i, *ordering});
        }
        if (out->len == known) return q->distinct_on.len;
    }
    return true;
}

static const char *obstacle_in_config(const Survey *s) {
    const Action *action = s->action;
    if (action->plugins.len) return "its plugins see all rows at once";
    if (snapshot_has_change_feed(s->own->table)) return "it has a change data feed";
    Statements after = statements_parse(s->arena, action->dialect, action->post_ops);
    EACH (statement, after)
        if (statement_changes_table(statement)) return "a post-operation changes its rows";
    EACH (check, action->checks)
        EACH (column, check->named) {
            bool is_dropped = action->drop_prefix && str_starts(*column, action->drop_prefix);
            if (check_is_row_check(check) ? str_eq_nocase(*column, action->loaded_at)
                                          : is_dropped && check->kind != CHECK_COLUMNS)
                return str_fmt(s->arena,
                               "check \"%s\" reads column \"%s\", which only a rebuild has",
                               check->name, *column);
        }
    return NULL;
}

/* Leaves `blocks` empty if the SQL is not understood, since the engine may have more to say. */
static bool find_obstacle(Survey *s, const char *unversioned, Err *err) {
    Arena *a = s->arena;
    Maintenance *m = s->out;
    const Action *action = s->action;
    Catalog catalog = {find_definition, s};
    QueryTree *query;
    Sql select = query_to_analyse(s->reads, action);
    if (!select.text) {
        m->obstacle = googlesql_obstacle(a, action);
        return true;
    }
    TRY(check_preparations(s, action->dialect,
                           action_functions(a, lake_project(s->reads->lake), action),
                           &catalog.before, err));
    for (size_t i = 0; i < s->reads->all.len; i++)
        TRY(check_preparations(s, DIALECT_DUCKDB, s->reads->all.items[i]->view.setup,
                               &catalog.before, err));
    TRY(check_preparations(s, action->dialect, action->pre_ops, &catalog.before, err) &&
        sql_bind(reads_parser(s->reads), a, select, &catalog, &query, err));
    if (!query) return true;
    m->blocks = blocks_cut(a, query);
    if (!m->obstacle) m->obstacle = unversioned ? unversioned : obstacle_in_config(s);
    if (!m->obstacle && m->blocks.obstacle)
        m->obstacle = str_fmt(a, "its query has %s", m->blocks.obstacle);
    if (!m->obstacle && !find_order(a, query, &m->order))
        m->obstacle = "its query has an ORDER BY of something that it does not select";
    return true;
}

PRINTF(2, 3) static bool hinder(Survey *s, const char *fmt, ...) {
    Buf text = {.arena = s->arena};
    va_list args;
    va_start(args, fmt);
    buf_vfmt(&text, fmt, args);
    va_end(args);
    s->out->hindrance = buf_text(&text);
    return true;
}

/* A file may come and go more than once, as with a restore. Each in `others` cancels one. */
static DataFiles without_each(Arena *a, DataFiles files, DataFiles others) {
    Map counts = {0};
    DataFiles left = {0};
    EACH (file, others) {
        const char *id = file_id(a, file);
        if (!map_get(&counts, id)) map_put(a, &counts, id, NEW(a, int));
        ++*(int *)map_get(&counts, id);
    }
    EACH (file, files) {
        int *count = map_get(&counts, file_id(a, file));
        if (!count || --*count < 0) PUSH(a, &left, *file);
    }
    return left;
}

bool input_old_files(Lake *lake, Arena *a, const InputChange *input, DataFiles *out, Err *err) {
    Tables *tables = lake_tables(lake);
    const Snapshot *then;
    TRY(tables->ops->open(tables, a, input->read->entry.name, input->last->version, &then, err));
    *out = then->relation.files;
    return str_eq(then->state.data_id, input->last->data_id) ||
           fail(err, ERR_MISSING, "the version that was read is gone");
}

static bool accounts_for_rows(const InputChange *input) {
    int64_t gained = files_rows(input->added), lost = files_rows(input->removed);
    return MIN(input->last->rows, MIN(gained, lost)) >= 0 &&
           input->last->rows + gained - lost ==
               files_rows(input->read->entry.table->relation.files);
}

/* The log leaves compaction out, but does not count the rows of the files that it removes. Where
 * the old version cannot make up for that, its files are compared with today's. */
static bool read_change(Survey *s, InputChange *input, Err *err) {
    Arena *a = s->arena;
    Tables *tables = lake_tables(s->reads->lake);
    const Snapshot *table = input->read->entry.table;
    DataFiles none = {0}, now = table->relation.files, old = none;
    TableChanges log;
    TRY(tables->ops->changes(tables, a, table, input->last->version, input->last->data_id, &log,
                             err));
    if (log.has_erasure)
        return hinder(s, "rows of %s were erased", name_text(a, input->read->written));
    DataFiles added = files_apply(a, log.added, none, log.unexpired),
              removed = without_each(a, log.removed, added);
    input->added = without_each(a, added, log.removed);
    if (removed.len || !accounts_for_rows(input))
        TRY(input_old_files(s->reads->lake, a, input, &old, err));
    if (removed.len) input->removed = files_apply(a, old, files_apply(a, old, removed, none), none);
    if (input->removed.len != removed.len || !accounts_for_rows(input)) {
        input->added = files_apply(a, now, old, none);
        input->removed = files_apply(a, old, now, none);
    }
    return files_verify(&table->relation, files_apply(a, input->added, now, input->removed),
                        VERIFY_PRESENCE, err);
}

static bool find_change(Survey *s, const Read *read, Err *err) {
    const char *name = name_text(s->arena, read->written);
    const FeedPosition *now = positions_find(s->out->positions, name);
    InputChange input = {read, positions_find(s->own->record->model.maintained.positions, name)};
    const FeedPosition *last = input.last;
    if (!now || !last) return hinder(s, "it has no record of what %s held", name);
    if (read->view.written.text && !read->view.basis)
        return hinder(s, "%s reads the list of tables", name);
    if (!str_eq(last->table_id, now->table_id)) return hinder(s, "%s was started over", name);
    if (!str_eq(last->columns, now->columns) || !strs_eq(last->partition_by, now->partition_by))
        return hinder(s, now->table_id ? "the columns of %s changed" : "the SQL of %s changed",
                      name);
    if (!now->table_id) return true;
    if (!str_eq(last->data_id, now->data_id) && !read_change(s, &input, err))
        return err->kind != ERR_CANCELLED && err->kind != ERR_IO &&
               hinder(s, "the log of %s no longer says how", name);
    PUSH(s->arena, &s->out->inputs, input);
    return true;
}

static bool has_changed(const Survey *s, const char *input) {
    const Version *was = versions_find(s->own->record->model.fingerprint.inputs, input),
                  *is = versions_find(s->now->inputs, input);
    return !was || !is || !str_eq(was->id, is->id);
}

/* Stored rows have been judged by what the row checks read then. */
static bool find_changed_checks(Survey *s, Err *err) {
    EACH (check, s->action->checks) {
        Reach reach = {0};
        TRY(!check_is_row_check(check) || reads_check(s->reads, s->action, check, &reach, err));
        EACH (read, reach.tables) {
            if (!has_changed(s, name_text(s->arena, (*read)->written))) continue;
            if (check->kind == CHECK_REFERENCES && !lake_entry_is_view(&(*read)->entry))
                PUSH(s->arena, &s->out->references, check);
            else
                hinder(s, "check \"%s\" has to run on every row again", check->name);
        }
    }
    return true;
}

static bool find_changes(Survey *s, Err *err) {
    const Environment *env = &lake_project(s->reads->lake)->env;
    EACH (input, s->now->inputs)
        if (!positions_find(s->out->positions, input->name) && has_changed(s, input->name))
            return hinder(s, "%s has no rows to follow", input->name);
    EACH (input, s->own->record->model.fingerprint.inputs)
        if (!versions_find(s->now->inputs, input->name))
            return hinder(s, "%s is gone", input->name);
    if ((env->sample_percent && s->action->sample_by) || reads_any_sample(s->reads))
        return hinder(s, "it holds a sample");
    for (size_t i = 0; i < s->reads->all.len && !s->out->hindrance; i++)
        if (lake_entry_exists(&s->reads->all.items[i]->entry))
            TRY(find_change(s, s->reads->all.items[i], err));
    return find_changed_checks(s, err);
}

bool maintenance_survey(Reads *r, const Action *action, const LakeEntry *own,
                        const Fingerprint *now, const char *unversioned, Maintenance *out,
                        Err *err) {
    Arena *a = r->arena;
    Survey s = {a, r, action, own, now, out};
    const Fingerprint *last = &own->record->model.fingerprint;
    *out = (Maintenance){0};
    if (action->kind != ACTION_TABLE || action->maintain == MAINTAIN_NEVER ||
        action->engine != ENGINE_DUCKDB || action->history.key.len)
        return true;
    int64_t rows = 0;
    EACH (read, r->all) {
        /* In GoogleSQL, what looks like a table's name may be a path to an array. */
        if (!lake_entry_exists(&(*read)->entry) && action->google) continue;
        if (!lake_entry_exists(&(*read)->entry)) return true;
        PUSH(a, &out->positions, position_of(a, (*read)->written, &(*read)->entry));
        rows += out->positions.items[out->positions.len - 1].rows;
    }
    Fingerprint same_inputs = *now;
    same_inputs.inputs = last->inputs;
    bool is_edited = fingerprint_difference(a, last, &same_inputs),
         has_news = !is_edited && fingerprint_difference(a, last, now),
         is_always = action->maintain == MAINTAIN_ALWAYS;
    if (is_always ? !is_edited && !has_news && !unversioned : !has_news) return true;
    TRY(find_obstacle(&s, unversioned, err));
    if (out->obstacle || !out->blocks.all.len || !has_news || (!is_always && rows < SMALL_INPUTS))
        return true;
    TRY(find_changes(&s, err));
    out->is_possible = !out->hindrance;
    return true;
}
