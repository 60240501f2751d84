#include "engine/sections.h"

#include <string.h>

#include "engine/system.h"

enum { FARTHEST_SECTION = 1 << 20, LONGEST_SECTION = 1 << 16, USUAL_SIGNATURE = 0x53053053 };

/* The start of the kernel's struct rseq. */
struct area {
    uint32_t first_processor;
    int32_t processor; /* negative unless the area is registered */
    uint64_t descriptor;
};

/* From glibc 2.35 on. */
extern const ptrdiff_t library_area_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned library_area_size __asm__("__rseq_size") __attribute__((weak));

void sections_set_area(struct sections *sections, const void *area, uint32_t signature)
{
    sections->signature = signature;
    sections->cell = area ? &((struct area *)area)->descriptor : NULL;
}

void sections_find_area(struct sections *sections, uintptr_t thread_pointer)
{
    sections->signature = USUAL_SIGNATURE;
    if (!&library_area_size || library_area_size == 0)
        return;
    const struct area *area = (const void *)(thread_pointer + (uintptr_t)library_area_offset);
    if (area->processor >= 0)
        sections_set_area(sections, area, USUAL_SIGNATURE);
}

/* The first section that ends after `pc`. */
static size_t position_of(const struct sections *sections, uintptr_t pc)
{
    size_t position = 0;
    while (position < sections->count && sections->known[position].end <= pc)
        position++;
    return position;
}

static bool is_near(uintptr_t address, uintptr_t pc)
{
    return address - pc + FARTHEST_SECTION < 2UL * FARTHEST_SECTION;
}

/* Unchecked, because the address may be anything's. Only the signature tells it from a table. */
__attribute__((no_sanitize("address", "undefined"))) static bool
read_section(uint32_t signature, uintptr_t address, uintptr_t pc, struct section *section)
{
    const volatile struct section_descriptor *descriptor = (const void *)address;
    if (address % alignof(struct section_descriptor) || !system_can_read((const void *)address))
        return false;
    *section = (struct section){descriptor->start, descriptor->start + descriptor->length,
                                descriptor->abort};
    const volatile uint32_t *before_abort = (const void *)(section->abort - sizeof signature);
    return descriptor->version == 0 && section->end - section->start - 1 < LONGEST_SECTION &&
           is_near(section->start, pc) &&
           section->abort - section->start >= section->end - section->start &&
           system_can_read((const void *)((uintptr_t)before_abort & -32UL)) &&
           system_can_read((const void *)(section->abort & -32UL)) && *before_abort == signature;
}

bool sections_learn(struct sections *sections, uintptr_t address, uintptr_t pc)
{
    struct section section;
    if (!read_section(sections->signature, address, pc, &section))
        return false;
    size_t position = position_of(sections, section.start);
    struct section *place = &sections->known[position];
    if (position < sections->count && place->start < section.end)
        return false;
    if (sections->count == MAX_SECTIONS) { /* those still in use will be found again */
        sections->count = position = 0;
        place = sections->known;
    }
    memmove(place + 1, place, (sections->count++ - position) * sizeof *place);
    *place = section;
    return true;
}

const struct section *sections_at(const struct sections *sections, uintptr_t pc)
{
    size_t position = position_of(sections, pc);
    bool is_inside = position < sections->count && sections->known[position].start <= pc;
    return is_inside ? &sections->known[position] : NULL;
}

static void narrow(struct code_range *range, uintptr_t pc, uintptr_t boundary)
{
    if (boundary <= pc && boundary > range->start)
        range->start = boundary;
    if (boundary > pc && boundary < range->end)
        range->end = boundary;
}

void sections_narrow(const struct sections *sections, uintptr_t pc, struct code_range *range)
{
    for (size_t i = 0; i < sections->count; i++) {
        narrow(range, pc, sections->known[i].start);
        narrow(range, pc, sections->known[i].end);
    }
}
