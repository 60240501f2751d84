/* Names, codes, descriptions and enumeration. */
#include <stdio.h>
#include <string.h>

#include "support/measure.h"
#include "support/process.h"

static PAPI_event_info_t info;

static int count_presets(int modifier)
{
    int count = 0;
    for (int code = PAPI_PRESET_MASK; PAPI_enum_event(&code, modifier) == PAPI_OK;)
        count++;
    return count;
}

TEST(all_108_presets_have_a_name_a_code_and_a_description)
{
    int code = PAPI_TOT_CYC, count = 0;
    assert_ok(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    do {
        char name[PAPI_MAX_STR_LEN];
        assert_int_equal(code, PAPI_PRESET_MASK + count++);
        assert_ok(PAPI_event_code_to_name(code, name));
        assert_int_equal(code_of(name), code);
        assert_ok(PAPI_get_event_info(code, &info));
        assert_string_equal(info.symbol, name);
        assert_true(info.event_code == (unsigned)code && *info.short_descr && *info.long_descr &&
                    *info.note);
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    assert_int_equal(count, 110);
    assert_int_equal(code_of("PAPI_L3_TCM"), PAPI_L3_TCM);
    assert_int_equal(count_presets(PAPI_PRESET_ENUM_TLB), 4);
}

static void assert_counts_if_available(int code)
{
    long long value = -1;
    int set = set_of("");
    int query = PAPI_query_event(code);
    assert_int_equal(PAPI_add_event(set, code), query);
    assert_ok(PAPI_get_event_info(code, &info));
    assert_int_equal(strncmp(info.note, "unavailable: ", 13) != 0, query == PAPI_OK);
    if (query == PAPI_OK) {
        assert_ok(PAPI_start(set));
        assert_ok(PAPI_stop(set, &value));
        assert_true(value >= 0);
    }
    destroy_set(set);
}

static void check_listings(void)
{
    int available = 0;
    for (int code = PAPI_PRESET_MASK; code != PAPI_END; code++) {
        assert_counts_if_available(code);
        assert_int_equal(info.count > 0, PAPI_query_event(code) == PAPI_OK);
        available += code != PAPI_PRESET_MASK && info.count > 0;
    }
    assert_int_equal(count_presets(PAPI_PRESET_ENUM_AVAIL), available);

    int code = PAPI_NATIVE_MASK, natives = 0;
    for (int how = PAPI_ENUM_FIRST; PAPI_enum_event(&code, how) == PAPI_OK;
         how = PAPI_ENUM_EVENTS, natives++) {
        assert_ok(PAPI_query_event(code));
        assert_counts_if_available(code);
    }
    assert_true(natives >= 10);
}

static void check_listings_in_a_container(void)
{
    become_ordinary_user();
    refuse_perf_events();
    restart_library("auto");
    check_listings();
}

TEST(an_event_is_listed_as_available_only_if_it_counts)
{
    check_listings();
    restart_library("auto");
    check_listings();
    in_child(check_listings_in_a_container);
}

TEST(names_work_as_people_type_them)
{
    char name[PAPI_MAX_STR_LEN];
    assert_int_equal(code_of(" papi_tot_cyc\r\n"), PAPI_TOT_CYC);
    assert_int_equal(code_of("\xef\xbb\xbfPAPI_TOT_CYC"), PAPI_TOT_CYC);
    int code = code_of("\tperf::task-clock ");
    assert_int_equal(code_of("perf_event:::perf::TASK-CLOCK"), code);
    assert_ok(PAPI_event_code_to_name(code, name));
    assert_string_equal(name, "perf::TASK-CLOCK");
    assert_ok(PAPI_get_event_info(code, &info));
    assert_string_equal(info.units, "ns");
    assert_ok(PAPI_query_named_event("page-faults"));
    assert_ok(PAPI_query_named_event("perf::PAGE-FAULTS:u=1:k=0"));
}

TEST(a_kernel_event_that_could_only_read_zero_is_refused)
{
    assert_fails(PAPI_query_named_event("perf::PAGE-FAULTS:h"), PAPI_EINVAL_DOM, "hypervisor");
    assert_ok(PAPI_set_domain(PAPI_DOM_SUPERVISOR));
    assert_fails(PAPI_add_named_event(set_of(""), "perf::PAGE-FAULTS"), PAPI_EINVAL_DOM,
                 "hypervisor");
}

static void assert_qualifiers(const char *name, const char *expected)
{
    char listed[PAPI_HUGE_STR_LEN] = "";
    for (int code = code_of(name); PAPI_enum_event(&code, PAPI_NTV_ENUM_UMASKS) == PAPI_OK;) {
        assert_counts_if_available(code);
        assert_contains(info.long_descr, "masks:");
        size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%s", info.symbol + strlen(name));
    }
    assert_string_equal(listed, expected);
}

static void check_qualifiers(void)
{
    bool may_count_kernel = PAPI_query_named_event("perf::PAGE-FAULTS:k") == PAPI_OK;
    assert_qualifiers("perf::PAGE-FAULTS", may_count_kernel ? ":u:k" : ":u");
    assert_qualifiers("perf::TASK-CLOCK", "");
}

static void check_qualifiers_in_a_container(void)
{
    refuse_perf_events();
    assert_qualifiers("perf::PAGE-FAULTS", ":u");
}

TEST(the_qualifiers_that_can_be_counted_are_listed)
{
    check_qualifiers();
    in_child(check_qualifiers_in_a_container);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(all_108_presets_have_a_name_a_code_and_a_description),
        LIBRARY_TEST(an_event_is_listed_as_available_only_if_it_counts),
        LIBRARY_TEST(names_work_as_people_type_them),
        LIBRARY_TEST(a_kernel_event_that_could_only_read_zero_is_refused),
        LIBRARY_TEST(the_qualifiers_that_can_be_counted_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
