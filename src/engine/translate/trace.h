/* Translates the application's code, a trace at a time. */
#ifndef ENGINE_TRANSLATE_TRACE_H
#define ENGINE_TRANSLATE_TRACE_H

#include "engine/translate/translator.h"

/* If it has neither a trace nor a failure, the caller is to ask again after the flush. */
struct translation {
    struct trace *trace;
    const char *failure; /* why the code cannot be translated */
    enum flush flush;
};

/* Makes a new trace for `pc`, which indirect branches will find if `with_landing_pad`. */
struct translation trace_translate(struct translator *translator, uintptr_t pc,
                                   bool with_landing_pad);

/* Lets indirect branches find a trace that there is already, unless it asks for a flush. */
enum flush trace_add_landing_pad(struct translator *translator, struct trace *trace);

#endif
