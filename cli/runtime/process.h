/* What the runtime keeps for the process, and for each of its threads. */
#ifndef RUNTIME_PROCESS_H
#define RUNTIME_PROCESS_H

#include <sys/user.h>

#include "engine/remote/exec.h"
#include "engine/runtime/instance.h"
#include "engine/stopwatch.h"
#include "util/text.h"

extern struct process {
    struct shared shared; /* its header is NULL if nobody was reading when the program began */
    struct order order;
    struct process_traits traits;
    bool has_own_exe_link; /* the kernel's /proc/PID/exe names the program, and not the runtime */
    bool is_released;      /* it counts no more, though others may */
    char runtime_path[PATH_MAX];
} process;

/* Those of the child of a vfork, which is a process of its own in its parent's memory. */
struct borrowed_limits {
    struct borrowed_limits *next;
    int pid; /* 0 while they are its parent's */
    struct memory_limit limits[MEMORY_LIMITS];
};

/* What a new task does not take from its parent. */
struct task {
    bool is_borrower;  /* it is the child of a vfork, and runs on its parent's engine */
    bool is_at_work;   /* in the dispatcher, with the engine's lock */
    bool has_debugger; /* it has asked to be traced */
    struct borrowed_limits borrowed_limits;
    bool is_strict; /* in seccomp's first mode */
    struct user_dispatch {
        uint64_t mode, start, length; /* as given to prctl */
        const volatile char *selector;
    } user_dispatch;

    /* For tracing.h. */
    unsigned rounds_kept;
    const struct cpu *inner_cpu; /* as last seen */
    uintptr_t
        restart_pc; /* of a call that a tracer has interrupted, until it has been made again */
    struct user_regs_struct interrupted;

    /* During an exec. */
    struct exec_plan *exec_plan;
    struct process_traits exec_traits;
    const struct shared *exec_shared;
    const char *exec_file; /* that stands for /proc/PID/exe */

    /* An exec that is left to the kernel. */
    const char *exec_obstacle; /* of one that is about to be tried again */
    bool is_in_native_exec;
    struct gap *exec_gap;
};

/* A signal that has been sent back to the kernel. See arrival.h. */
struct postponed {
    bool is_queued;
    bool is_bare; /* the queue was full, so `sent` has no place in it */
    siginfo_t sent, due;
};

enum { FIRST_REAL_TIME_SIGNAL = 32, REAL_TIME_SIGNALS = 33 };

/* See sampling.h. */
struct sampling {
    int pid, tid;
    unsigned page;       /* of the sample buffer, that it last wrote to */
    uintptr_t stack_end; /* of the stack that it started on */
    int64_t due_ns;      /* by its own clock, of its next sample of time */
    int64_t look_ns;     /* by the wall clock, before which that cannot come */
    struct engine_sampler *samplers[1], sampler;
};

/* An engine's `host`. */
struct thread {
    struct engine *engine;
    struct thread *next, *previous;
    _Atomic bool is_gone; /* its task no longer uses the engine's stack */
    enum { THREAD_NEW, THREAD_NEW_PROCESS, THREAD_NEW_BORROWER, THREAD_RUNNING } stage;
    int pid;
    struct engine_session session;
    unsigned losses_noted;

    struct tenant *tenant;      /* see tenant.h; or NULL */
    struct shared child_shared; /* where the process that it is starting is to count */

    bool is_recovered; /* by a tracer, which has its registers */
    bool was_outside;  /* meanwhile, for tenant_resume */
    set_mask sets;     /* of the slot that it is about to take */
    int slot;
    struct exec_memory exec_memory;
    struct thread_record *record;
    struct task task;

    uintptr_t entry_point; /* the program's, until the thread has come to it */
    uint64_t at_start[ENGINE_COUNTERS];

    struct overhead_clock {
        int64_t since_ns; /* 0 unless the engine is at work */
        struct stopwatch watch;
        uint32_t entries; /* into translated code, at `since_ns` */
    } clock;

    /* See stale_code.h. */
    volatile uint8_t is_in_code; /* and neither in the dispatcher nor in a system call */
    enum { CODE_IS_FRESH, CODE_IS_AWAITED, CODE_IS_GIVEN_UP } staleness;
    int64_t awaited_since_ns; /* by its own clock */

    bool has_postponed;          /* in this run of the dispatcher */
    stack_t alternate_stack;     /* while a handler may be running on it */
    unsigned postponed_in_queue; /* real-time signals */
    struct postponed postponed[REAL_TIME_SIGNALS];

    struct sampling sampling;
};

static inline struct thread *thread_of(const struct engine *engine)
{
    return engine->host;
}

/* Whether somebody may still read the counts. */
bool process_is_counted(void);

/* Notes that work goes uncounted. `reason` follows the thread's name. */
void process_note_gap(const char *reason);

/* The same for a reason of the engine's. */
void process_note_obstacle(const char *obstacle);

/* For a program that cannot be started at all. */
_Noreturn void process_fail(const char *reason);

#endif
