/* Floating-point and vector instructions, against counts worked out from the processor manuals. */
#include "engine/assembly.h"
#include "support/measure.h"

#define EVENTS                                                                                     \
    "PAPI_FP_INS PAPI_FAD_INS PAPI_FML_INS PAPI_FMA_INS PAPI_FDV_INS PAPI_FSQ_INS PAPI_FNV_INS "   \
    "PAPI_FP_OPS PAPI_SP_OPS PAPI_DP_OPS PAPI_VEC_INS PAPI_VEC_SP PAPI_VEC_DP "                    \
    "PAPI_HP_OPS PAPI_VEC_HP"
enum {
    FP,
    ADD,
    MUL,
    FMA,
    DIV,
    SQRT,
    INV,
    OPS,
    SP,
    DP,
    VEC,
    VEC_SP,
    VEC_DP,
    HP,
    VEC_HP,
    EVENT_COUNT
};

static void assert_arithmetic(void (*work)(void), const long long expected[EVENT_COUNT])
{
    static const char *const modes[] = {EVENTS, EVENTS " PAPI_BR_MSP", EVENTS " PAPI_TLB_DM"};
    for (int mode = 0; mode < 3; mode++) {
        long long values[EVENT_COUNT + 1];
        measure_net(modes[mode], work, values);
        for (int i = 0; i < EVENT_COUNT; i++)
            if (values[i] != expected[i])
                fail_msg("mode %d, event %d: %lld, not %lld", mode, i, values[i], expected[i]);
    }
}
#define ASSERT_ARITHMETIC(work, ...) assert_arithmetic(work, (long long[EVENT_COUNT]){__VA_ARGS__})

ASSEMBLY(scalars, "addsd xmm0, xmm1; subss xmm0, [rsp]; mulsd xmm0, xmm1; divss xmm0, xmm1\n"
                  "sqrtsd xmm0, xmm1; rcpss xmm0, xmm1; rsqrtss xmm0, xmm1; maxsd xmm0, xmm1; ret");

TEST(a_scalar_instruction_is_one_operation_of_its_kind)
{
    ASSERT_ARITHMETIC(scalars, [FP] = 8, [ADD] = 2, [MUL] = 1, [DIV] = 1, [SQRT] = 1, [INV] = 2,
                      [OPS] = 8, [SP] = 4, [DP] = 4);
}

ASSEMBLY(no_arithmetic,
         "movaps xmm0, xmm1; xorpd xmm0, xmm0; ucomisd xmm0, xmm1; cmpltps xmm0, xmm1\n"
         "cvtsi2sd xmm0, rax; shufps xmm0, xmm1, 3; pxor xmm0, xmm1; add rax, rax\n"
         "imul rax, rax; fld1; fchs; fabs; fstp st(0); ret");

TEST(moves_logic_comparisons_and_conversions_are_not_arithmetic)
{
    ASSERT_ARITHMETIC(no_arithmetic, 0);
}

ASSEMBLY(
    packed_loop,
    "mov ecx, 1003; 1: addps xmm0, xmm1; mulpd xmm2, xmm3; paddd xmm4, xmm5; dec ecx; jnz 1b; ret");

TEST(a_packed_instruction_is_one_operation_for_each_lane)
{
    ASSERT_ARITHMETIC(packed_loop, [FP] = 2006, [ADD] = 1003, [MUL] = 1003, [OPS] = 6018,
                      [SP] = 4012, [DP] = 2006, [VEC] = 3009, [VEC_SP] = 1003, [VEC_DP] = 1003);
}

ASSEMBLY(extended, "fld1; fld1; fadd st(0), st(1); fimul dword ptr [rsp]; fdivrp; fabs; fsqrt; "
                   "fsin; fstp st(0); ret");

TEST(x87_operations_are_neither_single_nor_double)
{
    ASSERT_ARITHMETIC(extended, [FP] = 5, [ADD] = 1, [MUL] = 1, [DIV] = 1, [SQRT] = 1, [OPS] = 5);
}

