/* The DWARF expressions that unwind tables use: for signal frames, linkage stubs and realigned
 * stacks. */
#ifndef UNWIND_EXPRESSION_H
#define UNWIND_EXPRESSION_H

#include "papillon/unwind/cfi.h"
#include "papillon/unwind/stack_memory.h"

/* `expression` is from a row, which has checked its length. `value` is on the stack at the start,
 * and gets the result. */
bool expression_evaluate(uintptr_t expression, const uint64_t registers[CFI_REGISTERS],
                         struct stack_memory *memory, uint64_t *value);

#endif
