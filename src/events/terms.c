#include "events/terms.h"

#include "base/error.h"
#include "events/events.h"
#include "sources/perf/sum.h"
#include "sources/system/system.h"

struct term_list {
    papillon_term_t *terms;
    int count, room;
};

static void add(struct term_list *list, papillon_term_t term)
{
    if (list->count < list->room)
        list->terms[list->count] = term;
    list->count++;
}

/* 0 unless the counter follows a thread's processor time. */
static int clock_domain(const struct counter *counter)
{
    if (counter->source == SOURCE_USAGE)
        return counter->config == USAGE_USER_TIME     ? PAPI_DOM_USER
               : counter->config == USAGE_SYSTEM_TIME ? PAPI_DOM_KERNEL
                                                      : 0;
    return counter->source == SOURCE_CLOCKS || clocks_can_count(counter, &OWN_THREAD)
               ? PAPI_DOM_USER | PAPI_DOM_KERNEL
               : 0;
}

static bool add_counter(struct term_list *list, const struct counter *counter, int summand,
                        double weight)
{
    if (clock_domain(counter)) {
        add(list, (papillon_term_t){PERF_TYPE_SOFTWARE,
                                    {PERF_COUNT_SW_TASK_CLOCK},
                                    clock_domain(counter),
                                    summand,
                                    PERF_TYPE_SOFTWARE,
                                    weight * (double)counter->per_millisecond / 1e6});
        return true;
    }
    if (counter->source != SOURCE_KERNEL && counter->source != SOURCE_PMU)
        return false;
    const struct part own = {.type = counter->type,
                             .config = {counter->config, counter->config1, counter->config2},
                             .weight = 1};
    const struct sum *sum =
        counter->sum ? counter->sum : &(struct sum){.cpu = -1, .count = 1, .parts = &own};
    for (const struct part *part = sum->parts; part < sum->parts + sum->count; part++)
        add(list,
            (papillon_term_t){part->type,
                              {part->config[0], part->config[1], part->config[2]},
                              counter->domain ? counter->domain : PAPI_DOM_USER,
                              summand,
                              part->device ? part->device->type : part->type,
                              weight * (double)part->weight * (part->scale ? part->scale : 1)});
    return true;
}

/* A formula that is a weighted sum shows each weight at a unit vector. Any other point tells
 * whether it is one. */
static bool find_weights(const struct definition *definition, double weights[MAX_TERMS])
{
    double point[MAX_TERMS] = {0}, expected = 0, found;
    weights[0] = 1;
    if (!definition->formula)
        return true;
    for (size_t i = 0; i < definition->count; i++) {
        point[i] = 1;
        if (!formula_evaluate_real(definition->formula, point, &weights[i]))
            return false;
        point[i] = 0;
    }
    for (size_t i = 0; i < definition->count; i++) {
        point[i] = (double)(1009 + 97 * i * i);
        expected += point[i] * weights[i];
    }
    return !definition->hertz && formula_evaluate_real(definition->formula, point, &found) &&
           __builtin_fabs(found - expected) <= 1e-9 * __builtin_fabs(found);
}

int terms_of_event(const struct event *event, papillon_term_t *terms, int room)
{
    struct definition definition;
    struct term_list list = {terms, 0, room};
    double weights[MAX_TERMS] = {0};
    int result = events_define(event, false, &definition);
    if (result != PAPI_OK)
        return result;
    if (!find_weights(&definition, weights))
        return error_set(PAPI_ENOSUPP, "%s is not a weighted sum of other events", event->name);
    for (size_t i = 0; i < definition.count; i++)
        if (!add_counter(&list, &definition.counters[i], (int)i, weights[i]))
            return error_set(PAPI_ENOSUPP, "the kernel does not count %s for a thread",
                             event->name);
    return list.count;
}
