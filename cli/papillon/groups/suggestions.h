/* What to tell someone who has asked for an event that is unknown, or cannot be counted. */
#ifndef GROUPS_SUGGESTIONS_H
#define GROUPS_SUGGESTIONS_H

#include "papillon/groups/nearest.h"

/* Offers the presets, and the kernel's, native and user-defined events. */
void suggestions_offer_events(struct nearest *near);

/* For a name that PAPI_event_name_to_code has just refused: ends the command with status 2, the
 * library's reason and the nearest names. */
_Noreturn void suggestions_refuse_event(const char *name);

/* For a known event that cannot be counted: ends the command with status 2, the reason, and any
 * preset that means the same and can be. */
_Noreturn void suggestions_refuse_to_count(const char *name, const char *reason);

#endif
