#include "engine/remote/attach/hold.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/own_calls.h"
#include "engine/remote/attach/inspect.h"
#include "engine/system.h"
#include "engine/translate/rseq.h"
#include "util/array.h"
#include "util/clock.h"

enum { PATIENCE_SECONDS = 10, SEIZURE_TICK_US = 5000, LARGEST_VECTOR_STATE = 16 << 10 };

static uint64_t signal_bit(int signal)
{
    return (uint64_t)1 << (signal - 1);
}

/* ---- Taking hold ---- */

static bool refuse_callers(struct hold *hold, const struct held *thread, const char *how)
{
    return refusal_set(hold->refusal, REFUSAL_UNFIT,
                       "the caller traces thread %d, which %s; attach while it is stopped by a "
                       "signal",
                       thread->tid, how);
}

static bool take_callers(struct hold *hold, struct held *thread)
{
    siginfo_t status = {0};
    thread->is_callers = true;
    if (held_look(thread, true) == STOP_NONE)
        return refuse_callers(hold, thread, "is running");
    thread->callers_info = thread->info;
    waitid(P_PID, (id_t)thread->tid, &status, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
    thread->is_unreported = status.si_pid;
    int event = held_event_of(&thread->info);
    held_get_registers(thread->tid, &thread->registers);
    bool is_after_call =
        event == PTRACE_EVENT_EXEC ||
        (thread->stop == STOP_CALL && !processor_is_entering_call(&thread->registers));
    bool is_in_call = thread->stop == STOP_CALL || (event && event != PTRACE_EVENT_STOP);
    return !is_in_call || (is_after_call && !thread->is_unreported) ||
           refuse_callers(hold, thread, "is stopped in a system call");
}

/* A helper has no children but the threads that it traces. */
static void see_ends(int signal)
{
    (void)signal;
    siginfo_t info;
    do
        info.si_pid = 0;
    while (system_call(SYS_waitid, P_ALL, 0, (uintptr_t)&info, WEXITED | WNOHANG | __WALL) == 0 &&
           info.si_pid);
}

/* An exec waits for the tracer to see the end of the threads that it has killed, and a seizure
 * waits for the exec. The kernel takes the seizure up again after each alarm. */
static bool try_to_seize(const struct hold *hold, int tid)
{
    if (hold->is_helper) {
        processor_catch_signal(SIGALRM, see_ends);
        system_set_signal_mask(~signal_bit(SIGALRM));
        ualarm(SEIZURE_TICK_US, SEIZURE_TICK_US);
    }
    bool is_seized = ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0;
    if (hold->is_helper)
        ualarm(0, 0);
    return is_seized;
}

static bool seize(struct hold *hold, struct held *thread)
{
    struct inspect_status status;
    thread->sleep = sleep_observe(thread->tid);
    if (try_to_seize(hold, thread->tid)) {
        ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
        return true;
    }
    bool is_there = inspect_status(thread->tid, &status) && !status.has_ended;
    if (is_there && status.tracer == gettid())
        return take_callers(hold, thread);
    thread->stop = STOP_GONE;
    return !is_there || refusal_explain(hold->refusal, thread->tid);
}

static void note_thread(int tid, void *context)
{
    struct hold *hold = context;
    size_t place = 0;
    for (size_t high = hold->count; place < high;) {
        size_t middle = (place + high) / 2;
        *(hold->threads[middle].tid < tid ? &place : &high) =
            middle + (hold->threads[middle].tid < tid);
    }
    if (hold->refusal->kind || (place < hold->count && hold->threads[place].tid == tid))
        return;
    struct held *threads = array_grow(hold->threads, hold->count, sizeof *threads);
    if (!threads) {
        refusal_set(hold->refusal, REFUSAL_UNFIT, "there is no memory for the list of threads");
        return;
    }
    hold->threads = threads;
    memmove(threads + place + 1, threads + place, (hold->count++ - place) * sizeof *threads);
    threads[place] = (struct held){.pid = hold->pid, .tid = tid};
    seize(hold, &threads[place]);
}

/* A few calls fail with EINTR where others are made again. A failed close has closed all the same.
 */
static void take_stop(struct held *thread)
{
    struct system_call call;
    held_get_registers(thread->tid, &thread->registers);
    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof thread->signal_mask, &thread->signal_mask);
    if (!thread->has_stopped) {
        thread->is_interrupted = !thread->is_callers &&
                                 (thread->stop == STOP_SIGNAL || thread->info.si_signo == SIGTRAP);
        sleep_confirm(&thread->sleep, thread->tid);
    }
    thread->has_stopped = true;
    if (thread->is_interrupted && processor_last_call(&thread->registers, &call) &&
        processor_result(&thread->registers) == -EINTR && call.number != SYS_close) {
        processor_restart_call(&thread->registers);
        held_set_registers(thread->tid, &thread->registers);
    }
}

