#include "engine/translate/emit_plan.h"

/* What can be finished only once every block has its place. */
struct loose_ends {
    const uint8_t *starts[PLAN_BLOCKS + 1];
    struct {
        struct branch branch;
        unsigned block;
    } branches[2 * (PLAN_BLOCKS + 1)];
    struct branch indirect_calls[PLAN_BLOCKS + 1];
    unsigned branch_count, indirect_call_count;
};

/* ---- Edges ---- */

static void link_edge(struct builder *builder, struct loose_ends *ends, struct branch branch,
                      const struct edge *edge)
{
    if (edge->block != OUTSIDE_PLAN) {
        ends->branches[ends->branch_count].branch = branch;
        ends->branches[ends->branch_count++].block = edge->block;
    } else if (!edge->entry || edge->entry->owed != edge->owed ||
               !builder_link_to(builder, branch, code_entry_code(edge->entry))) {
        builder_exit(builder, branch, edge->pc, EXIT_BRANCH)->amount = edge->owed;
    }
}

static void emit_onward(struct builder *builder, const struct trace_plan *plan,
                        struct loose_ends *ends, unsigned number)
{
    const struct planned_block *block = &plan->blocks[number];
    builder_pay(builder, block->owed_at_end - block->onward.owed);
    if (block->onward.block != number + 1)
        link_edge(builder, ends, arch_emit_jump(&builder->emitter), &block->onward);
}

/* ---- Calls ---- */

static void link_call(struct builder *builder, struct branch call, uintptr_t pc)
{
    const struct code_entry *entry =
        entry_index_find(&builder->translator->cache.entries, pc, ENTRY_OF_CALL);
    if (entry && builder_link_to(builder, call, arch_call_entry(code_entry_code(entry))))
        return;
    struct exit *exit = builder_exit(builder, call, pc, EXIT_CALL);
    if (entry)
        code_cache_link(&builder->translator->cache, exit, code_entry_code(entry));
}

static void emit_call(struct builder *builder, const struct trace_plan *plan,
                      struct loose_ends *ends, const struct planned_block *block)
{
    struct emitter *emitter = &builder->emitter;
    if (block->same_call) {
        builder_link_to(builder, arch_emit_jump(emitter),
                        code_entry_code(block->same_call) - block->same_call->length);
        return;
    }
    const struct outline *call = &plan->steps[block->first_step + block->count - 1];
    const uint8_t *start = emitter->code->next;
    uintptr_t end = block->pc + block->length;
    if (call->kind == OUTLINE_CALL)
        link_call(builder, arch_emit_call(emitter, end), outline_target(call, end - call->length));
    else
        ends->indirect_calls[ends->indirect_call_count++] =
            arch_emit_indirect_call(emitter, &plan->decoded[call->detail]);
    size_t length = (size_t)(emitter->code->next - start);
    entry_index_add(&builder->translator->cache.entries,
                    (struct code_entry){.pc = end,
                                        .uses = ENTRY_OF_RETURN,
                                        .owed = builder->is_checked ? 0 : call->length,
                                        .code = (uintptr_t)emitter->code->next,
                                        .length = (uint8_t)length});
    arch_emit_return_entry(emitter, end);
}

/* ---- Blocks ---- */

/* A label is an entry too, unless its pc has one. */
static void enter(struct builder *builder, const struct trace_plan *plan, unsigned number)
{
    const struct planned_block *block = &plan->blocks[number];
    struct emitter *emitter = &builder->emitter;
    if (number > 0 && block[-1].onward.block != number)
        arch_stand_at(emitter, block->pc, block->owed);
    if (number > 0 && block->is_label &&
        !entry_index_find(&builder->translator->cache.entries, block->pc, ENTRY_OF_BRANCH))
        builder_add_entry(builder, emitter->code->next, ENTRY_OF_BRANCH, 0);
    if (builder->is_checked)
        builder_check_code(builder, plan->bytes + block->first_byte, block->length);
}

static void count(struct builder *builder, const struct planned_block *block)
{
    int owed = block->owed + block->count;
    if (block->releases) {
        builder_pay(builder, owed);
        arch_emit_release(&builder->emitter);
        owed = 0;
    }
    builder_pay(builder, owed - block->owed_at_end);
}

/* All but the transfer that ends the block. */
static void emit_steps(struct emitter *emitter, const struct trace_plan *plan,
                       const struct planned_block *block)
{
    const struct outline *first = &plan->steps[block->first_step];
    const struct outline *end = first + block->count - (block->last_kind >= OUTLINE_BRANCH);
    const uint8_t *bytes = plan->bytes + block->first_byte;
    register_set used = 0, written = 0;
    for (const struct outline *step = first; plan->has_intricate && step < end; step++) {
        if (step->kind == OUTLINE_INTRICATE) {
            used |= plan->decoded[step->detail].registers;
            written |= plan->decoded[step->detail].written;
        }
    }
    if (used)
        arch_lend_registers(emitter, used);
    for (const struct outline *step = first; plan->has_intricate && step < end; step++) {
        if (step->kind == OUTLINE_INTRICATE) {
            bytes = arch_emit_outlined(emitter, first, step, bytes) + step->length;
            arch_emit_copy(emitter, &plan->decoded[step->detail]);
            first = step + 1;
        }
    }
    arch_emit_outlined(emitter, first, end, bytes);
    if (used)
        arch_take_registers_back(emitter, written);
}

static void emit_ending(struct builder *builder, const struct trace_plan *plan,
                        struct loose_ends *ends, const struct planned_block *block)
{
    struct emitter *emitter = &builder->emitter;
    const struct outline *last = &plan->steps[block->first_step + block->count - 1];
    switch (last->kind) {
    case OUTLINE_BRANCH:
        link_edge(builder, ends, arch_emit_outlined_branch(emitter, last), &block->taken);
        emitter_step_done(emitter, block->onward.pc);
        break;
    case OUTLINE_JUMP:
        emitter_step_done(emitter, block->onward.pc);
        break;
    case OUTLINE_CALL:
    case OUTLINE_INDIRECT_CALL:
        emit_call(builder, plan, ends, block);
        break;
    case OUTLINE_RETURN:
        arch_emit_return(emitter);
        break;
    case OUTLINE_INDIRECT_JUMP:
        if (block->onward.pc)
            arch_emit_expected_jump(emitter, &plan->decoded[last->detail], block->onward.pc,
                                    builder->unexpected);
        else
            arch_emit_transfer(emitter, &plan->decoded[last->detail], NO_BLOCK);
        break;
    default:
        break;
    }
}

void emit_plan(struct builder *builder, const struct trace_plan *plan)
{
    struct loose_ends ends;
    ends.branch_count = ends.indirect_call_count = 0;
    for (unsigned number = 0; number < plan->block_count; number++) {
        const struct planned_block *block = &plan->blocks[number];
        ends.starts[number] = builder->emitter.code->next;
        enter(builder, plan, number);
        count(builder, block);
        emit_steps(&builder->emitter, plan, block);
        emit_ending(builder, plan, &ends, block);
        if (block->onward.pc)
            emit_onward(builder, plan, &ends, number);
    }
    for (unsigned i = 0; i < ends.branch_count; i++)
        arch_link(ends.branches[i].branch, ends.starts[ends.branches[i].block]);
    for (unsigned i = 0; i < ends.indirect_call_count; i++)
        arch_finish_indirect_call(&builder->emitter, ends.indirect_calls[i]);
}
