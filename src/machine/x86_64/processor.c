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

/* Recent processors fold a chain of additions. A multiplication of 32 bits takes three cycles. */
void processor_run_chains(long chains)
{
    int product = 3;
    __asm__ volatile(
        "1: .rept %c[length]; imul %[product], %[product]; .endr; dec %[chains]; jnz 1b"
        : [product] "+&r"(product), [chains] "+&r"(chains)
        : [length] "n"(PROCESSOR_CHAIN_CYCLES / 3)
        : "cc", "memory");
}

uintptr_t processor_context_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}
