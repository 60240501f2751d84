/* Keeps track of the blocks that compare the application's bytes before they run. Each begins with
 * a guard, which leads straight to the block's exit while it is closed.
 *
 * A guard is closed for as long as its memory may not be code, or for good once the block has been
 * rewritten. Its exit is then linked to the new translation. */
#ifndef ENGINE_TRANSLATE_GUARDS_H
#define ENGINE_TRANSLATE_GUARDS_H

#include "engine/translate/code_cache.h"

enum { GUARD_BUCKETS = 1024, MAX_GUARDS = 1 << 24 };

enum guard_state { GUARD_OPEN, GUARD_REVOKED, GUARD_SUPERSEDED };

struct guard {
    uintptr_t pc;
    struct exit *exit;
    const uint8_t *entry; /* that leads straight to it, or NULL */
    uint32_t next;        /* in its bucket, plus one */
    uint16_t length;
    uint8_t state;
    bool is_listed; /* a superseded one is so only while it is linked */
};

/* Starts as all zeros. */
struct guards {
    struct guard *all;
    struct growing memory;
    uint32_t count, closed_count;
    uintptr_t start, end;            /* around them all */
    uint32_t buckets[GUARD_BUCKETS]; /* by page */
};

/* False if there is no room for so many more. */
bool guards_reserve(struct guards *guards, uint32_t more);

/* Takes its `pc`, `length`, `entry` and `exit`, which it numbers. */
void guards_add(struct guards *guards, struct guard guard);

void guards_clear(struct guards *guards);

/* Closes those of the blocks between two addresses. Works from any thread. */
void guards_revoke(struct guards *guards, uintptr_t start, size_t length);

/* Opens the revoked ones on the page of `pc` whose blocks lie within this range of code. */
void guards_reinstate(struct guards *guards, uintptr_t pc, const struct code_range *range);

/* The block is not to run again. Earlier versions stop leading to it, so that no chain forms. */
void guards_supersede(struct guards *guards, struct code_cache *cache, struct guard *guard);

/* The exit of a superseded one has been linked. */
void guards_note_link(struct guards *guards, struct guard *guard);

#endif
