#include "sources/perf/proof/processor.h"

#include <cpuid.h>
#include <stdint.h>
#include <string.h>

/* Sums, products, quotients and roots of these are exact, so they raise no flag. */
static const double doubles[8] = {1, 1, 1, 1, 1, 1, 1, 1};
static const float singles[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

/* The state that the kernel must save for each, as bits of XCR0. */
enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xe6 };

struct features {
    bool avx, fma, avx512;
};

/* A guest traps on CPUID, so it is asked only here, and not as the library is loaded. */
static struct features find_features(void)
{
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return (struct features){0};
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    struct features has = {.avx = (c & bit_AVX) && (saved & SAVES_AVX) == SAVES_AVX};
    has.fma = has.avx && (c & bit_FMA);
    has.avx512 = (saved & SAVES_AVX512) == SAVES_AVX512 &&
                 __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX512F);
    return has;
}

#define SSE(type, ones)                                                                            \
    __asm__ volatile("movups %0, %%xmm0\n movaps %%xmm0, %%xmm1\n"                                 \
                     "mul" type " %%xmm1, %%xmm0\n div" type " %%xmm1, %%xmm0\n"                   \
                     "sqrt" type " %%xmm1, %%xmm0\n add" type " %%xmm1, %%xmm0\n"                  \
                     "sub" type " %%xmm1, %%xmm0"                                                  \
                     :                                                                             \
                     : "m"(ones)                                                                   \
                     : "xmm0", "xmm1")

#define AVX(operation, vector, ones)                                                               \
    __asm__ volatile("vmovups %0, %%" vector "\n" operation " %%" vector ", %%" vector             \
                     ", %%" vector "\n vzeroupper"                                                 \
                     :                                                                             \
                     : "m"(ones)                                                                   \
                     : "xmm0")

void processor_do_arithmetic(void)
{
    SSE("sd", doubles);
    SSE("ss", singles);
    SSE("pd", doubles);
    SSE("ps", singles);
    __asm__ volatile("mfence" : : : "memory");
}

void processor_do_extended_arithmetic(void)
{
    const struct features has = find_features();
    if (has.avx) {
        AVX("vaddpd", "ymm0", doubles);
        AVX("vaddps", "ymm0", singles);
    }
    if (has.fma) {
        AVX("vfmadd231sd", "xmm0", doubles);
        AVX("vfmadd231ps", "ymm0", singles);
    }
    if (has.avx512) {
        AVX("vaddpd", "zmm0", doubles);
        AVX("vaddps", "zmm0", singles);
    }
}

bool processor_lacks_instructions_of(const char *event)
{
    if (strstr(event, ".512B_"))
        return !find_features().avx512;
    return (strstr(event, ".256B_") || strstr(event, ".8_FLOPS")) && !find_features().avx;
}

void processor_evict(const volatile void *address)
{
    __asm__ volatile("mfence\n clflush (%0)\n mfence\n lfence" : : "r"(address) : "memory");
}
