/* Events whose values are doubles, from two readings to the report's text. */
#include <math.h>
#include <string.h>

#include "regions/report.h"
#include "regions/reports.h"

static long long bits_of(double number)
{
    long long bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

TEST(doubles_are_subtracted_as_numbers_and_stay_json)
{
    struct column columns[] = {
        {.name = "gain", .component = "sde", .is_double = true},
        {.name = "level", .component = "sde", .is_double = true, .type = COLUMN_INSTANT},
        {.name = "runaway", .component = "sde", .is_double = true},
        {.name = "mean", .component = "sde", .is_double = true, .type = COLUMN_AVERAGE},
    };
    struct plan plan = {.columns = columns, .count = 4};
    long long start[] = {0, bits_of(1.5), bits_of(1.5), bits_of(0), bits_of(1)};
    long long end[] = {9, bits_of(1.25), bits_of(0.1), bits_of(INFINITY), bits_of(2)};

    static struct call_log log; /* a call log is never freed */
    call_log_prepare(&log, counters_width(&plan), 1);
    struct call *call = call_log_begin(&log, "work");
    counters_subtract(&plan, start, end, call->values);
    call_log_complete(&log, call);

    struct report report = {.plan = &plan, .run = &(struct run){.id = ""}, .threads = log.records};
    FILE *file = fopen("report", "w");
    report_survey(&report);
    assert_true(report_write(&report, file, JSON_STREAM_INDENTED));
    fclose(file);

    json_t *values = member(load_report("report"), "threads/0/regions/0");
    assert_true(json_real_value(member(values, "gain")) == -0.25);
    assert_true(json_real_value(member(values, "level")) == 0.1);
    assert_string_equal(text_at(values, "runaway"), "inf");
    assert_true(json_real_value(member(values, "mean")) == 1.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGIONS_TEST(doubles_are_subtracted_as_numbers_and_stay_json)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
