#include "starts.h"

#include <papi.h>
#include <stdio.h>

#include "child.h"
#include "fail.h"
#include "timing.h"

enum { FRESH_CHILDREN = 15 };

void starts_answer_first(enum mode mode)
{
    modes_start_library();
    int set = mode_create_set(mode);
    double start = timing_wall_ns();
    mode_start(set);
    /* The clock is read in the region, so the first translations are part of the time. */
    double ns = timing_wall_ns() - start;
    mode_stop(set);
    child_answer(&ns, sizeof ns);
}

static double first_start_ns(enum mode mode)
{
    char *command[] = {child_program(), "--first-start", (char *)mode_name(mode), NULL};
    double times[FRESH_CHILDREN];
    for (int i = 0; i < FRESH_CHILDREN; i++) {
        struct child child = child_start(command);
        child_receive(child, &times[i], sizeof times[i]);
        child_finish(child);
    }
    return timing_median(times, FRESH_CHILDREN);
}

static void empty_region(int set)
{
    long long values[MOST_EVENTS];
    int started = PAPI_start(set), stopped = PAPI_stop(set, values);
    fail_if_papi_did(started, "PAPI_start");
    fail_if_papi_did(stopped, "PAPI_stop");
}

void starts_repeat_regions(int set, long steps)
{
    for (long step = 0; step < steps; step++)
        empty_region(set);
}

static void report_mode(enum mode mode, int rounds)
{
    int set = mode_create_set(mode);
    double first = first_start_ns(mode);
    double later = timing_step_ns(starts_repeat_regions, set, rounds);
    printf("%-16s %10.2f ms %17.0f ns\n", mode_name(mode), first / 1e6, later);
    mode_destroy_set(set);
}

void starts_report(const struct plan *plan)
{
    if (!plan->modes[COUNTED] && !plan->modes[WHOLE_MODEL])
        return;
    printf("\n%-16s %13s %20s\n", "Regions", "first start", "later start and stop");
    if (plan->modes[COUNTED])
        report_mode(COUNTED, plan->rounds);
    if (plan->modes[WHOLE_MODEL])
        report_mode(WHOLE_MODEL, plan->rounds);
}
