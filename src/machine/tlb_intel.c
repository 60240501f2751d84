/* Recent processors give each TLB's geometry in leaf 0x18; older ones, one-byte codes in leaf 2. */
#include <limits.h>

#include "machine/tlb.h"
#include "util/text.h"

enum { LEAF_CODES = 2, LEAF_GEOMETRY = 0x18, MOST_SUBLEAVES = 64 };

enum {
    DATA = PAPI_MH_TYPE_DATA,
    INSTRUCTION = PAPI_MH_TYPE_INST,
    UNIFIED = PAPI_MH_TYPE_UNIFIED,
    FULL = SHRT_MAX
};

static const struct {
    int type;
    bool stores_only;
} kinds[] = {
    [1] = {DATA, false},    [2] = {INSTRUCTION, false},
    [3] = {UNIFIED, false}, [4] = {DATA, false}, /* loads only */
    [5] = {DATA, true},
};

/* A code may have two rows. `behind` is the code of a smaller TLB which, in a processor that has
 * both, makes this one the second level. */
static const struct {
    uint8_t code, level, type, pages;
    short entries, ways;
    uint8_t behind;
} codes[] = {
    {0x01, 1, INSTRUCTION, TLB_4K, 32, 4, 0},
    {0x02, 1, INSTRUCTION, TLB_4M, 2, FULL, 0},
    {0x03, 1, DATA, TLB_4K, 64, 4, 0},
    {0x04, 1, DATA, TLB_4M, 8, 4, 0},
    {0x05, 1, DATA, TLB_4M, 32, 4, 0x56},
    {0x0b, 1, INSTRUCTION, TLB_4M, 4, 4, 0},
    {0x4f, 1, INSTRUCTION, TLB_4K, 32, 0, 0},
    {0x50, 1, INSTRUCTION, TLB_4K | TLB_2M, 64, 0, 0},
    {0x51, 1, INSTRUCTION, TLB_4K | TLB_2M, 128, 0, 0},
    {0x52, 1, INSTRUCTION, TLB_4K | TLB_2M, 256, 0, 0},
    {0x55, 1, INSTRUCTION, TLB_2M, 7, FULL, 0},
    {0x56, 1, DATA, TLB_4M, 16, 4, 0},
    {0x57, 1, DATA, TLB_4K, 16, 4, 0},
    {0x59, 1, DATA, TLB_4K, 16, FULL, 0},
    {0x5a, 1, DATA, TLB_2M, 32, 4, 0},
    {0x5b, 1, DATA, TLB_4K | TLB_4M, 64, 0, 0},
    {0x5c, 1, DATA, TLB_4K | TLB_4M, 128, 0, 0},
    {0x5d, 1, DATA, TLB_4K | TLB_4M, 256, 0, 0},
    {0x61, 1, INSTRUCTION, TLB_4K, 48, FULL, 0},
    {0x63, 1, DATA, TLB_2M, 32, 4, 0},
    {0x63, 1, DATA, TLB_1G, 4, 4, 0},
    {0x64, 1, DATA, TLB_4K, 512, 4, 0xa0},
    {0x6a, 1, DATA, TLB_4K, 64, 8, 0},
    {0x6b, 1, DATA, TLB_4K, 256, 8, 0x6a},
    {0x6c, 1, DATA, TLB_2M, 128, 8, 0x6a},
    {0x6d, 1, DATA, TLB_1G, 16, FULL, 0x6a},
    {0x76, 1, INSTRUCTION, TLB_2M, 8, FULL, 0},
    {0xa0, 1, DATA, TLB_4K, 32, FULL, 0},
    {0xb0, 1, INSTRUCTION, TLB_4K, 128, 4, 0},
    {0xb1, 1, INSTRUCTION, TLB_2M, 8, 4, 0},
    {0xb2, 1, INSTRUCTION, TLB_4K, 64, 4, 0},
    {0xb3, 1, DATA, TLB_4K, 128, 4, 0xa0},
    {0xb4, 2, DATA, TLB_4K, 256, 4, 0},
    {0xb5, 1, INSTRUCTION, TLB_4K, 64, 8, 0},
    {0xb6, 1, INSTRUCTION, TLB_4K, 128, 8, 0},
    {0xba, 2, DATA, TLB_4K, 64, 4, 0},
    {0xc0, 1, DATA, TLB_4K | TLB_4M, 8, 4, 0},
    {0xc1, 2, UNIFIED, TLB_4K | TLB_2M, 1024, 8, 0},
    {0xc2, 1, DATA, TLB_4K | TLB_2M, 16, 4, 0},
    {0xc3, 2, UNIFIED, TLB_4K | TLB_2M, 1536, 6, 0},
    {0xc3, 2, UNIFIED, TLB_1G, 16, 4, 0},
    {0xc4, 1, DATA, TLB_2M, 32, 4, 0},
    {0xca, 2, UNIFIED, TLB_4K, 512, 4, 0},
};

static void add_geometry(struct tlb_list *list, struct cpuid_registers answer)
{
    uint32_t kind = cpuid_bits(answer.edx, 0, 5);
    uint32_t ways = cpuid_bits(answer.ebx, 16, 16);
    uint64_t entries = (uint64_t)ways * answer.ecx;
    if (kind == 0 || kind >= COUNT_OF(kinds) || entries > INT_MAX)
        return;
    tlb_add(list, (struct tlb){.level = (int)cpuid_bits(answer.edx, 5, 3),
                               .type = kinds[kind].type,
                               .pages = cpuid_bits(answer.ebx, 0, 4),
                               .entries = (int)entries,
                               .ways = cpuid_bits(answer.edx, 8, 1) ? FULL : (int)ways,
                               .stores_only = kinds[kind].stores_only});
}

static void decode_geometry(cpuid_function *cpuid, struct tlb_list *list)
{
    struct cpuid_registers first = cpuid_leaf(cpuid, LEAF_GEOMETRY);
    add_geometry(list, first);
    /* An empty subleaf does not end the list. */
    for (uint32_t subleaf = 1; subleaf <= first.eax && subleaf < MOST_SUBLEAVES; subleaf++)
        add_geometry(list, cpuid(LEAF_GEOMETRY, subleaf));
}

static void decode_codes(cpuid_function *cpuid, struct tlb_list *list)
{
    struct cpuid_registers answer = cpuid_leaf(cpuid, LEAF_CODES);
    /* The lowest byte of EAX is no code, nor is any byte of a register whose top bit is set. */
    uint32_t registers[] = {answer.eax & ~0xffU, answer.ebx, answer.ecx, answer.edx};
    bool present[256] = {false};
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        if (!cpuid_bits(registers[i], 31, 1))
            for (int shift = 0; shift < 32; shift += 8)
                present[cpuid_bits(registers[i], shift, 8)] = true;
    present[0] = false;

    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (present[codes[i].code])
            tlb_add(list, (struct tlb){.level = codes[i].level + present[codes[i].behind],
                                       .type = codes[i].type,
                                       .pages = codes[i].pages,
                                       .entries = codes[i].entries,
                                       .ways = codes[i].ways});
}

void tlb_intel_decode(cpuid_function *cpuid, struct tlb_list *list)
{
    decode_geometry(cpuid, list);
    if (list->count == 0)
        decode_codes(cpuid, list);
}
