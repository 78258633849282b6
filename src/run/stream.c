/* The loop. Each round commits the batches that are due, side by side. Meanwhile connectors go on
 * receiving, and models are built from earlier batches. */
#include "run/stream.h"

#include "build/builders.h"
#include "build/load/batch.h"
#include "build/load/retain.h"
#include "build/load/source.h"
#include "db/scan.h"
#include "lake/drop.h"
#include "lake/quarantine.h"
#include "lake/upkeep.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/secret.h"
#include "run/followers.h"
#include "run/stream_recorder.h"
#include "run/trimmer.h"
#include "source/batch_time.h"
#include "source/stream/open.h"

#include <stdio.h>

enum { LONGEST_NAP_MS = 20, LAST_ATTEMPT = 3, ID_DIGITS = 16 };

typedef enum { JOB_NONE, JOB_BATCH, JOB_FILES, JOB_EXPIRE } Job;

typedef struct {
    const Action *action;
    Connector *connector; /* NULL for watched files */
    Job job;              /* in this round */
    double due, expiry_due;
    Backoff backoff, expiry_backoff;
    int failures; /* in a row */
    bool ended, failed;
    bool is_unmirrored; /* a failure after the commit may have left the quarantine behind */
    Arena *batch_arena; /* NULL unless a batch has been taken and not released */
    StreamBatch batch;
    char last_id[ID_DIGITS + 1];
    int64_t last_time, last_version, trimmed_version;
} Stream;

typedef struct {
    Lake *lake;
    const StreamOptions *options;
    LIST(Stream *) streams;
    Stream **by_action;
    Followers *followers;
    Trimmer *trimmer;
    StreamRecorder *recorder;
    bool stopping, signalled;
    bool failed;
    Err failure; /* the first */
} Loop;

static void notice(const Loop *l, const Stream *s, const char *text) {
    l->options->observer.notice(l->options->observer.context, s->action, text);
}

static void show_step(const Loop *l, const StepReport *step) {
    l->options->observer.step(l->options->observer.context, step);
}

static void after_model(void *loop, const StepReport *step) {
    const Loop *l = loop;
    stream_recorder_turn(l->recorder, step);
    show_step(l, step);
}

static void stop_all(Loop *l) {
    l->stopping = true;
    EACH (s, l->streams) {
        if ((*s)->connector) connector_stop((*s)->connector);
        (*s)->backoff = (Backoff){0};
    }
}

static void give_up(Loop *l, Stream *s, const Err *why) {
    if (!l->failed) l->failure = *why;
    l->failed = s->failed = s->ended = true;
    stop_all(l);
}

/* Decides what follows a failure to take, commit or release a batch, which has been shown. */
static void after_failure(Loop *l, Stream *s, const Err *why) {
    bool is_bounded = l->stopping || l->options->until_closed;
    bool may_pass = why->kind == ERR_IO || why->kind == ERR_CONFLICT;
    /* A file can be mended or taken away while the stream waits. */
    if (may_pass ? !is_bounded || ++s->failures < LAST_ATTEMPT : !s->connector && !is_bounded) {
        backoff_extend(&s->backoff);
        return;
    }
    Err err;
    err_set(&err, why->kind == ERR_CHECK ? ERR_CHECK : ERR_INPUT, "stream \"%s\" has stopped",
            s->action->label);
    if (s->connector)
        err_hint(&err, "What it received %s. Start it again once the cause is fixed%s.",
                 s->connector->keeper,
                 may_pass || s->batch.has_rival || s->batch.blocked || !s->batch_arena
                     ? ""
                     : ", or with --quarantine-blocked to set the batch aside");
    give_up(l, s, &err);
}

static void after_own_failure(Loop *l, Stream *s, Arena *a, const Err *why) {
    if (cancel_requested()) return;
    notice(l, s, err_line(a, why));
    after_failure(l, s, why);
}

static void forget_batch(void *stream) {
    Stream *s = stream;
    arena_free(s->batch_arena);
    s->batch_arena = NULL;
    s->batch = (StreamBatch){0};
}

static bool take_batch(Stream *s, Err *err) {
    Arena *a = s->batch_arena = arena_new();
    s->batch = (StreamBatch){random_hex(a, ID_DIGITS), *s->last_id ? str_copy(a, s->last_id) : NULL,
                             batch_time_next(s->last_time, os_now())};
    bool ok = s->connector->ops->take(s->connector, a, &s->batch.intake, err);
    if (!s->batch.intake.records.len || !ok) forget_batch(s);
    return ok;
}

