/* The shipped formulas on made-up counts, which reach the alternatives that only a PMU needs. */
#include <math.h>
#include <string.h>

#include "papillon/groups/metrics.h"
#include "papillon/support/containers.h"
#include "support/check.h"

struct count {
    const char *name;
    long long value;
    papillon_origin_t origin;
};

#define FROM_PMU(name, value)                                                                      \
    {                                                                                              \
        name, value,                                                                               \
        {                                                                                          \
            PAPILLON_HARDWARE, 0                                                                   \
        }                                                                                          \
    }
#define ELAPSED(ns)                                                                                \
    {                                                                                              \
        "elapsed time", ns,                                                                        \
        {                                                                                          \
            PAPILLON_KERNEL, 0                                                                     \
        }                                                                                          \
    }
#define METRICS(...) metrics_for((const struct count[]){__VA_ARGS__, {0}})

/* Lasts until the next call. */
static struct metrics metrics_for(const struct count *counts)
{
    static struct metrics metrics;
    struct measurements inputs = {0};
    for (; counts->name; counts++)
        *ARRAY_ADD(inputs.items, inputs.count) =
            (struct measurement){intern(counts->name), intern(""), number_integer(counts->value),
                                 .origin = counts->origin};
    free(metrics.items);
    metrics = metrics_of(inputs);
    free(inputs.items);
    return metrics;
}

static const struct measurement *find(struct metrics metrics, const char *name)
{
    for (size_t i = 0; i < metrics.count; i++)
        if (strcmp(metrics.items[i].measurement.name, name) == 0)
            return &metrics.items[i].measurement;
    return NULL;
}

static void assert_metric(struct metrics metrics, const char *name, double expected,
                          const char *origin)
{
    const struct measurement *metric = find(metrics, name);
    if (!metric || fabsl(metric->number.value - expected) > 1e-12 * expected)
        fail_msg("%s is %Lg, not %g", name, metric ? metric->number.value : NAN, expected);
    else
        assert_string_equal(origin_words(metric->origin).text, origin);
}

TEST(a_metric_has_the_least_direct_provenance_and_every_flag)
{
    struct metrics metrics = METRICS(
        {"PAPI_TOT_INS", 300, {PAPILLON_HARDWARE, PAPILLON_SCALED}},
        {"PAPI_TOT_CYC", 200, {PAPILLON_ESTIMATED, PAPILLON_PERTURBED}},
        {"PAPI_LD_INS", 75, {PAPILLON_COUNTED, ORIGIN_INCOMPLETE}}, FROM_PMU("PAPI_SR_INS", 30));
    assert_metric(metrics, "IPC", 1.5, "estimated, scaled, perturbed");
    assert_metric(metrics, "load share", 25, "counted, scaled, incomplete");
    assert_metric(metrics, "store share", 10, "hardware, scaled");
}

TEST(the_kernels_events_stand_in_for_presets_under_any_of_their_names)
{
    struct metrics metrics =
        METRICS(FROM_PMU("instructions", 4000), FROM_PMU("perf::CPU-CYCLES", 1000),
                FROM_PMU("perf_event:::perf::BRANCHES", 800), FROM_PMU("branch-misses", 40));
    assert_metric(metrics, "IPC", 4, "hardware");
    assert_metric(metrics, "branch share", 20, "hardware");
    assert_metric(metrics, "misprediction ratio", 5, "hardware");
    assert_string_equal(find(metrics, "misprediction ratio")->unit, "% of all branches");
    assert_metric(metrics, "mispredictions", 10, "hardware");
}

TEST(mispredictions_are_of_all_branches_if_conditional_ones_were_not_counted)
{
    assert_metric(METRICS(FROM_PMU("PAPI_BR_MSP", 3), FROM_PMU("PAPI_BR_INS", 50)),
                  "misprediction ratio", 6, "hardware");
}

