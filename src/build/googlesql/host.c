#include "build/googlesql/host.h"

#include "build/judge.h"
#include "build/script.h"
#include "lake/drop.h"
#include "os/secret.h"
#include "source/evolve.h"

/* A Change belongs to its step's action. So the step takes a side table's action for its own while
 * it works on that table, and a second call gives it back. */
static void swap_into_step(Scripting *s, Target *t) {
    if (t == &s->own) return;
    Step *step = s->step;
    Target other = {step->action, step_own(step), step->report};
    step->action = t->action;
    step->report = t->report;
    step_adopt(step, &t->entry);
    t->action = other.action;
    t->entry = other.entry;
    t->report = other.report;
}

static bool has_table(const Action *action) {
    return action->kind != ACTION_OPERATION || action->has_output;
}

static Target *find_target(Scripting *s, TableName written) {
    TableName name = script_target(s->step->lake, s->step->arena, written);
    if (name_eq(name, s->own.action->name) && has_table(s->own.action)) return &s->own;
    EACH (side, s->sides)
        if (name_eq((*side)->entry.name, name)) return *side;
    return NULL;
}

/* So that a view of the lake's which reads the table does not bind its published rows instead. */
static bool keep_bound(Step *step, TableName name, Err *err) {
    Read *read;
    if (name_eq(name, step->reads.self)) return true;
    TRY(reads_table(&step->reads, name, &read, err));
    read->is_bound = true;
    return true;
}

static bool show_view(Step *step, Arena *a, TableName name, Sql query, HostTable *out, Err *err) {
    Shape shape;
    TRY(step->session->ops->bind_view(step->session, name, query, err) &&
        step->session->ops->describe(step->session, a, query, &shape, err));
    *out = (HostTable){sql_fmt(a, "%N", name), shape.schema, .is_view = true};
    return true;
}

static Sql view_of(Scripting *s, const Target *t) {
    if (t->is_changed) return t->view;
    return (t == &s->own ? s->step->record : t->entry.record)->view.query;
}

static bool bind_named(Host *h, Arena *a, TableName name, HostTable *out, Err *err);

/* A view of INFORMATION_SCHEMA may read the action's own table, which only this host can bind. */
static bool find_other(Scripting *s, Arena *a, TableName name, HostTable *out, Err *err) {
    Host *h = &s->base.lake.host;
    bool needs_own = false;
    EACH (read, s->step->reads.all) needs_own |= (*read)->view.written.text && !(*read)->view.basis;
    if (needs_own && s->step->table->version >= 0 && has_table(s->own.action))
        TRY(bind_named(h, a, s->own.action->name, out, err));
    return action_host_table(h, a, name, out, err);
}

static bool bind_named(Host *h, Arena *a, TableName name, HostTable *out, Err *err) {
    Scripting *s = (Scripting *)h;
    Step *step = s->step;
    Target *t = find_target(s, name);
    if (!t) return find_other(s, a, name, out, err);
    if (t == &s->own && s->base.self.len) {
        *out = (HostTable){sql_fmt(a, "%N", s->own.action->name), s->base.self, .is_view = true};
        return true;
    }
    name = (TableName){str_copy(step->arena, name.schema), str_copy(step->arena, name.name)};
    LakeEntry entry = t == &s->own ? step_own(step) : t->entry;
    const TableRecord *record = t->change ? &t->change->record : entry.record;
    const Relation *rows = t->change ? &t->change->table.relation : &entry.table->relation;
    Sql view = view_of(s, t);
    *out = (HostTable){0};
    TRY(keep_bound(step, name, err));
    if (view.text && (t != &s->own || step->action->has_output))
        return step_bind_reads(step, view, err) && show_view(step, a, name, view, out, err);
    s->missed_own |= t == &s->own && !rows->schema.len;
    if (!rows->schema.len) return true;
    if (entry.table->damage && !t->is_changed)
        return fail(err, ERR_DAMAGED, "table \"%s\" is damaged: %s", name_text(a, name),
                    entry.table->damage);
    const char *definition = record->model.definition; /* or DuckDB's list of columns */
    bool is_defined = definition && str_starts(definition, "CREATE");
    *out = (HostTable){sql_fmt(a, "%N", name), rows->schema,
                       .definition = is_defined ? secret_restore(a, definition) : NULL,
                       .changed_at = record->changed_at};
    return step_bind_as(step, name, rows, false, err);
}

