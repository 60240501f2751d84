/* Two levels of TLBs, for code and for data, with small and huge pages.
 *
 * The second level is LRU. The first is FIFO, so a hit there changes nothing, and takes one
 * comparison. It has an entry for each small part of a huge page. */
#ifndef MODEL_TLB_MODEL_H
#define MODEL_TLB_MODEL_H

#include "model/access_word.h"
#include "model/cache.h"

enum { TLB_PAGE_BITS = 12, TLB_HUGE_PAGE_BITS = 21, TLB_INDEX_BITS = 12, TLB_MOST_FIRST = 512 };

#define TLB_PAGE_MASK ((FETCH_MARK | WORD_ADDRESS_MASK) >> TLB_PAGE_BITS << TLB_PAGE_BITS)

/* Is asked at each miss of the first level. */
struct page_oracle {
    bool (*is_huge)(struct page_oracle *oracle, uint64_t address);
};

struct tlb_model {
    struct page_oracle *oracle;
    struct tlb_side {
        struct cache second;
        uint32_t size, oldest;
        uint64_t pages[TLB_MOST_FIRST];
    } sides[2]; /* data, then code */
    /* The pages of both first levels, by a hash. A page that loses its place here is evicted. */
    uint64_t index[1 << TLB_INDEX_BITS];
};

/* The second levels live in so many bytes of zeroed memory, which the caller owns. The model starts
 * as all zeros too. */
size_t tlb_model_size(const struct geometry *geometry);
void tlb_model_create(struct tlb_model *model, const struct geometry *geometry, void *memory,
                      struct page_oracle *oracle);

static inline size_t tlb_model_place(uint64_t page)
{
    return page * 0x9e3779b97f4a7c15U >> (64 - TLB_INDEX_BITS);
}

/* Whether the first level has one page with both a plain word's (access_word.h) first byte and the
 * one that is `extent` further on. */
static inline bool tlb_model_has(const struct tlb_model *model, uint64_t word, unsigned extent)
{
    return model->index[tlb_model_place(word & TLB_PAGE_MASK)] == ((word + extent) & TLB_PAGE_MASK);
}

/* Runs words through the TLBs, and adds the walks: those for data, then those for code. Returns the
 * first complex word, or `end`. */
const uint64_t *tlb_model_replay(struct tlb_model *model, const uint64_t *word, const uint64_t *end,
                                 uint64_t walks[2]);

#endif
