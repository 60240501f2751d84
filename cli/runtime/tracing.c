#include "runtime/tracing.h"

#include "engine/reading.h"
#include "engine/system.h"
#include "runtime/arrival.h"
#include "runtime/machine.h"
#include "runtime/traced.h"

/* A tracer catches a thread in its first round. One that takes so many has none. */
enum { MOST_ROUNDS = 1000 };

volatile bool tracing_is_awaited;
uintptr_t tracing_sequel;

/* A thread that had an engine of libpapi's before the runtime came goes on using that. */
static void watch_for_inner_engine(const struct cpu *cpu, struct task *task)
{
    const struct cpu *inner = traced_inner_cpu(cpu);
    if (inner == task->inner_cpu)
        return;
    task->inner_cpu = inner;
    if (inner && reading_can_read(inner, 2 * sizeof *inner) && traced_is_cpu(inner))
        process_note_gap("counts itself in software, so its own engine is counted in its place");
}

void tracing_follow_thread(struct engine *engine)
{
    struct cpu *cpu = engine->cpu;
    struct task *task = &thread_of(engine)->task;
    watch_for_inner_engine(cpu, task);
    if (cpu->next_pc != task->restart_pc)
        task->restart_pc = 0;
    if (cpu->next_pc == tracing_sequel && tracing_sequel) {
        traced_end_sequel(cpu);
        cpu->exit = EXIT_COMPUTED;
    }
}

bool tracing_keep_thread(struct engine *engine)
{
    struct task *task = &thread_of(engine)->task;
    engine->cpu->is_resuming = false;
    if (tracing_is_awaited && ++task->rounds_kept % MOST_ROUNDS == 0)
        tracing_is_awaited = false;
    return tracing_is_awaited && !task->is_borrower;
}

void tracing_offer_thread(struct engine *engine)
{
    engine->cpu->is_resuming = true;
    if (!tracing_is_awaited)
        return;
    engine->cpu->is_resuming = false;
    instance_block_signals(engine);
}

/* Natively, a signal that comes before an interrupted call is made again finds the thread in it. */
enum arrival tracing_signal_arrived(uintptr_t handler, int signal, ucontext_t *context,
                                    uint64_t mask)
{
    enum arrival arrival = arrival_of_signal(handler, signal, context, mask);
    struct task *task = &thread_of(machine_cpu()->engine)->task;
    if (arrival != ARRIVAL_RUN_TRANSLATED || !task->restart_pc)
        return arrival;
    task->restart_pc = 0;
    context = traced_first_context(context, &signal);
    uint64_t action[4] = {0};
    system_call(SYS_rt_sigaction, (unsigned)signal, 0, (uintptr_t)action, sizeof mask);
    if (traced_is_before_restart(&task->interrupted, context))
        traced_fail_call(&task->interrupted, action[1], context);
    return arrival;
}
