#include "engine/translate/access_patterns.h"

#include <string.h>

#include "engine/translate/instrumentation.h"

/* ---- Redundant accesses ---- */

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
    bool *latest_is_redundant; /* NULL if it must stay */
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
           address.origin == run->address.origin;
}

/* False if the operand begins another run. */
static bool extend(struct run *run, const struct memory_operand *operand, bool *is_redundant)
{
    if (!is_in_run(run, operand->address))
        return false;
    int64_t start = operand->address.displacement + run->shift;
    struct span span = {start, start + operand->size};
    struct span kept = span_union(run->earlier, run->latest), all = span_union(kept, span);
    if (all.end - all.start > L1_LINE_SIZE)
        return false;
    if (span_covers(kept, span)) {
        *is_redundant = true;
        return true;
    }
    /* A miss of the latest would be this one's instead, so they must be of one kind. */
    if (run->latest_is_redundant && run->latest_kind == operand->access &&
        span_covers(span_union(run->earlier, span), run->latest))
        *run->latest_is_redundant = true;
    else
        run->earlier = kept;
    run->latest = span;
    run->latest_is_redundant = is_redundant;
    run->latest_kind = operand->access;
    return true;
}

static void note_operand(struct run *run, const struct memory_operand *operand, bool *is_redundant)
{
    struct address address = operand->address;
    if (!operand->is_plain || address.is_32_bit || address.displacement > INT64_MAX / 2 ||
        address.displacement < INT64_MIN / 2) {
        run->is_open = false;
    } else if (!extend(run, operand, is_redundant)) {
        struct span span = {address.displacement, address.displacement + operand->size};
        *run = (struct run){.is_open = true, .address = address, .earlier = span, .latest = span};
    }
}

static void note_writes(struct run *run, const struct instruction *instruction)
{
    register_set written = instruction->written;
    unsigned reg = instruction->stride.reg;
    if (reg != NO_REGISTER && instruction->stride.by == NO_REGISTER) {
        int64_t factor =
            (reg == run->address.base) + (reg == run->address.index) * run->address.scale;
        run->shift += factor * instruction->stride.amount;
        written &= ~REGISTER_BIT(reg);
    }
    if (written & (REGISTER_BIT(run->address.base) | REGISTER_BIT(run->address.index)))
        run->is_open = false;
}

void access_patterns_find_redundant(const struct basic_block *block,
                                    struct redundant_accesses *redundant)
{
    struct run run = {0};
    memset(redundant, 0, sizeof *redundant);
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        for (unsigned j = 0; j < instruction->memory_count; j++)
            note_operand(&run, &instruction->memory[j], &redundant->of[i][j]);
        note_writes(&run, instruction);
    }
}

/* ---- Strided loops ---- */

/* Those that do not change by the same amount in every iteration. */
static register_set irregular_registers(const struct basic_block *block)
{
    register_set irregular = 0;
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        bool is_regular = !(block->written & REGISTER_BIT(instruction->stride.by));
        irregular |=
            instruction->written & ~(is_regular ? REGISTER_BIT(instruction->stride.reg) : 0);
    }
    return irregular;
}

bool access_patterns_are_strided(const struct basic_block *block)
{
    register_set irregular = irregular_registers(block);
    unsigned streams = 0;
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        for (unsigned j = 0; j < instruction->memory_count; j++, streams++) {
            const struct memory_operand *operand = &instruction->memory[j];
            if (!operand->is_plain || operand->may_be_masked || operand->address.is_32_bit ||
                (irregular &
                 (REGISTER_BIT(operand->address.base) | REGISTER_BIT(operand->address.index))))
                return false;
        }
    }
    return streams > 0 && streams <= MOST_STREAMS;
}
