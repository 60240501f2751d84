/* Emits the engine's checks: of an indirect branch's target, of room in the log, of code that may
 * have changed, and of a system call's number. Each tests %rcx with jrcxz, which leaves the flags
 * alone. */
#include <string.h>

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

/* Needs RCX spilled. It subtracts the limit from the log's end in 32 bits, and tests the top byte:
 * 0xff while there is room, and 0 once the limit is reached. */
static struct short_branch branch_if_log_is_full(struct emitter *emitter, const uint64_t *limit)
{
    struct code *code = emitter->code;
    enum reg pointer = registers_log_pointer(&emitter->now);
    asm_store(code, CPU_FIELD(common.log_next), pointer);
    /* Processors do this by themselves only for loads. */
    asm_prefetch(code, address_of(FROM_ZERO, pointer, PREFETCH_BYTES));
    asm_address(code, RCX, address_of(FROM_ZERO, pointer, (int32_t)(0 - (uintptr_t)limit)));
    asm_swap_bytes(code, RCX);
    asm_low_byte(code, RCX, RCX);
    return asm_branch_if_rcx_zero(code);
}

/* A way out that a short branch can reach, from code that has RCX spilled. */
static struct branch write_way_out(struct emitter *emitter)
{
    registers_assume_spilled(emitter, RCX);
    registers_restore(emitter, RCX);
    return asm_jump(emitter->code);
}

/* With RCX spilled, jumps to `differs` unless the memory has these bytes. Each load is aligned,
 * since the program may have asked for that to be checked, and so none crosses into a page that is
 * gone. */
static void compare_memory(struct code *code, uintptr_t address, const uint8_t *bytes,
                           size_t length, const uint8_t *differs)
{
    for (unsigned width; length > 0; address += width, bytes += width, length -= width) {
        for (width = sizeof(uint64_t); address % width || width > length;)
            width /= 2;
        uint64_t expected = 0;
        memcpy(&expected, bytes, width);
        asm_load_anywhere(code, SCRATCH, address_of(FROM_ZERO, NO_REGISTER, (int64_t)address),
                          width);
        struct short_branch same = branch_if_scratch_is(code, expected);
        asm_jump_to(code, (uintptr_t)differs, SCRATCH);
        asm_aim_short(same, code->next);
    }
}

/* Puts a landing pad at the head of its chain. Returns its branch on a match. */
static struct short_branch write_landing_pad(struct emitter *emitter, uintptr_t pc)
{
    const void **chain = &x86_cpu(emitter->cpu)->lookup[(uint16_t)pc];
    const void *next = *chain;
    *chain = emitter->code->next;
    emitter->now.pc_is_in_register = true;
    registers_assume_spilled(emitter, RCX);
    struct short_branch match = branch_if_scratch_is(emitter->code, pc);
    asm_jump_to(emitter->code, (uintptr_t)next, RCX);
    emitter->now.pc_is_in_register = false;
    emitter_mark(emitter);
    return match;
}

/* Returns its jump on a match. The code itself is compared first, since the fingerprint's page may
 * be gone. */
static struct branch write_guarded_landing_pad(struct emitter *emitter, uintptr_t pc,
                                               struct trace_head *head)
{
    struct code *code = emitter->code;
    const uint8_t *gone = code->next;
    head->module_gone = write_way_out(emitter);
    struct short_branch match = write_landing_pad(emitter, pc);
    asm_aim_short(match, code->next);
    uintptr_t word = pc & -sizeof(uint64_t);
    compare_memory(code, word, (const uint8_t *)word, sizeof(uint64_t), gone);
    compare_memory(code, head->fingerprint.address, (const uint8_t *)&head->fingerprint.value,
                   sizeof head->fingerprint.value, gone);
    return asm_jump(code);
}

void arch_emit_head(struct emitter *emitter, struct trace_head *head)
{
    struct code *code = emitter->code;
    uintptr_t pc = emitter->now.pc;
    bool logs = head->log_limit != NULL;
    struct branch passed = {0};
    struct short_branch match = {0};
    if (head->has_landing_pad && head->fingerprint.address)
        passed = write_guarded_landing_pad(emitter, pc, head);
    const uint8_t *full = code->next;
    if (logs)
        head->log_full = write_way_out(emitter);
    if (head->has_landing_pad && !passed.site)
        match = write_landing_pad(emitter, pc);
    if (logs) {
        arch_stand_at(emitter, pc);
        head->entry = code->next;
        registers_spill(emitter, RCX);
    }
    if (match.site)
        asm_aim_short(match, code->next);
    if (passed.site)
        asm_aim(passed, code->next);
    if (logs)
        asm_aim_short(branch_if_log_is_full(emitter, head->log_limit), full);
    if (logs || head->has_landing_pad)
        registers_restore(emitter, RCX);
    if (!logs)
        head->entry = code->next;
    head->check_length = (uint8_t)(code->next - head->entry);
}

void arch_emit_repeat(struct emitter *emitter, const uint8_t *top, const uint64_t *log_limit)
{
    registers_spill(emitter, RCX);
    struct short_branch full = branch_if_log_is_full(emitter, log_limit);
    registers_restore(emitter, RCX);
    asm_aim(asm_jump(emitter->code), top);

    asm_aim_short(full, emitter->code->next);
    registers_assume_spilled(emitter, RCX);
    registers_restore(emitter, RCX);
}

/* The guard is a short jump over the way out. It is closed by making its distance zero. */
struct branch arch_emit_code_check(struct emitter *emitter, const uint8_t *bytes, size_t length,
                                   struct guard *guard)
{
    struct code *code = emitter->code;
    registers_spill(emitter, RCX);
    struct short_branch over = asm_short_jump(code);
    const uint8_t *way_out = code->next;
    struct branch changed = write_way_out(emitter);
    asm_aim_short(over, code->next);
    *guard = (struct guard){.site = over.site, .detail = *over.site};
    registers_assume_spilled(emitter, RCX);
    compare_memory(code, emitter->now.pc, bytes, length, way_out);
    registers_restore(emitter, RCX);
    return changed;
}

void arch_set_guard(struct guard *guard, bool is_closed)
{
    guard->is_closed = is_closed;
    *guard->site = is_closed ? 0 : (uint8_t)guard->detail;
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
