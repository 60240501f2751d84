/* Measures the processor time that a thread spends in the engine, if the order asks for that. */
#ifndef RUNTIME_OVERHEAD_H
#define RUNTIME_OVERHEAD_H

#include "runtime/process.h"

void overhead_start(struct engine *engine);
void overhead_stop(struct engine *engine);

/* However little of a run is the program's own, it cannot be shorter than a sleep in it. */
void overhead_note_sleep(const struct system_call *call);

#endif
