#include "sources/sources.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/notice.h"
#include "base/settings.h"
#include "sources/node/node.h"
#include "sources/nvidia/nvml/nvml.h"
#include "sources/perf/devices.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/names/presets.h"
#include "sources/perf/perf.h"
#include "sources/perf/pmu.h"
#include "sources/perf/pool.h"
#include "sources/perf/proof/proof.h"
#include "sources/sde/sde.h"
#include "sources/software/software.h"
#include "sources/system/system.h"
#include "sources/thread_clock.h"

const struct source *const sources[SOURCE_COUNT] = {
    [SOURCE_NVML] = &nvml_source,           [SOURCE_NODE] = &node_source,
    [SOURCE_THREAD_IO] = &thread_io_source, [SOURCE_SDE] = &sde_source,
    [SOURCE_ENGINE] = &software_source,     [SOURCE_USAGE] = &usage_source,
    [SOURCE_UNCORE] = &perf_uncore_source,  [SOURCE_KERNEL] = &perf_kernel_source,
    [SOURCE_CLOCKS] = &clocks_source,       [SOURCE_PMU] = &perf_core_source,
};

#define FILTERS "this guest's host filters"

/* PAPILLON_SOURCE=hardware takes an event that is only in doubt at the user's word. */
static int judge(const struct counter *counter)
{
    int verdict = proof_judge(counter->sum);
    return verdict == PROOF_DOUBTFUL && settings_choice(SETTING_SOURCE) == SOURCE_HARDWARE
               ? PROOF_COUNTS
               : verdict;
}

static int refuse_filtered(const char *name, enum proof_verdict verdict)
{
    if (verdict == PROOF_DOUBTFUL)
        return error_set(PAPI_ENOEVNT,
                         FILTERS " some hardware events, and perhaps %s, which a trial left at 0 "
                                 "(PAPILLON_SOURCE=hardware trusts it)",
                         name);
    return error_set(PAPI_ENOEVNT, FILTERS " the hardware events for %s (%s)", name,
                     verdict == PROOF_REFUSED ? "the PMU does not implement them"
                                              : "they open, and stay at 0");
}

static int stand_in(int preset, const char *name, enum proof_verdict verdict,
                    struct counter *counter)
{
    struct failure earlier, of_software;
    error_save(&earlier);
    int result = settings_choice(SETTING_SOURCE) == SOURCE_HARDWARE
                     ? error_set(PAPI_ENOEVNT, "PAPILLON_SOURCE is hardware")
                     : software_find_preset(preset, counter);
    const char *obstacle =
        result == PAPI_OK && counter->source == SOURCE_ENGINE ? engine_unavailable() : NULL;
    if (obstacle)
        result = error_set(PAPI_ENOEVNT, "%s", obstacle);
    if (result == PAPI_OK) {
        counter->is_filtered = true;
        error_restore(&earlier);
    } else if (result == PAPI_ENOEVNT) {
        error_save(&of_software);
        refuse_filtered(name, verdict);
        error_set(result, "%s, and %s", error_reason(), of_software.reason);
    }
    return result;
}

static int find_on_pmu(int preset, const char *name, struct counter *counter)
{
    struct failure earlier;
    error_save(&earlier);
    bool is_unadvertised = false;
    int result = perf_presets_find(preset, name, counter, &is_unadvertised);
    if (result != PAPI_OK && !(is_unadvertised && proof_is_guest()))
        return result;
    error_restore(&earlier);
    int verdict = result == PAPI_OK ? judge(counter) : PROOF_REFUSED;
    if (verdict < 0)
        return verdict;
    return verdict == PROOF_COUNTS ? PAPI_OK : stand_in(preset, name, verdict, counter);
}

/* `absence` is NULL if there is a PMU, which is to be avoided. */
static int find_in_software(int preset, const char *name, const char *absence,
                            struct counter *counter)
{
    if (absence && settings_choice(SETTING_SOURCE) == SOURCE_HARDWARE)
        return error_set(PAPI_ENOEVNT, "PAPILLON_SOURCE is hardware, but %s", absence);
    int result = software_find_preset(preset, counter);
    if (result == PAPI_ENOEVNT && !absence)
        return error_set(PAPI_ECNFLCT, "%s needs hardware counters", name);
    if (result == PAPI_ENOEVNT)
        return error_set(result, "%s needs hardware counters (%s): %s", name, absence,
                         error_reason());
    return result;
}

