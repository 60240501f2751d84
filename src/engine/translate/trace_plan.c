#include "engine/translate/trace_plan.h"

#include <string.h>

#include "engine/system.h"

/* Code beyond this many branches is too seldom run to be translated ahead. Between a jump and the
 * target of an earlier branch there is usually just padding. */
enum { MOST_BRANCHES = 5, WIDEST_GAP = 16 };

/* A jump to an aligned address is taken to leave its function unless it goes a little forwards. */
enum { LONGEST_JUMP_WITHIN = 256 };

/* A stub of a function has at most a marker for indirect branches before its jump. */
enum { LONGEST_STUB_PREFIX = 4 };

/* Neither new code nor its slots of the index are likely to be in a cache. */
enum { PREFETCHED_BYTES = 192 };

/* So that a read from another thread is not far behind, and an amount fits in a byte. */
enum { RELEASE_PERIOD = 1024, MOST_OWED = 63, UNREACHED = UINT8_MAX };

/* ---- Reading a block ---- */

static void learn_address(struct trace_plan *plan, const struct outline *step, uintptr_t pc)
{
    if (step->traits & OUTLINE_TAKES_ADDRESS)
        plan->has_new_section |= rseq_learn_named(&plan->translator->rseq, outline_target(step, pc),
                                                  pc + step->length, plan->range->limit);
}

/* Adds one instruction of any kind to the run. True if the block ends with it, or before it. */
static bool decode_step(struct trace_plan *plan, struct outline_run *run)
{
    struct translator *translator = plan->translator;
    struct instruction *instruction = &plan->decoded[plan->decoded_count];
    struct outline *step = run->next;
    if (plan->decoded_count == PLAN_DECODED ||
        arch_decode(run->pc, code_map_admit(&translator->map, plan->range, run->pc), instruction))
        return true;
    arch_outline_decoded(instruction, plan->arena, step);
    if (step->kind == OUTLINE_APART)
        return true;
    plan->has_intricate |= step->kind == OUTLINE_INTRICATE;
    if (outline_needs_decoding(step))
        step->detail = (uint8_t)plan->decoded_count++;
    memcpy(run->bytes, instruction->bytes, sizeof instruction->bytes);
    plan->may_arm_rseq = rseq_may_arm(&translator->rseq, translator->cpu, plan->range, instruction);
    learn_address(plan, step, run->pc);
    run->pc += step->length;
    run->bytes += step->length;
    run->next++;
    return outline_is_transfer(step) || plan->may_arm_rseq ||
           (run->ends_at_store && (step->traits & OUTLINE_STORES));
}

/* How far from `pc` on instructions may be outlined. The next page may be gone. */
static uintptr_t outlining_limit(const struct trace_plan *plan, uintptr_t pc)
{
    enum { WATCHED_LINE = 64 };
    const struct code_map *map = &plan->translator->map;
    uintptr_t limit = (pc | (SMALLEST_PAGE - 1)) + 1 - (OUTLINE_BYTES - 1);
    if (!map->watcher)
        return limit;
    uintptr_t last = pc | (WATCHED_LINE - 1);
    if (code_map_admit(map, plan->range, last < limit ? last : pc) < last + OUTLINE_BYTES)
        return pc;
    return last < limit ? last + 1 : limit;
}

/* Adds common instructions to the run, short of a store that may arm a restartable sequence. True
 * if the block ends with them. */
static bool outline_steps(struct trace_plan *plan, struct outline_run *run, uintptr_t stop)
{
    uintptr_t pc = run->pc, limit = outlining_limit(plan, pc);
    struct outline *step = run->next;
    run->stop = limit < stop ? limit : stop;
    bool has_ended = arch_outline(run);
    bool is_suspect = (run->traits & OUTLINE_STORES_WORD) &&
                      rseq_suspects_stores(&plan->translator->rseq, plan->range, pc, run->pc);
    if (!is_suspect && !(run->traits & OUTLINE_TAKES_ADDRESS))
        return has_ended;
    for (; step < run->next; pc += step++->length) {
        if (is_suspect && (step->traits & OUTLINE_STORES_WORD)) {
            run->bytes -= run->pc - pc;
            run->pc = pc;
            run->next = step;
            return false;
        }
        learn_address(plan, step, pc);
    }
    return has_ended;
}

