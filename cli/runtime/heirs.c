#include "runtime/heirs.h"

#include <linux/sched.h>

#include "engine/system.h"
#include "runtime/threads.h"

struct inherited_counts {
    struct order order;
    bool is_over;
    const char *failure;
    uint64_t totals[ENGINE_COUNTERS]; /* of the threads that have ended */
    char reason[FAMILY_REASON_SIZE];
};

static struct families families;

static const struct engine_session *sessions_of(const struct engine *engine)
{
    return thread_of(engine)->tenant ? thread_of(engine)->tenant->sessions.first : NULL;
}

/* ---- One thread's share ---- */

static void set_baseline(struct heir *heir)
{
    heir->session.losses_at_start = heir->session.tenant->sessions.losses;
    tenant_read(heir->session.tenant, heir->at_start);
}

static void add_gains(const struct heir *heir, uint64_t totals[ENGINE_COUNTERS])
{
    uint64_t now[ENGINE_COUNTERS];
    tenant_read(heir->session.tenant, now);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] += now[counter] - heir->at_start[counter];
    const char *loss = sessions_loss_of(&heir->session.tenant->sessions, &heir->session);
    if (loss)
        heir->session.inherited->failure = loss;
}

static void end(struct heir *heir)
{
    add_gains(heir, heir->session.inherited->totals);
    tenant_remove(heir->session.tenant, &heir->session);
}

struct visit {
    const struct engine *own;
    const struct inherited_counts *counts;
    enum { TO_RESTART, TO_READ, TO_END } purpose;
    uint64_t *totals;
};

static void visit_heirs(struct engine *engine, void *context)
{
    const struct visit *visit = context;
    struct tenant *tenant = thread_of(engine)->tenant;
    for (size_t i = 0; tenant && i < MAX_INHERITED; i++) {
        struct heir *heir = &tenant->heirs[i];
        if (!heir->session.tenant || heir->session.inherited != visit->counts)
            continue;
        if (visit->purpose == TO_RESTART)
            set_baseline(heir);
        else if (visit->purpose == TO_READ)
            add_gains(heir, visit->totals);
        else
            end(heir);
    }
}

/* ---- The inheriting session ---- */

const char *heirs_open(struct engine *own, struct engine_session *session)
{
    struct order order = {0};
    family_widen_order(&order, session);
    const struct inherited_counts *earlier = session->inherited;
    if (earlier &&
        (earlier->order.counters != order.counters || earlier->order.details != order.details))
        heirs_close(own, session);
    if (!session->inherited &&
        !(session->inherited = host_map(0, sizeof *earlier, PROT_READ | PROT_WRITE)))
        return "there is no memory for inherited counts";
    *session->inherited =
        (struct inherited_counts){.order = order, .is_over = session->spares_processes};
    threads_visit(own, visit_heirs, &(struct visit){own, session->inherited, TO_RESTART, NULL});
    return NULL;
}

const char *heirs_read(struct engine *own, const struct engine_session *session,
                       uint64_t totals[ENGINE_COUNTERS])
{
    struct inherited_counts *counts = session->inherited;
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] += counts->totals[counter];
    threads_visit(own, visit_heirs, &(struct visit){own, counts, TO_READ, totals});
    return family_read(&families, counts, totals, counts->reason) ? counts->failure
                                                                  : counts->reason;
}

void heirs_end_run(const struct engine_session *session)
{
    session->inherited->is_over = true;
    family_end_run(&families, session->inherited);
}

void heirs_close(struct engine *own, struct engine_session *session)
{
    if (!session->inherited)
        return;
    threads_visit(own, visit_heirs, &(struct visit){own, session->inherited, TO_END, NULL});
    heirs_end_run(session);
    host_unmap(session->inherited, sizeof *session->inherited);
    session->inherited = NULL;
}

/* ---- Threads ---- */

static const char *begin(struct engine *child, size_t position, struct inherited_counts *counts)
{
    struct tenant *tenant = tenant_of(child);
    if (!tenant || position >= MAX_INHERITED)
        return tenant ? FAMILY_TOO_MANY : "there is no memory for a new thread's counts";
    struct heir *heir = &tenant->heirs[position];
    heir->session = (struct engine_session){.counters = counts->order.counters,
                                            .details = counts->order.details,
                                            .geometry = &counts->order.geometry,
                                            .inherits = true,
                                            .inherited = counts};
    return tenant_add(tenant, &heir->session);
}

/* A new tenant's totals are zeros, and it begins to count when its thread has its slot. */
void heirs_add_thread(struct engine *own, struct engine *child, const struct clone *clone)
{
    const uint64_t as_libc_does = CLONE_THREAD | CLONE_SETTLS | CLONE_CHILD_CLEARTID;
    size_t count = 0;
    for (const struct engine_session *session = sessions_of(own); session;
         session = session->next) {
        if (!session->inherits)
            continue;
        const char *failure = (clone->flags & as_libc_does) == as_libc_does
                                  ? begin(child, count++, session->inherited)
                                  : FAMILY_RAW_CLONE;
        if (failure)
            session->inherited->failure = failure;
    }
}

