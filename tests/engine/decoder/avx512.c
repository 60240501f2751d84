/* The decoder understands AVX-512, on any processor: nothing here is executed. The assembler makes
 * the bytes, and the expectations come from the instruction set's manual. */
#include "engine/x86_64/decode.h"

#include "engine/assembly.h"
#include "support/check.h"

#define DECODE(function) decode_whole((uintptr_t)(function), (uintptr_t)function##_end)

static struct instruction decode_whole(uintptr_t start, uintptr_t end)
{
    struct instruction instruction;
    assert_null(arch_decode(start, end, &instruction));
    assert_int_equal(instruction.length, end - start);
    assert_int_equal(instruction.flow, FLOW_NEXT);
    assert_int_equal(weight_of(instruction.weight, ENGINE_INSTRUCTIONS), 1);
    return instruction;
}

static struct memory_operand assert_access(struct instruction instruction, int access, int size,
                                           int base, long displacement)
{
    assert_int_equal(instruction.memory_count, 1);
    assert_int_equal(weight_of(instruction.weight, ENGINE_LOADS), access == ACCESS_READ);
    assert_int_equal(weight_of(instruction.weight, ENGINE_STORES), access == ACCESS_WRITE);
    struct memory_operand operand = instruction.memory[0];
    assert_int_equal(operand.access, access);
    assert_int_equal(operand.size, size);
    assert_int_equal(operand.address.base, base);
    assert_int_equal(operand.address.displacement, displacement);
    return operand;
}

ASSEMBLY(whole_load, "vmovdqu64 zmm31, [r10 + 8 * r11 - 128]");
ASSEMBLY(broadcast_load, "vaddps zmm1{k2}{z}, zmm17, dword ptr [rbx + 12]{1to16}");
ASSEMBLY(widening_load, "vpmovzxbq zmm1, [r13 + 24]");
ASSEMBLY(narrowing_store, "vpmovqw [rsp + 32]{k1}, zmm20");
ASSEMBLY(masked_store, "vmovdqu8 [rdi + 64]{k7}, ymm16");
ASSEMBLY(mask_store, "kmovq [rsi + 8], k3");

TEST(a_short_displacement_is_scaled_by_the_size_of_its_access)
{
    struct memory_operand operand = assert_access(DECODE(whole_load), ACCESS_READ, 64, R10, -128);
    assert_int_equal(operand.address.index, R11);
    assert_int_equal(operand.address.scale, 8);
    assert_access(DECODE(broadcast_load), ACCESS_READ, 4, RBX, 12);
    assert_access(DECODE(widening_load), ACCESS_READ, 8, R13, 24);
}

TEST(a_masked_store_is_a_store_of_its_whole_width)
{
    assert_access(DECODE(narrowing_store), ACCESS_WRITE, 16, RSP, 32);
    assert_access(DECODE(masked_store), ACCESS_WRITE, 32, RDI, 64);
    assert_access(DECODE(mask_store), ACCESS_WRITE, 8, RSI, 8);
}

ASSEMBLY(relative_load, "vpternlogd zmm25, zmm9, [rip + 1000], 0x96");

TEST(a_relative_operand_counts_from_past_the_immediate)
{
    assert_int_equal(DECODE(relative_load).relative_address, (uintptr_t)relative_load_end + 1000);
}

ASSEMBLY(gather_words, "vpgatherdd zmm0{k1}, [r11 + 4 * zmm29 + 8]");
ASSEMBLY(gather_by_narrow_indexes, "vgatherdpd zmm0{k2}, [rax + 8 * ymm4]");
ASSEMBLY(gather_by_wide_indexes, "vgatherqps ymm0{k3}, [rax + zmm20]");
ASSEMBLY(scatter_two, "vpscatterqq [r10 + 2 * xmm16 - 16]{k7}, xmm1");

static void assert_lanes(struct memory_operand operand, int count, int index_size, int index,
                         int mask)
{
    assert_int_equal(operand.lanes.count, count);
    assert_int_equal(operand.lanes.index_size, index_size);
    assert_int_equal(operand.lanes.index_register, index);
    assert_int_equal(operand.lanes.mask_register, mask);
    assert_false(operand.lanes.mask_is_vector);
}

