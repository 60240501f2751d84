#include "engine/replay/records.h"

#include <string.h>

#include "engine/replay/replay_access.h"

/* ---- One record ---- */

static inline void close_branch(struct replay *replay, bool is_taken)
{
    uintptr_t pc = replay->open_branch;
    if (!pc)
        return;
    replay->open_branch = 0;
    if (replay->samplers.counters)
        samplers_advance(&replay->samplers, is_taken ? ENGINE_TAKEN : ENGINE_NOT_TAKEN, 1, pc);
    if (!(replay->models.wanted & ENGINE_PREDICTOR_MASK))
        return;
    enum engine_counter outcome = predictor_learn(&replay->models.predictor, pc, is_taken)
                                      ? ENGINE_PREDICTED
                                      : ENGINE_MISPREDICTED;
    replay->totals[outcome]++;
    if (replay->samplers.counters)
        samplers_advance(&replay->samplers, outcome, 1, pc);
}

void records_close_branch(struct replay *replay)
{
    close_branch(replay, true);
}

/* A branch's direction is known only from the record after it. */
static inline void replay_branch(struct replay *replay, const struct block *block, unsigned steps)
{
    close_branch(replay, !block->follows_not_taken);
    if (block->ends_with_branch && steps == block->step_count)
        replay->open_branch = block_table_pc(replay->table, block, steps - 1);
}

static void sample_exact_counters(struct replay *replay, const struct block *block, unsigned steps)
{
    if (steps == block->step_count &&
        samplers_pass_block(&replay->samplers,
                            &replay->table->weights[block - replay->table->blocks]))
        return;
    for (unsigned step = 0; step < steps; step++) {
        struct weight weight = replay->table->steps[block->first_step + step].weight;
        engine_mask counters =
            weight.counters & replay->samplers.counters & ~ENGINE_BIT(ENGINE_TAKEN);
        for (; counters; counters &= counters - 1) {
            enum engine_counter counter = __builtin_ctzll(counters);
            samplers_advance(&replay->samplers, counter, (uint64_t)weight_of(weight, counter),
                             block_table_pc(replay->table, block, step));
        }
    }
}

static void replay_accesses(struct replay *replay, const struct block *block,
                            struct record_header header, const uint64_t *record)
{
    unsigned fetch_hits = header.steps_done;
    const struct access *access = replay->table->accesses + block->first_access;
    for (const struct access *past = access + block->access_count; access < past; access++) {
        if (access->step >= header.steps_done &&
            !(header.has_string && access->form == FORM_STRING))
            continue;
        unsigned level = replay_access(replay, replay->models.wanted, access, record + access->word,
                                       block_table_pc(replay->table, block, access->step));
        fetch_hits -= fetch_hits && level && access->kind == ACCESS_FETCH;
    }
    if (replay->samplers.counters & ENGINE_BIT(ENGINE_SERVED(ACCESS_FETCH, 0)))
        samplers_advance(&replay->samplers, ENGINE_SERVED(ACCESS_FETCH, 0), fetch_hits, block->pc);
}

static const uint64_t *replay_record(struct replay *replay, const uint64_t *record)
{
    struct call_history *history = &replay->samplers.history;
    struct record_header header;
    memcpy(&header, record, sizeof header);
    const struct block *block = &replay->table->blocks[header.block];
    if (!header.is_cut_short)
        header.steps_done = block->step_count;
    if (history->sampler)
        call_history_arrive(history, block->pc);
    if (replay->samplers.counters || (replay->models.wanted & ENGINE_PREDICTOR_MASK))
        replay_branch(replay, block, header.steps_done);
    if (history->sampler)
        call_history_open_block(history, replay->table, block, header.steps_done);
    if (replay->samplers.counters & ENGINE_EXACT_MASK)
        sample_exact_counters(replay, block, header.steps_done);
    if (replay->models.wanted & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK))
        replay_accesses(replay, block, header, record);
    if (history->steps)
        call_history_close_block(history);
    return record + block->words;
}

/* ---- A record that repeats ----
 * A tight loop that touches the same addresses each time fills the log with one record. Once an
 * iteration of it misses nowhere, LRU order and the predictor stand still, and every further one
 * only adds what that one did. */

/* How often replay looks for a repeating record, and how many copies make skipping worth a try. */
enum { STRETCH_WORDS = 1024, FEWEST_ITERATIONS = 16, WORDS_AT_ONCE = 64 };

/* How many copies of the record follow it. */
static size_t count_repeats(const struct replay *replay, const uint64_t *record,
                            const uint64_t *end)
{
    if (*record >= MAX_BLOCKS)
        return 0;
    size_t words = replay->table->blocks[*record].words;
    const uint64_t *next = record + words;
    if (next >= end || *next != *record)
        return 0;
    while (end - next >= WORDS_AT_ONCE &&
           memcmp(next, next - words, WORDS_AT_ONCE * sizeof *next) == 0)
        next += WORDS_AT_ONCE;
    while (next < end && *next == *(next - words))
        next++;
    return (size_t)(next - record) / words - 1;
}

static bool is_miss(enum engine_counter counter)
{
    if (counter >= ENGINE_FIRST_SERVED)
        return (counter - ENGINE_FIRST_SERVED) % (MODEL_CACHE_LEVELS + 1) != 0;
    return counter == ENGINE_MISPREDICTED || counter == ENGINE_FETCH_WALKS ||
           counter == ENGINE_DATA_WALKS;
}

