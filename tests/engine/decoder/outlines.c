/* An outline says what decoding says, or is more cautious. */
#include <string.h>

#include "engine/decoder/samples.h"
#include "engine/x86_64/cpu.h"
#include "support/check.h"

static long outlined;

static bool stores_word(const struct instruction *instruction)
{
    const struct memory_operand *operand = instruction->memory;
    return instruction->memory_count == 1 && operand->access == ACCESS_WRITE &&
           operand->size == sizeof(uint64_t) && operand->address.base != RSP;
}

static void compare_traits(const struct outline *quick, const struct outline *full,
                           const struct instruction *instruction)
{
    if (quick->kind != OUTLINE_NOTHING)
        assert_int_equal((quick->traits ^ full->traits) & OUTLINE_TAKES_ADDRESS, 0);
    if (!outline_is_transfer(quick))
        assert_int_equal(full->traits & ~quick->traits & OUTLINE_STORES, 0);
    if (stores_word(instruction)) {
        assert_true(quick->traits & OUTLINE_STORES_WORD);
        assert_int_not_equal(instruction->memory->address.base, NO_REGISTER);
        assert_int_equal(instruction->memory->address.origin, FROM_ZERO);
    }
}

static void compare(uint8_t bytes[SAMPLE_ROOM])
{
    const uintptr_t pc = (uintptr_t)bytes;
    const struct arena arena = {.start = bytes, .end = bytes};
    uint8_t copy[OUTLINE_BYTES];
    struct outline quick, full;
    struct outline_run run = {&arena, pc, pc + 1, copy, &quick, &quick + 1, false, 0};
    bool has_ended = arch_outline(&run);
    struct instruction instruction;
    /* An invalid instruction faults wherever it is. */
    if (run.pc == pc || arch_decode(pc, pc + SAMPLE_ROOM, &instruction))
        return;
    outlined++;
    arch_outline_decoded(&instruction, &arena, &full);
    assert_int_equal(quick.length, instruction.length);
    assert_memory_equal(copy, bytes, instruction.length);
    assert_int_equal(has_ended, instruction.flow != FLOW_NEXT);
    compare_traits(&quick, &full, &instruction);
    if (quick.kind == OUTLINE_NOTHING) {
        assert_int_equal(instruction.memory_count, 0);
        assert_int_equal(instruction.written, 0);
        return;
    }
    assert_int_equal(quick.kind, full.kind);
    if (quick.kind == OUTLINE_RELATIVE || quick.kind == OUTLINE_BRANCH)
        assert_int_equal(quick.detail, full.detail);
    if (quick.kind != OUTLINE_COPY && quick.kind != OUTLINE_RETURN)
        assert_int_equal(quick.distance, full.distance);
}

/* Each prefix and REX, with each opcode and ModRM, and random bytes after those. */
TEST(every_opcode_and_modrm_agrees)
{
    static const uint8_t prefixes[] = {0, 0x66, 0xf2, 0xf3, 0x64};
    enum { REX = 0x40, ESCAPE = 0x0f, NO_REX = 16 };
    uint8_t bytes[SAMPLE_ROOM];
    for (size_t prefix = 0; prefix < sizeof prefixes; prefix++) {
        for (unsigned rex = 0; rex <= NO_REX; rex++) {
            for (unsigned rest = 0; rest < 2 << 16; rest++) {
                uint8_t *next = bytes;
                samples_make_random(bytes);
                if (prefixes[prefix])
                    *next++ = prefixes[prefix];
                if (rex != NO_REX)
                    *next++ = (uint8_t)(REX | rex);
                if (rest >> 16)
                    *next++ = ESCAPE;
                next[0] = (uint8_t)(rest >> 8);
                next[1] = (uint8_t)rest;
                compare(bytes);
            }
        }
    }
    assert_true(outlined > 1000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_opcode_and_modrm_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
