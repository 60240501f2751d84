/* Emits the engine's checks: of room in the log, of a module or code that may
 * have changed, and of a system call's number. Each tests %rcx with jrcxz, which leaves the flags
 * alone. */
#include <string.h>

#include "engine/x86_64/lookup.h"
#include "engine/x86_64/registers.h"

enum { PREFETCH_BYTES = 512 };

/* mov rcx, -value; lea rcx, [rcx + r11]; jrcxz */
static struct short_branch branch_if_scratch_is(struct code *code, uint64_t value)
{
    if (value <= INT32_MAX) {
        asm_address(code, RCX, address_of(FROM_ZERO, SCRATCH, -(int64_t)value));
    } else {
        asm_constant(code, RCX, -value);
        asm_address(code, RCX, (struct address){.base = RCX, .index = SCRATCH, .scale = 1});
    }
    return asm_branch_if_rcx_zero(code);
}

/* Needs RCX taken. It subtracts the limit from the log's end in 32 bits, and tests the top byte:
 * 0xff while there is room, and 0 once the limit is reached. */
static struct short_branch branch_if_log_is_full(struct emitter *emitter, const uint64_t *limit)
{
    struct code *code = emitter->code;
    enum reg pointer = registers_accumulator(&emitter->now);
    asm_store(code, CPU_FIELD(common.log_next), pointer);
    /* Processors do this by themselves only for loads. */
    asm_prefetch(code, address_of(FROM_ZERO, pointer, PREFETCH_BYTES));
    asm_address(code, RCX, address_of(FROM_ZERO, pointer, (int32_t)(0 - (uintptr_t)limit)));
    asm_swap_bytes(code, RCX);
    asm_low_byte(code, RCX, RCX);
    return asm_branch_if_rcx_zero(code);
}

/* Its way out comes first, where a short branch can reach it. */
struct branch arch_emit_log_check(struct emitter *emitter, const uint64_t *log_limit,
                                  const uint8_t **entry)
{
    const uint8_t *way_out = emitter->code->next;
    registers_assume_rcx_taken(emitter);
    registers_return_rcx(emitter);
    struct branch full = asm_jump(emitter->code);
    *entry = emitter->code->next;
    registers_take_rcx(emitter);
    asm_aim_short(branch_if_log_is_full(emitter, log_limit), way_out);
    registers_return_rcx(emitter);
    return full;
}

void arch_emit_repeat(struct emitter *emitter, const uint8_t *top, const uint64_t *log_limit)
{
    registers_take_rcx(emitter);
    struct short_branch full = branch_if_log_is_full(emitter, log_limit);
    registers_return_rcx(emitter);
    asm_aim(asm_jump(emitter->code), top);

    asm_aim_short(full, emitter->code->next);
    registers_assume_rcx_taken(emitter);
    registers_return_rcx(emitter);
}

/* With RCX spilled, jumps to the stub unless the memory has these bytes. Each load is aligned,
 * since the program may have asked for that to be checked, and so none crosses into a page that is
 * gone. */
static void compare_memory(struct code *code, uintptr_t address, const uint8_t *bytes,
                           size_t length, const uint8_t *stub)
{
    for (unsigned width; length > 0; address += width, bytes += width, length -= width) {
        for (width = sizeof(uint64_t); address % width || width > length;)
            width /= 2;
        uint64_t expected = 0;
        memcpy(&expected, bytes, width);
        asm_load_anywhere(code, SCRATCH, address_of(FROM_ZERO, NO_REGISTER, (int64_t)address),
                          width);
        struct short_branch same = branch_if_scratch_is(code, expected);
        asm_aim(asm_jump(code), arch_stub_entry(stub, STUB_OF_CHECK));
        asm_aim_short(same, code->next);
    }
}

/* The code itself is compared first, since the fingerprint's page may be gone. */
void arch_emit_module_check(struct emitter *emitter, struct fingerprint fingerprint,
                            const uint8_t *stub)
{
    uintptr_t word = emitter->now.pc & -sizeof(uint64_t);
    registers_spill(emitter, RCX);
    compare_memory(emitter->code, word, (const uint8_t *)word, sizeof(uint64_t), stub);
    compare_memory(emitter->code, fingerprint.address, (const uint8_t *)&fingerprint.value,
                   sizeof fingerprint.value, stub);
    registers_restore(emitter, RCX);
}

