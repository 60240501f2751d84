/* Holds all the threads of a process still with ptrace, runs code on them, and lets them go as they
 * were. A thread that the caller traces already must be stopped, and is left in an equal stop.
 * SIGCHLD must be blocked. */
#ifndef ENGINE_REMOTE_ATTACH_HOLD_H
#define ENGINE_REMOTE_ATTACH_HOLD_H

#include "engine/remote/attach/held.h"
#include "engine/remote/attach/processor.h"
#include "engine/remote/attach/refusal.h"

struct hold {
    int pid;
    bool is_helper; /* whose end lets every thread go */
    struct refusal *refusal;
    /* Whether the thread may be held where it is. If not, it runs on to its next system call. */
    bool (*may_stay)(const struct held *thread, void *context);
    void *context;

    struct held *threads; /* by their ids */
    size_t count;
    int memory; /* see inspect_open_memory */
    uintptr_t call_instruction;
    bool may_fault;
};

/* The fields up to `context` must be set. hold_release must follow, even after a failure. */
bool hold_take(struct hold *hold);
void hold_release(struct hold *hold);

/* Has the thread run from `start` to `end`, an illegal instruction that follows a system call. */
bool hold_run(struct hold *hold, struct held *thread, uintptr_t start, uintptr_t end);

/* Has the first thread make the call. A failure is a negative errno. */
long hold_call(struct hold *hold, struct system_call call);

#endif
