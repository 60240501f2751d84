#include "engine/differential/seeds.h"

#include <asm/hwcap2.h>
#include <cpuid.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/statvfs.h>

#include "engine/differential/forms.h"
#include "support/scratch.h"

static const struct placement low = {"near its data, under 2 GB", 0x20000000, 0x20100000};
static const struct placement high = {"near its data", 0x200000000000, 0x200000100000};
static const struct placement apart = {"far from its data", 0x200000000000, 0x20007ff00000};

static bool has_adx(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_ADX);
}

static unsigned vector_features(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_adx())
        return 0;
    bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return WITH_AVX2 | (has_avx512 ? WITH_AVX512 : 0);
}

static unsigned processor_features(void)
{
    return vector_features() | (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE ? WITH_GS : 0);
}

static void compare_at(const struct placement *placement, comparison *agrees, uint64_t seed,
                       unsigned features)
{
    struct program program;
    if (!sandbox_map(placement))
        skip_because("the addresses that generated programs use are taken");
    program_build(&program, seed, features, placement);
    bool has_passed = agrees(&program, seed);
    if (!has_passed)
        program_disassemble(&program);
    program_free(&program);
    sandbox_unmap(placement);
    if (!has_passed)
        fail_msg("DIFFERENTIAL_SEEDS=%lu fails with the code %s", seed, placement->name);
}

/* Flags that the manual leaves undefined are compared too, since a program can see them. They may
 * differ between the cores of a hybrid processor. */
static void stay_on_this_core(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

void seeds_compare(comparison *agrees, unsigned features, uint64_t last)
{
    struct statvfs scratch;
    if (statvfs(".", &scratch) == 0 && (scratch.f_flag & ST_NOEXEC))
        skip_because("the temporary directory cannot hold code");
    stay_on_this_core();
    unsigned lacking = features & ~processor_features();
    if (lacking & WITH_AVX2)
        skip_part_because("this processor has no AVX2, FMA or ADX");
    if (lacking & WITH_GS)
        skip_part_because("programs cannot use wrgsbase here");
    if (lacking & WITH_AVX512)
        skip_part_because("this processor has no AVX-512");

    uint64_t first = 1;
    char *chosen = getenv("DIFFERENTIAL_SEEDS");
    if (chosen) {
        first = strtoul(chosen, &chosen, 10);
        last = *chosen == '-' ? strtoul(chosen + 1, NULL, 10) : first;
    }
    for (uint64_t seed = first; seed <= last; seed++) {
        unsigned all = features & (processor_features() | WITH_FAULTS);
        if ((features & WITH_FAULTS) && seed % 3 == 0)
            all |= WITH_BAD_STACKS;
        if (seed % 4 == 0)
            all &= ~WITH_GS;
        compare_at(seed % 2 ? &high : &low, agrees, seed, all);
        compare_at(&apart, agrees, seed, all);
    }
}
