#include "engine/footprint.h"

#include <string.h>

struct span {
    int64_t start, end;
};

/* Accesses through the same registers. Spans are displacements as they were at the first. */
struct run {
    bool is_open;
    struct address address;
    int64_t shift;       /* what the registers have added since */
    struct span earlier; /* all that are kept, but for the latest if that may yet go */
    struct span latest;
    bool *latest_is_needless; /* NULL if it must stay */
    uint8_t latest_kind;
};

static struct span span_union(struct span one, struct span other)
{
    return (struct span){one.start < other.start ? one.start : other.start,
                         one.end > other.end ? one.end : other.end};
}

static bool span_covers(struct span outer, struct span inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

static bool is_in_run(const struct run *run, struct address address)
{
    return run->is_open && address.base == run->address.base &&
           address.index == run->address.index && address.scale == run->address.scale &&
           address.segment == run->address.segment;
}

/* False if the operand begins another run. */
static bool extend(struct run *run, const struct memory_operand *operand, bool *is_needless)
{
    if (!is_in_run(run, operand->address))
        return false;
    int64_t start = operand->address.displacement + run->shift;
    struct span span = {start, start + operand->size};
    struct span kept = span_union(run->earlier, run->latest), all = span_union(kept, span);
    if (all.end - all.start > ENGINE_L1_LINE_SIZE)
        return false;
    if (span_covers(kept, span)) {
        *is_needless = true;
        return true;
    }
    /* A miss of the latest would be this one's instead, so they must be of one kind. */
    if (run->latest_is_needless && run->latest_kind == operand->access &&
        span_covers(span_union(run->earlier, span), run->latest))
        *run->latest_is_needless = true;
    else
        run->earlier = kept;
    run->latest = span;
    run->latest_is_needless = is_needless;
    run->latest_kind = operand->access;
    return true;
}

static void note_operand(struct run *run, const struct memory_operand *operand, bool *is_needless)
{
    struct address address = operand->address;
    if (!operand->is_plain || address.is_32_bit || address.displacement > INT64_MAX / 2 ||
        address.displacement < INT64_MIN / 2) {
        run->is_open = false;
    } else if (!extend(run, operand, is_needless)) {
        struct span span = {address.displacement, address.displacement + operand->size};
        *run = (struct run){.is_open = true, .address = address, .earlier = span, .latest = span};
    }
}

static void note_writes(struct run *run, const struct instruction *instruction)
{
    unsigned written = instruction->written;
    enum reg reg = instruction->stride.reg;
    if (reg != NO_REGISTER && instruction->stride.by == NO_REGISTER) {
        int64_t factor =
            (reg == run->address.base) + (reg == run->address.index) * run->address.scale;
        run->shift += factor * instruction->stride.amount;
        written &= ~REGISTER_BIT(reg);
    }
    if (written & (REGISTER_BIT(run->address.base) | REGISTER_BIT(run->address.index)))
        run->is_open = false;
}

void footprint_find(const struct source_block *source, struct footprint *footprint)
{
    struct run run = {0};
    memset(footprint, 0, sizeof *footprint);
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        for (unsigned j = 0; j < instruction->memory_count; j++)
            note_operand(&run, &instruction->memory[j], &footprint->is_needless[i][j]);
        note_writes(&run, instruction);
    }
}
