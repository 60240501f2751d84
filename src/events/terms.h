/* Spells an event as a weighted sum of the kernel's events. */
#ifndef EVENTS_TERMS_H
#define EVENTS_TERMS_H

#include "events/event.h"

/* Returns the number of terms, of which the first `room` are stored, or an error. */
int terms_of_event(const struct event *event, papillon_term_t *terms, int room);

#endif
