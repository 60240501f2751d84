#include "sources/perf/names/families.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/error.h"
#include "sources/perf/capacity.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/names/pfm.h"
#include "sources/perf/names/probes.h"
#include "sources/perf/names/qualifiers.h"
#include "sources/perf/names/sysfs.h"
#include "sources/perf/pmu.h"
#include "sources/perf/pool.h"
#include "sources/perf/sum.h"

#define KERNEL_PMU "perf"

/* Without a PMU none of libpfm's events could be counted, so listing need not load it. */
static bool uses_pmu(void)
{
    const char *absence;
    return pmu_choose(&absence) == PAPI_OK && !absence;
}

/* "r" and a hexadecimal code. Whoever gives one is taken at their word. */
static int find_raw(struct text name, struct native *native)
{
    struct text rest = name;
    text_skip_prefix(&rest, "perf_raw::");
    struct text code = text_trim(text_split(&rest, ':'));
    *native = (struct native){.counter = {.type = PERF_TYPE_RAW, .unit = ""},
                              .description = "The processor's event with this code",
                              .listed_at = NOT_LISTED};
    if (!text_skip_prefix(&code, "r") || !text_to_hexadecimal(code, &native->counter.config))
        return PAPI_ENOEVNT;
    if (qualifiers_parse_modes(rest, &native->counter.domain) != PAPI_OK ||
        !(native->counter.name = pool_print("%.*s", TEXT_ARGUMENT(name))))
        return error_code();
    return sum_on_cores(&native->counter, NULL, true, NULL);
}

/* A family lists the generic events, if they are its own, then the aliases in sysfs, then libpfm's.
 */
static size_t first_alias(bool is_uncore)
{
    return is_uncore ? 0 : generic_count();
}

static size_t first_of_libpfm(bool is_uncore)
{
    const struct aliases *aliases = sysfs_aliases(is_uncore);
    return first_alias(is_uncore) + (aliases ? aliases->count : 0);
}

static int placed_from(size_t (*first)(bool is_uncore), int result, struct native *native)
{
    if (result == PAPI_OK && native->listed_at != NOT_LISTED)
        native->listed_at += first(native->counter.source == SOURCE_UNCORE);
    return result;
}

static int find_word(struct text name, int cpu, struct native *native)
{
    int traced = probes_find_tracepoint(name, native);
    if (traced != PAPI_ENOEVNT && traced != PAPI_EPERM)
        return traced;
    int result = placed_from(first_of_libpfm, pfm_find(name, cpu, native), native);
    if (result != PAPI_ENOEVNT && result != PAPI_EATTR)
        return result;
    struct failure of_libpfm;
    error_save(&of_libpfm);
    result = placed_from(first_alias, sysfs_find_alias(name, cpu, native), native);
    if (result == PAPI_OK || (result != PAPI_ENOEVNT && of_libpfm.code == PAPI_ENOEVNT))
        return result;
    result = error_restore(&of_libpfm);
    if (traced == PAPI_EPERM && result == PAPI_ENOEVNT)
        return error_set(result,
                         "%s; a tracepoint needs read access to /sys/kernel/tracing, and "
                         "kernel.perf_event_paranoid of 1 or less or CAP_PERFMON",
                         error_reason());
    return result;
}

static int find_any(struct text name, int cpu, struct native *native)
{
    struct text rest = name;
    if (text_skip_prefix(&rest, "mem:"))
        return probes_find_breakpoint(name, native);
    if (memchr(name.start, '/', name.length))
        return placed_from(first_alias, sysfs_find(name, cpu, native), native);
    int result = generic_find_native(name, native);
    if (result == PAPI_ENOEVNT)
        result = find_raw(name, native);
    return result == PAPI_ENOEVNT ? find_word(name, cpu, native) : result;
}

static int find(const struct family *self, struct text name, struct native *native)
{
    bool is_uncore = self == &uncore_family;
    struct failure earlier;
    error_save(&earlier);
    char rest[PAPI_HUGE_STR_LEN];
    int cpu;
    int result = qualifiers_take_cpu(name, rest, &cpu);
    if (result == PAPI_OK)
        result = find_any(text_of(rest), cpu, native);
    if (result != PAPI_OK)
        return result;
    if (is_uncore != (native->counter.source == SOURCE_UNCORE))
        return error_set(is_uncore ? PAPI_ENOEVNT : PAPI_ECMP, "%s is %san uncore event", rest,
                         is_uncore ? "not " : "");
    if (cpu >= 0 && !is_uncore)
        return error_set(PAPI_EATTR,
                         "only an uncore event takes the qualifier cpu; PAPI_CPU_ATTACH "
                         "makes a set count a processor");
    error_restore(&earlier);
    return PAPI_OK;
}

