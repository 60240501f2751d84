#include "sources/perf/names/pfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/own_io.h"
#include "sources/perf/sum.h"
#include "util/array.h"

enum { MOST_CORE_PMUS = 8, MOST_PMUS = 4096 };

#define EACH_FUNCTION(do)                                                                                \
    do                                                                                                   \
    (pfm_initialize) do(pfm_strerror) do(pfm_find_event) do(pfm_get_pmu_info) do(pfm_get_event_info) do( \
        pfm_get_event_next) do(pfm_get_event_attr_info) do(pfm_get_os_event_encoding)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    EACH_FUNCTION(DECLARE)
    bool is_ready;
    size_t pmu_count;
    pfm_pmu_info_t pmus[MOST_CORE_PMUS];
    struct list {
        size_t count;
        int *events; /* libpfm's numbers, in listing order */
    } lists[2];      /* the cores', then the uncore's */
} pfm;

static void note_events(const pfm_pmu_info_t *pmu)
{
    struct list *list = &pfm.lists[pmu->type == PFM_PMU_TYPE_UNCORE];
    for (int event = pmu->first_event; event != -1; event = pfm.pfm_get_event_next(event)) {
        int *events = array_grow(list->events, list->count, sizeof *events);
        if (!events)
            return;
        list->events = events;
        events[list->count++] = event;
    }
}

/* It is never unloaded or terminated: the application may be using it too. */
static void load(void)
{
    struct own_io_section section;
    own_io_begin(&section);
    void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
    bool is_whole = library != NULL;
#define LOOK_UP(name) is_whole = is_whole && (*(void **)&pfm.name = dlsym(library, #name));
    EACH_FUNCTION(LOOK_UP)
    pfm.is_ready = is_whole && pfm.pfm_initialize() == PFM_SUCCESS;
    own_io_end(&section);
    /* The loaded library may know more PMUs than its header did. */
    for (int number = 0; pfm.is_ready && number < MOST_PMUS && pfm.pmu_count < MOST_CORE_PMUS;
         number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm.pfm_get_pmu_info((pfm_pmu_t)number, &pmu) != PFM_SUCCESS || !pmu.is_present)
            continue;
        if (pmu.type == PFM_PMU_TYPE_CORE)
            pfm.pmus[pfm.pmu_count++] = pmu;
        if (pmu.type == PFM_PMU_TYPE_CORE || pmu.type == PFM_PMU_TYPE_UNCORE)
            note_events(&pmu);
    }
}

static bool is_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return pfm.is_ready;
}

static bool describe(int event, pfm_event_info_t *info, pfm_pmu_info_t *pmu)
{
    *info = (pfm_event_info_t){.size = sizeof *info};
    *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
    return pfm.pfm_get_event_info(event, PFM_OS_PERF_EVENT, info) == PFM_SUCCESS &&
           pfm.pfm_get_pmu_info(info->pmu, pmu) == PFM_SUCCESS;
}

/* False past the last attribute. */
static bool describe_attribute(int event, size_t index, pfm_event_attr_info_t *attribute)
{
    *attribute = (pfm_event_attr_info_t){.size = sizeof *attribute};
    return pfm.pfm_get_event_attr_info(event, (int)index, PFM_OS_PERF_EVENT, attribute) ==
           PFM_SUCCESS;
}

static int encode(const char *name, int default_modes, struct perf_event_attr *attributes)
{
    *attributes = (struct perf_event_attr){.size = sizeof *attributes};
    pfm_perf_encode_arg_t argument = {.attr = attributes, .size = sizeof argument};
    return pfm.pfm_get_os_event_encoding(name, default_modes, PFM_OS_PERF_EVENT, &argument);
}

static int domain_of(const struct perf_event_attr *attributes)
{
    return (attributes->exclude_user ? 0 : PAPI_DOM_USER) |
           (attributes->exclude_kernel ? 0 : PAPI_DOM_KERNEL) |
           (attributes->exclude_hv ? 0 : PAPI_DOM_SUPERVISOR);
}

static const struct device *device_of_type(const struct device *const *all, enum device_scope scope,
                                           uint32_t type)
{
    while (*all && ((*all)->type != type || (*all)->scope != scope))
        all++;
    return *all;
}

static int attach_to_devices(const char *name, const pfm_pmu_info_t *pmu, int cpu,
                             struct counter *counter)
{
    const struct device *const *all = devices_all();
    if (!all)
        return error_code();
    /* Intel's architectural events have the same codes on each kind of core. */
    bool is_for_one_kind = pmu->type == PFM_PMU_TYPE_CORE && strcmp(pmu->name, "ix86arch") != 0;
    const struct device *kind =
        is_for_one_kind ? device_of_type(all, DEVICE_CORE, counter->type) : NULL;
    if (kind)
        counter->type = PERF_TYPE_RAW;
    if (counter->type < PERF_TYPE_MAX && pmu->type != PFM_PMU_TYPE_UNCORE)
        return sum_on_cores(
            counter, kind, false,
            kind && !strstr(name, "::") ? "libpfm knows this name for one kind of core" : NULL);
    struct part part = {.device = device_of_type(all, DEVICE_UNCORE, counter->type),
                        .type = counter->type,
                        .config = {counter->config, counter->config1, counter->config2},
                        .weight = 1};
    if (!part.device)
        return error_set(PAPI_ENOEVNT, "the kernel does not drive the PMU %s here", pmu->name);
    struct draft_sum draft = {0};
    return sum_finish(&draft, sum_append(&draft, part), cpu, counter);
}

