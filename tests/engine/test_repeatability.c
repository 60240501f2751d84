/* Deterministic code gives the same counts every time. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/scenario.h"

#define EXACT_EVENTS                                                                               \
    " PAPI_LD_INS PAPI_SR_INS PAPI_BR_TKN PAPI_BR_NTK PAPI_BR_UCN PAPI_SYC_INS PAPI_FP_OPS"
#define MODELLED_EVENTS                                                                            \
    "PAPI_L1_DCM PAPI_L1_ICM PAPI_L2_TCM PAPI_L3_TCM PAPI_TLB_DM PAPI_TLB_IM PAPI_BR_MSP"

enum { MOST_EVENTS = 9, RUNS = 8, NUMBERS = 200 };

static volatile double sink;

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void mixed_work(void)
{
    static int numbers[NUMBERS];
    static char text[64], table[1 << 22];
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < NUMBERS; i++) {
            numbers[i] = (i + round) * 7919 % 211;
            ((volatile char *)table)[(size_t)numbers[i] * 104729 * (size_t)i % sizeof table] = 1;
        }
        qsort(numbers, NUMBERS, sizeof *numbers, compare);
        snprintf(text, sizeof text, "%.9g", sin(round + 0.5));
        sink = strtod(text, NULL);
    }
}

static void need_steady_work(void)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer's own work differs from run to run");
}

static void repeat_in_one_process(const char *events)
{
    char names[256];
    long long first[MOST_EVENTS] = {0}, later[MOST_EVENTS] = {0};
    snprintf(names, sizeof names, "%s%s", events, EXACT_EVENTS);
    int set = set_of(names);
    mixed_work(); /* binds its calls */
    measure(set, run_a_million, first);
    measure(set, mixed_work, first);
    for (int run = 1; run < 40; run++) {
        measure(set, mixed_work, later);
        assert_memory_equal(later, first, sizeof first);
    }
}

TEST(code_counts_the_same_when_new_and_when_hot)
{
    need_steady_work();
    in_each_mode(repeat_in_one_process);
}

/* Forked children have the same addresses, which the models depend on. */
static __attribute__((noinline)) void count_in_a_child(long long *values)
{
    pid_t child = fork_test();
    if (child == 0) {
        measure(set_of(MODELLED_EVENTS), mixed_work, values);
        _exit(0);
    }
    assert_child_succeeds(child);
}

TEST(the_models_count_the_same_in_every_process_with_the_same_addresses)
{
    need_steady_work();
    need_event("PAPI_L3_TCM");
    long long first[MOST_EVENTS], *values = shared_memory(sizeof first);
    mixed_work();
    count_in_a_child(values);
    count_in_a_child(values);
    memcpy(first, values, sizeof first);
    for (int run = 1; run < RUNS; run++) {
        count_in_a_child(values);
        assert_memory_equal(values, first, sizeof first);
    }
    munmap(values, sizeof first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(code_counts_the_same_when_new_and_when_hot),
        LIBRARY_TEST(the_models_count_the_same_in_every_process_with_the_same_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
