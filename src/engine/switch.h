/* The routines and labels of switch.S and signal_entry.S. None of them is called from C. */
#ifndef ENGINE_SWITCH_H
#define ENGINE_SWITCH_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

extern const char engine_lookup_miss[];
extern const char engine_leave[], engine_leave_counting[], engine_leave_logging[];
extern const char engine_leave_kept[], engine_leave_saved[], engine_leave_blocked[];
extern const char engine_enter_unblocked[], engine_enter_end[];
extern const char engine_clone[], engine_clone_heir[], engine_go_native[], engine_sigreturn[];
extern const char engine_gate[], engine_gate_tail[], engine_gate_jump[], engine_gate_end[];
extern const char engine_trampolines[], engine_signal_entry[], engine_signal_numbered[],
    engine_signal_blocked[];

#pragma GCC visibility pop

/* From api/one_text.ld: the library's code lies between these two. A test of one layer has neither.
 */
extern const char library_text_start[] __attribute__((weak)),
    library_text_end[] __attribute__((weak));

struct native_start {
    uint64_t pc;
    uint64_t signal_mask;
    struct engine *engine; /* for engine_clone_heir to run under, or engine_go_native to unmap */
    uint64_t unmap_size;
};

static inline int address_between(uintptr_t address, const char *start, const char *end)
{
    return address >= (uintptr_t)start && address < (uintptr_t)end;
}

static inline int address_in_library(uintptr_t address)
{
    return address_between(address, library_text_start, library_text_end);
}

#endif
