#include "runtime/tenant.h"

#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/replay/sampling.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"
#include "runtime/gate_calls.h"

static struct {
    atomic_flag lock;
    struct service_library is;
} library;

bool tenant_meet_library(const struct service_library *met)
{
    system_lock(&library.lock);
    if (!library.is.gate)
        library.is = *met;
    bool is_same = library.is.gate == met->gate;
    system_unlock(&library.lock);
    return is_same;
}

static bool is_in_library(uintptr_t pc)
{
    return pc >= library.is.text_start && pc < library.is.text_end;
}

static void *variable_at(const struct tenant *tenant, intptr_t offset)
{
    return (void *)(tenant->thread_pointer + (uintptr_t)offset);
}

static uintptr_t *inside_of(const struct tenant *tenant)
{
    return variable_at(tenant, library.is.inside_at);
}

void tenant_claim_gate(const struct tenant *tenant)
{
    *(bool *)variable_at(tenant, library.is.is_served_at) = true;
}

struct engine_activity *tenant_activity(const struct tenant *tenant)
{
    return tenant && tenant->sessions.first ? variable_at(tenant, library.is.activity_at) : NULL;
}

/* ---- Counts ---- */

static void add_engine_counts(const struct tenant *tenant, uint64_t sign,
                              uint64_t totals[ENGINE_COUNTERS])
{
    const struct replay *replay = &tenant->engine->replay;
    uint64_t counts[ENGINE_COUNTERS];
    raw_counts_read(&replay->raw->counts, replay->classes, ENGINE_EXACT_MASK, counts);
    for (int counter = 0; counter < ENGINE_EXACT_COUNTERS; counter++)
        totals[counter] += sign * counts[counter];
    for (int counter = ENGINE_FIRST_OWN; counter < ENGINE_FIRST_SERVED; counter++)
        totals[counter] += sign * counts[counter];
}

void tenant_move(struct tenant *tenant, bool is_outside)
{
    struct engine *engine = tenant->engine;
    bool is_counting = is_outside && tenant->sessions.first;
    tenant->now.is_outside = is_outside;
    if (is_counting == tenant->is_counting)
        return;
    log_replay(&engine->replay);
    if (tenant->sessions.first && !is_counting)
        sampling_catch_up(&engine->replay);
    add_engine_counts(tenant, is_counting ? UINT64_MAX : 1, tenant->totals);
    tenant->is_counting = engine->translator.fence.is_closed = is_counting;
    engine->replay.second = is_counting ? &tenant->replay : NULL;
    if (!is_counting)
        return;
    tenant->replay.samplers.thread_id = engine->thread_id;
    sampling_cancel_budget(&engine->replay);
    log_restart(&engine->replay);
}

void tenant_read(struct tenant *tenant, uint64_t totals[ENGINE_COUNTERS])
{
    if (tenant->is_counting)
        log_replay(&tenant->engine->replay);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] = tenant->totals[counter];
    if (tenant->is_counting)
        add_engine_counts(tenant, 1, totals);
    raw_counts_assume_hits(totals);
}

/* ---- Sessions ---- */

struct tenant *tenant_of(struct engine *engine)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    if (tenant || !(tenant = host_map(0, sizeof *tenant, PROT_READ | PROT_WRITE)))
        return tenant;
    tenant->engine = engine;
    tenant->thread_pointer = engine->cpu->thread_pointer;
    tenant->replay.instrumentation = engine->replay.instrumentation;
    tenant->replay.table = engine->replay.table;
    tenant->replay.raw = engine->replay.raw;
    tenant->replay.totals = tenant->totals;
    return thread_of(engine)->tenant = tenant;
}

/* The runtime's own models do not hear of it. */
static void link_proxy(struct tenant *tenant, bool is_wanted)
{
    struct engine_session **link = &tenant->engine->sessions.first;
    while (*link && *link != &tenant->proxy)
        link = &(*link)->next;
    if (*link)
        *link = tenant->proxy.next;
    else if (is_wanted)
        *link = &tenant->proxy;
}

/* Marks of the code that has run can feed only one model. */
static void describe_needs(struct tenant *tenant)
{
    static const struct geometry first_level = {.cache_depth = 1};
    struct engine_session *proxy = &tenant->proxy;
    *proxy = (struct engine_session){.geometry = &first_level, .samplers = tenant->proxy_samplers};
    tenant->proxy_samplers[0] = &tenant->proxy_sampler;
    tenant->proxy_sampler.counters = tenant->replay.samplers.counters;
    proxy->sampler_count = tenant->proxy_sampler.counters != 0;
    for (const struct engine_session *session = tenant->sessions.first; session;
         session = session->next) {
        proxy->counters |= session->counters;
        proxy->details |= session->details;
        for (size_t i = 0; i < session->sampler_count; i++)
            if (!engine_is_foreseeable(session->samplers[i]->counters))
                proxy->details |= ENGINE_EACH_STEP;
        if ((session->counters & ENGINE_CACHE_MASK) &&
            (session->geometry->cache_depth > 1 || process.order.geometry.cache_depth > 1))
            proxy->details |= ENGINE_EACH_FETCH;
    }
}

