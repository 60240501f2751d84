/* Writes code into an arena, along with its pc map.
 *
 * The pc map says where the application stands at each address of translated code, so that a signal
 * can be given the application's own state after any instruction. Whatever changes that standing
 * updates the emitter's `now`, and calls emitter_mark at once. */
#ifndef ENGINE_EMITTER_H
#define ENGINE_EMITTER_H

#include <stdbool.h>
#include <stdint.h>

enum { ARENA_BITS = 21, ARENA_SIZE = 1 << ARENA_BITS, NO_BLOCK = (1 << 20) - 1 };

/* Holds from `offset` in the arena up to the next entry's. */
struct pc_map_entry {
    uint64_t pc : 48;
    uint64_t steps_done : 9;  /* the instructions of the block that have run */
    uint64_t counts_done : 5; /* how many of the block's counters have had all of it added */
    uint64_t is_logged : 1;   /* the whole of this iteration of the block is in the log */
    uint64_t in_string : 1;   /* the log lacks the final pointers of a string instruction */
    uint64_t offset : ARENA_BITS;
    uint64_t block : 20;            /* NO_BLOCK between blocks */
    uint64_t pc_is_in_register : 1; /* during an indirect branch */
    uint64_t registers : 22;        /* the back end's note of which it has borrowed */
};

/* Where the next instruction goes. */
struct code {
    uint8_t *next;
};

/* Executable memory: code grows up from the start, and the pc map grows down from the end. */
struct arena {
    uint8_t *start;
    struct code code;
    struct pc_map_entry *pc_map;
};

static inline struct arena arena_empty(uint8_t *start)
{
    return (struct arena){start, {start}, (struct pc_map_entry *)(start + ARENA_SIZE)};
}

/* NULL if the arena has no code at `address`. */
const struct pc_map_entry *arena_find_entry(const struct arena *arena, uintptr_t address);

/* A copy may be assigned back, to write another path from the same state. */
struct emitter {
    struct cpu *cpu;
    struct arena *arena;
    struct code *code;
    struct pc_map_entry now;
    unsigned detail; /* the back end's own */
};

void emitter_mark(struct emitter *emitter);

/* The application is about to run `pc`, within `block`. Borrowed registers stay so. */
void emitter_enter(struct emitter *emitter, uint32_t block, uintptr_t pc, unsigned steps_done);

/* One more of its instructions has run, and it is about to run `pc`. */
void emitter_step_done(struct emitter *emitter, uintptr_t pc);

#endif
