#include "engine/translate/rseq.h"

#include <string.h>

#include "engine/system.h"

enum { FARTHEST_SECTION = 1 << 20, LONGEST_SECTION = 1 << 16 };

/* How far from a store its section's signature is looked for, and how much of a mapping's end,
 * where linkers put abort handlers that have a section of their own. */
enum { SIGNATURE_REACH = 512, TAIL_BYTES = 64 << 10 };

/* It outlives every engine, since a forked child may still have it armed. */
static struct {
    struct rseq_descriptor descriptor;
    uint32_t signature, abort;
} empty;

void rseq_set_area(struct rseq_state *rseq, const void *area, uint32_t signature)
{
    rseq->signature = signature;
    rseq->cell = area ? &((struct rseq_area *)area)->descriptor : NULL;
}

/* The first section that ends after `pc`. */
static size_t position_of(const struct rseq_state *rseq, uintptr_t pc)
{
    size_t position = 0;
    while (position < rseq->count && rseq->known[position].end <= pc)
        position++;
    return position;
}

static bool is_near(uintptr_t address, uintptr_t pc)
{
    return address - pc + FARTHEST_SECTION < 2UL * FARTHEST_SECTION;
}

/* Unchecked, because the address may be anything's. Only the signature tells it from a table. */
__attribute__((no_sanitize("address", "undefined"))) static bool
read_section(uint32_t signature, uintptr_t address, uintptr_t pc, struct rseq_section *section)
{
    const volatile struct rseq_descriptor *descriptor = (const void *)address;
    if (address % alignof(struct rseq_descriptor) || !system_can_read((const void *)address))
        return false;
    *section = (struct rseq_section){descriptor->start, descriptor->start + descriptor->length,
                                     descriptor->abort};
    const volatile uint32_t *before_abort = (const void *)(section->abort - sizeof signature);
    return descriptor->version == 0 && section->end - section->start - 1 < LONGEST_SECTION &&
           is_near(section->start, pc) &&
           section->abort - section->start >= section->end - section->start &&
           system_can_read((const void *)((uintptr_t)before_abort & -32UL)) &&
           system_can_read((const void *)(section->abort & -32UL)) && *before_abort == signature;
}

/* True if `address` holds the descriptor of a section near `pc` that was not known. */
static bool rseq_learn(struct rseq_state *rseq, uintptr_t address, uintptr_t pc)
{
    struct rseq_section section;
    if (!read_section(rseq->signature, address, pc, &section))
        return false;
    size_t position = position_of(rseq, section.start);
    struct rseq_section *place = &rseq->known[position];
    if (position < rseq->count && place->start < section.end)
        return false;
    if (rseq->count == MAX_RSEQ_SECTIONS) { /* those still in use will be found again */
        rseq->count = position = 0;
        place = rseq->known;
    }
    memmove(place + 1, place, (rseq->count++ - position) * sizeof *place);
    *place = section;
    return true;
}

/* Most such addresses are of other things, and it takes a system call to look at one. */
bool rseq_learn_named(struct rseq_state *rseq, uintptr_t address, uintptr_t next, uintptr_t limit)
{
    struct instruction store;
    uintptr_t page_end = ((next - 1) | (SMALLEST_PAGE - 1)) + 1;
    return address % alignof(struct rseq_descriptor) == 0 &&
           !arch_decode(next, limit < page_end ? limit : page_end, &store) &&
           rseq_is_word_store(&store) && rseq_learn(rseq, address, next);
}

const struct rseq_section *rseq_section_at(const struct rseq_state *rseq, uintptr_t pc)
{
    size_t position = position_of(rseq, pc);
    bool is_inside = position < rseq->count && rseq->known[position].start <= pc;
    return is_inside ? &rseq->known[position] : NULL;
}

void rseq_narrow(const struct rseq_state *rseq, uintptr_t pc, struct code_range *range)
{
    for (size_t i = 0; i < rseq->count; i++)
        code_map_narrow(range, pc, rseq->known[i].start, rseq->known[i].end);
}

bool rseq_learn_armed(struct rseq_state *rseq)
{
    uintptr_t armed = rseq->cell ? *rseq->cell : 0;
    if (!armed || armed == rseq->last_armed)
        return false;
    rseq->last_armed = armed;
    if (!rseq_learn(rseq, armed, ((const struct rseq_descriptor *)armed)->start))
        return false;
    *rseq->cell = 0;
    return true;
}

