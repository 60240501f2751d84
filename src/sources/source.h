/* What every source of counts provides.
 *
 * An event set holds one group for each source that it uses. A group's `read` gives totals since
 * its start; the set subtracts baselines, so that reset and accum lose no count. Operations from
 * `start` on do not allocate, and may run in a signal handler, unless the source's traits say not.
 */
#ifndef SOURCES_SOURCE_H
#define SOURCES_SOURCE_H

#include <papillon.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include "util/formula.h"
#include "util/text.h"

/* The most counters that one event set, and so one group, can hold. */
enum { MAX_COUNTERS = 384 };

enum source_id {
    /* Groups start in this order and are read in the reverse, so that the later see less of the
       earlier. */
    SOURCE_NVML,
    SOURCE_NODE,
    SOURCE_THREAD_IO,
    SOURCE_SDE,
    SOURCE_ENGINE,
    SOURCE_USAGE,
    SOURCE_UNCORE,
    SOURCE_KERNEL,
    SOURCE_CLOCKS,
    SOURCE_PMU,
    SOURCE_COUNT
};

/* How the thread learns that a counter has passed a sampling threshold. */
enum wake {
    WAKE_BY_TIMER,     /* it does not: a timer makes it look */
    WAKE_BY_SIGNAL,    /* the source signals it there and then */
    WAKE_WITH_SAMPLES, /* the source signals it later, and says where it was */
};

/* Whose doing a number is, whichever thread reads it. */
enum scope { SCOPE_TARGET, SCOPE_PROCESS, SCOPE_NODE };

/* One thing that a source can count. */
struct counter {
    enum source_id source;
    papillon_provenance_t provenance;
    enum wake wake;
    int64_t per_millisecond; /* how fast it runs, if it is a clock; else 0 */
    const char *name;
    const char *unit;
    /* The source gives the value itself, not a total: the set keeps no baseline, and calls `write`.
     */
    bool is_value;
    bool is_double;     /* the bits of such a value are a double's */
    bool is_level;      /* such a value is a state, which no sum of readings describes */
    bool is_pending;    /* it is not registered yet, so those three may change */
    bool is_address;    /* of a copy, which the reader frees */
    enum scope scope;   /* if it is wider than its source's */
    const char *device; /* what it measures, by a name that all processes share; or NULL */

    bool needs_native_code; /* it watches an instruction, which the engine would run elsewhere */
    bool is_filtered; /* it stands in, in software, for an event that the host keeps from the PMU */

    /* These mean what the source says. */
    uint32_t type;
    uint64_t config;
    uint64_t config1, config2;
    const struct sum *sum;
    int domain; /* PAPI_DOM_ bits; 0 for the target's */
};

/* Whose work a group counts. */
struct target {
    int domain;
    pid_t task;    /* 0 for the thread that starts the group */
    int cpu;       /* every task on this processor, if it is not -1 */
    bool inherits; /* the threads and processes that it starts count too */
    bool is_multiplexed;
    bool allows_gaps; /* the reader knows NO_VALUE, and takes no copies */
};

/* The total of a counter that has no number to give. As a double, it is a NaN that no operation
 * gives. */
#define NO_VALUE (-0x000dead00000beefLL)

#define OWN_THREAD ((struct target){.domain = PAPI_DOM_USER, .cpu = -1})

#define NOT_LISTED (SIZE_MAX / 2)

enum { MOST_RATIO_TERMS = 5 };

/* A value that is worked out from several totals, as a double. Its first counter `is_double`. */
struct ratio {
    size_t count;
    struct counter counters[MOST_RATIO_TERMS];
    struct formula formula;
};

/* A native event, as its source knows it. */
struct native {
    struct counter counter;
    const struct ratio *ratio; /* if it is one; else NULL */
    const char *description;
    size_t listed_at; /* its place among the names that its family lists, or NOT_LISTED */
    size_t next_mask; /* the unit mask that is listed after its own */
    const char *mask_description; /* NULL if it has no unit mask */
    const char *usual_name;       /* if all its names are to have one code, that without a prefix */
    const char *flaw;             /* why it cannot be counted as it is named; else NULL */
};

/* A family of native events. Names have no "component:::" in front. */
struct family {
    bool is_case_sensitive;
    bool has_fixed_list;      /* `list` gives the same names until `forget` */
    bool has_changing_events; /* a later `find` of the same name may know more */

