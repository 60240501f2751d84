/* Emits the code that appends a block to the log, and enters its accesses in the block table. */
#ifndef ENGINE_TRANSLATE_EMIT_LOG_H
#define ENGINE_TRANSLATE_EMIT_LOG_H

#include "engine/translate/builder.h"

/* Begins an iteration of the block that the builder is in. */
void emit_log_begin(struct builder *builder);

/* Logs the lines that the instructions are fetched from. */
void emit_log_fetches(struct builder *builder, const struct basic_block *block);

/* Comes before the instruction, which is step `step` of its block. */
void emit_log_operands(struct builder *builder, const struct instruction *instruction,
                       unsigned step, const bool is_redundant[MAX_MEMORY_OPERANDS]);

/* Comes after a string instruction. */
void emit_log_finish_string(struct builder *builder);

/* Ends the iteration. */
void emit_log_finish(struct builder *builder);

/* Logs all the iterations of the strided block that the builder is in. */
void emit_log_strides(struct builder *builder);

/* Just before the conditional branch that ends the block. */
void emit_log_branch(struct builder *builder, const struct basic_block *block);

/* Outside a block: the branch that ends this one has been taken so often, or if 0 once not. */
void emit_log_loop_branch(struct builder *builder, const struct basic_block *block, unsigned taken);

#endif
