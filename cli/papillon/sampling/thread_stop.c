#include "papillon/sampling/thread_stop.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "papillon/sampling/procfs.h"
#include "papillon/sampling/tracee.h"
#include "papillon/unwind/stack_memory.h"

/* The kernel's own code for a call that is made again unless a handler runs. */
enum { RESTART_UNLESS_HANDLED = -514 };

bool thread_stop_ask(struct thread_stop *stop, int pid, int tid)
{
    *stop = (struct thread_stop){.thread = {.pid = pid, .tid = tid}, .phase = STOP_ASKED};
    return tracee_interrupt(tid);
}

static void let_go(struct thread_stop *stop, int signal)
{
    stop->phase = tracee_detach(stop->thread.tid, signal) ? STOP_OVER : STOP_KILLED;
}

static uint64_t auxiliary_value(int pid, uint64_t type)
{
    Elf64_auxv_t entries[64] = {0};
    procfs_read(pid, pid, "auxv", (char *)entries, sizeof entries);
    for (size_t i = 0; i < LENGTH(entries) && entries[i].a_type; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

/* Whether the process runs a file that grants privileges, and `name` is that file's own. */
static bool was_denied_privileges(int pid, uint64_t name)
{
    char own[32], text[PATH_MAX] = "";
    struct stat program, named;
    snprintf(own, sizeof own, "/proc/%d/exe", pid);
    if (stat(own, &program) != 0 || (!(program.st_mode & (S_ISUID | S_ISGID)) &&
                                     getxattr(own, "security.capability", NULL, 0) <= 0))
        return false;
    stack_memory_fetch(pid, name, text, sizeof text - 1);
    char *path = tool_print("/proc/%d/%s/%s", pid, *text == '/' ? "root" : "cwd", text);
    bool is_same =
        stat(path, &named) == 0 && named.st_dev == program.st_dev && named.st_ino == program.st_ino;
    free(path);
    return is_same;
}

/* The new stack has the arguments and the environment, and the vDSO an instruction for the call. */
static void run_again_if_privileged(struct thread_stop *stop, int own_child)
{
    struct stopped_thread *thread = &stop->thread;
    unsigned char code[16384];
    uint64_t name = auxiliary_value(thread->pid, AT_EXECFN), registers[CFI_REGISTERS], count;
    if (!was_denied_privileges(thread->pid, name))
        return;
    uint64_t vdso = auxiliary_value(thread->pid, AT_SYSINFO_EHDR);
    size_t size = stack_memory_fetch(thread->tid, vdso, code, sizeof code);
    size_t position = registers_find_call_instruction(code, size);
    registers_from_ptrace(thread, registers);
    uint64_t arguments = registers[CFI_STACK_POINTER] + sizeof count;
    if (position == size || stack_memory_fetch(thread->tid, arguments - sizeof count, &count,
                                               sizeof count) != sizeof count)
        return;
    tracee_resume(thread->tid); /* to the end of the exec, which sets the result's register */
    if (tracee_state(thread, own_child, true, &(int){0}) != TRACEE_AT_CALL)
        return;
    struct partial_call call = {
        .number = SYS_execve,
        .arguments = {name, arguments, arguments + (count + 1) * sizeof(uint64_t)}};
    registers_set_call(thread, &call, vdso + position);
    stop->runs_again = true;
    tracee_set_registers(thread);
}

/* `signal` is one that the thread is about to get, or 0. */
static void end_transfer(struct thread_stop *stop, int signal)
{
    registers_set_result(&stop->thread, (long)stop->done);
    tracee_set_registers(&stop->thread);
    let_go(stop, signal);
}

static void go_on_with_transfer(struct thread_stop *stop)
{
    struct partial_call piece;
    struct stopped_thread thread = stop->thread;
    if (stop->is_given_up ||
        !partial_call_next_piece(thread.tid, &stop->call, stop->done, &piece)) {
        end_transfer(stop, 0);
        return;
    }
    registers_set_call(&thread, &piece, 0);
    tracee_set_registers(&thread);
    tracee_resume(thread.tid);
    stop->phase = STOP_BEFORE_PIECE;
}

/* If a signal has ended the piece, the next stop tells which. */
static void take_piece(struct thread_stop *stop, long result)
{
    stop->done += result > 0 ? (uint64_t)result : 0;
    if (result > 0 || system_call_was_interrupted(result))
        go_on_with_transfer(stop);
    else
        end_transfer(stop, 0);
}

/* A failed close has closed the descriptor all the same. A thread cannot ask to be traced while it
 * is. */
static bool must_be_made_again(const struct partial_call *call)
{
    return (call->result == -EINTR && call->number != SYS_close) ||
           (call->result == -EPERM && call->number == SYS_ptrace &&
            call->arguments[0] == PTRACE_TRACEME);
}

static void undo_interruption(struct thread_stop *stop)
{
    struct stopped_thread *thread = &stop->thread;
    bool has_call =
        registers_place(thread) >= STOP_IN_CALL && registers_last_call(thread, &stop->call);
    if (has_call && partial_call_is_cut_short(thread->tid, &stop->call)) {
        stop->done = (uint64_t)stop->call.result;
        go_on_with_transfer(stop);
        return;
    }
    if (has_call && must_be_made_again(&stop->call)) {
        if (stop->call.result == -EINTR)
            registers_set_result(thread, RESTART_UNLESS_HANDLED);
        else
            registers_set_call(thread, &stop->call, 0);
        tracee_set_registers(thread);
    }
    let_go(stop, 0);
}

/* A traced thread is told even of the signals that it ignores. Any other would natively have
 * interrupted the call too. */
static bool is_ours(const struct stopped_thread *thread, enum tracee_state state, int signal)
{
    return state == TRACEE_INTERRUPTED ||
           (state == TRACEE_SIGNALLED && tracee_ignores(thread, signal));
}

static void take_first_stop(struct thread_stop *stop, enum tracee_state state, int signal,
                            int own_child)
{
    if (state == TRACEE_HAS_RUN_PROGRAM)
        run_again_if_privileged(stop, own_child);
    if (is_ours(&stop->thread, state, signal))
        undo_interruption(stop);
    else
        let_go(stop, signal);
}

void thread_stop_advance(struct thread_stop *stop, int own_child, stop_viewer *view, void *context)
{
    int signal = 0;
    struct stopped_thread now = stop->thread;
    enum tracee_state state = tracee_state(&now, own_child, false, &signal);
    stop->thread.tid = now.tid;
    if (state == TRACEE_GONE)
        stop->phase = STOP_OVER;
    if (state == TRACEE_GONE || state == TRACEE_RUNNING)
        return;
    if (stop->phase == STOP_ASKED) {
        stop->thread = now;
        if (state != TRACEE_HAS_RUN_PROGRAM)
            view(context, &now);
        take_first_stop(stop, state, signal, own_child);
    } else if (state == TRACEE_AT_CALL && stop->phase == STOP_BEFORE_PIECE) {
        stop->phase = STOP_IN_PIECE;
        tracee_resume(now.tid);
        if (stop->is_given_up)
            thread_stop_give_up(stop);
    } else if (state == TRACEE_AT_CALL) {
        take_piece(stop, registers_result(&now));
    } else if (is_ours(&now, state, signal)) {
        go_on_with_transfer(stop);
    } else {
        end_transfer(stop, signal);
    }
}

void thread_stop_give_up(struct thread_stop *stop)
{
    stop->is_given_up = true;
    ptrace(PTRACE_INTERRUPT, stop->thread.tid, 0, 0);
}
