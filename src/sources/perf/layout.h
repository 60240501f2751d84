/* Which of the kernel's events stand behind a group's counters, and in which kernel groups.
 *
 * A PMU's events share one kernel group, and counters that need the same event share its slot. In a
 * multiplexed set each counter has a kernel group of its own, so that the kernel can rotate them
 * and the parts of a sum still see the same stretches of time.
 *
 * On a hybrid processor an event is off its PMU whenever the task is on another kind of core, which
 * must not be taken for multiplexing. So the first kernel groups, one for each kind, are
 * *timekeepers*: their running times tell how long the task spent where. */
#ifndef SOURCES_PERF_LAYOUT_H
#define SOURCES_PERF_LAYOUT_H

#include "sources/perf/kernel_group.h"

struct portion {
    size_t group, slot;
    int64_t weight;
    double scale; /* 0 for none */
};

struct member {
    const char *name;
    const struct sum *partial; /* its sum, if that is whole only while the task avoids some cores */
    size_t first_portion, portion_count;
    int64_t khz;   /* if its nanoseconds stand for cycles */
    bool may_fall; /* it is a difference, whose terms are not read at quite the same moment */
    _Atomic long long highest;
};

struct layout {
    struct target target;
    const struct cores *cores; /* NULL unless its events are the cores' */
    struct kernel_group *groups;
    struct portion *portions;
    struct member *members;
    size_t group_count, portion_count, member_count;
    size_t timekeeper_count, slot_count;
};

/* Places and opens the counter's events. Failure leaves the layout as it was. `may_disturb` is as
 * for capacity_check. */
int layout_add(struct layout *layout, const struct counter *counter, int64_t threshold,
               bool may_disturb);

/* Whether the counted thread may read the registers itself. */
bool layout_may_use_registers(const struct layout *layout);

void layout_free(struct layout *layout);

#endif
