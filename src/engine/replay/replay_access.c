#include "engine/replay/replay_access.h"

struct context {
    struct replay *replay;
    engine_mask models;
    uintptr_t pc;
};

static inline void tell_samplers(const struct context *context, enum engine_counter counter,
                                 uint64_t amount)
{
    if (context->replay->samplers.counters & ENGINE_BIT(counter))
        samplers_advance(&context->replay->samplers, counter, amount, context->pc);
}

/* The access has been counted as a hit in L1. Samplers hear of a fetch only if it misses. */
static inline unsigned touch(const struct context *context, enum access_kind kind, uint64_t address,
                             unsigned size)
{
    struct replay *replay = context->replay;
    bool is_fetch = kind == ACCESS_FETCH;
    unsigned level = 0;
    if (context->models & ENGINE_CACHE_MASK) {
        level = cache_model_access(&replay->models.caches, address, size);
        replay->totals[ENGINE_SERVED(kind, 0)]--;
        replay->totals[ENGINE_SERVED(kind, level)]++;
        if (level || !is_fetch)
            tell_samplers(context, ENGINE_SERVED(kind, level), 1);
    }
    unsigned walks = context->models & ENGINE_TLB_MASK
                         ? tlb_model_walks(is_fetch ? replay->models.tlbs.instructions
                                                    : replay->models.tlbs.data,
                                           address & ~FETCH_MARK, size)
                         : 0;
    if (walks) {
        replay->totals[is_fetch ? ENGINE_FETCH_WALKS : ENGINE_DATA_WALKS] += walks;
        tell_samplers(context, is_fetch ? ENGINE_FETCH_WALKS : ENGINE_DATA_WALKS, walks);
    }
    return level;
}

/* For accesses that no instruction's weight has. */
static void count_hits(const struct context *context, enum access_kind kind, uint64_t count)
{
    if (context->models & ENGINE_CACHE_MASK)
        context->replay->totals[ENGINE_SERVED(kind, 0)] += count;
}

/* Only a plain word has lost the tag that some processors allow in a pointer's top byte. */
static void touch_pointer(const struct context *context, enum access_kind kind, uint64_t pointer,
                          unsigned size)
{
    touch(context, kind, pointer & WORD_ADDRESS_MASK, size);
}

/* An operand that is larger than any access, such as a saved register file, is several accesses. */
static void replay_wide(const struct context *context, const struct access *access,
                        uint64_t address)
{
    for (unsigned done = 0; done < access->size; done += LARGEST_ACCESS) {
        unsigned left = access->size - done;
        count_hits(context, access->kind, 1);
        touch_pointer(context, access->kind, address + done,
                      left < LARGEST_ACCESS ? left : LARGEST_ACCESS);
    }
}

/* Each element is an access, but only the first and last of each 64 bytes need the model. The
 * source and the destination take turns, as they do in the processor. */
static void replay_string(const struct context *context, const struct access *access,
                          const uint64_t *words)
{
    bool goes_down = words[1] < words[0];
    uint64_t length = goes_down ? words[0] - words[1] : words[1] - words[0];
    for (uint64_t done = 0; done < length; done += LARGEST_ACCESS) {
        uint64_t bytes = length - done < LARGEST_ACCESS ? length - done : LARGEST_ACCESS;
        uint64_t elements = bytes >> __builtin_ctz(access->size), span = bytes - access->size;
        for (size_t i = 0; i < access->string.count; i++) {
            enum access_kind kind = access->string.kinds[i];
            uint64_t start = (access->string.has_origin[i] ? access->origin : 0) +
                             (goes_down ? words[2 * i] - done : words[2 * i] + done);
            count_hits(context, kind, elements);
            touch_pointer(context, kind, start, access->size);
            if (elements > 1)
                touch_pointer(context, kind, goes_down ? start - span : start + span, access->size);
            if (elements > 2)
                tell_samplers(context, ENGINE_SERVED(kind, 0), elements - 2);
        }
    }
}

static void replay_lanes(const struct context *context, const struct access *access,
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
        count_hits(context, access->kind, 1);
        touch_pointer(context, access->kind,
                      access->origin + words[0] + (uint64_t)index * access->lanes.scale,
                      access->size);
    }
}

unsigned replay_access(struct replay *replay, engine_mask models, const struct access *access,
                       const uint64_t *words, uintptr_t pc)
{
    const struct context context = {replay, models, pc};
    switch (access->form) {
    case FORM_PLAIN:
        return touch(&context, access->kind, word_address(words[0]), access->size);
    case FORM_WIDE:
        replay_wide(&context, access, access->origin + words[1]);
        break;
    case FORM_STRING:
        replay_string(&context, access, words + 1);
        break;
    default:
        replay_lanes(&context, access, words + 1);
    }
    return 0;
}

const uint64_t *replay_access_words(struct replay *replay, engine_mask model, const uint64_t *word,
                                    const uint64_t *end)
{
    if (model == ENGINE_CACHE_MASK)
        return replay->models.replay_caches(&replay->models.caches, word, end,
                                            replay->totals + ENGINE_FIRST_SERVED);
    const struct context context = {replay, ENGINE_TLB_MASK, 0};
    for (; word < end && !word_is_complex(*word); word++)
        if (word_is_plain(*word))
            touch(&context, word_kind(*word), word_address(*word), word_extent(*word) + 1);
    return word;
}
