/* Translates transfers of control, and writes the checks at the head of a trace.
 *
 * Real return addresses stay on the stack, so unwinders and longjmp need no help. An indirect
 * branch puts its target in %r11 and jumps through a table, indexed by the target's low 16 bits, to
 * a chain of landings that each recognise one address. None of this touches the flags or the red
 * zone. */
#ifndef ENGINE_CONTROL_H
#define ENGINE_CONTROL_H

#include "engine/builder.h"
#include "engine/source.h"

/* Translates the last instruction of a block, unless it is FLOW_NEXT. */
void control_transfer(struct builder *builder, const struct instruction *instruction);

/* Leaves for the dispatcher, before a system call is counted, if the engine must see it. */
void control_filter_system_call(struct builder *builder, const struct instruction *call);

/* Writes what comes before a trace's first block: a landing if `is_in_lookup`, and the check for
 * room in the log. Sets `entry` and `check_length`. The landing makes sure of the module, if
 * `fingerprint` has an address. */
void control_write_head(struct builder *builder, struct trace *trace,
                        struct fingerprint fingerprint);

/* Leaves for the dispatcher if the code is no longer what `source` holds. */
void control_check_source(struct builder *builder, const struct source_block *source);

#endif
