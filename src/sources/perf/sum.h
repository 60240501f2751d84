/* What a PMU's counter is made of: the kernel's events, each on one device, weighted and added. One
 * sum serves a preset of several events, a hybrid processor's kinds of core, and a socket's many
 * like units. */
#ifndef SOURCES_PERF_SUM_H
#define SOURCES_PERF_SUM_H

#include "sources/perf/devices.h"
#include "sources/source.h"

enum { CONFIG_WORDS = 3 };

struct part {
    const struct device *device; /* NULL for the kernel's own events */
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    int64_t weight; /* 0 if it is there only to lead the others */
    double scale;   /* a further factor; 0 for none */
    const char *name;
    bool is_topdown; /* Intel derives these from one register, in a group that `slots` leads */
    bool is_absent;  /* its PMU shows that it would not count */
};

struct sum {
    int cpu; /* the one that the name asked for, or -1 */
    size_t count;
    const struct part *parts;
    /* Of an event that some kinds of core cannot count: why. The task must then keep off those. */
    const char *lack;
    bool is_generic; /* the counter's own type and config name a generic event of the kernel's */
};

/* A sum in the making. Start from all zeros. */
struct draft_sum {
    size_t count;
    struct part *parts;
    const char *lack;
    bool is_generic;
};

bool sum_covers(const struct sum *sum, const struct device *kind);

/* The part that counts a generic or raw event on one kind of core. */
struct part sum_core_part(const struct cores *cores, const struct device *kind, uint32_t type,
                          uint64_t config);

/* Gives a counter the sum for its own type and config, on one kind of core or, if that is NULL, on
 * all. `is_trusted` overrules a PMU that seems to lack the event. `lack` is as in struct sum. */
int sum_on_cores(struct counter *counter, const struct device *kind, bool is_trusted,
                 const char *lack);

/* Whether a raw code on Intel's cores is one of the top-down metrics, which need `has_slots`. */
bool sum_is_metric(uint64_t config);

int sum_append(struct draft_sum *draft, struct part part);

/* Empties the draft. If `result` is PAPI_OK, first makes `counter` count it. */
int sum_finish(struct draft_sum *draft, int result, int cpu, struct counter *counter);

#endif
