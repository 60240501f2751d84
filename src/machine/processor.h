/* What only the processor's own instructions can tell. Each folder that is named after a processor
 * supplies this. If PAPILLON_SYSROOT stands for another machine, they tell nothing about this one.
 */
#ifndef MACHINE_PROCESSOR_H
#define MACHINE_PROCESSOR_H

#include <papi.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* As /proc/cpuinfo would give it. What is not known is 0 or empty. */
struct processor_model {
    char vendor[PAPI_MAX_STR_LEN];
    char name[PAPI_MAX_STR_LEN];
    int family, model, stepping;
};

/* Leaves `model` alone if the processor cannot be asked. */
void processor_identify(struct processor_model *model);

/* Adds the TLBs of processor `cpu`, and the hypervisor, as far as they can be found. */
void processor_describe(int cpu, PAPI_hw_info_t *info);

/* The clock rate by measurement, for a machine that states none; the same at every call. 0 if it
 * cannot be measured. The caller holds LOCK_HARDWARE. */
int64_t processor_measure_khz(void);

/* Runs so many chains of instructions, each of which must wait for the one before. */
enum { PROCESSOR_CHAIN_CYCLES = 288 };
void processor_run_chains(long chains);

/* Where a signal interrupted the thread. Usable in its handler. */
uintptr_t processor_context_pc(const ucontext_t *context);

#endif
