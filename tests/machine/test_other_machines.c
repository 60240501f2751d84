/* These machines are constructed, not recorded: each has only the files that its test is about. */
#include <string.h>

#include "machine/hardware.h"
#include "support/scratch.h"
#include "util/text.h"

#define CPUS  "sys/devices/system/cpu/"
#define NODES "sys/devices/system/node/"

static const PAPI_hw_info_t *read_again(void)
{
    hardware_forget();
    const PAPI_hw_info_t *info = hardware_info();
    assert_non_null(info);
    return info;
}

/* ---- Topology ---- */

/* Takes lists separated by spaces, and gives each to its first member alone. */
static void put_groups(const char *lists, const char *name)
{
    for (struct text rest = text_of(lists); rest.length;) {
        struct text group = text_split(&rest, ' ');
        char list[64];
        snprintf(list, sizeof list, "%.*s", (int)group.length, group.start);
        scratch_put(list, CPUS "cpu%d/topology/%s", atoi(list), name);
        scratch_put("0", CPUS "cpu%d/topology/core_id", atoi(list));
    }
}

static void put_topology(const char *online, const char *sockets, const char *cores)
{
    scratch_put(online, CPUS "online");
    put_groups(sockets, "core_siblings_list");
    put_groups(cores, "thread_siblings_list");
}

static void assert_topology(const char *expected)
{
    const PAPI_hw_info_t *info = read_again();
    char got[128];
    snprintf(got, sizeof got, "%d cpus, %d sockets of %d cores of %d, %d nodes of %d",
             info->totalcpus, info->sockets, info->cores, info->threads, info->nnodes, info->ncpu);
    assert_string_equal(got, expected);
}

TEST(sockets_threads_and_nodes_are_counted_whatever_the_core_ids)
{
    put_topology("0-11", "0-2,6-8 3-5,9-11", "0,6 1,7 2,8 3,9 4,10 5,11");
    scratch_put("0-1", NODES "online");
    scratch_put("0-2,6-8", NODES "node0/cpulist");
    scratch_put("3-5,9-11", NODES "node1/cpulist");
    assert_topology("12 cpus, 2 sockets of 3 cores of 2, 2 nodes of 6");
}

TEST(offline_processors_are_left_out)
{
    put_topology("2,4,70", "2,4 70", "2-3 4-5 70-71");
    scratch_put("0", NODES "online");
    scratch_put("0-7,64-71", NODES "node0/cpulist");
    assert_topology("3 cpus, 2 sockets of 2 cores of 1, 1 nodes of 3");
}

TEST(hybrid_cores_are_each_counted_once)
{
    put_topology("0-7", "0-7", "0-1 2-3 4 5 6 7");
    assert_topology("8 cpus, 1 sockets of 6 cores of 2, 1 nodes of 8");
}

TEST(a_node_of_memory_alone_takes_no_processors)
{
    put_topology("0-3", "0-3", "0 1 2 3");
    scratch_put("0,8,255", NODES "online");
    scratch_put("", NODES "node0/cpulist");
    scratch_put("0-3", NODES "node8/cpulist");
    scratch_put("", NODES "node255/cpulist");
    assert_topology("4 cpus, 1 sockets of 4 cores of 1, 3 nodes of 4");
}

TEST(thousands_of_processors_need_one_file_for_each_core)
{
    static char online[4096 * 5];
    char list[32];
    for (int cpu = 0, length = 0; cpu < 8192; cpu += 2)
        length += sprintf(online + length, cpu ? ",%d" : "%d", cpu);
    scratch_put(online, CPUS "online");
    for (int cpu = 0; cpu < 8192; cpu += 16) {
        snprintf(list, sizeof list, "%d-%d", cpu, cpu + 15);
        put_groups(list, "thread_siblings_list");
        snprintf(list, sizeof list, "%d-%d", cpu, cpu + 255);
        if (cpu % 256 == 0)
            put_groups(list, "core_siblings_list");
    }
    assert_topology("4096 cpus, 32 sockets of 16 cores of 8, 1 nodes of 4096");
}

TEST(a_topology_with_a_hole_is_unknown)
{
    put_topology("0-3", "0-3", "0 1 3");
    assert_topology("4 cpus, 0 sockets of 0 cores of 0, 1 nodes of 4");
}

TEST(without_sys_and_proc_only_the_processors_are_counted)
{
    static PAPI_hw_info_t expected;
    expected.totalcpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    assert_memory_equal(read_again(), &expected, sizeof expected);
}

/* ---- Caches ---- */

/* Takes the attributes in the order of `names`; "-" leaves one out. */
static void put_cache(int cpu, int index, const char *attributes)
{
    static const char *const names[] = {"level",
                                        "type",
                                        "size",
                                        "coherency_line_size",
                                        "ways_of_associativity",
                                        "number_of_sets",
                                        "write_policy",
                                        "allocation_policy"};
    struct text rest = text_of(attributes);
    for (size_t i = 0; rest.length; i++) {
        struct text word = text_split(&rest, ' ');
        char value[32];
        snprintf(value, sizeof value, "%.*s", (int)word.length, word.start);
        if (!text_is(word, "-"))
            scratch_put(value, CPUS "cpu%d/cache/index%d/%s", cpu, index, names[i]);
    }
}

