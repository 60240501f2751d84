/* Any instruction with an address in GS is rewritten to the same operation at the same place.
 * Nothing is executed, so this covers what the processor lacks: the code before it is interpreted.
 */
#include <string.h>
#include <sys/mman.h>

#include "engine/decoder/reference.h"
#include "engine/decoder/samples.h"
#include "engine/x86_64/prefixes.h"
#include "engine/x86_64/segments.h"
#include "support/check.h"

static struct x86_cpu cpu = {.gs_base = 0x123456789abc};

enum { ARENA_SIZE = 1 << 16 };
static uint8_t *arena_memory;

static uint64_t value_of(ZydisRegister name, const uint64_t registers[REGISTERS])
{
    return reference_register(name) == NO_REGISTER ? 0 : registers[reference_register(name)];
}

/* Without a vector index, and without the segment's base. */
static uint64_t offset_of(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                          const uint64_t registers[REGISTERS], const uint8_t *at)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    uint64_t offset = (uint64_t)memory->disp.value + value_of(memory->base, registers) +
                      value_of(memory->index, registers) * memory->scale;
    if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP)
        offset += (uintptr_t)at + decoded->is.length;
    if (decoded->is.mnemonic == ZYDIS_MNEMONIC_POP && reference_register(memory->base) == RSP)
        offset += operand->size / 8;
    return decoded->is.address_width == 32 ? (uint32_t)offset : offset;
}

/* The engine's own code here is lea, and mov with its state or a constant. */
static const uint8_t *interpret(const uint8_t *at, uint64_t registers[REGISTERS])
{
    struct decoded decoded;
    assert_true(ZYAN_SUCCESS(reference_parse(at, MAX_INSTRUCTION_LENGTH, &decoded)));
    const ZydisDecodedOperand *to = &decoded.operands[0], *from = &decoded.operands[1];
    const ZydisDecodedOperand *memory = to->type == ZYDIS_OPERAND_TYPE_MEMORY ? to : from;
    if (decoded.is.mnemonic == ZYDIS_MNEMONIC_LEA) {
        registers[reference_register(to->reg.value)] = offset_of(&decoded, from, registers, at);
    } else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        registers[reference_register(to->reg.value)] =
            to->size == 32 ? (uint32_t)from->imm.value.u : from->imm.value.u;
    } else {
        assert_int_equal(decoded.is.mnemonic, ZYDIS_MNEMONIC_MOV);
        assert_int_equal(memory->mem.segment, ZYDIS_REGISTER_GS);
        uint64_t *slot = (uint64_t *)((char *)&cpu + offset_of(&decoded, memory, registers, at));
        if (memory == to)
            *slot = value_of(from->reg.value, registers);
        else
            registers[reference_register(to->reg.value)] = *slot;
    }
    return at + decoded.is.length;
}

struct place {
    const uint8_t *at;
    struct decoded decoded;
    uint64_t registers[REGISTERS];
};

static void assert_same_address(const struct place *was, const struct place *now, unsigned number)
{
    const ZydisDecodedOperand *old = &was->decoded.operands[number],
                              *new = &now->decoded.operands[number];
    assert_true(new->mem.segment != ZYDIS_REGISTER_GS &&new->mem.segment != ZYDIS_REGISTER_FS);
    if (old->mem.segment != ZYDIS_REGISTER_GS) {
        assert_int_equal(reference_register(new->mem.base), reference_register(old->mem.base));
        return;
    }
    assert_int_equal(offset_of(&now->decoded, new, now->registers, now->at),
                     offset_of(&was->decoded, old, was->registers, was->at) + cpu.gs_base);
    if (old->mem.type == ZYDIS_MEMOP_TYPE_VSIB || reference_has_row_stride(&was->decoded.is)) {
        assert_int_equal(new->mem.index, old->mem.index);
        assert_int_equal(new->mem.scale, old->mem.scale);
    }
}

