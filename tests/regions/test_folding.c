/* Calls past a thread's limit of records. */
#include <malloc.h>
#include <pthread.h>

#include "regions/reports.h"

static long long folded_calls(json_t *report, int id)
{
    return json_integer_value(member(report, "threads/0/folded_calls/%d", id));
}

static void nested_program(void)
{
    begin("main");
    for (int step = 0; step < 50; step++) {
        begin("step");
        region("solve", 20);
        region("solve", 20);
        end("step");
        region("solve", 10);
    }
    end("main");
}

TEST(further_calls_make_one_record_for_each_path)
{
    setenv("PAPILLON_REGION_RECORDS", " 3\r", 1);
    json_t *report = report_of(nested_program);
    assert_string_equal(outline(report, 0),
                        "main<-1 step<0 solve<1 solve<1 solve<0 step<0 solve<5");
    assert_int_equal(size_at(report, "threads/0/folded_calls"), 4);
    assert_int_equal(folded_calls(report, 3), 1);
    assert_int_equal(folded_calls(report, 4), 50);
    assert_int_equal(folded_calls(report, 5), 49);
    assert_int_equal(folded_calls(report, 6), 98);
#ifndef __SANITIZE_THREAD__ /* which takes some forty faults of its own for each mapping */
    assert_faults(number_at(report, "threads/0/regions/4/" FAULTS), 50 * 10);
    assert_faults(number_at(report, "threads/0/regions/6/" FAULTS), 98 * 20);
#endif
    assert_int_equal(json_integer_value(member(report, "papillon/format_version")), 2);
}

TEST(a_report_with_nothing_folded_is_of_the_first_version)
{
    setenv("PAPILLON_REGION_RECORDS", "lots", 1);
    assert_contains(output_of(nested_program), "PAPILLON_REGION_RECORDS must be a number");
    json_t *report = load_report(REPORTS);
    assert_int_equal(size_at(report, "threads/0/regions"), 1 + 50 * 4);
    assert_int_equal(json_integer_value(member(report, "papillon/format_version")), 1);
}

static void odd_program(void)
{
    for (int i = 0; i < 10; i++) {
        begin("a");
        begin("b");
        assert_ok(PAPI_hl_read("a"));
        end("a");
        touch_fresh_pages(100);
        end("b");
    }
    begin("stopped");
    assert_ok(PAPI_hl_stop());
    region("after", 0);
    begin("forgotten");
}

TEST(folded_calls_may_overlap_be_read_and_be_lost)
{
    setenv("PAPILLON_REGION_RECORDS", "0", 1);
    setenv("PAPI_EVENTS", FAULTS "=instant", 1);
    json_t *report = report_of(odd_program);
    assert_string_equal(outline(report, 0), "a<-1 b<0 after<-1");
    assert_int_equal(folded_calls(report, 1), 10);
    assert_faults(number_at(report, "threads/0/regions/1/" FAULTS), 1000);
    assert_int_equal(json_integer_value(member(report, "threads/0/unrecorded_reads")), 10);
    assert_int_equal(size_at(report, "threads/0/lost_regions"), 2);
}

/* Each call's faults so far go from 0 to 2,000, and then from 2,000 to 6,000. */
static void averaged_program(void)
{
    region("work", 2000);
    region("work", 4000);
}

TEST(an_average_is_of_a_calls_two_ends_and_then_of_the_folded_calls)
{
    setenv("PAPI_EVENTS", FAULTS " = Region-Average", 1);
    json_t *report = report_of(averaged_program);
    assert_string_equal(text_at(report, "event_definitions/" FAULTS "/type"), "region-average");
    assert_int_equal(json_integer_value(member(report, "papillon/format_version")), 3);
    assert_faults(number_at(report, "threads/0/regions/0/" FAULTS), 1000);
    assert_faults(number_at(report, "threads/0/regions/1/" FAULTS), 4000);

    run_program((char *[]){"rm", "-r", "papi_hl_output", NULL});
    setenv("PAPILLON_REGION_RECORDS", "0", 1);
    assert_faults(number_at(report_of(averaged_program), "threads/0/regions/0/" FAULTS), 2500);
}

