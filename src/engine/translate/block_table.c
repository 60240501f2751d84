#include "engine/translate/block_table.h"

bool block_table_reserve(struct block_table *table, uint32_t blocks, uint32_t steps,
                         uint32_t accesses)
{
    if (!table->blocks) {
        table->block_memory =
            (struct growing){table->first.blocks, sizeof table->first.blocks, false};
        table->weight_memory =
            (struct growing){table->first.weights, sizeof table->first.weights, false};
        table->step_memory = (struct growing){table->first.steps, sizeof table->first.steps, false};
    }
    bool has_room =
        table->count + blocks <= MAX_BLOCKS && table->step_count + steps <= MAX_STEPS &&
        table->access_count + accesses <= MAX_ACCESSES &&
        placement_reserve(&table->block_memory, sizeof *table->blocks, table->count, blocks) &&
        placement_reserve(&table->weight_memory, sizeof *table->weights, table->count, blocks) &&
        placement_reserve(&table->step_memory, sizeof *table->steps, table->step_count, steps) &&
        placement_reserve(&table->access_memory, sizeof *table->accesses, table->access_count,
                          accesses);
    table->blocks = table->block_memory.items;
    table->weights = table->weight_memory.items;
    table->steps = table->step_memory.items;
    table->accesses = table->access_memory.items;
    return has_room;
}

void block_table_destroy(struct block_table *table)
{
    placement_free(&table->block_memory);
    placement_free(&table->weight_memory);
    placement_free(&table->step_memory);
    placement_free(&table->access_memory);
}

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

static enum engine_step step_of(enum flow flow)
{
    return flow == FLOW_RETURN                               ? STEP_RETURNED
           : flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL ? STEP_CALLED
                                                             : STEP_STAYED;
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
        .first_does = code->count ? step_of(code->instructions->flow) : STEP_STAYED,
    };
    for (unsigned i = 0; i < code->count; i++)
        table->steps[table->step_count++] = (struct step){code->instructions[i].weight};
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

uint32_t block_table_add_copy(struct block_table *table, struct block block,
                              const struct step *steps)
{
    block.first_step = table->step_count;
    for (unsigned i = 0; i < block.step_count; i++)
        table->steps[table->step_count++] = steps[i];
    return add_weighed(table, block);
}

void block_table_share_strides(struct block_table *table, uint32_t block, uint32_t other)
{
    table->blocks[block].first_access = table->blocks[other].first_access;
    table->blocks[block].access_count = table->blocks[other].access_count;
    table->blocks[block].words = 1;
    table->blocks[block].is_strided = true;
}
