/* What the entry points share: each checks its arguments, finds its object, and calls a layer
 * below. */
#ifndef API_API_H
#define API_API_H

#include <papillon.h>

#include "sets/handles.h"
#include "sets/process.h"

/* Returns from the entry point if `call` gives an error. */
#define API_TRY(call)                                                                              \
    do {                                                                                           \
        int failure = (call);                                                                      \
        if (failure < 0)                                                                           \
            return failure;                                                                        \
    } while (0)

#define API_NEED(pointer)                                                                          \
    API_TRY((pointer) ? PAPI_OK : error_null_argument("the argument `" #pointer "`"))

static inline int api_ready(void)
{
    return process_level() ? PAPI_OK : error_set(PAPI_ENOINIT, "call PAPI_library_init first");
}

static inline int api_set(int handle, struct eventset **set)
{
    API_TRY(api_ready());
    *set = handles_find(handle);
    return *set ? PAPI_OK : PAPI_ENOEVST;
}

static inline int api_event(int code, const struct event **event)
{
    API_TRY(api_ready());
    *event = events_by_code(code);
    return *event ? PAPI_OK : PAPI_ENOEVNT;
}

static inline int api_named_event(const char *name, const struct event **event)
{
    API_TRY(api_ready());
    *event = events_by_name(name);
    return *event ? PAPI_OK : error_code();
}

#endif
