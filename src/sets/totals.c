#include "sets/totals.h"

#include <string.h>

#include "sources/own_clock.h"

/* Users may write any value, so sums wrap where signed ones would be undefined. */
static long long plus(long long a, long long b)
{
    return (long long)((unsigned long long)a + (unsigned long long)b);
}

static long long minus(long long a, long long b)
{
    return (long long)((unsigned long long)a - (unsigned long long)b);
}

static int64_t own_ns(const struct eventset *set, int64_t ns)
{
    for (int id = 0; id < SOURCE_COUNT; id++)
        if (set->group_sizes[id] && sources[id]->own_ns)
            ns = sources[id]->own_ns(set->groups[id], ns);
    return ns;
}

/* What is taken off after the event must not make a count fall. */
static void leave_out_engine(struct eventset *set, long long *totals)
{
    for (struct term *term = set->terms; term < set->terms + set->term_count; term++, totals++) {
        int64_t rate = term->counter.per_millisecond;
        if (!rate)
            continue;
        int64_t ns = *totals / rate * NS_PER_MS + *totals % rate * NS_PER_MS / rate;
        *totals = clock_ns_to_cycles(own_ns(set, ns), rate);
        if (*totals < term->most)
            *totals = term->most;
        term->most = *totals;
    }
}

int totals_read_beside_engine(struct eventset *set, enum reader reader, long long *totals)
{
    int result;
    if (!target_is_own_thread(&set->target)) {
        if ((result = totals_read_groups(set, reader, totals)) == PAPI_OK)
            leave_out_engine(set, totals);
        return result;
    }
    /* Another thread's clock is read first, but needs to know of the engine's work so far. */
    for (int id = 0; set->thread != thread_if_known() && id < SOURCE_COUNT; id++)
        if (set->group_sizes[id] && sources[id]->traits.needs_engine && set->thread->engine->clocks)
            totals_read_group(set, id, FOR_LIBRARY, totals);
    bool has_paused = own_clock_pause();
    result = totals_read_groups(set, reader, totals);
    if (has_paused)
        own_clock_resume();
    return result;
}

int totals_to_value(const struct member *member, const long long *totals, long long *value)
{
    if (!member->formula)
        *value = *totals;
    else if (!formula_evaluate(member->formula, totals, member->hertz, value))
        return error_set(PAPI_EINVAL, "the formula of %s divides by zero or overflows",
                         member->event->name);
    return PAPI_OK;
}

int totals_read_member(struct eventset *set, const struct member *member, long long *total)
{
    long long totals[set->term_count];
    const struct term *term = &set->terms[member->first_term];
    int result = member->formula
                     ? totals_read(set, FOR_LIBRARY, totals)
                     : totals_read_group(set, term->placement.source, FOR_LIBRARY, totals);
    if (result != PAPI_OK)
        return result;
    return totals_to_value(member, totals + (member->formula ? member->first_term : term->position),
                           total);
}

/* The bits of a double. A ratio of nothing at all is 0. */
static long long ratio_of(const struct member *member, const long long *terms)
{
    double operands[MAX_TERMS] = {0}, ratio;
    union {
        long long bits;
        double number;
    } value = {member->offset};
    for (size_t i = 0; i < member->term_count; i++)
        operands[i] = (double)terms[i];
    if (formula_evaluate_real(member->formula, operands, &ratio))
        value.number += ratio;
    return value.bits;
}

int totals_to_values(const struct eventset *set, const long long *totals,
                     const long long *baselines, bool marks_gaps, long long *values)
{
    int result = PAPI_OK;
    for (const struct member *member = set->members; member < set->members + set->count;
         member++, values++) {
        long long terms[MAX_TERMS];
        bool has_gap = false;
        terms[0] = 0;
        for (size_t i = 0; i < member->term_count; i++) {
            terms[i] = minus(totals[member->first_term + i], baselines[member->first_term + i]);
            has_gap |= totals[member->first_term + i] == NO_VALUE;
        }
        if (has_gap)
            *values = marks_gaps                                          ? NO_VALUE
                      : set->terms[member->first_term].counter.is_address ? 0
                                                                          : -1;
        else if (member->formula && set->terms[member->first_term].counter.is_double)
            *values = ratio_of(member, terms);
        else if (totals_to_value(member, terms, values) == PAPI_OK)
            *values = plus(*values, member->offset);
        else
            result = error_code();
    }
    return result;
}

void totals_accumulate_values(const struct eventset *set, const long long *values, long long *sums)
{
    for (size_t i = 0; i < set->count; i++) {
        if (values[i] == NO_VALUE)
            continue;
        if (!set->terms[set->members[i].first_term].counter.is_double) {
            sums[i] = plus(sums[i], values[i]);
            continue;
        }
        double sum, value;
        memcpy(&sum, &sums[i], sizeof sum);
        memcpy(&value, &values[i], sizeof value);
        sum += value;
        memcpy(&sums[i], &sum, sizeof sum);
    }
}

static int rebase_term(struct eventset *set, struct term *term, long long total,
                       const long long *value)
{
    enum source_id id = term->placement.source;
    if (term->counter.is_value && set->state == SET_RUNNING)
        return sources[id]->write(set->groups[id], term->position, value);
    term->baseline = minus(total, value ? *value : 0);
    return PAPI_OK;
}

int totals_rebase(struct eventset *set, const long long *totals, const long long *values)
{
    int result = PAPI_OK;
    for (size_t i = 0; i < set->count; i++) {
        struct member *member = &set->members[i];
        member->offset = values && member->formula ? values[i] : 0;
        for (size_t term = member->first_term; term < member->first_term + member->term_count;
             term++)
            if (rebase_term(set, &set->terms[term], totals[term],
                            values && !member->formula ? &values[i] : NULL) != PAPI_OK)
                result = error_code();
    }
    return result;
}
