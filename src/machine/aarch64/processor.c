#include "machine/processor.h"

#include "base/settings.h"
#include "util/clock.h"

enum { FEW_CHAINS = 4, MANY_CHAINS = FEW_CHAINS + 228, ROUNDS = 5 };

/* Each addition waits one cycle for the last, while the loop's own instructions run beside them.
 * The addend is a register because a core may fold constants away. */
void processor_run_chains(long chains)
{
    long sum = 0;
    __asm__ volatile("1:\n"
                     ".rept %c[length]\n"
                     "add %[sum], %[sum], %[addend]\n"
                     ".endr\n"
                     "subs %[chains], %[chains], 1\n"
                     "b.ne 1b"
                     : [sum] "+&r"(sum), [chains] "+&r"(chains)
                     : [addend] "r"(1L), [length] "n"(PROCESSOR_CHAIN_CYCLES)
                     : "cc", "memory");
}

static int64_t time_chains(long chains)
{
    int64_t start = clock_thread_ns();
    processor_run_chains(chains);
    return clock_thread_ns() - start;
}

/* An interrupt or a cold cache can only make a round slower. */
static int64_t best_ns(long chains)
{
    int64_t best = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t ns = time_chains(chains);
        best = ns < best ? ns : best;
    }
    return best;
}

/* The difference of two lengths leaves out the cost of reading the clock. */
static int64_t measure_khz(void)
{
    int64_t cycles = (int64_t)(MANY_CHAINS - FEW_CHAINS) * PROCESSOR_CHAIN_CYCLES;
    int64_t ns = best_ns(MANY_CHAINS) - best_ns(FEW_CHAINS);
    int64_t mhz = ns > 0 ? (cycles * 1000 + ns / 2) / ns : 0;
    return mhz * 1000;
}

int64_t processor_measure_khz(void)
{
    static int64_t khz;
    if (settings_text(SETTING_SYSROOT))
        return 0;
    if (khz == 0)
        khz = measure_khz();
    return khz;
}

/* The registers that tell these are the kernel's to read. */
void processor_identify(struct processor_model *model)
{
    (void)model;
}

void processor_describe(int cpu, PAPI_hw_info_t *info)
{
    (void)cpu, (void)info;
}

uintptr_t processor_context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}
