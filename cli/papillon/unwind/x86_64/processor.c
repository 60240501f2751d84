#include "papillon/unwind/processor.h"

#include <string.h>

#include "papillon/unwind/stack_memory.h"

enum { OPCODE_CALL = 0xe8, OPCODE_JUMP = 0xe9, OPCODE_ESCAPE = 0x0f, OPCODE_SYSCALL = 0x05 };
enum { RAX = 0 };

uint64_t processor_return_address(uint64_t word)
{
    return word;
}

enum branch processor_branch(const unsigned char *code, uint64_t address, uint64_t *target)
{
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    *target = address + BRANCH_SIZE + (uint64_t)(int64_t)distance;
    return *code == OPCODE_CALL ? BRANCH_CALL : *code == OPCODE_JUMP ? BRANCH_JUMP : BRANCH_NONE;
}

uint64_t processor_before_clone(int tid, const uint64_t registers[CFI_REGISTERS])
{
    unsigned char code[2];
    uint64_t call = registers[CFI_PC] - sizeof code;
    return registers[RAX] && stack_memory_fetch(tid, call, code, sizeof code) == sizeof code &&
                   code[0] == OPCODE_ESCAPE && code[1] == OPCODE_SYSCALL
               ? call - 1
               : 0;
}

/* The C library's table covers the return from a handler. */
size_t processor_signal_frame(int tid, uint64_t return_address)
{
    (void)tid, (void)return_address;
    return 0;
}
