/* The codes in data/processors/, against libpfm's for each x86 event that it knows by the same
 * name.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sources/perf/names/pfm.h"
#include "sources/perf/tables.h"
#include "support/check.h"

static const struct {
    const char *model, *event;
} names[] = {
#define FAMILY(id, name, parent)
#define X86(vendor, family, first, last)
#define X86_ATOM(model)
#define X86_LOW_POWER(model)
#define ARM(implementer, part)
#define ARM_SINCE(implementer, part, revision)
#define LIBPFM(name)                      {name, NULL},
#define EVENT(name, config)               {NULL, name},
#define EVENT_WITH(name, config, config1) {NULL, name},
#define PRESET(preset, sum)
#define WITHOUT(preset, reason)
#define TOPDOWN(quantity, sum)
#define NO_TOPDOWN(quantity)
#define TOPDOWN_NEEDS_WHOLE_CORE()
#include "processors.def"
};

/* Here the tables follow Intel's own lists, and libpfm does not. */
static bool is_disputed(const char *model, const char *event)
{
    if (!strcmp(event, "TOPDOWN.BACKEND_BOUND_SLOTS") || strstr(event, "PAGE_WALKS.") == event)
        return true;
    if (strncmp(model, "hsw", 3) == 0 || strncmp(model, "bdw", 3) == 0)
        return !strcmp(event, "L2_RQSTS.CODE_RD_HIT") || !strcmp(event, "L2_RQSTS.L2_PF_MISS");
    return strstr("skl skx clx", model) && !strcmp(event, "UOPS_RETIRED.STALL_CYCLES");
}

TEST(the_tables_agree_with_libpfm)
{
    const struct cores *cores = devices_cores();
    int compared = 0, wrong = 0;
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    pfm_core_pmu(0);
    for (size_t m = 0; m < COUNT_OF(names) && !cores->is_hybrid; m++) {
        if (!names[m].model)
            continue;
        setenv("LIBPFM_FORCE_PMU", names[m].model, 1);
        const struct row *family = tables_family_of(cores, cores->kinds[0]);
        for (size_t e = 0; e < COUNT_OF(names); e++) {
            char name[PAPI_HUGE_STR_LEN];
            uint64_t config[CONFIG_WORDS];
            struct native native;
            if (!names[e].event || !tables_find_event(family, text_of(names[e].event), config))
                continue;
            snprintf(name, sizeof name, "%s::%s", names[m].model, names[e].event);
            if (pfm_find(text_of(name), -1, &native) != PAPI_OK || native.flaw ||
                is_disputed(names[m].model, names[e].event))
                continue;
            compared++;
            if (native.counter.config != config[0] && ++wrong)
                print_error("%s: %#lx, not %#lx\n", name, config[0], native.counter.config);
        }
    }
    if (compared == 0)
        skip_because(
            "there is no libpfm with these processors' events here, or the processor is hybrid");
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_tables_agree_with_libpfm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
