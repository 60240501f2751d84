/* A kernel, with PMUs and a clock of its own, in the place of sources/perf_syscall.c. It schedules
 * groups as Linux does, and each event counts at a steady rate, so every total is known. */
#ifndef PERF_FAKE_KERNEL_H
#define PERF_FAKE_KERNEL_H

#include "sources/perf_syscall.h"

#define MILLISECOND INT64_C(1000000)

enum { FAKE_PMUS = 16, FAKE_REGISTER_BITS = 48 };

struct fake_pmu {
    uint32_t type;
    int counters;
    int held; /* by someone who comes first, as the NMI watchdog does */
    bool is_uncore;
};

extern struct fake {
    struct fake_pmu
        pmus[FAKE_PMUS]; /* until one with no counters; the first takes generic events */
    const struct fake_pmu *thread_is_on;
    int paranoid;
    bool allows_rdpmc;
    /* Events in a nanosecond. */
    uint64_t (*rate)(const struct fake_pmu *pmu, const struct perf_event_attr *event, int cpu);
    void (*during_rdpmc)(void); /* called once, before the register is read */
    int reads, rdpmcs;          /* so far */
} fake;

/* Closes everything, and leaves one core PMU with four counters. */
void fake_reset(void);

/* The thread runs, and the kernel rotates the groups every millisecond. */
void fake_run(int64_t ns);

/* Takes every event off its counter and puts it back, as a context switch does. */
void fake_switch(void);

/* Has the fake kernel answer the instruction. False if it does not trap on this machine. */
bool fake_catch_rdpmc(void);

/* The events that are open, oldest first; NULL past the last. */
const struct perf_event_attr *fake_event(size_t index);
int fake_event_cpu(size_t index);
size_t fake_event_count(void);

#endif
