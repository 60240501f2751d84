/* The PMUs of use_fake_server in tests/cli/machines.sh. */
#include <stdlib.h>

#include "perf/fake_kernel.h"

/* The host of use_filtered_guest keeps back Intel's event for arithmetic. */
static uint64_t rate_in_guest(const struct fake_pmu *pmu, const struct perf_event_attr *event,
                              int cpu)
{
    (void)pmu, (void)cpu;
    return event->type != PERF_TYPE_RAW || (event->config & 0xff) != 0xc7;
}

__attribute__((constructor)) static void boot(void)
{
    fake_reset();
    fake.paranoid = 0;
    if (getenv("FAKE_HOST_FILTERS"))
        fake.rate = rate_in_guest;
    if (getenv("FAKE_SIX_COUNTERS"))
        fake.pmus[0].counters = 6;
    fake.pmus[1] = (struct fake_pmu){.type = 20, .counters = 2, .is_uncore = true};
}
