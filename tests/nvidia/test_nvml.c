/* The component nvml, on the stand-in of fake_nvml.c. */
#include <dlfcn.h>
#include <pthread.h>

#include "node/tree.h"

#define BIG   "nvml:::NVIDIA_H100_80GB_HBM3:device_0:"
#define SMALL "nvml:::GeForce_GTX_980_Ti:device_1:"

/* The server's GPU has no fan. The other has no ECC, and does not count energy. */
static const struct reading {
    const char *event, *file;
    long long value;
} readings[] =
    {
        {BIG "power", "0/power", 71234},
        {BIG "gpu_inst_power", "0/field_186_0", 72345},
        {BIG "gpu_memory_avg_power", "0/field_185_2", 30111},
        {BIG "power_management_limit", "0/limit", 650000},
        {BIG "power_management_limit_constraint_min", "0/least_limit", 200000},
        {BIG "power_management_limit_constraint_max", "0/most_limit", 700000},
        {BIG "temperature", "0/temperature", 41},
        {BIG "pstate", "0/state", 2},
        {BIG "gpu_utilization", "0/busy", 97},
        {BIG "memory_utilization", "0/memory_busy", 35},
        {BIG "total_memory", "0/total", 85520809984},
        {BIG "unallocated_memory", "0/free", 80000000000},
        {BIG "allocated_memory", NULL, 5020809984},
        {BIG "graphics_clock", "0/graphics", 1400},
        {BIG "sm_clock", "0/sm", 1410},
        {BIG "memory_clock", "0/memory_clock", 2600},
        {BIG "graphics_max_clock", "0/top_graphics", 1970},
        {BIG "sm_max_clock", "0/top_sm", 1980},
        {BIG "memory_max_clock", "0/top_memory", 2619},
        {SMALL "power", "1/power", 15000},
        {SMALL "fan_speed", "1/fan", 22},
},
  totals[] = {
      {BIG "total_energy_consumption", "0/energy", 6000000001},
      {BIG "total_ecc_errors", "0/all_errors_0_0", 9},
      {BIG "l1_single_ecc_errors", "0/errors_0_0", 1},
      {BIG "l2_single_ecc_errors", "0/errors_0_1", 2},
      {BIG "memory_single_ecc_errors", "0/errors_0_2", 3},
      {BIG "regfile_single_ecc_errors", "0/errors_0_3", 4},
      {BIG "l1_double_ecc_errors", "0/errors_1_0", 5},
      {BIG "l2_double_ecc_errors", "0/errors_1_1", 6},
      {BIG "memory_double_ecc_errors", "0/errors_1_2", 7},
      {BIG "regfile_double_ecc_errors", "0/errors_1_3", 8},
};

enum { READINGS = sizeof readings / sizeof *readings, TOTALS = sizeof totals / sizeof *totals };
enum { AT_FIRST = 1000 };

static void put(long long number, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "gpus/%s", file);
    put_number((unsigned long long)number, path);
}

static int enter(void **state)
{
    if (scratch_enter(state))
        return -1;
    scratch_put("NVIDIA H100 80GB HBM3", "gpus/0/name");
    scratch_put("GPU-aaaa", "gpus/0/uuid");
    scratch_put("GeForce GTX 980 Ti", "gpus/1/name");
    for (int i = 0; i < READINGS; i++)
        if (readings[i].file)
            put(readings[i].value, readings[i].file);
    for (int i = 0; i < TOTALS; i++)
        put(AT_FIRST, totals[i].file);
    put(500000000, "0/reserved");
    put(AT_FIRST, "0/all_errors_1_0");
    setenv("PAPI_NVML_MAIN", FAKE_NVML, true);
    return start_library(state);
}

#define GPU_TEST(name) cmocka_unit_test_setup_teardown(name, enter, leave_tree)

static int add(const char *name)
{
    int set = set_of(""), result = PAPI_add_named_event(set, name);
    destroy_set(set);
    return result;
}

