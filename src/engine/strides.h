/* Loops whose addresses each move by a fixed step.
 *
 * Such a loop logs its first few rounds, and then only how many more accesses it makes. Replay
 * takes the steps from the last two rounds that were logged.
 *
 * If all that move do so at one speed, every line is in use for equally long. Lines then fall out
 * of use in the order in which they came into it, so LRU needs only the first access to each, and
 * the last round. */
#ifndef ENGINE_STRIDES_H
#define ENGINE_STRIDES_H

#include <stdalign.h>

#include "engine/log_word.h"
#include "engine/source.h"

enum { MOST_STREAMS = 32 }; /* accesses in a round */

/* The number in a complex word that stands for more accesses of such a loop. */
enum { STRIDES_MARK = 1 << 24, STRIDES_STREAMS_AT = 16 };

static inline uint64_t strides_word(unsigned streams, unsigned accesses)
{
    return word_of_complex(STRIDES_MARK | streams << STRIDES_STREAMS_AT | accesses);
}

/* Whether a block that branches to itself is such a loop. */
bool strides_are_fixed(const struct source_block *source);

/* Accesses that take turns, each moving by its step. */
struct streams {
    alignas(16) uint64_t words[MOST_STREAMS], steps[MOST_STREAMS];
    size_t count;
    uint64_t accesses; /* that are left */
};

/* Reads the run of those words that begins at `word`, and returns its end. */
const uint64_t *strides_read(struct streams *rounds, const uint64_t *word, const uint64_t *end);

/* Leaves out the whole rounds, if nothing moves and a round touches at most this many lines. */
void strides_skip_still(struct streams *rounds, unsigned ways);

/* Splits off the first accesses to lines, and leaves in `rounds` what must follow those. False if
 * that would not be the same to an LRU cache with this many ways. */
bool strides_thin(struct streams *rounds, struct streams *firsts, unsigned ways);

/* Writes whole turns until it has `room` entries or more; MOST_STREAMS more must fit. Returns how
 * many. */
size_t strides_write(struct streams *streams, uint64_t *words, size_t room);

#endif