/* Gives whether anything has happened. */
static bool settle(struct hold *hold, struct held *thread, bool is_late)
{
    bool is_first = thread->is_callers && !thread->has_run;
    if (!is_first && !held_look(thread, is_late)) {
        if (is_late)
            ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
        return false;
    }
    if (thread->stop == STOP_GONE)
        return true;
    take_stop(thread);
    bool is_busy =
        is_first ? held_event_of(&thread->info) == PTRACE_EVENT_EXEC : thread->stop == STOP_SIGNAL;
    bool may_stay = hold->refusal->kind || hold->may_stay(thread, hold->context);
    thread->is_settled = may_stay && !is_busy;
    if (thread->stop == STOP_SIGNAL && !thread->is_callers)
        ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    if (!thread->is_settled)
        held_resume(thread, PTRACE_SYSCALL);
    else if (!hold->refusal->kind && thread->stop == STOP_CALL &&
             processor_is_entering_call(&thread->registers))
        processor_back_out_of_call(&thread->registers);
    return true;
}

/* A thread that runs a program kills the others, waits until their tracer has seen that, and then
 * takes the first one's number. */
static void doubt(const struct hold *hold, struct held *thread)
{
    struct inspect_status status;
    if (thread->is_callers)
        return;
    thread->is_settled = false;
    if (thread->stop == STOP_GONE && thread->tid == thread->pid &&
        inspect_status(thread->tid, &status) && !status.has_ended &&
        (try_to_seize(hold, thread->tid) ||
         (inspect_status(thread->tid, &status) && status.tracer == gettid()))) {
        ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
        thread->stop = STOP_NONE;
    }
}

/* Only a helper may give up, since a thread that has not stopped cannot be let go. */
static void settle_all(struct hold *hold)
{
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + (int64_t)PATIENCE_SECONDS * NS_PER_SECOND;
    long pause = SHORTEST_PAUSE_NS;
    for (bool is_first = true;; is_first = false) {
        const struct held *waited = NULL;
        bool has_moved = false;
        for (struct held *thread = hold->threads; thread < hold->threads + hold->count; thread++) {
            bool was_settled = thread->is_settled;
            if (is_first || pause == LONGEST_PAUSE_NS)
                doubt(hold, thread);
            if (!thread->is_settled && thread->stop != STOP_GONE)
                has_moved |= settle(hold, thread, pause == LONGEST_PAUSE_NS) && !was_settled;
            if (!thread->is_settled && thread->stop != STOP_GONE)
                waited = thread;
        }
        if (waited && clock_ns(CLOCK_MONOTONIC) > deadline) {
            refusal_set(hold->refusal, REFUSAL_UNFIT,
                        "thread %d has not stopped in %d s, as one that waits for a disk or in a "
                        "vfork cannot; try again later",
                        waited->tid, PATIENCE_SECONDS);
            if (hold->is_helper)
                return;
        }
        if (!waited)
            return;
        pause = has_moved ? SHORTEST_PAUSE_NS : held_pause(pause);
    }
}

/* The kernel would abort a restartable sequence as the thread goes on, but not once it has run
 * elsewhere. */
static void abort_sequence(const struct hold *hold, struct held *thread)
{
    enum { GET_RSEQ_CONFIGURATION = 0x420f };
    struct {
        uint64_t area;
        uint32_t size, signature, flags, padding;
    } rseq = {0};
    struct rseq_area area;
    struct rseq_descriptor section;
    syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, thread->tid, sizeof rseq, &rseq);
    thread->rseq_area = rseq.area;
    thread->rseq_signature = rseq.signature;
    if (rseq.area && inspect_peek(hold->memory, rseq.area, &area, sizeof area) && area.descriptor &&
        inspect_peek(hold->memory, area.descriptor, &section, sizeof section) &&
        processor_pc(&thread->registers) - section.start < section.length)
        processor_set_pc(&thread->registers, section.abort);
}

