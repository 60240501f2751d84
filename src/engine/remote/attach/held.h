/* One traced thread, and its stops. SIGCHLD must be blocked. */
#ifndef ENGINE_REMOTE_ATTACH_HELD_H
#define ENGINE_REMOTE_ATTACH_HELD_H

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "engine/remote/attach/sleep.h"

enum { SHORTEST_PAUSE_NS = 20000, LONGEST_PAUSE_NS = 2000000 };

enum stop { STOP_NONE, STOP_GONE, STOP_EVENT, STOP_CALL, STOP_SIGNAL };

struct held {
    int pid, tid;
    struct user_regs_struct registers; /* with which it will go on */
    uint64_t signal_mask;
    bool is_interrupted; /* it was running, and not stopped by anyone else */
    struct sleep sleep;
    uintptr_t rseq_area;
    uint32_t rseq_signature;

    /* The rest are for this module and hold.c. */
    enum stop stop;
    siginfo_t info;
    bool is_settled, has_stopped, has_run;
    bool is_callers, is_unreported, owes_stop;
    siginfo_t callers_info;
};

bool held_get_registers(int tid, struct user_regs_struct *registers);
bool held_set_registers(int tid, const struct user_regs_struct *registers);
void held_set_mask(int tid, uint64_t mask);

/* The PTRACE_EVENT_ of a stop, or 0. */
int held_event_of(const siginfo_t *info);

/* Both set `stop` and `info`. Only the second waits. The first looks harder for the thread's end if
 * it `is_late`. */
enum stop held_look(struct held *thread, bool is_late);
enum stop held_await(struct held *thread);

/* Until some thread may have stopped. */
long held_pause(long pause_ns);

/* With the signal that it has stopped for, if that is new. */
void held_resume(struct held *thread, enum __ptrace_request request);

#endif
