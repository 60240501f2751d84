#include "engine/x86_64/registers.h"

static bool logs(const struct emitter *emitter)
{
    return x86_cpu(emitter->cpu)->logs;
}

/* These two show in the pc map from the next mark on. */
static void set_log_pointer(struct emitter *emitter, enum reg reg)
{
    emitter->now.registers = registers_note(registers_spilled(&emitter->now), reg);
}

static void use_kept_registers(struct emitter *emitter)
{
    emitter->detail = SCRATCH;
    set_log_pointer(emitter, logs(emitter) ? LOG_POINTER : NO_REGISTER);
}

void arch_stand_at(struct emitter *emitter, uintptr_t pc)
{
    emitter->now.registers = cpu_kept_registers(x86_cpu(emitter->cpu));
    use_kept_registers(emitter);
    emitter_enter(emitter, NO_BLOCK, pc, 0);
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

bool arch_can_log_with(register_set used)
{
    return __builtin_popcount(used | REGISTER_BIT(RSP)) <= REGISTERS - 2;
}

static enum reg borrow(struct emitter *emitter, register_set used)
{
    enum reg reg = R15;
    while ((used | REGISTER_BIT(RSP) | registers_spilled(&emitter->now)) & REGISTER_BIT(reg))
        reg--;
    registers_spill(emitter, reg);
    return reg;
}

void arch_lend_registers(struct emitter *emitter, register_set used)
{
    if (logs(emitter) && (used & REGISTER_BIT(LOG_POINTER))) {
        enum reg stand_in = borrow(emitter, used);
        asm_move(emitter->code, stand_in, LOG_POINTER);
        set_log_pointer(emitter, stand_in);
        registers_restore(emitter, LOG_POINTER);
    }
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
    enum reg log_pointer = registers_log_pointer(&emitter->now);
    if (log_pointer != NO_REGISTER && log_pointer != LOG_POINTER)
        asm_move(emitter->code, LOG_POINTER, log_pointer);
    use_kept_registers(emitter);
    for (register_set borrowed = registers_spilled(&emitter->now) & ~kept; borrowed;
         borrowed &= borrowed - 1)
        registers_restore(emitter, __builtin_ctz(borrowed));
}

enum reg registers_take_scratch(struct emitter *emitter)
{
    if (registers_scratch(emitter) != NO_REGISTER)
        return registers_scratch(emitter);
    registers_spill(emitter, SCRATCH);
    return SCRATCH;
}

void registers_drop_scratch(struct emitter *emitter)
{
    if (registers_scratch(emitter) == NO_REGISTER)
        registers_restore(emitter, SCRATCH);
}

void registers_lend_all(struct emitter *emitter)
{
    if (logs(emitter)) {
        asm_store(emitter->code, CPU_FIELD(common.log_next), LOG_POINTER);
        set_log_pointer(emitter, NO_REGISTER);
        registers_restore(emitter, LOG_POINTER);
    }
    registers_restore(emitter, SCRATCH);
    emitter->detail = NO_REGISTER;
}

void registers_take_all_back(struct emitter *emitter)
{
    registers_spill(emitter, SCRATCH);
    if (logs(emitter)) {
        registers_spill(emitter, LOG_POINTER);
        asm_load(emitter->code, LOG_POINTER, CPU_FIELD(common.log_next), 8);
    }
    use_kept_registers(emitter);
    emitter_mark(emitter);
}
