/* Events and components as users browse them: descriptions and enumeration. */
#ifndef EVENTS_CATALOGUE_H
#define EVENTS_CATALOGUE_H

#include "events/events.h"

int catalogue_describe(const struct event *event, PAPI_event_info_t *info);

/* Moves `*code` as PAPI_enum_cmp_event does. Native events that cannot be counted here are left
 * out. */
int catalogue_step(int *code, int modifier, int component);

const char *catalogue_origin_text(papillon_origin_t origin);

/* Counting a component's events means trying each one, so it is done only if `with_events`. */
void catalogue_describe_component(int component, bool with_events, PAPI_component_info_t *info);

/* How many of a component's events can be counted at once without multiplexing. */
int catalogue_component_counters(int component);

#endif
