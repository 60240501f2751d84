#include "papillon/sampling/registers.h"

#include <asm/perf_regs.h>
#include <string.h>

/* The processor sets it in the flags that it saves at a fault. */
enum { RESUME_FLAG = 1 << 16 };

static const unsigned char call_instruction[] = {0x0f, 0x05}; /* syscall */

/* In DWARF's order. */
static const uint8_t perf_numbers[CFI_REGISTERS] = {
    PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,  PERF_REG_X86_SI,
    PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,  PERF_REG_X86_R8,  PERF_REG_X86_R9,
    PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
    PERF_REG_X86_R15, PERF_REG_X86_IP};

uint64_t registers_perf_mask(void)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < CFI_REGISTERS; i++)
        mask |= (uint64_t)1 << perf_numbers[i];
    return mask;
}

void registers_from_perf(const uint64_t *sampled, uint64_t registers[CFI_REGISTERS])
{
    uint64_t mask = registers_perf_mask();
    for (size_t i = 0; i < CFI_REGISTERS; i++)
        registers[i] = sampled[__builtin_popcountll(mask & (((uint64_t)1 << perf_numbers[i]) - 1))];
}

void registers_from_ptrace(const struct stopped_thread *thread, uint64_t registers[CFI_REGISTERS])
{
    const struct user_regs_struct *own = &thread->registers;
    const uint64_t ordered[CFI_REGISTERS] = {
        own->rax, own->rdx, own->rcx, own->rbx, own->rsi, own->rdi, own->rbp, own->rsp, own->r8,
        own->r9,  own->r10, own->r11, own->r12, own->r13, own->r14, own->r15, own->rip};
    memcpy(registers, ordered, sizeof ordered);
}

enum stop_place registers_place(const struct stopped_thread *thread)
{
    if ((long)thread->registers.orig_rax >= 0)
        return system_call_was_interrupted(registers_result(thread)) ? STOP_IN_WAIT : STOP_IN_CALL;
    return thread->registers.eflags & RESUME_FLAG ? STOP_MAYBE_IN_FAULT : STOP_IN_PROGRAM;
}

long registers_result(const struct stopped_thread *thread)
{
    return (long)thread->registers.rax;
}

const bool registers_keep_calls = true;

/* The instruction leaves its return address in rcx. That tells it from `int $0x80`, whose numbers
 * are others, and from the start of a signal's handler. */
bool registers_last_call(const struct stopped_thread *thread, struct partial_call *call)
{
    const struct user_regs_struct *own = &thread->registers;
    *call = (struct partial_call){(long)own->orig_rax,
                                  {own->rdi, own->rsi, own->rdx, own->r10, own->r8, own->r9},
                                  (long)own->rax};
    return own->rcx == own->rip;
}

void registers_set_result(struct stopped_thread *thread, long result)
{
    thread->registers.rax = (uint64_t)result;
}

void registers_set_call(struct stopped_thread *thread, const struct partial_call *call,
                        uint64_t address)
{
    struct user_regs_struct *own = &thread->registers;
    own->rip = address ? address : own->rip - sizeof call_instruction;
    own->orig_rax = UINT64_MAX;
    own->rax = (uint64_t)call->number;
    own->rdi = call->arguments[0];
    own->rsi = call->arguments[1];
    own->rdx = call->arguments[2];
    own->r10 = call->arguments[3];
    own->r8 = call->arguments[4];
    own->r9 = call->arguments[5];
}

size_t registers_find_call_instruction(const unsigned char *code, size_t size)
{
    const unsigned char *found = memmem(code, size, call_instruction, sizeof call_instruction);
    return found ? (size_t)(found - code) : size;
}
