#include "sources/perf/proof/workload.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sources/perf/proof/processor.h"

/* More pages than a first-level cache has ways, so that their first lines crowd each other out. */
enum { ROUNDS = 256, PAGES = 32, LINE = 64, STREAM_LINES = 64, EVICTIONS_OF_CODE = 4 };

/* The branch follows a shift register, which no predictor has had time to learn. */
__attribute__((noinline)) static void branch_at_random(void)
{
    enum { TAPS = 0xb400 };
    static _Atomic unsigned seed;
    volatile unsigned stored = 0;
    unsigned state = seed++ * 2 % TAPS + 1;
    for (int i = 0; i < ROUNDS; i++) {
        if (state & 1)
            stored = stored + 1;
        state = state >> 1 ^ (-(state & 1) & TAPS);
    }
}

static void load_each(const volatile char *start, size_t step, size_t count)
{
    for (size_t i = 0; i < count; i++)
        (void)start[i * step];
}

static void store_each(volatile char *start, size_t step, size_t count)
{
    for (size_t i = 0; i < count; i++)
        start[i * step] = 1;
}

static void evict_each(const volatile char *start, size_t step, size_t count)
{
    for (size_t i = 0; i < count; i++)
        processor_evict(start + i * step);
}

/* No TLB knows a new page, and an evicted line must come from memory however large the caches. */
static bool miss_everywhere(void)
{
    size_t page = (size_t)getpagesize(), size = PAGES * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    load_each(memory, page, PAGES / 4);
    store_each(memory, page, PAGES);
    evict_each(memory, page, PAGES);
    load_each(memory, page, PAGES);
    load_each(memory, page, PAGES); /* these hit a level further out */
    evict_each(memory, page, PAGES);
    store_each(memory, page, PAGES);
    evict_each(memory, LINE, STREAM_LINES);
    load_each(memory, LINE, STREAM_LINES); /* for the prefetchers */
    munmap(memory, size);
    for (int i = 0; i < EVICTIONS_OF_CODE; i++) {
        processor_evict((const void *)(uintptr_t)branch_at_random);
        branch_at_random();
    }
    return true;
}

bool workload_run(enum workload_stage stage)
{
    if (stage == WORKLOAD_MEMORY)
        return miss_everywhere();
    branch_at_random();
    (stage == WORKLOAD_CORE ? processor_do_arithmetic : processor_do_extended_arithmetic)();
    return true;
}
