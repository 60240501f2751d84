/* A guest whose host lets every event open, and leaves some at zero. */
#include <fenv.h>
#include <string.h>

#include "perf/machines.h"
#include "regions/plan.h"
#include "sources/perf/proof/workload.h"

enum { SKYLAKE = 0x55, INVERT = 1 << 23, ARITHMETIC = 0xc7, RARE = 0xcb, ADDITIONS = 1000 };
enum { ARM = 0x41, NEOVERSE_N1 = 0xd0c, LL_CACHE_MISS_RD = 0x37, ARM_RARE = 0x87 };

static struct {
    uint64_t mask, code; /* of the raw events that are filtered */
    bool has_last_level;
    int sightings; /* of a filtered event on the PMU */
} host;

static uint64_t rate_in_guest(const struct fake_pmu *pmu, const struct perf_event_attr *event,
                              int cpu)
{
    (void)pmu, (void)cpu;
    bool is_raw = event->type >= PERF_TYPE_RAW;
    uint64_t select = event->config & 0xff;
    if (is_raw ? (event->config & host.mask) == host.code
               : event->type == PERF_TYPE_HARDWARE && !host.has_last_level &&
                     select == PERF_COUNT_HW_CACHE_MISSES) {
        host.sightings++;
        return 0;
    }
    bool is_rare = is_raw && (select == RARE || select == ARM_RARE);
    return is_rare && !(event->config & INVERT) ? 0 : RATE(select);
}

static void filter(uint64_t mask, uint64_t code)
{
    host.mask = mask;
    host.code = code;
    host.has_last_level = true;
    host.sightings = 0;
    fake.rate = rate_in_guest;
}

static void guest_without_arithmetic(void)
{
    machine_x86_guest("GenuineIntel", 6, SKYLAKE);
    filter(0xff, ARITHMETIC);
}

static void need_engine(void)
{
    if (!HAS_ENGINE)
        skip_because("this build has no engine");
}

static void add_doubles(void)
{
    volatile double sum = 0;
    for (int i = 0; i < ADDITIONS; i++)
        sum = sum + 1;
}

static void assert_origins(int set, const char *const *origins)
{
    for (int i = 0; origins[i]; i++)
        assert_string_equal(origin_at(set, i), origins[i]);
}
#define ORIGINS(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(a_physical_machine_is_taken_at_its_word)
{
    machine_skylake();
    filter(0xff, ARITHMETIC);
    assert_origins(set_of("PAPI_DP_OPS"), ORIGINS("hardware"));
}

TEST(a_guest_whose_host_filters_nothing_keeps_every_preset)
{
    machine_x86_guest("GenuineIntel", 6, SKYLAKE);
    filter(0, 1);
    for (int preset = PAPI_PRESET_MASK; preset < PAPI_END; preset++) {
        papillon_origin_t origin;
        if (papillon_event_origin(preset, &origin) == PAPI_OK)
            assert_int_equal(origin.provenance, PAPILLON_HARDWARE);
        else
            assert_null(strstr(papillon_last_reason(), "filters"));
    }
    assert_ok(PAPI_query_event(PAPI_HW_INT));
}

TEST(a_filtered_preset_takes_its_whole_set_into_software)
{
    long long values[4];
    need_engine();
    guest_without_arithmetic();
    int other = set_of("PAPI_TOT_INS"), set = set_of("PAPI_TOT_INS PAPI_TOT_CYC");
    assert_origins(set, ORIGINS("hardware", "hardware"));
    assert_ok(PAPI_add_event(set, PAPI_DP_OPS));
    assert_ok(PAPI_add_event(set, PAPI_BR_INS));
    assert_origins(set, ORIGINS("counted", "estimated", "counted", "counted"));
    assert_int_equal(fake_event_count(), 1);
    measure(set, add_doubles, values);
    assert_int_equal(values[2], ADDITIONS);
    assert_origins(other, ORIGINS("hardware"));
    assert_origins(set_of("PAPI_BR_INS"), ORIGINS("hardware"));
}

TEST(a_set_returns_to_the_pmu_with_its_last_filtered_event)
{
    long long value;
    need_engine();
    guest_without_arithmetic();
    int set = set_of("PAPI_DP_OPS PAPI_TOT_INS PAPI_SP_OPS");
    assert_ok(PAPI_remove_event(set, PAPI_DP_OPS));
    assert_origins(set, ORIGINS("counted", "counted"));
    assert_ok(PAPI_remove_event(set, PAPI_SP_OPS));
    assert_ok(PAPI_start(set));
    fake_run(1000);
    assert_ok(PAPI_stop(set, &value));
    assert_origins(set, ORIGINS("hardware"));
    assert_counts(value, RATE(PERF_COUNT_HW_INSTRUCTIONS), 1000);
}

