#include "engine/library/originals.h"

#include <string.h>

#include "engine/library/memory.h"
#include "engine/library/modules.h"
#include "engine/library/probe.h"
#include "engine/system.h"

enum { LINE = 64, FIRST_CAPACITY = 64 };

/* A large cache is dropped after this many regions that were so short that they can have used
 * little of it, and took no longer than checking it does. */
enum { FIRST_PATIENCE = 16, MANY_LINES = 256, MANY_MAPPINGS = 8, LINE_NS = 16, MAPPING_NS = 4000 };

static const char rewritten[] = "code that the thread had translated was changed in mid-region, by "
                                "another thread or from outside the process";
static const char unrunnable[] =
    "another thread took execute permission from code that the thread had translated";

struct original_page {
    uintptr_t address; /* 0 in a free slot */
    /* A bit for each line, and the sum of their digests. If it may change: where one word of code
     * lies, and that word. */
    uint64_t lines, digest;
    struct fingerprint fingerprint;
    bool may_change, lacks_fingerprint, can_be_unloaded, is_unrunnable;
};

/* ---- Digests ---- */

static uint64_t fold_product(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Unchecked, as are the others that read code, because anything may be there now. */
__attribute__((no_sanitize("address", "thread"))) static uint64_t digest_of_line(uintptr_t line)
{
    const volatile uint64_t *words = (const void *)line;
    uint64_t digest = 0, key = line * 0x9e3779b97f4a7c15U;
    for (size_t i = 0; i < LINE / sizeof *words; i += 2, key += 0xd1342543de82ef95U)
        digest += fold_product(words[i] ^ key, words[i + 1] ^ ~key << 1);
    return digest;
}

__attribute__((no_sanitize("address", "thread"))) static bool has_same_code(const void *subject)
{
    const struct original_page *page = subject;
    if (page->may_change)
        return *(const volatile uint32_t *)(page->address + page->lines) == page->digest;
    uint64_t digest = 0;
    for (uint64_t left = page->lines; left; left &= left - 1)
        digest += digest_of_line(page->address + (uintptr_t)__builtin_ctzll(left) * LINE);
    return digest == page->digest;
}

__attribute__((no_sanitize("address", "thread"))) static bool has_same_module(const void *subject)
{
    const struct fingerprint *fingerprint = &((const struct original_page *)subject)->fingerprint;
    return !fingerprint->address ||
           *(const volatile uint64_t *)fingerprint->address == fingerprint->value;
}

/* ---- The table of pages ---- */

static struct original_page *slot_of(const struct originals *originals, uintptr_t address)
{
    for (size_t position = address * 0x9e3779b97f4a7c15U >> 32;; position++) {
        struct original_page *slot = &originals->pages[position & (originals->capacity - 1)];
        if (!slot->address || slot->address == address)
            return slot;
    }
}

static bool make_room(struct originals *originals)
{
    struct original_page *old = originals->pages;
    size_t old_capacity = old ? originals->capacity : 0;
    if (2 * originals->page_count < old_capacity)
        return true;
    size_t capacity = old ? 2 * old_capacity : FIRST_CAPACITY;
    struct original_page *pages = host_map(0, capacity * sizeof *pages, PROT_READ | PROT_WRITE);
    if (!pages)
        return false;
    originals->pages = pages;
    originals->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].address)
            *slot_of(originals, old[i].address) = old[i];
    if (old)
        host_unmap(old, old_capacity * sizeof *old);
    return true;
}

void originals_destroy(struct originals *originals)
{
    if (originals->pages)
        host_unmap(originals->pages, originals->capacity * sizeof *originals->pages);
    originals->pages = NULL;
    originals->capacity = originals->page_count = originals->line_count = originals->last_line = 0;
}

static void forget_pages(struct originals *originals)
{
    if (originals->capacity != FIRST_CAPACITY)
        originals_destroy(originals);
    else if (originals->page_count)
        memset(originals->pages, 0, FIRST_CAPACITY * sizeof *originals->pages);
    originals->page_count = originals->line_count = originals->last_line = originals->short_uses =
        0;
}

