/* Replays of CPUID. The registers are written out here for the TLBs that each processor is known to
 * have; they were not recorded from one by this project. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "machine/cpuinfo.h"
#include "machine/hardware.h"
#include "machine/x86_64/tlb.h"
#include "support/check.h"

#define INTEL(last)                                                                                \
    {                                                                                              \
        0, 0,                                                                                      \
        {                                                                                          \
            last, 0x756e6547, 0x6c65746e, 0x49656e69                                               \
        }                                                                                          \
    }
#define AMD(last)                                                                                  \
    {0, 0, {0x10, 0x68747541, 0x444d4163, 0x69746e65}},                                            \
    {                                                                                              \
        0x80000000, 0,                                                                             \
        {                                                                                          \
            .eax = (last)                                                                          \
        }                                                                                          \
    }

struct answer {
    uint32_t leaf, subleaf;
    struct cpuid_registers registers;
};

static struct {
    const struct answer *answers;
    size_t count;
    int cpus_at_leaf_0x18;
} replayed;

#define REPLAY(...)                                                                                \
    const struct answer answers[] = {__VA_ARGS__};                                                 \
    replayed.answers = answers;                                                                    \
    replayed.count = sizeof answers / sizeof *answers

static cpu_set_t affinity(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        skip_because("this machine has more processors than a cpu_set_t");
    return cpus;
}

static struct cpuid_registers replay(uint32_t leaf, uint32_t subleaf)
{
    if (leaf == 0x18) {
        cpu_set_t cpus = affinity();
        replayed.cpus_at_leaf_0x18 = CPU_COUNT(&cpus);
    }
    for (size_t i = 0; i < replayed.count; i++)
        if (replayed.answers[i].leaf == leaf && replayed.answers[i].subleaf == subleaf)
            return replayed.answers[i].registers;
    return (struct cpuid_registers){0};
}

/* Each TLB as its kind, page size in KB, entries and ways, under its level. */
static const char *tlbs_of(int cpu)
{
    static char text[1024];
    PAPI_mh_info_t hierarchy = {0};
    tlb_read(replay, cpu, &hierarchy);
    char *end = stpcpy(text, "");
    for (int level = 0; level < hierarchy.levels; level++) {
        end += sprintf(end, level ? " L%d" : "L%d", level + 1);
        const PAPI_mh_tlb_info_t *slots = hierarchy.level[level].tlb;
        for (const PAPI_mh_tlb_info_t *at = slots; at < slots + PAPI_MH_MAX_LEVELS && at->type;
             at++) {
            end += sprintf(end, " %c%d:%d/", "?IDU"[at->type], at -> page_size >> 10,
                           at -> num_entries);
            end += at->associativity == SHRT_MAX ? sprintf(end, "full")
                                                 : sprintf(end, "%d", at->associativity);
        }
    }
    return text;
}

TEST(zen_3_fills_its_first_level)
{
    REPLAY(AMD(0x80000023), {0x80000005, 0, {0xff40ff40, 0xff40ff40, 0x20080140, 0x20080140}},
           {0x80000006, 0, {0x48002200, 0x68004200, 0x02006140, 0x06009140}},
           {0x80000019, 0, {0xf040f040, 0xf0400000, 0, 0}});
    assert_string_equal(tlbs_of(0),
                        "L1 D4:64/full I4:64/full D2048:64/full I2048:64/full "
                        "D1048576:64/full I1048576:64/full "
                        "L2 D4:2048/8 I4:512/4 D2048:2048/4 I2048:512/2 D1048576:64/full");
}

TEST(zen_5_counts_its_second_level_in_32s)
{
    REPLAY(AMD(0x80000028), {0x80000005, 0, {.ebx = 0xff60ff40}},
           {0x80000006, 0, {.ebx = 0x60804040}}, {0x80000021, 0, {.eax = 1 << 14}});
    assert_string_equal(tlbs_of(0), "L1 D4:96/full I4:64/full L2 D4:4096/8 I4:2048/4");
}

