#include "sources/perf/pmu.h"

#include <errno.h>
#include <stdint.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/settings.h"
#include "sources/perf/devices.h"
#include "util/text.h"

static struct {
    _Atomic bool is_known;
    char absence[FAILURE_REASON_SIZE];
} pmu;

static const struct perf_event_attr instructions = {
    .type = PERF_TYPE_HARDWARE,
    .config = PERF_COUNT_HW_INSTRUCTIONS,
    .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
    .exclude_kernel = true,
    .exclude_hv = true,
    .exclude_guest = true,
};

/* Debian and Ubuntu add levels above this, which CAP_PERFMON does not override. */
enum { HIGHEST_STANDARD_PARANOIA = 2 };

static int explain_permission(const char *name, const struct perf_event_attr *attributes,
                              const struct target *target)
{
    long long paranoid;
    int allowed = target->cpu >= 0 && !target->task ? 0 : attributes->exclude_kernel ? 2 : 1;
    bool is_kernels_own = errno == EACCES;
    if (is_kernels_own && file_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid) &&
        paranoid > allowed)
        return error_set(
            PAPI_EPERM,
            "kernel.perf_event_paranoid is %lld, and %s needs %d or less, or CAP_PERFMON%s",
            paranoid, name, allowed,
            paranoid > HIGHEST_STANDARD_PARANOIA ? " (CAP_SYS_ADMIN at this level)" : "");
    if (is_kernels_own && target->task)
        return error_set(PAPI_EPERM, "counting task %d needs the right to trace it, or CAP_PERFMON",
                         target->task);
    return error_set(PAPI_EPERM, "a security policy, such as that of a container without "
                                 "CAP_PERFMON, refuses perf_event_open");
}

int pmu_explain_refusal(const char *name, const struct perf_event_attr *attributes,
                        const struct target *target)
{
    if (errno == ENODEV && target->cpu >= 0)
        return error_set(PAPI_EINVAL, "processor %d is offline", target->cpu);
    if (errno == ENOSPC && attributes->type == PERF_TYPE_BREAKPOINT)
        return error_set(PAPI_ECNFLCT, "the processor has no debug register left for %s", name);
    switch (errno) {
    case EACCES:
    case EPERM:
        return explain_permission(name, attributes, target);
    case ESRCH:
        return error_set(PAPI_ESYS, "there is no task %d to count", target->task);
    case EBUSY:
        return error_set(PAPI_ECNFLCT, "another user has sole use of the PMU that counts %s", name);
    case ENOSYS:
        return error_set(PAPI_ENOSUPP, "this kernel, or a sandbox, does not offer perf_event_open");
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case EOPNOTSUPP:
    case EINVAL:
        return error_set(PAPI_ENOEVNT, "the kernel cannot %s %s on this machine",
                         attributes->sample_period ? "sample" : "count", name);
    default:
        return error_from_errno("cannot open a counter for %s", name);
    }
}

/* Some hypervisors offer counters that open and then stay at zero. A counter that has not run at
 * all proves nothing: it may be waiting for its turn, or for another kind of core. */
static bool stays_at_zero(int descriptor)
{
    struct {
        uint64_t count, time_running;
    } reading = {0};
    for (volatile int i = 0; i < 1000; i++)
        continue;
    perf_syscall_read(descriptor, &reading, sizeof reading);
    return reading.count == 0 && reading.time_running > 0;
}

static int look(void)
{
    struct failure earlier;
    error_save(&earlier);
    const char *absence = "";
    int descriptor = perf_syscall_open(&instructions, &OWN_THREAD, -1);
    if (descriptor >= 0) {
        if (stays_at_zero(descriptor))
            absence = "this machine's hardware counters do not count";
        perf_syscall_close(descriptor);
    } else {
        int code = pmu_explain_refusal("hardware counting", &instructions, &OWN_THREAD);
        if (code == PAPI_ESYS || code == PAPI_ENOMEM)
            return code;
        absence = code == PAPI_ENOEVNT ? "this machine has no hardware counters" : error_reason();
    }
    text_copy(pmu.absence, sizeof pmu.absence, absence);
    pmu.is_known = true;
    error_restore(&earlier);
    return PAPI_OK;
}

int pmu_probe(const char **absence)
{
    lock_take(LOCK_PMU);
    int result = pmu.is_known ? PAPI_OK : look();
    *absence = pmu.absence[0] ? pmu.absence : NULL;
    lock_release(LOCK_PMU);
    return result;
}

int pmu_choose(const char **absence)
{
    *absence = "PAPILLON_SOURCE is software";
    return settings_choice(SETTING_SOURCE) == SOURCE_SOFTWARE ? PAPI_OK : pmu_probe(absence);
}

bool pmu_allows_register_reads(void)
{
    const char *absence;
    const struct cores *cores =
        pmu_choose(&absence) == PAPI_OK && !absence ? devices_cores() : NULL;
    if (!cores || cores->is_hybrid)
        return false;
    struct perf_event_attr attributes = instructions;
    attributes.config1 = cores->kinds[0]->user_read_bit;
    int descriptor = perf_syscall_open(&attributes, &OWN_THREAD, -1);
    if (descriptor < 0)
        return false;
    event_page *page = perf_syscall_map(descriptor);
    bool is_allowed = page && page->cap_user_rdpmc && page->index;
    if (page)
        perf_syscall_unmap(page);
    perf_syscall_close(descriptor);
    return is_allowed;
}

void pmu_forget(void)
{
    pmu.is_known = false;
}
