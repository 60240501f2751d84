/* Code that has run from L1 for a long time is no longer watched. Its misses count once it has left
 * the caches. */
#include "engine/assembly.h"
#include "engine/hierarchy.h"
#include "engine/scenario.h"
#include "support/scratch.h"

enum { HOT_LINES = 256, COLD_LINES = 1024, LONG_RUN = 16000, PHASES = 4, THE_CALLERS = 40 };

static const struct geometry geometry = {{64, 8}, {{64, 8}, {4096, 16}, {8192, 16}}};

SHARED_WITH_ASSEMBLY char data[8 << 20];
SHARED_WITH_ASSEMBLY long rounds;

/* Each line has one access. The branches keep the engine from describing a loop in few words. */
ASSEMBLY(run_hot, "mov rcx, [rip + rounds]\n"
                  "1: .rept 256\n.balign 64\nmov rax, [rsp]; test rax, rax; jz 2f\n.endr\n"
                  "dec rcx; jnz 1b; 2: ret");
ASSEMBLY(run_cold, ".rept 1024\n.balign 64\nnop\n.endr\nret");
ASSEMBLY(sweep, "lea rsi, [rip + data]; mov ecx, 1 << 17\n"
                "1: mov al, [rsi]; test al, al; jnz 2f; add rsi, 64; dec ecx; jnz 1b; 2: ret");

static int set_of_misses(void)
{
    hierarchy_pretend(&geometry);
    start_library(NULL);
    return set_of("PAPI_L2_TCM PAPI_L2_DCM");
}

static void assert_fetches_miss(int set, void (*work)(void), long long lines)
{
    long long values[2];
    measure(set, work, values);
    assert_in_range(values[0] - values[1], lines, lines + THE_CALLERS);
}

static void take_turns(void)
{
    for (int phase = 0; phase < PHASES; phase++) {
        rounds = LONG_RUN;
        run_hot();
        for (int turn = 0; turn < 2; turn++) {
            run_cold();
            sweep();
        }
    }
}

static void leave_in_the_region(void)
{
    assert_fetches_miss(set_of_misses(), take_turns,
                        (long long)PHASES * (HOT_LINES + 2 * COLD_LINES));
}

TEST(evicted_code_misses_only_when_it_runs_again)
{
    in_child(leave_in_the_region);
}

static void run_between_sweeps(void)
{
    sweep();
    rounds = LONG_RUN;
    run_hot();
    sweep();
}

static void leave_between_regions(void)
{
    int set = set_of_misses();
    assert_fetches_miss(set, run_between_sweeps, HOT_LINES);
    rounds = 1;
    assert_fetches_miss(set, run_hot, HOT_LINES);
}

TEST(code_of_an_earlier_region_misses_again)
{
    in_child(leave_between_regions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(evicted_code_misses_only_when_it_runs_again),
        MACHINE_TEST(code_of_an_earlier_region_misses_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