static void repeat(long calls)
{
    while (calls--) {
        begin("outer");
        region("inner", 0);
        assert_ok(PAPI_hl_read("outer"));
        end("outer");
    }
}

static json_t *report_of_bounded(void (*program)(void))
{
    if (IS_SANITIZED)
        skip_part_because("a sanitizer keeps freed memory for a while");
    return report_of(program);
}

static void growing_program(void)
{
    PAPI_dmem_info_t before, after;
    repeat(100);
    size_t allocated = mallinfo2().uordblks;
    repeat(1000);
    assert_ok(PAPI_get_dmem_info(&before));
    repeat(100000);
    assert_ok(PAPI_get_dmem_info(&after));
    assert_int_equal(mallinfo2().uordblks, allocated);
    assert_true(IS_SANITIZED || after.size == before.size);
}

TEST(memory_stops_growing_and_every_call_is_counted)
{
    setenv("PAPILLON_REGION_RECORDS", "3000", 1);
    setenv("PAPI_EVENTS", CLOCK, 1);
    json_t *report = report_of_bounded(growing_program);
    assert_int_equal(size_at(report, "threads/0/regions"), 2002);
    assert_int_equal(folded_calls(report, 2000), 100100);
    assert_int_equal(folded_calls(report, 2001), 100100);
    assert_true(number_at(report, "threads/0/regions/2000/" CLOCK) >
                number_at(report, "threads/0/regions/2001/" CLOCK));
}

static void losing_program(void)
{
    PAPI_dmem_info_t before, after;
    for (int round = 0; round < 2; round++) {
        assert_ok(PAPI_get_dmem_info(&before));
        for (int call = 0; call < 5000; call++) {
            begin("stopped");
            assert_ok(PAPI_hl_stop());
        }
        assert_ok(PAPI_get_dmem_info(&after));
    }
    assert_true(IS_SANITIZED || after.size == before.size);
}

TEST(lost_calls_are_counted_in_bounded_memory_too)
{
    setenv("PAPILLON_REGION_RECORDS", "5", 1);
    setenv("PAPI_EVENTS", CLOCK, 1);
    json_t *reasons = member(report_of_bounded(losing_program), "threads/0/lost_regions/stopped");
    assert_int_equal(json_integer_value(member(reasons, "PAPI_hl_stop was called inside it")),
                     10000);
}

static void *mark_for_ever(void *calls)
{
    for (;; ++*(_Atomic long *)calls)
        region("busy", 1);
    return NULL;
}

static void exiting_program(void)
{
    static _Atomic long calls;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, mark_for_ever, &calls), 0);
    pthread_detach(thread);
    while (calls < 1000)
        sched_yield();
}

TEST(totals_match_their_count_while_the_thread_runs_on)
{
    setenv("PAPILLON_REGION_RECORDS", "0", 1);
    json_t *report = report_of(exiting_program);
    assert_true(folded_calls(report, 0) >= 1000);
    assert_true(number_at(report, "threads/0/regions/0/" FAULTS) >= folded_calls(report, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGIONS_TEST(further_calls_make_one_record_for_each_path),
        REGIONS_TEST(a_report_with_nothing_folded_is_of_the_first_version),
        REGIONS_TEST(folded_calls_may_overlap_be_read_and_be_lost),
        REGIONS_TEST(an_average_is_of_a_calls_two_ends_and_then_of_the_folded_calls),
        REGIONS_TEST(memory_stops_growing_and_every_call_is_counted),
        REGIONS_TEST(lost_calls_are_counted_in_bounded_memory_too),
        REGIONS_TEST(totals_match_their_count_while_the_thread_runs_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
