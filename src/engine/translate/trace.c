#include "engine/translate/trace.h"

#include "engine/system.h"
#include "engine/translate/chain.h"
#include "engine/translate/emit_plan.h"

/* The most that one trace can need, with its empty blocks or a loop's ways out. */
enum { TRACE_BLOCKS = 2 * (PLAN_BLOCKS + 1), TRACE_ENTRIES = TRACE_BLOCKS + 1 };

/* Less rewritten code than this is not worth a flush. */
enum { FEWEST_DEAD_BLOCKS = 16384 };

/* How a thread comes to `pc`. */
struct arrival_at_code {
    uintptr_t pc;
    enum entry_use use;
    int owed;
    uint8_t depth;        /* for a new trace */
    struct branch branch; /* by which it comes, if that is a plain one */
    bool is_rewritten;
    bool is_linkable;   /* it comes by an exit that would be linked */
    bool needs_no_link; /* a result: the new trace has taken the place of that branch, or runs once
                         */
};

/* ---- Room ---- */

static struct translation flush_first(enum flush flush)
{
    return (struct translation){.flush = flush};
}

/* If a flush would free nothing, there is no way on. */
static struct translation lack_of_room(const struct translator *translator)
{
    if (translator->cache.entries.count)
        return flush_first(FLUSH_CODE);
    return (struct translation){.failure = translator->cache.arena_count
                                               ? "there is no memory for the engine"
                                               : code_cache_refusal};
}

/* NULL if there is none, or if most of the cache is dead. */
static struct arena *find_room(struct translator *translator, uintptr_t pc)
{
    struct code_cache *cache = &translator->cache;
    const struct guards *guards = &translator->guards;
    if (!entry_index_reserve(&cache->entries, TRACE_ENTRIES))
        return NULL;
    struct arena *arena = code_cache_room_at_hand(cache, pc);
    if (arena)
        return arena;
    bool is_mostly_dead = guards->closed_count > FEWEST_DEAD_BLOCKS + cache->entries.count +
                                                     (guards->count - guards->closed_count);
    return is_mostly_dead ? NULL : code_cache_find_room(cache, pc);
}

static bool reserve_blocks(struct translator *translator)
{
    bool logs = instrumentation_logs(&translator->instrumentation);
    return block_table_reserve(&translator->table, TRACE_BLOCKS, CHAIN_STEPS,
                               logs ? CHAIN_ACCESSES : 0) &&
           (!logs || translator->raw->code_marks.count + 2 * CHAIN_STEPS <= MAX_MARKED_CHUNKS);
}

/* ---- A new trace ---- */

/* Only another thread can replace a module unseen, and only then need traces look out for that. */
static const char *find_range(struct code_map *map, uintptr_t pc, struct code_range *range,
                              bool *map_is_stale)
{
    *range = (struct code_range){0};
    *map_is_stale = false;
    if (address_in_library(pc))
        return NULL;
    bool has_threads = host_has_unseen_threads();
    const char *failure = code_map_find(map, pc, range);
    *map_is_stale = !failure && (map->count == CODE_MAP_RANGES ||
                                 (has_threads && !code_map_still_matches(range->fingerprint)));
    range->is_checked = range->may_change || (has_threads && range->lacks_fingerprint);
    return failure;
}

static bool is_guarded(const struct code_range *range)
{
    return range->fingerprint.address && host_has_unseen_threads();
}

static bool may_be_called(const struct arrival_at_code *arrival)
{
    return arrival->use == ENTRY_OF_CALL ||
           (!arrival->owed && arrival->pc % FUNCTION_ALIGNMENT == 0);
}

/* Neither a call's entry nor a check of the log can be fallen into. */
static void start_trace(struct builder *builder, struct translator *translator, struct arena *arena,
                        struct arrival_at_code *arrival)
{
    arrival->needs_no_link = arrival->branch.site && !may_be_called(arrival) &&
                             !instrumentation_logs(&translator->instrumentation) &&
                             arch_take_back_jump(arena, arrival->branch);
    builder_start(builder, translator, arena, arrival->pc, arrival->owed);
}