static int users_of_nvml(void)
{
    void *library = dlopen(FAKE_NVML, RTLD_NOW | RTLD_NOLOAD);
    return library ? *(_Atomic int *)dlsym(library, "fake_nvml_users") : 0;
}

/* First, since the stand-in stays loaded. */
TEST(a_program_that_does_not_ask_loads_nothing)
{
    long long value;
    measure(set_of("PAPI_TOT_CYC"), only_return, &value);
    assert_non_null(PAPI_get_hardware_info());
    assert_non_null(component_named("perf_event"));
    assert_true(PAPI_get_component_index("nvml") > 0);
    assert_null(dlopen(FAKE_NVML, RTLD_NOW | RTLD_NOLOAD));

    code_of(BIG "power");
    assert_int_equal(users_of_nvml(), 1);
    restart_library("software");
    assert_int_equal(users_of_nvml(), 0);
}

TEST(each_level_is_the_drivers)
{
    for (int i = 0; i < READINGS; i++) {
        int set = started(readings[i].event);
        assert_reads(set, readings[i].value);
        assert_ok(PAPI_reset(set));
        assert_reads(set, readings[i].value);
        assert_string_equal(origin_at(set, 0), "kernel");
    }
    assert_described(BIG "power", "mW", PAPI_VALUETYPE_ABSOLUTE);
}

TEST(each_total_counts_from_the_start)
{
    for (int i = 0; i < TOTALS; i++) {
        int set = started(totals[i].event);
        assert_reads(set, 0);
        put(AT_FIRST + totals[i].value, totals[i].file);
        assert_reads(set, totals[i].value);
    }
    int set = started(BIG "total_ecc_errors " BIG "total_energy_consumption");
    put(AT_FIRST + 2, "0/all_errors_1_0");
    put(7000000000, "0/energy");
    assert_reads(set, 2, 7000000000 - 6000000001 - AT_FIRST);
    put(7000000100, "0/energy");
    assert_ok(PAPI_reset(set));
    put(7000000130, "0/energy");
    assert_reads(set, 0, 30);
    assert_described(BIG "total_energy_consumption", "mJ", PAPI_VALUETYPE_RUNNING_SUM);
}

TEST(only_what_a_gpu_supports_is_listed)
{
    int code = PAPI_NATIVE_MASK, count = 0, component = PAPI_get_component_index("nvml");
    for (int how = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, how, component) == PAPI_OK;
         how = PAPI_ENUM_EVENTS, count++) {
        char name[PAPI_MAX_STR_LEN];
        bool is_expected = false;
        assert_ok(PAPI_event_code_to_name(code, name));
        for (int i = 0; i < READINGS + TOTALS; i++)
            is_expected |= !strcmp(name, (i < READINGS ? readings[i] : totals[i - READINGS]).event);
        assert_true(is_expected);
    }
    assert_int_equal(count, READINGS + TOTALS);
    assert_int_equal(component_named("nvml")->num_native_events, count);
    assert_false(component_named("nvml")->disabled || component_named("nvml")->partially_disabled);
    assert_fails(add(BIG "fan_speed"), PAPI_ENOEVNT, "does not report that");
    assert_fails(add(SMALL "total_energy_consumption"), PAPI_ENOEVNT, "does not report that");
    assert_fails(add(SMALL "gpu_inst_power"), PAPI_ENOEVNT, "does not report that");
}

TEST(names_may_be_typed_as_people_type_them)
{
    static const char *const spellings[] = {
        "nvml:::device_0:power", " NVML:::nvidia_h100_80gb_hbm3:DEVICE_0:Power\r\n",
        "nvml:::NVIDIA H100 80GB HBM3:device_0: power", "nvml:::NVIDIA_H100_80GB_HBM3:power"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        int set = set_of("");
        assert_ok(PAPI_add_named_event(set, spellings[i]));
        assert_ok(PAPI_start(set));
        assert_reads(set, 71234);
        assert_int_equal(code_of(spellings[i]), code_of(BIG "power"));
    }
    int set = started(BIG "1l_double_ecc_errors");
    put(AT_FIRST + 3, "0/errors_1_0");
    assert_reads(set, 3);
}

