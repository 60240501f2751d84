#include "papillon/commands/stat/engine_counts.h"

#include <string.h>

#include "papillon/support/containers.h"

struct order engine_counts_order(const struct event_list *list, bool by_thread)
{
    struct order order = {.details = ENGINE_TIMED, .lists_threads = by_thread};
    for (int i = 0; i < list->count; i++)
        engine_event_add_to_order(&list->events[i].engine, &order);
    return order;
}

static struct count work_out(const struct listed_event *event, const struct totals *totals,
                             const struct count *counts)
{
    static const struct totals none;
    struct count count = {.is_known = totals || !listed_event_needs_engine(event),
                          .origin = {event->provenance, 0}};
    long long terms[PAPI_MAX_INFO_TERMS] = {0};
    for (unsigned i = 0; i < event->engine.term_count; i++) {
        if (event->engine.terms[i].counters)
            continue;
        const struct count *term = &counts[event->term_positions[i]];
        terms[i] = term->value;
        count.is_known &= term->is_known;
        count.origin.flags |= term->origin.flags | (totals ? PAPILLON_PERTURBED : 0);
    }
    totals = totals ? totals : &none;
    count.is_known &= engine_event_value(&event->engine, totals, terms, &count.value);
    if (plan_lacks_tiles(engine_event_counters(&event->engine), totals->of, none.of))
        count.origin.flags |= ORIGIN_INCOMPLETE;
    return count;
}

struct lost_time engine_counts_complete(const struct event_list *list, const struct totals *totals,
                                        struct count *counts)
{
    struct lost_time lost = own_time_correct(list, totals, counts);
    for (int i = 0; i < list->count; i++)
        if (list->events[i].engine.term_count)
            counts[i] = work_out(&list->events[i], totals, counts);
    return lost;
}

bool engine_counts_flag_unmodelled(const struct event_list *list, const struct shared *shared,
                                   struct count *counts)
{
    enum { ACCESSES_IN_A_LOG = 1 << 14 };
    struct totals totals;
    shared_read(shared, &totals);
    bool has_any = false;
    for (int i = 0; totals.pending_logs && i < list->count; i++) {
        if ((engine_event_counters(&list->events[i].engine) & ~ENGINE_EXACT_MASK) &&
            (double)counts[i].value < 100.0 * ACCESSES_IN_A_LOG * (double)totals.pending_logs) {
            counts[i].origin.flags |= ORIGIN_INCOMPLETE;
            has_any = true;
        }
    }
    return has_any;
}

bool engine_counts_lack_threads(const struct shared *shared)
{
    return shared->header->records_used > shared->key.records;
}

struct measurements engine_counts_start_up(const struct event_list *list,
                                           const struct shared *shared)
{
    static const struct count unknown[MOST_EVENTS];
    struct measurements parts = {0};
    struct totals totals = {0};
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals.of[counter] = shared->header->start_up[counter];
    for (int i = 0; i < list->count; i++) {
        const struct listed_event *event = &list->events[i];
        struct count count =
            listed_event_needs_engine(event) && !IS_USER_DEFINED(event->info.event_code)
                ? work_out(event, &totals, unknown)
                : *unknown;
        if (count.is_known)
            *ARRAY_ADD(parts.items, parts.count) = listed_event_measurement(event, count);
    }
    return parts;
}

static void add_difference(struct totals *sum, const struct totals *end, const struct totals *start)
{
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        sum->of[counter] += end->of[counter] - start->of[counter];
}

/* A slot's latest thread, and where the slot stood when that began. */
struct tenant {
    const struct totals *since;
    size_t thread;
};

struct open_thread {
    int tid;
    bool is_open; /* else its number may be another's */
    size_t thread;
};

struct engine_thread_counts *engine_counts_of_threads(const struct shared *shared, size_t *count)
{
    struct engine_thread_counts *threads = NULL;
    size_t slots = shared_slots_used(shared);
    struct tenant *tenants = tool_allocate(slots + 1, sizeof *tenants);
    MAP_OF(struct open_thread) by_tid = {0};
    *count = 0;
    for (size_t i = 0; i < shared_records_used(shared); i++) {
        const struct thread_record *record = shared_record(shared, i);
        size_t slot = (size_t)record->slot;
        int tid = record->tid;
        if (!record->is_written || slot >= slots)
            continue;
        struct open_thread *open = MAP_ITEM(by_tid, tid, tid);
        if (!threads || !open->is_open || threads[open->thread].pid != record->pid) {
            open->thread = *count;
            *ARRAY_ADD(threads, *count) =
                (struct engine_thread_counts){.pid = record->pid, .tid = tid};
        }
        open->is_open = !record->has_ended;
        threads[open->thread].is_incomplete |= record->lacks_work;
        threads[open->thread].name = intern_print("%.*s", THREAD_NAME_SIZE, record->name);
        if (tenants[slot].since)
            add_difference(&threads[tenants[slot].thread].totals, &record->at_start,
                           tenants[slot].since);
        tenants[slot] = (struct tenant){&record->at_start, open->thread};
    }
    for (size_t slot = 0; threads && slot < slots; slot++) {
        struct totals now;
        shared_read_slot(shared, (int)slot, &now);
        if (!tenants[slot].since)
            continue;
        /* What unlisted threads have added cannot be told from this one's own. */
        if (engine_counts_lack_threads(shared))
            threads[tenants[slot].thread].is_incomplete = true;
        else
            add_difference(&threads[tenants[slot].thread].totals, &now, tenants[slot].since);
    }
    MAP_FREE(by_tid);
    free(tenants);
    return threads;
}
