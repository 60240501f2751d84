/* The TLBs of an x86 processor. The kernel does not export them, so they come from CPUID. */
#ifndef MACHINE_X86_64_TLB_H
#define MACHINE_X86_64_TLB_H

#include <papi.h>

#include "machine/x86_64/cpuid.h"

/* Adds the TLBs of processor `cpu` to `hierarchy`, and raises its `levels` to cover them. */
void tlb_read(cpuid_function *cpuid, int cpu, PAPI_mh_info_t *hierarchy);

#endif