/* What comes before the first block, which is entered with `owed`. Returns the way in for this
 * arrival. */
static const uint8_t *emit_head(struct builder *builder, const struct arrival_at_code *arrival,
                                const struct code_range *range, int owed)
{
    struct translator *translator = builder->translator;
    struct emitter *emitter = &builder->emitter;
    translator->has_unguarded_modules |=
        (range->fingerprint.address || range->lacks_fingerprint) && !host_has_unseen_threads();
    translator->has_loose_code |= range->is_loose;
    builder->is_guarded = is_guarded(range);
    builder->is_checked = range->is_checked;
    builder->checks_closely = arrival->is_rewritten;
    builder->depth = arrival->depth;
    builder->is_step = arrival->use == ENTRY_OF_STEP;

    const uint8_t *entry;
    const uint64_t *log_limit = builder_log_limit(builder);
    if (log_limit) {
        builder_exit(builder, arch_emit_log_check(emitter, log_limit, &entry), arrival->pc,
                     EXIT_LOG_FULL);
        builder_add_entry(builder, entry, ENTRY_OF_BRANCH, (size_t)(emitter->code->next - entry));
        return entry;
    }
    bool is_called = may_be_called(arrival);
    if (is_called)
        arch_emit_call_entry(emitter);
    entry = emitter->code->next;
    builder_pay(builder, arrival->owed - owed);
    builder_add_entry(builder, emitter->code->next,
                      ENTRY_OF_BRANCH | (is_called ? ENTRY_OF_CALL : 0), 0);
    return entry;
}

/* Nothing will lead to it, so it is translated again when it is next reached. */
static const uint8_t *begin_provisional(struct builder *builder, struct arrival_at_code *arrival)
{
    arrival->needs_no_link = true;
    entry_index_add(&builder->translator->cache.entries,
                    (struct code_entry){.pc = arrival->pc, .uses = ENTRY_OF_NOTHING});
    return builder->start;
}

static struct translation finish(struct builder *builder, const uint8_t *entry, int owed,
                                 bool has_new_section)
{
    builder_finish(builder);
    if (has_new_section)
        return flush_first(FLUSH_CODE);
    if (builder->failure)
        return (struct translation){.failure = builder->failure, .flush = FLUSH_CODE};
    return (struct translation){.code = entry, .owed = owed};
}

static bool is_fenced(const struct translator *translator, uintptr_t pc)
{
    return pc >= translator->fence.start && pc < translator->fence.end;
}

static struct translation translate_chain(struct translator *translator, struct arena *arena,
                                          struct arrival_at_code *arrival,
                                          const struct code_range *range)
{
    struct chain chain;
    bool is_library = address_in_library(arrival->pc);
    chain.range = range;
    chain.section = rseq_section_at(&translator->rseq, arrival->pc);
    chain.is_step = arrival->use == ENTRY_OF_STEP;
    chain.has_new_section = false;
    const char *failure = is_library ? NULL : chain_read(&chain, translator, arrival->pc);
    if (failure)
        return (struct translation){.failure = failure};
    if (!reserve_blocks(translator))
        return lack_of_room(translator);

    struct builder builder;
    start_trace(&builder, translator, arena, arrival);
    const uint8_t *entry = emit_head(&builder, arrival, range, 0);
    if (is_fenced(translator, arrival->pc))
        builder_leave_if(&builder, &translator->fence.is_closed, arrival->pc);
    if (is_library)
        arch_emit_library_call(&builder.emitter, arrival->pc);
    else
        chain_emit(&chain, &builder);
    return finish(&builder, entry, arrival->owed, chain.has_new_section);
}

