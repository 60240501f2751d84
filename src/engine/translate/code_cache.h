/* Holds a thread's translated code: where it lies, and the ways into it and out of it. It grows for
 * as long as there is memory. */
#ifndef ENGINE_TRANSLATE_CODE_CACHE_H
#define ENGINE_TRANSLATE_CODE_CACHE_H

#include "engine/translate/entry_index.h"

enum { MAX_ARENAS = 1024, CROWDED_ZONES = 8 };

/* So many of the first arenas may each be reserved for one module. See persist.h. */
enum { MODULE_ARENAS = 2 };

enum exit_kind {
    EXIT_BRANCH,       /* to code that is not linked yet */
    EXIT_CALL,         /* the same, by the processor's own call */
    EXIT_CODE_CHANGED, /* the application has rewritten a block's code, or its guard is closed */
    EXIT_MODULE_GONE,
    EXIT_LOG_FULL,
    EXIT_SYSTEM_CALL,
    EXIT_ASKED,  /* for, by a flag of the host's */
    EXIT_BUDGET, /* see budget.h */
    EXIT_STEP,   /* to a step that is not linked yet */
};

/* A way out of translated code, into the dispatcher. It lies in its trace's arena. */
struct __attribute__((packed)) exit {
    uint8_t stub[EXIT_STUB_BYTES];
    int64_t pc : 49; /* which may be wild */
    uint64_t kind : 4;
    uint64_t depth : 4;   /* of its trace */
    uint64_t amount : 7;  /* what a branch owes, a system call's length, or 1 for a step's check of
                             its code */
    uint64_t number : 24; /* of the block, or else of the guard */
    uint64_t branch : 24; /* how far back the branch to the stub is */
};

/* A trace jumps past the check for room in the log of one that has a greater depth. Every cycle
 * still has a check, and at most this many traces run between two. */
enum { TRACE_DEPTHS = 16 };

struct code_cache {
    uint32_t arena_count, crowded_count;
    struct arena *latest;
    struct module_code {
        uintptr_t start, end;
    } modules[MODULE_ARENAS];               /* of the reserved arenas, until a flush */
    uintptr_t crowded_zones[CROWDED_ZONES]; /* where there was no room for an arena */
    struct entry_index entries;
    struct arena arenas[MAX_ARENAS];
};

/* Why executable memory cannot be had, or NULL. */
const char *code_cache_unavailable(void);

/* From all zeros. */
void code_cache_create(struct code_cache *cache, struct cpu *cpu);
void code_cache_destroy(struct code_cache *cache);

void code_cache_clear(struct code_cache *cache);

/* In bytes. */
size_t code_cache_size(const struct code_cache *cache);

/* An arena with room for a trace, near `pc` if possible. The first must be tried first, and
 * looks only at the one that is reserved for `pc`, and the one that was last used. NULL if there is
 * none. */
struct arena *code_cache_room_at_hand(struct code_cache *cache, uintptr_t pc);
struct arena *code_cache_find_room(struct code_cache *cache, uintptr_t pc);

/* Adds the arena of this number, for that code alone, at a distance from it that depends only on
 * the number. NULL if it cannot. */
struct arena *code_cache_reserve_arena(struct code_cache *cache, unsigned number,
                                       struct module_code module);

/* The refusal of an arena, in words. */
extern const char code_cache_refusal[];

/* Writes its stub, but does not aim a branch at that. */
struct exit *code_cache_add_exit(struct code_cache *cache, struct arena *arena, uintptr_t pc,
                                 enum exit_kind kind);

/* By the number that its stub leaves in the cpu. NULL for EXIT_COMPUTED. */
struct exit *code_cache_exit(const struct code_cache *cache, uint32_t number);

static inline uintptr_t exit_pc(const struct exit *exit)
{
    return (uintptr_t)(int64_t)exit->pc;
}

static inline struct branch exit_branch(struct exit *exit)
{
    return (struct branch){exit->stub - exit->branch};
}

static inline int exit_owed(const struct exit *exit)
{
    return exit && exit->kind == EXIT_BRANCH ? (int)exit->amount : 0;
}

/* The first sends a branch to the exit's stub, and the second does so again after a link. */
void code_cache_aim(struct exit *exit, struct branch branch);
void code_cache_unlink(struct code_cache *cache, struct exit *exit);

/* Makes an exit lead to `code` without the dispatcher. For a call, a way in must precede that. */
void code_cache_link(struct code_cache *cache, struct exit *exit, const uint8_t *code);

/* Whether `address` is in an arena. */
bool code_cache_holds(const struct code_cache *cache, uintptr_t address);

/* From the pc map. False if `address` is not in translated code. */
bool code_cache_find_standing(const struct code_cache *cache, uintptr_t address,
                              struct pc_map_entry *entry);

#endif