#define assert_cache(got, ...)                                                                     \
    assert_memory_equal(&(got), (&(PAPI_mh_cache_info_t){__VA_ARGS__}), sizeof(got))

TEST(the_data_cache_of_the_first_online_processor_comes_first)
{
    scratch_put("3-4", CPUS "online");
    put_cache(0, 0, "1 Data 8K 32 2");
    put_cache(3, 0, "1 Instruction 32K 64 8");
    put_cache(3, 1, "1 Data 48K 64 12");
    put_cache(3, 2, "3 Unified 32768K 64 16");
    const PAPI_mh_info_t *caches = &read_again()->mem_hierarchy;
    assert_int_equal(caches->levels, 3);
    assert_cache(caches->level[0].cache[0], PAPI_MH_TYPE_DATA, 49152, 64, 768, 12);
    assert_cache(caches->level[0].cache[1], PAPI_MH_TYPE_INST, 32768, 64, 512, 8);
    assert_cache(caches->level[1].cache[0], PAPI_MH_TYPE_EMPTY, 0, 0, 0, 0);
    assert_cache(caches->level[2].cache[0], PAPI_MH_TYPE_UNIFIED, 33554432, 64, 524288, 16);
}

TEST(missing_and_oversized_attributes_are_unknown)
{
    put_cache(0, 0, "1 Data");
    put_cache(0, 1, "1 - 32K 64 8");
    put_cache(0, 2, "2 Unified 512K - 0");
    put_cache(0, 3, "5 Unified 512K 64 8");
    put_cache(0, 4, "4 Unified 4194304K 64 1");
    const PAPI_mh_info_t *caches = &read_again()->mem_hierarchy;
    assert_int_equal(caches->levels, 4);
    assert_cache(caches->level[0].cache[0], PAPI_MH_TYPE_DATA, 0, 0, 0, 0);
    assert_cache(caches->level[0].cache[1], PAPI_MH_TYPE_EMPTY, 0, 0, 0, 0);
    assert_cache(caches->level[1].cache[0], PAPI_MH_TYPE_UNIFIED, 524288, 0, 0, 0);
    assert_cache(caches->level[3].cache[0], PAPI_MH_TYPE_UNIFIED, 0, 64, 67108864, 1);
}

TEST(policies_and_full_associativity_are_reported)
{
    put_cache(0, 0, "1 Data 4K 64 0 1 WriteBack ReadWriteAllocate");
    put_cache(0, 1, "1 Instruction 4K 64 4 16 WriteThrough ReadAllocate");
    const PAPI_mh_cache_info_t *first = read_again()->mem_hierarchy.level[0].cache;
    assert_cache(first[0], PAPI_MH_TYPE_DATA | PAPI_MH_TYPE_WB | PAPI_MH_TYPE_RW_ALLOC, 4096, 64,
                 64, SHRT_MAX);
    assert_cache(first[1], PAPI_MH_TYPE_INST | PAPI_MH_TYPE_RD_ALLOC, 4096, 64, 64, 4);
}

/* ---- Identity ---- */

static void assert_identity(const char *expected)
{
    const PAPI_hw_info_t *info = read_again();
    char got[512];
    snprintf(got, sizeof got, "%s (%d), %s (%d), %d/%d/%d, revision %g", info->vendor_string,
             info->vendor, info->model_string, info->model, info->cpuid_family, info->cpuid_model,
             info->cpuid_stepping, info->revision);
    assert_string_equal(got, expected);
}

TEST(only_the_first_entry_of_cpuinfo_is_used)
{
    scratch_put("processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 1\n"
                "model name\t: AMD EPYC 7763 64-Core Processor   \nstepping\t: 2\n\n"
                "processor\t: 1\nmodel\t\t: 99\n",
                "proc/cpuinfo");
    assert_identity("AuthenticAMD (2), AMD EPYC 7763 64-Core Processor (1), 25/1/2, revision 2");
}

TEST(an_unknown_vendor_keeps_its_name)
{
    scratch_put("vendor_id\t: CentaurHauls\nmodel name\t: A: B\nstepping\t: unknown",
                "proc/cpuinfo");
    assert_identity("CentaurHauls (0), A: B (0), 0/0/0, revision 0");
}

TEST(an_arm_processor_is_named_from_its_part)
{
    scratch_put("processor\t: 0\nBogoMIPS\t: 243.75\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
                "CPU variant\t: 0x3\nCPU part\t: 0xd0c\nCPU revision\t: 1\n",
                "proc/cpuinfo");
    assert_identity("ARM_ARM (65), Neoverse-N1 (3340), 8/3340/3, revision 1");
    assert_int_equal(hardware_nominal_khz(), 0); /* its BogoMIPS is a timer's rate */
    scratch_put("CPU implementer\t: 0x70\nCPU part\t: 0xd0c", "proc/cpuinfo");
    assert_identity("implementer 0x70 (112), part 0xd0c (3340), 0/3340/0, revision 0");
}

