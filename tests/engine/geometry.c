/* Which caches the models are given, and how threads divide the last of them. */
#include <stdlib.h>

#include "engine/replay/sharing.h"
#include "sources/software/geometry.h"
#include "support/check.h"

enum { KB = 1 << 10, MB = 1 << 20, EMERALD_RAPIDS = 0xcf };

static PAPI_mh_cache_info_t cache_of(int type, int size, int ways)
{
    return (PAPI_mh_cache_info_t){type, size, 64, size / 64, ways};
}

/* An Emerald Rapids has 5 MB for each core. */
static PAPI_hw_info_t machine(int processors, bool is_guest)
{
    PAPI_hw_info_t info = {.totalcpus = processors,
                           .threads = 1,
                           .sockets = 1,
                           .vendor = PAPI_VENDOR_INTEL,
                           .cpuid_family = 6,
                           .cpuid_model = EMERALD_RAPIDS,
                           .virtualized = is_guest};
    PAPI_mh_level_t *levels = info.mem_hierarchy.level;
    levels[0].cache[0] = cache_of(PAPI_MH_TYPE_DATA, 48 * KB, 12);
    levels[0].cache[1] = cache_of(PAPI_MH_TYPE_INST, 32 * KB, 8);
    levels[1].cache[0] = cache_of(PAPI_MH_TYPE_UNIFIED, 2 * MB, 16);
    levels[2].cache[0] = cache_of(PAPI_MH_TYPE_UNIFIED, 300 * MB, 20);
    return info;
}

static struct geometry geometry_for(PAPI_hw_info_t info, const char *wanted)
{
    struct geometry geometry = {0};
    assert_int_equal(geometry_choose(&info, text_of(wanted), &geometry, &(struct failure){0}),
                     PAPI_OK);
    return geometry;
}

static uint64_t last_level_of(PAPI_hw_info_t info)
{
    return geometry_bytes(geometry_for(info, "").data[2]);
}

TEST(a_guest_has_the_share_of_its_cores)
{
    PAPI_hw_info_t with_siblings = machine(4, true);
    with_siblings.threads = 2;
    assert_int_equal(last_level_of(machine(2, true)), 10 * MB);
    assert_int_equal(last_level_of(with_siblings), 10 * MB);
    assert_int_equal(last_level_of(machine(120, true)), 300 * MB);
    assert_int_equal(last_level_of(machine(2, false)), 300 * MB);
}

TEST(named_caches_are_the_same_on_any_machine_in_any_spelling)
{
    const struct geometry clean = geometry_for(machine(2, true), "L1D=48K,L3=4M"),
                          typed = geometry_for(machine(60, false),
                                               "Standard, l1d = 48 kb / 12 ,l3=4096KiB,\r\n");
    assert_memory_equal(&clean, &typed, sizeof clean);
    assert_int_equal(geometry_bytes(clean.data[0]), 48 * KB);
    assert_int_equal(clean.data[0].ways, 12);
    assert_int_equal(geometry_bytes(clean.data[1]), MB);
    assert_int_equal(geometry_bytes(clean.data[2]), 4 * MB);
}

TEST(wrong_caches_are_refused_with_the_cause)
{
    static const char *const rows[][2] = {
        {"L4=1M", "\"L4\" is none of"}, {"L2", "L2 needs a size"},
        {"L2=big", "L2 needs a size"},  {"L2=-1M", "L2 needs a size"},
        {"L2=0", "positive multiple"},  {"L2=1000/16", "multiple of 1024"},
        {"L3=8M/0", "1 to 64 ways"},    {"L3=64G", "16777216 lines"},
        {"L1D=48K/8", "power of two"},
    };
    const PAPI_hw_info_t info = machine(2, true);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct failure failure;
        assert_int_equal(
            geometry_choose(&info, text_of(rows[i][0]), &(struct geometry){0}, &failure),
            PAPI_EINVAL);
        assert_contains(failure.reason, rows[i][1]);
    }
}

struct user {
    struct sharing sharing;
    struct cache cache;
    uint32_t *tags;
};

static void begin(struct user *user, const struct geometry *geometry)
{
    uint32_t *tags = calloc(cache_tag_count(geometry->data[2]), sizeof *tags);
    *user = (struct user){.tags = tags};
    user->cache = cache_create(geometry->data[2], &tags);
    sharing_create(&user->sharing, geometry);
}

static void end(struct user *user)
{
    sharing_leave(&user->sharing);
    free(user->tags);
}

/* Whether the second of two sweeps hits throughout. */
static bool holds(struct user *user, unsigned megabytes)
{
    bool has_missed = false;
    for (int sweep = 0; sweep < 2; sweep++) {
        sharing_note_use(&user->sharing, &user->cache, megabytes * MB / 64);
        for (uint64_t address = 0; address < (uint64_t)megabytes * MB; address += 64)
            has_missed |= !cache_touch(&user->cache, address, 8) && sweep;
    }
    return !has_missed;
}

TEST(the_threads_that_use_it_divide_the_last_level)
{
    static struct user first, second, sleeper;
    const struct geometry geometry = geometry_for(machine(2, true), "");
    begin(&first, &geometry), begin(&second, &geometry), begin(&sleeper, &geometry);
    sharing_note_use(&sleeper.sharing, &sleeper.cache, 500);
    assert_true(holds(&first, 10) && !holds(&first, 11));
    assert_true(holds(&second, 5) && !holds(&second, 6));
    assert_true(holds(&first, 5) && !holds(&first, 6));
    end(&second);
    assert_true(holds(&first, 10));
    end(&first), end(&sleeper);
}

TEST(so_do_the_ranks_of_a_node)
{
    static struct user rank;
    setenv("SLURM_STEP_TASKS_PER_NODE", "2(x4),1", true);
    const struct geometry geometry = geometry_for(machine(2, true), "");
    unsetenv("SLURM_STEP_TASKS_PER_NODE");
    begin(&rank, &geometry);
    assert_true(holds(&rank, 5) && !holds(&rank, 6));
    end(&rank);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_guest_has_the_share_of_its_cores),
        cmocka_unit_test(named_caches_are_the_same_on_any_machine_in_any_spelling),
        cmocka_unit_test(wrong_caches_are_refused_with_the_cause),
        cmocka_unit_test(the_threads_that_use_it_divide_the_last_level),
        cmocka_unit_test(so_do_the_ranks_of_a_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