/* Binds the tables, or the views, that the scripts have changed, as they are staged by now. */
static bool bind_claimed(Scripting *s, Arena *a, bool views, Err *err) {
    EACH (name, s->claimed) {
        const Target *t = find_target(s, *name);
        if (t && (view_of(s, t).text != NULL) == views)
            TRY(bind_named(&s->base.lake.host, a, *name, &(HostTable){0}, err));
    }
    return true;
}

/* A view reads other tables by their names, whether or not the statement does. */
static bool find_table(Host *h, Arena *a, TableName name, HostTable *out, Err *err) {
    Scripting *s = (Scripting *)h;
    const Target *t = find_target(s, name);
    Read *read = NULL;
    if (!t && s->claimed.len) TRY(reads_table(&s->step->reads, name, &read, err));
    if (t ? view_of(s, t).text != NULL : read && lake_entry_is_view(&read->entry))
        TRY(bind_claimed(s, a, false, err) && bind_claimed(s, a, true, err));
    return bind_named(h, a, name, out, err);
}

static void list_if_staged(const Step *step, Arena *a, const Target *t, TableNames *out) {
    TableName plain;
    if (!t->is_changed || (!t->view.text && !t->change->table.relation.schema.len)) return;
    lake_plain_name(step->lake, a, t->action->name, &plain);
    PUSH(a, out, plain);
}

static bool list_tables(Host *h, Arena *a, TableNames *out, Err *err) {
    Scripting *s = (Scripting *)h;
    TableNames stored;
    TRY(s->list_stored(h, a, &stored, err));
    *out = (TableNames){0};
    EACH (name, stored) {
        const Target *t = find_target(s, *name);
        if (!t || !t->is_changed) PUSH(a, out, *name);
    }
    list_if_staged(s->step, a, &s->own, out);
    EACH (side, s->sides) list_if_staged(s->step, a, *side, out);
    return true;
}

static bool refuse_change(const Step *step, TableName name, const char *whose, Err *err) {
    err_set(err, ERR_INPUT, "changing \"%s\", %s, is not supported", name_text(step->arena, name),
            whose);
    err_hint(err, "A table changes only through its own action, where its checks see the change. "
                  "Move the statement to that action's pre_operations or post_operations.");
    return false;
}

static bool check_side_name(const Step *step, TableName name, Err *err) {
    const char *fault = name_fault(name.schema) ? name_fault(name.schema) : name_fault(name.name);
    if (str_eq_nocase(name.schema, "tarn") ||
        str_ends(str_lower(step->arena, name.name), QUARANTINE_SUFFIX))
        fault = "is kept for tarn's own tables";
    if (fault)
        return fail(err, ERR_INPUT, "the name \"%s\" is not supported: it %s",
                    name_text(step->arena, name), fault);
    return true;
}

/* Its checks see what others do to its table. */
static bool find_owner(const Step *step, TableName name, const Action **out, Err *err) {
    const Action *owner = *out = project_action(step->project, name);
    if (owner && owner->kind == ACTION_DECLARATION) *out = NULL;
    if (!owner || script_may_write(owner)) return true;
    return refuse_change(
        step, name,
        str_fmt(step->arena, "which is the %s of %s", action_kind_name(owner->kind), owner->file),
        err);
}

/* An operation that has no table of its own lends these its checks, and its place in the report. */
static bool open_side(Scripting *s, TableName written, Target **out, Err *err) {
    Step *step = s->step;
    Arena *a = step->arena;
    const Action *writer = step->action;
    TableName name = script_target(step->lake, a, written);
    name = (TableName){str_copy(a, name.schema), str_copy(a, name.name)};
    Target *t = *out = NEW(a, Target);
    TRY(check_side_name(step, name, err) && find_owner(step, name, &t->action, err));
    TRY(lake_get_latest(step->lake, t->action ? t->action->name : name, &t->entry, err));
    t->report = has_table(writer) || t->action ? NEW(a, StepReport) : step->report;
    if (!t->action) t->action = side_action(a, writer, name);
    return true;
}

