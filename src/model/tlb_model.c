#include "model/tlb_model.h"

/* Keeps the entries of huge pages apart, and is within a tag. */
#define HUGE_MARK ((uint64_t)1 << 48)

/* Of a processor that has only one level, that is the second. */
static struct cache_shape second_of(const struct cache_shape levels[MODEL_TLB_LEVELS])
{
    return levels[levels[1].sets != 0];
}

size_t tlb_model_size(const struct geometry *geometry)
{
    return (cache_tag_count(second_of(geometry->instruction_tlbs)) +
            cache_tag_count(second_of(geometry->data_tlbs))) *
           sizeof(uint32_t);
}

static void create_side(struct tlb_side *side, const struct cache_shape levels[MODEL_TLB_LEVELS],
                        uint32_t **free_entries)
{
    uint64_t size = levels[1].sets ? (uint64_t)levels[0].sets * levels[0].ways : 0;
    side->size = size > TLB_MOST_FIRST ? TLB_MOST_FIRST : size ? (uint32_t)size : 1;
    side->second = cache_create(second_of(levels), free_entries);
}

void tlb_model_create(struct tlb_model *model, const struct geometry *geometry, void *memory,
                      struct page_oracle *oracle)
{
    uint32_t *free_entries = memory;
    model->oracle = oracle;
    create_side(&model->sides[0], geometry->data_tlbs, &free_entries);
    create_side(&model->sides[1], geometry->instruction_tlbs, &free_entries);
}

static __attribute__((noinline)) void miss_first(struct tlb_model *model, uint64_t page,
                                                 uint64_t walks[2])
{
    struct tlb_side *side = &model->sides[page / FETCH_MARK];
    uint64_t *entry = &side->pages[side->oldest], *place = &model->index[tlb_model_place(*entry)];
    *place = *place == *entry ? 0 : *place;
    *entry = model->index[tlb_model_place(page)] = page;
    side->oldest = side->oldest + 1 < side->size ? side->oldest + 1 : 0;

    uint64_t address = page & WORD_ADDRESS_MASK;
    if (model->oracle->is_huge(model->oracle, address))
        address = address >> TLB_HUGE_PAGE_BITS << TLB_PAGE_BITS | HUGE_MARK;
    walks[page / FETCH_MARK] += !side->second.tags || !cache_touch(&side->second, address, 1);
}

static inline void touch(struct tlb_model *model, uint64_t word, uint64_t walks[2])
{
    if (!tlb_model_has(model, word, 0))
        miss_first(model, word & TLB_PAGE_MASK, walks);
}

/* No word that is not plain has a page that could be there. */
static inline const uint64_t *pass_hits(const struct tlb_model *model, const uint64_t *word,
                                        const uint64_t *end)
{
    enum { AT_ONCE = 8 };
    for (; end - word >= AT_ONCE; word += AT_ONCE) {
#pragma GCC unroll 8
        for (int i = 0; i < AT_ONCE; i++)
            if (__builtin_expect(!tlb_model_has(model, word[i], LARGEST_ACCESS - 1), 0))
                return word + i;
    }
    while (word < end && tlb_model_has(model, *word, LARGEST_ACCESS - 1))
        word++;
    return word;
}

const uint64_t *tlb_model_replay(struct tlb_model *model, const uint64_t *word, const uint64_t *end,
                                 uint64_t walks[2])
{
    for (; (word = pass_hits(model, word, end)) < end; word++) {
        if (word_is_complex(*word))
            break;
        if (!word_is_plain(*word))
            continue;
        touch(model, *word, walks);
        touch(model, *word + word_extent(*word), walks);
    }
    return word;
}
