#include "engine/translate/translator.h"

void translator_create(struct translator *translator, struct cpu *cpu, struct raw_data *raw)
{
    translator->cpu = cpu;
    translator->raw = raw;
    translator->rseq.signature = arch_facts.rseq_signature;
    code_cache_create(&translator->cache, cpu);
}

void translator_destroy(struct translator *translator)
{
    code_cache_destroy(&translator->cache);
    block_table_destroy(&translator->table);
    placement_free(&translator->guards.memory);
    placement_free(&translator->mark_sites.memory);
}

void translator_flush(struct translator *translator, enum flush flush)
{
    struct block_table *table = &translator->table;
    code_map_note_flush(&translator->map, flush == FLUSH_CODE_AND_MAP);
    rseq_disarm(&translator->rseq, &translator->cache);
    code_marks_clear(&translator->raw->code_marks);
    mark_sites_clear(&translator->mark_sites);
    code_cache_clear(&translator->cache);
    table->count = table->step_count = table->access_count = 0;
    guards_clear(&translator->guards);
    translator->has_loose_code = translator->has_unguarded_modules = false;
    if (flush == FLUSH_CODE_AND_MAP) {
        translator->map.count = 0;
        rseq_forget(&translator->rseq);
        translator->is_stale = false;
    }
}

void translator_instrument(struct translator *translator,
                           const struct instrumentation *instrumentation)
{
    translator->instrumentation = *instrumentation;
    arch_set_instrumentation(translator->cpu, instrumentation_logs(instrumentation),
                             instrumentation_only_counts_instructions(instrumentation)
                                 ? translator_held_count(translator)
                                 : NULL,
                             instrumentation->is_timed ? translator->raw->counts.totals : NULL);
}

bool translator_note_memory_change(struct translator *translator, uintptr_t start, size_t length)
{
    bool held_fixed_code = code_map_forget(&translator->map, start, length);
    translator->is_stale |= held_fixed_code;
    guards_revoke(&translator->guards, start, length);
    return held_fixed_code;
}

void translator_interrupt(struct translator *translator)
{
    arch_stop_lookups(translator->cpu);
    translator->is_stale = true;
}

enum flush translator_check_for_changes(const struct translator *translator)
{
    return translator->is_stale || (translator->has_unguarded_modules && host_has_unseen_threads())
               ? FLUSH_CODE_AND_MAP
               : FLUSH_NOTHING;
}

static void revoke_changing_code(struct translator *translator)
{
    guards_revoke(&translator->guards, 0, UINTPTR_MAX);
    code_map_forget_changing(&translator->map);
}

void translator_follow_rights(struct translator *translator)
{
    uint32_t forbidden = arch_forbidden_keys();
    if (forbidden & ~translator->forbidden_keys)
        revoke_changing_code(translator);
    translator->forbidden_keys = forbidden;
}

enum flush translator_distrust(struct translator *translator, uint64_t unloads)
{
    if (translator->unloads != unloads || translator->has_loose_code) {
        translator->unloads = unloads;
        return FLUSH_CODE_AND_MAP;
    }
    revoke_changing_code(translator);
    return FLUSH_NOTHING;
}

bool translator_reinstate(struct translator *translator, struct guard *guard)
{
    struct code_range range;
    if (guard->state == GUARD_REVOKED && !code_map_find(&translator->map, guard->pc, &range)) {
        guards_reinstate(&translator->guards, guard->pc, &range);
        if (guard->state == GUARD_OPEN)
            return true;
    }
    guards_supersede(&translator->guards, &translator->cache, guard);
    return false;
}
