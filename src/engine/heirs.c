#include "engine/heirs.h"

#include <string.h>

#include "engine/counts.h"
#include "engine/lifetime.h"
#include "engine/signals.h"
#include "engine/system.h"
#include "engine/system_calls.h"
#include "engine/uses.h"

struct ledger {
    int process; /* the inheriting use's, which alone unmaps this */
    engine_mask counters;
    unsigned details;
    struct engine_machine machine;
    _Atomic bool is_over;
    _Atomic unsigned remote_heirs; /* that have not ended */
    const char *_Atomic failure;   /* a constant, so every process has it at that address */
    _Atomic uint64_t totals[ENGINE_COUNTERS];
};

/* This lock comes before any engine's, and only its holder may have two of those. */
static struct {
    atomic_flag lock;
    struct heir *first;
} process;

static int process_id(void)
{
    return (int)system_call(SYS_getpid, 0, 0, 0, 0);
}

/* ---- One heir. These need the process's lock and its engine's. ---- */

static void set_baseline(struct heir *heir, struct ledger *ledger)
{
    heir->use.ledger = ledger;
    heir->use.machine = &ledger->machine;
    heir->use.losses_at_start = heir->use.engine->losses;
    counts_read(heir->use.engine, heir->at_start);
}

static void begin_heir(struct engine *engine, struct heir *heir, struct ledger *ledger)
{
    *heir = (struct heir){
        .use = {.counters = ledger->counters,
                .details = ledger->details,
                .machine = &ledger->machine,
                .inherits = true},
        .next = process.first,
        .is_remote = ledger->process != process_id(),
    };
    const char *failure = uses_add(engine, &heir->use);
    if (failure) {
        ledger->failure = failure;
        return;
    }
    set_baseline(heir, ledger);
    process.first = heir;
    engine->is_inherited = true;
    system_calls_filter(engine, false);
}

static void read_heir(const struct heir *heir, uint64_t gains[ENGINE_COUNTERS])
{
    struct engine *engine = heir->use.engine;
    counts_read(engine, gains);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        gains[counter] -= heir->at_start[counter];
    if (engine->losses != heir->use.losses_at_start)
        heir->use.ledger->failure = engine->loss_reason;
}

static void end_heir(struct heir *heir)
{
    struct engine *engine = heir->use.engine;
    struct ledger *ledger = heir->use.ledger;
    uint64_t gains[ENGINE_COUNTERS];
    read_heir(heir, gains);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        ledger->totals[counter] += gains[counter];
    ledger->remote_heirs -= heir->is_remote;

    struct heir **link = &process.first;
    while (*link != heir)
        link = &(*link)->next;
    *link = heir->next;
    uses_remove(engine, &heir->use);
    if (!engine->uses)
        system_calls_filter(engine, true); /* so that the thread soon comes to be handed back */
}

static void end_heirs_of(struct engine *engine)
{
    for (struct heir *heir = engine->heirs; heir < engine->heirs + MAX_HEIRS; heir++)
        if (heir->use.engine)
            end_heir(heir);
}

/* ---- The inheriting use ---- */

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

/* Moves the heirs in this process to `next`, or ends them if that is NULL. */
static void replace_ledger(struct engine_use *use, struct ledger *next)
{
    struct ledger *ledger = use->ledger;
    use->ledger = next;
    if (!ledger || ledger->process != process_id())
        return; /* in a forked child the use is a copy, and the ledger is still the parent's */
    uint64_t mask = lock_process();
    for (struct heir *heir = process.first, *after; heir; heir = after) {
        after = heir->next;
        if (heir->use.ledger != ledger)
            continue;
        struct engine *engine = heir->use.engine;
        system_lock(&engine->lock);
        if (next)
            set_baseline(heir, next);
        else
            end_heir(heir);
        system_unlock(&engine->lock);
    }
    unlock_process(mask);
    system_unmap(ledger, sizeof *ledger);
}

const char *heirs_open(struct engine_use *use)
{
    long address = system_call6(SYS_mmap, 0, sizeof(struct ledger), PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, (uint64_t)-1, 0);
    if (address < 0)
        return "there is no memory for inherited counts";
    struct ledger *ledger = (struct ledger *)address;
    ledger->process = process_id();
    ledger->counters = use->counters;
    ledger->details = use->details;
    ledger->machine = *use->machine;
    /* Threads from earlier runs may lack the models for events that were added since. */
    if (use->ledger &&
        (use->ledger->counters != use->counters || use->ledger->details != use->details))
        heirs_close(use);
    replace_ledger(use, ledger);
    return NULL;
}

