#include "engine/runtime/inherit.h"

#include "engine/replay/counts.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"

struct inherited_counts {
    int process; /* the inheriting session's, which alone unmaps this */
    engine_mask counters;
    unsigned details;
    struct geometry geometry;
    _Atomic bool is_over;
    _Atomic unsigned remote_sessions; /* that have not ended */
    const char *_Atomic failure;      /* a constant, so every process has it at that address */
    _Atomic uint64_t totals[ENGINE_COUNTERS];
};

/* This lock comes before any engine's, and only its holder may have two of those. */
static struct {
    atomic_flag lock;
    struct inherited_session *first;
} process;

/* ---- One descendant's session. These need the process's lock and its engine's. ---- */

static void read_totals(struct engine *engine, uint64_t totals[ENGINE_COUNTERS])
{
    counts_read(&engine->replay, instance_replayer(engine), totals);
}

static void set_baseline(struct inherited_session *child, struct inherited_counts *counts)
{
    child->session.inherited = counts;
    child->session.geometry = &counts->geometry;
    child->session.losses_at_start = child->session.engine->sessions.losses;
    read_totals(child->session.engine, child->at_start);
}

static void begin(struct engine *engine, struct inherited_session *child,
                  struct inherited_counts *counts)
{
    *child = (struct inherited_session){
        .session = {.counters = counts->counters,
                    .details = counts->details,
                    .geometry = &counts->geometry,
                    .inherits = true},
        .next = process.first,
        .is_remote = counts->process != system_process_id(),
    };
    const char *failure = instance_add_session(engine, &child->session);
    if (failure) {
        counts->failure = failure;
        return;
    }
    set_baseline(child, counts);
    process.first = child;
    engine->sessions.has_inherited = engine->call_filter.stops_at_endings = true;
    call_filter_set(&engine->call_filter, false);
}

static void read_gains(const struct inherited_session *child, uint64_t gains[ENGINE_COUNTERS])
{
    read_totals(child->session.engine, gains);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        gains[counter] -= child->at_start[counter];
    const char *loss = sessions_loss_of(&child->session.engine->sessions, &child->session);
    if (loss)
        child->session.inherited->failure = loss;
}

static void end(struct inherited_session *child)
{
    struct engine *engine = child->session.engine;
    struct inherited_counts *counts = child->session.inherited;
    uint64_t gains[ENGINE_COUNTERS];
    read_gains(child, gains);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        counts->totals[counter] += gains[counter];
    counts->remote_sessions -= child->is_remote;

    struct inherited_session **link = &process.first;
    while (*link != child)
        link = &(*link)->next;
    *link = child->next;
    sessions_remove(&engine->sessions, &engine->replay, &child->session);
    if (!engine->sessions.first)
        call_filter_set(&engine->call_filter, true); /* so that the thread soon goes native */
}

static void end_all(struct sessions *sessions)
{
    for (size_t i = 0; i < MAX_INHERITED; i++)
        if (sessions->inherited[i].session.engine)
            end(&sessions->inherited[i]);
}

/* ---- The inheriting session ---- */

static uint64_t lock_process(void)
{
    uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
    system_lock(&process.lock);
    return mask;
}

static void unlock_process(uint64_t mask)
{
    system_unlock(&process.lock);
    system_set_signal_mask(mask);
}

/* Moves the descendants in this process to `next`, or ends their sessions if that is NULL. */
static void replace_counts(struct engine_session *session, struct inherited_counts *next)
{
    struct inherited_counts *counts = session->inherited;
    session->inherited = next;
    if (!counts || counts->process != system_process_id())
        return; /* in a forked child the session is a copy, and the counts are still the parent's */
    uint64_t mask = lock_process();
    for (struct inherited_session *child = process.first, *after; child; child = after) {
        after = child->next;
        if (child->session.inherited != counts)
            continue;
        struct engine *engine = child->session.engine;
        system_lock(&engine->lock);
        if (next)
            set_baseline(child, next);
        else
            end(child);
        system_unlock(&engine->lock);
    }
    unlock_process(mask);
    system_unmap(counts, sizeof *counts);
}

const char *inherit_open(struct engine_session *session)
{
    long address =
        arch_system_call(SYS_mmap, 0, sizeof(struct inherited_counts), PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, (uint64_t)-1, 0);
    if (address < 0)
        return "there is no memory for inherited counts";
    struct inherited_counts *counts = (struct inherited_counts *)address;
    counts->process = system_process_id();
    counts->counters = session->counters;
    counts->details = session->details;
    counts->geometry = *session->geometry;
    /* Threads from earlier runs may lack the models for events that were added since. */
    const struct inherited_counts *earlier = session->inherited;
    if (earlier && (earlier->counters != session->counters || earlier->details != session->details))
        inherit_close(session);
    replace_counts(session, counts);
    return NULL;
}

