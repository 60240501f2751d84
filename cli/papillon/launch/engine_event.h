/* An event whose value follows from the engine's counts: a preset, or a formula that has one among
 * its terms. A formula of estimated cycles is one too, since the engine's time is taken off those.
 */
#ifndef LAUNCH_ENGINE_EVENT_H
#define LAUNCH_ENGINE_EVENT_H

#include "sources/software/plan.h"
#include "util/formula.h"

struct engine_event {
    unsigned term_count; /* 0 if it is no such event */
    struct engine_term {
        int code;
        engine_mask counters; /* 0 if the engine does not count it */
    } terms[PAPI_MAX_INFO_TERMS];
    struct formula formula;
};

struct engine_event engine_event_of(const PAPI_event_info_t *info);

/* All that its terms need. */
engine_mask engine_event_counters(const struct engine_event *event);

void engine_event_add_to_order(const struct engine_event *event, struct order *order);

/* `terms` has the values of those that the engine does not count. False if it is undefined. */
bool engine_event_value(const struct engine_event *event, const struct totals *totals,
                        long long terms[PAPI_MAX_INFO_TERMS], long long *value);

#endif
