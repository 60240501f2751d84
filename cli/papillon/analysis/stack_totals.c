#include "papillon/analysis/stack_totals.h"

#include <string.h>

/* Returns its number plus one. */
static size_t add_frame(struct stack_totals *totals, size_t caller, size_t module, uint64_t address,
                        long long value)
{
    size_t code = MAP_NUMBER(totals->addresses, key, module, address);
    size_t frame = MAP_NUMBER(totals->frames, key, caller, code);
    totals->frames.items[frame].value += value;
    return frame + 1;
}

/* Their values are multiplied by `share`, with none of the sum lost to rounding. Returns that sum.
 */
static long long add_frames(struct stack_totals *totals, const struct recording *recording,
                            long double share)
{
    long long sampled = 0, added = 0;
    size_t *modules = tool_allocate(recording->module_count + 1, sizeof *modules);
    size_t *frames = tool_allocate(recording->stack_count + 1, sizeof *frames);
    for (size_t i = 0; i < recording->module_count; i++) {
        const struct recorded_module *own = &recording->modules[i];
        modules[i + 1] = 1 + MAP_NUMBER(totals->modules, key, own->path, own->build_id, own->size,
                                        own->modified_ns);
    }
    for (size_t i = 0; i < recording->stack_count; i++) {
        const struct recorded_frame *frame = &recording->stacks[i].frame;
        long long value = llroundl((sampled += recording->stacks[i].value) * share) - added;
        added += value;
        frames[i + 1] =
            add_frame(totals, frames[frame->caller], modules[frame->module], frame->address, value);
    }
    free(frames);
    free(modules);
    return added;
}

/* The count of a thread that was killed is older than its samples. */
long long stack_totals_thread_value(const struct recording *recording,
                                    const struct recorded_thread *thread)
{
    return thread->sampled - thread->counted < recording->head.period ? thread->counted
                                                                      : thread->sampled;
}

/* Periods of time that passed with no tick are told at the next tick, which may never come. */
static long long tail_in_kernel(const struct recording *recording,
                                const struct recorded_thread *thread)
{
    long long periods = (thread->counted - thread->sampled) / recording->head.period;
    bool is_time = strcmp(recording->head.unit, "ns") == 0;
    return is_time && periods > 1 && !recording->lost ? periods * recording->head.period : 0;
}

long long stack_totals_add(struct stack_totals *totals, const struct recording *recording)
{
    long long total = 0, sampled = 0, in_kernel = 0;
    for (size_t i = 0; i < recording->threads.count; i++) {
        const struct recorded_thread *thread = &recording->threads.items[i];
        total += stack_totals_thread_value(recording, thread);
        sampled += thread->sampled;
        in_kernel += tail_in_kernel(recording, thread);
    }
    long long rest = total - in_kernel;
    rest -= add_frames(totals, recording, sampled > rest ? (long double)rest / sampled : 1);
    if (in_kernel)
        add_frame(totals, 0, 0, STACK_IN_KERNEL, in_kernel);
    if (rest > 0)
        add_frame(totals, 0, 0, NOT_SAMPLED, rest);
    return total;
}

void stack_totals_free(struct stack_totals *totals)
{
    MAP_FREE(totals->modules);
    MAP_FREE(totals->addresses);
    MAP_FREE(totals->frames);
}
