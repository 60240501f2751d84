/* The event that `record` samples, and how often. */
#ifndef RECORD_SAMPLED_EVENT_H
#define RECORD_SAMPLED_EVENT_H

#include <papillon.h>
#include <stdbool.h>

struct sampled_event {
    PAPI_event_info_t info;
    papillon_provenance_t provenance;
    bool needs_engine;
    int period;
};

/* A `period` of 0 is the one that suits the event. Ends the command if it cannot be sampled. */
void sampled_event_choose(struct sampled_event *event, const char *name, int period);

#endif
