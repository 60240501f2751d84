#include "machine/tlb.h"

#include <sched.h>
#include <string.h>

#include "util/text.h"

enum { LEAF_FEATURES = 7, HYBRID_BIT = 15 };

static const struct {
    const char *vendor;
    void (*decode)(cpuid_function *cpuid, struct tlb_list *list);
} decoders[] = {
    {"AuthenticAMD", tlb_amd_decode},
    {"HygonGenuine", tlb_amd_decode},
    {"GenuineIntel", tlb_intel_decode},
};

static const struct {
    unsigned flag;
    int bytes;
} page_sizes[] = {{TLB_4K, 4 << 10}, {TLB_2M, 2 << 20}, {TLB_4M, 4 << 20}, {TLB_1G, 1 << 30}};

void tlb_add(struct tlb_list *list, struct tlb tlb)
{
    if (tlb.entries <= 0 || tlb.level < 1 || tlb.level > PAPI_MAX_MEM_HIERARCHY_LEVELS)
        return;
    /* 64-bit mode has no 4 MB pages, and descriptors are few. */
    if (tlb.pages & TLB_2M)
        tlb.pages &= ~(unsigned)TLB_4M;
    if (list->count < (int)COUNT_OF(list->items))
        list->items[list->count++] = tlb;
}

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
