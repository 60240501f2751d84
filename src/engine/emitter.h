/* Writes code into an arena, along with its pc map.
 *
 * The pc map says where the application stands at each address of translated code, so that a signal
 * can be given the application's own state after any instruction. Whatever changes that standing
 * updates the emitter's `now`, and calls emitter_mark at once. The map holds only the changes, and
 * most take one byte. */
#ifndef ENGINE_EMITTER_H
#define ENGINE_EMITTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NO_BLOCK = INT32_MAX };

/* Where the application stands. */
struct pc_map_entry {
    uintptr_t pc;
    uint32_t block; /* NO_BLOCK outside those of the block table */
    /* The instructions of the block that have run. Outside a block, those that have run and are not
     * counted yet; negative if the count is ahead. */
    int32_t steps_done;
    union {
        struct {
            uint32_t registers : 22; /* the back end's note of which it has borrowed */
            uint32_t transfer : 3;   /* and of how far a call, return or indirect branch is */
            uint32_t
                counts_done : 5;    /* how many of the block's counters have had all of it added */
            uint32_t is_logged : 1; /* the whole of this iteration of the block is in the log */
            uint32_t in_string : 1; /* the log lacks the final pointers of a string instruction */
        };
        uint32_t notes;
    };
};

/* Where the next instruction goes. */
struct code {
    uint8_t *next;
    bool is_bound; /* something before it would be wrong if it moved along with its module */
};

/* Where a trace begins, in its arena and in the pc map. */
struct checkpoint {
    uint32_t code;
    uint32_t map : 31;
    uint32_t has_blocks : 1; /* of the block table */
};

/* Executable memory. Below `map_start`, code grows up and exits grow down. From there on, the pc
 * map grows up and checkpoints grow down. */
struct arena {
    uint8_t *start, *map_start, *end;
    struct code code;
    uint8_t *exits, *map_next;
    struct checkpoint *checkpoints;
    const uint8_t *shared_return; /* the back end's own */
    struct {
        const uint8_t *code;
        uint32_t block, notes;
    } marked; /* as of the map's last change */
};

struct arena arena_empty(uint8_t *start, size_t size);

static inline bool arena_holds(const struct arena *arena, uintptr_t address)
{
    return address >= (uintptr_t)arena->start && address < (uintptr_t)arena->end;
}

/* Its code is about to lead straight to `code`. */
static inline void arena_note_link(struct arena *arena, const uint8_t *code)
{
    arena->code.is_bound |= !arena_holds(arena, (uintptr_t)code);
}

/* Gives each block in the pc map the number that the function has for it. */
void arena_renumber_blocks(struct arena *arena, uint32_t (*renumber)(void *context, uint32_t block),
                           void *context);

/* False if the arena has no code at `address`. */
bool arena_find_entry(const struct arena *arena, uintptr_t address, struct pc_map_entry *entry);

/* A copy may be assigned back, to write another path from the same state. emitter_restate or
 * emitter_enter must follow. */
struct emitter {
    struct cpu *cpu;
    struct arena *arena;
    struct code *code;
    struct pc_map_entry now;
    unsigned detail; /* the back end's own */
};

/* Begins a trace. emitter_enter must follow. */
struct emitter emitter_start(struct cpu *cpu, struct arena *arena);

/* The first is for a change in `notes`, and the second for any. */
void emitter_mark(struct emitter *emitter);
void emitter_restate(struct emitter *emitter);

/* The application is about to run `pc`, within `block`. Borrowed registers stay so. */
void emitter_enter(struct emitter *emitter, uint32_t block, uintptr_t pc, int steps_done);

/* A counter has just had `amount` added, which fits in a signed byte outside a block. */
void emitter_counted(struct emitter *emitter, int amount);

/* One more instruction has run, and the application is about to run `pc`. */
void emitter_step_done(struct emitter *emitter, uintptr_t pc);

/* Brings the map up to the end of the code. */
void emitter_mark_code(struct emitter *emitter);

/* For instructions that are copied as they are. Between these two the caller writes each one's
 * code, and a byte of the map with its length. The second takes the ends of both. */
static inline uint8_t *emitter_begin_copies(struct emitter *emitter)
{
    if (emitter->arena->marked.code != emitter->code->next)
        emitter_mark_code(emitter);
    return emitter->arena->map_next;
}

static inline void emitter_end_copies(struct emitter *emitter, uint8_t *code, uint8_t *map)
{
    struct arena *arena = emitter->arena;
    emitter->now.pc += (uintptr_t)(code - arena->code.next);
    emitter->now.steps_done += (int32_t)(map - arena->map_next);
    arena->marked.code = arena->code.next = code;
    arena->map_next = map;
}

#endif
