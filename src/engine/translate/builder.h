/* The trace that is being written, and its ways in and out. */
#ifndef ENGINE_TRANSLATE_BUILDER_H
#define ENGINE_TRANSLATE_BUILDER_H

#include "engine/translate/translator.h"

struct builder {
    struct emitter emitter;
    struct translator *translator;
    const struct instrumentation *instrumentation;
    struct block_table *table;
    const uint8_t *start, *exits_end; /* of its code and its exits */
    struct code_entry latest;         /* of its entries */
    uint8_t depth;
    bool is_step;                       /* see budget.h */
    bool is_checked;                    /* its blocks compare their bytes */
    bool checks_closely;                /* the next check leaves out the bytes around its block */
    bool is_guarded;                    /* indirect branches must first make sure of the module */
    const struct rseq_section *section; /* that the trace is in, or NULL */
    uintptr_t fetched_line;             /* the latest that the trace has logged */
    const uint8_t *unexpected;          /* see arch_emit_expected_jump */
    const char *failure;
};

/* Begins code for `pc`, in an arena that has room, with so many instructions not yet counted. */
void builder_start(struct builder *builder, struct translator *translator, struct arena *arena,
                   uintptr_t pc, int owed);

/* Lets other code come to `code`, which is for where the emitter stands, and has a check of the log
 * of this length. */
void builder_add_entry(struct builder *builder, const uint8_t *code, unsigned uses, size_t length);

/* Sends `branch` to the code of an earlier trace. False if that is out of reach. */
static inline bool builder_link_to(struct builder *builder, struct branch branch,
                                   const uint8_t *code)
{
    arena_note_link(builder->emitter.arena, code);
    return arch_link(branch, code);
}

/* Sends `branch` to the translation of `pc`, or else to an exit. No instruction may be owed. */
void builder_link(struct builder *builder, struct branch branch, uintptr_t pc);

/* Sends it to an exit in any case. */
struct exit *builder_exit(struct builder *builder, struct branch branch, uintptr_t pc,
                          enum exit_kind kind);

/* Ends a path through the trace with a jump to `pc`. */
void builder_leave_for(struct builder *builder, uintptr_t pc);

/* Leaves for the dispatcher, on the way to `pc`, whenever the flag is set. Nothing may be owed. */
void builder_leave_if(struct builder *builder, const bool *flag, uintptr_t pc);

/* Outside a block: counts so many of the instructions that are owed. */
void builder_pay(struct builder *builder, int amount);

/* Leaves for the dispatcher if the code where the emitter stands is no longer these bytes. */
void builder_check_code(struct builder *builder, const uint8_t *bytes, size_t length);

/* After this the code may run. */
void builder_finish(struct builder *builder);

/* Where the log is full; NULL if the code does not log. */
static inline const uint64_t *builder_log_limit(const struct builder *builder)
{
    return instrumentation_logs(builder->instrumentation)
               ? builder->translator->raw->log + LOG_WORDS
               : NULL;
}

/* Where a branch from a trace of this depth comes in. */
static inline const uint8_t *code_entry_for_depth(const struct code_entry *entry, unsigned depth)
{
    return code_entry_code(entry) + (depth < entry->depth ? entry->length : 0);
}

#endif
