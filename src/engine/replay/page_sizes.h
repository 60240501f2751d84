/* Tells the TLB model which of the program's memory is in huge pages, by asking the kernel.
 *
 * Each answer is for an aligned range of a huge page's size. It is asked for again after a number
 * of uses, which grows while it stays the same, and is small once the mappings may have changed. */
#ifndef ENGINE_REPLAY_PAGE_SIZES_H
#define ENGINE_REPLAY_PAGE_SIZES_H

#include "engine/stopwatch.h"
#include "model/tlb_model.h"

enum { KNOWN_RANGES = 1 << 16, KNOWN_MAPPINGS = 32 };

struct page_sizes {
    struct page_oracle oracle;
    uint8_t own_changes; /* which are added to the process's */

    /* For a kernel that tells only how much of each mapping is in huge pages. */
    struct mapping_pages {
        uintptr_t start, end;
        int64_t until_ns;
        uint8_t changes;
        bool is_huge;
    } mappings[KNOWN_MAPPINGS];
    unsigned mappings_noted;
    struct stopwatch watch;
    int64_t asking_ns; /* which its owner takes away */

    struct known_range {
        uint32_t number; /* plus 1 */
        uint16_t uses_left;
        uint8_t changes; /* when it was last used */
        uint8_t trust : 7, is_huge : 1;
    } ranges[KNOWN_RANGES];
};

/* From all zeros. */
void page_sizes_create(struct page_sizes *sizes);

/* Code that the engine has not seen may have changed any mapping. */
static inline void page_sizes_distrust(struct page_sizes *sizes)
{
    sizes->own_changes++;
}

/* From any thread: the program has unmapped or replaced so many bytes. */
void page_sizes_note_change(size_t length);

#endif
