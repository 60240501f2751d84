/* Emits the code that adds to counters and writes the log. */
#include "engine/x86_64/segments.h"

/* add [counter], amount; or a load, lea and store, which leave the flags alone */
void arch_emit_count(struct emitter *emitter, const uint64_t *counter, int amount,
                     bool flags_are_free)
{
    struct address address = cpu_address_of(emitter->cpu, counter);
    enum reg held = registers_accumulator(&emitter->now);
    if (counter == x86_cpu(emitter->cpu)->home && held != NO_REGISTER) {
        asm_address(emitter->code, held, address_of(FROM_ZERO, held, amount));
        flags_are_free = true;
    } else if (flags_are_free) {
        asm_add(emitter->code, address, amount);
    } else {
        enum reg scratch = registers_take_scratch(emitter);
        asm_load(emitter->code, scratch, address, 8);
        asm_address(emitter->code, scratch, address_of(FROM_ZERO, scratch, amount));
        asm_store(emitter->code, address, scratch);
    }
    emitter_counted(emitter, amount);
    if (!flags_are_free)
        registers_drop_scratch(emitter);
}

void arch_emit_release(struct emitter *emitter)
{
    if (!x86_cpu(emitter->cpu)->logs)
        registers_store_accumulator(emitter);
}

void arch_emit_set_byte(struct emitter *emitter, const uint8_t *byte, uint8_t value)
{
    asm_store_constant(emitter->code, cpu_address_of(emitter->cpu, byte), value, 1);
}

void arch_rewrite_set_byte(struct cpu *cpu, uint8_t *code, const uint8_t *byte, uint8_t value)
{
    enum { SET_BYTE_LENGTH = 9 };
    if (byte)
        asm_store_constant(&(struct code){.next = code}, cpu_address_of(cpu, byte), value, 1);
    else
        asm_padding(&(struct code){.next = code}, SET_BYTE_LENGTH);
}

static struct address word_at(const struct emitter *emitter, unsigned word)
{
    return address_of(FROM_ZERO, registers_accumulator(&emitter->now),
                      (int64_t)sizeof(uint64_t) * word);
}

void arch_log_register(struct emitter *emitter, unsigned word, unsigned reg)
{
    asm_store(emitter->code, word_at(emitter, word), (enum reg)reg);
}

void arch_log_constant(struct emitter *emitter, unsigned word, uint64_t value)
{
    if ((int64_t)value == (int32_t)value) {
        asm_store_constant(emitter->code, word_at(emitter, word), (int32_t)value, 8);
    } else {
        asm_constant(emitter->code, registers_scratch(emitter), value);
        arch_log_register(emitter, word, registers_scratch(emitter));
    }
}

/* setcc [word]; or for jrcxz and loop, a trial of the branch between two stores */
void arch_log_direction(struct emitter *emitter, unsigned word, const struct instruction *branch)
{
    struct code *code = emitter->code;
    if (branch->can_invert) {
        asm_store_condition(code, word_at(emitter, word), encoding_of(branch)->condition);
        return;
    }
    asm_store_constant(code, word_at(emitter, word), 1, 1);
    registers_spill(emitter, RCX);
    asm_bytes(code, branch->bytes, branch->length);
    struct short_branch taken = {code->next - 1};
    asm_store_constant(code, word_at(emitter, word), 0, 1);
    asm_aim_short(taken, code->next);
    registers_restore(emitter, RCX);
}

static void log_sum(struct emitter *emitter, unsigned word, struct address address)
{
    if (address.origin != FROM_ZERO)
        address = segment_resolve(emitter, registers_scratch(emitter), address);
    if (address.base == NO_REGISTER && address.index == NO_REGISTER) {
        arch_log_constant(emitter, word, (uint64_t)address.displacement);
    } else if (address.index == NO_REGISTER && !address.displacement && !address.is_32_bit) {
        arch_log_register(emitter, word, address.base);
    } else {
        asm_address(emitter->code, registers_scratch(emitter), address);
        arch_log_register(emitter, word, registers_scratch(emitter));
    }
}

/* An address that is really accessed has a top byte of 0. */
void arch_log_access(struct emitter *emitter, unsigned word, const struct memory_operand *operand,
                     uint8_t label)
{
    log_sum(emitter, word, operand->address);
    if (label || operand->may_be_masked) {
        struct address top_byte = word_at(emitter, word + 1);
        top_byte.displacement--;
        asm_store_constant(emitter->code, top_byte, label, 1);
    }
}

void arch_log_address(struct emitter *emitter, unsigned word, const struct memory_operand *operand)
{
    struct address address = operand->address;
    if (operand->detail == OPERAND_ADDS_AL) {
        enum reg scratch = registers_scratch(emitter);
        asm_low_byte(emitter->code, scratch, RAX);
        address.index = scratch;
        asm_address(emitter->code, scratch, address);
        address = address_of(address.origin, scratch, 0);
    }
    log_sum(emitter, word, address);
}

void arch_log_origin(struct emitter *emitter, unsigned word, enum address_origin origin)
{
    log_sum(emitter, word, address_of(origin, NO_REGISTER, 0));
}

bool arch_log_lanes(struct emitter *emitter, unsigned word, const struct memory_operand *operand)
{
    log_sum(emitter, word, address_of(FROM_ZERO, operand->address.base, 0));
    arch_log_origin(emitter, word + 1, operand->address.origin);
    asm_store_vector(emitter->code, word_at(emitter, word + 2), operand->lanes.index_register);
    asm_store_vector(emitter->code, word_at(emitter, word + 2 + LANE_INDEX_WORDS),
                     operand->lanes.mask_register);
    return true;
}

void arch_log_advance(struct emitter *emitter, unsigned words)
{
    asm_address(emitter->code, registers_accumulator(&emitter->now), word_at(emitter, words));
}
