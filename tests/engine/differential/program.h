/* A generated function with its fault handler, assembled in the current directory. */
#ifndef DIFFERENTIAL_PROGRAM_H
#define DIFFERENTIAL_PROGRAM_H

#include <stddef.h>

#include "engine/differential/listing.h"
#include "engine/differential/sandbox.h"

struct program {
    const struct placement *placement;
    unsigned features; /* enum feature */
    size_t size;
    struct listed_instruction *instructions; /* in order of address */
    size_t instruction_count;
};

/* Offsets in the code. The first is that of a function that only returns. */
enum { PROGRAM_NOTHING = 0, PROGRAM_HANDLER = 16, PROGRAM_ENTRY = 256 };

enum backing { IN_A_FILE, IN_WRITABLE_MEMORY, BACKINGS };

void program_build(struct program *program, uint64_t seed, unsigned features,
                   const struct placement *placement);
void program_free(struct program *program);

void program_read(const struct program *program, void *code);

/* Maps the code and installs its handler, both for good. */
void program_install(const struct program *program, enum backing backing);

/* NULL outside the program. */
const struct listed_instruction *program_instruction_at(const struct program *program,
                                                        uintptr_t pc);

void program_disassemble(const struct program *program);

#endif