TEST(a_set_that_the_pmu_cannot_hold_stays_in_software)
{
    need_engine();
    guest_without_arithmetic();
    int set = set_of("PAPI_DP_OPS PAPI_TOT_INS PAPI_LD_INS PAPI_SR_INS PAPI_BR_INS PAPI_BR_CN");
    assert_ok(PAPI_remove_event(set, PAPI_DP_OPS));
    assert_origins(set, ORIGINS("counted", "counted", "counted", "counted", "counted"));
    measure(set, add_doubles, (long long[5]){0});
}

TEST(what_only_the_pmu_counts_does_not_mix_with_a_filtered_event)
{
    static const char *const names[] = {"r00c0", "PAPI_RES_STL"};
    long long values[2];
    need_engine();
    guest_without_arithmetic();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_fails(PAPI_add_named_event(set_of("PAPI_DP_OPS"), names[i]), PAPI_ECNFLCT,
                     "host filters");
        int set = set_of("PAPI_TOT_INS");
        assert_ok(PAPI_add_named_event(set, names[i]));
        assert_fails(PAPI_add_event(set, PAPI_DP_OPS), PAPI_ECNFLCT, names[i]);
        assert_ok(PAPI_start(set));
        fake_run(1000);
        assert_ok(PAPI_stop(set, values));
        assert_origins(set, ORIGINS("hardware", "hardware"));
        assert_counts(values[0], RATE(PERF_COUNT_HW_INSTRUCTIONS), 1000);
    }
}

TEST(a_set_that_software_cannot_count_stays_as_it_was)
{
    need_engine();
    guest_without_arithmetic();
    int set = set_of("PAPI_TOT_INS");
    assert_ok(PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, set, PAPI_DOM_KERNEL}}));
    assert_fails(PAPI_add_event(set, PAPI_DP_OPS), PAPI_EINVAL_DOM, "host filters PAPI_DP_OPS");
    measure(set, add_doubles, &(long long){0});
    assert_origins(set, ORIGINS("hardware"));
}

TEST(a_formula_with_a_filtered_term_is_wholly_in_software)
{
    long long value, terms[2];
    need_engine();
    scratch_put("EVENT,both,DERIVED_ADD,PAPI_DP_OPS,PAPI_BR_CN\n"
                "EVENT,mixed,DERIVED_ADD,PAPI_DP_OPS,r00c0",
                "events");
    setenv("PAPI_USER_EVENTS_FILE", "events", true);
    guest_without_arithmetic();
    unsetenv("PAPI_USER_EVENTS_FILE");
    int set = set_of("both");
    measure(set, add_doubles, &value);
    measure(set_of("PAPI_DP_OPS PAPI_BR_CN"), add_doubles, terms);
    assert_int_equal(terms[0], ADDITIONS);
    assert_int_equal(value, terms[0] + terms[1]);
    assert_fails(PAPI_query_named_event("mixed"), PAPI_ENOEVNT, "r00c0 needs hardware");
}

TEST(one_filtered_term_of_a_sum_is_enough)
{
    machine_x86_guest("GenuineIntel", 6, SKYLAKE);
    restart_library("hardware");
    filter(0xffff, 0x04c7);
    assert_fails(PAPI_query_event(PAPI_DP_OPS), PAPI_ENOEVNT, "host filters");
    assert_contains(papillon_last_reason(), "PAPILLON_SOURCE is hardware");
    assert_ok(PAPI_query_event(PAPI_SP_OPS));
}

/* The fake PMU is Intel's on any host, and an AArch64 one has never heard of these vectors. */
TEST(a_term_for_vectors_that_the_processor_lacks_may_stay_at_zero)
{
    machine_x86_guest("GenuineIntel", 6, SKYLAKE);
    restart_library("hardware");
    filter(0xffff, 0x40c7);
#ifdef __x86_64__
    bool is_lacking = !__builtin_cpu_supports("avx512f");
#else
    bool is_lacking = false;
#endif
    assert_int_equal(PAPI_query_event(PAPI_DP_OPS), is_lacking ? PAPI_OK : PAPI_ENOEVNT);
}