/* ---- Mappings ---- */

/* NULL if there are too many. */
static struct original_mapping *mapping_at(struct originals *originals, uintptr_t pc, bool *is_new)
{
    struct original_mapping *mapping = originals->mappings;
    for (; mapping < originals->mappings + originals->mapping_count; mapping++)
        if (pc >= mapping->start && pc < mapping->end)
            return mapping;
    struct code_range range;
    if (originals->mapping_count == MAX_ORIGINAL_MAPPINGS ||
        code_map_find(&originals->translator->map, pc, &range))
        return NULL;
    originals->mapping_count++;
    *is_new = true;
    *mapping = (struct original_mapping){
        .start = range.start,
        .end = range.end,
        .is_permanent = modules_is_permanent(pc),
        .is_one = probe_is_one_mapping(range.start, range.end),
        .is_part = probe_is_one_mapping(range.start, range.end + SMALLEST_PAGE),
    };
    return mapping;
}

static bool has_same_bounds(const struct original_mapping *mapping)
{
    return probe_is_one_mapping(mapping->start, mapping->end) == mapping->is_one;
}

static bool can_run(const void *subject)
{
    uintptr_t at = ((const struct original_mapping *)subject)->return_at;
    if (arch_find_return(at, at + 1) != at)
        return false;
    ((void (*)(void))at)();
    return true;
}

/* The processor is asked whether the code may run, unless another thread could put other code
 * there at that very moment. The sign is then that the kernel has joined it to the data after it.
 */
static bool is_same_mapping(const struct original_mapping *mapping)
{
    if (!has_same_bounds(mapping))
        return false;
    if (mapping->return_at && (mapping->is_permanent || !host_has_unseen_threads()))
        return probe_try(can_run, mapping);
    return probe_is_one_mapping(mapping->start, mapping->end + SMALLEST_PAGE) == mapping->is_part;
}

/* ---- Noting what is read ---- */

/* For a page of fixed code that is met for the first time. False if the map may be wrong about it.
 */
static bool note_mapping(struct originals *originals, uintptr_t page)
{
    bool is_new = false;
    struct translator *translator = originals->translator;
    struct original_mapping *mapping = mapping_at(originals, page, &is_new);
    if (!mapping) {
        translator->is_stale = true;
        return true;
    }
    if (!is_new && host_has_unseen_threads() && !translator->is_stale &&
        !(has_same_bounds(mapping) && system_can_read((const void *)page))) {
        translator->is_stale = true;
        return false;
    }
    if (!mapping->return_at)
        mapping->return_at = arch_find_return(page, page + SMALLEST_PAGE);
    return true;
}

static bool note_line(struct originals *originals, const struct code_range *range, uintptr_t pc)
{
    if (!make_room(originals)) {
        originals->loss = "there is no memory in which to note what the engine has translated";
        return true;
    }
    uintptr_t address = pc & -(uintptr_t)SMALLEST_PAGE;
    struct original_page *page = slot_of(originals, address);
    if (!page->address || page->may_change != range->may_change ||
        page->fingerprint.value != range->fingerprint.value) {
        if (!range->may_change && !note_mapping(originals, address))
            return false;
        originals->page_count += !page->address;
        *page = (struct original_page){.address = address,
                                       .fingerprint = range->fingerprint,
                                       .may_change = range->may_change,
                                       .lacks_fingerprint = range->lacks_fingerprint,
                                       .can_be_unloaded =
                                           range->fingerprint.address ||
                                           (range->lacks_fingerprint && !range->is_loose)};
    }
    uint64_t bit = (uint64_t)1 << (pc - address) / LINE;
    if (range->may_change) {
        uint32_t word;
        page->lines = (pc - address) & -sizeof word;
        memcpy(&word, (const void *)(address + page->lines), sizeof word);
        page->digest = word;
    } else if (!(page->lines & bit)) {
        page->lines |= bit;
        page->digest += digest_of_line(pc & -(uintptr_t)LINE);
        originals->line_count++;
    }
    return true;
}