TEST(a_hypervisor_is_found_without_cpuid)
{
    scratch_put("m6g.metal", "sys/class/dmi/id/product_name");
    assert_int_equal(read_again()->virtualized, 0);
    scratch_put("flags\t\t: fpu hypervisor lahf_lm", "proc/cpuinfo");
    assert_int_equal(read_again()->virtualized, 1);
    scratch_put("", "proc/cpuinfo");
    scratch_put("KVM Virtual Machine", "sys/class/dmi/id/product_name");
    assert_int_equal(read_again()->virtualized, 1);
    assert_string_equal(read_again()->virtual_vendor_string, "KVM");
    scratch_put("xen", "sys/hypervisor/type");
    scratch_put("4", "sys/hypervisor/version/major");
    scratch_put("17", "sys/hypervisor/version/minor");
    assert_string_equal(read_again()->virtual_vendor_string, "Xen");
    assert_string_equal(read_again()->virtual_vendor_version, "4.17");
}

/* ---- Frequency ---- */

TEST(each_better_source_of_the_nominal_frequency_wins)
{
    static const struct {
        const char *path, *text;
        int64_t khz;
    } steps[] = {
        {"proc/cpuinfo", "cpu MHz\t: 1197.0625\nflags\t: tsc\nbogomips\t: 4900.50", 1197062},
        {CPUS "cpu0/cpufreq/cpuinfo_max_freq", "3500000", 3500000},
        {CPUS "cpufreq/boost", "1", 1197062},
        {"proc/cpuinfo", "flags\t: tsc constant_tsc\nbogomips\t: 4900.50", 2450250},
        {"proc/cpuinfo", "model name\t: A @ 800 MHz\nflags\t: constant_tsc\nbogomips: 99", 800000},
        {"proc/cpuinfo", "model name\t: Xeon @ 2.60GHz", 2600000},
        {CPUS "cpu0/acpi_cppc/nominal_freq", "0", 2600000},
        {CPUS "cpu0/acpi_cppc/nominal_freq", "2300000", 2600000},
        {CPUS "cpu0/acpi_cppc/nominal_freq", "2300", 2300000},
        {CPUS "cpu0/cpufreq/base_frequency", "2100000", 2100000},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        scratch_put(steps[i].text, "%s", steps[i].path);
        hardware_forget();
        assert_int_equal(hardware_nominal_khz(), steps[i].khz);
    }
}

TEST(the_limits_are_nominal_unless_cpufreq_gives_them)
{
    scratch_put("cpu MHz\t\t: 2445.750", "proc/cpuinfo");
    const PAPI_hw_info_t *info = read_again();
    assert_true(info->mhz == 2445.75F);
    assert_int_equal(info->clock_mhz, 2446);
    assert_int_equal(info->cpu_max_mhz, 2446);
    assert_int_equal(info->cpu_min_mhz, 2446);

    scratch_put("2100000", CPUS "cpu0/cpufreq/base_frequency");
    scratch_put("3900000", CPUS "cpu0/cpufreq/cpuinfo_max_freq");
    scratch_put("800000", CPUS "cpu0/cpufreq/cpuinfo_min_freq");
    info = read_again();
    assert_int_equal(info->clock_mhz, 2100);
    assert_int_equal(info->cpu_max_mhz, 3900);
    assert_int_equal(info->cpu_min_mhz, 800);
}

#define on_new_machine(test)                                                                       \
    cmocka_unit_test_setup_teardown(test, scratch_enter_machine, scratch_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        on_new_machine(sockets_threads_and_nodes_are_counted_whatever_the_core_ids),
        on_new_machine(offline_processors_are_left_out),
        on_new_machine(hybrid_cores_are_each_counted_once),
        on_new_machine(a_node_of_memory_alone_takes_no_processors),
        on_new_machine(thousands_of_processors_need_one_file_for_each_core),
        on_new_machine(a_topology_with_a_hole_is_unknown),
        on_new_machine(without_sys_and_proc_only_the_processors_are_counted),
        on_new_machine(the_data_cache_of_the_first_online_processor_comes_first),
        on_new_machine(missing_and_oversized_attributes_are_unknown),
        on_new_machine(policies_and_full_associativity_are_reported),
        on_new_machine(only_the_first_entry_of_cpuinfo_is_used),
        on_new_machine(an_unknown_vendor_keeps_its_name),
        on_new_machine(an_arm_processor_is_named_from_its_part),
        on_new_machine(a_hypervisor_is_found_without_cpuid),
        on_new_machine(each_better_source_of_the_nominal_frequency_wins),
        on_new_machine(the_limits_are_nominal_unless_cpufreq_gives_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
