/* The report's text. */
#include <locale.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "regions/reports.h"

static const struct {
    const char *given, *reported;
} names[] = {
    {"", ""},
    {"gr\303\266\303\237e \342\210\221 \360\237\246\213", NULL},
    {"100%s%n", NULL},
    {"say \"hi\"", NULL},
    {"dir\\sub\\", NULL},
    {"two\nlines\t\001\177", NULL},
    {"\n", NULL},
    {"latin \366 \303\266", "latin \\xf6 \303\266"},
    {"cut \342\210", "cut \\xe2\\x88"},
    {"overlong \300\257", "overlong \\xc0\\xaf"},
    {"surrogate \355\240\200", "surrogate \\xed\\xa0\\x80"},
};
enum { NAMES = sizeof names / sizeof *names };

static void names_program(void)
{
    for (size_t i = 0; i < NAMES; i++)
        region(names[i].given, 0);
    for (size_t i = 0; i < NAMES; i++)
        begin(names[i].given);
}

TEST(any_name_stays_text)
{
    json_t *thread = member(report_of(names_program), "threads/0");
    for (size_t i = 0; i < NAMES; i++) {
        const char *expected = names[i].reported ? names[i].reported : names[i].given;
        assert_string_equal(text_at(thread, "regions/%zu/name", i), expected);
        assert_non_null(json_object_get(member(thread, "lost_regions"), expected));
    }
}

static void turkish_program(void)
{
    assert_non_null(setlocale(LC_ALL, "xx_TR"));
    region("work", 2000);
    assert_string_equal(localeconv()->decimal_point, ",");
}

/* Turkish has a decimal comma, and another capital for i. */
TEST(the_locale_changes_nothing)
{
    if (access("/usr/share/i18n/locales/tr_TR", R_OK) != 0)
        skip_because("it needs the sources of locales");
    run_program((char *[]){"localedef", "-i", "tr_TR", "-f", "ISO-8859-9", "./xx_TR", NULL});
    setenv("LOCPATH", *state, 1);
    setenv("PAPI_EVENTS", "perf::minor-faults=INSTANT", 1);
    json_t *report = report_of(turkish_program);
    unsetenv("LOCPATH");
    assert_faults(number_at(report, "threads/0/regions/0/perf::MINOR-FAULTS"), 2000);
}

static void sample_program(void)
{
    begin("solve");
    region("step", 100);
    assert_ok(PAPI_hl_read("solve"));
    end("solve");
    begin("forgotten");
}

/* Every member of the sample must still be there, with the same type. */
static void assert_has_shape(json_t *report, json_t *sample) // NOLINT(misc-no-recursion)
{
    const char *key;
    size_t index;
    json_t *value;
    assert_int_equal(json_typeof(report), json_typeof(sample));
    json_object_foreach(sample, key, value) assert_has_shape(member(report, "%s", key), value);
    json_array_foreach(sample, index, value) assert_has_shape(member(report, "%zu", index), value);
}

static void allow_for_no_frequency(json_t *report, json_t *sample)
{
    if (number_at(report, "threads/0/regions/1/cycles") < 0) {
        json_object_del(member(sample, "papillon/clocks"), "cycles");
        json_object_del(member(sample, "threads/0/regions/0"), "cycles");
    }
}

TEST(readers_of_format_1_can_read_the_report)
{
    setenv("PAPI_EVENTS", CLOCK "," FAULTS "=instant,PAPI_TOT_CYX", 1);
    setenv("SLURM_PROCID", "3", 1);
    json_t *report = report_of(sample_program);
    json_t *sample = load_report(SAMPLES "/format_1.json");
    allow_for_no_frequency(report, sample);
    assert_has_shape(report, sample);
    assert_int_equal(json_integer_value(member(report, "papillon/format_version")), 1);
    assert_true(
        json_equal(member(report, "event_definitions"), member(sample, "event_definitions")));
    /* PAPI's reader takes any other key of a region for an event. */
    assert_int_equal(size_at(report, "threads/0/regions/1"),
                     size_at(sample, "threads/0/regions/1"));
}

static void folding_program(void)
{
    sample_program();
    region("step", 100);
    region("step", 100);
    assert_ok(PAPI_hl_read("forgotten"));
}

TEST(readers_of_format_2_can_read_the_report)
{
    setenv("PAPI_EVENTS", CLOCK "," FAULTS "=instant,PAPI_TOT_CYX", 1);
    setenv("SLURM_PROCID", "3", 1);
    setenv("PAPILLON_REGION_RECORDS", "4", 1);
    json_t *report = report_of(folding_program);
    json_t *sample = load_report(SAMPLES "/format_2.json");
    allow_for_no_frequency(report, sample);
    assert_has_shape(report, sample);
    assert_true(json_equal(member(report, "threads/0/folded_calls"),
                           member(sample, "threads/0/folded_calls")));
    assert_int_equal(size_at(report, "threads/0/regions/2"),
                     size_at(sample, "threads/0/regions/2"));
}

static void killed_program(void)
{
    sample_program();
    _exit(0);
}

TEST(readers_of_format_3_can_read_the_report)
{
    setenv("PAPI_EVENTS", CLOCK "," FAULTS "=region-average,PAPI_TOT_CYX", 1);
    setenv("SLURM_PROCID", "3", 1);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0);
    output_of(killed_program);
    while (wait(NULL) > 0) /* for its keeper */
        continue;
    json_t *report = load_report(REPORTS), *sample = load_report(SAMPLES "/format_3.json");
    allow_for_no_frequency(report, sample);
    assert_has_shape(report, sample);
    assert_true(
        json_equal(member(report, "event_definitions"), member(sample, "event_definitions")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGIONS_TEST(any_name_stays_text),
        REGIONS_TEST(the_locale_changes_nothing),
        REGIONS_TEST(readers_of_format_1_can_read_the_report),
        REGIONS_TEST(readers_of_format_2_can_read_the_report),
        REGIONS_TEST(readers_of_format_3_can_read_the_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
