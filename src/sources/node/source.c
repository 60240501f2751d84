/* Each reading opens its files anew. That is how a device that has gone is noticed. Only the
 * poller keeps descriptors. */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "sources/gap.h"
#include "sources/node/node.h"
#include "sources/node/poller.h"
#include "util/array.h"

struct member {
    const struct gauge *gauge;
    size_t leader; /* the first member that has the same file */
    uint64_t device;
    struct total total;
    struct polled_gauge *polled; /* NULL if it does not wrap */
    _Atomic bool has_told;
};

struct group {
    pid_t task;                     /* that it is attached to, or 0 */
    bool is_foreign;                /* that is of another process */
    pid_t thread;                   /* whose gauges of one thread it reads, since its start */
    struct own_io_account *account; /* NULL unless the library adds to one of its gauges */
    bool allows_gaps;
    size_t count;
    struct member *members;
};

static pid_t task_for(const struct group *group, const struct gauge *gauge)
{
    if (gauge->scope == SCOPE_TARGET)
        return group->thread == gettid() ? 0 : group->thread;
    return gauge->scope == SCOPE_PROCESS && group->is_foreign ? group->task : 0;
}

/* Without the library's own share. */
static int read_gauges(const struct group *group, const struct gauge *const *gauges, size_t count,
                       long long *values)
{
    struct own_io_section section;
    long long own[OWN_IO_FIGURES];
    bool has_share = false;
    for (size_t i = 0; i < count; i++)
        has_share |= group->account && gauges[i]->kind->includes != OWN_IO_NOTHING;
    if (!has_share)
        return gauge_read(gauges, count, task_for(group, *gauges), values);
    own_io_settle(&section, group->account, own);
    int result = gauge_read(gauges, count, task_for(group, *gauges), values);
    own_io_end(&section);
    for (size_t i = 0; i < count; i++)
        values[i] -= own[gauges[i]->kind->includes];
    return result;
}

static uint64_t device_of(const struct gauge *gauge)
{
    return gauge->scope == SCOPE_NODE ? file_identity(gauge->device) : 0;
}

/* Reads one file, and gives its members' values as the file has them. */
static int read_with(struct group *group, size_t leader, bool is_start, long long *raws)
{
    const struct gauge *gauges[group->count];
    unsigned long long before[group->count];
    long long values[group->count];
    size_t positions[group->count], count = 0;
    for (size_t i = leader; i < group->count; i++) {
        if (group->members[i].leader == leader) {
            positions[count] = i;
            before[count] = group->members[i].total.sum;
            gauges[count++] = group->members[i].gauge;
        }
    }
    int result = read_gauges(group, gauges, count, values);
    for (size_t i = 0; result == PAPI_OK && i < count; i++) {
        struct member *member = &group->members[positions[i]];
        raws[positions[i]] = values[i];
        if (is_start) {
            total_start(&member->total, values[i]);
            member->device = device_of(member->gauge);
        } else if (member->device && member->device != device_of(member->gauge)) {
            member->total.loss = "is of a device that was removed while it was counted";
        }
        if (!is_start && !member->gauge->kind->is_level)
            total_advance(&member->total, member->gauge, before[i], values[i]);
    }
    return result;
}

static int read_all(struct group *group, bool is_start, long long *values)
{
    for (size_t i = 0; i < group->count; i++) {
        struct member *member = &group->members[i];
        int result = member->leader == i ? read_with(group, i, is_start, values) : PAPI_OK;
        if (result != PAPI_OK)
            for (size_t j = i; j < group->count; j++)
                if (group->members[j].leader == i)
                    values[j] = NO_VALUE;
        if (result == PAPI_OK && member->total.loss)
            result = error_set(PAPI_ECLOST, "%s %s", member->gauge->name, member->total.loss);
        if (result != PAPI_OK && (result != PAPI_ECLOST || is_start || !group->allows_gaps))
            return result;
        if (result != PAPI_OK)
            values[i] = source_gap(&member->has_told);
        else if (values[i] != NO_VALUE)
            values[i] = gauge_scale(member->gauge, member->gauge->kind->is_level
                                                       ? values[i]
                                                       : (long long)member->total.sum);
    }
    return PAPI_OK;
}