/* Whole words take fewer comparisons. Unchecked, since code is no object. */
__attribute__((no_sanitize("address", "thread"))) static void
compare_words(struct code *code, uintptr_t pc, const struct code_check *check)
{
    const uintptr_t size = sizeof(uint64_t), end = pc + check->length;
    for (uintptr_t word = pc & -size; word < end; word += size) {
        uint64_t expected = *(const volatile uint64_t *)word;
        uintptr_t first = word > pc ? word : pc, past = word + size < end ? word + size : end;
        memcpy((uint8_t *)&expected + (first - word), check->bytes + (first - pc), past - first);
        compare_memory(code, word, (const uint8_t *)&expected, size, check->stub);
    }
}

struct branch arch_emit_code_check(struct emitter *emitter, const struct code_check *check)
{
    registers_spill(emitter, RCX);
    struct branch guard = asm_switch(emitter->code);
    lookup_count_own_work(emitter, ENGINE_COMPARED, 1 + (int)((check->length + 7) / 8));
    if (check->is_close)
        compare_memory(emitter->code, emitter->now.pc, check->bytes, check->length, check->stub);
    else
        compare_words(emitter->code, emitter->now.pc, check);
    registers_restore(emitter, RCX);
    return guard;
}

/* The guard comes after RCX is spilled, as its stub expects. */
const uint8_t *arch_guard_entry(struct branch guard)
{
    enum { SPILL_BYTES = 9 };
    return guard.site - ASM_SWITCH_OPCODE_BYTES - SPILL_BYTES;
}

void arch_set_guard(struct branch guard, bool is_closed)
{
    asm_set_switch(guard, is_closed);
}

struct branch arch_emit_call_filter(struct emitter *emitter, const uint8_t *stops)
{
    struct code *code = emitter->code;
    struct address flag = cpu_address_of(emitter->cpu, stops);
    flag.base = RCX; /* free, because the system call overwrites it */
    asm_low_word(code, RCX, RAX);
    asm_load(code, RCX, flag, 1);
    struct short_branch passes = asm_branch_if_rcx_zero(code);
    struct branch stopped = asm_jump(code);
    asm_aim_short(passes, code->next);
    return stopped;
}

/* With RCX taken, which it returns either way. */
static struct branch branch_unless_rcx_is_zero(struct emitter *emitter)
{
    struct code *code = emitter->code;
    struct short_branch passes = asm_branch_if_rcx_zero(code);
    registers_return_rcx(emitter);
    struct branch stopped = asm_jump(code);
    asm_aim_short(passes, code->next);
    registers_assume_rcx_taken(emitter);
    registers_return_rcx(emitter);
    return stopped;
}

struct branch arch_emit_flag_check(struct emitter *emitter, const bool *flag)
{
    registers_take_rcx(emitter);
    asm_load(emitter->code, RCX, cpu_address_of(emitter->cpu, flag), 1);
    return branch_unless_rcx_is_zero(emitter);
}

/* It tests the top byte of what is left. */
struct branch arch_emit_budget_check(struct emitter *emitter, const int64_t *budget, int32_t cost)
{
    struct code *code = emitter->code;
    registers_take_rcx(emitter);
    /* Beside a log it competes for room as that does, and alone it costs about as a lookup. */
    lookup_count_own_work(emitter, x86_cpu(emitter->cpu)->logs ? ENGINE_COMPARED : ENGINE_LOOKUPS,
                          1);
    asm_load(code, RCX, cpu_address_of(emitter->cpu, budget), 8);
    asm_address(code, RCX, address_of(FROM_ZERO, RCX, -cost));
    asm_store(code, cpu_address_of(emitter->cpu, budget), RCX);
    asm_swap_all_bytes(code, RCX);
    asm_low_byte(code, RCX, RCX);
    return branch_unless_rcx_is_zero(emitter);
}
