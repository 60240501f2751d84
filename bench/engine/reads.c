#include "reads.h"

#include <papi.h>
#include <stdint.h>
#include <stdio.h>

#include "blocks.h"
#include "fail.h"
#include "starts.h"
#include "timing.h"

/* Calls each block in turn, and then begins again. */
static void call_next_block(void)
{
    static long calls;
    uintptr_t address = (uintptr_t)blocks_first + (uintptr_t)(calls % BLOCK_COUNT) * BLOCK_SIZE;
    calls = ((long (*)(long))address)(calls);
}

static void repeat_reads(int set, long steps)
{
    long long values[MOST_EVENTS];
    for (long step = 0; step < steps; step++)
        CHECK(PAPI_read(set, values));
}

static void repeat_calls_and_reads(int set, long steps)
{
    long long values[MOST_EVENTS];
    for (long step = 0; step < steps; step++) {
        call_next_block();
        CHECK(PAPI_read(set, values));
    }
}

static void report_mode(enum mode mode, int rounds)
{
    int set = mode_create_set(mode);
    mode_start(set);
    for (int block = 0; block < BLOCK_COUNT; block++)
        call_next_block();
    double alone = timing_step_ns(repeat_reads, set, rounds);
    double with_calls = timing_step_ns(repeat_calls_and_reads, set, rounds);
    mode_stop(set);
    double region = timing_step_ns(starts_repeat_regions, set, rounds);
    mode_destroy_set(set);
    printf("%-19s %7.0f ns %33.0f ns %14.0f ns\n", mode_name(mode), alone, with_calls, region);
}

void reads_report(const struct plan *plan)
{
    if (!plan->modes[COUNTED] && !plan->modes[COUNTED_FIVE])
        return;
    printf("\nAfter %d blocks %10s %36s %17s\n", BLOCK_COUNT, "read",
           "read and call a different block", "start and stop");
    if (plan->modes[COUNTED])
        report_mode(COUNTED, plan->rounds);
    if (plan->modes[COUNTED_FIVE])
        report_mode(COUNTED_FIVE, plan->rounds);
}
