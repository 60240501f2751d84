/* Serves binaries that were built against PAPI 7.0, whose structs and enumeration modifiers differ.
 * A program says which version it speaks when it calls PAPI_library_init. */
#ifndef API_ABI_H
#define API_ABI_H

#include "events/events.h"

/* Fails for a version that is not served, or not the one already agreed. */
int abi_agree(int version);
void abi_forget(void);

/* These speak the agreed version. */
int abi_modifier(int modifier);
int abi_describe_event(const struct event *event, PAPI_event_info_t *info);
/* Each call brings the result up to date, in place. */
const PAPI_component_info_t *abi_component_info(int component);

#endif