bool hold_take(struct hold *hold)
{
    hold->memory = -1;
    for (size_t before = SIZE_MAX; before != hold->count;) {
        before = hold->count;
        inspect_each_thread(hold->pid, note_thread, hold);
        settle_all(hold);
    }
    size_t kept = 0;
    for (size_t i = 0; i < hold->count; i++)
        if (hold->threads[i].stop != STOP_GONE)
            hold->threads[kept++] = hold->threads[i];
    hold->count = kept;
    if (hold->refusal->kind)
        return false;
    if (!kept || (hold->memory = inspect_open_memory(hold->threads->tid)) < 0)
        return refusal_explain(hold->refusal, hold->pid);
    struct inspect_status status;
    hold->may_fault =
        inspect_status(hold->threads->tid, &status) && !(status.ignored & signal_bit(SIGILL));
    for (struct held *thread = hold->threads; thread < hold->threads + kept; thread++) {
        const char *obstacle = processor_obstacle(thread->tid, &thread->registers);
        if (obstacle)
            return refusal_set(hold->refusal, REFUSAL_UNFIT, "process %d %s", hold->pid, obstacle);
        abort_sequence(hold, thread);
    }
    return true;
}

/* ---- Running code ---- */

/* The thread stops at each system call, unless it `may_fault` at `end`, which is much quicker. The
 * kernel would reset the program's action for a fault whose signal is blocked or ignored. So SIGILL
 * is left open, until one of the program's own comes, which then goes back to the queue. */
static bool run(struct hold *hold, struct held *thread, struct user_regs_struct *registers,
                uintptr_t end, bool may_fault)
{
    held_set_mask(thread->tid, may_fault ? ~signal_bit(SIGILL) : UINT64_MAX);
    bool is_set = held_set_registers(thread->tid, registers);
    while (is_set) {
        held_resume(thread, may_fault ? PTRACE_CONT : PTRACE_SYSCALL);
        if (held_await(thread) == STOP_GONE || !held_get_registers(thread->tid, registers))
            break;
        bool is_at_end = processor_pc(registers) == end;
        if (thread->stop == STOP_CALL && is_at_end && !processor_is_entering_call(registers))
            return true;
        if (thread->stop != STOP_SIGNAL || thread->info.si_signo == SIGSTOP)
            continue;
        if (thread->info.si_code > 0) {
            thread->stop = STOP_EVENT; /* so that the signal is not passed on */
            return is_at_end || refusal_set(hold->refusal, REFUSAL_UNFIT,
                                            "the runtime got signal %d in process %d",
                                            thread->info.si_signo, hold->pid);
        }
        may_fault = false;
        held_set_mask(thread->tid, UINT64_MAX);
        if (is_at_end) { /* so it must make its last call again */
            processor_divert(registers, end - processor_facts.call_length,
                             &(struct system_call){SYS_gettid, {0, 0, 0, 0, OWN_CALL_MARK}});
            held_set_registers(thread->tid, registers);
        }
    }
    return refusal_set(hold->refusal, REFUSAL_GONE, "process %d has ended", hold->pid);
}

bool hold_run(struct hold *hold, struct held *thread, uintptr_t start, uintptr_t end)
{
    alignas(64) uint8_t vector_state[LARGEST_VECTOR_STATE];
    struct iovec saved = {vector_state, sizeof vector_state};
    struct user_regs_struct registers = thread->registers;
    processor_divert(&registers, start, &(struct system_call){0});
    if (ptrace(PTRACE_GETREGSET, thread->tid, (long)processor_facts.vector_state_note, &saved) != 0)
        return refusal_set(hold->refusal, errno == ESRCH ? REFUSAL_GONE : REFUSAL_UNFIT,
                           "the registers of thread %d cannot be read: %s", thread->tid,
                           strerror(errno));
    bool is_done = run(hold, thread, &registers, end, hold->may_fault);
    ptrace(PTRACE_SETREGSET, thread->tid, (long)processor_facts.vector_state_note, &saved);
    return is_done;
}