TEST(zen_5_is_known_where_a_hypervisor_hides_that)
{
    REPLAY(AMD(0x80000028), {1, 0, {.eax = 0x00b00f21}}, {0x80000005, 0, {.ebx = 0xff60ff40}},
           {0x80000006, 0, {.ebx = 0x60804040}});
    assert_string_equal(tlbs_of(0), "L1 D4:96/full I4:64/full L2 D4:4096/8 I4:2048/4");
}

TEST(a_leaf_past_the_last_is_not_believed)
{
    REPLAY(AMD(0x80000018), {0x80000005, 0, {.ebx = 0x04200210}},
           {0x80000019, 0, {0xf040f040, 0xf0400000, 0, 0}});
    assert_string_equal(tlbs_of(0), "L1 D4:32/4 I4:16/2");
}

TEST(every_amd_code_for_ways_is_decoded)
{
    static const char *const ways[16] = {NULL, "1", "2",  "3",  "4",  "6",  "8",   "0",
                                         "16", "0", "32", "48", "64", "96", "128", "full"};
    for (uint32_t code = 0; code < 16; code++) {
        REPLAY(AMD(0x80000008), {0x80000006, 0, {.ebx = code << 12 | 768}});
        char expected[32] = "";
        if (ways[code])
            snprintf(expected, sizeof expected, "L1 L2 I4:768/%s", ways[code]);
        assert_string_equal(tlbs_of(0), expected);
    }
}

TEST(skylake_is_decoded_from_leaf_2)
{
    REPLAY(INTEL(0x16), {2, 0, {0x76036301, 0x00f0b5ff, 0, 0x00c30000}});
    assert_string_equal(tlbs_of(0), "L1 D4:64/4 I4:64/8 D2048:32/4 I2048:8/full D1048576:4/4 "
                                    "L2 U4:1536/6 U2048:1536/6 U1048576:16/4");
}

TEST(core_2_has_two_levels_for_data)
{
    REPLAY(INTEL(0x0a), {2, 0, {0x05b0b101, 0x005657f0, 0, 0x2cb43049}});
    assert_string_equal(tlbs_of(0),
                        "L1 D4:16/4 I4:128/4 I2048:8/4 D4096:16/4 L2 D4:256/4 D4096:32/4");
}

TEST(a_register_marked_invalid_holds_no_codes)
{
    REPLAY(INTEL(2), {2, 0, {0x00000001, 0x800000b0, 0, 0x000000b3}});
    assert_string_equal(tlbs_of(0), "L1 D4:128/4");
}

TEST(golden_cove_lists_loads_before_stores)
{
    REPLAY(INTEL(0x20), {2, 0, {0x00feff01, 0xf0, 0, 0}}, {0x18, 0, {.eax = 8}},
           {0x18, 1, {0, 0x00080001, 0x20, 0x4022}}, {0x18, 2, {0, 0x00080006, 0x04, 0x4022}},
           {0x18, 3, {0, 0x0010000f, 0x01, 0x4125}}, {0x18, 4, {0, 0x00040001, 0x10, 0x4024}},
           {0x18, 5, {0, 0x00040006, 0x08, 0x4024}}, {0x18, 6, {0, 0x00080008, 0x01, 0x4124}},
           {0x18, 7, {0, 0x00080007, 0x80, 0x4043}}, {0x18, 8, {0, 0x00080009, 0x80, 0x4043}});
    assert_string_equal(tlbs_of(0),
                        "L1 I4:256/8 D4:64/4 I2048:32/8 D2048:32/4 D1048576:8/full D4:16/full "
                        "L2 U4:1024/8 U4:1024/8 U2048:1024/8 U1048576:1024/8");
}

TEST(a_hypervisor_that_empties_leaf_0x18_leaves_no_tlbs)
{
    REPLAY(INTEL(0x1b), {2, 0, {0x00feff01, 0xf0, 0, 0}});
    assert_string_equal(tlbs_of(0), "");
}

