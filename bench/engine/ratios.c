#include "ratios.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "fail.h"
#include "runs.h"
#include "timing.h"

/* A column for each mode, and one for Cachegrind's time over the whole model's. */
enum { ADVANTAGE = MODE_COUNT, COLUMN_COUNT };

struct row {
    double cells[COLUMN_COUNT];
};

struct times {
    double ns[MODE_COUNT][MOST_ROUNDS];
};

static bool has_column(const struct plan *plan, int column)
{
    if (column == ADVANTAGE)
        return plan->modes[WHOLE_MODEL] && plan->modes[CACHEGRIND];
    return plan->modes[column];
}

/* Without native runs there is nothing to divide by. */
static bool is_in_milliseconds(const struct plan *plan, int column)
{
    return column == NATIVE || (column != ADVANTAGE && !plan->modes[NATIVE]);
}

static struct run run_here(const struct workload *workload, enum mode mode)
{
    int set = mode_create_set(mode);
    struct run run = run_warm(workload, set);
    mode_destroy_set(set);
    return run;
}

static void alternate_modes(const struct plan *plan, const struct workload *workload,
                            struct times *times)
{
    struct child cachegrind = {0};
    workload_prepare(workload);
    uint64_t expected = workload->run();
    if (plan->modes[CACHEGRIND])
        cachegrind = run_start_cachegrind(workload);

    for (int round = 0; round < plan->rounds; round++) {
        for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
            if (!plan->modes[mode])
                continue;
            struct run run =
                mode == CACHEGRIND ? run_in_child(cachegrind) : run_here(workload, mode);
            workload_verify(workload, mode_name(mode), run.checksum, expected);
            times->ns[mode][round] = run.ns;
        }
    }
    if (plan->modes[CACHEGRIND])
        child_finish(cachegrind);
}

/* Ratios are taken within a round, so that a drift in the machine's speed cancels. */
static double cell_in_round(const struct plan *plan, const struct times *times, int column,
                            int round)
{
    if (column == ADVANTAGE)
        return times->ns[CACHEGRIND][round] / times->ns[WHOLE_MODEL][round];
    return times->ns[column][round] /
           (is_in_milliseconds(plan, column) ? 1e6 : times->ns[NATIVE][round]);
}

static struct row measure_row(const struct plan *plan, const struct workload *workload)
{
    struct times times = {0};
    struct row row = {0};
    alternate_modes(plan, workload, &times);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        double cells[MOST_ROUNDS];
        if (!has_column(plan, column))
            continue;
        for (int round = 0; round < plan->rounds; round++)
            cells[round] = cell_in_round(plan, &times, column, round);
        row.cells[column] = timing_median(cells, plan->rounds);
    }
    return row;
}

static struct row geometric_means(const struct row *rows, int count)
{
    struct row means;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        means.cells[column] = 1;
        for (int i = 0; i < count; i++)
            means.cells[column] *= pow(rows[i].cells[column], 1.0 / count);
    }
    return means;
}

static struct row worst_cells(const struct row *rows, int count)
{
    struct row worst = rows[0];
    for (int column = 0; column < COLUMN_COUNT; column++) {
        double (*worse)(double, double) = column == ADVANTAGE ? fmin : fmax;
        for (int i = 1; i < count; i++)
            worst.cells[column] = worse(worst.cells[column], rows[i].cells[column]);
    }
    return worst;
}

static void print_heading(const struct plan *plan)
{
    printf("\nWarm thread time%s, median of %d\n%-16s",
           plan->modes[NATIVE] ? " against native" : "", plan->rounds, "");
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        if (has_column(plan, (int)mode))
            printf(" %10s", mode_name(mode));
    puts(has_column(plan, ADVANTAGE) ? "  cachegrind/caches" : "");
}

static void print_row(const struct plan *plan, const char *name, struct row row)
{
    printf("%-16s", name);
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (has_column(plan, column))
            printf(is_in_milliseconds(plan, column) ? " %7.1f ms" : " %10.2f", row.cells[column]);
    putchar('\n');
}

void ratios_report(const struct plan *plan, const struct workload *const *chosen, int count)
{
    struct row *rows = allocate((size_t)count, sizeof *rows);
    print_heading(plan);
    for (int i = 0; i < count; i++) {
        rows[i] = measure_row(plan, chosen[i]);
        print_row(plan, chosen[i]->name, rows[i]);
    }
    if (count > 1) {
        print_row(plan, "geometric mean", geometric_means(rows, count));
        print_row(plan, "worst", worst_cells(rows, count));
    }
    free(rows);
}