    /* What `native` points at must last until `forget`. */
    int (*find)(const struct family *self, struct text name, struct native *native);
    /* Writes the name of event `index`, or an empty one for a gap. False past the last. */
    bool (*list)(const struct family *self, size_t index, char name[PAPI_HUGE_STR_LEN]);
    /* Optional. The same for the event's name with its unit mask number `mask`. */
    bool (*list_masks)(const struct family *self, size_t index, size_t mask,
                       char name[PAPI_HUGE_STR_LEN]);
    /* Optional. Fails, with the reason, if nothing here can be counted. */
    int (*check)(const struct family *self);
    /* Optional. How many events the hardware can count at once; -1 if no hardware limits that. */
    int (*count_counters)(const struct family *self);
    /* Optional. Adds what it can do beyond counting the calling thread. */
    void (*describe)(const struct family *self, PAPI_component_info_t *info);
    void (*forget)(const struct family *self); /* optional; called at shutdown */
};

static inline bool target_is_foreign(const struct target *target)
{
    return target->task || target->cpu >= 0;
}

static inline bool target_is_own_thread(const struct target *target)
{
    return !target_is_foreign(target) && !target->inherits;
}

static inline bool target_task_is_of_this_process(const struct target *target)
{
    return !target->task || syscall(SYS_tgkill, getpid(), target->task, 0) == 0;
}

/* What the layers above may know of a source. They never ask which one it is. */
struct source_traits {
    bool needs_engine; /* the thread runs from translated code while one of its groups counts */
    bool is_perturbed; /* its counts include the engine's own work, if that runs on the thread */
    bool is_safe_in_handler; /* else `read` allocates for the application, and there is a `peek` */
    bool is_copied_by_fork;  /* a running group goes on in the child, as it is */
    bool cannot_be_sampled;  /* its `peek` only repeats the latest reading */
    enum scope scope;
};

/* How a counter follows from its thread's clock, until the engine next runs. */
struct clock_scale {
    int64_t from_ns, until_ns;
    int64_t total; /* at the first */
    int64_t khz;   /* 0 for nanoseconds */
};

/* One sample, as a source hands it to a set. */
struct sample {
    uintptr_t pc;
    uint64_t thresholds; /* how many were passed there */
};

/* Each source's own. */
struct group;
struct pmu_register;

struct source {
    struct source_traits traits;

    /* Appends a counter, after making sure that it can count; `*group` is NULL for the first. A
     * positive `threshold` asks for the counter's `wake` at each multiple. Failure leaves the group
     * usable. */
    int (*add)(struct group **group, const struct counter *counter, const struct target *target,
               int64_t threshold);
    void (*close)(struct group *group);

    /* Counts the calling thread. */
    int (*start)(struct group *group);
    /* From any thread. Adds PAPILLON_ flags to `*flags`. */
    int (*read)(struct group *group, long long *totals, unsigned *flags);

    /* The rest are optional. */
    /* A reading that the application will not see, and that is safe in a handler. It gives whole
     * numbers, and 0 for what is not a number. */
    int (*peek)(struct group *group, long long *totals);
    /* A reading from which the set is about to count afresh. `peek` or `read` stands in. */
    int (*read_baseline)(struct group *group, long long *totals);
    void (*stop)(struct group *group);
    /* For a counter that `is_value`, while it runs: resets it, or sets it to `*value` if that is
     * given. */
    int (*write)(struct group *group, size_t position, const long long *value);
    /* For WAKE_WITH_SAMPLES. */
    size_t (*take_samples)(struct group *group, size_t position, struct sample *samples,
                           size_t room);
    /* For a source that `needs_engine`: how much of the target's processor time since the start is
     * the target's own. */
    int64_t (*own_ns)(struct group *group, int64_t ns);
    /* In a forked child, in place of `stop`: lets go of whatever is the parent's. */
    void (*forked)(struct group *group);
    /* After that, in place of `start`: counts the child without sampling it, or fails if that would
     * disturb the parent's counts. */
    int (*resume)(struct group *group);

    /* A source that can be read fast (sets/fast_read.h) has one of these, for use after `start`.
     * The first is true if the thread can take this counter's total from a register. */
    bool (*locate_register)(const struct group *group, size_t position, struct pmu_register *found);
    struct clock_scale (*clock_scale)(const struct group *group, size_t position);
};

#endif