static bool is_due(Stream *s, double now) {
    TRY(now >= s->due);
    double every = (double)s->action->source->every_ms / 1000;
    s->due = s->due + every > now ? s->due + every : now + every;
    return true;
}

static Job choose_job(Loop *l, Stream *s, Arena *a) {
    double now = os_seconds();
    if (s->ended || now < s->backoff.until) return JOB_NONE;
    if (!s->connector) return is_due(s, now) || l->stopping || s->failures ? JOB_FILES : JOB_NONE;
    ConnectorStatus status = connector_status(s->connector, a);
    stream_recorder_link(l->recorder, s->action, status.outage);
    EACH (text, status.notices) notice(l, s, *text);
    if (s->batch_arena) return s->batch.committed ? JOB_NONE : JOB_BATCH;
    if (status.ended && !status.waiting.bytes && !status.waiting.records) {
        s->ended = true;
        if (status.failure) give_up(l, s, status.failure);
        return JOB_NONE;
    }
    if (!status.ended && !volume_fills(status.waiting, 1)) {
        if (!is_due(s, now)) return JOB_NONE;
        connector_flush(s->connector);
    }
    Err err;
    if (!take_batch(s, &err)) after_own_failure(l, s, a, &err);
    return s->batch_arena ? JOB_BATCH : JOB_NONE;
}

static bool build_stream(Step *step, Err *err) {
    Stream *s = ((Loop *)step->context)->by_action[step->action->index];
    if (s->job == JOB_BATCH) return batch_build(step, &s->batch, err);
    if (s->job == JOB_EXPIRE) return retain_build(step, err);
    return action_build(step, err);
}

static Builder builder_for(const Action *action) {
    (void)action;
    return build_stream;
}

static bool read_first_rows(Loop *l, Arena *a, const Snapshot *table, int64_t since, Rows *out) {
    TableChanges changes;
    DataFiles first = {0};
    Err err;
    TRY(snapshot_changes(a, table, since, &changes, &err) && changes.added.len);
    EACH (file, changes.added)
        if (files_rows(first) < l->options->preview_rows) PUSH(a, &first, *file);
    Relation fresh = table->relation;
    fresh.files = first;
    Sql select =
        sql_fmt(a, "FROM (%S) LIMIT %D", scan_relation(a, &fresh, false), l->options->preview_rows);
    Arena *connection = arena_new();
    Conn *conn;
    bool ok = db_connect(lake_db(l->lake), connection, &conn, &err) &&
              conn_rows(conn, a, select, out, &err);
    arena_free(connection);
    return ok;
}

static bool after_commit(Loop *l, Stream *s, Arena *a, const StepReport *step, Err *err) {
    LakeEntry entry;
    TRY(lake_get(l->lake, s->action->name, &entry, err));
    BatchReport report = {step, s->last_time = entry.record->stream.batch_time,
                          s->connector ? s->batch.rows : step->rows_published,
                          s->connector ? s->batch.quarantined : step->rows_quarantined};
    Rows rows;
    if (l->options->preview_rows && read_first_rows(l, a, entry.table, s->last_version, &rows))
        report.first_rows = &rows;
    s->last_version = entry.table->version;
    l->options->observer.batch(l->options->observer.context, &report);
    return true;
}

static bool after_job(Loop *l, Stream *s, Arena *a, const StepReport *step, Err *err) {
    bool committed = s->connector ? s->batch.committed : step->status == STEP_BUILT;
    bool failed = step->status >= STEP_FAILED;
    /* A failure may have come after the commit. */
    if (committed || (!s->connector && step->rows_published))
        followers_alert(l->followers, s->action);
    if (committed) TRY(after_commit(l, s, a, step, err));
    s->is_unmirrored = committed && failed;
    if (failed && cancel_requested()) return true;
    stream_recorder_turn(l->recorder, step);
    if (failed) show_step(l, step);
    if (committed || !failed) {
        s->failures = 0;
        s->backoff = (Backoff){0};
        s->ended = !s->connector && (l->stopping || l->options->until_closed);
        return true;
    }
    ErrKind kind = step->error ? step->error->kind : ERR_IO;
    if (s->connector && l->options->quarantine_blocked && !s->batch.blocked &&
        !s->batch.has_rival && kind != ERR_IO && kind != ERR_CONFLICT)
        s->batch.blocked = str_fmt(s->batch_arena, "its batch was blocked: %s",
                                   secret_redact(a, step->error->msg));
    else
        after_failure(l, s, step->error ? step->error : &(Err){ERR_IO});
    return true;
}

