#include "sources/sde/sde.h"

#include <stdlib.h>

#include "base/error.h"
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
    for (size_t i = 0; i < group->count; i++)
        group->bridge->stop(group->members[i].probe);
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

static int read_numbers(const struct group *group, long long *values)
{
    int result = PAPI_OK;
    for (size_t i = 0; result == PAPI_OK && i < group->count; i++)
        result = report(group->members[i].name,
                        group->bridge->read(group->members[i].probe, &values[i]));
    return result;
}

static int make_copies(const struct group *group, long long *values)
{
    for (size_t i = 0; i < group->count; i++) {
        const struct sde_failure *failure =
            group->bridge->copy(group->members[i].probe, &values[i]);
        if (!failure)
            continue;
        for (size_t made = 0; made < i; made++)
            group->bridge->discard(group->members[made].probe, values[made]);
        return report(group->members[i].name, failure);
    }
    return PAPI_OK;
}

/* A copy reads as 0 until it is made. */
static int read_with_gaps(const struct group *group, long long *values)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->bridge->read(group->members[i].probe, &values[i]) ||
            (values[i] == 0 && group->bridge->facts(group->members[i].event).shape == SDE_COPY))
            values[i] = NO_VALUE;
    return PAPI_OK;
}

/* Copies come last, so that one holds at least as many records as the :CNT beside it says. */
static int sde_read(struct group *group, long long *values, unsigned *flags)
{
    (void)flags;
    if (group->allows_gaps)
        return read_with_gaps(group, values);
    int result = read_numbers(group, values);
    return result == PAPI_OK ? make_copies(group, values) : result;
}

static int sde_peek(struct group *group, long long *values)
{
    int result = PAPI_OK;
    for (size_t i = 0; result == PAPI_OK && i < group->count; i++)
        result = report(group->members[i].name,
                        group->bridge->peek(group->members[i].probe, &values[i]));
    return result;
}

static int sde_write(struct group *group, size_t position, const long long *value)
{
    return report(group->members[position].name,
                  group->bridge->write(group->members[position].probe, value));
}

/* libsde disarms every alarm in a forked child itself, so there is no `forked`. */
const struct source sde_source = {
    .traits = {.may_have_gaps = true, .scope = SCOPE_PROCESS},
    .add = sde_add,
    .close = sde_close,
    .start = sde_start,
    .read = sde_read,
    .peek = sde_peek,
    .stop = sde_stop,
    .write = sde_write,
};
