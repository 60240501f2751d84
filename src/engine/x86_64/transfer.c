/* Emits and links transfers of control, the application's and the engine's.
 *
 * An indirect branch puts its target in %r11, spills %rcx, and goes by lookup.h. A call or return
 * of the processor's own has a translated address in the place of the application's for an
 * instruction or two. None of this touches the flags, or any other part of the stack. */
#include "engine/x86_64/lookup.h"
#include "engine/x86_64/prefixes.h"
#include "engine/x86_64/segments.h"

enum { LOOP_ALIGNMENT = 32, CALL_ALIGNMENT = 16, CALL_ENTRY_BYTES = 4, SMALL_CODE = 24 << 10 };

/* The transfer is done, but for finding the translation of SCRATCH. */
static void stand_at_scratch(struct emitter *emitter)
{
    emitter_step_done(emitter, emitter->now.pc);
    registers_note_transfer(emitter, TRANSFER_LOOKING);
}

static void jump_to_scratch(struct emitter *emitter)
{
    stand_at_scratch(emitter);
    lookup_emit_jump(emitter);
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
        segment_load(emitter->code, SCRATCH, RCX, address);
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
    arch_stand_at(emitter, instruction->target, 0);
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

uintptr_t arch_jump_pointer(const struct instruction *jump)
{
    const struct address *address = &encoding_of(jump)->target_address;
    return address->origin == FROM_ZERO && !address->is_32_bit ? jump->relative_address : 0;
}

/* push number; perhaps after endbr64 */
bool arch_is_binding_stub(const uint8_t code[OUTLINE_BYTES])
{
    enum { PUSH_CONSTANT = 0x68, ENDBR_LENGTH = 4 };
    return code[code[0] == PREFIX_REP ? ENDBR_LENGTH : 0] == PUSH_CONSTANT;
}

const uint8_t *arch_emit_unexpected_jump(struct emitter *emitter)
{
    const uint8_t *start = emitter->code->next;
    arch_stand_at(emitter, 0, 0);
    emitter->now.transfer = TRANSFER_LOOKING;
    registers_assume_spilled(emitter, RCX);
    arch_emit_release(emitter);
    lookup_emit_jump(emitter);
    const uint8_t *within_short_reach = emitter->code->next;
    asm_aim(asm_jump(emitter->code), start);
    return within_short_reach;
}

/* lea rcx, [expected]; not rcx; lea rcx, [rcx + r11 + 1]; branch unless that is 0 */
void arch_emit_expected_jump(struct emitter *emitter, const struct instruction *jump,
                             uintptr_t expected, const uint8_t *otherwise)
{
    struct code *code = emitter->code;
    bool by_loop = x86_cpu(emitter->cpu)->has_quick_loop;
    load_target(emitter, encoding_of(jump));
    stand_at_scratch(emitter);
    asm_constant(code, RCX, expected);
    asm_not(code, RCX);
    asm_address(
        code, RCX,
        (struct address){.base = RCX, .index = SCRATCH, .scale = 1, .displacement = 1 + by_loop});
    asm_aim_short(asm_branch_unless_rcx_is(code, by_loop), otherwise);
    registers_restore(emitter, RCX);
    arch_stand_at(emitter, expected, 0);
}

/* ---- The processor's own calls and returns ---- */

struct branch arch_emit_call(struct emitter *emitter, uintptr_t return_address)
{
    asm_constant(emitter->code, SCRATCH, return_address);
    return asm_call(emitter->code);
}

/* mov [rsp], r11 */
static void write_call_entry(struct code *code)
{
    asm_store(code, address_of(FROM_ZERO, RSP, 0), SCRATCH);
}

void arch_emit_call_entry(struct emitter *emitter)
{
    asm_padding(emitter->code, -(uintptr_t)emitter->code->next % CALL_ALIGNMENT);
    registers_note_transfer(emitter, TRANSFER_CALLED);
    write_call_entry(emitter->code);
    registers_note_transfer(emitter, TRANSFER_NONE);
}

const uint8_t *arch_call_entry(const uint8_t *code)
{
    return code - CALL_ENTRY_BYTES;
}

struct branch arch_emit_indirect_call(struct emitter *emitter, const struct instruction *call)
{
    load_target(emitter, encoding_of(call));
    asm_constant(emitter->code, RCX, instruction_end(call));
    return asm_call(emitter->code);
}

void arch_finish_indirect_call(struct emitter *emitter, struct branch call)
{
    asm_aim(call, emitter->code->next);
    arch_stand_at(emitter, 0, 0);
    emitter->now.transfer = TRANSFER_CALLED_INDIRECTLY;
    registers_assume_spilled(emitter, RCX);
    asm_store(emitter->code, address_of(FROM_ZERO, RSP, 0), RCX);
    registers_note_transfer(emitter, TRANSFER_LOOKING);
    lookup_emit_jump(emitter);
}

/* mov [rsp - 8], r11 */
void arch_emit_return_entry(struct emitter *emitter, uintptr_t pc)
{
    arch_stand_at(emitter, pc, 0);
    registers_note_transfer(emitter, TRANSFER_RETURNED);
    asm_store(emitter->code, address_of(FROM_ZERO, RSP, -8), SCRATCH);
    registers_note_transfer(emitter, TRANSFER_NONE);
}

/* Each has a lookup of its own while the code is small enough for the instruction cache. */
void arch_emit_return(struct emitter *emitter)
{
    struct arena *arena = emitter->arena;
    asm_pop(emitter->code, SCRATCH);
    stand_at_scratch(emitter);
    if (arena->shared_return && emitter->code->next - arena->start > SMALL_CODE) {
        asm_aim(asm_jump(emitter->code), arena->shared_return);
        return;
    }
    arena->shared_return = emitter->code->next;
    registers_spill(emitter, RCX);
    lookup_emit_return(emitter);
}

/* ---- The engine's own ---- */

struct branch arch_emit_jump(struct emitter *emitter)
{
    return asm_jump(emitter->code);
}

bool arch_take_back_jump(struct arena *arena, struct branch branch)
{
    uint8_t *jump = asm_jump_start(branch);
    if (branch.site + sizeof(int32_t) != arena->code.next || !jump)
        return false;
    arena->code.next = jump;
    return true;
}

void arch_emit_jump_to(struct emitter *emitter, const uint8_t *target)
{
    asm_jump_to(emitter->code, (uintptr_t)target, SCRATCH);
}

/* mov [rsp], r11, by which only a call comes; mov r11d, exit; jmp leave. The last two leave room
 * for the jump of arch_link_stub. */
void arch_write_stub(uint8_t *stub, enum stub_kind kind, uint32_t exit)
{
    struct code code = {.next = stub};
    if (kind == STUB_OF_CALL)
        write_call_entry(&code);
    else
        code.next += CALL_ENTRY_BYTES;
    asm_constant(&code, SCRATCH, exit);
    asm_jump_through(&code,
                     kind == STUB_OF_CHECK ? CPU_FIELD(leave_by_check) : CPU_FIELD(leave_by_exit));
}

const uint8_t *arch_stub_entry(const uint8_t *stub, enum stub_kind kind)
{
    return kind == STUB_OF_CALL ? stub : stub + CALL_ENTRY_BYTES;
}

void arch_stand_in_stub(struct cpu *cpu, enum stub_kind kind, size_t offset,
                        struct pc_map_entry *entry)
{
    const struct x86_cpu *x86 = x86_cpu(cpu);
    entry->registers =
        registers_note(cpu_kept_registers(x86) | (kind == STUB_OF_CHECK ? REGISTER_BIT(RCX) : 0),
                       x86->accumulates ? ACCUMULATOR : NO_REGISTER);
    entry->transfer = offset < CALL_ENTRY_BYTES ? TRANSFER_CALLED : TRANSFER_NONE;
}

/* mov r11, pc; jmp gate */
void arch_emit_library_call(struct emitter *emitter, uintptr_t pc)
{
    registers_store_accumulator(emitter);
    asm_constant(emitter->code, R11, pc);
    asm_jump_through(emitter->code, CPU_FIELD(gate));
}

const uint8_t *arch_emit_loop_top(struct emitter *emitter, uintptr_t like)
{
    asm_padding(emitter->code,
                (like - (uintptr_t)emitter->code->next) % (like ? L1_LINE_SIZE : LOOP_ALIGNMENT));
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
    asm_jump_to(&(struct code){.next = stub + CALL_ENTRY_BYTES}, (uintptr_t)target, SCRATCH);
}
