#include "papillon/sampling/registers.h"

#include <string.h>

#include "papillon/unwind/stack_memory.h"

enum { NUMBER_REGISTER = 8 };

static const uint32_t call_instruction = 0xd4000001; /* svc 0 */

/* Perf events number them as DWARF does. */
uint64_t registers_perf_mask(void)
{
    return ((uint64_t)1 << CFI_REGISTERS) - 1;
}

void registers_from_perf(const uint64_t *sampled, uint64_t registers[CFI_REGISTERS])
{
    memcpy(registers, sampled, CFI_REGISTERS * sizeof *registers);
}

void registers_from_ptrace(const struct stopped_thread *thread, uint64_t registers[CFI_REGISTERS])
{
    memcpy(registers, thread->registers.regs, sizeof thread->registers.regs);
    registers[CFI_STACK_POINTER] = thread->registers.sp;
    registers[CFI_PC] = thread->registers.pc;
}

static bool is_call_at(const struct stopped_thread *thread, uint64_t address)
{
    uint32_t code;
    return stack_memory_fetch(thread->tid, address, &code, sizeof code) == sizeof code &&
           code == call_instruction;
}

/* By the time of the stop the kernel has forgotten the call, and has stepped back to one that is to
 * be made again. */
enum stop_place registers_place(const struct stopped_thread *thread)
{
    if (is_call_at(thread, thread->registers.pc - sizeof call_instruction))
        return system_call_was_interrupted(registers_result(thread)) ? STOP_IN_WAIT : STOP_IN_CALL;
    return is_call_at(thread, thread->registers.pc) ? STOP_IN_WAIT : STOP_MAYBE_IN_FAULT;
}

long registers_result(const struct stopped_thread *thread)
{
    return (long)thread->registers.regs[0];
}

/* A call's result has taken the place of its first argument, and the kernel shows no copy. */
const bool registers_keep_calls = false;

bool registers_last_call(const struct stopped_thread *thread, struct partial_call *call)
{
    (void)thread, (void)call;
    return false;
}

void registers_set_result(struct stopped_thread *thread, long result)
{
    thread->registers.regs[0] = (uint64_t)result;
}

void registers_set_call(struct stopped_thread *thread, const struct partial_call *call,
                        uint64_t address)
{
    thread->registers.pc = address ? address : thread->registers.pc - sizeof call_instruction;
    thread->registers.regs[NUMBER_REGISTER] = (uint64_t)call->number;
    memcpy(thread->registers.regs, call->arguments, sizeof call->arguments);
}

size_t registers_find_call_instruction(const unsigned char *code, size_t size)
{
    for (size_t i = 0; i + sizeof call_instruction <= size; i += sizeof call_instruction)
        if (memcmp(code + i, &call_instruction, sizeof call_instruction) == 0)
            return i;
    return size;
}
