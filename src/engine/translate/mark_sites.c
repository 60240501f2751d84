#include "engine/translate/mark_sites.h"

/* So that looking through the sites, and changing their code, is a small part of the time. */
enum { FEWEST_CALM_LOGS = 64, SITES_FOR_A_LOG = 64 };

/* They rest this many times as long as they were awake. */
enum { REST = 16 };

struct mark_site {
    uint8_t *code;
    const uint8_t *mark;
};

void mark_sites_emit(struct mark_sites *sites, struct emitter *emitter, struct code_marks *marks,
                     uintptr_t address)
{
    const struct mark_site site = {emitter->code->next, code_marks_find(marks, address)};
    arch_emit_set_byte(emitter, site.mark, MARKED);
    if (placement_reserve(&sites->memory, sizeof site, sites->count, 1)) /* or it never rests */
        ((struct mark_site *)sites->memory.items)[sites->count++] = site;
}

static void put_to_rest(struct mark_sites *sites, struct cpu *cpu, struct code_marks *marks)
{
    struct mark_site *all = sites->memory.items;
    for (uint32_t i = 0; i < sites->count; i++) {
        const struct mark_site site = all[i];
        if (!code_marks_hold_if_recent(marks, site.mark))
            continue;
        arch_rewrite_set_byte(cpu, site.code, NULL, 0);
        all[i] = all[sites->resting];
        all[sites->resting++] = site;
    }
}

void mark_sites_wake(struct mark_sites *sites, struct cpu *cpu, struct code_marks *marks)
{
    const struct mark_site *all = sites->memory.items;
    for (uint32_t i = 0; i < sites->resting; i++) {
        arch_rewrite_set_byte(cpu, all[i].code, all[i].mark, MARKED);
        code_marks_release(marks, all[i].mark);
    }
    sites->resting = sites->calm_logs = 0;
}

void mark_sites_tend(struct mark_sites *sites, struct cpu *cpu, struct code_marks *marks,
                     uint64_t misses)
{
    uint32_t awake = FEWEST_CALM_LOGS + sites->count / SITES_FOR_A_LOG;
    if (misses != sites->misses || ++sites->calm_logs > (1 + REST) * awake)
        mark_sites_wake(sites, cpu, marks);
    else if (sites->calm_logs == awake - 1)
        code_marks_forget_recent(marks);
    else if (sites->calm_logs == awake && !sites->resting)
        put_to_rest(sites, cpu, marks);
    sites->misses = misses;
}

void mark_sites_clear(struct mark_sites *sites)
{
    sites->count = sites->resting = sites->calm_logs = 0;
}