/* A line is digested before it is decoded, so that no change can slip in between. */
static uintptr_t admit(struct code_watcher *watcher, const struct code_range *range, uintptr_t pc)
{
    struct originals *originals = (struct originals *)watcher;
    uintptr_t line = pc & -(uintptr_t)LINE, next = line + LINE;
    if (line != originals->last_line && !note_line(originals, range, pc))
        return pc;
    originals->last_line = range->may_change ? 0 : line;
    bool goes_on = !range->may_change && pc + MAX_INSTRUCTION_LENGTH > next && next < range->end;
    return goes_on && !note_line(originals, range, next) ? next : range->limit;
}

/* ---- Checks within a probe ---- */

/* Part of a module may still be readable while it is being unmapped. The kernel answers the
 * question about its mapping only when that is over. */
static bool is_settled(const struct original_page *page)
{
    uintptr_t first = page->fingerprint.address
                          ? page->fingerprint.address & -(uintptr_t)SMALLEST_PAGE
                          : page->address;
    return probe_is_one_mapping(first, first + SMALLEST_PAGE) && modules_is_loaded(page->address) &&
           probe_try(has_same_module, page);
}

typedef bool verdict(const struct originals *originals, const struct original_page *page);

/* Another thread may be unloading the module, or loading it again, even while a fault waits for the
 * kernel. So a verdict on one must hold several times, with the module in place all around. */
static bool stands(verdict *holds, const struct originals *originals,
                   const struct original_page *page)
{
    enum { CONFIRMATIONS = 4 };
    if (!page->can_be_unloaded || !host_has_unseen_threads())
        return holds(originals, page);
    for (int i = 0; i < CONFIRMATIONS; i++)
        if (!is_settled(page) || !holds(originals, page))
            return false;
    return is_settled(page);
}

/* With other threads about, code without a fingerprint compares its own bytes. */
static bool could_run_stale(const struct originals *originals, const struct original_page *page)
{
    (void)originals;
    return !(page->lacks_fingerprint && host_has_unseen_threads()) &&
           !probe_try(has_same_code, page);
}

static bool could_run_without_permission(const struct originals *originals,
                                         const struct original_page *page)
{
    for (size_t i = 0; page->can_be_unloaded && i < originals->mapping_count; i++) {
        const struct original_mapping *mapping = &originals->mappings[i];
        if (page->address >= mapping->start && page->address < mapping->end &&
            is_same_mapping(mapping))
            return false;
    }
    return probe_try(has_same_code, page);
}

static bool has_same_pages(struct originals *originals, bool have_run)
{
    bool is_same = true;
    for (size_t i = 0; i < originals->capacity; i++) {
        struct original_page *page = &originals->pages[i];
        if (page->is_unrunnable && stands(could_run_without_permission, originals, page))
            originals->loss = unrunnable;
        page->is_unrunnable = false;
        if (!page->address || page->may_change || probe_try(has_same_code, page))
            continue;
        is_same = false;
        if (have_run && stands(could_run_stale, originals, page))
            originals->loss = rewritten;
    }
    return is_same;
}

static bool has_same_mappings(const struct originals *originals)
{
    for (size_t i = 0; i < originals->mapping_count; i++)
        if (!is_same_mapping(&originals->mappings[i]))
            return false;
    return true;
}

/* ---- Whole checks ---- */

static bool has_writable_mapping(const struct originals *originals)
{
    for (size_t i = 0; i < originals->mapping_count; i++)
        if (probe_is_writable(originals->mappings[i].start))
            return true;
    return false;
}

static bool is_large(const struct originals *originals)
{
    return originals->line_count > MANY_LINES || originals->mapping_count > MANY_MAPPINGS;
}

