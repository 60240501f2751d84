#include "engine/replay/call_history.h"

#include "base/sample.h"

static bool is_listening(const struct call_history *history)
{
    return history->sampler->sample_count && history->length < CALL_HISTORY_WORDS;
}

static void append(struct call_history *history, uint64_t word)
{
    history->words[history->length] = history->length + 1 < CALL_HISTORY_WORDS ? word : SINCE_LOST;
    history->words[++history->length] = 0;
}

/* A return cancels the call before it, unless a sample lies between them. */
void call_history_arrive(struct call_history *history, uintptr_t pc)
{
    if (!history->length || !is_listening(history))
        return;
    uint64_t *last = &history->words[history->length - 1];
    if (*last != SINCE_RETURN)
        return;
    *last += pc;
    if (history->length >= history->latest_mark + 2 && last[-1] == SINCE_CALL + pc)
        history->words[history->length -= 2] = 0;
}

static uintptr_t pc_of(const struct call_history *history, unsigned step)
{
    return block_table_pc(history->table, history->block, step);
}

static void pass_steps(struct call_history *history, unsigned end)
{
    for (unsigned step = history->next_step; step < end && is_listening(history); step++) {
        struct weight weight = history->table->steps[history->block->first_step + step].weight;
        if (!weight_of(weight, ENGINE_JUMPS) || !weight.operations)
            continue;
        append(history, weight.operations == STEP_RETURNS
                            ? SINCE_RETURN
                            : SINCE_CALL + pc_of(history, step) + weight.operations);
    }
    history->next_step = end;
}

void call_history_close_block(struct call_history *history)
{
    pass_steps(history, history->steps);
    history->steps = 0;
}

const uint64_t *call_history_mark(struct call_history *history, uintptr_t pc)
{
    unsigned step = history->next_step;
    while (step < history->steps && pc_of(history, step) != pc)
        step++;
    if (step < history->steps)
        pass_steps(history, step);
    if (history->sampler->sample_count == 0)
        history->words[history->length = 0] = 0;
    history->latest_mark = history->length - (history->length == CALL_HISTORY_WORDS);
    return &history->words[history->latest_mark];
}
