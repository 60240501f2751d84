/* A group as perf_event_open has it: events of one PMU that run together, and come in one read. */
#ifndef SOURCES_PERF_KERNEL_GROUP_H
#define SOURCES_PERF_KERNEL_GROUP_H

#include "sources/perf/scaling.h"
#include "sources/perf/sum.h"
#include "sources/pmu_register.h"

struct times {
    uint64_t enabled, running;
};

struct slot {
    struct perf_event_attr attributes;
    const char *name;
    int descriptor;
    struct pmu_register reg; /* without a page, it keeps just the count at the start */
    struct scaling scaling;
};

struct kernel_group {
    const struct device *device;
    struct target target;
    bool is_topdown;
    bool is_muted;      /* its overflows raise no signal */
    struct slot *slots; /* the leader first */
    size_t count, open_count;
    struct times at_start;
    size_t committed, first_slot; /* for layout.c: its count before an addition, and its place */
    bool uses_registers;          /* each slot can be read from its register */
};

struct slot kernel_group_slot_for(const struct part *part, int domain, const struct target *target);

/* The position of a slot that counts the same, or the kernel group's count if there is none. */
size_t kernel_group_find(const struct kernel_group *group, const struct slot *slot);

int kernel_group_append(struct kernel_group *group, const struct slot *slot);

/* Opens the slots that are not open yet. PAPI_ECNFLCT if one does not fit beside the others. */
int kernel_group_open(struct kernel_group *group);

/* Closes all but the first `kept`. */
void kernel_group_close(struct kernel_group *group, size_t kept);
void kernel_group_close_after_fork(struct kernel_group *group);

/* Takes the readings from which later ones are counted, and maps the pages if asked to. */
int kernel_group_prepare(struct kernel_group *group, bool wants_pages);

/* Both since kernel_group_prepare. `times` may be NULL. */
int kernel_group_read(const struct kernel_group *group, uint64_t *counts, struct times *times);

/* The same counts with no system call, if they need no scaling. Only on the counted thread. */
bool kernel_group_read_registers(const struct kernel_group *group, uint64_t *counts);

int kernel_group_no_room(const char *name);

#endif
