/* Reading a counter from its register, with no system call. Only for the thread that it counts, on
 * a processor with one kind of core: elsewhere a move between the steps could make the instruction
 * fault. Usable in a signal handler. */
#ifndef SOURCES_PMU_REGISTER_H
#define SOURCES_PMU_REGISTER_H

#include <stdatomic.h>

#include "sources/perf_syscall.h"

struct pmu_register {
    event_page *page;
    uint64_t at_start;
    uint64_t unused_bits; /* of the register, at the top */
    /* Its leader's page, and how long that had been enabled without running at the start. */
    event_page *leader;
    uint64_t lost_at_start;
};

#define PMU_REGISTER_INLINE static inline __attribute__((always_inline))

/* The kernel numbers the registers from 1, and gives 0 while the event is in none. */
#if defined(__x86_64__)
PMU_REGISTER_INLINE bool pmu_register_value(uint32_t index, uint64_t *value)
{
    if (index == 0)
        return false;
    *value = __builtin_ia32_rdpmc((int)(index - 1));
    return true;
}
#elif defined(__aarch64__)
#define REGISTER_CASE(number, name)                                                                \
    case (number) + 1:                                                                             \
        __asm__ volatile("mrs %0, " name : "=r"(*value));                                          \
        return true;
#define REGISTER_EVENT(number) REGISTER_CASE(number, "pmevcntr" #number "_el0")
#define REGISTER_EVENTS(a, b, c, d, e)                                                             \
    REGISTER_EVENT(a) REGISTER_EVENT(b) REGISTER_EVENT(c) REGISTER_EVENT(d) REGISTER_EVENT(e)

PMU_REGISTER_INLINE bool pmu_register_value(uint32_t index, uint64_t *value)
{
    switch (index) {
        REGISTER_EVENTS(0, 1, 2, 3, 4)
        REGISTER_EVENTS(5, 6, 7, 8, 9)
        REGISTER_EVENTS(10, 11, 12, 13, 14)
        REGISTER_EVENTS(15, 16, 17, 18, 19)
        REGISTER_EVENTS(20, 21, 22, 23, 24)
        REGISTER_EVENTS(25, 26, 27, 28, 29)
        REGISTER_EVENT(30)
        REGISTER_CASE(31, "pmccntr_el0")
        REGISTER_CASE(32, "s3_3_c9_c4_0") /* pmicntr_el0, which older assemblers lack */
    default:
        return false;
    }
}
#else
PMU_REGISTER_INLINE bool pmu_register_value(uint32_t index, uint64_t *value)
{
    (void)index, (void)value;
    return false;
}
#endif

/* Whether its group has been on the PMU all the time, so that counts need no scaling. */
PMU_REGISTER_INLINE bool pmu_register_is_whole(const struct pmu_register *reg)
{
    return reg->leader->time_enabled - reg->leader->time_running == reg->lost_at_start;
}

/* The total since the start. False if the kernel changed the page meanwhile, or the event is not in
 * a register now. */
PMU_REGISTER_INLINE bool pmu_register_read(const struct pmu_register *reg, uint64_t *total)
{
    event_page *page = reg->page;
    uint64_t value;
    uint32_t version = page->lock;
    atomic_signal_fence(memory_order_seq_cst);
    if (!pmu_register_value(page->index, &value))
        return false;
    /* The register starts below zero, and the offset makes up for that. */
    value = (uint64_t)((int64_t)(value << reg->unused_bits) >> reg->unused_bits);
    *total = value + (uint64_t)page->offset - reg->at_start;
    atomic_signal_fence(memory_order_seq_cst);
    return page->lock == version;
}

#endif
