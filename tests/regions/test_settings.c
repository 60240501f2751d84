/* Which events are recorded, how they are labelled, and PAPI's other variables. */
#include <string.h>

#include "regions/reports.h"

static void program(void)
{
    region("first", 300);
    region("second", 500);
}

static json_t *fresh_report(void (*measured)(void))
{
    run_program((char *[]){"rm", "-rf", "papi_hl_output", NULL});
    return report_of(measured);
}

static void assert_flags(json_t *origin, const char *expected)
{
    char *flags = json_dumps(member(origin, "flags"), JSON_COMPACT);
    assert_string_equal(flags, expected);
    free(flags);
}

/* In a child, so that this process never uses the library. */
static bool can_count(const char *name)
{
    setenv("PAPI_EVENTS", name, 1);
    return json_object_get(member(fresh_report(program), "event_definitions"), name) != NULL;
}

TEST(events_are_understood_as_people_type_them)
{
    static const char *const typed[] = {
        " " FAULTS " , " CLOCK " ",   "perf::page-faults,perf::task-clock",
        "," FAULTS ",, ," CLOCK ",",  FAULTS ",\t" CLOCK,
        FAULTS ",\n" CLOCK "\r\n",    "\xef\xbb\xbf" FAULTS "," CLOCK,
        "\"" FAULTS "," CLOCK "\"\r", FAULTS " = Delta," CLOCK,
    };
    for (size_t i = 0; i < sizeof typed / sizeof *typed; i++) {
        setenv("PAPI_EVENTS", typed[i], 1);
        json_t *report = fresh_report(program);
        assert_int_equal(size_at(report, "event_definitions"), 2);
        assert_int_equal(json_array_size(member(report, "papillon/dropped_events")), 0);
        assert_faults(number_at(report, "threads/0/regions/1/" FAULTS), 500);
        assert_true(number_at(report, "threads/0/regions/1/" CLOCK) > 0);
    }
}

TEST(an_instant_event_gives_its_reading_at_the_end)
{
    setenv("PAPI_EVENTS", FAULTS " = INSTANT,perf::MINOR-FAULTS", 1);
    json_t *report = report_of(program);
    assert_string_equal(text_at(report, "event_definitions/" FAULTS "/type"), "instant");
    assert_faults(number_at(report, "threads/0/regions/1/" FAULTS), 800);
    assert_faults(number_at(report, "threads/0/regions/1/perf::MINOR-FAULTS"), 500);
}

TEST(each_dropped_event_is_named_with_its_reason)
{
    setenv("PAPI_EVENTS", "PAPI_TOT_CYX," FAULTS ",bad\xff\"," CLOCK "=instnat," FAULTS, 1);
    assert_contains(output_of(program), "\"PAPI_TOT_CYX\"");
    json_t *report = load_report(REPORTS);
    json_t *dropped = member(report, "papillon/dropped_events");
    assert_int_equal(size_at(report, "event_definitions"), 1);
    assert_string_equal(text_at(dropped, "0/name"), "PAPI_TOT_CYX");
    assert_string_equal(text_at(dropped, "1/name"), "bad\\xff\"");
    assert_string_equal(text_at(dropped, "2/name"), CLOCK "=instnat");
    assert_contains(text_at(dropped, "3/reason"), "already");
}

TEST(the_defaults_stand_in_when_no_event_works)
{
    setenv("PAPI_EVENTS", "nonsense", 1);
    assert_contains(output_of(program), "\"nonsense\"");
    assert_true(number_at(load_report(REPORTS), "threads/0/regions/0/" CLOCK) > 0);
}

TEST(an_endless_list_of_events_is_cut_short)
{
    static char list[2 * 5000 + 1];
    for (size_t i = 0; i + 1 < sizeof list; i++)
        list[i] = i % 2 ? ',' : 'x';
    setenv("PAPI_EVENTS", list, 1);
    assert_contains(text_at(report_of(program), "papillon/dropped_events/4096/reason"), "at most");
}

static void contained_program(void)
{
    refuse_perf_events();
    program();
}

