#include "cycles.h"

#include <math.h>
#include <stdio.h>

#include "timing.h"

static bool has_column(const struct plan *plan, enum mode mode)
{
    return plan->modes[mode] && mode != NATIVE && mode != CACHEGRIND;
}

static double warm_cycles(const struct workload *workload, enum mode mode)
{
    int set = mode_create_set_with_cycles(mode);
    long long cycles = 0;
    for (int run = 0; run < 2; run++) {
        mode_start(set);
        workload->run();
        cycles = mode_stop_for_cycles(set);
    }
    mode_destroy_set(set);
    return (double)cycles;
}

/* Each run has one alone just before it, so that a drift in the machine's speed cancels. */
static double error_of(const struct plan *plan, const struct workload *workload, enum mode mode)
{
    double ratios[MOST_ROUNDS];
    for (int round = 0; round < plan->rounds; round++) {
        double alone = warm_cycles(workload, NATIVE);
        ratios[round] = warm_cycles(workload, mode) / alone;
    }
    return timing_median(ratios, plan->rounds) - 1;
}

static void print_sizes(const struct plan *plan, const char *name, const double sizes[MODE_COUNT])
{
    printf("%-16s", name);
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        if (has_column(plan, mode))
            printf(" %9.0f%%", 100 * sizes[mode]);
    putchar('\n');
}

void cycles_report(const struct plan *plan, const struct workload *const *chosen, int count)
{
    double means[MODE_COUNT] = {0}, worst[MODE_COUNT] = {0};
    printf("\nError of PAPI_TOT_CYC against the same event alone, median of %d\n%-16s",
           plan->rounds, "");
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        if (has_column(plan, mode))
            printf(" %10s", mode_name(mode));
    putchar('\n');
    for (int i = 0; i < count; i++) {
        workload_prepare(chosen[i]);
        printf("%-16s", chosen[i]->name);
        for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
            if (!has_column(plan, mode))
                continue;
            double error = error_of(plan, chosen[i], mode);
            printf(" %+9.0f%%", 100 * error);
            means[mode] += fabs(error) / count;
            worst[mode] = fmax(worst[mode], fabs(error));
        }
        putchar('\n');
    }
    print_sizes(plan, "mean size", means);
    print_sizes(plan, "worst", worst);
}