TEST(the_topdown_component_is_disabled_by_a_filter)
{
    machine_x86_guest("GenuineIntel", 6, SKYLAKE);
    filter(0xff, 0x9c);
    assert_contains(PAPI_get_component_info(PAPI_get_component_index("topdown"))->disabled_reason,
                    "host filters");
    assert_fails(PAPI_query_named_event("topdown:::TOPDOWN_BE_BOUND_PERC"), PAPI_ENOEVNT,
                 "host filters");
}

TEST(a_generic_event_goes_where_its_preset_would)
{
    need_engine();
    guest_without_arithmetic();
    assert_origins(set_of("instructions"), ORIGINS("hardware"));
    assert_origins(set_of("instructions PAPI_DP_OPS branches:u"),
                   ORIGINS("counted", "counted", "counted"));
    assert_fails(PAPI_add_named_event(set_of("PAPI_DP_OPS"), "instructions:k"), PAPI_ECNFLCT,
                 "needs hardware");
}

TEST(a_native_event_is_refused_if_it_is_filtered_but_not_if_it_is_rare)
{
    guest_without_arithmetic();
    host.has_last_level = false;
    assert_fails(PAPI_query_named_event("r01c7"), PAPI_ENOEVNT, "host filters");
    assert_fails(PAPI_query_named_event("cpu/event=0xc7,umask=0x77/"), PAPI_ENOEVNT,
                 "host filters");
    assert_fails(PAPI_query_named_event("cache-misses"), PAPI_ENOEVNT, "host filters");
    assert_int_equal(papillon_event_terms(code_of("r01c7"), &(papillon_term_t){0}, 1),
                     PAPI_ENOEVNT);
    assert_ok(PAPI_query_named_event("r01cb"));
    assert_origins(set_of("PAPI_HW_INT"), ORIGINS("hardware"));
}

TEST(on_arm_a_still_event_is_trusted_only_if_nothing_is_filtered)
{
    machine_arm(ARM, NEOVERSE_N1, UINT64_MAX);
    filter(0, 1);
    assert_ok(PAPI_query_named_event("r87"));
    assert_ok(PAPI_query_event(PAPI_HW_INT));
    restart_library("auto");
    filter(0xffff, LL_CACHE_MISS_RD);
    assert_fails(PAPI_query_named_event("r87"), PAPI_ENOEVNT, "perhaps r87");
    assert_fails(PAPI_query_named_event("r37"), PAPI_ENOEVNT, "stay at 0");
    restart_library("hardware");
    assert_ok(PAPI_query_named_event("r87"));
    assert_fails(PAPI_query_event(PAPI_L3_TCM), PAPI_ENOEVNT, "host filters");
    assert_ok(PAPI_query_event(PAPI_L1_DCM));
}

TEST(an_arm_guest_counts_in_software_what_its_pmu_does_not_advertise)
{
    need_engine();
    scratch_put("KVM Virtual Machine", "sys/class/dmi/id/product_name");
    machine_arm(ARM, NEOVERSE_N1, UINT64_C(1) << 0x08 | UINT64_C(1) << 0x11);
    assert_origins(set_of("PAPI_TOT_INS"), ORIGINS("hardware"));
    assert_origins(set_of("PAPI_TOT_INS PAPI_BR_INS"), ORIGINS("counted", "counted"));
}

TEST(an_event_is_tried_once_and_only_when_it_is_needed)
{
    guest_without_arithmetic();
    restart_library("auto");
    assert_int_equal(fake.reads, 0);
    set_of("PAPI_TOT_INS");
    assert_int_equal(host.sightings, 0);
    assert_int_equal(PAPI_query_named_event("r01c7"), PAPI_ENOEVNT);
    int sightings = host.sightings;
    assert_int_not_equal(sightings, 0);
    assert_int_equal(PAPI_query_named_event("r01c7:u"), PAPI_ENOEVNT);
    assert_int_equal(host.sightings, sightings);
}

/* The running set must never count while a trial's event is open beside it. */
static uint64_t rate_without_company(const struct fake_pmu *pmu,
                                     const struct perf_event_attr *event, int cpu)
{
    if (event->config == 0x01)
        assert_int_equal(fake_event_count(), 4);
    return rate_in_guest(pmu, event, cpu);
}

TEST(a_trial_is_not_counted_in_a_running_set_that_fills_the_pmu)
{
    long long values[4];
    guest_without_arithmetic();
    int running = set_of("r01 r02 r03 r04");
    assert_ok(PAPI_start(running));
    fake.rate = rate_without_company;
    assert_fails(PAPI_query_named_event("r01c7"), PAPI_ENOEVNT, "host filters");
    fake_run(1000);
    assert_ok(PAPI_stop(running, values));
    assert_origins(running, ORIGINS("hardware"));
    assert_counts(values[3], RATE(4), 1000);
}

