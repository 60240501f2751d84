/* Each reading asks the driver, so a GPU that has gone gives an error and never an old value. */
#include <stdatomic.h>

#include "base/error.h"
#include "sources/gap.h"
#include "sources/nvidia/nvml/boards.h"
#include "sources/nvidia/nvml/nvml.h"
#include "util/array.h"

struct member {
    struct sensor *sensor;
    _Atomic long long first;  /* of a total, or NO_VALUE until it has had one; else 0 */
    _Atomic long long latest; /* as the driver gave it */
    _Atomic bool was_reset, has_told;
};

struct group {
    struct member *members;
    size_t count;
    bool allows_gaps;
};

static int nvml_add(struct group **handle, const struct counter *counter,
                    const struct target *target, int64_t threshold)
{
    (void)threshold;
    struct sensor *sensor = (struct sensor *)(uintptr_t)counter->config;
    if (!sensor->has_answered && boards_read(sensor, &(long long){0}) != PAPI_OK)
        return error_code();
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    struct member *members = array_grow(group->members, group->count, sizeof *members);
    if (!members)
        return error_out_of_memory();
    group->members = members;
    group->allows_gaps = target->allows_gaps;
    members[group->count++] = (struct member){.sensor = sensor};
    return PAPI_OK;
}

static void nvml_close(struct group *group)
{
    free(group->members);
    free(group);
}

static int read_member(struct member *member, long long *value)
{
    long long before = member->latest; /* so that it cannot be the later of the two */
    if (boards_read(member->sensor, value) != PAPI_OK)
        return error_code();
    if (!member->sensor->query->is_level && *value < before)
        member->was_reset = true;
    if (member->was_reset)
        return error_set(PAPI_ECLOST, "%s was reset while it was counted", member->sensor->name);
    atomic_compare_exchange_strong(&member->latest, &before, *value);
    atomic_compare_exchange_strong(&member->first, &(long long){NO_VALUE}, *value);
    *value -= member->first;
    return PAPI_OK;
}

static int nvml_start(struct group *group)
{
    for (struct member *each = group->members; each < group->members + group->count; each++) {
        bool is_level = each->sensor->query->is_level;
        each->first = is_level ? 0 : NO_VALUE;
        each->latest = 0;
        each->was_reset = false;
        if (!is_level && read_member(each, &(long long){0}) != PAPI_OK && !group->allows_gaps)
            return error_code();
    }
    return PAPI_OK;
}

static int nvml_read(struct group *group, long long *values, unsigned *flags)
{
    (void)flags;
    for (size_t i = 0; i < group->count; i++) {
        if (read_member(&group->members[i], &values[i]) == PAPI_OK)
            continue;
        if (!group->allows_gaps)
            return error_code();
        values[i] = source_gap(&group->members[i].has_told);
    }
    return PAPI_OK;
}

static int nvml_read_baseline(struct group *group, long long *values)
{
    return nvml_read(group, values, NULL);
}

static int nvml_peek(struct group *group, long long *values)
{
    for (size_t i = 0; i < group->count; i++)
        values[i] = group->members[i].latest - group->members[i].first;
    return PAPI_OK;
}

/* A level has nothing to reset. */
static int nvml_write(struct group *group, size_t position, const long long *value)
{
    if (!value)
        return PAPI_OK;
    return error_set(PAPI_ENOSUPP, "%s cannot be set: Papillon only reads a GPU",
                     group->members[position].sensor->name);
}

const struct source nvml_source = {
    .traits = {.is_perturbed = true,
               .is_copied_by_fork = true,
               .cannot_be_sampled = true,
               .scope = SCOPE_NODE},
    .add = nvml_add,
    .close = nvml_close,
    .start = nvml_start,
    .read = nvml_read,
    .read_baseline = nvml_read_baseline,
    .peek = nvml_peek,
    .write = nvml_write,
};
