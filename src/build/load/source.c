/* Carrying out a source's plan, with its files as the loader's source. */
#include "build/load/source.h"

#include "base/fault.h"
#include "build/load/source_files.h"
#include "build/load/source_stored.h"
#include "os/os.h"
#include "source/batch_time.h"
#include "source/own_columns.h"

typedef struct {
    Load load;
    SourcePlan plan;
    bool goes_apart; /* each file is to be read by itself */
    InputSet set;
    ArrivedFile *files; /* one for each that the plan adds */
    Naming naming;
} Files;

static bool begin(Load *load, Err *err) {
    const SourcePlan *plan = &((Files *)load)->plan;
    Step *step = load->step;
    const char *operation = step->table->version < 0 ? "APPEND"
                            : plan->forgets_columns  ? "OVERWRITE"
                            : plan->removed.len      ? "REPLACE"
                                                     : "APPEND";
    Change *c = load->change = change_new(step, operation, plan->forgets_columns);
    if (plan->empties) c->table.relation.files = c->quarantine.relation.files = (DataFiles){0};
    load->makes_text = plan->makes_text;
    int64_t removed;
    const DatabaseNews *news = plan->survey->news;
    if (!news || !news->is_partial)
        return source_remove_rows(c, plan->removed, plan->stamps, &removed, err);
    if (plan->verb != SOURCE_RELOAD) return source_remove_keys(c, &news->outdated, err);
    /* The survey read only what had changed. */
    DatabaseNews *all = NEW(step->arena, DatabaseNews);
    TRY(database_survey(step->arena, step->lake, step->action, NULL, NULL, all, err));
    plan->added.items[0].file = &all->file;
    plan->added.items[0].entry.hash = all->file.hash;
    return true;
}

static bool read_files(Load *load, Err *err) {
    Files *f = (Files *)load;
    Step *step = load->step;
    LedgerRecord before = f->plan.verb == SOURCE_RELOAD ? (LedgerRecord){0} : step->record->ledger;
    FAULT("source.read", err);
    f->naming = source_naming(load, before.names);
    load->naming = &f->naming;
    TRY(source_open(load, f->plan.added, before.evidence, f->goes_apart, &f->set, &f->files, err));
    load->now_text = f->set.now_text;
    PassedOver all = {0};
    for (size_t i = 0; i < f->plan.added.len; i++)
        passed_over_add(&all, f->set.inputs[i].passed_over);
    StrList phrases = passed_over_phrases(step->arena, all, false);
    EACH (phrase, phrases) step_note(step, "skipped %s", *phrase);
    return true;
}

static bool vet(Load *load, Err *err) {
    const Files *f = (Files *)load;
    if (load->step->record->ledger.files.len == 0 || f->plan.survey->news) return true;
    EACH (arrival, load->arrivals) {
        EACH (file, arrival->files) {
            const Delivery *d = &f->plan.added.items[*file - f->files];
            if (d->displaces || (!d->former && f->plan.verb != SOURCE_RELOAD))
                TRY(source_refuse_stranger(load->step, arrival, *file, d->displaces, err));
        }
    }
    return true;
}

static bool bad_rows(Load *load, const Arrival *arrival, Shape *out, Err *err) {
    bool has_any = false;
    EACH (file, arrival->files) {
        int64_t count = (int64_t)(*file)->input->bad_rows.len;
        if (count)
            step_note(load->step, "%s has %s, now in quarantine", (*file)->title,
                      str_plural(load->step->arena, count, "malformed row"));
        has_any |= count > 0;
    }
    return !has_any || source_bad_rows(load->step, arrival, out, err);
}

/* Leaves `err` alone unless a file has changed since the survey. */
static bool verify_files(const Files *f, Err *err) {
    Err changed;
    EACH (d, f->plan.added) {
        if (raw_verify(f->load.step->arena, d->file, &changed)) continue;
        *err = changed;
        return false;
    }
    return true;
}

static bool has_mixed_files(const Load *load) {
    EACH (arrival, load->arrivals)
        if (arrival_bundle(arrival) && arrival_bundle(arrival)->file_count > 1) return true;
    return false;
}

/* A half-written file is the better explanation of any failure. A statement over many files cannot
 * say which of them it failed on, so they are then taken one at a time. */
static bool recover(Load *load, Setback setback, Err *err) {
    Files *f = (Files *)load;
    TRY(verify_files(f, err));
    if (setback != SETBACK_TEXT)
        return f->goes_apart =
                   (err->kind == ERR_INPUT || err->kind == ERR_ENGINE) && has_mixed_files(load);
    f->plan = source_plan_for_text(load->step->arena, &f->plan, load->now_text.items[0]);
    EACH (note, f->plan.notes) step_note(load->step, "%s", *note);
    if (f->plan.refusal) *err = *f->plan.refusal;
    return !f->plan.refusal;
}