static const struct code_entry *entry_at(const struct trace_plan *plan, uintptr_t pc, unsigned use)
{
    return entry_index_find(&plan->translator->cache.entries, pc, use);
}

/* Unchecked, since it is no object, and another thread may be writing it. */
__attribute__((no_sanitize("address", "thread"))) static bool peek(uintptr_t address,
                                                                   uint8_t *bytes, size_t size)
{
    enum { PROBED_BYTES = 32 };
    if (address % SMALLEST_PAGE + size > SMALLEST_PAGE ||
        !system_can_read((const void *)(address & -(uintptr_t)PROBED_BYTES)))
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = ((const volatile uint8_t *)address)[i];
    return true;
}

/* A library calls its own functions through stubs, whose pointers seldom change. One that is bound
 * lazily is right only after its first use. */
static uintptr_t expected_target(struct trace_plan *plan, const struct instruction *jump)
{
    uintptr_t target;
    uint8_t code[OUTLINE_BYTES];
    if (!plan->may_be_stub || plan->range->is_checked || plan->block_count > 1 ||
        jump->pc - plan->blocks->pc > LONGEST_STUB_PREFIX || plan->has_intricate ||
        !peek(arch_jump_pointer(jump), (uint8_t *)&target, sizeof target) ||
        target < plan->range->start || target >= plan->range->end || address_in_library(target) ||
        target - plan->blocks->pc < plan->blocks->length)
        return 0;
    if (!peek(target, code, sizeof code) || !arch_is_binding_stub(code))
        return target;
    plan->is_provisional = !entry_at(plan, plan->blocks->pc, ENTRY_OF_NOTHING);
    return 0;
}

static void find_edges(struct trace_plan *plan, struct planned_block *block,
                       const struct outline *last)
{
    uintptr_t end = block->pc + block->length, target = outline_target(last, end - last->length);
    switch (last->kind) {
    case OUTLINE_RETURN:
        return;
    case OUTLINE_INDIRECT_JUMP:
        block->onward.pc = expected_target(plan, &plan->decoded[last->detail]);
        return;
    case OUTLINE_JUMP:
        block->onward.pc = target;
        block->is_tail_call =
            target % FUNCTION_ALIGNMENT == 0 && target - end > LONGEST_JUMP_WITHIN;
        return;
    case OUTLINE_BRANCH:
        block->taken.pc = target;
        block->taken.entry = entry_at(plan, target, ENTRY_OF_BRANCH);
        break;
    case OUTLINE_CALL:
    case OUTLINE_INDIRECT_CALL: {
        entry_index_prefetch(&plan->translator->cache.entries, target);
        /* The processor predicts a return only if there is one translation of its call. */
        const struct code_entry *same = entry_at(plan, end, ENTRY_OF_RETURN);
        if (same && same->owed == last->length && !plan->range->is_checked &&
            arch_can_link(plan->arena, code_entry_code(same))) {
            block->same_call = same;
            return;
        }
        break;
    }
    default:
        break;
    }
    block->onward.pc = end;
}

/* Ends it at `stop` at the latest. In code that may change a store ends it too, since the next
 * block checks its bytes. False if it would be empty. */
