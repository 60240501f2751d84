#include "engine/replay/log.h"

#include "engine/replay/branches.h"
#include "engine/replay/words.h"

/* The engine's own work goes into `totals`, whoever's the models are. */
static void replay_words(struct replay *replay, const uint64_t *start, const uint64_t *end,
                         uint64_t totals[ENGINE_COUNTERS])
{
    words_replay(replay, start, end);
    if (replay->models.wanted & ENGINE_TLB_MASK) {
        totals[ENGINE_KERNEL_NS] += (uint64_t)replay->models.page_sizes->asking_ns;
        replay->models.page_sizes->asking_ns = 0;
    }
}

void log_replay(struct replay *replay)
{
    if (!instrumentation_logs(replay->instrumentation) || !replay->log_end)
        return;
    const uint64_t *start = replay->replayed;
    const uint64_t *end = replay->replayed = __atomic_load_n(replay->log_end, __ATOMIC_ACQUIRE);
    replay->totals[ENGINE_LOGGED] += (uint64_t)(end - start);
    if (replay->instrumentation->logs_branches) {
        size_t before = replay->sifted_count;
        branches_replay(replay, start, end);
        start = replay->sifted + before;
        end = replay->sifted + replay->sifted_count;
    }
    if (replay->second)
        replay_words(replay->second, start, end, replay->totals);
    replay_words(replay, start, end, replay->totals);
}

void log_restart(struct replay *replay)
{
    replay->replayed = *replay->log_end = replay->raw->log;
    replay->sifted_count = 0;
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
}
