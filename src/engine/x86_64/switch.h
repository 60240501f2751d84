/* What the assembly files share with C: offsets, which cpu.c asserts, and labels. */
#ifndef ENGINE_X86_64_SWITCH_H
#define ENGINE_X86_64_SWITCH_H

/* In struct x86_cpu, which %gs points at while a thread is translated. */
#define NEXT_PC_AT        0
#define SIGNAL_MASK_AT    8
#define EXIT_AT           24
#define MUST_BLOCK_AT     28
#define IS_BLOCKED_AT     29
#define IS_DISPATCHING_AT 30
#define ENGINE_AT         32
#define DISPATCH_AT       40
#define SIGNAL_ARRIVED_AT 48
#define SELF_AT           64
#define REGISTERS_AT      72
#define FLAGS_AT          200
#define RESUME_AT         208
#define RESUME_R10_AT     216
#define STACK_TOP_AT      224
#define LEAVE_AT          232
#define HOME_AT           264
#define ENTRIES_AT        272
#define ENTRY_MASK_AT     280
#define LOOKUP_MASK_AT    284
#define MISSES_LEFT_AT    288
#define SEARCH_FLAGS_AT   296
#define IS_STOPPED_AT     300
#define SAVES_XMM_AT      301
#define VECTOR_STATE_AT   384
#define KEYS_AT           4096
#define TARGETS_AT        (KEYS_AT + 8 * LOOKUP_SLOTS + 2048)

#define VECTOR_STATE_BYTES (KEYS_AT - VECTOR_STATE_AT)

/* The cache of indirect branches' targets has a slot for each value of the low 8 or 16 bits of a
 * pc. A key is the entry's use minus its pc. With NO_USE it can match only in another slot. */
#define LOOKUP_SLOTS 65536
#define NO_USE       0x80

/* The values of arch.h's ENTRY_OF_INDIRECT and ENTRY_OF_RETURN, and a flag for a search. */
#define OF_INDIRECT 4
#define OF_RETURN   8
#define UNCACHED    0x100

/* A host may use this much above `stack_top` for the arrival of a signal. */
#define SIGNAL_STACK_BYTES 8192

/* In struct gate_state. */
#define ACTIVE_AT     0
#define INSIDE_AT     8
#define IS_PROBING_AT 16
#define IS_SERVED_AT  17

/* switch_go_native finds a struct native_start this far below the stack pointer: past the red zone.
 */
#define NATIVE_START_DEPTH  176
#define START_MASK_AT       8
#define START_CPU_AT        16
#define START_UNMAP_SIZE_AT 24
#define START_GS_BASE_AT    32

/* The values of arch.h's EXIT_COMPUTED, ARRIVAL_RUN_NATIVE and ARRIVAL_RUN_TRANSLATED. */
#define COMPUTED       0
#define RUN_NATIVE     1
#define RUN_TRANSLATED 2

#define TRAMPOLINE_COUNT 512
#define TRAMPOLINE_SIZE  16

/* Words of a context that the kernel leaves alone, and that tell whether it is behind the gate. */
#define MARK_WORD   0
#define INSIDE_WORD 1

/* The kernel puts the siginfo this far after the ucontext. */
#define SIGNAL_INFO_OFFSET 304

#ifndef __ASSEMBLER__
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* None of these is called from C. */
extern const char switch_jump_missed[], switch_return_missed[], switch_search_saved[];
extern const char switch_search_flags_saved[], switch_search_returning[], switch_not_found[];
extern const char switch_leave_by_check[], switch_leave_by_exit[], switch_leave_numbered[];
extern const char switch_leave[], switch_leave_counting[], switch_leave_accumulating[];
extern const char switch_leave_kept[], switch_leave_saved[], switch_leave_dispatching[];
extern const char switch_enter_unblocked[], switch_enter_end[];
extern const char switch_clone[], switch_go_native[], switch_sigreturn[];
/* Only the library has a gate. */
extern const char switch_gate[], switch_gate_tail[], switch_try_abandoned[];
extern const char switch_gate_jump[] __attribute__((weak)), switch_gate_end[] __attribute__((weak));
/* Each host has its own of these. */
extern const char signal_trampolines[], signal_entry[], signal_entry_numbered[],
    signal_entry_blocked[];

struct cpu;
struct system_call;

/* Makes the call. The child enters the dispatcher with the registers that `child` holds. */
long switch_clone_into(const struct system_call *call, struct cpu *child);

/* What each trampoline stands for. Entries are only ever added. */
extern uintptr_t signal_entry_handlers[TRAMPOLINE_COUNT];

#pragma GCC visibility pop

struct native_start {
    uint64_t pc;
    uint64_t signal_mask;
    struct cpu *cpu; /* to unmap */
    uint64_t unmap_size;
    uint64_t gs_base;
};
#endif

#endif