void rseq_disarm(struct rseq_state *rseq, const struct code_cache *cache)
{
    if (rseq->cell &&
        (!rseq_was_interrupted(rseq) || (rseq->count && code_cache_holds(cache, *rseq->cell))))
        *rseq->cell = 0;
}

void rseq_forget(struct rseq_state *rseq)
{
    rseq->count = rseq->last_armed = rseq->scanned_end = 0;
    memset(rseq->scanned, 0, sizeof rseq->scanned);
}

/* ---- Descriptors that are built at run time ---- */

/* Unchecked, since code is no object. The loop has no way out, so that it can be
 * done in vectors. */
__attribute__((no_sanitize("address"))) static bool has_signature(uint32_t signature,
                                                                  uintptr_t start, uintptr_t end)
{
    typedef uint32_t words __attribute__((vector_size(16), aligned(1), may_alias));
    enum { SPAN = sizeof(words) + sizeof signature - 1 };
    words found = {0};
    if (end - start < SPAN)
        return false;
    for (uintptr_t next = start; next < end; next += sizeof(words)) {
        const uint8_t *at = (const uint8_t *)(next + SPAN <= end ? next : end - SPAN);
        found |=
            (words)((*(const words *)at == signature) | (*(const words *)(at + 1) == signature) |
                    (*(const words *)(at + 2) == signature) |
                    (*(const words *)(at + 3) == signature));
    }
    return found[0] | found[1] | found[2] | found[3];
}

/* A signature that straddles two pages shows as its first half or its last. */
__attribute__((no_sanitize("address"))) static bool page_has_signature(uint32_t signature,
                                                                       uintptr_t page)
{
    const uint8_t *bytes = (const uint8_t *)page, *wanted = (const uint8_t *)&signature;
    const uint8_t *last = bytes + SMALLEST_PAGE - 1;
    for (unsigned i = 0; i < 2; i++)
        if ((bytes[0] == wanted[1 + i] && bytes[1] == wanted[2 + i]) ||
            (last[-1] == wanted[i] && last[0] == wanted[1 + i]))
            return true;
    return has_signature(signature, page, page + SMALLEST_PAGE);
}

static bool pages_have_signature(struct rseq_state *rseq, const struct code_range *range,
                                 uintptr_t pc, uintptr_t start, uintptr_t end)
{
    start = start > range->start ? start : range->start;
    for (uintptr_t page = start & -(uintptr_t)SMALLEST_PAGE; page < end && page < range->limit;
         page += SMALLEST_PAGE) {
        uintptr_t *memo = &rseq->scanned[page / SMALLEST_PAGE % RSEQ_MEMOS];
        if ((*memo & ~1UL) != page) {
            bool is_readable = pc - page < SMALLEST_PAGE || system_can_read((const void *)page);
            *memo = page | (is_readable && page_has_signature(rseq->signature, page));
        }
        if (*memo & 1)
            return true;
    }
    return false;
}

static bool tail_has_signature(struct rseq_state *rseq, const struct code_range *range,
                               uintptr_t pc)
{
    uintptr_t end = range->limit;
    if ((rseq->scanned_end & ~1UL) != end)
        rseq->scanned_end =
            end |
            pages_have_signature(rseq, range, pc, end > TAIL_BYTES ? end - TAIL_BYTES : 0, end);
    return rseq->scanned_end & 1;
}

static bool is_signature_near(const struct rseq_state *rseq, const struct code_range *range,
                              uintptr_t pc)
{
    uintptr_t page = pc & -(uintptr_t)SMALLEST_PAGE, next = page + SMALLEST_PAGE;
    uintptr_t start = pc - page > SIGNATURE_REACH ? pc - SIGNATURE_REACH : page;
    uintptr_t end = pc + SIGNATURE_REACH;
    if (end > next && (next >= range->limit || !system_can_read((const void *)next)))
        end = next;
    return has_signature(rseq->signature, start, end);
}

