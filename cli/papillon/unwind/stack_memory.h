/* A sampled thread's stack: the part that came with the sample, and beyond it the thread's memory
 * as it is by now. */
#ifndef UNWIND_STACK_MEMORY_H
#define UNWIND_STACK_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STACK_WINDOW_SIZE = 16384 };

struct stack_memory {
    int tid;
    uint64_t start; /* the stack pointer */
    const void *copy;
    size_t copy_size;
    bool has_left_copy; /* a read has gone beyond it, whether or not it succeeded */
    uint64_t window_start;
    size_t window_size;
    unsigned char window[STACK_WINDOW_SIZE];
};

void stack_memory_begin(struct stack_memory *memory, int tid, uint64_t start, const void *copy,
                        size_t size);

bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word);

/* Reads any memory of another thread. Returns how many of the bytes, from the first on, it got. */
size_t stack_memory_fetch(int tid, uint64_t address, void *bytes, size_t size);

#endif
