/* The presets: the events that have the same name and code on every machine. */
#ifndef EVENTS_PRESETS_H
#define EVENTS_PRESETS_H

#include "events/event.h"

/* NULL if there is none; no error is recorded. */
const struct event *presets_by_code(int code);
const struct event *presets_by_name(struct text name);

/* How a preset follows from two others; NULL if it does not. */
const struct derived *presets_rule(int code);

#endif
