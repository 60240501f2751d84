/* The native events that perf_event_open counts, under every name that they go by. */
#ifndef SOURCES_PERF_NAMES_FAMILIES_H
#define SOURCES_PERF_NAMES_FAMILIES_H

#include "sources/source.h"

/* Finding an event of the uncore's in the first gives PAPI_ECMP. */
extern const struct family perf_family, uncore_family;

/* Whether this machine has a core PMU of that name. It need not be one that can be used. */
bool families_has_pmu(struct text name);

#endif