ASSEMBLY(fused, "vfmadd231pd ymm0, ymm1, ymm2; vfnmsub132ss xmm0, xmm1, xmm2; vfmaddsub213ps xmm0, "
                "xmm1, xmm2; vzeroupper; ret");
ASSEMBLY(across_lanes,
         "vhaddpd ymm0, ymm1, ymm2; addsubps xmm0, xmm1; vdpps ymm0, ymm1, ymm2, 0x71\n"
         "dppd xmm0, xmm1, 0xf1; vzeroupper; ret");

TEST(fused_horizontal_and_dot_product_instructions_count_what_they_compute)
{
    if (!__builtin_cpu_supports("fma"))
        skip_because("this processor has no FMA");
    ASSERT_ARITHMETIC(fused, [FP] = 3, [FMA] = 3, [OPS] = 18, [SP] = 2 + 8, [DP] = 8, [VEC] = 2,
                      [VEC_SP] = 1, [VEC_DP] = 1);
    ASSERT_ARITHMETIC(across_lanes, [FP] = 4, [ADD] = 2, [OPS] = 21, [SP] = 4 + 2 * 5, [DP] = 4 + 3,
                      [VEC] = 4, [VEC_SP] = 2, [VEC_DP] = 2);
}

ASSEMBLY(
    widest,
    "mov eax, 1; kmovw k1, eax; vfmadd231ps zmm0, zmm1, zmm2; vaddpd zmm17{k1}, zmm1, zmm2\n"
    "vrcp14pd zmm0, zmm1; vmulps zmm0, zmm1, [rsp]{1to16}; vdivsd xmm20, xmm1, xmm2, {rn-sae}\n"
    "vexpandps zmm0, zmm1; vzeroupper; ret");

TEST(a_masked_instruction_counts_its_whole_width)
{
    if (!__builtin_cpu_supports("avx512f"))
        skip_because("this processor has no AVX-512");
    ASSERT_ARITHMETIC(
        widest, [FP] = 5, [ADD] = 1, [MUL] = 1, [FMA] = 1, [DIV] = 1, [INV] = 1, [OPS] = 65,
        [SP] = 32 + 16, [DP] = 8 + 8 + 1, [VEC] = 4, [VEC_SP] = 2, [VEC_DP] = 2);
}

ASSEMBLY(synchronise, "lock inc qword ptr [rsp - 8]; xchg [rsp - 8], rax; mfence; sfence\n"
                      "xchg rax, rcx; cmpxchg [rsp - 8], rcx; ret");

TEST(locked_instructions_and_fences_synchronise)
{
    assert_int_equal(net_count("PAPI_SYC_INS", synchronise), 4);
}

TEST(operations_are_sampled_at_their_instructions)
{
    unsigned buckets[32] = {0};
    long long value;
    int set = set_of("PAPI_FP_OPS");
    assert_ok(PAPI_profil(buckets, sizeof buckets, (char *)packed_loop, 0x20000, set, PAPI_FP_OPS,
                          1, PAPI_PROFIL_BUCKET_32));
    measure(set, packed_loop, &value);
    for (int i = 0; i < 32; i++)
        assert_int_equal(buckets[i], i == 5 ? 4012 : i == 8 ? 2006 : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_scalar_instruction_is_one_operation_of_its_kind),
        LIBRARY_TEST(moves_logic_comparisons_and_conversions_are_not_arithmetic),
        LIBRARY_TEST(a_packed_instruction_is_one_operation_for_each_lane),
        LIBRARY_TEST(x87_operations_are_neither_single_nor_double),
        LIBRARY_TEST(fused_horizontal_and_dot_product_instructions_count_what_they_compute),
        LIBRARY_TEST(a_masked_instruction_counts_its_whole_width),
        LIBRARY_TEST(locked_instructions_and_fences_synchronise),
        LIBRARY_TEST(operations_are_sampled_at_their_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
