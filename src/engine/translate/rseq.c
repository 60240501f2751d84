#include "engine/translate/rseq.h"

#include <string.h>

#include "engine/system.h"

enum { FARTHEST_SECTION = 1 << 20, LONGEST_SECTION = 1 << 16 };

/* The start of the kernel's struct rseq. */
struct area {
    uint32_t first_processor;
    int32_t processor; /* negative unless the area is registered */
    uint64_t descriptor;
};

/* From glibc 2.35 on. */
extern const ptrdiff_t library_area_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned library_area_size __asm__("__rseq_size") __attribute__((weak));

void rseq_set_area(struct rseq_state *rseq, const void *area, uint32_t signature)
{
    rseq->signature = signature;
    rseq->cell = area ? &((struct area *)area)->descriptor : NULL;
}

void rseq_find_area(struct rseq_state *rseq, uintptr_t thread_pointer)
{
    rseq->signature = arch_facts.rseq_signature;
    if (!&library_area_size || library_area_size == 0)
        return;
    const struct area *area = (const void *)(thread_pointer + (uintptr_t)library_area_offset);
    if (area->processor >= 0)
        rseq_set_area(rseq, area, arch_facts.rseq_signature);
}

/* The first section that ends after `pc`. */
static size_t position_of(const struct rseq_state *rseq, uintptr_t pc)
{
    size_t position = 0;
    while (position < rseq->count && rseq->known[position].end <= pc)
        position++;
    return position;
}

static bool is_near(uintptr_t address, uintptr_t pc)
{
    return address - pc + FARTHEST_SECTION < 2UL * FARTHEST_SECTION;
}

/* Unchecked, because the address may be anything's. Only the signature tells it from a table. */
__attribute__((no_sanitize("address", "undefined"))) static bool
read_section(uint32_t signature, uintptr_t address, uintptr_t pc, struct rseq_section *section)
{
    const volatile struct rseq_descriptor *descriptor = (const void *)address;
    if (address % alignof(struct rseq_descriptor) || !system_can_read((const void *)address))
        return false;
    *section = (struct rseq_section){descriptor->start, descriptor->start + descriptor->length,
                                     descriptor->abort};
    const volatile uint32_t *before_abort = (const void *)(section->abort - sizeof signature);
    return descriptor->version == 0 && section->end - section->start - 1 < LONGEST_SECTION &&
           is_near(section->start, pc) &&
           section->abort - section->start >= section->end - section->start &&
           system_can_read((const void *)((uintptr_t)before_abort & -32UL)) &&
           system_can_read((const void *)(section->abort & -32UL)) && *before_abort == signature;
}

bool rseq_learn(struct rseq_state *rseq, uintptr_t address, uintptr_t pc)
{
    struct rseq_section section;
    if (!read_section(rseq->signature, address, pc, &section))
        return false;
    size_t position = position_of(rseq, section.start);
    struct rseq_section *place = &rseq->known[position];
    if (position < rseq->count && place->start < section.end)
        return false;
    if (rseq->count == MAX_RSEQ_SECTIONS) { /* those still in use will be found again */
        rseq->count = position = 0;
        place = rseq->known;
    }
    memmove(place + 1, place, (rseq->count++ - position) * sizeof *place);
    *place = section;
    return true;
}

const struct rseq_section *rseq_section_at(const struct rseq_state *rseq, uintptr_t pc)
{
    size_t position = position_of(rseq, pc);
    bool is_inside = position < rseq->count && rseq->known[position].start <= pc;
    return is_inside ? &rseq->known[position] : NULL;
}

static void narrow(struct code_range *range, uintptr_t pc, uintptr_t boundary)
{
    if (boundary <= pc && boundary > range->start)
        range->start = boundary;
    if (boundary > pc && boundary < range->end)
        range->end = boundary;
}

void rseq_narrow(const struct rseq_state *rseq, uintptr_t pc, struct code_range *range)
{
    for (size_t i = 0; i < rseq->count; i++) {
        narrow(range, pc, rseq->known[i].start);
        narrow(range, pc, rseq->known[i].end);
    }
}

bool rseq_learn_armed(struct rseq_state *rseq)
{
    uintptr_t armed = rseq->cell ? *rseq->cell : 0;
    if (!armed || armed == rseq->last_armed)
        return false;
    rseq->last_armed = armed;
    if (!rseq_learn(rseq, armed, ((const struct rseq_descriptor *)armed)->start))
        return false;
    *rseq->cell = 0;
    return true;
}

void rseq_disarm(struct rseq_state *rseq, const struct code_cache *cache)
{
    if (rseq->count && rseq->cell && code_cache_entry_at(cache, *rseq->cell))
        *rseq->cell = 0;
}
