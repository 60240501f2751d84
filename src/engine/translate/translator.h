/* A thread's translations, and when they must be thrown away.
 *
 * Nothing in this folder flushes by itself, because the counts and the log refer to the blocks, and
 * must be settled first. A function that finds a flush necessary says so to its caller. */
#ifndef ENGINE_TRANSLATE_TRANSLATOR_H
#define ENGINE_TRANSLATE_TRANSLATOR_H

#include "engine/translate/instrumentation.h"
#include "engine/translate/rseq.h"

enum flush {
    FLUSH_NOTHING,
    FLUSH_CODE,
    FLUSH_CODE_AND_MAP, /* also what is known of the memory that holds code */
};

struct translator {
    struct cpu *cpu;
    struct raw_data *raw;
    const uint8_t *call_filter; /* see arch_emit_call_filter */
    uintptr_t thread_pointer;
    struct instrumentation instrumentation;

    uint64_t code_generation, unloads; /* as last seen */
    unsigned rewrites;
    bool has_loose_code;        /* see struct code_range */
    bool has_unguarded_modules; /* which only this thread could have unloaded */

    struct code_map map;
    struct rseq_state rseq;
    struct code_cache cache;
    struct block_table table;
};

/* From all zeros. Returns why it cannot, or NULL. */
const char *translator_create(struct translator *translator, struct cpu *cpu, struct raw_data *raw,
                              const uint8_t *call_filter);

/* Takes the calling thread as the one whose code it translates. */
void translator_bind(struct translator *translator);

void translator_flush(struct translator *translator, enum flush flush);

/* Only after a flush, unless the same code serves. */
void translator_instrument(struct translator *translator,
                           const struct instrumentation *instrumentation);

/* The application is about to unmap or protect these addresses. If they hold code that was taken
 * not to change, every thread hears of it through the next function. */
void translator_note_memory_change(struct translator *translator, uintptr_t start, size_t length);

/* Whether there has been such a change, or there now could be one that no thread would see. */
enum flush translator_check_for_changes(struct translator *translator);

/* Drops or revokes what native code may have made stale. `unloads` is modules_unloads. */
enum flush translator_distrust(struct translator *translator, uint64_t unloads);

/* For a trace that has left by EXIT_CODE_CHANGED. True if it had only been revoked, and may run
 * again. Otherwise it must be translated anew, after the flush that this may ask for. */
bool translator_reinstate(struct translator *translator, struct trace *trace, enum flush *flush);

#endif