const char *tenant_add(struct tenant *tenant, struct engine_session *session)
{
    struct engine *engine = tenant->engine;
    log_replay(&engine->replay);
    const char *failure = sessions_add(&tenant->sessions, &tenant->replay, session);
    if (failure)
        return failure;
    session->tenant = tenant;
    link_proxy(tenant, false);
    describe_needs(tenant);
    link_proxy(tenant, true);
    if (!engine->translator.fence.end) {
        instance_flush(engine, FLUSH_CODE);
        engine->translator.fence =
            (struct fence){library.is.text_start, library.is.text_end, false};
    }
    if (tuning_serve(&engine->tuning, engine->sessions.first))
        instance_retune(engine);
    log_restart(&engine->replay);
    return NULL;
}

bool tenant_suspend(struct engine *engine)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    bool was_outside = tenant && tenant->now.is_outside;
    if (tenant)
        tenant_move(tenant, false);
    return was_outside;
}

void tenant_resume(struct engine *engine, bool was_outside)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    if (!tenant)
        return;
    link_proxy(tenant, false);
    link_proxy(tenant, tenant->sessions.first);
    if (tenant->sessions.first && tuning_serve(&engine->tuning, engine->sessions.first))
        instance_retune(engine);
    tenant_move(tenant, was_outside);
}

static void destroy(struct tenant *tenant)
{
    models_destroy(&tenant->replay.models);
    host_unmap(tenant, sizeof *tenant);
}

void tenant_remove(struct tenant *tenant, struct engine_session *session)
{
    sessions_remove(&tenant->sessions, &tenant->replay, session);
    session->tenant = NULL;
    if (tenant->sessions.first)
        return;
    if (!tenant->engine) {
        destroy(tenant);
        return;
    }
    tenant_move(tenant, tenant->now.is_outside);
    link_proxy(tenant, false);
}

void tenant_forget(struct engine *engine)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    if (!tenant)
        return;
    link_proxy(tenant, false);
    tenant->is_counting = engine->translator.fence.is_closed = false;
    tenant->engine = NULL;
    engine->replay.second = NULL;
    thread_of(engine)->tenant = NULL;
}

void tenant_end(struct engine *engine)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    if (!tenant)
        return;
    tenant_move(tenant, false);
    tenant_forget(engine);
    if (!tenant->sessions.first)
        destroy(tenant);
}

/* ---- In and out of the library ---- */

void tenant_begin_thread(struct engine *engine)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    if (!tenant)
        return;
    tenant->thread_pointer = engine->cpu->thread_pointer;
    tenant_move(tenant, true);
}

void tenant_pass_fence(struct engine *engine)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    const struct fence *fence = &engine->translator.fence;
    uintptr_t pc = engine->cpu->next_pc;
    if (!tenant || !tenant->is_counting || pc < fence->start || pc >= fence->end)
        return;
    tenant_move(tenant, false);
    if (tenant_activity(tenant)->clocks)
        counts_note_work(&engine->replay, tenant_activity(tenant));
    tenant_claim_gate(tenant);
    gate_calls_enter(engine->cpu, library.is.gate);
}

static void remember(struct tenant *tenant, const ucontext_t *context, uintptr_t inside,
                     struct whereabouts before)
{
    tenant->signals[tenant->signal_count++ % REMEMBERED_SIGNALS] =
        (struct interruption){context, arch_context_pc(context), inside, before};
}

/* The program's handlers count, even if they interrupt the library, and the library's never do. If
 * the signal has come on the way into an earlier one's handler, its context leads there. */
void tenant_note_signal(struct engine *engine, uintptr_t handler, int signal,
                        const ucontext_t *context)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    if (!tenant)
        return;
    uintptr_t *inside = inside_of(tenant);
    if (!tenant->sessions.first)
        tenant->now.is_outside = !is_in_library(arch_context_pc(engine->interrupted)) && !*inside;
    remember(tenant, engine->interrupted, *inside, tenant->now);
    if (context != engine->interrupted) {
        bool is_outside = !is_in_library(arch_context_pc(context));
        remember(tenant, context, is_outside ? 0 : (uintptr_t)context,
                 (struct whereabouts){is_outside, 0});
    }
    bool is_librarys = is_in_library(handler);
    *inside = is_librarys ? (uintptr_t)context : 0;
    tenant->now.library_signal = is_librarys ? signal : 0;
    tenant_move(tenant, !is_librarys);
}

/* A handler that has left by longjmp leaves its record behind. */
void tenant_note_return(struct engine *engine, const ucontext_t *context)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    if (!tenant)
        return;
    uintptr_t pc = arch_context_pc(context);
    struct interruption found = {.before.is_outside = true};
    for (unsigned age = 1; age <= REMEMBERED_SIGNALS && !found.context; age++) {
        struct interruption *record =
            &tenant->signals[(tenant->signal_count - age) % REMEMBERED_SIGNALS];
        if (record->context != context)
            continue;
        if (record->pc == pc)
            found = *record;
        found.context = context;
        record->context = NULL;
        tenant->signal_count -= age == 1;
    }
    if (!found.pc && is_in_library(pc)) { /* with no gate by which it would come out */
        sessions_lose(&tenant->sessions, HANDLERS_ESCAPED);
        found.before.is_outside = false;
    }
    *inside_of(tenant) = found.inside;
    tenant->now.library_signal = found.before.library_signal;
    tenant_move(tenant, found.before.is_outside);
}
