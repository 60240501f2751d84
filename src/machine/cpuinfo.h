/* The first processor's entry in /proc/cpuinfo, and the vendor and model that it stands for. */
#ifndef MACHINE_CPUINFO_H
#define MACHINE_CPUINFO_H

#include <papi.h>
#include <stdint.h>

#include "machine/processor.h"
#include "machine/survey.h"

/* What is not given is 0 or empty. */
struct cpuinfo {
    struct processor_model id;
    int implementer, revision; /* AArch64 only */
    int64_t current_khz;
    int64_t name_khz; /* the "@ 2.60GHz" of the name */
    int64_t bogomips_thousandths;
    bool constant_tsc;
    bool hypervisor;
};

/* Stops at the end of the first entry: the kernel does work for each one that is read. Asks
 * the processor itself where there is no /proc. */
void cpuinfo_read(struct survey *survey, struct cpuinfo *cpuinfo);

/* Fills the vendor, model, revision and cpuid fields, which must be 0 on entry. */
void cpuinfo_identify(const struct cpuinfo *cpuinfo, PAPI_hw_info_t *info);

#endif