static int check_target(const struct gauge *gauge, const struct target *target)
{
    if (gauge->scope != SCOPE_NODE && (target->cpu >= 0 || target->inherits))
        return error_set(PAPI_ECMP, "%s is of one %s, not of a processor or of descendants",
                         gauge->name, gauge->scope == SCOPE_TARGET ? "thread" : "process");
    return PAPI_OK;
}

static int node_add(struct group **handle, const struct counter *counter,
                    const struct target *target, int64_t threshold)
{
    (void)threshold;
    const struct gauge *gauge = (const struct gauge *)(uintptr_t)counter->config;
    long long value;
    if (check_target(gauge, target) != PAPI_OK)
        return error_code();
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    group->task = target->task;
    group->allows_gaps = target->allows_gaps;
    group->is_foreign = !target_task_is_of_this_process(target);
    group->thread = group->task ? group->task : gettid();
    int result = gauge_read(&gauge, 1, task_for(group, gauge), &value);
    if (result != PAPI_OK)
        return result == PAPI_ECLOST ? error_set(PAPI_ENOEVNT, "%s", error_reason()) : result;
    if (gauge->kind->includes != OWN_IO_NOTHING && !group->is_foreign && !group->account &&
        !(group->account = own_io_open()))
        return error_out_of_memory();
    struct member *members = array_grow(group->members, group->count, sizeof *members);
    if (!members)
        return error_out_of_memory();
    group->members = members;
    struct polled_gauge *polled = gauge->modulus ? poller_make(gauge) : NULL;
    if (gauge->modulus && !polled)
        return error_code();
    members[group->count++] = (struct member){.gauge = gauge, .polled = polled};
    while (strcmp(members[members[group->count - 1].leader].gauge->path, gauge->path) != 0)
        members[group->count - 1].leader++;
    return PAPI_OK;
}

static void node_close(struct group *group)
{
    for (size_t i = 0; i < group->count; i++)
        free(group->members[i].polled);
    if (group->account)
        own_io_close(group->account);
    free(group->members);
    free(group);
}

static void node_stop(struct group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->members[i].polled)
            poller_remove(group->members[i].polled);
}

static int node_start(struct group *group)
{
    long long values[group->count];
    group->thread = group->task ? group->task : gettid();
    if (group->account)
        own_io_follow(group->account, group->members->gauge->scope == SCOPE_TARGET
                                          ? group->thread
                                          : OWN_IO_ALL_THREADS);
    int result = read_all(group, true, values);
    for (size_t i = 0; result == PAPI_OK && i < group->count; i++)
        if (group->members[i].polled)
            result = poller_add(group->members[i].polled, &group->members[i].total);
    if (result != PAPI_OK)
        node_stop(group);
    return result;
}

static int node_read(struct group *group, long long *values, unsigned *flags)
{
    (void)flags;
    return read_all(group, false, values);
}

/* A level has nothing to reset. */
static int node_write(struct group *group, size_t position, const long long *value)
{
    if (!value)
        return PAPI_OK;
    return error_set(PAPI_ENOSUPP, "%s is a level that the kernel reports, and cannot be set",
                     group->members[position].gauge->name);
}

const struct source node_source = {
    .traits = {.is_perturbed = true, .is_safe_in_handler = true, .scope = SCOPE_PROCESS},
    .add = node_add,
    .close = node_close,
    .start = node_start,
    .read = node_read,
    .stop = node_stop,
    .write = node_write,
    .forked = node_stop,
};

/* The engine's reading is in the account, and it writes nothing. */
const struct source thread_io_source = {
    .traits = {.is_safe_in_handler = true, .scope = SCOPE_TARGET},
    .add = node_add,
    .close = node_close,
    .start = node_start,
    .read = node_read,
};