static void after_expiry(Loop *l, Stream *s, const StepReport *step) {
    s->expiry_due = os_seconds() + retain_seconds_between(s->action->source);
    if (step->status != STEP_UNCHANGED) followers_alert(l->followers, s->action);
    if (step->status >= STEP_FAILED || step->notes.len)
        backoff_extend(&s->expiry_backoff);
    else
        s->expiry_backoff = (Backoff){0};
    if (!cancel_requested()) show_step(l, step);
}

static bool run_jobs(Loop *l, Arena *a, bool *ran, Err *err) {
    bool *chosen = NEW_ARRAY(a, bool, lake_project(l->lake)->actions.len), any = false;
    EACH (s, l->streams) any |= chosen[(*s)->action->index] = (*s)->job != JOB_NONE;
    RunReport *run;
    *ran |= any;
    if (!any) return true;
    RunOptions options = {.step = {.warn_only = l->options->warn_only, .loads_streams = true},
                          .chosen = chosen,
                          .unrecorded = true,
                          .builder_for = builder_for,
                          .builder_context = l};
    TRY(run_project(a, l->lake, &options, &run, err));
    EACH (step, run->steps) {
        Stream *s = l->by_action[(*step)->action->index];
        if (s->job == JOB_EXPIRE)
            after_expiry(l, s, *step);
        else
            TRY(after_job(l, s, a, *step, err));
    }
    return true;
}

static bool catch_up(Loop *l, bool impatient, Err *err) {
    TRY(followers_wait(l->followers, -1, err));
    followers_start(l->followers, impatient);
    return followers_wait(l->followers, -1, err);
}

static void release_batch(Loop *l, Stream *s, Arena *a) {
    if (!s->batch.committed || s->failed || os_seconds() < s->backoff.until) return;
    Err err;
    if ((s->is_unmirrored && !quarantine_mirror(l->lake, s->action->name, NULL, &err)) ||
        !s->connector->ops->release(s->connector, &err)) {
        after_own_failure(l, s, a, &err);
        return;
    }
    snprintf(s->last_id, sizeof s->last_id, "%s", s->batch.id);
    forget_batch(s);
}

static void trim_if_due(Loop *l, Stream *s) {
    if (upkeep_trim_is_due(s->trimmed_version, s->last_version) &&
        trimmer_start(l->trimmer, s->action->name))
        s->trimmed_version = s->last_version;
}

static Job choose_expiry(const Loop *l, const Stream *s) {
    bool is_time = os_seconds() >= MAX(s->expiry_due, s->expiry_backoff.until);
    return s->action->source->retain_ms && is_time && !l->stopping ? JOB_EXPIRE : JOB_NONE;
}

/* Rows expire only when the models have had their chance to read them. */
static bool run_round(Loop *l, Arena *a, bool *busy, Err *err) {
    EACH (s, l->streams) (*s)->job = choose_job(l, *s, a);
    TRY(run_jobs(l, a, busy, err) && followers_wait(l->followers, 0, err));
    /* Not during a build, whose actions may rely on what earlier ones attached or set. */
    if (!followers_are_building(l->followers) && db_renew(lake_db(l->lake)))
        os_return_free_memory();
    followers_start(l->followers, false);
    bool expires = false;
    EACH (s, l->streams) {
        release_batch(l, *s, a);
        trim_if_due(l, *s);
        expires |= ((*s)->job = choose_expiry(l, *s)) != JOB_NONE;
    }
    return !expires || (catch_up(l, false, err) && run_jobs(l, a, busy, err));
}

static int64_t nap_ms(const Loop *l) {
    double now = os_seconds(), until = now + LONGEST_NAP_MS / 1000.0;
    EACH (s, l->streams)
        if (!(*s)->ended && !(*s)->batch_arena && (*s)->backoff.until <= now)
            until = MIN(until, MAX((*s)->due, now));
    return (int64_t)((until - now) * 1000) + 1;
}

