/* The choice of a recording's event, its period, and the way in which it is sampled. */
#ifndef RECORD_SAMPLED_EVENT_H
#define RECORD_SAMPLED_EVENT_H

#include "engine/remote/shared.h"
#include "papillon/sampling/event_terms.h"

struct sampled_event {
    PAPI_event_info_t info;
    papillon_origin_t origin;
    int period;
    struct event_terms terms; /* none for an event of the engine's */
    long long interval_ns;    /* between the samples of a busy thread, at a guess */
    struct order order;       /* it has a period if the command is to run under the engine */
};

/* A `period` of 0 is the one that suits the event. `program` is NULL for a running process. Ends
 * the command if the event cannot be sampled. */
void sampled_event_choose(struct sampled_event *event, const char *name, int period,
                          const char *program);

#endif