int sources_find_preset(int preset, const char *name, bool avoids_pmu, struct counter *counter)
{
    const char *absence;
    int result = pmu_choose(&absence);
    if (result != PAPI_OK)
        return result;
    return absence || avoids_pmu ? find_in_software(preset, name, absence, counter)
                                 : find_on_pmu(preset, name, counter);
}

bool sources_pmu_defines(int preset)
{
    const char *absence;
    struct counter counter;
    struct failure earlier;
    error_save(&earlier);
    bool defines = pmu_choose(&absence) == PAPI_OK && !absence &&
                   perf_presets_find(preset, "", &counter, &(bool){false}) == PAPI_OK;
    error_restore(&earlier);
    return defines;
}

int sources_equivalent_preset(const struct counter *native)
{
    struct failure earlier;
    error_save(&earlier);
    size_t choice = 0;
    while (generic_preset(native, choice + 1) &&
           software_find_preset(generic_preset(native, choice), &(struct counter){0}) ==
               PAPI_ENOEVNT)
        choice++;
    error_restore(&earlier);
    return generic_preset(native, choice);
}

/* The same, but 0 if a qualifier asks for a mode that software does not see. */
static int preset_in_user_mode(const struct counter *native)
{
    return native->domain & ~PAPI_DOM_USER ? 0 : sources_equivalent_preset(native);
}

static int find_native_in_software(const char *absence, struct counter *counter)
{
    int preset = preset_in_user_mode(counter);
    if (preset)
        return find_in_software(preset, counter->name, absence, counter);
    if (!absence)
        return error_set(PAPI_ECNFLCT, "%s needs hardware counters", counter->name);
    if (generic_preset(counter, 0))
        return error_set(PAPI_ENOEVNT,
                         "%s needs hardware counters for any mode other than the user's, but %s",
                         counter->name, absence);
    return PAPI_OK; /* it is refused as it is added */
}

static int find_native_on_pmu(struct counter *counter)
{
    int verdict = judge(counter);
    if (verdict < 0)
        return verdict;
    /* The kernel's own refusal is explained as the event is added. */
    if (verdict == PROOF_COUNTS || verdict == PROOF_REFUSED)
        return PAPI_OK;
    int preset = preset_in_user_mode(counter);
    return preset ? stand_in(preset, counter->name, verdict, counter)
                  : refuse_filtered(counter->name, verdict);
}

int sources_find_native(struct counter *counter, bool avoids_pmu)
{
    const char *absence;
    int domain = counter->domain, result = PAPI_OK;
    if (counter->source != SOURCE_PMU || (result = pmu_choose(&absence)) != PAPI_OK)
        return result;
    if (!absence && !(avoids_pmu && generic_preset(counter, 0)))
        result = find_native_on_pmu(counter);
    if (result == PAPI_OK && (absence || avoids_pmu))
        result = find_native_in_software(absence, counter);
    counter->domain = domain;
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
                      struct target target, struct placement *placement)
{
    if (counter->domain)
        target.domain = counter->domain;
    if (!(target.domain & PAPI_DOM_USER))
        return error_set(PAPI_EINVAL_DOM, "estimated cycles cannot leave out user mode");
    if (target.cpu >= 0)
        return error_set(PAPI_ENOSUPP,
                         "a whole processor's cycles cannot be estimated; they need a PMU");
    if (target_is_own_thread(&target))
        return add_to(SOURCE_CLOCKS, groups, counter, &target, 0, placement);
    struct counter clock = generic_task_clock();
    clock.provenance = counter->provenance;
    clock.per_millisecond = counter->per_millisecond;
    return add_to(SOURCE_KERNEL, groups, &clock, &target, 0, placement);
}

int sources_add(struct group *groups[SOURCE_COUNT], const struct counter *counter,
                const struct target *target, int64_t threshold, struct placement *placement)
{
    struct failure earlier;
    error_save(&earlier);
    int result;
    if (counter->source == SOURCE_CLOCKS)
        result = add_cycles(groups, counter, *target, placement);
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
        notice("%s, so %s%scycles are estimated from CPU time (PAPILLON_QUIET=1 hides this line)",
               absence ? absence : FILTERS " some hardware events",
               absence ? "" : "in a set that needs one, ",
               engine_unavailable()
                   ? ""
                   : "instructions are counted in software, misses are modelled and ");
}

void sources_forget(void)
{
    pmu_forget();
    proof_forget();
    perf_presets_forget();
    devices_forget();
    pool_forget();
    thread_clock_release();
}
