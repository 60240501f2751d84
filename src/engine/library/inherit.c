#include "engine/library/inherit.h"

#include <string.h>

#include "engine/library/audit.h"
#include "engine/library/runtime_file.h"
#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"

struct inherited_counts {
    struct order order;
    _Atomic bool is_over;
    const char *_Atomic failure;
    uint64_t totals[ENGINE_COUNTERS]; /* of the threads that have ended */
    char reason[FAMILY_REASON_SIZE];
};

/* This lock comes before any engine's, and only its holder may have two of those. */
static struct {
    atomic_flag lock;
    struct inherited_session *first;
    struct families families;
    struct shared shared;             /* the ancestor's; its header is NULL if there is none */
    struct inherited_counts ancestor; /* of which only the order is used */
    struct shared forked_into;
    _Atomic bool is_foreign;
} process;

static void lose(struct inherited_counts *counts, const char *reason)
{
    char text[GAP_REASON_SIZE] = "was not counted in full, because ";
    if (counts != &process.ancestor) {
        counts->failure = reason;
        return;
    }
    size_t length = strlen(text);
    memcpy(text + length, reason, strnlen(reason, sizeof text - 1 - length));
    shared_note_gap(&process.shared, NULL, text);
}

/* ---- One descendant's session. These need the process's lock and its engine's. ---- */

static void set_baseline(struct inherited_session *child)
{
    child->session.losses_at_start = child->session.engine->sessions.losses;
    counts_read(&child->session.engine->replay, child->at_start);
}

static void begin(struct engine *engine, struct inherited_session *child,
                  struct inherited_counts *counts)
{
    *child = (struct inherited_session){
        .session = {.counters = counts->order.counters,
                    .details = counts->order.details,
                    .geometry = &counts->order.geometry,
                    .inherits = true,
                    .inherited = counts},
        .next = process.first,
    };
    const char *failure = instance_add_session(engine, &child->session);
    if (failure) {
        lose(counts, failure);
        return;
    }
    set_baseline(child);
    process.first = child;
    struct call_filter *filter = &guest_of(engine)->call_filter;
    guest_of(engine)->has_inherited = filter->stops_at_endings = true;
    /* The thread may be killed while it waits in the kernel, so the log is replayed first. */
    filter->stops_always |=
        counts == &process.ancestor && instrumentation_logs(&engine->translator.instrumentation);
    call_filter_set(filter, false);
}

static void pass_on_loss(struct inherited_session *child)
{
    struct engine *engine = child->session.engine;
    audit_collect(engine);
    const char *loss = sessions_loss_of(&engine->sessions, &child->session);
    if (loss)
        lose(child->session.inherited, loss);
    child->session.losses_at_start = engine->sessions.losses;
}

static void add_gains(struct inherited_session *child, uint64_t totals[ENGINE_COUNTERS])
{
    uint64_t now[ENGINE_COUNTERS];
    counts_read(&child->session.engine->replay, now);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] += now[counter] - child->at_start[counter];
    pass_on_loss(child);
}

static void end(struct inherited_session *child)
{
    struct engine *engine = child->session.engine;
    add_gains(child, child->session.inherited->totals);
    struct inherited_session **link = &process.first;
    while (*link != child)
        link = &(*link)->next;
    *link = child->next;
    sessions_remove(&engine->sessions, &engine->replay, &child->session);
    if (!engine->sessions.first) /* so that the thread soon goes native */
        call_filter_set(&guest_of(engine)->call_filter, true);
}

static void end_all(struct engine *engine)
{
    for (size_t i = 0; i < MAX_INHERITED; i++)
        if (guest_of(engine)->inherited[i].session.engine)
            end(&guest_of(engine)->inherited[i]);
}

