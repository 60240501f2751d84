#include "sources/system/system.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/error.h"
#include "util/clock.h"

enum { CONFIGS = USAGE_SYSTEM_TIME + 1 };

struct group {
    size_t count;
    uint8_t configs[MAX_COUNTERS];
    bool needs_usage;
    pthread_t thread;
    long long at_start[CONFIGS];
};

bool usage_can_count(const struct counter *counter, const struct target *target)
{
    /* getrusage cannot tell faults in the kernel from the rest. */
    bool names_kernel = (counter->domain ? counter->domain : target->domain) != PAPI_DOM_USER &&
                        counter->config != PERF_COUNT_SW_CONTEXT_SWITCHES;
    return counter->source == SOURCE_KERNEL && counter->type == PERF_TYPE_SOFTWARE &&
           !counter->sum && target_is_own_thread(target) && counter->config < USAGE_ELAPSED_TIME &&
           counter->config != PERF_COUNT_SW_CPU_MIGRATIONS && !names_kernel;
}

static int usage_add(struct group **handle, const struct counter *counter,
                     const struct target *target, int64_t threshold)
{
    (void)threshold;
    if (counter->config != USAGE_ELAPSED_TIME && !target_is_own_thread(target))
        return error_set(PAPI_ENOSUPP, "%s can be had only for the thread that starts the set",
                         counter->name);
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    group->configs[group->count++] = (uint8_t)counter->config;
    group->needs_usage |= counter->config != USAGE_ELAPSED_TIME;
    return PAPI_OK;
}

static void usage_close(struct group *group)
{
    free(group);
}

static long long nanoseconds_of(struct timeval time)
{
    return (long long)time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

static int measure(const struct group *group, long long now[CONFIGS])
{
    struct rusage usage = {0};
    if (group->needs_usage && !pthread_equal(group->thread, pthread_self()))
        return error_set(
            PAPI_ENOSUPP,
            "only the thread that started this set can read its events from getrusage");
    if (group->needs_usage && getrusage(RUSAGE_THREAD, &usage) != 0)
        return error_from_errno("getrusage failed");
    now[PERF_COUNT_SW_PAGE_FAULTS] = usage.ru_minflt + usage.ru_majflt;
    now[PERF_COUNT_SW_PAGE_FAULTS_MIN] = usage.ru_minflt;
    now[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = usage.ru_majflt;
    now[PERF_COUNT_SW_CONTEXT_SWITCHES] = usage.ru_nvcsw + usage.ru_nivcsw;
    now[USAGE_ELAPSED_TIME] = clock_ns(CLOCK_MONOTONIC);
    now[USAGE_USER_TIME] = nanoseconds_of(usage.ru_utime);
    now[USAGE_SYSTEM_TIME] = nanoseconds_of(usage.ru_stime);
    return PAPI_OK;
}

static int usage_start(struct group *group)
{
    group->thread = pthread_self();
    return measure(group, group->at_start);
}

static int usage_read(struct group *group, long long *totals, unsigned *flags)
{
    (void)flags;
    long long now[CONFIGS] = {0};
    int result = measure(group, now);
    for (size_t i = 0; i < group->count; i++)
        totals[i] = now[group->configs[i]] - group->at_start[group->configs[i]];
    return result;
}

const struct source usage_source = {
    .traits = {.is_perturbed = true, .is_safe_in_handler = true, .scope = SCOPE_TARGET},
    .add = usage_add,
    .close = usage_close,
    .start = usage_start,
    .read = usage_read,
};
