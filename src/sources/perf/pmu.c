#include "sources/perf/pmu.h"

#include <stdint.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/settings.h"
#include "sources/perf/devices.h"
#include "sources/perf/refusal.h"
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

/* Some hypervisors offer counters that open and then stay at zero. A counter that has not run at
 * all proves nothing: it may be waiting for its turn, or for another kind of core. */
static bool stays_at_zero(int descriptor)
{
    struct {
        uint64_t count, time_running;
    } reading = {0};
    for (volatile int i = 0; i < 1000; i++)
        continue;
    kernel_read(descriptor, &reading, sizeof reading);
    return reading.count == 0 && reading.time_running > 0;
}

static int look(void)
{
    struct failure earlier;
    error_save(&earlier);
    const char *absence = "";
    int descriptor = kernel_open(&instructions, &OWN_THREAD, -1);
    if (descriptor >= 0) {
        if (stays_at_zero(descriptor))
            absence = "this machine's hardware counters do not count";
        kernel_close(descriptor);
    } else {
        int code = refusal_explain("hardware counting", &instructions, &OWN_THREAD);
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

bool pmu_allows_live_reads(void)
{
    const char *absence;
    const struct cores *cores =
        pmu_choose(&absence) == PAPI_OK && !absence ? devices_cores() : NULL;
    if (!cores || cores->is_hybrid)
        return false;
    struct perf_event_attr attributes = instructions;
    attributes.config1 = cores->kinds[0]->user_read_bit;
    int descriptor = kernel_open(&attributes, &OWN_THREAD, -1);
    if (descriptor < 0)
        return false;
    event_page *page = kernel_map(descriptor);
    bool is_allowed = page && page->cap_user_rdpmc && page->index;
    if (page)
        kernel_unmap(page);
    kernel_close(descriptor);
    return is_allowed;
}

void pmu_forget(void)
{
    pmu.is_known = false;
}