const char *heirs_read(const struct engine_use *use, uint64_t totals[ENGINE_COUNTERS])
{
    struct ledger *ledger = use->ledger;
    uint64_t mask = lock_process();
    /* Only an heir makes another, so once none is remote the ledger is whole. */
    bool is_whole = ledger->remote_heirs == 0;
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] += ledger->totals[counter];
    for (const struct heir *heir = process.first; heir; heir = heir->next) {
        if (heir->use.ledger != ledger)
            continue;
        uint64_t gains[ENGINE_COUNTERS];
        system_lock(&heir->use.engine->lock);
        read_heir(heir, gains);
        system_unlock(&heir->use.engine->lock);
        for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
            totals[counter] += gains[counter];
    }
    unlock_process(mask);
    const char *failure = ledger->failure;
    return failure || is_whole ? failure
                               : "a child process is still running, or was killed before it could "
                                 "hand in its counts";
}

void heirs_end_run(const struct engine_use *use)
{
    if (use->ledger->process == process_id())
        use->ledger->is_over = true;
}

void heirs_close(struct engine_use *use)
{
    replace_ledger(use, NULL);
}

void heirs_forget_after_fork(void)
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

bool heirs_any(const struct engine *engine)
{
    for (const struct heir *heir = engine->heirs; heir < engine->heirs + MAX_HEIRS; heir++)
        if (heir->use.engine)
            return true;
    return false;
}

bool heirs_are_due(const struct engine *engine)
{
    const struct engine_use *use = engine->uses;
    while (use && !use->inherits)
        use = use->next;
    return use != NULL;
}

void heirs_lose_child(const struct engine *engine, const char *reason)
{
    for (const struct engine_use *use = engine->uses; use; use = use->next)
        if (use->inherits)
            use->ledger->failure = reason;
}

/* The ledgers that a child of this thread counts for. */
static size_t list_ledgers(const struct engine *engine, struct ledger *ledgers[MAX_HEIRS])
{
    size_t count = 0;
    for (const struct engine_use *use = engine->uses; use; use = use->next) {
        if (use->inherits && count < MAX_HEIRS)
            ledgers[count++] = use->ledger;
        else if (use->inherits)
            use->ledger->failure = "more than 16 inheriting sets count one thread";
    }
    return count;
}

struct engine *heirs_prepare_thread(struct engine *engine)
{
    struct engine *child;
    const char *failure = lifetime_create(&child);
    if (failure) {
        heirs_lose_child(engine, failure);
        return NULL;
    }
    child->frees_itself = true;
    signals_thread_entered(); /* now, or the handlers might be unwrapped before it runs */

    struct ledger *ledgers[MAX_HEIRS];
    lock_process_too(engine);
    for (size_t i = list_ledgers(engine, ledgers); i-- > 0;) {
        begin_heir(child, &child->heirs[i], ledgers[i]);
        ledgers[i]->remote_heirs += child->heirs[i].is_remote;
    }
    system_unlock(&process.lock);
    return child;
}

void heirs_cancel_thread(struct engine *engine, struct engine *child)
{
    lock_process_too(engine);
    end_heirs_of(child);
    system_unlock(&process.lock);
    signals_thread_left();
    lifetime_destroy(child);
}

static void become_heir(struct engine *engine, struct ledger **ledgers, size_t count)
{
    process.first = NULL;
    signals_forget_after_fork(1);
    lifetime_bind(engine);
    uses_forget(engine);
    memset(engine->heirs, 0, sizeof engine->heirs);
    engine->frees_itself = false; /* copies of the parent's uses still point at it */
    for (size_t i = 0; i < count; i++)
        begin_heir(engine, &engine->heirs[i], ledgers[i]);
}

/* The locks are held across the fork, so that the child's copy of the engine is whole. */
void heirs_fork(struct engine *engine, bool (*fork_now)(struct engine *engine))
{
    struct ledger *ledgers[MAX_HEIRS];
    lock_process_too(engine);
    size_t count = list_ledgers(engine, ledgers);
    for (size_t i = 0; i < count; i++)
        ledgers[i]->remote_heirs++;
    fork_now(engine);
    int64_t result = (int64_t)engine->registers[RAX];
    if (result == 0)
        become_heir(engine, ledgers, count);
    for (size_t i = 0; result < 0 && i < count; i++)
        ledgers[i]->remote_heirs--;
    system_unlock(&process.lock);
}

void heirs_end_thread(struct engine *engine)
{
    if (!engine->is_inherited)
        return;
    lock_process_too(engine);
    end_heirs_of(engine);
    system_unlock(&process.lock);
}

void heirs_end_process(struct engine *engine)
{
    lock_process_too(engine);
    end_heirs_of(engine);
    for (struct heir *heir = process.first, *after; heir; heir = after) {
        after = heir->next;
        struct engine *other = heir->use.engine;
        system_lock(&other->lock);
        if (heir->is_remote)
            end_heir(heir);
        system_unlock(&other->lock);
    }
    system_unlock(&process.lock);
}

void heirs_end_unwanted(struct engine *engine)
{
    if (!engine->is_inherited)
        return;
    for (const struct heir *heir = engine->heirs; heir < engine->heirs + MAX_HEIRS; heir++)
        if (heir->use.engine && !(heir->is_remote && heir->use.ledger->is_over))
            return;
    if (heirs_any(engine))
        heirs_end_thread(engine);
}
