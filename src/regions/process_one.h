/* What a container's process 1 does for the processes that it forks, if it has no keeper to serve
 * them: its end takes away the journals that they have left, so it saves those first. */
#ifndef REGIONS_PROCESS_ONE_H
#define REGIONS_PROCESS_ONE_H

#include "util/run.h"

/* In process 1, as the library is loaded. */
void process_one_prepare(void);

/* In a process that was forked from it, and leaves a journal under the name of its origin. */
void process_one_leave_journal(void);

/* In process 1, as it exits. */
void process_one_save_journals(const struct run_origin *origin);

#endif
