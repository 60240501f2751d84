/* Another thread's registers, as perf events and ptrace give them. Each processor has a folder with
 * the functions. */
#ifndef SAMPLING_REGISTERS_H
#define SAMPLING_REGISTERS_H

#include <errno.h>
#include <sys/user.h>

#include "papillon/unwind/processor.h"
#include "util/partial_call.h"

/* For `sample_regs_user`. It has CFI_REGISTERS bits. */
uint64_t registers_perf_mask(void);
void registers_from_perf(const uint64_t *sampled, uint64_t registers[CFI_REGISTERS]);

/* A thread in a ptrace stop. */
struct stopped_thread {
    int pid, tid;
    struct user_regs_struct registers;
};

void registers_from_ptrace(const struct stopped_thread *thread, uint64_t registers[CFI_REGISTERS]);

/* Whether a call has failed for a signal, or gives the kernel's own code for being made again. */
static inline bool system_call_was_interrupted(long result)
{
    enum { FIRST_RESTART_CODE = 512, LAST_RESTART_CODE = 516 };
    return result == -EINTR || (result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE);
}

enum stop_place {
    STOP_IN_PROGRAM,
    STOP_MAYBE_IN_FAULT, /* it may be on its way back from a page fault */
    STOP_IN_CALL,
    STOP_IN_WAIT, /* in a call that was asleep, or about to be */
};

enum stop_place registers_place(const struct stopped_thread *thread);

long registers_result(const struct stopped_thread *thread);

/* Whether the next function ever succeeds. If not, a call that a stop has spoilt cannot be resumed.
 */
extern const bool registers_keep_calls;

/* These are for a thread in a call. The first is false unless the call has ended, and is known. */
bool registers_last_call(const struct stopped_thread *thread, struct partial_call *call);
void registers_set_result(struct stopped_thread *thread, long result);

/* Has it make that call next, by the instruction at `address`; 0 stands for that of the last. */
void registers_set_call(struct stopped_thread *thread, const struct partial_call *call,
                        uint64_t address);

/* The position of an instruction that makes a call, or `size`. */
size_t registers_find_call_instruction(const unsigned char *code, size_t size);

#endif
