#include "events/component_info.h"

#include <signal.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/sample_signal.h"
#include "events/catalogue.h"
#include "events/components.h"
#include "sources/perf/capacity.h"
#include "sources/perf/names/families.h"
#include "sources/perf/names/pfm.h"
#include "sources/perf/pmu.h"
#include "sources/sources.h"

/* Software counters have no limit of their own, but programs size arrays and loops by this number,
 * and an overflow vector has a bit for each. */
enum { SOFTWARE_COUNTERS = 32 };

/* Of a component that has events, and is there. */
static int count_counters(int component)
{
    const char *absence;
    if (component != COMPONENT_CPU || pmu_choose(&absence) != PAPI_OK || absence)
        return SOFTWARE_COUNTERS;
    return pfm_counters() > 0 ? pfm_counters() : capacity_count_counters();
}

int component_info_counters(int component)
{
    const struct family *family = components[component].family;
    if (!family || component_defaults[component].is_disabled)
        return 0;
    struct failure earlier;
    error_save(&earlier);
    bool is_absent = family->check && family->check(family) != PAPI_OK;
    error_restore(&earlier);
    return is_absent ? 0 : count_counters(component);
}

static int count_events(int code, int component)
{
    int count = 0;
    struct definition definition;
    for (int how = PAPI_ENUM_FIRST; catalogue_step(&code, how, component) == PAPI_OK;
         how = PAPI_ENUM_EVENTS)
        count += IS_NATIVE(code) || event_check(event_by_code(code), &definition) == PAPI_OK;
    return count;
}

/* A PMU has hundreds, each of which is tried, and programs ask for this again and again. */
static int count_natives(int component)
{
    _Atomic int *known = &component_defaults[component].native_count;
    if (*known)
        return *known;
    int count = count_events(PAPI_NATIVE_MASK, component);
    if ((component == COMPONENT_CPU || component == COMPONENT_UNCORE) &&
        error_last() == PAPI_ENOEVNT)
        *known = count;
    return count;
}

static bool can_count(int code, struct target target)
{
    struct group *groups[SOURCE_COUNT] = {0};
    struct counter counter;
    struct placement placement;
    bool can = sources_find_preset(code, "", &counter) == PAPI_OK &&
               sources_add(groups, &counter, &target, 0, &placement) == PAPI_OK;
    sources_close(groups);
    return can;
}

/* Domains are those in which the presets count. */
static void describe_processor(PAPI_component_info_t *info)
{
    if (can_count(PAPI_TOT_CYC, (struct target){.domain = PAPI_DOM_KERNEL, .cpu = -1}))
        info->available_domains |= PAPI_DOM_KERNEL | PAPI_DOM_SUPERVISOR;
    info->available_granularities |= PAPI_GRN_SYS;
    info->attach = info->cpu = info->inherit = info->cntr_umasks = true;
    info->kernel_multiplex = info->fast_real_timer = true;
    info->fast_counter_read = pmu_allows_register_reads();
    for (size_t i = 0; i < PAPI_PMU_MAX - 1 && names_usable_pmu(i); i++)
        info->pmu_names[i] = (char *)names_usable_pmu(i);
}

static void describe_uncore(PAPI_component_info_t *info)
{
    info->available_domains = PAPI_DOM_ALL;
    info->available_granularities |= PAPI_GRN_SYS;
    info->cpu = info->cntr_umasks = info->kernel_multiplex = true;
    for (size_t i = 0; i < PAPI_PMU_MAX - 1 && names_uncore_pmu(i); i++)
        info->pmu_names[i] = (char *)names_uncore_pmu(i);
}

void component_info_fill(int component, bool with_events, PAPI_component_info_t *info)
{
    const struct component *own = &components[component];
    *info = (PAPI_component_info_t){
        .CmpIdx = component,
        .default_domain = components_default_domain(component),
        .available_domains = PAPI_DOM_USER,
        .default_granularity = components_default_granularity(component),
        .available_granularities = PAPI_GRN_THR,
        .hardware_intr_sig = sample_signal_number() ? sample_signal_number() : SIGURG,
        .hardware_intr = own->family != NULL,
    };
    struct utsname system;
    text_copy(info->name, sizeof info->name, own->name);
    text_copy(info->short_name, sizeof info->short_name, own->short_name);
    text_copy(info->description, sizeof info->description, own->description);
    text_copy(info->version, sizeof info->version, PAPILLON_VERSION);
    text_copy(info->support_version, sizeof info->support_version, "Papillon " PAPILLON_VERSION);
    text_copy(info->kernel_version, sizeof info->kernel_version,
              uname(&system) == 0 ? system.release : "");

    struct failure earlier;
    error_save(&earlier);
    info->disabled = components_check_enabled(component);
    if (!info->disabled && with_events && own->family && own->family->check)
        info->disabled = own->family->check(own->family);
    if (info->disabled) {
        text_copy(info->disabled_reason, sizeof info->disabled_reason, error_reason());
    } else if (with_events) {
        info->initialized = true;
        info->num_cntrs = own->family ? count_counters(component) : 0;
        info->num_mpx_cntrs = own->family ? MAX_COUNTERS : 0;
        info->num_native_events = count_natives(component);
        info->num_preset_events = count_events(PAPI_PRESET_MASK, component);
        if (component == COMPONENT_CPU)
            describe_processor(info);
        if (component == COMPONENT_UNCORE)
            describe_uncore(info);
    }
    error_restore(&earlier);
}
