/* The topdown component, on cores whose events come at known rates. Each expected percentage was
 * worked out from the vendor's formula as the vendor writes it. */
#include <math.h>
#include <string.h>

#include "perf/machines.h"
#include "regions/plan.h"

#define EVENT(name) "topdown:::TOPDOWN_" name

enum { CYCLES_IN_A_NS = 100, SLOTS_LEADER = 0x0400 };

/* In a nanosecond. They end in a rate of 0. */
static const struct rate {
    uint64_t code, rate;
} * rates;

#define USE_RATES(...)                                                                             \
    static const struct rate own_rates[] = {__VA_ARGS__, {0, 0}};                                  \
    rates = own_rates

static uint64_t rate_from_list(const struct fake_pmu *pmu, const struct perf_event_attr *event,
                               int cpu)
{
    (void)cpu;
    uint64_t code = event->type == PERF_TYPE_HARDWARE ? (uint32_t)event->config : event->config;
    if (event->type == PERF_TYPE_HARDWARE || (pmu->type == ARM_TYPE && code == 0x11))
        return CYCLES_IN_A_NS;
    const struct rate *found = rates;
    while (found->rate && found->code != code)
        found++;
    return found->rate;
}

static void assert_percentage(long long bits, double expected)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    if (!(fabs(value - expected) < 0.01))
        fail_msg("%g is not %g", value, expected);
}

static void assert_shares(const char *names, const double *expected)
{
    long long values[8];
    fake.rate = rate_from_list;
    int set = set_of(names);
    assert_ok(PAPI_start(set));
    fake_run(MILLISECOND / 2);
    assert_ok(PAPI_stop(set, values));
    for (int i = 0; i < PAPI_num_events(set); i++) {
        assert_percentage(values[i], expected[i]);
        assert_string_equal(origin_at(set, i), "hardware");
    }
    destroy_set(set);
}

static void assert_first_level(double retiring, double wrong, double front_end, double back_end)
{
    assert_shares(EVENT("RETIRING_PERC ") EVENT("BAD_SPEC_PERC ") EVENT("FE_BOUND_PERC ")
                      EVENT("BE_BOUND_PERC"),
                  (double[]){retiring, wrong, front_end, back_end});
}

static void intel(int model, bool has_register)
{
    if (has_register)
        scratch_put("event=0x00,umask=0x4", DEVICES "cpu/events/slots");
    machine_x86("GenuineIntel", 6, model);
    fake.pmus[0].counters = 12;
}

TEST(intels_register_gives_both_levels)
{
    USE_RATES({SLOTS_LEADER, 603}, {0x8000, 180}, {0x8100, 60}, {0x8200, 120}, {0x8300, 240},
              {0x8400, 30}, {0x8500, 48}, {0x8600, 90}, {0x8700, 150}, {0x10ad, 6});
    intel(0x8f, true);
    assert_first_level(30, 11, 19, 40);
    assert_shares(EVENT("HEAVY_OPS_PERC ") EVENT("LIGHT_OPS_PERC ") EVENT("BR_MISPREDICT_PERC ")
                      EVENT("MACHINE_CLEARS_PERC ") EVENT("FETCH_LAT_PERC ")
                          EVENT("FETCH_BAND_PERC ") EVENT("MEM_BOUND_PERC ")
                              EVENT("CORE_BOUND_PERC"),
                  (double[]){5, 25, 8, 3, 14, 5, 25, 15});
    /* The kernel wants slots first in the group, and only once. */
    papillon_term_t terms[8];
    assert_int_equal(papillon_event_terms(code_of(EVENT("SLOTS_COUNT")), terms, 8), 5);
    assert_int_equal(terms[0].config[0], SLOTS_LEADER);
    intel(0xbd, true);
    assert_first_level(30, 10, 20, 40);
}

TEST(ice_lake_moves_its_recoveries_to_the_back_end)
{
    USE_RATES({SLOTS_LEADER, 500}, {0x8000, 150}, {0x8100, 50}, {0x8200, 100}, {0x8300, 200},
              {0x100d, 5}, {0x104010d, 2}, {0x01a4, 500}, {0x02c2, 150}, {0x019c, 100},
              {0x02a4, 200});
    intel(0x6a, false);
    assert_first_level(30, 9, 19, 42);
    intel(0x6a, true);
    assert_first_level(30, 9, 19, 42);
    assert_fails(PAPI_query_named_event(EVENT("MEM_BOUND_PERC")), PAPI_ENOEVNT, "Ice Lake");
}

