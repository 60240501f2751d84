#include <string.h>

#include "common/events.h"
#include "common/tool.h"
#include "papillon/groups/suggestions.h"
#include "support/check.h"
#include "support/random.h"

static struct nearest nearest_events(const char *typed)
{
    struct nearest near = {.wanted = typed};
    suggestions_offer_events(&near);
    return near;
}

TEST(the_meant_event_comes_first)
{
    static const char *const slips[][2] = {
        {"PAPI_TOT_INSS", "PAPI_TOT_INS"},
        {"PAIP_TOT_CYC", "PAPI_TOT_CYC"},
        {"tot-ins", "PAPI_TOT_INS"},
        {"PAPI_L1_DMC", "PAPI_L1_DCM"},
        {"PAPI_FLOPS", "PAPI_FP_OPS"},
        {"page-fault", "perf::PAGE-FAULTS"},
        {"perf::TASKCLOCK", "perf::TASK-CLOCK"},
        {"pref::CS", "perf::CONTEXT-SWITCHES"},
        {"task-clok:u", "perf::TASK-CLOCK"},
        {"cylces", "PAPI_TOT_CYC"},
    };
    for (size_t i = 0; i < LENGTH(slips); i++)
        assert_string_equal(nearest_events(slips[i][0]).names[0].name, slips[i][1]);
}

TEST(nothing_is_offered_for_what_is_like_no_name)
{
    static char very_long[100000];
    memset(very_long, 'q', sizeof very_long - 1);
    const char *const names[] = {"xyzzy", "", "::", "\xff\xfe", very_long};
    for (size_t i = 0; i < LENGTH(names); i++)
        assert_int_equal(nearest_events(names[i]).count, 0);
}

TEST(a_preset_with_a_stray_letter_is_offered)
{
    uint64_t seed = 7;
    int tried = 0;
    for (struct walk walk = walk_presets(); walk_next(&walk); tried++) {
        const char *name = walk.info.symbol;
        int place = random_between(&seed, 0, (int)strlen(name));
        char typed[2 * PAPI_HUGE_STR_LEN + 1];
        snprintf(typed, sizeof typed, "%.*sZ%s", place, name, name + place);
        struct nearest near = nearest_events(typed);
        bool is_offered = false;
        for (size_t i = 0; i < near.count; i++)
            is_offered |= strcmp(near.names[i].name, name) == 0;
        if (!is_offered)
            fail_msg("%s is not offered for %s", name, typed);
    }
    assert_true(tried > 100);
}

TEST(the_best_few_are_kept_once_each_and_a_usable_one_wins_a_tie)
{
    static const char *const offers[] = {"abcdexxx", "abcdefxx", "abcdxxgh", "abxxefgh",
                                         "xxcdefgh", "abcdefgx", "abcdefgx"};
    struct nearest near = {.wanted = "abcdefgh"};
    nearest_offer(&near, "abcdefgy", "abcdefgy", false);
    for (size_t i = 0; i < LENGTH(offers); i++)
        nearest_offer(&near, offers[i], offers[i], true);
    char line[256] = "";
    FILE *stream = fmemopen(line, sizeof line, "w");
    nearest_print(&near, stream);
    fclose(stream);
    assert_string_equal(
        line, "Did you mean abcdefgx, abcdefgy (unavailable here), abcdefxx or abcdxxgh?\n");
}

int main(void)
{
    setenv("PAPILLON_SOURCE", "software", true);
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_meant_event_comes_first),
        cmocka_unit_test(nothing_is_offered_for_what_is_like_no_name),
        cmocka_unit_test(a_preset_with_a_stray_letter_is_offered),
        cmocka_unit_test(the_best_few_are_kept_once_each_and_a_usable_one_wins_a_tie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
