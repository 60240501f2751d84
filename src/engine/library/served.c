#include "engine/library/served.h"

#include "engine/library/guest.h"
#include "engine/system.h"

static bool ask(struct service_request *request)
{
    request->layout = SERVICE_LAYOUT;
    return arch_gate_request(request) == 0;
}

static intptr_t offset_of(const void *variable, uintptr_t thread_pointer)
{
    return (intptr_t)((uintptr_t)variable - thread_pointer);
}

bool served_start(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS],
                  const char **failure)
{
    uintptr_t base = arch_thread_pointer();
    struct service_request request = {
        .kind = SERVICE_START,
        .library = {(uintptr_t)library_text_start, (uintptr_t)library_text_end, arch_gate_address(),
                    offset_of(&arch_gate.inside, base), offset_of(&arch_gate.is_served, base),
                    offset_of(&engine_thread.activity, base)},
        .session = session,
        .totals = totals,
    };
    session->obstacle = NULL;
    bool is_served = ask(&request);
    *failure = request.failure;
    return is_served;
}

const char *served_read(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    struct service_request request = {.kind = SERVICE_READ, .session = session, .totals = totals};
    bool is_answered = ask(&request);
    if (session->obstacle)
        return session->obstacle;
    return is_answered ? request.failure : "the thread has left the runtime that was counting it";
}

size_t served_take_samples(struct engine_session *session, struct engine_sampler *sampler,
                           struct engine_sample *samples, size_t room)
{
    struct service_request request = {.kind = SERVICE_TAKE_SAMPLES,
                                      .session = session,
                                      .sampler = sampler,
                                      .samples = samples,
                                      .count = room};
    return ask(&request) ? request.count : 0;
}

void served_stop(struct engine_session *session)
{
    ask(&(struct service_request){.kind = SERVICE_STOP, .session = session});
}

void served_disinherit(struct engine_session *session)
{
    ask(&(struct service_request){.kind = SERVICE_DISINHERIT, .session = session});
}

void served_release_thread(void)
{
    if (arch_gate.is_served)
        ask(&(struct service_request){.kind = SERVICE_RELEASE_THREAD});
}