static bool read_block(struct trace_plan *plan, uintptr_t pc, uintptr_t stop)
{
    unsigned first = plan->step_count, first_byte = plan->byte_count;
    struct outline_run run = {
        .arena = plan->arena,
        .pc = pc,
        .bytes = plan->bytes + first_byte,
        .next = plan->steps + first,
        .end = plan->steps + (first + BLOCK_STEPS < PLAN_STEPS ? first + BLOCK_STEPS : PLAN_STEPS),
        .ends_at_store = plan->range->is_checked,
    };
    while (!outline_steps(plan, &run, stop) && run.pc < stop && run.next < run.end &&
           !decode_step(plan, &run))
        continue;
    if (run.pc == pc)
        return false;
    const struct outline *last = run.next - 1;
    plan->step_count = (unsigned)(run.next - plan->steps);
    plan->byte_count += (unsigned)(run.pc - pc);
    plan->lowest = pc < plan->lowest ? pc : plan->lowest;
    plan->highest = run.pc > plan->highest ? run.pc : plan->highest;
    struct planned_block *block = &plan->blocks[plan->block_count++];
    *block = (struct planned_block){.pc = pc,
                                    .first_byte = (uint16_t)first_byte,
                                    .length = (uint16_t)(plan->byte_count - first_byte),
                                    .first_step = (uint8_t)first,
                                    .count = (uint8_t)(plan->step_count - first),
                                    .last_kind = last->kind};
    find_edges(plan, block, last);
    return true;
}

/* ---- Choosing blocks ---- */

static void split(struct trace_plan *plan, struct planned_block *block, unsigned steps,
                  unsigned bytes)
{
    struct planned_block *rest = block + 1;
    memmove(rest, block, (size_t)(plan->blocks + plan->block_count++ - block) * sizeof *block);
    rest->pc += bytes;
    rest->first_byte += bytes;
    rest->length -= bytes;
    rest->first_step += steps;
    rest->count -= steps;
    block->length = (uint16_t)bytes;
    block->count = (uint8_t)steps;
    block->last_kind = plan->steps[rest->first_step - 1].kind;
    block->same_call = NULL;
    block->is_tail_call = false;
    block->taken = (struct edge){0};
    block->onward = (struct edge){.pc = rest->pc};
}

/* Whether a block has `pc`. If an instruction begins there, so then does a block, except that
 * a jump with an expected target must stay in the first. */
static bool begin_block_at(struct trace_plan *plan, uintptr_t pc)
{
    if (pc - plan->lowest >= plan->highest - plan->lowest)
        return false;
    for (struct planned_block *block = plan->blocks + plan->block_count; block-- > plan->blocks;) {
        if (pc - block->pc >= block->length)
            continue;
        unsigned steps = 0, bytes = 0;
        while (block->pc + bytes < pc)
            bytes += plan->steps[block->first_step + steps++].length;
        if (steps && block->pc + bytes == pc && plan->block_count <= PLAN_BLOCKS &&
            !(block == plan->blocks && trace_plan_expects(plan)))
            split(plan, block, steps, bytes);
        return true;
    }
    return false;
}

/* The first address from `pc` on at which a block begins, or to which an edge leads that has no
 * translation. */
static uintptr_t next_boundary(const struct trace_plan *plan, uintptr_t pc)
{
    uintptr_t least = plan->range->end - pc;
    for (const struct planned_block *block = plan->blocks; block < plan->blocks + plan->block_count;
         block++) {
        uintptr_t to_start = block->pc - pc, to_target = block->taken.pc - pc,
                  to_next = block->onward.pc - pc;
        least = to_start < least ? to_start : least;
        least = to_target < least && !block->taken.entry ? to_target : least;
        least = to_next < least && !block->onward.entry ? to_next : least;
    }
    return pc + least;
}

static bool may_read(struct trace_plan *plan, uintptr_t pc)
{
    return pc >= plan->range->start && pc < plan->range->end && !address_in_library(pc) &&
           !begin_block_at(plan, pc);
}

/* Where to read on after the last block, or 0. A jump is followed unless it skips the target of an
 * earlier branch. */
