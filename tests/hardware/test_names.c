/* Events that are named as `perf list` names them. */
#include <glob.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hardware/rig.h"

#define DEVICES "/sys/bus/event_source/devices/"

#ifdef __aarch64__
#define INSTRUCTIONS_CODE  "08"
#define INSTRUCTIONS_ALIAS "inst_retired"
#else
#define INSTRUCTIONS_CODE  "c0"
#define INSTRUCTIONS_ALIAS "instructions"
#endif

enum { NAME_SIZE = 128 };

/* The one PMU that counts instructions. */
static void find_pmu(char *name)
{
    glob_t found = {0};
    glob(DEVICES "*/events/" INSTRUCTIONS_ALIAS, 0, NULL, &found);
    size_t count = found.gl_pathc;
    if (count == 1) {
        const char *start = found.gl_pathv[0] + strlen(DEVICES);
        snprintf(name, NAME_SIZE, "%.*s", (int)strcspn(start, "/"), start);
    }
    globfree(&found);
    need(count == 1, "this machine has not just one PMU for its cores");
}

static void assert_counts_instructions(const char *pmu, const char *event)
{
    long long value;
    char name[2 * NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", pmu, event);
    int set = set_of(name);
    measure_loop(set, 10 * MILLION, &value);
    assert_instructions(value, 10 * MILLION);
    assert_string_equal(origin_at(set, 0), "hardware");
    destroy_set(set);
}

PMU_TEST(a_raw_code_that_the_emulator_leaves_at_zero_is_refused)
{
    need_emulator();
    assert_fails(PAPI_query_named_event("r03"), PAPI_ENOEVNT, "a trial left at 0");
    assert_fails(PAPI_query_named_event("r40"), PAPI_ENOEVNT, "a trial left at 0");
}

PMU_TEST(a_raw_code_counts)
{
    char pmu[NAME_SIZE];
    find_pmu(pmu);
    assert_counts_instructions("", "r" INSTRUCTIONS_CODE);
    assert_counts_instructions("", "r" INSTRUCTIONS_CODE ":u");
#ifdef __aarch64__
    long long cycles;
    measure_loop(set_of("r11"), 10 * MILLION, &cycles);
    assert_cycles(cycles, 10 * MILLION);
#endif
}

PMU_TEST(a_pmus_fields_name_an_event)
{
    char pmu[NAME_SIZE];
    find_pmu(pmu);
    assert_counts_instructions(pmu, "/event=0x" INSTRUCTIONS_CODE "/");
}

PMU_TEST(a_pmus_alias_names_an_event_with_or_without_the_pmu)
{
    char pmu[NAME_SIZE];
    find_pmu(pmu);
    assert_counts_instructions(pmu, "/" INSTRUCTIONS_ALIAS "/");
    assert_counts_instructions("", INSTRUCTIONS_ALIAS);
}

PMU_TEST(a_field_that_the_pmu_lacks_is_refused_by_name)
{
    char pmu[NAME_SIZE], name[2 * NAME_SIZE];
    find_pmu(pmu);
    snprintf(name, sizeof name, "%s/event=0x" INSTRUCTIONS_CODE ",flavour=1/", pmu);
    assert_int_not_equal(PAPI_add_named_event(set_of(""), name), PAPI_OK);
    assert_contains(papillon_last_reason(), "flavour");
}

enum { TIMES = 123 };

static void ask_for_the_parent(void)
{
    for (int i = 0; i < TIMES; i++) {
        syscall(SYS_getppid);
        syscall(SYS_getpid);
    }
}

static bool tracepoint_opens(void)
{
    char id[32] = "";
    FILE *file = fopen("/sys/kernel/tracing/events/syscalls/sys_enter_getppid/id", "r");
    if (!file)
        return false;
    bool has_id = fgets(id, sizeof id, file) != NULL;
    fclose(file);
    return has_id && can_open((struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                                       .config = strtoul(id, NULL, 10)},
                              -1);
}

TEST(a_tracepoint_counts_each_time_that_it_is_passed)
{
    long long value;
    need(tracepoint_opens(), "the tracepoints of system calls cannot be used here");
    int set = set_of("syscalls:sys_enter_getppid");
    measure(set, ask_for_the_parent, &value);
    assert_int_equal(value, TIMES);
    assert_string_equal(origin_at(set, 0), "kernel");
}

PMU_TEST(a_tracepoint_and_hardware_events_share_a_set)
{
    long long values[2];
    need(tracepoint_opens(), "the tracepoints of system calls cannot be used here");
    int set = set_of("syscalls:sys_enter_getppid PAPI_TOT_INS");
    assert_ok(PAPI_start(set));
    ask_for_the_parent();
    run_instructions(10 * MILLION);
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0], TIMES);
    assert_between(values[1], 99 * MILLION / 10, 11 * MILLION);
}

static volatile uint64_t watched;

static void write_read_and_call(void)
{
    for (int i = 0; i < TIMES; i++) {
        watched = 1;
        (void)watched;
        run_rounds(1);
        run_rounds(1);
    }
}

static long long breakpoint_count(uintptr_t address, const char *access)
{
    long long value;
    char name[NAME_SIZE];
    need(can_open((struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                           .bp_type = HW_BREAKPOINT_W,
                                           .bp_addr = (uintptr_t)&watched,
                                           .bp_len = sizeof watched},
                  -1),
         "breakpoints cannot be used here");
    snprintf(name, sizeof name, "mem:%#jx%s", (uintmax_t)address, access);
    int set = set_of(name);
    measure(set, write_read_and_call, &value);
    destroy_set(set);
    return value;
}

TEST(a_breakpoint_counts_writes)
{
    assert_int_equal(breakpoint_count((uintptr_t)&watched, "/8:w"), TIMES);
}

TEST(a_breakpoint_counts_executions)
{
    assert_int_equal(breakpoint_count((uintptr_t)run_rounds, ":x"), 2 * TIMES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HARDWARE_TEST(a_raw_code_counts),
        HARDWARE_TEST(a_raw_code_that_the_emulator_leaves_at_zero_is_refused),
        HARDWARE_TEST(a_pmus_fields_name_an_event),
        HARDWARE_TEST(a_pmus_alias_names_an_event_with_or_without_the_pmu),
        HARDWARE_TEST(a_field_that_the_pmu_lacks_is_refused_by_name),
        HARDWARE_TEST(a_tracepoint_counts_each_time_that_it_is_passed),
        HARDWARE_TEST(a_tracepoint_and_hardware_events_share_a_set),
        HARDWARE_TEST(a_breakpoint_counts_writes),
        HARDWARE_TEST(a_breakpoint_counts_executions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
