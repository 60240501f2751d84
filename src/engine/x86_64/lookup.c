#include "engine/x86_64/lookup.h"

/* Growing costs about as much as this many misses. */
enum { MISSES_BEFORE_GROWING = 20000 };

/* ---- The cache ---- */

static void forget_slot(struct x86_cpu *cpu, size_t slot)
{
    __atomic_store_n(&cpu->keys[slot], NO_USE - slot, __ATOMIC_RELAXED);
}

static void forget_all(struct x86_cpu *cpu)
{
    for (size_t slot = 0, last = cpu->lookup_mask; slot <= last; slot++)
        forget_slot(cpu, slot);
}

void arch_set_entries(struct cpu *cpu, const struct code_entry *slots, uint32_t mask)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    x86->entries = slots;
    x86->entry_mask = mask;
}

void arch_forget_lookup(struct cpu *cpu, uintptr_t pc)
{
    forget_slot(x86_cpu(cpu), pc & x86_cpu(cpu)->lookup_mask);
}

void arch_stop_lookups(struct cpu *cpu)
{
    x86_cpu(cpu)->lookups_are_stopped = true;
    forget_all(x86_cpu(cpu));
}

void arch_reset_lookups(struct cpu *cpu)
{
    struct x86_cpu *x86 = x86_cpu(cpu);
    if (!x86->lookup_mask) {
        x86->lookup_mask = UINT8_MAX;
        x86->misses_left = MISSES_BEFORE_GROWING;
    }
    forget_all(x86);
    x86->index_count = 0;
    x86->lookups_are_stopped = false;
}

static void widen(struct x86_cpu *cpu)
{
    for (size_t i = 0; i < cpu->index_count; i++)
        asm_low_word(&(struct code){.next = cpu->indexes[i]}, RCX, SCRATCH);
    cpu->lookup_mask = LOOKUP_SLOTS - 1;
    cpu->misses_left = INT64_MAX;
    forget_all(cpu);
}

void arch_tend_lookups(struct cpu *cpu)
{
    if (x86_cpu(cpu)->misses_left < 0)
        widen(x86_cpu(cpu));
}

/* ---- Looking in it ---- */

/* movzx ecx, r11w; or r11b */
static void write_index(struct x86_cpu *cpu, struct code *code)
{
    if (cpu->index_count < LISTED_INDEXES)
        cpu->indexes[cpu->index_count++] = code->next;
    else if (cpu->lookup_mask == UINT8_MAX)
        widen(cpu);
    (cpu->lookup_mask == UINT8_MAX ? asm_low_byte : asm_low_word)(code, RCX, SCRATCH);
}

uint8_t *const *arch_lookup_sites(const struct cpu *cpu, size_t *count)
{
    const struct x86_cpu *x86 = (const struct x86_cpu *)cpu;
    *count = x86->index_count;
    return *count < LISTED_INDEXES ? x86->indexes : NULL;
}

void arch_adopt_lookup_site(struct cpu *cpu, uint8_t *site)
{
    write_index(x86_cpu(cpu), &(struct code){.next = site});
}

/* The slot's address in the array at `field`. */
static struct address find_slot(struct emitter *emitter, struct address field)
{
    write_index(x86_cpu(emitter->cpu), emitter->code);
    field.index = RCX;
    field.scale = sizeof(uint64_t);
    return field;
}

/* mov rcx, [total]; lea rcx, [rcx + amount]; mov [total], rcx */
void lookup_count_own_work(struct emitter *emitter, enum engine_counter counter, int amount)
{
    const uint64_t *totals = x86_cpu(emitter->cpu)->own_totals;
    if (!totals)
        return;
    asm_load(emitter->code, RCX, cpu_address_of(emitter->cpu, totals + counter), 8);
    asm_address(emitter->code, RCX, address_of(FROM_ZERO, RCX, amount));
    asm_store(emitter->code, cpu_address_of(emitter->cpu, totals + counter), RCX);
}

/* mov rcx, [key]; lea rcx, [rcx + r11 - use]; branch unless that is 0 */
static struct short_branch branch_unless_cached(struct emitter *emitter, enum entry_use use)
{
    bool by_loop = x86_cpu(emitter->cpu)->has_quick_loop;
    lookup_count_own_work(emitter, ENGINE_LOOKUPS, 1);
    asm_load(emitter->code, RCX, find_slot(emitter, CPU_FIELD(keys)), 8);
    asm_address(emitter->code, RCX,
                (struct address){
                    .base = RCX, .index = SCRATCH, .scale = 1, .displacement = by_loop - (int)use});
    return asm_branch_unless_rcx_is(emitter->code, by_loop);
}

static void write_miss(struct emitter *emitter, struct short_branch missed, struct address routine)
{
    asm_aim_short(missed, emitter->code->next);
    registers_note_transfer(emitter, TRANSFER_LOOKING);
    asm_jump_through(emitter->code, routine);
}

void lookup_emit_jump(struct emitter *emitter)
{
    struct short_branch missed = branch_unless_cached(emitter, ENTRY_OF_INDIRECT);
    asm_load(emitter->code, SCRATCH, find_slot(emitter, CPU_FIELD(targets)), 8);
    registers_note_transfer(emitter, TRANSFER_FOUND);
    asm_load(emitter->code, RCX, registers_slot(RCX), 8);
    asm_jump_to_register(emitter->code, SCRATCH);
    write_miss(emitter, missed, CPU_FIELD(jump_missed));
}

void lookup_emit_return(struct emitter *emitter)
{
    arch_emit_release(emitter);
    struct short_branch missed = branch_unless_cached(emitter, ENTRY_OF_RETURN);
    asm_push_memory(emitter->code, find_slot(emitter, CPU_FIELD(targets)));
    registers_note_transfer(emitter, TRANSFER_RETURNING);
    asm_load(emitter->code, RCX, registers_slot(RCX), 8);
    asm_return(emitter->code);
    write_miss(emitter, missed, CPU_FIELD(return_missed));
}
