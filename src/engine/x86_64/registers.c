#include "engine/x86_64/registers.h"

static bool logs(const struct emitter *emitter)
{
    return x86_cpu(emitter->cpu)->logs;
}

static bool accumulates(const struct emitter *emitter)
{
    return x86_cpu(emitter->cpu)->accumulates;
}

static struct address home(const struct emitter *emitter)
{
    return cpu_address_of(emitter->cpu, x86_cpu(emitter->cpu)->home);
}

/* These two show in the pc map from the next mark on. */
static void set_accumulator(struct emitter *emitter, enum reg reg)
{
    emitter->now.registers = registers_note(registers_spilled(&emitter->now), reg);
}

static void use_kept_registers(struct emitter *emitter)
{
    emitter->detail = SCRATCH;
    set_accumulator(emitter, accumulates(emitter) ? ACCUMULATOR : NO_REGISTER);
}

void arch_stand_at(struct emitter *emitter, uintptr_t pc, int owed)
{
    emitter->now.registers = cpu_kept_registers(x86_cpu(emitter->cpu));
    use_kept_registers(emitter);
    emitter_enter(emitter, NO_BLOCK, pc, owed);
}

struct address registers_slot(enum reg reg)
{
    return address_of(FROM_CPU, NO_REGISTER, REGISTERS_AT + (int64_t)sizeof(uint64_t) * reg);
}

void registers_assume_spilled(struct emitter *emitter, enum reg reg)
{
    emitter->now.registers |= REGISTER_BIT(reg);
    emitter_mark(emitter);
}

void registers_spill(struct emitter *emitter, enum reg reg)
{
    asm_store(emitter->code, registers_slot(reg), reg);
    registers_assume_spilled(emitter, reg);
}

void registers_restore(struct emitter *emitter, enum reg reg)
{
    asm_load(emitter->code, reg, registers_slot(reg), 8);
    emitter->now.registers &= ~REGISTER_BIT(reg);
    emitter_mark(emitter);
}

static bool can_park(const struct emitter *emitter)
{
    return registers_scratch(emitter) == SCRATCH;
}

void registers_assume_rcx_taken(struct emitter *emitter)
{
    if (can_park(emitter))
        registers_note_transfer(emitter, TRANSFER_RCX_PARKED);
    else
        registers_assume_spilled(emitter, RCX);
}

void registers_take_rcx(struct emitter *emitter)
{
    if (can_park(emitter))
        asm_move(emitter->code, SCRATCH, RCX);
    else
        asm_store(emitter->code, registers_slot(RCX), RCX);
    registers_assume_rcx_taken(emitter);
}

void registers_return_rcx(struct emitter *emitter)
{
    if (!can_park(emitter)) {
        registers_restore(emitter, RCX);
        return;
    }
    asm_move(emitter->code, RCX, SCRATCH);
    registers_note_transfer(emitter, TRANSFER_NONE);
}

/* The checks inside a loop need RCX, and take it from the application. */
enum { NEVER_BORROWED = REGISTER_BIT(RSP) | REGISTER_BIT(RCX) };

bool arch_can_log_with(register_set used)
{
    return __builtin_popcount(used | NEVER_BORROWED) <= REGISTERS - 2;
}

static enum reg borrow(struct emitter *emitter, register_set used)
{
    enum reg reg = R15;
    while ((used | NEVER_BORROWED | registers_spilled(&emitter->now)) & REGISTER_BIT(reg))
        reg--;
    registers_spill(emitter, reg);
    return reg;
}

void registers_store_accumulator(struct emitter *emitter)
{
    if (registers_accumulator(&emitter->now) != NO_REGISTER)
        asm_store(emitter->code, home(emitter), registers_accumulator(&emitter->now));
}

/* Its value goes to `stand_in`, or with none to its home. */
static void lend_accumulator(struct emitter *emitter, enum reg stand_in)
{
    if (stand_in == NO_REGISTER)
        registers_store_accumulator(emitter);
    else
        asm_move(emitter->code, stand_in, ACCUMULATOR);
    if (stand_in == SCRATCH)
        emitter->detail = NO_REGISTER;
    set_accumulator(emitter, stand_in);
    registers_restore(emitter, ACCUMULATOR);
}

void arch_lend_registers(struct emitter *emitter, register_set used)
{
    if (accumulates(emitter) && (used & REGISTER_BIT(ACCUMULATOR)))
        lend_accumulator(emitter, logs(emitter)                  ? borrow(emitter, used)
                                  : used & REGISTER_BIT(SCRATCH) ? NO_REGISTER
                                                                 : SCRATCH);
    if (used & REGISTER_BIT(SCRATCH)) {
        emitter->detail = logs(emitter) ? borrow(emitter, used) : NO_REGISTER;
        registers_restore(emitter, SCRATCH);
    }
}

void arch_take_registers_back(struct emitter *emitter, register_set written)
{
    register_set kept = cpu_kept_registers(x86_cpu(emitter->cpu));
    for (register_set lent = kept & written & ~registers_spilled(&emitter->now); lent;
         lent &= lent - 1)
        registers_spill(emitter, __builtin_ctz(lent));
    emitter->now.registers |= kept; /* the others' slots are still right */
    emitter_mark(emitter);
    enum reg accumulator = registers_accumulator(&emitter->now);
    if (accumulator != NO_REGISTER && accumulator != ACCUMULATOR)
        asm_move(emitter->code, ACCUMULATOR, accumulator);
    else if (accumulator == NO_REGISTER && accumulates(emitter))
        asm_load(emitter->code, ACCUMULATOR, home(emitter), 8);
    use_kept_registers(emitter);
    emitter_mark(emitter);
    for (register_set borrowed = registers_spilled(&emitter->now) & ~kept; borrowed;
         borrowed &= borrowed - 1)
        registers_restore(emitter, __builtin_ctz(borrowed));
}

static enum reg scratch_to_borrow(const struct emitter *emitter)
{
    return registers_accumulator(&emitter->now) == SCRATCH ? RAX : SCRATCH;
}

enum reg registers_take_scratch(struct emitter *emitter)
{
    if (registers_scratch(emitter) != NO_REGISTER)
        return registers_scratch(emitter);
    registers_spill(emitter, scratch_to_borrow(emitter));
    return scratch_to_borrow(emitter);
}

void registers_drop_scratch(struct emitter *emitter)
{
    if (registers_scratch(emitter) == NO_REGISTER)
        registers_restore(emitter, scratch_to_borrow(emitter));
}

void registers_lend_all(struct emitter *emitter)
{
    if (accumulates(emitter))
        lend_accumulator(emitter, NO_REGISTER);
    registers_restore(emitter, SCRATCH);
    emitter->detail = NO_REGISTER;
}

void registers_take_all_back(struct emitter *emitter)
{
    arch_take_registers_back(emitter, cpu_kept_registers(x86_cpu(emitter->cpu)));
}
