/* Emits a planned trace. */
#ifndef ENGINE_TRANSLATE_EMIT_PLAN_H
#define ENGINE_TRANSLATE_EMIT_PLAN_H

#include "engine/translate/builder.h"
#include "engine/translate/trace_plan.h"

/* The builder stands at its first block, and owes what that is entered with. */
void emit_plan(struct builder *builder, const struct trace_plan *plan);

#endif
