/* How the library has its sessions served by the runtime, in a program that runs under that. A
 * second engine would be translated by the first, and all its work counted as the program's.
 *
 * A request is a gettid with SERVICE_MARK as its fifth argument. Since that may linger in a
 * register, the fourth must be the address of the call itself. The runtime answers 0; the kernel
 * gives the thread's id, and so does a runtime of another version. */
#ifndef ENGINE_REMOTE_SERVICE_H
#define ENGINE_REMOTE_SERVICE_H

#include "engine/engine.h"

/* Where the library is. The offsets are from the thread pointer. */
struct service_library {
    uintptr_t text_start, text_end;
    uintptr_t gate;
    intptr_t inside_at, is_served_at; /* see gate.h */
    intptr_t activity_at;
};

enum service_kind {
    SERVICE_START,
    SERVICE_READ,
    SERVICE_TAKE_SAMPLES,
    SERVICE_STOP,
    SERVICE_DISINHERIT,
    SERVICE_RELEASE_THREAD,
};

/* The first argument. Each kind has the fields that its function in engine.h takes. With no
 * request, the thread leaves the gate: it returns the second argument to the caller on its stack.
 */
struct service_request {
    uint64_t layout; /* SERVICE_LAYOUT */
    enum service_kind kind;
    struct service_library library;
    struct engine_session *session;
    uint64_t *totals;
    struct engine_sampler *sampler;
    struct engine_sample *samples;
    size_t count; /* the room for samples, and then how many there are */
    const char *failure;
};

#define SERVICE_LAYOUT                                                                             \
    ((uint64_t)sizeof(struct engine_sampler) << 32 | sizeof(struct engine_session) << 20 |         \
     sizeof(struct service_request) << 8 | ENGINE_COUNTERS)

#endif
