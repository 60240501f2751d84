/* Which registers are the application's at each instruction of translated code. Translated code
 * keeps SCRATCH and ACCUMULATOR, lends them to a block that uses them, and borrows others. */
#ifndef ENGINE_X86_64_REGISTERS_H
#define ENGINE_X86_64_REGISTERS_H

#include "engine/x86_64/cpu.h"

/* A pc map entry's `registers` are the set of those whose application values are in their slots,
 * and above that the one that has ACCUMULATOR's value; NO_REGISTER if its home does. */
static inline unsigned registers_note(register_set spilled, enum reg accumulator)
{
    return spilled | (unsigned)accumulator << REGISTERS;
}

static inline register_set registers_spilled(const struct pc_map_entry *entry)
{
    return entry->registers & (REGISTER_BIT(REGISTERS) - 1);
}

static inline enum reg registers_accumulator(const struct pc_map_entry *entry)
{
    return (enum reg)(entry->registers >> REGISTERS);
}

/* An emitter's `detail` is SCRATCH, or what stands in while a block has that; else NO_REGISTER. */
static inline enum reg registers_scratch(const struct emitter *emitter)
{
    return (enum reg)emitter->detail;
}

/* A pc map entry's `transfer`. */
enum transfer {
    TRANSFER_NONE,
    TRANSFER_RCX_PARKED,        /* SCRATCH belongs in RCX */
    TRANSFER_CALLED,            /* SCRATCH belongs on top of the stack */
    TRANSFER_RETURNED,          /* SCRATCH belongs just below the stack pointer */
    TRANSFER_FOUND,             /* SCRATCH has the translated code to go to */
    TRANSFER_LOOKING,           /* SCRATCH has the pc, here and in the rest */
    TRANSFER_CALLED_INDIRECTLY, /* RCX belongs on top of the stack */
    TRANSFER_RETURNING,         /* SCRATCH does, and is then to be popped */
};

static inline void registers_note_transfer(struct emitter *emitter, enum transfer transfer)
{
    emitter->now.transfer = transfer;
    emitter_mark(emitter);
}

struct address registers_slot(enum reg reg);

/* Stores ACCUMULATOR's value in its home, if a register has it. */
void registers_store_accumulator(struct emitter *emitter);

/* Borrow a register from the application, and give it back. */
void registers_spill(struct emitter *emitter, enum reg reg);
void registers_restore(struct emitter *emitter, enum reg reg);

/* For code that is reached only from where `reg` has been spilled. */
void registers_assume_spilled(struct emitter *emitter, enum reg reg);

/* The same three for RCX, with no use of the scratch register between. RCX waits there if it can,
 * since a trip through memory at every check would be the critical path of a short loop. */
void registers_take_rcx(struct emitter *emitter);
void registers_return_rcx(struct emitter *emitter);
void registers_assume_rcx_taken(struct emitter *emitter);

/* A register to use until the second call, with none of the application's code between. */
enum reg registers_take_scratch(struct emitter *emitter);
void registers_drop_scratch(struct emitter *emitter);

/* Between these two every register is the application's. */
void registers_lend_all(struct emitter *emitter);
void registers_take_all_back(struct emitter *emitter);

#endif