static struct translation translate_in_range(struct translator *translator,
                                             struct arrival_at_code *arrival,
                                             struct code_range *range)
{
    uintptr_t pc = arrival->pc;
    struct arena *arena = find_room(translator, pc);
    if (!arena || (range->is_checked && !guards_reserve(&translator->guards, TRACE_BLOCKS)))
        return lack_of_room(translator);
    rseq_narrow(&translator->rseq, pc, range);
    code_map_narrow(range, pc, translator->fence.start, translator->fence.end);
    for (const struct module_code *module = translator->cache.modules;
         module < translator->cache.modules + MODULE_ARENAS; module++)
        code_map_narrow(range, pc, module->start, module->end);
    struct trace_plan plan;
    plan.translator = translator;
    plan.range = range;
    plan.arena = arena;
    plan.may_be_stub = arrival->is_linkable && may_be_called(arrival);
    if (!instrumentation_only_counts_instructions(&translator->instrumentation) ||
        address_in_library(pc) || is_fenced(translator, pc) ||
        rseq_section_at(&translator->rseq, pc))
        return translate_chain(translator, arena, arrival, range);
    if (!trace_plan_make(&plan, pc, arrival->owed))
        return plan.has_new_section ? flush_first(FLUSH_CODE)
                                    : translate_chain(translator, arena, arrival, range);

    struct builder builder;
    start_trace(&builder, translator, arena, arrival);
    if (trace_plan_expects(&plan)) {
        builder.unexpected = arch_emit_unexpected_jump(&builder.emitter);
        arch_stand_at(&builder.emitter, pc, 0);
    }
    const uint8_t *entry = plan.is_provisional
                               ? begin_provisional(&builder, arrival)
                               : emit_head(&builder, arrival, range, plan.blocks[0].owed);
    emit_plan(&builder, &plan);
    return finish(&builder, entry, arrival->owed, plan.has_new_section);
}

static struct translation translate(struct translator *translator, struct arrival_at_code *arrival)
{
    if (rseq_learn_stored(&translator->rseq, translator->cpu, arrival->pc))
        return flush_first(FLUSH_CODE);
    for (bool is_first_try = true;; is_first_try = false) {
        struct code_range range;
        bool map_is_stale;
        struct translation translation = {
            .failure = find_range(&translator->map, arrival->pc, &range, &map_is_stale)};
        if (map_is_stale)
            return flush_first(FLUSH_CODE_AND_MAP);
        if (!translation.failure)
            translation = translate_in_range(translator, arrival, &range);
        if (translation.failure != code_map_not_code || !range.end || !is_first_try)
            return translation;
        code_map_forget(&translator->map, arrival->pc, 1); /* the next page may be code by now */
    }
}

/* ---- Ways into a trace that there is ---- */

/* Modules reach each other only by indirect branches, so the way in for those can make sure of one.
 */
static struct translation admit_indirect_branches(struct translator *translator, uintptr_t pc)
{
    struct code_range range;
    bool map_is_stale;
    const char *failure = find_range(&translator->map, pc, &range, &map_is_stale);
    if (failure || map_is_stale)
        return (struct translation){.failure = failure,
                                    .flush = map_is_stale ? FLUSH_CODE_AND_MAP : FLUSH_NOTHING};
    struct arena *arena = find_room(translator, pc);
    if (!arena)
        return lack_of_room(translator);
    struct code_entry entry = *entry_index_find(&translator->cache.entries, pc, ENTRY_OF_BRANCH);
    const uint8_t *code = code_entry_code(&entry);
    entry.uses |= ENTRY_OF_INDIRECT;
    if (is_guarded(&range)) {
        struct builder builder;
        builder_start(&builder, translator, arena, pc, 0);
        arch_emit_module_check(
            &builder.emitter, range.fingerprint,
            builder_exit(&builder, (struct branch){0}, pc, EXIT_MODULE_GONE)->stub);
        arch_emit_jump_to(&builder.emitter, code);
        builder_finish(&builder);
        entry = (struct code_entry){
            .pc = pc, .uses = ENTRY_OF_INDIRECT, .code = (uintptr_t)builder.start};
    }
    entry_index_add(&translator->cache.entries, entry);
    return (struct translation){.code = code};
}

/* For a branch that owes more or less than the entry is entered with. */
static struct translation pay_on_the_way(struct translator *translator,
                                         struct arrival_at_code *arrival, struct code_entry entry)
{
    struct arena *arena = find_room(translator, arrival->pc);
    if (!arena)
        return lack_of_room(translator);
    struct builder builder;
    start_trace(&builder, translator, arena, arrival);
    builder_pay(&builder, arrival->owed - (int)entry.owed);
    arena_note_link(arena, code_entry_code(&entry));
    arch_emit_jump_to(&builder.emitter, code_entry_code(&entry));
    return finish(&builder, builder.start, arrival->owed, false);
}

