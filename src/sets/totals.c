#include "sets/totals.h"

#include <string.h>

/* Users may write any value, so sums wrap where signed ones would be undefined. */
static long long plus(long long a, long long b)
{
    return (long long)((unsigned long long)a + (unsigned long long)b);
}

static long long minus(long long a, long long b)
{
    return (long long)((unsigned long long)a - (unsigned long long)b);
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

int totals_to_values(const struct eventset *set, const long long *totals,
                     const long long *baselines, long long *values)
{
    int result = PAPI_OK;
    for (const struct member *member = set->members; member < set->members + set->count;
         member++, values++) {
        long long terms[MAX_TERMS];
        terms[0] = 0;
        for (size_t i = 0; i < member->term_count; i++)
            terms[i] = minus(totals[member->first_term + i], baselines[member->first_term + i]);
        if (totals_to_value(member, terms, values) == PAPI_OK)
            *values = plus(*values, member->offset);
        else
            result = error_code();
    }
    return result;
}

void totals_accumulate_values(const struct eventset *set, const long long *values, long long *sums)
{
    for (size_t i = 0; i < set->count; i++) {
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