/* Only the instruction itself is run, so its bytes may be part of anything. */
static bool find_call_instruction(const struct maps_entry *entry, const char *line, void *context)
{
    (void)line;
    struct hold *hold = context;
    uint8_t page[4096];
    for (uintptr_t at = entry->start; entry->is_executable && entry->inode && at < entry->end &&
                                      inspect_peek(hold->memory, at, page, sizeof page);
         at += sizeof page) {
        const uint8_t *found = memmem(page, sizeof page, processor_facts.call_instruction,
                                      processor_facts.call_length);
        if (found) {
            hold->call_instruction = at + (uintptr_t)(found - page);
            return false;
        }
    }
    return true;
}

long hold_call(struct hold *hold, struct system_call call)
{
    struct held *thread = hold->threads;
    uintptr_t vdso = inspect_auxiliary_value(thread->tid, AT_SYSINFO_EHDR);
    if (!hold->call_instruction && vdso)
        find_call_instruction(
            &(struct maps_entry){vdso, vdso + 1, .is_executable = true, .inode = 1}, NULL, hold);
    if (!hold->call_instruction)
        inspect_each_mapping(thread->tid, find_call_instruction, hold);
    if (!hold->call_instruction)
        return -ENOEXEC;
    struct user_regs_struct registers = thread->registers;
    processor_divert(&registers, hold->call_instruction, &call);
    return run(hold, thread, &registers, hold->call_instruction + processor_facts.call_length,
               false)
               ? processor_result(&registers)
               : -ESRCH;
}

/* ---- Letting go ---- */

/* The kernel restarts a call only for a thread that goes on from a stop like this one. */
static void interrupt_again(struct held *thread)
{
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    held_resume(thread, PTRACE_CONT);
}

static void signal_again(const struct hold *hold, struct held *thread)
{
    int signal = thread->callers_info.si_signo;
    held_set_mask(thread->tid, ~signal_bit(signal));
    syscall(SYS_tgkill, hold->pid, thread->tid, signal);
    do
        held_resume(thread, PTRACE_CONT);
    while (held_await(thread) != STOP_GONE &&
           (thread->stop != STOP_SIGNAL || thread->info.si_signo != signal));
    held_set_mask(thread->tid, thread->signal_mask);
}

static void give_back(const struct hold *hold, struct held *thread)
{
    siginfo_t status;
    if (held_event_of(&thread->callers_info) == PTRACE_EVENT_STOP)
        interrupt_again(thread);
    else
        signal_again(hold, thread);
    held_await(thread);
    ptrace(PTRACE_SETSIGINFO, thread->tid, 0, &thread->callers_info);
    if (!thread->is_unreported && thread->stop != STOP_GONE)
        waitid(P_PID, (id_t)thread->tid, &status, WSTOPPED | WNOHANG | __WALL);
    if (thread->owes_stop)
        syscall(SYS_tgkill, hold->pid, thread->tid, SIGSTOP);
}

void hold_release(struct hold *hold)
{
    struct held *const past = hold->threads + hold->count;
    for (struct held *thread = hold->threads; thread < past; thread++) {
        if (!thread->is_settled)
            continue;
        if (thread->has_run || !hold->refusal->kind)
            held_set_registers(thread->tid, &thread->registers);
        if (thread->has_run)
            held_set_mask(thread->tid, thread->signal_mask);
        if (thread->has_run && thread->is_callers)
            give_back(hold, thread);
        else if (thread->has_run)
            interrupt_again(thread);
    }
    for (struct held *thread = hold->threads; thread < past; thread++)
        if (thread->is_settled && !thread->is_callers && thread->has_run)
            held_await(thread);
    /* The first thread's end can be learnt only after the others'. */
    for (int pass = 0; pass < 2; pass++)
        for (struct held *thread = hold->threads; thread < past; thread++)
            if (thread->is_settled && !thread->is_callers && (thread->tid == hold->pid) == pass &&
                ptrace(PTRACE_DETACH, thread->tid, 0, 0) != 0)
                held_await(thread);
    if (hold->memory >= 0)
        close(hold->memory);
    free(hold->threads);
    hold->threads = NULL;
    hold->count = hold->call_instruction = 0;
}
