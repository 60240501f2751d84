#include "sources/perf/proof/processor.h"

#include <string.h>
#include <sys/auxv.h>

/* Sums, products, quotients and roots of 1 are exact, so they raise no flag. */
#define EACH_KIND(r)                                                                               \
    "fmov " r ", #1.0\n fmul " r ", " r ", " r "\n fdiv " r ", " r ", " r "\n"                     \
    "fsqrt " r ", " r "\n fadd " r ", " r ", " r "\n frecpe " r ", " r "\n"
#define SCALAR(r)                                                                                  \
    __asm__ volatile(EACH_KIND(r) "fmov " r ", #1.0\n fmadd " r ", " r ", " r ", " r : : : "v0")
#define VECTOR(r)                                                                                  \
    __asm__ volatile(EACH_KIND(r) "fmov " r ", #1.0\n fmla " r ", " r ", " r : : : "v0")
#define SVE(r)                                                                                     \
    __asm__ volatile(".arch_extension sve\n fmov " r ", #1.0\n fadd " r ", " r ", " r : : : "v0")

/* fadd h0, h0, h0: Clang 14's assembler cannot turn on half precision for one instruction. */
#define ADD_HALVES ".inst 0x1ee02800"

static bool has(unsigned long capability)
{
    return getauxval(AT_HWCAP) & capability;
}

void processor_do_arithmetic(void)
{
    SCALAR("d0");
    SCALAR("s0");
    VECTOR("v0.2d");
    VECTOR("v0.4s");
    __asm__ volatile("dmb ish\n dsb ish\n isb" : : : "memory");
}

void processor_do_extended_arithmetic(void)
{
    if (has(HWCAP_FPHP))
        __asm__ volatile("movi v0.2d, #0\n" ADD_HALVES : : : "v0");
    if (has(HWCAP_SVE)) {
        SVE("z0.d");
        SVE("z0.s");
    }
}

bool processor_lacks_instructions_of(const char *event)
{
    if (strstr(event, "_SCALE_OPS_") || strstr(event, "SVE_"))
        return !has(HWCAP_SVE);
    return strstr(event, "FP_HP_") && !has(HWCAP_FPHP);
}

void processor_evict(const volatile void *address)
{
    __asm__ volatile("dc civac, %0\n dsb ish\n ic ivau, %0\n dsb ish\n isb"
                     :
                     : "r"(address)
                     : "memory");
}
