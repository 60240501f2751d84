/* What a running program's file tells about stopping it, or others, with ptrace. */
#ifndef SAMPLING_PROGRAM_TRAITS_H
#define SAMPLING_PROGRAM_TRAITS_H

#include "papillon/support/containers.h"

enum program_trait {
    PROGRAM_PLAIN,
    PROGRAM_GONE,
    PROGRAM_CLOSED, /* to this user */
    PROGRAM_32_BIT,
    PROGRAM_TRACER, /* it calls ptrace */
};

struct known_program {
    struct {
        uint64_t device, inode, changed_ns;
    } key;
    enum program_trait trait;
};

/* Starts zeroed. The owner frees the map. */
struct program_traits {
    MAP_OF(struct known_program) known;
};

enum program_trait program_traits_of(struct program_traits *traits, int tid);

#endif
