/* The PMUs that the kernel drives, as sysfs describes them. They are read on first need, and last
 * until devices_forget. */
#ifndef SOURCES_PERF_DEVICES_H
#define SOURCES_PERF_DEVICES_H

#include <stdint.h>

#include "base/file.h"
#include "util/text.h"

enum { MOST_CORE_KINDS = 4, ARM_INST_RETIRED = 0x08, ARM_CPU_CYCLES = 0x11 };

/* Where Intel's newer cores have a second unit mask. */
enum { X86_SECOND_MASK_SHIFT = 40 };

enum device_scope {
    DEVICE_CORE,   /* the counters of one kind of core */
    DEVICE_UNCORE, /* counts for a whole socket or device, whoever causes the events */
    DEVICE_OTHER,  /* follows a task and needs no counter, as msr does */
};

struct device {
    const char *name;
    uint32_t type;
    enum device_scope scope;
    /* Such as "0-3,8": a core PMU's processors, empty if it has all; for an uncore PMU, one for
     * each socket. */
    const char *cpus;
    bool is_described; /* false for the core PMU that is assumed where sysfs shows none */
    bool is_arm, has_slots;
    bool drops_second_mask; /* the kernel would clear those bits, and count another event */
    int slots_per_cycle;    /* on Arm; 0 if it does not say */
    uint64_t common_events; /* on Arm, a bit for each event below 64 that it advertises */
    uint64_t user_read_bit; /* what config1 needs for reads in user space */
};

struct cores {
    size_t count;   /* at least one */
    bool is_hybrid; /* even if all the cores of the other kinds are offline */
    const struct device *kinds[MOST_CORE_KINDS];
};

/* NULL, with the error recorded, if descriptors or memory have run out. */
const struct cores *devices_cores(void);

/* Every PMU that can count, the cores' first, and then NULL. Fails likewise. */
const struct device *const *devices_all(void);

/* One of the device's files, or the listing of one of its folders. */
bool device_read(const struct device *device, const char *folder, const char *file, char *text,
                 size_t size);
bool device_list(const struct device *device, const char *folder, struct listing *listing);

/* How much of the name is the same for each of several like units: "uncore_imc" of "uncore_imc_3".
 */
size_t device_stem_length(const struct device *device);

/* Whether an uncore PMU is in this processor's socket. Some drivers would take any processor, and
 * count their own socket all the same. */
bool device_serves(const struct device *device, int cpu);

/* False if the PMU shows that it lacks this event, which the kernel would open and leave at zero.
 */
bool device_implements(const struct device *device, uint64_t config);

/* Of an Arm PMU that lacks events which every real core has. */
bool device_is_imitation(const struct device *device);

void devices_forget(void);

#endif