const char *inherit_read(const struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    struct inherited_counts *counts = session->inherited;
    uint64_t mask = lock_process();
    /* Only a descendant makes another, so once none is remote the counts are whole. */
    bool is_whole = counts->remote_sessions == 0;
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] += counts->totals[counter];
    for (const struct inherited_session *child = process.first; child; child = child->next) {
        if (child->session.inherited != counts)
            continue;
        uint64_t gains[ENGINE_COUNTERS];
        system_lock(&child->session.engine->lock);
        read_gains(child, gains);
        system_unlock(&child->session.engine->lock);
        for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
            totals[counter] += gains[counter];
    }
    unlock_process(mask);
    const char *failure = counts->failure;
    return failure || is_whole ? failure
                               : "a child process is still running, or was killed before it could "
                                 "hand in its counts";
}

void inherit_end_run(const struct engine_session *session)
{
    if (session->inherited->process == system_process_id())
        session->inherited->is_over = true;
}

void inherit_close(struct engine_session *session)
{
    replace_counts(session, NULL);
}

void inherit_forget_after_fork(void)
{
    process.first = NULL;
    system_unlock(&process.lock);
}

/* ---- The dispatcher ---- */

static void lock_process_too(struct engine *engine)
{
    system_unlock(&engine->lock);
    system_lock(&process.lock);
    system_lock(&engine->lock);
}

bool inherit_counts_thread(const struct sessions *sessions)
{
    for (size_t i = 0; i < MAX_INHERITED; i++)
        if (sessions->inherited[i].session.engine)
            return true;
    return false;
}

bool inherit_counts_children(const struct sessions *sessions)
{
    const struct engine_session *session = sessions->first;
    while (session && !session->inherits)
        session = session->next;
    return session != NULL;
}

void inherit_lose_child(const struct sessions *sessions, const char *reason)
{
    for (const struct engine_session *session = sessions->first; session; session = session->next)
        if (session->inherits)
            session->inherited->failure = reason;
}

/* The counts that a child of this thread adds to. */
static size_t list_counts(const struct sessions *sessions,
                          struct inherited_counts *all[MAX_INHERITED])
{
    size_t count = 0;
    for (const struct engine_session *session = sessions->first; session; session = session->next) {
        if (session->inherits && count < MAX_INHERITED)
            all[count++] = session->inherited;
        else if (session->inherits)
            session->inherited->failure = "more than 16 inheriting sets count one thread";
    }
    return count;
}

struct engine *inherit_prepare_thread(struct engine *engine)
{
    struct engine *child;
    const char *failure = instance_create(engine->cpu->hooks, &child);
    if (failure) {
        inherit_lose_child(&engine->sessions, failure);
        return NULL;
    }
    child->frees_itself = true;
    handlers_thread_entered(); /* now, or the handlers might be unwrapped before it runs */

    struct inherited_counts *all[MAX_INHERITED];
    lock_process_too(engine);
    for (size_t i = list_counts(&engine->sessions, all); i-- > 0;) {
        begin(child, &child->sessions.inherited[i], all[i]);
        all[i]->remote_sessions += child->sessions.inherited[i].is_remote;
    }
    system_unlock(&process.lock);
    return child;
}

void inherit_cancel_thread(struct engine *engine, struct engine *child)
{
    lock_process_too(engine);
    end_all(&child->sessions);
    system_unlock(&process.lock);
    handlers_thread_left();
    instance_destroy(child);
}

static void become_child(struct engine *engine, struct inherited_counts **all, size_t count)
{
    process.first = NULL;
    handlers_forget_after_fork(1);
    instance_bind(engine);
    sessions_forget(&engine->sessions, &engine->replay);
    engine->frees_itself = false; /* copies of the parent's sessions still point at it */
    for (size_t i = 0; i < count; i++)
        begin(engine, &engine->sessions.inherited[i], all[i]);
}

/* The locks are held across the fork, so that the child's copy of the engine is whole. */
long inherit_fork(struct engine *engine, const struct system_call *call)
{
    struct inherited_counts *all[MAX_INHERITED];
    lock_process_too(engine);
    size_t count = list_counts(&engine->sessions, all);
    for (size_t i = 0; i < count; i++)
        all[i]->remote_sessions++;
    long result = system_forward(call);
    if (result == 0)
        become_child(engine, all, count);
    for (size_t i = 0; result < 0 && i < count; i++)
        all[i]->remote_sessions--;
    system_unlock(&process.lock);
    return result;
}

void inherit_end_thread(struct engine *engine)
{
    if (!engine->sessions.has_inherited)
        return;
    lock_process_too(engine);
    end_all(&engine->sessions);
    system_unlock(&process.lock);
}

void inherit_end_process(struct engine *engine)
{
    lock_process_too(engine);
    end_all(&engine->sessions);
    for (struct inherited_session *child = process.first, *after; child; child = after) {
        after = child->next;
        struct engine *other = child->session.engine;
        system_lock(&other->lock);
        if (child->is_remote)
            end(child);
        system_unlock(&other->lock);
    }
    system_unlock(&process.lock);
}

void inherit_end_unwanted(struct engine *engine)
{
    if (!engine->sessions.has_inherited)
        return;
    for (size_t i = 0; i < MAX_INHERITED; i++) {
        const struct inherited_session *child = &engine->sessions.inherited[i];
        if (child->session.engine && !(child->is_remote && child->session.inherited->is_over))
            return;
    }
    if (inherit_counts_thread(&engine->sessions))
        inherit_end_thread(engine);
}