static void assert_same_operation(const struct place *was, const struct place *now)
{
    const ZydisDecodedInstruction *is = &was->decoded.is;
    assert_int_equal(now->decoded.is.mnemonic, is->mnemonic);
    assert_int_equal(now->decoded.is.operand_count, is->operand_count);
    assert_int_equal(now->decoded.is.attributes & ZYDIS_ATTRIB_HAS_LOCK,
                     is->attributes & ZYDIS_ATTRIB_HAS_LOCK);
    assert_memory_equal(&now->decoded.is.avx, &is->avx, sizeof is->avx);
    for (unsigned i = 0; i < is->operand_count; i++) {
        const ZydisDecodedOperand *old = &was->decoded.operands[i],
                                  *new = &now->decoded.operands[i];
        if (new->type != old->type || new->size != old->size)
            fail_msg("%s has another operand %u", ZydisMnemonicGetString(is->mnemonic), i);
        if (old->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            assert_same_address(was, now, i);
        } else if (old->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            assert_int_equal(new->reg.value, old->reg.value);
            assert_int_equal(value_of(new->reg.value, now->registers),
                             value_of(old->reg.value, was->registers));
        } else {
            assert_int_equal(new->imm.value.u, old->imm.value.u);
        }
    }
}

static void check_rewriting(const uint8_t *bytes, const struct instruction *instruction)
{
    struct arena arena = arena_empty(arena_memory, ARENA_SIZE);
    struct emitter emitter = emitter_start(&cpu.common, &arena);
    arch_stand_at(&emitter, instruction->pc, 0);
    arch_lend_registers(&emitter, instruction->registers);
    arch_emit_copy(&emitter, instruction);

    struct place was = {.at = bytes}, now = {.at = arena.start};
    for (size_t i = 0; i < REGISTERS; i += SAMPLE_ROOM / sizeof(uint64_t))
        samples_make_random((uint8_t *)&was.registers[i]);
    memcpy(now.registers, was.registers, sizeof now.registers);
    cpu.registers[SCRATCH] = was.registers[SCRATCH];
    now.registers[SCRATCH] = 0;
    for (;;) {
        assert_true(ZYAN_SUCCESS(reference_parse(now.at, MAX_INSTRUCTION_LENGTH, &now.decoded)));
        const uint8_t *end = now.at + now.decoded.is.length;
        struct pc_map_entry entry;
        if (!arena_find_entry(&arena, (uintptr_t)end, &entry) || entry.steps_done)
            break;
        now.at = interpret(now.at, now.registers);
    }
    assert_true(ZYAN_SUCCESS(reference_parse(bytes, MAX_INSTRUCTION_LENGTH, &was.decoded)));
    assert_same_operation(&was, &now);
}

/* Returns how many were rewritten. */
static long check_samples(void (*make)(uint8_t bytes[SAMPLE_ROOM], long number), long count)
{
    uint8_t bytes[1 + SAMPLE_ROOM] = {PREFIX_GS};
    struct instruction instruction;
    long rewritten = 0;
    for (long i = 0; i < count; i++) {
        make(bytes + 1, i);
        if (arch_decode((uintptr_t)bytes, (uintptr_t)bytes + sizeof bytes, &instruction))
            continue;
        enum emulation emulation = encoding_of(&instruction)->emulation;
        if (emulation >= EMULATE_ADDRESS && emulation <= EMULATE_LANES &&
            instruction.flow == FLOW_NEXT) {
            check_rewriting(bytes, &instruction);
            rewritten++;
        }
    }
    return rewritten;
}

TEST(legacy_instructions_keep_their_meaning)
{
    assert_true(check_samples(samples_make_legacy, samples_wanted(4L * LEGACY_SAMPLES)) > 100000);
}

TEST(vex_xop_and_evex_instructions_keep_their_meaning)
{
    assert_true(check_samples(samples_make_vector, samples_wanted(1000L * VECTOR_SAMPLES)) > 50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(legacy_instructions_keep_their_meaning),
        cmocka_unit_test(vex_xop_and_evex_instructions_keep_their_meaning),
    };
    arena_memory =
        mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
