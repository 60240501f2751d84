/* Native names, with libpfm told that this is a Skylake. The codes are those of Intel's manual. */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "events/events.h"
#include "events/natives.h"
#include "sources/perf/names/pfm.h"
#include "support/check.h"

static void need_libpfm(void)
{
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    if (!pfm_core_pmu(0))
        skip_because("there is no libpfm for x86-64 here");
}

static struct counter counter_of(const char *name)
{
    const struct event *event = events_by_name(name);
    assert_string_equal(event ? "" : error_reason(), "");
    return natives_of(event)->counter;
}

/* The event, the unit mask, and the fields above them other than the modes and the enable bits. */
#define assert_encodes(name, code) assert_int_equal(counter_of(name).config & 0xff84ffff, code)

TEST(a_name_with_qualifiers_gives_the_processors_code)
{
    need_libpfm();
    assert_int_equal(counter_of("INST_RETIRED:ANY_P").type, PERF_TYPE_RAW);
    assert_encodes("INST_RETIRED:ANY_P", 0x00c0);
    assert_encodes(" skl::longest_lat_cache.miss ", 0x412e);
    assert_encodes("perf_event:::UOPS_ISSUED:ANY:c=2:i", 0x0280010e);
    assert_int_equal(counter_of("INST_RETIRED:ANY_P").domain, 0);
    assert_int_equal(counter_of("INST_RETIRED:ANY_P:k").domain & ~PAPI_DOM_SUPERVISOR,
                     PAPI_DOM_KERNEL);
    assert_int_not_equal(counter_of("OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE").config1, 0);
    events_forget();
}

TEST(a_wrong_name_says_what_is_wrong_with_it)
{
    struct definition definition;
    need_libpfm();
    assert_null(events_by_name("INST_RETIRED:NONSENSE"));
    assert_int_equal(error_last(), PAPI_EATTR);
    assert_null(events_by_name("INST_RETIRED:ANY_P,UOPS_ISSUED"));
    assert_int_equal(error_last(), PAPI_ENOEVNT);
    assert_int_equal(events_define(events_by_name("FP_ARITH"), false, &definition), PAPI_EATTR);
    assert_contains(error_reason(), "unit mask");
    events_forget();
}

TEST(every_listed_name_leads_back_to_its_place)
{
    char name[PAPI_HUGE_STR_LEN];
    size_t masks = 0;
    need_libpfm();
    for (size_t index = 0; pfm_list(false, index, name); index++) {
        for (size_t mask = 0; pfm_list_masks(false, index, mask, name); mask++) {
            struct native native;
            if (pfm_find(text_of(name), -1, &native) != PAPI_OK)
                continue;
            assert_int_equal(native.listed_at, index);
            assert_int_equal(native.next_mask, mask + 1);
            masks++;
        }
    }
    assert_true(masks > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_with_qualifiers_gives_the_processors_code),
        cmocka_unit_test(a_wrong_name_says_what_is_wrong_with_it),
        cmocka_unit_test(every_listed_name_leads_back_to_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
