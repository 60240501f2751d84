/* What unwinding needs to know of the processor. Each has a folder with the functions. */
#ifndef UNWIND_PROCESSOR_H
#define UNWIND_PROCESSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The general registers, by DWARF's numbers. */
#if defined(__x86_64__)
enum { CFI_REGISTERS = 17, CFI_STACK_POINTER = 7, CFI_PC = 16 };
enum { BRANCH_SIZE = 5, INSTRUCTION_ALIGNMENT = 1 };
#elif defined(__aarch64__)
enum { CFI_REGISTERS = 33, CFI_STACK_POINTER = 31, CFI_PC = 32 };
enum { BRANCH_SIZE = 4, INSTRUCTION_ALIGNMENT = 4 };
#endif

/* Takes off any signature. */
uint64_t processor_return_address(uint64_t word);

enum branch { BRANCH_NONE, BRANCH_CALL, BRANCH_JUMP };

/* Whether these BRANCH_SIZE bytes at `address` are a direct call or jump, and if so, where to. */
enum branch processor_branch(const unsigned char *code, uint64_t address, uint64_t *target);

/* The C library's table stops short of the system call that makes a thread. If this is the parent,
 * just after such a call: an address before it, whose row still holds. Else 0. */
uint64_t processor_before_clone(int tid, const uint64_t registers[CFI_REGISTERS]);

/* For the code to which a signal's handler returns, where that has no unwind table: how far above
 * the stack pointer the registers are, in DWARF's order. 0 for any other code. */
size_t processor_signal_frame(int tid, uint64_t return_address);

#endif
