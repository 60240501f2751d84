/* A process that cannot have a keeper saves its own report, in whichever thread ends a call when a
 * saving is due. The cost is taken off that thread's open calls. */
#ifndef REGIONS_SELF_SAVING_H
#define REGIONS_SELF_SAVING_H

#include "regions/call_log.h"
#include "regions/counters.h"

/* Once the journal has its root. Needs LOCK_REGIONS. */
void self_saving_start(void);

/* In a forked child. */
void self_saving_forget(void);

/* Saves if that is due. `now_ns` is by the thread's clock for regions, and so is the result: when
 * to come again. It keeps errno and the last error. */
int64_t self_saving_look(struct counters *counters, struct call_log *log, int64_t now_ns);

#endif
