/* A thread's translations, and when they must be thrown away.
 *
 * Nothing in this folder flushes by itself, because the counts and the log refer to the blocks, and
 * must be settled first. A function that finds a flush necessary says so to its caller. */
#ifndef ENGINE_TRANSLATE_TRANSLATOR_H
#define ENGINE_TRANSLATE_TRANSLATOR_H

#include "engine/translate/guards.h"
#include "engine/translate/instrumentation.h"
#include "engine/translate/mark_sites.h"
#include "engine/translate/rseq.h"

enum flush {
    FLUSH_NOTHING,
    FLUSH_CODE,
    FLUSH_CODE_AND_MAP, /* also what is known of the memory that holds code */
};

/* While it is closed, the thread leaves for the dispatcher as it comes to code between these. The
 * bounds change only after a flush. */
struct fence {
    uintptr_t start, end;
    bool is_closed;
};

struct translator {
    struct cpu *cpu;
    struct raw_data *raw;
    struct weight_classes *classes;
    const uint8_t *call_filter;   /* see arch_emit_call_filter; if NULL, every call leaves */
    const uint8_t *has_called;    /* set to 1 at each system call, unless it is NULL */
    const uint8_t *has_returned;  /* the same, when the call is over */
    const bool *stops_after_call; /* unless it is NULL: whether to leave after each */
    struct fence fence;
    struct instrumentation instrumentation;

    uint64_t unloads;           /* as last seen */
    uint32_t forbidden_keys;    /* likewise */
    bool is_stale;              /* code that was taken not to change has changed */
    bool has_loose_code;        /* see struct code_range */
    bool has_unguarded_modules; /* which only this thread could have unloaded */

    struct block_table table;
    struct guards guards;
    struct mark_sites mark_sites;
    struct code_cache cache;
    struct rseq_state rseq;
    struct code_map map;
};

/* From all zeros. */
void translator_create(struct translator *translator, struct cpu *cpu, struct raw_data *raw);
void translator_destroy(struct translator *translator);

void translator_flush(struct translator *translator, enum flush flush);

/* Only after a flush, unless the same code serves. */
void translator_instrument(struct translator *translator,
                           const struct instrumentation *instrumentation);

/* If only instructions are counted, the cell that has them all. */
static inline uint64_t *translator_held_count(const struct translator *translator)
{
    return translator->raw->counts.running[ENGINE_INSTRUCTIONS];
}

/* These two work from any thread that holds the engine's lock. */

/* The application unmaps or protects these addresses. True if they hold code that was taken not to
 * change. */
bool translator_note_memory_change(struct translator *translator, uintptr_t start, size_t length);

/* Sends the thread to the dispatcher at its next indirect branch, to flush everything. */
void translator_interrupt(struct translator *translator);

/* Whether there has been such a change, or there now could be one that no thread would see. */
enum flush translator_check_for_changes(const struct translator *translator);

/* Drops or revokes what native code may have made stale. `unloads` is modules_unloads. */
enum flush translator_distrust(struct translator *translator, uint64_t unloads);

/* Revokes code that may change if the thread has lost the right to read under some key, as it does
 * in a signal handler. */
void translator_follow_rights(struct translator *translator);

/* For a block that has left by EXIT_CODE_CHANGED. True if it had only been revoked, and may run
 * again. Otherwise it is superseded. */
bool translator_reinstate(struct translator *translator, struct guard *guard);

#endif
