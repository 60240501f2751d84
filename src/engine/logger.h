/* Writes the code that appends a block to the log, in the form that log.h describes. */
#ifndef ENGINE_LOGGER_H
#define ENGINE_LOGGER_H

#include "engine/builder.h"
#include "engine/source.h"

/* Begins a round of the block that the builder is in. */
void logger_begin(struct builder *builder);

/* Logs the lines that the instructions are fetched from. */
void logger_fetches(struct builder *builder, const struct source_block *source);

/* Comes before the instruction, which is step `step` of its block. */
void logger_operands(struct builder *builder, const struct instruction *instruction, unsigned step,
                     const bool is_needless[MAX_MEMORY_OPERANDS]);

/* Comes after a rep instruction. */
void logger_finish_string(struct builder *builder);

/* Ends the round. */
void logger_finish(struct builder *builder);

/* Makes `block` a strided one, with the accesses of `other`. */
void logger_share_strides(struct engine *engine, uint32_t block, uint32_t other);

/* Logs all the rounds of the strided block that the builder is in. */
void logger_strides(struct builder *builder);

/* With RCX spilled, branches if the log is full. */
struct near_fixup logger_branch_if_full(struct builder *builder);

#endif