static int64_t sum_of(const int64_t gains[ENGINE_COUNTERS], engine_mask counters)
{
    int64_t sum = 0;
    for (; counters; counters &= counters - 1)
        sum += gains[__builtin_ctzll(counters)];
    return sum;
}

/* Accounts for up to `most` more iterations of `block`, and returns how many. The last two records
 * to be replayed must have been such iterations, and `before` the totals between them. Stops short
 * of a sample. */
static size_t skip_repeats(struct replay *replay, uint32_t block,
                           const uint64_t before[ENGINE_COUNTERS], size_t most)
{
    bool predicts = (replay->models.wanted & ENGINE_PREDICTOR_MASK) &&
                    replay->table->blocks[block].ends_with_branch;
    if (predicts && !predictor_is_settled(&replay->models.predictor))
        return 0;
    if (replay->samplers.history.sampler && replay->table->blocks[block].has_calls)
        return 0;
    int64_t gains[ENGINE_COUNTERS];
    for (enum engine_counter counter = 0; counter < ENGINE_COUNTERS; counter++) {
        gains[counter] = counter < ENGINE_EXACT_COUNTERS
                             ? replay->table->weights[block].of[counter]
                             : (int64_t)(replay->totals[counter] - before[counter]);
        if (gains[counter] && is_miss(counter))
            return 0;
    }

    /* Translated code has counted the iterations and their plain accesses, but samplers must hear.
     */
    int64_t seen[ENGINE_COUNTERS];
    memcpy(seen, gains, sizeof seen);
    replay_add_plain_accesses((uint64_t *)seen);

    int64_t iterations = (int64_t)most;
    for (const struct engine_sampler *sampler = replay->samplers.first; sampler;
         sampler = sampler->next) {
        int64_t gain = sum_of(seen, sampler->counters);
        if (gain > 0 && (sampler->remaining - 1) / gain < iterations)
            iterations = (sampler->remaining - 1) / gain;
    }
    for (struct engine_sampler *sampler = replay->samplers.first; sampler; sampler = sampler->next)
        sampler->remaining -= iterations * sum_of(seen, sampler->counters);
    for (int counter = ENGINE_EXACT_COUNTERS; counter < ENGINE_COUNTERS; counter++)
        replay->totals[counter] += (uint64_t)(iterations * gains[counter]);
    return (size_t)iterations;
}

/* `iterations` copies of one record. */
static const uint64_t *replay_iterations(struct replay *replay, const uint64_t *record,
                                         size_t iterations)
{
    uint32_t block = (uint32_t)*record;
    size_t words = replay->table->blocks[block].words;
    const uint64_t *end = record + iterations * words;
    uint64_t before[ENGINE_COUNTERS];
    for (record = replay_record(replay, record); record < end;) {
        memcpy(before, replay->totals, sizeof before);
        record = replay_record(replay, record);
        size_t skipped = skip_repeats(replay, block, before, (size_t)(end - record) / words);
        record += skipped * words;
        for (int i = 0; skipped < FEWEST_ITERATIONS && i < FEWEST_ITERATIONS && record < end; i++)
            record = replay_record(replay, record); /* so that trying costs little */
    }
    return end;
}

/* ---- Records between samples ---- */

/* The sampler, if it is all that replay serves and needs only the sum of each block's weights. */
static struct engine_sampler *lone_sampler(const struct replay *replay)
{
    const engine_mask directions = ENGINE_BIT(ENGINE_TAKEN) | ENGINE_BIT(ENGINE_NOT_TAKEN);
    const engine_mask models = ENGINE_PREDICTOR_MASK | ENGINE_CACHE_MASK | ENGINE_TLB_MASK;
    struct engine_sampler *sampler = replay->samplers.first;
    return sampler && !sampler->next && !(replay->models.wanted & models) &&
                   !(sampler->counters & (directions | ~ENGINE_EXACT_MASK))
               ? sampler
               : NULL;
}

/* Passes the whole records that come before the sampler's next sample. With no model each is one
 * word, and a constant step spares the processor a chain of loads. */
static const uint64_t *pass_unsampled(const struct replay *replay, struct engine_sampler *sampler,
                                      const uint64_t *record, const uint64_t *end)
{
    int64_t remaining = sampler->remaining;
    for (; record < end && *record < MAX_BLOCKS && replay->table->blocks[*record].words == 1;
         record++) {
        int64_t gain = 0;
        for (engine_mask left = sampler->counters; left; left &= left - 1)
            gain += replay->table->weights[*record].of[__builtin_ctzll(left)];
        if (gain >= remaining)
            break;
        remaining -= gain;
    }
    sampler->remaining = remaining;
    return record;
}

void records_replay(struct replay *replay, const uint64_t *record, const uint64_t *end)
{
    struct engine_sampler *lone = lone_sampler(replay);
    while (record < end) {
        size_t iterations = 1 + count_repeats(replay, record, end);
        if (iterations >= FEWEST_ITERATIONS) {
            record = replay_iterations(replay, record, iterations);
            continue;
        }
        const uint64_t *stretch = end - record > STRETCH_WORDS ? record + STRETCH_WORDS : end;
        while (record < stretch) {
            if (lone && !(lone->keeps_calls && lone->sample_count))
                record = pass_unsampled(replay, lone, record, stretch);
            if (record < stretch)
                record = replay_record(replay, record);
        }
    }
}
