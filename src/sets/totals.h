/* Reads the totals of a set's terms from its groups, and turns totals into the values of its
 * events. Usable in a signal handler. The reading is inline, to keep the way to a system call
 * shallow. */
#ifndef SETS_TOTALS_H
#define SETS_TOTALS_H

#include <string.h>

#include "sets/eventset.h"
#include "sets/thread.h"

/* Who gets a reading. */
enum reader { FOR_APPLICATION, FOR_LIBRARY, FOR_BASELINE, FOR_FORK };

static inline int totals_read_group(struct eventset *set, enum source_id id, enum reader reader,
                                    long long *totals)
{
    unsigned flags = 0;
    const struct source *source = sources[id];
    if (reader == FOR_FORK && source->traits.is_copied_by_fork) {
        memset(totals, 0, set->group_sizes[id] * sizeof *totals);
        return PAPI_OK;
    }
    if (reader == FOR_BASELINE && source->read_baseline)
        return source->read_baseline(set->groups[id], totals);
    int result = reader != FOR_APPLICATION && !source->traits.is_safe_in_handler
                     ? source->peek(set->groups[id], totals)
                     : source->read(set->groups[id], totals, &flags);
    if (source->traits.is_perturbed &&
        (set->target.task ? set->needs_engine : set->thread->engine->starts != set->engine_starts))
        flags |= PAPILLON_PERTURBED;
    atomic_store_explicit(&set->flags[id], flags, memory_order_relaxed);
    if (set->needs_native_code && (flags & PAPILLON_PERTURBED))
        return error_set(PAPI_ECLOST,
                         "the engine ran the thread meanwhile, and passed by the set's breakpoint");
    return result;
}

/* The plain reading of every group. */
static inline int totals_read_groups(struct eventset *set, enum reader reader, long long *totals)
{
    long long by_source[set->term_count];
    size_t first[SOURCE_COUNT];
    size_t filled = 0;
    for (int id = SOURCE_COUNT; id-- > 0;) {
        first[id] = filled;
        int result =
            set->group_sizes[id] ? totals_read_group(set, id, reader, by_source + filled) : PAPI_OK;
        if (result != PAPI_OK)
            return result;
        filled += set->group_sizes[id];
    }
    for (size_t i = 0; i < set->term_count; i++)
        totals[i] = by_source[first[set->terms[i].placement.source] + set->terms[i].position];
    return PAPI_OK;
}

/* The same, with the engine's cost kept out of the clocks. */
int totals_read_beside_engine(struct eventset *set, enum reader reader, long long *totals);

/* Gives one total for each term. */
static inline int totals_read(struct eventset *set, enum reader reader, long long *totals)
{
    return set->needs_engine ? totals_read_beside_engine(set, reader, totals)
                             : totals_read_groups(set, reader, totals);
}

/* One member's total since the start, which resets do not affect. Only on the thread that it
 * counts. */
int totals_read_member(struct eventset *set, const struct member *member, long long *total);

/* `totals` has one place for each term. If a formula fails, the other values are still given. An
 * event that lacks a number is NO_VALUE if `marks_gaps`, and else -1, or NULL for an address. */
int totals_to_values(const struct eventset *set, const long long *totals,
                     const long long *baselines, bool marks_gaps, long long *values);

/* Of one member, from the totals of its own terms, with no baseline taken off. */
int totals_to_value(const struct member *member, const long long *totals, long long *value);

void totals_accumulate_values(const struct eventset *set, const long long *values, long long *sums);

/* Makes the values, at these totals, those given, or zero if `values` is NULL. */
int totals_rebase(struct eventset *set, const long long *totals, const long long *values);

#endif
