/* Keeps the scheduler on duty while it owns the lake's workflows, and standing by otherwise. */
#include "serve/scheduler_parts.h"

#include "os/os.h"

#define SUBJECT "the claim to the lake"

enum { NAP_MS = 100 };

bool duty_is_on(const Scheduler *s) { return s->term && s->term == owner_term(s->owner); }

static void let_go(Launch **l) {
    if (*l && !(*l)->stop) (*l)->stop = STOP_SHUTDOWN;
    launch_release(l);
}

static void stand_down(Scheduler *s) {
    s->term = 0;
    EACH (lane, s->lanes) {
        let_go(&(*lane)->launch);
        let_go(&(*lane)->fresh_check);
    }
    EACH (stream, s->streams) let_go(&(*stream)->launch);
    streams_free(s);
    tell(s, NEWS_WARNING, "Stopped", "workflows and streams: the claim to the lake has expired");
}

/* Another server may have moved everything on, so it is all read again. */
static bool take_up(Scheduler *s, int64_t term, Err *err) {
    json_object_clear(s->pending);
    /* Before any lane moves: one may have an event still to mark from before a kill. */
    if (!inbox_scan(&s->shelf, s->pending, err)) TRY(err->kind == ERR_INPUT);
    lanes_forget(s);
    lanes_adopt(s);
    s->term = term;
    if (s->has_stood_by) tell(s, NEWS_GOOD, "Took over", "the workflows of this lake");
    s->has_stood_by = false;
    return true;
}

void duty_follow(Scheduler *s) {
    if (s->term && !duty_is_on(s)) stand_down(s);
    int64_t term = owner_term(s->owner);
    if (s->term || !term || s->stopping) return;
    /* A run of the last term must be gone before it is taken up again. */
    EACH (l, s->launches)
        if ((*l)->stop == STOP_SHUTDOWN && !(*l)->ended) return;
    Err err;
    tell_problem(s, "the inbox", take_up(s, term, &err) ? NULL : &err);
}

bool duty_require(Scheduler *s, Err *err) {
    if (!owner_claim(s->owner, err)) {
        if (err->kind == ERR_CONFLICT) err_hint(err, "Ask that server, or stop it.");
        return false;
    }
    duty_follow(s);
    return duty_is_on(s) || fail(err, ERR_IO, "could not take over the workflows of this lake");
}

void duty_seek(Scheduler *s) {
    Err err;
    /* A paused server keeps no other waiting, until it is asked to run a workflow. */
    if (s->options.paused && !owner_term(s->owner)) return;
    bool ok = owner_claim(s->owner, &err), is_taken = !ok && err.kind == ERR_CONFLICT;
    /* The lock may be held for long, and the next renewal must not wait for it. */
    if (ok && !s->has_claim_problem) return;
    lock_take(s->lock);
    if (is_taken && !s->has_stood_by)
        tell(s, NEWS_WARNING, "Standing by", "%s; this one takes over when that ends", err.msg);
    s->has_stood_by |= is_taken;
    s->has_claim_problem = !ok && !is_taken && err.kind != ERR_CANCELLED;
    tell_problem(s, SUBJECT, s->has_claim_problem ? &err : NULL);
    lock_release(s->lock);
}

void duty_keep(void *scheduler) {
    for (Scheduler *s = scheduler; !s->stopping; os_sleep(NAP_MS)) duty_seek(s);
}
