/* The trace that is being written, and its ways out. */
#ifndef ENGINE_TRANSLATE_BUILDER_H
#define ENGINE_TRANSLATE_BUILDER_H

#include "engine/translate/translator.h"

struct builder {
    struct emitter emitter;
    struct translator *translator;
    const struct instrumentation *instrumentation;
    struct block_table *table;
    const uint8_t *start; /* of its code */
    uint32_t first_exit;
    struct trace *trace;
    const struct rseq_section *section; /* that the trace is in, or NULL */
    uintptr_t fetched_line;             /* the latest that the trace has logged */
    const char *failure;
};

/* Begins code for `pc`, in an arena that has room. */
struct builder builder_start(struct translator *translator, struct arena *arena, uintptr_t pc);

/* Sends `branch` to the translation of `pc`, or else to an exit. */
void builder_link(struct builder *builder, struct branch branch, uintptr_t pc);

/* Sends it to an exit in any case. */
struct exit *builder_exit(struct builder *builder, struct branch branch, uintptr_t pc,
                          enum exit_kind kind);

/* Ends a path through the trace with a jump to `pc`. */
void builder_leave_for(struct builder *builder, uintptr_t pc);

/* Writes the exits' stubs, after which the code may run. */
void builder_finish(struct builder *builder);

/* Where the log is full; NULL if the code does not log. */
static inline const uint64_t *builder_log_limit(const struct builder *builder)
{
    return instrumentation_logs(builder->instrumentation)
               ? builder->translator->raw->log + LOG_WORDS
               : NULL;
}

#endif
