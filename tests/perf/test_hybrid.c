/* Processors with two kinds of core. */
#include <string.h>

#include "perf/machines.h"
#include "sources/perf/capacity.h"
#include "sources/perf/names/pfm.h"

enum { CORE_RATE = 7, ATOM_RATE = 2 };

#define CORE (&fake.pmus[0])
#define ATOM (&fake.pmus[1])

static uint64_t rate_by_kind(const struct fake_pmu *pmu, const struct perf_event_attr *event,
                             int cpu)
{
    (void)event, (void)cpu;
    return pmu == CORE ? CORE_RATE : ATOM_RATE;
}

static void alder_lake(void)
{
    machine_hybrid("0-7", "8-11");
    fake.rate = rate_by_kind;
}

static void run_on(const struct fake_pmu *kind, int64_t ns)
{
    fake.thread_is_on = kind;
    fake_switch();
    fake_run(ns);
}

static size_t events_with(uint32_t type, uint64_t config)
{
    size_t count = 0;
    for (size_t i = 0; fake_event(i); i++)
        count += fake_event(i)->type == type && fake_event(i)->config == config;
    return count;
}

TEST(a_preset_is_the_sum_over_both_kinds_and_is_not_scaled)
{
    long long values[3];
    alder_lake();
    int set = set_of("PAPI_TOT_CYC PAPI_BR_CN perf::BRANCHES");
    assert_ok(PAPI_start(set));
    run_on(CORE, 30 * MILLISECOND);
    run_on(ATOM, 10 * MILLISECOND);
    assert_ok(PAPI_stop(set, values));
    for (int i = 0; i < 3; i++) {
        assert_counts(values[i], 1, (30 * CORE_RATE + 10 * ATOM_RATE) * MILLISECOND);
        assert_string_equal(origin_at(set, i), "hardware");
    }
}

TEST(each_kind_counts_by_its_own_table)
{
    alder_lake();
    set_of("PAPI_BR_CN PAPI_TOT_CYC");
    assert_int_equal(events_with(CORE_TYPE, 0x11c4), 1);
    assert_int_equal(events_with(ATOM_TYPE, 0x7ec4), 1);
    assert_int_equal(events_with(PERF_TYPE_HARDWARE, (uint64_t)CORE_TYPE << 32), 1);
    assert_int_equal(events_with(PERF_TYPE_HARDWARE, (uint64_t)ATOM_TYPE << 32), 1);
}

TEST(an_event_of_one_kind_counts_only_there)
{
    long long value;
    alder_lake();
    int set = set_of("cpu_atom/event=0x3c/");
    assert_ok(PAPI_start(set));
    run_on(CORE, 30 * MILLISECOND);
    assert_ok(PAPI_read(set, &value));
    assert_int_equal(value, 0);
    run_on(ATOM, 10 * MILLISECOND);
    assert_ok(PAPI_stop(set, &value));
    assert_int_equal(value, 10 * MILLISECOND * ATOM_RATE);
    assert_string_equal(origin_at(set, 0), "hardware");
}

#define TWELVE "cpu_core/r1/ cpu_atom/r1/ r02 r03 r04 r05 r06 r07 r08 r09 r0a r0b"

/* The kinds have different numbers of counters, and so give different shares of the time. */
TEST(multiplexing_scales_each_kind_by_its_own_time)
{
    long long values[12];
    alder_lake();
    int set = multiplexed_set_of(TWELVE);
    assert_ok(PAPI_start(set));
    run_on(CORE, 60 * MILLISECOND);
    run_on(ATOM, 90 * MILLISECOND);
    assert_ok(PAPI_stop(set, values));
    assert_near(values[0], 60 * MILLISECOND * CORE_RATE, 1);
    assert_near(values[1], 90 * MILLISECOND * ATOM_RATE, 1);
    assert_near(values[11], (60 * CORE_RATE + 90 * ATOM_RATE) * MILLISECOND, 1);
    assert_string_equal(origin_at(set, 0), "hardware, scaled");
}

static uint64_t rate_of_three(const struct fake_pmu *pmu, const struct perf_event_attr *event,
                              int cpu)
{
    (void)pmu, (void)event, (void)cpu;
    return 3;
}

TEST(a_brief_visit_to_the_other_kind_does_not_spoil_a_multiplexed_set)
{
    long long values[10];
    alder_lake();
    int set = multiplexed_set_of("r02 r03 r04 r05 r06 r07 r08 r09 r0a r0b");
    assert_ok(PAPI_start(set));
    fake.rate = rate_of_three;
    run_on(CORE, 70 * MILLISECOND);
    run_on(ATOM, 2 * MILLISECOND);
    run_on(CORE, 28 * MILLISECOND);
    assert_ok(PAPI_stop(set, values));
    for (int i = 0; i < 10; i++)
        assert_near(values[i], 100 * MILLISECOND * 3, 1);
}

TEST(a_group_must_fit_the_kind_that_the_thread_is_not_on)
{
    alder_lake();
    scratch_put("1", "proc/sys/kernel/nmi_watchdog");
    CORE->held = ATOM->held = 1;
    int set = set_of("PAPI_TOT_INS r01 r02 r03 r04");
    assert_fails(PAPI_add_named_event(set, "r05"), PAPI_ECNFLCT, "nmi_watchdog");
    assert_int_equal(fake_event_count(), 10);
}

TEST(the_kind_with_fewer_counters_tells_how_many_there_are)
{
    alder_lake();
    assert_int_equal(capacity_count_counters(), 6);
}

