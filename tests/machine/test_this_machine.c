/* The machine that runs the test, against hwloc. */
#include <hwloc.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "machine/hardware.h"
#include "support/scratch.h"

static hwloc_topology_t topology;

static int load_topology(void **state)
{
    (void)state;
    setenv("HWLOC_COMPONENTS", "linux,stop", 1); /* no CPUID, and no plug-ins */
    return hwloc_topology_init(&topology) ||
           hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) ||
           hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL) ||
           hwloc_topology_load(topology);
}

static int free_topology(void **state)
{
    (void)state;
    hwloc_topology_destroy(topology);
    return 0;
}

static int most_inside(hwloc_obj_type_t outer, hwloc_obj_type_t inner)
{
    int most = 0;
    for (hwloc_obj_t at = NULL; (at = hwloc_get_next_obj_by_type(topology, outer, at));) {
        int count = (int)hwloc_get_nbobjs_inside_cpuset_by_type(topology, at->cpuset, inner);
        most = count > most ? count : most;
    }
    return most;
}

static hwloc_obj_t first_processor(void)
{
    int first = hwloc_bitmap_first(hwloc_topology_get_topology_cpuset(topology));
    return hwloc_get_pu_obj_by_os_index(topology, (unsigned)first);
}

static const char *fact(const char *name)
{
    const char *value = NULL;
    for (hwloc_obj_t at = first_processor(); at && !value; at = at->parent)
        value = hwloc_obj_get_info_by_name(at, name);
    return value ? value : "";
}

TEST(topology_matches_hwloc)
{
    const PAPI_hw_info_t *info = hardware_info();
    assert_int_equal(info->totalcpus, hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU));
    assert_int_equal(info->sockets, hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE));
    assert_int_equal(info->nnodes, hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE));
    assert_int_equal(info->cores, most_inside(HWLOC_OBJ_PACKAGE, HWLOC_OBJ_CORE));
    assert_int_equal(info->threads, most_inside(HWLOC_OBJ_CORE, HWLOC_OBJ_PU));
    assert_int_equal(info->ncpu, most_inside(HWLOC_OBJ_NUMANODE, HWLOC_OBJ_PU));
}

TEST(caches_match_hwloc)
{
    const PAPI_mh_info_t *hierarchy = &hardware_info()->mem_hierarchy;
    int compared = 0;
    for (hwloc_obj_t at = first_processor(); at; at = at->parent) {
        if (!hwloc_obj_type_is_cache(at->type))
            continue;
        const struct hwloc_cache_attr_s *expected = &at->attr->cache;
        assert_in_range(expected->depth, 1, hierarchy->levels);
        const PAPI_mh_cache_info_t *cache =
            &hierarchy->level[expected->depth - 1].cache[hwloc_obj_type_is_icache(at->type)];
        assert_int_equal(cache->size, expected->size);
        assert_int_equal(cache->line_size, expected->linesize);
        if (expected->associativity > 0)
            assert_int_equal(cache->associativity, expected->associativity);
        compared++;
    }
    if (!compared)
        skip_because("the kernel describes no caches");
}

TEST(identity_matches_hwloc)
{
    const PAPI_hw_info_t *info = hardware_info();
    if (*fact("CPUImplementer")) {
        assert_int_equal(info->vendor, strtol(fact("CPUImplementer"), NULL, 0));
        assert_int_equal(info->cpuid_model, strtol(fact("CPUPart"), NULL, 0));
        assert_int_equal(info->cpuid_stepping, strtol(fact("CPUVariant"), NULL, 0));
        return;
    }
    if (!*fact("CPUVendor"))
        skip_because("this hwloc does not identify this kind of processor");
    assert_string_equal(info->vendor_string, fact("CPUVendor"));
    assert_contains(fact("CPUModel"), info->model_string);
    assert_int_equal(info->cpuid_family, atoi(fact("CPUFamilyNumber")));
    assert_int_equal(info->cpuid_model, atoi(fact("CPUModelNumber")));
    assert_int_equal(info->cpuid_stepping, atoi(fact("CPUStepping")));
}

TEST(a_shortage_of_descriptors_is_not_remembered)
{
    PAPI_hw_info_t expected;
    memcpy(&expected, hardware_info(), sizeof expected);
    int64_t khz = hardware_nominal_khz();

    hardware_forget();
    rlim_t limit = limit_descriptors(0);
    int64_t starved_khz = hardware_nominal_khz();
    limit_descriptors(limit);
    assert_int_equal(starved_khz, 0);
    assert_int_equal(hardware_nominal_khz(), khz);

    error_set(PAPI_OK, "none");
    limit_descriptors(0);
    const PAPI_hw_info_t *starved = hardware_info();
    limit_descriptors(limit);
    assert_null(starved);
    assert_contains(error_reason(), "Too many open files");
    assert_memory_equal(hardware_info(), &expected, sizeof expected);
}

TEST(later_calls_open_no_file)
{
    const PAPI_hw_info_t *first = hardware_info();
    int64_t first_khz = hardware_nominal_khz();
    rlim_t limit = limit_descriptors(0);
    const PAPI_hw_info_t *second = hardware_info();
    int64_t second_khz = hardware_nominal_khz();
    limit_descriptors(limit);
    assert_ptr_equal(second, first);
    assert_int_equal(second_khz, first_khz);
}

static void *copy_info(void *copy)
{
    return memcpy(copy, hardware_info(), sizeof(PAPI_hw_info_t));
}

TEST(threads_that_race_all_see_the_whole_answer)
{
    enum { THREADS = 8 };
    static PAPI_hw_info_t copies[THREADS];
    pthread_t threads[THREADS];
    hardware_forget();
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, copy_info, &copies[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_memory_equal(&copies[i], hardware_info(), sizeof copies[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(topology_matches_hwloc),
        cmocka_unit_test(caches_match_hwloc),
        cmocka_unit_test(identity_matches_hwloc),
        cmocka_unit_test(a_shortage_of_descriptors_is_not_remembered),
        cmocka_unit_test(later_calls_open_no_file),
        cmocka_unit_test(threads_that_race_all_see_the_whole_answer),
    };
    return cmocka_run_group_tests(tests, load_topology, free_topology);
}
