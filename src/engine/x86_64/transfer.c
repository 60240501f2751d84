/* Emits and links transfers of control, the application's and the engine's.
 *
 * An indirect branch puts its target in %r11, spills %rcx, and jumps through a table, indexed by
 * the target's low 16 bits, to a chain of landing pads that each recognise one address (checks.c).
 * None of this touches the flags or the red zone. */
#include "engine/x86_64/registers.h"

enum { LOOP_ALIGNMENT = 32 };

static void jump_to_scratch(struct emitter *emitter)
{
    emitter->now.pc_is_in_register = true;
    emitter_step_done(emitter, 0);
    struct address entry = CPU_FIELD(lookup);
    entry.index = RCX;
    entry.scale = sizeof(void *);
    asm_low_word(emitter->code, RCX, SCRATCH);
    asm_jump_through(emitter->code, entry);
}

/* Where the application's `reg` can be had: in itself, or else loaded into `*spare`. */
static enum reg value_of(struct emitter *emitter, enum reg reg, enum reg *spare)
{
    if (!(cpu_kept_registers(x86_cpu(emitter->cpu)) & REGISTER_BIT(reg)))
        return reg;
    enum reg place = *spare;
    asm_load(emitter->code, place, registers_slot(reg), 8);
    *spare = RCX; /* free, if an address has two of the engine's registers */
    return place;
}

static void load_target(struct emitter *emitter, const struct encoding *encoding)
{
    enum reg spare = SCRATCH;
    struct address address = encoding->target_address;
    registers_spill(emitter, RCX);
    if (encoding->target_register == NO_REGISTER) {
        address.base = value_of(emitter, address.base, &spare);
        address.index = value_of(emitter, address.index, &spare);
        asm_load_anywhere(emitter->code, SCRATCH, address, 8);
    } else if (value_of(emitter, encoding->target_register, &spare) != SCRATCH) {
        asm_move(emitter->code, SCRATCH, encoding->target_register);
    }
}

static void pop_target(struct emitter *emitter, const struct encoding *encoding)
{
    registers_spill(emitter, RCX);
    if (encoding->popped_bytes == 0) {
        asm_pop(emitter->code, SCRATCH);
    } else {
        asm_load(emitter->code, SCRATCH, address_of(FROM_ZERO, RSP, 0), 8);
        asm_address(emitter->code, RSP, address_of(FROM_ZERO, RSP, 8 + encoding->popped_bytes));
    }
}

/* jrcxz and loop have no long form: loop taken; jmp short on; taken: jmp target; on: */
static struct branch copy_short_branch(struct emitter *emitter,
                                       const struct instruction *instruction, uint32_t next_block)
{
    struct code *code = emitter->code;
    asm_bytes(code, instruction->bytes, instruction->length);
    struct short_branch taken = {code->next - 1};
    emitter_enter(emitter, next_block, instruction_end(instruction), 0);
    struct short_branch on = asm_short_jump(code);
    asm_aim_short(taken, code->next);
    arch_stand_at(emitter, instruction->target);
    struct branch to_target = asm_jump(code);
    asm_aim_short(on, code->next);
    return to_target;
}

static void copy_with_all_registers(struct emitter *emitter, const struct instruction *instruction)
{
    registers_lend_all(emitter);
    arch_emit_copy(emitter, instruction);
    if (instruction->flow == FLOW_SYSCALL) /* as the processor leaves it */
        asm_constant(emitter->code, RCX, instruction_end(instruction));
    registers_take_all_back(emitter);
}

struct branch arch_emit_transfer(struct emitter *emitter, const struct instruction *instruction,
                                 uint32_t next_block)
{
    switch (instruction->flow) {
    case FLOW_NEXT:
        break;
    case FLOW_OPAQUE:
    case FLOW_TRAP:
    case FLOW_SYSCALL:
        copy_with_all_registers(emitter, instruction);
        break;
    case FLOW_BRANCH:
        return instruction->can_invert ? arch_emit_branch(emitter, instruction, true)
                                       : copy_short_branch(emitter, instruction, next_block);
    case FLOW_JUMP:
    case FLOW_CALL:
        arch_emit_copy(emitter, instruction);
        return asm_jump(emitter->code);
    case FLOW_INDIRECT_JUMP:
        load_target(emitter, encoding_of(instruction));
        jump_to_scratch(emitter);
        break;
    case FLOW_INDIRECT_CALL:
        load_target(emitter, encoding_of(instruction));
        asm_constant(emitter->code, RCX, instruction_end(instruction));
        asm_push(emitter->code, RCX);
        jump_to_scratch(emitter);
        break;
    case FLOW_RETURN:
        pop_target(emitter, encoding_of(instruction));
        jump_to_scratch(emitter);
        break;
    }
    return (struct branch){0};
}

struct branch arch_emit_branch(struct emitter *emitter, const struct instruction *instruction,
                               bool if_taken)
{
    return asm_branch(emitter->code, encoding_of(instruction)->condition ^ !if_taken);
}

struct branch arch_emit_jump(struct emitter *emitter)
{
    return asm_jump(emitter->code);
}

void arch_emit_jump_to(struct emitter *emitter, const uint8_t *target)
{
    asm_jump_to(emitter->code, (uintptr_t)target, SCRATCH);
}

/* These two instructions leave room for the jump of arch_link_stub. */
void arch_emit_exit_stub(struct emitter *emitter, uint32_t exit)
{
    asm_store_constant(emitter->code, CPU_FIELD(common.exit), (int32_t)exit, 4);
    asm_jump_through(emitter->code, CPU_FIELD(leave));
}

/* mov r11, pc; jmp gate */
void arch_emit_library_call(struct emitter *emitter, uintptr_t pc)
{
    if (x86_cpu(emitter->cpu)->logs)
        asm_store(emitter->code, CPU_FIELD(common.log_next), LOG_POINTER);
    asm_constant(emitter->code, R11, pc);
    asm_jump_through(emitter->code, CPU_FIELD(gate));
}

const uint8_t *arch_emit_loop_top(struct emitter *emitter)
{
    asm_padding(emitter->code, -(uintptr_t)emitter->code->next % LOOP_ALIGNMENT);
    return emitter->code->next;
}

/* The processor keeps instruction fetch coherent with a thread's own stores. */
void arch_publish_code(const uint8_t *start, const uint8_t *end)
{
    (void)start, (void)end;
}

bool arch_link(struct branch branch, const uint8_t *target)
{
    if (!asm_can_reach(branch.site, (uintptr_t)target))
        return false;
    asm_aim(branch, target);
    return true;
}

void arch_link_stub(uint8_t *stub, const uint8_t *target)
{
    asm_jump_to(&(struct code){stub}, (uintptr_t)target, SCRATCH);
}
