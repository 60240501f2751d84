/* A short piece of work that makes nearly every event of a core happen. It comes in stages, the
 * cheapest first, so that an event which has moved can do without the rest. */
#ifndef SOURCES_PERF_PROOF_WORKLOAD_H
#define SOURCES_PERF_PROOF_WORKLOAD_H

#include <stdbool.h>

enum workload_stage { WORKLOAD_CORE, WORKLOAD_MEMORY, WORKLOAD_EXTENSIONS, WORKLOAD_STAGES };

/* False, with errno set, if there is no memory for it. It keeps none. */
bool workload_run(enum workload_stage stage);

#endif
