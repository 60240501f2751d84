#include "engine/touches.h"

#include "engine/cache_batch.h"
#include "engine/watch.h"

struct toucher {
    struct engine *engine;
    engine_mask models;
    uintptr_t pc;
};

static inline void tell_watches(const struct toucher *toucher, enum engine_counter counter,
                                uint64_t amount)
{
    if (toucher->engine->watched & ENGINE_BIT(counter))
        watch_advance(toucher->engine, counter, amount, toucher->pc);
}

/* The access has been counted as a hit in L1. Watches hear of a fetch only if it misses. */
static inline unsigned touch(const struct toucher *toucher, enum engine_access kind,
                             uint64_t address, unsigned size)
{
    struct engine *engine = toucher->engine;
    bool is_fetch = kind == ENGINE_FETCH;
    unsigned level = 0;
    if (toucher->models & ENGINE_CACHE_MASK) {
        level = cache_model_access(&engine->caches, address, size);
        engine->totals[ENGINE_SERVED(kind, 0)]--;
        engine->totals[ENGINE_SERVED(kind, level)]++;
        if (level || !is_fetch)
            tell_watches(toucher, ENGINE_SERVED(kind, level), 1);
    }
    unsigned walks = toucher->models & ENGINE_TLB_MASK
                         ? tlb_model_walks(is_fetch ? engine->tlbs.instructions : engine->tlbs.data,
                                           address & ~FETCH_MARK, size)
                         : 0;
    if (walks) {
        engine->totals[is_fetch ? ENGINE_FETCH_WALKS : ENGINE_DATA_WALKS] += walks;
        tell_watches(toucher, is_fetch ? ENGINE_FETCH_WALKS : ENGINE_DATA_WALKS, walks);
    }
    return level;
}

/* For accesses that no instruction's weight has. */
static void count_hits(const struct toucher *toucher, enum engine_access kind, uint64_t count)
{
    if (toucher->models & ENGINE_CACHE_MASK)
        toucher->engine->totals[ENGINE_SERVED(kind, 0)] += count;
}

/* An operand that is larger than a line, such as a saved register file, is several accesses. */
static void replay_wide(const struct toucher *toucher, const struct access *access,
                        uint64_t address)
{
    for (unsigned done = 0; done < access->size; done += ENGINE_L1_LINE_SIZE) {
        unsigned left = access->size - done;
        count_hits(toucher, access->kind, 1);
        touch(toucher, access->kind, address + done,
              left < ENGINE_L1_LINE_SIZE ? left : ENGINE_L1_LINE_SIZE);
    }
}

/* Each element is an access, but only the first and last of each 64 bytes need the model. The
 * source and the destination take turns, as they do in the processor. */
static void replay_string(const struct toucher *toucher, const struct access *access,
                          const uint64_t *words)
{
    bool goes_down = words[1] < words[0];
    uint64_t length = goes_down ? words[0] - words[1] : words[1] - words[0];
    for (uint64_t done = 0; done < length; done += ENGINE_L1_LINE_SIZE) {
        uint64_t bytes = length - done < ENGINE_L1_LINE_SIZE ? length - done : ENGINE_L1_LINE_SIZE;
        uint64_t elements = bytes >> __builtin_ctz(access->size), span = bytes - access->size;
        for (size_t i = 0; i < access->string.count; i++) {
            enum engine_access kind = access->string.kinds[i];
            uint64_t start = (access->string.registers[i] == RSI ? access->origin : 0) +
                             (goes_down ? words[2 * i] - done : words[2 * i] + done);
            count_hits(toucher, kind, elements);
            touch(toucher, kind, start, access->size);
            if (elements > 1)
                touch(toucher, kind, goes_down ? start - span : start + span, access->size);
            if (elements > 2)
                tell_watches(toucher, ENGINE_SERVED(kind, 0), elements - 2);
        }
    }
}

static void replay_lanes(const struct toucher *toucher, const struct access *access,
                         const uint64_t *words)
{
    const uint64_t *indexes = words + 1;
    const uint8_t *mask = (const uint8_t *)(indexes + LANE_INDEX_WORDS);
    for (unsigned lane = 0; lane < access->lanes.count; lane++) {
        bool is_on = access->lanes.mask_is_vector ? mask[(lane + 1) * access->size - 1] >> 7
                                                  : mask[lane / 8] >> lane % 8 & 1;
        int64_t index = access->lanes.has_wide_indexes
                            ? (int64_t)indexes[lane]
                            : (int32_t)(indexes[lane / 2] >> lane % 2 * 32);
        if (!is_on)
            continue;
        count_hits(toucher, access->kind, 1);
        touch(toucher, access->kind,
              access->origin + words[0] + (uint64_t)index * access->lanes.scale, access->size);
    }
}

unsigned touches_replay_access(struct engine *engine, engine_mask models,
                               const struct access *access, const uint64_t *words, uintptr_t pc)
{
    const struct toucher toucher = {engine, models, pc};
    switch (access->form) {
    case ACCESS_PLAIN:
        return touch(&toucher, access->kind, word_address(words[0]), access->size);
    case ACCESS_WIDE:
        replay_wide(&toucher, access, access->origin + words[1]);
        break;
    case ACCESS_STRING:
        replay_string(&toucher, access, words + 1);
        break;
    default:
        replay_lanes(&toucher, access, words + 1);
    }
    return 0;
}

static inline const uint64_t *replay_each(const struct toucher *toucher, const uint64_t *word,
                                          const uint64_t *end)
{
    for (; word < end && !word_is_complex(*word); word++)
        if (word_is_plain(*word))
            touch(toucher, word_kind(*word), word_address(*word), word_extent(*word) + 1);
    return word;
}

const uint64_t *touches_replay_plain(struct engine *engine, engine_mask model, const uint64_t *word,
                                     const uint64_t *end)
{
    if (model == ENGINE_TLB_MASK)
        return replay_each(&(struct toucher){engine, ENGINE_TLB_MASK, 0}, word, end);
    if (engine->kernels)
        return cache_batch_replay(engine->kernels, &engine->caches, word, end, engine->totals);
    return replay_each(&(struct toucher){engine, ENGINE_CACHE_MASK, 0}, word, end);
}
