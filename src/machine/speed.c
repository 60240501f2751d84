#include "machine/speed.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/settings.h"
#include "machine/processor.h"
#include "util/clock.h"
#include "util/text.h"

enum { ROUNDS = 3, FEW_CHAINS = 3, MANY_CHAINS = 3 + 22, FARTHEST_FACTOR = 3 };

static atomic_bool is_pretending;

/* An interrupt or a cold cache can only make a round slower. */
static int64_t best_ns(long chains)
{
    int64_t best = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = clock_ns(CLOCK_MONOTONIC);
        processor_run_chains(chains);
        int64_t ns = clock_ns(CLOCK_MONOTONIC) - start;
        best = ns < best ? ns : best;
    }
    return best;
}

/* The difference of two lengths leaves out the cost of reading the clock. */
int64_t speed_measure_khz(int64_t nominal_khz)
{
    if (is_pretending)
        return nominal_khz;
    int64_t cycles = (int64_t)(MANY_CHAINS - FEW_CHAINS) * PROCESSOR_CHAIN_CYCLES;
    int64_t ns = best_ns(MANY_CHAINS) - best_ns(FEW_CHAINS),
            khz = ns > 0 ? cycles * 1000000 / ns : 0;
    return khz * FARTHEST_FACTOR > nominal_khz && khz < FARTHEST_FACTOR * nominal_khz ? khz
                                                                                      : nominal_khz;
}

static int compare(const void *one, const void *other)
{
    return (*(const int64_t *)one > *(const int64_t *)other) -
           (*(const int64_t *)one < *(const int64_t *)other);
}

int64_t speed_usual_khz(int64_t nominal_khz)
{
    static _Atomic int64_t usual;
    is_pretending = settings_text(SETTING_SYSROOT) != NULL;
    if (is_pretending)
        return nominal_khz;
    if (!usual) {
        int64_t speeds[5];
        for (size_t i = 0; i < COUNT_OF(speeds); i++)
            speeds[i] = speed_measure_khz(nominal_khz);
        qsort(speeds, COUNT_OF(speeds), sizeof *speeds, compare);
        usual = speeds[COUNT_OF(speeds) / 2];
    }
    return usual;
}
