/* The presets on a PMU, and the top-down quantities, which its table defines in the same way. */
#ifndef SOURCES_PERF_NAMES_PRESETS_H
#define SOURCES_PERF_NAMES_PRESETS_H

#include "sources/source.h"

/* `preset` may be a topdown_quantity. PAPI_ENOEVNT unless some kind of core has a definition. It
 * sets `*is_unadvertised` if that is because the PMU does not advertise the events, and otherwise
 * leaves it alone. */
int perf_presets_find(int preset, const char *name, struct counter *counter, bool *is_unadvertised);

void perf_presets_forget(void);

#endif
