/* Events defined in a file. The bases are page faults, whose number the test decides. */
#include <string.h>

#include "support/measure.h"
#include "support/scratch.h"

static int start_in_scratch(void **state)
{
    return scratch_enter(state) || start_library(state);
}

static int stop_in_scratch(void **state)
{
    unsetenv("PAPI_USER_EVENTS_FILE");
    return stop_library(state) || scratch_leave(state);
}

#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, start_in_scratch, stop_in_scratch)

static PAPI_event_info_t info;

static int load(const char *text)
{
    scratch_put(text, "events.csv");
    return PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = "events.csv"});
}

static void touch_1000_pages(void)
{
    touch_fresh_pages(1000);
}

TEST(each_kind_of_definition_gives_its_value)
{
    long long v[9];
    scratch_put("EVENT,ALIAS,NOT_DERIVED,perf::PAGE-FAULTS\n"
                "EVENT,SUM,DERIVED_ADD,ALIAS,perf::MINOR-FAULTS,perf::FAULTS\n"
                "EVENT,LESS,DERIVED_SUB,ALIAS,SUM\n"
                "EVENT,FIRST,DERIVED_CMPD,ALIAS,SUM\n"
                "EVENT,POST,DERIVED_POSTFIX,N0|N1|3|*|+|,ALIAS,SUM\n"
                "EVENT,IN,DERIVED_INFIX,N0 - 1 - (N0 + 10) / 4 * 0.4 + 2*N0,ALIAS\n"
                "EVENT,RATE,DERIVED_PS,ALIAS,SUM\n"
                "PRESET,PAPI_HW_INT,NOT_DERIVED,SUM",
                "events.csv");
    setenv("PAPI_USER_EVENTS_FILE", " events.csv\r", 1);
    restart_library("software");
    measure(set_of("perf::PAGE-FAULTS ALIAS SUM LESS FIRST POST IN PAPI_HW_INT"), touch_1000_pages,
            v);
    long long faults = v[0];
    assert_in_range(faults, 1000, 1500);
    const long long expected[] = {
        faults,    faults, 3 * faults, -2 * faults, faults, 10 * faults, (29 * faults - 20) / 10,
        3 * faults};
    for (int i = 0; i < 8; i++)
        assert_int_equal(v[i], expected[i]);
    need_event("RATE");
    measure(set_of("RATE"), touch_1000_pages, v);
    assert_in_range(v[0], 2.99e6 * PAPI_get_hardware_info()->mhz,
                    3.01e6 * PAPI_get_hardware_info()->mhz);
}

TEST(a_file_works_as_people_save_it)
{
    assert_ok(load("\xef\xbb\xbf# a comment, with \"a quote\r\n\r\n"
                   "cpu no_such_pmu\r\nEVENT,TWICE,DERIVED_INFIX,N0*9,perf::FAULTS\r\n"
                   "CPU,other\rCPU , Perf,,\r\n,,,,\r\n"
                   " event , Twice , derived_infix , \"n0 * 2\" , perf::faults ,, ldesc , "
                   "\"Faults, doubled\" , SDESC,'',NOTE,<by hand>,,"));
    assert_ok(PAPI_get_event_info(code_of("twice"), &info));
    assert_string_equal(info.symbol, "Twice");
    assert_string_equal(info.long_descr, "Faults, doubled");
    assert_string_equal(info.postfix, "N0|2|*|");
    assert_string_equal(info.name[0], "perf::FAULTS");
    assert_contains(info.note, "by hand");
    assert_memory_equal(info.note, "kernel", 6);
    int code = PAPI_UE_MASK;
    assert_ok(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    assert_int_equal(code, code_of("TWICE"));
    assert_int_equal(PAPI_enum_event(&code, PAPI_ENUM_EVENTS), PAPI_ENOEVNT);
}

TEST(a_wrong_line_costs_its_own_event_and_its_name_gives_the_cause)
{
    static const char *const flawed[][2] = {
        {"DERIVED_ADD,perf::FAULTS", "from 2 to"},
        {"DERIVED_MUL,N0,perf::FAULTS", "DERIVED_MUL"},
        {"NOT_DERIVED,perf::FOLTS", "FOLTS"},
        {"DERIVED_INFIX,N0+N1,perf::FAULTS", "N1"},
        {"DERIVED_INFIX,(N0,perf::FAULTS", "ends too soon"},
        {"DERIVED_INFIX,N0),perf::FAULTS", "\")\""},
        {"DERIVED_INFIX,N0 N0,perf::FAULTS", "no sense"},
        {"DERIVED_INFIX,7,perf::FAULTS", "no base"},
        {"DERIVED_INFIX,N0*9999999999999999999999,perf::FAULTS", "digits"},
        {"DERIVED_POSTFIX,N0|+|,perf::FAULTS", "lacks an operand"},
        {"DERIVED_POSTFIX,N0|N0|,perf::FAULTS", "leaves 2"},
        {"NOT_DERIVED,perf::FAULTS,LDESC,\"open", "closing"},
        {"NOT_DERIVED,perf::FAULTS,LDESC,one,two", "quote"},
        {"NOT_DERIVED,BAD0", "BAD0"},
    };
    for (int i = 0; i < (int)(sizeof flawed / sizeof *flawed); i++) {
        char text[256], name[16];
        snprintf(text, sizeof text, "\nEVENT,BAD%d,%s\nEVENT,GOOD%d,NOT_DERIVED,perf::FAULTS", i,
                 flawed[i][0], i);
        assert_true(load(text) < 0);
        assert_contains(papillon_last_reason(), "events.csv, line 2: ");
        snprintf(name, sizeof name, "BAD%d", i);
        assert_fails(PAPI_query_named_event(name), PAPI_EATTR, flawed[i][1]);
        snprintf(name, sizeof name, "GOOD%d", i);
        assert_ok(PAPI_query_named_event(name));
    }
    assert_fails(load("EVENT,GOOD0,NOT_DERIVED,perf::CS"), PAPI_EINVAL, "defined already");
    assert_fails(load("EVENT;X;NOT_DERIVED;perf::CS"), PAPI_EINVAL, "comma");
    assert_fails(PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = "absent"}),
                 PAPI_ESYS, "absent");
}

