/* Writes assembly, and beside it a table of what each instruction is. */
#ifndef DIFFERENTIAL_LISTING_H
#define DIFFERENTIAL_LISTING_H

#include <stdint.h>
#include <stdio.h>

/* What the author of a form says of an instruction, by these letters. No decoder is asked. */
#define TRAIT_LETTERS "LSCUPKT"
enum trait {
    LOADS = 1,
    STORES = 2,
    IS_CONDITIONAL = 4,
    IS_UNCONDITIONAL = 8,
    PUSHES_FLAGS = 16,
    CALLS_KERNEL = 32,
    TRAPS = 64,
};

/* A row of the section .traits. */
struct listed_instruction {
    uint32_t offset;
    uint16_t length, traits;
};

/* Takes statements that end at semicolons: labels, directives, and instructions with `#LETTERS`. */
void listing_add(FILE *listing, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
