#include "engine/translate/block_table.h"

struct weights block_table_weigh(const struct block_table *table, const struct block *block,
                                 unsigned steps_done)
{
    struct weights sum = {0};
    sum.of[ENGINE_NOT_TAKEN] = block->follows_not_taken;
    sum.of[ENGINE_TAKEN] = (int16_t)-block->follows_not_taken;
    for (unsigned i = 0; i < steps_done; i++) {
        struct weight weight = table->steps[block->first_step + i % block->step_count].weight;
        sum.has_arithmetic |= weight.counters >> ENGINE_FIRST_ARITHMETIC != 0;
        for (unsigned left = weight.counters; left; left &= left - 1) {
            enum engine_counter counter = __builtin_ctz(left);
            sum.of[counter] = (int16_t)(sum.of[counter] + weight_of(weight, counter));
        }
    }
    return sum;
}

static uint32_t add_weighed(struct block_table *table, struct block block)
{
    table->weights[table->count] =
        block_table_weigh(table, &block, block.step_count * block.iterations);
    table->blocks[table->count] = block;
    return table->count++;
}

uint32_t block_table_add(struct block_table *table, const struct basic_block *code,
                         bool follows_not_taken)
{
    struct block block = {
        .pc = code->pc,
        .first_step = table->step_count,
        .step_count = (uint8_t)code->count,
        .iterations = 1,
        .follows_not_taken = follows_not_taken,
        .ends_with_branch = code->count && basic_block_last(code)->flow == FLOW_BRANCH,
    };
    for (unsigned i = 0; i < code->count; i++) {
        const struct instruction *instruction = &code->instructions[i];
        struct step step = {instruction->weight, (int32_t)(instruction->pc - code->pc)};
        bool returns = instruction->flow == FLOW_RETURN;
        if (returns || instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL) {
            step.weight.operations = returns ? STEP_RETURNS : instruction->length;
            block.has_calls = true;
        }
        table->steps[table->step_count++] = step;
    }
    return add_weighed(table, block);
}

uint32_t block_table_add_iterations(struct block_table *table, uint32_t block, unsigned iterations,
                                    bool follows_not_taken)
{
    struct block copy = table->blocks[block];
    copy.iterations = (uint8_t)iterations;
    copy.follows_not_taken = follows_not_taken;
    copy.words = copy.access_count = 0;
    copy.is_strided = false;
    return add_weighed(table, copy);
}

void block_table_share_strides(struct block_table *table, uint32_t block, uint32_t other)
{
    table->blocks[block].first_access = table->blocks[other].first_access;
    table->blocks[block].access_count = table->blocks[other].access_count;
    table->blocks[block].words = 1;
    table->blocks[block].is_strided = true;
}
