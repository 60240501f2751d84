#include "engine/replay/log.h"

#include <string.h>

#include "engine/replay/records.h"
#include "engine/replay/words.h"

/* In words. Even at a threshold of 1, a sampler can queue all the samples of a log this long. */
enum { SHORTEST_LOG = 24 };

void log_replay(struct replay *replay, enum replayer by)
{
    if (!instrumentation_logs(replay->instrumentation))
        return;
    const uint64_t *end = __atomic_load_n(replay->log_end, __ATOMIC_ACQUIRE);
    if (replay->instrumentation->logs_records)
        records_replay(replay, replay->replayed, end);
    else
        words_replay(replay, replay->replayed, end);
    /* The thread itself cannot get here between a branch not taken and the record that says so. */
    if (by == BY_OWN_THREAD)
        records_close_branch(replay);
    replay->replayed = end;
    samplers_raise_signal(&replay->samplers);
}

void log_restart(struct replay *replay)
{
    /* A short log keeps a sample's signal close behind the instruction that caused it. */
    int64_t words = LOG_WORDS;
    for (const struct engine_sampler *sampler = replay->samplers.first; sampler;
         sampler = sampler->next) {
        /* The call history makes up for lateness, so long as it and the queue have room. */
        int64_t most = sampler->keeps_calls ? sampler->threshold * 8 : sampler->threshold / 8;
        if (sampler->keeps_calls && most > CALL_HISTORY_WORDS / 2)
            most = CALL_HISTORY_WORDS / 2;
        if (most < words)
            words = most;
    }
    replay->replayed = *replay->log_end =
        replay->raw->log + LOG_WORDS - (words < SHORTEST_LOG ? SHORTEST_LOG : words);
}

static uint64_t strides_done(const struct replay *replay, const struct block *block,
                             unsigned steps_done)
{
    unsigned accesses = steps_done / block->step_count * block->access_count;
    for (unsigned i = 0; i < block->access_count; i++)
        accesses +=
            replay->table->accesses[block->first_access + i].step < steps_done % block->step_count;
    return word_of_strides(block->access_count, accesses);
}

/* Writes the words that translated code has not come to. */
static void complete_access(const struct access *access, const struct pc_map_entry *entry,
                            unsigned steps, uint64_t *words,
                            const uint64_t registers[MAX_REGISTERS])
{
    if (access->form == FORM_STRING && entry->in_string) {
        for (unsigned i = 0; i < access->string.count; i++)
            words[2 + 2 * i] = registers[access->string.registers[i]];
    } else if (access->step >= steps) {
        for (unsigned i = 0; i < access->words; i++)
            words[i] = WORD_SKIPPED;
    } else if (access->kind == ACCESS_FETCH) {
        words[0] = word_of_fetch(access->origin);
    }
}

void log_cut_short(struct replay *replay, const struct pc_map_entry *entry,
                   const uint64_t registers[MAX_REGISTERS])
{
    const struct block *block = &replay->table->blocks[entry->block];
    if (block->words == 0)
        return;
    if (!entry->is_logged)
        *replay->log_end += block->words;
    uint64_t *words = *replay->log_end - block->words;
    if (words < replay->replayed) /* by another thread, during a system call */
        return;
    if (block->is_strided) {
        *words = strides_done(replay, block, entry->steps_done);
        return;
    }
    unsigned steps =
        block->iterations == 1 ? entry->steps_done : entry->steps_done % block->step_count;
    const struct access *access = replay->table->accesses + block->first_access;
    for (const struct access *past = access + block->access_count; access < past; access++)
        complete_access(access, entry, steps, words + access->word, registers);
    if (replay->instrumentation->logs_records) {
        struct record_header header = {entry->block, (uint16_t)steps, true, entry->in_string};
        memcpy(words, &header, sizeof header);
    }
}
