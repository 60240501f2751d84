#include "engine/replay/page_sizes.h"

#include <fcntl.h>
#include <linux/ioctl.h>
#include <string.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "util/maps.h"

/* An answer serves FEWEST_USES times, and so many times more at each step of trust. */
enum { FEWEST_USES = 16, TRUST_BITS = 5, MOST_TRUST = 2 };

/* Reading smaps may take one part in so many of the time. */
enum { TIME_PARTS = 50 };

static _Atomic uint8_t changes;
static _Atomic bool lacks_scan;

enum answer { ANSWER_SMALL, ANSWER_HUGE, ANSWER_GONE, ANSWER_NONE };

void page_sizes_note_change(size_t length)
{
    if (length >> TLB_HUGE_PAGE_BITS)
        changes++;
}

static uint8_t changes_of(const struct page_sizes *sizes)
{
    return (uint8_t)(sizes->own_changes + atomic_load_explicit(&changes, memory_order_relaxed));
}

/* ---- Asking about one page, since Linux 6.7 ---- */

struct page_scan {
    uint64_t size, flags, start, end, walk_end, found, found_count, most_pages;
    uint64_t inverted, required, any_of, wanted;
};

static enum answer scan(uintptr_t page)
{
    enum { IS_PRESENT = 1 << 3, IS_HUGE = 1 << 6 };
    struct {
        uint64_t start, end, traits;
    } found = {0};
    struct page_scan request = {.size = sizeof request,
                                .start = page,
                                .end = page + SMALLEST_PAGE,
                                .found = (uintptr_t)&found,
                                .found_count = 1,
                                .wanted = IS_PRESENT | IS_HUGE};
    long file = lacks_scan
                    ? -1
                    : system_call(SYS_openat, (unsigned)AT_FDCWD,
                                  (uintptr_t) "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC, 0);
    if (file < 0)
        return ANSWER_NONE;
    long result = system_call(SYS_ioctl, (uint64_t)file, _IOWR('f', 16, struct page_scan),
                              (uintptr_t)&request, 0);
    system_call(SYS_close, (uint64_t)file, 0, 0, 0);
    if (result < 0 && result != -EFAULT) {
        lacks_scan = true;
        return ANSWER_NONE;
    }
    return !(found.traits & IS_PRESENT) ? ANSWER_GONE
           : found.traits & IS_HUGE     ? ANSWER_HUGE
                                        : ANSWER_SMALL;
}

/* ---- Asking about its mapping ---- */

struct search {
    uintptr_t page, start, end;
    uint64_t small_kb, huge_kb;
};

static uint64_t field(const char *line, const char *name)
{
    uint64_t value = 0;
    while (*name && *line == *name)
        line++, name++;
    while (!*name && *line == ' ')
        line++;
    while (!*name && *line >= '0' && *line <= '9')
        value = value * 10 + (uint64_t)(*line++ - '0');
    return value;
}

static bool note_line(char *line, void *context)
{
    struct search *search = context;
    struct maps_entry entry;
    if ((*line < 'A' || *line > 'Z') && maps_parse(line, &entry)) {
        if (search->end || entry.start > search->page)
            return false;
        search->start = entry.start;
        search->end = entry.end > search->page ? entry.end : 0;
    } else if (search->end) {
        uint64_t transparent = field(line, "AnonHugePages:") + field(line, "ShmemPmdMapped:") +
                               field(line, "FilePmdMapped:");
        search->small_kb += field(line, "Rss:") - transparent;
        search->huge_kb +=
            transparent + field(line, "Shared_Hugetlb:") + field(line, "Private_Hugetlb:");
    }
    return true;
}

/* A mapping counts as huge if most of what is resident is, apart from its ragged ends. */
static const struct mapping_pages *find_mapping(struct page_sizes *sizes, uintptr_t page)
{
    enum { ENDS_KB = 2 << (TLB_HUGE_PAGE_BITS - 10) };
    int64_t now_ns = system_thread_ns();
    for (const struct mapping_pages *known = sizes->mappings;
         known < sizes->mappings + KNOWN_MAPPINGS; known++)
        if (page >= known->start && page < known->end && known->changes == changes_of(sizes) &&
            now_ns < known->until_ns)
            return known;
    struct search search = {.page = page};
    reading_each_line(AT_FDCWD, "/proc/thread-self/smaps", note_line, &search);
    struct mapping_pages *found = &sizes->mappings[sizes->mappings_noted++ % KNOWN_MAPPINGS];
    bool is_mapped = search.end != 0;
    *found = (struct mapping_pages){.start = is_mapped ? search.start : page,
                                    .end = is_mapped ? search.end : page + SMALLEST_PAGE,
                                    .until_ns = now_ns + (system_thread_ns() - now_ns) * TIME_PARTS,
                                    .changes = changes_of(sizes),
                                    .is_huge = search.huge_kb &&
                                               search.huge_kb + ENDS_KB > search.small_kb};
    return found;
}

static enum answer ask(struct page_sizes *sizes, uintptr_t page)
{
    enum answer answer = scan(page);
    if (answer != ANSWER_NONE)
        return answer;
    const uintptr_t size = (uintptr_t)1 << TLB_HUGE_PAGE_BITS, start = page & -size;
    const struct mapping_pages *mapping = find_mapping(sizes, page);
    return mapping->is_huge && start >= mapping->start && start + size <= mapping->end
               ? ANSWER_HUGE
               : ANSWER_SMALL;
}

/* ---- Remembering ---- */

static __attribute__((noinline)) void renew(struct page_sizes *sizes, struct known_range *known,
                                            uint32_t number, uintptr_t page)
{
    int64_t start_ns = stopwatch_start(&sizes->watch);
    enum answer answer = ask(sizes, page);
    sizes->asking_ns += stopwatch_stop(&sizes->watch, start_ns);
    bool is_same_range = known->number == number, was_huge = is_same_range && known->is_huge;
    bool is_huge = answer == ANSWER_GONE ? was_huge : answer == ANSWER_HUGE;
    unsigned trust =
        is_same_range && is_huge == was_huge ? known->trust + (known->trust < MOST_TRUST) : 0;
    *known = (struct known_range){number, (uint16_t)(FEWEST_USES << trust * TRUST_BITS),
                                  changes_of(sizes), trust, is_huge};
}

static bool is_huge(struct page_oracle *oracle, uint64_t page)
{
    struct page_sizes *sizes = (struct page_sizes *)oracle;
    uint32_t number = (uint32_t)(page >> TLB_HUGE_PAGE_BITS) + 1;
    struct known_range *known = &sizes->ranges[number % KNOWN_RANGES];
    if (known->changes != changes_of(sizes)) {
        known->changes = changes_of(sizes);
        known->uses_left = known->uses_left < FEWEST_USES ? known->uses_left : FEWEST_USES;
    }
    if (known->number != number || !known->uses_left--)
        renew(sizes, known, number, page);
    return known->is_huge;
}

void page_sizes_create(struct page_sizes *sizes)
{
    sizes->oracle.is_huge = is_huge;
}
