/* The application's system calls that start or end a thread or a process. They need signals
 * blocked.
 */
#ifndef RUNTIME_TASKS_H
#define RUNTIME_TASKS_H

#include "engine/runtime/system_calls.h"

call_handler tasks_start, tasks_end;

/* Readies a task that has come to the dispatcher for the first time. */
void tasks_begin(struct engine *engine);

/* Takes note of a call, about to be made, that changes who or where the process is. */
void tasks_watch(struct engine *engine, const struct system_call *call);

#endif
