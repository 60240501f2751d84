#include "machine/x86_64/tlb.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>

#include "util/text.h"

/* As leaf 0x18 encodes them. */
enum { TLB_4K = 1, TLB_2M = 2, TLB_4M = 4, TLB_1G = 8 };

struct tlb {
    int level; /* from 1 */
    int type;
    unsigned pages;
    int entries;
    int ways;
    bool stores_only;
};

struct tlb_list {
    int count;
    struct tlb items[32];
};

/* Ignores a TLB with no entries or an impossible level. */
static void add_tlb(struct tlb_list *list, struct tlb tlb)
{
    if (tlb.entries <= 0 || tlb.level < 1 || tlb.level > PAPI_MAX_MEM_HIERARCHY_LEVELS)
        return;
    /* 64-bit mode has no 4 MB pages, and descriptors are few. */
    if (tlb.pages & TLB_2M)
        tlb.pages &= ~(unsigned)TLB_4M;
    if (list->count < (int)COUNT_OF(list->items))
        list->items[list->count++] = tlb;
}

/* ---- AMD ----
 * Each register describes one level and page size: data in its upper half, instructions below. */

#define LEAF_LEVEL_1    (CPUID_EXTENDED + 0x05)
#define LEAF_LEVEL_2    (CPUID_EXTENDED + 0x06)
#define LEAF_1G_PAGES   (CPUID_EXTENDED + 0x19)
#define LEAF_FEATURES_2 (CPUID_EXTENDED + 0x21)

/* From Zen 5 on, the second level is counted in units of 32 entries. A bit says so, but a
 * hypervisor may hide it. */
enum { LEVEL_2_TIMES_32_BIT = 14, ZEN_5_EXTENDED_FAMILY = 0x1a - 0xf };

/* Code 0 means that there is no TLB; 7 and 9 give no number. */
static const int ways_of_code[16] = {0, 1, 2, 3, 4, 6, 8, 0, 16, 0, 32, 48, 64, 96, 128, SHRT_MAX};

static const struct {
    int type;
    int shift;
} halves[2] = {{PAPI_MH_TYPE_DATA, 16}, {PAPI_MH_TYPE_INST, 0}};

/* Eight bits of entries, then eight of ways. */
static void add_plain(struct tlb_list *list, unsigned pages, uint32_t value)
{
    for (int half = 0; half < 2; half++) {
        int ways = (int)cpuid_bits(value, halves[half].shift + 8, 8);
        add_tlb(list, (struct tlb){.level = 1,
                                   .type = halves[half].type,
                                   .pages = pages,
                                   .entries = (int)cpuid_bits(value, halves[half].shift, 8),
                                   .ways = ways == 0xff ? SHRT_MAX : ways});
    }
}

/* Twelve bits of entries, then a four-bit code for the ways. */
static void add_coded(struct tlb_list *list, int level, unsigned pages, uint32_t value, int unit)
{
    for (int half = 0; half < 2; half++) {
        uint32_t code = cpuid_bits(value, halves[half].shift + 12, 4);
        int entries = code ? (int)cpuid_bits(value, halves[half].shift, 12) : 0;
        add_tlb(list, (struct tlb){.level = level,
                                   .type = halves[half].type,
                                   .pages = pages,
                                   .entries = entries * unit,
                                   .ways = ways_of_code[code]});
    }
}

static void decode_amd(cpuid_function *cpuid, struct tlb_list *list)
{
    struct cpuid_registers first = cpuid_leaf(cpuid, LEAF_LEVEL_1);
    struct cpuid_registers second = cpuid_leaf(cpuid, LEAF_LEVEL_2);
    struct cpuid_registers gigabyte = cpuid_leaf(cpuid, LEAF_1G_PAGES);
    bool is_in_32s = cpuid_bits(cpuid_leaf(cpuid, LEAF_FEATURES_2).eax, LEVEL_2_TIMES_32_BIT, 1) ||
                     cpuid_bits(cpuid_leaf(cpuid, 1).eax, 20, 8) == ZEN_5_EXTENDED_FAMILY;
    int unit = is_in_32s ? 32 : 1;

    add_plain(list, TLB_4K, first.ebx);
    add_plain(list, TLB_2M, first.eax);
    add_coded(list, 1, TLB_1G, gigabyte.eax, 1);
    add_coded(list, 2, TLB_4K, second.ebx, unit);
    add_coded(list, 2, TLB_2M, second.eax, unit);
    add_coded(list, 2, TLB_1G, gigabyte.ebx, unit);
}

