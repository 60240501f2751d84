#include "engine/log.h"

#include <string.h>

#include "engine/flat_log.h"
#include "engine/records.h"
#include "engine/strides.h"
#include "engine/watch.h"

/* In words. Even at a threshold of 1, a watch can queue all the samples of a log this long. */
enum { SHORTEST_LOG = 24 + LABELS_AT_ONCE };

void log_create(struct engine *engine)
{
    memset(engine->log.labels, LABEL_FREE, LOG_WORDS);
    engine->log_index = -LOG_WORDS;
}

static uint8_t label_of(const struct access *access)
{
    if (access->form != ACCESS_PLAIN)
        return LABEL_COMPLEX;
    return (uint8_t)(access->size | (access->kind == ENGINE_WRITE ? LABEL_WRITES : 0));
}

void log_label_block(const struct engine *engine, const struct block *block, unsigned steps_done,
                     uint8_t *labels)
{
    memset(labels, block->is_strided ? LABEL_COMPLEX : LABEL_SKIP, block->words);
    if (block->is_strided)
        return;
    const struct access *access = engine->accesses + block->first_access;
    for (const struct access *past = access + block->access_count; access < past; access++)
        if (access->step < steps_done)
            labels[access->word] = label_of(access);
}

static size_t end_from(const struct engine *engine, size_t position)
{
    const char *labels = (const char *)engine->log.labels;
    size_t end = (size_t)(strchrnul(labels + position, LABEL_FREE) - labels);
    atomic_thread_fence(memory_order_acquire);
    return end;
}

void log_replay(struct engine *engine)
{
    if (!recipe_logs(&engine->recipe))
        return;
    size_t end = end_from(engine, engine->log_replayed);
    if (engine->recipe.logs_records)
        end = records_replay(engine, engine->log_replayed, end);
    else
        flat_log_replay(engine, engine->log_replayed, end);
    /* The thread itself cannot get here between a branch not taken and the record that says so. */
    if (engine == engine_thread.own)
        records_close_branch(engine);
    engine->log_replayed = end;
    watch_raise_signal(engine);
}

bool log_catch_up(struct engine *engine)
{
    engine->log_index =
        (int64_t)end_from(engine, (size_t)(LOG_WORDS + engine->log_index)) - LOG_WORDS;
    return engine->log_index + LABELS_AT_ONCE >= 0;
}

void log_restart(struct engine *engine)
{
    size_t end = end_from(engine, engine->log_start);
    size_t within = end < LOG_WORDS ? end : LOG_WORDS;
    memset(engine->log.labels + engine->log_start, LABEL_FREE, within - engine->log_start);
    memset(engine->log.labels + LOG_WORDS, LABEL_BEYOND, end - within + LABELS_AT_ONCE);

    /* A short log keeps a sample's signal close behind the instruction that caused it. */
    int64_t words = LOG_WORDS;
    for (const struct engine_watch *watch = engine->watches; watch; watch = watch->next)
        if (watch->threshold / 8 < words)
            words = watch->threshold / 8;
    engine->log_index = words < SHORTEST_LOG ? -SHORTEST_LOG : -words;
    engine->log_start = engine->log_replayed = (size_t)(LOG_WORDS + engine->log_index);
}

/* Writes the words that translated code has not come to. */
static void complete_words(const struct engine *engine, const struct point *point, uint64_t *words,
                           uint8_t *labels, const uint64_t registers[REGISTERS])
{
    const struct block *block = &engine->blocks[point->block];
    const struct access *access = engine->accesses + block->first_access;
    for (const struct access *past = access + block->access_count; access < past; access++) {
        if (access->kind == ENGINE_FETCH)
            words[access->word] = access->origin;
        if (access->form != ACCESS_STRING || !point->in_string)
            continue;
        labels[access->word] = LABEL_COMPLEX;
        for (unsigned i = 0; i < access->string.count; i++)
            words[access->word + 2 + 2 * i] = registers[access->string.registers[i]];
    }
}

static uint64_t strides_done(const struct engine *engine, const struct block *block,
                             unsigned steps_done)
{
    unsigned accesses = steps_done / block->step_count * block->access_count;
    for (unsigned i = 0; i < block->access_count; i++)
        accesses += engine->accesses[block->first_access + i].step < steps_done % block->step_count;
    return strides_word(block->access_count, accesses);
}

void log_cut_short(struct engine *engine, const struct point *point,
                   const uint64_t registers[REGISTERS])
{
    const struct block *block = &engine->blocks[point->block];
    if (block->words == 0)
        return;
    size_t position = end_from(engine, engine->log_start) - (point->is_logged ? block->words : 0);
    if (position < engine->log_replayed) { /* another thread has replayed the whole of it */
        engine->open_branch = 0;
        return;
    }
    unsigned steps = block->rounds == 1 ? point->steps_done : point->steps_done % block->step_count;
    uint64_t *words = engine->log.words + position;
    log_label_block(engine, block, steps, engine->log.labels + position);
    if (block->is_strided)
        *words = strides_done(engine, block, point->steps_done);
    else
        complete_words(engine, point, words, engine->log.labels + position, registers);
    if (engine->recipe.logs_records) {
        struct header header = {point->block, (uint16_t)steps, true, point->in_string};
        memcpy(words, &header, sizeof header);
    }
}