TEST(without_the_register_ordinary_events_give_the_first_level)
{
    USE_RATES({0x01a4, 600}, {0x02c2, 180}, {0x019c, 120}, {0x02a4, 240}, {0x10ad, 6});
    intel(0xcf, false);
    assert_first_level(30, 11, 19, 40);
    assert_fails(PAPI_query_named_event(EVENT("MEM_BOUND_PERC")), PAPI_ENOEVNT,
                 "does not implement");
}

TEST(a_core_of_four_slots_must_run_one_thread)
{
    USE_RATES({0x019c, 80}, {0x010e, 140}, {0x02c2, 120}, {0x010d, 5});
    machine_skylake();
    fake.pmus[0].counters = 5;
    assert_first_level(30, 10, 20, 40);
    scratch_put("0-1", "sys/devices/system/cpu/online");
    for (int cpu = 0; cpu < 2; cpu++) {
        scratch_put("0-1", "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        scratch_put("0-1", "sys/devices/system/cpu/cpu%d/topology/core_siblings_list", cpu);
    }
    machine_skylake();
    assert_fails(PAPI_query_named_event(EVENT("RETIRING_PERC")), PAPI_ENOEVNT, "hyper-threading");
}

TEST(each_efficient_core_has_its_own_events_and_width)
{
    USE_RATES({0x00c2, 150}, {0x0071, 120}, {0x0072, 180}, {0x0073, 48}, {0x0074, 210},
              {0x02c2, 240}, {0x019c, 160}, {0x02a4, 352});
    intel(0xbe, false);
    assert_first_level(30, 4, 24, 42);
    intel(0xaf, false);
    assert_first_level(30, 8, 20, 35);
    intel(0xdd, false);
    assert_first_level(30, 6, 20, 44);
}

TEST(a_hybrid_adds_up_the_slots_of_both_kinds_of_core)
{
    long long values[2];
    USE_RATES({SLOTS_LEADER, 600}, {0x8000, 300}, {0x8300, 300}, {0x00c2, 140});
    scratch_put("event=0x00,umask=0x4", DEVICES "cpu_core/events/slots");
    machine_hybrid("0-1", "2-3");
    fake.rate = rate_from_list;
    int set = set_of(EVENT("RETIRING_PERC ") EVENT("SLOTS_COUNT"));
    assert_ok(PAPI_start(set));
    fake_run(MILLISECOND);
    fake.thread_is_on = &fake.pmus[1];
    fake_switch();
    fake_run(MILLISECOND);
    assert_ok(PAPI_stop(set, values));
    assert_percentage(values[0], 40);
    assert_near(values[1], (600 + 500) * MILLISECOND, 1);
}

TEST(zen_has_a_fifth_share)
{
    USE_RATES({0xc1, 120}, {0x07aa, 144}, {0x1000001a0, 96}, {0x100001ea0, 240}, {0x1000060a0, 48});
    fake.pmus[0].counters = 6;
    machine_x86("AuthenticAMD", 0x19, 0x11);
    assert_first_level(20, 4, 16, 40);
    assert_shares(EVENT("SMT_CONTENTION_PERC"), (double[]){8});
    machine_x86("AuthenticAMD", 0x1a, 0x50);
    assert_first_level(15, 3, 12, 30);
}

TEST(arm_apportions_the_used_slots_by_operations)
{
    USE_RATES({0x3a, 90}, {0x3b, 100}, {0x3d, 200}, {0x3e, 200}, {0x3f, 400}, {0x10, 1},
              {0x8162, 2});
    machine_arm_revision(0x41, 0xd40, 0); /* V1 */
    assert_first_level(45, 9, 21, 25);
    machine_arm_revision(0x41, 0xd4f, 0); /* V2 */
    assert_first_level(45, 9, 24, 22);
    machine_arm_revision(0x41, 0xd84, 0); /* V3 */
    assert_first_level(54, 8, 18, 20);
    machine_arm_revision(0x41, 0xd49, 0x02); /* N2, with its erratum */
    assert_first_level(36, 8, 19, 37);
    machine_arm_revision(0x41, 0xd49, 0x03);
    assert_first_level(18, 6, 39, 37);
    machine_arm_revision(0x41, 0xd8e, 0); /* N3 */
    assert_first_level(18, 4, 38, 40);

    machine_arm_revision(0x99, 0xfe, 0);
    assert_fails(PAPI_query_named_event(EVENT("FE_BOUND_PERC")), PAPI_ENOEVNT,
                 "does not implement");
    scratch_put("0x00000005", DEVICES "armv8_pmuv3_0/caps/slots");
    machine_arm_revision(0x99, 0xfe, 0);
    assert_first_level(18, 2, 40, 40);
    scratch_put("0x00000004", DEVICES "armv8_pmuv3_0/caps/slots");
    machine_arm_revision(0xc0, 0xac3, 0); /* AmpereOne */
    assert_first_level(22.5, 2.5, 25, 50);
}

static void on_overflow(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

TEST(a_percentage_is_of_the_time_since_the_reset)
{
    static struct rate changing[] = {{0x0072, 60}, {0, 0}};
    long long value;
    rates = changing;
    intel(0xaf, false);
    fake.rate = rate_from_list;
    int set = set_of(EVENT("RETIRING_PERC"));
    assert_ok(PAPI_start(set));
    fake_run(MILLISECOND);
    assert_ok(PAPI_reset(set));
    assert_ok(PAPI_read(set, &value));
    assert_percentage(value, 0);
    changing[0].rate = 300;
    fake_run(MILLISECOND);
    assert_ok(PAPI_stop(set, &value));
    assert_percentage(value, 50);

    PAPI_event_info_t info;
    assert_ok(PAPI_get_event_info(code_of("topdown:::topdown_retiring_perc"), &info));
    assert_int_equal(info.data_type, PAPI_DATATYPE_FP64);
    assert_string_equal(info.units, "%");
    assert_fails(PAPI_overflow(set, (int)info.event_code, 1, 0, on_overflow), PAPI_ECOMBO,
                 "floating-point");
}

TEST(regions_take_the_counts_and_no_percentage)
{
    static struct plan plan; /* a plan is never freed */
    intel(0xaf, false);
    setenv("PAPI_EVENTS", EVENT("RETIRING_PERC,") EVENT("RETIRING_COUNT"), 1);
    assert_ok(plan_make(&plan));
    unsetenv("PAPI_EVENTS");
    assert_int_equal(plan.count, 1);
    assert_string_equal(plan.columns[0].name, EVENT("RETIRING_COUNT"));
}

TEST(a_processor_without_the_method_says_why)
{
    machine_x86("AuthenticAMD", 0x19, 0x01);
    const PAPI_component_info_t *info =
        PAPI_get_component_info(PAPI_get_component_index("topdown"));
    assert_int_not_equal(info->disabled, 0);
    assert_contains(info->disabled_reason, "AMD Zen 3");
    machine_x86("AuthenticAMD", 0x19, 0x11);
    info = PAPI_get_component_info(PAPI_get_component_index("topdown"));
    assert_int_equal(info->disabled, 0);
    assert_int_equal(info->num_native_events, 11);
    restart_library("software");
    assert_fails(PAPI_query_named_event(EVENT("RETIRING_PERC")), PAPI_ENOEVNT,
                 "needs hardware counters");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(intels_register_gives_both_levels),
        FAKE_TEST(ice_lake_moves_its_recoveries_to_the_back_end),
        FAKE_TEST(without_the_register_ordinary_events_give_the_first_level),
        FAKE_TEST(a_core_of_four_slots_must_run_one_thread),
        FAKE_TEST(each_efficient_core_has_its_own_events_and_width),
        FAKE_TEST(a_hybrid_adds_up_the_slots_of_both_kinds_of_core),
        FAKE_TEST(zen_has_a_fifth_share),
        FAKE_TEST(arm_apportions_the_used_slots_by_operations),
        FAKE_TEST(a_percentage_is_of_the_time_since_the_reset),
        FAKE_TEST(regions_take_the_counts_and_no_percentage),
        FAKE_TEST(a_processor_without_the_method_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