static bool is_worth_dropping(struct originals *originals)
{
    if (!is_large(originals))
        return false;
    size_t check_ns = originals->line_count * LINE_NS + originals->mapping_count * MAPPING_NS;
    bool was_short = (uint64_t)(originals->used_until_ns - originals->used_from_ns) < check_ns;
    originals->short_uses = was_short ? originals->short_uses + 1 : 0;
    originals->used_from_ns = clock_ns(CLOCK_MONOTONIC);
    if (originals->short_uses < originals->patience)
        return false;
    originals->patience *= 2;
    return true;
}

void originals_check_before_use(struct originals *originals)
{
    struct translator *translator = originals->translator;
    if (!translator->is_stale && originals->mapping_count) {
        probe_begin();
        bool is_same = has_same_mappings(originals) && has_same_pages(originals, false);
        probe_end();
        translator->is_stale = !is_same || has_writable_mapping(originals);
    }
    if (translator->is_stale) {
        forget_pages(originals);
        originals->mapping_count = 0;
    }
}

void originals_check_at_start(struct originals *originals)
{
    originals_check_before_use(originals);
    if (!is_worth_dropping(originals))
        return;
    originals->translator->is_stale = true;
    originals_check_before_use(originals);
}

struct survey {
    struct originals *originals;
    bool has_found;
};

static void note_data(uintptr_t start, uintptr_t end, void *context)
{
    struct survey *survey = context;
    const struct originals *originals = survey->originals;
    const struct code_map *map = &originals->translator->map;
    if (!code_map_overlaps(map, start, end))
        return;
    survey->has_found = true;
    for (size_t i = 0; i < originals->capacity; i++) {
        struct original_page *page = &originals->pages[i];
        page->is_unrunnable |= page->address >= start && page->address < end &&
                               code_map_overlaps(map, page->address, page->address + 1);
    }
}

/* Asks the kernel which of the pages that the map takes for code are data. True if any are. */
static bool find_unrunnable(struct originals *originals)
{
    struct survey survey = {originals, false};
    const char *failure = memory_each_data_mapping(note_data, &survey);
    if (failure)
        originals->loss = failure;
    return survey.has_found;
}

void originals_check_after_use(struct originals *originals)
{
    struct translator *translator = originals->translator;
    if (!originals->page_count)
        return;
    if (is_large(originals))
        originals->used_until_ns = clock_ns(CLOCK_MONOTONIC);
    bool has_threads = host_has_unseen_threads();
    probe_begin();
    bool is_same = has_same_pages(originals, true);
    bool is_mapped = !has_threads || has_same_mappings(originals);
    probe_end();
    translator->is_stale |= !is_same || !is_mapped;
    if (!has_threads || (is_mapped && !code_map_has_changing(&translator->map)) ||
        !find_unrunnable(originals))
        return;
    probe_begin();
    has_same_pages(originals, true);
    probe_end();
    translator->is_stale |= translator_distrust(translator, translator->unloads) != FLUSH_NOTHING;
}

void originals_check_after_wait(struct originals *originals)
{
    struct translator *translator = originals->translator;
    originals_check_before_use(originals);
    if (translator->is_stale || !code_map_has_changing(&translator->map) ||
        !find_unrunnable(originals))
        return;
    for (size_t i = 0; i < originals->capacity; i++)
        originals->pages[i].is_unrunnable = false;
    translator->is_stale = translator_distrust(translator, translator->unloads) != FLUSH_NOTHING;
}

/* The evidence goes with the translations, so it is looked at first. */
static void note_flush(struct code_watcher *watcher, bool forgets_map)
{
    struct originals *originals = (struct originals *)watcher;
    if (originals->page_count) {
        uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
        originals_check_after_use(originals);
        system_set_signal_mask(mask);
    }
    forget_pages(originals);
    if (forgets_map)
        originals->mapping_count = 0;
}

void originals_watch(struct originals *originals, struct translator *translator)
{
    originals->watcher = (struct code_watcher){admit, note_flush};
    originals->translator = translator;
    originals->patience = FIRST_PATIENCE;
    translator->map.watcher = &originals->watcher;
}