/* ---- Intel ----
 * Recent processors give each TLB's geometry in leaf 0x18; older ones, one-byte codes in leaf 2. */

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
    add_tlb(list, (struct tlb){.level = (int)cpuid_bits(answer.edx, 5, 3),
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
            add_tlb(list, (struct tlb){.level = codes[i].level + present[codes[i].behind],
                                       .type = codes[i].type,
                                       .pages = codes[i].pages,
                                       .entries = codes[i].entries,
                                       .ways = codes[i].ways});
}

static void decode_intel(cpuid_function *cpuid, struct tlb_list *list)
{
    decode_geometry(cpuid, list);
    if (list->count == 0)
        decode_codes(cpuid, list);
}

/* ---- PAPI's description ---- */

enum { LEAF_FEATURES = 7, HYBRID_BIT = 15 };

static const struct {
    const char *vendor;
    void (*decode)(cpuid_function *cpuid, struct tlb_list *list);
} decoders[] = {
    {"AuthenticAMD", decode_amd},
    {"HygonGenuine", decode_amd},
    {"GenuineIntel", decode_intel},
};

static const struct {
    unsigned flag;
    int bytes;
} page_sizes[] = {{TLB_4K, 4 << 10}, {TLB_2M, 2 << 20}, {TLB_4M, 4 << 20}, {TLB_1G, 1 << 30}};

static void describe(PAPI_mh_info_t *hierarchy, const struct tlb *tlb, int page_size)
{
    PAPI_mh_tlb_info_t *slots = hierarchy->level[tlb->level - 1].tlb;
    for (int slot = 0; slot < PAPI_MH_MAX_LEVELS; slot++) {
        if (slots[slot].type == PAPI_MH_TYPE_EMPTY) {
            slots[slot] = (PAPI_mh_tlb_info_t){tlb->type, tlb->entries, page_size, tlb->ways};
            break;
        }
    }
    if (tlb->level > hierarchy->levels)
        hierarchy->levels = tlb->level;
}

/* Small pages come first, so that a full level loses the descriptors that matter least. */
static void describe_all(PAPI_mh_info_t *hierarchy, const struct tlb_list *list, bool stores_only)
{
    for (size_t size = 0; size < COUNT_OF(page_sizes); size++)
        for (const struct tlb *tlb = list->items; tlb < list->items + list->count; tlb++)
            if (tlb->stores_only == stores_only && tlb->pages & page_sizes[size].flag)
                describe(hierarchy, tlb, page_sizes[size].bytes);
}

static void decode(cpuid_function *cpuid, struct tlb_list *list)
{
    char vendor[CPUID_NAME_SIZE];
    cpuid_vendor(cpuid, vendor);
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        if (strcmp(vendor, decoders[i].vendor) == 0)
            decoders[i].decode(cpuid, list);
}

/* Never runs the thread where the application has forbidden it. */
static void decode_on(int cpu, cpuid_function *cpuid, struct tlb_list *list)
{
    cpu_set_t allowed;
    cpu_set_t only;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(cpu, &allowed))
        return;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        return;
    decode(cpuid, list);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void tlb_read(cpuid_function *cpuid, int cpu, PAPI_mh_info_t *hierarchy)
{
    struct tlb_list list = {0};
    /* Each kind of core in a hybrid processor answers for itself. */
    if (cpuid_bits(cpuid_leaf(cpuid, LEAF_FEATURES).edx, HYBRID_BIT, 1))
        decode_on(cpu, cpuid, &list);
    else
        decode(cpuid, &list);
    describe_all(hierarchy, &list, false);
    describe_all(hierarchy, &list, true);
}
