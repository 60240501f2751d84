#include "engine/translate/translator.h"

/* A rewritten trace leads on to its successor, so such chains are cut now and then by a flush. */
enum { REWRITES_BEFORE_FLUSH = 1024 };

static _Atomic uint64_t code_generation;

const char *translator_create(struct translator *translator, struct cpu *cpu, struct raw_data *raw,
                              const uint8_t *call_filter)
{
    translator->cpu = cpu;
    translator->raw = raw;
    translator->call_filter = call_filter;
    translator->code_generation = code_generation;
    return code_cache_create(&translator->cache);
}

void translator_bind(struct translator *translator)
{
    translator->thread_pointer = arch_thread_pointer();
    rseq_find_area(&translator->rseq, translator->thread_pointer);
}

void translator_flush(struct translator *translator, enum flush flush)
{
    struct block_table *table = &translator->table;
    rseq_disarm(&translator->rseq, &translator->cache);
    code_marks_clear(&translator->raw->code_marks);
    code_cache_clear(&translator->cache, translator->cpu);
    table->count = table->step_count = table->access_count = 0;
    translator->rewrites = 0;
    translator->has_loose_code = translator->has_unguarded_modules = false;
    if (flush == FLUSH_CODE_AND_MAP)
        translator->map.count = translator->rseq.count = translator->rseq.last_armed = 0;
}

void translator_instrument(struct translator *translator,
                           const struct instrumentation *instrumentation)
{
    translator->instrumentation = *instrumentation;
    arch_set_logging(translator->cpu, instrumentation_logs(instrumentation));
}

void translator_note_memory_change(struct translator *translator, uintptr_t start, size_t length)
{
    if (code_map_forget(&translator->map, start, length))
        code_generation++;
    code_cache_revoke(&translator->cache, start, length);
}

enum flush translator_check_for_changes(struct translator *translator)
{
    uint64_t now = code_generation;
    if (translator->code_generation == now &&
        !(translator->has_unguarded_modules && modules_have_other_users()))
        return FLUSH_NOTHING;
    translator->code_generation = now;
    return FLUSH_CODE_AND_MAP;
}

enum flush translator_distrust(struct translator *translator, uint64_t unloads)
{
    if (translator->unloads != unloads || translator->has_loose_code) {
        translator->unloads = unloads;
        return FLUSH_CODE_AND_MAP;
    }
    code_cache_revoke(&translator->cache, 0, UINTPTR_MAX);
    code_map_forget_changing(&translator->map);
    return FLUSH_NOTHING;
}

bool translator_reinstate(struct translator *translator, struct trace *trace, enum flush *flush)
{
    struct code_range range;
    *flush = FLUSH_NOTHING;
    if (trace->guard.is_closed && !code_map_find(&translator->map, trace->pc, &range)) {
        arch_set_guard(&trace->guard, false);
        return true;
    }
    if (++translator->rewrites == REWRITES_BEFORE_FLUSH)
        *flush = FLUSH_CODE;
    return false;
}
