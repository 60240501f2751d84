/* Divides the last level of cache among the threads of the process that use it.
 *
 * So that counts are repeatable, this does not depend on which threads run at the same moment. A
 * thread is a user from when it has filled some of the cache until it ends, unless
 * it rests while another fills the cache many times over. */
#ifndef ENGINE_REPLAY_SHARING_H
#define ENGINE_REPLAY_SHARING_H

#include "model/cache.h"

enum { MOST_SHARERS = 1024 };

/* One thread's view. It starts as all zeros. */
struct sharing {
    struct cache_shape whole;
    uint32_t copies, ranks, most_parts, parts;
    unsigned seat;               /* from 1, while it is a user */
    uint64_t uses, next_roll;    /* its own accesses of the level */
    uint32_t seen[MOST_SHARERS]; /* of the others, at the last roll call */
    uint8_t is_resting[MOST_SHARERS];
};

void sharing_create(struct sharing *sharing, const struct geometry *geometry);

/* The thread has made so many more accesses of `cache`, which may then change its size. */
void sharing_note_use(struct sharing *sharing, struct cache *cache, uint64_t accesses);

void sharing_leave(struct sharing *sharing);

/* In a forked child, whose other threads are gone. */
void sharing_forget_others(const struct sharing *own);

#endif
