/* What a processor must supply to a tracer. */
#ifndef ENGINE_REMOTE_ATTACH_PROCESSOR_H
#define ENGINE_REMOTE_ATTACH_PROCESSOR_H

#include <sys/user.h>

#include "engine/arch.h"

extern const struct processor_facts {
    uintptr_t image_region, image_region_size; /* out of the program's way */
    uint32_t audit_architecture;
    unsigned vector_state_note; /* the NT_ number of all else that C code may disturb */
    const uint8_t *call_instruction;
    size_t call_length;
} processor_facts;

/* Why the stopped thread could not be translated, to follow "it". */
const char *processor_obstacle(int tid, const struct user_regs_struct *registers);

/* In the calling task, unknown to whatever stands in for the C library's sigaction. */
void processor_catch_signal(int signal, void (*handler)(int));

uintptr_t processor_pc(const struct user_regs_struct *registers);
void processor_set_pc(struct user_regs_struct *registers, uintptr_t pc);

/* ---- System calls ---- */

/* False unless the thread is on its way out of one. */
bool processor_last_call(const struct user_regs_struct *registers, struct system_call *call);
long processor_result(const struct user_regs_struct *registers);

/* For a stop at one of the ends of a call: whether it is the start. The second takes it back. */
bool processor_is_entering_call(const struct user_regs_struct *registers);
void processor_back_out_of_call(struct user_regs_struct *registers);

/* On the way out of a call: has the kernel make it again, unless a handler runs first. */
void processor_restart_call(struct user_regs_struct *registers);
bool processor_will_restart(const struct user_regs_struct *registers);

/* Has the thread go to `pc`, in a state fit for C, and with the arguments of `call`. */
void processor_divert(struct user_regs_struct *registers, uintptr_t pc,
                      const struct system_call *call);

/* ---- The engine ---- */

/* The address of the thread's struct cpu, if any engine is translating it; else 0. */
uintptr_t processor_engine(int memory, const struct user_regs_struct *registers);

/* Where the thread will go on once it has left the dispatcher. */
uintptr_t processor_resumption(int memory, uintptr_t cpu);

/* ---- Sequels: see sequel.h ---- */

/* It starts with the instruction for the call. */
extern const uint8_t processor_sequel[], processor_sequel_end[];

/* The thread is on its way out of a call, and `code` is where the sequel's is in its process. Gives
 * the address of so many bytes on its stack, or 0. `done` is added to the call's result. */
uintptr_t processor_begin_sequel(int memory, struct user_regs_struct *registers, uintptr_t code,
                                 uint64_t done, size_t room);
void processor_set_sequel_call(struct user_regs_struct *registers, const struct system_call *call);

#endif