TEST(an_event_that_got_no_counter_is_tried_again)
{
    guest_without_arithmetic();
    assert_ok(PAPI_query_event(PAPI_TOT_INS));
    fake.pmus[0].held = fake.pmus[0].counters;
    assert_int_equal(PAPI_query_named_event("r01c7"), PAPI_ECNFLCT);
    fake.pmus[0].held = 0;
    assert_fails(PAPI_query_named_event("r01c7"), PAPI_ENOEVNT, "host filters");
}

TEST(the_workload_raises_no_floating_point_flag)
{
    feclearexcept(FE_ALL_EXCEPT);
    for (enum workload_stage stage = 0; stage < WORKLOAD_STAGES; stage++)
        assert_true(workload_run(stage));
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
}

TEST(regions_count_all_their_events_in_software_whatever_the_order)
{
    struct plan plan = {0};
    int set;
    need_engine();
    guest_without_arithmetic();
    setenv("PAPI_EVENTS",
           "PAPI_TOT_INS,PAPI_LD_INS,PAPI_SR_INS,PAPI_BR_INS,PAPI_BR_CN,PAPI_DP_OPS,r00c0", true);
    assert_ok(plan_make(&plan));
    unsetenv("PAPI_EVENTS");
    assert_int_equal(plan.count, 6);
    assert_ok(plan_create_set(&plan, &set));
    for (size_t i = 0; i < plan.count; i++) {
        assert_int_equal(plan.columns[i].provenance, PAPILLON_COUNTED);
        assert_string_equal(origin_at(set, (int)i), "counted");
        free(plan.columns[i].name);
    }
    assert_int_equal(plan.dropped_count, 1);
    assert_contains(plan.dropped->reason, "host filters");
    free(plan.dropped->name);
    free(plan.dropped);
    free(plan.columns);
}

TEST(a_rate_of_flops_is_counted_in_software)
{
    float real, processor, rate;
    long long flops;
    need_engine();
    guest_without_arithmetic();
    int first = PAPI_flops_rate(PAPI_DP_OPS, &real, &processor, &flops, &rate);
    add_doubles();
    int second = PAPI_flops_rate(PAPI_DP_OPS, &real, &processor, &flops, &rate);
    assert_ok(PAPI_rate_stop());
    assert_ok(first);
    assert_ok(second);
    assert_int_equal(flops, ADDITIONS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_physical_machine_is_taken_at_its_word),
        FAKE_TEST(a_guest_whose_host_filters_nothing_keeps_every_preset),
        FAKE_TEST(a_filtered_preset_takes_its_whole_set_into_software),
        FAKE_TEST(a_set_returns_to_the_pmu_with_its_last_filtered_event),
        FAKE_TEST(a_set_that_the_pmu_cannot_hold_stays_in_software),
        FAKE_TEST(what_only_the_pmu_counts_does_not_mix_with_a_filtered_event),
        FAKE_TEST(a_set_that_software_cannot_count_stays_as_it_was),
        FAKE_TEST(a_formula_with_a_filtered_term_is_wholly_in_software),
        FAKE_TEST(one_filtered_term_of_a_sum_is_enough),
        FAKE_TEST(a_term_for_vectors_that_the_processor_lacks_may_stay_at_zero),
        FAKE_TEST(the_topdown_component_is_disabled_by_a_filter),
        FAKE_TEST(a_generic_event_goes_where_its_preset_would),
        FAKE_TEST(a_native_event_is_refused_if_it_is_filtered_but_not_if_it_is_rare),
        FAKE_TEST(on_arm_a_still_event_is_trusted_only_if_nothing_is_filtered),
        FAKE_TEST(an_arm_guest_counts_in_software_what_its_pmu_does_not_advertise),
        FAKE_TEST(an_event_is_tried_once_and_only_when_it_is_needed),
        FAKE_TEST(a_trial_is_not_counted_in_a_running_set_that_fills_the_pmu),
        FAKE_TEST(an_event_that_got_no_counter_is_tried_again),
        FAKE_TEST(the_workload_raises_no_floating_point_flag),
        FAKE_TEST(regions_count_all_their_events_in_software_whatever_the_order),
        FAKE_TEST(a_rate_of_flops_is_counted_in_software),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
