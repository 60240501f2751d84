/* What switch.S and signal_entry.S share with C: offsets, which cpu.c asserts, and labels. */
#ifndef ENGINE_X86_64_SWITCH_H
#define ENGINE_X86_64_SWITCH_H

/* In struct x86_cpu, which %gs points at while a thread is translated. */
#define NEXT_PC_AT        0
#define SIGNAL_MASK_AT    8
#define LOG_NEXT_AT       16
#define EXIT_AT           24
#define ENGINE_AT         32
#define DISPATCH_AT       40
#define SIGNAL_ARRIVED_AT 48
#define SELF_AT           56
#define REGISTERS_AT      64
#define FLAGS_AT          192
#define RESUME_AT         200
#define RESUME_R10_AT     208
#define STACK_TOP_AT      216
#define LEAVE_AT          224
#define VECTOR_STATE_AT   256
#define LOOKUP_AT         4096

/* In struct gate_state. */
#define ACTIVE_AT 0
#define INSIDE_AT 8

/* switch_go_native finds a struct native_start this far below the stack pointer: past the red zone.
 */
#define NATIVE_START_DEPTH  160
#define START_MASK_AT       8
#define START_CPU_AT        16
#define START_UNMAP_SIZE_AT 24

/* The values of arch.h's EXIT_COMPUTED, ARRIVAL_RUN_NATIVE and ARRIVAL_RUN_TRANSLATED. */
#define COMPUTED       0
#define RUN_NATIVE     1
#define RUN_TRANSLATED 2

#define TRAMPOLINE_COUNT 512
#define TRAMPOLINE_SIZE  16

/* The kernel puts the siginfo this far after the ucontext. */
#define SIGNAL_INFO_OFFSET 304

#ifndef __ASSEMBLER__
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* None of these is called from C. */
extern const char switch_lookup_miss[];
extern const char switch_leave[], switch_leave_counting[], switch_leave_logging[];
extern const char switch_leave_kept[], switch_leave_saved[], switch_leave_blocked[];
extern const char switch_enter_unblocked[], switch_enter_end[];
extern const char switch_clone[], switch_clone_translated[], switch_go_native[], switch_sigreturn[];
extern const char switch_gate[], switch_gate_tail[], switch_gate_jump[], switch_gate_end[];
extern const char signal_trampolines[], signal_entry[], signal_entry_numbered[],
    signal_entry_blocked[];

/* What each trampoline stands for. Entries are only ever added. */
extern uintptr_t signal_entry_handlers[TRAMPOLINE_COUNT];

#pragma GCC visibility pop

struct native_start {
    uint64_t pc;
    uint64_t signal_mask;
    struct cpu *cpu; /* for switch_clone_translated to run under, or switch_go_native to unmap */
    uint64_t unmap_size;
};
#endif

#endif
