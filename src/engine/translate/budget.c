#include "engine/translate/budget.h"

/* For a string, whose length is not known. It is more than any budget. */
enum { ENDLESS = INT32_MAX };

static engine_mask served(enum access_kind kind)
{
    return ENGINE_BIT(ENGINE_SERVED(kind + 1, 0)) - ENGINE_BIT(ENGINE_SERVED(kind, 0));
}

static int64_t most_accesses(const struct instruction *instruction)
{
    int64_t count = 0;
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        const struct memory_operand *operand = &instruction->memory[i];
        count += operand->lanes.count ? operand->lanes.count
                                      : (operand->size + LARGEST_ACCESS - 1) / LARGEST_ACCESS;
    }
    return instruction->repeats ? ENDLESS : count;
}

/* `line` is that of the latest fetch. */
static int64_t most_gain(engine_mask sampled, const struct instruction *instruction, uintptr_t line)
{
    int64_t gain = 0;
    for (engine_mask left = sampled & ENGINE_EXACT_MASK & ~ENGINE_DIRECTION_MASK; left;
         left &= left - 1)
        gain += weight_of(instruction->weight, __builtin_ctzll(left));
    if (sampled & (ENGINE_DIRECTION_MASK | ENGINE_PREDICTOR_MASK))
        gain += instruction->flow == FLOW_BRANCH;
    if (sampled & (served(ACCESS_READ) | served(ACCESS_WRITE) | ENGINE_BIT(ENGINE_DATA_WALKS)))
        gain += most_accesses(instruction);
    uintptr_t first = instruction->pc / L1_LINE_SIZE;
    if (sampled & (served(ACCESS_FETCH) | ENGINE_BIT(ENGINE_FETCH_WALKS)))
        gain += (first != line || (sampled & ENGINE_BIT(ENGINE_SERVED(ACCESS_FETCH, 0)))) +
                ((instruction_end(instruction) - 1) / L1_LINE_SIZE != first);
    return gain;
}

static int32_t cost_of(const struct instrumentation *instrumentation, int64_t gain)
{
    return gain >= ENDLESS / BUDGET_UNIT ? ENDLESS
           : gain                        ? (int32_t)gain * BUDGET_UNIT
                                         : instrumentation->samples_afterwards;
}

/* The dispatcher would abort a restartable sequence, so a debt of one stops the block after it. */
struct branch budget_emit_check(struct builder *builder, const struct basic_block *code,
                                uint32_t block, unsigned iterations)
{
    const struct instrumentation *instrumentation = builder->instrumentation;
    if (!instrumentation->sampled || !code->count)
        return (struct branch){0};
    int64_t gain = 0;
    uintptr_t line = 0;
    for (unsigned i = 0; i < code->count; i++) {
        gain += most_gain(instrumentation->sampled, &code->instructions[i], line);
        line = (instruction_end(&code->instructions[i]) - 1) / L1_LINE_SIZE;
    }
    struct block *known = &builder->table->blocks[block];
    known->cost = cost_of(instrumentation, gain * iterations);
    known->first_cost =
        cost_of(instrumentation, most_gain(instrumentation->sampled, code->instructions, 0));
    if (!known->cost)
        return (struct branch){0};
    struct branch branch =
        arch_emit_budget_check(&builder->emitter, &builder->translator->raw->budget, known->cost);
    if (!builder->section)
        return branch;
    arch_link(branch, builder->emitter.code->next);
    return (struct branch){0};
}

void budget_leave(struct builder *builder, struct branch branch, uint32_t block)
{
    if (branch.site)
        builder_exit(builder, branch, builder->table->blocks[block].pc, EXIT_BUDGET)->number =
            block;
}
