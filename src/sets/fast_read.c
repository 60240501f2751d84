#include "sets/fast_read.h"

#include <sched.h>

#include "base/process_mark.h"

static bool locate_registers(struct eventset *set, enum source_id id)
{
    for (struct term *term = set->terms; term < set->terms + set->term_count; term++)
        if (!sources[id]->locate_register(set->groups[id], term->position, &term->reg))
            return false;
    return true;
}

void fast_read_prepare(struct eventset *set)
{
    enum source_id id = set->terms->placement.source;
    bool is_plain = !set->is_sampled && set->group_sizes[id] == set->term_count;
    for (size_t i = 0; i < set->count; i++)
        is_plain &= !set->members[i].formula && set->members[i].term_count == 1;
    if (is_plain && sources[id]->locate_register && locate_registers(set, id))
        set->fast_read = FAST_READ_REGISTERS;
    else if (is_plain && sources[id]->clock_scale && set->term_count == 1)
        set->fast_read = FAST_READ_CLOCK;
    else
        set->fast_read = FAST_READ_NONE;
}

/* A handler that interrupts this leaves its own set where it is. */
static void cache_clock(const struct eventset *set, struct cached_clock *clock)
{
    if (clock->is_changing)
        return;
    clock->is_changing = true;
    atomic_store_explicit(&clock->fills, clock->fills + 1, memory_order_relaxed);
    atomic_store_explicit(&clock->handle, PAPI_NULL, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    clock->engine_starts = set->engine_starts;
    enum source_id id = set->terms->placement.source;
    clock->scale = sources[id]->clock_scale(set->groups[id], 0);
    clock->baseline = &set->terms->baseline;
    clock->known_baseline = (uint64_t)set->terms->baseline;
    atomic_store_explicit(&clock->handle, set->handle, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    clock->is_changing = false;
}

void fast_read_cache(struct eventset *set)
{
    if (set->fast_read == FAST_READ_REGISTERS) {
        set->thread->registers.process_mark = process_mark;
        atomic_store_explicit(&set->thread->registers.set, set, memory_order_relaxed);
    }
    if (set->fast_read == FAST_READ_CLOCK)
        cache_clock(set, &set->thread->clock);
}

void fast_read_withdraw(struct eventset *set)
{
    struct thread *thread = set->thread;
    if (set->fast_read == FAST_READ_CLOCK)
        atomic_compare_exchange_strong(&thread->clock.handle, &(int){set->handle}, PAPI_NULL);
    if (set->fast_read != FAST_READ_REGISTERS)
        return;
    atomic_compare_exchange_strong(&thread->registers.set, &(struct eventset *){set}, NULL);
    while (thread->registers.readers && thread != thread_if_known())
        sched_yield();
}
