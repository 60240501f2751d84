#include "engine/source.h"

#include "engine/switch.h"

enum { FARTHEST_STEP = 1 << 30 };

void source_clear(struct source_block *source, uintptr_t pc)
{
    source->pc = pc;
    source->count = 0;
    source->most_words = 1;
    source->registers = REGISTER_BIT(RSP);
    source->written = 0;
}

static unsigned most_words_of(const struct instruction *instruction)
{
    unsigned words = 2; /* its fetches */
    for (unsigned i = 0; i < instruction->memory_count; i++)
        words += instruction->memory[i].is_plain      ? 1
                 : instruction->memory[i].lanes.count ? 2 + LANE_INDEX_WORDS + LANE_MASK_WORDS
                                                      : 3;
    return words;
}

/* A system call is a block of its own. A block that logs must leave two registers free. */
static bool can_join(const struct source_block *source, const struct recipe *recipe,
                     const struct instruction *instruction)
{
    return instruction->flow != FLOW_SYSCALL &&
           source->most_words + most_words_of(instruction) <= BLOCK_LOG_WORDS &&
           (!recipe_logs(recipe) ||
            __builtin_popcount(source->registers | instruction->registers) <= REGISTERS - 2);
}

static bool can_follow(const struct source_block *source, const struct code_range *range,
                       uintptr_t target)
{
    if (range->is_checked || target < range->start || target >= range->end ||
        address_in_library(target) || target - source->pc + FARTHEST_STEP > 2UL * FARTHEST_STEP)
        return false;
    for (unsigned i = 0; i < source->count; i++)
        if (source->instructions[i].pc == target)
            return false;
    return true;
}

/* Where the block goes on, or 0. A rep instruction ends one. In code that may change, so does a
 * store, since the next block checks its source. */
static uintptr_t next_in_block(const struct source_block *source, const struct code_range *range)
{
    const struct instruction *last = source_last(source);
    if (last->flow == FLOW_JUMP || last->flow == FLOW_CALL)
        return can_follow(source, range, last->target) ? last->target : 0;
    bool ends = last->flow != FLOW_NEXT || last->repeats || instruction_end(last) >= range->end ||
                (range->is_checked && weight_of(last->weight, ENGINE_STORES));
    return ends ? 0 : instruction_end(last);
}

const char *source_read(struct source_block *source, struct decode_cache *known,
                        const struct recipe *recipe, const struct code_range *range, uintptr_t pc,
                        unsigned most)
{
    source_clear(source, pc);
    do {
        struct instruction *instruction = &source->instructions[source->count];
        const char *failure = decode_cache_find(known, pc, range->limit, instruction);
        if (failure)
            return source->count ? NULL : failure;
        if (source->count && !can_join(source, recipe, instruction))
            break;
        source->registers |= instruction->registers;
        source->written |= instruction->written;
        source->most_words += most_words_of(instruction);
        source->count++;
    } while (source->count < most && (pc = next_in_block(source, range)));
    return NULL;
}