TEST(nonsense_in_leaf_0x18_is_ignored)
{
    REPLAY(INTEL(0x20), {0x18, 0, {UINT32_MAX, 0xffff0001, UINT32_MAX, 0x21}},
           {0x18, 1, {0, 0x00040001, 4, 0x01}}, {0x18, 2, {0, 0x00040001, 4, 0xe1}},
           {0x18, 3, {0, 0x00040001, 4, 0x3f}});
    assert_string_equal(tlbs_of(0), "");
}

TEST(a_hybrid_processor_is_asked_on_one_core)
{
    REPLAY(INTEL(0x20), {7, 0, {.edx = 1 << 15}}, {0x18, 0, {0, 0x00040001, 16, 0x21}});
    cpu_set_t before = affinity();
    assert_string_equal(tlbs_of(sched_getcpu()), "L1 D4:64/4");
    assert_int_equal(replayed.cpus_at_leaf_0x18, 1);
    cpu_set_t after = affinity();
    assert_true(CPU_EQUAL(&before, &after));
    assert_string_equal(tlbs_of(CPU_SETSIZE), "");
}

TEST(a_hypervisor_gives_its_signature_and_version)
{
    REPLAY({1, 0, {.ecx = 1U << 31}},
           {0x40000000, 0, {0x4000000b, 0x7263694d, 0x666f736f, 0x76482074}},
           {0x40000002, 0, {.eax = 20348, .ebx = 0x000a0000}});
    PAPI_hw_info_t info = {0};
    cpuid_find_hypervisor(replay, &info);
    assert_int_equal(info.virtualized, 1);
    assert_string_equal(info.virtual_vendor_string, "Microsoft Hv");
    assert_string_equal(info.virtual_vendor_version, "10.0");
}

TEST(bare_metal_has_no_hypervisor_whatever_that_leaf_holds)
{
    REPLAY({0x40000000, 0, {0x0a28, 0x1194, 0x64, 0}});
    PAPI_hw_info_t info = {0};
    cpuid_find_hypervisor(replay, &info);
    assert_int_equal(info.virtualized, 0);
    assert_string_equal(info.virtual_vendor_string, "");
}

TEST(cpuid_agrees_with_the_kernel)
{
    struct survey survey = survey_begin();
    struct cpuinfo kernel;
    struct processor_model direct = {0};
    cpuinfo_read(&survey, &kernel);
    cpuid_identify(cpuid_of_machine(), &direct);
    assert_string_equal(direct.vendor, kernel.id.vendor);
    assert_string_equal(direct.name, kernel.id.name);
    assert_int_equal(direct.family, kernel.id.family);
    assert_int_equal(direct.model, kernel.id.model);
    assert_int_equal(direct.stepping, kernel.id.stepping);
    assert_int_equal(hardware_info()->virtual_vendor_string[0] != '\0', kernel.hypervisor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zen_3_fills_its_first_level),
        cmocka_unit_test(zen_5_counts_its_second_level_in_32s),
        cmocka_unit_test(zen_5_is_known_where_a_hypervisor_hides_that),
        cmocka_unit_test(a_leaf_past_the_last_is_not_believed),
        cmocka_unit_test(every_amd_code_for_ways_is_decoded),
        cmocka_unit_test(skylake_is_decoded_from_leaf_2),
        cmocka_unit_test(core_2_has_two_levels_for_data),
        cmocka_unit_test(a_register_marked_invalid_holds_no_codes),
        cmocka_unit_test(golden_cove_lists_loads_before_stores),
        cmocka_unit_test(a_hypervisor_that_empties_leaf_0x18_leaves_no_tlbs),
        cmocka_unit_test(nonsense_in_leaf_0x18_is_ignored),
        cmocka_unit_test(a_hybrid_processor_is_asked_on_one_core),
        cmocka_unit_test(a_hypervisor_gives_its_signature_and_version),
        cmocka_unit_test(bare_metal_has_no_hypervisor_whatever_that_leaf_holds),
        cmocka_unit_test(cpuid_agrees_with_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
