/* Stops translated code at the instruction that passes a sampler's threshold.
 *
 * The dispatcher sets a budget, which is what the samplers can gain without passing one. Before it
 * runs, each block takes from that the most that it can add, and leaves if there is not enough. The
 * dispatcher then looks at the real counts. If the block may hold the sample, the thread goes
 * through it in steps, which are traces of one instruction. */
#ifndef ENGINE_TRANSLATE_BUDGET_H
#define ENGINE_TRANSLATE_BUDGET_H

#include "engine/translate/builder.h"

/* The cost of one event. If a sample may have to be found afterwards, no block costs less than 1,
 * so that the next one notices an empty budget. */
enum { BUDGET_UNIT = 64 };

/* Checks for so many iterations of `code`, which are the block of this number. The branch is taken
 * if they are not paid for; its `site` is NULL if they are free. */
struct branch budget_emit_check(struct builder *builder, const struct basic_block *code,
                                uint32_t block, unsigned iterations);

/* Sends such a branch to the dispatcher, with no register lent. */
void budget_leave(struct builder *builder, struct branch branch, uint32_t block);

#endif
