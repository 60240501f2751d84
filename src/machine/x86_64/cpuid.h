/* The CPUID instruction, behind a pointer so that another processor's answers can be replayed. */
#ifndef MACHINE_X86_64_CPUID_H
#define MACHINE_X86_64_CPUID_H

#include "machine/processor.h"

#define CPUID_HYPERVISOR 0x40000000u
#define CPUID_EXTENDED   0x80000000u

enum { CPUID_NAME_SIZE = 13 };

struct cpuid_registers {
    uint32_t eax, ebx, ecx, edx;
};

typedef struct cpuid_registers cpuid_function(uint32_t leaf, uint32_t subleaf);

/* NULL if PAPILLON_SYSROOT stands for another machine. */
cpuid_function *cpuid_of_machine(void);

/* Subleaf 0; all zeros for a leaf past the last, where a processor would answer with another. */
struct cpuid_registers cpuid_leaf(cpuid_function *cpuid, uint32_t leaf);

void cpuid_vendor(cpuid_function *cpuid, char name[CPUID_NAME_SIZE]);

void cpuid_identify(cpuid_function *cpuid, struct processor_model *model);

/* Fills virtualized and the virtual_vendor fields if there is one, and otherwise changes nothing.
 */
void cpuid_find_hypervisor(cpuid_function *cpuid, PAPI_hw_info_t *info);

static inline uint32_t cpuid_bits(uint32_t value, int lowest, int count)
{
    return value >> lowest & ((1U << count) - 1);
}

#endif
