/* Finds any kind of event by code or by name, and says how it is counted. An event, once found,
 * stays valid until events_forget. */
#ifndef EVENTS_EVENTS_H
#define EVENTS_EVENTS_H

#include "events/event.h"

/* These two return NULL, with the error recorded, if there is no such event. Being found does not
 * mean that it can be counted. Names ignore letter case and the blanks around them. */
const struct event *events_by_code(int code);
const struct event *events_by_name(const char *name);

/* With `avoids_pmu`, as it is counted beside an event that `is_filtered`. It then gives
 * PAPI_ECNFLCT if only the PMU can count it. */
int events_define(const struct event *event, bool avoids_pmu, struct definition *definition);

/* As events_define, but also makes sure that it can be counted so. */
int events_check(const struct event *event, bool avoids_pmu, struct definition *definition);

/* No other thread may be in this layer. */
void events_forget(void);

#endif
