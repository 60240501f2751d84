/* Events as perf names them. */
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "perf/machines.h"
#include "regions/plan.h"

static struct perf_event_attr encoding_of(const char *name)
{
    int set = set_of("");
    assert_ok(PAPI_add_named_event(set, name));
    struct perf_event_attr last = *fake_event(fake_event_count() - 1);
    destroy_set(set);
    return last;
}

#define assert_encodes(name, code)        assert_int_equal(encoding_of(name).config, code)
#define assert_refused(name, code, words) assert_fails(PAPI_query_named_event(name), code, words)

TEST(fields_go_where_the_pmus_formats_say)
{
    machine_skylake();
    assert_encodes("cpu/event=0x3c,umask=0x01/", 0x013c);
    assert_encodes(" CPU/ Event = 0X0E , umask=1, CMASK=12, inv,/ ", 0x0c80010e);
    assert_encodes("cpu/event=0x1c7,name=mine/", 0x1000000c7);
    assert_encodes("cpu/config=0x1234/", 0x1234);
    assert_encodes("cpu/r1a8/", 0x1a8);
    assert_int_equal(encoding_of("cpu/event=0xb7,offcore_rsp=0x10003c0002/").config1, 0x10003c0002);
}

TEST(an_alias_stands_for_its_fields)
{
    machine_skylake();
    assert_encodes("cpu/branch-misses/", 0xc5);
    assert_encodes("cpu/cmask=2,Instructions/", 0x020000c0);
    assert_encodes("cpu/L1D.REPLACEMENT/", 0x0151);
    assert_encodes("fp_arith_inst_retired.2_4_flops", 0x1cc7);
    scratch_put("event=0xd0,umask=?", DEVICES "cpu/events/by-mask");
    assert_encodes("cpu/by-mask,umask=0x81/", 0x81d0);
    assert_refused("cpu/by-mask/", PAPI_EATTR, "needs a value for umask");
}

TEST(modes_are_written_as_in_perf_or_in_papi)
{
    machine_skylake();
    assert_encodes("r00c0", 0xc0);
    assert_encodes("perf_raw::r0x1C0", 0x1c0);
    assert_true(encoding_of("r00c0").exclude_kernel);
    assert_true(encoding_of("r00c0:k").exclude_user);
    assert_true(encoding_of("cpu/event=1/k").exclude_user);
    assert_true(encoding_of("cpu/event=1/:u=0:k=1").exclude_user);
    struct perf_event_attr both = encoding_of("cycles:uk");
    assert_false(both.exclude_user || both.exclude_kernel);
}

TEST(a_wrong_name_says_what_is_wrong)
{
    machine_skylake();
    assert_refused("gpu/event=1/", PAPI_ENOEVNT, "no PMU named \"gpu\"");
    assert_refused("cpu/event=1", PAPI_ENOEVNT, "PMU/EVENT/");
    assert_refused("cpu/nonsense/", PAPI_ENOEVNT, "no event \"nonsense\"");
    assert_refused("cpu/../", PAPI_ENOEVNT, "no event");
    assert_refused("cpu/event=1,colour=2/", PAPI_EATTR, "no field \"colour\"");
    assert_refused("cpu/instructions,branch-misses/", PAPI_EATTR, "no field");
    assert_refused("cpu/cmask=256/", PAPI_EATTR, "too large");
    assert_refused("cpu/event=-1/", PAPI_EATTR, "not a number");
    assert_refused("cpu/config=0x10000000000000000/", PAPI_EATTR, "not a number");
    assert_refused("cpu//", PAPI_EATTR, "no event of the PMU");
    assert_refused("cpu/event=1/pp", PAPI_EATTR, "qualifier");
    assert_refused("r01:cpu=0", PAPI_EATTR, "PAPI_CPU_ATTACH");
    assert_refused("dummy", PAPI_EATTR, "counts nothing");
}

