#include "engine/placement.h"

#include <string.h>

#include "engine/system.h"

enum { FIRST_SIZE = 64 << 10, TRIES = 4, HOLES = 32, ZONES = 61 };

/* The application's own mappings go just below its libraries, so arenas leave this much free. */
enum { LEAST_DISTANCE = 128 << 20 };

/* The process's. They only guide hints, so a torn value does no harm. */
static _Atomic uintptr_t distances_used[ZONES][2]; /* by small arenas, and by the others */
static _Atomic unsigned holes_noted;
static struct {
    _Atomic uintptr_t start, end;
} holes[HOLES];

static void *advise(void *start, size_t size)
{
    if (start && size >= HUGE_PAGE)
        system_call(SYS_madvise, (uintptr_t)start, size, MADV_HUGEPAGE, 0);
    return start;
}

void *placement_map(size_t size, int protection)
{
    return advise(host_map(0, size, protection), size);
}

void placement_note_hole(uintptr_t start, size_t length)
{
    unsigned number = holes_noted++ % HOLES;
    holes[number].start = start;
    holes[number].end = start + length;
}

static bool is_in_hole(uintptr_t start, size_t size)
{
    for (size_t i = 0; i < HOLES; i++)
        if (start < holes[i].end && start + size > holes[i].start)
            return true;
    return false;
}

/* Looks only below the code: above it the heap or the stack may want to grow. The arenas for a zone
 * follow one another, whatever their threads, so that the kernel can join them in one mapping. A
 * failure skips a part of the way round. */
void *placement_map_near(uintptr_t pc, size_t size)
{
    const uintptr_t zone = pc / (LEAST_DISTANCE / 2), span = arch_facts.near_distance / 4 * 3;
    const bool is_huge = size >= HUGE_PAGE;
    for (int tries = 0; tries < TRIES; tries++) {
        uintptr_t step = tries ? span / TRIES : size;
        uintptr_t used = atomic_fetch_add(&distances_used[zone % ZONES][is_huge], step) + step;
        uintptr_t distance = LEAST_DISTANCE + (is_huge ? span - used % span + size : used % span);
        uintptr_t hint = zone * (LEAST_DISTANCE / 2) - distance;
        if (is_in_hole(hint, size))
            continue;
        void *start = host_map(hint, size, PROT_READ | PROT_WRITE | PROT_EXEC);
        if (!start || (uintptr_t)start == hint)
            return advise(start, size);
        host_unmap(start, size);
    }
    return NULL;
}

void *placement_map_apart(uintptr_t start, uintptr_t end, unsigned number, size_t size)
{
    uintptr_t hint = start - arch_facts.near_distance / 32 * (30 + number);
    if (start / 2 <= UINT32_MAX || !arch_is_near((const uint8_t *)hint, end))
        return NULL;
    void *arena = host_map(hint, size, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (!arena || (uintptr_t)arena == hint)
        return arena;
    host_unmap(arena, size);
    return NULL;
}

/* Kernels before 5.14 refuse, and the faults then come one by one. */
void placement_fill(void *start, size_t size)
{
    enum { POPULATE_WRITE = 23 };
    uintptr_t offset = (uintptr_t)start % SMALLEST_PAGE;
    system_call(SYS_madvise, (uintptr_t)start - offset, size + offset, POPULATE_WRITE, 0);
}

bool placement_grow(struct growing *array, size_t used, size_t wanted)
{
    size_t size = FIRST_SIZE;
    while (size < wanted)
        size *= size == HUGE_PAGE / 4 ? 4 : 2;
    void *items = placement_map(size, PROT_READ | PROT_WRITE);
    if (!items)
        return false;
    if (used)
        memcpy(items, array->items, used);
    placement_free(array);
    *array = (struct growing){items, size, true};
    return true;
}

void placement_free(struct growing *array)
{
    if (array->is_mapped)
        host_unmap(array->items, array->size);
    *array = (struct growing){0};
}
