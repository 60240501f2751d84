/* A program's own GS base, however it was set. test_differential.c tries each kind of instruction.
 */
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "support/measure.h"
#include "support/process.h"

enum { LINES = 8, WORDS_IN_A_LINE = 8 };

static _Alignas(64) long memory[LINES * WORDS_IN_A_LINE] = {3};
SHARED_WITH_ASSEMBLY long sum;
SHARED_WITH_ASSEMBLY int offsets[LINES] = {0, 64, 128, 192, 256, 320, 384, 448};
SHARED_WITH_ASSEMBLY long *start = memory;

ASSEMBLY(add_through_gs, "xor eax, eax; mov ecx, 1000; 1: add rax, gs:[0]; dec ecx; jnz 1b;"
                         "mov [rip + sum], rax; ret");

static void set_gs_base(const void *base)
{
    assert_int_equal(syscall(SYS_arch_prctl, ARCH_SET_GS, base), 0);
}

static void *gs_base(void)
{
    void *base = NULL;
    assert_int_equal(syscall(SYS_arch_prctl, ARCH_GET_GS, &base), 0);
    return base;
}

static void count_with_an_earlier_base(void)
{
    set_gs_base(memory);
    assert_int_equal(net_count(COUNTING, add_through_gs), 3004);
    assert_int_equal(sum, 3000);
    assert_ptr_equal(gs_base(), memory);
}

TEST(a_base_from_before_the_start_is_used_and_kept)
{
    in_child(count_with_an_earlier_base);
}

static void add_at_two_bases(void)
{
    static const long other = 5;
    set_gs_base(memory);
    add_through_gs();
    assert_int_equal(sum, 3000);
    set_gs_base(&other);
    assert_ptr_equal(gs_base(), &other);
    add_through_gs();
}

static void count_while_the_base_changes(void)
{
    long long values[2];
    measure(set_of(MODELLING), add_at_two_bases, values);
    assert_in_range(values[0], 6008, 8000); /* with the C around the two loops */
    assert_int_equal(sum, 5000);
    assert_int_equal(*(long *)gs_base(), 5);
}

TEST(translated_code_follows_a_base_that_the_kernel_changes)
{
    in_child(count_while_the_base_changes);
}

#define GATHER(address)                                                                            \
    "vmovdqu ymm1, [rip + offsets]; vpcmpeqd ymm2, ymm2, ymm2;"                                    \
    "vpgatherdd ymm0, " address ", ymm2; vzeroupper;"

ASSEMBLY(gather_twice, "mov rax, [rip + start];" GATHER("[rax + ymm1]") GATHER("gs:[ymm1]") "ret");

static void count_gathers(void)
{
    long long values[2];
    set_gs_base(memory);
    measure_net("PAPI_L1_DCA PAPI_L1_DCM", gather_twice, values);
    assert_int_equal(values[0], 3 + 2 * LINES);
    assert_in_range(values[1], LINES, LINES + 3);
}

TEST(a_gather_through_gs_hits_the_lines_that_a_plain_one_loaded)
{
    if (!__builtin_cpu_supports("avx2"))
        skip_because("this processor has no AVX2");
    need_event("PAPI_L1_DCM");
    in_child(count_gathers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_base_from_before_the_start_is_used_and_kept),
        cmocka_unit_test(translated_code_follows_a_base_that_the_kernel_changes),
        cmocka_unit_test(a_gather_through_gs_hits_the_lines_that_a_plain_one_loaded),
    };
    return cmocka_run_group_tests(tests, start_library, stop_library);
}
