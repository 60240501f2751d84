/* The kernel's generic events with no PMU, against the presets that they stand for. */
#include <stdio.h>
#include <stdlib.h>

#include "support/measure.h"

enum { ROUNDS = 3000, STRIDE = 4096 + 64 };

static volatile char memory[ROUNDS * STRIDE];

/* Reads and writes differ in number at each level, and a branch is hard to predict. */
static void work(void)
{
    unsigned state = 1;
    for (size_t i = 0; i < ROUNDS; i++) {
        state = state * 1103515245 + 12345;
        if (state >> 29)
            state += (unsigned)memory[i * STRIDE];
        else
            memory[i * STRIDE] = 0;
    }
}

static void assert_same(const char *generic, const char *preset, const char *origin)
{
    char names[128];
    long long values[2];
    snprintf(names, sizeof names, "%s %s", generic, preset);
    int set = set_of(names);
    measure(set, work, values);
    assert_true(values[1] > ROUNDS / 20);
    if (values[0] != values[1])
        fail_msg("%s is %lld, and %s is %lld", generic, values[0], preset, values[1]);
    assert_string_equal(origin_at(set, 0), origin);
    destroy_set(set);
}

TEST(each_counts_as_its_preset)
{
    static const char *const counted[][2] = {
        {"perf::INSTRUCTIONS", "PAPI_TOT_INS"},
        {"instructions:u", "PAPI_TOT_INS"},
        {"perf_event:::PERF_COUNT_HW_INSTRUCTIONS:u=1:k=0", "PAPI_TOT_INS"},
        {"branches", "PAPI_BR_INS"},
        {"perf::BRANCH-INSTRUCTIONS", "PAPI_BR_INS"},
        {"branch-loads", "PAPI_BR_INS"},
    };
    static const char *const modelled[][2] = {
        {"PERF_COUNT_HW_BRANCH_MISSES", "PAPI_BR_MSP"},
        {"branch-load-misses", "PAPI_BR_MSP"},
        {"cache-references", "PAPI_L3_TCA"},
        {"cache-misses", "PAPI_L3_TCM"},
        {"L1-dcache-loads", "PAPI_L1_DCR"},
        {"L1-dcache-load-misses", "PAPI_L1_LDM"},
        {"L1-dcache-stores", "PAPI_L1_DCW"},
        {"L1-dcache-store-misses", "PAPI_L1_STM"},
        {"L1-icache-loads", "PAPI_L1_ICR"},
        {"LLC-loads", "PAPI_L3_DCR"},
        {"LLC-load-misses", "PAPI_L3_LDM"},
        {"LLC-stores", "PAPI_L3_DCW"},
        {"LLC-store-misses", "PAPI_L3_STM"},
        {"dTLB-loads", "PAPI_L1_DCR"},
        {"dTLB-stores", "PAPI_L1_DCW"},
        {"dTLB-load-misses", "PAPI_TLB_DM"},
    };
    if (!HAS_ENGINE)
        skip_because("this build has no engine");
    setenv("PAPILLON_CACHES", "L1D=4K/4,L2=64K/4,L3=128K/4", 1);
    restart_library("software");
    for (size_t i = 0; i < sizeof counted / sizeof *counted; i++)
        assert_same(counted[i][0], counted[i][1], "counted");
    for (size_t i = 0; i < sizeof modelled / sizeof *modelled; i++)
        assert_same(modelled[i][0], modelled[i][1], "modelled");
    /* Only libpfm knows this spelling. */
    if (PAPI_event_name_to_code("PERF_COUNT_HW_CACHE_L1D", &(int){0}) == PAPI_OK)
        assert_same("perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS", "PAPI_L1_LDM", "modelled");
}

TEST(cycles_are_estimated)
{
    long long values[2];
    need_event("PAPI_TOT_CYC");
    int set = set_of("perf::CYCLES PAPI_TOT_CYC");
    measure(set, work, values);
    assert_int_equal(values[0], values[1]);
    assert_string_equal(origin_at(set, 0), "estimated");
}

TEST(what_software_cannot_see_is_refused)
{
    static const char *const of_kernel[] = {"instructions:k", "cycles:uk", "branches:u=1:k=1",
                                            "cache-misses:h"};
    for (size_t i = 0; i < sizeof of_kernel / sizeof *of_kernel; i++)
        assert_fails(PAPI_query_named_event(of_kernel[i]), PAPI_ENOEVNT, "other than the user's");
    assert_fails(PAPI_query_named_event("instructions:p"), PAPI_EATTR, "qualifier");
    assert_fails(PAPI_query_named_event("bus-cycles"), PAPI_ENOEVNT, "needs hardware");
    assert_fails(PAPI_query_named_event("LLC-prefetches"), PAPI_ENOEVNT, "needs hardware");
    assert_fails(PAPI_query_named_event("r01"), PAPI_ENOEVNT, "needs hardware");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(cycles_are_estimated),
        LIBRARY_TEST(what_software_cannot_see_is_refused),
        LIBRARY_TEST(each_counts_as_its_preset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
