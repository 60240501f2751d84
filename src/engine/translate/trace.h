/* Finds or makes the translation that a thread is to go on at, a trace at a time. */
#ifndef ENGINE_TRANSLATE_TRACE_H
#define ENGINE_TRANSLATE_TRACE_H

#include "engine/translate/translator.h"

/* If it has a flush and no failure, the caller is to ask again after that. */
struct translation {
    const uint8_t *code;
    int owed;            /* the instructions that it is entered with, and will count */
    const char *failure; /* why the code cannot be translated */
    enum flush flush;
};

/* For a thread that has come to `pc` by `exit`, which this links. With none, indirect branches will
 * find it if `is_computed`. */
struct translation trace_reach(struct translator *translator, uintptr_t pc, struct exit *exit,
                               bool is_computed);

/* The same for a trace of only the instruction at `pc`. See budget.h. */
struct translation trace_reach_step(struct translator *translator, uintptr_t pc);

#endif