TEST(a_preset_that_one_kind_lacks_needs_the_thread_kept_off_it)
{
    long long value;
    machine_hybrid("1023", "0-1022");
    assert_fails(PAPI_query_event(PAPI_DP_OPS), PAPI_ENOEVNT, "PAPILLON_SOURCE=software");
    assert_contains(papillon_last_reason(), "bound to processors 1023");

    machine_hybrid("0-1022", "1023");
    fake.rate = rate_by_kind;
    int set = set_of("PAPI_FP_INS");
    assert_ok(PAPI_start(set));
    run_on(CORE, 1000);
    assert_ok(PAPI_read(set, &value));
    assert_counts(value, CORE_RATE, 1000);
    run_on(ATOM, 1);
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "cpu_atom");
}

TEST(a_name_that_libpfm_has_for_one_kind_is_not_taken_for_both)
{
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    if (!pfm_core_pmu(0) || strcmp(pfm_core_pmu(0), "skl") != 0)
        skip_because("there is no libpfm for x86-64 here");
    machine_hybrid("1023", "0-1022");
    assert_fails(PAPI_query_named_event("BR_INST_RETIRED:ALL_BRANCHES"), PAPI_ENOEVNT,
                 "one kind of core");
    assert_ok(PAPI_query_named_event("skl::BR_INST_RETIRED:ALL_BRANCHES"));
}

TEST(a_kind_that_is_all_offline_is_left_out)
{
    long long value;
    machine_hybrid("0-7", "");
    fake.rate = rate_by_kind;
    int set = set_of("PAPI_FP_INS");
    assert_ok(PAPI_start(set));
    fake_run(1000);
    assert_ok(PAPI_stop(set, &value));
    assert_counts(value, CORE_RATE, 1000);
}

static int attach(int set, unsigned cpu)
{
    PAPI_option_t option = {.cpu = {set, cpu}};
    return PAPI_set_opt(PAPI_CPU_ATTACH, &option);
}

TEST(a_processor_is_counted_by_its_own_kind_across_gaps_in_the_numbers)
{
    scratch_put("0-3,64-65,67", "sys/devices/system/cpu/online");
    machine_hybrid("0-3", "64-65,67");
    int set = set_of("PAPI_BR_CN");
    assert_ok(attach(set, 67));
    assert_int_equal(fake_event_count(), 1);
    assert_int_equal(fake_event(0)->type, ATOM_TYPE);
    assert_int_equal(fake_event_cpu(0), 67);
    assert_fails(attach(set, 66), PAPI_EINVAL, "no processor 66 online");
    assert_fails(PAPI_add_named_event(set, "cpu_core/r1/"), PAPI_EINVAL, "lacks cpu_core/r1/");
}

static void ignore(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

TEST(both_kinds_signal_a_sampled_preset)
{
    alder_lake();
    assert_ok(PAPI_overflow(set_of("PAPI_TOT_CYC"), PAPI_TOT_CYC, 12345, 0, ignore));
    size_t sampled = 0;
    for (size_t i = 0; fake_event(i); i++)
        sampled += fake_event(i)->sample_period == 12345;
    assert_int_equal(sampled, 2);
}

TEST(big_and_little_arm_cores_each_get_their_own_table)
{
    long long value;
    scratch_put("9", DEVICES "armv8_cortex_a53/type");
    scratch_put("4-7", DEVICES "armv8_cortex_a53/cpus");
    scratch_put("event=0x0011", DEVICES "armv8_cortex_a53/events/cpu_cycles");
    scratch_put("event=0x0003", DEVICES "armv8_cortex_a53/events/l1d_cache_refill");
    scratch_put("event=0x0006", DEVICES "armv8_cortex_a53/events/ld_retired");
    scratch_put("0x00000000410fd034", "sys/devices/system/cpu/cpu4/regs/identification/midr_el1");
    fake.pmus[1] = (struct fake_pmu){.type = 9, .counters = 7};
    machine_arm(0x41, 0xd08, UINT64_MAX);
    int set = set_of("PAPI_LD_INS");
    assert_ok(PAPI_start(set));
    run_on(CORE, 1000);
    run_on(ATOM, 1000);
    assert_ok(PAPI_stop(set, &value));
    assert_near(value, (RATE(0x70) + RATE(0x06)) * 1000, 5);
    assert_int_equal(events_with(ARM_TYPE, 0x70) + events_with(9, 0x06), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_preset_is_the_sum_over_both_kinds_and_is_not_scaled),
        FAKE_TEST(each_kind_counts_by_its_own_table),
        FAKE_TEST(an_event_of_one_kind_counts_only_there),
        FAKE_TEST(multiplexing_scales_each_kind_by_its_own_time),
        FAKE_TEST(a_brief_visit_to_the_other_kind_does_not_spoil_a_multiplexed_set),
        FAKE_TEST(a_group_must_fit_the_kind_that_the_thread_is_not_on),
        FAKE_TEST(the_kind_with_fewer_counters_tells_how_many_there_are),
        FAKE_TEST(a_preset_that_one_kind_lacks_needs_the_thread_kept_off_it),
        FAKE_TEST(a_name_that_libpfm_has_for_one_kind_is_not_taken_for_both),
        FAKE_TEST(a_kind_that_is_all_offline_is_left_out),
        FAKE_TEST(a_processor_is_counted_by_its_own_kind_across_gaps_in_the_numbers),
        FAKE_TEST(both_kinds_signal_a_sampled_preset),
        FAKE_TEST(big_and_little_arm_cores_each_get_their_own_table),
        FAKE_TEST(a_brief_visit_to_the_other_kind_does_not_spoil_a_multiplexed_set),
        FAKE_TEST(a_kind_that_is_all_offline_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
