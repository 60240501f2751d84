#include "runtime/service.h"

#include <string.h>

#include "engine/reading.h"
#include "engine/replay/counts.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"
#include "runtime/gate_calls.h"
#include "runtime/heirs.h"
#include "runtime/threads.h"

bool service_is_request(const struct engine *engine, const struct system_call *call)
{
    return call->number == SYS_gettid && call->arguments[4] == SERVICE_MARK &&
           call->arguments[3] == engine->cpu->next_pc;
}

/* A handler of the library's has its signal blocked, unless it has been left by longjmp. */
static void check_for_escape(struct engine *engine, struct tenant *tenant)
{
    int signal = tenant->now.library_signal;
    if (!signal)
        return;
    instance_block_signals(engine);
    if (engine->cpu->signal_mask >> (signal - 1) & 1)
        return;
    sessions_lose(&tenant->sessions, HANDLERS_ESCAPED);
    tenant->now.library_signal = 0;
}

static const char *start(struct engine *engine, struct service_request *request)
{
    struct tenant *tenant = tenant_of(engine);
    if (!tenant)
        return "there is no memory for the engine";
    tenant_move(tenant, false);
    tenant_claim_gate(tenant);
    const char *failure = request->session->inherits ? heirs_open(engine, request->session) : NULL;
    if (!failure)
        failure = tenant_add(tenant, request->session);
    if (failure)
        return failure;
    tenant_read(tenant, request->totals);
    counts_note_work(&engine->replay, tenant_activity(tenant));
    tenant_activity(tenant)->starts++;
    tenant_activity(tenant)->running = true;
    return NULL;
}

/* With the lock of the session's engine, if it still has one. */
static void serve_session(struct service_request *request)
{
    struct engine_session *session = request->session;
    struct tenant *tenant = session->tenant;
    if (request->kind == SERVICE_TAKE_SAMPLES) {
        request->count = samplers_take(request->sampler, request->samples, request->count);
    } else if (request->kind == SERVICE_READ) {
        tenant_read(tenant, request->totals);
        request->failure = sessions_loss_of(&tenant->sessions, session);
    } else {
        if (tenant->engine && tenant->sessions.first == session && !session->next)
            tenant_activity(tenant)->running = false;
        tenant_remove(tenant, session);
    }
}

static void serve_running(struct engine *own, struct service_request *request)
{
    struct engine_session *session = request->session;
    struct engine *engine = session->tenant->engine;
    bool is_others = engine && engine != own;
    if (is_others)
        system_lock(&engine->lock);
    serve_session(request);
    if (is_others)
        system_unlock(&engine->lock);
    if (session->inherits && request->kind == SERVICE_READ && !request->failure)
        request->failure = heirs_read(own, session, request->totals);
    if (session->inherits && request->kind == SERVICE_STOP)
        heirs_end_run(session);
}

/* The next session's models start empty, as a new engine's would. */
static void release(struct tenant *tenant)
{
    if (!tenant || tenant->sessions.first)
        return;
    models_destroy(&tenant->replay.models);
    memset(&tenant->replay.models, 0, sizeof tenant->replay.models);
}

static void serve(struct engine *engine, struct service_request *request)
{
    struct tenant *own = thread_of(engine)->tenant;
    const struct engine_session *session = request->session;
    if (own)
        check_for_escape(engine, own);
    bool involves_others = session && (session->inherits ||
                                       (request->kind != SERVICE_START && session->tenant != own));
    if (involves_others)
        threads_lock(engine);
    if (!session) /* SERVICE_RELEASE_THREAD */
        release(own);
    else if (request->kind == SERVICE_START)
        request->failure = start(engine, request);
    else if (request->kind == SERVICE_DISINHERIT)
        heirs_close(engine, request->session);
    else if (session->tenant)
        serve_running(engine, request);
    if (involves_others)
        threads_unlock();
}

static struct call_outcome leave_gate(struct engine *engine, uint64_t value)
{
    struct tenant *tenant = thread_of(engine)->tenant;
    system_calls_done(engine, (long)value);
    gate_calls_return(engine->cpu);
    if (tenant)
        tenant_move(tenant, true);
    return (struct call_outcome){0};
}

struct call_outcome service_answer(struct engine *engine, const struct system_call *call)
{
    struct service_request *request = (struct service_request *)call->arguments[0];
    if (!request)
        return leave_gate(engine, call->arguments[1]);
    bool is_known = thread_of(engine)->tenant || reading_can_read(request, sizeof *request);
    if (!is_known || request->layout != SERVICE_LAYOUT ||
        (request->kind == SERVICE_START && !tenant_meet_library(&request->library))) {
        process_note_gap(
            "uses a second or different libpapi, whose own engine is counted in its place");
        return system_calls_forward(engine, call);
    }
    serve(engine, request);
    return system_calls_done(engine, 0);
}
