#include "sources/sources.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/notice.h"
#include "base/settings.h"
#include "sources/node/node.h"
#include "sources/perf/devices.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/names/presets.h"
#include "sources/perf/perf.h"
#include "sources/perf/pmu.h"
#include "sources/perf/pool.h"
#include "sources/sde/sde.h"
#include "sources/software/software.h"
#include "sources/system/system.h"
#include "sources/thread_clock.h"

const struct source *const sources[SOURCE_COUNT] = {
    [SOURCE_NODE] = &node_source,          [SOURCE_SDE] = &sde_source,
    [SOURCE_ENGINE] = &software_source,    [SOURCE_USAGE] = &usage_source,
    [SOURCE_UNCORE] = &perf_uncore_source, [SOURCE_KERNEL] = &perf_kernel_source,
    [SOURCE_CLOCKS] = &clocks_source,      [SOURCE_PMU] = &perf_core_source,
};

int sources_find_preset(int preset, const char *name, struct counter *counter)
{
    const char *absence;
    int result = pmu_choose(&absence);
    if (result != PAPI_OK)
        return result;
    if (!absence)
        return perf_presets_find(preset, name, counter);
    if (settings_choice(SETTING_SOURCE) == SOURCE_HARDWARE)
        return error_set(PAPI_ENOEVNT, "PAPILLON_SOURCE is hardware, but %s", absence);
    result = software_find_preset(preset, counter);
    if (result == PAPI_ENOEVNT)
        return error_set(result, "%s needs hardware counters (%s): %s", name, absence,
                         error_reason());
    return result;
}

static int check_pmu(const struct counter *counter)
{
    const char *absence;
    int result = pmu_choose(&absence);
    if (result == PAPI_OK && absence)
        return error_set(PAPI_ENOEVNT, "%s needs hardware counters, but %s", counter->name,
                         absence);
    return result;
}

static int add_to(enum source_id id, struct group *groups[SOURCE_COUNT],
                  const struct counter *counter, const struct target *target, int64_t threshold,
                  struct placement *placement)
{
    *placement = (struct placement){id, id == SOURCE_USAGE ? WAKE_BY_TIMER : counter->wake, 0};
    return sources[id]->add(&groups[id], counter, target,
                            placement->wake == WAKE_BY_TIMER ? 0 : threshold);
}

/* PAPI_DOM_ALL means every mode that may be counted. */
static int add_perf_event(struct group *groups[SOURCE_COUNT], const struct counter *counter,
                          const struct target *target, int64_t threshold,
                          struct placement *placement)
{
    int domain = counter->domain ? counter->domain : target->domain;
    if (counter->source == SOURCE_KERNEL && !(domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)))
        return error_set(PAPI_EINVAL_DOM, "%s never happens in hypervisor mode", counter->name);
    int result = add_to(counter->source, groups, counter, target, threshold, placement);
    struct counter narrowed = *counter;
    bool is_narrowed = (result == PAPI_EPERM || result == PAPI_ENOSUPP) && !counter->domain &&
                       target->domain == PAPI_DOM_ALL;
    if (is_narrowed) {
        narrowed.domain = PAPI_DOM_USER;
        result = add_to(counter->source, groups, &narrowed, target, threshold, placement);
    }
    if ((result == PAPI_EPERM || result == PAPI_ENOSUPP) && usage_can_count(&narrowed, target))
        result = add_to(SOURCE_USAGE, groups, counter, target, threshold, placement);
    else if (is_narrowed)
        placement->flags = PAPILLON_USER_ONLY;
    return result;
}

/* Other tasks' processor time comes from the kernel's task clock. */
static int add_cycles(struct group *groups[SOURCE_COUNT], const struct counter *counter,
                      const struct target *target, struct placement *placement)
{
    if (!(target->domain & PAPI_DOM_USER))
        return error_set(PAPI_EINVAL_DOM, "estimated cycles cannot leave out user mode");
    if (target->cpu >= 0)
        return error_set(PAPI_ENOSUPP,
                         "a whole processor's cycles cannot be estimated; they need a PMU");
    if (target_is_own_thread(target))
        return add_to(SOURCE_CLOCKS, groups, counter, target, 0, placement);
    struct counter clock = generic_task_clock();
    clock.provenance = counter->provenance;
    clock.per_millisecond = counter->per_millisecond;
    return add_to(SOURCE_KERNEL, groups, &clock, target, 0, placement);
}

int sources_add(struct group *groups[SOURCE_COUNT], const struct counter *counter,
                const struct target *target, int64_t threshold, struct placement *placement)
{
    struct failure earlier;
    error_save(&earlier);
    int result;
    if (counter->source == SOURCE_CLOCKS)
        result = add_cycles(groups, counter, target, placement);
    else if (clocks_can_count(counter, target))
        result = add_to(SOURCE_CLOCKS, groups, counter, target, threshold, placement);
    else if (counter->source == SOURCE_PMU && check_pmu(counter) != PAPI_OK)
        result = error_code();
    else if (counter->source == SOURCE_PMU || counter->source == SOURCE_KERNEL)
        result = add_perf_event(groups, counter, target, threshold, placement);
    else
        result = add_to(counter->source, groups, counter, target, threshold, placement);
    if (result == PAPI_OK)
        error_restore(&earlier);
    return result;
}

void sources_close(struct group *groups[SOURCE_COUNT])
{
    for (int id = 0; id < SOURCE_COUNT; id++) {
        if (groups[id])
            sources[id]->close(groups[id]);
        groups[id] = NULL;
    }
}

void sources_announce(const struct counter *counter)
{
    static atomic_flag has_spoken = ATOMIC_FLAG_INIT;
    const char *absence;
    bool is_software = counter->source == SOURCE_ENGINE || counter->source == SOURCE_CLOCKS;
    if (is_software && settings_choice(SETTING_SOURCE) == SOURCE_AUTO &&
        pmu_probe(&absence) == PAPI_OK && !atomic_flag_test_and_set(&has_spoken))
        notice("%s, so %scycles are estimated from CPU time (PAPILLON_QUIET=1 hides this line)",
               absence,
               engine_unavailable()
                   ? ""
                   : "instructions are counted in software, misses are modelled and ");
}

void sources_forget(void)
{
    pmu_forget();
    perf_presets_forget();
    devices_forget();
    pool_forget();
    thread_clock_release();
}
