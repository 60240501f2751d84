#include "papillon/analysis/stack_totals.h"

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

/* Unless the run has ended well, a thread's count may be older than its samples. */
long long stack_totals_thread_value(const struct recording *recording,
                                    const struct recorded_thread *thread)
{
    bool is_final = recording->has_end && !recording->end.problems.count && thread->counted;
    return is_final || thread->sampled - thread->counted < recording->head.period ? thread->counted
                                                                                  : thread->sampled;
}

long long stack_totals_add(struct stack_totals *totals, const struct recording *recording)
{
    long long total = 0, sampled = 0;
    for (size_t i = 0; i < recording->threads.count; i++) {
        total += stack_totals_thread_value(recording, &recording->threads.items[i]);
        sampled += recording->threads.items[i].sampled;
    }
    long long rest =
        total - add_frames(totals, recording, sampled > total ? (long double)total / sampled : 1);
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
