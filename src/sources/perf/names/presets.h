/* The presets on a PMU. */
#ifndef SOURCES_PERF_NAMES_PRESETS_H
#define SOURCES_PERF_NAMES_PRESETS_H

#include "sources/source.h"

/* PAPI_ENOEVNT unless some kind of core has a definition. */
int perf_presets_find(int preset, const char *name, struct counter *counter);

void perf_presets_forget(void);

#endif
