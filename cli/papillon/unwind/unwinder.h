/* Reads a thread's call stack from its registers, its stack and the unwind tables. */
#ifndef UNWIND_UNWINDER_H
#define UNWIND_UNWINDER_H

#include "papillon/unwind/image.h"
#include "papillon/unwind/stack_memory.h"

enum { KNOWN_ROW_BITS = 11, KEPT_STACKS = 16 };

/* A thread at the moment of a sample. */
struct thread_context {
    int tid;
    uint64_t registers[CFI_REGISTERS];
    const void *stack; /* from the stack pointer on; NULL if the thread stands still meanwhile */
    size_t stack_size;
};

struct stack {
    size_t depth;
    enum stack_end end;
    struct frame {
        uint64_t address; /* of the instruction, or that to which the call returns */
        uint64_t stack_pointer;
        struct code_place code; /* for a caller, inside the call */
        bool is_signal_frame;
    } frames[MOST_FRAMES]; /* innermost first */
};

/* Starts zeroed, and is large. */
struct unwinder {
    struct images images;
    const struct address_space *space;
    struct stack_memory memory;
    struct known_row {
        struct code_place code;
        bool is_found;
        struct cfi_row row;
    } rows[1 << KNOWN_ROW_BITS];
    struct kept_stack {
        int tid;
        struct stack stack;
    } kept[KEPT_STACKS]; /* the latest that went beyond their copies */
    size_t kept_count;
    size_t long_stacks; /* that have gone beyond their copies */
};

void unwinder_read(struct unwinder *unwinder, const struct address_space *space,
                   const struct thread_context *context, struct stack *stack);

/* The frame for an address in the thread of the latest call. */
struct frame unwinder_frame(struct unwinder *unwinder, uint64_t address, bool is_return);

#endif
