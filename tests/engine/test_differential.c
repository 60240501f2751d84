/* Generated programs leave the same registers, memory and counts whether they run natively, are
 * stepped, or are translated.
 *
 * DIFFERENTIAL_SEEDS=1-5000 chooses the seeds, and DIFFERENTIAL_SEEDS=17 one. */
#include <cpuid.h>
#include <sched.h>
#include <sys/statvfs.h>

#include "engine/differential/forms.h"
#include "engine/differential/runner.h"
#include "engine/differential/stepper.h"
#include "support/measure.h"
#include "support/scratch.h"

static const struct placement low = {"near its data, under 2 GB", 0x20000000, 0x20100000};
static const struct placement high = {"near its data", 0x200000000000, 0x200000100000};
static const struct placement apart = {"far from its data", 0x200000000000, 0x20007ff00000};

typedef bool comparison(const struct program *program, uint64_t seed);

static bool has_adx(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_ADX);
}

static unsigned processor_features(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_adx())
        return 0;
    bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return WITH_AVX2 | (has_avx512 ? WITH_AVX512 : 0);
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

static void compare_seeds(comparison *agrees, unsigned features, uint64_t last)
{
    struct statvfs scratch;
    if (statvfs(".", &scratch) == 0 && (scratch.f_flag & ST_NOEXEC))
        skip_because("the temporary directory cannot hold code");
    if (agrees == runner_agrees_with_stepping && !stepper_is_allowed())
        skip_because("ptrace is refused here");
    stay_on_this_core();

    uint64_t first = 1;
    char *chosen = getenv("DIFFERENTIAL_SEEDS");
    if (chosen) {
        first = strtoul(chosen, &chosen, 10);
        last = *chosen == '-' ? strtoul(chosen + 1, NULL, 10) : first;
    }
    for (uint64_t seed = first; seed <= last; seed++) {
        unsigned all = features | processor_features();
        if ((features & WITH_FAULTS) && seed % 3 == 0)
            all |= WITH_BAD_STACKS;
        compare_at(seed % 2 ? &high : &low, agrees, seed, all);
        compare_at(&apart, agrees, seed, all);
    }
}

TEST(generated_code_runs_and_counts_as_when_stepped)
{
    compare_seeds(runner_agrees_with_stepping, 0, 8);
}

TEST(generated_code_faults_as_it_does_natively)
{
    compare_seeds(runner_agrees_with_stepping, WITH_FAULTS, 6);
}

TEST(a_fast_timer_changes_nothing_in_generated_code)
{
    compare_seeds(runner_agrees_under_a_timer, 0, 3);
}

TEST(a_fast_timer_changes_nothing_in_generated_code_that_faults)
{
    compare_seeds(runner_agrees_under_a_timer, WITH_FAULTS, 1);
}

#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(generated_code_runs_and_counts_as_when_stepped),
        SCRATCH_TEST(generated_code_faults_as_it_does_natively),
        SCRATCH_TEST(a_fast_timer_changes_nothing_in_generated_code),
        SCRATCH_TEST(a_fast_timer_changes_nothing_in_generated_code_that_faults),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, start_library, stop_library);
}
