#include "sources/sde/sde.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/notice.h"
#include "base/sample_signal.h"
#include "sources/sde/loader.h"

struct group {
    const struct sde_bridge *bridge;
    bool allows_gaps;
    size_t count;
    struct {
        struct sde_event *event;
        struct sde_probe *probe;
        const char *name;
        const struct sde_failure *_Atomic gap; /* why the latest reading had no value */
        bool has_told;
    } members[MAX_COUNTERS];
};

/* A long name must not crowd out the reason. */
static int report(const char *name, const struct sde_failure *failure)
{
    return failure ? error_set(failure->code, "%.160s %s", name, failure->reason) : PAPI_OK;
}

static int sde_add(struct group **handle, const struct counter *counter,
                   const struct target *target, int64_t threshold)
{
    enum sde_shape shape = counter->type;
    if (target->cpu != -1 || target->inherits || !target_task_is_of_this_process(target))
        return error_set(PAPI_ECMP,
                         "%.160s cannot be counted for a processor, a child or another process",
                         counter->name);
    if (threshold > 0 && shape == SDE_COPY)
        return error_set(PAPI_ECMP, "%.160s is not a number, so it cannot be sampled",
                         counter->name);
    const struct sde_bridge *bridge = loader_load();
    if (!bridge)
        return error_code();
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();

    struct group *group = *handle;
    group->bridge = bridge;
    group->allows_gaps = target->allows_gaps;
    group->members[group->count].name = counter->name;
    group->members[group->count].event = (void *)(uintptr_t)counter->config;
    int result =
        report(counter->name, bridge->open(group->members[group->count].event, shape, threshold,
                                           &group->members[group->count].probe));
    group->count += result == PAPI_OK;
    return result;
}

static void sde_close(struct group *group)
{
    for (size_t i = 0; i < group->count; i++)
        group->bridge->close(group->members[i].probe);
    free(group);
}

static void sde_stop(struct group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        group->bridge->stop(group->members[i].probe);
        const struct sde_failure *gap = group->members[i].gap;
        if (gap && !group->allows_gaps && !group->members[i].has_told) {
            group->members[i].has_told = true;
            notice("there is no value for %.160s, which %s", group->members[i].name, gap->reason);
        }
    }
}

static int sde_start(struct group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        const struct sde_failure *failure =
            group->bridge->start(group->members[i].probe, sample_signal_number());
        if (failure) {
            sde_stop(group);
            return report(group->members[i].name, failure);
        }
    }
    return PAPI_OK;
}

static int make_copies(struct group *group, long long *values)
{
    for (size_t i = 0; i < group->count; i++) {
        const struct sde_failure *failure =
            values[i] == NO_VALUE ? NULL : group->bridge->copy(group->members[i].probe, &values[i]);
        if (failure && failure->code == PAPI_ECLOST) {
            group->members[i].gap = failure;
            values[i] = NO_VALUE;
        } else if (failure) {
            for (size_t made = 0; made < i; made++)
                if (values[made] != NO_VALUE)
                    group->bridge->discard(group->members[made].probe, values[made]);
            return report(group->members[i].name, failure);
        }
    }
    return PAPI_OK;
}

/* A copy reads as 0 until it is made. Copies come last, so that one holds at least as many records
 * as the :CNT beside it says. */
static int sde_read(struct group *group, long long *values, unsigned *flags)
{
    (void)flags;
    for (size_t i = 0; i < group->count; i++) {
        const struct sde_failure *gap = group->bridge->read(group->members[i].probe, &values[i]);
        atomic_store_explicit(&group->members[i].gap, gap, memory_order_relaxed);
        if (gap || (group->allows_gaps && values[i] == 0 &&
                    group->bridge->facts(group->members[i].event).shape == SDE_COPY))
            values[i] = NO_VALUE;
    }
    return group->allows_gaps ? PAPI_OK : make_copies(group, values);
}

static int sde_peek(struct group *group, long long *values)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->bridge->peek(group->members[i].probe, &values[i]))
            values[i] = 0;
    return PAPI_OK;
}

static int sde_write(struct group *group, size_t position, const long long *value)
{
    return report(group->members[position].name,
                  group->bridge->write(group->members[position].probe, value));
}

/* libsde disarms every alarm in a forked child itself, so there is no `forked`. */
const struct source sde_source = {
    .traits = {.is_copied_by_fork = true, .scope = SCOPE_PROCESS},
    .add = sde_add,
    .close = sde_close,
    .start = sde_start,
    .read = sde_read,
    .peek = sde_peek,
    .stop = sde_stop,
    .write = sde_write,
};