TEST(a_wrong_name_is_told_what_is_wrong)
{
    assert_fails(add("nvml:::Tesla_V100:device_1:power"), PAPI_ENOEVNT, "is a GeForce_GTX_980_Ti");
    assert_fails(add("nvml:::device_2:power"), PAPI_ENOEVNT, "the last GPU is device_1");
    assert_fails(add("nvml:::device_0:joules"), PAPI_ENOEVNT, "no event \"joules\"");
    assert_fails(add("nvml:::power"), PAPI_ENOEVNT, "nvml:::device_0:power");
    assert_fails(add("nvml:::"), PAPI_ENOEVNT, "nvml:::device_0:power");
    assert_fails(add("nvml:::device_-1:power"), PAPI_ENOEVNT, "nvml:::device_0:power");
}

TEST(a_lost_gpu_gives_an_error_and_no_old_value)
{
    long long values[2] = {-1, -1};
    int lost = started(BIG "power " BIG "total_energy_consumption"), other = started(SMALL "power");
    assert_reads(lost, 71234, 0);
    put(15, "0/status");
    assert_fails(PAPI_read(lost, values), PAPI_ECLOST, "has been lost");
    assert_fails(PAPI_accum(lost, values), PAPI_ECLOST, "has been lost");
    assert_fails(PAPI_stop(lost, values), PAPI_ECLOST, "has been lost");
    assert_fails(PAPI_read(lost, values), PAPI_ECLOST, "has been lost");
    assert_fails(PAPI_start(lost), PAPI_ECLOST, "has been lost");
    assert_true(values[0] == -1 && values[1] == -1);
    assert_reads(other, 15000);
}

TEST(a_gpu_that_cannot_be_read_keeps_its_number)
{
    put(15, "0/status");
    assert_contains(component_named("nvml")->partially_disabled_reason, "device_0 cannot be read");
    assert_int_equal(component_named("nvml")->num_native_events, 2);
    assert_fails(add(BIG "power"), PAPI_ECLOST, "has been lost");
    int set = started(SMALL "power");
    assert_reads(set, 15000);
}

TEST(a_total_that_falls_is_lost_until_the_next_start)
{
    long long value;
    int set = started(BIG "total_energy_consumption");
    put(AT_FIRST + 50, "0/energy");
    assert_reads(set, 50);
    put(AT_FIRST + 10, "0/energy");
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "was reset");
    put(AT_FIRST + 90, "0/energy");
    assert_fails(PAPI_stop(set, &value), PAPI_ECLOST, "was reset");
    assert_ok(PAPI_start(set));
    assert_reads(set, 0);
}

TEST(an_unknown_state_is_no_number)
{
    long long value;
    int set = started(BIG "pstate");
    put(32, "0/state");
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "has no value");
}

TEST(an_old_driver_serves_what_it_can)
{
    setenv("PAPI_NVML_MAIN", FAKE_OLD_NVML, true);
    int set = started(BIG "allocated_memory " BIG "power");
    assert_reads(set, 5520809984, 71234);
    assert_fails(add(BIG "total_energy_consumption"), PAPI_ENOEVNT, "does not report that");
    assert_null(dlerror());
}

static void assert_disabled(const char *reason)
{
    restart_library("software");
    assert_true(component_named("nvml")->disabled);
    assert_contains(component_named("nvml")->disabled_reason, reason);
    assert_int_equal(PAPI_num_cmp_hwctrs(PAPI_get_component_index("nvml")), 0);
    assert_true(add(BIG "power") < 0);
    assert_contains(papillon_last_reason(), reason);
    assert_null(dlerror());
}

