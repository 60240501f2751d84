/* Writes one trace into an arena, along with the points that say where the application stands.
 *
 * Whatever changes that standing updates `now` and calls builder_mark at once, so that a signal can
 * be given the application's own state after any instruction. */
#ifndef ENGINE_BUILDER_H
#define ENGINE_BUILDER_H

#include "engine/state.h"

struct builder {
    struct engine *engine;
    const struct recipe *recipe;
    struct arena *arena;
    struct code *code;
    struct point now;
    uint8_t depth;
    /* SCRATCH and LOG_POINTER, or what stands in while a block has those; else NO_REGISTER. */
    enum reg scratch, log_pointer;
    uintptr_t fetched_line; /* the latest that the trace has logged */
    struct trace *trace;
    const struct section *section; /* that the trace is in, or NULL */
    const char *failure;
};

#define ENGINE_FIELD(field) address_of(SEGMENT_GS, NO_REGISTER, offsetof(struct engine, field))

static inline struct address builder_address_of(const struct builder *builder,
                                                const void *in_engine)
{
    return address_of(SEGMENT_GS, NO_REGISTER,
                      (const char *)in_engine - (const char *)builder->engine);
}

/* For a trace that begins at `pc`. May flush. */
struct builder builder_start(struct engine *engine, uintptr_t pc);

void builder_mark(struct builder *builder);

/* The application is about to run `pc`, and everything before that has been counted. */
void builder_stand_at(struct builder *builder, uintptr_t pc);

/* The same, within `block`. Borrowed registers stay so. */
void builder_enter(struct builder *builder, uint32_t block, uintptr_t pc, unsigned steps_done);

/* One more step is done, and the application is about to run `pc`. */
void builder_step_done(struct builder *builder, uintptr_t pc);

/* Borrow a register from the application, and give it back. */
struct address builder_slot(enum reg reg);
void builder_spill(struct builder *builder, enum reg reg);
void builder_restore(struct builder *builder, enum reg reg);

/* Gives the application the engine's registers among `used`, and borrows others as need be. The
 * second undoes that. */
void builder_lend(struct builder *builder, unsigned used);
void builder_take_back(struct builder *builder, unsigned written);

/* A register to use until the second call, with none of the application's code between. */
enum reg builder_take_scratch(struct builder *builder);
void builder_drop_scratch(struct builder *builder);

/* Sends `jump` to the translation of `pc`, or else to an exit. */
void builder_link(struct builder *builder, struct far_fixup jump, uintptr_t pc);
struct exit *builder_exit(struct builder *builder, struct far_fixup jump, uintptr_t pc,
                          enum exit_kind kind);

/* Ends a way through the trace with a jump to `pc`. */
void builder_leave_for(struct builder *builder, uintptr_t pc);

/* Writes the stubs of the exits numbered from `first` on. */
void builder_write_stubs(struct builder *builder, uint32_t first);

/* Copies an instruction, keeping its operands at the same addresses. A direct jump or call does all
 * but go to its target. */
void builder_copy(struct builder *builder, const struct instruction *instruction);

#endif