/* A table that this environment has yet to write starts as the one that it would read. */
static bool inherit_rows(Scripting *s, Target *t, TableName written, Err *err) {
    Step *step = s->step;
    HostTable other;
    if (lake_entry_exists(&t->entry)) return true;
    TRY(s->base.stored(&s->base.lake.host, step->arena, written, &other, err));
    if (!other.from.text || other.is_view) return true;
    t->change->record.model.definition = other.definition;
    swap_into_step(s, t);
    bool ok = script_take_table(t->change, step_sql(step, "FROM %S", other.from), err);
    swap_into_step(s, t);
    return ok;
}

static bool claim(Host *h, TableName name, Err *err) {
    Scripting *s = (Scripting *)h;
    Step *step = s->step;
    Target *t = find_target(s, name);
    bool is_known = false;
    EACH (claimed, s->claimed) is_known |= name_eq(*claimed, name);
    if (!is_known)
        PUSH(step->arena, &s->claimed,
             {str_copy(step->arena, name.schema), str_copy(step->arena, name.name)});
    if (t && (t == &s->own || t->change)) return true;
    bool is_new = !t;
    TRY(!is_new || (open_side(s, name, &t, err) && lake_await_drop(step->lake, &t->entry, err)));
    const TableRecord *record = t->entry.record;
    bool is_built =
        record->model.fingerprint.sql || record->ledger.definition || record->stream.batch_time;
    if (is_built && t->action != project_action(step->project, t->action->name)) {
        refuse_change(step, name, "which was built by an action that is gone", err);
        err_hint(err, "To give it up, run \"tarn drop %s\".", t->action->label);
        return false;
    }
    bool opens = record->exists || t->entry.table->version >= 0;
    TRY(lake_check_spelling(step->lake, t->action->name, opens, err));
    swap_into_step(s, t);
    t->change = change_new(step, "OPERATION", false);
    swap_into_step(s, t);
    if (!is_new) return true;
    TRY(inherit_rows(s, t, name, err));
    PUSH(step->arena, &s->sides, t);
    return true;
}

static bool delete_rows(Host *h, TableName name, const char *alias, Sql condition, int64_t *rows,
                        Err *err) {
    Scripting *s = (Scripting *)h;
    Target *t = find_target(s, name);
    *rows = -1;
    if (!t->change) return true;
    swap_into_step(s, t);
    bool ok = change_delete(t->change, &t->change->table, alias, condition, rows, err);
    swap_into_step(s, t);
    t->is_changed |= ok && *rows;
    return ok;
}

/* Row checks judge what a script leaves, and a later statement may yet mend or remove these rows.
 */
static bool append_rows(Host *h, TableName name, Sql select, int64_t *rows, Err *err) {
    Scripting *s = (Scripting *)h;
    Step *step = s->step;
    Target *t = find_target(s, name);
    Change *c = t->change;
    Shape shape;
    *rows = -1;
    EACH (check, t->action->checks)
        if (check_is_row_check(check)) return true;
    if (!c) return true;
    TRY(step->session->ops->describe(step->session, step->arena, select, &shape, err));
    shape = evolve_rows(step->arena, DIALECT_DUCKDB, &shape, c->table.relation.schema);
    int64_t earlier = c->rows_added;
    swap_into_step(s, t);
    bool ok = change_add_rows(c, &shape, false, NULL, err);
    swap_into_step(s, t);
    *rows = c->rows_added - earlier;
    t->is_changed |= *rows > 0;
    return ok;
}

static void notice(Host *h, const char *text) {
    Step *step = ((Scripting *)h)->step;
    if (!strs_has(step->report->notes, text)) step_note(step, "%s", text);
}

Scripting *scripting_of(Step *step) {
    if (step->attempt.scripting) return step->attempt.scripting;
    Scripting *s = step->attempt.scripting = NEW(step->arena, Scripting);
    *s = (Scripting){action_host(&step->reads, step->session, step->action), .step = step,
                     .own = {step->action}};
    Host *h = &s->base.lake.host;
    s->list_stored = h->list;
    h->list = list_tables;
    h->table = find_table;
    h->claim = claim;
    h->delete_rows = delete_rows;
    h->append_rows = append_rows;
    h->notice = notice;
    s->interpreter = interpreter_new(step->arena, h);
    return s;
}

static bool stage(Target *t, const ChangedTable *change, Err *err) {
    Change *c = t->change;
    t->is_changed = true;
    t->view = change->is_view ? change->select : (Sql){0};
    c->starts_over |= change->starts_over;
    c->record.model.definition = secret_redact(c->step->arena, change->definition);
    return script_take_table(c, change->is_view ? (Sql){0} : change->select, err);
}