static const struct device *uncore_device(size_t index)
{
    for (const struct device *const *device = devices_all(); device && *device; device++)
        if ((*device)->scope == DEVICE_UNCORE && index-- == 0)
            return *device;
    return NULL;
}

static bool list(const struct family *self, size_t index, char name[PAPI_HUGE_STR_LEN])
{
    bool is_uncore = self == &uncore_family;
    if (index < first_alias(is_uncore))
        text_copy(name, PAPI_HUGE_STR_LEN, generic_name(index));
    else if (index < first_of_libpfm(is_uncore))
        text_copy(name, PAPI_HUGE_STR_LEN,
                  sysfs_aliases(is_uncore)->names[index - first_alias(is_uncore)]);
    else
        return (is_uncore ? uncore_device(0) != NULL : uses_pmu()) &&
               pfm_list(is_uncore, index - first_of_libpfm(is_uncore), name);
    return true;
}

static bool list_masks(const struct family *self, size_t index, size_t mask,
                       char name[PAPI_HUGE_STR_LEN])
{
    bool is_uncore = self == &uncore_family;
    if (index < first_alias(is_uncore))
        return generic_list_qualifiers(index, mask, name);
    return index != NOT_LISTED && index >= first_of_libpfm(is_uncore) &&
           pfm_list_masks(is_uncore, index - first_of_libpfm(is_uncore), mask, name);
}

static void forget(const struct family *self)
{
    (void)self;
    sysfs_forget();
}

static int count_counters(const struct family *self)
{
    (void)self;
    if (!uses_pmu())
        return -1;
    return pfm_counters() > 0 ? pfm_counters() : capacity_count_counters();
}

static void describe(const struct family *self, PAPI_component_info_t *info)
{
    (void)self;
    info->available_granularities |= PAPI_GRN_SYS;
    info->attach = info->cpu = info->inherit = info->cntr_umasks = true;
    /* Not a need, but programs that stop their targets with ptrace do so only if it is set. */
    info->attach_must_ptrace = true;
    info->kernel_multiplex = info->fast_real_timer = true;
    info->fast_counter_read = pmu_allows_register_reads();
    info->pmu_names[0] = KERNEL_PMU;
    for (size_t i = 1; i < PAPI_PMU_MAX - 1 && uses_pmu() && pfm_core_pmu(i - 1); i++)
        info->pmu_names[i] = (char *)pfm_core_pmu(i - 1);
}

const struct family perf_family = {
    .has_fixed_list = true,
    .find = find,
    .list = list,
    .list_masks = list_masks,
    .count_counters = count_counters,
    .describe = describe,
    .forget = forget,
};

/* Any event on a whole processor takes the same permission. */
static int uncore_check(const struct family *self)
{
    (void)self;
    static const struct perf_event_attr nothing = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = true};
    if (!devices_all())
        return error_code();
    if (!uncore_device(0))
        return error_set(PAPI_ECMP, "the kernel shows no uncore PMU on this machine");
    const char *cpus = uncore_device(0)->cpus;
    struct target socket = {0};
    text_next_range(&cpus, &socket.cpu, &(int){0});
    int descriptor = perf_syscall_open(&nothing, &socket, -1);
    if (descriptor < 0)
        return pmu_explain_refusal("an uncore event", &nothing, &socket);
    perf_syscall_close(descriptor);
    return PAPI_OK;
}

static void uncore_describe(const struct family *self, PAPI_component_info_t *info)
{
    (void)self;
    info->available_domains = PAPI_DOM_ALL;
    info->available_granularities |= PAPI_GRN_SYS;
    info->cpu = info->cntr_umasks = info->kernel_multiplex = true;
    for (size_t i = 0; i < PAPI_PMU_MAX - 1 && uncore_device(i); i++)
        info->pmu_names[i] = (char *)uncore_device(i)->name;
}

const struct family uncore_family = {
    .has_fixed_list = true,
    .find = find,
    .list = list,
    .list_masks = list_masks,
    .check = uncore_check,
    .describe = uncore_describe,
};

bool families_has_pmu(struct text name)
{
    if (name.length == 0)
        return false;
    bool found = text_is(name, KERNEL_PMU);
    for (size_t i = 0; !found && pfm_core_pmu(i); i++)
        found = text_is(name, pfm_core_pmu(i));
    return found;
}