void heirs_end_thread(struct engine *own)
{
    struct tenant *tenant = thread_of(own)->tenant;
    for (size_t i = 0; tenant && i < MAX_INHERITED; i++)
        if (tenant->heirs[i].session.tenant)
            end(&tenant->heirs[i]);
    tenant_end(own);
}

void heirs_leave(struct engine *own, const char *obstacle)
{
    struct tenant *tenant = thread_of(own)->tenant;
    if (!tenant)
        return;
    if (thread_of(own)->task.is_borrower) {
        for (const struct engine_session *session = tenant->sessions.first; session;
             session = session->next)
            if (session->inherits)
                session->inherited->failure = obstacle;
        return;
    }
    sessions_lose(&tenant->sessions, obstacle);
    for (struct engine_session *session = tenant->sessions.first; session; session = session->next)
        session->obstacle = obstacle;
    threads_lock(own);
    heirs_end_thread(own);
    threads_unlock();
}

/* ---- Processes ---- */

struct shared heirs_find_shared(struct engine *own)
{
    struct kinship kinship = {.order = process.order,
                              .ancestor = process_is_counted() ? &process.shared : NULL};
    kinship.order.lists_threads = kinship.order.has_sets = false;
    kinship.order.period = 0;
    for (const struct engine_session *session = sessions_of(own); session;
         session = session->next) {
        if (session->inherits && session->inherited->is_over) /* in case it is still to be read */
            session->inherited->failure = FAMILY_SPARED;
        if (!session->inherits || session->inherited->is_over)
            continue;
        if (kinship.count == MAX_INHERITED)
            session->inherited->failure = FAMILY_TOO_MANY;
        else
            kinship.runs[kinship.count++] = session->inherited;
        family_widen_order(&kinship.order, session);
    }
    struct shared *found = &process.shared;
    const char *failure = kinship.count ? family_find(&families, &kinship, &found) : NULL;
    for (size_t i = 0; failure && i < kinship.count; i++)
        ((struct inherited_counts *)kinship.runs[i])->failure = failure;
    if (found != &process.shared && process.order.period)
        process_note_gap("counts its children with an inheriting set, so they cannot be sampled");
    if (found != &process.shared && threads_sets_of_child(own))
        process_note_gap("counts its children with an inheriting set of its own");
    struct shared shared = *found;
    shared.is_foreign |= process.shared.is_foreign;
    return shared;
}

void heirs_begin_loan(struct engine *own, struct loan *loan)
{
    struct tenant *tenant = thread_of(own)->tenant;
    thread_of(own)->child_shared = process.shared;
    if (!tenant)
        return;
    threads_lock(own);
    thread_of(own)->child_shared = heirs_find_shared(own);
    threads_unlock();
    loan->whereabouts = tenant->now;
    tenant_read(tenant, loan->totals);
    const struct engine_session *session = tenant->sessions.first;
    while (session && !session->inherits)
        session = session->next;
    if (!session) /* so that the models and samplers see nothing of it either */
        tenant_move(tenant, false);
}

void heirs_end_loan(struct engine *own, const struct loan *loan)
{
    struct tenant *tenant = thread_of(own)->tenant;
    uint64_t gains[ENGINE_COUNTERS];
    if (!tenant)
        return;
    threads_lock(own);
    tenant_read(tenant, gains);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++) {
        gains[counter] -= loan->totals[counter];
        tenant->totals[counter] -= gains[counter];
        for (const struct engine_session *session = tenant->sessions.first; session;
             session = session->next)
            if (session->inherits)
                session->inherited->totals[counter] += gains[counter];
    }
    for (int kind = 0; kind < ACCESS_KINDS; kind++) /* which a read adds */
        tenant->totals[ENGINE_SERVED(kind, 0)] += gains[raw_counts_counter_of(kind)];
    threads_unlock();
    tenant->now.library_signal = loan->whereabouts.library_signal;
    tenant_move(tenant, loan->whereabouts.is_outside);
}

bool heirs_begin_process(struct engine *own, const struct shared *shared)
{
    tenant_forget(own);
    family_forget(&families, shared->header);
    if (shared->header == process.shared.header)
        return false;
    process.shared = *shared;
    process.order = shared_order(shared);
    return true;
}

void heirs_end_process(void)
{
    for (const struct family *family = families.all; family < families.all + MOST_FAMILIES;
         family++)
        for (size_t i = 0; family->shared.header && i < family->kinship.count; i++)
            ((struct inherited_counts *)family->kinship.runs[i])->failure = FAMILY_LET_GO;
    family_end_run(&families, NULL);
}
