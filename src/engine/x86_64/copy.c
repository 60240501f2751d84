/* Copies the application's instructions, keeping their operands at the same addresses. */
#include "engine/x86_64/segments.h"

/* Writes the rest of a RIP-relative instruction, from its displacement on. */
static void finish_copy(struct emitter *emitter, const struct instruction *instruction,
                        int32_t displacement)
{
    size_t rest = encoding_of(instruction)->modrm_offset + 1U + sizeof displacement;
    asm_bytes(emitter->code, &displacement, sizeof displacement);
    asm_bytes(emitter->code, instruction->bytes + rest, instruction->length - rest);
    emitter_step_done(emitter, instruction_end(instruction));
}

static enum reg free_base(const struct emitter *emitter, const struct instruction *instruction)
{
    register_set taken = instruction->registers | REGISTER_BIT(RSP) | REGISTER_BIT(R12) |
                         REGISTER_BIT(registers_accumulator(&emitter->now));
    enum reg reg = encoding_of(instruction)->extends_base ? R8 : RAX;
    while (taken & REGISTER_BIT(reg))
        reg++;
    return reg;
}

/* mov reg, address; then the instruction with [reg] for its operand */
static void copy_through_register(struct emitter *emitter, const struct instruction *instruction)
{
    size_t modrm_offset = encoding_of(instruction)->modrm_offset;
    enum reg reg = free_base(emitter, instruction);
    uint8_t modrm = asm_modrm_with_base(instruction->bytes[modrm_offset], reg);
    if (reg != registers_scratch(emitter))
        registers_spill(emitter, reg);
    asm_constant(emitter->code, reg, instruction->relative_address);
    asm_bytes(emitter->code, instruction->bytes, modrm_offset);
    asm_bytes(emitter->code, &modrm, 1);
    finish_copy(emitter, instruction, 0);
    if (reg != registers_scratch(emitter))
        registers_restore(emitter, reg);
}

/* lea scratch, [return address]; push scratch */
static void push_return_address(struct emitter *emitter, const struct instruction *call)
{
    enum reg scratch = registers_take_scratch(emitter);
    asm_constant(emitter->code, scratch, instruction_end(call));
    asm_push(emitter->code, scratch);
    emitter_step_done(emitter, call->target);
    registers_drop_scratch(emitter);
}

void arch_emit_copy(struct emitter *emitter, const struct instruction *instruction)
{
    struct code *code = emitter->code;
    size_t modrm_offset = encoding_of(instruction)->modrm_offset;
    uintptr_t address = instruction->relative_address;
    if (instruction->flow == FLOW_JUMP) {
        emitter_step_done(emitter, instruction->target);
    } else if (instruction->flow == FLOW_CALL) {
        push_return_address(emitter, instruction);
    } else if (encoding_of(instruction)->emulation) {
        segment_emulate(emitter, instruction);
    } else if (modrm_offset == 0) {
        asm_copy(code, instruction, instruction->length);
        emitter_step_done(emitter, instruction_end(instruction));
    } else if (asm_can_reach(code->next, address)) {
        uint8_t *site = code->next + modrm_offset + 1;
        asm_copy(code, instruction, instruction->length);
        memcpy(site, &(int32_t){(int32_t)(address - (uintptr_t)code->next)}, sizeof(int32_t));
        emitter_step_done(emitter, instruction_end(instruction));
    } else if (address <= INT32_MAX && !encoding_of(instruction)->extends_index &&
               instruction->length < MAX_INSTRUCTION_LENGTH) {
        asm_copy(code, instruction, modrm_offset);
        asm_modrm_absolute(code, instruction->bytes[modrm_offset]);
        finish_copy(emitter, instruction, (int32_t)address);
    } else {
        copy_through_register(emitter, instruction);
    }
}

/* Where the kernel is to send the thread, after the application's signature. RCX and RDX are
 * spilled. */
static struct branch write_abort(struct emitter *emitter, const struct rseq_step *step,
                                 const uint8_t **start)
{
    const struct emitter before = *emitter;
    asm_bytes(emitter->code, (const void *)(step->abort - sizeof(uint32_t)), sizeof(uint32_t));
    *start = emitter->code->next;
    emitter_enter(emitter, NO_BLOCK, step->abort, 0);
    registers_restore(emitter, RCX);
    registers_restore(emitter, RDX);
    arch_take_registers_back(emitter, step->instruction->written);
    arch_stand_at(emitter, step->abort, 0);
    struct branch aborted = asm_jump(emitter->code);
    *emitter = before;
    emitter_restate(emitter);
    return aborted;
}

struct branch arch_emit_rseq_step(struct emitter *emitter, const struct rseq_step *step)
{
    struct code *code = emitter->code;
    uintptr_t operand = step->instruction->relative_address;
    if ((step->copies && encoding_of(step->instruction)->emulation) ||
        (operand > INT32_MAX && !asm_can_reach(code->next, operand)))
        return (struct branch){0};

    registers_spill(emitter, RCX);
    registers_spill(emitter, RDX);
    struct branch over = asm_jump(code);
    asm_padding(code, -(uintptr_t)code->next % alignof(struct rseq_descriptor));
    struct rseq_descriptor *descriptor = (struct rseq_descriptor *)code->next;
    code->next += sizeof *descriptor;
    const uint8_t *abort;
    struct branch aborted = write_abort(emitter, step, &abort);
    asm_aim(over, code->next);

    asm_constant(code, RCX, (uintptr_t)descriptor);
    asm_constant(code, RDX, step->cell);
    const uint8_t *start = code->next;
    asm_exchange(code, address_of(FROM_ZERO, RDX, 0), RCX);
    asm_aim_short(asm_branch_if_rcx_zero(code), abort);
    registers_restore(emitter, RCX);
    registers_restore(emitter, RDX);
    if (step->copies)
        arch_emit_copy(emitter, step->instruction);
    *descriptor = (struct rseq_descriptor){.start = (uintptr_t)start,
                                           .length = (uint64_t)(code->next - start),
                                           .abort = (uintptr_t)abort};
    return aborted;
}
