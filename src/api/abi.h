/* Serves binaries that were built against other versions of PAPI, whose structs, enumeration
 * modifiers and rates differ. A program says which version it speaks when it calls
 * PAPI_library_init. Until then, that is the one which it was linked against. */
#ifndef API_ABI_H
#define API_ABI_H

#include "events/events.h"

/* Fails for a version that is not served, or that is at odds with the one already agreed. */
int abi_agree(int version);
void abi_forget(void);

/* These speak the program's version. */
int abi_version(void);
int abi_enumerate(int *code, int modifier, int component);
int abi_describe_event(const struct event *event, PAPI_event_info_t *info);
/* Each call brings the result up to date, in place. */
const PAPI_component_info_t *abi_component_info(int component);

/* Some of the calls that need no event set were different then. */
bool abi_is_papi_5(void);

#endif
