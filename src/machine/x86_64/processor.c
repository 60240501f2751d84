#include "machine/processor.h"

#include "machine/x86_64/cpuid.h"
#include "machine/x86_64/tlb.h"

void processor_identify(struct processor_model *model)
{
    cpuid_function *cpuid = cpuid_of_machine();
    if (cpuid)
        cpuid_identify(cpuid, model);
}

void processor_describe(int cpu, PAPI_hw_info_t *info)
{
    cpuid_function *cpuid = cpuid_of_machine();
    if (!cpuid)
        return;
    tlb_read(cpuid, cpu, &info->mem_hierarchy);
    cpuid_find_hypervisor(cpuid, info);
}

/* There is no need, since /proc/cpuinfo states a rate on x86. */
int64_t processor_measure_khz(void)
{
    return 0;
}

uintptr_t processor_context_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}
