#include "papillon/commands/record/producer.h"

#include "papillon/launch/signals.h"

static void refuse(const char *why, int pid, char **command)
{
    if (why && pid)
        tool_fail("cannot record process %d: %s", pid, why);
    if (why)
        tool_fail("cannot record %s: %s", *command, why);
}

/* The shared counts must come after any process that is not to share them, and before one that is.
 */
static struct target open_engine(struct producer *producer, struct sample_stream *stream,
                                 const struct sampled_event *event, int pid, char **command)
{
    struct target target = pid ? target_prepare(pid, command, NULL) : (struct target){0};
    if (!pid)
        signals_begin(command);
    refuse(runtime_sampler_open(&producer->runtime, stream, &event->order,
                                event->terms.terms->weight, pid),
           pid, command);
    return pid ? target : target_prepare(0, command, &producer->runtime.run);
}

struct target producer_open(struct producer *producer, struct sample_stream *stream,
                            const struct sampled_event *event, int pid, char **command)
{
    if ((producer->uses_engine = event->order.period)) {
        producer->tasks = &producer->runtime.tasks;
        return open_engine(producer, stream, event, pid, command);
    }
    struct target target = target_prepare(pid, command, NULL);
    refuse(outside_sampler_open(&producer->outside, stream,
                                (struct outside_request){target.pid, pid, &event->terms,
                                                         event->period, event->interval_ns}),
           pid, command);
    producer->tasks = &producer->outside.family.tasks;
    return target;
}

int producer_descriptor(const struct producer *producer)
{
    return producer->uses_engine ? -1 : outside_sampler_descriptor(&producer->outside);
}

long long producer_step(struct producer *producer, long long elapsed_ns)
{
    return producer->uses_engine ? runtime_sampler_step(&producer->runtime, elapsed_ns)
                                 : outside_sampler_step(&producer->outside, elapsed_ns);
}

struct task_count producer_count(struct producer *producer, const struct task *task)
{
    return producer->uses_engine ? runtime_sampler_count(&producer->runtime, task)
                                 : outside_sampler_count(&producer->outside, task);
}

long long producer_finish(struct producer *producer, struct target *target, int *status,
                          struct strings *problems)
{
    if (!producer->uses_engine)
        outside_sampler_stop(&producer->outside);
    *status = target_finish(target);
    const struct rusage *usage = target->is_running ? NULL : &target->launch.usage;
    return producer->uses_engine ? runtime_sampler_settle(&producer->runtime, usage, problems)
                                 : outside_sampler_settle(&producer->outside, usage, problems);
}

void producer_close(struct producer *producer)
{
    if (producer->uses_engine)
        runtime_sampler_close(&producer->runtime);
    else
        outside_sampler_close(&producer->outside);
}