/* Calls `visit` on each descendant of a run in this process, with the lock of its engine. */
static void visit_all(const struct inherited_counts *counts,
                      void (*visit)(struct inherited_session *child, void *context), void *context)
{
    for (struct inherited_session *child = process.first, *after; child; child = after) {
        after = child->next;
        struct engine *engine = child->session.engine;
        if (child->session.inherited != counts)
            continue;
        system_lock(&engine->lock);
        visit(child, context);
        system_unlock(&engine->lock);
    }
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

/* What native code has done since the last run is no loss to this one. */
static void restart(struct inherited_session *child, void *has_seen_handlers)
{
    audit_forgive(child->session.engine, has_seen_handlers);
    set_baseline(child);
}

const char *inherit_open(struct engine_session *session)
{
    struct order order = {0};
    family_widen_order(&order, session);
    runtime_file_path();
    /* Threads from earlier runs may lack the models for events that were added since. */
    struct inherited_counts *counts = session->inherited;
    if (counts &&
        (counts->order.counters != order.counters || counts->order.details != order.details))
        inherit_close(session);
    if (!session->inherited &&
        !(session->inherited = host_map(0, sizeof *counts, PROT_READ | PROT_WRITE)))
        return "there is no memory for inherited counts";
    counts = session->inherited;
    uint64_t mask = lock_process();
    *counts = (struct inherited_counts){.order = order, .is_over = session->spares_processes};
    visit_all(counts, restart, &(bool){false});
    unlock_process(mask);
    return NULL;
}

struct reading {
    uint64_t *totals;
    bool has_seen_handlers;
};

static void read_one(struct inherited_session *child, void *context)
{
    struct reading *reading = context;
    if (audit_is_due(child->session.engine))
        audit_run(child->session.engine, &reading->has_seen_handlers);
    add_gains(child, reading->totals);
}

const char *inherit_read(const struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    struct inherited_counts *counts = session->inherited;
    uint64_t mask = lock_process();
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] += counts->totals[counter];
    visit_all(counts, read_one, &(struct reading){totals, false});
    bool is_whole = family_read(&process.families, counts, totals, counts->reason);
    unlock_process(mask);
    return is_whole ? counts->failure : counts->reason;
}

void inherit_end_run(const struct engine_session *session)
{
    uint64_t mask = lock_process();
    session->inherited->is_over = true;
    family_end_run(&process.families, session->inherited);
    unlock_process(mask);
}

static void end_one(struct inherited_session *child, void *unused)
{
    (void)unused;
    end(child);
}

void inherit_close(struct engine_session *session)
{
    struct inherited_counts *counts = session->inherited;
    if (!counts)
        return;
    session->inherited = NULL;
    uint64_t mask = lock_process();
    visit_all(counts, end_one, NULL);
    family_end_run(&process.families, counts);
    unlock_process(mask);
    host_unmap(counts, sizeof *counts);
}

/* The process counts in `shared` from now on, if that has a header. */
static void forget_parent(struct shared shared)
{
    process.first = NULL;
    family_forget(&process.families, shared.header);
    if (process.shared.header && process.shared.header != shared.header)
        shared_forget(&process.shared);
    process.shared = shared;
}

void inherit_forget_after_fork(void)
{
    forget_parent((struct shared){0});
    system_unlock(&process.lock);
}

/* ---- Children ---- */

static void lock_process_too(struct engine *engine)
{
    system_unlock(&engine->lock);
    system_lock(&process.lock);
    system_lock(&engine->lock);
}

bool inherit_counts_thread(const struct engine *engine)
{
    for (size_t i = 0; i < MAX_INHERITED; i++)
        if (guest_of(engine)->inherited[i].session.engine)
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
            lose(session->inherited, reason);
}

/* The runs that a child of this thread counts for. */
static size_t list_counts(const struct sessions *sessions,
                          struct inherited_counts *all[MAX_INHERITED])
{
    size_t count = 0;
    for (const struct engine_session *session = sessions->first; session; session = session->next) {
        if (session->inherits && count < MAX_INHERITED)
            all[count++] = session->inherited;
        else if (session->inherits)
            lose(session->inherited, FAMILY_TOO_MANY);
    }
    return count;
}

/* Before any session is added, since the totals jump. */
static bool count_in_slot(struct engine *engine)
{
    int slot = shared_take_slot(&process.shared);
    if (slot == NO_SLOT || !shared_map_slot(&process.shared, slot, &engine->raw.counts)) {
        shared_free_slot(&process.shared, slot);
        lose(&process.ancestor, "there was no room for its counts");
        return false;
    }
    guest_of(engine)->slot = slot;
    engine->replay.classes = engine->translator.classes = &process.shared.header->classes;
    return true;
}

struct engine *inherit_prepare_task(struct engine *engine)
{
    struct engine *child;
    const char *failure = guest_create(engine->cpu->hooks, &child);
    if (failure) {
        inherit_lose_child(&engine->sessions, failure);
        return NULL;
    }
    struct inherited_counts *all[MAX_INHERITED];
    lock_process_too(engine);
    size_t count = list_counts(&engine->sessions, all);
    for (size_t i = 0; i < count; i++)
        if (all[i] == &process.ancestor && !count_in_slot(child))
            all[i] = NULL;
    while (count-- > 0)
        if (all[count])
            begin(child, &guest_of(child)->inherited[count], all[count]);
    system_unlock(&process.lock);
    return child;
}

void inherit_begin_task(struct engine *child)
{
    shared_own_slot(&process.shared, guest_of(child)->slot, 0);
}

void inherit_destroy_task(struct engine *engine, struct engine *child)
{
    lock_process_too(engine);
    end_all(child);
    shared_free_slot(&process.shared, guest_of(child)->slot);
    system_unlock(&process.lock);
    guest_destroy(child);
}