TEST(a_top_down_metric_is_led_by_slots)
{
    long long values[3];
    scratch_put("event=0x00,umask=0x4", DEVICES "cpu/events/slots");
    scratch_put("event=0x00,umask=0x80", DEVICES "cpu/events/topdown-retiring");
    machine_x86("GenuineIntel", 6, 0x6a);
    int set = set_of("r01 topdown-retiring slots");
    assert_int_equal(fake_event_count(), 3);
    assert_int_equal(fake_event(1)->config, 0x0400);
    assert_true(fake_event(1)->disabled); /* as leaders are */
    assert_ok(PAPI_start(set));
    fake_run(1000);
    assert_ok(PAPI_stop(set, values));
    assert_counts(values[1], RATE(0), 1000);
    destroy_set(set);
    set_of("r8000");
    assert_int_equal(fake_event(0)->config, 0x0400);
}

TEST(tracepoints_and_breakpoints_are_the_kernels)
{
    papillon_origin_t origin;
    scratch_put("316", "sys/kernel/tracing/events/sched/sched_switch/id");
    machine_skylake();
    struct perf_event_attr traced = encoding_of("SCHED:sched_switch");
    assert_int_equal(traced.type, PERF_TYPE_TRACEPOINT);
    assert_int_equal(traced.config, 316);
    assert_false(traced.exclude_kernel);
    assert_ok(papillon_event_origin(code_of("perf::sched:sched_switch"), &origin));
    assert_int_equal(origin.provenance, PAPILLON_KERNEL);
    assert_refused("sched:nonsense", PAPI_ENOEVNT, "no event named");

    struct perf_event_attr watched = encoding_of("mem:0x1000/8:w");
    assert_int_equal(watched.type, PERF_TYPE_BREAKPOINT);
    assert_int_equal(watched.bp_type, HW_BREAKPOINT_W);
    assert_int_equal(watched.bp_addr, 0x1000);
    assert_int_equal(watched.bp_len, 8);
    assert_int_equal(encoding_of("mem:0x1000").bp_type, HW_BREAKPOINT_RW);
    assert_refused("mem:somewhere", PAPI_EATTR, "mem:0xADDRESS");
}

TEST(a_refusal_names_the_setting_and_the_value_that_would_do)
{
    scratch_put("2", "proc/sys/kernel/perf_event_paranoid");
    fake.paranoid = 2;
    machine_skylake();
    assert_refused("r01:k", PAPI_EPERM,
                   "perf_event_paranoid is 2, and r01:k needs 1 or less, or CAP_PERFMON");
    scratch_put("3", "proc/sys/kernel/perf_event_paranoid");
    fake.paranoid = 3;
    restart_library("hardware");
    assert_refused("PAPI_TOT_INS", PAPI_ENOEVNT,
                   "perf_event_paranoid is 3, and hardware counting needs 2 or less");
}

TEST(aliases_are_listed_once_each)
{
    char name[PAPI_MAX_STR_LEN];
    int code = PAPI_NATIVE_MASK, found = 0;
    machine_skylake();
    for (int how = PAPI_ENUM_FIRST; PAPI_enum_event(&code, how) == PAPI_OK;
         how = PAPI_ENUM_EVENTS) {
        assert_ok(PAPI_event_code_to_name(code, name));
        found += strncmp(name, "cpu/", 4) == 0;
    }
    assert_int_equal(found, 2);
}

TEST(a_regions_list_of_events_may_have_commas_inside_a_name)
{
    static struct plan plan; /* a plan is never freed */
    machine_skylake();
    setenv("PAPI_EVENTS", "mem:0x1000/8:w, cpu/event=0x3c,umask=1/u=instant,cpu/instructions/,r02",
           1);
    assert_ok(plan_make(&plan));
    unsetenv("PAPI_EVENTS");
    assert_int_equal(plan.count, 4);
    assert_string_equal(plan.columns[1].name, "cpu/event=0x3c,umask=1/u");
    assert_int_equal(plan.columns[1].type, COLUMN_INSTANT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(fields_go_where_the_pmus_formats_say),
        FAKE_TEST(an_alias_stands_for_its_fields),
        FAKE_TEST(modes_are_written_as_in_perf_or_in_papi),
        FAKE_TEST(a_wrong_name_says_what_is_wrong),
        FAKE_TEST(a_top_down_metric_is_led_by_slots),
        FAKE_TEST(tracepoints_and_breakpoints_are_the_kernels),
        FAKE_TEST(a_refusal_names_the_setting_and_the_value_that_would_do),
        FAKE_TEST(aliases_are_listed_once_each),
        FAKE_TEST(a_regions_list_of_events_may_have_commas_inside_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
