#include "engine/replay/replay_access.h"

struct context {
    struct replay *replay;
    engine_mask model;
};

/* For accesses that no instruction's weight has. */
static void count_hits(const struct context *context, enum access_kind kind, uint64_t count)
{
    if (context->model == ENGINE_CACHE_MASK)
        context->replay->totals[ENGINE_SERVED(kind, 0)] += count;
}

/* The access has been counted as a hit in L1. Only a plain word has lost the tag that some
 * processors allow in a pointer's top byte. */
static void touch_pointer(const struct context *context, enum access_kind kind, uint64_t pointer,
                          unsigned size)
{
    struct replay *replay = context->replay;
    uint64_t address = pointer & WORD_ADDRESS_MASK;
    if (context->model == ENGINE_TLB_MASK) {
        uint64_t word = address | (uint64_t)word_label_for(kind, size) << LABEL_AT;
        tlb_model_replay(&replay->models.tlbs, &word, &word + 1,
                         replay->totals + ENGINE_DATA_WALKS);
        return;
    }
    unsigned level = cache_model_access(&replay->models.caches, address, size);
    replay->totals[ENGINE_SERVED(kind, 0)]--;
    replay->totals[ENGINE_SERVED(kind, level)]++;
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

static uint64_t offset_of_bit(uint64_t value, unsigned size)
{
    int64_t bits = size == 2 ? (int16_t)value : size == 4 ? (int32_t)value : (int64_t)value;
    return (uint64_t)(bits >> 3) & -(uint64_t)size;
}

void replay_access_pointers(const struct access *access, const uint64_t *words,
                            uint64_t pointers[2 * STRING_OPERANDS])
{
    size_t count = (size_t)2 * access->string.count;
    for (size_t i = 0; i < count; i++)
        pointers[i] = (access->is_32_bit ? (uint32_t)words[1 + i] : words[1 + i]) +
                      (access->string.has_origin && i < 2 ? words[1 + count] : 0);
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
            uint64_t start = goes_down ? words[2 * i] - done : words[2 * i] + done;
            count_hits(context, kind, elements);
            touch_pointer(context, kind, start, access->size);
            if (elements > 1)
                touch_pointer(context, kind, goes_down ? start - span : start + span, access->size);
        }
    }
}

static void replay_lanes(const struct context *context, const struct access *access,
                         const uint64_t *words)
{
    const uint64_t *indexes = words + 2;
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
        uint64_t offset = access->origin + words[0] + (uint64_t)index * access->lanes.scale;
        touch_pointer(context, access->kind,
                      words[1] + (access->is_32_bit ? (uint32_t)offset : offset), access->size);
    }
}

void replay_access(struct replay *replay, engine_mask model, const struct access *access,
                   const uint64_t *words)
{
    const struct context context = {replay, model};
    if (access->form == FORM_WIDE)
        replay_wide(&context, access, words[1]);
    else if (access->form == FORM_BIT)
        replay_wide(&context, access, words[1] + offset_of_bit(words[2], access->size));
    else
        replay_lanes(&context, access, words + 1);
}

void replay_access_string(struct replay *replay, engine_mask model, const struct access *access,
                          const uint64_t pointers[2 * STRING_OPERANDS])
{
    replay_string(&(struct context){replay, model}, access, pointers);
}
