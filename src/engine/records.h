/* Replays a log in which each block has a record: a header, then its accesses. Replay then knows
 * the instruction behind each event, which gives the predictor its branches and samples their
 * addresses. */
#ifndef ENGINE_RECORDS_H
#define ENGINE_RECORDS_H

#include "engine/state.h"

/* Translated code writes only `block`, and zeroes the rest. */
struct header {
    uint32_t block;
    uint16_t steps_done;
    bool is_cut_short;
    bool has_string; /* the accesses of an unfinished rep instruction are included */
};

_Static_assert(sizeof(struct header) == sizeof(uint64_t), "a header is one word");

void records_replay(struct engine *engine, const uint64_t *record, const uint64_t *end);

/* Takes the latest branch to have been taken, since no record says otherwise. */
void records_close_branch(struct engine *engine);

#endif
