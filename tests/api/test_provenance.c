/* Where each number came from, PAPILLON_SOURCE, and the notice. */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "support/measure.h"
#include "support/process.h"

static void work(void)
{
    spin(1);
}

TEST(terms_are_the_kernels_own_encodings)
{
    papillon_term_t term;
    int code;
    assert_ok(PAPI_event_name_to_code("perf::MAJOR-FAULTS", &code));
    assert_int_equal(papillon_event_terms(code, &term, 1), 1);
    assert_true(term.type == PERF_TYPE_SOFTWARE && term.config[0] == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    assert_true(term.domain == PAPI_DOM_USER && term.weight == 1);

    assert_int_equal(papillon_event_terms(PAPI_REF_CYC, &term, 1), 1);
    assert_true(term.type == PERF_TYPE_SOFTWARE && term.config[0] == PERF_COUNT_SW_TASK_CLOCK);
    assert_in_range((long long)(term.weight * 1000), (long long)PAPI_get_hardware_info()->mhz - 1,
                    (long long)PAPI_get_hardware_info()->mhz + 1);

    need_event("PAPI_TOT_INS");
    assert_fails(papillon_event_terms(PAPI_TOT_INS, &term, 1), PAPI_ENOSUPP, "does not count");
}

TEST(values_are_labelled_and_times_under_the_engine_are_perturbed)
{
    long long values[4];
    need_event("PAPI_L1_DCM");
    int clocks = set_of("PAPI_TOT_CYC perf::TASK-CLOCK");
    int all = set_of("PAPI_TOT_CYC perf::TASK-CLOCK PAPI_TOT_INS PAPI_L1_DCM");
    measure(all, work, values);
    assert_string_equal(origin_at(all, 0), "estimated, perturbed");
    assert_string_equal(origin_at(all, 1), "kernel, perturbed");
    assert_string_equal(origin_at(all, 2), "counted");
    assert_string_equal(origin_at(all, 3), "modelled");

    measure(clocks, work, values);
    assert_string_equal(origin_at(clocks, 0), "estimated");
    assert_string_equal(origin_at(clocks, 1), "kernel");

    /* Another set's engine perturbs them too, whichever started first. */
    assert_ok(PAPI_start(clocks));
    measure(all, work, values);
    assert_ok(PAPI_stop(clocks, values));
    assert_string_equal(origin_at(clocks, 0), "estimated, perturbed");
    assert_ok(PAPI_start(all));
    measure(clocks, work, values);
    assert_ok(PAPI_stop(all, values));
    assert_string_equal(origin_at(clocks, 1), "kernel, perturbed");
    assert_fails(papillon_value_origin(clocks, 2, &(papillon_origin_t){0}), PAPI_EINVAL,
                 "position 2");
}

TEST(event_information_starts_its_note_with_the_provenance)
{
    static PAPI_event_info_t info;
    static const struct {
        const char *name, *note;
        papillon_provenance_t provenance;
    } events[] = {{"PAPI_TOT_INS", "counted", PAPILLON_COUNTED},
                  {"PAPI_L1_DCM", "modelled", PAPILLON_MODELLED},
                  {"PAPI_TOT_CYC", "estimated", PAPILLON_ESTIMATED},
                  {"perf::PAGE-FAULTS", "kernel", PAPILLON_KERNEL}};
    need_event("PAPI_L1_DCM");
    for (int i = 0; i < 4; i++) {
        papillon_origin_t origin;
        assert_ok(PAPI_get_event_info(code_of(events[i].name), &info));
        assert_memory_equal(info.note, events[i].note, strlen(events[i].note));
        assert_ok(papillon_event_origin(code_of(events[i].name), &origin));
        assert_int_equal(origin.provenance, events[i].provenance);
    }
}

static const char *source, *quiet;

static void add_cycles_in_a_container(void)
{
    refuse_perf_events();
    setenv("PAPILLON_QUIET", quiet, 1);
    for (int i = 0; i < 2; i++) {
        restart_library(source);
        set_of("PAPI_TOT_CYC PAPI_REF_CYC");
    }
}

static const char *notice_with(const char *source_setting, const char *quiet_setting)
{
    static char text[1024];
    source = source_setting;
    quiet = quiet_setting;
    stderr_of(add_cycles_in_a_container, text, sizeof text);
    return text;
}

TEST(the_first_fallback_prints_one_line)
{
    need_event("PAPI_TOT_CYC");
    const char *text = notice_with("", "");
    assert_contains(text, "refuses perf_event_open");
    assert_contains(text, "estimated");
    assert_ptr_equal(strchr(text, '\n'), text + strlen(text) - 1);
    assert_contains(notice_with(" Auto\r\n", "0"), "papillon: ");
    assert_string_equal(notice_with("auto", " 1 "), "");
    assert_string_equal(notice_with("SOFTWARE ", "0"), "");
}

static void insist_on_hardware(void)
{
    refuse_perf_events();
    restart_library("hardware");
    assert_fails(PAPI_add_event(set_of(""), PAPI_TOT_CYC), PAPI_ENOEVNT,
                 "PAPILLON_SOURCE is hardware, but");
    set_of("perf::TASK-CLOCK");
}

TEST(the_hardware_setting_never_falls_back)
{
    in_child(insist_on_hardware);
}

TEST(a_misspelt_setting_fails_initialisation)
{
    PAPI_shutdown();
    setenv("PAPILLON_SOURCE", "hardwear", 1);
    assert_fails(PAPI_library_init(PAPI_VER_CURRENT), PAPI_EINVAL,
                 "auto, hardware or software, not \"hardwear\"");
    assert_int_equal(PAPI_is_initialized(), PAPI_NOT_INITED);
}

static void ten_million_rounds(void)
{
    for (volatile int i = 0; i < 10000000; i++)
        continue;
}

TEST(a_working_pmu_is_used_and_gets_no_software_events)
{
    long long values[2];
    papillon_origin_t origin;
    restart_library("hardware");
    need_event("PAPI_TOT_INS");
    restart_library("auto");
    int set = set_of("PAPI_TOT_INS PAPI_TOT_CYC");
    measure(set, ten_million_rounds, values);
    assert_in_range(values[0], 30000000, IS_SANITIZED ? 500000000 : 100000000);
    assert_true(values[1] > 1000000);
    for (int code = PAPI_PRESET_MASK; code != PAPI_END; code++)
        if (papillon_event_origin(code, &origin) == PAPI_OK)
            assert_int_equal(origin.provenance, PAPILLON_HARDWARE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(terms_are_the_kernels_own_encodings),
        LIBRARY_TEST(values_are_labelled_and_times_under_the_engine_are_perturbed),
        LIBRARY_TEST(event_information_starts_its_note_with_the_provenance),
        LIBRARY_TEST(the_first_fallback_prints_one_line),
        LIBRARY_TEST(the_hardware_setting_never_falls_back),
        LIBRARY_TEST(a_misspelt_setting_fails_initialisation),
        LIBRARY_TEST(a_working_pmu_is_used_and_gets_no_software_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
