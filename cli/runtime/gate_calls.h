/* What a processor must supply for the runtime to send calls through the gate of the program's
 * libpapi (engine/gate.h). Both are for the dispatcher. */
#ifndef RUNTIME_GATE_CALLS_H
#define RUNTIME_GATE_CALLS_H

#include "engine/arch.h"

/* The thread has called `next_pc`. Has the gate make that call. */
void gate_calls_enter(struct cpu *cpu, uintptr_t gate);

/* Returns from the function that the thread is in, which has nothing on the stack. */
void gate_calls_return(struct cpu *cpu);

#endif