bool scripting_collect(Scripting *s, Err *err) {
    ChangedTables changes;
    TRY(interpreter_changes(s->interpreter, s->step->arena, &changes, err));
    EACH (change, changes) {
        Target *t = find_target(s, change->name);
        if (t == &s->own && s->base.self.len)
            return fail(err, ERR_INPUT, "a post-operation that changes its view is not supported");
        if (!t->change) continue;
        swap_into_step(s, t);
        bool ok = stage(t, change, err);
        swap_into_step(s, t);
        TRY(ok);
    }
    return true;
}

/* What was a table keeps its log, whether it has been dropped or has become a view. */
static bool publish_side(Step *step, const Target *t, Err *err) {
    TableName name = step->action->name;
    LakeEntry entry;
    if (t->change->table.relation.schema.len) return change_publish(t->change, err);
    TableRecord note = {.exists = true, .judged.exists = true, .run = step->run_id};
    note.view = stored_view_hide(step->arena, &(StoredView){DIALECT_DUCKDB, t->view});
    if (t->view.text || step->record->exists)
        TRY(lake_put_note(step->lake, name, t->view.text ? &note : NULL, err));
    if (step->table->version >= 0) return change_retire(step, err);
    TRY(lake_get(step->lake, name, &entry, err));
    step_adopt(step, &entry);
    return true;
}

/* As a fingerprint would now take them: one that no longer exists is left out. */
static bool renew_versions(Scripting *s, Fingerprint *print, Err *err) {
    Step *step = s->step;
    Arena *a = step->arena;
    Reads now = {a, step->lake, .trusts_views = true};
    Versions inputs = {0};
    EACH (input, print->inputs) {
        Target *t = find_target(s, name_from_text(a, input->name));
        if (!t || t == &s->own) PUSH(a, &inputs, *input);
    }
    EACH (name, step->action->google->writes) {
        Target *t = find_target(s, *name);
        Read *read;
        if (!t || t == &s->own) continue;
        TRY(reads_table(&now, *name, &read, err));
        /* A rival may have committed since, and the action has not seen that. */
        const char *id =
            t->entry.table->version >= 0 ? t->entry.table->state.data_id : read_version(a, read);
        if (id) PUSH(a, &inputs, (Version){name_text(a, *name), id});
    }
    print->inputs = inputs;
    return true;
}

bool scripting_commit(Step *step, Fingerprint *print, Err *err) {
    Scripting *s = step->attempt.scripting;
    if (!s) return true;
    TRY(scripting_collect(s, err));
    EACH (item, s->sides) {
        Target *t = *item;
        StepReport *report = t->report;
        if (!t->is_changed) continue;
        int64_t added = report->rows_added, removed = report->rows_removed, now = report->rows_now;
        report->rows_added = report->rows_removed = report->rows_now = 0;
        bool was_committed = step->has_published && !print;
        step_log(step, "publishing %s", t->action->label);
        swap_into_step(s, t);
        bool ok = publish_side(step, t, err);
        swap_into_step(s, t);
        report->rows_added += added;
        report->rows_removed += removed;
        report->rows_now += now;
        /* To run the script again would repeat what has been committed. */
        if (!ok && err->kind == ERR_CONFLICT && (was_committed || item != s->sides.items))
            err->kind = ERR_IO;
        if (!ok) err_context(err, "table \"%s\"", t->action->label);
        TRY(ok);
    }
    TRY(!print || renew_versions(s, print, err));
    scripting_forget_sides(step);
    return true;
}

void scripting_forget_sides(Step *step) {
    EACH (side, scripting_of(step)->sides)
        **side = (Target){(*side)->action, (*side)->entry, (*side)->report};
}

bool scripting_inspect(Step *step, Err *err) {
    Scripting *s = scripting_of(step);
    Verdict verdict;
    EACH (name, s->own.action->google->writes) {
        Target *t;
        TRY(open_side(s, *name, &t, err));
        if (t->entry.table->version < 0) continue;
        swap_into_step(s, t);
        Subject subject = published_subject(step);
        bool ok =
            judge_subject(step, &subject, JUDGE_ALL, err) && judge_verdict(step, &verdict, err);
        swap_into_step(s, t);
        TRY(ok);
    }
    return true;
}