TEST(a_disabled_component_says_why)
{
    put(18, "status");
    assert_disabled("differ in version");
    put(9, "status");
    assert_disabled("kernel module is not loaded");
    put(0, "status");
    put(4, "0/status");
    put(4, "1/status");
    assert_disabled("may not read");
    assert_int_equal(unlink("gpus/0/name"), 0);
    assert_disabled("finds no GPU");
    setenv("PAPI_NVML_MAIN", "libm.so.6", true);
    assert_disabled("libm.so.6 lacks nvmlInit_v2");
    setenv("PAPI_NVML_MAIN", "/nowhere/nvml.so", true);
    assert_disabled("PAPI_NVML_MAIN names no library (/nowhere/nvml.so");
}

static void ignore(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

TEST(a_gpu_is_only_read)
{
    int set = set_of(BIG "power_management_limit");
    assert_fails(PAPI_overflow(set, code_of(BIG "power_management_limit"), 10, 0, ignore),
                 PAPI_ECMP, "cannot be sampled");
    assert_ok(PAPI_start(set));
    assert_fails(PAPI_write(set, (long long[]){300000}), PAPI_ENOSUPP, "only reads");
    assert_reads(set, 650000);
}

TEST(a_gpus_events_share_a_set_with_others)
{
    long long values[3];
    int set = started("PAPI_TOT_CYC " BIG "total_energy_consumption io:::syscr");
    for (int i = 0; i < 10; i++)
        assert_ok(PAPI_read(set, values));
    put(AT_FIRST + 5, "0/energy");
    assert_ok(PAPI_stop(set, values));
    assert_true(values[0] > 0);
    assert_int_equal(values[1], 5);
    assert_int_equal(values[2], 0); /* the stand-in's reading is the library's own */
}

TEST(a_set_goes_on_in_a_forked_child)
{
    int set = started(BIG "total_energy_consumption");
    put(AT_FIRST + 40, "0/energy");
    pid_t child = fork_test();
    if (child == 0) {
        assert_reads(set, 40);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_reads(set, 40);
}

TEST(an_event_names_its_device)
{
    const char *device;
    assert_ok(papillon_event_device(code_of(BIG "power"), &device));
    assert_string_equal(device, "GPU-aaaa");
    assert_ok(papillon_event_device(code_of(SMALL "power"), &device));
    assert_string_equal(device, "");
    assert_ok(papillon_event_device(PAPI_TOT_CYC, &device));
    assert_string_equal(device, "");
    assert_fails(papillon_event_device(PAPI_TOT_CYC, NULL), PAPI_EINVAL, "NULL");
}

static void *read_power(void *value)
{
    int set = PAPI_NULL;
    PAPI_create_eventset(&set);
    PAPI_add_named_event(set, BIG "power");
    PAPI_start(set);
    PAPI_stop(set, value);
    return NULL;
}

TEST(threads_may_be_first_to_ask_at_once)
{
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    long long values[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_power, &values[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(values[i], 71234);
    }
    assert_int_equal(users_of_nvml(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(a_program_that_does_not_ask_loads_nothing),
        GPU_TEST(each_level_is_the_drivers),
        GPU_TEST(each_total_counts_from_the_start),
        GPU_TEST(only_what_a_gpu_supports_is_listed),
        GPU_TEST(names_may_be_typed_as_people_type_them),
        GPU_TEST(a_wrong_name_is_told_what_is_wrong),
        GPU_TEST(a_lost_gpu_gives_an_error_and_no_old_value),
        GPU_TEST(a_gpu_that_cannot_be_read_keeps_its_number),
        GPU_TEST(a_total_that_falls_is_lost_until_the_next_start),
        GPU_TEST(an_unknown_state_is_no_number),
        GPU_TEST(an_old_driver_serves_what_it_can),
        GPU_TEST(a_disabled_component_says_why),
        GPU_TEST(a_gpu_is_only_read),
        GPU_TEST(a_gpus_events_share_a_set_with_others),
        GPU_TEST(a_set_goes_on_in_a_forked_child),
        GPU_TEST(an_event_names_its_device),
        GPU_TEST(threads_may_be_first_to_ask_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
