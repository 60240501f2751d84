/* What a back end must supply to the library, beyond arch.h.
 *
 * The library's own code runs natively and uncounted. Translated code and ENGINE_ENTRY_POINT call
 * it through the gate, which returns to translated code if the thread is active by then. */
#ifndef ENGINE_GATE_H
#define ENGINE_GATE_H

#include "engine/arch.h"

struct gate_state {
    struct cpu *active; /* set while the application is to run translated */
    uintptr_t inside;   /* while the thread is in the library: an address on the stack above that */
    bool is_probing;    /* a signal that reaches a wrapped handler goes to gate_signal_in_probe */
    bool is_served; /* the way out of the gate is a request to the runtime: see remote/service.h */
};

extern _Thread_local struct gate_state arch_gate __attribute__((tls_model("initial-exec")));

/* After arch_cpu_create. */
void arch_gate_connect(struct cpu *cpu);

/* See remote/service.h. */
long arch_gate_request(void *request);

/* Where the runtime is to send a call of the library. */
uintptr_t arch_gate_address(void);

/* For a context that arch_context_recover refuses. If the thread was behind the gate, notes that in
 * the context. */
bool arch_gate_note_context(ucontext_t *context);

/* Makes a return to the context go back behind the gate if it came from there, and otherwise on to
 * the dispatcher if the thread is still active. */
void arch_gate_resume_context(struct cpu *cpu, ucontext_t *context);

/* ---- For probing memory that may be gone ---- */

/* The library supplies this. */
void gate_signal_in_probe(int signal, siginfo_t *info, ucontext_t *context, uintptr_t handler);

/* Calls `look`. Given what this has put in `way_out`, a handler can have it return false at once.
 */
bool arch_try(bool (*look)(const void *subject), const void *subject, uintptr_t *way_out);
void arch_abandon_try(ucontext_t *context, uintptr_t way_out);

/* The restorer for a handler that is installed without the C library. */
void arch_signal_return(void);

/* The first address between these two at which the processor would only return, or 0. */
uintptr_t arch_find_return(uintptr_t start, uintptr_t end);

#endif