static uintptr_t choose_next(struct trace_plan *plan)
{
    struct planned_block *last = &plan->blocks[plan->block_count - 1];
    uintptr_t end = last->pc + last->length, onward = last->onward.pc;
    if (onward && last->last_kind != OUTLINE_INDIRECT_JUMP) /* which saves a jump by going on */
        last->onward.entry = entry_at(plan, onward, ENTRY_OF_BRANCH);
    if (plan->may_arm_rseq)
        return 0;
    bool goes_on = onward && !last->onward.entry && may_read(plan, onward) && !last->is_tail_call;
    if (goes_on && (onward == end || last->last_kind == OUTLINE_INDIRECT_JUMP))
        return onward;
    uintptr_t boundary = next_boundary(plan, end);
    if (boundary - end < WIDEST_GAP && may_read(plan, boundary))
        return boundary;
    return goes_on ? onward : 0;
}

static bool ends_with_call(const struct planned_block *block)
{
    return block->last_kind == OUTLINE_CALL || block->last_kind == OUTLINE_INDIRECT_CALL;
}

/* Padding after a call suggests that it never returns, and that another function follows. */
static bool is_past_function(const struct trace_plan *plan, const struct planned_block *block)
{
    return plan->steps[block->first_step].kind == OUTLINE_NOTHING && block > plan->blocks &&
           ends_with_call(block - 1);
}

/* A tight loop is left to a trace of its own, which there may be already. */
static void leave_loop_out(struct trace_plan *plan)
{
    uintptr_t pc = plan->blocks[--plan->block_count].pc;
    if (plan->block_count && plan->blocks[plan->block_count - 1].onward.pc == pc)
        plan->blocks[plan->block_count - 1].onward.entry = entry_at(plan, pc, ENTRY_OF_BRANCH);
}

static void read_blocks(struct trace_plan *plan, uintptr_t pc)
{
    uintptr_t stop = plan->range->end;
    for (unsigned branches = 0; read_block(plan, pc, stop);) {
        const struct planned_block *last = &plan->blocks[plan->block_count - 1];
        if (is_past_function(plan, last)) {
            plan->block_count--;
            return;
        }
        uintptr_t target = last->taken.pc, end = pc + last->length;
        stop = target > end && target < stop && !last->taken.entry ? target : stop;
        branches += target != 0;
        if (begin_block_at(plan, target) && !plan->range->is_checked &&
            plan->blocks[plan->block_count - 1].pc == target) {
            leave_loop_out(plan);
            return;
        }
        pc = choose_next(plan);
        if (!pc || branches >= MOST_BRANCHES || plan->block_count >= PLAN_BLOCKS)
            return;
        if (pc != end || pc >= stop)
            stop = next_boundary(plan, pc + 1);
    }
}

/* ---- Joining them ---- */

static uint64_t bit_of(uintptr_t pc)
{
    return (uint64_t)1 << pc % 64;
}

/* `starts` has the bit of each block. */
static void resolve(struct trace_plan *plan, struct edge *edge, uint64_t starts)
{
    edge->block = OUTSIDE_PLAN;
    if (!(starts & bit_of(edge->pc)) || edge->pc - plan->lowest >= plan->highest - plan->lowest)
        return;
    for (unsigned i = 0; i < plan->block_count; i++) {
        if (plan->blocks[i].pc == edge->pc) {
            edge->block = (uint8_t)i;
            plan->blocks[i].is_label = true;
            return;
        }
    }
}

/* Others read the count from memory, also after a crash. So it goes there in every cycle, and now
 * and then in straight code. A cycle has a transfer that is indirect or goes backwards, and needs
 * nothing there if the count has been stored since the way in. A return stores it. */