static bool may_point_at_cell(struct rseq_state *rseq, const struct code_range *range, uintptr_t pc,
                              bool is_likely)
{
    if (range->may_change) /* a scan would not stay true */
        return is_likely || is_signature_near(rseq, range, pc);
    return pages_have_signature(rseq, range, pc, pc - SIGNATURE_REACH, pc + SIGNATURE_REACH) ||
           (is_likely && tail_has_signature(rseq, range, pc));
}

bool rseq_suspects_stores(struct rseq_state *rseq, const struct code_range *range, uintptr_t start,
                          uintptr_t end)
{
    return range->may_change || tail_has_signature(rseq, range, start) ||
           pages_have_signature(rseq, range, start, start - SIGNATURE_REACH, end + SIGNATURE_REACH);
}

static bool may_reach_cell(struct rseq_state *rseq, const struct cpu *cpu,
                           const struct code_range *range, const struct instruction *store)
{
    const struct address *address = &store->memory->address;
    bool is_per_thread = address->origin == FROM_THREAD_POINTER;
    if (address->base == NO_REGISTER && address->index == NO_REGISTER)
        return (uintptr_t)address->displacement + (is_per_thread ? cpu->thread_pointer : 0) ==
               (uintptr_t)rseq->cell;
    bool names_field = address->displacement == offsetof(struct rseq_area, descriptor);
    return (is_per_thread && names_field) ||
           may_point_at_cell(rseq, range, store->pc, names_field || is_per_thread);
}

static size_t memo_of(uintptr_t pc)
{
    return (pc ^ pc % SMALLEST_PAGE >> 4) % RSEQ_MEMOS;
}

bool rseq_examine_store(struct rseq_state *rseq, const struct cpu *cpu,
                        const struct code_range *range, const struct instruction *store)
{
    if (store->flow != FLOW_NEXT || !may_reach_cell(rseq, cpu, range, store))
        return false;
    rseq->stores[memo_of(instruction_end(store))] = store->pc;
    return true;
}

/* The cell cannot be relied on, since the kernel clears it if it preempts the thread on its way to
 * the dispatcher. What was stored is still in a register, or else ends the instruction. */
bool rseq_learn_stored(struct rseq_state *rseq, const struct cpu *cpu, uintptr_t pc)
{
    struct instruction store;
    uintptr_t start = rseq->stores[memo_of(pc)];
    if (pc - start - 1 >= MAX_INSTRUCTION_LENGTH ||
        !system_can_read((const void *)(start & -32UL)) || arch_decode(start, pc, &store) ||
        instruction_end(&store) != pc)
        return false;
    uint32_t constant = 0;
    if (store.length > sizeof constant)
        memcpy(&constant, store.bytes + store.length - sizeof constant, sizeof constant);
    bool is_new = rseq_learn(rseq, constant, pc);
    for (register_set left = store.registers; left; left &= left - 1)
        is_new |= rseq_learn(rseq, arch_register(cpu, (unsigned)__builtin_ctz(left)), pc);
    if (is_new && rseq->cell)
        *rseq->cell = 0;
    return is_new;
}

/* The stores come first, and then the pages. */
struct rseq_memo rseq_memo(const struct rseq_state *rseq, uint32_t number)
{
    if (number < RSEQ_MEMOS)
        return (struct rseq_memo){rseq->stores[number], number, false};
    uintptr_t page = rseq->scanned[number - RSEQ_MEMOS];
    return (struct rseq_memo){page & ~1UL, number, page & 1};
}

void rseq_adopt_memo(struct rseq_state *rseq, struct rseq_memo memo, uintptr_t shift)
{
    uintptr_t address = memo.address + shift;
    if (memo.number < RSEQ_MEMOS)
        rseq->stores[memo.number] = address;
    else
        rseq->scanned[address / SMALLEST_PAGE % RSEQ_MEMOS] = address | memo.has_signature;
}

/* ---- Noticing interruptions ---- */

void rseq_watch_for_interruption(struct rseq_state *rseq)
{
    if (!rseq->cell || rseq->signature != arch_facts.rseq_signature)
        return;
    if (!empty.descriptor.abort) {
        empty.signature = rseq->signature;
        atomic_thread_fence(memory_order_release);
        empty.descriptor.abort = (uintptr_t)&empty.abort;
    }
    *rseq->cell = rseq->watch = (uintptr_t)&empty.descriptor;
}
