/* Holds a thread's translated code: where it lies, how it is found, and the ways out of it.
 *
 * A trace is the unit of translation: it has one entry, and runs on through branches that are not
 * taken. It is made of blocks (block_table.h). */
#ifndef ENGINE_TRANSLATE_CODE_CACHE_H
#define ENGINE_TRANSLATE_CODE_CACHE_H

#include "engine/arch.h"

/* A thread's translations are flushed when any of these runs out. */
enum { MAX_TRACES = 1 << 18, MAX_EXITS = 1 << 19, MAX_ARENAS = 64 };

enum exit_kind {
    EXIT_BRANCH,       /* to code that is not linked yet */
    EXIT_CODE_CHANGED, /* the application has rewritten the trace's code, or its guard is closed */
    EXIT_MODULE_GONE,
    EXIT_LOG_FULL,
    EXIT_SYSTEM_CALL,
};

/* A way out of translated code, into the dispatcher. */
struct exit {
    uintptr_t pc;
    struct branch branch; /* to the stub, until it is linked */
    uint8_t *stub;
    uint32_t block; /* the block that has the system call, or the first of a changed trace */
    uint8_t kind;
    uint8_t depth;  /* of its trace */
    uint8_t length; /* of the system call instruction */
};

enum { TRACE_DEPTHS = 16 };

struct trace {
    uintptr_t pc;
    uint8_t *entry;
    struct guard guard; /* if its code may change */
    uint32_t first_block;
    /* A trace of lesser depth jumps past the check for room in the log. Every cycle still has a
     * check, and at most TRACE_DEPTHS traces run between two. */
    uint8_t depth, check_length;
    bool has_landing_pad;
};

static inline uint8_t *trace_entry(const struct trace *trace, unsigned from_depth)
{
    return trace->entry + (from_depth < trace->depth ? trace->check_length : 0);
}

struct code_cache {
    uint32_t arena_count, trace_count, exit_count;
    uint32_t index_mask;
    uintptr_t crowded_zone;                 /* where there was no room for an arena */
    uintptr_t changing_start, changing_end; /* around the traces of code that may change */
    struct arena arenas[MAX_ARENAS];
    uint32_t index[2 * MAX_TRACES]; /* a hash table of trace numbers plus one */
    struct trace traces[MAX_TRACES];
    struct exit exits[MAX_EXITS]; /* the first is EXIT_COMPUTED */
};

/* These two return why executable memory cannot be had, or NULL. A cache starts as all zeros. */
const char *code_cache_unavailable(void);
const char *code_cache_create(struct code_cache *cache);
void code_cache_destroy(struct code_cache *cache);

void code_cache_clear(struct code_cache *cache, struct cpu *cpu);

/* An arena with room for a trace, near `pc` if possible; NULL if the cache must be cleared first.
 */
struct arena *code_cache_find_room(struct code_cache *cache, uintptr_t pc);

struct trace *code_cache_find(struct code_cache *cache, uintptr_t pc);
/* Takes the place of any trace for the same pc. */
struct trace *code_cache_add(struct code_cache *cache, struct trace trace);

/* Makes an exit lead to the trace without the dispatcher. */
void code_cache_link(const struct exit *exit, const struct trace *trace);

/* The second closes the guards of the traces between two addresses. It finds only those that are
 * within what the first has been told. */
void code_cache_note_changing(struct code_cache *cache, uintptr_t start, uintptr_t end);
void code_cache_revoke(struct code_cache *cache, uintptr_t start, size_t length);

/* From the pc map. NULL if `address` is not in translated code. */
const struct pc_map_entry *code_cache_entry_at(const struct code_cache *cache, uintptr_t address);

#endif