static int fill_counter(const char *name, const pfm_pmu_info_t *pmu, int cpu, struct native *native)
{
    struct perf_event_attr in_user, in_kernel;
    int status = encode(name, PFM_PLM3, &in_user);
    if (status == PFM_ERR_UMASK) {
        native->flaw = "it needs a unit mask, such as those that papi_native_avail lists";
        return PAPI_OK;
    }
    if (status != PFM_SUCCESS || (status = encode(name, PFM_PLM0, &in_kernel)) != PFM_SUCCESS)
        return error_set(PAPI_EATTR, "libpfm refuses \"%s\": %s", name, pfm.pfm_strerror(status));
    if (in_user.type == PERF_TYPE_SOFTWARE || in_user.type == PERF_TYPE_TRACEPOINT)
        return error_set(PAPI_ENOEVNT, "\"%s\" is a kernel event that cannot be counted", name);
    native->counter.type = in_user.type;
    native->counter.config = in_user.config;
    native->counter.config1 = in_user.bp_addr; /* the same words as config1 and config2 */
    native->counter.config2 = in_user.bp_len;
    /* If the default made no difference, the name's own qualifiers chose the modes. */
    native->counter.domain = domain_of(&in_user) == domain_of(&in_kernel) ? domain_of(&in_user) : 0;
    return attach_to_devices(name, pmu, cpu, &native->counter);
}

/* Notes which unit mask ends the name, if one does. */
static void find_mask(int event, struct text name, struct native *native)
{
    struct text last = name;
    while (name.length)
        last = text_split(&name, ':');
    pfm_event_attr_info_t attribute;
    for (size_t i = 0; describe_attribute(event, i, &attribute); i++) {
        if (attribute.type == PFM_ATTR_UMASK && text_is(last, attribute.name)) {
            native->next_mask = i + 1;
            native->mask_description = attribute.desc;
        }
    }
}

int pfm_find(struct text name, int cpu, struct native *native)
{
    char whole[PAPI_HUGE_STR_LEN];
    snprintf(whole, sizeof whole, "%.*s", (int)name.length, name.start);
    if (!is_ready())
        return error_set(PAPI_ENOEVNT,
                         "there is no event named \"%s\"; the processor's own events need "
                         "libpfm.so.4, which cannot be loaded",
                         whole);
    pfm_event_info_t info;
    pfm_pmu_info_t pmu;
    /* libpfm would take what precedes a comma for the whole name. */
    int event = name.length && !strchr(whole, ',') ? pfm.pfm_find_event(whole) : PFM_ERR_NOTFOUND;
    if (event < 0 && event != PFM_ERR_NOTFOUND && event != PFM_ERR_INVAL)
        return error_set(PAPI_EATTR, "libpfm refuses \"%s\": %s", whole, pfm.pfm_strerror(event));
    if (event < 0 || !describe(event, &info, &pmu))
        return error_set(PAPI_ENOEVNT, "there is no event named \"%s\"", whole);

    bool is_uncore = pmu.type == PFM_PMU_TYPE_UNCORE;
    const struct list *list = &pfm.lists[is_uncore];
    *native = (struct native){
        .counter = {.source = is_uncore ? SOURCE_UNCORE : SOURCE_PMU,
                    .provenance = PAPILLON_HARDWARE,
                    .wake = WAKE_BY_SIGNAL,
                    .name = info.name,
                    .unit = ""},
        .description = info.desc ? info.desc : "",
    };
    while (native->listed_at < list->count && list->events[native->listed_at] != event)
        native->listed_at++;
    find_mask(event, name, native);
    return fill_counter(whole, &pmu, cpu, native);
}

bool pfm_list(bool of_uncore, size_t index, char name[PAPI_HUGE_STR_LEN])
{
    pfm_event_info_t info;
    pfm_pmu_info_t pmu;
    const struct list *list = &pfm.lists[of_uncore];
    if (!is_ready() || index >= list->count || !describe(list->events[index], &info, &pmu))
        return false;
    *name = '\0';
    if (info.equiv)
        return true; /* another name for an event that has its own place */
    bool needs_pmu = !pmu.is_dfl || pfm.pfm_find_event(info.name) != list->events[index];
    snprintf(name, PAPI_HUGE_STR_LEN, "%s%s%s", needs_pmu ? pmu.name : "", needs_pmu ? "::" : "",
             info.name);
    return true;
}

bool pfm_list_masks(bool of_uncore, size_t index, size_t mask, char name[PAPI_HUGE_STR_LEN])
{
    pfm_event_attr_info_t attribute;
    if (!pfm_list(of_uncore, index, name) || !*name ||
        !describe_attribute(pfm.lists[of_uncore].events[index], mask, &attribute) ||
        attribute.type != PFM_ATTR_UMASK)
        return false;
    size_t used = strlen(name);
    snprintf(name + used, PAPI_HUGE_STR_LEN - used, ":%s", attribute.name);
    return true;
}

const char *pfm_core_pmu(size_t index)
{
    return is_ready() && index < pfm.pmu_count ? pfm.pmus[index].name : NULL;
}

int pfm_counters(void)
{
    return pfm_core_pmu(0) ? pfm.pmus[0].num_cntrs + pfm.pmus[0].num_fixed_cntrs : 0;
}