/* A trace that has found its first block rewritten is `stale`. */
static struct translation find_or_translate(struct translator *translator,
                                            struct arrival_at_code *arrival, const uint8_t *stale)
{
    const struct code_entry *entry =
        entry_index_find(&translator->cache.entries, arrival->pc,
                         arrival->use == ENTRY_OF_INDIRECT ? ENTRY_OF_BRANCH : arrival->use);
    if (!entry || code_entry_code(entry) == stale)
        return translate(translator, arrival);
    if (entry->owed == arrival->owed)
        return (struct translation){.code = code_entry_code(entry), .owed = arrival->owed};
    return arrival->use == ENTRY_OF_INDIRECT ? translate(translator, arrival)
                                             : pay_on_the_way(translator, arrival, *entry);
}

/* ---- Linking ---- */

static struct translation reach_without_exit(struct translator *translator, uintptr_t pc,
                                             bool is_computed)
{
    struct arrival_at_code arrival = {.pc = pc, .use = ENTRY_OF_INDIRECT};
    struct translation translation = find_or_translate(translator, &arrival, NULL);
    if (translation.code && is_computed &&
        !entry_index_find(&translator->cache.entries, pc, ENTRY_OF_INDIRECT))
        return admit_indirect_branches(translator, pc);
    return translation;
}

static struct translation reach_rewritten(struct translator *translator, uintptr_t pc,
                                          struct exit *exit)
{
    struct guard *guard = &translator->guards.all[exit->number];
    if (translator_reinstate(translator, guard))
        return (struct translation){.code = arch_guard_entry(exit_branch(exit))};
    struct arrival_at_code arrival = {
        .pc = pc, .use = exit->amount ? ENTRY_OF_STEP : ENTRY_OF_BRANCH, .is_rewritten = true};
    struct translation translation = find_or_translate(translator, &arrival, guard->entry);
    if (translation.code) {
        code_cache_link(&translator->cache, exit, translation.code);
        guards_note_link(&translator->guards, &translator->guards.all[exit->number]);
    }
    return translation;
}

struct translation trace_reach_step(struct translator *translator, uintptr_t pc)
{
    return find_or_translate(translator, &(struct arrival_at_code){.pc = pc, .use = ENTRY_OF_STEP},
                             NULL);
}

struct translation trace_reach(struct translator *translator, uintptr_t pc, struct exit *exit,
                               bool is_computed)
{
    if (exit && exit->kind == EXIT_CODE_CHANGED)
        return reach_rewritten(translator, pc, exit);
    if (exit && exit->kind == EXIT_STEP) {
        struct translation step = trace_reach_step(translator, pc);
        if (step.code)
            code_cache_link(&translator->cache, exit, step.code);
        return step;
    }
    if (!exit || (exit->kind != EXIT_BRANCH && exit->kind != EXIT_CALL))
        return reach_without_exit(translator, pc, is_computed);

    bool skips_checks = instrumentation_logs(&translator->instrumentation);
    struct arrival_at_code arrival = {
        .pc = pc,
        .use = exit->kind == EXIT_CALL ? ENTRY_OF_CALL : ENTRY_OF_BRANCH,
        .owed = exit_owed(exit),
        .is_linkable = true,
        .branch = exit->kind == EXIT_BRANCH ? exit_branch(exit) : (struct branch){0},
        .depth = skips_checks ? (exit->depth + 1) % TRACE_DEPTHS : 0};
    struct translation translation = find_or_translate(translator, &arrival, NULL);
    if (!translation.code || arrival.needs_no_link)
        return translation;
    code_cache_link(&translator->cache, exit,
                    skips_checks ? code_entry_for_depth(entry_index_find(&translator->cache.entries,
                                                                         pc, ENTRY_OF_BRANCH),
                                                        exit->depth)
                                 : translation.code);
    return translation;
}