TEST(a_gather_or_scatter_has_its_lanes_indexes_and_mask)
{
    assert_lanes(assert_access(DECODE(gather_words), ACCESS_READ, 4, R11, 8), 16, 4,
                 vector_register(64, 29), mask_register(1));
    assert_lanes(assert_access(DECODE(gather_by_narrow_indexes), ACCESS_READ, 8, RAX, 0), 8, 4,
                 vector_register(32, 4), mask_register(2));
    assert_lanes(assert_access(DECODE(gather_by_wide_indexes), ACCESS_READ, 4, RAX, 0), 8, 8,
                 vector_register(64, 20), mask_register(3));
    assert_lanes(assert_access(DECODE(scatter_two), ACCESS_WRITE, 8, R10, -16), 2, 8,
                 vector_register(16, 16), mask_register(7));
}

ASSEMBLY(from_mask, "kmovd r11d, k1");
ASSEMBLY(from_general, "vpbroadcastq zmm18, r10");
ASSEMBLY(to_general, "vcvtsd2usi r10, xmm30, {rz-sae}");

TEST(general_registers_are_seen_among_vector_operands)
{
    assert_int_equal(DECODE(from_mask).written, REGISTER_BIT(R11));
    assert_int_equal(DECODE(from_general).registers, REGISTER_BIT(R10));
    assert_int_equal(DECODE(from_general).written, 0);
    assert_int_equal(DECODE(to_general).written, REGISTER_BIT(R10));
    assert_int_equal(DECODE(gather_words).registers, REGISTER_BIT(R11));
}

ASSEMBLY(fused_with_rounding, "vfmadd231pd zmm1, zmm2, zmm3, {ru-sae}");
ASSEMBLY(scalar_division, "vdivss xmm16{k1}, xmm17, xmm18");
ASSEMBLY(reciprocal, "vrcp14pd ymm20, ymm21");

TEST(arithmetic_counts_the_lanes_of_its_width)
{
    assert_int_equal(weight_of(DECODE(broadcast_load).weight, ENGINE_SINGLE_OPERATIONS), 16);
    assert_int_equal(weight_of(DECODE(fused_with_rounding).weight, ENGINE_DOUBLE_OPERATIONS), 16);
    assert_int_equal(weight_of(DECODE(fused_with_rounding).weight, ENGINE_FUSED), 1);
    assert_int_equal(weight_of(DECODE(scalar_division).weight, ENGINE_SINGLE_OPERATIONS), 1);
    assert_int_equal(weight_of(DECODE(scalar_division).weight, ENGINE_SINGLE_VECTORS), 0);
    assert_int_equal(weight_of(DECODE(reciprocal).weight, ENGINE_DOUBLE_OPERATIONS), 4);
}

ASSEMBLY(fused_halves, "vfmadd231ph zmm1, zmm2, zmm3");
ASSEMBLY(one_half, "vaddsh xmm1, xmm2, xmm3");
ASSEMBLY(widened_halves, "vcvtph2ps ymm1, xmm2");

TEST(half_precision_has_counters_of_its_own)
{
    assert_int_equal(weight_of(DECODE(fused_halves).weight, ENGINE_HALF_OPERATIONS), 64);
    assert_int_equal(weight_of(DECODE(fused_halves).weight, ENGINE_HALF_VECTORS), 1);
    assert_int_equal(weight_of(DECODE(fused_halves).weight, ENGINE_SINGLE_OPERATIONS), 0);
    assert_int_equal(weight_of(DECODE(one_half).weight, ENGINE_HALF_OPERATIONS), 1);
    assert_int_equal(weight_of(DECODE(one_half).weight, ENGINE_HALF_VECTORS), 0);
    assert_int_equal(weight_of(DECODE(widened_halves).weight, ENGINE_HALF_OPERATIONS), 0);
}

TEST(an_instruction_that_is_cut_short_is_not_decoded)
{
    struct instruction instruction;
    for (uintptr_t end = (uintptr_t)relative_load + 1; end < (uintptr_t)relative_load_end; end++)
        assert_non_null(arch_decode((uintptr_t)relative_load, end, &instruction));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_displacement_is_scaled_by_the_size_of_its_access),
        cmocka_unit_test(a_masked_store_is_a_store_of_its_whole_width),
        cmocka_unit_test(a_relative_operand_counts_from_past_the_immediate),
        cmocka_unit_test(a_gather_or_scatter_has_its_lanes_indexes_and_mask),
        cmocka_unit_test(general_registers_are_seen_among_vector_operands),
        cmocka_unit_test(arithmetic_counts_the_lanes_of_its_width),
        cmocka_unit_test(half_precision_has_counters_of_its_own),
        cmocka_unit_test(an_instruction_that_is_cut_short_is_not_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
