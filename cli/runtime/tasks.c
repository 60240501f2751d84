#include "runtime/tasks.h"

#include <linux/sched.h>
#include <sys/ptrace.h>

#include "engine/replay/log.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"
#include "runtime/heirs.h"
#include "runtime/machine.h"
#include "runtime/mappings.h"
#include "runtime/own_memory.h"
#include "runtime/persistence.h"
#include "runtime/stale_code.h"
#include "runtime/threads.h"
#include "runtime/tracing.h"

/* The locks are held across the call, so that the child's copy of what they guard is whole. */
static long fork_process(struct engine *engine, const struct clone *clone)
{
    struct thread *thread = thread_of(engine);
    bool was_foreign = process.shared.is_foreign;
    threads_lock(engine);
    process.shared.is_foreign |= (clone->flags & CLONE_NEWPID) != 0;
    thread->child_shared = heirs_find_shared(engine);
    mappings_hold();
    own_memory_hold();
    thread->stage = THREAD_NEW_PROCESS;
    thread->sets = threads_sets_of_child(engine);
    system_unlock(&engine->lock);
    long result = arch_clone(engine->cpu, clone, engine->cpu);
    system_lock(&engine->lock);
    thread->stage = THREAD_RUNNING;
    process.shared.is_foreign = was_foreign;
    own_memory_release(false);
    mappings_release();
    threads_unlock();
    return result;
}

void tasks_begin(struct engine *engine)
{
    if (thread_of(engine)->stage == THREAD_NEW_BORROWER) {
        system_set_signal_mask(ALL_SIGNALS); /* see signals_without_handler */
        thread_of(engine)->stage = THREAD_RUNNING;
        threads_renew_record(engine);
        return;
    }
    if (thread_of(engine)->stage == THREAD_NEW) {
        threads_begin(engine, NO_SLOT);
        tenant_begin_thread(engine);
        return;
    }
    own_memory_release(true);
    mappings_release();
    tracing_is_awaited = false;
    if (heirs_begin_process(engine, &thread_of(engine)->child_shared)) {
        process.is_released = false;
        thread_of(engine)->sets = 0;
        threads_follow_order(engine);
    }
    threads_begin_process(engine);
    threads_unlock();
}

/* The parent of a vfork leaves these unblocked while it waits, so that they can end it. No handler
 * may run on its lent engine, so there are none if another task could install one meanwhile. */
static uint64_t signals_without_handler(const struct engine *engine, const struct clone *clone)
{
    const struct thread *thread = thread_of(engine);
    if (thread->next || thread->previous || threads_some_are_native ||
        (clone->flags & CLONE_SIGHAND))
        return 0;
    uint64_t unblocked = ~engine->cpu->signal_mask;
    return unblocked & ~handlers_installed(unblocked);
}

/* The parent waits until the child has called exec or ended. So the child can use its engine, with
 * all that it has translated, and counts in its slot. */
static long lend_engine(struct engine *engine, const struct clone *clone)
{
    struct thread *thread = thread_of(engine);
    const struct task task = thread->task;
    const stack_t alternate_stack = thread->alternate_stack;
    volatile uint64_t *rseq_cell = engine->translator.rseq.cell;
    const uint64_t unhandled = signals_without_handler(engine, clone);
    struct loan loan;
    bool was_outside = tenant_suspend(engine);
    const int slot = threads_lend_slot(engine);
    tenant_resume(engine, was_outside);
    process.shared.is_foreign |= (clone->flags & CLONE_NEWPID) != 0;
    heirs_begin_loan(engine, &loan);
    own_memory_end_loan(&thread->task); /* if it is a borrower too */
    thread->task = (struct task){.is_borrower = true};
    thread->stage = THREAD_NEW_BORROWER;
    system_unlock(&engine->lock);
    system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, (uintptr_t)&unhandled, 0, sizeof unhandled);
    long result = arch_clone(engine->cpu, clone, engine->cpu);
    system_set_signal_mask(ALL_SIGNALS);
    bool was_cut_short = thread->task.is_at_work;
    if (was_cut_short) { /* it was killed with this lock, and perhaps others */
        system_note_death();
        system_unlock(&engine->lock);
    }
    system_lock(&engine->lock);
    stale_code_note_arrival(engine);
    if (was_cut_short)
        instance_flush(engine, FLUSH_CODE_AND_MAP);
    if (thread->exec_memory.start)
        system_unmap(thread->exec_memory.start, thread->exec_memory.size);
    thread->exec_memory = (struct exec_memory){0};
    own_memory_end_loan(&thread->task);
    thread->task = task;
    thread->task.borrowed_limits.pid = 0;
    thread->stage = THREAD_RUNNING;
    thread->alternate_stack = alternate_stack;
    thread->clock = (struct overhead_clock){0};
    engine->translator.rseq.cell = rseq_cell;
    heirs_end_loan(engine, &loan);
    was_outside = tenant_suspend(engine);
    threads_take_slot_back(engine, slot);
    threads_renew_record(engine);
    tenant_resume(engine, was_outside);
    return result;
}

