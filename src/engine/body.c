#include "engine/body.h"

#include "engine/control.h"
#include "engine/footprint.h"
#include "engine/logger.h"
#include "engine/restartable.h"
#include "engine/tally.h"

void body_write(struct builder *builder, const struct source_block *source, unsigned parts)
{
    const struct recipe *recipe = builder->recipe;
    bool logs_data = recipe->logs_data && (parts & BODY_DATA);
    struct footprint footprint = {0};
    if (logs_data && !recipe->logs_records)
        footprint_find(source, &footprint);
    bool logs = recipe_logs(recipe) && (parts & BODY_DATA);
    if (logs)
        logger_begin(builder);
    if (parts & BODY_STRIDES)
        logger_strides(builder);
    if (parts & BODY_FETCHES)
        logger_fetches(builder, source);

    unsigned place = tally_place(source);
    if ((parts & BODY_TALLY) && place == source->count)
        tally_write(builder, false);
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        if ((parts & BODY_TALLY) && i == place)
            tally_write(builder, true);
        if (logs_data)
            logger_operands(builder, instruction, i, footprint.is_needless[i]);
        /* Early, so that a comparison stays next to its branch. */
        if (logs && i + 2 == source->count && instruction->overwrites_flags &&
            instruction_is_conditional(source_last(source)))
            logger_finish(builder);
        if (builder->section)
            restartable_copy(builder, source);
        else if (source_in_body(source, i))
            builder_copy(builder, instruction);
        if (logs_data && instruction->repeats)
            logger_finish_string(builder);
    }
    if (logs && !builder->now.is_logged)
        logger_finish(builder);
}

void body_write_block(struct builder *builder, const struct source_block *source,
                      bool follows_not_taken, bool checks_source)
{
    uint32_t block = tally_add_block(builder->engine, source, follows_not_taken);
    builder_enter(builder, block, source->pc, 0);
    if (source->count && checks_source)
        control_check_source(builder, source);
    if (source->count && source_last(source)->flow == FLOW_SYSCALL)
        control_filter_system_call(builder, source_last(source));

    /* Without free flags, it is counted while the scratch register is at hand. */
    bool is_counted_inside = !builder->section && tally_place(source) < source->count;
    if (!is_counted_inside && !builder->section)
        tally_write(builder, false);
    builder_lend(builder, source->registers);
    body_write(builder, source, BODY_FETCHES | BODY_DATA | (is_counted_inside ? BODY_TALLY : 0));
    builder_take_back(builder, source->written);
    if (builder->section)
        tally_write(builder, false);
    if (source->count)
        control_transfer(builder, source_last(source));
}
