/* Chooses registers and addresses at random. */
#ifndef DIFFERENTIAL_OPERANDS_H
#define DIFFERENTIAL_OPERANDS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct generator {
    FILE *listing;
    uint64_t random;
    unsigned features; /* enum feature */
    int labels;
};

/* What the forms around a place have promised. Sets of registers have a bit for each. */
struct scope {
    unsigned kept;     /* must not be written */
    unsigned pointers; /* point into the data */
    int depth;
    int repeats; /* how often the place runs, at most */
    bool stack_has_moved;
};

enum { OPERAND_SIZE = 96 };

const char *operand_register_name(int number, int size);

/* Favours the registers that an engine is likely to take for itself. */
int operand_register_among(struct generator *generator, unsigned registers);

/* Far enough from both ends of the data for any stride, index and displacement. */
int operand_data_offset(struct generator *generator);
int operand_low_address(struct generator *generator);

/* Lists any instructions that the address needs first. They leave the flags alone. */
void operand_address(struct generator *generator, const struct scope *scope,
                     char text[OPERAND_SIZE]);

#endif