TEST(input_past_the_limits_is_refused)
{
    static char text[20000];
    int length = sprintf(text, "EVENT,DEEP,DERIVED_INFIX,");
    memset(text + length, '(', 5000);
    sprintf(text + length + 5000, "N0,perf::FAULTS");
    assert_fails(load(text), PAPI_ECOUNT, "deep");
    memset(text, 'x', sizeof text - 1);
    assert_fails(load(text), PAPI_ECOUNT, "a line may have");
    length = sprintf(text, "EVENT,E0,NOT_DERIVED,perf::FAULTS\n");
    for (int i = 1; i < 60; i++)
        length += sprintf(text + length, "EVENT,E%d,DERIVED_ADD,E%d,E%d\n", i, i - 1, i - 1);
    assert_fails(load(text), PAPI_ECOUNT, "operations");
    assert_fails(PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = "/dev/zero"}),
                 PAPI_ECOUNT, "more than");
}

TEST(a_division_by_zero_is_an_error_and_spares_the_other_values)
{
    long long values[3] = {-1, -1, -1};
    assert_ok(load("EVENT,NONE,DERIVED_INFIX,(N0-N0)/"
                   "(N0-N0),perf::FAULTS\nEVENT,ENDLESS,DERIVED_INFIX,N0/(N0-N0),perf::FAULTS"));
    int set = set_of("NONE ENDLESS perf::MINOR-FAULTS");
    assert_ok(PAPI_start(set));
    touch_1000_pages();
    assert_fails(PAPI_stop(set, values), PAPI_EINVAL, "ENDLESS divides by zero");
    assert_true(values[0] == 0 && values[1] == -1 && values[2] >= 1000);
}

static volatile long samples;

static void note_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)context;
    samples += vector == 1;
}

static void spin_a_while(void)
{
    spin(100);
}

TEST(a_derived_event_can_be_reset_written_removed_and_sampled)
{
    long long values[2];
    assert_ok(
        load("EVENT,MICROSECONDS,DERIVED_INFIX,N0/"
             "1000,perf::TASK-CLOCK\nEVENT,BOTH,DERIVED_ADD,perf::FAULTS,perf::MINOR-FAULTS"));
    int set = set_of("BOTH MICROSECONDS perf::CPU-CLOCK");
    assert_ok(PAPI_remove_named_event(set, "BOTH"));
    assert_ok(PAPI_overflow(set, code_of("MICROSECONDS"), 1000, 0, note_sample));
    measure(set, spin_a_while, values);
    assert_in_range(values[0], values[1] / 1100, values[1] / 900);
    long long due = values[0] / 1000;
    assert_in_range(samples, perf_events_work() ? due - due / 10 : due / 2, due);
    assert_ok(PAPI_write(set, (long long[]){5, 6}));
    assert_ok(PAPI_accum(set, memset(values, 0, sizeof values)));
    assert_true(values[0] == 5 && values[1] == 6);
    assert_ok(PAPI_read(set, values));
    assert_true(values[0] == 0 && values[1] == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(each_kind_of_definition_gives_its_value),
        FILE_TEST(a_file_works_as_people_save_it),
        FILE_TEST(a_wrong_line_costs_its_own_event_and_its_name_gives_the_cause),
        FILE_TEST(input_past_the_limits_is_refused),
        FILE_TEST(a_division_by_zero_is_an_error_and_spares_the_other_values),
        FILE_TEST(a_derived_event_can_be_reset_written_removed_and_sampled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