TEST(the_two_precisions_stand_in_for_all_flops)
{
    struct metrics metrics =
        METRICS(FROM_PMU("PAPI_SP_OPS", 1400), FROM_PMU("PAPI_DP_OPS", 5000), ELAPSED(800),
                {"perf::TASK-CLOCK", 3200, {PAPILLON_KERNEL, 0}}, FROM_PMU("PAPI_TOT_INS", 12800),
                FROM_PMU("PAPI_L3_TCM", 10), FROM_PMU("PAPI_L2_TCM", 25));
    assert_metric(metrics, "flop rate", 8, "kernel");
    assert_metric(metrics, "flop rate of a processor", 2, "kernel");
    assert_metric(metrics, "processors busy", 4, "kernel");
    assert_metric(metrics, "flops per instruction", 0.5, "hardware");
    assert_metric(metrics, "arithmetic intensity (if lines are 64 bytes)", 10, "hardware");
    assert_metric(metrics, "arithmetic intensity at L2 (if lines are 64 bytes)", 4, "hardware");
}

TEST(memory_bandwidth_adds_reads_and_writes)
{
    assert_metric(METRICS(FROM_PMU("uncore_imc/cas_count_read/", 6400),
                          FROM_PMU("uncore_imc/cas_count_write/", 1600), ELAPSED(1000)),
                  "machine's memory bandwidth", 8, "kernel");
}

TEST(major_faults_are_a_share_of_all)
{
    assert_metric(METRICS({"perf::PAGE-FAULTS", 200, {PAPILLON_KERNEL, 0}},
                          {"perf::MAJOR-FAULTS", 3, {PAPILLON_KERNEL, 0}}),
                  "major fault share", 1.5, "kernel");
}

#define SLOTS(name, value) FROM_PMU("topdown:::TOPDOWN_" name "_COUNT", value)

TEST(the_top_down_shares_follow_from_either_set_of_counts)
{
    struct metrics metrics =
        METRICS(SLOTS("SLOTS", 1000), SLOTS("RETIRING", 300), SLOTS("BAD_SPEC", 50),
                SLOTS("FE_BOUND", 150), SLOTS("BE_BOUND", 400), SLOTS("SMT_CONTENTION", 100));
    assert_metric(metrics, "retiring", 30, "hardware");
    assert_metric(metrics, "bad speculation", 5, "hardware");
    assert_metric(metrics, "front-end bound", 15, "hardware");
    assert_metric(metrics, "back-end bound", 40, "hardware");
    assert_metric(metrics, "SMT contention", 10, "hardware");
    metrics = METRICS(SLOTS("SLOTS", 800), SLOTS("USED", 400), SLOTS("RECOVERY", 32),
                      SLOTS("OPS_ISSUED", 100), SLOTS("OPS_RETIRED", 90));
    assert_metric(metrics, "retiring", 45, "hardware");
    assert_metric(metrics, "bad speculation", 9, "hardware");
}

TEST(what_cannot_be_worked_out_is_left_out)
{
    assert_int_equal(METRICS(FROM_PMU("PAPI_TOT_INS", 5)).count, 0);
    assert_null(find(METRICS(FROM_PMU("PAPI_TOT_INS", 0), FROM_PMU("PAPI_TOT_CYC", 0)), "IPC"));
    assert_null(find(METRICS(FROM_PMU("PAPI_TOT_INS", 5), FROM_PMU("PAPI_TOT_CYC", 0)), "IPC"));
}

TEST(a_generic_event_that_software_counted_is_an_input)
{
    assert_non_null(find(
        METRICS({"instructions", 5, {PAPILLON_COUNTED, 0}}, {"cycles", 5, {PAPILLON_ESTIMATED, 0}}),
        "IPC"));
}

int main(void)
{
    unsetenv("PAPILLON_GROUP_PATH");
    setenv("XDG_CONFIG_HOME", "/dev/null", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_metric_has_the_least_direct_provenance_and_every_flag),
        cmocka_unit_test(the_kernels_events_stand_in_for_presets_under_any_of_their_names),
        cmocka_unit_test(mispredictions_are_of_all_branches_if_conditional_ones_were_not_counted),
        cmocka_unit_test(the_two_precisions_stand_in_for_all_flops),
        cmocka_unit_test(memory_bandwidth_adds_reads_and_writes),
        cmocka_unit_test(major_faults_are_a_share_of_all),
        cmocka_unit_test(the_top_down_shares_follow_from_either_set_of_counts),
        cmocka_unit_test(what_cannot_be_worked_out_is_left_out),
        cmocka_unit_test(a_generic_event_that_software_counted_is_an_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
