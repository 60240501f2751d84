/* Maps an ELF file as the kernel does at an exec. */
#ifndef RUNTIME_LOADER_H
#define RUNTIME_LOADER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loaded {
    uintptr_t bias, entry;
    uintptr_t segments; /* the table of them */
    size_t segment_count;
    uintptr_t code_start, code_end, data_start, data_end, end;
    bool is_movable, wants_executable_stack;
};

/* A position-independent file goes to `place`, or anywhere if that is 0 or taken. */
bool loader_map(int file, uintptr_t place, struct loaded *loaded);

#endif