static void choose_releases(struct trace_plan *plan)
{
    bool is_released = false;
    for (struct planned_block *block = plan->blocks; block < plan->blocks + plan->block_count;
         block++) {
        unsigned kind = block->last_kind;
        bool is_forward =
            kind == OUTLINE_INDIRECT_JUMP && block->onward.pc > block->pc + block->length;
        bool may_cycle = (kind >= OUTLINE_INDIRECT_CALL && !is_forward) ||
                         (kind >= OUTLINE_BRANCH && kind <= OUTLINE_CALL &&
                          plan->steps[block->first_step + block->count - 1].distance < 0);
        is_released &= !block->is_label;
        block->releases = (may_cycle && !is_released) ||
                          (block->pc ^ (block->pc + block->length)) >= RELEASE_PERIOD;
        is_released |= block->releases || ends_with_call(block);
    }
}

static void resolve_edges(struct trace_plan *plan)
{
    struct planned_block *const end = plan->blocks + plan->block_count;
    uint64_t starts = 0;
    for (const struct planned_block *block = plan->blocks; block < end; block++)
        starts |= bit_of(block->pc);
    for (struct planned_block *block = plan->blocks; block < end; block++) {
        block->owed = UNREACHED;
        resolve(plan, &block->taken, starts);
        if (block + 1 < end && block[1].pc == block->onward.pc)
            block->onward.block = (uint8_t)(block + 1 - plan->blocks);
        else
            resolve(plan, &block->onward, starts);
    }
}

/* How much a path that owes `owed` may still owe along an edge. Lowers what the edge's block is
 * entered with, and sets `*is_changed` if other edges have relied on that. */
static uint8_t owed_along(struct trace_plan *plan, const struct edge *edge, uint8_t owed,
                          bool *is_changed)
{
    if (edge->block == OUTSIDE_PLAN)
        return edge->entry ? (uint8_t)edge->entry->owed : owed;
    struct planned_block *block = &plan->blocks[edge->block];
    if (owed < block->owed) {
        *is_changed |= block->owed != UNREACHED;
        block->owed = owed;
    }
    return block->owed;
}

/* Calls, returns and indirect branches owe nothing, since either end has many others. Nor is a
 * block of checked code entered with a debt, which a failed check would drop. */
static bool settle_debts(struct trace_plan *plan)
{
    bool is_changed = false, may_owe = !plan->range->is_checked;
    for (struct planned_block *block = plan->blocks; block < plan->blocks + plan->block_count;
         block++) {
        unsigned all = block->owed + block->count;
        uint8_t owed = may_owe && all <= MOST_OWED && !block->releases && !block->is_tail_call &&
                               block->last_kind < OUTLINE_CALL
                           ? (uint8_t)all
                           : 0;
        bool binds = block->taken.block != OUTSIDE_PLAN || block->taken.entry ||
                     block->last_kind >= OUTLINE_CALL;
        block->taken.owed = owed_along(plan, &block->taken, owed, &is_changed);
        block->onward.owed =
            owed_along(plan, &block->onward, may_owe ? block->taken.owed : 0, &is_changed);
        if (!binds)
            block->taken.owed = block->onward.owed;
        block->owed_at_end = block->taken.owed;
    }
    return is_changed;
}

bool trace_plan_make(struct trace_plan *plan, uintptr_t pc, int owed)
{
    plan->is_provisional = plan->has_intricate = plan->has_new_section = plan->may_arm_rseq = false;
    plan->block_count = plan->step_count = plan->byte_count = plan->decoded_count = 0;
    plan->lowest = plan->highest = pc;
    for (uintptr_t ahead = pc; ahead < pc + PREFETCHED_BYTES; ahead += L1_LINE_SIZE) {
        __builtin_prefetch((const void *)ahead);
        entry_index_prefetch(&plan->translator->cache.entries, ahead + L1_LINE_SIZE / 2);
        entry_index_prefetch(&plan->translator->cache.entries, ahead + L1_LINE_SIZE);
    }
    read_blocks(plan, pc);
    resolve_edges(plan);
    choose_releases(plan);
    plan->blocks[0].owed = plan->range->is_checked ? 0 : (uint8_t)owed;
    while (settle_debts(plan))
        continue;
    return plan->block_count > 0;
}