TEST(no_settings_give_every_default_and_label_the_times)
{
    void (*const machines[])(void) = {program, contained_program};
    unsetenv("PAPI_EVENTS");
    for (size_t i = 0; i < 2; i++) {
        json_t *report = fresh_report(machines[i]);
        assert_true(number_at(report, "threads/0/regions/0/" CLOCK) > 0);
        const json_t *instructions =
            json_object_get(member(report, "event_definitions"), "PAPI_TOT_INS");
        bool is_counted =
            instructions &&
            strcmp(json_string_value(json_object_get(instructions, "provenance")), "counted") == 0;
        const char *flags = is_counted ? "[\"perturbed\"]" : "[]";
        assert_flags(member(report, "event_definitions/" CLOCK), flags);
        assert_flags(member(report, "papillon/clocks/real_time_nsec"), flags);
        /* Each of the five defaults is either recorded or named. */
        assert_int_equal(size_at(report, "event_definitions") +
                             json_array_size(member(report, "papillon/dropped_events")),
                         5);
    }
#ifdef PAPILLON_ENGINE
    assert_true(number_at(fresh_report(contained_program), "threads/0/regions/0/PAPI_TOT_INS") > 0);
#else
    assert_contains(output_of(contained_program), "except PAPI_TOT_INS");
#endif
}

static void loop(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}

static void looping_program(void)
{
    for (long rounds = 0; rounds <= 200000; rounds += 100000) {
        PAPI_hl_region_begin("loop");
        loop(rounds);
        PAPI_hl_region_end("loop");
    }
}

TEST(software_counts_are_exact_and_the_times_beside_them_are_flagged)
{
    setenv("PAPILLON_SOURCE", "software", 1);
    if (!can_count("PAPI_BR_CN"))
        skip_because("there is no engine");
    setenv("PAPI_EVENTS", "PAPI_BR_CN," CLOCK, 1);
    json_t *report = fresh_report(looping_program);
    json_t *regions = member(report, "threads/0/regions");
    long long step = number_at(regions, "2/PAPI_BR_CN") - number_at(regions, "1/PAPI_BR_CN");
    assert_true(step >= 100000 && step % 100000 == 0);
    assert_in_range(number_at(regions, "0/PAPI_BR_CN"), 1, 20);
    assert_string_equal(text_at(report, "event_definitions/PAPI_BR_CN/provenance"), "counted");
    assert_flags(member(report, "event_definitions/PAPI_BR_CN"), "[]");
    assert_string_equal(text_at(report, "event_definitions/" CLOCK "/provenance"), "kernel");
    assert_flags(member(report, "event_definitions/" CLOCK), "[\"perturbed\"]");
    assert_flags(member(report, "papillon/clocks/real_time_nsec"), "[\"perturbed\"]");

    unsetenv("PAPI_EVENTS");
    assert_true(number_at(fresh_report(looping_program), "threads/0/regions/1/PAPI_TOT_INS") >
                100000);
}

static void engine_inside_program(void)
{
    begin("around");
    int set = set_of("PAPI_TOT_INS");
    assert_ok(PAPI_start(set));
    assert_ok(PAPI_stop(set, NULL));
    end("around");
}

TEST(the_programs_own_use_of_the_engine_flags_the_times)
{
    setenv("PAPILLON_SOURCE", "software", 1);
    if (!can_count("PAPI_TOT_INS"))
        skip_because("there is no engine");
    setenv("PAPI_EVENTS", CLOCK, 1);
    json_t *report = fresh_report(engine_inside_program);
    assert_flags(member(report, "event_definitions/" CLOCK), "[\"perturbed\"]");
    assert_flags(member(report, "papillon/clocks/real_time_nsec"), "[\"perturbed\"]");
}

TEST(multiplexing_is_exact_where_everything_fits)
{
    setenv("PAPI_MULTIPLEX", "1", 1);
    setenv("PAPI_EVENTS", FAULTS "," CLOCK, 1);
    json_t *report = report_of(program);
    assert_true(json_is_true(member(report, "papillon/multiplexed")));
    assert_faults(number_at(report, "threads/0/regions/1/" FAULTS), 500);
    assert_flags(member(report, "event_definitions/" FAULTS), "[]");
}