static bool finish(Load *load, Err *err) {
    Files *f = (Files *)load;
    Arena *a = load->step->arena;
    Deliveries all = {0}, added = {0};
    EACH (d, f->plan.kept) PUSH(a, &all, *d);
    for (size_t i = 0; i < f->plan.added.len; i++) {
        Delivery d = f->plan.added.items[i];
        d.entry.rows = f->files[i].judged.rows + (int64_t)f->files[i].input->bad_rows.len;
        d.entry.form = source_csv_form(a, f->files[i].input);
        if (f->plan.survey->news && !f->plan.stamps)
            d.entry.rows = files_rows(load->change->table.relation.files) +
                           files_rows(load->change->quarantine.relation.files);
        PUSH(a, &added, d);
        PUSH(a, &all, d);
    }
    TRY(verify_files(f, err) && source_check_copies(a, load->step->action, added, err));
    SourceDefinition definition = f->plan.definition;
    LedgerRecord ledger = {definition.whole, definition.reading, definition.shaping,
                           .evidence = f->set.evidence, .names = f->naming.given};
    load->change->record.ledger = ledger_with(a, ledger, all);
    if (load->batch_time) load->change->record.stream.batch_time = load->batch_time;
    return true;
}

static bool load_files(Step *step, const SourcePlan *plan, Err *err) {
    static const SourceOps ops = {begin, read_files, vet, bad_rows, recover, finish};
    Files f = {{.ops = &ops,
                .step = step,
                .has_files = true,
                .has_snapshots = plan->stamps,
                .refuses_drift = step->action->on_schema_change == DRIFT_FAIL,
                .is_quiet = plan->verb == SOURCE_RELOAD},
               *plan};
    if (step->action->source->is_stream)
        f.load.batch_time = batch_time_next(step->record->stream.batch_time, os_now());
    return load_run(&f.load, err);
}

bool source_execute(Step *step, const SourcePlan *plan, Err *err) {
    if (plan->verb == SOURCE_NOTE) {
        Change *c = change_new(step, "NOTE FILES", false);
        c->record.ledger = ledger_with(step->arena, c->record.ledger, plan->kept);
        return change_commit_record(c, err);
    }
    TRY(step_begin(step, plan->reason, err));
    TRY(!plan->renames.files.len || source_rename(step, plan, err));
    bool loads = plan->verb == SOURCE_RELOAD || plan->added.len || plan->removed.len;
    return !loads || load_files(step, plan, err);
}

static bool refuse_unknown(Arena *a, const Action *source, Deliveries loaded, const char *name,
                           Err *err) {
    StrList names = {0};
    EACH (d, loaded) PUSH(a, &names, delivery_label(a, d));
    const char *nearest = strs_nearest(names, name);
    EACH (other, names)
        if (str_ends(*other, str_fmt(a, "/%s", name))) nearest = *other;
    err_set(err, ERR_USAGE, "table \"%s\" has no rows from a file called \"%s\"", source->label,
            name);
    if (nearest)
        err_hint(err, "Did you mean \"%s\"?", nearest);
    else
        err_hint(err, "Give the name as column " SOURCE_FILE_COLUMN " has it.");
    return false;
}

bool source_choose_forgotten(Arena *a, const Action *source, const TableRecord *record,
                             StrList names, Deliveries *kept, Deliveries *forgotten, Err *err) {
    Deliveries loaded = ledger_deliveries(a, &record->ledger);
    Map wanted = {0}, found = {0};
    *kept = *forgotten = (Deliveries){0};
    EACH (name, names) map_put(a, &wanted, *name, name);
    EACH (d, loaded) {
        const char *label = delivery_label(a, d);
        PUSH(a, map_get(&wanted, label) ? forgotten : kept, *d);
        map_put(a, &found, label, d);
    }
    EACH (name, names)
        if (!map_get(&found, *name)) return refuse_unknown(a, source, loaded, *name, err);
    return true;
}

bool source_forget(Step *step, Err *err) {
    Arena *a = step->arena;
    const StrList *names = step->context;
    Deliveries kept, forgotten;
    TRY(source_choose_forgotten(a, step->action, step->record, *names, &kept, &forgotten, err));
    TRY(step_begin(step, str_fmt(a, "forget %s", strs_join(a, *names, ", ")), err));
    Change *c = change_new(step, "DELETE", false);
    int64_t removed;
    TRY(source_remove_rows(c, forgotten, false, &removed, err));
    c->record.ledger = ledger_with(a, c->record.ledger, kept);
    TRY(change_publish(c, err));
    step_note(step, "removed %s", str_plural(a, removed, "row"));
    return true;
}
