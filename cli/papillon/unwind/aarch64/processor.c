#include "papillon/unwind/processor.h"

#include <signal.h>
#include <string.h>

#include "papillon/unwind/cursor.h"
#include "papillon/unwind/stack_memory.h"

enum { ADDRESS_BITS = 48, DISTANCE_BITS = 26, OPCODE_B = 0x05, OPCODE_BL = 0x25 };

uint64_t processor_return_address(uint64_t word)
{
    return word & (((uint64_t)1 << ADDRESS_BITS) - 1);
}

enum branch processor_branch(const unsigned char *code, uint64_t address, uint64_t *target)
{
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    uint32_t opcode = instruction >> DISTANCE_BITS;
    *target = address + 4 * sign_extended(instruction - (opcode << DISTANCE_BITS), DISTANCE_BITS);
    return opcode == OPCODE_BL ? BRANCH_CALL : opcode == OPCODE_B ? BRANCH_JUMP : BRANCH_NONE;
}

/* Here the table covers the call. */
uint64_t processor_before_clone(int tid, const uint64_t registers[CFI_REGISTERS])
{
    (void)tid, (void)registers;
    return 0;
}

/* A handler returns to code in the vDSO. The kernel's frame holds a siginfo_t and then the context.
 */
size_t processor_signal_frame(int tid, uint64_t return_address)
{
    static const uint32_t signal_return[] = {0xd2801168 /* mov x8, #139 */, 0xd4000001 /* svc 0 */};
    uint32_t code[2];
    return stack_memory_fetch(tid, return_address, code, sizeof code) == sizeof code &&
                   memcmp(code, signal_return, sizeof code) == 0
               ? sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs)
               : 0;
}