TEST(an_event_cannot_take_the_key_of_a_clock)
{
    scratch_put("EVENT,cycles,NOT_DERIVED," FAULTS, "events");
    setenv("PAPI_USER_EVENTS_FILE", "events", 1);
    setenv("PAPI_EVENTS", "cycles", 1);
    assert_faults(number_at(report_of(program), "threads/0/regions/1/perf_event:::cycles"), 500);
}

TEST(only_a_formula_that_is_a_sum_has_a_difference)
{
    scratch_put("EVENT,sum,DERIVED_INFIX,(N0*3+N1)/2," FAULTS "," FAULTS "\n"
                "EVENT,ratio,DERIVED_INFIX,N0/N1," CLOCK "," FAULTS "\n"
                "EVENT,product,DERIVED_INFIX,N0*N0," FAULTS "\n"
                "EVENT,offset,DERIVED_INFIX,N0+5," FAULTS "\n",
                "events");
    setenv("PAPI_USER_EVENTS_FILE", "events", 1);
    setenv("PAPI_EVENTS", "sum,ratio,product,offset=instant", 1);
    const char *said = output_of(program);
    assert_contains(said, "\"ratio\": its formula is no sum of events");
    assert_contains(said, "\"product\": its formula is no sum of events");
    json_t *report = load_report(REPORTS);
    assert_int_equal(size_at(report, "event_definitions"), 2);
    assert_faults(number_at(report, "threads/0/regions/1/sum") / 2, 500);
}

TEST(papi_report_prints_what_the_file_holds)
{
    setenv("PAPI_REPORT", "1", 1);
    const char *said = output_of(program);
    assert_contains(said, "PAPI-HL Output:\n{");
    json_t *printed = json_loads(strchr(said, '{'), 0, NULL);
    assert_true(json_equal(printed, load_report(REPORTS)));
    json_decref(printed);
    setenv("PAPI_REPORT", " Off\r", 1);
    assert_string_equal(output_of(program), "");
}

TEST(verbose_names_the_events_and_the_file)
{
    setenv("PAPI_HL_VERBOSE", "1", 1);
    const char *said = output_of(program);
    assert_contains(said, "PAPI-HL Info: Recording " FAULTS " (kernel)");
    assert_contains(said, "/papi_hl_output/rank_");
}

static void single_threaded_program(void)
{
    program();
    assert_int_equal(PAPI_is_initialized(), PAPI_LOW_LEVEL_INITED);
}

TEST(thread_multiple_off_leaves_thread_init_to_the_program)
{
    setenv("PAPI_HL_THREAD_MULTIPLE", "0", 1);
    assert_string_equal(outline(report_of(single_threaded_program), 0), "first<-1 second<-1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGIONS_TEST(events_are_understood_as_people_type_them),
        REGIONS_TEST(an_instant_event_gives_its_reading_at_the_end),
        REGIONS_TEST(each_dropped_event_is_named_with_its_reason),
        REGIONS_TEST(the_defaults_stand_in_when_no_event_works),
        REGIONS_TEST(an_endless_list_of_events_is_cut_short),
        REGIONS_TEST(no_settings_give_every_default_and_label_the_times),
        REGIONS_TEST(software_counts_are_exact_and_the_times_beside_them_are_flagged),
        REGIONS_TEST(the_programs_own_use_of_the_engine_flags_the_times),
        REGIONS_TEST(multiplexing_is_exact_where_everything_fits),
        REGIONS_TEST(an_event_cannot_take_the_key_of_a_clock),
        REGIONS_TEST(only_a_formula_that_is_a_sum_has_a_difference),
        REGIONS_TEST(papi_report_prints_what_the_file_holds),
        REGIONS_TEST(verbose_names_the_events_and_the_file),
        REGIONS_TEST(thread_multiple_off_leaves_thread_init_to_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