const struct shared *inherit_ancestor(void)
{
    return process.shared.header && !shared_is_over(&process.shared) ? &process.shared : NULL;
}

void inherit_note_namespace(void)
{
    process.is_foreign = process.shared.is_foreign = true;
}

/* Needs the process's lock. */
static bool find_shared(const struct sessions *sessions, struct shared *shared)
{
    struct kinship kinship = {0};
    for (const struct engine_session *session = sessions->first; session; session = session->next) {
        if (session->inherits && session->inherited->is_over) /* in case it is still to be read */
            lose(session->inherited, FAMILY_SPARED);
        if (!session->inherits || session->inherited->is_over)
            continue;
        if (session->inherited == &process.ancestor)
            kinship.ancestor = inherit_ancestor();
        else if (kinship.count < MAX_INHERITED)
            kinship.runs[kinship.count++] = session->inherited;
        else
            lose(session->inherited, FAMILY_TOO_MANY);
        family_widen_order(&kinship.order, session);
    }
    struct shared *found = kinship.ancestor ? &process.shared : NULL;
    const char *failure = kinship.count ? family_find(&process.families, &kinship, &found) : NULL;
    if (failure)
        inherit_lose_child(sessions, failure);
    if (failure || !found)
        return false;
    *shared = *found;
    shared->is_foreign |= process.is_foreign;
    return true;
}

bool inherit_find_shared(struct engine *engine, struct shared *shared)
{
    lock_process_too(engine);
    bool is_found = find_shared(&engine->sessions, shared);
    system_unlock(&process.lock);
    return is_found;
}

/* The locks are held across the fork, so that the child's copy of the engine is whole. */
bool inherit_fork(struct engine *engine, const struct clone *clone, long *result)
{
    lock_process_too(engine);
    bool is_counted = find_shared(&engine->sessions, &process.forked_into);
    if (is_counted) {
        log_replay(&engine->replay);
        guest_of(engine)->is_new_process = true;
        *result = arch_clone(engine->cpu, clone, engine->cpu);
        guest_of(engine)->is_new_process = false;
    }
    system_unlock(&process.lock);
    return is_counted;
}

void inherit_begin_process(struct engine *engine)
{
    struct guest *guest = guest_of(engine);
    sharing_forget_others(&engine->replay.models.sharing);
    handlers_forget_after_fork(1);
    guest_bind(engine);
    sessions_forget(&engine->sessions, &engine->replay);
    memset(guest->inherited, 0, sizeof guest->inherited);
    /* Copies of the parent's sessions still point at the engine. */
    guest->is_new_process = guest->frees_itself = guest->is_borrower = false;
    guest->slot = NO_SLOT;
    if (engine->replay.classes != &process.forked_into.header->classes) {
        if (engine->translator.instrumentation.uses_classes)
            instance_flush(engine, FLUSH_CODE);
        engine->replay.classes = engine->translator.classes = &process.forked_into.header->classes;
    }
    forget_parent(process.forked_into);
    process.ancestor.order = process.shared.header->order;
    if (count_in_slot(engine))
        begin(engine, guest->inherited, &process.ancestor);
    system_unlock(&process.lock);
    system_unlock(&engine->lock);
}

/* ---- Endings ---- */

void inherit_end_thread(struct engine *engine)
{
    if (!guest_of(engine)->has_inherited)
        return;
    lock_process_too(engine);
    end_all(engine);
    system_unlock(&process.lock);
}

static void settle(struct inherited_session *child, void *unused)
{
    (void)unused;
    log_replay(&child->session.engine->replay);
    pass_on_loss(child);
}

void inherit_end_process(struct engine *engine)
{
    system_unlock(&engine->lock);
    system_lock(&process.lock);
    visit_all(&process.ancestor, settle, NULL);
    system_lock(&engine->lock);
    for (const struct family *family = process.families.all;
         family < process.families.all + MOST_FAMILIES; family++)
        for (size_t i = 0; family->shared.header && i < family->kinship.count; i++)
            lose((struct inherited_counts *)family->kinship.runs[i], FAMILY_LET_GO);
    family_end_run(&process.families, NULL);
    system_unlock(&process.lock);
}

void inherit_keep_up(struct engine *engine)
{
    if (guest_of(engine)->slot == NO_SLOT)
        return;
    for (size_t i = 0; i < MAX_INHERITED; i++) {
        struct inherited_session *child = &guest_of(engine)->inherited[i];
        if (!child->session.engine || child->session.inherited != &process.ancestor)
            continue;
        pass_on_loss(child);
        if (inherit_ancestor())
            return;
        instance_block_signals(engine);
        lock_process_too(engine);
        end(child);
        system_unlock(&process.lock);
    }
}
