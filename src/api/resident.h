/* For the agents of the papillon command alone; these may change with any release.
 *
 * An agent counts a program that knows nothing of it, and may use PAPI itself. So its sets are
 * *resident*: they need no initialisation, and nothing that the program does through papi.h sees
 * them or ends them. */
#ifndef API_RESIDENT_H
#define API_RESIDENT_H

#include <papillon.h>
#include <signal.h>
#include <stdbool.h>

#include "base/sample.h"

/* Once in a program, before the rest: names the events of every resident set. From now on the
 * library keeps its descriptors away from the low numbers, which shells and daemons take over. */
PAPILLON_API int papillon_resident_prepare(const char *const *names, int count,
                                           bool is_multiplexed);

/* Starts a set on the calling thread. If `handler` is given, the first event is sampled:
 * after `first`, and then at each `threshold`. */
PAPILLON_API int papillon_resident_start(int first, int threshold, PAPI_overflow_handler_t handler,
                                         int *handle);

/* From the handler, which is called once for each sample. */
PAPILLON_API const struct sample *papillon_resident_sample(void);

/* Before the first start, for an agent that gives each thread a signal stack large enough. */
PAPILLON_API void papillon_resident_use_alternate_stack(void);

/* For an agent's sigaction. False if the call is for the C library to carry out. */
PAPILLON_API bool papillon_resident_share_signal(int signal, const struct sigaction *action,
                                                 struct sigaction *old);

/* From any thread, and from the handler. */
PAPILLON_API int papillon_resident_read(int handle, long long *values, papillon_origin_t *origins);

PAPILLON_API void papillon_resident_end(int handle);

/* The lowest of the library's descriptors from `first` to `last`, or -1. Safe anywhere. */
PAPILLON_API int papillon_resident_descriptor(unsigned first, unsigned last);

#endif
