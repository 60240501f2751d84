#include "sources/perf/capacity.h"

#include <errno.h>

#include "base/error.h"
#include "sources/perf/pmu.h"

enum { MOST_HARDWARE_COUNTERS = 34 };

enum verdict { FITS, TOO_LARGE, CROWDED_OUT, UNTRIED };

/* Opens a copy of the kernel group on the calling thread, with `extra` too if that is given. A
 * pinned copy runs at once, or never; a copy that is not stays off. Returns a verdict or an error.
 */
static int try_copy(const struct kernel_group *group, const struct slot *extra, bool is_pinned)
{
    size_t count = group->count + (extra != NULL), opened = 0;
    int descriptors[count];
    int verdict = FITS;
    while (verdict == FITS && opened < count) {
        const struct slot *slot = opened < group->count ? &group->slots[opened] : extra;
        struct perf_event_attr attributes = slot->attributes;
        attributes.sample_period = 0;
        attributes.inherit = false;
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
        /* Arm's check passes over a leader that is off, unless it is due to come on. */
        attributes.disabled = attributes.enable_on_exec = opened == 0;
        attributes.pinned = is_pinned && opened == 0;
        descriptors[opened] =
            perf_syscall_open(&attributes, &OWN_THREAD, opened ? descriptors[0] : -1);
        if (descriptors[opened] >= 0)
            opened++;
        else if (opened && (errno == EINVAL || errno == ENOSPC))
            verdict = TOO_LARGE;
        else
            verdict = pmu_explain_refusal(slot->name, &attributes, &OWN_THREAD);
    }
    if (verdict == FITS && is_pinned) {
        struct timed_count reading;
        perf_syscall_enable(descriptors[0], true);
        if (perf_syscall_read(descriptors[0], &reading, sizeof reading) != sizeof reading)
            verdict = CROWDED_OUT;
        else if (reading.running_ns == 0)
            verdict = UNTRIED; /* the thread is on another kind of core */
    }
    while (opened)
        perf_syscall_close(descriptors[--opened]);
    return verdict;
}

static bool watchdog_is_on(void)
{
    long long is_on;
    return file_read_number("/proc/sys/kernel/nmi_watchdog", &is_on) && is_on;
}

static struct part cycles_on(const struct cores *cores, const struct device *kind)
{
    struct part cycles = sum_core_part(cores, kind, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    cycles.name = "cycles";
    return cycles;
}

static int judge(const struct cores *cores, const struct kernel_group *group, bool may_disturb)
{
    int verdict = try_copy(group, NULL, may_disturb);
    if (!(verdict == UNTRIED || (verdict == FITS && !may_disturb)) || !watchdog_is_on())
        return verdict;
    struct part cycles = cycles_on(cores, group->device);
    struct slot watchdog = kernel_group_slot_for(&cycles, PAPI_DOM_USER, &OWN_THREAD);
    verdict = try_copy(group, &watchdog, false);
    return verdict == TOO_LARGE ? CROWDED_OUT : verdict;
}

int capacity_check(const struct cores *cores, const struct kernel_group *group, bool may_disturb)
{
    const char *name = group->slots[group->count - 1].name;
    int verdict = judge(cores, group, may_disturb);
    if (verdict == TOO_LARGE)
        return kernel_group_no_room(name);
    if (verdict == CROWDED_OUT)
        return error_set(PAPI_ECNFLCT,
                         "the PMU has no counter left for %s, since %s; PAPI_set_multiplex would "
                         "share the rest",
                         name,
                         watchdog_is_on()
                             ? "the NMI watchdog holds one (kernel.nmi_watchdog=0 frees it)"
                             : "another user holds some");
    return verdict < 0 ? verdict : PAPI_OK;
}

int capacity_count_counters(void)
{
    const struct cores *cores = devices_cores();
    struct slot slots[MOST_HARDWARE_COUNTERS];
    size_t fewest = cores ? MOST_HARDWARE_COUNTERS : 0;
    for (size_t kind = 0; cores && kind < cores->count; kind++) {
        struct part cycles = cycles_on(cores, cores->kinds[kind]);
        struct kernel_group group = {.slots = slots};
        do
            slots[group.count++] = kernel_group_slot_for(&cycles, PAPI_DOM_USER, &OWN_THREAD);
        while (try_copy(&group, NULL, false) == FITS && group.count < MOST_HARDWARE_COUNTERS);
        fewest = group.count - 1 < fewest ? group.count - 1 : fewest;
    }
    return (int)fewest;
}