static struct call_outcome start_thread(struct engine *engine, const struct clone *clone)
{
    struct engine *child;
    threads_lock(engine);
    const char *failure = threads_create(engine->cpu->hooks, &child);
    if (!failure)
        heirs_add_thread(engine, child, clone);
    threads_unlock();
    if (failure)
        return (struct call_outcome){.obstacle = failure};
    handlers_thread_entered();
    thread_of(child)->sets = threads_sets_of_child(engine);
    process.shared.is_foreign |= (clone->flags & CLONE_NEWPID) != 0;
    system_unlock(&engine->lock); /* the call may wait for the child */
    long result = arch_clone(engine->cpu, clone, child->cpu);
    system_lock(&engine->lock);
    if (result < 0) {
        handlers_thread_left();
        threads_lock(engine);
        heirs_end_thread(child);
        threads_end(child);
        thread_of(child)->is_gone = true;
        threads_unlock();
    }
    return system_calls_done(engine, result);
}

struct call_outcome tasks_start(struct engine *engine, const struct system_call *call)
{
    struct clone clone;
    if (!system_calls_read_clone(call, &clone))
        return system_calls_forward(engine, call);
    exec_note_clone(clone.flags);
    if (!(clone.flags & CLONE_VM))
        return system_calls_done(engine, fork_process(engine, &clone));
    if ((clone.flags & (CLONE_VFORK | CLONE_SETTLS | CLONE_THREAD)) == CLONE_VFORK)
        return system_calls_done(engine, lend_engine(engine, &clone));
    return start_thread(engine, &clone);
}

struct call_outcome tasks_end(struct engine *engine, const struct system_call *call)
{
    struct thread *thread = thread_of(engine);
    _Atomic bool unused;
    engine->raw.counts.has_pending_log = false;
    rseq_disarm(&engine->translator.rseq, &engine->translator.cache);
    if (!thread->task.is_borrower) {
        if (system_calls_kind(call) == CALL_EXIT_PROCESS)
            persistence_publish(engine);
        threads_lock(engine);
        if (system_calls_kind(call) == CALL_EXIT_PROCESS) {
            heirs_end_process();
            threads_settle_others(engine, true);
        }
        heirs_end_thread(engine);
        threads_end(engine);
        threads_unlock();
    }
    if (!thread->task.is_borrower && system_calls_kind(call) == CALL_EXIT_THREAD)
        handlers_thread_left();
    thread->task.is_at_work = false;
    system_unlock(&engine->lock);
    machine_exit(call, thread->task.is_borrower ? &unused : &thread->is_gone);
}

static void admit(uint64_t user)
{
    if ((uint32_t)user != UINT32_MAX && process_is_counted())
        shared_admit_user(&process.shared, (uint32_t)user);
}

void tasks_watch(struct engine *engine, const struct system_call *call)
{
    const uint64_t *given = call->arguments;
    switch ((uint32_t)call->number) {
    case SYS_setuid:
        admit(given[0]);
        break;
    case SYS_setreuid:
    case SYS_setresuid:
        admit(given[1]); /* the effective one */
        break;
    case SYS_unshare:
        process.shared.is_foreign |= (given[0] & CLONE_NEWPID) != 0;
        break;
    case SYS_setns:
        process.shared.is_foreign |= !(int)given[1] || (given[1] & CLONE_NEWPID);
        break;
    case SYS_ptrace:
        thread_of(engine)->task.has_debugger |= given[0] == PTRACE_TRACEME;
        break;
    default:
        break;
    }
}
