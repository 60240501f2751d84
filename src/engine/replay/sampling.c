#include "engine/replay/sampling.h"

#include "engine/replay/counts.h"
#include "engine/replay/log.h"
#include "engine/translate/budget.h"

/* Less than the cost of what has no bound. */
enum { LARGEST_BUDGET = 1 << 30 };

static int64_t look(struct replay *replay, const struct sampling_point *point)
{
    struct replay *second = replay->second;
    uint64_t totals[ENGINE_COUNTERS];
    if ((replay->samplers.counters | (second ? second->samplers.counters : 0)) & ~ENGINE_EXACT_MASK)
        log_replay(replay);
    raw_counts_read(&replay->raw->counts, replay->classes, replay->instrumentation->counters,
                    totals);
    int64_t room = samplers_look(&replay->samplers, totals, point);
    if (!second)
        return room;
    counts_make_seconds(second, totals);
    int64_t other = samplers_look(&second->samplers, totals, point);
    return other < room ? other : room;
}

bool sampling_renew(struct replay *replay, uint32_t number)
{
    const struct block *block = &replay->table->blocks[number];
    const struct engine_sample here = {.pc = block->pc};
    int64_t room =
        look(replay,
             &(struct sampling_point){replay->has_stepped ? replay->latest_step : here, block->pc,
                                      replay->table->steps[block->first_step].weight});
    int64_t budget =
        room < LARGEST_BUDGET / BUDGET_UNIT ? (room + 1) * BUDGET_UNIT - 1 : LARGEST_BUDGET;
    replay->has_stepped = budget < block->first_cost;
    replay->latest_step = (struct engine_sample){.pc = block->pc, .step = block->first_does};
    replay->raw->budget = replay->has_stepped ? block->first_cost : budget;
    return budget < block->cost;
}

void sampling_catch_up(struct replay *replay)
{
    if (replay->has_stepped)
        look(replay, &(struct sampling_point){.latest = replay->latest_step});
}