static bool all_ended(const Loop *l) {
    EACH (s, l->streams) TRY((*s)->ended);
    return true;
}

/* The first signal interrupts a batch too, which is then made again. */
static bool heed_signal(Loop *l, Err *err) {
    if (!cancel_requested()) return true;
    if (l->signalled) return cancel_check(err);
    l->signalled = true;
    TRY(followers_wait(l->followers, -1, err));
    cancel_reset();
    stop_all(l);
    return true;
}

static bool run_loop(Loop *l, Err *err) {
    for (bool last = false; !last || cancel_requested();) {
        TRY(heed_signal(l, err));
        if (l->options->stop && *l->options->stop && !l->stopping) stop_all(l);
        Arena *a = arena_new();
        bool busy = false;
        last = all_ended(l);
        bool ok = last ? catch_up(l, true, err) : run_round(l, a, &busy, err);
        arena_free(a);
        lake_release_old(l->lake);
        TRY(ok);
        if (!busy && !all_ended(l)) TRY(followers_wait(l->followers, nap_ms(l), err));
    }
    return true;
}

static bool open_stream(Arena *a, Loop *l, const Action *action, Err *err) {
    Stream *s = l->by_action[action->index] = NEW(a, Stream);
    LakeEntry entry;
    TRY(stream_claim(a, l->lake, action, err));
    TRY(lake_get_latest(l->lake, action->name, &entry, err) &&
        lake_await_drop(l->lake, &entry, err));
    const char *last_id = entry.record->stream.batch;
    *s = (Stream){action, .last_time = entry.record->stream.batch_time,
                  .last_version = entry.table->version, .trimmed_version = entry.table->version};
    snprintf(s->last_id, sizeof s->last_id, "%s", last_id ? last_id : "");
    ConnectorSetup setup = {l->lake, action, entry.record->stream.position,
                            l->options->until_closed, l->options->skip_expired};
    if (!stream_connect(a, &setup, &s->connector, err)) return err_at(err, action->file, 0);
    arena_defer(a, forget_batch, s);
    if (s->connector) s->due = os_seconds() + (double)action->source->every_ms / 1000;
    if (!s->connector) stream_recorder_link(l->recorder, action, NULL);
    if (!s->connector)
        notice(l, s, str_fmt(a, "watching %s", strs_join(a, action->source->from, ", ")));
    if (entry.table->version >= 0) followers_alert(l->followers, action);
    PUSH(a, &l->streams, s);
    return true;
}

/* A process that was killed just after a commit may have left the quarantine a batch behind. */
static bool level_quarantines(Loop *l, Err *err) {
    EACH (s, l->streams) TRY(quarantine_mirror(l->lake, (*s)->action->name, NULL, err));
    return true;
}

static bool start_duckdb(Db *db, Err *err) {
    Arena *a = arena_new();
    Conn *conn;
    bool ok = db_connect(db, a, &conn, err);
    arena_free(a);
    return ok;
}

bool streams_run(Arena *a, Lake *lake, const StreamOptions *options, Err *err) {
    const Project *project = lake_project(lake);
    os_limit_heaps(os_cpu_count());
    Loop *l = NEW(a, Loop);
    *l = (Loop){lake, options, .by_action = NEW_ARRAY(a, Stream *, project->actions.len)};
    l->recorder = stream_recorder_open(a, project);
    FollowerOptions following = {options->warn_only, after_model, l};
    TRY(streams_check(options->streams, err) &&
        followers_open(a, lake, following, &l->followers, err));
    TRY(trimmer_open(a, lake, &l->trimmer, err));
    EACH (action, options->streams) TRY(open_stream(a, l, *action, err));
    /* After the connectors, which receive while DuckDB starts. A signal by now is for the loop. */
    TRY((start_duckdb(lake_db(lake), err) && level_quarantines(l, err)) || cancel_requested());
    TRY(run_loop(l, err));
    if (l->failed) *err = l->failure;
    StrList behind = followers_behind(l->followers, a);
    if (l->failed || !behind.len) return !l->failed;
    err_set(err, ERR_CHECK, "every batch was committed, but not caught up: %s",
            strs_join(a, behind, ", "));
    err_hint(err, "Once the cause is fixed, `tarn run` or the stream's next start catches up.");
    return false;
}
