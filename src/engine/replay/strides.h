/* Expands the words of a strided loop (translate/instrumentation.h) into its accesses. The strides
 * come from the last two iterations that were logged.
 *
 * If all the streams that move do so at one speed, every line is in use for equally long. Lines
 * then fall out of use in the order in which they came into it, so LRU needs only the first access
 * to each, and the last iteration. */
#ifndef ENGINE_REPLAY_STRIDES_H
#define ENGINE_REPLAY_STRIDES_H

#include "engine/translate/instrumentation.h"
#include "model/tlb_model.h"

/* Accesses that take turns, each moving by its stride. */
struct streams {
    alignas(16) uint64_t words[MOST_STREAMS], strides[MOST_STREAMS];
    size_t count;
    uint64_t accesses; /* that are left */
};

/* Reads the run of those words that begins at `word`, and returns its end. */
const uint64_t *strides_read(struct streams *loop, const uint64_t *word, const uint64_t *end);

/* Leaves out the whole iterations, if nothing moves and an iteration touches at most this many
 * lines. */
void strides_skip_still(struct streams *loop, unsigned ways);

/* Splits off the first accesses to lines, and leaves in `loop` what must follow those. False
 * if that would not be the same to an LRU cache with this many ways. */
bool strides_thin(struct streams *loop, struct streams *firsts, unsigned ways);

/* Writes whole turns until it has `room` entries or more; MOST_STREAMS more must fit. Returns how
 * many. */
size_t strides_write(struct streams *streams, uint64_t *words, size_t room);

/* For how many turns from now every access would hit the first level. */
uint64_t strides_turns_in_tlb(const struct streams *streams, const struct tlb_model *tlb);

/* Leaves out so many turns, or all that there are. */
void strides_skip(struct streams *streams, uint64_t turns);

#endif
