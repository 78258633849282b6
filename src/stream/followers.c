#include "stream/followers.h"

#include "base/os.h"

void backoff_extend(Backoff *b) {
    enum { LONGEST_SECONDS = 60 };
    b->seconds = MIN(MAX(b->seconds * 2, 0.5), LONGEST_SECONDS);
    b->until = os_seconds() + b->seconds;
}

typedef struct {
    bool behind;
    Backoff backoff;
} Follower;

struct Followers {
    const Project *project;
    Follower *all; /* one per action */
};

Followers *followers_new(Arena *a, const Project *project) {
    return arena_copy(a, &(Followers){project, NEW_ARRAY(a, Follower, project->actions.len)},
                      sizeof(Followers));
}

void followers_alert(Followers *f, const Action *stream) {
    Arena *a = arena_new();
    bool *reached = NEW_ARRAY(a, bool, f->project->actions.len);
    reached[stream->index] = true;
    EACH (item, f->project->actions) {
        const Action *action = *item;
        if (action->source || action->kind == ACTION_DECLARATION) continue;
        EACH (dep, action->deps) reached[action->index] |= reached[(*dep)->index];
        f->all[action->index].behind |= reached[action->index];
    }
    arena_free(a);
}

const bool *followers_due(Followers *f, Arena *a, bool impatient) {
    bool *due = NEW_ARRAY(a, bool, f->project->actions.len), any = false;
    double now = os_seconds();
    EACH (item, f->project->actions) {
        size_t at = (*item)->index;
        due[at] = f->all[at].behind && (impatient || now >= f->all[at].backoff.until);
        EACH (dep, (*item)->deps) due[at] &= due[(*dep)->index] || !f->all[(*dep)->index].behind;
        any |= due[at];
    }
    return any ? due : NULL;
}

void followers_record(Followers *f, const RunReport *run) {
    EACH (step, run->steps) {
        Follower *follower = &f->all[(*step)->action->index];
        if ((*step)->status < STEP_FAILED) *follower = (Follower){0};
        if ((*step)->status == STEP_FAILED && !run->cancelled) backoff_extend(&follower->backoff);
    }
}

StrList followers_behind(const Followers *f, Arena *a) {
    StrList labels = {0};
    EACH (action, f->project->actions)
        if (f->all[(*action)->index].behind) PUSH(a, &labels, (*action)->label);
    return labels;
}
