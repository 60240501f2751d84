#include "engine/differential/stepper.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "support/process.h"

enum { TRAP_FLAG = 0x100, MOST_STEPS = 1000000 };

struct tracee {
    pid_t child;
    struct user_regs_struct registers;
    step_observer *observer;
};

void stepper_need_ptrace(void)
{
    int status = -1;
    pid_t child = fork_test();
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
    if (waitpid(child, &status, 0) != child || status != 0)
        skip_because("ptrace is refused here");
}

/* Returns the signal that stopped the child. */
static int resume(struct tracee *tracee, enum __ptrace_request how, long signal)
{
    int status = 0;
    assert_int_equal(ptrace(how, tracee->child, 0, signal), 0);
    assert_true(waitpid(tracee->child, &status, 0) == tracee->child && WIFSTOPPED(status));
    assert_int_equal(ptrace(PTRACE_GETREGS, tracee->child, 0, &tracee->registers), 0);
    return WSTOPSIG(status);
}

/* Two instructions would show the program that it is being stepped. */
static void hide_trap_flag(struct tracee *tracee, unsigned traits)
{
    if (traits & PUSHES_FLAGS) {
        long flags = ptrace(PTRACE_PEEKDATA, tracee->child, tracee->registers.rsp, 0);
        ptrace(PTRACE_POKEDATA, tracee->child, tracee->registers.rsp, flags & ~TRAP_FLAG);
    }
    if (traits & CALLS_KERNEL) {
        tracee->registers.r11 &= ~(unsigned long long)TRAP_FLAG;
        ptrace(PTRACE_SETREGS, tracee->child, 0, &tracee->registers);
    }
}

static void add_instruction(long long *counts, unsigned traits, bool fell_through)
{
    counts[INSTRUCTIONS]++;
    counts[LOADING] += !!(traits & LOADS);
    counts[STORING] += !!(traits & STORES);
    counts[UNCONDITIONAL] += !!(traits & IS_UNCONDITIONAL);
    counts[fell_through ? NOT_TAKEN : TAKEN] += !!(traits & IS_CONDITIONAL);
}

/* An instruction counts when it completes: not if it faults, and once however often it repeats. */
static void step(const struct program *program, struct tracee *tracee, long long *counts)
{
    static const struct listed_instruction return_from_handler; /* libc's two instructions */
    struct user_regs_struct before = tracee->registers;
    uintptr_t pc = before.rip;
    const struct listed_instruction *listed = program_instruction_at(program, pc);
    if (!listed)
        listed = &return_from_handler;
    int signal = resume(tracee, PTRACE_SINGLESTEP, 0);
    if (signal == SIGTRAP && tracee->observer)
        tracee->observer(&before);
    bool is_branch = listed->traits & (IS_CONDITIONAL | IS_UNCONDITIONAL);
    if (signal == SIGTRAP && (tracee->registers.rip != pc || is_branch)) {
        add_instruction(counts, listed->traits, tracee->registers.rip == pc + listed->length);
        hide_trap_flag(tracee, listed->traits);
    }
    if (signal != SIGTRAP || (listed->traits & TRAPS))
        assert_int_equal(resume(tracee, PTRACE_SINGLESTEP, signal), SIGTRAP);
}

static void be_stepped(const struct program *program, struct snapshot *end)
{
    program_install(program, IN_A_FILE);
    assert_int_equal(ptrace(PTRACE_TRACEME, 0, 0, 0), 0);
    __asm__ volatile("int3");
    ((void (*)(void))(program->placement->code + PROGRAM_ENTRY))();
    snapshot_take(end, program->placement);
    _exit(0);
}

void stepper_run(const struct program *program, struct snapshot *end, long long counts[COUNTS],
                 step_observer *observer)
{
    struct tracee tracee = {.child = fork_test(), .observer = observer};
    if (tracee.child == 0)
        be_stepped(program, end);
    assert_int_equal(waitpid(tracee.child, NULL, 0), tracee.child);
    ptrace(PTRACE_SETOPTIONS, tracee.child, 0, PTRACE_O_EXITKILL);
    while (tracee.registers.rip != program->placement->code + PROGRAM_ENTRY)
        resume(&tracee, PTRACE_SINGLESTEP, 0);

    uintptr_t caller = (uintptr_t)ptrace(PTRACE_PEEKDATA, tracee.child, tracee.registers.rsp, 0);
    memset(counts, 0, COUNTS * sizeof *counts);
    for (int steps = 0; tracee.registers.rip != caller; steps++) {
        assert_true(steps < MOST_STEPS);
        step(program, &tracee, counts);
    }
    tracee.registers.eflags &= ~(unsigned long long)TRAP_FLAG;
    ptrace(PTRACE_SETREGS, tracee.child, 0, &tracee.registers);
    assert_int_equal(ptrace(PTRACE_DETACH, tracee.child, 0, 0), 0);
    assert_child_succeeds(tracee.child);
}
